//! A tree while it is being sampled: splits on codes, and each leaf's rows as a mask.

use std::ops::Range;

use crate::{
    simd::{Mask, Masks},
    split::{CodeTest, MISSING, Split},
};

/// Some rows, and their number.
pub type Rows = (Mask, u32);

/// Replaces `n_old` items from `at` with `new`. Unlike `Vec::splice`, it inlines to a few moves.
#[inline(always)]
pub fn splice<T: Copy>(items: &mut Vec<T>, at: usize, n_old: usize, new: &[T]) {
    let len = items.len();
    if new.len() != n_old {
        items.extend_from_slice(&new[n_old.min(new.len())..]);
        items.copy_within(at + n_old..len, at + new.len());
        items.truncate(len + new.len() - n_old);
    }
    items[at..][..new.len()].copy_from_slice(new);
}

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

    #[inline]
    pub fn rows(&self, leaf: usize) -> Rows {
        (self.masks[leaf], self.counts[leaf])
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

    /// Splits a leaf, and returns the mask that it had. The caller sees to the values.
    pub fn grow(&mut self, node: usize, split: Split, [left, right]: [Rows; 2]) -> Mask {
        let leaf = self.nodes[node].first_leaf as usize;
        let mask = self.masks[leaf];
        splice(&mut self.masks, leaf, 1, &[left.0, right.0]);
        splice(&mut self.counts, leaf, 1, &[left.1, right.1]);
        self.set_split(node, Some(split));
        mask
    }

    /// Makes a twig a leaf, whose rows are `mask`. The caller sees to the values and the old masks.
    pub fn prune(&mut self, node: usize, mask: Mask) {
        let leaf = self.nodes[node].first_leaf as usize;
        let count = self.counts[leaf] + self.counts[leaf + 1];
        splice(&mut self.masks, leaf, 2, &[mask]);
        splice(&mut self.counts, leaf, 2, &[count]);
        self.set_split(node, None);
    }

    /// Makes a leaf a split with two leaves, or the reverse.
    fn set_split(&mut self, node: usize, split: Option<Split>) {
        if split.is_some() {
            self.nodes.insert(node + 1, Node::default());
            self.nodes.insert(node + 1, Node::default());
        } else {
            self.nodes.drain(node + 1..node + 3);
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
