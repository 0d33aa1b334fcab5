//! Rows, arranged so that each node of a growing tree owns one range.

use std::ops::Range;

use crate::{
    data::Features,
    split::{CodeTest, Codes, MISSING, Split},
};

/// A list of rows. Splitting is stable, so rows that start in order stay so within each node.
#[derive(Clone, Debug, Default)]
pub struct Partition {
    rows: Vec<u32>,
    spare: Vec<u32>,
}

impl Partition {
    /// Starts a tree on these rows, and returns the root's range.
    pub fn reset(&mut self, rows: impl IntoIterator<Item = u32>) -> Range<usize> {
        self.rows.clear();
        self.rows.extend(rows);
        self.spare.resize(self.rows.len(), 0);
        0..self.rows.len()
    }

    #[inline]
    pub fn rows(&self, node: &Range<usize>) -> &[u32] {
        &self.rows[node.clone()]
    }

    /// Divides a node by `split`, and returns the left and right ranges.
    pub fn split(
        &mut self,
        node: &Range<usize>,
        features: &Features,
        split: &Split,
    ) -> [Range<usize>; 2] {
        match &features.columns()[split.column as usize].codes {
            Codes::Narrow(codes) => self.split_codes(node, codes, split),
            Codes::Wide(codes) => self.split_codes(node, codes, split),
        }
    }

    fn split_codes<C: Copy + Into<u32>>(
        &mut self,
        node: &Range<usize>,
        codes: &[C],
        split: &Split,
    ) -> [Range<usize>; 2] {
        match &split.test {
            &CodeTest::UpTo { last, .. } => {
                // Subtracting one wraps the missing code round to the far right.
                let shift = u32::from(!split.missing_left);
                let end = last + 1 - shift;
                self.split_by(node, |row| codes[row].into().wrapping_sub(shift) < end)
            }
            CodeTest::Among(levels) => self.split_by(node, |row| {
                let code = codes[row].into();
                levels.contains(code.wrapping_sub(1) as usize)
                    | (split.missing_left & (code == MISSING))
            }),
        }
    }

    /// Divides a node by any question about a row, and returns the left and right ranges.
    #[inline]
    pub fn split_by(
        &mut self,
        node: &Range<usize>,
        mut goes_left: impl FnMut(usize) -> bool,
    ) -> [Range<usize>; 2] {
        let rows = &mut self.rows[node.clone()];
        let n_left = stable_partition(rows, &mut self.spare, |row| goes_left(row as usize));
        [node.start..node.start + n_left, node.start + n_left..node.end]
    }
}

/// As [`stable_partition`], but quicker if nearly all go left, and then a branch is foreseen.
#[inline]
pub fn lopsided_partition<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    mut goes_left: impl FnMut(T) -> bool,
) -> usize {
    let mut n_left = 0;
    for position in 0..items.len() {
        let item = items[position];
        if goes_left(item) {
            items[n_left] = item;
            n_left += 1;
        } else {
            spare[position - n_left] = item;
        }
    }
    let right = &mut items[n_left..];
    right.copy_from_slice(&spare[..right.len()]);
    n_left
}

/// Moves the items that go left to the front, keeping each side's order, and counts them.
/// `spare` is at least as long as `items`.
#[inline]
pub fn stable_partition<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    mut goes_left: impl FnMut(T) -> bool,
) -> usize {
    let (length, mut n_left) = (items.len(), 0);
    let right = &mut spare[..length];
    // Each item is written to both sides, so that no branch depends on the data.
    for position in 0..length {
        let item = items[position];
        (items[n_left], right[position - n_left]) = (item, item);
        n_left += usize::from(goes_left(item));
    }
    items[n_left..].copy_from_slice(&right[..length - n_left]);
    n_left
}
