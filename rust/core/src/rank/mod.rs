//! Ranks, and the measures of dependence built on them.
