//! The t distribution function and its inverse.
//!
//! With few degrees of freedom a quantile overflows, so a number is a pair: x, times exp(shift).

use std::f64::consts::TAU;

use super::{BATCH, each, logs::ln, normal, taylor::Tables};
use crate::random::r::horner;

/// A size whose logarithm is over this goes into the shift, so that its square is safe.
const LARGEST_LOG: f64 = 100.0;

pub struct Student {
    df: f64,
    /// The log density at 0.
    log_peak: f64,
    /// The log size past which the tail is a power law to machine precision.
    far: f64,
    /// That law's log tail at size 1.
    log_far_tail: f64,
    tables: Tables,
}

impl Student {
    pub fn new(df: f64) -> Self {
        let log_peak = Self::log_peak(df, 1);
        let far = 19.0 + 0.5 * (df.ln() + df.ln_1p());
        let log_far_tail = log_peak + 0.5 * (df - 1.0) * df.ln();
        Self { df, log_peak, far, log_far_tail, tables: Tables::default() }
    }

    pub fn df(&self) -> f64 {
        self.df
    }

    /// The log density at the centre, in `dim` dimensions.
    pub fn log_peak(df: f64, dim: usize) -> f64 {
        let term = |j: f64| log_gamma_ratio((df + j) / 2.0) + 0.5 * ((j / df).ln_1p() - TAU.ln());
        (0..dim).map(|j| term(j as f64)).sum()
    }

    pub(super) fn log_density(&self, x: f64) -> f64 {
        self.log_peak - 0.5 * (self.df + 1.0) * (x * x / self.df).ln_1p()
    }

    #[inline(always)]
    pub fn cdf(&self, x: f64, shift: f64) -> f64 {
        let tabled = if shift == 0.0 { self.tabled_tail(x.abs()) } else { None };
        let tail = tabled.unwrap_or_else(|| self.shifted_tail(x.abs(), shift));
        f64::from(u8::from(x.is_sign_positive())) - tail.copysign(x)
    }

    /// x and its shift, for a chance strictly between 0 and 1.
    #[inline(always)]
    pub fn quantile(&self, p: f64) -> [f64; 2] {
        let tail = p.min(1.0 - p);
        let tabled = if self.df >= 1.0 { self.tables.size(self, tail) } else { None };
        let [size, shift] = tabled.map_or_else(|| self.exact_size(tail), |size| [size, 0.0]);
        [size.copysign(p - 0.5), shift]
    }

    /// The logarithm of each quantile's size.
    pub fn log_sizes(&self, p: &[f64], out: &mut [f64]) {
        const N: usize = BATCH;
        let (mut x, mut shift) = ([1.0; N], [0.0; N]);
        for (some, out) in p.chunks(N).zip(out.chunks_mut(N)) {
            some.iter().enumerate().for_each(|(i, &p)| [x[i], shift[i]] = self.quantile(p));
            out.copy_from_slice(&each!(some.len(), |i| ln(x[i].abs()) + shift[i])[..some.len()]);
        }
    }

    #[inline(always)]
    fn tabled_tail(&self, size: f64) -> Option<f64> {
        if self.df >= 1.0 { self.tables.tail(self, size) } else { None }
    }

    fn shifted_tail(&self, size: f64, shift: f64) -> f64 {
        let log_size = size.ln() + shift;
        if log_size > self.far {
            return (self.log_far_tail - self.df * log_size).exp();
        }
        self.exact_tail(if shift == 0.0 { size } else { log_size.exp() })
    }

    /// P(X > size), short of the power law.
    pub(super) fn exact_tail(&self, size: f64) -> f64 {
        let log_density = self.log_density(size);
        match self.is_central(size) {
            true => 0.5 - size * log_density.exp() * self.central_ratio(size),
            false => (log_density + (size * self.tail_ratio(size)).ln()).exp(),
        }
    }

    fn is_central(&self, size: f64) -> bool {
        size * size < self.df.min(4.0)
    }

    /// P(0 < X < x) over x f(x), which is ₂F₁((ν + 1)/2, 1; 3/2; x²/(ν + x²)).
    fn central_ratio(&self, x: f64) -> f64 {
        let (share, mut term, mut sum, mut k) = (x * x / (self.df + x * x), 1.0, 1.0, 1.0);
        while term > 1e-17 {
            term *= share * (self.df + k) / (k + 2.0);
            (sum, k) = (sum + term, k + 2.0);
        }
        sum
    }

    /// P(X > x) over x f(x), by Gauss's continued fraction for ₂F₁(1/2, 1; ν/2 + 1; −ν/x²).
    /// All its terms are positive, so no digits cancel however large ν is.
    fn tail_ratio(&self, x: f64) -> f64 {
        let (a, z) = (self.df / 2.0, self.df / (x * x));
        let (mut sum, mut change, mut ratio, mut k) = (1.0, 1.0_f64, 1.0, 1.0);
        while change.abs() > 1e-17 {
            let term =
                z * ratio * (k / 2.0) * ((a + (k - 1.0) / 2.0) / ((a + (k - 1.0)) * (a + k)));
            ratio = 1.0 / (1.0 + term);
            change *= -term * ratio;
            (sum, k) = (sum + change, k + 1.0);
        }
        sum * (1.0 + z) / self.df
    }

    /// The size that has this tail, and its shift. Newton's method runs on the logarithms of the
    /// size and the chance, where the curve is concave, so that it converges from anywhere.
    pub(super) fn exact_size(&self, tail: f64) -> [f64; 2] {
        let (middle, log_bound) = (0.5 - tail, (self.log_far_tail - tail.ln()) / self.df);
        if middle == 0.0 {
            return [0.0; 2];
        }
        if log_bound > self.far {
            return if log_bound > LARGEST_LOG { [1.0, log_bound] } else { [log_bound.exp(), 0.0] };
        }
        let least = middle * (-self.log_peak).exp();
        let is_central = self.is_central(2.0 * least);
        let mut size = if is_central { least } else { self.rough_size(tail).min(log_bound.exp()) };
        for _ in 0..50 {
            let step = if is_central {
                let ratio = self.central_ratio(size);
                ratio * ((middle / (size * ratio)).ln() - self.log_density(size))
            } else if self.is_central(size) {
                let found = self.exact_tail(size);
                (found / tail).ln() * found / (size * self.log_density(size).exp())
            } else {
                let ratio = self.tail_ratio(size);
                ratio * ((size * ratio).ln() + self.log_density(size) - tail.ln())
            };
            size *= step.exp();
            if step.abs() < 1e-8 {
                break;
            }
        }
        [size, 0.0]
    }

    /// The normal quantile z has z² ≈ (ν − 1/2) log(1 + x²/ν). Infinite for ν up to a half.
    fn rough_size(&self, tail: f64) -> f64 {
        let mut z = [0.0];
        normal::quantile(&[tail], &mut z);
        (self.df * (z[0] * z[0] / (self.df - 0.5).max(0.0)).exp_m1()).sqrt()
    }
}

/// log(Γ(a + 1/2) / (Γ(a) √a)).
fn log_gamma_ratio(a: f64) -> f64 {
    const STIRLING: [f64; 5] = [-31.0 / 18432.0, 17.0 / 14336.0, -1.0 / 640.0, 1.0 / 192.0, -0.125];
    match a < 20.0 {
        true => (libm::tgamma(a + 0.5) / libm::tgamma(a + 1.0) * a.sqrt()).ln(),
        false => horner(&STIRLING, 1.0 / (a * a)) / a,
    }
}
