//! Normal draws between two bounds.

use crate::random::{Rng, normal_above, uniform};

/// Normal laws with one standard deviation.
pub struct Truncated {
    sd: f64,
    half_precision: f64,
}

impl Truncated {
    pub fn new(sd: f64) -> Self {
        Self { sd, half_precision: 0.5 / (sd * sd) }
    }

    /// Between neighbouring ranks the interval is nearly always narrow, and that path has no branch
    /// that the processor cannot foresee.
    #[inline(always)]
    pub fn between(&self, rng: &mut Rng, mean: f64, low: f64, high: f64) -> f64 {
        let peak = greater(low - mean, greater(mean - high, 0.0)).powi(2);
        let fall = |gap: f64| self.half_precision * (gap * gap - peak);
        if fall(greater(mean - low, high - mean)) > 2.0 {
            return self.in_wide(rng, mean, low, high);
        }
        // The density falls by less than e² over the interval, so reject from a uniform.
        loop {
            let value = -greater(-high, -low - (high - low) * uniform(rng));
            let (fall, u) = (fall(value - mean), uniform(rng));
            if u <= 1.0 - fall || u <= (-fall).exp() || fall.is_nan() {
                return value;
            }
        }
    }

    fn in_wide(&self, rng: &mut Rng, mean: f64, low: f64, high: f64) -> f64 {
        let (below, above) = ((low - mean) / self.sd, (high - mean) / self.sd);
        let (sign, near, far) =
            if -below > above { (-1.0, -above, -below) } else { (1.0, below, above) };
        loop {
            let z = normal_above(rng, near);
            if z <= far {
                return (mean + sign * self.sd * z).max(low).min(high);
            }
        }
    }
}

/// One instruction, where `f64::max` takes three to pass over NaN.
#[inline(always)]
fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    #[test]
    fn draws_have_the_right_mean() {
        let (rng, law) = (&mut stream(2, 0), Truncated::new(2.0));
        let density = |z: f64| (-0.5 * z * z).exp() / std::f64::consts::TAU.sqrt();
        let above = |z: f64| 0.5 * libm::erfc(z / std::f64::consts::SQRT_2);
        let ends = [(-1.0, 1.5), (-3.0, 0.5), (2.0, 2.5), (-2.5, -2.0), (-4.0, -3.0)];
        for (low, high) in ends.into_iter().chain([(0.3, f64::INFINITY)]) {
            let draws =
                (0..40_000).map(|_| law.between(rng, 7.0, 7.0 + 2.0 * low, 7.0 + 2.0 * high));
            let mean = (draws.sum::<f64>() / 40_000.0 - 7.0) / 2.0;
            let exact = (density(low) - density(high)) / (above(low) - above(high));
            assert!((mean - exact).abs() < 4.0 * 0.75 / 200.0, "{low} to {high}: {mean}, {exact}");
        }
    }
}
