//! Nearest rows: by a k-d tree where that prunes, and otherwise by a full scan.

mod scan;
mod tiles;
mod tree;

use std::sync::{Mutex, PoisonError};

use self::{
    scan::{Screened, search_shared},
    tiles::{Found, Tiles},
    tree::{Tree, spatial_order},
};
use crate::{Result, data::Table, ensure, error::try_filled, run::Control};

/// The queries of one task. In a scan they share each tile while it is in the cache.
const BATCH: usize = 64;
/// A tree prunes next to nothing in more columns, and does not repay its building in fewer queries.
const TREE_COLUMNS: usize = 16;
const TREE_QUERIES: usize = 128;
/// Nor does a screen in fewer than these.
const SCREEN_QUERIES: usize = 8;

/// For each query, the `k` nearest rows and their distances, nearest and then earliest first.
///
/// A column adds its squared difference, up to its entry in `caps`. Columns that either row lacks
/// are left out and the sum is scaled up to match; rows that share none are infinitely far apart.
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
    let has_nan = |values: &[f64]| values.iter().fold(false, |any, value| any | value.is_nan());
    let is_complete = |table: Table| !(0..width).any(|j| has_nan(table.column(j)));
    let in_turn = |table: Table| (0..table.n_rows() as u32).collect::<Vec<_>>();
    if queries.n_rows() < SCREEN_QUERIES || !is_complete(table) || !is_complete(queries) {
        let tiles = Tiles::new(table, &in_turn(table), caps)?;
        let search = |points: &[f64]| search_shared(&tiles, points, k, control);
        return answer(queries, &in_turn(queries), k, control, search);
    }
    if width > TREE_COLUMNS || queries.n_rows() < TREE_QUERIES {
        let screened = Screened::new(table, caps)?;
        let search = |points: &[f64]| screened.search(points, k, control);
        return answer(queries, &in_turn(queries), k, control, search);
    }
    let mut order = spatial_order(table, control)?;
    let tree = Tree::new(Tiles::new(table, &order, caps)?);
    // In this order, successive queries walk the same nodes.
    if queries.n_rows() != n_rows || queries.column(0) != table.column(0) {
        order = spatial_order(queries, control)?;
    }
    answer(queries, &order, k, control, |points| tree.search(points, k, control))
}

/// Runs `search` on batches of the queries, taken in `order`, each laid out point after point.
fn answer(
    queries: Table,
    order: &[u32],
    k: usize,
    control: &Control,
    search: impl Fn(&[f64]) -> Result<Vec<Found>> + Sync,
) -> Result<(Vec<i64>, Vec<f64>)> {
    let shape = [order.len(), k];
    let rows = try_filled(0, &shape, "the neighbours")?;
    let answers = Mutex::new((rows, try_filled(0.0, &shape, "the neighbours")?));
    control.map(order.chunks(BATCH), |batch| {
        let width = queries.n_columns();
        let mut points = vec![0.0; batch.len() * width];
        for j in 0..width {
            let (cells, column) = (points[j..].iter_mut().step_by(width), queries.column(j));
            cells.zip(batch).for_each(|(cell, &query)| *cell = column[query as usize]);
        }
        let found = search(&points)?;
        let (rows, distances) = &mut *answers.lock().unwrap_or_else(PoisonError::into_inner);
        for (&query, found) in batch.iter().zip(found.chunks(k)) {
            for (place, found) in (query as usize * k..).zip(found) {
                (rows[place], distances[place]) = (found.row().into(), found.square().sqrt());
            }
        }
        Ok(())
    })?;
    Ok(answers.into_inner().unwrap_or_else(PoisonError::into_inner))
}
