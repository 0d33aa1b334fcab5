//! Variable selection with a deep regression tree.
