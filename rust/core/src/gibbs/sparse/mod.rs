//! Spike-and-slab regression. The coefficients are integrated out while the model changes.

mod gram;
mod swept;

pub use gram::Gram;
use swept::{Gain, Swept};

use super::Sampler;
use crate::{
    Result,
    random::{Canonical, Rng, below, exponential, inverse_gamma, normal, uniform},
    run::Control,
    simd::Simd,
};

/// Added to the error variance, so that an exact fit leaves the slab's precision above rounding.
const FLOOR: f64 = 1e-10;

/// The error's standard deviation also has an exponential prior, with rate 1.
#[derive(Clone, Copy)]
pub struct Prior {
    /// The standard deviation of a coefficient that is in the model.
    pub slab_sd: f64,
    /// Each predictor's probability of being in the model; if None, that has a uniform prior.
    pub inclusion: Option<f64>,
}

/// A draw is the error variance, then the coefficients.
pub struct SpikeSlab<'a> {
    gram: &'a Gram<'a>,
    prior: Prior,
    model: Swept,
    variance: f64,
    /// The members' coefficients, by slot.
    coefficients: Vec<f64>,
}

impl<'a> SpikeSlab<'a> {
    pub fn new(gram: &'a Gram, prior: Prior) -> Self {
        let model = Swept::new(gram, prior.slab_sd.powi(-2));
        Self { gram, prior, model, variance: 1.0, coefficients: Vec::new() }
    }

    /// The prior odds of one more predictor, beside `n_others`.
    #[inline(always)]
    fn prior_odds(&self, n_others: usize) -> f64 {
        match self.prior.inclusion {
            Some(probability) => probability / (1.0 - probability),
            None => (n_others + 1) as f64 / (self.gram.n_predictors() - n_others) as f64,
        }
    }

    #[inline(always)]
    fn log_evidence(&self, gain: Gain) -> f64 {
        0.5 * (gain.shrinkage.ln() + gain.explained / self.variance)
    }

    /// Draws whether each predictor in turn is in the model.
    #[inline(always)]
    fn update_inclusion(&mut self, rng: &mut Rng, control: &Control) -> Result<()> {
        let half_precision = 0.5 / self.variance;
        for j in 0..self.gram.n_predictors() {
            let was_in = self.model.included[j];
            let gain = self.model.gain(j);
            let prior = self.prior_odds(self.model.members.len() - usize::from(was_in));
            // The odds are `base * exp(exponent)`, compared in a form that cannot overflow.
            let (base, exponent) = (prior * gain.shrinkage.sqrt(), gain.explained * half_precision);
            let u = uniform(rng);
            let surely_out = u * (1.0 - exponent) > (1.0 - u) * base;
            let is_in = !surely_out && u * (-exponent.min(600.0)).exp() < (1.0 - u) * base;
            if is_in == was_in {
                continue;
            }
            control.check()?;
            match self.model.members.iter().position(|member| member.column == j) {
                Some(slot) => self.model.remove(slot),
                None => self.model.add(j, self.gram.row(j)),
            }
        }
        Ok(())
    }

    /// Offers random members' places to similar predictors. Single changes would have to pass
    /// through a model with both or neither, which can be far less probable.
    #[inline(always)]
    fn swap_similar(&mut self, rng: &mut Rng, control: &Control) -> Result<()> {
        let size = self.model.members.len();
        for _ in 0..size {
            let slot = below(rng, size);
            let member = &self.model.members[slot];
            let Some(j) = member.gram.similar_at(uniform(rng)) else { continue };
            if self.model.included[j] {
                continue;
            }
            control.check()?;
            let row = self.gram.row(j);
            let log_ratio = self.log_evidence(self.model.gain_in_place_of(slot, j))
                - self.log_evidence(self.model.gain(member.column))
                + (member.gram.total_similarity() / row.total_similarity()).ln();
            // Barker's rule: always accepting would swap identical columns back and forth in step.
            if uniform(rng) * (1.0 + (-log_ratio).exp()) < 1.0 {
                self.model.remove(slot);
                self.model.add(j, row);
            }
        }
        Ok(())
    }

    /// Draws the members' coefficients, and returns the residual sum of squares.
    #[inline(always)]
    fn update_coefficients(&mut self, rng: &mut Rng) -> f64 {
        let Swept { members, fits, ridge, .. } = &self.model;
        let root = Canonical::new(members.len(), *ridge, |a, b| {
            members[a].gram.products[members[b].column] + if a == b { *ridge } else { 0.0 }
        });
        let sd = self.variance.sqrt();
        self.coefficients.clear();
        self.coefficients.extend(members.iter().map(|_| sd * normal(rng)));
        let mut squares = self.gram.yy + self.coefficients.iter().map(|z| z * z).sum::<f64>();
        root.unwhiten(&mut self.coefficients, || 0.0);
        for (coefficient, member) in self.coefficients.iter_mut().zip(members) {
            let mean = fits[member.column];
            *coefficient += mean;
            squares -= mean * self.gram.xy[member.column] + ridge * coefficient.powi(2);
        }
        squares.max(0.0)
    }

    /// Proposes from the posterior under a flat prior, and corrects for the exponential one.
    fn update_variance(&mut self, rng: &mut Rng, squares: f64) {
        let dof = self.gram.dof;
        let proposal = inverse_gamma(rng, 0.5 * (dof - 1.0), 0.5 * (squares + FLOOR * dof));
        if proposal.sqrt() - self.variance.sqrt() < exponential(rng) {
            self.variance = proposal;
        }
    }
}

impl Sampler for SpikeSlab<'_> {
    type Value = f64;

    fn width(&self) -> usize {
        1 + self.gram.n_predictors()
    }

    fn step(&mut self, rng: &mut Rng, control: &Control) -> Result<()> {
        Simd::best().vectorise(
            #[inline(always)]
            || {
                let ridge = self.variance / self.prior.slab_sd.powi(2);
                self.model.rebuild(self.gram, ridge, control)?;
                self.update_inclusion(rng, control)?;
                self.swap_similar(rng, control)?;
                let squares = self.update_coefficients(rng);
                self.update_variance(rng, squares);
                Ok(())
            },
        )
    }

    fn write(&self, draw: &mut [f64]) {
        draw[0] = self.variance;
        for (member, coefficient) in self.model.members.iter().zip(&self.coefficients) {
            draw[1 + member.column] = *coefficient;
        }
    }
}
