//! Columns that nearly always have one code, such as indicators, which cost only their other rows.

use std::ops::Range;

use crate::{
    Result,
    data::{Column, Features},
    error::try_filled,
    greedy::{Layout, Moments},
    run::Control,
    split::Codes,
};

/// A sparse column has its usual code in all but one row of this many.
const RARITY: usize = 5;
/// With fewer sparse columns, finding each row's list costs more than it saves.
const FEWEST_COLUMNS: usize = 20;
/// So many rows' lists stay in the cache while they are written.
const CACHED_ROWS: usize = 2048;

/// For each row, its bins in those sparse columns where it lacks the usual code.
#[derive(Default)]
pub(super) struct Sparse {
    /// Each column's bins, and the usual one among them.
    columns: Vec<(Range<usize>, usize)>,
    bins: Vec<u32>,
    /// Where each row's list starts, and where the last one ends.
    starts: Vec<usize>,
}

impl Sparse {
    /// The usual code of each column that is to be sparse.
    pub fn usual_codes(features: &Features) -> Vec<Option<u8>> {
        let columns = features.columns();
        let usual = |column| usual_code(bytes(column).get(..features.n_rows())?);
        let mut codes = vec![None; columns.len()];
        if columns.len() >= FEWEST_COLUMNS {
            codes = columns.iter().map(usual).collect();
        }
        if codes.iter().flatten().count() < FEWEST_COLUMNS {
            codes.fill(None);
        }
        codes
    }

    pub fn new(
        features: &Features,
        usual: &[Option<u8>],
        layout: &Layout,
        control: &Control,
    ) -> Result<Self> {
        let chosen = || usual.iter().enumerate().filter_map(|(j, &code)| Some((j, code?)));
        let columns: Vec<_> = chosen()
            .map(|(j, code)| (layout.bins(j), layout.bins(j).start + code as usize))
            .collect();
        if columns.is_empty() {
            return Ok(Self::default());
        }
        let n_rows = features.n_rows();
        let mut next = try_filled(0, &[n_rows + 1], "the sparse columns")?;
        for (j, usual) in chosen() {
            let rows = next[1..].iter_mut().zip(bytes(&features.columns()[j]));
            rows.for_each(|(count, &code)| *count += usize::from(code != usual));
        }
        (1..=n_rows).for_each(|row| next[row] += next[row - 1]);
        let (starts, mut bins) =
            (next.clone(), try_filled(0, &[next[n_rows]], "the sparse columns")?);
        for first in (0..n_rows).step_by(CACHED_ROWS) {
            control.check()?;
            let rows = first..n_rows.min(first + CACHED_ROWS);
            for (j, usual) in chosen() {
                let cells =
                    next[first..].iter_mut().zip(&bytes(&features.columns()[j])[rows.clone()]);
                for (next, &code) in cells.filter(|(_, code)| **code != usual) {
                    bins[*next] = layout.bins(j).start as u32 + u32::from(code);
                    *next += 1;
                }
            }
        }
        Ok(Self { columns, bins, starts })
    }

    /// Adds `rows` to these columns' bins, which are empty. A usual code gets what the others leave.
    pub fn add<const N: usize>(
        &self,
        histogram: &mut [Moments<N>],
        rows: &[u32],
        of_row: impl Fn(usize) -> Moments<N>,
    ) {
        if self.columns.is_empty() {
            return;
        }
        let mut total = Moments::default();
        for row in rows.iter().map(|&row| row as usize) {
            let sums = of_row(row);
            total = total + sums;
            for &bin in &self.bins[self.starts[row]..self.starts[row + 1]] {
                histogram[bin as usize] = histogram[bin as usize] + sums;
            }
        }
        for (bins, usual) in &self.columns {
            histogram[*usual] = histogram[bins.clone()].iter().fold(total, |rest, &bin| rest - bin);
        }
    }
}

/// A column's codes, or none if they are wide.
fn bytes(column: &Column) -> &[u8] {
    match &column.codes {
        Codes::Narrow(codes) => codes,
        Codes::Wide(_) => &[],
    }
}

/// The commonest code of a sample of rows, if it is usual among them all.
fn usual_code(codes: &[u8]) -> Option<u8> {
    let mut counts = [0_u16; 256];
    codes.iter().step_by(codes.len() / 64 + 1).for_each(|&code| counts[usize::from(code)] += 1);
    let usual = (0..=u8::MAX).max_by_key(|&code| counts[usize::from(code)])?;
    let n_others = codes.iter().filter(|&&code| code != usual).count();
    (RARITY * n_others <= codes.len()).then_some(usual)
}
