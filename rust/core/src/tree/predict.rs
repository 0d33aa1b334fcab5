//! Predicting from stored trees.
//!
//! Rows go a block at a time. Each leaf's rows are a bit mask, which lasts for as long as successive
//! draws keep the tree's shape, so most of the work is masked addition.

use std::ops::Range;

use super::{Ensemble, Node};
use crate::{
    Result,
    data::{Strided, Table},
    ensure,
    error::try_filled,
    run::Control,
    simd::{Halves, Mask, Masks, Simd},
    split::{ROW_BLOCK, Rule},
};

const ROWS_PER_TASK: usize = 1024;
const DRAWS_PER_TASK: usize = 128;
/// So many trees' masks stay in the cache together.
const TREES_PER_GROUP: usize = 256;
/// Fewer rows than this go one by one.
const FEW_ROWS: usize = 32;

/// Sends a block of rows down trees.
pub(crate) struct Router<'a> {
    table: Strided<'a>,
    rows: Range<usize>,
    /// Padded copies of the columns that splits have asked for.
    columns: Vec<Vec<f64>>,
    pending: Vec<Mask>,
    pub masks: Masks,
}

impl<'a> Router<'a> {
    pub fn new(table: impl Into<Strided<'a>>, rows: Range<usize>) -> Self {
        let table = table.into();
        let (columns, masks) =
            (vec![Vec::new(); table.n_columns()], Masks::new(Simd::best(), rows.len()));
        Self { table, rows, columns, pending: Vec::new(), masks }
    }

    pub fn n_padded(&self) -> usize {
        self.rows.len().next_multiple_of(ROW_BLOCK)
    }

    /// Divides a set of rows by a rule.
    #[inline]
    pub fn split(&mut self, rows: Mask, rule: &Rule) -> Halves {
        let (column, n_padded) = (rule.column as usize, self.n_padded());
        let values = &mut self.columns[column];
        if values.is_empty() {
            self.table.read(self.rows.clone(), column, values);
            values.resize(n_padded, 0.0);
        }
        self.masks.split_values(rows, values, rule)
    }

    /// Replaces `leaves` with the rows of each leaf of a shape.
    pub fn route(&mut self, nodes: &[Node], leaves: &mut Vec<Mask>) {
        leaves.drain(..).for_each(|mask| self.masks.release(mask));
        let mut here = Masks::ALL;
        for node in nodes {
            let Node::Split { rule, .. } = node else {
                leaves.push(here);
                here = self.pending.pop().unwrap_or(Masks::ALL);
                continue;
            };
            let halves = self.split(here, rule);
            self.masks.release(here);
            self.pending.push(halves.right);
            here = halves.left;
        }
    }
}

/// Some rows of some draws, and where each draw's results go.
pub(super) struct Task<'a, T> {
    pub rows: Range<usize>,
    pub first_draw: usize,
    pub out: Vec<&'a mut [T]>,
}

/// Divides a (draw, row, `width`) buffer into independent tasks.
pub(super) fn tasks<T>(out: &mut [T], n_rows: usize, width: usize) -> Vec<Task<'_, T>> {
    let mut tasks = Vec::new();
    let per_draw = (n_rows * width).max(1);
    for (group, draws) in out.chunks_mut(per_draw * DRAWS_PER_TASK).enumerate() {
        let first = tasks.len();
        tasks.extend((0..n_rows).step_by(ROWS_PER_TASK).map(|start| Task {
            rows: start..n_rows.min(start + ROWS_PER_TASK),
            first_draw: group * DRAWS_PER_TASK,
            out: Vec::new(),
        }));
        for draw in draws.chunks_mut(per_draw) {
            let blocks = draw.chunks_mut(ROWS_PER_TASK * width);
            tasks[first..].iter_mut().zip(blocks).for_each(|(task, block)| task.out.push(block));
        }
    }
    tasks
}

impl Ensemble {
    pub(crate) fn check_table<'a>(&self, table: impl Into<Strided<'a>>) -> Result<()> {
        let (found, expected) = (table.into().n_columns(), self.n_columns());
        ensure!(
            found == expected,
            "X has {found} columns, but the trees were fitted on {expected}"
        );
        Ok(())
    }

    /// The sum of each draw's trees, as (draw, row, `dim`).
    pub fn predict(&self, table: Table, control: &Control) -> Result<Vec<f64>> {
        self.check_table(table)?;
        let mut out =
            try_filled(0.0, &[self.n_draws(), table.n_rows(), self.dim()], "the predictions")?;
        let (n_rows, dim) = (table.n_rows(), self.dim());
        if n_rows >= FEW_ROWS {
            control.map(tasks(&mut out, n_rows, dim), |task| {
                self.add_by_masks(table, task, control)
            })?;
            return Ok(out);
        }
        for row in (0..n_rows).filter(|_| self.n_draws() > 0) {
            let values: Vec<_> =
                (0..table.n_columns()).map(|column| table.get(row, column)).collect();
            let draws = out[row * dim..].chunks_mut(n_rows * dim);
            for (out, sums) in draws.zip(self.predict_row(&values, control)?.chunks(dim)) {
                out[..dim].copy_from_slice(sums);
            }
        }
        Ok(out)
    }

    fn add_by_masks(&self, table: Table, mut task: Task<f64>, control: &Control) -> Result<()> {
        let (dim, mut router) = (self.dim(), Router::new(table, task.rows));
        let mut draws: Vec<_> =
            (task.first_draw..).take(task.out.len()).map(|d| self.draw(d)).collect();
        let mut routed = vec![(u32::MAX, Vec::new()); TREES_PER_GROUP.min(self.n_trees())];
        let (mut terms, mut sums) = (vec![Vec::new(); dim], vec![0.0; router.n_padded()]);
        for _ in 0..self.n_trees().div_ceil(TREES_PER_GROUP) {
            for (trees, out) in draws.iter_mut().zip(&mut task.out) {
                control.check()?;
                for ((shape, leaves), tree) in routed.iter_mut().zip(trees) {
                    if std::mem::replace(shape, tree.shape) != tree.shape {
                        router.route(tree.nodes, leaves);
                    }
                    for (k, terms) in terms.iter_mut().enumerate() {
                        terms.extend(
                            leaves.iter().enumerate().map(|(i, &m)| (m, tree.values[i * dim + k])),
                        );
                    }
                }
                for (k, terms) in terms.iter_mut().enumerate() {
                    sums.iter_mut().zip(out.chunks_exact(dim)).for_each(|(sum, row)| *sum = row[k]);
                    router.masks.add_to(&mut sums, terms);
                    sums.iter().zip(out.chunks_exact_mut(dim)).for_each(|(sum, row)| row[k] = *sum);
                    terms.clear();
                }
            }
        }
        Ok(())
    }

    /// One draw whose prediction is the mean of all the draws: a tree for each distinct shape.
    pub fn averaged(&self) -> Result<Self> {
        let mut starts = vec![usize::MAX; self.n_shapes()];
        let (mut used, mut values) = (Vec::new(), Vec::new());
        for tree in (0..self.n_draws()).flat_map(|draw| self.draw(draw)) {
            let start = &mut starts[tree.shape as usize];
            if *start == usize::MAX {
                *start = values.len();
                values.resize(*start + tree.values.len(), 0.0);
                used.push((tree.nodes, *start..values.len()));
            }
            values[*start..].iter_mut().zip(tree.values).for_each(|(sum, value)| *sum += value);
        }
        values.iter_mut().for_each(|value| *value /= self.n_draws() as f64);
        let mut mean = Self::new(self.n_columns(), used.len(), self.dim())?;
        for (nodes, range) in used {
            let shape = mean.push_shape(nodes.iter().map(Node::rule))?;
            mean.push_tree(shape, &values[range])?;
        }
        Ok(mean)
    }
}
