//! Overrelaxation (Adler 1981): a value lands on the far side of its conditional mean.
//!
//! When the latent values and the parameters both do so, they keep moving the same way for many
//! sweeps, where independent draws would walk at random. Each step keeps its conditional exactly.

use nalgebra::DMatrix;

use crate::{
    Result,
    dense::square,
    random::{Rng, exponential, gamma, normal, uniform},
};

/// The share of a value's distance from its mean that is carried over. 0 gives a fresh draw.
#[derive(Clone, Copy, Default)]
pub struct Relaxation(f64);

impl Relaxation {
    /// So weak that what mixes well anyway forgets it in `n_sweeps`. More than 0.85 did not help.
    pub fn fading_in(n_sweeps: usize) -> Self {
        Self((-2.5 / n_sweeps as f64).exp().min(0.85))
    }

    /// What follows `error`, which is normal about 0 with standard deviation `sd`.
    #[inline(always)]
    pub fn normal(self, rng: &mut Rng, error: f64, sd: f64) -> f64 {
        sd * (1.0 - self.0 * self.0).sqrt() * normal(rng) - self.0 * error
    }

    /// What follows `value`, whose square is chi-squared. A normal approximation proposes it.
    fn chi(self, rng: &mut Rng, value: f64, dof: f64) -> f64 {
        // Some fresh draws free a value so far out that every proposal fails.
        if uniform(rng) < 0.25 * (1.0 - self.0) {
            return (2.0 * gamma(rng, 0.5 * dof)).sqrt();
        }
        let centre = (dof - 0.5).sqrt();
        let to = centre + self.normal(rng, value - centre, 0.5_f64.sqrt());
        let excess = |x: f64| (dof - 1.0) * x.ln() - 0.5 * x * x + (x - centre).powi(2);
        if to > 0.0 && excess(value) - excess(to) < exponential(rng) { to } else { value }
    }

    /// What follows an inverse-Wishart matrix, given as its inverse. Bartlett's factor has
    /// independent entries, and each takes a step.
    pub fn inverse_wishart(
        self,
        rng: &mut Rng,
        precision: &DMatrix<f64>,
        dof: f64,
        scale: DMatrix<f64>,
    ) -> Result<DMatrix<f64>> {
        if self.0 == 0.0 {
            return crate::random::inverse_wishart(rng, dof, scale);
        }
        let root = square::cholesky(scale, "the scale of a covariance")?;
        let whitened = root.transpose() * precision * &root;
        let mut bartlett = square::cholesky(whitened, "a covariance draw")?;
        for (k, mut column) in bartlett.column_iter_mut().enumerate() {
            column[k] = self.chi(rng, column[k], dof - k as f64);
            column.iter_mut().skip(k + 1).for_each(|it| *it = self.normal(rng, *it, 1.0));
        }
        Ok(square::times_transpose(&square::over_transpose(root, &bartlett)))
    }
}

#[test]
fn steps_keep_the_inverse_wishart() {
    let (rng, dof) = (&mut crate::random::stream(6, 0), 4.0);
    let scale = DMatrix::from_row_slice(3, 3, &[2.0, 1.0, -0.5, 1.0, 3.0, 0.2, -0.5, 0.2, 1.0]);
    let inverse = |matrix| square::inverse(matrix, "a draw").unwrap();
    let (unit, mut sums) = (inverse(scale.clone()), [(0.0, 0.0); 18]);
    for _ in 0..20_000 {
        let mut draw = crate::random::inverse_wishart(rng, dof, scale.clone()).unwrap();
        for _ in 0..3 {
            draw =
                Relaxation(0.8).inverse_wishart(rng, &inverse(draw), dof, scale.clone()).unwrap();
        }
        let errors = inverse(draw) - dof * &unit;
        let variance = |i, j| dof * (unit[(i, j)].powi(2) + unit[(i, i)] * unit[(j, j)]);
        let squares = errors.map_with_location(|i, j, error| error * error - variance(i, j));
        for (sum, miss) in sums.iter_mut().zip(errors.iter().chain(&squares)) {
            *sum = (sum.0 + miss, sum.1 + miss * miss);
        }
    }
    assert!(sums.iter().all(|(miss, square)| miss.abs() < 4.0 * square.sqrt()), "{sums:?}");
}
