//! The walk over a node's candidate cuts in one column.

use super::Sums;
use crate::{
    sort::key_of,
    split::{CodeTest, MISSING},
};

/// Calls `visit(position, left, is_cut)` before each bin where both sides have `min_rows` of the
/// node's `n_rows`. It is a cut if that bin holds rows; a visitor can test this last, or not branch.
///
/// `start` is left of every bin. If it holds the missing rows, they go left, and the first cut
/// parts them from all the others. If it is empty, they go right.
#[inline(always)]
pub fn scan<S: Sums>(
    bins: impl IntoIterator<Item = S>,
    start: S,
    n_rows: S::Count,
    min_rows: S::Count,
    mut visit: impl FnMut(usize, S, bool),
) {
    let (most, mut left) = (n_rows - min_rows, start);
    let mut bins = bins.into_iter().enumerate();
    while left.count() < min_rows {
        let Some((_, bin)) = bins.next() else { return };
        left = left + bin;
    }
    for (position, bin) in bins {
        if left.count() > most {
            break;
        }
        visit(position, left, bin.holds_rows());
        left = left + bin;
    }
}

/// The observed codes that hold rows, from a column's bins, the missing one first.
#[inline(always)]
pub fn occupied<S: Sums>(bins: &[S]) -> impl DoubleEndedIterator<Item = u32> {
    (1..bins.len() as u32).filter(|&code| bins[code as usize].holds_rows())
}

/// The last observed code before `next` that holds rows, or [`MISSING`].
pub fn last_before<S: Sums>(bins: &[S], next: u32) -> u32 {
    occupied(&bins[..next as usize]).next_back().unwrap_or(MISSING)
}

/// A category's codes in the order of their likely values, which a scan takes as if they were bins.
#[derive(Clone, Debug, Default)]
pub struct LevelOrder {
    pub codes: Vec<u32>,
    keyed: Vec<u64>,
}

impl LevelOrder {
    /// Sorts codes below `n_codes` by rising key, and then by code.
    ///
    /// The code takes the place of the key's last bits, because single words sort fastest.
    #[inline(always)]
    pub fn sort(
        &mut self,
        codes: impl Iterator<Item = u32>,
        n_codes: usize,
        key: impl Fn(u32) -> f64,
    ) {
        let low = n_codes.next_power_of_two() as u64 - 1;
        self.keyed.clear();
        self.keyed.extend(codes.map(|code| key_of(key(code)) & !low | u64::from(code)));
        self.keyed.sort_unstable();
        self.codes.clear();
        self.codes.extend(self.keyed.iter().map(|keyed| (keyed & low) as u32));
    }

    /// The test that sends the first `count` levels left.
    pub fn first(&self, count: usize) -> CodeTest {
        CodeTest::Among(self.codes[..count].iter().map(|&code| code as usize - 1).collect())
    }
}
