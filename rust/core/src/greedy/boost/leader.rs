//! Judging cuts by their fall in the sum of squares.

use crate::{
    data::MISSING,
    greedy::{Moments, Sums, scan},
};

/// Gains closer than this are tied, and the first one wins, so that rounding decides nothing.
pub(super) const TIE: f64 = 1e-10;

/// The rows that a run of cuts divides in two, given where missing values go.
#[derive(Clone, Copy)]
pub(super) struct Pool<const N: usize> {
    pub column: usize,
    /// The missing rows, if they go left.
    pub start: Moments<N>,
    pub total: Moments<N>,
    pub n_observed: f64,
    /// The gain from a third branch for the missing rows.
    pub bonus: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Found<const N: usize> {
    pub pool: Pool<N>,
    /// The last code on the left or, for a categorical column, the number of levels there.
    pub place: u32,
    pub left: Moments<N>,
    pub gain: f64,
}

/// The best cut so far.
pub(super) struct Leader<const N: usize> {
    pub found: Option<Found<N>>,
    pub to_beat: f64,
    pub min_rows: usize,
    /// A lighter side is lost in the rounding of the subtractions that gave its weight.
    pub min_weight: f64,
}

impl<const N: usize> Leader<N> {
    /// A cut wins if its left side's centred sum, squared, exceeds this times both sides' weights.
    #[inline(always)]
    pub fn bar(&self, pool: &Pool<N>) -> f64 {
        (self.to_beat - pool.bonus) / pool.total.weight()
    }

    /// Judges the cut after each of `bins`, where `before` is left of them all.
    #[inline(always)]
    pub fn judge(
        &mut self,
        pool: &Pool<N>,
        before: Moments<N>,
        bins: &[Moments<N>],
        place: impl Fn(usize) -> u32,
    ) {
        let (mean, mut bar) = (pool.total.mean(), self.bar(pool));
        scan(bins, before, pool.total, self.min_rows, |bin, left, right| {
            let centred = left.sum() - mean * left.weight();
            if centred * centred > bar * left.weight() * right.weight()
                && bins[bin].count() > 0.0
                && left.weight().min(right.weight()) > self.min_weight
                && (place(bin) == MISSING || left.count() - pool.start.count() < pool.n_observed)
            {
                let gain = pool.bonus
                    + centred * centred * pool.total.weight() / (left.weight() * right.weight());
                self.found = Some(Found { pool: *pool, place: place(bin), left, gain });
                self.to_beat = gain * (1.0 + TIE);
                bar = self.bar(pool);
            }
        });
    }
}
