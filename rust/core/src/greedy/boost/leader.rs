//! Judging cuts by their fall in the sum of squares.

use crate::{
    greedy::{Moments, Sums, scan},
    simd::Simd,
};

/// Bins are passed over this many at a time, where no cut among them can win.
const BLOCK: usize = 16;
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

    /// Whether a cut could win within a stretch of rows that follows `before`.
    ///
    /// `absolute` is at least the sum of the sizes of the parts that a cut can leave on its left.
    #[inline(always)]
    pub fn in_reach(
        &self,
        bar: f64,
        mean: f64,
        pool: &Pool<N>,
        before: Moments<N>,
        stretch: Moments<N>,
        absolute: f64,
    ) -> bool {
        let (after, fewest) = (before + stretch, self.min_rows as f64);
        // However the parts are ordered, the centred sum stays within `reach` of zero.
        let middle = before.centred(mean) + 0.5 * stretch.centred(mean);
        let reach = middle.abs() + 0.5 * (absolute + (mean * stretch.weight()).abs());
        (reach * reach >= bar * self.least_product(pool, before, after))
            & (stretch.count() > 0.0)
            & (after.count() > fewest)
            & (before.count() + fewest <= pool.total.count())
    }

    /// The least product of the two sides' weights, for a cut from `before` to `after`.
    #[inline(always)]
    pub fn least_product(&self, pool: &Pool<N>, before: Moments<N>, after: Moments<N>) -> f64 {
        let least = |a: f64, b: f64| if a < b { a } else { b };
        let lightest = least(before.weight(), pool.total.weight() - after.weight());
        let allowed = if N == 2 { self.min_rows as f64 } else { 0.0 };
        let lightest = if lightest > allowed { lightest } else { allowed };
        lightest * (pool.total.weight() - lightest)
    }

    /// Judges the cut before each of a pool's `bins`, of which the first has the place `first`.
    pub fn search(&mut self, pool: &Pool<N>, bins: &[Moments<N>], first: u32) {
        let (blocks, tail) = bins.as_chunks::<BLOCK>();
        let (mut before, mut place) = (pool.start, first);
        let (mean, mut bar) = (pool.total.mean(), self.bar(pool));
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for block in blocks {
                    let (sums, absolute) = total(block);
                    if self.in_reach(bar, mean, pool, before, sums, absolute) {
                        self.judge(pool, before, block, |bin| place + bin as u32);
                        bar = self.bar(pool);
                    }
                    (before, place) = (before + sums, place + BLOCK as u32);
                }
                self.judge(pool, before, tail, |bin| place + bin as u32);
            },
        );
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

/// A block's sums, and the sum of the sizes of its bins' responses.
#[inline(always)]
fn total<const N: usize>(block: &[Moments<N>; BLOCK]) -> (Moments<N>, f64) {
    let halve = |mut bins: [Moments<N>; BLOCK]| {
        for half in [8, 4, 2, 1] {
            for i in 0..half {
                bins[i] = bins[i] + bins[i + half];
            }
        }
        bins[0]
    };
    let mut sizes = *block;
    sizes.iter_mut().flat_map(|bin| &mut bin.0).for_each(|sum| *sum = sum.abs());
    (halve(*block), halve(sizes).sum())
}
