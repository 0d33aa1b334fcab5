//! `covary._core.scores`: scores of class probabilities, which are contiguous in either order.

use covary_core::{
    error::try_filled,
    scores::{self, Score},
};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::{
    convert::{OrRaise, strided},
    job::briefly,
};

#[pyfunction]
fn first_improper(probability: PyReadonlyArray2<f64>) -> PyResult<Option<usize>> {
    let (py, probability) = (probability.py(), strided(&probability)?);
    Ok(briefly(py, probability.n_rows(), || scores::first_improper(probability)))
}

/// Each row's "brier" or "log" loss, and their sum.
#[pyfunction]
fn losses<'py>(
    score: &str,
    codes: PyReadonlyArray1<'py, i64>,
    probability: PyReadonlyArray2<f64>,
) -> PyResult<(Bound<'py, PyArray1<f64>>, f64)> {
    let (py, codes, probability) = (codes.py(), codes.as_slice()?, strided(&probability)?);
    let score = if score == "log" { Score::Log } else { Score::Brier };
    let mut losses = try_filled(0.0, &[probability.n_rows()], "the losses").or_raise()?;
    let total = briefly(py, losses.len(), || {
        score.losses(codes, probability, &mut losses).map(|()| scores::sum(&losses))
    });
    Ok((PyArray1::from_vec(py, losses), total.or_raise()?))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(first_improper, module)?)?;
    module.add_function(wrap_pyfunction!(losses, module)?)
}
