//! What a sum of trees says of one predictor or a pair: partial dependence and interactions.

mod background;
mod counts;
mod dependence;
mod interaction;
mod thresholds;

pub use background::Background;
pub use dependence::{Axis, partial_dependence};
pub use interaction::{Cells, Interactions, interactions};
