//! Exact likelihoods of autoregressive series, with gaps and observation noise, in linear time.

mod climb;
mod filter;
mod likelihood;
mod process;
#[cfg(test)]
mod tests;

pub use filter::Observed;
pub use likelihood::{Likelihood, Noise};
pub use process::{Process, partials};
