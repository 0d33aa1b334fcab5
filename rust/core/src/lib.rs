//! The kernel of covary: samplers, tree growers, ranks and random streams. It knows nothing of Python.

pub mod copula;
pub mod covariance;
pub mod data;
mod dense;
pub mod effects;
pub mod error;
pub mod forest;
pub mod gibbs;
pub mod greedy;
pub mod input;
pub mod leaf;
pub mod model;
pub mod random;
pub mod rank;
pub mod run;
pub mod scores;
pub mod select;
pub mod series;
pub mod simd;
mod sort;
pub mod split;
pub mod summary;
pub mod tree;

pub use error::{Error, Result};
