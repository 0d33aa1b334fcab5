//! Predicting one row from every draw.
//!
//! The row's leaf is found once for each shape. Walking a small tree is mostly mispredicted
//! branches, so the splits of all small shapes are tested in one straight scan.

use std::sync::OnceLock;

use super::{Ensemble, Node, Rule, Test, Tree};
use crate::{Result, run::Control};

/// Shapes with more splits than this are walked.
const SPLITS_TO_SCAN: usize = 6;

/// A split on a threshold. Its right side starts at leaf `middle` of its shape.
#[derive(Clone, Copy, Debug)]
struct Fork {
    threshold: f64,
    /// Twice the column, plus one if missing values go left.
    source: u32,
    shape: u32,
    first: u32,
    middle: u32,
}

#[derive(Clone, Debug, Default)]
struct Index {
    forks: Vec<Fork>,
    /// The shapes that have no forks, because they are large or split on levels.
    walked: Vec<u32>,
    n_leaves: Vec<u32>,
}

/// Built on first use. It follows from the shapes, so it never makes two ensembles differ.
#[derive(Clone, Debug, Default)]
pub(super) struct LazyIndex(OnceLock<Index>);

impl PartialEq for LazyIndex {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Index {
    fn new(ensemble: &Ensemble) -> Self {
        let mut index = Self::default();
        for shape in 0..ensemble.n_shapes() as u32 {
            let (nodes, start) = (ensemble.shape(shape), index.forks.len());
            index.n_leaves.push(nodes.len().div_ceil(2) as u32);
            if nodes.len() / 2 > SPLITS_TO_SCAN || index.push_forks(nodes, shape).is_none() {
                index.forks.truncate(start);
                index.walked.push(shape);
            }
        }
        index
    }

    fn push_forks(&mut self, nodes: &[Node], shape: u32) -> Option<()> {
        let mut first = 0;
        for (position, node) in (0..).zip(nodes) {
            let Node::Split { rule: Rule { column, test, missing_left }, right } = node else {
                first += 1;
                continue;
            };
            let &Test::AtMost(threshold) = test else { return None };
            let source = column.checked_mul(2)? + u32::from(*missing_left);
            let middle = first + (right - position) / 2;
            self.forks.push(Fork { threshold, source, shape, first, middle });
        }
        Some(())
    }

    /// The leaf that a row reaches in each shape.
    fn leaves(&self, ensemble: &Ensemble, row: &[f64]) -> Vec<u32> {
        // NaN is never at most a threshold, and minus infinity always is.
        let sources = row.iter().flat_map(|&value| [value, value.max(f64::NEG_INFINITY)]);
        let (sources, mut leaves) = (sources.collect::<Vec<_>>(), vec![0; self.n_leaves.len()]);
        // In preorder, a split is on the row's path if its first leaf is the first not yet passed.
        for fork in &self.forks {
            let leaf = &mut leaves[fork.shape as usize];
            let stays = (sources[fork.source as usize] <= fork.threshold) | (*leaf != fork.first);
            *leaf = std::hint::select_unpredictable(stays, *leaf, fork.middle);
        }
        for &shape in &self.walked {
            let tree = Tree { shape, nodes: ensemble.shape(shape), values: &[] };
            leaves[shape as usize] = tree.leaf_of(|column| row[column]) as u32;
        }
        leaves
    }
}

impl Ensemble {
    /// Each draw's sum for one row, as (draw, `dim`).
    pub(super) fn predict_row(&self, row: &[f64], control: &Control) -> Result<Vec<f64>> {
        let index = self.index.0.get_or_init(|| Index::new(self));
        let (leaves, dim) = (index.leaves(self, row), self.dim());
        let mut sums = Vec::with_capacity(self.n_draws() * dim);
        for draw in 0..self.n_draws() {
            control.check()?;
            let (shapes, values) = self.shapes_and_values(draw);
            sums.extend((0..dim).map(|k| {
                let mut first = 0;
                shapes.iter().fold(0.0, |sum, &shape| {
                    let leaf = first + leaves[shape as usize] as usize;
                    first += index.n_leaves[shape as usize] as usize;
                    sum + values[leaf * dim + k]
                })
            }));
        }
        Ok(sums)
    }
}

#[test]
fn one_row_agrees_with_many_to_the_bit() {
    use crate::{
        data::Table,
        random::{below, normal, stream},
    };
    let (rng, control, n_rows) = (&mut stream(0, 0), &Control::new(1), 40);
    let mut ensemble = Ensemble::new(3, 30, 2).unwrap();
    for _ in 0..4 * 30 {
        let node = |position: usize| {
            let test = match below(rng, 8) {
                0 => Test::Among([below(rng, 4)].into_iter().collect()),
                1 => Test::AtMost(f64::NEG_INFINITY),
                _ => Test::AtMost(below(rng, 4) as f64),
            };
            let rule =
                Rule { column: below(rng, 3) as u32, test, missing_left: below(rng, 2) == 0 };
            (position < 25 && below(rng, 5) < 3).then_some(rule)
        };
        let shape = ensemble.push_shape((0..).map(node)).unwrap();
        let values: Vec<_> = (0..ensemble.n_values(shape).unwrap()).map(|_| normal(rng)).collect();
        ensemble.push_tree(shape, &values).unwrap();
    }
    let cells: Vec<_> =
        (0..3 * n_rows).map(|_| [0., 1., 2., 3., f64::NAN][below(rng, 5)]).collect();
    let table = Table::new(&cells, n_rows, 3).unwrap();
    let all = ensemble.predict(table, control).unwrap();
    for row in 0..n_rows {
        let expected: Vec<_> = all.chunks(2).skip(row).step_by(n_rows).flatten().copied().collect();
        let values = [0, 1, 2].map(|column| table.get(row, column));
        assert_eq!(ensemble.predict_row(&values, control).unwrap(), expected);
    }
}
