//! A small normal distribution given by its precision, for hot loops that must not allocate.

use super::{Rng, normal};

/// The density proportional to exp(b'x - x'Px / 2), held as the Cholesky factor of P.
#[derive(Clone, Debug, Default)]
pub struct Canonical {
    dim: usize,
    /// The lower triangle, row by row, with the reciprocals of the diagonal.
    factor: smallvec::SmallVec<[f64; 21]>,
}

/// The position of a cell in a lower triangle stored row by row.
#[inline(always)]
pub fn triangle(row: usize, column: usize) -> usize {
    row * (row + 1) / 2 + column
}

impl Canonical {
    /// Factorises the precision whose lower triangle is `precision(row, column)`.
    ///
    /// `least` is a known bound under its eigenvalues, which rounding is not allowed to cross.
    #[inline]
    pub fn new(dim: usize, least: f64, precision: impl Fn(usize, usize) -> f64) -> Self {
        let mut storage = smallvec::smallvec![0.0; triangle(dim, 0)];
        let factor: &mut [f64] = &mut storage;
        for row in 0..dim {
            for column in 0..=row {
                let known =
                    (0..column).map(|k| factor[triangle(row, k)] * factor[triangle(column, k)]);
                let rest = precision(row, column) - known.sum::<f64>();
                factor[triangle(row, column)] = match row == column {
                    true => rest.max(least).sqrt().recip(),
                    false => rest * factor[triangle(column, column)],
                };
            }
        }
        Self { dim, factor: storage }
    }

    /// Half the logarithm of the precision's determinant.
    pub fn half_log_determinant(&self) -> f64 {
        -(0..self.dim).map(|k| crate::simd::ln(self.factor[triangle(k, k)])).sum::<f64>()
    }

    /// Overwrites `b` with a vector whose squared length is b'P⁻¹b.
    #[inline]
    pub fn whiten(&self, b: &mut [f64]) {
        for row in 0..self.dim {
            let factor = &self.factor[triangle(row, 0)..];
            b[row] = (b[row] - (0..row).map(|k| factor[k] * b[k]).sum::<f64>()) * factor[row];
        }
    }

    /// Overwrites `b` with a draw.
    #[inline]
    pub fn draw(&self, rng: &mut Rng, b: &mut [f64]) {
        self.whiten(b);
        self.unwhiten(b, || normal(rng));
    }

    /// Undoes whitening after adding `noise()` to each entry: white noise gets covariance P⁻¹.
    #[inline]
    pub fn unwhiten(&self, b: &mut [f64], mut noise: impl FnMut() -> f64) {
        for row in (0..self.dim).rev() {
            let known: f64 =
                (row + 1..self.dim).map(|k| self.factor[triangle(k, row)] * b[k]).sum();
            b[row] = (b[row] + noise() - known) * self.factor[triangle(row, row)];
        }
    }
}
