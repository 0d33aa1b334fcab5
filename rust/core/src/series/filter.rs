//! The Kalman filter of an autoregression seen through noise.
//!
//! The gains do not depend on the values, so each block of points gets its gains once and then
//! every column is filtered with them.

use std::{f64::consts::TAU, ops::Range};

use super::process::Process;
use crate::dense::dot;
use crate::simd::{Simd, fine_ln};
use crate::{Result, data::Table, ensure, error::try_filled, run::Control};

const BLOCK: usize = 128;
/// The gain is reused once a step moves the state's covariance by less than this, relatively.
const SETTLED: f64 = 1e-15;

/// Columns that share one covariance: the process's, plus independent noise.
#[derive(Clone, Copy, Debug)]
pub struct Observed<'a> {
    columns: Table<'a>,
    noise: &'a [f64],
}

impl<'a> Observed<'a> {
    /// A NaN in the first column is a gap in all. `noise` is one variance, or one for each row.
    pub fn new(columns: Table<'a>, noise: &'a [f64]) -> Result<Self> {
        ensure!(columns.n_columns() > 0, "columns must hold a series");
        ensure!([1, columns.n_rows()].contains(&noise.len()), "noise must have one value a row");
        Ok(Self { columns, noise })
    }

    /// log |Σ| and the matrix Cᵀ Σ⁻¹ C, over the observed rows C, with the noise times `noise_scale`.
    pub fn cross_products(
        &self,
        process: &Process,
        noise_scale: f64,
        control: &Control,
    ) -> Result<(f64, Vec<f64>)> {
        let width = self.columns.n_columns();
        let mut products = try_filled(0.0, &[width, width], "the cross products")?;
        let mut white = try_filled([0.0; BLOCK], &[width], "the filter")?;
        let mut log_determinant = 0.0;
        self.filter(process, noise_scale, control, |rows, variances, predictions| {
            let mut scales = [0.0; BLOCK];
            log_determinant += precisions(self.series(&rows), variances, &mut scales);
            for (j, (white, predicted)) in white.iter_mut().zip(predictions).enumerate() {
                let values = self.columns.column(j)[rows.clone()].iter().zip(predicted);
                for ((out, scale), (value, predicted)) in white.iter_mut().zip(scales).zip(values) {
                    *out = if scale > 0.0 { (value - predicted) * scale } else { 0.0 };
                }
                white[rows.len()..].fill(0.0);
            }
            for (i, j) in (0..width).flat_map(|i| (0..=i).map(move |j| (i, j))) {
                products[i * width + j] += block_dot(&white[i], &white[j]);
                products[j * width + i] = products[i * width + j];
            }
        })?;
        Ok((log_determinant, products))
    }

    /// The log density of the first column's observed points, with every variance times `unit`.
    pub fn log_density(&self, process: &Process, unit: f64, control: &Control) -> Result<f64> {
        let (mut deviance, constant) = (0.0, TAU.ln() + unit.ln());
        self.filter(process, 1.0, control, |rows, variances, predictions| {
            let mut terms = [0.0; BLOCK];
            let points = self.series(&rows).iter().zip(&predictions[0]).zip(variances);
            Simd::best().vectorise(
                #[inline(always)]
                || {
                    for (term, ((value, predicted), variance)) in terms.iter_mut().zip(points) {
                        let error = value - predicted;
                        let own = constant + fine_ln(*variance) + error * error / (variance * unit);
                        *term = if value.is_nan() { 0.0 } else { own };
                    }
                },
            );
            deviance += block_dot(&terms, &[1.0; BLOCK]);
        })?;
        Ok(-0.5 * deviance)
    }

    /// Each cell's prediction from the rows before it, column-major, and each row's error variance.
    pub fn predict(&self, process: &Process, control: &Control) -> Result<(Vec<f64>, Vec<f64>)> {
        let n_rows = self.columns.n_rows();
        let mut means = try_filled(0.0, &[self.columns.n_columns(), n_rows], "the predictions")?;
        let mut errors = try_filled(0.0, &[n_rows], "the predictions")?;
        self.filter(process, 1.0, control, |rows, variances, predictions| {
            errors[rows.clone()].copy_from_slice(variances);
            for (column, predicted) in means.chunks_mut(n_rows).zip(predictions) {
                column[rows.clone()].copy_from_slice(&predicted[..rows.len()]);
            }
        })?;
        Ok((means, errors))
    }

    fn series(&self, rows: &Range<usize>) -> &[f64] {
        &self.columns.column(0)[rows.clone()]
    }

    /// Calls `visit` with each block's rows, error variances and predictions.
    fn filter(
        &self,
        process: &Process,
        noise_scale: f64,
        control: &Control,
        mut visit: impl FnMut(Range<usize>, &[f64], &[[f64; BLOCK]]),
    ) -> Result<()> {
        let (n_rows, width) = (self.columns.n_rows(), self.columns.n_columns());
        let mut gains = Gains::new(process)?;
        let mut states = try_filled(0.0, &[width, gains.size()], "the filter")?;
        let mut predictions = try_filled([0.0; BLOCK], &[width], "the filter")?;
        let noise = |row: usize| noise_scale * self.noise[row.min(self.noise.len() - 1)];
        for start in (0..n_rows).step_by(BLOCK) {
            control.check()?;
            let rows = start..n_rows.min(start + BLOCK);
            let regular = self.noise.len() == 1
                && start > gains.size()
                && !has_gap(self.series(&(start - gains.size()..rows.end)));
            let past_is_known = regular && noise(0) == 0.0;
            if past_is_known {
                gains.variances.fill(process.innovation_variance());
            } else if !(regular && gains.steady) {
                gains.advance(self.series(&rows), rows.clone().map(noise));
            }
            let each = states.chunks_mut(gains.size()).zip(&mut predictions).enumerate();
            for (j, (state, out)) in each {
                let (column, out) = (self.columns.column(j), &mut out[..rows.len()]);
                match past_is_known {
                    true => convolve(&gains.coefficients, &column[..rows.end], state, out),
                    false => gains.track(self.series(&rows), &column[rows.clone()], state, out),
                }
            }
            visit(rows.clone(), &gains.variances[..rows.len()], &predictions);
        }
        Ok(())
    }
}

/// The part of the filter that the columns share. The state is the latest values, newest first.
struct Gains {
    /// Padded to at least one.
    coefficients: Vec<f64>,
    innovation_variance: f64,
    /// The covariance of the state, before the next point is seen.
    covariance: Vec<f64>,
    scratch: Vec<f64>,
    /// The noise variance under which `covariance` has stopped changing.
    settled_under: Option<f64>,
    /// For each point of a block, the gain vector and the variance of the prediction's error.
    vectors: Vec<f64>,
    variances: [f64; BLOCK],
    /// Whether the covariance stood still through that block, so that the next can reuse it.
    steady: bool,
}

/// Calls a method with the state's size as a constant where it is small, so that its loops unroll.
macro_rules! unrolled {
    ($gains:ident.$method:ident($($argument:expr),*)) => {
        match $gains.size() {
            1 => $gains.$method(1, $($argument),*),
            2 => $gains.$method(2, $($argument),*),
            3 => $gains.$method(3, $($argument),*),
            4 => $gains.$method(4, $($argument),*),
            size => $gains.$method(size, $($argument),*),
        }
    };
}

impl Gains {
    fn new(process: &Process) -> Result<Self> {
        let size = process.order().max(1);
        let mut coefficients = process.coefficients().to_vec();
        coefficients.resize(size, 0.0);
        let mut covariance = try_filled(0.0, &[size, size], "the filter")?;
        for (cell, value) in covariance.iter_mut().enumerate() {
            *value = process.autocovariances[(cell / size).abs_diff(cell % size)];
        }
        Ok(Self {
            coefficients,
            innovation_variance: process.innovation_variance(),
            scratch: covariance.clone(),
            covariance,
            settled_under: None,
            vectors: vec![0.0; BLOCK * size],
            variances: [0.0; BLOCK],
            steady: false,
        })
    }

    fn size(&self) -> usize {
        self.coefficients.len()
    }

    /// Finds the gains of the next block.
    fn advance(&mut self, series: &[f64], noise: impl Iterator<Item = f64>) {
        unrolled!(self.advance_sized(series, noise))
    }

    #[inline(always)]
    fn advance_sized(&mut self, size: usize, series: &[f64], noise: impl Iterator<Item = f64>) {
        self.steady = true;
        for (t, (value, noise)) in series.iter().zip(noise).enumerate() {
            // Rounding must not take the variance below that of a fresh innovation.
            let variance = self.covariance[0].max(self.innovation_variance) + noise;
            let seen = (!value.is_nan()).then_some(noise);
            let weight = if seen.is_some() { variance.recip() } else { 0.0 };
            self.variances[t] = variance;
            for (gain, covariance) in
                self.vectors[t * size..][..size].iter_mut().zip(&self.covariance)
            {
                *gain = covariance * weight;
            }
            if seen.is_none() || seen != self.settled_under {
                self.steady = false;
                let change = self.step(size, weight);
                self.settled_under = seen.filter(|_| change <= SETTLED * variance);
            }
        }
    }

    /// Conditions the covariance on a point of precision `weight`, and moves it one step on.
    /// Returns how far it moved.
    #[inline(always)]
    fn step(&mut self, size: usize, weight: f64) -> f64 {
        let (old, seen) = (&mut self.covariance[..size * size], &mut self.scratch[..size * size]);
        for i in 0..size {
            for j in 0..size {
                seen[i * size + j] = old[i * size + j] - old[i] * old[j] * weight;
            }
        }
        let (coefficients, mut change) = (&self.coefficients[..size], 0.0);
        let mut set = |cell: usize, value: f64| {
            change += (value - old[cell]).abs();
            old[cell] = value;
        };
        let mut newest = self.innovation_variance;
        for i in 0..size {
            let with_newest = dot(coefficients, &seen[i * size..][..size]);
            newest += coefficients[i] * with_newest;
            if i + 1 < size {
                set(i + 1, with_newest);
                set((i + 1) * size, with_newest);
                (1..size).for_each(|j| set((i + 1) * size + j, seen[i * size + j - 1]));
            }
        }
        set(0, newest);
        change
    }

    /// Predicts each of a block's `values` from those before it, carrying `state` along.
    fn track(&self, series: &[f64], values: &[f64], state: &mut [f64], out: &mut [f64]) {
        unrolled!(self.track_sized(series, values, state, out))
    }

    #[inline(always)]
    fn track_sized(
        &self,
        size: usize,
        series: &[f64],
        values: &[f64],
        state: &mut [f64],
        out: &mut [f64],
    ) {
        let (state, coefficients) = (&mut state[..size], &self.coefficients[..size]);
        let points = series.iter().zip(values).zip(self.vectors.chunks_exact(size));
        for (out, ((first, value), gain)) in out.iter_mut().zip(points) {
            *out = state[0];
            let surprise = if first.is_nan() { 0.0 } else { value - state[0] };
            let mut next = coefficients[size - 1] * (state[size - 1] + gain[size - 1] * surprise);
            for i in (1..size).rev() {
                state[i] = state[i - 1] + gain[i - 1] * surprise;
                next += coefficients[i - 1] * state[i];
            }
            state[0] = next;
        }
    }
}

/// Predicts the end of `column` where the past is known exactly, and leaves the state that follows.
fn convolve(coefficients: &[f64], column: &[f64], state: &mut [f64], out: &mut [f64]) {
    let start = column.len() - out.len();
    out.fill(0.0);
    for (lag, coefficient) in (1..).zip(coefficients) {
        for (out, past) in out.iter_mut().zip(&column[start - lag..]) {
            *out += coefficient * past;
        }
    }
    state[0] = dot(coefficients, column.iter().rev());
    state[1..].iter_mut().zip(column.iter().rev()).for_each(|(held, value)| *held = *value);
}

fn has_gap(series: &[f64]) -> bool {
    series.iter().fold(false, |found, value| found | value.is_nan())
}

/// Writes 1/sd for each observed point and 0 for a gap. Returns the sum of their log variances.
fn precisions(series: &[f64], variances: &[f64], scales: &mut [f64]) -> f64 {
    let first = variances[0];
    if !has_gap(series) && variances.iter().fold(true, |same, &v| same & (v == first)) {
        scales.fill(first.sqrt().recip());
        return series.len() as f64 * first.ln();
    }
    for ((scale, value), variance) in scales.iter_mut().zip(series).zip(variances) {
        *scale = if value.is_nan() { 0.0 } else { variance.sqrt().recip() };
    }
    // One logarithm serves four points, whose product is still far from overflow.
    let product = |four: &[f64]| four.iter().filter(|&&s| s > 0.0).product::<f64>();
    -2.0 * scales.chunks(4).map(|four| product(four).ln()).sum::<f64>()
}

/// Eight running sums, so that the loop vectorises.
fn block_dot(left: &[f64; BLOCK], right: &[f64; BLOCK]) -> f64 {
    let mut sums = [0.0; 8];
    for (left, right) in left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0) {
        (0..8).for_each(|lane| sums[lane] += left[lane] * right[lane]);
    }
    sums.iter().sum()
}
