//! Moves that give a tree other rules and keep its shape, and the rows that they displace.
//!
//! The rows under the edited node fall into cells, each of which lies in one leaf of the tree as it
//! is and in one leaf of the tree as proposed. The cells' sums then serve both trees.

use super::{
    moves::{Link, Proposal},
    prior::TreePrior,
    tree::{Rows, Tree},
};
use crate::{
    simd::{Mask, Masks},
    split::Split,
};

pub enum Edit {
    /// Another rule for a node. `loses` says which of its sides can lose rows.
    Rule { node: usize, split: Split, loses: [bool; 2] },
    /// A node and its child exchange rules.
    Swap { node: usize, child: usize },
}

impl Edit {
    /// Makes the edit; a second call undoes it.
    pub fn toggle(&mut self, tree: &mut Tree) {
        match self {
            Self::Rule { node, split, .. } => {
                tree.nodes[*node].split.iter_mut().for_each(|own| std::mem::swap(own, split));
            }
            Self::Swap { node, child } => {
                let (above, below) = tree.nodes.split_at_mut(*child);
                std::mem::swap(&mut above[*node].split, &mut below[0].split);
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cells {
    pub masks: Vec<Mask>,
    pub counts: Vec<u32>,
    pub links: Vec<Link>,
    /// Masks that were made for the proposal, and that no leaf owns.
    pub scratch: Vec<Mask>,
    /// The size of each proposed leaf.
    new_counts: Vec<u32>,
}

impl Cells {
    #[inline]
    pub fn clear(&mut self) {
        self.masks.clear();
        self.counts.clear();
        self.links.clear();
    }

    #[inline]
    pub fn push(&mut self, (mask, count): Rows, old: usize, new: usize) {
        self.masks.push(mask);
        self.counts.push(count);
        self.links.push(Link { old: old as u32, new: new as u32 });
    }

    /// Finds an edit's cells, and leaves the tree as it was. `None` is a tree that the prior rules out.
    pub fn fill(
        &mut self,
        prior: &TreePrior,
        tree: &mut Tree,
        edit: &mut Edit,
        masks: &mut Masks,
    ) -> Option<Proposal> {
        // A new rule's own probability cancels against that of proposing it.
        let (edited, loses, first_weighed) = match *edit {
            Edit::Rule { node, loses, .. } => ([node; 2], loses, node + 1),
            Edit::Swap { node, child } => ([node, child], [true; 2], node),
        };
        let (node, leaves) = (edited[0], tree.nodes[edited[0]].leaves());
        let weighed = first_weighed..node + 2 * leaves.len() - 1;
        let of_cuts =
            |tree: &Tree| if leaves.len() > 2 { prior.of_cuts(tree, weighed.clone()) } else { 1.0 };
        let before = of_cuts(tree);
        edit.toggle(tree);
        let odds = of_cuts(tree) / before;
        self.clear();
        self.new_counts.clear();
        self.new_counts.resize(leaves.len(), 0);
        if odds > 0.0 {
            let first_right = tree.nodes[tree.right(node)].first_leaf as usize;
            let mut router = Router { prior, tree, masks, cells: self, edited };
            for leaf in leaves.clone() {
                let from = if loses[usize::from(leaf >= first_right)] {
                    node
                } else {
                    tree.leaves()[leaf] as usize
                };
                router.route(tree.rows(leaf), leaf, from);
            }
        }
        edit.toggle(tree);
        let (first_leaf, n_old, n_new) = (leaves.start, leaves.len(), leaves.len());
        let valid = self.new_counts.iter().all(|&count| count >= prior.min_leaf);
        valid.then_some(Proposal { node, first_leaf, n_old, n_new, odds })
    }

    /// Gives the tree's leaves their proposed rows. The masks that are left over become scratch.
    pub fn become_leaves(&mut self, tree: &mut Tree, proposal: Proposal, masks: &mut Masks) {
        let leaves = proposal.first_leaf..proposal.first_leaf + proposal.n_new;
        tree.counts[leaves.clone()].copy_from_slice(&self.new_counts);
        let own = &mut tree.masks[leaves];
        self.scratch.extend_from_slice(own);
        own.fill(Masks::ALL);
        for (link, &mask) in self.links.iter().zip(&self.masks) {
            let own = &mut own[link.new as usize];
            if *own == Masks::ALL {
                *own = mask;
            } else {
                *own = masks.union(*own, mask);
                self.scratch.push(*own);
            }
        }
        self.scratch.retain(|mask| !own.contains(mask));
    }
}

/// Sends the rows of old leaves down an edited tree.
struct Router<'a> {
    prior: &'a TreePrior,
    tree: &'a Tree,
    masks: &'a mut Masks,
    cells: &'a mut Cells,
    /// The nodes with new rules, upper first.
    edited: [usize; 2],
}

impl Router<'_> {
    /// Makes a cell of those rows of leaf `old` that reach each leaf from `node`.
    fn route(&mut self, rows: Rows, old: usize, node: usize) {
        let here = &self.tree.nodes[node];
        let is_home = here.leaves().contains(&old) && !self.edited.contains(&node);
        match &here.split {
            _ if rows.1 == 0 => {}
            Some(split) if !is_home => {
                let halves = self.prior.divide(self.masks, rows.0, split);
                self.cells.scratch.extend([halves.left, halves.right]);
                self.route((halves.left, halves.n_left), old, node + 1);
                self.route((halves.right, rows.1 - halves.n_left), old, self.tree.right(node));
            }
            _ => {
                let first = self.tree.nodes[self.edited[0]].first_leaf as usize;
                let new = if is_home { old } else { here.first_leaf as usize } - first;
                self.cells.push(rows, old - first, new);
                self.cells.new_counts[new] += rows.1;
            }
        }
    }
}
