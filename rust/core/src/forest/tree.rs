//! A tree while it is being sampled: splits on codes, and each leaf's rows as a mask.

use std::ops::Range;

use crate::{
    data::MISSING,
    greedy::{CodeTest, Split},
    simd::{Mask, Masks},
};

/// A node in preorder: the left child of a split is the next node.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub split: Option<Split>,
    pub parent: u32,
    pub depth: u32,
    /// The leaves under this node are `first_leaf..first_leaf + n_leaves`.
    pub first_leaf: u32,
    pub n_leaves: u32,
}

impl Node {
    #[inline]
    pub fn leaves(&self) -> Range<usize> {
        self.first_leaf as usize..(self.first_leaf + self.n_leaves) as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// For each leaf, left to right: its rows, their number, and its values.
    pub masks: Vec<Mask>,
    pub counts: Vec<u32>,
    pub values: Vec<f64>,
    /// The positions of the leaves, then of the twigs, then of the other splits.
    positions: Vec<u32>,
    n_twigs: u32,
    /// Counts the changes to the splits.
    pub version: u64,
}

impl Tree {
    pub fn stump(n_rows: usize, dim: usize) -> Self {
        let mut tree = Self {
            nodes: vec![Node::default()],
            masks: vec![Masks::ALL],
            counts: vec![n_rows as u32],
            values: vec![0.0; dim],
            ..Self::default()
        };
        tree.relink();
        tree
    }

    #[inline]
    pub fn n_leaves(&self) -> usize {
        self.masks.len()
    }

    /// The positions of the leaves.
    #[inline]
    pub fn leaves(&self) -> &[u32] {
        &self.positions[..self.n_leaves()]
    }

    /// The positions of the splits.
    #[inline]
    pub fn splits(&self) -> &[u32] {
        &self.positions[self.n_leaves()..]
    }

    /// The positions of the splits whose children are both leaves.
    #[inline]
    pub fn twigs(&self) -> &[u32] {
        &self.splits()[..self.n_twigs as usize]
    }

    #[inline]
    pub fn right(&self, node: usize) -> usize {
        node + 2 * self.nodes[node + 1].n_leaves as usize
    }

    /// The cuts of a column that the node's ancestors leave open.
    #[inline]
    pub fn open_cuts(&self, mut node: usize, column: u32, n_bins: u32) -> Range<u32> {
        let mut open = 1..n_bins;
        while node > 0 {
            let parent = self.nodes[node].parent as usize;
            if let Some(split) = &self.nodes[parent].split
                && split.column == column
                && let CodeTest::UpTo { last, .. } = split.test
                && last != MISSING
            {
                match node == parent + 1 {
                    true => open.end = open.end.min(last),
                    false => open.start = open.start.max(last + 1),
                }
            }
            node = parent;
        }
        open
    }

    /// Removes every node, to be followed by a new tree in preorder and [`Self::relink`].
    pub fn clear(&mut self, masks: &mut Masks) {
        self.masks.drain(..).for_each(|mask| masks.release(mask));
        self.nodes.clear();
        self.counts.clear();
        self.values.clear();
    }

    /// Appends a leaf with these rows. The caller appends its values.
    pub fn push_leaf(&mut self, (mask, count): (Mask, u32)) -> &mut Self {
        self.nodes.push(Node::default());
        self.masks.push(mask);
        self.counts.push(count);
        self
    }

    /// Makes a leaf a split with two leaves, or the reverse. The caller sees to the leaves' data.
    pub fn set_split(&mut self, node: usize, split: Option<Split>) {
        match (self.nodes[node].split.is_some(), split.is_some()) {
            (false, true) => {
                self.nodes.insert(node + 1, Node::default());
                self.nodes.insert(node + 1, Node::default());
            }
            (true, false) => drop(self.nodes.drain(node + 1..node + 3)),
            _ => {
                self.nodes[node].split = split;
                self.version += 1;
                return;
            }
        }
        self.nodes[node].split = split;
        self.relink();
    }

    /// Derives everything about the nodes from their splits in preorder.
    pub fn relink(&mut self) {
        self.version += 1;
        for node in (0..self.nodes.len()).rev() {
            self.nodes[node].n_leaves = match self.nodes[node].split {
                None => 1,
                Some(_) => self.nodes[node + 1].n_leaves + self.nodes[self.right(node)].n_leaves,
            };
        }
        let (n_leaves, n_nodes) = (self.nodes[0].n_leaves as usize, self.nodes.len());
        self.positions.resize(n_nodes, 0);
        let n_twigs = self.nodes.iter().filter(|node| node.n_leaves == 2).count();
        self.n_twigs = n_twigs as u32;
        let mut next = [0, n_leaves, n_leaves + n_twigs];
        for node in 0..n_nodes {
            self.nodes[node].first_leaf = next[0] as u32;
            let Node { depth, n_leaves, .. } = self.nodes[node];
            let slot = &mut next[n_leaves.min(3) as usize - 1];
            self.positions[*slot] = node as u32;
            *slot += 1;
            if n_leaves > 1 {
                for child in [node + 1, self.right(node)] {
                    (self.nodes[child].parent, self.nodes[child].depth) = (node as u32, depth + 1);
                }
            }
        }
    }
}
