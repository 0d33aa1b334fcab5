//! The loops behind summaries of a posterior. Their matrix products are left to BLAS.

mod basis;
mod draws;
mod factor;
mod lasso;
mod spline;

pub use basis::{Curve, Term, fill_basis};
pub use draws::{Extent, Moments, extents, group_sums};
pub use factor::independent;
pub use lasso::entry_steps;
