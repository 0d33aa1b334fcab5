//! A column that is sorted once, and then paired with others in linear time.

use std::ops::Range;

use super::census::Census;
use crate::{Result, ensure, run::Control, sort::Sorter};

/// The level of a row that is not present.
pub const NO_LEVEL: u32 = u32::MAX;

/// A column's order and ties. A level is one of its distinct values, numbered upwards from 0.
#[derive(Clone, Debug, Default)]
pub struct Ranked {
    /// The rows that are present, by rising value and then by row.
    pub order: Vec<u32>,
    /// Each row's level.
    pub level: Vec<u32>,
    /// Where each level starts in `order`, and then where the last one ends.
    pub bounds: Vec<u32>,
}

impl Ranked {
    pub fn new(values: &[f64], sorter: &mut Sorter, control: &Control) -> Result<Self> {
        control.check()?;
        if let Some(census) = Census::of(values) {
            return Ok(Self::counted(&census));
        }
        let items = sorter.sort(values, control)?;
        let mut ranked = Self { order: items.iter().map(|i| i.row).collect(), ..Self::default() };
        ranked.find_levels(values.len(), |position, _| items[position].key);
        Ok(ranked)
    }

    /// Two columns of one length, without the rows that either lacks.
    pub fn pair(x: &[f64], y: &[f64], control: &Control) -> Result<(Self, Self)> {
        ensure!(x.len() == y.len(), "x has {} rows, but y has {}", x.len(), y.len());
        ensure!(x.len() < 1 << 31, "x may have fewer than 2^31 rows, not {}", x.len());
        if x.iter().zip(y).fold(false, |any, (a, b)| any | a.is_nan() | b.is_nan()) {
            let (mut first, mut second, mut kept) = (vec![0.0; x.len()], vec![0.0; x.len()], 0);
            for (&a, &b) in x.iter().zip(y) {
                (first[kept], second[kept]) = (a, b);
                kept += usize::from(!a.is_nan() & !b.is_nan());
            }
            return Self::pair(&first[..kept], &second[..kept], control);
        }
        let mut sorter = Sorter::default();
        Ok((Self::new(x, &mut sorter, control)?, Self::new(y, &mut sorter, control)?))
    }

    fn counted(census: &Census) -> Self {
        let levels = census.by_code(NO_LEVEL, |level, _, _| level);
        let level: Vec<_> = census.codes.iter().map(|&code| levels[code as usize]).collect();
        let mut bounds = vec![0];
        census.levels.iter().for_each(|(_, count)| bounds.push(bounds[bounds.len() - 1] + count));
        let mut order = vec![0; bounds[census.levels.len()] as usize];
        let mut cursors = bounds.clone();
        for (&level, row) in level.iter().zip(0..).filter(|&(&level, _)| level != NO_LEVEL) {
            order[cursors[level as usize] as usize] = row;
            cursors[level as usize] += 1;
        }
        Self { order, level, bounds }
    }

    /// Fills `level` and `bounds` from `order`; `key(position, row)` is equal just for ties.
    fn find_levels(&mut self, n_rows: usize, key: impl Fn(usize, usize) -> u64) {
        self.level.clear();
        self.level.resize(n_rows, NO_LEVEL);
        self.bounds.resize(self.order.len() + 1, 0);
        let (level, bounds) = (self.level.as_mut_slice(), self.bounds.as_mut_slice());
        // No key is u64::MAX, which would be a NaN.
        let (mut n_levels, mut previous) = (0, u64::MAX);
        for (position, &row) in self.order.iter().enumerate() {
            let key = key(position, row as usize);
            bounds[n_levels] = position as u32;
            n_levels += usize::from(key != previous);
            level[row as usize] = n_levels as u32 - 1;
            previous = key;
        }
        bounds[n_levels] = self.order.len() as u32;
        self.bounds.truncate(n_levels + 1);
    }

    /// The number of rows present.
    #[inline]
    pub fn len(&self) -> usize {
        self.order.len()
    }

    #[inline]
    pub fn n_levels(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline]
    pub fn has_ties(&self) -> bool {
        self.n_levels() < self.len()
    }

    /// The stretch of `order` that each level takes.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> {
        self.bounds.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
    }

    /// This column on the rows where `other` is present, built in `room` if those are not all.
    fn within<'a>(&'a self, other: &Self, room: &'a mut Self) -> &'a Self {
        if other.len() == other.level.len() {
            return self;
        }
        room.order.resize(self.len(), 0);
        let (order, mut kept) = (room.order.as_mut_slice(), 0);
        for &row in &self.order {
            order[kept] = row;
            kept += usize::from(other.level[row as usize] != NO_LEVEL);
        }
        room.order.truncate(kept);
        match self.has_ties() {
            true => room.find_levels(self.level.len(), |_, row| self.level[row].into()),
            false => room.find_levels(self.level.len(), |position, _| position as u64),
        }
        room
    }
}

/// Room for two columns that are cut down to the rows they share.
#[derive(Default)]
pub struct Overlap(Ranked, Ranked);

impl Overlap {
    pub fn of<'a>(&'a mut self, x: &'a Ranked, y: &'a Ranked) -> (&'a Ranked, &'a Ranked) {
        (x.within(y, &mut self.0), y.within(x, &mut self.1))
    }
}

/// The levels of `y` with the rows sorted by `x` and then by `y`. Both have the same rows present.
pub fn levels_along(x: &Ranked, y: &Ranked) -> Vec<u32> {
    if !x.has_ties() {
        return x.order.iter().map(|&row| y.level[row as usize]).collect();
    }
    let (mut levels, mut cursors) = (vec![0; x.len()], x.bounds.clone());
    for &row in &y.order {
        let cursor = &mut cursors[x.level[row as usize] as usize];
        levels[*cursor as usize] = y.level[row as usize];
        *cursor += 1;
    }
    levels
}
