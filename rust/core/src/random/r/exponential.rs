//! Exponential draws by Ahrens and Dieter's algorithm SA (1972).

use std::f64::consts::LN_2;

use super::{Law, RStream, twister::unit};
use crate::{Result, ensure};

/// Multiples of ln 2, each rounded as a running sum.
const HALVINGS: [f64; 33] = {
    let (mut sums, mut k) = ([0.0; 33], 1);
    while k < sums.len() {
        sums[k] = sums[k - 1] + LN_2;
        k += 1;
    }
    sums
};

/// Partial sums of (ln 2)^k / k!, from k = 1. The last stands for their limit.
const SERIES: [f64; 16] = {
    let (mut sums, mut term, mut k) = ([LN_2; 16], LN_2, 1);
    while k < sums.len() {
        term *= LN_2 / (k + 1) as f64;
        sums[k] = sums[k - 1] + term;
        k += 1;
    }
    sums[15] = 1.0;
    sums
};

impl RStream {
    /// A draw with rate 1.
    #[inline(always)]
    pub fn exponential(&mut self) -> f64 {
        let word = self.word();
        let zeros = word.saturating_sub(1).leading_zeros();
        let whole = HALVINGS[zeros as usize];
        let u = unit(word) * (2_i64 << zeros) as f64 - 1.0;
        if u <= LN_2 {
            return whole + u;
        }
        let mut least = self.word();
        for bound in &SERIES[1..] {
            least = least.min(self.word());
            if u <= *bound {
                break;
            }
        }
        whole + unit(least) * LN_2
    }
}

pub struct Exponential {
    scale: f64,
}

impl Law for Exponential {
    fn check(rate: f64, _: f64) -> Result<()> {
        ensure!(rate > 0.0, "rate must be positive, not {rate}");
        Ok(())
    }

    fn new(rate: f64, _: f64) -> Self {
        Self { scale: 1.0 / rate }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        if self.scale == 0.0 { 0.0 } else { self.scale * stream.exponential() }
    }
}
