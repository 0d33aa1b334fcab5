//! One normal value per outcome, optionally times one basis column.

use nalgebra::Dim;

use super::{Gaussian, Leaf, Sets, Shifts};
use crate::{
    Result,
    random::{Rng, normal},
    simd::{Add, Blocks, Masks, ln},
};

/// A basis value smaller than this says nothing, and would overflow a residual divided by it.
const NEGLIGIBLE: f64 = 1e-15;

/// The statistics are the total weight, then each outcome's weighted sum of residuals.
///
/// A basis `b` becomes a weight `b²` on the residual divided by `b`. `D` is the number of outcomes,
/// known at compile time where it is 1.
pub struct Constant<D> {
    dim: D,
    precisions: Vec<f64>,
    residuals: Vec<Blocks>,
    starts: Vec<Blocks>,
    weights: Option<Blocks>,
    reciprocals: Vec<f64>,
}

impl<D: Dim> Constant<D> {
    pub fn new(dim: D, n_rows: usize) -> Result<Self> {
        Ok(Self {
            dim,
            precisions: vec![0.0; dim.value()],
            residuals: Blocks::several(dim.value(), n_rows)?,
            starts: Blocks::several(dim.value(), n_rows)?,
            weights: None,
            reciprocals: Vec::new(),
        })
    }
}

impl<D: Dim> Leaf for Constant<D> {
    #[inline(always)]
    fn dim(&self) -> usize {
        self.dim.value()
    }

    #[inline(always)]
    fn n_stats(&self) -> usize {
        1 + self.dim()
    }

    #[inline(always)]
    fn shift(old: f64, new: f64) -> f32 {
        (old - new) as f32
    }

    #[inline(always)]
    fn stream(&mut self, masks: &Masks, shifts: &Shifts, sets: Sets, out: &mut [f64]) {
        let n_sets = sets.masks.len();
        for k in 0..self.dim() {
            let sums = (sets.masks, &mut out[(1 + k) * n_sets..]);
            masks.stream::<Add>(&mut self.residuals[k], self.weights.as_ref(), shifts.of(k), sums);
        }
        sets.total(masks, self.weights.as_mut(), 1.0, out);
    }

    #[inline(always)]
    fn withdraw(&self, stats: &mut [f64], values: &[f64]) {
        for k in 0..self.dim() {
            stats[1 + k] += stats[0] * values[k];
        }
    }

    #[inline(always)]
    fn score(&self, stat: impl Fn(usize) -> f64) -> f64 {
        let mut score = 0.0;
        for (k, unit) in self.precisions[..self.dim()].iter().enumerate() {
            let (precision, pull) = (1.0 + unit * stat(0), unit * stat(1 + k));
            score += pull * pull / precision - ln(precision);
        }
        0.5 * score
    }

    #[inline(always)]
    fn draw(&self, stats: &[f64], rng: &mut Rng, values: &mut [f64]) {
        for (k, unit) in self.precisions[..self.dim()].iter().enumerate() {
            let variance = (1.0 + unit * stats[0]).recip();
            values[k] = unit * stats[1 + k] * variance + normal(rng) * variance.sqrt();
        }
    }

    fn row_factors(&self, stat: usize) -> ([Option<&Blocks>; 2], f32) {
        ([self.weights.as_ref(), stat.checked_sub(1).map(|k| &self.residuals[k])], 1.0)
    }
}

impl<D: Dim> Gaussian for Constant<D> {
    fn set_design(&mut self, weights: Option<&[f64]>, basis: &[Vec<f64>]) -> Result<()> {
        self.reciprocals.clear();
        let previous = self.weights.take();
        if weights.is_none() && basis.is_empty() {
            return Ok(());
        }
        let mut column = previous.map_or_else(|| Blocks::zeros(self.residuals[0].len()), Ok)?;
        match weights {
            Some(weights) => column.assign(weights.iter().copied()),
            None => column.fill(1.0),
        }
        if let Some(basis) = basis.first() {
            column.iter_mut().zip(basis).for_each(|(weight, b)| *weight *= (b * b) as f32);
            let reciprocal = |b: &f64| if b.abs() < NEGLIGIBLE { 0.0 } else { b.recip() };
            self.reciprocals.extend(basis.iter().map(reciprocal));
        }
        self.weights = Some(column);
        Ok(())
    }

    fn set_outcome(&mut self, outcome: usize, residual: &[f64], precision: f64) {
        self.precisions[outcome] = precision;
        let column = &mut self.residuals[outcome];
        match self.reciprocals.is_empty() {
            true => column.assign(residual.iter().copied()),
            false => column.assign(residual.iter().zip(&self.reciprocals).map(|(r, b)| r * b)),
        }
        self.starts[outcome].copy_from_slice(column);
    }

    fn add_change(&self, value: usize, factor: f64, out: &mut [f64]) {
        for ((out, &start), &now) in
            out.iter_mut().zip(&*self.starts[value]).zip(&*self.residuals[value])
        {
            *out += factor * (f64::from(start) - f64::from(now));
        }
    }
}
