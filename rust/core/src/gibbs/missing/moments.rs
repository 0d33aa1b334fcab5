//! The mean and covariance of a multivariate normal, given complete data.

use nalgebra::{DMatrix, DVector};

use super::relax::Relaxation;
use crate::{Result, dense::square, gibbs::covariance::Covariance, random::Rng};

/// Each mean has a normal prior with standard deviation 10.
const MEAN_PRECISION: f64 = 0.01;
/// A change of this share of 1/√n, the error in a complete column's mean, does not matter.
const NEGLIGIBLE: f64 = 0.03;

pub struct Moments {
    pub mean: DVector<f64>,
    pub covariance: Covariance,
    pub relaxation: Relaxation,
}

impl Moments {
    pub fn standard(dim: usize) -> Self {
        Self {
            mean: DVector::zeros(dim),
            covariance: Covariance::identity(dim),
            relaxation: Relaxation::default(),
        }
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
        let before = root.tr_mul(&(&self.mean - &average));
        for (value, before) in gap.as_mut_slice().iter_mut().zip(before.as_slice()).rev() {
            *value += self.relaxation.normal(rng, before - *value, 1.0);
        }
        root.tr_solve_lower_triangular_unchecked_mut(&mut gap);
        let scatter = DMatrix::from_fn(dim, dim, |i, j| {
            products[(i, j)] + n_rows * (gap[i] * gap[j] - average[i] * average[j])
        });
        self.mean = average + gap;
        let Covariance { prior, precision, .. } = &self.covariance;
        let (dof, scale) = prior.conditional(precision, scatter, n_rows, rng);
        self.covariance.set(self.relaxation.inverse_wishart(rng, precision, dof, scale)?)
    }

    /// The correlations, each column's unexplained share of variance, and `others` on a like scale.
    pub fn watch(&self, n_rows: f64, others: impl Iterator<Item = f64>) -> Vec<f64> {
        let Covariance { matrix, precision, .. } = &self.covariance;
        let scales = matrix.map_diagonal(|variance| variance.sqrt().recip());
        let mut values: Vec<f64> = others.collect();
        for (j, scale) in scales.iter().enumerate() {
            values.extend((0..j).map(|k| matrix[(k, j)] * scales[k] * scale));
            values.push(scale * scale / precision[(j, j)]);
        }
        let unit = n_rows.sqrt() / NEGLIGIBLE;
        values.iter_mut().for_each(|value| *value *= unit);
        values
    }
}
