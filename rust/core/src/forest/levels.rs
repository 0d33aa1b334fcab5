//! The trees' levels: each tree's mean over its leaves.
//!
//! The data see only the sum of the levels. How the trees share it is pure prior, and holds the
//! leaves' variance where it is, above all when most trees are single leaves. So every few sweeps
//! that variance is drawn with the levels taken out, and their sum is then shared afresh.

use nalgebra::DMatrix;

use super::Forest;
use crate::random::{Rng, normal};

/// The sum of the levels.
pub struct Level {
    /// One for each of a leaf's values.
    sum: Vec<f64>,
    /// Its prior variance, in units of a leaf's.
    variance: f64,
}

impl Level {
    /// The sum, scaled to have the prior of a leaf's values.
    pub fn as_leaf(&self) -> impl Iterator<Item = f64> {
        self.sum.iter().map(|sum| sum / self.variance.sqrt())
    }
}

impl Forest {
    /// Leaves each tree with a level of zero.
    pub fn take_level(&mut self) -> Level {
        let (dim, mut variance) = (self.dim, 0.0);
        let mut sum = vec![0.0; dim];
        for tree in &mut self.trees {
            let share = 1.0 / tree.n_leaves() as f64;
            variance += share;
            for (value, sum) in sum.iter_mut().enumerate() {
                let level = share * tree.values[value..].iter().step_by(dim).sum::<f64>();
                add_to_level(&mut tree.values[value..], dim, -level);
                *sum += level;
            }
        }
        Level { sum, variance }
    }

    /// Draws each tree's level from its prior, given what the earlier trees leave of the sum.
    ///
    /// `root` is the lower Cholesky factor of the covariance of each vector of a leaf's values.
    pub fn share_level(&mut self, mut level: Level, root: &DMatrix<f64>, rng: &mut Rng) {
        let (dim, len) = (self.dim, root.nrows());
        let mut white = vec![0.0; len];
        for (later, tree) in self.trees.iter_mut().enumerate().rev() {
            let own = 1.0 / tree.n_leaves() as f64;
            let part = if later == 0 { 1.0 } else { own / level.variance };
            let sd = (own * (1.0 - part)).sqrt();
            level.variance -= own;
            for (value, sum) in level.sum.iter_mut().enumerate() {
                let k = value % len;
                white[k] = normal(rng);
                let noise: f64 = (0..=k).map(|j| root[(k, j)] * white[j]).sum();
                let drawn = part * *sum + sd * noise;
                add_to_level(&mut tree.values[value..], dim, drawn);
                *sum -= drawn;
            }
        }
    }
}

#[inline]
fn add_to_level(values: &mut [f64], dim: usize, change: f64) {
    values.iter_mut().step_by(dim).for_each(|value| *value += change);
}
