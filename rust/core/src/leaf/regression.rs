//! A linear regression on several basis columns in each leaf.

use smallvec::SmallVec;

use super::{Axis, Gaussian, Leaf, Score, Sets, Shifts};
use crate::{
    Result,
    random::{Canonical, Rng, triangle},
    simd::{Add, Blocks, Masks},
};

/// The statistics are the lower triangle of B'WB, then B'Wr as (basis column, outcome).
pub struct Regression {
    axes: Vec<Axis>,
    basis: Vec<Blocks>,
    weighted: Vec<Blocks>,
    products: Vec<Blocks>,
    starts: Vec<Blocks>,
    /// How far each row's sum of each value has fallen since the start.
    falls: Vec<Blocks>,
    residuals: Vec<Blocks>,
}

impl Regression {
    pub fn new(n_basis: usize, n_outcomes: usize, n_rows: usize) -> Result<Self> {
        let columns = |count| Blocks::several(count, n_rows);
        Ok(Self {
            axes: vec![Axis::default(); n_outcomes],
            basis: columns(n_basis)?,
            weighted: columns(n_basis)?,
            products: columns(triangle(n_basis, 0))?,
            starts: columns(n_outcomes)?,
            falls: columns(n_basis * n_outcomes)?,
            residuals: columns(n_outcomes)?,
        })
    }

    #[inline(always)]
    fn value(&self, column: usize, outcome: usize) -> usize {
        column * self.axes.len() + outcome
    }

    /// One outcome's posterior, in units of the prior sd, and its precision times its mean.
    #[inline]
    fn posterior(
        &self,
        outcome: usize,
        stat: &impl Fn(usize) -> f64,
    ) -> (Canonical, SmallVec<[f64; 8]>) {
        let (Axis { precision, variance }, n_basis) = (self.axes[outcome], self.basis.len());
        let (unit, per_sd) = (precision * variance, precision * variance.sqrt());
        let cell =
            |row, column| unit * stat(triangle(row, column)) + f64::from(u8::from(row == column));
        let pull = |column| per_sd * stat(self.products.len() + self.value(column, outcome));
        (Canonical::new(n_basis, 1.0, cell), (0..n_basis).map(pull).collect())
    }

    #[inline(always)]
    fn refresh_residuals(&mut self, outcome: usize) {
        let falls = self.falls[outcome..].iter().step_by(self.axes.len());
        let residuals = &mut *self.residuals[outcome];
        residuals.copy_from_slice(&self.starts[outcome]);
        for (basis, falls) in self.basis.iter().zip(falls) {
            for ((residual, b), fall) in residuals.iter_mut().zip(&**basis).zip(&**falls) {
                *residual += b * fall;
            }
        }
    }
}

impl Leaf for Regression {
    fn dim(&self) -> usize {
        self.falls.len()
    }

    fn n_stats(&self) -> usize {
        self.products.len() + self.falls.len()
    }

    #[inline(always)]
    fn shift(old: f64, new: f64) -> f32 {
        (old - new) as f32
    }

    fn stream(&mut self, masks: &Masks, shifts: &mut Shifts, sets: Sets, out: &mut [f64]) {
        let n_sets = sets.masks.len();
        for (value, falls) in self.falls.iter_mut().enumerate() {
            masks.stream::<Add>(falls, None, shifts.of(value), (&[], &mut []));
        }
        for (stat, products) in self.products.iter_mut().enumerate() {
            masks.sum(products, None, sets.masks, &mut out[stat * n_sets..]);
        }
        for outcome in 0..self.axes.len() {
            masks.simd().vectorise(
                #[inline(always)]
                || self.refresh_residuals(outcome),
            );
            for (column, weighted) in self.weighted.iter().enumerate() {
                let out = &mut out[(self.products.len() + self.value(column, outcome)) * n_sets..];
                masks.sum(&mut self.residuals[outcome], Some(weighted), sets.masks, out);
            }
        }
    }

    fn withdraw(&self, stats: &mut [f64], values: &[f64]) {
        let (gram, pulls) = stats.split_at_mut(self.products.len());
        for (row, pulls) in pulls.chunks_mut(self.axes.len()).enumerate() {
            for (column, values) in values.chunks(self.axes.len()).enumerate() {
                let cell = gram[triangle(row.max(column), row.min(column))];
                pulls.iter_mut().zip(values).for_each(|(pull, value)| *pull += cell * value);
            }
        }
    }

    #[inline]
    fn score(&self, stat: impl Fn(usize) -> f64) -> Score {
        let score = |outcome| {
            let (posterior, mut pull) = self.posterior(outcome, &stat);
            posterior.whiten(&mut pull);
            0.5 * pull.iter().map(|z| z * z).sum::<f64>() - posterior.half_log_determinant()
        };
        Score::from_log((0..self.axes.len()).map(score).sum())
    }

    fn draw(&self, stats: &[f64], rng: &mut Rng, values: &mut [f64]) {
        for outcome in 0..self.axes.len() {
            let (posterior, mut drawn) = self.posterior(outcome, &|stat| stats[stat]);
            posterior.draw(rng, &mut drawn);
            for (column, &value) in drawn.iter().enumerate() {
                values[self.value(column, outcome)] = value * self.axes[outcome].variance.sqrt();
            }
        }
    }

    fn row_factors(&self, stat: usize) -> ([Option<&Blocks>; 2], f32) {
        let n_outcomes = self.axes.len();
        match stat.checked_sub(self.products.len()) {
            None => ([Some(&self.products[stat]), None], 1.0),
            Some(v) => {
                ([Some(&self.weighted[v / n_outcomes]), Some(&self.residuals[v % n_outcomes])], 1.0)
            }
        }
    }

    fn tendency(&self) -> [usize; 2] {
        [self.products.len(), 0]
    }
}

impl Gaussian for Regression {
    fn set_design(&mut self, weights: Option<&[f64]>, basis: &[Vec<f64>]) -> Result<()> {
        for (row, values) in basis.iter().enumerate() {
            self.basis[row].assign(values.iter().copied());
            match weights {
                Some(weights) => {
                    self.weighted[row].assign(values.iter().zip(weights).map(|(b, w)| b * w))
                }
                None => self.weighted[row].copy_from_slice(&self.basis[row]),
            }
            for (column, other) in basis[..=row].iter().enumerate() {
                let products = self.weighted[row].iter().zip(other).map(|(&a, b)| f64::from(a) * b);
                self.products[triangle(row, column)].assign(products);
            }
        }
        Ok(())
    }

    fn set_outcome(&mut self, outcome: usize, residual: &[f64], axis: Axis) {
        self.axes[outcome] = axis;
        self.starts[outcome].assign(residual.iter().copied());
        self.falls[outcome..].iter_mut().step_by(self.axes.len()).for_each(|falls| falls.fill(0.0));
    }

    fn add_change(&self, value: usize, factor: f64, out: &mut [f64]) {
        out.iter_mut()
            .zip(&*self.falls[value])
            .for_each(|(out, &fall)| *out -= factor * f64::from(fall));
    }
}
