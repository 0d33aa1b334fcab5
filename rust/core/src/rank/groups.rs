//! The rows of a column, dealt into groups.

use super::census::Census;
use crate::{
    Result,
    run::Control,
    sort::{Item, Sorter},
};

/// Where each row goes when the groups are laid end to end, each in the order of its rows.
pub struct Groups {
    /// A row that has no group goes after them all.
    places: Vec<u32>,
    sizes: Vec<u32>,
}

impl Groups {
    /// Rows of one key are a group, and those whose key is NaN have none.
    pub fn new(keys: &[f64], control: &Control) -> Result<Self> {
        if let Some(census) = Census::of(keys) {
            let sizes: Vec<_> = census.levels.iter().map(|&(_, count)| count).collect();
            let mut cursors = census.by_code(sizes.iter().sum(), |_, below, _| below);
            let next = |&code: &u16| {
                cursors[code as usize] += 1;
                cursors[code as usize] - 1
            };
            return Ok(Self { places: census.codes.iter().map(next).collect(), sizes });
        }
        let mut sorter = Sorter::default();
        let items = sorter.sort(keys, control)?;
        let mut places = vec![items.len() as u32; keys.len()];
        items.iter().zip(0..).for_each(|(item, place)| places[item.row as usize] = place);
        let sizes = items.chunk_by(Item::ties_with).map(|run| run.len() as u32).collect();
        Ok(Self { places, sizes })
    }

    /// Writes `transform` of each group's values to its rows of `out`, and NaN to the others.
    pub fn transform(
        &self,
        values: &[f64],
        out: &mut [f64],
        transform: impl FnMut(&[f64], &mut [f64]) -> Result<()>,
    ) -> Result<()> {
        // Rows are dealt out and collected in their own order, which reads and writes in streams.
        self.places.iter().zip(values).for_each(|(&place, &value)| out[place as usize] = value);
        let mut results = vec![f64::NAN; out.len()];
        transform_runs(&self.sizes, out, &mut results, transform)?;
        self.places.iter().zip(out).for_each(|(&place, out)| *out = results[place as usize]);
        Ok(())
    }
}

/// As [`Groups::transform`], for groups of these sizes that already lie end to end.
pub fn transform_runs(
    sizes: &[u32],
    values: &[f64],
    out: &mut [f64],
    mut transform: impl FnMut(&[f64], &mut [f64]) -> Result<()>,
) -> Result<()> {
    let mut start = 0;
    for &size in sizes {
        let run = start..start + size as usize;
        start = run.end;
        transform(&values[run.clone()], &mut out[run])?;
    }
    Ok(())
}
