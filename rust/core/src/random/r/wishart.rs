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
        let mut square = Square::new(root, p)?;
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for draw in out.chunks_exact_mut(p * p) {
                    for (j, column) in
                        square.bartlett.chunks_exact_mut(p.div_ceil(WIDTH)).enumerate()
                    {
                        let column = column.as_flattened_mut();
                        column[j] = diagonal[j].draw(self).sqrt();
                        Normal::new(0.0, 1.0).fill(self, &mut column[..j]);
                    }
                    square.write(draw, control)?;
                }
                Ok(())
            },
        )
    }
}

const WIDTH: usize = 8;
type Lanes = [f64; WIDTH];

/// Finds the cross-product of `bartlett * root`, in square blocks. Both are upper triangular, and
/// each matrix has `p` lines that are padded to whole vectors.
struct Square {
    p: usize,
    /// Column by column.
    bartlett: Vec<Lanes>,
    root: Vec<Lanes>,
    product: Vec<Lanes>,
}

impl Square {
    fn new(root: &[f64], p: usize) -> Result<Self> {
        let width = p.div_ceil(WIDTH);
        let zeros = || try_filled([0.0; WIDTH], &[p, width], "a Wishart draw");
        let mut padded = zeros()?;
        for (to, from) in padded.chunks_exact_mut(width).zip(root.chunks_exact(p)) {
            to.as_flattened_mut()[..p].copy_from_slice(from);
        }
        Ok(Self { p, bartlett: zeros()?, root: padded, product: zeros()? })
    }

    #[inline(always)]
    fn write(&mut self, out: &mut [f64], control: &Control) -> Result<()> {
        let (p, width) = (self.p, self.p.div_ceil(WIDTH));
        let end = |block: usize| p.min((block + 1) * WIDTH);
        for down in 0..width {
            control.check()?;
            for across in down..width {
                let lines = down * WIDTH * width..end(across) * width;
                let (left, right) = (&self.bartlett[lines.clone()], &self.root[lines]);
                let block = cross(&left[down..], &right[across..], width);
                for (i, sums) in (down * WIDTH..end(down)).zip(block) {
                    self.product[i * width + across] = sums;
                }
            }
        }
        for down in 0..width {
            control.check()?;
            let lines = &self.product[..end(down) * width];
            for across in down..width {
                let block = cross(&lines[down..], &lines[across..], width);
                for (i, sums) in (down * WIDTH..end(down)).zip(&block) {
                    for (j, &sum) in (across * WIDTH..end(across)).zip(sums) {
                        (out[i * p + j], out[j * p + i]) = (sum, sum);
                    }
                }
            }
        }
        Ok(())
    }
}

/// The sum of the outer products of every `stride`th pair of vectors.
#[inline(always)]
fn cross(left: &[Lanes], right: &[Lanes], stride: usize) -> [Lanes; WIDTH] {
    let (mut sums, mut line) = ([[0.0; WIDTH]; WIDTH], 0);
    while let (Some(weights), Some(terms)) = (left.get(line), right.get(line)) {
        for i in 0..WIDTH {
            for lane in 0..WIDTH {
                sums[i][lane] += weights[i] * terms[lane];
            }
        }
        line += stride;
    }
    sums
}
