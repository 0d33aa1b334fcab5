//! What every grower of trees from the root shares, and boosting.
//!
//! A grower keeps its rows in a [`Partition`], adds a node's [`Moments`] into the bins of a
//! [`Layout`], puts levels in a [`LevelOrder`], judges the cuts that [`scan`] offers, and applies
//! the [`crate::split::Split`] that it likes.

pub mod boost;
mod histogram;
mod partition;
mod scan;
mod sums;
#[cfg(test)]
mod tests;

pub use histogram::{Layout, subtract};
pub use partition::{Partition, lopsided_partition, stable_partition};
pub use scan::{LevelOrder, last_before, occupied, scan};
pub(crate) use sums::sum_of;
pub use sums::{Moments, Sums};
