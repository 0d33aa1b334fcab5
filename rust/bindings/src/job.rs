//! Runs kernel work without the GIL, while the calling thread watches for Ctrl-C.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use covary_core::run::{Control, Schedule};
use pyo3::prelude::*;

use crate::convert::OrRaise;

const POLL: Duration = Duration::from_millis(50);

/// `covary._run.Job`: the threads to use, and a callable that is told the units of work done.
#[derive(Default, FromPyObject)]
pub struct Job {
    n_threads: usize,
    report: Option<Py<PyAny>>,
}

impl Job {
    /// Runs `work` on another thread. If a signal handler or `report` raises, cancels it and raises that.
    pub fn run<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Control) -> covary_core::Result<T> + Send,
    ) -> PyResult<T> {
        let control = &Control::new(self.n_threads);
        py.detach(|| {
            thread::scope(|scope| {
                let (running, finished) = mpsc::channel::<()>();
                let worker = thread::Builder::new().spawn_scoped(scope, move || {
                    let _running = running;
                    work(control)
                })?;
                while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    Python::attach(|py| self.poll(py, control))
                        .inspect_err(|_| control.cancel())?;
                }
                worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).or_raise()
            })
        })
    }

    /// As [`Self::run`], but stays on this thread if the work is about `n_operations` and so brief
    /// that starting a thread would show.
    pub fn run_sized<T: Send>(
        &self,
        py: Python,
        n_operations: usize,
        work: impl FnOnce(&Control) -> covary_core::Result<T> + Send,
    ) -> PyResult<T> {
        match n_operations < 1_000_000 {
            true => py.detach(|| work(&Control::new(1))).or_raise(),
            false => self.run(py, work),
        }
    }

    fn poll(&self, py: Python, control: &Control) -> PyResult<()> {
        py.check_signals()?;
        if let Some(report) = &self.report {
            report.call1(py, (control.done(),))?;
        }
        Ok(())
    }
}

/// `covary._run.Chains`: the seed, and how long each chain runs.
#[derive(FromPyObject)]
pub struct Chains {
    pub seed: u64,
    n_warmup: usize,
    n_draws: usize,
    thin: usize,
}

impl Chains {
    pub fn schedule(&self) -> Schedule {
        Schedule { n_warmup: self.n_warmup, n_draws: self.n_draws, thin: self.thin }
    }
}

/// Runs one pass over `n_cells`, which is too brief to watch; without the GIL unless it is tiny.
pub fn briefly<T: Send>(py: Python, n_cells: usize, work: impl FnOnce() -> T + Send) -> T {
    if n_cells < 10_000 { work() } else { py.detach(work) }
}
