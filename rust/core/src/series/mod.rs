//! Exact likelihoods of autoregressive series, with gaps and observation noise, in linear time.

mod climb;
mod filter;
mod known;
mod likelihood;
mod process;
#[cfg(test)]
mod tests;

pub use filter::Observed;
pub use known::{forecast, log_density, telling};
pub use likelihood::{Likelihood, Noise};
pub use process::{Process, partials};
