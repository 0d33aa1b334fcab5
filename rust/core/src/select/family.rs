//! Subsets whose trees grow together.

use smallvec::SmallVec;

use super::Ranked;

/// A set of a family's columns, one bit each.
pub(super) struct Union(SmallVec<[u64; 4]>);

impl Union {
    pub fn contains(&self, column: u32) -> bool {
        has_bit(&self.0, column)
    }
}

#[inline]
fn has_bit(words: &[u64], bit: u32) -> bool {
    words[bit as usize / 64] >> (bit % 64) & 1 == 1
}

/// The columns that some subset uses, in the table's order, and which subset uses which.
pub(super) struct Family<'a> {
    pub columns: Vec<&'a Ranked>,
    pub n_subsets: usize,
    n_words: usize,
    masks: Vec<u64>,
}

impl<'a> Family<'a> {
    pub fn new(columns: &[&'a Ranked], subsets: &[Vec<u32>]) -> Self {
        let mut used: Vec<u32> = subsets.concat();
        used.sort_unstable();
        used.dedup();
        let n_words = used.len() / 64 + 1;
        let mut masks = vec![0; n_words * subsets.len()];
        for (mask, subset) in masks.chunks_mut(n_words).zip(subsets) {
            for bit in subset.iter().map(|column| used.partition_point(|c| c < column)) {
                mask[bit / 64] |= 1 << (bit % 64);
            }
        }
        let columns = used.iter().map(|&column| columns[column as usize]).collect();
        Self { columns, n_subsets: subsets.len(), n_words, masks }
    }

    #[inline]
    fn mask(&self, subset: u32) -> &[u64] {
        &self.masks[subset as usize * self.n_words..][..self.n_words]
    }

    /// Moves the subsets that use `column` to the front, and counts them.
    pub fn gather(&self, subsets: &mut [u32], column: u32) -> usize {
        let mut count = 0;
        for i in 0..subsets.len() {
            if has_bit(self.mask(subsets[i]), column) {
                subsets.swap(count, i);
                count += 1;
            }
        }
        count
    }

    pub fn union(&self, subsets: &[u32]) -> Union {
        let word = |w| subsets.iter().fold(0, |all, &subset| all | self.mask(subset)[w]);
        Union((0..self.n_words).map(word).collect())
    }
}
