//! Logistic regression by split Hamiltonian Monte Carlo (Shahbaba, Lan, Johnson and Neal 2014).
//!
//! The caller chooses coordinates in which the posterior is near a standard normal. Motion under
//! that normal is an exact rotation, so only the remainder is integrated numerically, and a
//! Metropolis test removes that error. A quarter turn gives a nearly independent draw, and on
//! many rows it takes one step.

mod likelihood;

use std::f64::consts::FRAC_PI_2;

pub use likelihood::Likelihood;

use super::Sampler;
use crate::{
    Result,
    dense::{add_scaled, dot},
    ensure,
    random::{Rng, normal, uniform},
    run::Control,
};

/// The warm-up reconsiders the number of steps after this many sweeps.
const WINDOW: usize = 25;
const MOST_STEPS: usize = 256;

/// The likelihood, and an independent normal prior on each coordinate.
pub struct Posterior {
    likelihood: Likelihood,
    prior_mean: Vec<f64>,
    prior_precision: Vec<f64>,
}

impl Posterior {
    pub fn new(likelihood: Likelihood, mean: Vec<f64>, precision: Vec<f64>) -> Result<Self> {
        let dim = likelihood.n_coefficients();
        ensure!(mean.len() == dim && precision.len() == dim, "each coefficient needs a prior");
        Ok(Self { likelihood, prior_mean: mean, prior_precision: precision })
    }

    fn evaluate(&self, coefficients: &[f64], gradient: &mut [f64]) -> f64 {
        let mut log_density = self.likelihood.evaluate(coefficients, gradient);
        for (j, slope) in gradient.iter_mut().enumerate() {
            let gap = coefficients[j] - self.prior_mean[j];
            log_density -= 0.5 * self.prior_precision[j] * gap * gap;
            *slope -= self.prior_precision[j] * gap;
        }
        log_density
    }
}

/// The normal distribution whose motion is solved exactly.
struct Reference {
    centre: Vec<f64>,
    scale: Vec<f64>,
}

#[derive(Clone)]
struct Point {
    coefficients: Vec<f64>,
    /// The coefficients, standardised by the reference.
    position: Vec<f64>,
    /// The gradient of the log posterior less that of the reference.
    force: Vec<f64>,
    log_density: f64,
}

impl Point {
    fn at(position: Vec<f64>, posterior: &Posterior, reference: &Reference) -> Self {
        let Reference { centre, scale } = reference;
        let coefficients: Vec<f64> =
            position.iter().enumerate().map(|(j, w)| centre[j] + scale[j] * w).collect();
        let mut force = vec![0.0; position.len()];
        let log_density = posterior.evaluate(&coefficients, &mut force);
        force.iter_mut().enumerate().for_each(|(j, f)| *f = *f * scale[j] + position[j]);
        Self { coefficients, position, force, log_density }
    }
}

/// What the warm-up has seen.
#[derive(Default)]
struct Tuning {
    n_warmup: usize,
    n_sweeps: usize,
    acceptance: f64,
    /// Each coefficient's sum and sum of squares.
    moments: Vec<(f64, f64)>,
}

/// A draw is the coefficients.
pub struct SplitHmc<'a> {
    posterior: &'a Posterior,
    reference: Reference,
    point: Point,
    n_steps: usize,
    tuning: Tuning,
}

impl<'a> SplitHmc<'a> {
    /// The sampler tunes itself during its first `n_warmup` sweeps, and never after.
    pub fn new(posterior: &'a Posterior, n_warmup: usize) -> Self {
        let dim = posterior.prior_mean.len();
        let reference = Reference { centre: vec![0.0; dim], scale: vec![1.0; dim] };
        let point = Point::at(vec![0.0; dim], posterior, &reference);
        let tuning = Tuning { n_warmup, moments: vec![(0.0, 0.0); dim], ..Tuning::default() };
        Self { posterior, reference, point, n_steps: 2, tuning }
    }

    /// The end of a random trajectory, and the probability of accepting it.
    fn propose(&self, rng: &mut Rng, control: &Control) -> Result<(Point, f64)> {
        // An occasional finer trajectory frees the chain from a tail that the tuning never met.
        let n_steps = self.n_steps * if uniform(rng) < 0.08 { 4 } else { 1 };
        let step = FRAC_PI_2 * (0.8 + 0.5 * uniform(rng)) / n_steps as f64;
        let (sin, cos) = step.sin_cos();
        let mut point = self.point.clone();
        let mut momentum: Vec<f64> = point.position.iter().map(|_| normal(rng)).collect();
        let start = point.log_density - 0.5 * dot(&momentum, &momentum);
        for _ in 0..n_steps {
            control.check()?;
            add_scaled(&mut momentum, 0.5 * step, &point.force);
            for (w, v) in point.position.iter_mut().zip(&mut momentum) {
                (*w, *v) = (cos * *w + sin * *v, cos * *v - sin * *w);
            }
            point = Point::at(point.position, self.posterior, &self.reference);
            add_scaled(&mut momentum, 0.5 * step, &point.force);
        }
        let gain = point.log_density - 0.5 * dot(&momentum, &momentum) - start;
        Ok((point, if gain.is_finite() { gain.min(0.0).exp() } else { 0.0 }))
    }

    fn tune(&mut self, acceptance: f64) {
        let tuning = &mut self.tuning;
        tuning.n_sweeps += 1;
        tuning.acceptance += acceptance / WINDOW as f64;
        for ((sum, squares), value) in tuning.moments.iter_mut().zip(&self.point.coefficients) {
            *sum += value;
            *squares += value * value;
        }
        if tuning.n_sweeps.is_multiple_of(WINDOW) {
            self.n_steps = match std::mem::take(&mut tuning.acceptance) {
                rate if rate < 0.4 => 2 * self.n_steps,
                rate if rate < 0.86 => self.n_steps + self.n_steps.div_ceil(3),
                rate if rate > 0.98 => (3 * self.n_steps / 4).max(1),
                _ => self.n_steps,
            }
            .min(MOST_STEPS);
        }
        let halfway = tuning.n_sweeps == tuning.n_warmup / 2;
        if halfway && tuning.n_sweeps >= 4 * WINDOW && self.n_steps > 3 {
            self.refit_reference();
        }
    }

    /// Many steps mean a skewed posterior, which its mean and spread describe better than its mode.
    fn refit_reference(&mut self) {
        let count = self.tuning.n_sweeps as f64;
        let (centre, scale): (Vec<f64>, Vec<f64>) = (self.tuning.moments.iter())
            .map(|(sum, squares)| (sum / count, squares / count))
            .map(|(mean, square)| (mean, (square - mean * mean).max(0.1).sqrt()))
            .unzip();
        let values = self.point.coefficients.iter().enumerate();
        let position = values.map(|(j, value)| (value - centre[j]) / scale[j]).collect();
        self.reference = Reference { centre, scale };
        self.point = Point::at(position, self.posterior, &self.reference);
    }
}

impl Sampler for SplitHmc<'_> {
    type Value = f64;

    fn width(&self) -> usize {
        self.point.position.len()
    }

    fn step(&mut self, rng: &mut Rng, control: &Control) -> Result<()> {
        let (proposal, acceptance) = self.propose(rng, control)?;
        if uniform(rng) < acceptance {
            self.point = proposal;
        }
        if self.tuning.n_sweeps < self.tuning.n_warmup {
            self.tune(acceptance);
        }
        Ok(())
    }

    fn write(&self, draw: &mut [f64]) {
        draw.copy_from_slice(&self.point.coefficients);
    }
}
