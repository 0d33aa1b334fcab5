//! The fall in the outcomes' residual covariance, traced to splits and to trees.
//!
//! A round of trees takes `H` off the residuals `D`. With `M = D - H / 2`, the covariance of outcomes
//! `k` and `l` falls by exactly `cov(H_k, M_l) + cov(H_l, M_k)`. A tree is its mean plus one contrast
//! for each split, so each term divides among the splits' predictors with nothing left over.

use super::staged::{blocks, check};
use crate::{
    Result,
    data::{Strided, Table},
    ensure,
    error::try_filled,
    run::Control,
    tree::{Ensemble, Node, Router, Tree},
};

pub struct Covariance {
    /// (predictor, outcome, outcome). The sum over predictors is the whole fall.
    pub by_predictor: Vec<f64>,
    /// (tree, `k`, `l`): the fall in the covariance of `k` and `l` if only `k` took that tree.
    pub by_tree: Vec<f64>,
}

/// Replays the first `n_trees` trees of each outcome on `table`, where `y` has a column an outcome.
pub fn covariance_explained(
    outcomes: &[&Ensemble],
    n_trees: usize,
    table: Strided,
    y: Table,
    control: &Control,
) -> Result<Covariance> {
    let (n, q) = (table.n_rows(), outcomes.len());
    ensure!(n >= 2, "a covariance needs at least two rows");
    ensure!((y.n_rows(), y.n_columns()) == (n, q), "y must have {n} rows and {q} columns");
    outcomes.iter().try_for_each(|trees| check(trees, table, n_trees))?;
    let mut draws: Vec<_> = outcomes.iter().map(|trees| trees.draw(0)).collect();
    let mut trees = Vec::new();
    (0..n_trees).for_each(|_| trees.extend(draws.iter_mut().filter_map(Iterator::next)));

    let sums = leaf_sums(&trees, table, y, control)?;
    let mut result = Covariance {
        by_predictor: try_filled(0.0, &[table.n_columns(), q, q], "the covariances")?,
        by_tree: try_filled(0.0, &[n_trees, q, q], "the covariances")?,
    };
    let mut rest = &sums[..];
    for (position, tree) in trees.iter().enumerate() {
        control.check()?;
        let (k, leaves);
        (k, (leaves, rest)) = (position % q, rest.split_at(tree.n_leaves() * (1 + 2 * q)));
        for_each_split(tree, leaves, q, |column, with| {
            let (with_residual, with_step) = with.split_at(q);
            for l in 0..q {
                let (residual, step) =
                    (with_residual[l] / (n - 1) as f64, with_step[l] / (n - 1) as f64);
                result.by_predictor[(column * q + k) * q + l] += residual - 0.5 * step;
                result.by_predictor[(column * q + l) * q + k] += residual - 0.5 * step;
                result.by_tree[position * q + l] +=
                    if l == k { 2.0 * residual - step } else { residual };
            }
        });
    }
    Ok(result)
}

/// For each leaf of each tree: its count of rows, and their sums of `D` and of `H` by outcome.
fn leaf_sums(trees: &[Tree], table: Strided, y: Table, control: &Control) -> Result<Vec<f64>> {
    let (q, n_leaves) = (y.n_columns(), trees.iter().map(Tree::n_leaves).sum());
    let mut sums = try_filled(0.0, &[n_leaves, 1 + 2 * q], "the leaves' sums")?;
    let means: Vec<f64> =
        (0..q).map(|k| y.column(k).iter().sum::<f64>() / y.n_rows() as f64).collect();
    for rows in blocks(table.n_rows()) {
        let (mut router, mut masks) = (Router::new(table, rows.clone()), vec![Vec::new(); q]);
        let mut state = vec![1.0; rows.len() * (1 + 2 * q)];
        for (row, cells) in rows.zip(state.chunks_exact_mut(1 + 2 * q)) {
            (0..q).for_each(|k| cells[1 + k] = y.get(row, k) - means[k]);
        }
        let mut leaves = sums.chunks_exact_mut(1 + 2 * q);
        for round in trees.chunks(q) {
            control.check()?;
            for (k, (tree, masks)) in round.iter().zip(&mut masks).enumerate() {
                router.route(tree.nodes, masks);
                for (&mask, &value) in masks.iter().zip(tree.values) {
                    router
                        .masks
                        .for_each_row(mask, |row| state[row * (1 + 2 * q) + 1 + q + k] = value);
                }
            }
            for (&mask, leaf) in masks.iter().flatten().zip(&mut leaves) {
                router.masks.for_each_row(mask, |row| {
                    leaf.iter_mut().zip(&state[row * (1 + 2 * q)..]).for_each(|(sum, v)| *sum += v);
                });
            }
            for cells in state.chunks_exact_mut(1 + 2 * q) {
                (0..q).for_each(|k| cells[1 + k] -= cells[1 + q + k]);
            }
        }
    }
    Ok(sums)
}

/// Calls `visit` with each split's column, and its contrast's cross-products with `D` and `H`.
fn for_each_split(tree: &Tree, leaves: &[f64], q: usize, mut visit: impl FnMut(usize, &[f64])) {
    // Each finished subtree leaves its mean value and its sums here; the left one is on top.
    let mut finished: Vec<(f64, Vec<f64>)> = Vec::new();
    let mut products = vec![0.0; 2 * q];
    for node in tree.nodes.iter().rev() {
        match node {
            &Node::Leaf { index } => {
                let sums = &leaves[index as usize * (1 + 2 * q)..][..1 + 2 * q];
                finished.push((tree.values[index as usize], sums.to_vec()));
            }
            Node::Split { rule, .. } => {
                let (Some((a, left)), Some((b, right))) = (finished.pop(), finished.last_mut())
                else {
                    return;
                };
                let share = left[0] / (left[0] + right[0]).max(1.0);
                for (i, product) in products.iter_mut().enumerate() {
                    *product = (a - *b) * ((1.0 - share) * left[i + 1] - share * right[i + 1]);
                }
                visit(rule.column as usize, &products);
                *b += share * (a - *b);
                right.iter_mut().zip(left).for_each(|(sum, part)| *sum += part);
            }
        }
    }
}
