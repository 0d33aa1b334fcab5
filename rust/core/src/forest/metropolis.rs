//! One Metropolis-Hastings step on each tree in turn, with one streaming pass for each.

use super::{
    Forest,
    moves::{Cells, Link, Proposal, Proposer},
    tree::Tree,
};
use crate::{
    Result,
    leaf::{Leaf, Score, Shifts},
    random::{Rng, exponential},
    run::Control,
    simd::{Mask, Masks},
};

/// Buffers that last across steps, so that a step allocates nothing.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    cells: Cells,
    shifts: Shifts,
    /// Masks to release once the shifts have been applied.
    spent: Vec<Mask>,
    sums: Vec<f64>,
    cell: Vec<f64>,
    /// Each leaf's statistics in the tree as it is, and as proposed.
    old: Vec<f64>,
    new: Vec<f64>,
    values: Vec<f64>,
}

impl Forest {
    /// Updates every tree's splits by one move, and draws its values.
    pub fn sweep<L: Leaf>(&mut self, leaf: &mut L, rng: &mut Rng, control: &Control) -> Result<()> {
        let Self { prior, trees, masks, workspace: work, .. } = self;
        work.shifts.by.resize(leaf.dim(), Vec::new());
        work.cell.resize(leaf.n_stats(), 0.0);
        let finished = trees.iter_mut().try_for_each(|tree| {
            let proposal = Proposer { prior, tree, masks, cells: &mut work.cells, rng }.propose();
            work.gather(leaf, masks, tree);
            match proposal.filter(|proposal| work.log_ratio(leaf, proposal) > -exponential(rng)) {
                Some(proposal) => work.accept(leaf, masks, tree, proposal, rng),
                None => work.keep(leaf, tree, rng),
            }
            std::mem::swap(&mut work.spent, &mut work.cells.scratch);
            control.check()
        });
        leaf.flush(masks, &mut work.shifts);
        work.settle(masks);
        finished
    }
}

#[inline(always)]
fn zeroed(buffer: &mut Vec<f64>, len: usize) -> &mut [f64] {
    // Short buffers are cleared at a fixed length, which takes a few stores and no call.
    const SHORT: usize = 16;
    if buffer.len() < len.max(SHORT) {
        buffer.resize(len.max(SHORT), 0.0);
    }
    match len <= SHORT {
        true => buffer[..SHORT].fill(0.0),
        false => buffer[..len].fill(0.0),
    }
    &mut buffer[..len]
}

impl Workspace {
    #[inline(always)]
    fn settle(&mut self, masks: &mut Masks) {
        self.shifts.clear();
        self.spent.drain(..).for_each(|mask| masks.release(mask));
    }

    /// Applies the last tree's shifts, and finds the statistics of this tree's leaves, old and new.
    #[inline(always)]
    fn gather<L: Leaf>(&mut self, leaf: &mut L, masks: &mut Masks, tree: &Tree) {
        let (n_cells, width, dim) = (self.cells.links.len(), leaf.n_stats(), leaf.dim());
        leaf.stream(
            masks,
            &mut self.shifts,
            self.cells.sets(),
            zeroed(&mut self.sums, n_cells * width),
        );
        self.settle(masks);
        let old = zeroed(&mut self.old, tree.n_leaves() * width);
        let new = zeroed(&mut self.new, (tree.n_leaves() + 1) * width);
        let stats = &mut self.cell[..width];
        for (cell, link) in self.cells.links.iter().enumerate() {
            (0..width).for_each(|stat| stats[stat] = self.sums[stat * n_cells + cell]);
            leaf.withdraw(stats, &tree.values[link.old as usize * dim..][..dim]);
            for (totals, leaf) in [(&mut *old, link.old), (&mut *new, link.new)] {
                totals[leaf as usize * width..][..width]
                    .iter_mut()
                    .zip(&*stats)
                    .for_each(|(t, s)| *t += s);
            }
        }
    }

    #[inline(always)]
    fn log_ratio<L: Leaf>(&self, leaf: &L, proposal: &Proposal) -> f64 {
        let width = leaf.n_stats();
        let mut scores = [Score::from_log(0.0); 2];
        let trees = [(&self.new, proposal.new.clone()), (&self.old, proposal.old.clone())];
        for (score, (stats, leaves)) in scores.iter_mut().zip(trees) {
            for index in leaves {
                let stats = &stats[index * width..][..width];
                *score = score
                    .times(leaf.score(
                        #[inline(always)]
                        |stat| stats[stat],
                    ))
                    .bounded();
            }
        }
        let odds = proposal.odds.clamp(1e-50, 1e50);
        scores[0].over(scores[1].times(Score { log: 0.0, shrink: odds * odds })).ln()
    }

    #[inline(always)]
    fn keep<L: Leaf>(&mut self, leaf: &L, tree: &mut Tree, rng: &mut Rng) {
        let (width, dim) = (leaf.n_stats(), leaf.dim());
        let drawn = zeroed(&mut self.values, dim);
        let leaves = tree.values.chunks_exact_mut(dim).zip(self.old.chunks_exact(width));
        for ((values, stats), &mask) in leaves.zip(&tree.masks) {
            leaf.draw(stats, rng, drawn);
            self.shifts.push::<L>(mask, stats[0], values, drawn);
            values.copy_from_slice(drawn);
        }
    }

    fn accept<L: Leaf>(
        &mut self,
        leaf: &L,
        masks: &mut Masks,
        tree: &mut Tree,
        proposal: Proposal,
        rng: &mut Rng,
    ) {
        let Proposal { node, split, old, new, .. } = proposal;
        let (width, dim, cells) = (leaf.n_stats(), leaf.dim(), &mut self.cells);
        let drawn = zeroed(&mut self.values, (tree.n_leaves() + new.len() - old.len()) * dim);
        for (values, stats) in drawn.chunks_exact_mut(dim).zip(self.new.chunks_exact(width)) {
            leaf.draw(stats, rng, values);
        }
        for ((&Link { old, new }, &mask), &size) in
            cells.links.iter().zip(&cells.masks).zip(&self.sums)
        {
            let (old, new) =
                (&tree.values[old as usize * dim..][..dim], &drawn[new as usize * dim..][..dim]);
            self.shifts.push::<L>(mask, size, old, new);
        }
        tree.values.clear();
        tree.values.extend_from_slice(drawn);

        cells.scratch.extend_from_slice(&tree.masks[old.clone()]);
        if new.len() > old.len() {
            tree.masks.insert(old.start, Masks::ALL);
            tree.counts.insert(old.start, 0);
        } else if new.len() < old.len() {
            tree.masks.remove(old.start);
            tree.counts.remove(old.start);
        }
        for index in new {
            tree.masks[index] = masks.union(cells.of_new_leaf(index).map(|cell| cells.masks[cell]));
            tree.counts[index] = cells.of_new_leaf(index).map(|cell| cells.counts[cell]).sum();
        }
        tree.set_split(node, split);
    }
}
