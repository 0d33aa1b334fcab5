//! `covary._core.rank`.

use covary_core::rank::{self, Grouping, Points, Ranking, Scale, Xi};
use numpy::{PyArray2, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::{
    convert::{OrRaise, array, strided, table},
    job::Job,
};

/// The operations that a cell costs to sort, or a pair of cells to compare.
const PER_CELL: usize = 4;

#[pyfunction]
#[pyo3(signature = (job, values, ties, unit, seed, groups=None, sizes=None, salts=None))]
#[allow(clippy::too_many_arguments)]
fn ranks<'py>(
    py: Python<'py>,
    job: Job,
    values: PyReadonlyArray2<f64>,
    ties: &str,
    unit: bool,
    seed: u64,
    groups: Option<PyReadonlyArray1<f64>>,
    sizes: Option<PyReadonlyArray1<u32>>,
    salts: Option<PyReadonlyArray1<u64>>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let table = table(&values)?;
    let grouping = match (&groups, &sizes) {
        (Some(keys), _) => Grouping::Keys(keys.as_slice()?),
        (_, Some(sizes)) => Grouping::Runs {
            sizes: sizes.as_slice()?,
            salts: salts.as_ref().map_or(Ok(&[][..]), |salts| salts.as_slice())?,
        },
        _ => Grouping::Whole,
    };
    let scale = if unit { Scale::Unit } else { Scale::Rank };
    let ranking = Ranking { ties: ties.parse().or_raise()?, scale, seed };
    // numpy asks for huge pages, which makes scattered writes to a large result much faster.
    let result = PyArray2::zeros(py, (table.n_rows(), table.n_columns()), true);
    let mut borrowed = result.readwrite();
    let out = borrowed.as_slice_mut()?;
    job.run_sized(py, out.len() * PER_CELL, |control| {
        ranking.columns(table, grouping, out, control)
    })?;
    Ok(result)
}

#[pyfunction]
fn xi(
    py: Python,
    job: Job,
    x: PyReadonlyArray1<f64>,
    y: PyReadonlyArray1<f64>,
    n_permutations: usize,
    seed: u64,
) -> PyResult<(f64, usize, f64, usize)> {
    let (x, y) = (x.as_slice()?, y.as_slice()?);
    job.run_sized(py, x.len().saturating_mul(2 * PER_CELL + n_permutations), |control| {
        let xi = Xi::new(x, y, seed, control)?;
        let n_permutations = if xi.value.is_nan() { 0 } else { n_permutations };
        Ok((xi.value, xi.n_rows(), xi.variance, xi.n_reached(n_permutations, seed, control)?))
    })
}

#[pyfunction]
fn correlation(
    py: Python,
    job: Job,
    x: PyReadonlyArray1<f64>,
    y: PyReadonlyArray1<f64>,
    method: &str,
) -> PyResult<(f64, usize)> {
    let (x, y, measure) = (x.as_slice()?, y.as_slice()?, method.parse().or_raise()?);
    job.run_sized(py, x.len() * 2 * PER_CELL, |control| rank::correlation(x, y, measure, control))
}

type Matrix<'py, T> = Bound<'py, PyArrayDyn<T>>;

#[pyfunction]
fn dependence<'py>(
    py: Python<'py>,
    job: Job,
    values: PyReadonlyArray2<f64>,
    method: &str,
    seed: u64,
) -> PyResult<(Matrix<'py, f64>, Matrix<'py, i64>)> {
    let (table, measure) = (table(&values)?, method.parse().or_raise()?);
    let shape = [table.n_columns(); 2];
    let size = (table.n_rows() * shape[0]).saturating_mul(shape[0] + PER_CELL);
    let (measures, counts) =
        job.run_sized(py, size, |control| rank::dependence(table, measure, seed, control))?;
    Ok((array(py, measures, &shape)?, array(py, counts, &shape)?))
}

#[pyfunction]
fn nearest<'py>(
    py: Python<'py>,
    job: Job,
    values: PyReadonlyArray2<f64>,
    queries: PyReadonlyArray2<f64>,
    scaling: [Vec<f64>; 3],
    caps: Vec<f64>,
    k: usize,
) -> PyResult<(Matrix<'py, i64>, Matrix<'py, f64>)> {
    let scaling = scaling.each_ref().map(Vec::as_slice);
    let table = Points::new(strided(&values)?, scaling).or_raise()?;
    let queries = Points::new(strided(&queries)?, scaling).or_raise()?;
    let shape = [queries.len(), k];
    let size = (table.len() * caps.len()).saturating_mul(shape[0]);
    let (rows, distances) =
        job.run_sized(py, size, |control| rank::nearest(table, queries, &caps, k, control))?;
    Ok((array(py, rows, &shape)?, array(py, distances, &shape)?))
}

#[pyfunction]
fn ranges<'py>(py: Python<'py>, values: PyReadonlyArray2<f64>) -> PyResult<Matrix<'py, f64>> {
    let table = strided(&values)?;
    let ranges = py.detach(|| rank::ranges(table));
    let rows = ranges.iter().flat_map(|&[low, high]| [low, high, rank::shrinkage([low, high])]);
    array(py, rows.collect(), &[ranges.len(), 3])
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(ranges, module)?)?;
    module.add_function(wrap_pyfunction!(ranks, module)?)?;
    module.add_function(wrap_pyfunction!(nearest, module)?)?;
    module.add_function(wrap_pyfunction!(correlation, module)?)?;
    module.add_function(wrap_pyfunction!(xi, module)?)?;
    module.add_function(wrap_pyfunction!(dependence, module)?)
}
