//! `covary._core.random`: R's random stream.

use std::sync::{Mutex, PoisonError};

use covary_core::{
    random::r::{self, Law, RStream, Recycled, SampleKind},
    run::Control,
};
use numpy::{Element, PyArray1, PyArrayMethods, PyReadonlyArray1, PyReadwriteArray1};
use pyo3::{
    exceptions::PyValueError,
    prelude::*,
    types::{PyFloat, PyInt},
};

use crate::{convert::OrRaise, job::Job};

/// The draws made between two looks for Ctrl-C.
const BATCH: usize = 1 << 19;
/// Fewer draws take less time than releasing the GIL is worth.
const BRIEF: usize = 1 << 12;

#[pyclass(frozen, name = "RStream", module = "covary._core.random")]
pub struct Stream(Mutex<RStream>);

/// A parameter: one number, or a vector to recycle.
enum Parameter<'py> {
    One([f64; 1]),
    Many(PyReadonlyArray1<'py, f64>),
}

impl<'py> Parameter<'py> {
    /// None unless the value is a number, or a plain vector of some floats.
    fn new(value: &Bound<'py, PyAny>) -> PyResult<Option<Self>> {
        if value.is_instance_of::<PyFloat>() || value.is_instance_of::<PyInt>() {
            return Ok(Some(Self::One([value.extract()?])));
        }
        let Ok(array) = value.cast_exact::<PyArray1<f64>>() else { return Ok(None) };
        let many = Self::Many(array.try_readonly()?);
        Ok((!many.values().is_empty()).then_some(many))
    }

    fn values(&self) -> &[f64] {
        match self {
            Self::One(number) => number,
            Self::Many(array) => array.as_slice().unwrap_or_default(),
        }
    }
}

impl Stream {
    /// Lends the stream. `work` must not wait for the GIL.
    pub fn with<T>(&self, work: impl FnOnce(&mut RStream) -> T) -> T {
        work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn fill_floats<L: Law>(&self, given: Recycled, out: &Bound<PyAny>) -> PyResult<()> {
        self.fill_by::<L, f64>(given, out, |stream, start, out| given.fill::<L>(stream, start, out))
    }

    fn fill_counts<L: Law>(&self, given: Recycled, out: &Bound<PyAny>) -> PyResult<()> {
        self.fill_by::<L, i64>(given, out, |stream, start, out| {
            given.fill_counts::<L>(stream, start, out)
        })
    }

    fn fill_by<L: Law, T: Element>(
        &self,
        given: Recycled,
        out: &Bound<PyAny>,
        fill: impl Fn(&mut RStream, usize, &mut [T]) + Sync,
    ) -> PyResult<()> {
        let (py, mut out) = (out.py(), out.extract::<PyReadwriteArray1<T>>()?);
        let out = out.as_slice_mut()?;
        given.check::<L>(out.len()).or_raise()?;
        if out.len() < BRIEF {
            self.with(|stream| fill(stream, 0, out));
            return Ok(());
        }
        out.chunks_mut(BATCH).enumerate().try_for_each(|(i, batch)| {
            py.detach(|| self.with(|stream| fill(stream, i * BATCH, batch)));
            py.check_signals()
        })
    }

    fn pick(
        &self,
        py: Python,
        job: &Job,
        n_items: usize,
        mut out: PyReadwriteArray1<usize>,
        sample: impl FnOnce(&mut RStream, &mut [usize], &Control) -> covary_core::Result<()> + Send,
    ) -> PyResult<()> {
        let out = out.as_slice_mut()?;
        job.run_sized(py, out.len().max(n_items), |control| {
            self.with(|stream| sample(stream, out, control))?;
            out.iter_mut().for_each(|index| *index += 1);
            Ok(())
        })
    }
}

fn sample_kind(rounding: bool) -> SampleKind {
    if rounding { SampleKind::Rounding } else { SampleKind::Rejection }
}

#[pymethods]
impl Stream {
    #[new]
    fn new(seed: i32) -> Self {
        Self(Mutex::new(RStream::new(seed)))
    }

    fn __getnewargs__(&self) -> (i32,) {
        (0,)
    }

    fn __getstate__(&self) -> (Vec<u32>, usize, bool) {
        let stream = self.with(|stream| stream.clone());
        let (words, position) = stream.state();
        (words.to_vec(), position, stream.sample_kind == SampleKind::Rounding)
    }

    fn __setstate__(&self, state: ([u32; 624], usize, bool)) -> PyResult<()> {
        if state.0[1..].iter().all(|&word| word == 0) {
            return Err(PyValueError::new_err("the generator's state is all zeros"));
        }
        self.with(|stream| *stream = RStream::resume(state.0, state.1, sample_kind(state.2)));
        Ok(())
    }

    #[pyo3(signature = (seed, rounding=None))]
    fn restart(&self, seed: i32, rounding: Option<bool>) {
        self.with(|stream| {
            let kind = rounding.map_or(stream.sample_kind, sample_kind);
            *stream = RStream::new(seed);
            stream.sample_kind = kind;
        });
    }

    fn fill(
        &self,
        law: &str,
        first: &Bound<PyAny>,
        second: &Bound<PyAny>,
        out: &Bound<PyAny>,
    ) -> PyResult<bool> {
        let fill = match law {
            "beta" => Self::fill_floats::<r::Beta>,
            "binom" => Self::fill_counts::<r::Binomial>,
            "chisq" => Self::fill_floats::<r::ChiSquared>,
            "exp" => Self::fill_floats::<r::Exponential>,
            "gamma" => Self::fill_floats::<r::Gamma>,
            "norm" => Self::fill_floats::<r::Normal>,
            "noncentral" => Self::fill_floats::<r::NoncentralChiSquared>,
            "pois" => Self::fill_counts::<r::Poisson>,
            "t" => Self::fill_floats::<r::StudentT>,
            "unif" => Self::fill_floats::<r::Uniform>,
            _ => return Err(PyValueError::new_err(format!("there is no law {law:?}"))),
        };
        let (Some(first), Some(second)) = (Parameter::new(first)?, Parameter::new(second)?) else {
            return Ok(false);
        };
        fill(self, Recycled(first.values(), second.values()), out).map(|()| true)
    }

    fn sample(
        &self,
        job: Job,
        n: usize,
        replace: bool,
        hashed: bool,
        out: PyReadwriteArray1<usize>,
    ) -> PyResult<()> {
        let sample = match (replace, hashed) {
            (true, _) => RStream::sample_with_replacement,
            (false, true) => RStream::sample_by_rejection,
            (false, false) => RStream::sample_without_replacement,
        };
        self.pick(out.py(), &job, 0, out, |stream, out, control| sample(stream, n, out, control))
    }

    fn sample_weighted(
        &self,
        job: Job,
        weights: PyReadonlyArray1<f64>,
        replace: bool,
        out: PyReadwriteArray1<usize>,
    ) -> PyResult<()> {
        let weights = weights.as_slice()?;
        self.pick(out.py(), &job, weights.len(), out, |stream, out, control| {
            stream.sample_weighted(weights, replace, out, control)
        })
    }

    fn wishart(
        &self,
        job: Job,
        df: f64,
        root: PyReadonlyArray1<f64>,
        mut out: PyReadwriteArray1<f64>,
    ) -> PyResult<()> {
        let (py, root, out) = (out.py(), root.as_slice()?, out.as_slice_mut()?);
        job.run_sized(py, out.len() * root.len().isqrt(), |control| {
            self.with(|stream| stream.wishart(df, root, out, control))
        })
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Stream>()
}
