//! The samplers' distributions against sums over every tree of a tiny problem.

mod enumeration;
mod growth;
mod posterior;

use std::collections::HashMap;

use super::*;
use crate::{
    data::Table,
    leaf::{Axis, Constant, Gaussian},
    run::Control,
    split::CodeTest,
};

const N_ROWS: usize = 12;
const NAN: f64 = f64::NAN;
/// Four cuts; one cut; two cuts and missing values; three levels.
const COLUMNS: [[f64; N_ROWS]; 4] = [
    [0., 0., 1., 1., 1., 2., 2., 3., 3., 4., 4., 4.],
    [0., 1., 0., 1., 0., 1., 0., 1., 1., 0., 1., 0.],
    [NAN, 0., 1., 2., NAN, 0., 1., 2., NAN, 0., 1., 2.],
    [0., 1., 2., 2., 1., 0., 0., 1., 2., 2., 1., 0.],
];
const N_LEVELS: [u32; 4] = [0, 0, 0, 3];
/// No two levels tie in their mean, in any node.
const Y: [f64; N_ROWS] =
    [-1.21, -0.34, -0.93, 0.41, -0.52, 0.66, 0.13, 1.37, 0.74, 0.25, 1.62, 0.98];
const AXIS: Axis = Axis { precision: 2.0, variance: 0.6 };

fn settings(weights: [f64; 4], min_leaf: u32, max_depth: usize) -> TreeSettings {
    TreeSettings { alpha: 0.9, beta: 0.7, min_leaf, max_depth, weights: weights.to_vec() }
}

fn forest(settings: &TreeSettings, n_trees: usize, dim: usize) -> Forest {
    let table = Table::new(COLUMNS.as_flattened(), N_ROWS, 4).unwrap();
    let features = Features::new(table, &N_LEVELS, 255, &Control::new(1)).unwrap();
    Forest::new(Arc::new(features), settings, n_trees, dim).unwrap()
}

fn constant_leaf(axis: Axis) -> Constant<nalgebra::U1> {
    let mut leaf = Constant::new(nalgebra::U1, N_ROWS).unwrap();
    leaf.set_outcome(0, &Y, axis);
    leaf
}

/// A node: its column, its cut or level, and whether missing values go left.
type Key = Option<(u32, u32, bool)>;

fn key(tree: &Tree) -> Vec<Key> {
    let key = |split: &crate::split::Split| match &split.test {
        CodeTest::UpTo { last, .. } => (split.column, *last, split.missing_left),
        CodeTest::Among(levels) => (split.column, levels.iter().sum::<usize>() as u32, false),
    };
    tree.nodes.iter().map(|node| node.split.as_ref().map(key)).collect()
}

/// Each outcome's frequency must lie within 4.5 standard errors, by batch means, of its probability.
/// Outcomes too rare to judge alone are judged together.
fn assert_frequencies<K: Eq + std::hash::Hash + Clone + std::fmt::Debug>(
    weights: impl IntoIterator<Item = (K, f64)>,
    batch_size: usize,
    mut draw: impl FnMut() -> K,
) {
    const N_BATCHES: usize = 100;
    let mut exact = HashMap::new();
    weights.into_iter().for_each(|(key, weight)| *exact.entry(key).or_insert(0.0) += weight);
    let total: f64 = exact.values().sum();
    let group = |key: &K| {
        let weight = *exact.get(key).unwrap_or_else(|| panic!("{key:?} is impossible"));
        (weight / total * batch_size as f64 > 20.0).then(|| key.clone())
    };
    let mut groups: HashMap<Option<K>, (f64, [f64; N_BATCHES])> = HashMap::new();
    for (key, weight) in &exact {
        groups.entry(group(key)).or_insert((0.0, [0.0; N_BATCHES])).0 += weight / total;
    }
    assert!(groups.len() > 3, "the test has too few outcomes to tell anything");
    for step in 0..N_BATCHES * batch_size {
        groups.get_mut(&group(&draw())).unwrap().1[step / batch_size] += 1.0 / batch_size as f64;
    }
    for (key, (probability, batches)) in groups {
        let mean = batches.iter().sum::<f64>() / N_BATCHES as f64;
        let squares: f64 = batches.iter().map(|batch| (batch - mean).powi(2)).sum();
        let independent = probability * (1.0 - probability) / (N_BATCHES * batch_size) as f64;
        let error = (squares / (N_BATCHES * (N_BATCHES - 1)) as f64).max(independent).sqrt();
        assert!(
            (mean - probability).abs() <= 4.5 * error,
            "{key:?}: {mean} ± {error}, not {probability}"
        );
    }
}
