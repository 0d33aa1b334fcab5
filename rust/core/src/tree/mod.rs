//! Stored trees: what every tree method leaves behind, and predicts from.

mod ensemble;
mod flat;
mod inspect;
mod predict;
mod rule;
mod walk;

pub use ensemble::{Ensemble, Node, Tree};
pub use flat::Flat;
pub(crate) use predict::Router;
pub use rule::{LevelSet, Rule, Test};
