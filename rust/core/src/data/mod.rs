//! Predictors: the raw table, and its coded form that every tree method reads.

mod cuts;
mod features;
mod rules;
mod strided;
mod table;

pub use cuts::Cut;
pub(crate) use features::with_sorters;
pub use features::{Bins, Column, Features};
pub use strided::Strided;
pub use table::Table;
