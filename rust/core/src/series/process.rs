//! A stationary Gaussian autoregression.

use crate::dense::dot;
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

impl Predictor {
    /// One step of the Durbin-Levinson recursion.
    fn extended(&self, partial: f64) -> Self {
        let old = &self.coefficients;
        let updated = old.iter().zip(old.iter().rev()).map(|(a, b)| a - partial * b);
        Self {
            coefficients: updated.chain([partial]).collect(),
            error_variance: self.error_variance * (1.0 - partial) * (1.0 + partial),
        }
    }
}

/// The partial autocorrelations from lag 1, given the autocorrelations from lag 0.
pub fn partials(acf: &[f64]) -> Vec<f64> {
    let mut predictor = Predictor { coefficients: vec![], error_variance: 1.0 };
    let next = |lag: usize| {
        let carried = dot(&predictor.coefficients, acf[..lag].iter().rev());
        let partial = (acf[lag] - carried) / predictor.error_variance;
        predictor = predictor.extended(partial);
        partial
    };
    (1..acf.len()).map(next).collect()
}

impl Process {
    /// `variance` is that of one value, not of an innovation.
    pub fn new(partials: &[f64], variance: f64) -> Result<Self> {
        ensure!(partials.iter().all(|k| k.abs() < 1.0), "partials must lie between -1 and 1");
        ensure!(variance > 0.0 && variance.is_finite(), "variance must be positive and finite");
        let mut predictors = vec![Predictor { coefficients: vec![], error_variance: variance }];
        let mut autocovariances = vec![variance];
        for (order, &partial) in partials.iter().enumerate() {
            let last = &predictors[order];
            let carried = dot(&last.coefficients, autocovariances.iter().rev());
            autocovariances.push(carried + partial * last.error_variance);
            predictors.push(last.extended(partial));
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

    /// Writes a path that is stationary from its first point, given independent standard normals.
    pub fn colour(&self, path: &mut [f64], mut normal: impl FnMut() -> f64) {
        let mut latest = 0.0;
        for t in 0..path.len() {
            let Predictor { coefficients, error_variance } = &self.predictors[t.min(self.order())];
            let mut value = error_variance.sqrt() * normal();
            // The next point waits for only the last of these terms.
            if let [first, older @ ..] = coefficients.as_slice() {
                value += dot(older, path[..t - 1].iter().rev());
                value += first * latest;
            }
            (path[t], latest) = (value, value);
        }
    }
}
