//! Sums over the columns of a matrix. Every instruction set adds in the same order.

use std::array::from_fn;

use nalgebra::DMatrix;

use crate::{Result, run::Control, simd::Simd};

const LANES: usize = 8;
const TILE: usize = 4;
const ROWS_AT_ONCE: usize = 1024;

/// Adds `weights[k]` times the start of column k to `target`. Columns lie `stride` apart.
#[inline(always)]
pub fn add_combination(target: &mut [f64], weights: &[f64], columns: &[f64], stride: usize) {
    let done = add_in_runs::<64>(target, 0, weights, columns, stride);
    let done = add_in_runs::<32>(target, done, weights, columns, stride);
    let done = add_in_runs::<8>(target, done, weights, columns, stride);
    let done = add_in_runs::<2>(target, done, weights, columns, stride);
    add_in_runs::<1>(target, done, weights, columns, stride);
}

/// Holds `N` sums in registers while the columns pass. Returns the first row that it left.
#[inline(always)]
fn add_in_runs<const N: usize>(
    target: &mut [f64],
    mut row: usize,
    weights: &[f64],
    columns: &[f64],
    stride: usize,
) -> usize {
    for run in target[row..].as_chunks_mut::<N>().0 {
        let mut sums = *run;
        for (k, weight) in weights.iter().enumerate() {
            let column = &columns[k * stride + row..][..N];
            (0..N).for_each(|i| sums[i] += weight * column[i]);
        }
        (*run, row) = (sums, row + N);
    }
    row
}

/// XᵀX, for `width` columns that lie one after another and are padded to whole vectors.
pub fn cross_products(
    columns: &[[f64; LANES]],
    width: usize,
    control: &Control,
) -> Result<DMatrix<f64>> {
    let (length, step) = (columns.len() / width, ROWS_AT_ONCE / LANES);
    let mut products = DMatrix::zeros(width.next_multiple_of(TILE), width.next_multiple_of(TILE));
    for start in (0..length).step_by(step) {
        control.check()?;
        let part =
            |j: usize| &columns[j.min(width - 1) * length..][start..length.min(start + step)];
        for (j, k) in
            (0..width).step_by(TILE).flat_map(|j| (0..=j).step_by(TILE).map(move |k| (j, k)))
        {
            let sums = tile(from_fn(|a| part(j + a)), from_fn(|b| part(k + b)));
            for (cell, lanes) in sums.as_flattened().iter().enumerate() {
                let four: [f64; 4] = from_fn(|i| lanes[i] + lanes[i + 4]);
                products[(j + cell / TILE, k + cell % TILE)] +=
                    (four[0] + four[2]) + (four[1] + four[3]);
            }
        }
    }
    Ok(DMatrix::from_fn(width, width, |j, k| products[(j.max(k), j.min(k))]))
}

#[inline(never)]
fn tile(
    left: [&[[f64; LANES]]; TILE],
    right: [&[[f64; LANES]]; TILE],
) -> [[[f64; LANES]; TILE]; TILE] {
    Simd::best().vectorise(
        #[inline(always)]
        || {
            let (length, mut sums) = (left[0].len(), [[[0.0; LANES]; TILE]; TILE]);
            let (left, right) = (left.map(|it| &it[..length]), right.map(|it| &it[..length]));
            for row in 0..length {
                for a in 0..TILE {
                    for b in 0..TILE {
                        for i in 0..LANES {
                            sums[a][b][i] += left[a][row][i] * right[b][row][i];
                        }
                    }
                }
            }
            sums
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{normal, stream};

    #[test]
    fn sums_match_the_matrix_products_at_every_length() {
        let rng = &mut stream(1, 0);
        for n in 1..=140 {
            let x = DMatrix::from_fn(n, 1 + n % 10, |_, _| normal(rng));
            let weights = DMatrix::from_fn(x.ncols(), 1, |_, _| normal(rng));
            let mut found = DMatrix::repeat(n, 1, 1.0);
            add_combination(found.as_mut_slice(), weights.as_slice(), x.as_slice(), n);
            assert!((found - (&x * weights).add_scalar(1.0)).amax() < 1e-12);

            let x = DMatrix::from_fn(n * LANES, x.ncols(), |_, _| normal(rng));
            let found = cross_products(x.as_slice().as_chunks().0, x.ncols(), &Control::new(1));
            assert!((found.unwrap() - x.tr_mul(&x)).amax() < 1e-9);
        }
    }
}
