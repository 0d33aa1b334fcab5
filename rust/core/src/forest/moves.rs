//! Proposals that change one tree's splits: grow, prune, change and perturb.
//!
//! A proposal divides the rows into cells, each of which lies in one leaf of the tree as it is and
//! in one leaf of the tree as proposed. The cells' sums then serve both trees, in one pass.

use std::ops::Range;

use super::{
    prior::{TreePrior, up_to},
    tree::Tree,
};
use crate::{
    data::MISSING,
    greedy::{CodeTest, Split},
    leaf::Sets,
    random::{Rng, below, uniform},
    simd::{Mask, Masks},
};

/// The chances of each move, for a tree that has a split. One without always tries to grow.
const GROW: f64 = 0.4;
const PRUNE: f64 = 0.4;
const CHANGE: f64 = 0.08;

/// A new split for one node, or none.
pub struct Proposal {
    pub node: usize,
    pub split: Option<Split>,
    /// The ratio of priors times the ratio of proposal probabilities.
    pub odds: f64,
    /// The leaves that it replaces, and the leaves that take their place.
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The leaf that a cell lies in now, and the leaf that it would lie in.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub old: u32,
    pub new: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Cells {
    pub masks: Vec<Mask>,
    pub counts: Vec<u32>,
    pub links: Vec<Link>,
    /// Masks that were made for the proposal, and that no leaf owns.
    pub scratch: Vec<Mask>,
}

impl Cells {
    #[inline]
    pub fn sets(&self) -> Sets<'_> {
        Sets { masks: &self.masks, counts: &self.counts }
    }

    #[inline]
    fn clear(&mut self) {
        self.masks.clear();
        self.counts.clear();
        self.links.clear();
    }

    #[inline]
    fn push(&mut self, mask: Mask, count: u32, old: usize, new: usize) {
        self.masks.push(mask);
        self.counts.push(count);
        self.links.push(Link { old: old as u32, new: new as u32 });
    }

    /// The cells of a new leaf, by position.
    #[inline]
    pub fn of_new_leaf(&self, leaf: usize) -> impl Iterator<Item = usize> {
        (0..self.links.len()).filter(move |&cell| self.links[cell].new as usize == leaf)
    }
}

pub struct Proposer<'a> {
    pub prior: &'a TreePrior,
    pub tree: &'a mut Tree,
    pub masks: &'a mut Masks,
    pub cells: &'a mut Cells,
    pub rng: &'a mut Rng,
}

impl Proposer<'_> {
    /// Draws a move and fills the cells. `None` is a move to a tree of prior probability zero.
    #[inline]
    pub fn propose(&mut self) -> Option<Proposal> {
        self.cells.clear();
        let choice = if self.tree.n_leaves() == 1 { 0.0 } else { uniform(self.rng) };
        let proposal = match choice {
            ..GROW => self.grow(),
            _ if choice < GROW + PRUNE => Some(self.prune()),
            _ if choice < GROW + PRUNE + CHANGE => self.change(),
            _ => self.perturb(),
        };
        let (old, new) = proposal.as_ref().map_or((0..0, 0..0), |p| (p.old.clone(), p.new.clone()));
        if proposal.is_none() {
            self.cells.clear();
        }
        for leaf in (0..old.start).chain(old.end..self.tree.n_leaves()) {
            let moved = if leaf < old.start { leaf } else { leaf + new.end - old.end };
            self.cells.push(self.tree.masks[leaf], self.tree.counts[leaf], leaf, moved);
        }
        proposal
    }

    /// The odds of growing a twig at `depth`, from a tree of `n_leaves` to one of `n_twigs`.
    #[inline]
    fn growth_odds(&self, depth: u32, n_leaves: usize, n_twigs: usize) -> f64 {
        let grow = if n_leaves == 1 { 1.0 } else { GROW };
        self.prior.growth_odds[depth as usize] * (PRUNE * n_leaves as f64) / (grow * n_twigs as f64)
    }

    #[inline]
    fn grow(&mut self) -> Option<Proposal> {
        let (tree, min_leaf) = (&*self.tree, self.prior.min_leaf);
        let leaf = below(self.rng, tree.n_leaves());
        let node = tree.leaves()[leaf] as usize;
        let (depth, parent) = (tree.nodes[node].depth, tree.nodes[node].parent as usize);
        if self.prior.splits[depth as usize] == 0.0 || tree.counts[leaf] / 2 < min_leaf {
            return None;
        }
        let n_twigs = tree.twigs().len() + usize::from(tree.nodes[parent].n_leaves != 2);
        let odds = self.growth_odds(depth, tree.n_leaves(), n_twigs);
        let split =
            self.prior.draw_split(tree, node, self.prior.draw_column(self.rng), self.rng)?;
        let [left, right] = self.divide((tree.masks[leaf], tree.counts[leaf]), &split);
        self.cells.push(left.0, left.1, leaf, leaf);
        self.cells.push(right.0, right.1, leaf, leaf + 1);
        let (old, new) = (leaf..leaf + 1, leaf..leaf + 2);
        (left.1.min(right.1) >= min_leaf).then_some(Proposal {
            node,
            split: Some(split),
            odds,
            old,
            new,
        })
    }

    #[inline]
    fn prune(&mut self) -> Proposal {
        let (tree, twigs) = (&*self.tree, self.tree.twigs());
        let node = twigs[below(self.rng, twigs.len())] as usize;
        let old = tree.nodes[node].leaves();
        old.clone()
            .for_each(|leaf| self.cells.push(tree.masks[leaf], tree.counts[leaf], leaf, old.start));
        let odds =
            self.growth_odds(tree.nodes[node].depth, tree.n_leaves() - 1, twigs.len()).recip();
        Proposal { node, split: None, odds, new: old.start..old.start + 1, old }
    }

    /// Draws a twig's split again from the prior, which cancels from the ratio.
    #[inline]
    fn change(&mut self) -> Option<Proposal> {
        let node = self.tree.twigs()[below(self.rng, self.tree.twigs().len())] as usize;
        let split =
            self.prior.draw_split(self.tree, node, self.prior.draw_column(self.rng), self.rng)?;
        self.replace(node, split)
    }

    /// Moves any split's cut by a symmetric step, whose size is about log-uniform.
    #[inline]
    fn perturb(&mut self) -> Option<Proposal> {
        let node = self.tree.splits()[below(self.rng, self.tree.n_leaves() - 1)] as usize;
        let Some(Split { column, test: CodeTest::UpTo { last, .. }, missing_left }) =
            self.tree.nodes[node].split
        else {
            return None;
        };
        let open = self.tree.open_cuts(node, column, self.prior.column(column).n_bins());
        let reach = 1 << below(self.rng, (open.len() / 2).max(1).ilog2() as usize + 1);
        let step = below(self.rng, 2 * reach) as u32;
        let cut = if step.is_multiple_of(2) {
            last + 1 + step / 2
        } else {
            last.wrapping_sub(1 + step / 2)
        };
        if last == MISSING || !open.contains(&cut) {
            return None;
        }
        self.replace(node, Split { column, test: up_to(cut), missing_left })
    }

    /// Gives a split node another split, and keeps the splits below it.
    fn replace(&mut self, node: usize, split: Split) -> Option<Proposal> {
        let (leaves, mut split, mut odds) = (self.tree.nodes[node].leaves(), Some(split), 1.0);
        if leaves.len() > 2 {
            std::mem::swap(&mut self.tree.nodes[node].split, &mut split);
            odds = self.prior.cuts_below(self.tree, node);
            std::mem::swap(&mut self.tree.nodes[node].split, &mut split);
            odds /= self.prior.cuts_below(self.tree, node);
        }
        if odds == 0.0 {
            return None;
        }
        let children = [node + 1, self.tree.right(node)];
        for leaf in leaves.clone() {
            let side = usize::from(leaf >= self.tree.nodes[children[1]].first_leaf as usize);
            let halves =
                self.divide((self.tree.masks[leaf], self.tree.counts[leaf]), split.as_ref()?);
            self.route(halves[side], self.tree.leaves()[leaf] as usize, leaf);
            self.route(halves[1 - side], children[1 - side], leaf);
        }
        let count =
            |leaf| self.cells.of_new_leaf(leaf).map(|cell| self.cells.counts[cell]).sum::<u32>();
        let valid = leaves.clone().all(|leaf| count(leaf) >= self.prior.min_leaf);
        valid.then_some(Proposal { node, split, odds, old: leaves.clone(), new: leaves })
    }

    /// Sends rows of leaf `old` down from `node`, and makes a cell of those that reach each leaf.
    fn route(&mut self, rows: (Mask, u32), node: usize, old: usize) {
        match &self.tree.nodes[node].split {
            _ if rows.1 == 0 => {}
            None => self.cells.push(rows.0, rows.1, old, self.tree.nodes[node].first_leaf as usize),
            Some(split) => {
                let [left, right] = self.divide(rows, &split.clone());
                self.route(left, node + 1, old);
                self.route(right, self.tree.right(node), old);
            }
        }
    }

    #[inline]
    fn divide(&mut self, (mask, count): (Mask, u32), split: &Split) -> [(Mask, u32); 2] {
        let halves = self.prior.divide(self.masks, mask, split);
        self.cells.scratch.extend([halves.left, halves.right]);
        [(halves.left, halves.n_left), (halves.right, count - halves.n_left)]
    }
}
