//! Predicting one row from every draw.
//!
//! The row's leaf is found once for each shape. Walking a small tree is mostly mispredicted
//! branches, so the splits of all small shapes are tested in one straight scan.

use super::{Ensemble, Node, Tree};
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
pub(super) struct Index {
    forks: Vec<Fork>,
    /// The shapes that have no forks, because they are large or split on levels.
    walked: Vec<u32>,
    n_leaves: Vec<u32>,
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
            let Node::Split { rule, right } = node else {
                first += 1;
                continue;
            };
            let (threshold, source) = rule.as_threshold()?;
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
        let index = self.index.get_or_init(|| Index::new(self));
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
