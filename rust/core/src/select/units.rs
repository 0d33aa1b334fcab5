//! Groups of rows that stay together when rows are held out or shuffled.

use rand::seq::SliceRandom;

use crate::{Result, ensure, random::Rng};

#[derive(Clone, Copy, Debug)]
pub struct Units<'a> {
    pub(super) of_row: &'a [u32],
    pub(super) count: usize,
}

impl<'a> Units<'a> {
    /// Takes each row's unit, numbered from 0.
    pub fn new(of_row: &'a [u32]) -> Result<Self> {
        let count = of_row.iter().max().map_or(0, |&last| last as usize + 1);
        ensure!(count <= of_row.len(), "there are more units than rows");
        Ok(Self { of_row, count })
    }

    /// Deals one value to each unit at random, and returns each row's.
    pub(super) fn shuffle<T: Copy>(&self, mut values: Vec<T>, rng: &mut Rng) -> Vec<T> {
        values.shuffle(rng);
        self.of_row.iter().map(|&unit| values[unit as usize]).collect()
    }
}
