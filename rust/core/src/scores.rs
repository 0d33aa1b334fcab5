//! Scores of class probabilities. A lone column holds the probability of the second of two classes.

use crate::{
    Result,
    data::Strided,
    ensure,
    simd::{Simd, fine_ln},
};

/// How far rounding may take a probability below 0, and their sum from 1.
const SLACK: (f64, f64) = (1e-9, 1e-3);

/// The first row that is no distribution.
pub fn first_improper(probability: Strided) -> Option<usize> {
    (0..probability.n_rows()).find(|&row| {
        let (mut least, mut total) = (0.0, 0.0);
        for value in (0..probability.n_columns()).map(|class| probability.get(row, class)) {
            (least, total) = (if value < least { value } else { least }, total + value);
        }
        let is_whole = match probability.n_columns() {
            1 => total <= 1.0 + SLACK.0,
            _ => (total - 1.0).abs() <= SLACK.1,
        };
        least < -SLACK.0 || !is_whole
    })
}

#[derive(Clone, Copy)]
pub enum Score {
    Brier,
    Log,
}

impl Score {
    /// Writes each row's loss. `probability` may hold several sets of rows, one after another.
    pub fn losses(self, codes: &[i64], probability: Strided, losses: &mut [f64]) -> Result<()> {
        let count = probability.n_columns().max(2) as u64;
        ensure!(
            losses.len() == probability.n_rows()
                && losses.len().is_multiple_of(codes.len())
                && probability.n_columns() > 0
                && codes.iter().all(|&code| (code as u64) < count),
            "the classes do not fit the probabilities"
        );
        for (set, losses) in losses.chunks_mut(codes.len().max(1)).enumerate() {
            let rows = (set * codes.len()..).zip(codes).zip(losses);
            match self {
                Self::Brier => rows.for_each(|((i, &code), it)| *it = brier(probability, i, code)),
                Self::Log => rows.for_each(|((i, &code), it)| *it = given(probability, i, code)),
            }
        }
        if let Self::Log = self {
            Simd::best().vectorise(
                #[inline(always)]
                || losses.iter_mut().for_each(minus_log),
            );
        }
        Ok(())
    }
}

#[inline(always)]
fn brier(probability: Strided, row: usize, code: i64) -> f64 {
    match probability.n_columns() {
        count @ ..=2 => (probability.get(row, count - 1) - code as f64).powi(2),
        count => (0..count)
            .map(|class| (probability.get(row, class) - f64::from(class as i64 == code)).powi(2))
            .sum(),
    }
}

/// The probability that was given to what occurred.
#[inline(always)]
fn given(probability: Strided, row: usize, code: i64) -> f64 {
    match probability.n_columns() {
        // Either 1 - p or p, with no branch to mispredict.
        1 => (1 - code) as f64 + (2 * code - 1) as f64 * probability.get(row, 0),
        _ => probability.get(row, code as usize),
    }
}

#[inline(always)]
fn minus_log(chance: &mut f64) {
    let loss = 0.0 - fine_ln(if *chance < f64::EPSILON { f64::EPSILON } else { *chance });
    *chance = if chance.is_finite() { loss } else { f64::NAN };
}

/// Halves are added apart, so that rounding grows with the logarithm of the length.
pub fn sum(values: &[f64]) -> f64 {
    if values.len() > 256 {
        let (left, right) = values.split_at(values.len() / 2);
        return sum(left) + sum(right);
    }
    let ((runs, rest), mut lanes) = (values.as_chunks::<8>(), [0.0; 8]);
    runs.iter().for_each(|run| (0..8).for_each(|i| lanes[i] += run[i]));
    lanes.iter().chain(rest).sum()
}
