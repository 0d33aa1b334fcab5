//! Greedy tree growing and boosting.
//!
//! A grower keeps its rows in a [`Partition`], sums a node's rows by code in a [`Tally`], judges
//! the cuts that [`scan`] offers, and applies the [`Split`] that it likes.

pub mod boost;
mod partition;
mod scan;
mod split;
mod tally;

pub use partition::{Partition, stable_partition};
pub use scan::{Moments, Sums, scan};
pub use split::{CodeTest, Split};
pub use tally::{Candidate, Tally};
