//! The best cut of a node's rows in one ordered column.

use std::{
    hint::select_unpredictable,
    ops::{Range, RangeInclusive},
};

use super::ranked::Entry;

/// A long sweep bounds the merit of this many cuts at once, and tries only those that could win.
const BLOCK: usize = 32;
const LONG: usize = 6 * BLOCK;
/// So many blocks' values are fetched in a loop of their own, where the waits for memory overlap.
const FETCHED: usize = 16;

/// Non-negative floats sort as their bits do, and integers compare without branches.
#[inline(always)]
pub(super) fn merit_of(gain: f64) -> u64 {
    gain.to_bits() + 1
}

/// What turns the squared sum of `count` rows into a gain, given 1/i up to the node's size.
#[inline(always)]
pub(super) fn weight(reciprocals: &[f64], count: usize) -> f64 {
    reciprocals[count] + reciprocals[reciprocals.len() - 1 - count]
}

/// For each block of a long sweep: the sums before it, and the most merit that it could hold.
#[derive(Default)]
pub(super) struct Blocks {
    sums: Vec<i64>,
    bounds: Vec<u64>,
    /// (outcome, entry), for the blocks at hand.
    fetched: Vec<i32>,
}

/// A merit, and the position of its cut: the number of entries on the high side.
type Best = (u64, usize);

/// Entries that move one by one to a high side, which starts with `n_start` rows.
#[derive(Clone, Copy)]
pub(super) struct Sweep<'a> {
    pub entries: &'a [Entry],
    /// The target's, row-major.
    pub values: &'a [i32],
    pub centre: &'a [i64],
    pub reciprocals: &'a [f64],
    pub n_start: usize,
}

impl Sweep<'_> {
    /// The first best cut among `positions`, where the high side starts with `sums`.
    #[inline(always)]
    pub fn best(
        &self,
        positions: RangeInclusive<usize>,
        sums: &mut [i64],
        blocks: &mut Blocks,
    ) -> Best {
        let (mut first, last) = positions.into_inner();
        for entry in &self.entries[..first - 1] {
            self.take(entry, sums);
        }
        // Only a cut with an entry after it can fall between ties.
        let (end, mut best) = (self.entries.len().min(last + 1), (0, first));
        if end >= first + LONG {
            let n_blocks = (end - first) / BLOCK;
            let bar = self.bound(first, n_blocks, sums, blocks);
            let dim = sums.len();
            for (block, &bound) in blocks.bounds.iter().enumerate() {
                if bound >= bar.max(best.0) {
                    sums.copy_from_slice(&blocks.sums[block * dim..][..dim]);
                    best =
                        self.each(first + block * BLOCK..first + (block + 1) * BLOCK, sums, best);
                }
            }
            sums.copy_from_slice(&blocks.sums[n_blocks * dim..][..dim]);
            first += n_blocks * BLOCK;
        }
        best = self.each(first..end, sums, best);
        if last < self.entries.len() {
            return best;
        }
        let merit = merit_of(self.take(&self.entries[last - 1], sums) * self.weight(last));
        if merit > best.0 { (merit, last) } else { best }
    }

    #[inline(always)]
    fn weight(&self, position: usize) -> f64 {
        weight(self.reciprocals, self.n_start + position)
    }

    /// Moves one entry, and returns the high side's squared sums.
    #[inline(always)]
    fn take(&self, entry: &Entry, sums: &mut [i64]) -> f64 {
        let values = &self.values[entry.row as usize * sums.len()..][..sums.len()];
        let mut squares = -0.0;
        for ((sum, &value), centre) in sums.iter_mut().zip(values).zip(self.centre) {
            *sum += i64::from(value) - centre;
            squares += *sum as f64 * *sum as f64;
        }
        squares
    }

    /// Tries every cut of `positions`, where `sums` lack only the last entry before the first.
    #[inline(always)]
    fn each(&self, positions: Range<usize>, sums: &mut [i64], (mut best, mut at): Best) -> Best {
        let Range { start, end } = positions;
        let pairs = self.entries[start - 1..].iter().zip(&self.entries[start..end]);
        let high = &self.reciprocals[self.n_start + start..];
        let low = &self.reciprocals[..self.reciprocals.len() - self.n_start - start];
        for (i, ((entry, next), (a, b))) in pairs.zip(high.iter().zip(low.iter().rev())).enumerate()
        {
            let merit = merit_of(self.take(entry, sums) * (a + b));
            let merit = select_unpredictable(entry.code != next.code, merit, 0);
            at = select_unpredictable(merit > best, start + i, at);
            best = best.max(merit);
        }
        (best, at)
    }

    #[inline(always)]
    fn fetch(&self, entries: &[Entry], dim: usize, fetched: &mut [i32]) {
        for (k, fetched) in fetched.chunks_mut(FETCHED * BLOCK).enumerate() {
            for (value, entry) in fetched.iter_mut().zip(entries) {
                *value = self.values[entry.row as usize * dim + k];
            }
        }
    }

    /// Fills `blocks` for the cuts from `first`, and returns a merit that one of them reaches, or 1.
    #[inline(always)]
    fn bound(&self, first: usize, n_blocks: usize, sums: &mut [i64], blocks: &mut Blocks) -> u64 {
        let (dim, mut bar) = (sums.len(), 1);
        // Worked out, because so few reads of the table would each miss the cache.
        let weight_at = |position: usize| {
            let high = self.n_start + position;
            1.0 / high as f64 + 1.0 / (self.reciprocals.len() - 1 - high) as f64
        };
        let mut closing = weight_at(first);
        blocks.sums.clear();
        blocks.bounds.clear();
        blocks.sums.extend_from_slice(sums);
        blocks.fetched.resize(dim * FETCHED * BLOCK, 0);
        for (block, start) in (first..).step_by(BLOCK).take(n_blocks).enumerate() {
            if block % FETCHED == 0 {
                self.fetch(&self.entries[start - 1..], dim, &mut blocks.fetched);
            }
            let entries = &self.entries[start - 1..][..=BLOCK];
            let (mut reach, mut squares) = (-0.0, -0.0);
            for (k, (sum, centre)) in sums.iter_mut().zip(self.centre).enumerate() {
                let (mut low, mut high) = (i64::MAX, i64::MIN);
                for &value in &blocks.fetched[(k * FETCHED + block % FETCHED) * BLOCK..][..BLOCK] {
                    *sum += i64::from(value) - centre;
                    (low, high) = (low.min(*sum), high.max(*sum));
                }
                reach += (high.max(-low) as f64).powi(2);
                squares += (*sum as f64).powi(2);
            }
            let opening = std::mem::replace(&mut closing, weight_at(start + BLOCK - 1));
            if entries[BLOCK - 1].code != entries[BLOCK].code {
                bar = bar.max(merit_of(squares * closing));
            }
            // The weights are convex but for their rounding.
            let bound = merit_of(reach * opening.max(closing) * (1.0 + 1e-12));
            blocks.bounds.push(if entries[0].code == entries[BLOCK].code { 0 } else { bound });
            blocks.sums.extend_from_slice(sums);
        }
        bar
    }
}
