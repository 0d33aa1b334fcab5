//! Sets of rows, as bit masks in one pool.

use super::Simd;
use crate::split::ROW_BLOCK;

/// The bits of 64 rows, first row lowest.
pub(super) type Word = [u8; 8];

/// The bits of one block of rows.
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub(super) struct Bits(pub [u8; ROW_BLOCK / 8]);

/// A handle on a set of rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mask(pub(super) u32);

/// Owns the sets of one forest. A released set's memory serves the next.
#[derive(Clone, Debug)]
pub struct Masks {
    pub(super) simd: Simd,
    pub(super) bits: Vec<Bits>,
    pub(super) n_blocks: usize,
    n_rows: usize,
    free: Vec<Mask>,
}

impl Masks {
    /// Every row. Releasing it does nothing.
    pub const ALL: Mask = Mask(0);

    pub fn new(simd: Simd, n_rows: usize) -> Self {
        let n_blocks = n_rows.div_ceil(ROW_BLOCK).max(1);
        let byte = |first: usize| ((1_u16 << n_rows.saturating_sub(first).min(8)) - 1) as u8;
        let block = |block| Bits(std::array::from_fn(|i| byte(block * ROW_BLOCK + 8 * i)));
        Self { simd, bits: (0..n_blocks).map(block).collect(), n_blocks, n_rows, free: Vec::new() }
    }

    pub fn simd(&self) -> Simd {
        self.simd
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// A set whose contents the caller overwrites.
    #[inline]
    pub(super) fn take(&mut self) -> Mask {
        self.free.pop().unwrap_or_else(|| self.enlarge())
    }

    #[cold]
    fn enlarge(&mut self) -> Mask {
        let start = self.bits.len();
        self.bits.extend_from_within(..self.n_blocks);
        Mask(u32::try_from(start).expect("a forest's masks fit in 128 GB"))
    }

    #[inline]
    pub fn release(&mut self, mask: Mask) {
        if mask != Self::ALL {
            self.free.push(mask);
        }
    }

    #[inline(always)]
    pub(super) fn range(&self, mask: Mask) -> std::ops::Range<usize> {
        mask.0 as usize..mask.0 as usize + self.n_blocks
    }

    #[inline(always)]
    pub(crate) fn words(&self, mask: Mask) -> &[Word] {
        bytemuck::cast_slice(&self.bits[self.range(mask)])
    }

    /// A new set that holds the rows of both.
    pub fn union(&mut self, first: Mask, second: Mask) -> Mask {
        let union = self.take();
        let ranges = [self.range(union), self.range(first), self.range(second)];
        let [into, first, second] = self.bits.get_disjoint_mut(ranges).expect("sets are apart");
        for (into, (first, second)) in into.iter_mut().zip(first.iter().zip(second)) {
            into.0 = std::array::from_fn(|i| first.0[i] | second.0[i]);
        }
        union
    }

    /// Calls `visit` with each row of a set, in order.
    #[inline(always)]
    pub fn for_each_row(&self, mask: Mask, mut visit: impl FnMut(usize)) {
        for (position, &word) in self.words(mask).iter().enumerate() {
            let mut word = u64::from_le_bytes(word);
            while word != 0 {
                visit(64 * position + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}
