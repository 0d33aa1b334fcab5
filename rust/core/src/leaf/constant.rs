//! One normal value per outcome, optionally times one basis column.

use nalgebra::Dim;

use super::{Axis, Gaussian, Leaf, Score, Sets, Shifts};
use crate::{
    Result,
    random::{Rng, normal},
    simd::{Add, Blocks, Mask, Masks},
};

/// A basis value smaller than this says nothing, and would overflow a residual divided by it.
const NEGLIGIBLE: f64 = 1e-15;
/// A set with a smaller share of the weight would lose digits if its sums came by subtraction.
const LEAST_DERIVED: f64 = 1.0 / 64.0;

/// The statistics are the total weight, then each outcome's weighted sum of residuals.
///
/// A basis `b` becomes a weight `b²` on the residual divided by `b`. `D` is the number of outcomes,
/// known at compile time where it is 1.
pub struct Constant<D> {
    dim: D,
    outcomes: Vec<Outcome>,
    weights: Option<Blocks>,
    total_weight: f64,
    reciprocals: Vec<f64>,
}

/// Where sets hold every row, one of them costs nothing: its shift goes into `offset`, and its sum
/// is what the others leave of `total`.
struct Outcome {
    axis: Axis,
    /// The residuals, less `offset`.
    residuals: Blocks,
    offset: f64,
    /// The weighted sum of `residuals`, or NaN until the next pass counts it.
    total: f64,
    start: Blocks,
}

impl Outcome {
    /// Books the shifts of one value, and returns those that a pass must apply.
    #[inline(always)]
    fn book<'a>(&mut self, shifts: &'a mut Shifts, value: usize) -> (&'a [Mask], &'a [f32]) {
        let by = &mut shifts.by[value * shifts.len..][..shifts.len];
        let (common, by) = match (shifts.complete, by) {
            (true, [others @ .., last]) => (*last, others),
            (_, by) => (0.0, by),
        };
        self.offset += f64::from(common);
        for (by, size) in by.iter_mut().zip(&shifts.sizes) {
            *by -= common;
            self.total += size * f64::from(*by);
        }
        (&shifts.masks[..by.len()], by)
    }

    fn recount(&mut self, masks: &Masks, weights: Option<&Blocks>) {
        let mut total = [0.0];
        masks.sum(&mut self.residuals, weights, &[Masks::ALL], &mut total);
        self.total = total[0];
    }
}

impl<D: Dim> Constant<D> {
    pub fn new(dim: D, n_rows: usize) -> Result<Self> {
        let outcome = |_| {
            let (residuals, start) = (Blocks::zeros(n_rows)?, Blocks::zeros(n_rows)?);
            Ok(Outcome { axis: Axis::default(), residuals, offset: 0.0, total: f64::NAN, start })
        };
        let outcomes = (0..dim.value()).map(outcome).collect::<Result<_>>()?;
        Ok(Self {
            dim,
            outcomes,
            weights: None,
            total_weight: n_rows as f64,
            reciprocals: Vec::new(),
        })
    }

    /// Writes each set's total weight, and returns how many sets, from the first, must be summed.
    #[inline(always)]
    fn weigh(&mut self, masks: &Masks, sets: Sets, out: &mut [f64]) -> usize {
        let (last, least) = (out.len() - 1, LEAST_DERIVED * self.total_weight);
        let weights = match &mut self.weights {
            Some(weights) if sets.complete => weights,
            weights => {
                sets.total(masks, weights.as_mut(), 1.0, out);
                return last + usize::from(!sets.complete || out[last] < least);
            }
        };
        masks.sum(weights, None, &sets.masks[..last], out);
        let rest = self.total_weight - out[..last].iter().sum::<f64>();
        if rest > least {
            out[last] = rest;
            return last;
        }
        masks.sum(weights, None, &sets.masks[last..], &mut out[last..]);
        last + 1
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
    fn stream(&mut self, masks: &Masks, shifts: &mut Shifts, sets: Sets, out: &mut [f64]) {
        let (n_sets, dim) = (sets.masks.len(), self.dim());
        let (sizes, out) = out.split_at_mut(n_sets);
        let summed = &sets.masks[..self.weigh(masks, sets, sizes)];
        for (k, outcome) in self.outcomes[..dim].iter_mut().enumerate() {
            if outcome.total.is_nan() {
                outcome.recount(masks, self.weights.as_ref());
            }
            let (shifts, sums) = (outcome.book(shifts, k), &mut out[k * n_sets..][..n_sets]);
            let (residuals, weights) = (&mut outcome.residuals, self.weights.as_ref());
            masks.stream::<Add>(residuals, weights, shifts, (summed, sums));
            let mut rest = outcome.total;
            for (sum, size) in sums.iter_mut().zip(&*sizes) {
                rest -= *sum;
                *sum += outcome.offset * size;
            }
            sums[n_sets - 1] += if summed.len() < n_sets { rest } else { 0.0 };
        }
    }

    fn flush(&mut self, masks: &Masks, shifts: &mut Shifts) {
        for (k, outcome) in self.outcomes.iter_mut().enumerate() {
            let offset = (&[Masks::ALL][..], &[std::mem::take(&mut outcome.offset) as f32][..]);
            for shifts in [shifts.of(k), offset] {
                masks.stream::<Add>(&mut outcome.residuals, None, shifts, (&[], &mut []));
            }
            outcome.total = f64::NAN;
        }
    }

    #[inline(always)]
    fn withdraw(&self, stats: &mut [f64], values: &[f64]) {
        for k in 0..self.dim() {
            stats[1 + k] += stats[0] * values[k];
        }
    }

    #[inline(always)]
    fn score(&self, stat: impl Fn(usize) -> f64) -> Score {
        let mut score = Score::from_log(0.0);
        for (k, outcome) in self.outcomes[..self.dim()].iter().enumerate() {
            let Axis { precision, variance } = outcome.axis;
            let (shrink, pull) = (1.0 + precision * variance * stat(0), precision * stat(1 + k));
            let own = Score { log: 0.5 * variance * pull * pull / shrink, shrink };
            score = if k == 0 { own } else { score.times(own).bounded() };
        }
        score
    }

    #[inline(always)]
    fn draw(&self, stats: &[f64], rng: &mut Rng, values: &mut [f64]) {
        for (k, outcome) in self.outcomes[..self.dim()].iter().enumerate() {
            let Axis { precision, variance } = outcome.axis;
            let variance = variance / (1.0 + precision * variance * stats[0]);
            values[k] = precision * stats[1 + k] * variance + normal(rng) * variance.sqrt();
        }
    }

    fn row_factors(&self, stat: usize) -> ([Option<&Blocks>; 2], f32) {
        ([self.weights.as_ref(), stat.checked_sub(1).map(|k| &self.outcomes[k].residuals)], 1.0)
    }
}

impl<D: Dim> Gaussian for Constant<D> {
    fn set_design(&mut self, weights: Option<&[f64]>, basis: &[Vec<f64>]) -> Result<()> {
        self.reciprocals.clear();
        let (previous, n_rows) = (self.weights.take(), self.outcomes[0].start.len());
        self.total_weight = n_rows as f64;
        if weights.is_none() && basis.is_empty() {
            return Ok(());
        }
        let mut column = previous.map_or_else(|| Blocks::zeros(n_rows), Ok)?;
        match weights {
            Some(weights) => column.assign(weights.iter().copied()),
            None => column.fill(1.0),
        }
        if let Some(basis) = basis.first() {
            column.iter_mut().zip(basis).for_each(|(weight, b)| *weight *= (b * b) as f32);
            let reciprocal = |b: &f64| if b.abs() < NEGLIGIBLE { 0.0 } else { b.recip() };
            self.reciprocals.extend(basis.iter().map(reciprocal));
        }
        self.total_weight = column.iter().map(|&weight| f64::from(weight)).sum();
        self.weights = Some(column);
        Ok(())
    }

    #[inline(always)]
    fn set_outcome(&mut self, outcome: usize, residual: &[f64], axis: Axis) {
        let outcome = &mut self.outcomes[outcome];
        match self.reciprocals.is_empty() {
            true => outcome.start.assign(residual.iter().copied()),
            false => {
                outcome.start.assign(residual.iter().zip(&self.reciprocals).map(|(r, b)| r * b))
            }
        }
        outcome.residuals.copy_from_slice(&outcome.start);
        (outcome.axis, outcome.offset, outcome.total) = (axis, 0.0, f64::NAN);
    }

    #[inline(always)]
    fn add_change(&self, value: usize, factor: f64, out: &mut [f64]) {
        let Outcome { start, residuals, .. } = &self.outcomes[value];
        for ((out, &start), &now) in out.iter_mut().zip(&**start).zip(&**residuals) {
            *out += factor * (f64::from(start) - f64::from(now));
        }
    }
}
