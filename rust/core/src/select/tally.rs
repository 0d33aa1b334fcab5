//! What is read from trees as they grow: a pruned tree's fit, held-out predictions, or an outline.

use super::{
    Limits,
    target::{Moments, Target},
};
use crate::{Result, error::try_filled};

/// A node, among those on the current path and their siblings. Side 0 is low and 1 is high.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub depth: usize,
    pub side: usize,
}

impl Place {
    fn slot(self) -> usize {
        2 * self.depth + self.side
    }

    fn child_slot(self, side: usize) -> usize {
        2 * (self.depth + 1) + side
    }

    fn n_slots(limits: Limits) -> usize {
        2 * (limits.max_depth + 1)
    }
}

pub(super) struct Fork<'a> {
    pub place: Place,
    pub column: u32,
    /// The share of the split's effect that is not chance among a category's levels.
    pub trust: f32,
    pub parent: &'a Moments,
    pub sides: [&'a Moments; 2],
}

impl Fork<'_> {
    /// The drop in the sum of squares.
    fn gain(&self) -> f64 {
        let [low, high] = self.sides;
        let apart: f64 = low.means.iter().zip(&high.means).map(|(a, b)| (a - b).powi(2)).sum();
        apart * (low.n as f64 * high.n as f64 / self.parent.n as f64)
    }
}

/// Hears of each node, depth first, with the subsets whose trees have it.
pub(super) trait Tally {
    fn root(&mut self, root: &Moments);
    fn fork(&mut self, fork: &Fork, subsets: &[u32]);
    /// Both sides of the fork at `place` are done.
    fn join(&mut self, _place: Place, _subsets: &[u32]) {}
    fn leaf(&mut self, _place: Place, _subsets: &[u32], _routed: &[u32]) {}
}

#[derive(Clone, Copy, Default)]
struct Branch {
    gain: f64,
    cost: f64,
}

/// In-sample R² after cost-complexity pruning: a branch stays if it gains more than its splits cost.
pub(super) struct Pruned {
    complexity: f64,
    total: f64,
    n_subsets: usize,
    /// For each subset: the whole tree, then the open branch at each depth.
    branches: Vec<Branch>,
}

impl Pruned {
    pub fn new(n_subsets: usize, limits: Limits) -> Self {
        let branches = vec![Branch::default(); (limits.max_depth + 1) * n_subsets];
        Self { complexity: limits.complexity, total: 0.0, n_subsets, branches }
    }

    pub fn r_squared(&self) -> Vec<f64> {
        let share = |tree: &Branch| if tree.gain > 0.0 { tree.gain / self.total } else { 0.0 };
        self.branches[..self.n_subsets].iter().map(|tree| share(tree).min(1.0)).collect()
    }
}

impl Tally for Pruned {
    fn root(&mut self, root: &Moments) {
        self.total = root.spread;
    }

    fn fork(&mut self, fork: &Fork, subsets: &[u32]) {
        let branch = Branch { gain: fork.gain(), cost: self.complexity * self.total };
        let open = &mut self.branches[(fork.place.depth + 1) * self.n_subsets..];
        subsets.iter().for_each(|&subset| open[subset as usize] = branch);
    }

    fn join(&mut self, place: Place, subsets: &[u32]) {
        let (above, open) =
            self.branches[place.depth * self.n_subsets..].split_at_mut(self.n_subsets);
        for subset in subsets.iter().map(|&subset| subset as usize) {
            if open[subset].gain > open[subset].cost {
                above[subset].gain += open[subset].gain;
                above[subset].cost += open[subset].cost;
            }
        }
    }
}

/// A split's effect is scaled by max(0, 1 - λ/F), where F is its F statistic, for each of these λ.
const SHRINKAGE: [f32; 4] = [0.0, 2.0, 6.0, 16.0];

const MOST_PENDING: usize = 512;

type Shrunk = [f32; SHRINKAGE.len()];

/// Sums of predictions for rows that the trees were not grown on.
///
/// Left as it is, a deep tree's overfitting would hide a weak variable. So each subset is scored
/// at the shrinkage that suits it best.
pub(super) struct HeldOut {
    dim: usize,
    n_subsets: usize,
    /// (slot, outcome).
    path: Vec<Shrunk>,
    /// (row, subset, outcome).
    sums: Vec<Shrunk>,
    /// Additions to `sums`. Made together, their waits for memory overlap.
    pending: Vec<(usize, Shrunk)>,
}

impl HeldOut {
    pub fn new(n_subsets: usize, target: &Target, limits: Limits) -> Result<Self> {
        let (zero, dim) = (Shrunk::default(), target.dim);
        let sums = try_filled(zero, &[target.n_rows(), n_subsets, dim], "held-out predictions")?;
        Ok(Self {
            dim,
            n_subsets,
            path: vec![zero; Place::n_slots(limits) * dim],
            sums,
            pending: Vec::new(),
        })
    }

    fn settle(&mut self) {
        for (cell, value) in self.pending.drain(..) {
            let sums = &mut self.sums[cell];
            *sums = std::array::from_fn(|i| sums[i] + value[i]);
        }
    }

    /// Each subset's R², once every row has been predicted `n_repeats` times.
    pub fn r_squared(mut self, target: &Target, n_repeats: usize) -> Vec<f64> {
        self.settle();
        let mut errors = vec![[0.0; SHRINKAGE.len()]; self.n_subsets];
        let per_repeat = 1.0 / n_repeats as f64;
        let rows = self.sums.chunks(self.n_subsets * self.dim);
        for (row, values) in rows.zip(target.values.chunks(self.dim)) {
            for (errors, subset) in errors.iter_mut().zip(row.chunks(self.dim)) {
                for (sums, &value) in subset.iter().zip(values) {
                    for (error, &sum) in errors.iter_mut().zip(sums) {
                        *error += (f64::from(sum) * per_repeat - f64::from(value)).powi(2);
                    }
                }
            }
        }
        let total: f64 = target.values.iter().map(|&value| f64::from(value).powi(2)).sum();
        let least = errors.into_iter().map(|errors| errors.into_iter().fold(f64::MAX, f64::min));
        least.map(|error| if total > 0.0 { 1.0 - error / total } else { 0.0 }).collect()
    }
}

impl Tally for HeldOut {
    fn root(&mut self, root: &Moments) {
        for (value, &mean) in self.path.iter_mut().zip(&root.means) {
            value.fill(mean as f32);
        }
    }

    fn fork(&mut self, fork: &Fork, _subsets: &[u32]) {
        let within = fork.sides[0].spread + fork.sides[1].spread;
        let freedom = (fork.parent.n - 2).max(1) as f64;
        let inverse_f = (within / (freedom * fork.gain().max(1.0))) as f32;
        let kept = SHRINKAGE.map(|lambda| fork.trust * (1.0 - lambda * inverse_f).max(0.0));
        for outcome in 0..self.dim {
            let above = self.path[fork.place.slot() * self.dim + outcome];
            for (side, child) in fork.sides.iter().enumerate() {
                let step = (child.means[outcome] - fork.parent.means[outcome]) as f32;
                self.path[fork.place.child_slot(side) * self.dim + outcome] =
                    std::array::from_fn(|i| above[i] + kept[i] * step);
            }
        }
    }

    fn leaf(&mut self, place: Place, subsets: &[u32], routed: &[u32]) {
        for outcome in 0..self.dim {
            let value = self.path[place.slot() * self.dim + outcome];
            for &subset in subsets {
                let (first, step) =
                    (subset as usize * self.dim + outcome, self.n_subsets * self.dim);
                self.pending.extend(routed.iter().map(|&row| (first + row as usize * step, value)));
                if self.pending.len() >= MOST_PENDING {
                    self.settle();
                }
            }
        }
    }
}

/// One unpruned tree. The root is node 1, and node `i` has the children `2i` (low) and `2i + 1`.
#[derive(Debug)]
pub struct Outline {
    /// Each split's node, its column, and the share of the root's sum of squares that it explains.
    pub splits: Vec<(u64, u32, f64)>,
    /// Each row's leaf.
    pub leaves: Vec<u64>,
    total: f64,
    path: Vec<u64>,
}

impl Outline {
    pub(super) fn new(n_rows: usize, limits: Limits) -> Self {
        let path = vec![1; Place::n_slots(limits)];
        Self { splits: Vec::new(), leaves: vec![1; n_rows], total: 0.0, path }
    }
}

impl Tally for Outline {
    fn root(&mut self, root: &Moments) {
        self.total = root.spread;
    }

    fn fork(&mut self, fork: &Fork, _subsets: &[u32]) {
        let node = self.path[fork.place.slot()];
        self.splits.push((node, fork.column, fork.gain() / self.total));
        self.path[fork.place.child_slot(0)] = 2 * node;
        self.path[fork.place.child_slot(1)] = 2 * node + 1;
    }

    fn leaf(&mut self, place: Place, _subsets: &[u32], routed: &[u32]) {
        routed.iter().for_each(|&row| self.leaves[row as usize] = self.path[place.slot()]);
    }
}
