//! `covary._core.select`: deep trees that explain a fit from subsets of columns.

use covary_core::{
    ensure,
    random::stream,
    run::Control,
    select::{self, Halves, Ranked, Surrogate, Target, Units},
};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::{
    convert::{OrRaise, table},
    job::Job,
};

/// Roughly what a tree does for each row and column, to tell brief work from long.
const OPERATIONS_PER_CELL: usize = 16;

type Scores<'py> = Bound<'py, PyArray1<f64>>;
type Outline<'py> = (Vec<(u64, u32, f64)>, Bound<'py, PyArray1<u64>>);

/// `covary.selection.surrogate.Limits`.
#[derive(FromPyObject)]
struct Limits {
    min_split: usize,
    min_leaf: usize,
    max_depth: usize,
    complexity: f64,
    level_penalty: f64,
}

/// Sorted columns. It never changes.
#[pyclass(frozen, module = "covary._core.select")]
struct Columns(Vec<Ranked>);

#[pymethods]
impl Columns {
    #[new]
    fn new(py: Python, job: Job, x: PyReadonlyArray2<f64>, n_levels: Vec<u32>) -> PyResult<Self> {
        let x = table(&x)?;
        let size = x.n_rows() * x.n_columns() * OPERATIONS_PER_CELL;
        job.run_sized(py, size, |control| Ranked::columns(x, &n_levels, control)).map(Self)
    }

    /// `count` shuffled copies of one column.
    fn shuffles(
        &self,
        py: Python,
        column: usize,
        units: PyReadonlyArray1<u32>,
        count: u64,
        seed: u64,
    ) -> PyResult<Self> {
        let units = Units::new(units.as_slice()?).or_raise()?;
        let copies = || {
            ensure!(column < self.0.len(), "column {column} does not exist");
            (0..count).map(|copy| self.0[column].shuffled(units, &mut stream(seed, copy))).collect()
        };
        py.detach(copies).map(Self).or_raise()
    }
}

/// Trees for one fit. Its columns are those of every part, one after another.
#[pyclass(frozen, module = "covary._core.select")]
struct Trees {
    parts: Vec<Py<Columns>>,
    target: Target,
    n_cells: usize,
    limits: select::Limits,
}

impl Trees {
    fn run<T: Send>(
        &self,
        py: Python,
        job: Job,
        n_columns_grown: usize,
        work: impl FnOnce(&Surrogate, &Control) -> covary_core::Result<T> + Send,
    ) -> PyResult<T> {
        let columns = self.parts.iter().flat_map(|part| &part.get().0).collect();
        let surrogate = Surrogate::new(columns, &self.target, self.limits).or_raise()?;
        let size = n_columns_grown.saturating_mul(self.n_cells * OPERATIONS_PER_CELL);
        job.run_sized(py, size, |control| work(&surrogate, control))
    }
}

fn total_size(subsets: &[Vec<u32>]) -> usize {
    subsets.iter().map(Vec::len).sum()
}

#[pymethods]
impl Trees {
    #[new]
    fn new(parts: Vec<Py<Columns>>, fit: PyReadonlyArray2<f64>, limits: Limits) -> PyResult<Self> {
        let Limits { min_split, min_leaf, max_depth, complexity, level_penalty } = limits;
        let fit = table(&fit)?;
        Ok(Self {
            parts,
            target: Target::new(fit).or_raise()?,
            n_cells: fit.n_rows() * fit.n_columns(),
            limits: select::Limits { min_split, min_leaf, max_depth, complexity, level_penalty },
        })
    }

    fn in_sample<'py>(
        &self,
        py: Python<'py>,
        job: Job,
        subsets: Vec<Vec<u32>>,
    ) -> PyResult<Scores<'py>> {
        let size = total_size(&subsets);
        let scores = self.run(py, job, size, |trees, control| trees.in_sample(&subsets, control));
        Ok(scores?.into_pyarray(py))
    }

    fn held_out<'py>(
        &self,
        py: Python<'py>,
        job: Job,
        subsets: Vec<Vec<u32>>,
        units: PyReadonlyArray1<u32>,
        n_repeats: usize,
        seed: u64,
    ) -> PyResult<Scores<'py>> {
        let halves = Halves { units: Units::new(units.as_slice()?).or_raise()?, n_repeats, seed };
        let size = total_size(&subsets).saturating_mul(n_repeats);
        let scores =
            self.run(py, job, size, |trees, control| trees.held_out(&subsets, halves, control));
        Ok(scores?.into_pyarray(py))
    }

    fn outline<'py>(&self, py: Python<'py>, job: Job) -> PyResult<Outline<'py>> {
        let size = self.parts.iter().map(|part| part.get().0.len()).sum();
        let outline = self.run(py, job, size, |trees, control| trees.outline(control))?;
        Ok((outline.splits, outline.leaves.into_pyarray(py)))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Columns>()?;
    module.add_class::<Trees>()
}
