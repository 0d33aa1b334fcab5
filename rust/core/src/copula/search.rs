//! The highest point of a function of one number, which is never evaluated outside its bounds.

use super::{Copula, Family, Generator};
use crate::{data::Table, run::Control};

/// A place, and the height there.
pub type Spot = (f64, f64);

const TOLERANCE: f64 = 1e-6;
const GOLDEN: f64 = 0.381_966_011_250_105;

/// The top of the smooth hill on which `start` lies, which may be at either bound itself.
pub fn climb<E>(
    mut height: impl FnMut(f64) -> Result<f64, E>,
    start: f64,
    [low, high]: [f64; 2],
    mut step: f64,
) -> Result<Spot, E> {
    // `max` turns NaN into the lowest height.
    let mut at = |x: f64| height(x).map(|level| (x, level.max(f64::NEG_INFINITY)));
    let tolerance = tolerance_in([low, high]);
    let mut here = at(start.max(low + tolerance).min(high - tolerance))?;
    let mut behind = at((here.0 - step).max(low))?;
    if behind.1 > here.1 {
        (here, behind, step) = (behind, here, -step);
    }
    while low < here.0 && here.0 < high {
        let ahead = at((here.0 + step).max(low).min(high))?;
        if ahead.1 <= here.1 {
            return refine(at, here, [behind, ahead], [low, high]);
        }
        (behind, here, step) = (here, ahead, 2.0 * step);
    }
    let inside = at(here.0 - tolerance.copysign(step))?;
    if here.1 >= inside.1 { Ok(here) } else { refine(at, inside, [behind, here], [low, high]) }
}

fn tolerance_in([low, high]: [f64; 2]) -> f64 {
    TOLERANCE.min((high - low) / 100.0)
}

/// Brent's (1973) parabolas and golden sections, from a spot that is higher than two around it.
fn refine<E>(
    mut at: impl FnMut(f64) -> Result<Spot, E>,
    mut best: Spot,
    [a, b]: [Spot; 2],
    bounds: [f64; 2],
) -> Result<Spot, E> {
    let (mut second, mut third) = if a.1 > b.1 { (a, b) } else { (b, a) };
    let (mut low, mut high) = (a.0.min(b.0), a.0.max(b.0));
    let (mut moves, tolerance) = ([high - low; 2], tolerance_in(bounds));
    while high - low > tolerance {
        let (near, far) = (second.0 - best.0, third.0 - best.0);
        let (p, q) = (near * (best.1 - third.1), far * (best.1 - second.1));
        let to_top = (near * p - far * q) / (2.0 * (p - q));
        // A parabola misses the top by about the product of its other points' distances, over the
        // length in which the hill changes its shape. That can be short beside a bound.
        let length = (best.0 - bounds[0]).min(bounds[1] - best.0).min(1.0);
        if to_top.abs() < tolerance / 3.0 && (near * far).abs() < tolerance * length {
            break;
        }
        let wider = if high - best.0 > best.0 - low { high - best.0 } else { low - best.0 };
        let serves =
            to_top.abs() < moves[0] / 2.0 && low < best.0 + to_top && best.0 + to_top < high;
        let step = if serves { to_top } else { GOLDEN * wider };
        let step =
            if step.abs() < tolerance / 3.0 { tolerance.copysign(wider) / 3.0 } else { step };
        moves = [moves[1], if serves { step.abs() } else { wider.abs() }];
        let mut other = at(best.0 + step)?;
        if other.1 > best.1 {
            (best, other) = (other, best);
        }
        *(if other.0 < best.0 { &mut low } else { &mut high }) = other.0;
        if other.1 >= second.1 {
            (second, third) = (other, second);
        } else if other.1 >= third.1 {
            third = other;
        }
    }
    Ok(best)
}

/// [`climb`] for an Archimedean parameter, in steps that grow with its size.
pub fn best_theta<E>(
    mut height: impl FnMut(f64) -> Result<f64, E>,
    guess: f64,
    [low, high]: [f64; 2],
) -> Result<Spot, E> {
    let ends = [low.asinh(), high.asinh()];
    let theta = |x: f64| match x {
        _ if x <= ends[0] => low,
        _ if x >= ends[1] => high,
        _ => x.sinh().max(low).min(high),
    };
    climb(|x| height(theta(x)), guess.asinh(), ends, 0.15).map(|(x, level)| (theta(x), level))
}

/// The peak of a family's log likelihood.
pub fn likeliest_theta(
    family: Family,
    u: &Table,
    guess: f64,
    bounds: [f64; 2],
    control: &Control,
) -> crate::Result<Spot> {
    let height = |theta| Generator::new(family, theta, u.n_columns()).log_likelihood(u, control);
    best_theta(height, guess, bounds)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn top(height: impl Fn(f64) -> f64, start: f64) -> f64 {
        let inside = |x| if (0.0..=9.0).contains(&x) { Ok(height(x)) } else { Err(x) };
        climb(inside, start, [0.0, 9.0], 0.15).unwrap().0
    }

    #[test]
    fn finds_lopsided_sharp_and_bounded_tops_from_anywhere() {
        for start in (-10..1000).map(|k| f64::from(k) / 100.0) {
            assert!((top(|x| 2.0 * x.ln() - x, start) - 2.0).abs() < 1e-6, "{start}");
            assert!((top(|x| 1e-4 * x.ln() - x, start) - 1e-4).abs() < 2e-6, "{start}");
            assert!((top(|x| -(x - 3.0).hypot(0.1), start) - 3.0).abs() < 1e-5, "{start}");
            assert_eq!([top(|x| x, start), top(|x| -x, start)], [9.0, 0.0]);
        }
    }

    #[test]
    fn keeps_out_of_where_the_height_is_undefined() {
        assert!((top(|x| 0.01 * (x - 1.0).ln() - x, 4.0) - 1.01).abs() < 1e-5);
    }
}
