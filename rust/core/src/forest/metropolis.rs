//! One Metropolis-Hastings step on each tree in turn, with one streaming pass for each.

use super::{
    Forest,
    decision::{Decider, Pending},
    edit::{Cells, Edit},
    moves::{Link, Move, Proposal, Proposer},
    prior::TreePrior,
    tree::{Rows, Tree},
};
use crate::{
    Result,
    leaf::Leaf,
    random::{Rng, below},
    run::Control,
    split::Split,
};

/// Buffers that last across steps, so that a step allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    cells: Cells,
    pending: Pending,
}

impl Forest {
    /// Gives every tree `n_rounds` moves, each of which draws the values that it touches.
    pub fn sweep<L: Leaf>(
        &mut self,
        leaf: &mut L,
        n_rounds: usize,
        rng: &mut Rng,
        control: &Control,
    ) -> Result<()> {
        let Self { prior, trees, masks, workspace: Workspace { cells, pending }, .. } = self;
        let mut decider = Decider { leaf, masks, rng, pending };
        let finished = (0..n_rounds).try_for_each(|_| {
            trees.iter_mut().try_for_each(|tree| {
                decider.update(prior, tree, cells);
                control.check()
            })
        });
        decider.flush();
        finished
    }
}

const GROWN: [Link; 2] = [Link { old: 0, new: 0 }, Link { old: 0, new: 1 }];
const PRUNED: [Link; 2] = [Link { old: 0, new: 0 }, Link { old: 1, new: 0 }];

impl<L: Leaf> Decider<'_, L> {
    #[inline(always)]
    fn update(&mut self, prior: &TreePrior, tree: &mut Tree, cells: &mut Cells) {
        let mut proposer = Proposer { prior, tree, masks: self.masks, rng: self.rng };
        let edit = match proposer.choose() {
            Move::Grow => match proposer.grow() {
                Some((proposal, split, sides)) => return self.grow(tree, proposal, split, sides),
                None => None,
            },
            Move::Prune => {
                let (proposal, sides) = proposer.prune();
                return self.prune(tree, proposal, sides);
            }
            Move::Change => proposer.change(),
            Move::Perturb => proposer.perturb(),
            Move::Swap => proposer.swap(),
        };
        self.edit(prior, tree, edit, cells);
    }

    #[inline(always)]
    fn grow(&mut self, tree: &mut Tree, proposal: Proposal, split: Split, sides: [Rows; 2]) {
        match self.decide_twig(tree, proposal, sides, &GROWN) {
            true => self.masks.release(tree.grow(proposal.node, split, sides)),
            false => sides.iter().for_each(|side| self.masks.release(side.0)),
        }
    }

    #[inline(always)]
    fn prune(&mut self, tree: &mut Tree, proposal: Proposal, [left, right]: [Rows; 2]) {
        if self.decide_twig(tree, proposal, [left, right], &PRUNED) {
            tree.prune(proposal.node, self.masks.union(left.0, right.0));
            self.pending.spent.extend([left.0, right.0]);
        }
    }

    /// Four steps in five come here, where the number of cells is known at compile time.
    #[inline(always)]
    fn decide_twig(
        &mut self,
        tree: &mut Tree,
        proposal: Proposal,
        [a, b]: [Rows; 2],
        links: &[Link; 2],
    ) -> bool {
        match proposal.bystander(tree).map(|other| tree.rows(other)) {
            Some(c) => self.decide(tree, proposal, (&[a.0, b.0, c.0], &[a.1, b.1, c.1]), links),
            None => self.decide(tree, proposal, (&[a.0, b.0], &[a.1, b.1]), links),
        }
    }

    /// Tries new rules. Without valid ones, it only draws some leaf's values.
    #[inline(never)]
    fn edit(&mut self, prior: &TreePrior, tree: &mut Tree, edit: Option<Edit>, cells: &mut Cells) {
        match edit.map(|mut edit| (cells.fill(prior, tree, &mut edit, self.masks), edit)) {
            Some((Some(proposal), mut edit)) => {
                if self.decide_cells(tree, proposal, cells) {
                    cells.become_leaves(tree, proposal, self.masks);
                    edit.toggle(tree);
                    tree.version += 1;
                    self.pending.spent.append(&mut cells.scratch);
                }
            }
            _ => {
                let first_leaf = below(self.rng, tree.n_leaves());
                cells.clear();
                cells.push(tree.rows(first_leaf), 0, 0);
                let same = Proposal { node: 0, first_leaf, n_old: 1, n_new: 1, odds: 0.0 };
                self.decide_cells(tree, same, cells);
            }
        }
        cells.scratch.drain(..).for_each(|mask| self.masks.release(mask));
    }

    fn decide_cells(&mut self, tree: &mut Tree, proposal: Proposal, cells: &mut Cells) -> bool {
        if let Some(other) = proposal.bystander(tree) {
            cells.masks.push(tree.masks[other]);
            cells.counts.push(tree.counts[other]);
        }
        let (sets, links) = ((&cells.masks[..], &cells.counts[..]), &cells.links[..]);
        // Most edits are of a tree's only split, and these get loops of known lengths.
        let twig = Proposal { n_old: 2, n_new: 2, ..proposal };
        match (proposal.n_old, links.len(), sets.0.len()) {
            (2, 3, 3) => self.decide(tree, twig, (&sets.0[..3], &sets.1[..3]), &links[..3]),
            (2, 4, 4) => self.decide(tree, twig, (&sets.0[..4], &sets.1[..4]), &links[..4]),
            _ => self.decide(tree, proposal, sets, links),
        }
    }
}
