//! Single draws from standard distributions.

use nalgebra::{Cholesky, DMatrix, Dyn};
use rand::RngExt;
use rand_distr::{Exp1, Gamma, StandardNormal};

use super::Rng;
use crate::{Error, Result, dense::square};

/// Uniform on [0, 1).
#[inline]
pub fn uniform(rng: &mut Rng) -> f64 {
    rng.random()
}

/// Uniform on `0..n`, for positive `n`.
#[inline]
pub fn below(rng: &mut Rng, n: usize) -> usize {
    ((u128::from(rng.random::<u64>()) * n as u128) >> 64) as usize
}

#[inline]
pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

#[inline]
pub fn exponential(rng: &mut Rng) -> f64 {
    rng.sample(Exp1)
}

/// Gamma with rate 1; NaN unless `shape` is positive.
#[inline]
pub fn gamma(rng: &mut Rng, shape: f64) -> f64 {
    Gamma::new(shape, 1.0).map_or(f64::NAN, |gamma| rng.sample(gamma))
}

/// The density is proportional to x^(-shape-1) exp(-scale/x).
pub fn inverse_gamma(rng: &mut Rng, shape: f64, scale: f64) -> f64 {
    scale / gamma(rng, shape)
}

/// A standard normal, given that it exceeds `bound`.
#[inline]
pub fn normal_above(rng: &mut Rng, bound: f64) -> f64 {
    if bound < 0.6 {
        loop {
            let z = normal(rng);
            let z = if bound >= 0.0 { z.abs() } else { z };
            if z > bound {
                return z;
            }
        }
    }
    if !bound.is_finite() {
        return bound;
    }
    // Rejection from a shifted exponential with the best rate (Robert 1995).
    let rate = 0.5 * (bound + (bound.min(1e150).powi(2) + 4.0).sqrt().max(bound));
    loop {
        let z = bound + exponential(rng) / rate;
        if 2.0 * exponential(rng) >= (z - rate).powi(2) {
            return z;
        }
    }
}

/// The Cholesky factorisation, or an error that names the matrix as `what`.
pub fn cholesky(matrix: DMatrix<f64>, what: &str) -> Result<Cholesky<f64, Dyn>> {
    matrix.cholesky().ok_or_else(|| Error::Numerical(format!("{what} is not positive definite")))
}

/// An inverse-Wishart draw, whose mean is `scale / (dof - dimension - 1)`.
pub fn inverse_wishart(rng: &mut Rng, dof: f64, scale: DMatrix<f64>) -> Result<DMatrix<f64>> {
    let dim = scale.nrows();
    let root = square::cholesky(scale, "the scale of a covariance")?;
    let bartlett = DMatrix::from_fn(dim, dim, |row, column| match row.cmp(&column) {
        std::cmp::Ordering::Less => 0.0,
        std::cmp::Ordering::Equal => (2.0 * gamma(rng, 0.5 * (dof - row as f64))).sqrt(),
        std::cmp::Ordering::Greater => normal(rng),
    });
    if (0..dim).any(|k| bartlett[(k, k)] == 0.0) {
        return Err(Error::Numerical("a covariance draw is singular".into()));
    }
    Ok(square::times_transpose(&square::over_transpose(root, &bartlett)))
}
