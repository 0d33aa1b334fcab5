//! `covary._core.copula`: copulas, their fits, and the normal and t laws.

mod fits;
mod functions;
mod laws;

use pyo3::prelude::*;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    fits::register(module)?;
    functions::register(module)?;
    laws::register(module)
}
