//! `covary._core.copula`: Archimedean copulas, and the normal and t laws.

use covary_core::{
    copula::{self, Corners, Family, Function, Orthant, normal, student},
    error::try_filled,
};
use numpy::{
    AllowTypeChange, PyArray2, PyArrayDyn, PyArrayLikeDyn, PyArrayMethods, PyReadonlyArray1,
    PyReadonlyArray2, PyReadonlyArray3, PyUntypedArrayMethods,
    ndarray::{Array2, ShapeBuilder},
};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::{
    convert::{OrRaise, array, table},
    job::Job,
};

type Array<'py> = Bound<'py, PyArrayDyn<f64>>;
type Numbers<'py> = PyArrayLikeDyn<'py, f64, AllowTypeChange>;
type Vector<'py> = PyReadonlyArray1<'py, f64>;

fn each<'py>(x: Numbers<'py>, work: impl Fn(&[f64], &mut [f64]) + Sync) -> PyResult<Array<'py>> {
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

/// A class for a table of series, which is called as the function that it stands for.
macro_rules! tabled {
    ($name:ident, $table:ty) => {
        #[pyclass(frozen, module = "covary._core.copula")]
        struct $name($table);

        #[pymethods]
        impl $name {
            #[new]
            fn new(df: f64, values: Vector, densities: Vector) -> PyResult<Self> {
                <$table>::new(df, values.as_slice()?, densities.as_slice()?).map(Self).or_raise()
            }

            #[staticmethod]
            fn knots(py: Python) -> PyResult<Array> {
                let knots = <$table>::knots();
                let shape = [knots.len()];
                array(py, knots, &shape)
            }

            fn __call__<'py>(&self, x: Numbers<'py>) -> PyResult<Array<'py>> {
                each(x, |x, out| self.0.at(x, out))
            }
        }
    };
}
tabled!(StudentCdf, student::Cdf);
tabled!(StudentQuantile, student::Quantile);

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

#[pyfunction]
fn best_correlation(
    df: f64,
    points: PyReadonlyArray2<f64>,
    log_scales: Vector,
    start: f64,
) -> PyResult<f64> {
    let (py, points, log_scales) = (points.py(), points.as_slice()?, log_scales.as_slice()?);
    py.detach(|| copula::best_correlation(df, points, log_scales, start)).or_raise()
}

/// Whether this is a plain matrix in Fortran order of points in the unit cube of `dim` variables.
#[pyfunction]
fn are_ready(points: &Bound<PyAny>, dim: usize) -> bool {
    let Ok(matrix) = points.cast_exact::<PyArray2<f64>>() else { return false };
    let inside = |values: &[f64]| values.iter().fold(true, |all, u| all & (0.0..=1.0).contains(u));
    matrix.shape()[1] == dim
        && matrix.is_fortran_contiguous()
        && matrix.try_readonly().is_ok_and(|matrix| matrix.as_slice().is_ok_and(inside))
}

#[pyclass(frozen, module = "covary._core.copula")]
struct Generator(copula::Generator);

#[pymethods]
impl Generator {
    #[new]
    fn new(family: &str, theta: f64, dim: usize) -> PyResult<Self> {
        let family = match family {
            "Gumbel" => Family::Gumbel,
            "Clayton" => Family::Clayton,
            "Frank" => Family::Frank,
            "Joe" => Family::Joe,
            "AliMikhailHaq" => Family::AliMikhailHaq,
            _ => return Err(PyValueError::new_err(format!("no family is named {family}"))),
        };
        Ok(Self(copula::Generator::new(family, theta, dim)))
    }

    fn value<'py>(&self, log_t: Numbers<'py>) -> PyResult<Array<'py>> {
        each(log_t, |x, out| self.0.values(x, out))
    }

    fn log_inverse<'py>(&self, u: Numbers<'py>) -> PyResult<Array<'py>> {
        each(u, |x, out| self.0.log_inverses(x, out))
    }

    /// A method of `covary.Copula`. Its inverse transform keeps `n_known` coordinates.
    #[pyo3(signature = (job, name, points, n_known = 1))]
    fn evaluate<'py>(
        &self,
        job: Job,
        name: &str,
        points: PyReadonlyArray2<'py, f64>,
        n_known: usize,
    ) -> PyResult<Array<'py>> {
        let function = match name {
            "logpdf" => Function::LogPdf,
            "pdf" => Function::Pdf,
            "cdf" => Function::Cdf,
            "rosenblatt" => Function::Rosenblatt,
            "inverse_rosenblatt" => Function::Extend(n_known),
            _ => return Err(PyValueError::new_err(format!("no function is named {name}"))),
        };
        let (py, rows, (n, dim)) =
            (points.py(), table(&points)?, (points.shape()[0], points.shape()[1]));
        let width = if function.is_transform() { dim } else { 1 };
        let mut out = try_filled(0.0, &[n, width], "the values").or_raise()?;
        job.run_sized(py, n * dim * width, |control| {
            self.0.evaluate(function, &rows, &mut out, control)
        })?;
        if !function.is_transform() {
            return Ok(numpy::PyArray1::from_vec(py, out).to_dyn().clone());
        }
        let matrix = Array2::from_shape_vec((n, dim).f(), out).expect("the sizes agree");
        Ok(PyArray2::from_owned_array(py, matrix).to_dyn().clone())
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(below_many, module)?)?;
    module.add_function(wrap_pyfunction!(best_correlation, module)?)?;
    module.add_class::<Generator>()?;
    module.add_function(wrap_pyfunction!(are_ready, module)?)?;
    module.add_class::<StudentCdf>()?;
    module.add_class::<StudentQuantile>()?;
    module.add_function(wrap_pyfunction!(normal_cdf, module)?)?;
    module.add_function(wrap_pyfunction!(normal_quantile, module)?)?;
    module.add_function(wrap_pyfunction!(below_two, module)?)
}
