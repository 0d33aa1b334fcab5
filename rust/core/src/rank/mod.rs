//! Ranks, and the measures of dependence built on them.

mod correlation;
mod kendall;
mod matrix;
mod ranked;
mod sort;
mod ties;
mod xi;

pub use matrix::{Measure, dependence};
pub use ties::{Scale, Ties, rank_columns};
pub use xi::Xi;

#[cfg(test)]
mod tests;
