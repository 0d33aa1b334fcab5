//! The ranks of a table's columns, by each way of treating ties.

use std::str::FromStr;

use rand::seq::SliceRandom;

use super::{
    census::Census,
    groups::{Groups, transform_runs},
    xi::digest,
};
use crate::{
    Error, Result,
    data::Table,
    ensure,
    random::{Rng, stream},
    run::Control,
    sort::{Item, Sorter},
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

/// The rows among which a row is ranked.
#[derive(Clone, Copy)]
pub enum Grouping<'a> {
    Whole,
    /// Those with its key. A row whose key is NaN has no rank.
    Keys(&'a [f64]),
    /// Those of its run, for runs of these sizes. A run's ranks do not depend on which others come
    /// with it: its shuffle is seeded by its values and its salt, if it has one.
    Runs {
        sizes: &'a [u32],
        salts: &'a [u64],
    },
}

/// How to rank: what ties get, and on which scale.
#[derive(Clone, Copy, Debug)]
pub struct Ranking {
    pub ties: Ties,
    pub scale: Scale,
    pub seed: u64,
}

impl Ranking {
    /// Writes each column's ranks to `out`, which is laid out as `table` is. NaN stays NaN.
    pub fn columns(
        self,
        table: Table,
        grouping: Grouping,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let n_rows = table.n_rows();
        let n_grouped = match grouping {
            Grouping::Whole => n_rows,
            Grouping::Keys(keys) => keys.len(),
            Grouping::Runs { sizes, .. } => sizes.iter().map(|&size| size as usize).sum(),
        };
        ensure!(n_grouped == n_rows, "by needs {n_rows} rows");
        if out.is_empty() {
            return Ok(());
        }
        let groups = match grouping {
            Grouping::Keys(keys) => Some(Groups::new(keys, control)?),
            _ => None,
        };
        let share = table.n_columns().div_ceil(control.n_threads());
        control.map(out.chunks_mut(share * n_rows).enumerate(), |(part, out)| {
            let mut sorter = Sorter::default();
            for (column, out) in (part * share..).zip(out.chunks_mut(n_rows)) {
                let (values, mut rng) = (table.column(column), stream(self.seed, column as u64));
                let mut n_done = 0;
                let mut rank = |values: &[f64], out: &mut [f64]| {
                    if let (Ties::Random, Grouping::Runs { salts, .. }) = (self.ties, grouping) {
                        let seed = self.seed ^ salts.get(n_done).unwrap_or(&0);
                        let present = values.iter().filter(|value| !value.is_nan());
                        rng = stream(seed, digest(present.map(|value| value.to_bits())));
                    }
                    n_done += 1;
                    self.column(values, out, &mut sorter, &mut rng, control)
                };
                match (&groups, grouping) {
                    (Some(groups), _) => groups.transform(values, out, rank)?,
                    (_, Grouping::Runs { sizes, .. }) => transform_runs(sizes, values, out, rank)?,
                    _ => rank(values, out)?,
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    fn column(
        self,
        values: &[f64],
        out: &mut [f64],
        sorter: &mut Sorter,
        rng: &mut Rng,
        control: &Control,
    ) -> Result<()> {
        control.check()?;
        let shared = !matches!(self.ties, Ties::First | Ties::Last | Ties::Random);
        if let Some(census) = shared.then(|| Census::of(values)).flatten() {
            let n_present = census.levels.iter().map(|&(_, count)| count as usize).sum();
            let ranks = census.by_code(f64::NAN, self.rank_of_run(n_present));
            out.iter_mut().zip(&census.codes).for_each(|(out, &code)| *out = ranks[code as usize]);
            return Ok(());
        }
        let items = sorter.sort(values, control)?;
        if items.len() < out.len() {
            out.fill(f64::NAN);
        }
        let runs = items.chunk_by_mut(Item::ties_with);
        match self.ties {
            Ties::Last => runs.for_each(<[Item]>::reverse),
            Ties::Random => runs.for_each(|run| run.shuffle(rng)),
            _ => {}
        }
        if shared && items.windows(2).any(|pair| pair[0].ties_with(&pair[1])) {
            let (rank, mut below) = (self.rank_of_run(items.len()), 0);
            for (run, level) in items.chunk_by(Item::ties_with).zip(0..) {
                let rank = rank(level, below, run.len() as u32);
                run.iter().for_each(|item| out[item.row as usize] = rank);
                below += run.len() as u32;
            }
        } else {
            items.iter().zip(1..).for_each(|(item, rank)| out[item.row as usize] = f64::from(rank));
            if self.scale == Scale::Unit {
                out.iter_mut().for_each(|rank| *rank /= items.len() as f64 + 1.0);
            }
        }
        Ok(())
    }

    /// The rank of a run of ties, from the runs below it, the rows below it, and its own rows.
    fn rank_of_run(self, n_present: usize) -> impl Fn(u32, u32, u32) -> f64 {
        let divisor = if self.scale == Scale::Unit { n_present as f64 + 1.0 } else { 1.0 };
        move |level, below, count| {
            let twice = match self.ties {
                Ties::Dense => 2 * (level + 1),
                Ties::Min => 2 * (below + 1),
                Ties::Max => 2 * (below + count),
                _ => 2 * below + count + 1,
            };
            f64::from(twice) / (2.0 * divisor)
        }
    }
}
