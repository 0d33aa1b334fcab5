//! The order in which columns enter the lasso's path (Efron, Hastie, Johnstone and Tibshirani 2004).

use super::factor::Factor;
use crate::{Result, data::Table, dense::add_scaled, ensure, run::Control};

/// The path ends where no inner product with the residuals is larger.
const NEGLIGIBLE: f64 = f32::EPSILON as f64;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Free,
    Active,
    /// The active columns determined it when its turn came.
    Aliased,
}

enum Event {
    Enters(usize),
    /// The active column at this position.
    Leaves(usize),
    End,
}

struct Path<'a> {
    gram: Table<'a>,
    factor: Factor<'a>,
    status: Vec<Status>,
    /// Each column's inner product with the residuals. The active ones have the size `level`.
    products: Vec<f64>,
    level: f64,
    /// Of the active columns.
    coefficients: Vec<f64>,
}

impl Path<'_> {
    /// Moves on to the next event. The column that `left` last cannot come straight back.
    fn advance(&mut self, left: Option<usize>) -> Event {
        let active = &self.factor.columns;
        let mut direction: Vec<f64> = active.iter().map(|&j| self.products[j].signum()).collect();
        self.factor.solve(&mut direction);
        let mut falls = vec![0.0; self.products.len()];
        active
            .iter()
            .zip(&direction)
            .for_each(|(&j, &d)| add_scaled(&mut falls, d, self.gram.column(j)));
        let (mut length, mut event) = (self.level, Event::End);
        for j in (0..falls.len()).filter(|&j| self.status[j] == Status::Free) {
            for sign in [1.0, -1.0] {
                let (product, closing) = (sign * self.products[j], 1.0 - sign * falls[j]);
                let meets = (self.level - product).max(0.0) / closing;
                if closing > 0.0 && meets < length && (left != Some(j) || product < 0.0) {
                    (length, event) = (meets, Event::Enters(j));
                }
            }
        }
        for (position, (coefficient, d)) in self.coefficients.iter().zip(&direction).enumerate() {
            if -coefficient / d > 0.0 && -coefficient / d < length {
                (length, event) = (-coefficient / d, Event::Leaves(position));
            }
        }
        add_scaled(&mut self.coefficients, length, &direction);
        add_scaled(&mut self.products, -length, &falls);
        self.level -= length;
        event
    }
}

/// The step at which each column is first used, from the columns' inner products with each other
/// and with the target, where the largest is about 1. One that is never used gets `n_steps`.
pub fn entry_steps(
    gram: Table,
    products: &[f64],
    n_steps: usize,
    control: &Control,
) -> Result<Vec<usize>> {
    ensure!(products.len() == gram.n_columns(), "each column needs its inner product");
    let mut path = Path {
        gram,
        factor: Factor::new(gram)?,
        status: vec![Status::Free; products.len()],
        products: products.to_vec(),
        level: products.iter().fold(0.0, |level, product| product.abs().max(level)),
        coefficients: Vec::new(),
    };
    let (mut entries, mut step, mut left) = (vec![n_steps; products.len()], 0, None);
    // Before any column is active, the first event is at the level itself.
    while step < n_steps {
        control.check()?;
        match path.advance(left.take()) {
            _ if path.level <= NEGLIGIBLE => break,
            Event::End => break,
            Event::Enters(j) if path.factor.push(j) => {
                (path.status[j], entries[j]) = (Status::Active, entries[j].min(step));
                path.coefficients.push(0.0);
                step += 1;
            }
            Event::Enters(j) => path.status[j] = Status::Aliased,
            Event::Leaves(position) => {
                let j = path.factor.columns[position];
                path.factor.remove(position);
                path.coefficients.remove(position);
                (path.status[j], left) = (Status::Free, Some(j));
                step += 1;
            }
        }
    }
    Ok(entries)
}
