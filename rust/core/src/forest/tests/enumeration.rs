//! The prior and the marginal likelihoods, written out from their definitions on raw values.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::*;
use crate::forest::prior::MISSING_ONLY;

pub fn goes_left((column, cut, missing_left): (u32, u32, bool), row: usize) -> bool {
    match COLUMNS[column as usize][row] {
        value if value.is_nan() => missing_left,
        value if N_LEVELS[column as usize] > 0 => value == f64::from(cut),
        value => value < f64::from(cut),
    }
}

/// Each rule that a node can draw on a column, with its probability.
fn rules(column: u32, open: &Range<u32>) -> Vec<((u32, u32, bool), f64)> {
    let each = 1.0 / open.len() as f64;
    match column {
        3 => (0..3).map(|level| ((3, level, false), 1.0 / 3.0)).collect(),
        2 => {
            let sides =
                |cut| [false, true].map(|side| ((2, cut, side), each * (1.0 - MISSING_ONLY) / 2.0));
            open.clone().flat_map(sides).chain([((2, 0, true), MISSING_ONLY)]).collect()
        }
        _ => open.clone().map(|cut| ((column, cut, false), each)).collect(),
    }
}

/// Every valid tree, with its prior weight times the product of `likelihood` over its leaves.
pub fn every_tree(
    settings: &TreeSettings,
    likelihood: &dyn Fn(&[usize]) -> f64,
) -> Vec<(Vec<Key>, f64)> {
    subtrees(settings, likelihood, &(0..N_ROWS).collect::<Vec<_>>(), [1..5, 1..2, 1..3, 0..0], 0)
}

fn subtrees(
    settings: &TreeSettings,
    likelihood: &dyn Fn(&[usize]) -> f64,
    rows: &[usize],
    open: [Range<u32>; 4],
    depth: usize,
) -> Vec<(Vec<Key>, f64)> {
    if rows.len() < settings.min_leaf as usize {
        return Vec::new();
    }
    if depth == settings.max_depth {
        return vec![(vec![None], likelihood(rows))];
    }
    let split = settings.alpha * (1.0 + depth as f64).powf(-settings.beta);
    let mut trees = vec![(vec![None], (1.0 - split) * likelihood(rows))];
    for (column, weight) in (0..).zip(&settings.weights).filter(|(_, weight)| **weight > 0.0) {
        for (rule, chance) in rules(column, &open[column as usize]) {
            let chance = split * chance * weight / settings.weights.iter().sum::<f64>();
            let (left, right): (Vec<_>, Vec<_>) =
                rows.iter().partition(|&&row| goes_left(rule, row));
            let (mut below, mut above) = (open.clone(), open.clone());
            if column < 3 && rule.1 > 0 {
                (below[column as usize].end, above[column as usize].start) = (rule.1, rule.1 + 1);
            }
            let rights = subtrees(settings, likelihood, &right, above, depth + 1);
            for (left, a) in subtrees(settings, likelihood, &left, below, depth + 1) {
                trees.extend(rights.iter().map(|(right, b)| {
                    ([&[Some(rule)], &left[..], right].concat(), chance * a * b)
                }));
            }
        }
    }
    trees
}

/// The dense normal density of `y` over `rows`, with the leaf's coefficients integrated out.
pub fn normal_marginal(
    y: &[f64],
    weights: &[f64],
    basis: &[Vec<f64>],
    axis: Axis,
    rows: &[usize],
) -> f64 {
    let covariance = DMatrix::from_fn(rows.len(), rows.len(), |i, j| {
        let shared: f64 = basis.iter().map(|b| b[rows[i]] * b[rows[j]]).sum();
        axis.variance * shared
            + if i == j { 1.0 / (axis.precision * weights[rows[i]]) } else { 0.0 }
    });
    let (factor, y) =
        (covariance.cholesky().unwrap(), DVector::from_fn(rows.len(), |i, _| y[rows[i]]));
    (-0.5 * y.dot(&factor.solve(&y))).exp() / factor.determinant().sqrt()
}

pub fn constant_marginal(rows: &[usize]) -> f64 {
    normal_marginal(&Y, &[1.0; N_ROWS], &[vec![1.0; N_ROWS]], AXIS, rows)
}
