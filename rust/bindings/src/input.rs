//! `covary._core.input`: single passes over users' arrays.

use covary_core::input;
use numpy::{PyReadonlyArrayDyn, PyReadwriteArray1};
use pyo3::prelude::*;

use crate::job::briefly;

/// Of a contiguous, aligned array.
#[pyfunction]
fn all_finite(values: PyReadonlyArrayDyn<f64>) -> PyResult<bool> {
    let cells = values.as_slice()?;
    Ok(briefly(values.py(), cells.len(), || input::all_finite(cells)))
}

#[pyfunction]
fn number_codes(mut labels: PyReadwriteArray1<i64>) -> PyResult<Option<Vec<i64>>> {
    let (py, labels) = (labels.py(), labels.as_slice_mut()?);
    Ok(briefly(py, labels.len(), || input::number_codes(labels)))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(all_finite, module)?)?;
    module.add_function(wrap_pyfunction!(number_codes, module)?)
}
