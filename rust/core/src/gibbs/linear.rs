//! Linear regression of one outcome, with the coefficients integrated out.

use nalgebra::DMatrix;

use super::Sampler;
use crate::{
    Result, ensure,
    random::{Rng, below, exponential, uniform},
    run::Control,
};

/// The rounding error of a residual variance that comes from cross-products.
const FLOOR: f64 = 1e-14;
const MOST_WIDTHS: usize = 200;

/// A regression with standard normal coefficients, after the decomposition X = UDV'.
pub struct Spectrum {
    /// The diagonal of D.
    pub singular: Vec<f64>,
    /// U'Y.
    pub projected: DMatrix<f64>,
    /// The cross-products of the part of Y that U does not span.
    pub leftover: DMatrix<f64>,
    pub n_rows: f64,
}

impl Spectrum {
    pub fn check(&self) -> Result<()> {
        let (rank, n_outcomes) = self.projected.shape();
        ensure!(
            n_outcomes > 0
                && rank == self.singular.len()
                && self.leftover.shape() == (n_outcomes, n_outcomes),
            "the parts of the regression differ in size"
        );
        Ok(())
    }
}

/// Slice sampling (Neal 2003) of the error's log standard deviation. A draw is the variance.
pub struct ErrorVariance<'a> {
    data: &'a Spectrum,
    /// The rate of the exponential prior on the standard deviation.
    rate: f64,
    log_sd: f64,
}

impl<'a> ErrorVariance<'a> {
    pub fn new(data: &'a Spectrum, rate: f64) -> Result<Self> {
        data.check()?;
        let mut sampler = Self { data, rate, log_sd: 0.0 };
        if sampler.dof() >= 1.0 {
            sampler.log_sd = 0.5 * (sampler.leftover() / sampler.dof()).ln();
        }
        let start = sampler.log_density(sampler.log_sd);
        ensure!(start.is_finite(), "the data and the priors are too far apart in scale");
        Ok(sampler)
    }

    fn dof(&self) -> f64 {
        self.data.n_rows - self.data.singular.len() as f64
    }

    fn leftover(&self) -> f64 {
        self.data.leftover[0] + FLOOR * self.data.n_rows
    }

    fn log_density(&self, log_sd: f64) -> f64 {
        let sd = log_sd.exp();
        let variance = sd * sd;
        // One logarithm serves as many factors as stay in range.
        let (mut spanned, mut product) = (0.0, 1.0);
        for (d, u) in self.data.singular.iter().zip(self.data.projected.as_slice()) {
            spanned += u * u / (variance + d * d);
            product *= variance + d * d;
            if !(1e-100..1e100).contains(&product) {
                spanned += std::mem::replace(&mut product, 1.0).ln();
            }
        }
        spanned += product.ln();
        (1.0 - self.dof()) * log_sd - self.rate * sd - 0.5 * (self.leftover() / variance + spanned)
    }
}

impl Sampler for ErrorVariance<'_> {
    type Value = f64;

    fn width(&self) -> usize {
        1
    }

    fn step(&mut self, rng: &mut Rng, _: &Control) -> Result<()> {
        let level = self.log_density(self.log_sd) - exponential(rng);
        let inside = |x: f64| self.log_density(x) >= level;
        let width = 3.0 / self.dof().max(1.0).sqrt();
        let mut low = self.log_sd - width * uniform(rng);
        let mut high = low + width;
        let downward = below(rng, MOST_WIDTHS);
        low -= width * (0..downward).take_while(|&k| inside(low - width * k as f64)).count() as f64;
        let upward = 0..MOST_WIDTHS - 1 - downward;
        high += width * upward.take_while(|&k| inside(high + width * k as f64)).count() as f64;
        self.log_sd = loop {
            let proposal = low + (high - low) * uniform(rng);
            match inside(proposal) {
                true => break proposal,
                false if proposal < self.log_sd => low = proposal,
                false => high = proposal,
            }
        };
        Ok(())
    }

    fn write(&self, draw: &mut [f64]) {
        draw[0] = (2.0 * self.log_sd).exp();
    }
}
