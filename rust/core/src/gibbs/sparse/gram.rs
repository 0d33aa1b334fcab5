//! Cross-products of the predictors, computed a row at a time as they are first needed.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use crate::{
    Result,
    data::Table,
    dense::{add_scaled, dot},
    ensure,
    simd::Simd,
};

/// Past this many cached products, a row is computed each time that it enters the model.
const MOST_CACHED: usize = 1 << 25;
/// Two predictors may replace one another if their squared correlation exceeds this.
const ALIKE: f64 = 0.5;

/// One predictor's products with all the predictors, and the predictors that resemble it.
pub struct Row {
    pub products: Vec<f64>,
    /// Each similar predictor, with the running total of their weights. A pair's weight is the
    /// same from either side.
    similar: Vec<(usize, f64)>,
}

impl Row {
    pub fn total_similarity(&self) -> f64 {
        self.similar.last().map_or(0.0, |&(_, total)| total)
    }

    /// The similar predictor at `fraction` of the total weight.
    pub fn similar_at(&self, fraction: f64) -> Option<usize> {
        let target = fraction * self.total_similarity();
        let position = self.similar.partition_point(|&(_, total)| total < target);
        self.similar.get(position).map(|&(column, _)| column)
    }
}

/// A centred regression, shared by all the chains.
pub struct Gram<'a> {
    /// One column for each observation. Any observations with the data's cross-products will do.
    transposed: Table<'a>,
    pub squares: Vec<f64>,
    pub xy: Vec<f64>,
    pub yy: f64,
    /// The number of rows, less one for the intercept.
    pub dof: f64,
    rows: Vec<OnceLock<Arc<Row>>>,
    n_cached: AtomicUsize,
}

impl<'a> Gram<'a> {
    pub fn new(transposed: Table<'a>, y: &[f64], dof: f64) -> Result<Self> {
        ensure!(transposed.n_columns() == y.len(), "the rows differ in number");
        ensure!(dof > 1.0, "selection needs at least 3 rows");
        let p = transposed.n_rows();
        let (mut squares, mut xy) = (vec![0.0; p], vec![0.0; p]);
        for (i, &outcome) in y.iter().enumerate() {
            let x = transposed.column(i);
            add_scaled(&mut xy, outcome, x);
            squares.iter_mut().zip(x).for_each(|(square, x)| *square += x * x);
        }
        let rows = (0..p).map(|_| OnceLock::new()).collect();
        Ok(Self { transposed, squares, xy, yy: dot(y, y), dof, rows, n_cached: 0.into() })
    }

    pub fn n_predictors(&self) -> usize {
        self.xy.len()
    }

    pub fn row(&self, j: usize) -> Arc<Row> {
        if let Some(row) = self.rows[j].get() {
            return row.clone();
        }
        let row = Arc::new(self.compute(j));
        if self.n_cached.fetch_add(self.n_predictors(), Relaxed) < MOST_CACHED {
            self.rows[j].get_or_init(|| row.clone());
        }
        row
    }

    fn compute(&self, j: usize) -> Row {
        let mut products = vec![0.0; self.n_predictors()];
        Simd::best().vectorise(
            #[inline(always)]
            || {
                for i in 0..self.transposed.n_columns() {
                    let x = self.transposed.column(i);
                    add_scaled(&mut products, x[j], x);
                }
            },
        );
        let (mut similar, mut total) = (Vec::new(), 0.0);
        for (k, product) in products.iter().enumerate() {
            let shared = product * product / (self.squares[j] * self.squares[k]);
            if k != j && shared > ALIKE {
                total += (1.01 - shared).powi(-2);
                similar.push((k, total));
            }
        }
        Row { products, similar }
    }
}
