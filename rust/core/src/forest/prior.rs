//! The prior over trees.
//!
//! A node at depth d splits with probability α(1 + d)^-β. Its column is drawn by weight and its cut
//! uniformly from those that its ancestors leave open. The prior is this process, conditioned on
//! every split having a cut to draw and every leaf having `min_leaf` rows.

use std::{ops::Range, sync::Arc};

use rand::RngExt;

use super::tree::Tree;
use crate::{
    Result,
    data::{Bins, Column, Features},
    ensure,
    random::{Rng, below, uniform},
    simd::{Halves, Mask, Masks},
    split::{CodeTest, LevelSet, MISSING, Split},
};

/// No tree is deeper, whatever `max_depth` says.
pub const DEEPEST: usize = 64;
/// The most that a sampled chance of splitting can be. It bounds the search for a valid tree.
pub(super) const SUREST: f64 = 0.999;
/// The share of splits on an ordered column with missing values that ask only whether it is missing.
pub(super) const MISSING_ONLY: f64 = 0.2;

#[derive(Clone, Debug)]
pub struct TreeSettings {
    pub alpha: f64,
    pub beta: f64,
    pub min_leaf: u32,
    pub max_depth: usize,
    /// One for each column.
    pub weights: Vec<f64>,
}

#[derive(Clone, Debug)]
pub struct TreePrior {
    pub features: Arc<Features>,
    pub min_leaf: u32,
    /// The probability of a split at each depth.
    pub splits: Vec<f64>,
    /// The prior odds of a twig against a leaf, at each depth.
    pub growth_odds: Vec<f64>,
    /// The columns that can be split.
    pub usable: Vec<u32>,
    /// The probability of each usable column.
    pub shares: Vec<f64>,
    /// Running totals of `shares`; empty where all are equal.
    totals: Vec<f64>,
}

impl TreePrior {
    pub fn new(features: Arc<Features>, settings: &TreeSettings) -> Result<Self> {
        let TreeSettings { alpha, beta, min_leaf, max_depth, weights } = settings;
        ensure!((0.0..1.0).contains(alpha), "alpha must lie in [0, 1), not {alpha}");
        ensure!(*beta >= 0.0, "beta must not be negative, but is {beta}");
        ensure!(
            weights.len() == features.columns().len()
                && weights.iter().all(|w| (0.0..f64::INFINITY).contains(w)),
            "variable_weights must hold one non-negative number for each column"
        );
        let varies = |column: &Column| {
            column.n_bins() > 1 || has_both_missing_and_not(column, features.n_rows())
        };
        let usable =
            (0..).zip(features.columns()).filter(|&(j, c)| weights[j as usize] > 0.0 && varies(c));
        let usable: Vec<u32> = usable.map(|(j, _)| j).collect();
        let deepest = if usable.is_empty() { 0 } else { DEEPEST.min(*max_depth) };
        let split =
            |depth| if depth < deepest { alpha * (1.0 + depth as f64).powf(-beta) } else { 0.0 };
        let (shares, totals) = (usable.iter().map(|&j| weights[j as usize]).collect(), Vec::new());
        let splits: Vec<f64> = (0..=DEEPEST + 1).map(split).collect();
        let growth_odds = splits.windows(2).map(growth_odds).collect();
        let mut prior = Self {
            features,
            min_leaf: *min_leaf.max(&1),
            splits,
            growth_odds,
            usable,
            shares,
            totals,
        };
        prior.normalise();
        Ok(prior)
    }

    /// Sets the probability that the root splits, unless it cannot.
    pub fn set_root_chance(&mut self, chance: f64) {
        if self.splits[0] > 0.0 {
            self.splits[0] = chance.clamp(f64::MIN_POSITIVE, SUREST);
            self.growth_odds[0] = growth_odds(&self.splits);
        }
    }

    /// Call after changing `shares`.
    pub fn normalise(&mut self) {
        let total: f64 = self.shares.iter().sum();
        self.shares.iter_mut().for_each(|share| *share /= total);
        self.totals.clear();
        if self.shares.iter().any(|&share| share != self.shares[0]) {
            let mut sum = 0.0;
            self.totals.extend(self.shares.iter().map(|share| {
                sum += share;
                sum
            }));
        }
    }

    #[inline]
    pub fn column(&self, column: u32) -> &Column {
        &self.features.columns()[column as usize]
    }

    #[inline]
    pub fn divide(&self, masks: &mut Masks, rows: Mask, split: &Split) -> Halves {
        masks.split(rows, &self.column(split.column).codes, split)
    }

    #[inline(always)]
    pub fn draw_column(&self, rng: &mut Rng) -> u32 {
        self.usable[match self.totals.split_last() {
            None => below(rng, self.usable.len()),
            Some((total, rest)) => {
                let point = uniform(rng) * total;
                rest.partition_point(|&sum| sum <= point)
            }
        }]
    }

    /// A split of `node` on `index`, or `None` if no cut is open.
    #[inline(always)]
    pub fn draw_split(&self, tree: &Tree, node: usize, index: u32, rng: &mut Rng) -> Option<Split> {
        let column = self.column(index);
        let mut missing_left = column.has_missing && rng.random();
        let test = match column.bins {
            Bins::Levels(n_levels) => CodeTest::Among(draw_levels(n_levels as usize, rng)),
            Bins::Ordered(ref cuts)
                if column.has_missing && (cuts.is_empty() || uniform(rng) < MISSING_ONLY) =>
            {
                missing_left = true;
                up_to(MISSING)
            }
            Bins::Ordered(_) => {
                let open = tree.open_cuts(node, index, column.n_bins());
                if open.is_empty() {
                    return None;
                }
                up_to(open.start + below(rng, open.len()) as u32)
            }
        };
        Some(Split { column: index, test, missing_left })
    }

    /// The prior probability of the cuts of `nodes`, up to a factor that their columns fix.
    pub fn of_cuts(&self, tree: &Tree, nodes: Range<usize>) -> f64 {
        let probability = |below: usize| match tree.nodes[below].split {
            Some(Split { column, test: CodeTest::UpTo { last, .. }, .. }) if last != MISSING => {
                let open = tree.open_cuts(below, column, self.column(column).n_bins());
                // Relative to a cut at the root, so that a long product does not underflow.
                let all = f64::from(self.column(column).n_bins() - 1);
                if open.contains(&last) { all / open.len() as f64 } else { 0.0 }
            }
            _ => 1.0,
        };
        nodes.map(probability).product()
    }
}

/// From the probabilities of a split at some depth and at the next.
fn growth_odds(splits: &[f64]) -> f64 {
    splits[0] * (1.0 - splits[1]).powi(2) / (1.0 - splits[0])
}

#[inline]
pub fn up_to(last: u32) -> CodeTest {
    CodeTest::UpTo { last, next: last + 1 }
}

fn has_both_missing_and_not(column: &Column, n_rows: usize) -> bool {
    column.has_missing && (0..n_rows).any(|row| column.code(row) != MISSING)
}

/// Half the time one level, and otherwise a subset by fair coins that leaves levels on both sides.
fn draw_levels(n_levels: usize, rng: &mut Rng) -> LevelSet {
    if n_levels < 4 || rng.random() {
        return [below(rng, n_levels)].into_iter().collect();
    }
    loop {
        let word = |first: usize| rng.random::<u64>() >> (64 - (n_levels - first).min(64));
        let set = LevelSet((0..n_levels).step_by(64).map(word).collect());
        if (1..n_levels).contains(&set.count()) {
            return set;
        }
    }
}
