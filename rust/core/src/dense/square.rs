//! The square matrices that a sampler factorises in every sweep, by vector sums of whole columns.
//! At forty columns nalgebra takes ten times as long.

use nalgebra::DMatrix;

use super::add_combination;
use crate::{Error, Result, simd::Simd};

/// Replaces each column j in turn, by `finish`, once it has lost the earlier columns times their
/// `weight(earlier columns, j, k)`.
#[inline(always)]
fn eliminate(
    mut matrix: DMatrix<f64>,
    weight: impl Fn(&[f64], usize, usize) -> f64,
    finish: impl Fn(&mut [f64], usize),
) -> DMatrix<f64> {
    let (dim, mut weights) = (matrix.nrows(), vec![0.0; matrix.nrows()]);
    Simd::best().vectorise(
        #[inline(always)]
        || {
            for j in 0..dim {
                let (earlier, rest) = matrix.as_mut_slice().split_at_mut(j * dim);
                (0..j).for_each(|k| weights[k] = -weight(earlier, j, k));
                add_combination(&mut rest[..dim], &weights[..j], earlier, dim);
                finish(&mut rest[..dim], j);
            }
        },
    );
    matrix
}

/// The lower Cholesky factor, or an error that names the matrix as `what`.
pub fn cholesky(matrix: DMatrix<f64>, what: &str) -> Result<DMatrix<f64>> {
    let dim = matrix.nrows();
    let root = eliminate(
        matrix,
        |earlier, j, k| earlier[k * dim + j],
        |column, j| {
            let factor = column[j].sqrt().recip();
            for (i, cell) in column.iter_mut().enumerate() {
                *cell = if i < j { 0.0 } else { *cell * factor };
            }
        },
    );
    match (0..dim).all(|j| root[(j, j)] > 0.0) {
        true => Ok(root),
        false => Err(Error::Numerical(format!("{what} is not positive definite"))),
    }
}

/// `matrix` times the inverse of the transpose of `lower`, which is triangular.
pub fn over_transpose(matrix: DMatrix<f64>, lower: &DMatrix<f64>) -> DMatrix<f64> {
    eliminate(
        matrix,
        |_, j, k| lower[(j, k)],
        |column, j| {
            let factor = lower[(j, j)].recip();
            column.iter_mut().for_each(|cell| *cell *= factor);
        },
    )
}

/// X Xᵀ, which is exactly symmetric.
pub fn times_transpose(matrix: &DMatrix<f64>) -> DMatrix<f64> {
    let (dim, rows) = (matrix.nrows(), matrix.transpose());
    let mut product = DMatrix::zeros(dim, dim);
    Simd::best().vectorise(
        #[inline(always)]
        || {
            for j in 0..dim {
                let column = &mut product.as_mut_slice()[j * dim..][..dim];
                add_combination(column, &rows.as_slice()[j * dim..][..dim], matrix.as_slice(), dim);
            }
        },
    );
    product
}

/// Of a positive definite matrix.
pub fn inverse(matrix: DMatrix<f64>, what: &str) -> Result<DMatrix<f64>> {
    let identity = DMatrix::identity(matrix.nrows(), matrix.nrows());
    Ok(times_transpose(&over_transpose(identity, &cholesky(matrix, what)?)))
}

#[test]
fn factors_and_inverses_match_nalgebra() {
    let rng = &mut crate::random::stream(1, 0);
    for dim in (1..12).chain([43, 75]) {
        let x = DMatrix::from_fn(2 * dim + 3, dim, |_, _| crate::random::normal(rng));
        let (matrix, plain) = (x.tr_mul(&x), x.tr_mul(&x).cholesky().unwrap());
        assert!((cholesky(matrix.clone(), "it").unwrap() - plain.l()).amax() < 1e-11);
        assert!((inverse(matrix.clone(), "it").unwrap() - plain.inverse()).amax() < 1e-11);
        assert!(cholesky(-matrix, "it").is_err());
    }
    assert!(cholesky(DMatrix::repeat(2, 2, 1.0), "it").is_err());
}
