//! `covary._core.copula`: the normal and t laws, over arrays of any shape.

use covary_core::{
    copula::{self, Corners, normal, student},
    error::try_filled,
};
use numpy::{AllowTypeChange, PyArrayDyn, PyArrayLikeDyn, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::convert::{OrRaise, array};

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

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<StudentCdf>()?;
    module.add_class::<StudentQuantile>()?;
    module.add_function(wrap_pyfunction!(normal_cdf, module)?)?;
    module.add_function(wrap_pyfunction!(normal_quantile, module)?)?;
    module.add_function(wrap_pyfunction!(below_two, module)?)
}
