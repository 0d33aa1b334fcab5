//! What boosting minimises. A score is a prediction on the scale of the trees' sum.

use super::{
    Outcome,
    location::{cross, median, student_location},
};
use crate::{
    greedy::sum_of,
    simd::{self, Simd},
};

/// So many rows' losses are found, and then summed.
const BATCH: usize = 256;

/// Scores on a log scale that would be infinite stop here.
const LOG_LIMIT: f64 = 19.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    Squared,
    Absolute,
    /// The pinball loss of this quantile.
    Quantile(f64),
    /// Student's t with these degrees of freedom.
    Student(f64),
    /// Counts; the score is the log mean.
    Poisson,
    /// Outcomes 0 and 1; the score is the log odds.
    Logistic,
    /// AdaBoost's loss for outcomes 0 and 1; the score is half the log odds.
    Exponential,
    /// The Huberised hinge for outcomes 0 and 1; the score is twice the probability, less one.
    Hinge,
}

/// A loss at one row.
#[derive(Clone, Copy, Default)]
struct Point {
    /// Never negative.
    value: f64,
    /// The working response that a tree is fitted to: the loss's downward slope, up to a factor.
    descent: f64,
    /// What a Newton step divides by, for a loss that takes one.
    curvature: f64,
}

/// Each row's score, and its [`Point`]'s descent and curvature.
pub(super) struct Working {
    pub scores: Vec<f64>,
    pub descents: Vec<f64>,
    pub curvatures: Vec<f64>,
}

impl Loss {
    /// Has no call and no branch on the data, so that loops over it vectorise.
    #[inline(always)]
    fn at(self, y: f64, score: f64) -> Point {
        let (residual, sign) = (y - score, 2.0 * y - 1.0);
        let (square, margin) = (residual * residual, sign * score);
        let (value, descent, curvature) = match self {
            Self::Squared => (square, residual, 1.0),
            Self::Absolute => (residual.abs(), if residual > 0.0 { 1.0 } else { -1.0 }, 0.0),
            Self::Quantile(level) => {
                let slope = if residual > 0.0 { level } else { level - 1.0 };
                (slope * residual, slope, 0.0)
            }
            Self::Student(dof) => (ln_1p(square / dof), 2.0 * residual / (dof + square), 0.0),
            Self::Poisson => {
                let mean = exp(score);
                ((2.0 * (y * (simd::ln(y) - score - 1.0) + mean)).abs(), y - mean, mean)
            }
            Self::Logistic => {
                let odds = exp(-score.abs());
                let likelier = 1.0 / (1.0 + odds);
                let chance = if score < 0.0 { odds * likelier } else { likelier };
                (2.0 * (ln_1p(odds) - margin.min(0.0)), y - chance, chance * (1.0 - chance))
            }
            Self::Exponential => (exp(-margin), -sign * exp(-margin), exp(-margin)),
            Self::Hinge => {
                let short = (1.0 - margin).clamp(0.0, 2.0);
                let value = if margin < -1.0 { -4.0 * margin } else { short * short };
                (value, 2.0 * sign * short, if short > 0.0 { 2.0 } else { 0.0 })
            }
        };
        Point { value, descent, curvature }
    }

    /// The weighted sum of the rows' losses.
    pub(super) fn total(self, outcome: Outcome, scores: &[f64]) -> f64 {
        let [mut descents, mut curvatures] = [[0.0; BATCH]; 2];
        let batch = |first| self.batch(outcome, first, scores, &mut descents, &mut curvatures);
        (0..scores.len()).step_by(BATCH).map(batch).sum()
    }

    /// The same, and brings the descents and curvatures up to date.
    pub(super) fn refresh(self, outcome: Outcome, rows: &mut Working) -> f64 {
        let Working { scores, descents, curvatures } = rows;
        let batch = |first| {
            self.batch(outcome, first, scores, &mut descents[first..], &mut curvatures[first..])
        };
        (0..scores.len()).step_by(BATCH).map(batch).sum()
    }

    fn batch(
        self,
        outcome: Outcome,
        first: usize,
        scores: &[f64],
        descents: &mut [f64],
        curvatures: &mut [f64],
    ) -> f64 {
        let mut values = [0.0; BATCH];
        let rows = outcome.y[first..].iter().zip(&scores[first..]);
        let cells = values.iter_mut().zip(descents).zip(curvatures).zip(rows);
        // One loop for each loss.
        macro_rules! fill {
            ($loss:expr) => {
                for (((value, descent), curvature), (&y, &score)) in cells {
                    Point { value: *value, descent: *descent, curvature: *curvature } =
                        $loss.at(y, score);
                }
            };
        }
        Simd::best().vectorise(
            #[inline(always)]
            || match self {
                Self::Squared => fill!(Self::Squared),
                Self::Absolute => fill!(Self::Absolute),
                Self::Quantile(level) => fill!(Self::Quantile(level)),
                Self::Student(dof) => fill!(Self::Student(dof)),
                Self::Poisson => fill!(Self::Poisson),
                Self::Logistic => fill!(Self::Logistic),
                Self::Exponential => fill!(Self::Exponential),
                Self::Hinge => fill!(Self::Hinge),
            },
        );
        if let Some(weights) = outcome.weights {
            values.iter_mut().zip(&weights[first..]).for_each(|(value, weight)| *value *= weight);
        }
        sum_of(&values, |value| value)
    }

    /// The best constant score.
    pub(super) fn start(self, outcome: Outcome) -> f64 {
        let rows = || outcome.y.iter().enumerate().map(|(row, &y)| (y, outcome.weight(row)));
        let first = outcome.y[0];
        let mean = first + ratio(rows().map(|(y, w)| (w * (y - first), w)));
        let log_odds = || (mean / (1.0 - mean).max(0.0)).ln().clamp(-LOG_LIMIT, LOG_LIMIT);
        match self {
            Self::Squared => mean,
            Self::Absolute | Self::Quantile(_) | Self::Student(_) => self.locate(rows().collect()),
            Self::Poisson if mean > 0.0 => mean.ln(),
            Self::Poisson => -LOG_LIMIT,
            Self::Logistic => log_odds(),
            Self::Exponential => 0.5 * log_odds(),
            Self::Hinge => 2.0 * mean - 1.0,
        }
    }

    /// What a leaf adds to its rows' scores, before shrinkage: the best constant, or a Newton step.
    pub(super) fn step(self, outcome: Outcome, all: &Working, rows: &[u32]) -> f64 {
        let rows = rows.iter().map(|&row| (row as usize, outcome.weight(row as usize)));
        let over_curvature =
            |top: &[f64]| ratio(rows.clone().map(|(i, w)| (w * top[i], w * all.curvatures[i])));
        match self {
            Self::Squared => ratio(rows.map(|(i, w)| (w * all.descents[i], w))),
            Self::Absolute | Self::Quantile(_) | Self::Student(_) => {
                self.locate(rows.map(|(i, w)| (outcome.y[i] - all.scores[i], w)).collect())
            }
            Self::Poisson => over_curvature(outcome.y).ln().clamp(-LOG_LIMIT, LOG_LIMIT),
            Self::Logistic => over_curvature(&all.descents).clamp(-LOG_LIMIT, LOG_LIMIT),
            Self::Exponential => -over_curvature(&all.descents),
            Self::Hinge => over_curvature(&all.descents),
        }
    }

    /// The centre of (value, weight) pairs under a robust loss.
    fn locate(self, mut sample: Vec<(f64, f64)>) -> f64 {
        match self {
            Self::Quantile(level) => {
                let position = cross(&mut sample, level);
                sample[position].0
            }
            Self::Student(dof) => student_location(&mut sample, dof),
            _ => median(&mut sample),
        }
    }
}

#[inline(always)]
fn exp(x: f64) -> f64 {
    if x < 709.0 { simd::exp(x) } else { f64::INFINITY }
}

/// The second term restores what adding one has rounded away.
#[inline(always)]
fn ln_1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    simd::ln(sum) + (x - (sum - 1.0)) * (1.0 / sum)
}

/// The sum of the first members over that of the second, or 0 if that is 0.
pub(super) fn ratio(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (top, bottom) = pairs.fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
    if bottom > 0.0 { top / bottom } else { 0.0 }
}
