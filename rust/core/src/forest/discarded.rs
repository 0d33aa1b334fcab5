//! The trees that the prior throws away.
//!
//! The prior keeps only valid trees, so its normaliser depends on its own parameters. Simulating the
//! invalid trees that came before each valid one, and counting them too, makes their updates exact.

use super::{Forest, prior::SUREST, tree::Tree};
use crate::random::{Rng, gamma, uniform};

/// What the prior drew in making the trees, and the discarded ones.
pub struct Tally {
    n_stumps: usize,
    n_split: usize,
    /// How often each usable column was drawn.
    pub(super) columns: Vec<f64>,
}

impl Forest {
    /// The prior probability that a tree has any split.
    pub fn root_chance(&self) -> f64 {
        self.prior.splits[0]
    }

    pub fn set_root_chance(&mut self, chance: f64) {
        self.prior.set_root_chance(chance);
    }

    /// Draws that probability under a uniform prior, so that trees with no work stay single leaves.
    pub fn draw_root_chance(&mut self, tally: &Tally, rng: &mut Rng) {
        let [split, stump] =
            [tally.n_split, tally.n_stumps].map(|count| gamma(rng, 1.0 + count as f64));
        if split < SUREST * (split + stump) {
            self.set_root_chance(split / (split + stump));
        }
    }

    /// Draws the discarded trees, and counts them with the forest's own.
    pub fn tally(&mut self, rng: &mut Rng) -> Tally {
        let n_stumps = self.trees.iter().filter(|tree| tree.n_leaves() == 1).count();
        let mut n_split = self.trees.len() - n_stumps;
        let mut counts = vec![0.0; self.prior.features.columns().len()];
        let splits = self.trees.iter().flat_map(|tree| &tree.nodes).flat_map(|node| &node.split);
        splits.for_each(|split| counts[split.column as usize] += 1.0);
        let (mut trial, mut drawn) = (Tree::default(), Vec::new());
        for _ in 0..self.trees.len() {
            while self.simulate(&mut trial, &mut drawn, rng).is_none() {
                n_split += 1;
                drawn.iter().for_each(|&column| counts[column as usize] += 1.0);
            }
        }
        trial.clear(&mut self.masks);
        let columns = self.prior.usable.iter().map(|&column| counts[column as usize]).collect();
        Tally { n_stumps, n_split, columns }
    }

    /// Draws a tree from the unconditioned process, and gives up at its first invalid split.
    fn simulate(&mut self, tree: &mut Tree, drawn: &mut Vec<u32>, rng: &mut Rng) -> Option<()> {
        let Self { prior, masks, .. } = self;
        drawn.clear();
        tree.clear(masks);
        tree.push_leaf((crate::simd::Masks::ALL, masks.n_rows() as u32)).relink();
        let mut leaf = 0;
        while let Some(&node) = tree.leaves().get(leaf) {
            let node = node as usize;
            if uniform(rng) >= prior.splits[tree.nodes[node].depth as usize] {
                leaf += 1;
                continue;
            }
            drawn.push(prior.draw_column(rng));
            let split = prior.draw_split(tree, node, *drawn.last()?, rng)?;
            let halves = prior.divide(masks, tree.masks[leaf], &split);
            let n_right = tree.counts[leaf] - halves.n_left;
            masks.release(tree.grow(
                node,
                split,
                [(halves.left, halves.n_left), (halves.right, n_right)],
            ));
            if halves.n_left.min(n_right) < prior.min_leaf {
                return None;
            }
        }
        Some(())
    }
}
