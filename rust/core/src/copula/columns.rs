//! What a fit must know of its pseudo-observations before it starts.

use crate::{Result, data::Table, run::Control};

/// Two columns of which one equals or mirrors the other, or a constant column twice.
pub fn degenerate_pair(u: &Table, control: &Control) -> Result<Option<(usize, usize)>> {
    let dim = u.n_columns();
    if let Some(j) = (0..dim).find(|&j| u.column(j).windows(2).all(|pair| pair[0] == pair[1])) {
        return Ok(Some((j, j)));
    }
    for (i, j) in (0..dim).flat_map(|i| (i + 1..dim).map(move |j| (i, j))) {
        control.check()?;
        let rows = || u.column(i).iter().zip(u.column(j));
        if rows().all(|(a, b)| (a - b).abs() < 1e-12)
            || rows().all(|(a, b)| (a - (1.0 - b)).abs() < 1e-12)
        {
            return Ok(Some((i, j)));
        }
    }
    Ok(None)
}

/// Whether two rows tie in some column of average ranks with more than this chance.
pub fn has_ties_over(u: &Table, chance: f64, control: &Control) -> Result<bool> {
    let n = u.n_rows() as f64;
    // The variance of average ranks falls with ties, which rules most columns out at a glance.
    let is_suspect = |column: &&[f64]| 12.0 * variance(column) * (n + 1.0) / (n - 1.0) < 1.0 - 1e-4;
    for column in (0..u.n_columns()).map(|j| u.column(j)).filter(is_suspect) {
        control.check()?;
        let mut sorted = column.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let tied: usize = sorted.chunk_by(f64::eq).map(|run| run.len() * (run.len() - 1)).sum();
        if tied as f64 > chance * n * n {
            return Ok(true);
        }
    }
    Ok(false)
}

/// About the mean of the correlations of all pairs, from the variance of the rows' sums.
pub fn mean_correlation(u: &Table) -> f64 {
    let (mut sums, mut apart) = (vec![0.0; u.n_rows()], 0.0);
    for column in (0..u.n_columns()).map(|j| u.column(j)) {
        crate::dense::add_scaled(&mut sums, 1.0, column);
        apart += variance(column);
    }
    (variance(&sums) / apart - 1.0) / (u.n_columns() as f64 - 1.0)
}

fn variance(values: &[f64]) -> f64 {
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    values.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / n
}
