//! Predictors as small integer codes.

use super::{Cut, Table, cuts};
use crate::{Result, ensure, error::try_filled, run::Control};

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

/// What a column's codes stand for.
#[derive(Clone, Debug)]
pub enum Bins {
    /// Code `c` lies between cuts `c - 2` and `c - 1`.
    Ordered(Vec<Cut>),
    /// Code `c` is level `c - 1` of this many.
    Levels(u32),
}

#[derive(Clone, Debug)]
pub struct Column {
    pub codes: Codes,
    pub bins: Bins,
    pub has_missing: bool,
}

impl Column {
    fn new(values: &[f64], n_levels: u32, max_bins: usize) -> Result<Self> {
        let (codes, bins) = if n_levels == 0 {
            let cuts = cuts::choose(values, max_bins);
            let tops: Vec<f64> = cuts.iter().map(|cut| cut.below).collect();
            let bin = |value| tops.partition_point(|&top| top < value) as u32;
            (encode(values, tops.len() + 1, bin)?, Bins::Ordered(cuts))
        } else {
            ensure!(
                values.iter().all(|v| v.is_nan() || (0.0..f64::from(n_levels)).contains(v)),
                "a categorical column holds a value outside its {n_levels} levels"
            );
            (encode(values, n_levels as usize, |value| value as u32)?, Bins::Levels(n_levels))
        };
        Ok(Self { codes, bins, has_missing: values.iter().any(|v| v.is_nan()) })
    }

    /// The largest code: the number of bins or levels.
    pub fn n_bins(&self) -> u32 {
        match &self.bins {
            Bins::Ordered(cuts) => cuts.len() as u32 + 1,
            Bins::Levels(n_levels) => *n_levels,
        }
    }

    #[inline]
    pub fn code(&self, row: usize) -> u32 {
        match &self.codes {
            Codes::Narrow(codes) => codes[row].into(),
            Codes::Wide(codes) => codes[row],
        }
    }
}

fn encode(values: &[f64], n_bins: usize, bin: impl Fn(f64) -> u32) -> Result<Codes> {
    fn collect<T: Clone + Default>(codes: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
        let padded = codes.len().next_multiple_of(ROW_BLOCK);
        let mut out = try_filled(T::default(), &[padded], "a coded column")?;
        out.iter_mut().zip(codes).for_each(|(out, code)| *out = code);
        Ok(out)
    }
    let codes = values.iter().map(|&v| if v.is_nan() { MISSING } else { bin(v) + 1 });
    Ok(match n_bins <= usize::from(u8::MAX) {
        true => Codes::Narrow(collect(codes.map(|code| code as u8))?),
        false => Codes::Wide(collect(codes)?),
    })
}

/// The coded predictors that every tree method trains on.
#[derive(Clone, Debug)]
pub struct Features {
    n_rows: usize,
    columns: Vec<Column>,
}

impl Features {
    /// Codes a table. `n_levels` is 0 for an ordered column; `max_bins = usize::MAX` is exact.
    pub fn new(table: Table, n_levels: &[u32], max_bins: usize, control: &Control) -> Result<Self> {
        ensure!(n_levels.len() == table.n_columns(), "n_levels must have one entry per column");
        ensure!(max_bins >= 2, "max_bins must be at least 2");
        let columns = control.map(0..table.n_columns(), |column| {
            Column::new(table.column(column), n_levels[column], max_bins)
        })?;
        Ok(Self { n_rows: table.n_rows(), columns })
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of rows, rounded up to a multiple of [`ROW_BLOCK`].
    pub fn n_padded(&self) -> usize {
        self.n_rows.next_multiple_of(ROW_BLOCK)
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }
}
