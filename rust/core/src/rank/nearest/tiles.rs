//! A table in tiles of rows whose distances are summed together, and the best rows found so far.

use std::{collections::BinaryHeap, hint::black_box};

use crate::{Result, data::Table, error::try_filled};

pub const TILE: usize = 32;

/// One column of a tile.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Strip<T>(pub [T; TILE]);

pub struct Tiles<'a> {
    /// Tile after tile. NaN pads the last one.
    pub strips: Vec<Strip<f64>>,
    /// The table's row at each place.
    pub rows: Vec<u32>,
    pub caps: &'a [f64],
}

impl<'a> Tiles<'a> {
    pub fn new(table: Table, order: &[u32], caps: &'a [f64]) -> Result<Self> {
        Ok(Self { strips: strips(table, order)?, rows: order.to_vec(), caps })
    }

    #[inline(always)]
    fn tile(&self, number: usize) -> &[Strip<f64>] {
        &self.strips[number * self.caps.len()..][..self.caps.len()]
    }

    /// Offers a tile's rows to `best`, where neither they nor the point lack a value.
    #[inline(always)]
    pub fn offer_complete(&self, number: usize, point: &[f64], best: &mut Best) {
        let mut sums = [0.0; TILE];
        for ((Strip(values), &value), &cap) in self.tile(number).iter().zip(point).zip(self.caps) {
            for row in 0..TILE {
                sums[row] += capped(values[row] - value, cap);
            }
            black_box(());
        }
        best.offer(&sums, |place| self.rows[number * TILE + place]);
    }
}

/// The squared distance to each row of a tile, from the columns that it shares with the point.
#[inline(always)]
pub fn shared_squares(tile: &[Strip<f64>], point: &[f64], caps: &[f64]) -> [f64; TILE] {
    let (mut sums, mut counts) = ([0.0; TILE], [0.0; TILE]);
    for ((Strip(values), &value), &cap) in tile.iter().zip(point).zip(caps) {
        for row in 0..TILE {
            let square = capped(values[row] - value, cap);
            sums[row] += if square > 0.0 { square } else { 0.0 };
            counts[row] += f64::from_bits(1_f64.to_bits() * u64::from(square >= 0.0));
        }
    }
    for row in 0..TILE {
        sums[row] *= caps.len() as f64 / counts[row];
    }
    sums
}

/// The rows, in this order, as tiles.
fn strips(table: Table, order: &[u32]) -> Result<Vec<Strip<f64>>> {
    let shape = [order.len().div_ceil(TILE), table.n_columns()];
    let mut strips = try_filled(Strip([f64::NAN; TILE]), &shape, "the table")?;
    for (tile, rows) in strips.chunks_mut(shape[1]).zip(order.chunks(TILE)) {
        for (j, Strip(cells)) in tile.iter_mut().enumerate() {
            let column = table.column(j);
            cells.iter_mut().zip(rows).for_each(|(cell, &row)| *cell = column[row as usize]);
        }
    }
    Ok(strips)
}

/// What a difference adds to a squared distance. NaN stays NaN.
#[inline(always)]
pub fn capped(difference: f64, cap: f64) -> f64 {
    let square = difference * difference;
    if square > cap { cap } else { square }
}

/// A bit for each value that is at most `bar`.
#[inline(always)]
fn within(values: &[f64; TILE], bar: f64) -> u32 {
    let mut bits = 0;
    for (place, &value) in values.iter().enumerate() {
        bits |= u32::from(value <= bar) << place;
    }
    bits
}

/// A squared distance and the row at it, as an integer that sorts by the one and then the other.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Found(u128);

impl Found {
    #[inline(always)]
    pub fn new(square: f64, row: u32) -> Self {
        Self(u128::from(square.to_bits()) << 64 | u128::from(row))
    }

    #[inline(always)]
    pub fn square(self) -> f64 {
        f64::from_bits((self.0 >> 64) as u64)
    }

    pub fn row(self) -> u32 {
        self.0 as u32
    }
}

/// The `k` nearest rows so far. It starts with the first `k`, infinitely far away.
#[derive(Clone)]
pub struct Best(BinaryHeap<Found>);

impl Best {
    pub fn new(k: usize) -> Self {
        Self((0..k as u32).rev().map(|row| Found::new(f64::INFINITY, row)).collect())
    }

    #[inline(always)]
    pub fn farthest(&self) -> Found {
        self.0.peek().copied().unwrap_or(Found(0))
    }

    #[inline(always)]
    pub fn offer(&mut self, squares: &[f64; TILE], row: impl Fn(usize) -> u32) {
        let mut open = within(squares, self.farthest().square().min(f64::MAX));
        while open != 0 {
            let place = open.trailing_zeros() as usize;
            open &= open - 1;
            self.add(Found::new(squares[place], row(place)));
        }
    }

    #[inline(always)]
    pub fn add(&mut self, found: Found) {
        if let Some(mut farthest) = self.0.peek_mut().filter(|farthest| found < **farthest) {
            *farthest = found;
        }
    }

    pub fn into_sorted(self) -> Vec<Found> {
        let mut found = self.0.into_vec();
        found.sort_unstable();
        found
    }
}
