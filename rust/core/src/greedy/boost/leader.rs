//! Judging cuts by their fall in the sum of squares.

use crate::{
    greedy::{Moments, Sums, scan},
    simd::Screen,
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
    /// The gain from a third branch for the missing rows.
    pub bonus: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Found<const N: usize> {
    pub pool: Pool<N>,
    /// The first code on the right or, for a categorical column, the number of levels there.
    pub place: u32,
    pub left: Moments<N>,
    pub gain: f64,
}

/// The best cut so far.
pub(super) struct Leader<const N: usize> {
    pub found: Option<Found<N>>,
    pub to_beat: f64,
    pub min_rows: f64,
    /// A lighter side is lost in the rounding of the subtractions that gave its weight.
    pub min_weight: f64,
}

impl<const N: usize> Leader<N> {
    /// A cut wins if its left side's centred sum, squared, exceeds this times both sides' weights.
    #[inline(always)]
    pub fn bar(&self, pool: &Pool<N>) -> f64 {
        (self.to_beat - pool.bonus) / pool.total.weight()
    }

    /// The cuts before a pool's `bins`, which hold `n_observed` rows, as a screen takes them.
    #[inline(always)]
    pub fn screen<'a>(
        &self,
        pool: &Pool<N>,
        bins: &'a [Moments<N>],
        n_observed: f64,
    ) -> Screen<'a, N> {
        let [start, total] = [pool.start, pool.total].map(|m| [m.count(), m.sum(), m.weight()]);
        let counts = [self.min_rows, (total[0] - self.min_rows).min(start[0] + n_observed - 1.0)];
        // Stricter on weights, so that rounding cannot promise a cut that `judge` refuses.
        Screen {
            bins: bytemuck::cast_slice(bins),
            start,
            total,
            counts,
            min_weight: 2.0 * self.min_weight,
        }
    }

    /// Judges the cut before each of `bins`, where `before` is left of them all.
    #[inline(always)]
    pub fn judge(
        &mut self,
        pool: &Pool<N>,
        before: Moments<N>,
        bins: &[Moments<N>],
        place: impl Fn(usize) -> u32,
    ) {
        let (mean, weight, mut bar) = (pool.total.mean(), pool.total.weight(), self.bar(pool));
        scan(
            bins.iter().copied(),
            before,
            pool.total.count(),
            self.min_rows,
            |bin, left, is_cut| {
                let (centred, right) = (left.centred(mean), weight - left.weight());
                if centred * centred > bar * left.weight() * right
                    && is_cut
                    && left.weight().min(right) > self.min_weight
                {
                    let gain = pool.bonus + centred * centred * weight / (left.weight() * right);
                    self.found = Some(Found { pool: *pool, place: place(bin), left, gain });
                    self.to_beat = gain * (1.0 + TIE);
                    bar = self.bar(pool);
                }
            },
        );
    }
}
