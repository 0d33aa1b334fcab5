//! The candidate cuts of one node, each with its marginal likelihood.

use std::ops::Add;

use super::{
    histogram::{Quad, Tallier},
    prior::{TreePrior, up_to},
};
use crate::{
    data::Bins,
    greedy::{LevelOrder, Sums, last_before, occupied, scan},
    leaf::Leaf,
    random::{Rng, below},
    split::{MISSING, Split},
};

/// Scores are padded to a multiple of this.
pub const LANES: usize = 16;

/// One column's cuts with the missing rows on one side.
#[derive(Clone, Copy, Debug)]
struct Run {
    candidate: usize,
    missing_left: bool,
    /// Of the cuts that the scan offers, the first that is taken, and the step to each next one.
    first: usize,
    stride: usize,
    /// The position after its last cut in [`Cuts::scores`].
    end: usize,
}

/// One plane's statistics, beside the count that only plane 0 holds.
#[derive(Clone, Copy, Default)]
struct Counted(f32, Quad);

impl Add for Counted {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Sums for Counted {
    type Count = f32;

    #[inline(always)]
    fn count(&self) -> f32 {
        self.0
    }

    #[inline(always)]
    fn holds_rows(&self) -> bool {
        self.0.to_bits() != 0
    }
}

/// A node's view of the data.
#[derive(Clone, Copy)]
pub struct NodeData<'a> {
    pub prior: &'a TreePrior,
    pub tallier: &'a Tallier<'a>,
    pub histogram: &'a [Quad],
    pub count: u32,
    pub stats: &'a [f64],
}

impl NodeData<'_> {
    #[inline(always)]
    fn bins(&self, plane: usize, candidate: usize) -> &[Quad] {
        let layout = &self.tallier.layout;
        &self.histogram[plane * layout.n_bins()..][layout.bins(candidate)]
    }

    #[inline(always)]
    fn column(&self, candidate: usize) -> u32 {
        self.prior.usable[self.tallier.candidates[candidate]]
    }

    #[inline(always)]
    fn has_levels(&self, candidate: usize) -> bool {
        matches!(self.prior.column(self.column(candidate)).bins, Bins::Levels(_))
    }

    #[inline(always)]
    fn stat(&self, candidate: usize, code: u32, stat: usize) -> f32 {
        self.bins((stat + 1) / 4, candidate)[code as usize].0[(stat + 1) % 4]
    }

    /// Scans one plane of a column, where `order` has been set if the column has levels.
    #[inline(always)]
    fn scan(
        &self,
        (plane, candidate, missing_left): (usize, usize, bool),
        order: &LevelOrder,
        mut visit: impl FnMut(usize, Quad, bool),
    ) {
        let (bins, counts) = (self.bins(plane, candidate), self.bins(0, candidate));
        let counted = |(count, &bin): (&Quad, &Quad)| Counted(count.0[0], bin);
        let of_code = |&code: &u32| counted((&counts[code as usize], &bins[code as usize]));
        let start = if missing_left { of_code(&MISSING) } else { Counted::default() };
        let (n_rows, min_rows) = (self.count as f32, self.prior.min_leaf as f32);
        let visit = |position, left: Counted, is_cut| visit(position, left.1, is_cut);
        match self.has_levels(candidate) {
            true => scan(order.codes.iter().map(of_code), start, n_rows, min_rows, visit),
            false => scan(
                counts[1..].iter().zip(&bins[1..]).map(counted),
                start,
                n_rows,
                min_rows,
                visit,
            ),
        }
    }
}

#[derive(Debug, Default)]
pub struct Cuts {
    /// The log of each cut's prior weight times its marginal likelihood.
    pub scores: Vec<f64>,
    /// The sum of the cuts' prior weights.
    pub weight: f64,
    runs: Vec<Run>,
    /// Each statistic of each cut's left side, and then stale values.
    left: Vec<Vec<f32>>,
    order: LevelOrder,
    totals: Vec<Quad>,
}

impl Cuts {
    /// Lists and scores the cuts: for each column and side for missing rows, at most `grid`.
    #[inline(always)]
    pub fn find(&mut self, node: NodeData, leaf: &impl Leaf, grid: usize, rng: &mut Rng) {
        self.left.resize(leaf.n_stats(), Vec::new());
        self.runs.clear();
        self.scores.clear();
        self.weight = 0.0;
        for candidate in 0..node.tallier.candidates.len() {
            self.order_levels(node, leaf, candidate);
            self.add_run(node, candidate, false, grid, rng);
            if node.bins(0, candidate)[MISSING as usize].0[0] > 0.0 {
                self.add_run(node, candidate, true, grid, rng);
            }
        }
        let padded = self.scores.len().next_multiple_of(LANES);
        self.scores.resize(padded, f64::NEG_INFINITY);
        self.left.iter_mut().for_each(|left| left.resize(left.len().max(padded), 0.0));
        self.score(leaf, node.stats);
    }

    /// Adds the log marginal likelihoods, a fixed number at a time so that the loop vectorises.
    #[inline(always)]
    fn score(&mut self, leaf: &impl Leaf, total: &[f64]) {
        let (left, total) = (&self.left[..leaf.n_stats()], &total[..leaf.n_stats()]);
        for (chunk, scores) in self.scores.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut logs = [0.0; LANES];
            for (lane, log) in logs.iter_mut().enumerate() {
                let left = |stat: usize| f64::from(left[stat].as_chunks::<LANES>().0[chunk][lane]);
                *log = leaf.score(left).times(leaf.score(|stat| total[stat] - left(stat))).ln();
            }
            scores.iter_mut().zip(logs).for_each(|(score, log)| *score += log);
        }
    }

    /// If the column has levels, puts them in the order of their likely values.
    #[inline(always)]
    fn order_levels(&mut self, node: NodeData, leaf: &impl Leaf, candidate: usize) {
        if node.has_levels(candidate) {
            let (bins, [above, under]) = (node.bins(0, candidate), leaf.tendency());
            let key = |code| node.stat(candidate, code, above) / node.stat(candidate, code, under);
            self.order.sort(occupied(bins), bins.len(), |code| key(code).into());
        }
    }

    /// Sets `totals[i]` to one plane's sums on the left of cut `i`, and counts the cuts.
    #[inline(always)]
    fn accumulate(
        &mut self,
        node: NodeData,
        plane: usize,
        candidate: usize,
        missing_left: bool,
    ) -> usize {
        let n_codes = node.bins(0, candidate).len();
        self.totals.resize(self.totals.len().max(n_codes), Quad::default());
        let (totals, mut n_cuts) = (self.totals.as_mut_slice(), 0);
        node.scan((plane, candidate, missing_left), &self.order, |_, left, is_cut| {
            totals[n_cuts] = left;
            n_cuts += usize::from(is_cut);
        });
        n_cuts
    }

    #[inline(always)]
    fn add_run(
        &mut self,
        node: NodeData,
        candidate: usize,
        missing_left: bool,
        grid: usize,
        rng: &mut Rng,
    ) {
        let end = self.accumulate(node, 0, candidate, missing_left);
        let share = node.prior.shares[node.tallier.candidates[candidate]];
        if end == 0 || share < f64::MIN_POSITIVE {
            return;
        }
        let stride = end.div_ceil(grid);
        let first = below(rng, stride);
        let n_cuts = (end - first).div_ceil(stride);
        for stat in 0..self.left.len() {
            if (stat + 1) % 4 == 0 {
                self.accumulate(node, (stat + 1) / 4, candidate, missing_left);
            }
            let (left, n_before) = (&mut self.left[stat], self.scores.len());
            if left.len() < n_before + n_cuts {
                left.resize(n_before + n_cuts, 0.0);
            }
            let totals = &self.totals[first..end];
            for (cut, left) in left[n_before..][..n_cuts].iter_mut().enumerate() {
                *left = totals[cut * stride].0[(stat + 1) % 4];
            }
        }
        self.scores.resize(self.scores.len() + n_cuts, crate::simd::ln(share));
        self.weight += share * n_cuts as f64;
        self.runs.push(Run { candidate, missing_left, first, stride, end: self.scores.len() });
    }

    /// The split that a cut stands for.
    pub fn split(&mut self, node: NodeData, leaf: &impl Leaf, cut: usize, rng: &mut Rng) -> Split {
        let index = self.runs.partition_point(|run| run.end <= cut);
        let start = index.checked_sub(1).map_or(0, |before| self.runs[before].end);
        let Run { candidate, missing_left, first, stride, .. } = self.runs[index];
        let (mut n_ahead, mut n_left) = (1 + first + (cut - start) * stride, 0);
        self.order_levels(node, leaf, candidate);
        node.scan((0, candidate, missing_left), &self.order, |position, _, is_cut| {
            if n_ahead > 0 {
                (n_ahead, n_left) = (n_ahead - usize::from(is_cut), position);
            }
        });
        let test = if node.has_levels(candidate) {
            self.order.first(n_left)
        } else {
            let next = n_left as u32 + 1;
            match last_before(node.bins(0, candidate), next) {
                MISSING => up_to(MISSING),
                last => up_to(last + below(rng, (next - last) as usize) as u32),
            }
        };
        Split { column: node.column(candidate), test, missing_left }
    }
}
