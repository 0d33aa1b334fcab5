//! The normal and t laws, of one variable and of many.

use std::sync::Arc;

use covary_core::{
    copula::{self, Corners, Law, Orthant, normal},
    error::try_filled,
    random,
};
use numpy::{
    AllowTypeChange, PyArray2, PyArrayDyn, PyArrayLikeDyn, PyArrayMethods, PyReadonlyArray1,
    PyReadonlyArray2, PyReadonlyArray3,
};
use pyo3::prelude::*;

use crate::{
    convert::{OrRaise, array, table},
    job::Job,
};

pub type Array<'py> = Bound<'py, PyArrayDyn<f64>>;
pub type Numbers<'py> = PyArrayLikeDyn<'py, f64, AllowTypeChange>;
type Vector<'py> = PyReadonlyArray1<'py, f64>;

pub fn each<'py>(
    x: Numbers<'py>,
    work: impl Fn(&[f64], &mut [f64]) + Sync,
) -> PyResult<Array<'py>> {
    let view = x.as_array();
    let ordered = view.as_standard_layout();
    let values = ordered.as_slice().expect("the layout is standard");
    let mut out = try_filled(0.0, view.shape(), "the values").or_raise()?;
    x.py().detach(|| work(values, &mut out));
    array(x.py(), out, view.shape())
}

#[pyfunction]
fn normal_cdf(x: Numbers) -> PyResult<Array> {
    each(x, normal::cdf)
}

#[pyfunction]
fn normal_quantile(p: Numbers) -> PyResult<Array> {
    each(p, normal::quantile)
}

/// `n` rows, from a centre, a lower triangular root in C order, and a factor for each row or none.
#[pyfunction]
fn elliptical_draws<'py>(
    seed: u64,
    n: usize,
    centre: Vector<'py>,
    root: PyReadonlyArray2<'py, f64>,
    factors: Vector<'py>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (py, parts) = (root.py(), [centre.as_slice()?, root.as_slice()?, factors.as_slice()?]);
    let draws = PyArray2::zeros(py, [n, parts[0].len()], false);
    let mut borrowed = draws.readwrite();
    let out = borrowed.as_slice_mut()?;
    Job::default().run_sized(py, n * parts[1].len(), |control| {
        copula::elliptical_draws(&mut random::stream(seed, 0), parts, out, control)
    })?;
    Ok(draws)
}

/// The t law. It keeps the series that it works out, so one object should serve many calls.
#[pyclass(frozen, module = "covary._core.copula")]
pub struct Student(Arc<copula::Student>);

/// `None` stands for the normal law.
pub fn law_of(student: Option<&Student>) -> Law {
    student.map_or(Law::Normal, |student| Law::Student(student.0.clone()))
}

#[pymethods]
impl Student {
    #[new]
    fn new(df: f64) -> Self {
        Self(Arc::new(copula::Student::new(df)))
    }

    fn log_peak(&self, dim: usize) -> f64 {
        copula::Student::log_peak(self.0.df(), dim)
    }

    fn cdf<'py>(&self, x: Numbers<'py>) -> PyResult<Array<'py>> {
        each(x, one_by_one(|x| self.0.cdf(x, 0.0)))
    }

    /// P(X > exp(log_size)).
    fn tail<'py>(&self, log_size: Numbers<'py>) -> PyResult<Array<'py>> {
        each(log_size, one_by_one(|log_size| self.0.cdf(-1.0, log_size)))
    }

    /// The logarithm of each quantile's size.
    fn log_sizes<'py>(&self, p: Numbers<'py>) -> PyResult<Array<'py>> {
        each(p, |p, out| self.0.log_sizes(p, out))
    }
}

fn one_by_one(function: impl Fn(f64) -> f64 + Sync) -> impl Fn(&[f64], &mut [f64]) + Sync {
    move |x, out| out.iter_mut().zip(x).for_each(|(cell, &x)| *cell = function(x))
}

/// The matrices are (coordinate, point), in C order.
#[pyfunction]
fn below_two<'py>(
    df: f64,
    correlations: Vector<'py>,
    matrices: [PyReadonlyArray2<'py, f64>; 3],
) -> PyResult<Array<'py>> {
    let (py, correlations) = (correlations.py(), correlations.as_slice()?);
    let [chances, signs, log_sizes] = matrices.each_ref().map(|matrix| matrix.as_slice());
    let corners = Corners { chances: chances?, signs: signs?, log_sizes: log_sizes?, correlations };
    let shape = [corners.chances.len() / 2];
    let mut out = try_filled(0.0, &shape, "the chances").or_raise()?;
    py.detach(|| copula::below_two(df, &corners, &mut out)).or_raise()?;
    array(py, out, &shape)
}

/// For each row's Cholesky factor and limits, in C order: the chance of them all given the first.
#[pyfunction]
fn below_many<'py>(
    job: Job,
    factors: PyReadonlyArray3<'py, f64>,
    limits: [PyReadonlyArray2<'py, f64>; 2],
    points: PyReadonlyArray2<'py, f64>,
    log_mixing: Vector<'py>,
) -> PyResult<Array<'py>> {
    let (py, points, log_mixing) = (factors.py(), table(&points)?, log_mixing.as_slice()?);
    let (dim, factors) = (points.n_columns().max(1), factors.as_slice()?);
    let limits = limits[0].as_slice()?.chunks(dim).zip(limits[1].as_slice()?.chunks(dim));
    let rows = factors.chunks(dim * dim).zip(limits);
    let orthants = rows.map(|(factor, (signs, log_sizes))| Orthant { factor, signs, log_sizes });
    let chances: Vec<_> = job.run_sized(py, factors.len() * points.n_rows(), |control| {
        orthants.map(|orthant| orthant.given_first(&points, log_mixing, control)).collect()
    })?;
    let shape = [chances.len()];
    array(py, chances, &shape)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Student>()?;
    module.add_function(wrap_pyfunction!(normal_cdf, module)?)?;
    module.add_function(wrap_pyfunction!(normal_quantile, module)?)?;
    module.add_function(wrap_pyfunction!(elliptical_draws, module)?)?;
    module.add_function(wrap_pyfunction!(below_two, module)?)?;
    module.add_function(wrap_pyfunction!(below_many, module)?)
}
