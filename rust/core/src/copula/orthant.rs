//! The chance that many normal or t variables lie below their limits: Genz's (1992) separation.

use super::{BATCH, batch, combination, each, logs::exp, normal, sum};
use crate::{Result, data::Table, ensure, run::Control};

const N: usize = BATCH;

/// Limits on a vector whose correlation matrix has the Cholesky factor `factor`, in C order.
pub struct Orthant<'a> {
    pub factor: &'a [f64],
    pub signs: &'a [f64],
    pub log_sizes: &'a [f64],
}

impl Orthant<'_> {
    /// The chance of all the limits given the first, as a mean over points of the unit cube.
    ///
    /// `log_mixing` has each point's log factor from a normal vector to a t one, or is empty.
    pub fn given_first(
        &self,
        points: &Table,
        log_mixing: &[f64],
        control: &Control,
    ) -> Result<f64> {
        let (dim, count) = (points.n_columns(), points.n_rows());
        let sizes = [self.factor.len(), self.signs.len(), self.log_sizes.len()];
        ensure!(sizes == [dim * dim, dim, dim], "each variable needs a limit");
        ensure!([0, count].contains(&log_mixing.len()), "each point needs a mixing factor");
        let (mut normals, mut all, mut first) = (vec![[0.0; BATCH]; dim], 0.0, 0.0);
        for start in (0..count).step_by(BATCH) {
            control.check()?;
            let n = BATCH.min(count - start);
            let (mixing, mut product) =
                (log_mixing.get(start..start + n).map(batch::<N>), [1.0; BATCH]);
            for (j, row) in self.factor.chunks(dim).enumerate() {
                let (sign, log_size, inverse) = (self.signs[j], self.log_sizes[j], 1.0 / row[j]);
                let (limit, mean) = (sign * log_size.exp(), combination(row, &normals[..j]));
                let chance = match &mixing {
                    Some(mixing) => {
                        each!(n, |i| below((sign * exp(log_size - mixing[i]) - mean[i]) * inverse))
                    }
                    None if j == 0 => [below(limit * inverse); N],
                    None => each!(n, |i| below((limit - mean[i]) * inverse)),
                };
                if j == 0 {
                    first += sum(&chance[..n]);
                }
                let w = batch::<N>(&points.column(j)[start..]);
                let [kept, p] = &each!(n, 2, |i| {
                    [product[i] * chance[i], (w[i] * chance[i]).max(f64::MIN_POSITIVE)]
                });
                product = *kept;
                if j + 1 < dim {
                    normal::quantile(&p[..n], &mut normals[j][..n]);
                }
            }
            all += sum(&product[..n]);
        }
        Ok(all / first)
    }
}

#[inline(always)]
fn below(x: f64) -> f64 {
    normal::below(x).max(f64::MIN_POSITIVE)
}
