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

    /// Whether the logarithm is above `level`. The bits of `shrink` nearly always settle it.
    #[inline(always)]
    pub fn exceeds(self, level: f64) -> bool {
        // A float's bits are linear in its logarithm at powers of two, and 0.06 at most under it between.
        const PER_BIT: f64 = std::f64::consts::LN_2 / (1_u64 << 52) as f64;
        let bits = self.shrink.to_bits() as i64 - 1_f64.to_bits() as i64;
        let margin = (self.log - level - 0.015) - 0.5 * PER_BIT * bits as f64;
        if margin.abs() > 0.016 { margin > 0.0 } else { self.ln() > level }
    }

    #[inline(always)]
    pub fn ln(self) -> f64 {
        self.log - 0.5 * ln(self.shrink)
    }
}

#[test]
fn a_comparison_agrees_with_the_logarithm() {
    for (i, j) in (-3000..3000).flat_map(|i| (-50..50).map(move |j| (i, j))) {
        let score = Score { log: 3.0, shrink: (f64::from(i) * 0.0731).exp() };
        let gap = (f64::from(j) + 0.5) * 0.001;
        assert_eq!(score.exceeds(score.ln() - gap), gap > 0.0, "{score:?}, {gap}");
    }
}
