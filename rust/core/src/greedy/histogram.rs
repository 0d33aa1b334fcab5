//! A node's sums for every bin of several columns, in one buffer.

use std::{
    borrow::Cow,
    cell::Cell,
    ops::{Range, Sub},
};

use smallvec::SmallVec;

use super::Sums;
use crate::{simd::Simd, split::Codes};

/// The values of a byte. The buffer ends with so many spare bins, so a byte needs no bounds check.
const BYTE: usize = 256;
/// So many columns share one pass over the rows, so that each row's sums load once.
const ABREAST: usize = 5;
/// So many rows' sums stay in the cache from one such pass to the next.
const CACHED_ROWS: usize = 1 << 14;

#[derive(Debug)]
enum Source<'a> {
    Codes(Cow<'a, Codes>),
    Short(Vec<u16>),
    Caller,
}

/// Where each column's bins lie in a histogram, and each row's bin among them.
#[derive(Debug)]
pub struct Layout<'a> {
    n_rows: usize,
    columns: Vec<Source<'a>>,
    /// Where each column's bins start, and where the last one's end.
    starts: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(n_rows: usize) -> Self {
        Self { n_rows, columns: Vec::new(), starts: vec![0] }
    }

    /// Adds a column whose codes are below `n_codes`. Without codes, the caller fills its bins.
    pub fn push(&mut self, codes: Option<Cow<'a, Codes>>, n_codes: usize) {
        self.push_source(codes.map_or(Source::Caller, Source::Codes), n_codes);
    }

    /// Adds a column of 16-bit codes, and keeps them as bytes if they fit.
    pub fn push_short(&mut self, codes: Vec<u16>, n_codes: usize) {
        if n_codes >= BYTE {
            return self.push_source(Source::Short(codes), n_codes);
        }
        let bytes = Codes::Narrow(codes.into_iter().map(|code| code as u8).collect());
        self.push(Some(Cow::Owned(bytes)), n_codes);
    }

    fn push_source(&mut self, source: Source<'a>, n_codes: usize) {
        self.starts.push(self.starts[self.columns.len()] + n_codes);
        self.columns.push(source);
    }

    /// The length of a histogram.
    pub fn n_bins(&self) -> usize {
        self.starts[self.columns.len()] + BYTE
    }

    /// One column's bins, the missing one first.
    #[inline(always)]
    pub fn bins(&self, column: usize) -> Range<usize> {
        self.starts[column]..self.starts[column + 1]
    }

    /// Overwrites `histogram` with the sums of `rows`.
    pub fn fill<S: Sums>(
        &self,
        histogram: &mut [S],
        rows: &[u32],
        of_row: impl Fn(usize) -> S + Copy,
    ) {
        let cells = Cell::from_mut(histogram).as_slice_of_cells();
        let (mut narrow, mut wide) = (SmallVec::<[_; 16]>::new(), SmallVec::<[_; 16]>::new());
        let mut short = SmallVec::<[_; 16]>::new();
        for (column, source) in self.columns.iter().enumerate() {
            let Range { start, end } = self.bins(column);
            let (bins, n_codes) = (&cells[start..], end - start);
            match source {
                Source::Codes(codes) => match &**codes {
                    Codes::Narrow(codes) => narrow.push((&codes[..], bins, n_codes)),
                    Codes::Wide(codes) => wide.push((&codes[..], bins, n_codes)),
                },
                Source::Short(codes) => short.push((&codes[..], bins, n_codes)),
                Source::Caller => clear(&bins[..n_codes]),
            }
        }
        for first in (0..rows.len().max(1)).step_by(CACHED_ROWS) {
            let rows = &rows[first..rows.len().min(first + CACHED_ROWS)];
            add_groups(&narrow, self.n_rows, (rows, first == 0), of_row, |bins| &bins[..BYTE]);
            add_groups(&short, self.n_rows, (rows, first == 0), of_row, |bins| bins);
            add_groups(&wide, self.n_rows, (rows, first == 0), of_row, |bins| bins);
        }
    }
}

#[inline(always)]
fn clear<S: Default>(bins: &[Cell<S>]) {
    bins.iter().for_each(|bin| bin.set(S::default()));
}

/// Turns a parent's histogram into that of the sibling of `child`.
pub fn subtract<S: Copy + Sub<Output = S>>(parent: &mut [S], child: &[S]) {
    Simd::best().vectorise(
        #[inline(always)]
        || parent.iter_mut().zip(child).for_each(|(parent, &child)| *parent = *parent - child),
    );
}

/// A column's codes, the buffer from its bins on, and their number.
type Filled<'a, C, S> = (&'a [C], &'a [Cell<S>], usize);

/// A group's bins are cleared just before the first rows, which also brings them into the cache.
#[inline(always)]
fn add_groups<C: Copy + Into<u32>, S: Sums>(
    columns: &[Filled<C, S>],
    n_rows: usize,
    (rows, are_first): (&[u32], bool),
    of_row: impl Fn(usize) -> S + Copy,
    trim: impl Fn(&[Cell<S>]) -> &[Cell<S>] + Copy,
) {
    for group in columns.chunks(ABREAST) {
        if are_first {
            group.iter().for_each(|&(_, bins, n_codes)| clear(&bins[..n_codes]));
        }
        Simd::best().vectorise(
            #[inline(always)]
            move || {
                let member = |i: usize| (&group[i].0[..n_rows], trim(group[i].1));
                match group.len() {
                    1 => add([member(0)], rows, of_row),
                    2 => add([member(0), member(1)], rows, of_row),
                    3 => add([member(0), member(1), member(2)], rows, of_row),
                    4 => add([member(0), member(1), member(2), member(3)], rows, of_row),
                    _ => add([member(0), member(1), member(2), member(3), member(4)], rows, of_row),
                }
            },
        );
    }
}

#[inline(always)]
fn add<C: Copy + Into<u32>, S: Sums, const K: usize>(
    columns: [(&[C], &[Cell<S>]); K],
    rows: &[u32],
    of_row: impl Fn(usize) -> S,
) {
    for &row in rows {
        let sums = of_row(row as usize);
        for (codes, bins) in columns {
            let bin = &bins[codes[row as usize].into() as usize];
            bin.set(bin.get() + sums);
        }
    }
}
