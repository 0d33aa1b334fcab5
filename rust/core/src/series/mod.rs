//! Likelihoods of autocorrelated series.
