//! Copulas that are prepared once, and then evaluated at points.

use covary_core::{
    copula::{self, Copula, Family, Function, measures},
    data::Table,
    error::try_filled,
    run::Control,
};
use numpy::{
    PyArray1, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods,
    ndarray::{Array2, ArrayView2, ShapeBuilder},
};
use pyo3::{exceptions::PyValueError, prelude::*};

use super::laws::{Array, Numbers, Student, each, law_of};
use crate::{
    convert::{OrRaise, table},
    job::Job,
};

/// So few numbers are quicker to copy in and out, with the GIL held, than to lend to a job.
const FEW: usize = 16;

pub fn family_named(name: &str) -> PyResult<Family> {
    match name {
        "Gumbel" => Ok(Family::Gumbel),
        "Clayton" => Ok(Family::Clayton),
        "Frank" => Ok(Family::Frank),
        "Joe" => Ok(Family::Joe),
        "AliMikhailHaq" => Ok(Family::AliMikhailHaq),
        _ => Err(PyValueError::new_err(format!("no family is named {name}"))),
    }
}

/// A method of `covary.Copula`. Its inverse transform keeps `n_known` coordinates.
fn function_named(name: &str, n_known: usize) -> PyResult<Function> {
    match name {
        "logpdf" => Ok(Function::LogPdf),
        "pdf" => Ok(Function::Pdf),
        "cdf" => Ok(Function::Cdf),
        "rosenblatt" => Ok(Function::Rosenblatt),
        "inverse_rosenblatt" => Ok(Function::Extend(n_known)),
        _ => Err(PyValueError::new_err(format!("no function is named {name}"))),
    }
}

/// The points, if they are a plain matrix in Fortran order with `dim` columns.
fn plain<'a, 'py>(
    points: &'a Bound<'py, PyAny>,
    dim: usize,
) -> Option<&'a Bound<'py, PyArray2<f64>>> {
    let matrix = points.cast_exact::<PyArray2<f64>>().ok()?;
    (matrix.shape()[1] == dim && matrix.is_fortran_contiguous()).then_some(matrix)
}

fn are_inside(values: &[f64]) -> bool {
    values.iter().fold(true, |all, u| all & (0.0..=1.0).contains(u))
}

/// Whether this is a plain matrix in Fortran order of points in the unit cube of `dim` variables.
#[pyfunction]
fn are_ready(points: &Bound<PyAny>, dim: usize) -> bool {
    let matrix = plain(points, dim).and_then(|matrix| matrix.try_readonly().ok());
    matrix.is_some_and(|matrix| matrix.as_slice().is_ok_and(are_inside))
}

fn evaluate<'py>(
    copula: &(impl Copula + Sync),
    function: Function,
    points: &PyReadonlyArray2<'py, f64>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, rows, n, dim) = (points.py(), table(points)?, points.shape()[0], copula.dim());
    let mut out = try_filled(0.0, &[n, function.width(dim)], "the values").or_raise()?;
    let work = |control: &Control| copula.evaluate(function, &rows, &mut out, control);
    // A number in a far tail can take a hundred times as long as most.
    Job::default().run_sized(py, 8 * n * dim * dim, work)?;
    if !function.is_transform() {
        return Ok(PyArray1::from_vec(py, out).into_any());
    }
    let matrix = Array2::from_shape_vec((n, dim).f(), out).expect("the sizes agree");
    Ok(PyArray2::from_owned_array(py, matrix).into_any())
}

fn if_ready<'py>(
    copula: &(impl Copula + Sync),
    function: Function,
    points: &Bound<'py, PyAny>,
) -> PyResult<Option<Bound<'py, PyAny>>> {
    let (py, dim, mut out) = (points.py(), copula.dim(), [0.0; FEW]);
    let Some(matrix) = plain(points, dim) else { return Ok(None) };
    if matrix.len() > FEW {
        let ready = are_ready(points, dim).then(|| matrix.readonly());
        return ready.map(|points| evaluate(copula, function, &points)).transpose();
    }
    let Some(values) = matrix.to_vec().ok().filter(|u| are_inside(u)) else { return Ok(None) };
    let n = matrix.shape()[0];
    let (rows, out) =
        (Table::new(&values, n, dim).or_raise()?, &mut out[..n * function.width(dim)]);
    copula.evaluate(function, &rows, out, &Control::default()).or_raise()?;
    if !function.is_transform() {
        return Ok(Some(PyArray1::from_slice(py, out).into_any()));
    }
    let matrix = ArrayView2::from_shape((n, dim).f(), out).expect("the sizes agree");
    Ok(Some(PyArray2::from_array(py, &matrix).into_any()))
}

/// An array that its owner may edit in place, and what it held.
struct Watched(Py<PyArray1<f64>>, Vec<f64>);

impl Watched {
    /// `None` for anything but a contiguous vector of floats.
    fn new(source: &Bound<PyAny>) -> Option<Self> {
        let array = source.cast::<PyArray1<f64>>().ok()?;
        Some(Self(array.clone().unbind(), array.to_vec().ok()?))
    }

    fn is_unchanged(&self, py: Python) -> bool {
        self.0.bind(py).to_vec().is_ok_and(|values| values == self.1)
    }
}

/// A class for a copula, with the methods that all share and then its own.
macro_rules! copula_class {
    ($name:ident $(($extra:ty))?, { $($own:tt)* }) => {
        #[pyclass(frozen, module = "covary._core.copula")]
        struct $name(copula::$name $(, $extra)?);

        #[pymethods]
        impl $name {
            /// At points that the caller has checked.
            fn evaluate<'py>(
                &self,
                name: &str,
                points: PyReadonlyArray2<'py, f64>,
                n_known: usize,
            ) -> PyResult<Bound<'py, PyAny>> {
                evaluate(&self.0, function_named(name, n_known)?, &points)
            }

            /// At anything; `None` unless the points are ready, and the copula is current and has
            /// this function.
            fn if_ready<'py>(
                &self,
                name: &str,
                points: &Bound<'py, PyAny>,
            ) -> PyResult<Option<Bound<'py, PyAny>>> {
                match function_named(name, 1)? {
                    _ if !self.is_current(points.py()) => Ok(None),
                    Function::Cdf if !self.0.has_cdf() => Ok(None),
                    function => if_ready(&self.0, function, points),
                }
            }

            $($own)*
        }
    };
}

copula_class!(Generator, {
    #[new]
    fn new(family: &str, theta: f64, dim: usize) -> PyResult<Self> {
        Ok(Self(copula::Generator::new(family_named(family)?, theta, dim)))
    }

    fn is_current(&self, _py: Python) -> bool {
        true
    }

    fn value<'py>(&self, log_t: Numbers<'py>) -> PyResult<Array<'py>> {
        each(log_t, |x, out| self.0.values(x, out))
    }

    fn log_inverse<'py>(&self, u: Numbers<'py>) -> PyResult<Array<'py>> {
        each(u, |x, out| self.0.log_inverses(x, out))
    }
});

copula_class!(Elliptical(Option<Watched>), {
    /// `source` is the array from which the Cholesky factor was made.
    #[new]
    fn new(
        student: Option<&Student>,
        factor: PyReadonlyArray2<f64>,
        source: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let (cells, dim) = (factor.as_array().iter().copied().collect(), factor.shape()[0]);
        let copula = copula::Elliptical::new(law_of(student), cells, dim).or_raise()?;
        Ok(Self(copula, Watched::new(source)))
    }

    /// Whether the source is sure to be as it was.
    fn is_current(&self, py: Python) -> bool {
        self.1.as_ref().is_some_and(|source| source.is_unchanged(py))
    }
});

#[pyfunction]
fn frank_tau(theta: f64) -> f64 {
    measures::frank_tau(theta)
}

#[pyfunction]
fn frank_rho(theta: f64) -> f64 {
    measures::frank_rho(theta)
}

#[pyfunction]
fn clayton_rho(theta: f64) -> f64 {
    measures::clayton_rho(theta)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Generator>()?;
    module.add_class::<Elliptical>()?;
    module.add_function(wrap_pyfunction!(are_ready, module)?)?;
    module.add_function(wrap_pyfunction!(frank_tau, module)?)?;
    module.add_function(wrap_pyfunction!(frank_rho, module)?)?;
    module.add_function(wrap_pyfunction!(clayton_rho, module)?)
}
