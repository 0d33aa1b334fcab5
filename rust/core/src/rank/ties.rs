//! The ranks of a table's columns, by each way of treating ties.

use std::str::FromStr;

use rand::seq::SliceRandom;

use super::sort::{Item, Sorter};
use crate::{
    Error, Result,
    data::Table,
    random::{Rng, stream},
    run::Control,
};

/// The rank that equal values get.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ties {
    Average,
    Min,
    Max,
    /// Rising with the row.
    First,
    /// Falling with the row.
    Last,
    Random,
    /// The number of distinct values up to this one.
    Dense,
}

impl FromStr for Ties {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "average" => Self::Average,
            "min" => Self::Min,
            "max" => Self::Max,
            "first" => Self::First,
            "last" => Self::Last,
            "random" => Self::Random,
            "dense" => Self::Dense,
            _ => return Err(Error::Invalid(format!("ties cannot be {name:?}"))),
        })
    }
}

/// Ranks from 1, or ranks over one more than the number of values present.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Rank,
    Unit,
}

/// Writes each column's ranks to `out`, which is laid out as `table` is. NaN stays NaN.
pub fn rank_columns(
    table: Table,
    (ties, scale): (Ties, Scale),
    seed: u64,
    out: &mut [f64],
    control: &Control,
) -> Result<()> {
    if out.is_empty() {
        return Ok(());
    }
    let share = table.n_columns().div_ceil(control.n_threads());
    control.map(out.chunks_mut(share * table.n_rows()).enumerate(), |(part, out)| {
        let mut sorter = Sorter::default();
        for (column, out) in (part * share..).zip(out.chunks_mut(table.n_rows())) {
            let items = sorter.sort(table.column(column), control)?;
            if items.len() < out.len() {
                out.fill(f64::NAN);
            }
            let divisor = if scale == Scale::Unit { items.len() + 1 } else { 1 };
            ties.assign(items, divisor as f64, &mut stream(seed, column as u64), out);
        }
        Ok(())
    })?;
    Ok(())
}

impl Ties {
    fn assign(self, items: &mut [Item], divisor: f64, rng: &mut Rng, out: &mut [f64]) {
        let runs = items.chunk_by_mut(Item::ties_with);
        match self {
            Self::Last => runs.for_each(<[Item]>::reverse),
            Self::Random => runs.for_each(|run| run.shuffle(rng)),
            _ => {}
        }
        match self {
            Self::Average => share(items, out, |_, low, high| (low + high) / 2.0 / divisor),
            Self::Min => share(items, out, |_, low, _| low / divisor),
            Self::Max => share(items, out, |_, _, high| high / divisor),
            Self::Dense => share(items, out, |level, _, _| level / divisor),
            Self::First | Self::Last | Self::Random => {
                for (item, rank) in items.iter().zip(1_u32..) {
                    out[item.row as usize] = f64::from(rank) / divisor;
                }
            }
        }
    }
}

/// Gives every row of a run of ties `value(the run's number, its lowest rank, its highest)`.
fn share(items: &[Item], out: &mut [f64], value: impl Fn(f64, f64, f64) -> f64) {
    let mut done = 0;
    for (run, level) in items.chunk_by(Item::ties_with).zip(1_u32..) {
        let high = done + run.len() as u32;
        let value = value(level.into(), (done + 1).into(), high.into());
        run.iter().for_each(|item| out[item.row as usize] = value);
        done = high;
    }
}
