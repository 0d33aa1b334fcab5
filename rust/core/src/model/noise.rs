//! The errors: their covariance, and a forest for how their size varies.

use nalgebra::DMatrix;

use super::{RatePart, State, Step, Trace, trees::RateForest};
use crate::{
    Result,
    covariance::{CovariancePrior, check_start},
    dense::column_dot,
    ensure,
    leaf::Rate,
    random::cholesky,
    run::Control,
};

/// The error covariance, which stays at `start` if there is no prior.
#[derive(Clone, Debug)]
pub struct NoisePart {
    pub start: DMatrix<f64>,
    pub prior: Option<CovariancePrior>,
    /// The correlations stay at zero for this many more sweeps.
    pub independent_for: usize,
}

impl NoisePart {
    pub(super) fn build(&self, state: &mut State) -> Result<Self> {
        check_start("error_cov", &self.start, self.prior.as_ref(), state.n_outcomes())?;
        state.set_covariance(self.start.clone())?;
        Ok(self.clone())
    }
}

impl Step for NoisePart {
    fn update(&mut self, state: &mut State, _: &Control) -> Result<()> {
        let Some(prior) = &self.prior else { return Ok(()) };
        let (q, r) = (state.n_outcomes(), &state.residuals);
        let mut scatter = DMatrix::from_fn(q, q, |i, j| {
            if i < j { 0.0 } else { column_dot(&r[i], &r[j], state.weights()) }
        });
        scatter.fill_upper_triangle_with_lower_triangle();
        let (current, count) = (state.covariance().clone(), state.n_rows() as f64);
        let mut covariance = prior.draw(&current, scatter, count, &mut state.rng)?;
        if let Some(remaining) = self.independent_for.checked_sub(1) {
            covariance = DMatrix::from_diagonal(&covariance.diagonal());
            self.independent_for = remaining;
        }
        state.set_covariance(covariance)
    }

    fn record(&self, state: &State, trace: &mut Trace) -> Result<()> {
        trace.push("error_cov", state.covariance().as_slice())
    }

    fn restore(&mut self, state: &mut State, draw: &Trace) -> Result<()> {
        let Some(start) = draw.matrix("error_cov", state.n_outcomes())? else { return Ok(()) };
        self.independent_for = 0;
        state.set_covariance(start)
    }
}

/// A forest whose sum is the log of a factor on each row's error precision, for all outcomes alike.
pub struct VarianceForest {
    forest: RateForest,
    whitened: Vec<f64>,
}

impl VarianceForest {
    pub fn new(part: &RatePart, state: &State) -> Result<Self> {
        ensure!(state.n_outcomes() > 0, "a variance forest needs a normal outcome");
        let leaf =
            Rate::new(part.shape, part.rate, state.n_rows(), 0.5 * state.n_outcomes() as f64)?;
        Ok(Self { forest: RateForest::new(part, leaf, state)?, whitened: Vec::new() })
    }
}

impl Step for VarianceForest {
    fn update(&mut self, state: &mut State, control: &Control) -> Result<()> {
        let exposures = &mut *self.forest.leaf.exposures;
        exposures.fill(0.0);
        for root in cholesky(state.precision().clone(), "the error precision")?.l().column_iter() {
            let whitened = state.combine(root.iter().copied(), &mut self.whitened);
            exposures.iter_mut().zip(whitened).for_each(|(out, z)| *out += (0.5 * z * z) as f32);
        }
        if let Some(weights) = state.given_weights() {
            exposures.iter_mut().zip(weights).for_each(|(out, &weight)| *out *= weight as f32);
        }
        self.forest.update(state, control)?;
        state.scale_weights(&self.forest.leaf.rates);
        Ok(())
    }

    fn record(&self, _: &State, trace: &mut Trace) -> Result<()> {
        self.forest.record(trace)
    }

    fn restore(&mut self, state: &mut State, draw: &Trace) -> Result<()> {
        self.forest.restore(draw)?;
        state.scale_weights(&self.forest.leaf.rates);
        Ok(())
    }
}
