//! Predictors as small integer codes.

use std::sync::Mutex;

use super::{Cut, Table, cuts};
use crate::{
    Result, ensure,
    run::Control,
    sort::Sorter,
    split::{Codes, MISSING, ROW_BLOCK},
};

/// What a column's codes stand for.
#[derive(Clone, Debug)]
pub enum Bins {
    /// Code `c` lies between cuts `c - 2` and `c - 1`.
    Ordered(Vec<Cut>),
    /// Code `c` is level `c - 1` of this many.
    Levels(u32),
}

#[derive(Clone, Debug)]
pub struct Column {
    pub codes: Codes,
    pub bins: Bins,
    pub has_missing: bool,
}

impl Column {
    fn ordered(
        values: &[f64],
        max_bins: usize,
        sorter: &mut Sorter,
        control: &Control,
    ) -> Result<Self> {
        let sorted = &*sorter.sort(values, control)?;
        let (cuts, ends) = cuts::choose(sorted, max_bins);
        let (mut codes, mut start) = (Codes::missing(values.len(), cuts.len() + 1)?, 0);
        for (code, end) in (1..).zip(ends) {
            let members = &sorted[std::mem::replace(&mut start, end) as usize..end as usize];
            codes.set(members.iter().map(|item| (item.row as usize, code)));
        }
        Ok(Self { codes, bins: Bins::Ordered(cuts), has_missing: sorted.len() < values.len() })
    }

    fn categorical(values: &[f64], n_levels: u32) -> Result<Self> {
        ensure!(
            values.iter().all(|v| v.is_nan() || (0.0..f64::from(n_levels)).contains(v)),
            "a categorical column holds a value outside its {n_levels} levels"
        );
        let mut codes = Codes::missing(values.len(), n_levels as usize)?;
        codes.set(
            values.iter().map(|&v| if v.is_nan() { MISSING } else { v as u32 + 1 }).enumerate(),
        );
        let has_missing = values.iter().any(|v| v.is_nan());
        Ok(Self { codes, bins: Bins::Levels(n_levels), has_missing })
    }

    /// The largest code: the number of bins or levels.
    pub fn n_bins(&self) -> u32 {
        match &self.bins {
            Bins::Ordered(cuts) => cuts.len() as u32 + 1,
            Bins::Levels(n_levels) => *n_levels,
        }
    }

    #[inline]
    pub fn code(&self, row: usize) -> u32 {
        match &self.codes {
            Codes::Narrow(codes) => codes[row].into(),
            Codes::Wide(codes) => codes[row],
        }
    }
}

/// Runs `task` on each column number, in parallel. A thread's columns share one sorter's buffers.
pub(crate) fn with_sorters<T: Send>(
    n_columns: usize,
    control: &Control,
    task: impl Fn(usize, &mut Sorter) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let idle = Mutex::new(Vec::new());
    let idle = || idle.lock().expect("nothing panics under this lock");
    control.map(0..n_columns, |column| {
        let mut sorter = idle().pop().unwrap_or_default();
        let result = task(column, &mut sorter);
        idle().push(sorter);
        result
    })
}

/// The coded predictors that every tree method trains on.
#[derive(Clone, Debug)]
pub struct Features {
    n_rows: usize,
    columns: Vec<Column>,
}

impl Features {
    /// Codes a table. `n_levels` is 0 for an ordered column; `max_bins = usize::MAX` is exact.
    pub fn new(table: Table, n_levels: &[u32], max_bins: usize, control: &Control) -> Result<Self> {
        ensure!(n_levels.len() == table.n_columns(), "n_levels must have one entry per column");
        ensure!(max_bins >= 2, "max_bins must be at least 2");
        let columns = with_sorters(table.n_columns(), control, |j, sorter| match n_levels[j] {
            0 => Column::ordered(table.column(j), max_bins, sorter, control),
            n_levels => Column::categorical(table.column(j), n_levels),
        })?;
        Ok(Self { n_rows: table.n_rows(), columns })
    }

    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of rows, rounded up to a multiple of [`ROW_BLOCK`].
    pub fn n_padded(&self) -> usize {
        self.n_rows.next_multiple_of(ROW_BLOCK)
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }
}
