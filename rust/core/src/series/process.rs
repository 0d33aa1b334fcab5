//! A stationary Gaussian autoregression.

use crate::{Result, ensure};

/// An AR(p) process with mean zero, built from partial autocorrelations, so always stationary.
#[derive(Clone, Debug)]
pub struct Process {
    /// The best linear predictor from 0, 1, ..., p past values.
    predictors: Vec<Predictor>,
    /// The autocovariances at lags 0 to p.
    pub(super) autocovariances: Vec<f64>,
}

#[derive(Clone, Debug)]
struct Predictor {
    /// The weight of the latest value comes first.
    coefficients: Vec<f64>,
    error_variance: f64,
}

impl Process {
    /// Runs the Durbin-Levinson recursion. `variance` is that of one value, not of an innovation.
    pub fn new(partials: &[f64], variance: f64) -> Result<Self> {
        ensure!(partials.iter().all(|k| k.abs() < 1.0), "partials must lie between -1 and 1");
        ensure!(variance > 0.0 && variance.is_finite(), "variance must be positive and finite");
        let mut predictors = vec![Predictor { coefficients: vec![], error_variance: variance }];
        let mut autocovariances = vec![variance];
        for (order, &partial) in partials.iter().enumerate() {
            let Predictor { coefficients: old, error_variance } = &predictors[order];
            let carried = dot(old, autocovariances.iter().rev());
            autocovariances.push(carried + partial * error_variance);
            let updated = old.iter().zip(old.iter().rev()).map(|(a, b)| a - partial * b);
            predictors.push(Predictor {
                coefficients: updated.chain([partial]).collect(),
                error_variance: error_variance * (1.0 - partial) * (1.0 + partial),
            });
        }
        Ok(Self { predictors, autocovariances })
    }

    pub fn order(&self) -> usize {
        self.predictors.len() - 1
    }

    pub fn coefficients(&self) -> &[f64] {
        &self.predictors[self.order()].coefficients
    }

    pub fn innovation_variance(&self) -> f64 {
        self.predictors[self.order()].error_variance
    }

    /// Turns independent standard normals into a path that is stationary from its first point.
    pub fn colour(&self, path: &mut [f64]) {
        for t in 0..path.len() {
            let Predictor { coefficients, error_variance } = &self.predictors[t.min(self.order())];
            path[t] = dot(coefficients, path[..t].iter().rev()) + error_variance.sqrt() * path[t];
        }
    }
}

#[inline(always)]
pub(super) fn dot<'a>(left: &[f64], right: impl IntoIterator<Item = &'a f64>) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}
