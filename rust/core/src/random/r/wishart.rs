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
        let mut square = Square::new(root, p)?;
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for draw in out.chunks_exact_mut(p * p) {
                    for (j, column) in bartlett.chunks_exact_mut(p).enumerate() {
                        column[j] = diagonal[j].draw(self).sqrt();
                        Normal::new(0.0, 1.0).fill(self, &mut column[..j]);
                    }
                    square.of(&bartlett, draw, control)?;
                }
                Ok(())
            },
        )
    }
}

const WIDTH: usize = 8;
type Lanes = [f64; WIDTH];

/// Finds the cross-product of `bartlett * root`. Rows are padded to whole vectors.
struct Square {
    p: usize,
    root: Vec<Lanes>,
    row: Vec<Lanes>,
    sum: Vec<Lanes>,
}

impl Square {
    fn new(root: &[f64], p: usize) -> Result<Self> {
        let width = p.div_ceil(WIDTH);
        let sum = try_filled([0.0; WIDTH], &[p, width], "a Wishart draw")?;
        let mut padded = sum.clone();
        for (to, from) in padded.chunks_exact_mut(width).zip(root.chunks_exact(p)) {
            to.as_flattened_mut()[..p].copy_from_slice(from);
        }
        Ok(Self { p, root: padded, row: vec![[0.0; WIDTH]; width], sum })
    }

    #[inline(always)]
    fn of(&mut self, bartlett: &[f64], out: &mut [f64], control: &Control) -> Result<()> {
        let (p, width) = (self.p, self.row.len());
        self.sum.fill([0.0; WIDTH]);
        for i in 0..p {
            for block in i / WIDTH..width {
                let mut lanes = [0.0; WIDTH];
                for k in i..p.min((block + 1) * WIDTH) {
                    add(&mut lanes, bartlett[k * p + i], self.root[k * width + block]);
                }
                self.row[block] = lanes;
            }
            for block in i / WIDTH..width {
                for k in i..p {
                    let weight = self.row.as_flattened()[k];
                    add(&mut self.sum[k * width + block], weight, self.row[block]);
                }
            }
            control.check()?;
        }
        for (to, from) in out.chunks_exact_mut(p).zip(self.sum.chunks_exact(width)) {
            to.copy_from_slice(&from.as_flattened()[..p]);
        }
        Ok(())
    }
}

#[inline(always)]
fn add(sum: &mut Lanes, weight: f64, terms: Lanes) {
    for lane in 0..WIDTH {
        sum[lane] += weight * terms[lane];
    }
}
