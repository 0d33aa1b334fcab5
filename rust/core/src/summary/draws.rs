//! Sums over a block of draws, each of which holds a value for the same rows.

use crate::{Result, data::Strided, ensure, error::try_filled, greedy::sum_of, simd::Simd};

/// So many rows' means stay in the cache from one draw to the next.
const CACHED_ROWS: usize = 2048;
/// So many draws share one reading of the rows' groups.
const ABREAST: usize = 4;

pub struct Moments {
    /// For each draw.
    pub sums: Vec<f64>,
    pub squares: Vec<f64>,
    /// For each row, over the draws.
    pub means: Vec<f64>,
}

impl Moments {
    pub fn of(draws: &[&[f64]], n_rows: usize) -> Self {
        let [mut sums, mut squares, mut means] =
            [draws.len(), draws.len(), n_rows].map(|len| vec![0.0; len]);
        for (first, means) in (0..).step_by(CACHED_ROWS).zip(means.chunks_mut(CACHED_ROWS)) {
            Simd::best().vectorise(
                #[inline(always)]
                || {
                    for ((draw, sum), square) in draws.iter().zip(&mut sums).zip(&mut squares) {
                        let [a, b] = add(&draw[first..][..means.len()], means);
                        (*sum, *square) = (*sum + a, *square + b);
                    }
                },
            );
            means.iter_mut().for_each(|mean| *mean /= draws.len() as f64);
        }
        Self { sums, squares, means }
    }
}

/// Adds values to `totals`, and returns their sum and their sum of squares.
#[inline(always)]
fn add(values: &[f64], totals: &mut [f64]) -> [f64; 2] {
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += value);
    [sum_of(values, |value| value), sum_of(values, |value| value * value)]
}

/// (draw, group): the sums of each draw, less its origin, over the rows of each group.
pub fn group_sums(
    draws: &[&[f64]],
    origins: &[f64],
    groups: &[u32],
    n_groups: usize,
) -> Result<Vec<f64>> {
    ensure!(origins.len() == draws.len(), "each draw needs its origin");
    ensure!(draws.iter().all(|draw| draw.len() == groups.len()), "each row needs its group");
    ensure!(groups.iter().all(|&group| (group as usize) < n_groups), "a group does not exist");
    let mut out = try_filled(0.0, &[draws.len(), n_groups], "the summary's draws")?;
    let mut sums = vec![[0.0; ABREAST]; n_groups];
    for (first, out) in (0..).step_by(ABREAST).zip(out.chunks_mut(ABREAST * n_groups.max(1))) {
        let chosen: [_; ABREAST] = std::array::from_fn(|i| (first + i).min(draws.len() - 1));
        let (values, origins) =
            (chosen.map(|d| &draws[d][..groups.len()]), chosen.map(|d| origins[d]));
        sums.fill([0.0; ABREAST]);
        for (row, &group) in groups.iter().enumerate() {
            let sums = &mut sums[group as usize];
            *sums = std::array::from_fn(|i| sums[i] + (values[i][row] - origins[i]));
        }
        for (i, out) in out.chunks_mut(n_groups).enumerate() {
            out.iter_mut().zip(&sums).for_each(|(out, sums)| *out = sums[i]);
        }
    }
    Ok(out)
}

/// The least and greatest observed value, which are infinite if there is none, and whether any is missing.
pub type Extent = (f64, f64, bool);

/// What each group of rows holds in one column.
pub fn extents(
    table: Strided,
    column: usize,
    groups: &[u32],
    n_groups: usize,
) -> Result<Vec<Extent>> {
    ensure!(column < table.n_columns(), "column {column} does not exist");
    ensure!(groups.len() == table.n_rows(), "each row needs its group");
    ensure!(groups.iter().all(|&group| (group as usize) < n_groups), "a group does not exist");
    let mut all = vec![(f64::INFINITY, f64::NEG_INFINITY, false); n_groups];
    for (row, &group) in groups.iter().enumerate() {
        let (value, (low, high, missing)) = (table.get(row, column), &mut all[group as usize]);
        if !(*low..=*high).contains(&value) {
            (*low, *high, *missing) = (low.min(value), high.max(value), *missing | value.is_nan());
        }
    }
    Ok(all)
}
