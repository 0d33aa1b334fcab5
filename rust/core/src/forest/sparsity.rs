//! The Dirichlet prior on the columns' shares of the splits (Linero 2018).

use super::{Forest, discarded::Tally};
use crate::{
    Result, ensure,
    random::{Rng, exponential, gamma, normal},
};

/// The shares are Dirichlet(θ × weights), and θ / (θ + columns) is Beta(½, 1).
#[derive(Clone, Debug)]
pub struct Sparsity {
    weights: Vec<f64>,
    pub concentration: f64,
}

impl Sparsity {
    pub fn new(forest: &Forest) -> Self {
        let weights = forest.prior.shares.clone();
        Self { concentration: weights.len().max(1) as f64, weights }
    }

    /// Draws θ with the shares integrated out, and then the shares.
    pub fn update(&mut self, forest: &mut Forest, tally: &Tally, rng: &mut Rng) {
        if self.weights.len() < 2 {
            return;
        }
        let counts = &tally.columns;
        let proposed = self.concentration * (0.7 * normal(rng)).exp();
        if self.log_density(proposed, counts) - self.log_density(self.concentration, counts)
            > -exponential(rng)
        {
            self.concentration = proposed;
        }
        // In logarithms, because gamma draws of small shape underflow.
        let shares = &mut forest.prior.shares;
        for ((share, weight), count) in shares.iter_mut().zip(&self.weights).zip(counts) {
            let shape = self.concentration * weight + count;
            *share = gamma(rng, shape + 1.0).ln() - exponential(rng) / shape;
        }
        let largest = shares.iter().copied().fold(f64::MIN, f64::max);
        shares.iter_mut().for_each(|share| *share = (*share - largest).exp());
        forest.prior.normalise();
    }

    /// The density of log θ.
    fn log_density(&self, theta: f64, counts: &[f64]) -> f64 {
        let rise = |from: f64, by: f64| {
            if by > 0.0 { libm::lgamma(from + by) - libm::lgamma(from) } else { 0.0 }
        };
        let used: f64 =
            self.weights.iter().zip(counts).map(|(weight, &n)| rise(theta * weight, n)).sum();
        let prior = 0.5 * theta.ln() - 1.5 * (theta + counts.len() as f64).ln();
        prior + used - rise(theta, counts.iter().sum())
    }
}

impl Forest {
    /// The probability that a split is on each column.
    pub fn shares(&self) -> Vec<f64> {
        let mut shares = vec![0.0; self.prior.features.columns().len()];
        self.prior
            .usable
            .iter()
            .zip(&self.prior.shares)
            .for_each(|(&j, &share)| shares[j as usize] = share);
        shares
    }

    pub fn set_shares(&mut self, shares: &[f64]) -> Result<()> {
        ensure!(
            shares.len() == self.prior.features.columns().len(),
            "each column needs a split share"
        );
        let floored = |&column: &u32| shares[column as usize].clamp(1e-300, 1.0);
        self.prior.shares = self.prior.usable.iter().map(floored).collect();
        self.prior.normalise();
        Ok(())
    }
}
