//! A borrowed table in either order, for work that reads it once and so need not transpose it.

use std::ops::Range;

use super::Table;
use crate::{Result, ensure};

#[derive(Clone, Copy, Debug)]
pub struct Strided<'a> {
    values: &'a [f64],
    shape: [usize; 2],
    /// The distance to the next row, and to the next column.
    steps: [usize; 2],
}

impl<'a> From<Table<'a>> for Strided<'a> {
    fn from(table: Table<'a>) -> Self {
        let shape = [table.n_rows(), table.n_columns()];
        Self { values: table.values, shape, steps: [1, shape[0]] }
    }
}

impl<'a> Strided<'a> {
    /// The same memory, with rows and columns exchanged.
    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.steps.reverse();
        self
    }

    /// Some of the rows, of which there is at least one.
    pub fn rows(self, rows: Range<usize>) -> Result<Self> {
        ensure!(rows.start < rows.end && rows.end <= self.n_rows(), "there are no rows {rows:?}");
        let values = self.values.get(rows.start * self.steps[0]..).unwrap_or_default();
        Ok(Self { values, shape: [rows.len(), self.n_columns()], ..self })
    }

    pub fn n_rows(&self) -> usize {
        self.shape[0]
    }

    pub fn n_columns(&self) -> usize {
        self.shape[1]
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.values[row * self.steps[0] + column * self.steps[1]]
    }

    /// Whether each column lies in one piece.
    pub fn is_by_column(&self) -> bool {
        self.steps[0] == 1
    }

    /// Every value, in the order of memory.
    pub fn values(&self) -> &'a [f64] {
        self.values
    }

    /// Fills `out` with one column, from row `first` on.
    #[inline(always)]
    pub fn copy_down(&self, first: usize, column: usize, out: &mut [f64]) {
        let (step, rest) =
            (self.steps[0], &self.values[first * self.steps[0] + column * self.steps[1]..]);
        match step {
            1 => out.copy_from_slice(&rest[..out.len()]),
            _ => out.iter_mut().enumerate().for_each(|(i, cell)| *cell = rest[i * step]),
        }
    }

    /// Appends some rows of one column to `out`.
    #[inline]
    pub fn read(&self, rows: Range<usize>, column: usize, out: &mut Vec<f64>) {
        match self.steps {
            [1, step] => out.extend_from_slice(&self.values[column * step..][rows]),
            _ => out.extend(rows.map(|row| self.get(row, column))),
        }
    }
}
