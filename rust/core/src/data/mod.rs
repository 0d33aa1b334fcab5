//! Predictors: the raw table, and its coded form that every tree method reads.

mod cuts;
mod features;
mod table;

pub use cuts::Cut;
pub use features::{Bins, Codes, Column, Features, MISSING, ROW_BLOCK};
pub use table::Table;
