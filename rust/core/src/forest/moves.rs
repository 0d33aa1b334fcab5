//! Proposals that change one tree's splits: grow, prune, change, perturb and swap.

use super::{
    edit::Edit,
    prior::{TreePrior, up_to},
    tree::{Rows, Tree},
};
use crate::{
    random::{Rng, below, uniform},
    simd::Masks,
    split::{CodeTest, MISSING, Split},
};

/// The chances of each move, for a tree that has a split. One without always tries to grow.
const GROW: f64 = 0.4;
const PRUNE: f64 = 0.4;
const CHANGE: f64 = 0.05;
/// Where there are two splits to swap. Perturbing takes what is left.
const SWAP: f64 = 0.06;

#[derive(Clone, Copy, PartialEq)]
pub enum Move {
    Grow,
    Prune,
    Change,
    Perturb,
    Swap,
}

/// The leaves under one node, and how many would take their place.
#[derive(Clone, Copy)]
pub struct Proposal {
    pub node: usize,
    pub first_leaf: usize,
    pub n_old: usize,
    pub n_new: usize,
    /// The ratio of priors times the ratio of proposal probabilities.
    pub odds: f64,
}

impl Proposal {
    /// The leaf that the proposal leaves alone, if there is just one.
    #[inline(always)]
    pub fn bystander(&self, tree: &Tree) -> Option<usize> {
        let other = if self.first_leaf == 0 { self.n_old } else { 0 };
        (tree.n_leaves() == self.n_old + 1).then_some(other)
    }
}

/// The leaf that a cell lies in now, and the leaf that it would lie in, from the node's first.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub old: u32,
    pub new: u32,
}

/// Each move gives `None` for a tree of prior probability zero.
pub struct Proposer<'a> {
    pub prior: &'a TreePrior,
    pub tree: &'a Tree,
    pub masks: &'a mut Masks,
    pub rng: &'a mut Rng,
}

impl Proposer<'_> {
    #[inline(always)]
    pub fn choose(&mut self) -> Move {
        let choice = uniform(self.rng) * f64::from(self.tree.n_leaves() > 1);
        match choice {
            ..GROW => Move::Grow,
            _ if choice < GROW + PRUNE => Move::Prune,
            _ if choice < GROW + PRUNE + CHANGE => Move::Change,
            _ if choice > 1.0 - SWAP && self.tree.n_leaves() > 2 => Move::Swap,
            _ => Move::Perturb,
        }
    }

    /// The odds of growing a twig at `depth`, from a tree of `n_leaves` to one of `n_twigs`.
    #[inline(always)]
    fn growth_odds(&self, depth: u32, n_leaves: usize, n_twigs: usize) -> [f64; 2] {
        let grow = if n_leaves == 1 { 1.0 } else { GROW };
        let prior = self.prior.growth_odds[depth as usize];
        [prior * PRUNE * f64::from(n_leaves as u32), grow * f64::from(n_twigs as u32)]
    }

    /// Also gives the split and the two new masks, which the caller must release or keep.
    #[inline(always)]
    pub fn grow(&mut self) -> Option<(Proposal, Split, [Rows; 2])> {
        let (tree, min_leaf) = (self.tree, self.prior.min_leaf);
        let leaf = below(self.rng, tree.n_leaves());
        let (node, (mask, count)) = (tree.leaves()[leaf] as usize, tree.rows(leaf));
        let (depth, parent) = (tree.nodes[node].depth, tree.nodes[node].parent as usize);
        if self.prior.splits[depth as usize] == 0.0 || count / 2 < min_leaf {
            return None;
        }
        let n_twigs = tree.twigs().len() + usize::from(tree.nodes[parent].n_leaves != 2);
        let [up, down] = self.growth_odds(depth, tree.n_leaves(), n_twigs);
        let split =
            self.prior.draw_split(tree, node, self.prior.draw_column(self.rng), self.rng)?;
        let halves = self.prior.divide(self.masks, mask, &split);
        let sides = [(halves.left, halves.n_left), (halves.right, count - halves.n_left)];
        if sides[0].1.min(sides[1].1) < min_leaf {
            sides.iter().for_each(|side| self.masks.release(side.0));
            return None;
        }
        Some((
            Proposal { node, first_leaf: leaf, n_old: 1, n_new: 2, odds: up / down },
            split,
            sides,
        ))
    }

    #[inline(always)]
    pub fn prune(&mut self) -> (Proposal, [Rows; 2]) {
        let (tree, twigs) = (self.tree, self.tree.twigs());
        let node = twigs[below(self.rng, twigs.len())] as usize;
        let first_leaf = tree.nodes[node].first_leaf as usize;
        let [up, down] = self.growth_odds(tree.nodes[node].depth, tree.n_leaves() - 1, twigs.len());
        let proposal = Proposal { node, first_leaf, n_old: 2, n_new: 1, odds: down / up };
        (proposal, [tree.rows(first_leaf), tree.rows(first_leaf + 1)])
    }

    /// Draws a twig's split again from the prior, which cancels from the ratio.
    pub fn change(&mut self) -> Option<Edit> {
        let node = self.tree.twigs()[below(self.rng, self.tree.twigs().len())] as usize;
        let split =
            self.prior.draw_split(self.tree, node, self.prior.draw_column(self.rng), self.rng)?;
        Some(Edit::Rule { node, split, loses: [true; 2] })
    }

    /// Moves any split's cut by a symmetric step, whose size is about log-uniform.
    pub fn perturb(&mut self) -> Option<Edit> {
        let node = self.any_split();
        let Some(Split { column, test: CodeTest::UpTo { last, .. }, missing_left }) =
            self.tree.nodes[node].split
        else {
            return None;
        };
        let open = self.tree.open_cuts(node, column, self.prior.column(column).n_bins());
        let reach = 1 << below(self.rng, (open.len() / 2).max(1).ilog2() as usize + 1);
        let step = below(self.rng, 2 * reach) as u32;
        let rises = step.is_multiple_of(2);
        let cut = if rises { last + 1 + step / 2 } else { last.wrapping_sub(1 + step / 2) };
        (last != MISSING && open.contains(&cut)).then(|| {
            let split = Split { column, test: up_to(cut), missing_left };
            Edit::Rule { node, split, loses: [!rises, rises] }
        })
    }

    /// Exchanges the rules of any split and its parent.
    pub fn swap(&mut self) -> Option<Edit> {
        let child = self.any_split();
        (child > 0).then(|| Edit::Swap { node: self.tree.nodes[child].parent as usize, child })
    }

    fn any_split(&mut self) -> usize {
        self.tree.splits()[below(self.rng, self.tree.n_leaves() - 1)] as usize
    }
}
