//! Running work: threads, cancellation, progress, and the loop of a Markov chain.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::{Error, Result};

/// Shared between a job's workers and the thread that watches them.
#[derive(Debug, Default)]
pub struct Control {
    n_threads: usize,
    cancelled: AtomicBool,
    done: AtomicU64,
}

impl Control {
    pub fn new(n_threads: usize) -> Self {
        Self { n_threads, ..Self::default() }
    }

    pub fn n_threads(&self) -> usize {
        self.n_threads.max(1)
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once the job is cancelled. Long loops call this at least ten times a second.
    pub fn check(&self) -> Result<()> {
        match self.cancelled.load(Relaxed) {
            true => Err(Error::Cancelled),
            false => Ok(()),
        }
    }

    /// Counts one unit of progress, then checks for cancellation.
    pub fn tick(&self) -> Result<()> {
        self.done.fetch_add(1, Relaxed);
        self.check()
    }

    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    /// Runs `task` on every item, in parallel, and returns the results in the items' order.
    ///
    /// The pool lives for this call only, because a global one deadlocks in a forked child.
    /// A call from inside another shares the outer pool.
    pub fn map<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let items: Vec<I> = items.into_iter().collect();
        let checked = |item| self.check().and_then(|()| task(item));
        let n_threads = self.n_threads().min(items.len());
        if n_threads <= 1 {
            return items.into_iter().map(checked).collect();
        }
        let spread = || items.into_par_iter().with_max_len(1).map(checked).collect();
        if rayon::current_thread_index().is_some() {
            return spread();
        }
        rayon::ThreadPoolBuilder::new()
            .num_threads(n_threads)
            .build()
            .map_err(|error| Error::System(format!("could not start threads: {error}")))?
            .install(spread)
    }
}

/// A Markov chain that can step and can remember where it stands.
pub trait Chain {
    /// Updates every unknown once. A sweep that can be long checks `control` as it goes.
    fn sweep(&mut self, control: &Control) -> Result<()>;
    /// Keeps the current state as a draw.
    fn record(&mut self) -> Result<()>;
}

/// How long a chain runs: `n_warmup + n_draws * thin` sweeps.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub n_warmup: usize,
    pub n_draws: usize,
    pub thin: usize,
}

impl Schedule {
    /// Runs one chain, and counts one unit of progress for each sweep.
    pub fn run(&self, chain: &mut impl Chain, control: &Control) -> Result<()> {
        advance(chain, self.n_warmup, control)?;
        for _ in 0..self.n_draws {
            advance(chain, self.thin, control)?;
            chain.record()?;
        }
        Ok(())
    }
}

fn advance(chain: &mut impl Chain, n_sweeps: usize, control: &Control) -> Result<()> {
    (0..n_sweeps).try_for_each(|_| chain.sweep(control).and_then(|()| control.tick()))
}
