//! The functions of the Gaussian and t copulas, which take a point's coordinates one by one.

use std::{array::from_fn, f64::consts::PI};

use super::{
    Batch, Batches, Law, combination, each,
    law::{Scores, are_equal, rescaled},
    logs::{exp, ln},
    points::{Copula, Function, Points, Put},
    quadrant::below_some,
};
use crate::{Result, data::Table, dense::dot, ensure, run::Control};

pub struct Elliptical {
    /// The law of a coordinate when none, one, two and so on of the others are known.
    laws: Vec<Law>,
    /// The correlation matrix's Cholesky factor, in C order.
    factor: Vec<f64>,
    log_centre: f64,
}

/// The coordinates so far as uncorrelated residuals, in units of exp(scale).
struct Walk<const N: usize> {
    n: usize,
    residuals: Batches<N>,
    square: Batch<N>,
    scale: Batch<N>,
}

impl<const N: usize> Walk<N> {
    #[inline(always)]
    fn new(n: usize) -> Self {
        Self { n, residuals: Batches::new(), square: [0.0; N], scale: [0.0; N] }
    }

    /// Makes the units at least exp(shift).
    #[inline(always)]
    fn widen(&mut self, shift: &Batch<N>) {
        let (n, scale) = (self.n, &self.scale);
        let wider = each!(n, |i| scale[i].max(shift[i]));
        if !are_equal(&wider, scale) {
            let factor = each!(n, |i| exp(scale[i] - wider[i]));
            self.residuals.iter_mut().for_each(|old| *old = each!(n, |i| old[i] * factor[i]));
            self.square = each!(n, |i| self.square[i] * factor[i] * factor[i]);
            self.scale = wider;
        }
    }

    #[inline(always)]
    fn push(&mut self, residual: Batch<N>) {
        self.square = each!(self.n, |i| self.square[i] + residual[i] * residual[i]);
        self.residuals.push(residual);
    }

    /// Takes in a coordinate, whose row of the factor ends at the diagonal.
    #[inline(always)]
    fn observe(&mut self, row: &[f64], scores: &Scores<N>) {
        self.widen(&scores.shift);
        let x = rescaled(self.n, &scores.x, &scores.shift, &self.scale);
        let (mean, inverse) = (combination(row, &self.residuals), 1.0 / row[row.len() - 1]);
        self.push(each!(self.n, |i| (x[i] - mean[i]) * inverse));
    }

    /// The scale of the next residual's law.
    #[inline(always)]
    fn spread(&self, df: f64) -> Batch<N> {
        if df.is_infinite() {
            return [1.0; N];
        }
        let unit = rescaled(self.n, &[1.0; N], &[0.0; N], &self.scale);
        let inverse = 1.0 / (df + self.residuals.len() as f64);
        each!(self.n, |i| ((df * unit[i] * unit[i] + self.square[i]) * inverse).sqrt())
    }
}

impl Elliptical {
    pub fn new(law: Law, factor: Vec<f64>, dim: usize) -> Result<Self> {
        ensure!(dim > 0 && factor.len() == dim * dim, "the factor must be square");
        let log_determinant: f64 = factor.iter().step_by(dim + 1).map(|x| x.ln()).sum();
        let (df, log_centre) = (law.df(), law.log_centre(dim) - log_determinant);
        let laws = [law].into_iter().chain((1..dim).map(|j| Law::new(df + j as f64))).collect();
        Ok(Self { laws, factor, log_centre })
    }

    #[inline(always)]
    fn row(&self, j: usize) -> &[f64] {
        &self.factor[j * self.dim()..][..=j]
    }

    /// The CDF of two variables where one limit is far out, from the other's conditional chance.
    /// That is smooth out there, and its mean is taken by the tanh-sinh rule.
    #[cold]
    fn thin_cdf(&self, low: f64, high: f64) -> Result<f64> {
        const N: usize = 48;
        let times: Batch<N> = from_fn(|k| (k as f64 - 23.5) / 8.0);
        let shares = times.map(|t| 1.0 / (1.0 + (PI * t.sinh()).exp()));
        let weights: Batch<N> = from_fn(|k| times[k].cosh() * shares[k] * shares[N - 1 - k]);
        let (cells, mut chances) = ([shares.map(|share| share * low), [high; N]], [0.0; 2 * N]);
        let table = Table::new(cells.as_flattened(), N, 2)?;
        self.evaluate(Function::Rosenblatt, &table, &mut chances, &Control::default())?;
        Ok(low * dot(&weights, &chances[N..]) / weights.iter().sum::<f64>())
    }
}

impl Copula for Elliptical {
    fn dim(&self) -> usize {
        self.laws.len()
    }

    fn has_cdf(&self) -> bool {
        self.dim() == 2
    }

    fn log_density<const N: usize>(&self, points: &Points<N>) -> Batch<N> {
        let (n, law, mut margins) = (points.n, &self.laws[0], [0.0; N]);
        let mut walk = Walk::new(n);
        for j in 0..self.dim() {
            let scores = law.quantiles(n, &points.interior(j));
            let own = law.own_fall(n, &scores);
            margins = each!(n, |i| margins[i] + own[i]);
            walk.observe(self.row(j), &scores);
        }
        let joint = law.fall(n, self.dim(), &walk.square, &walk.scale);
        each!(n, |i| self.log_centre + (margins[i] - joint[i]))
    }

    fn cdf<const N: usize>(&self, points: &Points<N>) -> Result<Batch<N>> {
        ensure!(self.has_cdf(), "this CDF is for two variables");
        let (n, law) = (points.n.clamp(1, N), &self.laws[0]);
        let (u, v) = (&points.interior(0), &points.interior(1));
        let signs_and_sizes = |u: &Batch<N>| {
            let Scores { x, shift } = &law.quantiles(n, u);
            each!(n, 2, |i| [1_f64.copysign(x[i]), ln(x[i].abs()) + shift[i]])
        };
        let ([x_sign, x], [y_sign, y]) = (&signs_and_sizes(u), &signs_and_sizes(v));
        let limits = [[u, x_sign, x], [v, y_sign, y]];
        let mut out = below_some(law.df(), n, limits, &[self.row(1)[0]; N]);
        // That is a difference of terms of the size of the greater tail.
        for (i, cell) in out[..n].iter_mut().enumerate() {
            let (low, high) = (u[i].min(v[i]), u[i].max(v[i]));
            if low < 1e-7 * high.min(1.0 - high) {
                *cell = self.thin_cdf(low, high)?;
            }
        }
        Ok(out)
    }

    fn rosenblatt<const N: usize>(&self, points: &Points<N>, put: &mut impl Put<N>) -> Result<()> {
        let (n, law, first) = (points.n, &self.laws[0], points.interior(0));
        let mut walk = Walk::new(n);
        put(0, &first)?;
        walk.observe(self.row(0), &law.quantiles(n, &first));
        for j in 1..self.dim() {
            let (spread, scale) = (walk.spread(law.df()), walk.scale);
            walk.observe(self.row(j), &law.quantiles(n, &points.interior(j)));
            let residual = &walk.residuals[j];
            let [z, shift] = &each!(n, 2, |i| [residual[i] / spread[i], walk.scale[i] - scale[i]]);
            put(j, &self.laws[j].cdf(n, z, shift))?;
        }
        Ok(())
    }

    fn extend<const N: usize>(
        &self,
        points: &Points<N>,
        count: usize,
        put: &mut impl Put<N>,
    ) -> Result<()> {
        let (n, law) = (points.n, &self.laws[0]);
        let mut walk = Walk::new(n);
        for j in 0..count {
            let u = points.interior(j);
            put(j, &u)?;
            walk.observe(self.row(j), &law.quantiles(n, &u));
        }
        for j in count..self.dim() {
            let Scores { x: z, shift } = &self.laws[j].quantiles(n, &points.interior(j));
            let spread = walk.spread(law.df());
            // Residuals compound, so the units also follow one that is large without a shift.
            let [residual, units] = &each!(n, 2, |i| {
                let (value, units) = (z[i] * spread[i], walk.scale[i] + shift[i]);
                if value.abs() > 1e50 {
                    [value * exp(-100.0), units + 100.0]
                } else {
                    [value, units]
                }
            });
            walk.widen(units);
            walk.push(*residual);
            put(j, &law.cdf(n, &combination(self.row(j), &walk.residuals), &walk.scale))?;
        }
        Ok(())
    }
}
