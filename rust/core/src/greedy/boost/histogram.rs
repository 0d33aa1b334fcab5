//! A node's sums for every bin of every column, in one buffer.

use std::{cell::Cell, ops::Range};

use crate::{
    Result,
    data::{Bins, Codes, Column, Features},
    error::try_filled,
    greedy::Moments,
    run::Control,
    simd::Simd,
};

/// The values of a byte. The buffer ends with so many spare bins, so a byte needs no bounds check.
const BYTE: usize = 256;
/// So many columns share one pass over the rows.
const GROUP: usize = 5;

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
}

/// An ordered column with many codes, whose neighbours are grouped into coarse bins.
pub(super) struct Grouped {
    /// Each row's coarse bin; missing values have bin 0.
    bins: Codes,
    /// Every (code, row), in order.
    pub sorted: Vec<(u32, u32)>,
    /// Where each coarse bin starts in `sorted`, and where the last one ends.
    starts: Vec<usize>,
}

impl Grouped {
    /// Bins of about √n / 3 rows balance the scan of the bins against the look inside a few.
    fn new(column: &Column, n_rows: usize) -> Result<Self> {
        let mut sorted = try_filled((0, 0), &[n_rows], "a sorted column")?;
        let mut next = vec![0; column.n_bins() as usize + 2];
        (0..n_rows).for_each(|row| next[column.code(row) as usize + 1] += 1);
        (1..next.len()).for_each(|code| next[code] += next[code - 1]);
        let (size, mut starts) = (n_rows.isqrt() / 3, vec![0, next[1]]);
        for run in next[2..].windows(2) {
            if run[1] - starts[starts.len() - 1] > size {
                starts.push(run[0]);
            }
        }
        starts.push(n_rows);
        for row in 0..n_rows {
            let code = column.code(row);
            sorted[next[code as usize]] = (code, row as u32);
            next[code as usize] += 1;
        }
        let mut bins = try_filled(0, &[n_rows], "a coded column")?;
        for (bin, ends) in (0..).zip(starts.windows(2)) {
            sorted[ends[0]..ends[1]].iter().for_each(|&(_, row)| bins[row as usize] = bin);
        }
        let bins = match starts.len() <= BYTE {
            true => Codes::Narrow(bins.into_iter().map(|bin| bin as u8).collect()),
            false => Codes::Wide(bins),
        };
        Ok(Self { bins, sorted, starts })
    }

    pub fn members(&self, bin: usize) -> &[(u32, u32)] {
        &self.sorted[self.starts[bin]..self.starts[bin + 1]]
    }
}

/// Where each column's bins lie in a histogram.
pub(super) struct Layout<'a> {
    pub features: &'a Features,
    pub grouped: Vec<Option<Grouped>>,
    starts: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(features: &'a Features, control: &Control) -> Result<Self> {
        let grouped =
            control.map(features.columns(), |column| match (&column.bins, &column.codes) {
                (Bins::Ordered(_), Codes::Wide(_)) => {
                    Grouped::new(column, features.n_rows()).map(Some)
                }
                _ => Ok(None),
            })?;
        let mut starts = vec![0];
        for (column, grouped) in features.columns().iter().zip(&grouped) {
            let n_bins =
                grouped.as_ref().map_or(column.n_bins() as usize + 1, |g| g.starts.len() - 1);
            starts.push(starts[starts.len() - 1] + n_bins);
        }
        Ok(Self { features, grouped, starts })
    }

    pub fn has_grouped(&self) -> bool {
        self.grouped.iter().any(Option::is_some)
    }

    /// The length of a histogram.
    pub fn len(&self) -> usize {
        self.starts[self.grouped.len()] + BYTE
    }

    /// One column's bins, the missing one first.
    pub fn bins(&self, column: usize) -> Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    /// Overwrites `histogram` with the sums of `rows`.
    pub fn fill<const N: usize>(
        &self,
        histogram: &mut [Moments<N>],
        rows: &[u32],
        of_row: impl Fn(usize) -> Moments<N> + Copy,
    ) {
        histogram.fill(Moments::default());
        let cells = Cell::from_mut(histogram).as_slice_of_cells();
        let (mut narrow, mut wide) = (smallvec::SmallVec::<[_; 16]>::new(), Vec::new());
        for (j, column) in self.features.columns().iter().enumerate() {
            let bins = &cells[self.starts[j]..];
            match self.grouped[j].as_ref().map_or(&column.codes, |grouped| &grouped.bins) {
                Codes::Narrow(codes) => narrow.push((&codes[..], bins)),
                Codes::Wide(codes) => wide.push((&codes[..], bins)),
            }
        }
        let n_rows = self.features.n_rows();
        add_groups(&narrow, n_rows, rows, of_row, |bins| &bins[..BYTE]);
        add_groups(&wide, n_rows, rows, of_row, |bins| bins);
    }
}

type Cells<const N: usize> = [Cell<Moments<N>>];

#[inline(always)]
fn add_groups<C: Copy + Into<u32>, const N: usize>(
    columns: &[(&[C], &Cells<N>)],
    n_rows: usize,
    rows: &[u32],
    of_row: impl Fn(usize) -> Moments<N> + Copy,
    trim: impl Fn(&Cells<N>) -> &Cells<N> + Copy,
) {
    for group in columns.chunks(GROUP) {
        let member = |i: usize| (&group[i].0[..n_rows], trim(group[i].1));
        Simd::best().vectorise(
            #[inline(always)]
            || match group.len() {
                1 => add([member(0)], rows, of_row),
                2 => add([member(0), member(1)], rows, of_row),
                3 => add([member(0), member(1), member(2)], rows, of_row),
                4 => add([member(0), member(1), member(2), member(3)], rows, of_row),
                _ => add([member(0), member(1), member(2), member(3), member(4)], rows, of_row),
            },
        );
    }
}

#[inline(always)]
fn add<C: Copy + Into<u32>, const N: usize, const K: usize>(
    columns: [(&[C], &Cells<N>); K],
    rows: &[u32],
    of_row: impl Fn(usize) -> Moments<N>,
) {
    for &row in rows {
        let sums = of_row(row as usize);
        for (codes, bins) in columns {
            let bin = &bins[codes[row as usize].into() as usize];
            bin.set(bin.get() + sums);
        }
    }
}
