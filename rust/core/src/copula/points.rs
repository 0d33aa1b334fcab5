//! A copula's functions at the rows of a table, a batch of rows at a time.

use super::{BATCH, Batch, batch, each, logs::exp, sum};
use crate::{Result, data::Table, ensure, run::Control};

pub(super) const BELOW_ONE: f64 = 1.0 - f64::EPSILON / 2.0;
/// Fewer rows than this are quicker one by one.
const WORTH_A_BATCH: usize = 4;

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

    /// The numbers that a point of `dim` coordinates gives.
    pub fn width(self, dim: usize) -> usize {
        if self.is_transform() { dim } else { 1 }
    }
}

/// At most `N` rows of a table.
pub struct Points<'a, const N: usize> {
    table: &'a Table<'a>,
    start: usize,
    pub(super) n: usize,
}

impl<'a, const N: usize> Points<'a, N> {
    pub(super) fn batches(table: &'a Table<'a>) -> impl Iterator<Item = Self> {
        let n_rows = table.n_rows();
        (0..n_rows).step_by(N).map(move |start| Self { table, start, n: N.min(n_rows - start) })
    }

    #[inline(always)]
    fn column(&self, j: usize) -> Batch<N> {
        batch(&self.table.column(j)[self.start..])
    }

    /// With 0 and 1 moved to the nearest numbers between them.
    #[inline(always)]
    pub(super) fn interior(&self, j: usize) -> Batch<N> {
        let u = self.column(j);
        each!(self.n, |i| u[i].clamp(f64::MIN_POSITIVE, BELOW_ONE))
    }

    /// A CDF made exact on the edges of the cube, and never over the least coordinate.
    fn bounded(&self, cdf: &Batch<N>) -> Batch<N> {
        let (n, mut bounds) = (self.n, [[1.0_f64; N], [0.0; N]]);
        for u in (0..self.table.n_columns()).map(|j| self.column(j)) {
            let [lowest, inside] = &bounds;
            bounds = each!(n, 2, |i| [lowest[i].min(u[i]), inside[i] + f64::from(u[i] < 1.0)]);
        }
        let [lowest, inside] = &bounds;
        each!(n, |i| if inside[i] < 2.0 { lowest[i] } else { cdf[i].abs().min(lowest[i]) })
    }
}

/// Takes one coordinate of a transform's result.
pub trait Put<const N: usize>: FnMut(usize, &Batch<N>) -> Result<()> {}
impl<const N: usize, F: FnMut(usize, &Batch<N>) -> Result<()>> Put<N> for F {}

/// A family supplies its mathematics for one batch of points.
pub trait Copula {
    fn dim(&self) -> usize;

    fn has_cdf(&self) -> bool {
        true
    }

    fn log_density<const N: usize>(&self, points: &Points<N>) -> Batch<N>;

    fn cdf<const N: usize>(&self, points: &Points<N>) -> Result<Batch<N>>;

    fn rosenblatt<const N: usize>(&self, points: &Points<N>, put: &mut impl Put<N>) -> Result<()>;

    /// See [`Function::Extend`].
    fn extend<const N: usize>(
        &self,
        points: &Points<N>,
        count: usize,
        put: &mut impl Put<N>,
    ) -> Result<()>;

    /// Fills `out` with a number for each row, or with a table in Fortran order.
    fn evaluate(
        &self,
        function: Function,
        table: &Table,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let (n_rows, dim) = (table.n_rows(), self.dim());
        ensure!(table.n_columns() == dim, "points must have {dim} coordinates");
        ensure!(out.len() == n_rows * function.width(dim), "the result has the wrong size");
        match n_rows < WORTH_A_BATCH {
            true => in_batches::<1>(self, function, table, out, control),
            false => in_batches::<BATCH>(self, function, table, out, control),
        }
    }

    /// For a table of `dim` columns.
    fn log_likelihood(&self, table: &Table, control: &Control) -> Result<f64> {
        Points::<BATCH>::batches(table)
            .map(|points| control.check().map(|()| sum(&self.log_density(&points)[..points.n])))
            .sum()
    }
}

fn in_batches<const N: usize>(
    copula: &(impl Copula + ?Sized),
    function: Function,
    table: &Table,
    out: &mut [f64],
    control: &Control,
) -> Result<()> {
    for points in Points::<N>::batches(table) {
        let (points, n) = (&points, if N == 1 { 1 } else { points.n });
        let put = &mut |j: usize, values: &Batch<N>| {
            out[j * table.n_rows() + points.start..][..n].copy_from_slice(&values[..n]);
            control.check()
        };
        match function {
            Function::LogPdf => put(0, &copula.log_density(points)),
            Function::Pdf => {
                let logs = copula.log_density(points);
                put(0, &each!(n, |i| exp(logs[i])))
            }
            Function::Cdf => put(0, &points.bounded(&copula.cdf(points)?)),
            Function::Rosenblatt => copula.rosenblatt(points, put),
            Function::Extend(count) => copula.extend(points, count.clamp(1, copula.dim()), put),
        }?;
    }
    Ok(())
}
