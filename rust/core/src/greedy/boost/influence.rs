//! Each predictor's part in the gains of the splits.

use crate::{Result, ensure, tree::Ensemble};

/// Neighbouring splits often share a column, so they take turns among this many sums.
const TURNS: usize = 4;

/// The `gains` of each column's splits in the first `n_trees` trees, summed.
pub fn influence(trees: &Ensemble, gains: &[f64], n_trees: usize) -> Result<Vec<f64>> {
    let splits = trees.splits();
    ensure!(n_trees < splits.starts.len(), "n_trees must be at most {}", trees.n_trees());
    ensure!(gains.len() == splits.columns.len(), "each split needs one gain");
    let end = splits.starts[n_trees];
    let (columns, last_columns) = splits.columns[..end].as_chunks::<TURNS>();
    let (gains, last_gains) = gains[..end].as_chunks::<TURNS>();
    let mut sums = vec![[0.0; TURNS]; trees.n_columns()];
    for (columns, gains) in columns.iter().zip(gains) {
        (0..TURNS).for_each(|turn| sums[columns[turn] as usize][turn] += gains[turn]);
    }
    last_columns.iter().zip(last_gains).for_each(|(&j, gain)| sums[j as usize][0] += gain);
    let sums: Vec<f64> = sums.iter().map(|turns| turns.iter().sum()).collect();
    ensure!(
        sums.iter().all(|sum| sum.is_finite()),
        "the trees' gains are too large to add up: rescale y or sample_weight"
    );
    Ok(sums)
}

/// Scales gains to sum to `total`. What sums to 0 stays 0.
pub fn scale_to(gains: &mut [f64], total: f64) {
    let largest = gains.iter().copied().fold(0.0, f64::max);
    if largest > 0.0 {
        let sum: f64 = gains.iter().map(|gain| gain / largest).sum();
        gains.iter_mut().for_each(|gain| *gain = *gain / largest * (total / sum));
    }
}
