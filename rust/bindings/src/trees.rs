//! `covary._core.trees`: stored forests.

use covary_core::tree::{self, Flat};
use numpy::{Element, IntoPyArray, PyReadonlyArray1};
use pyo3::{prelude::*, types::PyDict};

use crate::convert::OrRaise;

/// Draws of a forest. It never changes.
#[pyclass(frozen, module = "covary._core.trees")]
pub struct Ensemble(pub tree::Ensemble);

fn vector<T: Element + Clone>(state: &Bound<PyAny>, key: &str) -> PyResult<Vec<T>> {
    Ok(state.get_item(key)?.extract::<PyReadonlyArray1<T>>()?.as_array().to_vec())
}

#[pymethods]
impl Ensemble {
    /// Checks and reads what `state` wrote.
    #[new]
    fn new(state: &Bound<PyAny>) -> PyResult<Self> {
        let flat = Flat {
            n_columns: state.get_item("n_columns")?.extract()?,
            n_trees: state.get_item("n_trees")?.extract()?,
            dim: state.get_item("dim")?.extract()?,
            kinds: vector(state, "kinds")?,
            columns: vector(state, "columns")?,
            thresholds: vector(state, "thresholds")?,
            sets: vector(state, "sets")?,
            shapes: vector(state, "shapes")?,
            values: vector(state, "values")?,
        };
        tree::Ensemble::try_from(&flat).or_raise().map(Self)
    }

    /// The forest as numbers and arrays: the fields of [`Flat`].
    fn state<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let flat = Flat::from(&self.0);
        let state = PyDict::new(py);
        state.set_item("n_columns", flat.n_columns)?;
        state.set_item("n_trees", flat.n_trees)?;
        state.set_item("dim", flat.dim)?;
        state.set_item("kinds", flat.kinds.into_pyarray(py))?;
        state.set_item("columns", flat.columns.into_pyarray(py))?;
        state.set_item("thresholds", flat.thresholds.into_pyarray(py))?;
        state.set_item("sets", flat.sets.into_pyarray(py))?;
        state.set_item("shapes", flat.shapes.into_pyarray(py))?;
        state.set_item("values", flat.values.into_pyarray(py))?;
        Ok(state)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyDict>,)> {
        Ok((self.state(py)?,))
    }

    /// The draws of several forests, one after another.
    #[staticmethod]
    fn concatenate(parts: Vec<PyRef<Self>>) -> PyResult<Self> {
        tree::Ensemble::concatenate(parts.iter().map(|part| part.0.clone())).or_raise().map(Self)
    }

    #[getter]
    fn n_columns(&self) -> usize {
        self.0.n_columns()
    }

    #[getter]
    fn n_trees(&self) -> usize {
        self.0.n_trees()
    }

    #[getter]
    fn dim(&self) -> usize {
        self.0.dim()
    }

    #[getter]
    fn n_draws(&self) -> usize {
        self.0.n_draws()
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Ensemble>()
}
