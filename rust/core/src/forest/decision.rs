//! Accepting or rejecting a proposal, and drawing the values that go with the outcome.
//!
//! The leaves that a move touches are integrated out, and then drawn. The others keep their values,
//! so a step costs the same in a tree of any size. A lone other leaf, the bystander, is drawn too,
//! since its sums come free.

use std::ops::Range;

use super::{
    moves::{Link, Proposal},
    tree::{Tree, splice},
};
use crate::{
    leaf::{Leaf, Score, Sets, Shifts},
    random::{Rng, exponential},
    simd::{Mask, Masks},
};

/// A step that needs no more numbers than this keeps them on the stack.
const ON_STACK: usize = 24;

/// What one step leaves for the next.
#[derive(Clone, Debug, Default)]
pub struct Pending {
    shifts: Shifts,
    /// Masks to release once the shifts have been applied.
    pub spent: Vec<Mask>,
    numbers: Vec<f64>,
}

pub struct Decider<'a, L> {
    pub leaf: &'a mut L,
    pub masks: &'a mut Masks,
    pub rng: &'a mut Rng,
    pub pending: &'a mut Pending,
}

impl<L: Leaf> Decider<'_, L> {
    pub fn flush(&mut self) {
        self.leaf.flush(self.masks, &mut self.pending.shifts);
        self.pending.shifts.clear();
        release(&mut self.pending.spent, self.masks);
    }

    /// Says whether the proposal is accepted, and gives the tree its values in either case.
    ///
    /// The sets are the linked cells and then any bystander. The caller changes splits and masks.
    #[inline(always)]
    pub fn decide(
        &mut self,
        tree: &mut Tree,
        proposal: Proposal,
        (masks, counts): (&[Mask], &[u32]),
        links: &[Link],
    ) -> bool {
        let Proposal { first_leaf, n_old, n_new, odds, .. } = proposal;
        let (width, dim, n_cells) = (self.leaf.n_stats(), self.leaf.dim(), links.len());
        let has_bystander = masks.len() > n_cells;
        let complete = has_bystander || tree.n_leaves() == n_old;
        let Pending { shifts, spent, numbers } = &mut *self.pending;

        let mut stack = [0.0; ON_STACK];
        let numbers =
            zeroed(&mut stack, numbers, (masks.len() + n_old + n_new + 1) * width + n_new * dim);
        let (sums, numbers) = numbers.split_at_mut(masks.len() * width);
        let (old, numbers) = numbers.split_at_mut(n_old * width);
        let (new, numbers) = numbers.split_at_mut(n_new * width);
        let (stats, drawn) = numbers.split_at_mut(width);

        self.leaf.stream(self.masks, shifts, Sets { masks, counts, complete }, sums);
        release(spent, self.masks);
        let leaf = &*self.leaf;
        for (cell, link) in links.iter().enumerate() {
            let values = &tree.values[nth(first_leaf + link.old as usize, dim)];
            read(leaf, (&sums[cell..], masks.len()), values, stats);
            add(&mut old[nth(link.old as usize, width)], stats);
            add(&mut new[nth(link.new as usize, width)], stats);
        }
        let odds = odds.clamp(1e-50, 1e50);
        let against = score(leaf, old).times(Score { log: 0.0, shrink: odds * odds });
        let accepted = score(leaf, new).over(against).exceeds(-exponential(self.rng));

        let n_shifts = if accepted { n_cells } else { n_old };
        shifts.start(n_shifts + usize::from(has_bystander), dim, complete);
        let mut drawer = Drawer { leaf, rng: self.rng, shifts, drawn };
        if has_bystander && let Some(other) = proposal.bystander(tree) {
            let values = &mut tree.values[nth(other, dim)];
            read(leaf, (&sums[n_cells..], masks.len()), values, stats);
            drawer.redraw(n_shifts, masks[n_cells], stats, values);
        }
        if accepted {
            drawer.replace(&mut tree.values, proposal, new, (masks, sums), links);
            return true;
        }
        for (index, own) in (first_leaf..first_leaf + n_old).enumerate() {
            let values = &mut tree.values[nth(own, dim)];
            drawer.redraw(index, tree.masks[own], &old[nth(index, width)], values);
        }
        false
    }
}

/// Draws leaves' values, and notes their shifts.
struct Drawer<'a, L> {
    leaf: &'a L,
    rng: &'a mut Rng,
    shifts: &'a mut Shifts,
    drawn: &'a mut [f64],
}

impl<L: Leaf> Drawer<'_, L> {
    /// For a leaf that stays as it is.
    #[inline(always)]
    fn redraw(&mut self, shift: usize, mask: Mask, stats: &[f64], values: &mut [f64]) {
        let drawn = &mut self.drawn[..self.leaf.dim()];
        self.leaf.draw(stats, self.rng, drawn);
        self.shifts.set::<L>(shift, (mask, stats[0]), values, drawn);
        values.copy_from_slice(drawn);
    }

    /// For a proposal's new leaves, which have these statistics. Each cell has its own shift.
    #[inline(always)]
    fn replace(
        &mut self,
        values: &mut Vec<f64>,
        Proposal { first_leaf, n_old, n_new, .. }: Proposal,
        stats: &[f64],
        (masks, sizes): (&[Mask], &[f64]),
        links: &[Link],
    ) {
        let (width, dim) = (self.leaf.n_stats(), self.leaf.dim());
        for index in 0..n_new {
            self.leaf.draw(&stats[nth(index, width)], self.rng, &mut self.drawn[nth(index, dim)]);
        }
        for (cell, link) in links.iter().enumerate() {
            let old = &values[nth(first_leaf + link.old as usize, dim)];
            let new = &self.drawn[nth(link.new as usize, dim)];
            self.shifts.set::<L>(cell, (masks[cell], sizes[cell]), old, new);
        }
        splice(values, first_leaf * dim, n_old * dim, self.drawn);
    }
}

#[inline(always)]
fn nth(index: usize, len: usize) -> Range<usize> {
    index * len..index * len + len
}

#[inline(always)]
fn zeroed<'a>(stack: &'a mut [f64; ON_STACK], heap: &'a mut Vec<f64>, len: usize) -> &'a mut [f64] {
    if len <= ON_STACK {
        return &mut stack[..len];
    }
    heap.clear();
    heap.resize(len, 0.0);
    heap
}

#[inline(always)]
fn release(spent: &mut Vec<Mask>, masks: &mut Masks) {
    while let Some(mask) = spent.pop() {
        masks.release(mask);
    }
}

/// Takes one set's statistics from strided sums, as if its leaf held zeros and not `values`.
#[inline(always)]
fn read(leaf: &impl Leaf, (sums, stride): (&[f64], usize), values: &[f64], stats: &mut [f64]) {
    for (index, stat) in stats.iter_mut().enumerate() {
        *stat = sums[index * stride];
    }
    leaf.withdraw(stats, values);
}

#[inline(always)]
fn add(totals: &mut [f64], stats: &[f64]) {
    totals.iter_mut().zip(stats).for_each(|(total, stat)| *total += stat);
}

/// The marginal likelihood of leaves whose statistics follow one another.
#[inline(always)]
fn score(leaf: &impl Leaf, stats: &[f64]) -> Score {
    let mut score = Score::from_log(0.0);
    for (index, stats) in stats.chunks_exact(leaf.n_stats()).enumerate() {
        let own = leaf.score(
            #[inline(always)]
            |stat| stats[stat],
        );
        score = if index == 0 { own } else { score.times(own).bounded() };
    }
    score
}
