//! A column as small integers, and a split on them.

use super::LevelSet;
use crate::{Result, error::try_filled};

/// The code of a missing value. Bins and levels are coded from 1.
pub const MISSING: u32 = 0;

/// Codes are padded with [`MISSING`] to a multiple of this many rows, so kernels have no tail.
pub const ROW_BLOCK: usize = 256;

/// One code for each row: a byte, unless the column has more than 255 bins.
#[derive(Clone, Debug)]
pub enum Codes {
    Narrow(Vec<u8>),
    Wide(Vec<u32>),
}

impl Codes {
    /// Padded codes for a column of so many bins, with every row missing.
    pub fn missing(n_rows: usize, n_bins: usize) -> Result<Self> {
        let padded = [n_rows.next_multiple_of(ROW_BLOCK)];
        match n_bins <= usize::from(u8::MAX) {
            true => try_filled(MISSING as u8, &padded, "a coded column").map(Self::Narrow),
            false => try_filled(MISSING, &padded, "a coded column").map(Self::Wide),
        }
    }

    /// Writes each (row, code).
    #[inline]
    pub fn set(&mut self, cells: impl Iterator<Item = (usize, u32)>) {
        match self {
            Self::Narrow(codes) => cells.for_each(|(row, code)| codes[row] = code as u8),
            Self::Wide(codes) => cells.for_each(|(row, code)| codes[row] = code),
        }
    }
}

/// Which observed codes go left.
#[derive(Clone, Debug, PartialEq)]
pub enum CodeTest {
    /// Codes up to `last`; the node's next code is `next`. With `last == MISSING`, none.
    UpTo { last: u32, next: u32 },
    /// The codes of these levels. Level `l` has code `l + 1`.
    Among(LevelSet),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub column: u32,
    pub test: CodeTest,
    pub missing_left: bool,
}
