//! Samplers for linear, sparse and logistic regression, and for missing data.
//!
//! Callers standardise the data, so every prior here is stated on the unit scale.

mod covariance;
pub mod linear;
pub mod logistic;
pub mod missing;
pub mod pace;
pub mod predict;
pub mod sparse;
pub mod sur;

use crate::{
    Result,
    error::try_filled,
    random::Rng,
    run::{Chain, Control, Schedule},
};

/// A sampler whose state is reported as a fixed number of values.
pub trait Sampler {
    type Value: Copy + Default;

    /// The number of values in one draw.
    fn width(&self) -> usize;
    /// Updates every unknown once.
    fn step(&mut self, rng: &mut Rng, control: &Control) -> Result<()>;
    /// Writes the current state into a zeroed `draw`.
    fn write(&self, draw: &mut [Self::Value]);
}

/// Runs one chain, and returns its draws one after another.
pub fn sample<S: Sampler>(
    sampler: S,
    rng: Rng,
    schedule: Schedule,
    control: &Control,
) -> Result<Vec<S::Value>> {
    let draws = try_filled(S::Value::default(), &[schedule.n_draws, sampler.width()], "the draws")?;
    let mut chain = Recorder { sampler, rng, draws, filled: 0 };
    schedule.run(&mut chain, control)?;
    Ok(chain.draws)
}

struct Recorder<S: Sampler> {
    sampler: S,
    rng: Rng,
    draws: Vec<S::Value>,
    filled: usize,
}

impl<S: Sampler> Chain for Recorder<S> {
    fn sweep(&mut self, control: &Control) -> Result<()> {
        self.sampler.step(&mut self.rng, control)
    }

    fn record(&mut self) -> Result<()> {
        let width = self.sampler.width();
        self.sampler.write(&mut self.draws[self.filled..][..width]);
        self.filled += width;
        Ok(())
    }
}
