//! A quasi-Newton search inside bounds, for a smooth loss of a few parameters of like size.
//!
//! A general optimiser called from Python costs ten times the likelihood of a short series.

use nalgebra::{DMatrix, DVector};

use crate::Result;

const GRADIENT_STEP: f64 = 1e-4;
const LEAST_BEND: f64 = 0.01;
/// A longer leap can land where several roots are nearly 1, and the filter has no digits left.
const REACH: f64 = 2.0;
const MOST_STEPS: usize = 5000;
const ROUNDING: f64 = 1e-13;

type Vector = DVector<f64>;

/// A point, with the loss and its central differences there.
struct Place {
    at: Vector,
    loss: f64,
    slopes: Vector,
    /// The inverse of each parameter's own curvature.
    ease: Vector,
}

struct Search<'a, F> {
    loss: F,
    bounds: &'a [(f64, f64)],
}

/// The least `loss` near `start`, and where it is. The search ends once no slope, in units that
/// make its own curvature 1, is over `level`.
pub fn descend(
    loss: impl Fn(&[f64]) -> Result<f64>,
    start: &[f64],
    bounds: &[(f64, f64)],
    level: f64,
) -> Result<(Vec<f64>, f64)> {
    let search = Search { loss, bounds };
    let start = search.inside(Vector::from_column_slice(start));
    let mut here = search.survey((search.loss)(start.as_slice())?, start)?;
    let mut learnt: Option<DMatrix<f64>> = None;
    for _ in 0..MOST_STEPS {
        let free = search.free(&here);
        let slopes = here.slopes.component_mul(&free);
        if !slopes.iter().zip(&here.ease).any(|(slope, ease)| slope.abs() * ease.sqrt() > level) {
            break;
        }
        let is_fresh = learnt.is_none();
        let inverse = learnt.take().unwrap_or_else(|| DMatrix::from_diagonal(&here.ease));
        match search.along(&here, -(&inverse * slopes).component_mul(&free))? {
            Some((loss, at)) => {
                let there = search.survey(loss, at)?;
                let change = (&there.slopes - &here.slopes).component_mul(&free);
                learnt = bfgs(inverse, &there.at - &here.at, change);
                here = there;
            }
            None if is_fresh => break,
            None => {}
        }
    }
    Ok((here.at.data.into(), here.loss))
}

impl<F: Fn(&[f64]) -> Result<f64>> Search<'_, F> {
    fn inside(&self, mut at: Vector) -> Vector {
        at.iter_mut().zip(self.bounds).for_each(|(x, &(low, high))| *x = x.clamp(low, high));
        at
    }

    fn survey(&self, loss: f64, at: Vector) -> Result<Place> {
        let (mut slopes, mut ease, mut moved) = (at.clone(), at.clone(), at.clone());
        for k in 0..at.len() {
            let mut shifted = |step: f64| {
                moved[k] = at[k] + step;
                (self.loss)(moved.as_slice())
            };
            let (up, down) = (shifted(GRADIENT_STEP)?, shifted(-GRADIENT_STEP)?);
            moved[k] = at[k];
            slopes[k] = (up - down) / (2.0 * GRADIENT_STEP);
            ease[k] =
                1.0 / ((up + down - 2.0 * loss).abs() / GRADIENT_STEP.powi(2)).max(LEAST_BEND);
        }
        Ok(Place { at, loss, slopes, ease })
    }

    /// 0 for each parameter that is pressed against its bound, and 1 for the others.
    fn free(&self, place: &Place) -> Vector {
        place.slopes.map_with_location(|k, _, slope| {
            let (low, high) = self.bounds[k];
            f64::from(if slope > 0.0 { place.at[k] > low } else { place.at[k] < high })
        })
    }

    /// A lower loss in this direction, and where it is. The step shrinks until the loss falls, or
    /// grows while it falls nearly as fast as at first.
    fn along(&self, from: &Place, direction: Vector) -> Result<Option<(f64, Vector)>> {
        let (longest, slope) = (REACH / direction.amax(), direction.dot(&from.slopes));
        let (mut length, mut best) = (longest.min(1.0), None::<(f64, Vector)>);
        let least_gain = ROUNDING * from.loss.abs().max(1.0);
        while -slope * length > least_gain && slope.is_finite() {
            let at = self.inside(&from.at + &direction * length);
            let loss = (self.loss)(at.as_slice())?;
            let kept_share = (loss - from.loss) / (slope * length);
            if loss < best.as_ref().map_or(from.loss - 0.1 * least_gain, |best| best.0) {
                best = Some((loss, at));
                if kept_share < 0.85 || length == longest {
                    break;
                }
                length = longest.min(3.0 * length);
            } else if best.is_some() {
                break;
            } else {
                // The foot of the parabola through what is known.
                length *=
                    if loss.is_nan() { 0.1 } else { (0.5 / (1.0 - kept_share)).clamp(0.1, 0.5) };
            }
        }
        Ok(best)
    }
}

/// The inverse curvature, corrected by a step and the change in the slopes; `None` if concave.
fn bfgs(mut inverse: DMatrix<f64>, step: Vector, change: Vector) -> Option<DMatrix<f64>> {
    let (bend, pulled) = (step.dot(&change), &inverse * &change);
    inverse.ger((1.0 + change.dot(&pulled) / bend) / bend, &step, &step, 1.0);
    inverse.ger(-1.0 / bend, &pulled, &step, 1.0);
    inverse.ger(-1.0 / bend, &step, &pulled, 1.0);
    (bend > 0.0).then_some(inverse)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn valley(x: &[f64]) -> Result<f64> {
        Ok((1.0 - x[0]).powi(2) + 100.0 * (x[1] - x[0] * x[0]).powi(2))
    }

    #[test]
    fn follows_a_bent_valley_to_its_end_or_to_a_bound() {
        for (most, expected) in [(5.0, [1.0, 1.0]), (0.5, [0.5, 0.25])] {
            let (at, _) =
                descend(valley, &[-1.2, 1.0], &[(-5.0, most), (-5.0, 5.0)], 1e-7).unwrap();
            assert!(at.iter().zip(expected).all(|(x, e)| (x - e).abs() < 1e-4), "{at:?}");
        }
    }

    #[test]
    fn keeps_out_of_where_the_loss_is_undefined() {
        let loss = |x: &[f64]| Ok(x[0] - 0.1 * x[0].ln());
        let (at, _) = descend(loss, &[1.5], &[(-5.0, 5.0)], 1e-7).unwrap();
        assert!((at[0] - 0.1).abs() < 1e-5);
    }
}
