//! A column that is sorted once, for every tree that will use it.

use super::Units;
use crate::{
    Result,
    data::{Table, with_sorters},
    ensure,
    error::try_filled,
    random::Rng,
    run::Control,
    sort::Item,
    split::MISSING,
};

/// A common code is in more than one row of this many.
const COMMON: usize = 16;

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
    /// [`MISSING`], unless no value is and the lowest code is common: then that code.
    pub(super) floor: u32,
    pub(super) n_bins: u32,
    pub(super) is_categorical: bool,
}

impl Ranked {
    /// Sorts every column of a table. `n_levels` is 0 for an ordered column.
    pub fn columns(table: Table, n_levels: &[u32], control: &Control) -> Result<Vec<Self>> {
        ensure!(n_levels.len() == table.n_columns(), "n_levels must have one entry per column");
        with_sorters(table.n_columns(), control, |j, sorter| {
            Self::of(sorter.sort(table.column(j), control)?, table.n_rows(), n_levels[j] > 0)
        })
    }

    /// From the observed rows, by rising value.
    fn of(sorted: &[Item], n_rows: usize, is_categorical: bool) -> Result<Self> {
        let mut codes = try_filled(MISSING, &[n_rows], "a ranked column")?;
        let n_lowest = sorted.partition_point(|item| item.ties_with(&sorted[0]));
        let has_floor = sorted.len() == n_rows && n_lowest * COMMON > n_rows;
        let (floor, n_floor) = if has_floor { (1, n_lowest) } else { (MISSING, 0) };
        sorted[..n_floor].iter().for_each(|item| codes[item.row as usize] = floor);
        let mut order = try_filled(Entry::default(), &[sorted.len() - n_floor], "a ranked column")?;
        let (mut code, mut previous) = (floor, None);
        for (entry, &Item { key, row }) in order.iter_mut().rev().zip(&sorted[n_floor..]) {
            code += u32::from(previous.replace(key) != Some(key));
            (*entry, codes[row as usize]) = (Entry { row, code }, code);
        }
        Ok(Self { codes, order, floor, n_bins: code, is_categorical })
    }

    /// This column with its codes in other rows, by a counting sort.
    fn sorted(&self, codes: Vec<u32>) -> Result<Self> {
        let &Self { floor, n_bins, is_categorical, .. } = self;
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
        self.sorted(codes)
    }
}
