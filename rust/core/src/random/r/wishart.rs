//! Wishart draws by Bartlett's decomposition.

use super::{ChiSquared, Law, Normal, RStream};
use crate::{Result, ensure, error::try_filled, run::Control, simd::Simd};

impl RStream {
    /// Fills `out` with one draw after another. `root` is the scale's upper Cholesky factor, a
    /// square in row order.
    pub fn wishart(
        &mut self,
        df: f64,
        root: &[f64],
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let p = root.len().isqrt();
        ensure!(p > 0 && p * p == root.len(), "Sigma must be a square matrix");
        ensure!(df >= p as f64 && df.is_finite(), "df must be at least Sigma's {p} rows, not {df}");
        let diagonal: Vec<_> = (0..p).map(|j| ChiSquared::new(df - j as f64, 0.0)).collect();
        let mut bartlett = try_filled(0.0, &[p, p], "a Wishart draw")?;
        let mut row = vec![0.0; p];
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for draw in out.chunks_exact_mut(p * p) {
                    for (j, column) in bartlett.chunks_exact_mut(p).enumerate() {
                        column[j] = diagonal[j].draw(self).sqrt();
                        Normal::new(0.0, 1.0).fill(self, &mut column[..j]);
                    }
                    square(&bartlett, root, &mut row, draw, control)?;
                }
                Ok(())
            },
        )
    }
}

/// The cross-product of `bartlett * root`, as a sum over that product's rows.
#[inline(always)]
fn square(
    bartlett: &[f64],
    root: &[f64],
    row: &mut [f64],
    out: &mut [f64],
    control: &Control,
) -> Result<()> {
    let p = row.len();
    let add = |sum: &mut [f64], weight: f64, terms: &[f64]| {
        sum.iter_mut().zip(terms).for_each(|(cell, term)| *cell += weight * term);
    };
    out.fill(0.0);
    for i in 0..p {
        row.fill(0.0);
        for k in i..p {
            add(&mut row[k..], bartlett[k * p + i], &root[k * p + k..]);
        }
        for k in i..p {
            add(&mut out[k * p + i..(k + 1) * p], row[k], &row[i..]);
        }
        control.check()?;
    }
    Ok(())
}
