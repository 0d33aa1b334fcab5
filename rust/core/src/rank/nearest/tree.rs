//! A k-d tree over tiles. A node has a tile's worth of children, whose boxes are measured together.

use std::hint::black_box;

use super::tiles::{Best, Found, Strip, TILE, Tiles, capped};
use crate::{Result, data::Table, run::Control, simd::Simd, sort::key_of};

/// The rows in an order in which every aligned run of 2ⁿ tiles is a cell of a k-d tree.
pub fn spatial_order(table: Table, control: &Control) -> Result<Vec<u32>> {
    let mut items: Vec<(u64, u32)> = (0..table.n_rows() as u32).map(|row| (0, row)).collect();
    let mut cells = vec![items.as_mut_slice()];
    while let Some(cell) = cells.pop() {
        if cell.len() <= TILE {
            continue;
        }
        control.check()?;
        let column = table.column(widest(table, cell));
        cell.iter_mut().for_each(|(key, row)| *key = key_of(column[*row as usize]));
        let middle = cell.len().next_power_of_two() / 2;
        // Equal values part by row, so that copies of one point can be pruned by their rows.
        cell.select_nth_unstable_by_key(middle, |&(key, row)| {
            u128::from(key) << 64 | u128::from(row)
        });
        cells.extend(<[_; 2]>::from(cell.split_at_mut(middle)));
    }
    Ok(items.into_iter().map(|(_, row)| row).collect())
}

/// The column in which a sample of the cell's rows varies most.
fn widest(table: Table, cell: &[(u64, u32)]) -> usize {
    let sample = cell.iter().step_by(cell.len() / 24);
    let spread = |&j: &usize| {
        let column = table.column(j);
        let origin = column[cell[0].1 as usize];
        let gaps = sample.clone().map(|&(_, row)| column[row as usize] - origin);
        let (sum, squares) = gaps.fold((0.0, 0.0), |(sum, squares), x| (sum + x, squares + x * x));
        key_of(squares - sum * sum / sample.len() as f64)
    };
    (0..table.n_columns()).max_by_key(spread).unwrap_or(0)
}

/// The boxes around one level's nodes, laid out as tiles are, and each node's earliest row.
struct Level {
    lows: Vec<Strip<f64>>,
    highs: Vec<Strip<f64>>,
    rows: Vec<u32>,
}

impl Level {
    /// The boxes around each tile of smaller boxes, or of points.
    fn above(lows: &[Strip<f64>], highs: &[Strip<f64>], rows: &[u32], width: usize) -> Self {
        let extremes = |strips: &[Strip<f64>], pick: fn(f64, f64) -> f64| {
            let n_strips = (strips.len() / width).div_ceil(TILE) * width;
            let mut found = vec![Strip([f64::NAN; TILE]); n_strips];
            for (node, tile) in strips.chunks(width).enumerate() {
                for (to, from) in found[node / TILE * width..].iter_mut().zip(tile) {
                    to.0[node % TILE] = from.0.into_iter().fold(f64::NAN, pick);
                }
            }
            found
        };
        let rows = rows.chunks(TILE).filter_map(|rows| rows.iter().copied().min()).collect();
        Self { lows: extremes(lows, f64::min), highs: extremes(highs, f64::max), rows }
    }

    /// The least squared distance to each child of a node of the level above; NaN where none is.
    #[inline(always)]
    fn bounds(&self, parent: usize, point: &[f64], caps: &[f64]) -> [f64; TILE] {
        let (mut sums, start) = ([0.0; TILE], parent * caps.len());
        let boxes = self.lows[start..].iter().zip(&self.highs[start..]);
        for (((Strip(low), Strip(high)), &value), &cap) in boxes.zip(point).zip(caps) {
            for child in 0..TILE {
                let below = if value < high[child] { value } else { high[child] };
                let nearest = if below > low[child] { below } else { low[child] };
                sums[child] += capped(nearest - value, cap);
            }
            black_box(());
        }
        sums
    }
}

/// A node on the path of a search, and the bounds of the children that are yet to be visited.
#[derive(Clone, Copy, Default)]
struct Visit {
    node: usize,
    bounds: [f64; TILE],
}

impl Visit {
    /// Takes about the nearest child. Also gives a floor under the bounds that were left, which is
    /// NaN once none is, and the child's own bound.
    #[inline(always)]
    fn take_nearest(&mut self) -> (usize, f64, f64) {
        const CHILD: u64 = TILE as u64 - 1;
        let mut least = u64::MAX;
        for (child, bound) in self.bounds.iter().enumerate() {
            least = least.min(bound.to_bits() & !CHILD | child as u64);
        }
        let child = (least & CHILD) as usize;
        (
            child,
            f64::from_bits(least & !CHILD),
            std::mem::replace(&mut self.bounds[child], f64::NAN),
        )
    }
}

pub struct Tree<'a> {
    tiles: Tiles<'a>,
    /// From the tiles' own boxes up to the root's children.
    levels: Vec<Level>,
}

impl<'a> Tree<'a> {
    pub fn new(tiles: Tiles<'a>) -> Self {
        let width = tiles.caps.len();
        let mut levels = vec![Level::above(&tiles.strips, &tiles.strips, &tiles.rows, width)];
        while let Some(top) = levels.last().filter(|top| top.rows.len() > TILE) {
            levels.push(Level::above(&top.lows, &top.highs, &top.rows, width));
        }
        Self { tiles, levels }
    }

    pub fn search(&self, points: &[f64], k: usize, control: &Control) -> Result<Vec<Found>> {
        let (mut found, mut path) = (Vec::new(), vec![Visit::default(); self.levels.len()]);
        for point in points.chunks(self.tiles.caps.len()) {
            control.check()?;
            let mut best = Best::new(k);
            Simd::best().vectorise(
                #[inline(always)]
                || self.walk(point, &mut path, &mut best),
            );
            found.extend(best.into_sorted());
        }
        Ok(found)
    }

    /// Visits the nearest child first, and leaves a node once the rest are too far.
    #[inline(always)]
    fn walk(&self, point: &[f64], path: &mut [Visit], best: &mut Best) {
        let (mut depth, caps) = (self.levels.len() - 1, self.tiles.caps);
        path[depth] = Visit { node: 0, bounds: self.levels[depth].bounds(0, point, caps) };
        while let Some(visit) = path.get_mut(depth) {
            let (child, floor, bound) = visit.take_nearest();
            let node = visit.node * TILE + child;
            if floor.is_nan() || floor > best.farthest().square() {
                depth += 1;
            } else if Found::new(bound, self.levels[depth].rows[node]) >= best.farthest() {
                continue;
            } else if depth == 0 {
                self.tiles.offer_complete(node, point, best);
            } else {
                depth -= 1;
                path[depth] = Visit { node, bounds: self.levels[depth].bounds(node, point, caps) };
            }
        }
    }
}
