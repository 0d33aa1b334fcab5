//! A covariance matrix under the prior of Huang and Wand (2013).
//!
//! Each standard deviation is half-t with two degrees of freedom and unit scale, and each
//! correlation is uniform. Unlike a fixed inverse-Wishart prior, this does not inflate a residual
//! variance that is far below the data's.

use nalgebra::DMatrix;

use crate::{Result, covariance::CovariancePrior, dense::square, random::Rng};

pub struct Covariance {
    pub matrix: DMatrix<f64>,
    pub precision: DMatrix<f64>,
    pub prior: CovariancePrior,
}

impl Covariance {
    pub fn identity(dim: usize) -> Self {
        let prior = CovariancePrior {
            dof: 2.0,
            scales: vec![1.0; dim],
            half_t: vec![true; dim],
            diagonal: false,
        };
        Self { matrix: DMatrix::identity(dim, dim), precision: DMatrix::identity(dim, dim), prior }
    }

    /// Draws the matrix, given the cross-products of `n_rows` errors.
    pub fn update(&mut self, rng: &mut Rng, n_rows: f64, scatter: DMatrix<f64>) -> Result<()> {
        self.set(self.prior.draw_given_precision(&self.precision, scatter, n_rows, rng)?)
    }

    pub fn set(&mut self, matrix: DMatrix<f64>) -> Result<()> {
        self.matrix = matrix;
        self.precision = square::inverse(self.matrix.clone(), "a covariance draw")?;
        Ok(())
    }
}
