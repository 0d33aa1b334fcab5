//! `covary._core.series`: filters for autoregressions, given by their partial autocorrelations.

use covary_core::{
    Result,
    random::{normal, stream},
    series::{self, Likelihood, Noise, Observed, Process},
};
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::{
    convert::{Array, OrRaise, array, table},
    job::Job,
};

/// A process's partial autocorrelations, marginal variance and mean.
type Parameters = (Vec<f64>, f64, f64);

/// `covary.series.likelihood.Likelihood`.
#[derive(FromPyObject)]
struct Model<'py> {
    columns: PyReadonlyArray2<'py, f64>,
    errors: Errors<'py>,
    count: f64,
    restricted: bool,
}

/// `covary.series.likelihood.Errors`.
#[derive(FromPyObject)]
struct Errors<'py> {
    kind: String,
    noise: PyReadonlyArray1<'py, f64>,
}

impl Model<'_> {
    fn likelihood(&self) -> PyResult<Likelihood<'_>> {
        let observed =
            Observed::new(table(&self.columns)?, self.errors.noise.as_slice()?).or_raise()?;
        let noise = match self.errors.kind.as_str() {
            "estimated" => Noise::Estimated,
            "known" => Noise::Known,
            _ => Noise::Absent,
        };
        Ok(Likelihood { observed, noise, count: self.count, restricted: self.restricted })
    }
}

/// A row for each point: the deviance, the scale, the two variances, β and β's information.
#[pyfunction]
fn values<'py>(job: Job, model: Model<'py>, points: PyReadonlyArray2<f64>) -> PyResult<Array<'py>> {
    let (py, likelihood, points) = (model.columns.py(), model.likelihood()?, points.as_array());
    let n_operations = model.columns.len() * (points.len() + points.nrows());
    let rows = job.run_sized(py, n_operations, |control| {
        control.map(0..points.nrows(), |i| {
            let point = points.row(i).to_vec();
            let (value, variances) =
                (likelihood.at(&point, control)?, likelihood.noise.variances(&point));
            let scalars = [value.deviance, value.scale, variances.0, variances.1];
            Ok([&scalars, value.beta.as_slice(), value.information.as_slice()].concat())
        })
    })?;
    array(py, rows.concat(), &[rows.len(), rows.first().map_or(0, Vec::len)])
}

/// The best point near `start`, its deviance and its two variances.
#[pyfunction]
fn maximise<'py>(
    job: Job,
    model: Model<'py>,
    start: PyReadonlyArray1<f64>,
    n_free: usize,
) -> PyResult<(Array<'py>, f64, (f64, f64))> {
    let (py, likelihood, start) =
        (model.columns.py(), model.likelihood()?, start.as_array().to_vec());
    let n_operations = 20 * model.columns.len() * (start.len() + 1).pow(2);
    let (point, deviance) =
        job.run_sized(py, n_operations, |control| likelihood.maximise(&start, n_free, control))?;
    let variances = likelihood.noise.variances(&point);
    Ok((array(py, point, &[start.len()])?, deviance, variances))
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

/// The log density of a centred series, under a process whose marginal variance is `variance`.
#[pyfunction]
fn log_density(
    job: Job,
    series: PyReadonlyArray1<f64>,
    noise: PyReadonlyArray1<f64>,
    partials: Vec<f64>,
    variance: f64,
) -> PyResult<f64> {
    let (py, series, noise) = (series.py(), series.as_slice()?, noise.as_slice()?);
    job.run_sized(py, series.len() * (partials.len() + 1), |control| {
        series::log_density(series, noise, &partials, variance, control)
    })
}

/// For each step ahead, the mean, its sd and the ends of an interval of `reach` sds on each side.
#[pyfunction]
fn forecast<'py>(
    job: Job,
    series: PyReadonlyArray1<'py, f64>,
    process: Parameters,
    steps: usize,
    reach: f64,
) -> PyResult<Array<'py>> {
    let (py, series, (partials, variance, mean)) = (series.py(), series.as_slice()?, process);
    let known = series::telling(series, partials.len());
    let rows =
        job.run_sized(py, (known.len() + steps) * (partials.len() + 1).pow(2), |control| {
            let ahead = series::forecast(known, &partials, mean, steps, control)?;
            let row = |(mean, share): (f64, f64)| {
                let sd = (share * variance).sqrt();
                [mean, sd, mean - reach * sd, mean + reach * sd]
            };
            Ok(ahead.into_iter().flat_map(row).collect())
        })?;
    array(py, rows, &[steps, 4])
}

/// Fills each row with a path.
#[pyfunction]
fn simulate(
    job: Job,
    mut paths: numpy::PyReadwriteArray2<f64>,
    process: Parameters,
    seed: u64,
) -> PyResult<()> {
    let (partials, variance, mean) = process;
    let (py, length) = (paths.py(), paths.shape()[1].max(1));
    let values = paths.as_slice_mut()?;
    job.run_sized(py, values.len() * (partials.len() + 1), |control| {
        let (process, mut rng) = (Process::new(&partials, variance)?, stream(seed, 0));
        values.chunks_mut(length).try_for_each(|path| {
            process.colour(path, || normal(&mut rng));
            path.iter_mut().for_each(|value| *value += mean);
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
    module.add_function(wrap_pyfunction!(values, module)?)?;
    module.add_function(wrap_pyfunction!(maximise, module)?)?;
    module.add_function(wrap_pyfunction!(predict, module)?)?;
    module.add_function(wrap_pyfunction!(log_density, module)?)?;
    module.add_function(wrap_pyfunction!(forecast, module)?)?;
    module.add_function(wrap_pyfunction!(simulate, module)?)?;
    module.add_function(wrap_pyfunction!(coefficients, module)?)
}
