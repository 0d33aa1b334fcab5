//! The functions of the copula ψ(φ(u₁) + … + φ(u_d)), for any generator.

use std::array::from_fn;

use super::{BATCH, Batch, Family, Generator, batch, each, logs::*};
use crate::{Result, data::Table, ensure, run::Control};

const BELOW_ONE: f64 = 1.0 - f64::EPSILON / 2.0;

#[derive(Clone, Copy, Debug)]
pub enum Function {
    LogPdf,
    Pdf,
    Cdf,
    Rosenblatt,
    /// Keeps so many leading coordinates, and takes the rest as conditional quantiles.
    Extend(usize),
}

impl Function {
    /// Whether a point gives a point, rather than a number.
    pub fn is_transform(self) -> bool {
        matches!(self, Self::Rosenblatt | Self::Extend(_))
    }
}

/// A batch of rows of a table.
struct Points<'a> {
    table: &'a Table<'a>,
    start: usize,
    n: usize,
}

impl Points<'_> {
    fn column(&self, j: usize) -> &[f64] {
        &self.table.column(j)[self.start..][..self.n]
    }

    /// With 0 and 1 moved to the nearest numbers between them.
    fn interior(&self, j: usize) -> Batch {
        let u = batch(self.column(j));
        each!(self.n, |i| u[i].clamp(f64::MIN_POSITIVE, BELOW_ONE))
    }
}

impl Generator {
    /// Fills `out` with a number for each row, or with a table in Fortran order.
    pub fn evaluate(
        &self,
        function: Function,
        table: &Table,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let (n_rows, width) = (table.n_rows(), if function.is_transform() { self.dim } else { 1 });
        ensure!(table.n_columns() == self.dim, "points must have {} coordinates", self.dim);
        ensure!(out.len() == n_rows * width, "the result has the wrong size");
        for start in (0..n_rows).step_by(BATCH) {
            let n = BATCH.min(n_rows - start);
            let points = &Points { table, start, n };
            let put = &mut |j: usize, values: &Batch| {
                out[j * n_rows + start..][..n].copy_from_slice(&values[..n]);
                control.check()
            };
            match function {
                Function::LogPdf => put(0, &self.log_density(points)),
                Function::Pdf => {
                    let logs = self.log_density(points);
                    put(0, &each!(n, |i| exp(logs[i])))
                }
                Function::Cdf => put(0, &self.cdf(points)),
                Function::Rosenblatt => self.rosenblatt(points, put),
                Function::Extend(count) => self.extend(points, count.clamp(1, self.dim), put),
            }?;
        }
        Ok(())
    }

    /// ψ(t) from log t.
    pub fn values(&self, log_t: &[f64], out: &mut [f64]) {
        for (some, out) in log_t.chunks(BATCH).zip(out.chunks_mut(BATCH)) {
            out.copy_from_slice(&self.value(some.len(), &batch(some))[..some.len()]);
        }
    }

    /// log φ(u).
    pub fn log_inverses(&self, u: &[f64], out: &mut [f64]) {
        for (some, out) in u.chunks(BATCH).zip(out.chunks_mut(BATCH)) {
            out.copy_from_slice(&self.margin(some.len(), &batch(some))[0][..some.len()]);
        }
    }

    /// log Σ φ(u) and Σ log(−φ′(u)) over some leading coordinates.
    fn totals(&self, points: &Points, count: usize) -> [Batch; 2] {
        let (n, mut slopes, mut terms) = (points.n, [0.0; BATCH], Vec::with_capacity(count));
        for j in 0..count {
            let [log_t, slope] = &self.margin(n, &points.interior(j));
            slopes[..n].iter_mut().zip(slope).for_each(|(sum, slope)| *sum += slope);
            terms.push(*log_t);
        }
        [log_sum(n, count, 1.0, |j| terms[j]), slopes]
    }

    fn log_density(&self, points: &Points) -> Batch {
        if (self.family, self.dim) == (Family::Frank, 2) {
            return self.frank_pair(points.n, &points.interior(0), &points.interior(1));
        }
        let [log_t, slopes] = &self.totals(points, self.dim);
        let joint = self.log_derivative(points.n, log_t, self.dim);
        each!(points.n, |i| joint[i] + slopes[i])
    }

    /// Exact on the edges of the cube, and never over the least coordinate.
    fn cdf(&self, points: &Points) -> Batch {
        let (n, mut bounds) = (points.n, [[1.0_f64; BATCH], [0.0; BATCH]]);
        for u in (0..self.dim).map(|j| batch(points.column(j))) {
            let [lowest, inside] = &bounds;
            bounds = each!(n, 2, |i| [lowest[i].min(u[i]), inside[i] + f64::from(u[i] < 1.0)]);
        }
        let ([lowest, inside], value) = (&bounds, self.value(n, &self.totals(points, self.dim)[0]));
        each!(n, |i| if inside[i] < 2.0 { lowest[i] } else { value[i].abs().min(lowest[i]) })
    }

    fn rosenblatt(
        &self,
        points: &Points,
        put: &mut impl FnMut(usize, &Batch) -> Result<()>,
    ) -> Result<()> {
        let (n, first) = (points.n, points.interior(0));
        let [mut log_t, _] = self.margin(n, &first);
        put(0, &first)?;
        for j in 1..self.dim {
            let before = self.log_derivative(n, &log_t, j);
            let [own, _] = &self.margin(n, &points.interior(j));
            log_t = each!(n, |i| log_add(log_t[i], own[i]));
            let after = self.log_derivative(n, &log_t, j);
            put(
                j,
                &each!(n, |i| if after[i] > f64::MIN {
                    exp(after[i] - before[i]).min(1.0)
                } else {
                    0.0
                }),
            )?;
        }
        Ok(())
    }

    fn extend(
        &self,
        points: &Points,
        count: usize,
        put: &mut impl FnMut(usize, &Batch) -> Result<()>,
    ) -> Result<()> {
        let (n, [mut log_t, _]) = (points.n, self.totals(points, count));
        ensure!(
            [1, self.dim].contains(&count)
                || !self.log_derivative(n, &log_t, count)[..n].contains(&f64::NEG_INFINITY),
            "given holds values that cannot occur together under this copula"
        );
        (0..count).try_for_each(|j| put(j, &points.interior(j)))?;
        for j in count..self.dim {
            let w = &points.interior(j);
            let step =
                self.closed_step(n, &log_t, w, j).unwrap_or_else(|| self.step(n, &log_t, w, j));
            let u = self.value(n, &step);
            put(j, &each!(n, |i| u[i].abs().min(1.0)))?;
            if j + 1 < self.dim {
                log_t = each!(n, |i| log_add(log_t[i], step[i]));
            }
        }
        Ok(())
    }

    /// log s, where ψ⁽ᵒʳᵈᵉʳ⁾(t + s) = w ψ⁽ᵒʳᵈᵉʳ⁾(t). Newton's method inside a bracket.
    fn step(&self, mut n: usize, log_t: &Batch, w: &Batch, order: usize) -> Batch {
        let [ends, _] = &self.margin(2, &batch(&[BELOW_ONE, f64::MIN_POSITIVE]));
        let (mut low, mut high) = ([ends[0]; BATCH], [ends[1]; BATCH]);
        let (mut log_t, mut target) = (*log_t, each!(n, |i| -ln(w[i])));
        let mut here = self.log_derivative(n, &log_t, order);
        let next = self.log_derivative(n, &log_t, order + 1);
        let mut s = each!(n, |i| (ln(target[i]) + here[i] - next[i]).max(low[i]).min(high[i]));
        let (mut rows, mut found): ([usize; BATCH], _) = (from_fn(|i| i), s);
        for _ in 0..100 {
            let total = each!(n, |i| log_add(log_t[i], s[i]));
            let [there, next] = &[order, order + 1].map(|k| self.log_derivative(n, &total, k));
            let [moved, lower, upper, going] = &each!(n, 4, |i| {
                let fall = here[i] - there[i];
                let miss = fall - target[i];
                let [lower, upper] = if miss < 0.0 { [s[i], high[i]] } else { [low[i], s[i]] };
                let newton = s[i] - ln(fall / target[i]) * fall * exp(there[i] - next[i] - s[i]);
                let inside = (lower <= newton) & (newton <= upper);
                let moved = if inside { newton } else { (lower + upper) / 2.0 };
                let off = miss.abs() > 4e-15 * (1.0 + there[i].abs());
                // The error after one of Newton's steps is about that step's square.
                let least = if inside & (miss.abs() < 1e-8 * target[i]) { 1e-8 } else { 1e-14 };
                let going = off & ((moved - s[i]).abs() > least);
                [if off { moved } else { s[i] }, lower, upper, f64::from(going)]
            });
            for i in 0..std::mem::take(&mut n) {
                found[rows[i]] = moved[i];
                (rows[n], s[n], low[n], high[n]) = (rows[i], moved[i], lower[i], upper[i]);
                (log_t[n], here[n], target[n]) = (log_t[i], here[i], target[i]);
                n += usize::from(going[i] > 0.0);
            }
            if n == 0 {
                break;
            }
        }
        found
    }
}
