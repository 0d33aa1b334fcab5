//! The fit that trees explain, in fixed point.
//!
//! Integer sums are exact, so a subset's tree does not depend on the order in which rows are
//! visited, nor on which other subsets grow beside it.

use smallvec::SmallVec;

use crate::{Result, data::Table, ensure, error::try_filled};

const LARGEST: f64 = (1 << 30) as f64;

/// One value for each outcome.
pub(super) type PerOutcome<T> = SmallVec<[T; 2]>;

/// Centred outcomes, row-major, on one common scale.
pub struct Target {
    pub(super) values: Vec<i32>,
    pub(super) dim: usize,
}

impl Target {
    /// Outcomes count in proportion to their variance, so the caller standardises them.
    pub fn new(table: Table) -> Result<Self> {
        let (n_rows, dim) = (table.n_rows(), table.n_columns());
        ensure!(n_rows > 0 && dim > 0, "the fit is empty");
        // Measured from the first row, so that a constant outcome centres to exactly 0.
        let shifted = |row, k| table.get(row, k) - table.get(0, k);
        let mean = |k| (0..n_rows).map(|row| shifted(row, k)).sum::<f64>() / n_rows as f64;
        let means: Vec<f64> = (0..dim).map(mean).collect();
        ensure!(means.iter().all(|mean| mean.is_finite()), "the fit must be finite");
        let centred = |cell: usize| shifted(cell / dim, cell % dim) - means[cell % dim];
        let reach = (0..n_rows * dim).map(|cell| centred(cell).abs()).fold(0.0, f64::max);
        let mut values = try_filled(0, &[n_rows, dim], "the fit")?;
        if reach > 0.0 {
            for (cell, value) in values.iter_mut().enumerate() {
                *value = (centred(cell) / reach * LARGEST).round() as i32;
            }
        }
        Ok(Self { values, dim })
    }

    pub(super) fn n_rows(&self) -> usize {
        self.values.len() / self.dim
    }

    #[inline]
    pub(super) fn get(&self, row: u32, outcome: usize) -> i64 {
        self.values[row as usize * self.dim + outcome].into()
    }

    pub(super) fn moments(&self, rows: &[u32]) -> Moments {
        let (mut sums, mut squares) = (PerOutcome::new(), 0);
        for outcome in 0..self.dim {
            let mut sum = 0;
            for &row in rows {
                let value = self.get(row, outcome);
                sum += value;
                squares += u128::from((value * value) as u64);
            }
            sums.push(sum);
        }
        Moments::new(rows.len(), sums, squares)
    }
}

/// What the training rows of a node hold.
pub(super) struct Moments {
    pub n: usize,
    pub means: PerOutcome<f64>,
    /// The sum of squares about the means, over all outcomes.
    pub spread: f64,
    sums: PerOutcome<i64>,
    squares: u128,
}

impl Moments {
    fn new(n: usize, sums: PerOutcome<i64>, squares: u128) -> Self {
        let means: PerOutcome<f64> = sums.iter().map(|&sum| sum as f64 / n.max(1) as f64).collect();
        // In two parts, because converting 128 bits at once is a slow library call.
        let total = (squares >> 32) as i64 as f64 * 2_f64.powi(32) + f64::from(squares as u32);
        let spread =
            means.iter().zip(&sums).fold(total, |rest, (mean, &sum)| rest - mean * sum as f64);
        Self { n, means, spread: spread.max(0.0), sums, squares }
    }

    /// Of these rows without those of `part`.
    pub fn without(&self, part: &Self) -> Self {
        let sums = self.sums.iter().zip(&part.sums).map(|(all, part)| all - part).collect();
        Self::new(self.n - part.n, sums, self.squares - part.squares)
    }
}
