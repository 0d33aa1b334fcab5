//! The boosting loop.

use std::ops::Range;

use super::{Loss, Outcome, Settings, binned::Binned, grow::Grower, loss::Working};
use crate::{
    Error, Result,
    data::Features,
    ensure,
    error::try_filled,
    greedy::{Moments, Partition, Sums, sum_of},
    run::Control,
    tree::Ensemble,
};

/// Leaves are tagged with 16 bits.
const MAX_SPLITS: usize = 16_383;

/// One outcome's model: `start` plus the sum of the trees.
#[derive(Clone, Debug)]
pub struct Fitted {
    pub start: f64,
    pub trees: Ensemble,
    /// For each split, in stored order: its fall in the working response's sum of squares.
    pub gains: Vec<f64>,
    /// For each leaf, in stored order: the weight of the bag's rows there.
    pub leaf_weights: Vec<f64>,
    /// The mean training loss with no tree, and after each.
    pub losses: Vec<f64>,
}

/// Predictors made ready for boosting any number of outcomes.
pub struct Booster<'a> {
    binned: Binned<'a>,
    settings: Settings,
}

impl<'a> Booster<'a> {
    pub fn new(features: &'a Features, settings: Settings, control: &Control) -> Result<Self> {
        ensure!(!features.columns().is_empty(), "boosting needs at least one predictor");
        ensure!(
            (1..=features.n_rows()).contains(&settings.bag_size),
            "the bag needs from one row to all"
        );
        ensure!(settings.n_splits <= MAX_SPLITS, "a tree may have at most {MAX_SPLITS} splits");
        ensure!(settings.min_rows > 0, "a leaf needs at least one row");
        Ok(Self { binned: Binned::new(features, control)?, settings })
    }

    /// Fits one outcome, whose weights are positive, and counts one unit of progress for each tree.
    /// If the bag is not every row, each tree takes one `uniform` draw for each row.
    pub fn fit(
        &self,
        outcome: Outcome,
        uniform: impl FnMut() -> f64,
        control: &Control,
    ) -> Result<Fitted> {
        outcome.check(self.binned.features.n_rows())?;
        match outcome.weights.is_some() || self.binned.has_grouped() {
            true => self.run::<4>(outcome, uniform, control),
            false => self.run::<2>(outcome, uniform, control),
        }
    }

    fn run<const N: usize>(
        &self,
        outcome: Outcome,
        mut uniform: impl FnMut() -> f64,
        control: &Control,
    ) -> Result<Fitted> {
        let Settings { loss, n_trees, bag_size, .. } = self.settings;
        let start = loss.start(outcome);
        let mut state = State::new(loss, outcome, start)?;
        let mut fitted = Fitted {
            start,
            trees: Ensemble::new(self.binned.features.columns().len(), n_trees, 1)?,
            gains: Vec::new(),
            leaf_weights: Vec::new(),
            losses: vec![state.refresh()?],
        };
        let mut grower = Grower::<N>::new(&self.binned, &self.settings);
        let mut shuffled = Vec::new();
        for _ in 0..n_trees {
            let roots = draw_bag(
                &mut grower.partitions,
                &mut shuffled,
                outcome.y.len(),
                bag_size,
                &mut uniform,
            );
            let descents = &state.rows.descents[..];
            let weights = outcome.weights;
            let of_row = move |row: usize| {
                Moments::of_row(descents[row], weights.filter(|_| N > 2).map_or(1.0, |w| w[row]))
            };
            grower.grow(roots, of_row, control)?;
            self.add_tree(&mut grower, &mut state);
            grower.sketch.store(&mut fitted)?;
            fitted.losses.push(state.refresh()?);
            control.tick()?;
        }
        Ok(fitted)
    }

    fn add_tree<const N: usize>(&self, grower: &mut Grower<N>, state: &mut State) {
        let Settings { loss, learning_rate, min_rows, .. } = self.settings;
        for leaf in &grower.leaves {
            let rows = grower.partitions[0].rows(&leaf.ranges[0]);
            let step = || match (loss, state.outcome.weights) {
                (Loss::Squared, None) => leaf.sums.mean(),
                _ => loss.step(state.outcome, &state.rows, rows),
            };
            let enough = leaf.sums.count() >= min_rows as f64 || leaf.node == 0;
            grower.sketch.set_leaf(
                leaf.node,
                leaf.sums.weight(),
                enough.then(|| learning_rate * step()),
            );
        }
        grower.sketch.settle();
        for leaf in &grower.leaves {
            for (partition, range) in grower.partitions.iter().zip(&leaf.ranges) {
                state.add(partition.rows(range), grower.sketch.value(leaf.node));
            }
        }
    }
}

/// Selection sampling: each row joins the bag with the chance that leaves it exactly full.
fn draw_bag(
    [inside, outside]: &mut [Partition; 2],
    spare: &mut Vec<u32>,
    n_rows: usize,
    size: usize,
    uniform: &mut impl FnMut() -> f64,
) -> [Range<usize>; 2] {
    if size == n_rows {
        return [inside.reset(0..n_rows as u32), 0..0];
    }
    spare.resize(n_rows + 2, 0);
    let (chosen, others) = spare.split_at_mut(size + 1);
    let mut n_chosen = 0;
    for row in 0..n_rows {
        (chosen[n_chosen], others[row - n_chosen]) = (row as u32, row as u32);
        let draw = ((uniform() * (n_rows - row) as f64) as i64).min((n_rows - row - 1) as i64);
        n_chosen += usize::from(draw < (size - n_chosen) as i64);
    }
    [
        inside.reset(chosen[..size].iter().copied()),
        outside.reset(others[..n_rows - size].iter().copied()),
    ]
}

/// Each row's score and working response. Squared loss needs only the second: the residual.
struct State<'a> {
    loss: Loss,
    outcome: Outcome<'a>,
    total_weight: f64,
    rows: Working,
}

impl<'a> State<'a> {
    fn new(loss: Loss, outcome: Outcome<'a>, start: f64) -> Result<Self> {
        let n_scores = if loss == Loss::Squared { 0 } else { outcome.y.len() };
        let scores = try_filled(start, &[n_scores], "the scores")?;
        let descents = outcome.y.iter().map(|y| y - start).collect();
        let rows = Working { curvatures: scores.clone(), scores, descents };
        Ok(Self { loss, outcome, total_weight: outcome.total_weight(), rows })
    }

    fn add(&mut self, rows: &[u32], value: f64) {
        let (column, change) = match self.loss {
            Loss::Squared => (&mut self.rows.descents[..], -value),
            _ => (&mut self.rows.scores[..], value),
        };
        rows.iter().for_each(|&row| column[row as usize] += change);
    }

    /// Brings the working response up to date, and returns the mean loss.
    fn refresh(&mut self) -> Result<f64> {
        let total = match (self.loss, self.outcome.weights) {
            (Loss::Squared, None) => sum_of(&self.rows.descents, |r| r * r),
            (Loss::Squared, Some(weights)) => {
                self.rows.descents.iter().zip(weights).map(|(r, w)| w * r * r).sum()
            }
            (loss, _) => loss.refresh(self.outcome, &mut self.rows),
        };
        match total.is_finite() {
            true => Ok(total / self.total_weight),
            false => Err(Error::Numerical(
                "the loss overflowed: rescale y or lower the learning rate".into(),
            )),
        }
    }
}
