//! Gibbs samplers for linear models and missing data.
