//! The candidate cuts of one node, each with its marginal likelihood.

use super::{
    histogram::{Quad, Tallier},
    prior::{TreePrior, up_to},
};
use crate::{
    data::{Bins, MISSING},
    greedy::{CodeTest, Split},
    leaf::Leaf,
    random::{Rng, below},
};

/// Scores are padded to a multiple of this.
pub const LANES: usize = 16;

/// One column's cuts with the missing rows on one side: a cut follows each of some codes in order.
#[derive(Clone, Copy, Debug)]
struct Run {
    candidate: usize,
    missing_left: bool,
    /// The first cut follows this many observed codes, and each next one `stride` more.
    first: usize,
    stride: usize,
    /// The position after its last cut in [`Cuts::scores`].
    end: usize,
}

/// A node's view of the data.
#[derive(Clone, Copy)]
pub struct NodeData<'a> {
    pub prior: &'a TreePrior,
    pub tallier: &'a Tallier,
    pub histogram: &'a [Quad],
    pub count: u32,
    pub stats: &'a [f64],
}

impl NodeData<'_> {
    #[inline(always)]
    fn bins(&self, plane: usize, candidate: usize) -> &[Quad] {
        let start = plane * self.tallier.plane_len() + self.tallier.starts[candidate];
        &self.histogram[start..][..=self.prior.column(self.column(candidate)).n_bins() as usize]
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
    order: Vec<u32>,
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
            if node.has_levels(candidate) {
                self.put_in_order(node, leaf, candidate);
            }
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

    /// Lists the observed codes that occur; levels go in the order of their likely values.
    #[inline(always)]
    fn put_in_order(&mut self, node: NodeData, leaf: &impl Leaf, candidate: usize) {
        let bins = node.bins(0, candidate);
        self.order.resize(bins.len(), 0);
        let mut n_codes = 0;
        for (code, bin) in (1..).zip(&bins[1..]) {
            self.order[n_codes] = code;
            n_codes += usize::from(bin.0[0] > 0.0);
        }
        self.order.truncate(n_codes);
        if node.has_levels(candidate) {
            let [above, under] = leaf.tendency();
            let key =
                |&code: &u32| node.stat(candidate, code, above) / node.stat(candidate, code, under);
            self.order.sort_by(|a, b| key(a).total_cmp(&key(b)));
        }
    }

    /// Sets `totals[i]` to one plane's sums over the first `i` codes that occur, and counts those.
    #[inline(always)]
    fn accumulate(
        &mut self,
        node: NodeData,
        plane: usize,
        candidate: usize,
        missing_left: bool,
    ) -> usize {
        let (bins, counts) = (node.bins(plane, candidate), node.bins(0, candidate));
        if self.totals.len() < bins.len() {
            self.totals.resize(bins.len(), Quad::default());
        }
        let (totals, mut n_codes) = (self.totals.as_mut_slice(), 0);
        let mut total = if missing_left { bins[MISSING as usize] } else { Quad::default() };
        if node.has_levels(candidate) {
            for (before, &code) in totals.iter_mut().zip(&self.order) {
                *before = total;
                total += bins[code as usize];
            }
            return self.order.len();
        }
        for (&bin, count) in bins[1..].iter().zip(&counts[1..]) {
            totals[n_codes] = total;
            n_codes += usize::from(count.0[0].to_bits() != 0);
            total += bin;
        }
        n_codes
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
        let n_codes = self.accumulate(node, 0, candidate, missing_left);
        let (fewest, most) =
            (node.prior.min_leaf as f32, (node.count - node.prior.min_leaf) as f32);
        let start = self.totals[..n_codes].partition_point(|total| total.0[0] < fewest);
        let end = self.totals[..n_codes].partition_point(|total| total.0[0] <= most);
        let share = node.prior.shares[node.tallier.candidates[candidate]];
        if start >= end || share < f64::MIN_POSITIVE {
            return;
        }
        let stride = (end - start).div_ceil(grid);
        let first = start + below(rng, stride);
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
        self.put_in_order(node, leaf, candidate);
        let (left, right) = self.order.split_at(first + (cut - start) * stride);
        let column = node.column(candidate);
        let test = match (&node.prior.column(column).bins, left.last()) {
            (Bins::Levels(_), _) => {
                CodeTest::Among(left.iter().map(|&code| code as usize - 1).collect())
            }
            (_, None) => up_to(MISSING),
            (_, Some(&last)) => up_to(last + below(rng, (right[0] - last) as usize) as u32),
        };
        Split { column, test, missing_left }
    }
}
