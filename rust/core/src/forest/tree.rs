//! A tree while it is being sampled: splits on codes, and each leaf's rows as a mask.

use std::{hint::select_unpredictable, ops::Range};

use crate::{
    simd::{Mask, Masks},
    split::{CodeTest, MISSING, Split},
};

/// Some rows, and their number.
pub type Rows = (Mask, u32);

/// Replaces `n_old` items from `at` with `new`. Unlike `Vec::splice`, it inlines to a few moves.
#[inline(always)]
pub fn splice<T: Copy>(items: &mut Vec<T>, at: usize, n_old: usize, new: &[T]) {
    // Swaps, because the compiler would make a call of a copy.
    if new.len() > n_old {
        let gain = new.len() - n_old;
        items.extend_from_slice(&new[n_old..]);
        (at + new.len()..items.len()).rev().for_each(|later| items.swap(later - gain, later));
    } else if new.len() < n_old {
        let loss = n_old - new.len();
        (at + n_old..items.len()).for_each(|later| items.swap(later - loss, later));
        items.truncate(items.len() - loss);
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
        let Node { first_leaf, depth, .. } = self.nodes[node];
        let (leaf, parent) = (first_leaf as usize, node as u32);
        let mask = self.masks[leaf];
        splice(&mut self.masks, leaf, 1, &[left.0, right.0]);
        splice(&mut self.counts, leaf, 1, &[left.1, right.1]);
        self.renumber(node, 1);
        self.nodes[node].split = Some(split);
        let child =
            |first_leaf| Node { split: None, parent, depth: depth + 1, first_leaf, n_leaves: 1 };
        self.nodes.extend([child(first_leaf), child(first_leaf + 1)]);
        (node + 3..self.nodes.len()).rev().for_each(|later| self.nodes.swap(later - 2, later));
        // The swaps leave the children in either order.
        (self.nodes[node + 1].first_leaf, self.nodes[node + 2].first_leaf) =
            (first_leaf, first_leaf + 1);
        self.index();
        mask
    }

    /// Makes a twig a leaf, whose rows are `mask`. The caller sees to the values and the old masks.
    pub fn prune(&mut self, node: usize, mask: Mask) {
        let leaf = self.nodes[node].first_leaf as usize;
        let count = self.counts[leaf] + self.counts[leaf + 1];
        splice(&mut self.masks, leaf, 2, &[mask]);
        splice(&mut self.counts, leaf, 2, &[count]);
        (node + 3..self.nodes.len()).for_each(|later| self.nodes.swap(later - 2, later));
        self.nodes.truncate(self.nodes.len() - 2);
        self.nodes[node].split = None;
        self.renumber(node, -1);
        self.index();
    }

    /// Adds `change` leaves under a node, for it, its ancestors and the nodes after it.
    #[inline(always)]
    fn renumber(&mut self, node: usize, change: i32) {
        let leaf = self.nodes[node].first_leaf;
        for (position, other) in self.nodes.iter_mut().enumerate() {
            let by = |applies: bool| change as u32 & u32::from(applies).wrapping_neg();
            let is_above = (position <= node) & (other.first_leaf + other.n_leaves > leaf);
            other.n_leaves = other.n_leaves.wrapping_add(by(is_above));
            other.first_leaf = other.first_leaf.wrapping_add(by(position > node));
            other.parent = other.parent.wrapping_add(by(other.parent as usize > node) << 1);
        }
    }

    /// Derives everything about the nodes from their splits in preorder.
    pub fn relink(&mut self) {
        for node in (0..self.nodes.len()).rev() {
            self.nodes[node].n_leaves = match self.nodes[node].split {
                None => 1,
                Some(_) => self.nodes[node + 1].n_leaves + self.nodes[self.right(node)].n_leaves,
            };
        }
        for node in 0..self.nodes.len() {
            let Node { depth, n_leaves, mut first_leaf, .. } = self.nodes[node];
            if n_leaves > 1 {
                for child in [node + 1, self.right(node)] {
                    let child = &mut self.nodes[child];
                    (child.parent, child.depth, child.first_leaf) =
                        (node as u32, depth + 1, first_leaf);
                    first_leaf += child.n_leaves;
                }
            }
        }
        self.index();
    }

    /// Lists the nodes by kind, and counts a change.
    #[inline(always)]
    fn index(&mut self) {
        self.version += 1;
        self.positions.resize(self.nodes.len(), 0);
        let (mut twig, mut other) = (self.nodes.len().div_ceil(2), self.nodes.len());
        for (position, node) in self.nodes.iter().enumerate() {
            let (is_leaf, is_twig) = (node.n_leaves == 1, node.n_leaves == 2);
            other -= usize::from(node.n_leaves > 2);
            let slot = select_unpredictable(is_twig, twig, other);
            self.positions[select_unpredictable(is_leaf, node.first_leaf as usize, slot)] =
                position as u32;
            twig += usize::from(is_twig);
        }
        self.n_twigs = (twig - self.nodes.len().div_ceil(2)) as u32;
    }
}

#[test]
fn growing_and_pruning_leave_what_relinking_would() {
    use crate::random::{below, stream};
    let (mut tree, rng) = (Tree::stump(0, 1), &mut stream(0, 0));
    for _ in 0..3000 {
        if tree.n_leaves() > 1 + below(rng, 40) {
            tree.prune(tree.twigs()[below(rng, tree.twigs().len())] as usize, Masks::ALL);
        } else {
            let split = Split { column: 0, test: super::prior::up_to(1), missing_left: false };
            let node = tree.leaves()[below(rng, tree.n_leaves())] as usize;
            tree.grow(node, split, [(Masks::ALL, 0); 2]);
        }
        let bare = |node: &Node| Node { split: node.split.clone(), ..Node::default() };
        let mut afresh = Tree { nodes: tree.nodes.iter().map(bare).collect(), ..Tree::default() };
        afresh.relink();
        let links = |tree: &Tree| format!("{:?}", (&tree.nodes, &tree.positions, tree.n_twigs));
        assert_eq!(links(&tree), links(&afresh));
    }
}
