//! The functions of the copula ψ(φ(u₁) + … + φ(u_d)), for any generator.

use std::array::from_fn;

use super::{
    BATCH, Batch, Batches, Family, Generator, batch, each,
    logs::*,
    points::{BELOW_ONE, Copula, Points, Put},
};
use crate::{Result, ensure};

impl Copula for Generator {
    fn dim(&self) -> usize {
        self.dim
    }

    fn log_density<const N: usize>(&self, points: &Points<N>) -> Batch<N> {
        let pair = || [0, 1].map(|j| points.interior(j));
        match (self.family, self.dim) {
            (Family::Frank, 2) => return self.frank_pair(points.n, &pair()),
            (Family::Joe, 2) => return self.joe_pair(points.n, &pair()),
            (Family::Clayton, 2) if self.theta > 0.0 => {
                return self.clayton_pair(points.n, &pair());
            }
            _ => {}
        }
        let [log_t, slopes] = &self.totals(points, self.dim);
        let joint = self.log_derivative(points.n, log_t, self.dim);
        each!(points.n, |i| joint[i] + slopes[i])
    }

    fn cdf<const N: usize>(&self, points: &Points<N>) -> Result<Batch<N>> {
        Ok(self.value(points.n, &self.totals(points, self.dim)[0]))
    }

    fn rosenblatt<const N: usize>(&self, points: &Points<N>, put: &mut impl Put<N>) -> Result<()> {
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

    fn extend<const N: usize>(
        &self,
        points: &Points<N>,
        count: usize,
        put: &mut impl Put<N>,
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
}

impl Generator {
    /// ψ(t) from log t.
    pub fn values(&self, log_t: &[f64], out: &mut [f64]) {
        for (some, out) in log_t.chunks(BATCH).zip(out.chunks_mut(BATCH)) {
            out.copy_from_slice(&self.value(some.len(), &batch::<BATCH>(some))[..some.len()]);
        }
    }

    /// log φ(u).
    pub fn log_inverses(&self, u: &[f64], out: &mut [f64]) {
        for (some, out) in u.chunks(BATCH).zip(out.chunks_mut(BATCH)) {
            out.copy_from_slice(&self.margin(some.len(), &batch::<BATCH>(some))[0][..some.len()]);
        }
    }

    /// log Σ φ(u) and Σ log(−φ′(u)) over some leading coordinates.
    fn totals<const N: usize>(&self, points: &Points<N>, count: usize) -> [Batch<N>; 2] {
        let (n, mut slopes, mut terms) = (points.n, [0.0; N], Batches::<N>::new());
        for j in 0..count {
            let [log_t, slope] = &self.margin(n, &points.interior(j));
            slopes[..n].iter_mut().zip(slope).for_each(|(sum, slope)| *sum += slope);
            terms.push(*log_t);
        }
        [log_sum(n, count, 1.0, |j| terms[j]), slopes]
    }

    /// log s, where ψ⁽ᵒʳᵈᵉʳ⁾(t + s) = w ψ⁽ᵒʳᵈᵉʳ⁾(t). Newton's method inside a bracket.
    fn step<const N: usize>(
        &self,
        mut n: usize,
        log_t: &Batch<N>,
        w: &Batch<N>,
        order: usize,
    ) -> Batch<N> {
        let [ends, _] = &self.margin(2, &[BELOW_ONE, f64::MIN_POSITIVE]);
        let (mut low, mut high) = ([ends[0]; N], [ends[1]; N]);
        let (mut log_t, mut target) = (*log_t, each!(n, |i| -ln(w[i])));
        let mut here = self.log_derivative(n, &log_t, order);
        let next = self.log_derivative(n, &log_t, order + 1);
        let mut s = each!(n, |i| (ln(target[i]) + here[i] - next[i]).max(low[i]).min(high[i]));
        let (mut rows, mut found): ([usize; N], _) = (from_fn(|i| i), s);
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
