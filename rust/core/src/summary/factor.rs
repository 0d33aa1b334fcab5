//! The Cholesky factor of some columns' inner products, as columns come and go.
//!
//! LAPACK's either stops at the first dependent column or reorders the columns.

use crate::{
    Result,
    data::Table,
    dense::{add_scaled, column_dot},
    ensure,
    error::try_filled,
    run::Control,
};

/// A column adds nothing if the others leave less than this share of its variance.
const ALIASED: f64 = 1e-10;

pub(super) struct Factor<'a> {
    gram: Table<'a>,
    pub columns: Vec<usize>,
    /// The lower triangle.
    rows: Vec<Vec<f64>>,
}

impl<'a> Factor<'a> {
    pub fn new(gram: Table<'a>) -> Result<Self> {
        ensure!(gram.n_rows() == gram.n_columns(), "the inner products must be a square matrix");
        Ok(Self { gram, columns: Vec::new(), rows: Vec::new() })
    }

    /// Adds a column, unless the others determine it.
    pub fn push(&mut self, column: usize) -> bool {
        let products = self.gram.column(column);
        let mut row: Vec<f64> = self.columns.iter().map(|&other| products[other]).collect();
        self.forward(&mut row);
        let left = products[column] - column_dot(&row, &row, None);
        let is_new = left > ALIASED * products[column];
        if is_new {
            row.push(left.sqrt());
            self.rows.push(row);
            self.columns.push(column);
        }
        is_new
    }

    /// Rotates each later row's last entry into its neighbour.
    pub fn remove(&mut self, position: usize) {
        self.rows.remove(position);
        self.columns.remove(position);
        for i in position..self.rows.len() {
            let length = self.rows[i][i].hypot(self.rows[i][i + 1]);
            let (cos, sin) = (self.rows[i][i] / length, self.rows[i][i + 1] / length);
            for row in &mut self.rows[i..] {
                (row[i], row[i + 1]) =
                    (cos * row[i] + sin * row[i + 1], cos * row[i + 1] - sin * row[i]);
            }
            self.rows[i].pop();
        }
    }

    fn forward(&self, values: &mut [f64]) {
        for (i, row) in self.rows.iter().enumerate() {
            values[i] = (values[i] - column_dot(&row[..i], &values[..i], None)) / row[i];
        }
    }

    /// Multiplies by the inverse of the columns' inner products.
    pub fn solve(&self, values: &mut [f64]) {
        self.forward(values);
        for (i, row) in self.rows.iter().enumerate().rev() {
            values[i] /= row[i];
            let value = values[i];
            add_scaled(&mut values[..i], -value, &row[..i]);
        }
    }
}

/// Those of `columns` that are independent of the ones before them, and their lower factor by row.
pub fn independent(
    gram: Table,
    columns: &[usize],
    control: &Control,
) -> Result<(Vec<usize>, Vec<f64>)> {
    ensure!(columns.iter().all(|&column| column < gram.n_columns()), "a column does not exist");
    let mut factor = Factor::new(gram)?;
    for &column in columns {
        control.check()?;
        factor.push(column);
    }
    let size = factor.rows.len();
    let mut square = try_filled(0.0, &[size, size], "the summary's factor")?;
    for (i, row) in factor.rows.iter().enumerate() {
        square[i * size..][..=i].copy_from_slice(row);
    }
    Ok((factor.columns, square))
}
