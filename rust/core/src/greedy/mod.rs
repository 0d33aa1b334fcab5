//! Greedy tree growing and boosting.
