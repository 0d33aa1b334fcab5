//! Nearest rows by a full scan, for the tables that a k-d tree cannot serve: wide ones, and those
//! with missing values or categories.

use std::collections::BinaryHeap;

use crate::{Result, data::Table, ensure, error::try_filled, run::Control, simd::Simd};

/// The rows whose distances are summed together.
const TILE: usize = 32;
/// The queries that share each tile while it is in the cache.
const BATCH: usize = 32;

/// The bits of a squared distance, which sort as it does, and the row at that distance.
type Found = (u64, usize);

/// For each query, the `k` nearest rows and their distances, nearest and then earliest first.
///
/// A column adds its squared difference, up to its entry in `caps`. Columns that either row lacks
/// are left out and the sum is scaled up to match; rows that share none are infinitely far apart.
#[allow(clippy::redundant_closure, reason = "the closure carries the inlining that vectorises it")]
pub fn nearest(
    table: Table,
    queries: Table,
    caps: &[f64],
    k: usize,
    control: &Control,
) -> Result<(Vec<i64>, Vec<f64>)> {
    let (n_rows, width) = (table.n_rows(), table.n_columns());
    ensure!(width > 0 && [queries.n_columns(), caps.len()] == [width; 2], "the columns differ");
    ensure!((1..=n_rows).contains(&k), "k must be from 1 to {n_rows}, not {k}");
    let mut tiles = try_filled([f64::NAN; TILE], &[n_rows.div_ceil(TILE), width], "the table")?;
    for column in 0..width {
        for (tile, values) in table.column(column).chunks(TILE).enumerate() {
            tiles[tile * width + column][..values.len()].copy_from_slice(values);
        }
    }
    let mut rows = try_filled(0, &[queries.n_rows(), k], "the neighbours")?;
    let mut distances = try_filled(0.0, &[queries.n_rows(), k], "the neighbours")?;
    let complete = |table: Table| (0..width).flat_map(|j| table.column(j)).all(|v| !v.is_nan());
    let plain = caps.iter().all(|cap| cap.is_infinite()) && complete(table) && complete(queries);
    let batches = rows.chunks_mut(BATCH * k).zip(distances.chunks_mut(BATCH * k)).enumerate();
    control.map(batches, |(batch, (rows, distances))| {
        let point = |query| (0..width).map(|column| queries.get(query, column)).collect();
        let points: Vec<Vec<f64>> = (batch * BATCH..).take(rows.len() / k).map(point).collect();
        let found = match plain {
            true => scan(
                &tiles,
                &points,
                k,
                control,
                #[inline(always)]
                |tile, point| plain_squared_distances(tile, point),
            ),
            false => scan(
                &tiles,
                &points,
                k,
                control,
                #[inline(always)]
                |tile, point| squared_distances(tile, point, caps),
            ),
        }?;
        for (place, (squared, row)) in found.into_iter().enumerate() {
            (rows[place], distances[place]) = (row as i64, f64::from_bits(squared).sqrt());
        }
        Ok(())
    })?;
    Ok((rows, distances))
}

fn scan(
    tiles: &[[f64; TILE]],
    points: &[Vec<f64>],
    k: usize,
    control: &Control,
    measure: impl Fn(&[[f64; TILE]], &[f64]) -> [f64; TILE],
) -> Result<Vec<Found>> {
    let unreached: BinaryHeap<Found> = (0..k).map(|row| (f64::INFINITY.to_bits(), row)).collect();
    let mut heaps = vec![unreached; points.len()];
    for (number, tile) in tiles.chunks(points[0].len()).enumerate() {
        control.check()?;
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for (point, heap) in points.iter().zip(&mut heaps) {
                    offer(heap, &measure(tile, point), number * TILE);
                }
            },
        );
    }
    Ok(heaps.into_iter().flat_map(BinaryHeap::into_sorted_vec).collect())
}

/// NaN for a row that shares no column with `point`.
#[inline(always)]
fn squared_distances(tile: &[[f64; TILE]], point: &[f64], caps: &[f64]) -> [f64; TILE] {
    let (mut sums, mut counts) = ([0.0; TILE], [0.0; TILE]);
    for ((values, &value), &cap) in tile.iter().zip(point).zip(caps) {
        for row in 0..TILE {
            let square = (values[row] - value) * (values[row] - value);
            let capped = if square > cap { cap } else { square };
            sums[row] += if capped > 0.0 { capped } else { 0.0 };
            counts[row] += f64::from_bits(1_f64.to_bits() * u64::from(square >= 0.0));
        }
    }
    for row in 0..TILE {
        sums[row] *= caps.len() as f64 / counts[row];
    }
    sums
}

/// As [`squared_distances`], where nothing is missing or capped.
#[inline(always)]
fn plain_squared_distances(tile: &[[f64; TILE]], point: &[f64]) -> [f64; TILE] {
    let mut sums = [0.0; TILE];
    for (values, &value) in tile.iter().zip(point) {
        for row in 0..TILE {
            sums[row] += (values[row] - value) * (values[row] - value);
        }
    }
    sums
}

#[inline(always)]
fn offer(heap: &mut BinaryHeap<Found>, squares: &[f64; TILE], first_row: usize) {
    let bar = heap.peek().map_or(0.0, |farthest| f64::from_bits(farthest.0));
    if !squares.iter().fold(false, |any, &square| any | (square < bar)) {
        return;
    }
    for (row, &square) in (first_row..).zip(squares).filter(|&(_, &square)| square < bar) {
        if let Some(mut farthest) = heap.peek_mut().filter(|found| square.to_bits() < found.0) {
            *farthest = (square.to_bits(), row);
        }
    }
}
