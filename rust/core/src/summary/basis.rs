//! An additive basis with centred columns: a curve or a set of steps for each predictor.

use super::spline::Cardinal;
use crate::{
    Result, data::Strided, ensure, error::try_filled, run::Control, simd::Simd, sort::Sorter,
};

/// So many rows stay in the cache while each of their columns is read.
const CACHED_ROWS: usize = 512;

/// A natural cubic spline, whose coefficients are its values at the knots after the first. With two
/// knots it is a line, and with fewer a column of zeros. Missing values get a last coefficient.
#[derive(Clone, Debug)]
pub struct Curve {
    pub knots: Vec<f64>,
    pub missing_share: f64,
    /// The mean of each column before centring, and of its slope, over the observed values.
    pub centres: Vec<f64>,
    pub slopes: Vec<f64>,
}

#[derive(Clone, Debug)]
pub enum Term {
    Curve(Curve),
    /// A column for each of the rising `codes` after the first. Missing values have the last.
    Steps {
        codes: Vec<u32>,
        shares: Vec<f64>,
    },
}

impl Curve {
    /// A curve with up to `df` coefficients for each of some columns.
    pub fn of_columns(
        table: Strided,
        columns: &[usize],
        df: usize,
        control: &Control,
    ) -> Result<Vec<Self>> {
        ensure!(columns.iter().all(|&j| j < table.n_columns()), "a column does not exist");
        ensure!(df > 0, "df must be at least 1");
        if df == 1 {
            return Self::lines(table, columns, control);
        }
        let (mut sorter, mut values, mut sorted) = (Sorter::default(), Vec::new(), Vec::new());
        let spline = |&column: &usize| {
            control.check()?;
            values.clear();
            table.read(0..table.n_rows(), column, &mut values);
            sorted.clear();
            sorted.extend(sorter.sort(&values, control)?.iter().map(|it| it.value()));
            Ok(Self::spline(&sorted, table.n_rows(), df))
        };
        columns.iter().map(spline).collect()
    }

    fn lines(table: Strided, columns: &[usize], control: &Control) -> Result<Vec<Self>> {
        let (mut all, mut values) = (vec![Observed::NONE; columns.len()], Vec::new());
        for first in (0..table.n_rows()).step_by(CACHED_ROWS) {
            control.check()?;
            for (observed, &column) in all.iter_mut().zip(columns) {
                values.clear();
                table.read(first..table.n_rows().min(first + CACHED_ROWS), column, &mut values);
                Simd::best().vectorise(
                    #[inline(always)]
                    || observed.add(&mut values),
                );
            }
        }
        Ok(all.iter().map(|observed| observed.line(table.n_rows())).collect())
    }

    /// The knots are evenly spaced among the distinct values.
    fn spline(sorted: &[f64], n_rows: usize, df: usize) -> Self {
        let distinct = || sorted.chunk_by(|a, b| a == b).map(|run| run[0]);
        let n_distinct = distinct().count();
        if n_distinct < 2 {
            return Self::flat(distinct().collect(), sorted.len(), n_rows);
        }
        let n_pieces = df.min(n_distinct - 1);
        let step = (n_distinct - 1) as f64 / n_pieces as f64;
        let (mut rest, mut next) = (distinct(), 0);
        let knot = |i: usize| {
            let rank = (i as f64 * step).round_ties_even() as usize;
            rest.nth(rank - std::mem::replace(&mut next, rank + 1))
        };
        let knots: Vec<f64> = (0..=n_pieces).filter_map(knot).collect();
        let (centres, slopes) = Cardinal::new(&knots).means(sorted);
        Self { centres, slopes, ..Self::flat(knots, sorted.len(), n_rows) }
    }

    fn flat(knots: Vec<f64>, n_observed: usize, n_rows: usize) -> Self {
        let observed_share = if n_observed > 0 { n_observed as f64 / n_rows as f64 } else { 1.0 };
        Self { knots, missing_share: 1.0 - observed_share, centres: vec![0.0], slopes: vec![0.0] }
    }
}

const LANES: usize = 8;

/// What a line needs of a column's observed values, in lanes so that it vectorises.
#[derive(Clone, Copy)]
struct Observed {
    /// The first value, from which sums are measured to keep them precise.
    origin: Option<f64>,
    lows: [f64; LANES],
    highs: [f64; LANES],
    sums: [f64; LANES],
    counts: [f64; LANES],
}

impl Observed {
    const NONE: Self = Self {
        origin: None,
        lows: [f64::INFINITY; LANES],
        highs: [f64::NEG_INFINITY; LANES],
        sums: [0.0; LANES],
        counts: [0.0; LANES],
    };

    #[inline(always)]
    fn add(&mut self, values: &mut Vec<f64>) {
        self.origin = self.origin.or_else(|| values.iter().copied().find(|v| !v.is_nan()));
        let (origin, mut new) = (self.origin.unwrap_or(0.0), *self);
        values.resize(values.len().next_multiple_of(LANES), f64::NAN);
        for values in values.as_chunks::<LANES>().0 {
            for (i, &value) in values.iter().enumerate() {
                new.lows[i] = if value < new.lows[i] { value } else { new.lows[i] };
                new.highs[i] = if value > new.highs[i] { value } else { new.highs[i] };
                new.sums[i] += if value.is_nan() { 0.0 } else { value - origin };
                new.counts[i] += if value.is_nan() { 0.0 } else { 1.0 };
            }
        }
        *self = new;
    }

    fn line(&self, n_rows: usize) -> Curve {
        let low = self.lows.into_iter().fold(f64::INFINITY, f64::min);
        let high = self.highs.into_iter().fold(f64::NEG_INFINITY, f64::max);
        let count: f64 = self.counts.iter().sum();
        let flat = Curve::flat(Vec::from_iter(self.origin), count as usize, n_rows);
        let Some(origin) = self.origin.filter(|_| low < high) else { return flat };
        let centre = (origin - low + self.sums.iter().sum::<f64>() / count) / (high - low);
        let slopes = vec![1.0 / (high - low)];
        Curve { knots: vec![low, high], centres: vec![centre], slopes, ..flat }
    }
}

/// One term's columns of the basis, at some rows.
type Columns<'a, 'b> = &'a mut [&'b mut [f64]];

impl Term {
    pub fn width(&self) -> usize {
        match self {
            Self::Curve(curve) => curve.centres.len() + usize::from(curve.missing_share > 0.0),
            Self::Steps { codes, .. } => codes.len().max(2) - 1,
        }
    }

    fn cardinal(&self) -> Option<Cardinal> {
        let Self::Curve(Curve { knots, .. }) = self else { return None };
        (knots.len() > 2).then(|| Cardinal::new(knots))
    }

    /// Writes into columns of zeros.
    #[inline(always)]
    fn fill(&self, cardinal: Option<&Cardinal>, values: &[f64], out: Columns) {
        let curve = match self {
            Self::Curve(curve) => curve,
            Self::Steps { codes, shares } => return fill_steps(codes, shares, values, out),
        };
        if let Some(cardinal) = cardinal {
            fill_spline(cardinal, &curve.centres, values, out);
        } else if let (&[low, high], &[centre]) = (&curve.knots[..], &curve.centres[..]) {
            let cells = out[0].iter_mut().zip(values);
            cells.for_each(|(cell, value)| *cell = (value - low) / (high - low) - centre);
        }
        // Missing values lie at the mean, so their coefficient is a contrast with it.
        if curve.missing_share > 0.0
            && let Some((last, others)) = out.split_last_mut()
        {
            for (row, value) in values.iter().enumerate() {
                last[row] = f64::from(value.is_nan()) - curve.missing_share;
                if value.is_nan() {
                    others.iter_mut().for_each(|column| column[row] = 0.0);
                }
            }
        }
    }
}

#[inline(always)]
fn fill_spline(cardinal: &Cardinal, centres: &[f64], values: &[f64], out: Columns) {
    let places: Vec<_> = values.iter().map(|&value| cardinal.place(value)).collect();
    for ((column, cubics), centre) in out.iter_mut().zip(cardinal.splines()).zip(centres) {
        for (cell, &(piece, u)) in column.iter_mut().zip(&places) {
            let [a, b, c, d] = cubics[piece];
            *cell = ((d * u + c) * u + b) * u + a - centre;
        }
    }
}

#[inline(always)]
fn fill_steps(codes: &[u32], shares: &[f64], values: &[f64], out: Columns) {
    out.iter_mut().zip(shares.iter().skip(1)).for_each(|(column, share)| column.fill(-share));
    for (row, value) in values.iter().enumerate() {
        let place = match value.is_nan() {
            true => codes.len().checked_sub(1),
            false => codes.binary_search(&(*value as u32)).ok(),
        };
        if let Some(place @ 1..) = place {
            out[place - 1][row] += 1.0;
        }
    }
}

/// (column of the basis, row), with a term for each column of `table`, and then `last` as it is.
pub fn fill_basis(terms: &[Term], table: Strided, last: &[f64]) -> Result<Vec<f64>> {
    let n_rows = table.n_rows();
    ensure!(terms.len() == table.n_columns(), "each column needs its term");
    ensure!(n_rows > 0 && last.len().is_multiple_of(n_rows), "the rows do not match");
    let width = terms.iter().map(Term::width).sum::<usize>() + last.len() / n_rows;
    let mut basis = try_filled(0.0, &[width, n_rows], "a block of the basis")?;
    let (own, end) = basis.split_at_mut(width * n_rows - last.len());
    end.copy_from_slice(last);
    let cardinals: Vec<_> = terms.iter().map(Term::cardinal).collect();
    let mut columns: Vec<_> = own.chunks_mut(n_rows).map(|c| c.chunks_mut(CACHED_ROWS)).collect();
    let (mut values, mut out) = (Vec::new(), Vec::new());
    for first in (0..n_rows).step_by(CACHED_ROWS) {
        let mut parts = columns.iter_mut().filter_map(Iterator::next);
        for (column, (term, cardinal)) in terms.iter().zip(&cardinals).enumerate() {
            values.clear();
            table.read(first..n_rows.min(first + CACHED_ROWS), column, &mut values);
            out.clear();
            out.extend(parts.by_ref().take(term.width()));
            Simd::best().vectorise(
                #[inline(always)]
                || term.fill(cardinal.as_ref(), &values, &mut out),
            );
        }
    }
    Ok(basis)
}
