//! Leaf models: sufficient statistics, marginal likelihood and draws.
//!
//! A leaf model owns the working columns that a forest streams over. They always include every
//! tree's current values, except for the [`Shifts`] that the next pass will apply.

mod constant;
mod rate;
mod regression;
mod score;

pub use constant::Constant;
pub use rate::Rate;
pub use regression::Regression;
pub use score::Score;

use crate::{
    random::Rng,
    simd::{Blocks, Mask, Masks},
};

/// Changes to leaf values that the working columns have not yet seen. No row is in two masks.
#[derive(Clone, Debug, Default)]
pub struct Shifts {
    len: usize,
    /// Whether the masks hold every row.
    complete: bool,
    masks: Vec<Mask>,
    /// The first statistic of each mask's rows. [`Leaf::flush`] does not need it.
    sizes: Vec<f64>,
    /// Each [`Leaf::shift`], as (value, mask).
    by: Vec<f32>,
}

impl Shifts {
    /// Makes room for `len` masks, each of which must then be [set](Self::set).
    #[inline(always)]
    pub fn start(&mut self, len: usize, dim: usize, complete: bool) {
        if self.by.len() < len * dim {
            self.enlarge(len, dim);
        }
        (self.len, self.complete) = (len, complete);
    }

    #[cold]
    fn enlarge(&mut self, len: usize, dim: usize) {
        self.masks.resize(len, Masks::ALL);
        self.sizes.resize(len, 0.0);
        self.by.resize(len * dim, 0.0);
    }

    #[inline(always)]
    pub fn set<L: Leaf>(
        &mut self,
        index: usize,
        (mask, size): (Mask, f64),
        old: &[f64],
        new: &[f64],
    ) {
        (self.masks[index], self.sizes[index]) = (mask, size);
        for (value, (&old, &new)) in old.iter().zip(new).enumerate() {
            self.by[value * self.len + index] = L::shift(old, new);
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        (self.len, self.complete) = (0, false);
    }

    #[inline(always)]
    fn of(&self, value: usize) -> (&[Mask], &[f32]) {
        (&self.masks[..self.len], &self.by[value * self.len..][..self.len])
    }
}

/// Sets that have no row in common, and their sizes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sets<'a> {
    pub masks: &'a [Mask],
    pub counts: &'a [u32],
    /// Whether they hold every row.
    pub complete: bool,
}

impl Sets<'_> {
    /// Writes the sum of `column` over each set; without a column, each row counts as `unit`.
    #[inline(always)]
    fn total(&self, masks: &Masks, column: Option<&mut Blocks>, unit: f64, out: &mut [f64]) {
        match column {
            Some(column) => masks.sum(column, None, self.masks, out),
            None => {
                out.iter_mut().zip(self.counts).for_each(|(out, &n)| *out = unit * f64::from(n))
            }
        }
    }
}

/// The likelihood and prior of one leaf's values. Its statistics add over rows.
pub trait Leaf: Send + Sync {
    /// The values in a leaf.
    fn dim(&self) -> usize;
    fn n_stats(&self) -> usize;
    /// What a working column needs when a value goes from `old` to `new`.
    fn shift(old: f64, new: f64) -> f32;
    /// Applies `shifts`, then writes each set's statistics into zeroed `out`, as (statistic, set).
    fn stream(&mut self, masks: &Masks, shifts: &mut Shifts, sets: Sets, out: &mut [f64]);
    /// Applies `shifts`, and leaves the working columns fit to be read.
    fn flush(&mut self, masks: &Masks, shifts: &mut Shifts) {
        self.stream(masks, shifts, Sets::default(), &mut []);
    }
    /// Makes `stats` what they would be if their rows' leaf held zeros and not `values`.
    fn withdraw(&self, stats: &mut [f64], values: &[f64]);
    /// The marginal likelihood, less factors that multiply over rows. `stat(i)` is statistic `i`.
    fn score(&self, stat: impl Fn(usize) -> f64) -> Score;
    fn draw(&self, stats: &[f64], rng: &mut Rng, values: &mut [f64]);
    /// Statistic `stat` of each row, as the product of two optional columns and a constant.
    fn row_factors(&self, stat: usize) -> ([Option<&Blocks>; 2], f32);
    /// Which two statistics have a ratio that orders groups of rows by their likely value.
    fn tendency(&self) -> [usize; 2] {
        [1, 0]
    }
}

/// The scales of one outcome.
#[derive(Clone, Copy, Debug, Default)]
pub struct Axis {
    /// Of a residual of weight 1.
    pub precision: f64,
    /// Of a leaf's value, in the prior.
    pub variance: f64,
}

/// A leaf for independent normal outcomes, whose values have independent normal priors.
///
/// Values are laid out as (basis column, outcome).
pub trait Gaussian: Leaf {
    /// Sets the rows' weights and the columns that multiply the values; none means a constant.
    fn set_design(&mut self, weights: Option<&[f64]>, basis: &[Vec<f64>]) -> crate::Result<()>;
    fn set_outcome(&mut self, outcome: usize, residual: &[f64], axis: Axis);
    /// Adds `factor` times the change in each row's sum of value `value`, since `set_outcome`.
    fn add_change(&self, value: usize, factor: f64, out: &mut [f64]);
}
