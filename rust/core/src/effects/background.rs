//! How the predictors that are not being varied are averaged over.

use smallvec::SmallVec;

use super::coded::Coded;
use crate::{
    Result,
    data::Strided,
    ensure,
    run::Control,
    simd::{Halves, Masks, Simd},
    tree::{Ensemble, Node, Tree},
};

#[derive(Clone, Copy, Debug)]
pub enum Background<'a> {
    /// These rows, each with its other predictors as they are.
    Rows(Strided<'a>),
    /// gbm's walk, given the training weight of each leaf of each shape: a split sends its left and
    /// right branches their shares of the weight, and its missing branch none.
    LeafWeights(&'a [f64]),
}

/// A background that is ready to give leaves their shares.
pub(super) enum Shares<'a> {
    Rows(Coded),
    LeafWeights(Vec<&'a [f64]>),
}

impl<'a> Background<'a> {
    /// The columns that are `varied` in every use need no preparing.
    pub(super) fn prepare(
        self,
        trees: &Ensemble,
        varied: &[u32],
        control: &Control,
    ) -> Result<Shares<'a>> {
        match self {
            Self::Rows(table) => {
                trees.check_table(table)?;
                ensure!(table.n_rows() > 0, "X must have at least one row to average over");
                Coded::new(trees, table, varied, control).map(Shares::Rows)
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
    /// Room for [`Self::of_leaves`] to work in.
    pub fn masks(&self) -> Masks {
        Masks::new(Simd::best(), if let Self::Rows(coded) = self { coded.n_rows } else { 0 })
    }

    /// For each leaf, the share of the background that no split keeps from it, where splits on
    /// the `varied` columns let everything through on both sides.
    pub fn of_leaves(&self, masks: &mut Masks, tree: &Tree, varied: [u32; 2]) -> Vec<f64> {
        match self {
            Self::Rows(coded) => by_rows(coded, masks, tree.nodes, varied),
            Self::LeafWeights(all) => by_weights(all[tree.shape as usize], tree.nodes, varied),
        }
    }
}

fn by_rows(coded: &Coded, masks: &mut Masks, nodes: &[Node], varied: [u32; 2]) -> Vec<f64> {
    let (n_rows, mut shares) = (coded.n_rows as u32, Vec::with_capacity(nodes.len().div_ceil(2)));
    // Each set of rows, its size, and whether this is its last use.
    let mut pending = SmallVec::<[_; 16]>::from_elem((Masks::ALL, n_rows, true), 1);
    for node in nodes {
        let Some((rows, count, is_last)) = pending.pop() else { break };
        match node {
            Node::Leaf { .. } => shares.push(f64::from(count) / f64::from(n_rows)),
            Node::Split { rule, .. } if varied.contains(&rule.column) => {
                pending.extend([(rows, count, is_last), (rows, count, false)]);
                continue;
            }
            Node::Split { rule, .. } => {
                let Halves { left, right, n_left } = coded.split(masks, rows, rule);
                pending.push((right, count - n_left, true));
                pending.push((left, n_left, true));
            }
        }
        if is_last {
            masks.release(rows);
        }
    }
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
