//! Sums of trees, and the moves that sample them.
