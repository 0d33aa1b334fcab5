//! A Gaussian copula under the extended rank likelihood (Hoff 2007).
//!
//! The latent columns have free means and variances, which the ranks do not identify. A missing
//! cell takes the observed level among whose latent values it falls. That stays right when cells
//! are missing at random, where the observed values' own quantiles would be biased.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};

use super::{
    margin::{Latent, Margin},
    moments::Moments,
    relax::Relaxation,
    slices::Slices,
    uniforms::Uniforms,
};
use crate::{
    Result,
    data::Table,
    dense::{add_combination, cross_products},
    ensure,
    error::try_filled,
    gibbs::{Sampler, pace::Watched},
    random::{Rng, normal},
    run::Control,
    simd::Simd,
};

/// Level numbers are reported as f32, which counts exactly up to here.
const MOST_LEVELS: usize = 1 << 24;
/// The processor fetches ahead along only so many columns.
const COLUMNS_AT_ONCE: usize = 16;
const SEARCHES_AT_ONCE: usize = 128;

/// A table whose first columns are known by rank. The rest are complete, and are taken as they are.
pub struct Ranked<'a> {
    table: Table<'a>,
    margins: Vec<Margin>,
}

impl<'a> Ranked<'a> {
    pub fn new(table: Table<'a>, n_ranked: usize, control: &Control) -> Result<Self> {
        ensure!((1..=table.n_columns()).contains(&n_ranked), "the table lacks the ranked columns");
        let margins = control.map(0..n_ranked, |j| Margin::new(table.column(j), control))?;
        ensure!(
            margins.iter().all(|margin| (2..=MOST_LEVELS).contains(&margin.n_levels())),
            "a ranked column needs from 2 to {MOST_LEVELS} distinct values"
        );
        Ok(Self { table, margins })
    }
}

/// Eight rows of a column, in one line of the cache.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([f64; 8]);

/// A draw is the latent covariance, then each missing cell's level number, column by column.
pub struct Copula<'a> {
    margins: &'a [Margin],
    /// The latent table and a last column of ones, each padded with zeros to `height` rows.
    latent: Vec<Line>,
    height: usize,
    /// Each ranked column again: its observed cells in its margin's order, then its missing ones.
    ordered: Vec<Vec<f64>>,
    moments: Moments,
    uniforms: Uniforms,
    slices: Slices,
    /// A column's conditional means: by row, and in its margin's order.
    means: (Vec<f64>, Vec<f64>),
}

impl<'a> Copula<'a> {
    pub fn new(data: &'a Ranked, rng: &mut Rng, control: &Control) -> Result<Self> {
        let (n, dim) = (data.table.n_rows(), data.table.n_columns());
        let height = n.next_multiple_of(8);
        let mut latent = try_filled(Line::zeroed(), &[height / 8, dim + 1], "the latent table")?;
        let mut ordered = Vec::new();
        for (j, column) in cast_slice_mut(&mut latent).chunks_exact_mut(height).enumerate() {
            control.check()?;
            match data.margins.get(j) {
                Some(margin) => {
                    let mut values = margin.start(rng, control)?;
                    values.reserve_exact(margin.missing.len());
                    values.resize_with(n, || normal(rng));
                    gather(column, &values, &margin.places);
                    ordered.push(values);
                }
                None if j < dim => column[..n].copy_from_slice(data.table.column(j)),
                None => column[..n].fill(1.0),
            }
        }
        let (moments, means) = (Moments::standard(dim), (vec![0.0; height], vec![0.0; n]));
        let (uniforms, slices) = (Uniforms::new(rng), Slices::new());
        Ok(Self {
            margins: &data.margins,
            latent,
            height,
            ordered,
            moments,
            uniforms,
            slices,
            means,
        })
    }

    /// Finds each row's mean in column `j`, given the other columns. Returns the sd about it.
    #[inline(always)]
    fn condition(&mut self, j: usize) -> f64 {
        let Moments { mean, covariance, .. } = &self.moments;
        let variance = covariance.precision[(j, j)].recip();
        let mut weights = covariance.precision.column(j) * -variance;
        self.means.0.fill(-weights.dot(mean));
        weights[j] = 0.0;
        let groups = cast_slice(&self.latent).chunks(COLUMNS_AT_ONCE * self.height);
        for (weights, columns) in weights.as_slice().chunks(COLUMNS_AT_ONCE).zip(groups) {
            add_combination(&mut self.means.0, weights, columns, self.height);
        }
        variance.sqrt()
    }

    fn update_column(&mut self, rng: &mut Rng, j: usize) {
        let (simd, margin) = (Simd::best(), &self.margins[j]);
        let sd = simd.vectorise(
            #[inline(always)]
            || self.condition(j),
        );
        let (by_row, means) = (&self.means.0[..], &mut self.means.1[..margin.order.len()]);
        gather(means, by_row, &margin.order);
        let (values, imputed) = self.ordered[j].split_at_mut(margin.order.len());
        let latent = &mut Latent { values, means, sd };
        simd.vectorise(
            #[inline(always)]
            || margin.update_within_levels(&mut self.uniforms, &mut self.slices, latent),
        );
        simd.vectorise(
            #[inline(always)]
            || margin.warp(rng, &mut self.uniforms, latent),
        );
        let relaxation = self.moments.relaxation;
        for (cell, &row) in imputed.iter_mut().zip(&margin.missing) {
            let mean = by_row[row as usize];
            *cell = mean + relaxation.normal(rng, *cell - mean, sd);
        }
        let column = &mut cast_slice_mut(&mut self.latent)[j * self.height..];
        gather(column, &self.ordered[j], &margin.places);
    }
}

fn gather(target: &mut [f64], source: &[f64], places: &[u32]) {
    target.iter_mut().zip(places).for_each(|(value, &place)| *value = source[place as usize]);
}

/// Counts the cuts below each value. The searches halve in step, so none waits for memory.
fn find_levels(cuts: &[f64], values: &[f64], levels: &mut [f32]) {
    let mut searches = [(0.0, 0); SEARCHES_AT_ONCE];
    for (values, levels) in values.chunks(SEARCHES_AT_ONCE).zip(levels.chunks_mut(SEARCHES_AT_ONCE))
    {
        let (searches, mut n_open) = (&mut searches[..values.len()], cuts.len() + 1);
        searches.iter_mut().zip(values).for_each(|(it, &value)| *it = (value, 0));
        while n_open > 1 {
            let half = n_open / 2;
            let middles = &cuts[half - 1..];
            for (value, level) in searches.iter_mut() {
                *level = select_unpredictable(middles[*level] < *value, *level + half, *level);
            }
            n_open -= half;
        }
        levels.iter_mut().zip(searches).for_each(|(level, it)| *level = it.1 as u32 as f32);
    }
}

impl Sampler for Copula<'_> {
    type Value = f32;

    fn width(&self) -> usize {
        let n_cells: usize = self.margins.iter().map(|margin| margin.missing.len()).sum();
        self.moments.covariance.matrix.len() + n_cells
    }

    fn step(&mut self, rng: &mut Rng, control: &Control) -> Result<()> {
        let width = self.moments.mean.len() + 1;
        self.moments.update(rng, &cross_products(cast_slice(&self.latent), width, control)?)?;
        for j in 0..self.margins.len() {
            control.check()?;
            self.update_column(rng, j);
        }
        Ok(())
    }

    fn write(&self, draw: &mut [f32]) {
        let covariance = self.moments.covariance.matrix.as_slice();
        let ((first, mut rest), mut cuts) = (draw.split_at_mut(covariance.len()), Vec::new());
        first.iter_mut().zip(covariance).for_each(|(slot, &value)| *slot = value as f32);
        for (margin, values) in self.margins.iter().zip(&self.ordered) {
            if !margin.missing.is_empty() {
                let levels;
                (levels, rest) = rest.split_at_mut(margin.missing.len());
                let (observed, imputed) = values.split_at(margin.order.len());
                margin.cuts(observed, &mut cuts);
                find_levels(&cuts, imputed, levels);
            }
        }
    }
}

impl Watched for Copula<'_> {
    /// Where the observed cells lie in their column settles which levels the missing ones take.
    fn watch(&self) -> Vec<f64> {
        let Moments { mean, covariance, .. } = &self.moments;
        let places = self.ordered.iter().enumerate().map(|(j, values)| {
            let count = self.margins[j].order.len();
            let average = values[..count].iter().sum::<f64>() / count as f64;
            (average - mean[j]) / covariance.matrix[(j, j)].sqrt()
        });
        self.moments.watch(self.means.1.len() as f64, places)
    }

    fn hasten(&mut self, spacing: usize) {
        self.moments.relaxation = Relaxation::fading_in(spacing);
    }
}

#[test]
fn a_level_is_the_number_of_cuts_below() {
    let column: Vec<f64> = (0..300).map(|row| f64::from(row % 23) - 0.5).collect();
    let mut levels = [0.0; 300];
    for n_cuts in 1..20 {
        let cuts: Vec<f64> = (0..n_cuts).map(f64::from).collect();
        find_levels(&cuts, &column, &mut levels);
        assert!((0..).zip(levels).all(|(row, level)| level == (row % 23).min(n_cuts) as f32));
    }
}
