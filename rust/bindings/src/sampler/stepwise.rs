//! One chain, stepped from Python.

use covary_core::{
    model::{self, Trace},
    random::stream,
};
use numpy::{PyArrayDyn, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::{exceptions::PyValueError, prelude::*};

use super::{Arrays, parts, traces};
use crate::{
    convert::{self, OrRaise},
    job::Job,
};

#[pyclass(module = "covary._core.sampler")]
pub struct State(model::State);

#[pymethods]
impl State {
    #[new]
    fn new(py: Python, job: Job, data: Arrays, seed: u64, chain: u64) -> PyResult<Self> {
        model::State::new(&data.read(py, &job)?, stream(seed, chain)).or_raise().map(Self)
    }

    /// (outcome, row).
    fn residuals<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        convert::array(py, self.0.residuals.concat(), &[self.0.n_outcomes(), self.0.n_rows()])
    }

    fn set_residuals(&mut self, residuals: PyReadonlyArray2<f64>) -> PyResult<()> {
        let residuals = parts::columns(&residuals);
        self.0.check_columns("residuals", &residuals).or_raise()?;
        if residuals.len() != self.0.n_outcomes() {
            return Err(PyValueError::new_err("residuals must have one column for each outcome"));
        }
        self.0.residuals = residuals;
        Ok(())
    }

    fn error_cov<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        convert::array(py, self.0.covariance().as_slice().to_vec(), &[self.0.n_outcomes(); 2])
    }

    fn set_error_cov(&mut self, covariance: PyReadonlyArray2<f64>) -> PyResult<()> {
        self.0.set_covariance(parts::matrix(&covariance)).or_raise()
    }

    fn weights<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDyn<f64>>> {
        let n_rows = self.0.n_rows();
        convert::array(
            py,
            self.0.weights().map_or_else(|| vec![1.0; n_rows], <[f64]>::to_vec),
            &[n_rows],
        )
    }

    fn set_weights(&mut self, weights: Option<PyReadonlyArray1<f64>>) -> PyResult<()> {
        self.0.set_given_weights(weights.map(|weights| weights.as_array().to_vec())).or_raise()
    }
}

#[pyclass(module = "covary._core.sampler")]
pub struct Step {
    step: Box<dyn model::Step>,
    state: Py<State>,
    trace: Trace,
}

#[pymethods]
impl Step {
    #[new]
    fn new(state: Bound<State>, part: Bound<PyAny>) -> PyResult<Self> {
        let part = parts::read(part, state.try_borrow()?.0.features.columns().len())?;
        let step = part.build(&mut state.try_borrow_mut()?.0).or_raise()?;
        Ok(Self { step, state: state.unbind(), trace: Trace::default() })
    }

    fn update(&mut self, py: Python, job: Job, grow: bool) -> PyResult<()> {
        let state = &mut self.state.try_borrow_mut(py)?.0;
        state.growing = grow;
        let size = state.n_rows() * if grow { 200 * state.features.columns().len() } else { 10 };
        job.run_sized(py, size, |control| self.step.update(state, control))
    }

    fn record(&mut self, py: Python) -> PyResult<()> {
        self.step.record(&self.state.try_borrow(py)?.0, &mut self.trace).or_raise()
    }

    fn recorded(&self, py: Python) -> PyResult<Py<PyAny>> {
        traces::to_python(py, self.trace.clone())
    }

    fn current(&self, py: Python) -> PyResult<Py<PyAny>> {
        let mut trace = Trace::default();
        self.step.record(&self.state.try_borrow(py)?.0, &mut trace).or_raise()?;
        traces::to_python(py, trace)
    }

    fn restore(&mut self, draw: Bound<PyAny>) -> PyResult<()> {
        let state = &mut self.state.try_borrow_mut(draw.py())?.0;
        self.step.restore(state, &traces::from_python(&draw)?).or_raise()
    }
}
