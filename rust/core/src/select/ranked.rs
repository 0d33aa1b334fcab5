//! A column that is sorted once, for every tree that will use it.

use super::Units;
use crate::{
    Result,
    data::{Bins, Column, Features, MISSING, Table},
    ensure,
    error::try_filled,
    random::Rng,
    run::Control,
};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entry {
    pub row: u32,
    pub code: u32,
}

/// Rank codes, and the rows in descending order of them.
#[derive(Clone, Debug)]
pub struct Ranked {
    pub(super) codes: Vec<u32>,
    /// Leaves out the rows at `floor`, whose sums follow from the rest: an indicator costs only its ones.
    pub(super) order: Vec<Entry>,
    /// The lowest code, which is [`MISSING`] if any value is.
    pub(super) floor: u32,
    pub(super) n_bins: u32,
    pub(super) is_categorical: bool,
}

impl Ranked {
    /// Sorts every column of a table. `n_levels` is 0 for an ordered column.
    pub fn columns(table: Table, n_levels: &[u32], control: &Control) -> Result<Vec<Self>> {
        ensure!(n_levels.len() == table.n_columns(), "n_levels must have one entry per column");
        // Coded one at a time, because exact cut tables are larger than the data and not needed here.
        control.map(0..table.n_columns(), |j| {
            let alone = Table::new(table.column(j), table.n_rows(), 1)?;
            let features = Features::new(alone, &n_levels[j..=j], usize::MAX, control)?;
            Self::of(&features.columns()[0], table.n_rows())
        })
    }

    fn of(column: &Column, n_rows: usize) -> Result<Self> {
        let mut codes = try_filled(MISSING, &[n_rows], "a ranked column")?;
        codes.iter_mut().enumerate().for_each(|(row, code)| *code = column.code(row));
        Self::sort(codes, column.n_bins(), matches!(column.bins, Bins::Levels(_)))
    }

    /// A counting sort.
    fn sort(codes: Vec<u32>, n_bins: u32, is_categorical: bool) -> Result<Self> {
        let floor = codes.iter().copied().min().unwrap_or(MISSING);
        let mut next = try_filled(0_u32, &[n_bins as usize + 1], "a ranked column")?;
        codes.iter().for_each(|&code| next[code as usize] += 1);
        let mut n_above = 0;
        for slot in next[floor as usize + 1..].iter_mut().rev() {
            n_above += std::mem::replace(slot, n_above);
        }
        let mut order = try_filled(Entry::default(), &[n_above as usize], "a ranked column")?;
        for (row, &code) in (0..).zip(&codes).filter(|&(_, &code)| code != floor) {
            order[next[code as usize] as usize] = Entry { row, code };
            next[code as usize] += 1;
        }
        Ok(Self { codes, order, floor, n_bins, is_categorical })
    }

    /// The same values in random units: noise that offers a tree as many splits as this column does.
    pub fn shuffled(&self, units: Units, rng: &mut Rng) -> Result<Self> {
        ensure!(units.of_row.len() == self.codes.len(), "units must have one number for each row");
        let mut by_unit = vec![MISSING; units.count];
        units.of_row.iter().zip(&self.codes).for_each(|(&u, &code)| by_unit[u as usize] = code);
        let codes = units.shuffle(by_unit, rng);
        Self::sort(codes, self.n_bins, self.is_categorical)
    }
}
