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
use super::Points;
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
    table: Points,
    queries: Points,
    caps: &[f64],
    k: usize,
    control: &Control,
) -> Result<(Vec<i64>, Vec<f64>)> {
    let (n_rows, width) = (table.len(), table.width());
    ensure!(width > 0 && [queries.width(), caps.len()] == [width; 2], "the columns differ");
    ensure!((1..=n_rows).contains(&k), "k must be from 1 to {n_rows}, not {k}");
    let in_turn = || (0..queries.len() as u32).collect::<Vec<_>>();
    let is_complete =
        || table.is_complete() && (queries.is_same_table(&table) || queries.is_complete());
    if queries.len() < SCREEN_QUERIES || !is_complete() {
        let search = |points: &[f64]| search_shared(table, caps, points, k, control);
        return answer(queries, &in_turn(), k, control, search);
    }
    if width > TREE_COLUMNS || queries.len() < TREE_QUERIES {
        let screened = Screened::new(table, caps)?;
        let search = |points: &[f64]| screened.search(points, k, control);
        return answer(queries, &in_turn(), k, control, search);
    }
    let (tree, order) = plant(table, queries, caps, control)?;
    answer(queries, &order, k, control, |points| tree.search(points, k, control))
}

/// The table's tree, and an order of the queries in which successive ones walk the same nodes.
fn plant<'a>(
    table: Points,
    queries: Points,
    caps: &'a [f64],
    control: &Control,
) -> Result<(Tree<'a>, Vec<u32>)> {
    let values = table.columns()?;
    let columns = Table::new(&values, table.len(), caps.len())?;
    let mut order = spatial_order(columns, control)?;
    let tree = Tree::new(Tiles::new(columns, &order, caps)?);
    if !queries.is_same_table(&table) {
        order =
            spatial_order(Table::new(&queries.columns()?, queries.len(), caps.len())?, control)?;
    }
    Ok((tree, order))
}

/// Runs `search` on batches of the queries, taken in `order`, each laid out point after point.
fn answer(
    queries: Points,
    order: &[u32],
    k: usize,
    control: &Control,
    search: impl Fn(&[f64]) -> Result<Vec<Found>> + Sync,
) -> Result<(Vec<i64>, Vec<f64>)> {
    let shape = [order.len(), k];
    let rows = try_filled(0, &shape, "the neighbours")?;
    let answers = Mutex::new((rows, try_filled(0.0, &shape, "the neighbours")?));
    control.map(order.chunks(BATCH), |batch| {
        let found = search(&queries.rows(batch)?)?;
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
