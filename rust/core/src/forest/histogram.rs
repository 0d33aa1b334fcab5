//! A node's statistics, summed by code for each of several columns.

use super::prior::TreePrior;
use crate::{
    data::Codes,
    leaf::Leaf,
    simd::{Mask, Masks},
};

/// Four statistics, which add in one instruction.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(16))]
pub struct Quad(pub [f32; 4]);

impl std::ops::AddAssign for Quad {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|i| self.0[i] + other.0[i]);
    }
}

/// Bins as (plane, column, code). Plane 0 starts with the count; the leaf's statistics follow.
pub type Histogram = Vec<Quad>;

/// Byte columns are tallied this many at a time, so that each row's statistics load once.
const ABREAST: usize = 5;
const BYTE_CODES: usize = 256;

/// Makes histograms for one tree.
#[derive(Debug, Default)]
pub struct Tallier {
    /// The tree's candidate columns, as positions among the usable ones; byte columns first.
    pub candidates: Vec<usize>,
    /// Where each candidate's bins start in a plane, and where the last one's end.
    pub starts: Vec<usize>,
    n_narrow: usize,
    /// Each row's statistics, plane by plane.
    planes: Vec<Vec<Quad>>,
    rows: Vec<u32>,
    spare: Vec<Histogram>,
}

impl Tallier {
    pub fn plane_len(&self) -> usize {
        self.starts[self.candidates.len()]
    }

    /// Lays out the bins of `self.candidates`, and reads the rows' statistics.
    #[inline(always)]
    pub fn prepare(&mut self, prior: &TreePrior, leaf: &impl Leaf) {
        let column = |position: usize| prior.column(prior.usable[position]);
        let is_wide = |&position: &usize| matches!(column(position).codes, Codes::Wide(_));
        self.candidates.sort_by_key(is_wide);
        self.n_narrow = self.candidates.partition_point(|position| !is_wide(position));
        self.starts.clear();
        self.starts.push(0);
        for (i, &position) in self.candidates.iter().enumerate() {
            self.starts
                .push(self.starts[i] + BYTE_CODES.max(column(position).n_bins() as usize + 1));
        }
        let n_planes = (1 + leaf.n_stats()).div_ceil(4);
        self.planes
            .resize_with(n_planes, || vec![Quad([1.0, 0.0, 0.0, 0.0]); prior.features.n_rows()]);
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

    pub fn tally(&mut self, prior: &TreePrior, masks: &Masks, mask: Mask) -> Histogram {
        let mut histogram = self.spare.pop().unwrap_or_default();
        histogram.clear();
        histogram.resize(self.planes.len() * self.plane_len(), Quad::default());
        if mask == Masks::ALL {
            self.add(prior, 0..masks.n_rows(), &mut histogram);
        } else {
            self.rows.clear();
            masks.for_each_row(mask, |row| self.rows.push(row as u32));
            self.add(prior, self.rows.iter().map(|&row| row as usize), &mut histogram);
        }
        histogram
    }

    /// The statistics of all of a histogram's rows.
    pub fn totals(&self, histogram: &[Quad], n_stats: usize) -> Vec<f64> {
        let total = |plane: &[Quad]| {
            let add =
                |sum: [f64; 4], bin: &Quad| std::array::from_fn(|i| sum[i] + f64::from(bin.0[i]));
            plane[..self.starts[1]].iter().fold([0.0; 4], add)
        };
        histogram.chunks(self.plane_len()).flat_map(total).skip(1).take(n_stats).collect()
    }

    pub fn recycle(&mut self, histogram: Histogram) {
        self.spare.push(histogram);
    }

    fn add(
        &self,
        prior: &TreePrior,
        rows: impl Iterator<Item = usize> + Clone,
        histogram: &mut [Quad],
    ) {
        let codes = |i: usize| &prior.column(prior.usable[self.candidates[i]]).codes;
        let bytes = |i| match codes(i) {
            Codes::Narrow(codes) => codes.as_slice(),
            Codes::Wide(_) => &[],
        };
        let n_grouped = self.n_narrow - self.n_narrow % ABREAST;
        for (stats, plane) in self.planes.iter().zip(histogram.chunks_mut(self.plane_len().max(1)))
        {
            let bins = plane[..n_grouped * BYTE_CODES].as_chunks_mut().0;
            for (group, bins) in bins.as_chunks_mut::<ABREAST>().0.iter_mut().enumerate() {
                add_abreast(
                    std::array::from_fn(|i| bytes(group * ABREAST + i)),
                    stats,
                    rows.clone(),
                    bins,
                );
            }
            for i in n_grouped..self.candidates.len() {
                let bins = &mut plane[self.starts[i]..];
                match codes(i) {
                    Codes::Narrow(codes) => {
                        rows.clone().for_each(|r| bins[usize::from(codes[r])] += stats[r])
                    }
                    Codes::Wide(codes) => {
                        rows.clone().for_each(|r| bins[codes[r] as usize] += stats[r])
                    }
                }
            }
        }
    }
}

#[inline(never)]
fn add_abreast(
    codes: [&[u8]; ABREAST],
    stats: &[Quad],
    rows: impl Iterator<Item = usize>,
    bins: &mut [[Quad; BYTE_CODES]; ABREAST],
) {
    let codes = codes.map(|codes| &codes[..stats.len()]);
    for row in rows {
        let stats = stats[row];
        for (bins, codes) in bins.iter_mut().zip(codes) {
            bins[usize::from(codes[row])] += stats;
        }
    }
}

/// Turns a parent's histogram into that of the sibling of `child`.
#[inline(always)]
pub fn subtract(parent: &mut [Quad], child: &[Quad]) {
    for (parent, child) in parent.iter_mut().zip(child) {
        parent.0 = std::array::from_fn(|i| parent.0[i] - child.0[i]);
    }
}
