//! `covary._core.sampler`: tree models, run whole or a step at a time.

mod parts;
mod stepwise;
mod traces;

use std::sync::Arc;

use covary_core::{
    data::Features,
    model::{Data, Model},
};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::{
    convert,
    job::{Chains, Job},
};

/// `covary.sampler.Data`.
#[derive(FromPyObject)]
struct Arrays<'py> {
    #[pyo3(attribute("X"))]
    x: PyReadonlyArray2<'py, f64>,
    n_levels: Vec<u32>,
    max_bins: usize,
    y: PyReadonlyArray2<'py, f64>,
    weights: Option<PyReadonlyArray1<'py, f64>>,
}

impl Arrays<'_> {
    fn read(&self, py: Python, job: &Job) -> PyResult<Data> {
        let (table, n_levels, max_bins) = (convert::table(&self.x)?, &self.n_levels, self.max_bins);
        let size = 20 * table.n_rows() * table.n_columns();
        let features =
            job.run_sized(py, size, |control| Features::new(table, n_levels, max_bins, control))?;
        let weights = self.weights.as_ref().map(|weights| weights.as_array().to_vec());
        Ok(Data { features: Arc::new(features), outcomes: parts::columns(&self.y), weights })
    }
}

/// One trace for each of the chains `numbers`. `starts` has a draw for every chain of the fit.
#[pyfunction]
fn run(
    job: Job,
    chains: Chains,
    numbers: Vec<usize>,
    data: Arrays,
    parts: Vec<Bound<PyAny>>,
    n_grow: usize,
    starts: Option<Bound<PyAny>>,
) -> PyResult<Vec<Py<PyAny>>> {
    let py = data.x.py();
    let data = data.read(py, &job)?;
    let parts = parts.into_iter().map(|part| parts::read(part, data.features.columns().len()));
    let parts = parts.collect::<PyResult<_>>()?;
    let start =
        |number| starts.as_ref().map(|all| traces::from_python(&all.get_item(number)?)).transpose();
    let tasks = numbers.into_iter().map(|number| Ok((number as u64, start(number)?)));
    let tasks = tasks.collect::<PyResult<Vec<_>>>()?;
    let model = Model { data, parts, n_grow, seed: chains.seed, schedule: chains.schedule() };
    let traces = job.run(py, |control| {
        control.map(tasks, |(number, start)| model.run(number, start.as_ref(), control))
    })?;
    traces.into_iter().map(|trace| traces::to_python(py, trace)).collect()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(run, module)?)?;
    module.add_class::<stepwise::State>()?;
    module.add_class::<stepwise::Step>()
}
