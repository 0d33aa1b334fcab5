//! Fit-the-fit: how much of a model's fit a deep regression tree explains from a subset of columns.
//!
//! Each column is sorted once ([`Ranked`]). A search asks about many subsets that differ in a
//! column or two, so their trees agree near the root: [`grow`] grows them together, and parts them
//! only at a node where they split on different columns. A tally reads the trees as they grow, and
//! none is stored.

mod divide;
mod family;
mod grow;
mod ranked;
mod scan;
mod score;
mod sweep;
mod tally;
mod target;
#[cfg(test)]
mod tests;
mod units;

pub use grow::Limits;
pub use ranked::Ranked;
pub use score::{Halves, Surrogate};
pub use tally::Outline;
pub use target::Target;
pub use units::Units;
