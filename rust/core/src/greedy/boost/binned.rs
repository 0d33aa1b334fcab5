//! The predictors as boosting sums them: by code, by coarse bin, or by their rare codes alone.

use std::borrow::Cow;

use super::sparse::Sparse;
use crate::{
    Result,
    data::{Bins, Column, Features},
    error::try_filled,
    greedy::{Layout, Moments},
    run::Control,
    split::Codes,
};

/// Boosting's sums: rows and weighted response and then, if `N` is 4, weight and absolute response.
impl<const N: usize> Moments<N> {
    #[inline(always)]
    pub(super) fn of_row(response: f64, weight: f64) -> Self {
        let all = [1.0, weight * response, weight, (weight * response).abs()];
        Self(std::array::from_fn(|i| all[i]))
    }

    #[inline(always)]
    pub(super) fn sum(&self) -> f64 {
        self.0[1]
    }

    #[inline(always)]
    pub(super) fn weight(&self) -> f64 {
        self.0[if N > 2 { 2 } else { 0 }]
    }

    #[inline(always)]
    pub(super) fn absolute(&self) -> f64 {
        self.0[N - 1]
    }

    #[inline(always)]
    pub(super) fn mean(&self) -> f64 {
        self.sum() / self.weight()
    }

    #[inline(always)]
    pub(super) fn centred(&self, mean: f64) -> f64 {
        self.sum() - mean * self.weight()
    }
}

/// An ordered column with many codes, whose neighbours are grouped into coarse bins.
pub(super) struct Grouped {
    /// Every (code, row), in order.
    pub sorted: Vec<(u32, u32)>,
    /// Where each coarse bin starts in `sorted`, and where the last one ends.
    starts: Vec<usize>,
}

impl Grouped {
    /// Also returns each row's coarse bin; missing values have bin 0.
    fn new(column: &Column, n_rows: usize) -> Result<(Self, Vec<u16>)> {
        let mut sorted = try_filled((0, 0), &[n_rows], "a sorted column")?;
        let mut next = vec![0_u32; column.n_bins() as usize + 2];
        (0..n_rows).for_each(|row| next[column.code(row) as usize + 1] += 1);
        (1..next.len()).for_each(|code| next[code] += next[code - 1]);
        let mut starts = vec![0, next[1] as usize];
        let size = rows_per_bin(n_rows);
        for run in next[2..].windows(2) {
            if run[1] as usize - starts[starts.len() - 1] > size {
                starts.push(run[0] as usize);
            }
        }
        starts.push(n_rows);
        for row in 0..n_rows {
            let code = column.code(row);
            sorted[next[code as usize] as usize] = (code, row as u32);
            next[code as usize] += 1;
        }
        let mut bins = try_filled(0, &[n_rows], "a coded column")?;
        for (bin, ends) in (0..).zip(starts.windows(2)) {
            sorted[ends[0]..ends[1]].iter().for_each(|&(_, row)| bins[row as usize] = bin);
        }
        Ok((Self { sorted, starts }, bins))
    }

    pub fn members(&self, bin: usize) -> &[(u32, u32)] {
        &self.sorted[self.starts[bin]..self.starts[bin + 1]]
    }
}

/// About √n / 3 balances the scan of the bins against the look inside a few. Up to twice that pays
/// where it keeps the bins in the cache. Any two neighbours hold more, so 16 bits number the bins.
fn rows_per_bin(n_rows: usize) -> usize {
    const CACHED_BINS: usize = 1500;
    let balanced = n_rows.isqrt() / 3;
    (n_rows / CACHED_BINS).clamp(balanced, 2 * balanced).max(n_rows / 30_000)
}

pub(super) struct Binned<'a> {
    pub features: &'a Features,
    pub layout: Layout<'a>,
    pub grouped: Vec<Option<Grouped>>,
    sparse: Sparse,
}

impl<'a> Binned<'a> {
    pub fn new(features: &'a Features, control: &Control) -> Result<Self> {
        let (columns, n_rows) = (features.columns(), features.n_rows());
        let coarse = control.map(columns, |column| match (&column.bins, &column.codes) {
            (Bins::Ordered(_), Codes::Wide(_)) => Grouped::new(column, n_rows).map(Some),
            _ => Ok(None),
        })?;
        let (mut layout, mut grouped) = (Layout::new(n_rows), Vec::new());
        let usual = Sparse::usual_codes(features);
        for ((column, coarse), usual) in columns.iter().zip(coarse).zip(&usual) {
            if let Some((groups, bins)) = coarse {
                layout.push_short(bins, groups.starts.len() - 1);
                grouped.push(Some(groups));
            } else {
                let codes = usual.is_none().then_some(Cow::Borrowed(&column.codes));
                layout.push(codes, column.n_bins() as usize + 1);
                grouped.push(None);
            }
        }
        let sparse = Sparse::new(features, &usual, &layout, control)?;
        Ok(Self { features, layout, grouped, sparse })
    }

    pub fn has_grouped(&self) -> bool {
        self.grouped.iter().any(Option::is_some)
    }

    /// Overwrites `histogram` with the sums of `rows`.
    pub fn fill<const N: usize>(
        &self,
        histogram: &mut [Moments<N>],
        rows: &[u32],
        of_row: impl Fn(usize) -> Moments<N> + Copy,
    ) {
        self.layout.fill(histogram, rows, of_row);
        self.sparse.add(histogram, rows, of_row);
    }
}
