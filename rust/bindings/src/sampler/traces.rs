//! Traces as Python sees them: `(forest, values by name, traces of the parts)`.

use std::collections::BTreeMap;

use covary_core::model::Trace;
use numpy::{IntoPyArray, PyReadonlyArrayDyn};
use pyo3::{IntoPyObjectExt, prelude::*};

use crate::trees::Ensemble;

pub fn to_python(py: Python, trace: Trace) -> PyResult<Py<PyAny>> {
    let values: BTreeMap<_, _> =
        trace.values.into_iter().map(|(k, v)| (k, v.into_pyarray(py))).collect();
    let parts =
        trace.parts.into_iter().map(|part| to_python(py, part)).collect::<PyResult<Vec<_>>>()?;
    (trace.forest.map(|recorder| Ensemble(recorder.ensemble)), values, parts).into_py_any(py)
}

/// Reads a `covary.sampler.Trace` of one draw.
pub fn from_python(trace: &Bound<PyAny>) -> PyResult<Trace> {
    let forest: Option<Bound<Ensemble>> = trace.getattr("forest")?.extract()?;
    let values: BTreeMap<String, PyReadonlyArrayDyn<f64>> = trace.getattr("values")?.extract()?;
    let parts: Vec<Bound<PyAny>> = trace.getattr("parts")?.extract()?;
    Ok(Trace {
        forest: forest.map(|forest| forest.get().0.clone().into()),
        values: values
            .into_iter()
            .map(|(k, v)| (k, v.as_array().iter().copied().collect()))
            .collect(),
        parts: parts.iter().map(from_python).collect::<PyResult<_>>()?,
    })
}
