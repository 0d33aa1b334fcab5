//! Arithmetic on short slices, for loops in which a matrix library's allocations would dominate.

use crate::{
    Error, Result,
    random::{Rng, normal},
};

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[inline(always)]
pub fn add_scaled(target: &mut [f64], scale: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(t, s)| *t += scale * s);
}

/// A reusable Cholesky factor L of a small matrix.
#[derive(Default)]
pub struct Root {
    /// Row-major, with each diagonal entry replaced by its reciprocal.
    lower: Vec<f64>,
    dim: usize,
}

impl Root {
    /// Factorises the matrix whose lower triangle is `entry(row, column)`.
    #[inline(always)]
    pub fn factorise(&mut self, dim: usize, entry: impl Fn(usize, usize) -> f64) -> Result<()> {
        self.dim = dim;
        self.lower.resize(dim * dim, 0.0);
        for i in 0..dim {
            let (done, rest) = self.lower.split_at_mut(i * dim);
            for (j, earlier) in done.chunks_exact(dim).enumerate() {
                rest[j] = (entry(i, j) - dot(&rest[..j], earlier)) * earlier[j];
            }
            let pivot = entry(i, i) - dot(&rest[..i], &rest[..i]);
            if pivot.is_nan() || pivot <= 0.0 {
                return Err(Error::Numerical("the columns are too nearly collinear".into()));
            }
            rest[i] = pivot.sqrt().recip();
        }
        Ok(())
    }

    /// Replaces `b` by a normal draw with precision P = LL' and mean P⁻¹b.
    #[inline(always)]
    pub fn draw_from_precision(&self, rng: &mut Rng, b: &mut [f64]) {
        for i in 0..self.dim {
            let row = &self.lower[i * self.dim..];
            b[i] = (b[i] - dot(&b[..i], row)) * row[i];
        }
        b.iter_mut().for_each(|value| *value += normal(rng));
        self.solve_transposed(b);
    }

    /// Replaces `b` by the solution of L'x = b.
    #[inline(always)]
    pub fn solve_transposed(&self, b: &mut [f64]) {
        for i in (0..self.dim).rev() {
            let row = &self.lower[i * self.dim..];
            let solved = b[i] * row[i];
            b[i] = solved;
            add_scaled(&mut b[..i], -solved, row);
        }
    }
}
