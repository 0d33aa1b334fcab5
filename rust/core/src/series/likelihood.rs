//! The likelihood of a regression whose errors are an autoregression plus observation noise.
//!
//! Its parameters form a *point*: the inverse hyperbolic tangents of the partial autocorrelations,
//! then whatever sets the variances. The regression and a common scale have closed forms.

use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};

use super::{Observed, Process, climb::descend};
use crate::{Error, Result, ensure, run::Control};

const PARTIAL_BOUNDS: (f64, f64) = (-10.0, 10.0);

/// What the observations add to the process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noise {
    /// Nothing, so no parameter follows the partials.
    Absent,
    /// The last parameter is the logit of the noise's share of the variance.
    Estimated,
    /// The last parameter is the log of the process's variance, and there is no common scale.
    Known,
}

impl Noise {
    /// Up to the common scale: the process's variance, and the multiplier of the noise.
    pub fn variances(self, point: &[f64]) -> (f64, f64) {
        let last = point.last().copied().unwrap_or_default();
        match self {
            Self::Absent => (1.0, 0.0),
            Self::Estimated => (1.0 / (1.0 + last.exp()), 1.0 / (1.0 + (-last).exp())),
            Self::Known => (last.exp(), 1.0),
        }
    }

    fn bounds(self) -> Option<(f64, f64)> {
        match self {
            Self::Absent => None,
            Self::Estimated => Some((-20.0, 15.0)),
            Self::Known => Some((-25.0, 25.0)),
        }
    }
}

/// Of the first column, regressed on the others.
pub struct Likelihood<'a> {
    pub observed: Observed<'a>,
    pub noise: Noise,
    /// The observed points, less the regression's coefficients if `restricted`.
    pub count: f64,
    /// Integrates the regression out (REML). With an intercept that stays level up to a unit root,
    /// where variances are infinite, so the factor Π(1 − partial²)^¼ keeps its maximum inside.
    pub restricted: bool,
}

/// What the likelihood gives at one point.
pub struct Value {
    pub deviance: f64,
    pub scale: f64,
    pub beta: DVector<f64>,
    /// The inverse of the covariance of `beta`, at a scale of 1.
    pub information: DMatrix<f64>,
}

impl Likelihood<'_> {
    fn order(&self, point: &[f64]) -> Result<usize> {
        let n_variances = self.noise.bounds().iter().len();
        ensure!(point.len() >= n_variances, "the point lacks its variance");
        Ok(point.len() - n_variances)
    }

    pub fn at(&self, point: &[f64], control: &Control) -> Result<Value> {
        let (angles, (variance, multiplier)) =
            (&point[..self.order(point)?], self.noise.variances(point));
        let partials: Vec<f64> = angles.iter().map(|angle| angle.tanh()).collect();
        let process = Process::new(&partials, variance)?;
        let (log_determinant, products) =
            self.observed.cross_products(&process, multiplier, control)?;

        let size = products.len().isqrt() - 1;
        let information =
            DMatrix::from_fn(size, size, |i, j| products[(i + 1) * (size + 1) + j + 1]);
        let (moments, factors) =
            (DVector::from_column_slice(&products[1..=size]), information.clone().lu());
        let solved = if size == 0 { Some(moments.clone()) } else { factors.solve(&moments) };
        let beta = solved.ok_or_else(|| Error::Numerical("the regression is singular".into()))?;
        let squares = (products[0] - beta.dot(&moments)).max(1e-15 * products[0]);
        let scale = if self.noise == Noise::Known { 1.0 } else { squares / self.count };
        let mut deviance = self.count * (TAU * scale).ln() + log_determinant + squares / scale;
        if self.restricted {
            deviance += factors.u().diagonal().iter().map(|pivot| pivot.abs().ln()).sum::<f64>();
            deviance += angles.iter().map(|angle| angle.cosh().ln()).sum::<f64>();
        }
        Ok(Value { deviance, scale, beta, information })
    }

    /// Climbs from `start`, of which the first `n_free` parameters move. Also gives the deviance.
    pub fn maximise(
        &self,
        start: &[f64],
        n_free: usize,
        control: &Control,
    ) -> Result<(Vec<f64>, f64)> {
        let mut bounds = vec![PARTIAL_BOUNDS; self.order(start)?];
        bounds.extend(self.noise.bounds());
        bounds.truncate(n_free);
        let (free, held) = start.split_at(bounds.len());
        let loss = |free: &[f64]| {
            Ok(self.at(&[free, held].concat(), control)?.deviance / (2.0 * self.count))
        };
        // Rounding hides the gain that is left below this slope.
        let level = (3e-5 / self.count.sqrt()).max(5e-7);
        let (best, least) = descend(loss, free, &bounds, level)?;
        Ok(([&best, held].concat(), 2.0 * self.count * least))
    }
}
