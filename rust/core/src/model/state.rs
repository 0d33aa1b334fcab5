//! What the steps of a chain share.

use std::sync::Arc;

use nalgebra::DMatrix;

use crate::{
    Result,
    data::Features,
    dense::add_scaled,
    ensure,
    random::{Rng, cholesky},
};

/// A vector for each column.
pub type Columns = Vec<Vec<f64>>;

pub struct Data {
    pub features: Arc<Features>,
    /// The normal outcomes, latent ones at their bounds. A model of classes alone has none.
    pub outcomes: Columns,
    pub weights: Option<Vec<f64>>,
}

/// Row `i` has residuals that are normal, with covariance `covariance / weights[i]`.
pub struct State {
    pub features: Arc<Features>,
    pub residuals: Columns,
    covariance: DMatrix<f64>,
    precision: DMatrix<f64>,
    /// The user's weights.
    given_weights: Option<Vec<f64>>,
    /// The user's weights times any variance forest's factor.
    weights: Option<Vec<f64>>,
    /// Counts the changes to the weights.
    weights_version: u64,
    /// Whether forests grow from the root, in place of Metropolis-Hastings moves.
    pub growing: bool,
    pub rng: Rng,
}

impl State {
    pub fn new(data: &Data, rng: Rng) -> Result<Self> {
        let identity = DMatrix::identity(data.outcomes.len(), data.outcomes.len());
        let mut state = Self {
            features: data.features.clone(),
            residuals: data.outcomes.clone(),
            covariance: identity.clone(),
            precision: identity,
            given_weights: None,
            weights: None,
            weights_version: 0,
            growing: false,
            rng,
        };
        state.check_columns("y", &data.outcomes)?;
        state.set_given_weights(data.weights.clone())?;
        Ok(state)
    }

    pub fn n_rows(&self) -> usize {
        self.features.n_rows()
    }

    pub fn n_outcomes(&self) -> usize {
        self.residuals.len()
    }

    pub fn check_columns(&self, name: &str, columns: &[Vec<f64>]) -> Result<()> {
        let fits = |column: &Vec<f64>| {
            column.len() == self.n_rows() && column.iter().all(|v| v.is_finite())
        };
        ensure!(
            columns.iter().all(fits),
            "{name} must hold {} rows of finite numbers",
            self.n_rows()
        );
        Ok(())
    }

    pub fn covariance(&self) -> &DMatrix<f64> {
        &self.covariance
    }

    pub fn precision(&self) -> &DMatrix<f64> {
        &self.precision
    }

    pub fn set_covariance(&mut self, covariance: DMatrix<f64>) -> Result<()> {
        ensure!(
            covariance.shape() == self.covariance.shape(),
            "error_cov must have a row for each outcome"
        );
        self.precision = cholesky(covariance.clone(), "the error covariance")?.inverse();
        self.covariance = covariance;
        Ok(())
    }

    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    pub fn weights_version(&self) -> u64 {
        self.weights_version
    }

    pub fn given_weights(&self) -> Option<&[f64]> {
        self.given_weights.as_deref()
    }

    pub fn set_given_weights(&mut self, weights: Option<Vec<f64>>) -> Result<()> {
        self.check_columns("the weights", weights.as_slice())?;
        ensure!(
            weights.iter().flatten().all(|&weight| weight > 0.0),
            "the weights must be positive"
        );
        self.weights.clone_from(&weights);
        self.given_weights = weights;
        self.weights_version += 1;
        Ok(())
    }

    /// Makes the weights the user's times `factors`.
    pub fn scale_weights(&mut self, factors: &[f32]) {
        let weights = self.weights.get_or_insert_default();
        weights.clear();
        weights.extend(factors.iter().map(|&factor| f64::from(factor)));
        if let Some(given) = &self.given_weights {
            weights.iter_mut().zip(given).for_each(|(weight, given)| *weight *= given);
        }
        self.weights_version += 1;
    }

    /// The sum of the residual columns, each times its coefficient; `buffer` may hold it.
    #[inline(always)]
    pub fn combine<'a>(
        &'a self,
        coefficients: impl IntoIterator<Item = f64>,
        buffer: &'a mut Vec<f64>,
    ) -> &'a [f64] {
        buffer.clear();
        for (column, c) in self.residuals.iter().zip(coefficients) {
            if self.residuals.len() == 1 && c == 1.0 {
                return column;
            }
            buffer.resize(column.len(), 0.0);
            add_scaled(buffer, c, column);
        }
        buffer
    }
}
