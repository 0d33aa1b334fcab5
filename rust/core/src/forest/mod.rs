//! Sums of trees, and the moves that sample them.

mod cuts;
mod decision;
mod discarded;
mod edit;
mod from_root;
mod histogram;
mod metropolis;
mod moves;
mod prior;
mod sparsity;
mod store;
#[cfg(test)]
mod tests;
mod tree;

use std::sync::Arc;

pub use from_root::GrowthSettings;
use prior::TreePrior;
pub use prior::TreeSettings;
pub use sparsity::Sparsity;
pub use store::Recorder;
use tree::Tree;

use crate::{
    Result,
    data::Features,
    ensure,
    simd::{Masks, Simd},
};

/// The trees of one chain. A [`crate::leaf::Leaf`] gives them a likelihood.
pub struct Forest {
    prior: TreePrior,
    trees: Vec<Tree>,
    masks: Masks,
    dim: usize,
    workspace: metropolis::Workspace,
}

impl Forest {
    /// Trees of one leaf each, whose `dim` values are zero.
    pub fn new(
        features: Arc<Features>,
        settings: &TreeSettings,
        n_trees: usize,
        dim: usize,
    ) -> Result<Self> {
        ensure!(n_trees > 0 && dim > 0, "a forest needs at least one tree and one value per leaf");
        let n_rows = features.n_rows();
        Ok(Self {
            prior: TreePrior::new(features, settings)?,
            trees: vec![Tree::stump(n_rows, dim); n_trees],
            masks: Masks::new(Simd::best(), n_rows),
            dim,
            workspace: metropolis::Workspace::default(),
        })
    }

    /// Every tree's values, leaf by leaf.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut [f64]> {
        self.trees.iter_mut().map(|tree| tree.values.as_mut_slice())
    }

    /// The mean over the rows of their sum of one of the leaves' values.
    pub fn mean(&self, value: usize) -> f64 {
        let leaves =
            self.trees.iter().flat_map(|tree| tree.counts.iter().zip(tree.values.chunks(self.dim)));
        leaves.map(|(&count, values)| f64::from(count) * values[value]).sum::<f64>()
            / self.masks.n_rows() as f64
    }

    /// Sets `out` to each row's sum of one of the leaves' values, in full precision.
    pub fn sum_into(&self, value: usize, out: &mut Vec<f64>) {
        out.clear();
        out.resize(self.prior.features.n_padded(), 0.0);
        // A few trees at a time, so that the masks are few enough streams to prefetch.
        for trees in self.trees.chunks(8) {
            let leaves =
                trees.iter().flat_map(|tree| tree.masks.iter().zip(tree.values.chunks(self.dim)));
            self.masks.add_to(
                out,
                &leaves.map(|(&mask, values)| (mask, values[value])).collect::<Vec<_>>(),
            );
        }
        out.truncate(self.masks.n_rows());
    }
}
