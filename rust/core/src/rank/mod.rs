//! Ranks, and the measures of dependence built on them.

mod census;
mod correlation;
mod groups;
mod kendall;
mod matrix;
mod nearest;
mod ranked;
mod scaling;
mod ties;
mod xi;

pub use matrix::{Measure, correlation, dependence};
pub use nearest::nearest;
pub use scaling::{Points, ranges, shrinkage};
pub use ties::{Grouping, Ranking, Scale, Ties};
pub use xi::Xi;

#[cfg(test)]
mod tests;
