//! Data augmentation for a multivariate normal with missing cells (Hoff 2009, section 7.5).
//!
//! The parameters see the completed table only through its cross-products. A rotation of one
//! pattern's rows changes neither those nor the distribution of the noise, so each pattern is
//! rotated into a few rows and a block of zeros, whose noise is one Wishart draw. A sweep then
//! costs the same however many rows share a pattern.

use nalgebra::{DMatrix, DVector};

use super::{
    moments::Moments,
    patterns::{Conditional, group, padded_row},
};
use crate::{
    Result,
    data::Table,
    dense::add_scaled,
    ensure,
    error::try_filled,
    gibbs::{Sampler, pace::Watched},
    random::{Rng, cholesky, gamma, normal, stream},
    run::Control,
    simd::Simd,
};

const ROWS_AT_ONCE: usize = 256;
/// Cells are drawn pattern by pattern within so many rows, which stay in the cache.
const ROWS_A_GROUPING: usize = 1 << 15;

/// A pattern after rotation.
#[derive(Default)]
struct Rotated {
    missing: Vec<usize>,
    /// Padded rows, one after another.
    rows: Vec<f64>,
    n_zero_rows: usize,
}

impl Rotated {
    /// Rotates all but a triangle of the rows into zeros, if that is more than `least` of them.
    fn compress(&mut self, missing: &[usize], width: usize, least: usize) {
        let n_observed = width - missing.len();
        if self.rows.len() > (n_observed + least) * width {
            let observed: Vec<usize> = (0..width).filter(|j| !missing.contains(j)).collect();
            self.n_zero_rows += self.rows.len() / width - n_observed;
            self.rows = triangulate(&self.rows, width, &observed);
        }
    }

    /// Adds, for each missing column j, its products with the observed columns to column j of
    /// `half`, and half of its products with the missing ones.
    #[inline(always)]
    fn add_products(
        &self,
        rng: &mut Rng,
        given: &Conditional,
        cells: &mut [f64],
        half: &mut DMatrix<f64>,
    ) {
        let (width, half) = (half.nrows(), half.as_mut_slice());
        let add_among_missing = |half: &mut [f64], cells: &[f64]| {
            for (a, (&j, cell)) in self.missing.iter().zip(cells).enumerate() {
                let column = &mut half[j * width..][..width];
                self.missing[..a].iter().zip(cells).for_each(|(&k, c)| column[k] += cell * c);
                column[j] += 0.5 * cell * cell;
            }
        };
        let root = given.among(&self.missing);
        for row in self.rows.chunks_exact(width) {
            given.pull(&self.missing, row, cells);
            root.draw(rng, cells);
            for (&j, &cell) in self.missing.iter().zip(&*cells) {
                add_scaled(&mut half[j * width..][..width], cell, row);
            }
            add_among_missing(half, cells);
        }
        // Bartlett's decomposition of the noise in the rows of zeros.
        for k in 0..self.n_zero_rows.min(cells.len()) {
            cells[..k].fill(0.0);
            cells[k] = (2.0 * gamma(rng, 0.5 * (self.n_zero_rows - k) as f64)).sqrt();
            cells[k + 1..].fill_with(|| normal(rng));
            root.unwhiten(cells, || 0.0);
            add_among_missing(half, cells);
        }
    }
}

/// As many rows as there are observed columns, with the same cross-products as `rows`.
fn triangulate(rows: &[f64], width: usize, observed: &[usize]) -> Vec<f64> {
    // The ones go first: no reflection then turns on the sign of a rounding error in a mean.
    let column = |k: usize| observed[(k + observed.len() - 1) % observed.len()];
    let tall =
        DMatrix::from_fn(rows.len() / width, observed.len(), |i, k| rows[i * width + column(k)]);
    let triangle = tall.qr().unpack_r();
    let mut rotated = vec![0.0; observed.len() * width];
    for (i, row) in rotated.chunks_exact_mut(width).enumerate() {
        (i..observed.len()).for_each(|k| row[column(k)] = triangle[(i, k)]);
    }
    rotated
}

/// A table, reduced to what the sampler needs.
pub struct Incomplete {
    patterns: Vec<Rotated>,
    /// The cross-products of the padded rows.
    observed: DMatrix<f64>,
}

impl Incomplete {
    pub fn new(table: Table, control: &Control) -> Result<Self> {
        ensure!(table.n_rows() > 0 && table.n_columns() > 0, "the table is empty");
        let width = table.n_columns() + 1;
        let mut data = Self { patterns: Vec::new(), observed: DMatrix::zeros(width, width) };
        let patterns =
            group(table, 0..table.n_rows(), control, |it: &mut Rotated, missing, row| {
                it.rows.extend(padded_row(table, row));
                it.compress(missing, width, ROWS_AT_ONCE);
            })?;
        for (missing, mut rotated) in patterns {
            control.check()?;
            rotated.compress(&missing, width, 0);
            rotated.missing = missing;
            for row in rotated.rows.chunks_exact(width) {
                let columns = data.observed.as_mut_slice().chunks_exact_mut(width);
                columns.zip(row).for_each(|(column, &cell)| add_scaled(column, cell, row));
            }
            if !rotated.missing.is_empty() {
                data.patterns.push(rotated);
            }
        }
        Ok(data)
    }
}

/// A draw is the covariance, then the mean.
pub struct Augmentation<'a> {
    data: &'a Incomplete,
    moments: Moments,
}

impl<'a> Augmentation<'a> {
    pub fn new(data: &'a Incomplete) -> Self {
        Self { data, moments: Moments::standard(data.observed.nrows() - 1) }
    }

    /// The cross-products of a newly completed table.
    #[inline(always)]
    fn complete(&self, rng: &mut Rng, control: &Control) -> Result<DMatrix<f64>> {
        let width = self.data.observed.nrows();
        let given = Conditional::new(&self.moments.mean, &self.moments.covariance.precision);
        let (mut half, mut cells) = (DMatrix::zeros(width, width), vec![0.0; width]);
        for pattern in &self.data.patterns {
            control.check()?;
            pattern.add_products(rng, &given, &mut cells[..pattern.missing.len()], &mut half);
        }
        Ok(half.transpose() + half + &self.data.observed)
    }
}

impl Sampler for Augmentation<'_> {
    type Value = f64;

    fn width(&self) -> usize {
        self.data.observed.nrows() * self.moments.mean.len()
    }

    fn step(&mut self, rng: &mut Rng, control: &Control) -> Result<()> {
        let products = Simd::best().vectorise(
            #[inline(always)]
            || self.complete(rng, control),
        )?;
        self.moments.update(rng, &products)
    }

    fn write(&self, draw: &mut [f64]) {
        let (covariance, mean) = draw.split_at_mut(self.moments.covariance.matrix.len());
        covariance.copy_from_slice(self.moments.covariance.matrix.as_slice());
        mean.copy_from_slice(self.moments.mean.as_slice());
    }
}

impl Watched for Augmentation<'_> {
    fn watch(&self) -> Vec<f64> {
        let Moments { mean, covariance, .. } = &self.moments;
        let log_sds = covariance.matrix.map_diagonal(|variance| 0.5 * variance.ln());
        let n_rows = self.data.observed[(mean.len(), mean.len())];
        self.moments.watch(n_rows, mean.iter().chain(&log_sds).copied())
    }
}

/// One draw of the table's missing cells for each column of `parameters`, which is a draw of
/// [`Augmentation`]. Within a draw, the cells are in row-major order.
pub fn draw_cells(
    table: Table,
    parameters: Table,
    seed: u64,
    control: &Control,
) -> Result<Vec<f64>> {
    let dim = table.n_columns();
    ensure!(parameters.n_rows() == dim * (dim + 1), "the parameters do not fit the table");
    let (mut patterns, mut starts) = (Vec::new(), vec![0; table.n_rows() + 1]);
    for first in (0..table.n_rows()).step_by(ROWS_A_GROUPING) {
        let rows = first..table.n_rows().min(first + ROWS_A_GROUPING);
        patterns.extend(group(table, rows, control, |rows: &mut Vec<usize>, missing, row| {
            starts[row + 1] = missing.len();
            rows.push(row);
        })?);
    }
    patterns.retain(|(missing, _)| !missing.is_empty());
    (0..table.n_rows()).for_each(|row| starts[row + 1] += starts[row]);
    let n_cells = starts[table.n_rows()];

    let mut draws = try_filled(0.0, &[parameters.n_columns(), n_cells], "the imputed cells")?;
    control.map(draws.chunks_exact_mut(n_cells.max(1)).enumerate(), |(d, cells)| {
        let (covariance, mean) = parameters.column(d).split_at(dim * dim);
        let covariance = DMatrix::from_column_slice(dim, dim, covariance);
        let precision = cholesky(covariance, "a covariance draw")?.inverse();
        let given = Conditional::new(&DVector::from_column_slice(mean), &precision);
        let (rng, mut padded) = (&mut stream(seed, d as u64), vec![1.0; dim + 1]);
        for (missing, rows) in &patterns {
            control.check()?;
            let root = given.among(missing);
            for &row in rows {
                let cells = &mut cells[starts[row]..starts[row + 1]];
                padded.iter_mut().zip(0..dim).for_each(|(cell, j)| *cell = table.get(row, j));
                missing.iter().for_each(|&j| padded[j] = 0.0);
                given.pull(missing, &padded, cells);
                root.draw(rng, cells);
            }
        }
        Ok(())
    })?;
    Ok(draws)
}
