//! Samplers for tables with missing cells.

mod copula;
mod margin;
mod moments;
mod normal;
mod patterns;
mod relax;
mod slices;
mod uniforms;
mod warp;

pub use copula::{Copula, Ranked};
pub use normal::{Augmentation, Incomplete, draw_cells};
