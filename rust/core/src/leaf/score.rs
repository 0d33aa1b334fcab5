//! A marginal likelihood, in a form that puts off taking logarithms.

use crate::simd::ln;

/// exp(`log`) / √`shrink`. A leaf's `shrink` is under 1e100, so a few of them multiply safely.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub log: f64,
    pub shrink: f64,
}

impl Score {
    #[inline(always)]
    pub fn from_log(log: f64) -> Self {
        Self { log, shrink: 1.0 }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self { log: self.log + other.log, shrink: self.shrink * other.shrink }
    }

    /// The same score, with a `shrink` that can be multiplied again.
    #[inline(always)]
    pub fn bounded(self) -> Self {
        if self.shrink < 1e100 { self } else { Self::from_log(self.ln()) }
    }

    #[inline(always)]
    pub fn over(self, other: Self) -> Self {
        Self { log: self.log - other.log, shrink: self.shrink / other.shrink }
    }

    #[inline(always)]
    pub fn ln(self) -> f64 {
        self.log - 0.5 * ln(self.shrink)
    }
}
