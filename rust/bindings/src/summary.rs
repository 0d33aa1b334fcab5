//! `covary._core.summary`: the loops behind summaries of a posterior.

use covary_core::summary::{self, Curve, Extent, Moments, Term};
use numpy::{IntoPyArray, PyArray1, PyUntypedArrayMethods};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::{
    convert::{Array, Matrix, Numbers, OrRaise, Vector, array, strided, table},
    job::Job,
};

/// `covary.selection.design.Curve` or `Steps`.
#[derive(FromPyObject)]
enum Described {
    Curve { knots: Vec<f64>, missing_share: f64, centres: Vec<f64>, slopes: Vec<f64> },
    Steps { codes: Vec<u32>, shares: Vec<f64> },
}

impl From<Described> for Term {
    fn from(term: Described) -> Self {
        match term {
            Described::Curve { knots, missing_share, centres, slopes } => {
                Self::Curve(Curve { knots, missing_share, centres, slopes })
            }
            Described::Steps { codes, shares } => Self::Steps { codes, shares },
        }
    }
}

type CurveFields = (Vec<f64>, f64, Vec<f64>, Vec<f64>);

#[pyfunction]
fn curves(job: Job, x: Matrix, columns: Vec<usize>, df: usize) -> PyResult<Vec<CurveFields>> {
    let (py, x) = (x.py(), strided(&x)?);
    let size = x.n_rows() * columns.len();
    let curves = job.run_sized(py, size, |control| Curve::of_columns(x, &columns, df, control))?;
    Ok(curves.into_iter().map(|c| (c.knots, c.missing_share, c.centres, c.slopes)).collect())
}

/// (column of the basis, row), at the rows of `x` from `first` to `end`, and then `last`.
#[pyfunction]
fn basis<'py>(
    terms: Vec<Described>,
    x: Matrix<'py>,
    first: usize,
    end: usize,
    last: Numbers<'py>,
) -> PyResult<Array<'py>> {
    let (py, x, last) = (x.py(), strided(&x)?.rows(first..end).or_raise()?, last.as_slice()?);
    let terms: Vec<Term> = terms.into_iter().map(Term::from).collect();
    let basis = py.detach(|| summary::fill_basis(&terms, x, last)).or_raise()?;
    let shape = [basis.len() / x.n_rows(), x.n_rows()];
    array(py, basis, &shape)
}

/// The rows of a matrix, which may lie apart.
fn rows_of<'a>(matrix: &'a Matrix) -> PyResult<Vec<&'a [f64]>> {
    let rows = matrix.as_array().into_outer_iter().map(|row| row.to_slice());
    rows.collect::<Option<_>>().ok_or_else(|| PyValueError::new_err("a draw must be contiguous"))
}

/// For (draw, row): each draw's sum and sum of squares, and each row's mean.
#[pyfunction]
fn moments(block: Matrix<'_>) -> PyResult<(Vector<'_>, Vector<'_>, Vector<'_>)> {
    let (py, draws, n_rows) = (block.py(), rows_of(&block)?, block.shape()[1]);
    let Moments { sums, squares, means } = py.detach(|| Moments::of(&draws, n_rows));
    Ok([sums, squares, means].map(|values| values.into_pyarray(py)).into())
}

/// (draw, group).
#[pyfunction]
fn group_sums<'py>(
    block: Matrix<'py>,
    origins: Numbers<'py>,
    groups: Numbers<'py, u32>,
    n_groups: usize,
) -> PyResult<Array<'py>> {
    let (py, draws) = (block.py(), rows_of(&block)?);
    let (origins, groups) = (origins.as_slice()?, groups.as_slice()?);
    let sums = py.detach(|| summary::group_sums(&draws, origins, groups, n_groups)).or_raise()?;
    array(py, sums, &[draws.len(), n_groups])
}

#[pyfunction]
fn extents(x: Matrix, column: usize, groups: Numbers<u32>, count: usize) -> PyResult<Vec<Extent>> {
    let (py, x, groups) = (x.py(), strided(&x)?, groups.as_slice()?);
    py.detach(|| summary::extents(x, column, groups, count)).or_raise()
}

/// The columns that earlier ones do not determine, and their lower Cholesky factor.
#[pyfunction]
fn independent<'py>(
    job: Job,
    gram: Matrix<'py>,
    columns: Vec<usize>,
) -> PyResult<(Vector<'py, isize>, Array<'py>)> {
    let (py, gram, size) = (gram.py(), table(&gram)?, columns.len().saturating_pow(3) / 16);
    let (kept, factor) =
        job.run_sized(py, size, |control| summary::independent(gram, &columns, control))?;
    let factor = array(py, factor, &[kept.len(); 2])?;
    Ok((PyArray1::from_iter(py, kept.into_iter().map(|column| column as isize)), factor))
}

#[pyfunction]
fn entry_steps(job: Job, gram: Matrix, products: Numbers, n_steps: usize) -> PyResult<Vec<usize>> {
    let (py, gram, products) = (gram.py(), table(&gram)?, products.as_slice()?);
    let size = products.len().saturating_pow(3) / 4;
    job.run_sized(py, size, |control| summary::entry_steps(gram, products, n_steps, control))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(curves, module)?)?;
    module.add_function(wrap_pyfunction!(basis, module)?)?;
    module.add_function(wrap_pyfunction!(moments, module)?)?;
    module.add_function(wrap_pyfunction!(group_sums, module)?)?;
    module.add_function(wrap_pyfunction!(extents, module)?)?;
    module.add_function(wrap_pyfunction!(independent, module)?)?;
    module.add_function(wrap_pyfunction!(entry_steps, module)?)
}
