//! How the predictors that are not being varied are averaged over.

use super::counts;
use crate::{
    Result,
    data::Strided,
    ensure,
    run::Control,
    tree::{Ensemble, Node},
};

/// So many nodes are counted in one pass over the rows, which bounds its memory.
const NODES_PER_PASS: usize = 1 << 17;

#[derive(Clone, Copy, Debug)]
pub enum Background<'a> {
    /// These rows, each with its other predictors as they are.
    Rows(Strided<'a>),
    /// gbm's walk, given the training weight of each leaf of each shape: a split sends its left and
    /// right branches their shares of the weight, and its missing branch none.
    LeafWeights(&'a [f64]),
}

impl Background<'_> {
    pub(super) fn check(self, trees: &Ensemble) -> Result<()> {
        if let Self::Rows(table) = self {
            trees.check_table(table)?;
            ensure!(table.n_rows() > 0, "X must have at least one row to average over");
        }
        Ok(())
    }

    /// For each leaf of `shapes` in order, the share of the background that no split keeps from
    /// it, where splits on the `varied` columns let everything through on both sides.
    pub(super) fn shares(
        self,
        trees: &Ensemble,
        shapes: &[u32],
        varied: [u32; 2],
        control: &Control,
    ) -> Result<Vec<f64>> {
        let (mut shares, nodes) = (Vec::new(), shapes.iter().map(|&shape| trees.shape(shape)));
        match self {
            Self::Rows(table) => {
                let (nodes, mut size) = (Vec::from_iter(nodes), 0);
                let is_last = |nodes: &&[Node]| {
                    size = if size < NODES_PER_PASS { size + nodes.len() } else { 0 };
                    size == 0
                };
                for group in nodes.split_inclusive(is_last) {
                    let lefts = counts::lefts(group, table, varied, control)?;
                    by_counts(group, &lefts, table.n_rows() as u32, varied, &mut shares);
                }
            }
            Self::LeafWeights(mut weights) => {
                let n_leaves = |shape| trees.shape(shape).len().div_ceil(2);
                let parts: Vec<_> = (0..trees.n_shapes() as u32)
                    .map_while(|shape| weights.split_off(..n_leaves(shape)))
                    .collect();
                ensure!(parts.len() == trees.n_shapes(), "some leaves have no weight");
                for (nodes, &shape) in nodes.zip(shapes) {
                    control.check()?;
                    shares.extend(by_weights(parts[shape as usize], nodes, varied));
                }
            }
        }
        Ok(shares)
    }
}

fn by_counts(shapes: &[&[Node]], lefts: &[u32], n_rows: u32, varied: [u32; 2], out: &mut Vec<f64>) {
    let (mut lefts, mut pending) = (lefts.iter().copied(), Vec::new());
    for node in shapes.iter().copied().flatten() {
        let count = pending.pop().unwrap_or(n_rows);
        match node {
            Node::Leaf { .. } => out.push(f64::from(count) / f64::from(n_rows)),
            Node::Split { rule, .. } if varied.contains(&rule.column) => pending.extend([count; 2]),
            Node::Split { .. } => {
                let left = lefts.next().unwrap_or(0);
                pending.extend([count - left, left]);
            }
        }
    }
}

fn by_weights(leaf_weights: &[f64], nodes: &[Node], varied: [u32; 2]) -> Vec<f64> {
    let (mut weights, mut shares) = (vec![0.0; nodes.len()], vec![1.0; nodes.len()]);
    for (position, node) in nodes.iter().enumerate().rev() {
        weights[position] = match *node {
            Node::Leaf { index } => leaf_weights[index as usize],
            Node::Split { right, .. } => weights[position + 1] + weights[right as usize],
        };
    }
    for (position, node) in nodes.iter().enumerate() {
        let Node::Split { rule, right } = node else { continue };
        let left = if rule.missing_left { 0.0 } else { weights[position + 1] / weights[position] };
        let parts = if varied.contains(&rule.column) { [1.0, 1.0] } else { [left, 1.0 - left] };
        [shares[position + 1], shares[*right as usize]] = parts.map(|part| part * shares[position]);
    }
    let mut is_leaf = nodes.iter().map(|node| matches!(node, Node::Leaf { .. }));
    shares.retain(|_| is_leaf.next() == Some(true));
    shares
}
