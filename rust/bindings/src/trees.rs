//! `covary._core.trees`: stored forests.

use covary_core::{
    data::Table,
    simd::Simd,
    tree::{self, Flat},
};
use numpy::{Element, IntoPyArray, PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::{prelude::*, types::PyDict};

use crate::{
    convert::{self, OrRaise},
    job::Job,
};

/// Draws of a forest. It never changes.
#[pyclass(frozen, module = "covary._core.trees")]
pub struct Ensemble(pub tree::Ensemble);

fn vector<T: Element + Clone>(state: &Bound<PyAny>, key: &str) -> PyResult<Vec<T>> {
    Ok(state.get_item(key)?.extract::<PyReadonlyArray1<T>>()?.as_array().to_vec())
}

type Output<'py, T> = PyResult<Bound<'py, PyArrayDyn<T>>>;

impl Ensemble {
    /// Rows go down a tree about 16 for the price of one.
    fn cost(&self, table: Table) -> usize {
        (self.0.n_draws() * self.0.n_trees()).saturating_mul(1 + table.n_rows() / 16)
    }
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
        tree::Ensemble::concatenate(&parts.iter().map(|part| &part.0).collect::<Vec<_>>())
            .or_raise()
            .map(Self)
    }

    /// Draw by draw, the trees of several forests, each with one of its leaves' values.
    #[staticmethod]
    fn side_by_side(parts: Vec<(PyRef<Self>, usize)>) -> PyResult<Self> {
        let parts: Vec<_> = parts.iter().map(|(part, value)| (&part.0, *value)).collect();
        tree::Ensemble::side_by_side(&parts).or_raise().map(Self)
    }

    fn select(&self, draws: Vec<usize>) -> PyResult<Self> {
        self.0.select(&draws).or_raise().map(Self)
    }

    /// One draw that predicts the mean of all the draws.
    fn averaged(&self, py: Python) -> PyResult<Self> {
        py.detach(|| self.0.averaged()).or_raise().map(Self)
    }

    /// (draw, row, dim).
    fn predict<'py>(&self, job: Job, x: PyReadonlyArray2<'py, f64>) -> Output<'py, f64> {
        let table = convert::table(&x)?;
        let sums =
            job.run_sized(x.py(), self.cost(table), |control| self.0.predict(table, control))?;
        convert::array(x.py(), sums, &[self.0.n_draws(), table.n_rows(), self.0.dim()])
    }

    /// (draw, row, tree): each row's leaf, counted from 0, left to right.
    fn leaves<'py>(&self, job: Job, x: PyReadonlyArray2<'py, f64>) -> Output<'py, u32> {
        let table = convert::table(&x)?;
        let leaves = job.run(x.py(), |control| self.0.leaves(table, control))?;
        convert::array(x.py(), leaves, &[self.0.n_draws(), table.n_rows(), self.0.n_trees()])
    }

    /// (row of `a`, row of `b`): the share of all trees in which the two rows share a leaf.
    fn similarity<'py>(
        &self,
        job: Job,
        a: PyReadonlyArray2<'py, f64>,
        b: PyReadonlyArray2<'py, f64>,
    ) -> Output<'py, f64> {
        let (first, second) = (convert::table(&a)?, convert::table(&b)?);
        let shares = job.run(a.py(), |control| self.0.similarity(first, second, control))?;
        convert::array(a.py(), shares, &[first.n_rows(), second.n_rows()])
    }

    /// (draw, column): the number of splits.
    fn split_counts<'py>(&self, py: Python<'py>) -> Output<'py, u32> {
        let counts = self.0.split_counts().or_raise()?;
        convert::array(py, counts, &[self.0.n_draws(), self.0.n_columns()])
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

/// The instruction set that the tree kernels use: "avx512", "avx2" or "portable".
#[pyfunction]
fn simd_path() -> &'static str {
    Simd::best().name()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(simd_path, module)?)?;
    module.add_class::<Ensemble>()
}
