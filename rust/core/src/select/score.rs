//! Scores subsets of columns, in parallel.

use super::{
    Limits, Outline, Ranked, Target, Units,
    family::Family,
    grow::{Grower, rows_where},
    tally::{HeldOut, Pruned},
};
use crate::{Result, ensure, random::stream, run::Control};

/// A node's number must fit in 64 bits.
const DEEPEST: usize = 62;
/// A family holds at most about this many rows times subsets times outcomes, which bounds its memory.
const FAMILY_CELLS: usize = 1 << 22;
/// However many the rows, it may hold this many subsets times outcomes, or it would share too little.
const FAMILY_WIDTH: usize = 16;

/// Random divisions of the rows in two. A tree grown on either half predicts the other.
#[derive(Clone, Copy, Debug)]
pub struct Halves<'a> {
    pub units: Units<'a>,
    pub n_repeats: usize,
    pub seed: u64,
}

impl Halves<'_> {
    fn draw(&self, repeat: usize) -> Vec<bool> {
        let sides = (0..self.units.count).map(|unit| unit % 2 == 0).collect();
        self.units.shuffle(sides, &mut stream(self.seed, repeat as u64))
    }
}

/// Regression trees that stand in for a fit. A subset lists positions in `columns`.
pub struct Surrogate<'a> {
    columns: Vec<&'a Ranked>,
    target: &'a Target,
    limits: Limits,
}

impl<'a> Surrogate<'a> {
    pub fn new(columns: Vec<&'a Ranked>, target: &'a Target, limits: Limits) -> Result<Self> {
        let matched = columns.iter().all(|column| column.codes.len() == target.n_rows());
        ensure!(matched, "the fit must have one value for each row");
        ensure!(limits.min_leaf >= 1, "min_leaf must be at least 1");
        ensure!(limits.min_leaf < 1 << 31, "min_leaf must be less than 2^31");
        ensure!(limits.max_depth <= DEEPEST, "max_depth must be at most {DEEPEST}");
        ensure!(limits.complexity >= 0.0, "complexity must not be negative");
        ensure!(limits.level_penalty >= 0.0, "level_penalty must not be negative");
        Ok(Self { columns, target, limits })
    }

    /// The R² of each subset's pruned tree, on the rows that it was grown on.
    pub fn in_sample(&self, subsets: &[Vec<u32>], control: &Control) -> Result<Vec<f64>> {
        let every_row = vec![true; self.target.n_rows()];
        self.by_family(subsets, control, |grower, n_subsets| {
            let mut tally = Pruned::new(n_subsets, self.limits);
            grower.grow(&every_row, [], &mut tally)?;
            Ok(tally.r_squared())
        })
    }

    /// Each subset's R² when a row is predicted by the mean of the trees that did not see it.
    pub fn held_out(
        &self,
        subsets: &[Vec<u32>],
        halves: Halves,
        control: &Control,
    ) -> Result<Vec<f64>> {
        let matched = halves.units.of_row.len() == self.target.n_rows();
        ensure!(matched, "units must have one number for each row");
        ensure!(halves.n_repeats >= 1, "n_repeats must be at least 1");
        self.by_family(subsets, control, |grower, n_subsets| {
            let mut tally = HeldOut::new(n_subsets, self.target, self.limits)?;
            for repeat in 0..halves.n_repeats {
                let mut trains = halves.draw(repeat);
                for _ in 0..2 {
                    grower.grow(&trains, rows_where(&trains, false), &mut tally)?;
                    trains.iter_mut().for_each(|side| *side = !*side);
                }
            }
            Ok(tally.r_squared(self.target, halves.n_repeats))
        })
    }

    /// The tree on all columns and rows.
    pub fn outline(&self, control: &Control) -> Result<Outline> {
        let n_rows = self.target.n_rows();
        let family = Family::new(&self.columns, &[Vec::from_iter(0..self.columns.len() as u32)]);
        let mut outline = Outline::new(n_rows, self.limits);
        let mut grower = Grower::new(&family, self.target, self.limits, control)?;
        grower.grow(&vec![true; n_rows], 0..n_rows as u32, &mut outline)?;
        Ok(outline)
    }

    /// Deals the subsets into families, as large as threads and memory allow, and scores each.
    fn by_family(
        &self,
        subsets: &[Vec<u32>],
        control: &Control,
        score: impl Fn(&mut Grower, usize) -> Result<Vec<f64>> + Sync,
    ) -> Result<Vec<f64>> {
        let known = subsets.iter().flatten().all(|&column| (column as usize) < self.columns.len());
        ensure!(known, "a subset names a column that does not exist");
        let largest = (FAMILY_CELLS / self.target.n_rows()).max(FAMILY_WIDTH) / self.target.dim;
        let largest = largest.max(4);
        let n_families = subsets.len().div_ceil(largest).next_multiple_of(control.n_threads());
        let size = subsets.len().div_ceil(n_families.max(1)).max(1);
        let scores = control.map(subsets.chunks(size), |subsets| {
            let family = Family::new(&self.columns, subsets);
            let mut grower = Grower::new(&family, self.target, self.limits, control)?;
            let scores = score(&mut grower, subsets.len())?;
            subsets.iter().try_for_each(|_| control.tick())?;
            Ok(scores)
        })?;
        Ok(scores.concat())
    }
}
