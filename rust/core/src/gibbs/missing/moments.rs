//! The mean and covariance of a multivariate normal, given complete data.

use nalgebra::{DMatrix, DVector};

use crate::{
    Result,
    dense::square,
    gibbs::covariance::Covariance,
    random::{Rng, normal},
};

/// Each mean has a normal prior with standard deviation 10.
const MEAN_PRECISION: f64 = 0.01;

pub struct Moments {
    pub mean: DVector<f64>,
    pub covariance: Covariance,
}

impl Moments {
    pub fn standard(dim: usize) -> Self {
        Self { mean: DVector::zeros(dim), covariance: Covariance::identity(dim) }
    }

    /// `products` holds the cross-products of the columns and, last, of a column of ones.
    pub fn update(&mut self, rng: &mut Rng, products: &DMatrix<f64>) -> Result<()> {
        let dim = self.mean.len();
        let n_rows = products[(dim, dim)];
        let average = DVector::from_fn(dim, |j, _| products[(j, dim)] / n_rows);
        let mut precision = n_rows * &self.covariance.precision;
        (0..dim).for_each(|j| precision[(j, j)] += MEAN_PRECISION);
        let root = square::cholesky(precision, "the precision of the means")?;
        let mut gap = -MEAN_PRECISION * &average;
        root.solve_lower_triangular_unchecked_mut(&mut gap);
        gap.as_mut_slice().iter_mut().rev().for_each(|value| *value += normal(rng));
        root.tr_solve_lower_triangular_unchecked_mut(&mut gap);
        let scatter = DMatrix::from_fn(dim, dim, |i, j| {
            products[(i, j)] + n_rows * (gap[i] * gap[j] - average[i] * average[j])
        });
        self.mean = average + gap;
        self.covariance.update(rng, n_rows, scatter)
    }
}
