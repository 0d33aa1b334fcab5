//! Wishart draws by Bartlett's decomposition.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut};

use super::{ChiSquared, Law, RStream};
use crate::{Result, ensure, run::Control};

impl RStream {
    /// Fills `out` with one draw after another. `root` is the scale's upper Cholesky factor, a
    /// square in column order.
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
        let root = DMatrixView::from_slice(root, p, p).transpose();
        let diagonal: Vec<_> = (0..p).map(|j| ChiSquared::new(df - j as f64, 0.0)).collect();
        let (mut bartlett, mut factor) = (DMatrix::zeros(p, p), DMatrix::zeros(p, p));
        out.chunks_exact_mut(p * p).try_for_each(|draw| {
            for (j, law) in diagonal.iter().enumerate() {
                bartlett[(j, j)] = law.draw(self).sqrt();
                (0..j).for_each(|i| bartlett[(j, i)] = self.normal());
            }
            root.mul_to(&bartlett, &mut factor);
            factor.transpose_to(&mut bartlett);
            factor.mul_to(&bartlett, &mut DMatrixViewMut::from_slice(draw, p, p));
            bartlett.fill_upper_triangle(0.0, 1);
            control.check()
        })
    }
}
