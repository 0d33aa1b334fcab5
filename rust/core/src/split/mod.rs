//! The questions that trees ask: of codes while they grow, and of raw values once stored.

mod codes;
mod values;

pub use codes::{CodeTest, Codes, MISSING, ROW_BLOCK, Split};
pub use values::{LevelSet, Rule, Test};
