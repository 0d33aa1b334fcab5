//! A covariance matrix under the prior of Huang and Wand (2013).
//!
//! Each standard deviation is half-t with two degrees of freedom and unit scale, and each
//! correlation is uniform. Unlike a fixed inverse-Wishart prior, this does not inflate a residual
//! variance that is far below the data's.

use nalgebra::DMatrix;

use crate::{
    Result,
    random::{Rng, cholesky, gamma, inverse_wishart},
};

const DOF: f64 = 2.0;
/// Added to each variance, so that exactly dependent columns leave the matrix invertible.
const FLOOR: f64 = 1e-11;

pub struct Covariance {
    pub matrix: DMatrix<f64>,
    pub precision: DMatrix<f64>,
}

impl Covariance {
    pub fn identity(dim: usize) -> Self {
        Self { matrix: DMatrix::identity(dim, dim), precision: DMatrix::identity(dim, dim) }
    }

    /// Draws the matrix, given the cross-products of `n_rows` errors.
    pub fn update(&mut self, rng: &mut Rng, n_rows: f64, mut scatter: DMatrix<f64>) -> Result<()> {
        let dim = scatter.nrows() as f64;
        for k in 0..scatter.nrows() {
            let mixing = gamma(rng, 0.5 * (DOF + dim)) / (DOF * self.precision[(k, k)] + 1.0);
            scatter[(k, k)] += 2.0 * DOF * mixing + FLOOR * n_rows;
        }
        self.matrix = inverse_wishart(rng, DOF + dim - 1.0 + n_rows, scatter)?;
        self.precision = cholesky(self.matrix.clone(), "a covariance draw")?.inverse();
        Ok(())
    }
}
