//! The normal and t laws over whole arrays, as the Gaussian and t copulas need them.

pub mod normal;
mod quadrant;
pub mod student;

pub use quadrant::{Corners, below_two};
