//! What a sum of trees says of one predictor or a pair: partial dependence and interactions.

mod background;
mod coded;
mod dependence;
mod interaction;

pub use background::Background;
pub use dependence::{Axis, partial_dependence};
pub use interaction::{Cells, Interactions, interactions};
