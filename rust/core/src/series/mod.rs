//! Exact likelihoods of autoregressive series, with gaps and observation noise, in linear time.

mod filter;
mod process;
#[cfg(test)]
mod tests;

pub use filter::Observed;
pub use process::{Process, partials};
