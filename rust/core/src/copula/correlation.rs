//! The likeliest correlation of two normal or t variables.

use crate::{Result, ensure};

/// Here the correlation is within 1e-12 of 1, which callers take for perfect dependence.
const WIDEST_ANGLE: f64 = 15.0;

/// The peak nearest to `start`, by Newton's method on the angle atanh r, inside a bracket.
///
/// `points` is a (coordinate, point) array, each point in units of exp(log scale).
/// `df` is infinite for the normal law.
pub fn best_correlation(df: f64, points: &[f64], log_scales: &[f64], start: f64) -> Result<f64> {
    ensure!(points.len() == 2 * log_scales.len(), "points must be pairs");
    let (x, y) = points.split_at(log_scales.len());
    let row = |((x, y), &log_scale): ((&f64, &f64), &f64)| {
        let unit = if log_scale == 0.0 { 1.0 } else { (-2.0 * log_scale).exp() };
        [(x + y).powi(2) / 4.0, (x - y).powi(2) / 4.0, unit]
    };
    let rows: Vec<_> = x.iter().zip(y).zip(log_scales).map(row).collect();
    let (mut low, mut high) = (-WIDEST_ANGLE, WIDEST_ANGLE);
    let mut angle = start.atanh().clamp(low, high);
    for _ in 0..100 {
        let (slope, bend) = slope_and_bend(df, &rows, angle);
        *(if slope > 0.0 { &mut low } else { &mut high }) = angle;
        let newton = angle + slope / bend.max(slope.abs()).max(f64::MIN_POSITIVE);
        let moved = if (low..=high).contains(&newton) { newton } else { (low + high) / 2.0 };
        if (std::mem::replace(&mut angle, moved) - moved).abs() < 1e-7 {
            break;
        }
    }
    Ok(angle.tanh())
}

/// The mean log density's first derivative in the angle, and minus its second.
fn slope_and_bend(df: f64, rows: &[[f64; 3]], angle: f64) -> (f64, f64) {
    let (rising, falling, thinness) = ((2.0 * angle).exp(), (-2.0 * angle).exp(), 1.0 / df);
    let (mut first, mut second) = (0.0, 0.0);
    for &[along, across, unit] in rows {
        let (near, far) = (along * falling, across * rising);
        let weight = 1.0 / (unit + thinness * (along + across + near + far));
        let pull = weight * (far - near);
        first += pull;
        second += 2.0 * (weight * (far + near) - thinness * pull * pull);
    }
    let factor = (1.0 + 2.0 * thinness) / rows.len() as f64;
    (angle.tanh() - factor * first, factor * second - angle.cosh().powi(-2))
}
