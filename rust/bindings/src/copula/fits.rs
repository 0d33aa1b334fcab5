//! Checks on pseudo-observations, and searches for one parameter.

use covary_core::{
    copula::{
        self, columns,
        search::{self, Spot},
    },
    data::Table,
    run::Control,
};
use pyo3::prelude::*;

use super::{
    functions::family_named,
    laws::{Student, law_of},
};
use crate::{
    convert::{Matrix, table},
    job::Job,
};

/// Runs work that passes over a table about once for each of its columns.
fn on_table<T: Send>(
    u: &Matrix,
    work: impl FnOnce(&Table, &Control) -> covary_core::Result<T> + Send,
) -> PyResult<T> {
    let rows = table(u)?;
    let size = rows.n_rows() * rows.n_columns().pow(2);
    Job::default().run_sized(u.py(), size, |control| work(&rows, control))
}

#[pyfunction]
fn degenerate_pair(u: Matrix) -> PyResult<Option<(usize, usize)>> {
    on_table(&u, columns::degenerate_pair)
}

#[pyfunction]
fn has_ties_over(u: Matrix, chance: f64) -> PyResult<bool> {
    on_table(&u, |u, control| columns::has_ties_over(u, chance, control))
}

#[pyfunction]
fn mean_correlation(u: Matrix) -> PyResult<f64> {
    on_table(&u, |u, _| Ok(columns::mean_correlation(u)))
}

#[pyfunction]
fn best_correlation(student: Option<&Student>, u: Matrix, start: f64) -> PyResult<Spot> {
    let law = law_of(student);
    on_table(&u, |u, control| copula::best_correlation(&law, u, start, control))
}

#[pyfunction]
fn likeliest_theta(family: &str, u: Matrix, guess: f64, low: f64, high: f64) -> PyResult<Spot> {
    let family = family_named(family)?;
    on_table(&u, |u, control| search::likeliest_theta(family, u, guess, [low, high], control))
}

#[pyfunction]
fn best_theta(height: &Bound<PyAny>, guess: f64, low: f64, high: f64) -> PyResult<Spot> {
    search::best_theta(|x| height.call1((x,))?.extract(), guess, [low, high])
}

#[pyfunction]
fn climb(height: &Bound<PyAny>, start: f64, low: f64, high: f64, step: f64) -> PyResult<Spot> {
    search::climb(|x| height.call1((x,))?.extract(), start, [low, high], step)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(degenerate_pair, module)?)?;
    module.add_function(wrap_pyfunction!(has_ties_over, module)?)?;
    module.add_function(wrap_pyfunction!(mean_correlation, module)?)?;
    module.add_function(wrap_pyfunction!(best_correlation, module)?)?;
    module.add_function(wrap_pyfunction!(likeliest_theta, module)?)?;
    module.add_function(wrap_pyfunction!(best_theta, module)?)?;
    module.add_function(wrap_pyfunction!(climb, module)?)
}
