//! A measure of dependence for every pair of a table's columns.

use std::str::FromStr;

use super::{
    correlation::{pearson, spearman},
    kendall::tau,
    ranked::{Overlap, Ranked},
    scaling::{ranges, shrinkage},
    xi::xi,
};
use crate::{Error, Result, data::Table, ensure, error::try_filled, run::Control, sort::Sorter};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Xi,
    Kendall,
    Spearman,
    Pearson,
}

impl FromStr for Measure {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Ok(match name {
            "xi" => Self::Xi,
            "kendall" => Self::Kendall,
            "spearman" => Self::Spearman,
            "pearson" => Self::Pearson,
            _ => return Err(Error::Invalid(format!("method cannot be {name:?}"))),
        })
    }
}

/// The measure from the first column to the second and back, and the rows that they share.
type Entry = ([f64; 2], usize);

/// Two square matrices in row-major order: the measure of each pair, NaN where it is undefined, and
/// the number of rows that have both. For xi, the matrix's row is `x` and its column is `y`.
pub fn dependence(
    table: Table,
    measure: Measure,
    seed: u64,
    control: &Control,
) -> Result<(Vec<f64>, Vec<i64>)> {
    let width = table.n_columns();
    let mut values = try_filled(0.0, &[width, width], "the matrix")?;
    let mut counts = try_filled(0, &[width, width], "the matrix")?;
    let ranked = if measure == Measure::Pearson { Vec::new() } else { rank_all(table, control)? };
    let shrunk = if measure == Measure::Pearson { shrink(table)? } else { Vec::new() };
    let column = |j: usize| &shrunk[j * table.n_rows()..][..table.n_rows()];
    let triangle = control.map(0..width, |i| {
        let mut overlap = Overlap::default();
        let entry = |j| -> Result<Entry> {
            control.tick()?;
            if measure == Measure::Pearson {
                let (r, n) = pearson(column(i), column(j));
                return Ok(([if i == j && !r.is_nan() { 1.0 } else { r }; 2], n));
            }
            let x = &ranked[i];
            let (x, y) = if i == j { (x, x) } else { overlap.of(x, &ranked[j]) };
            let both_ways = match measure {
                Measure::Xi => [xi(x, y, seed), xi(y, x, seed)],
                _ if i == j && x.n_levels() > 1 => [1.0; 2],
                _ => [rank_correlation(x, y, measure, control)?; 2],
            };
            Ok((both_ways, x.len()))
        };
        (i..width).map(entry).collect::<Result<Vec<_>>>()
    })?;
    for (i, row) in triangle.into_iter().enumerate() {
        for (j, (both_ways, n)) in (i..).zip(row) {
            for (cell, value) in [i * width + j, j * width + i].into_iter().zip(both_ways) {
                (values[cell], counts[cell]) = (value.clamp(-1.0, 1.0), n as i64);
            }
        }
    }
    Ok((values, counts))
}

/// Kendall's or Spearman's measure of two columns, NaN if it is undefined, and the rows they share.
pub fn correlation(
    x: &[f64],
    y: &[f64],
    measure: Measure,
    control: &Control,
) -> Result<(f64, usize)> {
    ensure!(matches!(measure, Measure::Kendall | Measure::Spearman), "{measure:?} is not offered");
    let (x, y) = Ranked::pair(x, y, control)?;
    Ok((rank_correlation(&x, &y, measure, control)?.clamp(-1.0, 1.0), x.len()))
}

fn rank_correlation(x: &Ranked, y: &Ranked, measure: Measure, control: &Control) -> Result<f64> {
    match measure {
        _ if x.n_levels() < 2 || y.n_levels() < 2 => Ok(f64::NAN),
        Measure::Kendall => tau(x, y, control),
        _ => Ok(spearman(x, y)),
    }
}

/// The columns, each multiplied by its [`shrinkage`].
fn shrink(table: Table) -> Result<Vec<f64>> {
    let mut values = try_filled(0.0, &[table.n_rows(), table.n_columns()], "the table")?;
    let columns = values.chunks_mut(table.n_rows().max(1)).enumerate();
    for ((j, column), range) in columns.zip(ranges(table.into())) {
        let factor = shrinkage(range);
        column.iter_mut().zip(table.column(j)).for_each(|(to, from)| *to = from * factor);
    }
    Ok(values)
}

fn rank_all(table: Table, control: &Control) -> Result<Vec<Ranked>> {
    let columns: Vec<_> = (0..table.n_columns()).map(|column| table.column(column)).collect();
    let share = columns.len().div_ceil(control.n_threads()).max(1);
    let parts = control.map(columns.chunks(share), |part| {
        let mut sorter = Sorter::default();
        part.iter().map(|values| Ranked::new(values, &mut sorter, control)).collect()
    })?;
    Ok(parts.into_iter().flat_map(|part: Vec<Ranked>| part).collect())
}
