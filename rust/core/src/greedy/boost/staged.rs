//! Predictions and losses after any numbers of trees.

use std::ops::Range;

use super::{Loss, Outcome};
use crate::{
    Result,
    data::{Strided, Table},
    ensure,
    error::try_filled,
    run::Control,
    simd::Mask,
    tree::{Ensemble, Router, Tree, Walkers},
};

const ROWS_PER_BLOCK: usize = 1024;
/// So many leaves' masks stay in the cache together.
const LEAVES_PER_GROUP: usize = 512;
/// Rows times trees, few enough that the trees stay in the cache while all the rows walk them.
const PAIRS_PER_GROUP: usize = 4096;

pub(super) fn blocks(n_rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..n_rows).step_by(ROWS_PER_BLOCK).map(move |start| start..n_rows.min(start + ROWS_PER_BLOCK))
}

/// Checks that `trees` are one boosted outcome that can read `table`, with at least `n_trees` trees.
pub(super) fn check(trees: &Ensemble, table: Strided, n_trees: usize) -> Result<()> {
    ensure!(trees.n_draws() == 1 && trees.dim() == 1, "these trees are not a boosted model");
    ensure!(n_trees <= trees.n_trees(), "n_trees must be at most {}", trees.n_trees());
    trees.check_table(table)
}

/// The scores of a block of rows, as trees are added in order.
struct Scores<'a> {
    table: Strided<'a>,
    rows: Range<usize>,
    sums: Vec<f64>,
    /// Made for the first outcome that is not walked.
    router: Option<Router<'a>>,
    leaves: Vec<Mask>,
    /// Leaves that `sums` lack.
    terms: Vec<(Mask, f64)>,
}

impl<'a> Scores<'a> {
    fn new(table: Strided<'a>, rows: Range<usize>) -> Self {
        let sums = vec![0.0; rows.len()];
        Self { table, rows, sums, router: None, leaves: Vec::new(), terms: Vec::new() }
    }

    /// Calls `visit` with the stage and the scores at each of the increasing tree `counts`.
    fn stages(
        &mut self,
        (trees, start): (&Ensemble, f64),
        counts: impl Iterator<Item = usize>,
        control: &Control,
        mut visit: impl FnMut(usize, &[f64]),
    ) -> Result<()> {
        self.sums.fill(start);
        let (mut remaining, mut done) = (trees.draw(0), 0);
        let walkers = Walkers::if_quicker(trees, self.table, self.rows.clone());
        for (stage, count) in counts.enumerate() {
            if let Some(walkers) = &walkers {
                self.walk(walkers, done..count, control)?;
            } else {
                for tree in remaining.by_ref().take(count - done) {
                    control.check()?;
                    self.add(tree);
                }
                self.settle();
            }
            done = count;
            visit(stage, &self.sums[..self.rows.len()]);
        }
        Ok(())
    }

    fn walk(&mut self, walkers: &Walkers, range: Range<usize>, control: &Control) -> Result<()> {
        let sums = &mut self.sums[..self.rows.len()];
        let size = (PAIRS_PER_GROUP / sums.len()).max(1);
        for first in range.clone().step_by(size) {
            control.check()?;
            walkers.add(first..range.end.min(first + size), sums);
        }
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, tree: Tree) {
        let router = self.router.get_or_insert_with(|| Router::new(self.table, self.rows.clone()));
        router.route(tree.nodes, &mut self.leaves);
        self.terms.extend(self.leaves.drain(..).zip(tree.values.iter().copied()));
        if self.terms.len() >= LEAVES_PER_GROUP {
            self.settle();
        }
    }

    #[inline(always)]
    fn settle(&mut self) {
        if !self.terms.is_empty()
            && let Some(router) = &mut self.router
        {
            self.sums.resize(router.n_padded(), 0.0);
            router.masks.add_to(&mut self.sums, &self.terms);
            self.terms.drain(..).for_each(|(mask, _)| router.masks.release(mask));
        }
    }
}

/// Each outcome's start plus its trees, after each of the increasing `counts`: (row, outcome, count).
pub fn predict_at(
    outcomes: &[(&Ensemble, f64)],
    table: Strided,
    counts: &[usize],
    control: &Control,
) -> Result<Vec<f64>> {
    ensure!(!counts.is_empty() && counts.is_sorted(), "the tree counts must increase");
    ensure!(!outcomes.is_empty(), "there is no outcome to predict");
    outcomes.iter().try_for_each(|(trees, _)| check(trees, table, counts[counts.len() - 1]))?;
    let width = outcomes.len() * counts.len();
    let mut out = try_filled(0.0, &[table.n_rows(), width], "the predictions")?;
    control.map(
        blocks(table.n_rows()).zip(out.chunks_mut(ROWS_PER_BLOCK * width)),
        |(rows, out)| {
            let mut scores = Scores::new(table, rows);
            outcomes.iter().enumerate().try_for_each(|(k, &outcome)| {
                scores.stages(outcome, counts.iter().copied(), control, |stage, scores| {
                    let cells = out[k * counts.len() + stage..].iter_mut().step_by(width);
                    cells.zip(scores).for_each(|(out, score)| *out = *score);
                })
            })
        },
    )?;
    Ok(out)
}

/// The mean loss with no tree, and after each.
pub fn losses(
    trees: &Ensemble,
    start: f64,
    loss: Loss,
    table: Table,
    outcome: Outcome,
    control: &Control,
) -> Result<Vec<f64>> {
    check(trees, table.into(), 0)?;
    outcome.check(table.n_rows())?;
    let (mut means, total_weight) = (vec![0.0; trees.n_trees() + 1], outcome.total_weight());
    for rows in blocks(table.n_rows()) {
        let part = Outcome {
            y: &outcome.y[rows.clone()],
            weights: outcome.weights.map(|w| &w[rows.clone()]),
        };
        let add =
            |stage: usize, scores: &[f64]| means[stage] += loss.total(part, scores) / total_weight;
        Scores::new(table.into(), rows).stages(
            (trees, start),
            0..=trees.n_trees(),
            control,
            add,
        )?;
    }
    Ok(means)
}
