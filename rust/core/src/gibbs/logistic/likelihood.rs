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

/// The rows in tiles: the offset, the successes, the failures, then each predictor.
pub struct Likelihood {
    tiles: Vec<Tile>,
    n_coefficients: usize,
}

impl Likelihood {
    pub fn new(x: Table, offset: &[f64], successes: &[f64], failures: &[f64]) -> Result<Self> {
        let leading = [offset, successes, failures];
        ensure!(leading.iter().all(|v| v.len() == x.n_rows()), "the rows differ in number");
        let width = x.n_columns() + leading.len();
        let mut tiles = try_filled([0.0; TILE], &[x.n_rows().div_ceil(TILE), width], "the rows")?;
        let columns = leading.into_iter().chain((0..x.n_columns()).map(|j| x.column(j)));
        for (j, column) in columns.enumerate() {
            for (t, part) in column.chunks(TILE).enumerate() {
                tiles[t * width + j][..part.len()].copy_from_slice(part);
            }
        }
        Ok(Self { tiles, n_coefficients: x.n_columns() })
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
                for tile in self.tiles.chunks_exact(self.n_coefficients + 3) {
                    add_tile(tile, coefficients, &mut total, &mut sums);
                }
            },
        );
        gradient.iter_mut().zip(sums).for_each(|(slope, lanes)| *slope = lanes.iter().sum());
        total.iter().sum()
    }
}

#[inline(always)]
fn add_tile(tile: &[Tile], coefficients: &[f64], total: &mut Tile, sums: &mut [[f64; LANES]]) {
    let [offset, successes, failures, columns @ ..] = tile else { return };
    let mut eta = *offset;
    for (column, coefficient) in columns.iter().zip(coefficients) {
        keep_rolled();
        for i in 0..TILE {
            eta[i] += coefficient * column[i];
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
        let product = |i: usize| column[i] * residual[i];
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
            let x: Vec<f64> = (0..2 * n).map(|_| normal(rng)).collect();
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
