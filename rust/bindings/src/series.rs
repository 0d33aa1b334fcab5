//! `covary._core.series`: filters for autoregressions, given by their partial autocorrelations.

use covary_core::{
    Result, ensure,
    series::{self, Observed, Process},
};
use numpy::{PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::{
    convert::{OrRaise, array, table},
    job::Job,
};

type Array<'py> = Bound<'py, PyArrayDyn<f64>>;

/// For each row of `partials`, with its variance and noise scale: log |Σ| and Cᵀ Σ⁻¹ C.
#[pyfunction]
fn cross_products<'py>(
    job: Job,
    columns: PyReadonlyArray2<'py, f64>,
    noise: PyReadonlyArray1<f64>,
    partials: PyReadonlyArray2<f64>,
    variances: PyReadonlyArray1<f64>,
    noise_scales: PyReadonlyArray1<f64>,
) -> PyResult<(Array<'py>, Array<'py>)> {
    let (py, width) = (columns.py(), columns.shape()[1]);
    let observed = Observed::new(table(&columns)?, noise.as_slice()?).or_raise()?;
    let n_operations = columns.len() * (partials.len() + variances.len());
    let (partials, variances, scales) =
        (partials.as_array(), variances.as_array(), noise_scales.as_array());
    let results = job.run_sized(py, n_operations, |control| {
        let count = partials.nrows();
        ensure!([variances.len(), scales.len()] == [count; 2], "each model needs its variances");
        control.map(0..count, |i| {
            let process = Process::new(&partials.row(i).to_vec(), variances[i])?;
            observed.cross_products(&process, scales[i], control)
        })
    })?;
    let (log_determinants, products): (Vec<_>, Vec<_>) = results.into_iter().unzip();
    let count = products.len();
    Ok((
        array(py, log_determinants, &[count])?,
        array(py, products.concat(), &[count, width, width])?,
    ))
}

/// One-step predictions, as (column, row), and each row's error variance.
#[pyfunction]
fn predict<'py>(
    job: Job,
    columns: PyReadonlyArray2<'py, f64>,
    noise: PyReadonlyArray1<f64>,
    partials: Vec<f64>,
    variance: f64,
) -> PyResult<(Array<'py>, Array<'py>)> {
    let (py, n_rows, width) = (columns.py(), columns.shape()[0], columns.shape()[1]);
    let observed = Observed::new(table(&columns)?, noise.as_slice()?).or_raise()?;
    let (means, errors) = job.run_sized(py, columns.len() * (partials.len() + 1), |control| {
        observed.predict(&Process::new(&partials, variance)?, control)
    })?;
    Ok((array(py, means, &[width, n_rows])?, array(py, errors, &[n_rows])?))
}

/// Turns each row of standard normals into a path, in place.
#[pyfunction]
fn colour(
    job: Job,
    mut paths: numpy::PyReadwriteArray2<f64>,
    partials: Vec<f64>,
    variance: f64,
) -> PyResult<()> {
    let (py, length) = (paths.py(), paths.shape()[1].max(1));
    let values = paths.as_slice_mut()?;
    job.run_sized(py, values.len() * (partials.len() + 1), |control| {
        let process = Process::new(&partials, variance)?;
        values.chunks_mut(length).try_for_each(|path| {
            process.colour(path);
            control.check()
        })
    })
}

/// The autoregressive coefficients of each row of `partials`.
#[pyfunction]
fn coefficients(partials: PyReadonlyArray2<'_, f64>) -> PyResult<Array<'_>> {
    let view = partials.as_array();
    let rows =
        view.outer_iter().map(|row| Ok(Process::new(&row.to_vec(), 1.0)?.coefficients().to_vec()));
    array(partials.py(), rows.collect::<Result<Vec<_>>>().or_raise()?.concat(), partials.shape())
}

/// The partial autocorrelations from lag 1, given the autocorrelations from lag 0.
#[pyfunction(name = "partials")]
fn partial_autocorrelations(py: Python<'_>, acf: Vec<f64>) -> PyResult<Array<'_>> {
    array(py, series::partials(&acf), &[acf.len().saturating_sub(1)])
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(partial_autocorrelations, module)?)?;
    module.add_function(wrap_pyfunction!(cross_products, module)?)?;
    module.add_function(wrap_pyfunction!(predict, module)?)?;
    module.add_function(wrap_pyfunction!(colour, module)?)?;
    module.add_function(wrap_pyfunction!(coefficients, module)?)
}
