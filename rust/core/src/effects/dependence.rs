//! Partial dependence (Friedman 2001), computed leaf by leaf and not point by point.
//!
//! On a grid of two predictors a leaf covers a rectangle, where it adds its value times its share
//! of the background.

use std::{collections::HashMap, ops::Range};

use super::{Background, background::Shares};
use crate::{
    Result, ensure,
    error::try_filled,
    run::Control,
    simd::{Masks, Simd},
    split::Rule,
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

/// The points of an axis that reach a node.
#[derive(Clone, Copy, PartialEq)]
enum Points {
    All,
    None,
    /// Those whose flag is set, in the run of flags that starts here.
    Flagged(usize),
}

struct Rectangle {
    leaf: usize,
    share: f64,
    sides: [Points; 2],
}

/// The leaves of the shapes met so far.
#[derive(Default)]
struct Rectangles {
    all: Vec<Rectangle>,
    flags: Vec<bool>,
    pending: Vec<[Points; 2]>,
}

impl Rectangles {
    /// Adds a shape's leaves, and returns their range.
    fn push(&mut self, nodes: &[Node], axes: [Axis; 2], shares: &[f64]) -> Range<usize> {
        let start = self.all.len();
        self.pending.push([Points::All; 2]);
        for node in nodes {
            let Some(sides) = self.pending.pop() else { break };
            match node {
                &Node::Leaf { index } => {
                    let (leaf, share) = (index as usize, shares[index as usize]);
                    if share > 0.0 && !sides.contains(&Points::None) {
                        self.all.push(Rectangle { leaf, share, sides });
                    }
                }
                Node::Split { rule, .. } => {
                    let (mut left, mut right) = (sides, sides);
                    if let Some(i) = axes.iter().position(|axis| axis.column == rule.column) {
                        [left[i], right[i]] = self.divide(sides[i], axes[i].grid, rule);
                    }
                    self.pending.extend([right, left]);
                }
            }
        }
        start..self.all.len()
    }

    fn divide(&mut self, points: Points, grid: &[f64], rule: &Rule) -> [Points; 2] {
        let (start, size) = (self.flags.len(), grid.len());
        match points {
            Points::None => return [Points::None; 2],
            Points::All => self.flags.resize(start + size, true),
            Points::Flagged(parent) => self.flags.extend_from_within(parent..parent + size),
        }
        self.flags.extend_from_within(start..);
        let (left, right) = self.flags[start..].split_at_mut(size);
        left.iter_mut().zip(grid).for_each(|(left, &value)| *left &= rule.goes_left(value));
        right.iter_mut().zip(&*left).for_each(|(right, left)| *right &= !left);
        let occupied = [left, right].map(|side| side.iter().fold(false, |any, &flag| any | flag));
        if occupied == [true; 2] {
            return [Points::Flagged(start), Points::Flagged(start + size)];
        }
        self.flags.truncate(start);
        occupied.map(|any| if any { points } else { Points::None })
    }

    /// Adds `value` over a rectangle: to `cells`, or to `margin` if it spans an axis.
    #[inline(always)]
    fn paint(
        &self,
        sides: [Points; 2],
        value: f64,
        [height, width]: [usize; 2],
        cells: &mut [f64],
        margin: &mut [f64],
    ) {
        let flags = |start: usize, size: usize| &self.flags[start..start + size];
        match sides {
            [Points::Flagged(rows), Points::Flagged(columns)] => {
                for (line, &inside) in cells.chunks_exact_mut(width).zip(flags(rows, height)) {
                    if inside {
                        add_where(line, flags(columns, width), value);
                    }
                }
            }
            [Points::Flagged(rows), _] => add_where(&mut margin[1..], flags(rows, height), value),
            [_, Points::Flagged(columns)] => {
                add_where(&mut margin[1 + height..], flags(columns, width), value)
            }
            _ => margin[0] += value,
        }
    }
}

#[inline(always)]
fn add_where(out: &mut [f64], points: &[bool], value: f64) {
    out.iter_mut().zip(points).for_each(|(out, &inside)| *out += f64::from(inside) * value);
}

/// Adds up trees' dependence on two axes.
pub(super) struct Surface<'a> {
    axes: [Axis<'a>; 2],
    shares: &'a Shares<'a>,
    masks: Masks,
    known: HashMap<u32, Range<usize>>,
    rectangles: Rectangles,
}

impl<'a> Surface<'a> {
    pub fn new(axes: [Axis<'a>; 2], shares: &'a Shares<'a>) -> Result<Self> {
        ensure!(axes[0].column != axes[1].column, "the two predictors must differ");
        ensure!(axes.iter().all(|axis| !axis.grid.is_empty()), "a grid needs at least one point");
        Ok(Self {
            axes,
            shares,
            masks: shares.masks(),
            known: HashMap::new(),
            rectangles: Rectangles::default(),
        })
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
            control.check()?;
            let range = self.known.entry(tree.shape).or_insert_with(|| {
                let shares =
                    self.shares.of_leaves(&mut self.masks, &tree, axes.map(|axis| axis.column));
                self.rectangles.push(tree.nodes, axes, &shares)
            });
            let (rectangles, dim) = (&self.rectangles, tree.values.len() / tree.n_leaves());
            let parts = out
                .chunks_exact_mut(height * width)
                .zip(margins.chunks_exact_mut(1 + height + width));
            Simd::best().vectorise(
                #[inline(always)]
                || {
                    for (d, (cells, margin)) in parts.enumerate() {
                        for &Rectangle { leaf, share, sides } in &rectangles.all[range.clone()] {
                            let value = share * tree.values[leaf * dim + d];
                            rectangles.paint(sides, value, [height, width], cells, margin);
                        }
                    }
                },
            );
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
    let shares = background.prepare(trees, &axes.map(|axis| axis.column), control)?;
    let mut surface = Surface::new(axes, &shares)?;
    let shape = [trees.n_draws(), trees.dim(), axes[0].grid.len(), axes[1].grid.len()];
    let mut out = try_filled(0.0, &shape, "the partial dependence")?;
    for (draw, out) in out.chunks_exact_mut(shape[1..].iter().product()).enumerate() {
        surface.sum(trees.draw(draw).take(n_trees), out, control)?;
    }
    Ok(out)
}
