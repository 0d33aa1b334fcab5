//! Partial dependence (Friedman 2001), computed leaf by leaf and not point by point.
//!
//! On a grid of two predictors a leaf covers a rectangle, where it adds its value times its share
//! of the background.

use std::collections::HashMap;

use smallvec::SmallVec;

use super::{Background, background::Shares};
use crate::{
    Result, ensure,
    error::try_filled,
    run::Control,
    tree::{Ensemble, Node, Tree},
};

/// A predictor, and the values that it is set to.
#[derive(Clone, Copy, Debug)]
pub struct Axis<'a> {
    pub column: u32,
    pub grid: &'a [f64],
}

impl Axis<'_> {
    /// The second axis of a single predictor's curve.
    pub const NONE: Self = Self { column: u32::MAX, grid: &[0.0] };
}

/// The points of an axis that reach a node; `None` if no split above it is on that axis.
type Points = Option<SmallVec<[bool; 128]>>;

struct Rectangle {
    leaf: usize,
    share: f64,
    sides: [Points; 2],
}

fn rectangles(tree: &Tree, axes: [Axis; 2], shares: &[f64]) -> Vec<Rectangle> {
    let (mut pending, mut found) = (vec![[None, None]], Vec::new());
    for node in tree.nodes {
        let Some(mut sides): Option<[Points; 2]> = pending.pop() else { break };
        match node {
            &Node::Leaf { index } => {
                let (leaf, share) = (index as usize, shares[index as usize]);
                if share > 0.0 && sides.iter().flatten().all(|points| points.contains(&true)) {
                    found.push(Rectangle { leaf, share, sides });
                }
            }
            Node::Split { rule, .. } => {
                let mut left = sides.clone();
                if let Some(i) = axes.iter().position(|axis| axis.column == rule.column) {
                    let all = || SmallVec::from_elem(true, axes[i].grid.len());
                    let halves = left[i]
                        .get_or_insert_with(all)
                        .iter_mut()
                        .zip(sides[i].get_or_insert_with(all));
                    for ((left, right), &value) in halves.zip(axes[i].grid) {
                        *left &= rule.goes_left(value);
                        *right &= !*left;
                    }
                }
                pending.extend([sides, left]);
            }
        }
    }
    found
}

fn add_where(out: &mut [f64], points: &[bool], value: f64) {
    out.iter_mut().zip(points).for_each(|(out, &inside)| *out += f64::from(inside) * value);
}

/// Adds up trees' dependence on two axes.
pub(super) struct Surface<'a> {
    axes: [Axis<'a>; 2],
    shares: Shares<'a>,
    known: HashMap<u32, Vec<Rectangle>>,
}

impl<'a> Surface<'a> {
    pub fn new(trees: &Ensemble, axes: [Axis<'a>; 2], background: Background<'a>) -> Result<Self> {
        ensure!(axes[0].column != axes[1].column, "the two predictors must differ");
        ensure!(axes.iter().all(|axis| !axis.grid.is_empty()), "a grid needs at least one point");
        Ok(Self { axes, shares: background.prepare(trees)?, known: HashMap::new() })
    }

    /// Overwrites `out`, which is (leaf value, first axis, second axis), with the sum of `trees`.
    pub fn sum<'t>(
        &mut self,
        trees: impl Iterator<Item = Tree<'t>>,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let (axes, [height, width]) = (self.axes, self.axes.map(|axis| axis.grid.len()));
        // For each leaf value: a constant, then the parts that depend on one axis alone.
        let mut margins = vec![0.0; out.len() / (height * width) * (1 + height + width)];
        out.fill(0.0);
        for tree in trees {
            let shape = self.known.entry(tree.shape).or_insert_with(|| {
                rectangles(&tree, axes, &self.shares.of_leaves(&tree, axes.map(|axis| axis.column)))
            });
            control.check()?;
            let dim = tree.values.len() / tree.n_leaves();
            let parts = out
                .chunks_exact_mut(height * width)
                .zip(margins.chunks_exact_mut(1 + height + width));
            for (d, (cells, margin)) in parts.enumerate() {
                for Rectangle { leaf, share, sides } in &*shape {
                    let value = share * tree.values[leaf * dim + d];
                    match sides {
                        [None, None] => margin[0] += value,
                        [Some(rows), None] => add_where(&mut margin[1..], rows, value),
                        [None, Some(columns)] => {
                            add_where(&mut margin[1 + height..], columns, value)
                        }
                        [Some(rows), Some(columns)] => {
                            let inside =
                                cells.chunks_exact_mut(width).zip(rows).filter(|line| *line.1);
                            inside.for_each(|(line, _)| add_where(line, columns, value));
                        }
                    }
                }
            }
        }
        for (cells, margin) in
            out.chunks_exact_mut(height * width).zip(margins.chunks_exact(1 + height + width))
        {
            for (line, first) in cells.chunks_exact_mut(width).zip(&margin[1..]) {
                let seconds = &margin[1 + height..];
                line.iter_mut()
                    .zip(seconds)
                    .for_each(|(cell, second)| *cell += margin[0] + first + second);
            }
        }
        Ok(())
    }
}

/// The dependence of each draw's first `n_trees` trees, as (draw, leaf value, first axis, second).
pub fn partial_dependence(
    trees: &Ensemble,
    n_trees: usize,
    axes: [Axis; 2],
    background: Background,
    control: &Control,
) -> Result<Vec<f64>> {
    let mut surface = Surface::new(trees, axes, background)?;
    let shape = [trees.n_draws(), trees.dim(), axes[0].grid.len(), axes[1].grid.len()];
    let mut out = try_filled(0.0, &shape, "the partial dependence")?;
    for (draw, out) in out.chunks_exact_mut(shape[1..].iter().product()).enumerate() {
        surface.sum(trees.draw(draw).take(n_trees), out, control)?;
    }
    Ok(out)
}
