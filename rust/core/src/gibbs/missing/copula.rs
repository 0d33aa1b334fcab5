//! A Gaussian copula under the extended rank likelihood (Hoff 2007).
//!
//! The latent columns have free means and variances, which the ranks do not identify. A missing
//! cell takes the observed level among whose latent values it falls. That stays right when cells
//! are missing at random, where the observed values' own quantiles would be biased.

use nalgebra::DMatrix;

use super::{
    margin::{Latent, Margin},
    moments::Moments,
};
use crate::{
    Result,
    data::Table,
    dense::add_scaled,
    ensure,
    error::try_filled,
    gibbs::Sampler,
    random::{Rng, normal},
    run::Control,
    simd::Simd,
};

/// Level numbers are reported as f32, which counts exactly up to here.
const MOST_LEVELS: usize = 1 << 24;

/// A table whose first columns are known by rank. The rest are complete, and are taken as they are.
pub struct Ranked<'a> {
    table: Table<'a>,
    margins: Vec<Margin>,
}

impl<'a> Ranked<'a> {
    pub fn new(table: Table<'a>, n_ranked: usize, control: &Control) -> Result<Self> {
        ensure!((1..=table.n_columns()).contains(&n_ranked), "the table lacks the ranked columns");
        let margins = control.map(0..n_ranked, |j| Ok(Margin::new(table.column(j))))?;
        ensure!(
            margins.iter().all(|margin| (2..=MOST_LEVELS).contains(&margin.n_levels())),
            "a ranked column needs from 2 to {MOST_LEVELS} distinct values"
        );
        Ok(Self { table, margins })
    }
}

/// A draw is the latent covariance, then each missing cell's level number, column by column.
pub struct Copula<'a> {
    margins: &'a [Margin],
    /// The latent table, and a last column of ones.
    latent: DMatrix<f64>,
    moments: Moments,
}

impl<'a> Copula<'a> {
    pub fn new(data: &'a Ranked, rng: &mut Rng, control: &Control) -> Result<Self> {
        let (n, dim) = (data.table.n_rows(), data.table.n_columns());
        let mut latent = try_filled(1.0, &[n, dim + 1], "the latent table")?;
        for (j, column) in latent.chunks_exact_mut(n).take(dim).enumerate() {
            control.check()?;
            column.copy_from_slice(data.table.column(j));
            if let Some(margin) = data.margins.get(j) {
                scatter(column, margin.order(), margin.start(rng));
                scatter(column, &margin.missing, std::iter::repeat_with(|| normal(rng)));
            }
        }
        let latent = DMatrix::from_vec(n, dim + 1, latent);
        Ok(Self { margins: &data.margins, latent, moments: Moments::standard(dim) })
    }

    fn column(&self, j: usize) -> &[f64] {
        let n = self.latent.nrows();
        &self.latent.as_slice()[j * n..][..n]
    }

    /// Each row's mean in column `j`, given the other columns.
    #[inline(always)]
    fn conditional_means(&self, j: usize) -> Vec<f64> {
        let Moments { mean, covariance } = &self.moments;
        let weights = covariance.precision.column(j) / covariance.precision[(j, j)];
        let mut means = vec![weights.dot(mean); self.latent.nrows()];
        for k in (0..mean.len()).filter(|&k| k != j) {
            add_scaled(&mut means, -weights[k], self.column(k));
        }
        means
    }

    fn update_column(&mut self, rng: &mut Rng, j: usize) {
        let margin = &self.margins[j];
        let means = Simd::best().vectorise(
            #[inline(always)]
            || self.conditional_means(j),
        );
        let sd = self.moments.covariance.precision[(j, j)].sqrt().recip();
        let mut values = gather(self.column(j), margin.order());
        let mut latent = Latent { values: &mut values, means: &gather(&means, margin.order()), sd };
        margin.update_within_levels(rng, &mut latent);
        margin.warp(rng, &mut latent);

        let column = &mut self.latent.as_mut_slice()[j * means.len()..][..means.len()];
        scatter(column, margin.order(), values);
        let imputed = margin.missing.iter().map(|&row| means[row as usize] + sd * normal(rng));
        scatter(column, &margin.missing, imputed);
    }
}

fn gather(column: &[f64], rows: &[u32]) -> Vec<f64> {
    rows.iter().map(|&row| column[row as usize]).collect()
}

fn scatter(column: &mut [f64], rows: &[u32], values: impl IntoIterator<Item = f64>) {
    rows.iter().zip(values).for_each(|(&row, value)| column[row as usize] = value);
}

impl Sampler for Copula<'_> {
    type Value = f32;

    fn width(&self) -> usize {
        let n_cells: usize = self.margins.iter().map(|margin| margin.missing.len()).sum();
        self.moments.covariance.matrix.len() + n_cells
    }

    fn step(&mut self, rng: &mut Rng, control: &Control) -> Result<()> {
        let width = self.latent.ncols();
        let mut products = DMatrix::zeros(width, width);
        for j in 0..width {
            control.check()?;
            for k in 0..=j {
                products[(j, k)] = self.latent.column(j).dot(&self.latent.column(k));
            }
        }
        products.fill_upper_triangle_with_lower_triangle();
        self.moments.update(rng, &products)?;
        for j in 0..self.margins.len() {
            control.check()?;
            self.update_column(rng, j);
        }
        Ok(())
    }

    fn write(&self, draw: &mut [f32]) {
        let covariance = self.moments.covariance.matrix.iter().map(|&value| value as f32);
        let incomplete = self.margins.iter().enumerate().filter(|(_, m)| !m.missing.is_empty());
        let levels = incomplete.flat_map(|(j, margin)| {
            let column = self.column(j);
            let cuts = margin.cuts(&gather(column, margin.order()));
            let level = move |&row: &u32| cuts.partition_point(|&cut| cut < column[row as usize]);
            margin.missing.iter().map(level)
        });
        let values = covariance.chain(levels.map(|level| level as f32));
        draw.iter_mut().zip(values).for_each(|(slot, value)| *slot = value);
    }
}
