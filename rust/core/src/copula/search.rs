//! The highest point of a function of one number, which is never evaluated outside its bounds.

use super::{Copula, Family, Generator};
use crate::{data::Table, run::Control};

/// A place, and the height there.
pub type Spot = (f64, f64);

const TOLERANCE: f64 = 1e-6;
/// A top is sharp if the height falls by more than this share within the tolerance.
const FLAT: f64 = 1e-9;
const FINEST: f64 = 1e-11;
const GOLDEN: f64 = 0.381_966_011_250_105;

/// The top of the hill on which `start` lies, which may be at either bound itself.
pub fn climb<E>(
    mut height: impl FnMut(f64) -> Result<f64, E>,
    start: f64,
    [low, high]: [f64; 2],
    mut step: f64,
) -> Result<Spot, E> {
    // `max` turns NaN into the lowest height.
    let mut at = |x: f64| height(x).map(|level| (x, level.max(f64::NEG_INFINITY)));
    let tolerance = TOLERANCE.min((high - low) / 100.0);
    let mut here = at(start.max(low + tolerance).min(high - tolerance))?;
    let mut behind = at((here.0 - step).max(low))?;
    if behind.1 > here.1 {
        (here, behind, step) = (behind, here, -step);
    }
    while low < here.0 && here.0 < high {
        let ahead = at((here.0 + step).max(low).min(high))?;
        if ahead.1 <= here.1 {
            return refine(at, here, [behind, ahead], tolerance);
        }
        (behind, here, step) = (here, ahead, 2.0 * step);
    }
    let inside = at(here.0 - tolerance.copysign(step))?;
    if here.1 >= inside.1 { Ok(here) } else { refine(at, inside, [behind, here], tolerance) }
}

/// Brent's (1973) parabolas and golden sections, from a spot that is higher than two around it.
///
/// Only a narrow bracket ends the search: beside a kink, a parabola can settle far from the top.
fn refine<E>(
    mut at: impl FnMut(f64) -> Result<Spot, E>,
    mut best: Spot,
    [a, b]: [Spot; 2],
    mut tolerance: f64,
) -> Result<Spot, E> {
    let (mut second, mut third) = if a.1 > b.1 { (a, b) } else { (b, a) };
    let (mut low, mut high) = if a.0 < b.0 { (a, b) } else { (b, a) };
    let mut moves = [high.0 - low.0; 2];
    loop {
        while high.0 - low.0 <= tolerance {
            let is_sharp = best.1 - low.1.min(high.1) > FLAT * (1.0 + best.1.abs());
            if !is_sharp || tolerance < FINEST {
                return Ok(best);
            }
            tolerance /= 10.0;
        }
        let (near, far) = (second.0 - best.0, third.0 - best.0);
        let (p, q) = (near * (best.1 - third.1), far * (best.1 - second.1));
        let to_top = (near * p - far * q) / (2.0 * (p - q));
        let (below, above) = (low.0 - best.0, high.0 - best.0);
        let wider = if above > -below { above } else { below };
        let serves = to_top.abs() < moves[0] / 2.0 && below < to_top && to_top < above;
        let step = if serves { to_top } else { GOLDEN * wider };
        let step =
            if step.abs() < tolerance / 3.0 { tolerance.copysign(wider) / 3.0 } else { step };
        moves = [moves[1], if serves { step.abs() } else { wider.abs() }];
        let mut other = at(best.0 + step)?;
        if other.1 > best.1 {
            (best, other) = (other, best);
        }
        *(if other.0 < best.0 { &mut low } else { &mut high }) = other;
        if other.1 >= second.1 {
            (second, third) = (other, second);
        } else if other.1 >= third.1 {
            third = other;
        }
    }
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
    fn finds_kinks_and_cliffs_from_anywhere() {
        for start in (-10..1000).map(|k| f64::from(k) / 100.0) {
            assert!((top(|x| -(x - 3.0).abs(), start) - 3.0).abs() < 1e-8, "{start}");
            for steep in [1e-2, 7.0, 1e6] {
                let found = top(|x| (x - 3.0).min(steep * (3.0 - x)), start);
                assert!((found - 3.0).abs() < 1e-6, "{start} {steep}");
            }
            let cliff = |x: f64| if x < 3.0 { x } else { -x };
            assert!((top(cliff, start) - 3.0).abs() < 1e-8, "{start}");
        }
    }

    #[test]
    fn keeps_out_of_where_the_height_is_undefined() {
        assert!((top(|x| 0.01 * (x - 1.0).ln() - x, 4.0) - 1.01).abs() < 1e-5);
    }
}
