//! One prior for every covariance: of errors, of leaf values and of random effects.

use nalgebra::DMatrix;

use crate::{
    Result, ensure,
    random::{Rng, cholesky, inverse_gamma, inverse_wishart},
};

/// Keeps a covariance invertible when outcomes repeat each other, or are fitted exactly.
const RIDGE: f64 = 1e-10;
const FLOOR: f64 = 1e-14;

/// Inverse Wishart with a diagonal scale, in which each variance is IG(`dof` / 2, scale / 2).
///
/// Where `half_t` is set, that scale is itself drawn so that the standard deviation is half-t with
/// `dof` degrees of freedom and squared scale `scales[k]` (Huang and Wand 2013).
#[derive(Clone, Debug)]
pub struct CovariancePrior {
    pub dof: f64,
    pub scales: Vec<f64>,
    pub half_t: Vec<bool>,
    /// Whether the correlations are fixed at zero.
    pub diagonal: bool,
}

impl CovariancePrior {
    pub fn check(&self, name: &str, dim: usize) -> Result<()> {
        let proper = |k: usize| !self.half_t[k] || self.scales[k] * self.dof > 0.0;
        ensure!(
            (self.scales.len(), self.half_t.len()) == (dim, dim)
                && self.scales.iter().chain([&self.dof]).all(|v| (0.0..f64::INFINITY).contains(v))
                && (0..dim).all(proper),
            "the prior of {name} needs non-negative degrees of freedom and {dim} such scales"
        );
        Ok(())
    }

    /// The next covariance, given `count` centred vectors whose outer products sum to `scatter`.
    pub fn draw(
        &self,
        current: &DMatrix<f64>,
        scatter: DMatrix<f64>,
        count: f64,
        rng: &mut Rng,
    ) -> Result<DMatrix<f64>> {
        let precision = cholesky(current.clone(), "a covariance")?.inverse();
        self.draw_given_precision(&precision, scatter, count, rng)
    }

    /// As [`Self::draw`], from the inverse of the current covariance.
    pub fn draw_given_precision(
        &self,
        precision: &DMatrix<f64>,
        scatter: DMatrix<f64>,
        count: f64,
        rng: &mut Rng,
    ) -> Result<DMatrix<f64>> {
        let (dof, scatter) = self.conditional(precision, scatter, count, rng);
        if self.diagonal || precision.nrows() == 1 {
            let variances =
                scatter.map_diagonal(|scale| inverse_gamma(rng, 0.5 * dof, 0.5 * scale));
            return Ok(DMatrix::from_diagonal(&variances));
        }
        inverse_wishart(rng, dof, scatter)
    }

    /// Draws the prior's scales, and returns the next covariance's degrees of freedom and scale.
    pub fn conditional(
        &self,
        precision: &DMatrix<f64>,
        mut scatter: DMatrix<f64>,
        count: f64,
        rng: &mut Rng,
    ) -> (f64, DMatrix<f64>) {
        let dim = precision.nrows();
        let coupled = if self.diagonal { 1.0 } else { dim as f64 };
        for (k, (&scale, &half_t)) in self.scales.iter().zip(&self.half_t).enumerate() {
            let mixing = |rng| {
                inverse_gamma(
                    rng,
                    0.5 * (self.dof + coupled),
                    self.dof * precision[(k, k)] + 1.0 / scale,
                )
            };
            let prior = if half_t { 2.0 * self.dof / mixing(rng) } else { scale };
            scatter[(k, k)] += prior + RIDGE * scatter[(k, k)] + (FLOOR * count * scale).max(1e-60);
        }
        (self.dof + coupled - 1.0 + count, scatter)
    }
}

/// Checks a covariance to start from, and its prior if it is to be sampled.
pub fn check_start(
    name: &str,
    start: &DMatrix<f64>,
    prior: Option<&CovariancePrior>,
    dim: usize,
) -> Result<()> {
    ensure!(
        start.shape() == (dim, dim)
            && start.iter().all(|v| v.is_finite())
            && start.clone().cholesky().is_some(),
        "{name} must be a positive definite matrix with {dim} rows"
    );
    prior.map_or(Ok(()), |prior| prior.check(name, dim))
}
