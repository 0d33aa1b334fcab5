//! Leaf models: sufficient statistics, marginal likelihood and draws.
