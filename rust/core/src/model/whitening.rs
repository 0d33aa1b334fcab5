//! Coordinates in which a leaf's outcomes are independent, in the prior and in the likelihood.

use nalgebra::DMatrix;

use crate::{Error, Result, leaf::Axis, random::cholesky};

pub struct Whitening {
    /// Takes the new coordinates to a leaf's values.
    pub colour: DMatrix<f64>,
    /// The inverse of `colour`.
    pub whiten: DMatrix<f64>,
    /// Takes a row's residuals, of all outcomes, to those of the new coordinates.
    pub project: DMatrix<f64>,
    pub axes: Vec<Axis>,
}

impl Whitening {
    /// For leaves with prior covariance `prior` that add to `outcomes`, given the errors' precision.
    pub fn new(prior: &DMatrix<f64>, precision: &DMatrix<f64>, outcomes: &[usize]) -> Result<Self> {
        let singular = || Error::Numerical("the leaf covariance is singular".into());
        let rows = precision.select_rows(outcomes);
        let own = rows.select_columns(outcomes);
        if let (&[precision], &[variance]) = (own.as_slice(), prior.as_slice()) {
            let (one, axes) = (DMatrix::identity(1, 1), vec![Axis { precision, variance }]);
            return Ok(Self { colour: one.clone(), whiten: one, project: rows / precision, axes });
        }
        // With own = LL', the errors times L' are white, and stay so when rotated to the prior's axes.
        let errors = cholesky(own, "the error precision")?;
        let root = errors.l();
        let factor = root.tr_mul(&cholesky(prior.clone(), "the leaf covariance")?.l());
        let axes = factor.try_svd(true, false, f64::EPSILON, 10_000).ok_or_else(singular)?;
        let (rotation, sizes) = (axes.u.ok_or_else(singular)?, axes.singular_values);
        let whiten = (&root * &rotation).transpose();
        let colour = root.tr_solve_lower_triangular(&rotation);
        Ok(Self {
            colour: colour.ok_or_else(singular)?,
            project: &whiten * errors.solve(&rows),
            whiten,
            axes: sizes.iter().map(|size| Axis { precision: 1.0, variance: size * size }).collect(),
        })
    }
}

/// Multiplies by `matrix` each run of values that is as long as its side.
pub fn transform<'a>(matrix: &DMatrix<f64>, trees: impl Iterator<Item = &'a mut [f64]>) {
    if matrix.as_slice() == [1.0] {
        return;
    }
    let mut before = vec![0.0; matrix.nrows()];
    for values in trees.flat_map(|values| values.chunks_exact_mut(matrix.nrows())) {
        before.copy_from_slice(values);
        for (row, value) in values.iter_mut().enumerate() {
            *value = before.iter().enumerate().map(|(column, v)| matrix[(row, column)] * v).sum();
        }
    }
}
