//! A leaf model's statistics, summed by code for each of a tree's candidate columns.

use std::borrow::Cow;

use super::prior::TreePrior;
use crate::{
    greedy::{Layout, Moments},
    leaf::Leaf,
    simd::{Mask, Masks},
};

pub type Quad = Moments<4, f32>;

/// Bins as (plane, column, code). Plane 0 starts with the count; the leaf's statistics follow.
pub type Histogram = Vec<Quad>;

/// Makes histograms for one tree at a time.
#[derive(Debug)]
pub struct Tallier<'a> {
    /// The tree's candidate columns, as positions among the usable ones.
    pub candidates: Vec<usize>,
    /// Of one plane.
    pub layout: Layout<'a>,
    /// Each row's statistics, plane by plane.
    planes: Vec<Vec<Quad>>,
    every_row: Vec<u32>,
    rows: Vec<u32>,
    spare: Vec<Histogram>,
}

impl<'a> Tallier<'a> {
    pub fn new(n_rows: usize, n_stats: usize) -> Self {
        Self {
            candidates: Vec::new(),
            layout: Layout::new(n_rows),
            planes: vec![vec![Moments([1.0, 0.0, 0.0, 0.0]); n_rows]; (1 + n_stats).div_ceil(4)],
            every_row: (0..n_rows as u32).collect(),
            rows: Vec::new(),
            spare: Vec::new(),
        }
    }

    /// Lays out the bins of `self.candidates`, and reads the rows' statistics.
    #[inline(always)]
    pub fn prepare(&mut self, prior: &'a TreePrior, leaf: &impl Leaf) {
        self.layout = Layout::new(self.every_row.len());
        for column in self.candidates.iter().map(|&position| prior.column(prior.usable[position])) {
            self.layout.push(Some(Cow::Borrowed(&column.codes)), column.n_bins() as usize + 1);
        }
        for stat in 0..leaf.n_stats() {
            let cells =
                self.planes[(stat + 1) / 4].iter_mut().map(|quad| &mut quad.0[(stat + 1) % 4]);
            match leaf.row_factors(stat) {
                ([Some(a), Some(b)], c) => {
                    cells.zip(a.iter().zip(&**b)).for_each(|(out, (a, b))| *out = a * b * c)
                }
                ([Some(a), None] | [None, Some(a)], c) => {
                    cells.zip(&**a).for_each(|(out, a)| *out = a * c)
                }
                ([None, None], c) => cells.for_each(|out| *out = c),
            }
        }
    }

    pub fn tally(&mut self, masks: &Masks, mask: Mask) -> Histogram {
        let mut histogram = self.spare.pop().unwrap_or_default();
        histogram.resize(self.planes.len() * self.layout.n_bins(), Quad::default());
        let rows = if mask == Masks::ALL {
            &self.every_row
        } else {
            self.rows.clear();
            masks.for_each_row(mask, |row| self.rows.push(row as u32));
            &self.rows
        };
        for (stats, plane) in self.planes.iter().zip(histogram.chunks_mut(self.layout.n_bins())) {
            let stats = stats.as_slice();
            self.layout.fill(plane, rows, move |row| stats[row]);
        }
        histogram
    }

    /// The statistics of all of a histogram's rows.
    pub fn totals(&self, histogram: &[Quad], n_stats: usize) -> Vec<f64> {
        let total = |plane: &[Quad]| {
            let bins = plane[self.layout.bins(0)].iter().map(|bin| Moments(bin.0.map(f64::from)));
            bins.fold(Moments::default(), |sum, bin| sum + bin).0
        };
        histogram.chunks(self.layout.n_bins()).flat_map(total).skip(1).take(n_stats).collect()
    }

    pub fn recycle(&mut self, histogram: Histogram) {
        self.spare.push(histogram);
    }
}
