//! Gradient boosting of small trees, grown best leaf first (Friedman 2001).

mod binned;
mod covariance;
mod fit;
mod grow;
mod influence;
mod inside;
mod leader;
mod location;
mod loss;
mod search;
mod sketch;
mod sparse;
mod staged;
#[cfg(test)]
mod tests;

pub use covariance::{Covariance, covariance_explained};
pub use fit::{Booster, Fitted};
pub use influence::{influence, scale_to};
pub use loss::Loss;
pub use staged::{losses, predict_at};

/// How missing values, unseen levels and thresholds are treated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Convention {
    /// Missing values join the side that gains more or, where a node has none, the heavier side.
    /// Levels that a node lacks go with them.
    Native,
    /// R's gbm: a split has a third branch for missing values, stored as a split above it.
    /// Levels that a node lacks go right, unless no row has them and `unseen_are_missing`.
    Gbm { unseen_are_missing: bool },
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub loss: Loss,
    pub n_trees: usize,
    pub learning_rate: f64,
    /// The most splits in a tree.
    pub n_splits: usize,
    /// The fewest rows of the bag on each side of a split.
    pub min_rows: usize,
    /// The rows drawn for each tree.
    pub bag_size: usize,
    pub convention: Convention,
}

/// One outcome, and the rows' weights.
#[derive(Clone, Copy, Debug)]
pub struct Outcome<'a> {
    pub y: &'a [f64],
    pub weights: Option<&'a [f64]>,
}

impl Outcome<'_> {
    fn check(&self, n_rows: usize) -> crate::Result<()> {
        let fits = self.y.len() == n_rows && self.weights.is_none_or(|w| w.len() == n_rows);
        crate::ensure!(fits, "the outcome and the weights must have {n_rows} rows");
        Ok(())
    }

    #[inline(always)]
    fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    fn total_weight(&self) -> f64 {
        self.weights.map_or(self.y.len() as f64, |weights| weights.iter().sum())
    }
}
