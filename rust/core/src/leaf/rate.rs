//! The log-linear leaf (Murray 2021): trees multiply a rate, and each factor has a gamma prior.

use super::{Leaf, Score, Sets, Shifts};
use crate::{
    Result,
    random::{Rng, exponential, gamma},
    simd::{Blocks, Masks, Multiply, ln},
};

/// A row with rate λ has likelihood λ^count exp(-λ exposure). A leaf holds the log of its factor.
///
/// The statistics are the sums of exposure times rate, and of counts.
pub struct Rate {
    shape: f64,
    rate: f64,
    log_normaliser: f64,
    pub rates: Blocks,
    pub exposures: Blocks,
    /// Each row's count, or `None` where all have `common_count`.
    counts: Option<Blocks>,
    common_count: f64,
}

impl Rate {
    /// Every row has the same count. The factors have the prior Gamma(`shape`, `rate`).
    pub fn new(shape: f64, rate: f64, n_rows: usize, count: f64) -> Result<Self> {
        let (mut rates, exposures) = (Blocks::zeros(n_rows)?, Blocks::zeros(n_rows)?);
        rates.fill(1.0);
        let log_normaliser = shape * rate.ln() - libm::lgamma(shape);
        Ok(Self {
            shape,
            rate,
            log_normaliser,
            rates,
            exposures,
            counts: None,
            common_count: count,
        })
    }

    /// Rows count 1 where `events` is true and 0 elsewhere.
    pub fn of_events(
        shape: f64,
        rate: f64,
        events: impl ExactSizeIterator<Item = bool>,
    ) -> Result<Self> {
        let (leaf, mut counts) =
            (Self::new(shape, rate, events.len(), 1.0)?, Blocks::zeros(events.len())?);
        counts.assign(events.map(|event| f64::from(u8::from(event))));
        Ok(Self { counts: Some(counts), ..leaf })
    }
}

/// ln Γ(x) by Stirling's series at x + 8. Like [`ln`], it has no branches, so loops vectorise.
#[inline(always)]
fn ln_gamma(x: f64) -> f64 {
    let steps = (x * (x + 1.0))
        * ((x + 2.0) * (x + 3.0))
        * ((x + 4.0) * (x + 5.0))
        * ((x + 6.0) * (x + 7.0));
    let (z, r) = (x + 8.0, (x + 8.0).recip());
    let series = r * (1.0 / 12.0 - r * r * (1.0 / 360.0 - r * r * (1.0 / 1260.0 - r * r / 1680.0)));
    (z - 0.5) * ln(z) - z + series - ln(steps) + 0.5 * ln(std::f64::consts::TAU)
}

impl Leaf for Rate {
    #[inline(always)]
    fn dim(&self) -> usize {
        1
    }

    #[inline(always)]
    fn n_stats(&self) -> usize {
        2
    }

    #[inline(always)]
    fn shift(old: f64, new: f64) -> f32 {
        (new - old).exp() as f32
    }

    #[inline(always)]
    fn stream(&mut self, masks: &Masks, shifts: &mut Shifts, sets: Sets, out: &mut [f64]) {
        let (exposures, counts) = out.split_at_mut(sets.masks.len());
        masks.stream::<Multiply>(
            &mut self.rates,
            Some(&self.exposures),
            shifts.of(0),
            (sets.masks, exposures),
        );
        sets.total(masks, self.counts.as_mut(), self.common_count, counts);
    }

    #[inline(always)]
    fn withdraw(&self, stats: &mut [f64], values: &[f64]) {
        stats[0] *= (-values[0]).exp();
    }

    #[inline(always)]
    fn score(&self, stat: impl Fn(usize) -> f64) -> Score {
        let shape = self.shape + stat(1);
        Score::from_log(
            self.log_normaliser + ln_gamma(shape) - shape * ln(self.rate + stat(0).max(0.0)),
        )
    }

    #[inline(always)]
    fn draw(&self, stats: &[f64], rng: &mut Rng, values: &mut [f64]) {
        let (shape, rate) = (self.shape + stats[1], self.rate + stats[0].max(0.0));
        // A gamma draw of small shape can underflow; its logarithm cannot.
        values[0] = match shape < 1.0 {
            true => (gamma(rng, shape + 1.0) / rate).ln() - exponential(rng) / shape,
            false => (gamma(rng, shape) / rate).ln(),
        };
    }

    fn row_factors(&self, stat: usize) -> ([Option<&Blocks>; 2], f32) {
        match stat {
            0 => ([Some(&self.rates), Some(&self.exposures)], 1.0),
            _ => ([self.counts.as_ref(), None], self.common_count as f32),
        }
    }
}

#[test]
fn ln_gamma_agrees_with_libm() {
    for x in (-400..1500).map(|i| (f64::from(i) * 0.01).exp()) {
        assert!((ln_gamma(x) - libm::lgamma(x)).abs() < 1e-10 * (1.0 + x), "at {x}");
    }
}
