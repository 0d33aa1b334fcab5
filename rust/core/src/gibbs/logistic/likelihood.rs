//! The binomial log-likelihood and its gradient, in one pass over the rows.

use std::array::from_fn;

use crate::{
    Result,
    data::Table,
    ensure,
    error::try_filled,
    simd::{Simd, exp, ln},
};

const LANES: usize = 8;
const TILE: usize = 4 * LANES;
type Tile = [f64; TILE];

/// The rows in tiles.
pub struct Likelihood {
    /// The offset, the successes and the failures.
    outcomes: Vec<[Tile; 3]>,
    /// Each tile's predictors. They act only about the mode, which is in the offset, so single
    /// precision moves a log odds by 1e-7 of its posterior sd; and it halves the memory to read.
    predictors: Vec<[f32; TILE]>,
    n_coefficients: usize,
}

impl Likelihood {
    pub fn new(x: Table, offset: &[f64], successes: &[f64], failures: &[f64]) -> Result<Self> {
        let leading = [offset, successes, failures];
        ensure!(leading.iter().all(|v| v.len() == x.n_rows()), "the rows differ in number");
        let (n_tiles, width) = (x.n_rows().div_ceil(TILE), x.n_columns());
        let mut outcomes = try_filled([[0.0; TILE]; 3], &[n_tiles], "the rows")?;
        let mut predictors = try_filled([0.0; TILE], &[n_tiles, width], "the rows")?;
        for t in 0..n_tiles {
            let rows = t * TILE..x.n_rows().min((t + 1) * TILE);
            for (tile, column) in outcomes[t].iter_mut().zip(leading) {
                tile[..rows.len()].copy_from_slice(&column[rows.clone()]);
            }
            for (j, tile) in predictors[t * width..][..width].iter_mut().enumerate() {
                tile.iter_mut().zip(&x.column(j)[rows.clone()]).for_each(|(t, x)| *t = *x as f32);
            }
        }
        Ok(Self { outcomes, predictors, n_coefficients: width })
    }

    pub fn n_coefficients(&self) -> usize {
        self.n_coefficients
    }

    /// Returns the log-likelihood, and writes its gradient.
    pub fn evaluate(&self, coefficients: &[f64], gradient: &mut [f64]) -> f64 {
        let mut sums = vec![[0.0; LANES]; self.n_coefficients];
        let mut total = [0.0; TILE];
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for (t, outcomes) in self.outcomes.iter().enumerate() {
                    let columns = &self.predictors[t * sums.len()..][..sums.len()];
                    add_tile(outcomes, columns, coefficients, &mut total, &mut sums);
                }
            },
        );
        gradient.iter_mut().zip(sums).for_each(|(slope, lanes)| *slope = lanes.iter().sum());
        total.iter().sum()
    }
}

#[inline(always)]
fn add_tile(
    [offset, successes, failures]: &[Tile; 3],
    columns: &[[f32; TILE]],
    coefficients: &[f64],
    total: &mut Tile,
    sums: &mut [[f64; LANES]],
) {
    let mut eta = *offset;
    for (column, coefficient) in columns.iter().zip(coefficients) {
        keep_rolled();
        for i in 0..TILE {
            eta[i] += coefficient * f64::from(column[i]);
        }
    }
    let mut residual = [0.0; TILE];
    for i in 0..TILE {
        // The cap keeps later products clear of subnormal numbers, which are slow.
        let odds = exp(if eta[i].abs() < 100.0 { -eta[i].abs() } else { -100.0 });
        let trials = successes[i] + failures[i];
        let against = if eta[i] > 0.0 { -failures[i] } else { successes[i] };
        total[i] += against * eta[i] - trials * ln(1.0 + odds);
        residual[i] =
            against + (trials * odds / (1.0 + odds)) * if eta[i] > 0.0 { 1.0 } else { -1.0 };
    }
    for (column, sum) in columns.iter().zip(sums) {
        keep_rolled();
        let product = |i: usize| f64::from(column[i]) * residual[i];
        let pair = |i: usize| product(i) + product(i + LANES);
        *sum = from_fn(|i| sum[i] + (pair(i) + pair(i + 2 * LANES)));
    }
}

/// Stops the compiler vectorising a loop across the columns, which would need slow gathers.
#[inline(always)]
fn keep_rolled() {
    std::hint::black_box(());
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{normal, stream, uniform};

    #[test]
    fn tiles_match_a_plain_loop_at_every_length() {
        let rng = &mut stream(1, 0);
        for n in 0..=2 * TILE + 1 {
            let x: Vec<f64> = (0..2 * n).map(|_| f64::from(normal(rng) as f32)).collect();
            let [offset, successes, failures]: [Vec<f64>; 3] =
                from_fn(|_| (0..n).map(|_| 3.0 * uniform(rng)).collect());
            let (mut value, mut slopes) = (0.0, [0.0; 2]);
            for i in 0..n {
                let eta = offset[i] + 2.0 * x[i] - 5.0 * x[n + i];
                value -= successes[i] * (-eta).exp().ln_1p() + failures[i] * eta.exp().ln_1p();
                let residual = successes[i] - (successes[i] + failures[i]) / (1.0 + (-eta).exp());
                slopes = [slopes[0] + residual * x[i], slopes[1] + residual * x[n + i]];
            }
            let table = Table::new(&x, n, 2).unwrap();
            let tiled = Likelihood::new(table, &offset, &successes, &failures).unwrap();
            let mut gradient = [0.0; 2];
            assert!((tiled.evaluate(&[2.0, -5.0], &mut gradient) - value).abs() < 1e-9);
            assert!(gradient.iter().zip(slopes).all(|(a, b)| (a - b).abs() < 1e-9));
        }
    }
}
