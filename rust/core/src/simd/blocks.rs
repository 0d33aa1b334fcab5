//! A column of `f32` that the kernels can stream.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};

use crate::{Result, error::try_filled, split::ROW_BLOCK};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Block([f32; ROW_BLOCK]);

/// Aligned to a cache line and padded with zeros to whole blocks. It reads as a slice of its rows.
#[derive(Clone, Debug)]
pub struct Blocks {
    pub(super) blocks: Vec<Block>,
    n_rows: usize,
}

impl Blocks {
    pub fn zeros(n_rows: usize) -> Result<Self> {
        let blocks =
            try_filled(Block::zeroed(), &[n_rows.div_ceil(ROW_BLOCK)], "a working column")?;
        Ok(Self { blocks, n_rows })
    }

    /// `count` columns of zeros.
    pub fn several(count: usize, n_rows: usize) -> Result<Vec<Self>> {
        (0..count).map(|_| Self::zeros(n_rows)).collect()
    }

    #[inline(always)]
    pub fn assign(&mut self, values: impl IntoIterator<Item = f64>) {
        self.iter_mut().zip(values).for_each(|(row, value)| *row = value as f32);
    }
}

impl Deref for Blocks {
    type Target = [f32];

    #[inline(always)]
    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.blocks)[..self.n_rows]
    }
}

impl DerefMut for Blocks {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.blocks)[..self.n_rows]
    }
}
