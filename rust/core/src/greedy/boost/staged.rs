//! Predictions and losses after any numbers of trees.

use std::ops::Range;

use super::{Loss, Outcome};
use crate::{
    Result,
    data::Table,
    ensure,
    error::try_filled,
    run::Control,
    tree::{Ensemble, FEW_ROWS, Router},
};

const ROWS_PER_BLOCK: usize = 1024;
/// So many leaves' masks stay in the cache together.
const LEAVES_PER_GROUP: usize = 512;

pub(super) fn blocks(n_rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..n_rows).step_by(ROWS_PER_BLOCK).map(move |start| start..n_rows.min(start + ROWS_PER_BLOCK))
}

/// Checks that `trees` are one boosted outcome that can read `table`, with at least `n_trees` trees.
pub(super) fn check(trees: &Ensemble, table: Table, n_trees: usize) -> Result<()> {
    ensure!(trees.n_draws() == 1 && trees.dim() == 1, "these trees are not a boosted model");
    ensure!(n_trees <= trees.n_trees(), "n_trees must be at most {}", trees.n_trees());
    trees.check_table(table)
}

/// Calls `visit` with the scores of `rows` at each of the increasing tree `counts`.
fn stages(
    (trees, start): (&Ensemble, f64),
    table: Table,
    rows: Range<usize>,
    counts: impl Iterator<Item = usize>,
    control: &Control,
    mut visit: impl FnMut(&[f64]),
) -> Result<()> {
    let mut router = Router::new(table, rows.clone());
    let (mut scores, mut leaves, mut terms) =
        (vec![start; router.n_padded()], Vec::new(), Vec::new());
    let (mut remaining, mut done) = (trees.draw(0), 0);
    for count in counts {
        for (number, tree) in (done + 1..=count).zip(&mut remaining) {
            if rows.len() < FEW_ROWS {
                for (score, row) in scores.iter_mut().zip(rows.clone()) {
                    *score += tree.values[tree.leaf_of(|column| table.get(row, column))];
                }
                continue;
            }
            router.route(tree.nodes, &mut leaves);
            terms.extend(leaves.drain(..).zip(tree.values.iter().copied()));
            if number == count || terms.len() >= LEAVES_PER_GROUP {
                control.check()?;
                router.masks.add_to(&mut scores, &terms);
                terms.drain(..).for_each(|(mask, _)| router.masks.release(mask));
            }
        }
        done = count;
        visit(&scores[..rows.len()]);
    }
    Ok(())
}

/// The scores after each of the increasing tree `counts`, as (row, count).
pub fn predict_at(
    trees: &Ensemble,
    start: f64,
    table: Table,
    counts: &[usize],
    control: &Control,
) -> Result<Vec<f64>> {
    ensure!(!counts.is_empty() && counts.is_sorted(), "the tree counts must increase");
    check(trees, table, counts[counts.len() - 1])?;
    let mut out = try_filled(0.0, &[table.n_rows(), counts.len()], "the predictions")?;
    let parts = blocks(table.n_rows()).zip(out.chunks_mut(ROWS_PER_BLOCK * counts.len()));
    control.map(parts, |(rows, out)| {
        let mut stage = 0;
        stages((trees, start), table, rows, counts.iter().copied(), control, |scores| {
            out[stage..]
                .iter_mut()
                .step_by(counts.len())
                .zip(scores)
                .for_each(|(out, s)| *out = *s);
            stage += 1;
        })
    })?;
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
    check(trees, table, 0)?;
    outcome.check(table.n_rows())?;
    let (mut means, total_weight) = (vec![0.0; trees.n_trees() + 1], outcome.total_weight());
    for rows in blocks(table.n_rows()) {
        let part = Outcome {
            y: &outcome.y[rows.clone()],
            weights: outcome.weights.map(|w| &w[rows.clone()]),
        };
        let mut stage = 0;
        stages((trees, start), table, rows, 0..=trees.n_trees(), control, |scores| {
            means[stage] += loss.total(part, scores) / total_weight;
            stage += 1;
        })?;
    }
    Ok(means)
}
