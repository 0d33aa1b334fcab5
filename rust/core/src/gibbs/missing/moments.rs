//! The mean and covariance of a multivariate normal, given complete data.

use nalgebra::{DMatrix, DVector};

use crate::{
    Result,
    gibbs::covariance::Covariance,
    random::{Canonical, Rng},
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
        let precision = &self.covariance.precision;
        let root = Canonical::new(dim, MEAN_PRECISION, |i, j| {
            n_rows * precision[(i, j)] + MEAN_PRECISION * f64::from(i == j)
        });
        let mut gap = -MEAN_PRECISION * &average;
        root.draw(rng, gap.as_mut_slice());
        let scatter = DMatrix::from_fn(dim, dim, |i, j| {
            products[(i, j)] + n_rows * (gap[i] * gap[j] - average[i] * average[j])
        });
        self.mean = average + gap;
        self.covariance.update(rng, n_rows, scatter)
    }
}
