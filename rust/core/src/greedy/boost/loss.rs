//! What boosting minimises. A score is a prediction on the scale of the trees' sum.

use super::Outcome;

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

impl Loss {
    /// The loss of one row: never negative.
    #[inline(always)]
    fn value(self, y: f64, score: f64) -> f64 {
        let (residual, margin) = (y - score, (2.0 * y - 1.0) * score);
        match self {
            Self::Squared => residual * residual,
            Self::Absolute => residual.abs(),
            Self::Quantile(level) => (level * residual).max((level - 1.0) * residual),
            Self::Student(dof) => (residual * residual / dof).ln_1p(),
            Self::Poisson if y > 0.0 => 2.0 * (y * (y.ln() - score - 1.0) + score.exp()),
            Self::Poisson => 2.0 * score.exp(),
            Self::Logistic => 2.0 * ((-margin.abs()).exp().ln_1p() - margin.min(0.0)),
            Self::Exponential => (-margin).exp(),
            Self::Hinge if margin < -1.0 => -4.0 * margin,
            Self::Hinge => (1.0 - margin).max(0.0).powi(2),
        }
    }

    /// The weighted sum of the rows' losses.
    pub(super) fn total(self, outcome: Outcome, scores: &[f64]) -> f64 {
        let rows = outcome.y.iter().zip(scores).enumerate();
        rows.map(|(row, (&y, &score))| outcome.weight(row) * self.value(y, score)).sum()
    }

    /// The working response that a tree is fitted to: the loss's downward slope, up to a factor.
    #[inline(always)]
    pub(super) fn descent(self, y: f64, score: f64) -> f64 {
        let (residual, sign) = (y - score, 2.0 * y - 1.0);
        match self {
            Self::Squared => residual,
            Self::Absolute => 2.0 * f64::from(residual > 0.0) - 1.0,
            Self::Quantile(level) => level - f64::from(residual <= 0.0),
            Self::Student(dof) => 2.0 * residual / (dof + residual * residual),
            Self::Poisson => y - score.exp(),
            Self::Logistic => y - 1.0 / (1.0 + (-score).exp()),
            Self::Exponential => -sign * (-sign * score).exp(),
            Self::Hinge => 2.0 * sign * (1.0 - sign * score).clamp(0.0, 2.0),
        }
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
    pub(super) fn step(
        self,
        outcome: Outcome,
        scores: &[f64],
        descents: &[f64],
        rows: &[u32],
    ) -> f64 {
        let rows = rows.iter().map(|&row| row as usize);
        let each = rows.map(|i| (outcome.y[i], scores[i], descents[i], outcome.weight(i)));
        match self {
            Self::Squared => ratio(each.map(|(_, _, z, w)| (w * z, w))),
            Self::Absolute | Self::Quantile(_) | Self::Student(_) => {
                self.locate(each.map(|(y, score, _, w)| (y - score, w)).collect())
            }
            Self::Poisson => {
                let change = ratio(each.map(|(y, score, _, w)| (w * y, w * score.exp())));
                change.ln().clamp(-LOG_LIMIT, LOG_LIMIT)
            }
            Self::Logistic => ratio(each.map(|(y, _, z, w)| (w * z, w * (y - z) * (1.0 - y + z))))
                .clamp(-LOG_LIMIT, LOG_LIMIT),
            Self::Exponential => ratio(each.map(|(_, _, z, w)| (-w * z, w * z.abs()))),
            Self::Hinge => ratio(each.map(|(_, _, z, w)| (w * z, 2.0 * w * f64::from(z != 0.0)))),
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

/// The sum of the first members over that of the second, or 0 if that is 0.
fn ratio(pairs: impl Iterator<Item = (f64, f64)>) -> f64 {
    let (top, bottom) = pairs.fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
    if bottom > 0.0 { top / bottom } else { 0.0 }
}

fn weight(sample: &[(f64, f64)]) -> f64 {
    sample.iter().map(|pair| pair.1).sum()
}

/// Partly sorts a sample, and returns where its cumulative weight first exceeds the share `level`.
fn cross(sample: &mut [(f64, f64)], level: f64) -> usize {
    let (mut range, mut total) = (0..sample.len(), weight(sample));
    let (mut wanted, mut n_guesses) = (level * total, 0);
    while range.len() > 1 {
        // Even weights are done in two guesses; halving bounds the cost of any others.
        n_guesses += 1;
        let share = if n_guesses <= 2 { wanted / total } else { 0.5 };
        let middle = ((share * range.len() as f64) as usize).clamp(1, range.len() - 1);
        let part = &mut sample[range.clone()];
        part.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let (below, at) = (weight(&part[..middle]), part[middle].1);
        if below > wanted {
            (range.end, total) = (range.start + middle, below);
        } else if below + at > wanted {
            return range.start + middle;
        } else {
            (range.start, total, wanted) = (range.start + middle, total - below, wanted - below);
        }
    }
    range.start
}

/// Where the weight divides evenly between two values, the median is midway.
fn median(sample: &mut [(f64, f64)]) -> f64 {
    let position = cross(sample, 0.5 - 1e-12);
    let (low, high) = sample.split_at(position + 1);
    match weight(low) > weight(high) * (1.0 + 1e-11) {
        true => low[position].0,
        false => 0.5 * (low[position].0 + high.iter().map(|pair| pair.0).fold(f64::MAX, f64::min)),
    }
}

/// The M-estimate, reweighted from the median, with the scale fixed by the median deviation.
fn student_location(sample: &mut [(f64, f64)], dof: f64) -> f64 {
    const TOLERANCE: f64 = 1e-8;
    let mut centre = median(sample);
    let mut deviations: Vec<_> = sample.iter().map(|&(v, w)| ((v - centre).abs(), w)).collect();
    let scale = (1.4826 * median(&mut deviations)).max(TOLERANCE);
    for _ in 0..50 {
        let weight = |v: f64, w: f64| w / (dof + ((v - centre) / scale).powi(2));
        let next = ratio(sample.iter().map(|&(v, w)| (weight(v, w) * v, weight(v, w))));
        let moved = (next - std::mem::replace(&mut centre, next)).abs();
        if moved <= TOLERANCE * next.abs().max(1.0) {
            break;
        }
    }
    centre
}
