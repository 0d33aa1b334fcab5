//! A step for normal values between bounds, by slice sampling (Damien and Walker 2001).
//!
//! A height is drawn under the density at the current value. Where the density is higher still is
//! an interval about the mean, and any move that keeps the uniform law on its part within the
//! bounds keeps the truncated normal. Nothing is rejected, so the heights are drawn in vectors.

use super::uniforms::{LANES, Uniforms};
use crate::simd::ln;

pub const BLOCK: usize = 256;
/// The share of values that are reflected in their slice. They carry the parameters' motion on,
/// while the fresh draws let the spread about the mean change.
const MIRRORED: f64 = 0.75;

/// The slices of up to [`BLOCK`] values.
pub struct Slices {
    lows: [f64; BLOCK],
    highs: [f64; BLOCK],
    places: [f64; BLOCK],
    /// 1 for a value that is reflected, and 0 for one that is drawn afresh.
    mirrors: [f64; BLOCK],
}

impl Slices {
    pub fn new() -> Self {
        Self {
            lows: [0.0; BLOCK],
            highs: [0.0; BLOCK],
            places: [0.0; BLOCK],
            mirrors: [0.0; BLOCK],
        }
    }

    #[inline(always)]
    pub fn draw(&mut self, uniforms: &mut Uniforms, values: &[f64], means: &[f64], sd: f64) {
        let (count, spread) = (values.len(), -2.0 * sd * sd);
        for draws in [&mut self.lows, &mut self.places] {
            uniforms.fill(&mut draws.as_chunks_mut().0[..count.div_ceil(LANES)]);
        }
        let (means, stretch) = (&means[..count], 1.0 / (1.0 - MIRRORED));
        for k in 0..count.min(BLOCK) {
            let reach = ((values[k] - means[k]).powi(2) + spread * ln(self.lows[k])).sqrt();
            self.lows[k] = lesser(means[k] - reach, values[k]);
            self.highs[k] = greater(means[k] + reach, values[k]);
            let mirrored = self.places[k] < MIRRORED;
            self.mirrors[k] = if mirrored { 1.0 } else { 0.0 };
            self.places[k] = if mirrored { 0.0 } else { (self.places[k] - MIRRORED) * stretch };
        }
    }

    /// What follows `value`, the block's `k`th, between `low` and `high`.
    #[inline(always)]
    pub fn next(&self, k: usize, value: f64, low: f64, high: f64) -> f64 {
        let (low, high) = (greater(low, self.lows[k]), lesser(high, self.highs[k]));
        lesser(low + (high - low) * self.places[k] + (high - value) * self.mirrors[k], high)
    }
}

/// One instruction, where `f64::max` takes three to pass over NaN.
#[inline(always)]
pub fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[inline(always)]
pub fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[test]
fn steps_reach_the_truncated_normal() {
    let (mut uniforms, mut slices) =
        (Uniforms::new(&mut crate::random::stream(2, 0)), Slices::new());
    let density = |z: f64| (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
    let above = |z: f64| 0.5 * libm::erfc(z / std::f64::consts::SQRT_2);
    for (low, high) in [(-1.0, 1.5), (-3.0, 0.5), (2.0, 2.5), (-4.0, -3.0), (0.3, 30.0)] {
        let mut values = vec![7.0 + 2.0 * low; 20_001];
        for _ in 0..100 {
            for block in values.chunks_mut(BLOCK) {
                slices.draw(&mut uniforms, block, &[7.0; BLOCK], 2.0);
                for (k, value) in block.iter_mut().enumerate() {
                    *value = slices.next(k, *value, 7.0 + 2.0 * low, 7.0 + 2.0 * high);
                }
            }
        }
        let mass = above(low) - above(high);
        let mean = (density(low) - density(high)) / mass;
        let square = 1.0 + (low * density(low) - high * density(high)) / mass;
        for (power, exact) in [(1, mean), (2, square)] {
            let misses = || values.iter().map(|value| ((value - 7.0) / 2.0).powi(power) - exact);
            let error = misses().map(|miss| miss * miss).sum::<f64>().sqrt();
            assert!(misses().sum::<f64>().abs() < 4.0 * error, "{low} to {high}, power {power}");
        }
    }
}
