//! How the predictors that are not being varied are averaged over.

use crate::{
    Result,
    data::Table,
    ensure,
    simd::Masks,
    tree::{Ensemble, Node, Router, Tree},
};

#[derive(Clone, Copy, Debug)]
pub enum Background<'a> {
    /// These rows, each with its other predictors as they are.
    Rows(Table<'a>),
    /// gbm's walk, given the training weight of each leaf of each shape: a split sends its left and
    /// right branches their shares of the weight, and its missing branch none.
    LeafWeights(&'a [f64]),
}

/// A background that is ready to give leaves their shares.
pub(super) enum Shares<'a> {
    Rows(Box<Router<'a>>),
    LeafWeights(Vec<&'a [f64]>),
}

impl<'a> Background<'a> {
    pub(super) fn prepare(self, trees: &Ensemble) -> Result<Shares<'a>> {
        match self {
            Self::Rows(table) => {
                trees.check_table(table)?;
                ensure!(table.n_rows() > 0, "X must have at least one row to average over");
                Ok(Shares::Rows(Box::new(Router::new(table, 0..table.n_rows()))))
            }
            Self::LeafWeights(mut weights) => {
                let n_leaves = |shape| trees.shape(shape).len().div_ceil(2);
                let shapes = 0..trees.n_shapes() as u32;
                let parts: Vec<_> =
                    shapes.map_while(|shape| weights.split_off(..n_leaves(shape))).collect();
                ensure!(parts.len() == trees.n_shapes(), "some leaves have no weight");
                Ok(Shares::LeafWeights(parts))
            }
        }
    }
}

impl Shares<'_> {
    /// For each leaf, the share of the background that no split keeps from it, where splits on
    /// the `varied` columns let everything through on both sides.
    pub fn of_leaves(&mut self, tree: &Tree, varied: [u32; 2]) -> Vec<f64> {
        match self {
            Self::Rows(router) => by_rows(router, tree.nodes, varied),
            Self::LeafWeights(all) => by_weights(all[tree.shape as usize], tree.nodes, varied),
        }
    }
}

fn by_rows(router: &mut Router, nodes: &[Node], varied: [u32; 2]) -> Vec<f64> {
    let n_rows = router.masks.n_rows() as u32;
    let (mut pending, mut made, mut shares) = (vec![(Masks::ALL, n_rows)], Vec::new(), Vec::new());
    for node in nodes {
        let Some((rows, count)) = pending.pop() else { break };
        match node {
            Node::Leaf { .. } => shares.push(f64::from(count) / f64::from(n_rows)),
            Node::Split { rule, .. } if varied.contains(&rule.column) => {
                pending.extend([(rows, count); 2])
            }
            Node::Split { rule, .. } => {
                let halves = router.split(rows, rule);
                pending
                    .extend([(halves.right, count - halves.n_left), (halves.left, halves.n_left)]);
                made.extend([halves.left, halves.right]);
            }
        }
    }
    made.into_iter().for_each(|mask| router.masks.release(mask));
    shares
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
