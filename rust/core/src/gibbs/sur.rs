//! Seemingly unrelated regression: several outcomes whose errors are correlated.

use nalgebra::{DMatrix, DVector};

use super::{Sampler, covariance::Covariance, linear::Spectrum};
use crate::{
    Result, ensure,
    random::{Rng, cholesky, normal},
    run::Control,
};

/// Keeps the coefficients' precision positive where collinear predictors fit an outcome exactly.
const ROUNDING: f64 = 1e-13;

/// Coefficients with standard normal priors, and the data that inform them.
pub trait Coefficients {
    fn n_rows(&self) -> f64;
    fn n_outcomes(&self) -> usize;
    /// Draws the coefficients given the errors' precision; returns the residuals' cross-products.
    fn update(&mut self, rng: &mut Rng, precision: &DMatrix<f64>) -> Result<DMatrix<f64>>;
    /// The values to keep with each draw.
    fn kept(&self) -> &[f64];
}

/// Every outcome has the same predictors. Rotating both the predictors and the outcomes makes the
/// coefficients independent. They are not kept, as the caller draws them in its own basis.
pub struct Shared<'a>(pub &'a Spectrum);

impl Coefficients for Shared<'_> {
    fn n_rows(&self) -> f64 {
        self.0.n_rows
    }

    fn n_outcomes(&self) -> usize {
        self.0.leftover.nrows()
    }

    fn update(&mut self, rng: &mut Rng, precision: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let eigen = precision.clone().symmetric_eigen();
        let noise = self.0.projected.map(|_| normal(rng)) * &eigen.eigenvectors;
        let mut residuals = &self.0.projected * &eigen.eigenvectors;
        for (k, weight) in eigen.eigenvalues.iter().enumerate() {
            for (j, d) in self.0.singular.iter().enumerate() {
                let variance = 1.0 / (1.0 + weight.max(0.0) * d * d);
                residuals[(j, k)] =
                    residuals[(j, k)] * variance - d * variance.sqrt() * noise[(j, k)];
            }
        }
        let residuals = residuals * eigen.eigenvectors.transpose();
        Ok(residuals.tr_mul(&residuals) + &self.0.leftover)
    }

    fn kept(&self) -> &[f64] {
        &[]
    }
}

/// A regression in which each coefficient belongs to one outcome.
pub struct Equations {
    /// One column for each coefficient. Any rows with the data's cross-products will do.
    x: DMatrix<f64>,
    y: DMatrix<f64>,
    outcome_of: Vec<usize>,
    xx: DMatrix<f64>,
    xy: DMatrix<f64>,
    n_rows: f64,
}

impl Equations {
    pub fn new(
        x: DMatrix<f64>,
        y: DMatrix<f64>,
        outcome_of: Vec<usize>,
        n_rows: f64,
    ) -> Result<Self> {
        ensure!(
            x.shape() == (y.nrows(), outcome_of.len())
                && !outcome_of.is_empty()
                && outcome_of.iter().all(|&k| k < y.ncols()),
            "the parts of the regression differ in size"
        );
        let transposed = x.transpose();
        Ok(Self { xx: &transposed * &x, xy: transposed * &y, x, y, outcome_of, n_rows })
    }
}

/// Each outcome has its own predictors. All the coefficients are drawn in one block, because
/// outcome by outcome they would mix slowly just when the errors' correlation matters.
pub struct Separate<'a> {
    data: &'a Equations,
    values: DVector<f64>,
}

impl<'a> Separate<'a> {
    pub fn new(data: &'a Equations) -> Self {
        Self { data, values: DVector::zeros(data.outcome_of.len()) }
    }
}

impl Coefficients for Separate<'_> {
    fn n_rows(&self) -> f64 {
        self.data.n_rows
    }

    fn n_outcomes(&self) -> usize {
        self.data.y.ncols()
    }

    fn update(&mut self, rng: &mut Rng, precision: &DMatrix<f64>) -> Result<DMatrix<f64>> {
        let Equations { x, y, outcome_of, xx, xy, .. } = self.data;
        let joint = xx.map_with_location(|i, j, product| {
            let informed = product * precision[(outcome_of[i], outcome_of[j])];
            if i == j { informed * (1.0 + ROUNDING) + 1.0 } else { informed }
        });
        let root = cholesky(joint, "the coefficients' precision")?.unpack();
        let weighted = xy * precision;
        self.values = self.values.map_with_location(|i, _, _| weighted[(i, outcome_of[i])]);
        root.solve_lower_triangular_unchecked_mut(&mut self.values);
        self.values.apply(|value| *value += normal(rng));
        root.tr_solve_lower_triangular_unchecked_mut(&mut self.values);

        let mut residuals = y.clone();
        for (i, &k) in outcome_of.iter().enumerate() {
            residuals.column_mut(k).axpy(-self.values[i], &x.column(i), 1.0);
        }
        Ok(residuals.tr_mul(&residuals))
    }

    fn kept(&self) -> &[f64] {
        self.values.as_slice()
    }
}

/// A draw is the error covariance, then what the coefficients keep.
pub struct Sur<C> {
    coefficients: C,
    errors: Covariance,
}

impl<C: Coefficients> Sur<C> {
    pub fn new(coefficients: C) -> Self {
        Self { errors: Covariance::identity(coefficients.n_outcomes()), coefficients }
    }
}

impl<C: Coefficients> Sampler for Sur<C> {
    type Value = f64;

    fn width(&self) -> usize {
        self.errors.matrix.len() + self.coefficients.kept().len()
    }

    fn step(&mut self, rng: &mut Rng, _: &Control) -> Result<()> {
        let scatter = self.coefficients.update(rng, &self.errors.precision)?;
        self.errors.update(rng, self.coefficients.n_rows(), scatter)
    }

    fn write(&self, draw: &mut [f64]) {
        let (covariance, coefficients) = draw.split_at_mut(self.errors.matrix.len());
        covariance.copy_from_slice(self.errors.matrix.as_slice());
        coefficients.copy_from_slice(self.coefficients.kept());
    }
}
