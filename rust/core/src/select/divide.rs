//! Carrying out a split: on each sorted column, and on the rows that go to the tally.

use std::ops::Range;

use super::{
    ranked::{Entry, Ranked},
    scan::Route,
    target::{Moments, Target},
};
use crate::greedy::{lopsided_partition, stable_partition};

/// A split is lopsided if one side has this many times the other's rows.
const LOPSIDED: usize = 20;

/// The low side's range, and the high side's.
pub(super) type Sides = [Range<usize>; 2];

/// One split at a time. It lists only one side's training rows, so a split that peels off a few,
/// as most do on noise, does not read the rest.
pub(super) struct Divider {
    listed: Vec<u32>,
    /// By row, and false between splits.
    is_listed: Vec<bool>,
    listed_is_high: bool,
    /// The training rows on the low and the high side.
    sizes: [usize; 2],
    spare_entries: Vec<Entry>,
    spare_rows: Vec<u32>,
    fetched: Vec<u32>,
}

impl Divider {
    pub fn new(n_rows: usize) -> Self {
        Self {
            listed: Vec::new(),
            is_listed: vec![false; n_rows],
            listed_is_high: false,
            sizes: [0; 2],
            spare_entries: vec![Entry::default(); n_rows],
            spare_rows: vec![0; n_rows],
            fetched: Vec::new(),
        }
    }

    /// Turns to a split of a node, whose `entries` are of `column`, and returns its sides' moments.
    pub fn start(
        &mut self,
        (target, node): (&Target, &Moments),
        (column, entries): (&Ranked, &[Entry]),
        route: &Route,
    ) -> [Moments; 2] {
        self.listed.iter().for_each(|&row| self.is_listed[row as usize] = false);
        self.listed.clear();
        // Rows at the floor have no entries, so their side cannot be listed.
        self.listed_is_high = !route.is_high(column.floor);
        if let Route::Above { position, .. } = *route {
            if entries.len() == node.n {
                self.listed_is_high = 2 * position < node.n;
            }
            let side =
                if self.listed_is_high { &entries[..position] } else { &entries[position..] };
            self.listed.extend(side.iter().map(|entry| entry.row));
        } else {
            let side =
                entries.iter().filter(|entry| route.is_high(entry.code) == self.listed_is_high);
            self.listed.extend(side.map(|entry| entry.row));
        }
        self.listed.iter().for_each(|&row| self.is_listed[row as usize] = true);
        let listed = target.moments(&self.listed);
        let rest = node.without(&listed);
        let sides = if self.listed_is_high { [rest, listed] } else { [listed, rest] };
        self.sizes = [sides[0].n, sides[1].n];
        sides
    }

    /// Divides a range of another column's entries.
    pub fn entries(&mut self, all: &mut [Entry], range: Range<usize>) -> Sides {
        let (is_listed, listed_is_high) = (&self.is_listed[..], self.listed_is_high);
        let is_high = move |entry: Entry| is_listed[entry.row as usize] == listed_is_high;
        divide(all, range, &mut self.spare_entries, self.sizes, is_high)
    }

    /// Divides a range of any rows by their codes.
    pub fn rows(
        &mut self,
        all: &mut [u32],
        range: Range<usize>,
        codes: &[u32],
        route: &Route,
    ) -> Sides {
        // In a loop of their own, the waits for memory overlap.
        self.fetched.clear();
        self.fetched.extend(all[range.clone()].iter().map(|&row| codes[row as usize]));
        let mut fetched = self.fetched.iter();
        let mut next = move || fetched.next().copied().unwrap_or_default();
        let (spare, sizes) = (&mut self.spare_rows[..], self.sizes);
        match *route {
            Route::Above { code, missing_high, .. } => {
                // Subtracting one wraps the missing code round to the top.
                let shift = u32::from(missing_high);
                let least = code + 1 - shift;
                divide(all, range, spare, sizes, move |_| next().wrapping_sub(shift) >= least)
            }
            Route::Levels { .. } => {
                divide(all, range, spare, sizes, move |_| route.is_high(next()))
            }
        }
    }
}

/// Asks of each item once, in order.
/// The side that is larger by `sizes` comes first, since only the second is copied twice.
#[inline(always)]
fn divide<T: Copy>(
    all: &mut [T],
    range: Range<usize>,
    spare: &mut [T],
    [n_low, n_high]: [usize; 2],
    mut is_high: impl FnMut(T) -> bool,
) -> Sides {
    let (items, high_first) = (&mut all[range.clone()], n_high > n_low);
    let is_first = move |item| is_high(item) == high_first;
    let n_first = match n_low.max(n_high) > LOPSIDED * n_low.min(n_high) {
        true => lopsided_partition(items, spare, is_first),
        false => stable_partition(items, spare, is_first),
    };
    let (first, second) = (range.start..range.start + n_first, range.start + n_first..range.end);
    if high_first { [second, first] } else { [first, second] }
}
