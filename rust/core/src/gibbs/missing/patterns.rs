//! Rows grouped by which of their cells are missing, and those cells' conditional distribution.

use std::collections::BTreeMap;

use nalgebra::{DMatrix, DVector};

use crate::{
    Result,
    data::Table,
    gibbs::dense::{Root, dot},
    random::Rng,
    run::Control,
};

/// The rows that lack the same columns.
pub struct Pattern {
    pub missing: Vec<usize>,
    pub rows: Vec<usize>,
}

pub fn group(table: Table, control: &Control) -> Result<Vec<Pattern>> {
    let mut groups: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
    let mut missing = Vec::new();
    for row in 0..table.n_rows() {
        control.check()?;
        missing.clear();
        missing.extend((0..table.n_columns()).filter(|&j| table.get(row, j).is_nan()));
        match groups.get_mut(&missing) {
            Some(rows) => rows.push(row),
            None => drop(groups.insert(missing.clone(), vec![row])),
        }
    }
    Ok(groups.into_iter().map(|(missing, rows)| Pattern { missing, rows }).collect())
}

/// A row's cells, with 0 for those that are missing, and then a 1.
pub fn padded_row(table: Table<'_>, row: usize) -> impl Iterator<Item = f64> {
    let cells = (0..table.n_columns()).map(move |j| table.get(row, j));
    cells.map(|value| if value.is_nan() { 0.0 } else { value }).chain([1.0])
}

/// Draws missing cells given the observed ones.
pub struct Conditional {
    /// Column j, times a padded row, is entry j of P(μ - row), where P is the precision.
    weights: DMatrix<f64>,
    /// The factor of P among the missing columns.
    pub root: Root,
}

impl Conditional {
    pub fn new(mean: &DVector<f64>, precision: &DMatrix<f64>) -> Self {
        let dim = mean.len();
        let mut weights = (-precision).insert_row(dim, 0.0);
        weights.row_mut(dim).tr_copy_from(&(precision * mean));
        Self { weights, root: Root::default() }
    }

    /// Prepares for rows that lack `missing`.
    #[inline(always)]
    pub fn select(&mut self, missing: &[usize]) -> Result<()> {
        self.root.factorise(missing.len(), |a, b| -self.weights[(missing[a], missing[b])])
    }

    /// Draws the missing cells of a padded row into `cells`.
    #[inline(always)]
    pub fn draw(&self, rng: &mut Rng, missing: &[usize], row: &[f64], cells: &mut [f64]) {
        for (cell, j) in cells.iter_mut().zip(missing) {
            *cell = dot(&self.weights.as_slice()[j * row.len()..][..row.len()], row);
        }
        self.root.draw_from_precision(rng, cells);
    }
}
