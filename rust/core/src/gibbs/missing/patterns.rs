//! Rows grouped by which of their cells are missing, and those cells' conditional distribution.

use std::{collections::BTreeMap, ops::Range};

use nalgebra::{DMatrix, DVector};

use crate::{Result, data::Table, dense::dot, random::Canonical, run::Control};

/// Far below the precision of any standardised column.
const LEAST_PRECISION: f64 = 1e-12;

/// For each set of missing columns among `rows`, what `add` has made of the rows that lack them.
pub fn group<T: Default>(
    table: Table,
    rows: Range<usize>,
    control: &Control,
    mut add: impl FnMut(&mut T, &[usize], usize),
) -> Result<BTreeMap<Vec<usize>, T>> {
    let (mut groups, mut missing) = (BTreeMap::new(), Vec::new());
    for row in rows {
        control.check()?;
        missing.clear();
        missing.extend((0..table.n_columns()).filter(|&j| table.get(row, j).is_nan()));
        match groups.get_mut(&missing) {
            Some(group) => add(group, &missing, row),
            None => add(groups.entry(missing.clone()).or_default(), &missing, row),
        }
    }
    Ok(groups)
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
}

impl Conditional {
    pub fn new(mean: &DVector<f64>, precision: &DMatrix<f64>) -> Self {
        let dim = mean.len();
        let mut weights = (-precision).insert_row(dim, 0.0);
        weights.row_mut(dim).tr_copy_from(&(precision * mean));
        Self { weights }
    }

    /// The precision of the cells in `missing`, given the others.
    #[inline(always)]
    pub fn among(&self, missing: &[usize]) -> Canonical {
        Canonical::new(missing.len(), LEAST_PRECISION, |a, b| {
            -self.weights[(missing[a], missing[b])]
        })
    }

    /// Writes into `cells` the vector from which [`Self::among`] draws a padded row's missing cells.
    #[inline(always)]
    pub fn pull(&self, missing: &[usize], row: &[f64], cells: &mut [f64]) {
        for (cell, j) in cells.iter_mut().zip(missing) {
            *cell = dot(&self.weights.as_slice()[j * row.len()..][..row.len()], row);
        }
    }
}
