//! Arrays and errors, between Python and the kernel.

use covary_core::{
    Error,
    data::{Strided, Table},
};
use numpy::{
    Element, IntoPyArray, PyArray1, PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2,
    PyUntypedArrayMethods,
};
use pyo3::{exceptions::*, prelude::*};

/// What Python passes in.
pub type Numbers<'py, T = f64> = PyReadonlyArray1<'py, T>;
pub type Matrix<'py> = PyReadonlyArray2<'py, f64>;
/// What it gets back.
pub type Vector<'py, T = f64> = Bound<'py, PyArray1<T>>;
pub type Array<'py, T = f64> = Bound<'py, PyArrayDyn<T>>;

/// Turns the kernel's errors into Python's.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for covary_core::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| {
            let message = error.to_string();
            match error {
                Error::Invalid(_) => PyValueError::new_err(message),
                Error::Numerical(_) => PyFloatingPointError::new_err(message),
                Error::Memory { .. } => PyMemoryError::new_err(message),
                Error::System(_) => PyOSError::new_err(message),
                Error::Cancelled => PyKeyboardInterrupt::new_err(message),
            }
        })
    }
}

/// Borrows a Fortran-ordered matrix.
pub fn table<'a>(matrix: &'a PyReadonlyArray2<f64>) -> PyResult<Table<'a>> {
    if !matrix.is_fortran_contiguous() {
        return Err(PyValueError::new_err("the kernel reads matrices in Fortran order"));
    }
    Table::new(matrix.as_slice()?, matrix.shape()[0], matrix.shape()[1]).or_raise()
}

/// Borrows a matrix in Fortran or C order.
pub fn strided<'a>(matrix: &'a PyReadonlyArray2<f64>) -> PyResult<Strided<'a>> {
    if matrix.is_fortran_contiguous() {
        return table(matrix).map(Strided::from);
    }
    let turned = Table::new(matrix.as_slice()?, matrix.shape()[1], matrix.shape()[0]);
    Ok(Strided::from(turned.or_raise()?).transposed())
}

/// Hands a buffer to numpy, without a copy, as a C-ordered array.
pub fn array<'py, T: Element>(
    py: Python<'py>,
    values: Vec<T>,
    shape: &[usize],
) -> PyResult<Bound<'py, PyArrayDyn<T>>> {
    values.into_pyarray(py).reshape(shape)
}
