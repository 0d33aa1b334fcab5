//! Grow-from-root (He and Hahn 2023): each tree is grown afresh, drawing every cut by its marginal
//! likelihood. It finds good trees fast, but does not sample the posterior.

use super::{
    Forest,
    cuts::{Cuts, LANES, NodeData},
    histogram::{Histogram, Tallier},
    prior::TreePrior,
    tree::{Node, Tree},
};
use crate::{
    Result,
    greedy::subtract,
    leaf::{Leaf, Sets, Shifts},
    random::{Rng, below, uniform},
    run::Control,
    simd::{Mask, Masks, exp},
    split::Split,
};

#[derive(Clone, Copy, Debug)]
pub struct GrowthSettings {
    /// The most cuts that a column offers in one node.
    pub grid: usize,
    /// How many columns each tree chooses from; all, if there are no more than this.
    pub n_columns: usize,
}

struct Grower<'a, L> {
    prior: &'a TreePrior,
    masks: &'a mut Masks,
    leaf: &'a mut L,
    rng: &'a mut Rng,
    control: &'a Control,
    settings: GrowthSettings,
    tallier: Tallier<'a>,
    cuts: Cuts,
    shifts: Shifts,
}

impl Forest {
    /// Grows every tree again from its root, and draws its values.
    pub fn regrow<L: Leaf>(
        &mut self,
        leaf: &mut L,
        settings: GrowthSettings,
        rng: &mut Rng,
        control: &Control,
    ) -> Result<()> {
        let Self { prior, trees, masks, .. } = self;
        let tallier = Tallier::new(masks.n_rows(), leaf.n_stats());
        let (cuts, shifts) = (Cuts::default(), Shifts::default());
        let mut grower =
            Grower { prior, masks, leaf, rng, control, settings, tallier, cuts, shifts };
        trees.iter_mut().try_for_each(|tree| {
            grower.regrow(tree);
            control.check()
        })
    }
}

impl<L: Leaf> Grower<'_, L> {
    fn regrow(&mut self, tree: &mut Tree) {
        let (dim, width) = (self.leaf.dim(), self.leaf.n_stats());
        let zeros = vec![0.0; dim];
        self.shifts.start(tree.n_leaves(), dim, true);
        for (index, (&mask, values)) in tree.masks.iter().zip(tree.values.chunks(dim)).enumerate() {
            self.shifts.set::<L>(index, (mask, 0.0), values, &zeros);
        }
        self.flush();
        tree.clear(self.masks);

        self.choose_columns();
        self.masks.simd().vectorise(
            #[inline(always)]
            || self.tallier.prepare(self.prior, self.leaf),
        );
        let rows = (Masks::ALL, self.masks.n_rows() as u32);
        let histogram = self.can_split(rows.1, 0).then(|| self.tallier.tally(self.masks, rows.0));
        self.grow(tree, rows, 0, histogram);
        tree.relink();

        let (mut sums, n_leaves) = (vec![0.0; tree.n_leaves() * width], tree.n_leaves());
        let sets = Sets { masks: &tree.masks, counts: &tree.counts, complete: true };
        self.leaf.stream(self.masks, &mut self.shifts, sets, &mut sums);
        tree.values.resize(n_leaves * dim, 0.0);
        self.shifts.start(n_leaves, dim, true);
        for (index, (values, &mask)) in tree.values.chunks_mut(dim).zip(&tree.masks).enumerate() {
            let stats: Vec<f64> = (0..width).map(|stat| sums[stat * n_leaves + index]).collect();
            self.leaf.draw(&stats, self.rng, values);
            self.shifts.set::<L>(index, (mask, 0.0), &zeros, values);
        }
        self.flush();
    }

    fn flush(&mut self) {
        self.leaf.flush(self.masks, &mut self.shifts);
        self.shifts.clear();
    }

    fn choose_columns(&mut self) {
        let (candidates, n_usable) = (&mut self.tallier.candidates, self.prior.usable.len());
        candidates.clear();
        candidates.extend(0..n_usable);
        let n_columns = self.settings.n_columns.max(1);
        if n_columns < n_usable {
            (0..n_columns).for_each(|i| candidates.swap(i, i + below(self.rng, n_usable - i)));
            candidates.truncate(n_columns);
        }
    }

    fn can_split(&self, count: u32, depth: usize) -> bool {
        self.prior.splits[depth] > 0.0
            && count / 2 >= self.prior.min_leaf
            && self.control.check().is_ok()
    }

    /// Appends the subtree over `rows`. A node that cannot split has no histogram.
    fn grow(
        &mut self,
        tree: &mut Tree,
        rows: (Mask, u32),
        depth: usize,
        histogram: Option<Histogram>,
    ) {
        let Some(mut larger) = histogram else {
            tree.push_leaf(rows);
            return;
        };
        let Some(split) = self.draw_split(&larger, rows.1, depth) else {
            self.tallier.recycle(larger);
            return self.grow(tree, rows, depth, None);
        };
        let halves = self.prior.divide(self.masks, rows.0, &split);
        self.masks.release(rows.0);
        tree.nodes.push(Node { split: Some(split), ..Node::default() });

        let children = [(halves.left, halves.n_left), (halves.right, rows.1 - halves.n_left)];
        let small = usize::from(children[1].1 < children[0].1);
        let smaller = self.tallier.tally(self.masks, children[small].0);
        subtract(&mut larger, &smaller);
        let histograms = if small == 0 { [smaller, larger] } else { [larger, smaller] };
        for (child, histogram) in children.into_iter().zip(histograms) {
            if self.can_split(child.1, depth + 1) {
                self.grow(tree, child, depth + 1, Some(histogram));
            } else {
                self.tallier.recycle(histogram);
                self.grow(tree, child, depth + 1, None);
            }
        }
    }

    /// Draws a cut, or `None` to stop, whose weight keeps the prior odds of stopping.
    fn draw_split(&mut self, histogram: &Histogram, count: u32, depth: usize) -> Option<Split> {
        let Self { prior, leaf, rng, tallier, cuts, .. } = self;
        let stats = tallier.totals(histogram, leaf.n_stats());
        let node = NodeData { prior, tallier, histogram, count, stats: &stats };
        let cut = self.masks.simd().vectorise(
            #[inline(always)]
            || {
                cuts.find(node, *leaf, self.settings.grid.max(1), rng);
                let odds = cuts.weight * (1.0 / prior.splits[depth] - 1.0);
                draw_by_score(
                    &mut cuts.scores,
                    odds.ln() + leaf.score(|stat| stats[stat]).ln(),
                    rng,
                )
            },
        )?;
        Some(cuts.split(node, *leaf, cut, rng))
    }
}

/// Draws a position in proportion to exp(score), or `None` in proportion to exp(`stop`).
#[inline(always)]
fn draw_by_score(scores: &mut [f64], stop: f64, rng: &mut Rng) -> Option<usize> {
    let chunks = scores.as_chunks_mut::<LANES>().0;
    let mut largest = [stop; LANES];
    for chunk in &*chunks {
        largest =
            std::array::from_fn(|i| if chunk[i] > largest[i] { chunk[i] } else { largest[i] });
    }
    let largest = largest.into_iter().fold(stop, f64::max);
    let mut totals = [0.0; LANES];
    for chunk in &mut *chunks {
        for (score, total) in chunk.iter_mut().zip(&mut totals) {
            // Rounding can leave a side with negative weight, whose score is not a number.
            *score = if score.is_nan() { 0.0 } else { exp(*score - largest) };
            *total += *score;
        }
    }
    let mut point = uniform(rng) * (totals.iter().sum::<f64>() + (stop - largest).exp());
    let mut passes = |weight: f64| {
        point -= weight;
        (point < 0.0).then(|| point += weight).is_some()
    };
    let lane = totals.into_iter().position(&mut passes)?;
    Some(chunks.iter().position(|chunk| passes(chunk[lane]))? * LANES + lane)
}
