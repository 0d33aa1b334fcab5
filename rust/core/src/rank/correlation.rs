//! Spearman's and Pearson's correlation over the rows that two columns share.

use std::array::from_fn;

use super::ranked::{NO_LEVEL, Ranked};
use crate::simd::Simd;

/// Spearman's rho of two columns that have the same rows present, and at least two levels each.
pub fn spearman(x: &Ranked, y: &Ranked) -> f64 {
    let product = |(&a, &b): (&u32, &u32)| i128::from(score(x, a) * score(y, b));
    let xy: i128 = match x.len() == x.level.len() {
        true => x.level.iter().zip(&y.level).map(product).sum(),
        false => x.level.iter().zip(&y.level).filter(|pair| *pair.0 != NO_LEVEL).map(product).sum(),
    };
    xy as f64 / (sum_of_squares(x) as f64 * sum_of_squares(y) as f64).sqrt()
}

/// Of the scores. Each run of ties takes from it what the run's own scores would have had.
fn sum_of_squares(column: &Ranked) -> i128 {
    let thrice = |n: usize| i128::from((n * n) as i64 - 1) * n as i128;
    let tied = if column.has_ties() { column.runs().map(|run| thrice(run.len())).sum() } else { 0 };
    (thrice(column.len()) - tied) / 3
}

/// Twice a level's average rank, less the mean of that.
#[inline(always)]
fn score(column: &Ranked, level: u32) -> i64 {
    let twice = match column.has_ties() {
        true => column.bounds[level as usize] + column.bounds[level as usize + 1],
        false => 2 * level + 1,
    };
    i64::from(twice) - column.len() as i64
}

/// Pearson's r, NaN if either column is constant on the shared rows; and the number of those rows.
pub fn pearson(x: &[f64], y: &[f64]) -> (f64, usize) {
    // Measured from a shared row, a constant column is exactly zero.
    let Some((&x0, &y0)) = x.iter().zip(y).find(|(a, b)| !a.is_nan() && !b.is_nan()) else {
        return (f64::NAN, 0);
    };
    let [n, x_sum, y_sum] = shared_sums(x, y, move |a, b| [1.0, a - x0, b - y0]);
    let (x_mean, y_mean) = (x_sum / n, y_sum / n);
    let [xy, xx, yy] = shared_sums(x, y, move |a, b| {
        let (a, b) = (a - x0 - x_mean, b - y0 - y_mean);
        [a * b, a * a, b * b]
    });
    (xy / xx.sqrt() / yy.sqrt(), n as usize)
}

/// The sums of `terms` over the rows where neither is NaN, in lanes so that they vectorise.
fn shared_sums(x: &[f64], y: &[f64], terms: impl Fn(f64, f64) -> [f64; 3]) -> [f64; 3] {
    const LANES: usize = 16;
    let ((x_blocks, x_rest), (y_blocks, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    let padded = |rest: &[f64]| from_fn(|i| rest.get(i).copied().unwrap_or(f64::NAN));
    let (x_last, y_last) = (padded(x_rest), padded(y_rest));
    let sums = Simd::best().vectorise(
        #[inline(always)]
        move || {
            let mut sums = [[0.0; LANES]; 3];
            for block in 0..=x_blocks.len() {
                let a = x_blocks.get(block).unwrap_or(&x_last);
                let b = y_blocks.get(block).unwrap_or(&y_last);
                for lane in 0..LANES {
                    let keep = u64::from(!(a[lane] - b[lane]).is_nan()).wrapping_neg();
                    let terms = terms(a[lane], b[lane]);
                    for term in 0..3 {
                        sums[term][lane] += f64::from_bits(terms[term].to_bits() & keep);
                    }
                }
            }
            sums
        },
    );
    sums.map(|lanes| {
        let four: [f64; 4] =
            from_fn(|i| (lanes[i] + lanes[i + 8]) + (lanes[i + 4] + lanes[i + 12]));
        (four[0] + four[2]) + (four[1] + four[3])
    })
}
