//! Chatterjee's xi, and its distribution under independence.

use rand::seq::SliceRandom;

use super::ranked::{Ranked, levels_along};
use crate::{Result, random::stream, run::Control};

/// The permutations that share one random stream.
const BATCH: usize = 32;

/// How far `y` is a function of `x`, on the rows where both are present.
pub struct Xi {
    path: Vec<u32>,
    /// NaN unless `y` has two levels.
    pub value: f64,
    /// The asymptotic variance of √n xi under independence.
    pub variance: f64,
}

impl Xi {
    pub fn new(x: &[f64], y: &[f64], seed: u64, control: &Control) -> Result<Self> {
        let (x, y) = Ranked::pair(x, y, control)?;
        let path = path(&x, &y, seed);
        Ok(Self { value: from_length(length(&path), &y), variance: null_variance(&y), path })
    }

    pub fn n_rows(&self) -> usize {
        self.path.len()
    }

    /// How many of `n_permutations` shuffles of `y` have a xi at least as large.
    pub fn n_reached(&self, n_permutations: usize, seed: u64, control: &Control) -> Result<usize> {
        let observed = length(&self.path);
        let counts = control.map((0..n_permutations).step_by(BATCH), |first| {
            let (mut path, mut rng) = (self.path.clone(), stream(seed, 1 + first as u64));
            (first..n_permutations.min(first + BATCH)).try_fold(0, |count, _| {
                path.shuffle(&mut rng);
                control.tick().map(|()| count + usize::from(length(&path) <= observed))
            })
        })?;
        Ok(counts.iter().sum())
    }
}

/// Xi of two columns that have the same rows present.
pub fn xi(x: &Ranked, y: &Ranked, seed: u64) -> f64 {
    from_length(length(&path(x, y, seed)), y)
}

/// The highest rank of each `y`, up to a constant, in the order of `x`.
///
/// Ties in `x` are put in order of `y` and then shuffled, so the order of the rows plays no part.
/// The shuffle's stream depends on the data: one fixed shuffle of sorted values would push xi the
/// same way in every sample that shares a seed.
fn path(x: &Ranked, y: &Ranked, seed: u64) -> Vec<u32> {
    let mut path = levels_along(x, y);
    if y.has_ties() {
        path.iter_mut().for_each(|level| *level = y.bounds[*level as usize + 1]);
    }
    if x.has_ties() {
        let mut rng = stream(
            seed,
            digest(path.iter().copied()) ^ digest(x.bounds.iter().copied()).rotate_left(32),
        );
        x.runs().for_each(|run| path[run].shuffle(&mut rng));
    }
    path
}

/// The number of a random stream that belongs to these values.
pub fn digest(values: impl Iterator<Item = impl Into<u64>>) -> u64 {
    let mix = |state: u64, value: u64| state.rotate_left(23) ^ value;
    values.fold(1, |state, value| mix(state, value.into()).wrapping_mul(0x9E37_79B9_7F4A_7C15))
}

fn length(path: &[u32]) -> u64 {
    let steps = path.iter().zip(path.iter().skip(1));
    steps.map(|(&from, &to)| u64::from((to as i32 - from as i32).unsigned_abs())).sum()
}

fn from_length(length: u64, y: &Ranked) -> f64 {
    let n = y.len() as f64;
    // Σ l(n − l), where l counts the values that are at least as large as a row's.
    let spread = match y.has_ties() {
        true => y.runs().map(|run| (run.len() * run.start) as f64 * (n - run.start as f64)).sum(),
        false => n * (n * n - 1.0) / 6.0,
    };
    (2.0 * spread - n * length as f64) / (2.0 * spread)
}

/// Chatterjee's estimator, regrouped into positive terms: as printed, it
/// cancels to nothing when `y` is nearly constant.
///
/// With g the share of each level and F the share below it, it is
/// Σₛₜ gₛ gₜ (min(Fₛ, Fₜ) − Fₛ Fₜ)² / (Σₜ gₜ Fₜ (1 − Fₜ))².
fn null_variance(y: &Ranked) -> f64 {
    let unit = 1.0 / y.len() as f64;
    let (mut squares, mut lower, mut spread) = (0.0, 0.0, 0.0);
    for run in y.runs() {
        let [share, below, rest] =
            [run.len(), run.start, y.len() - run.start].map(|count| count as f64 * unit);
        let own = share * below * below;
        squares += share * rest * rest * (2.0 * lower + own);
        lower += own;
        spread += share * below * rest;
    }
    squares / (spread * spread)
}
