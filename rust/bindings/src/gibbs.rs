//! `covary._core.gibbs`: each sampler returns one flat array of draws for each chain.

use covary_core::{
    Result, ensure,
    gibbs::{
        Sampler,
        linear::{ErrorVariance, Spectrum},
        logistic::{Likelihood, Posterior, SplitHmc},
        missing::{self, Augmentation, Copula, Incomplete, Ranked},
        pace::{Pace, Watched},
        predict::Plane,
        sample,
        sparse::{Gram, Prior, SpikeSlab},
        sur::{Equations, Separate, Shared, Sur},
    },
    random::{Rng, stream},
    run::Control,
};
use nalgebra::DMatrix;
use numpy::{Element, IntoPyArray, PyArray1, PyReadwriteArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::{
    convert::{Matrix, Numbers, OrRaise, table},
    job::{Chains, Job},
};

type Draws<'py, T = f64> = PyResult<Vec<Bound<'py, PyArray1<T>>>>;

/// Runs the chains in `numbers`, each from its own stream and its own `start`.
fn run_chains<S: Sampler<Value: Send>>(
    control: &Control,
    chains: &Chains,
    numbers: Vec<u64>,
    start: impl Fn(&mut Rng) -> Result<S> + Sync,
) -> Result<Vec<Vec<S::Value>>> {
    control.map(numbers, |number| {
        let mut rng = stream(chains.seed, number);
        sample(start(&mut rng)?, rng, chains.schedule(), control)
    })
}

/// Whether the warm-up and the thinning may grow, and the first spacing: see [`Pace`].
type Open = (bool, bool, usize);
/// For each chain, its draws and whether it never mixed.
type Paced<'py, T = f64> = PyResult<Vec<(Bound<'py, PyArray1<T>>, bool)>>;

/// As [`run_chains`], for as long as each chain finds that it needs.
fn run_paced<S: Watched<Value: Send>>(
    control: &Control,
    chains: &Chains,
    numbers: Vec<u64>,
    (open_warmup, open_thin, spacing): Open,
    start: impl Fn(&mut Rng) -> Result<S> + Sync,
) -> Result<Vec<(Vec<S::Value>, bool)>> {
    let pace = Pace { open_warmup, open_thin, spacing };
    control.map(numbers, |number| {
        let mut rng = stream(chains.seed, number);
        pace.sample(start(&mut rng)?, rng, chains.schedule(), control)
    })
}

fn arrays<T: Element>(py: Python<'_>, draws: Vec<Vec<T>>) -> Vec<Bound<'_, PyArray1<T>>> {
    draws.into_iter().map(|chain| chain.into_pyarray(py)).collect()
}

fn owned(matrix: &Matrix) -> DMatrix<f64> {
    let view = matrix.as_array();
    DMatrix::from_fn(view.nrows(), view.ncols(), |i, j| view[(i, j)])
}

/// The fields of [`Spectrum`], in order.
#[derive(FromPyObject)]
struct SpectrumParts<'py>(Numbers<'py>, Matrix<'py>, Matrix<'py>, f64);

impl SpectrumParts<'_> {
    fn read(&self) -> PyResult<Spectrum> {
        let spectrum = Spectrum {
            singular: self.0.as_array().to_vec(),
            projected: owned(&self.1),
            leftover: owned(&self.2),
            n_rows: self.3,
        };
        spectrum.check().or_raise()?;
        Ok(spectrum)
    }
}

#[pyfunction]
fn error_variance<'py>(
    py: Python<'py>,
    job: Job,
    chains: Chains,
    numbers: Vec<u64>,
    spectrum: SpectrumParts,
    rate: f64,
) -> Draws<'py> {
    let data = spectrum.read()?;
    let start = |_: &mut Rng| ErrorVariance::new(&data, rate);
    Ok(arrays(py, job.run(py, |control| run_chains(control, &chains, numbers, start))?))
}

#[pyfunction]
fn error_covariance<'py>(
    py: Python<'py>,
    job: Job,
    chains: Chains,
    numbers: Vec<u64>,
    spectrum: SpectrumParts,
) -> Draws<'py> {
    let data = spectrum.read()?;
    let start = |_: &mut Rng| Ok(Sur::new(Shared(&data)));
    Ok(arrays(py, job.run(py, |control| run_chains(control, &chains, numbers, start))?))
}

#[pyfunction]
fn separate_equations<'py>(
    py: Python<'py>,
    job: Job,
    chains: Chains,
    numbers: Vec<u64>,
    equations: (Matrix, Matrix, Vec<usize>, f64),
) -> Draws<'py> {
    let (x, y, outcome_of, n_rows) = equations;
    let (x, y) = (owned(&x), owned(&y));
    let draws = job.run(py, |control| {
        let data = Equations::new(x, y, outcome_of, n_rows)?;
        run_chains(control, &chains, numbers, |_| Ok(Sur::new(Separate::new(&data))))
    })?;
    Ok(arrays(py, draws))
}

#[pyfunction]
fn logistic<'py>(
    py: Python<'py>,
    job: Job,
    chains: Chains,
    numbers: Vec<u64>,
    rows: (Matrix, Numbers, Numbers, Numbers),
    prior: (Vec<f64>, Vec<f64>),
) -> Draws<'py> {
    let (x, offset) = (table(&rows.0)?, rows.1.as_slice()?);
    let (successes, failures) = (rows.2.as_slice()?, rows.3.as_slice()?);
    let draws = job.run(py, |control| {
        let likelihood = Likelihood::new(x, offset, successes, failures)?;
        let posterior = Posterior::new(likelihood, prior.0, prior.1)?;
        let n_warmup = chains.schedule().n_warmup;
        run_chains(control, &chains, numbers, |_| Ok(SplitHmc::new(&posterior, n_warmup)))
    })?;
    Ok(arrays(py, draws))
}

#[pyfunction]
fn spike_slab<'py>(
    py: Python<'py>,
    job: Job,
    chains: Chains,
    numbers: Vec<u64>,
    data: (Matrix, Vec<f64>, f64),
    prior: (f64, Option<f64>),
) -> Draws<'py> {
    let (transposed, y, dof) = (table(&data.0)?, &data.1, data.2);
    let prior = Prior { slab_sd: prior.0, inclusion: prior.1 };
    let draws = job.run(py, |control| {
        let gram = Gram::new(transposed, y, dof)?;
        run_chains(control, &chains, numbers, |_| Ok(SpikeSlab::new(&gram, prior)))
    })?;
    Ok(arrays(py, draws))
}

#[pyfunction]
fn normal_moments<'py>(
    py: Python<'py>,
    job: Job,
    chains: Chains,
    numbers: Vec<u64>,
    open: Open,
    values: Matrix,
) -> Paced<'py> {
    let values = table(&values)?;
    let draws = job.run(py, |control| {
        let data = Incomplete::new(values, control)?;
        run_paced(control, &chains, numbers, open, |_| Ok(Augmentation::new(&data)))
    })?;
    Ok(draws.into_iter().map(|(draws, stuck)| (draws.into_pyarray(py), stuck)).collect())
}

#[pyfunction]
fn normal_cells<'py>(
    py: Python<'py>,
    job: Job,
    values: Matrix,
    parameters: Matrix,
    seed: u64,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (values, parameters) = (table(&values)?, table(&parameters)?);
    let cells = job.run(py, |control| missing::draw_cells(values, parameters, seed, control))?;
    Ok(cells.into_pyarray(py))
}

#[pyfunction]
fn copula_cells<'py>(
    py: Python<'py>,
    job: Job,
    chains: Chains,
    numbers: Vec<u64>,
    open: Open,
    values: Matrix,
    n_ranked: usize,
) -> Paced<'py, f32> {
    let values = table(&values)?;
    let draws = job.run(py, |control| {
        let data = Ranked::new(values, n_ranked, control)?;
        run_paced(control, &chains, numbers, open, |rng| Copula::new(&data, rng, control))
    })?;
    Ok(draws.into_iter().map(|(draws, stuck)| (draws.into_pyarray(py), stuck)).collect())
}

/// Writes a linear function of each row of `terms`, which may be contiguous in either order.
#[pyfunction]
fn plane(
    terms: Matrix,
    level: f64,
    centre: Numbers,
    slopes: Numbers,
    mut heights: PyReadwriteArray1<f64>,
) -> PyResult<()> {
    let plane = Plane { level, centre: centre.as_slice()?, slopes: slopes.as_slice()? };
    let (values, heights, shape) = (terms.as_slice()?, heights.as_slice_mut()?, terms.shape());
    let by_columns = terms.is_fortran_contiguous() && shape[0] > 1;
    let work = || {
        let fits = shape == [heights.len(), plane.slopes.len()] && shape[1] == plane.centre.len();
        ensure!(fits && shape[1] > 0, "the terms and their slopes differ in number");
        match by_columns {
            true => plane.at_columns(values, heights),
            false => plane.at_rows(values, heights),
        }
        Ok(())
    };
    terms.py().detach(work).or_raise()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(plane, module)?)?;
    module.add_function(wrap_pyfunction!(error_variance, module)?)?;
    module.add_function(wrap_pyfunction!(error_covariance, module)?)?;
    module.add_function(wrap_pyfunction!(separate_equations, module)?)?;
    module.add_function(wrap_pyfunction!(logistic, module)?)?;
    module.add_function(wrap_pyfunction!(spike_slab, module)?)?;
    module.add_function(wrap_pyfunction!(normal_moments, module)?)?;
    module.add_function(wrap_pyfunction!(normal_cells, module)?)?;
    module.add_function(wrap_pyfunction!(copula_cells, module)?)
}
