//! A borrowed table of predictors.

use crate::{Result, ensure};

/// Column-major values. NaN is missing, and a categorical column holds level numbers from 0.
#[derive(Clone, Copy, Debug)]
pub struct Table<'a> {
    pub(super) values: &'a [f64],
    n_rows: usize,
    n_columns: usize,
}

impl<'a> Table<'a> {
    pub fn new(values: &'a [f64], n_rows: usize, n_columns: usize) -> Result<Self> {
        ensure!(
            n_rows.checked_mul(n_columns) == Some(values.len()),
            "{} values do not fill {n_rows} rows and {n_columns} columns",
            values.len()
        );
        ensure!(n_rows < 1 << 31, "a table may have fewer than 2^31 rows, not {n_rows}");
        Ok(Self { values, n_rows, n_columns })
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    #[inline]
    pub fn column(&self, column: usize) -> &'a [f64] {
        &self.values[column * self.n_rows..][..self.n_rows]
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.values[column * self.n_rows + row]
    }
}
