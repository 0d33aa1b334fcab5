//! Stored trees: what every tree method leaves behind, and predicts from.

mod abreast;
mod ensemble;
mod flat;
mod inspect;
mod one_row;
mod predict;
mod splits;
#[cfg(test)]
mod tests;

pub(crate) use abreast::Walkers;
pub use ensemble::{Ensemble, Node, Tree};
pub use flat::Flat;
pub(crate) use predict::Router;
pub use splits::Splits;
