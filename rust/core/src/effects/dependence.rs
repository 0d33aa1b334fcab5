//! Partial dependence (Friedman 2001), computed leaf by leaf and not point by point.
//!
//! On a grid of two predictors a leaf covers a rectangle, where it adds its value times its share
//! of the background.

use std::{collections::HashMap, ops::Range};

use super::Background;
use crate::{
    Result, ensure,
    error::try_filled,
    run::Control,
    simd::Simd,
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

/// The leaves of some shapes.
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
        let mut sides = [Points::All; 2];
        for node in nodes {
            match node {
                &Node::Leaf { index } => {
                    let (leaf, share) = (index as usize, shares[index as usize]);
                    if share > 0.0 && !sides.contains(&Points::None) {
                        self.all.push(Rectangle { leaf, share, sides });
                    }
                    sides = self.pending.pop().unwrap_or(sides);
                }
                Node::Split { rule, .. } => {
                    let [left, right] = if rule.column == axes[0].column {
                        self.divide(sides[0], axes[0].grid, rule).map(|part| [part, sides[1]])
                    } else if rule.column == axes[1].column {
                        self.divide(sides[1], axes[1].grid, rule).map(|part| [sides[0], part])
                    } else {
                        [sides; 2]
                    };
                    self.pending.push(right);
                    sides = left;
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
        Simd::best().vectorise(
            #[inline(always)]
            || left.iter_mut().zip(grid).for_each(|(left, &value)| *left &= rule.goes_left(value)),
        );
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
    /// Each shape's rectangles.
    known: HashMap<u32, Range<usize>>,
    rectangles: Rectangles,
}

impl<'a> Surface<'a> {
    /// Prepares for trees that have any of `shapes`, which may repeat.
    pub fn new(
        trees: &Ensemble,
        shapes: impl Iterator<Item = u32>,
        axes: [Axis<'a>; 2],
        background: Background,
        control: &Control,
    ) -> Result<Self> {
        ensure!(axes[0].column != axes[1].column, "the two predictors must differ");
        ensure!(axes.iter().all(|axis| !axis.grid.is_empty()), "a grid needs at least one point");
        let mut known = HashMap::new();
        let shapes: Vec<_> = shapes.filter(|&shape| known.insert(shape, 0..0).is_none()).collect();
        let shares = background.shares(trees, &shapes, axes.map(|axis| axis.column), control)?;
        let (mut rectangles, mut first) = (Rectangles::default(), 0);
        for shape in shapes {
            control.check()?;
            let nodes = trees.shape(shape);
            known.insert(shape, rectangles.push(nodes, axes, &shares[first..]));
            first += nodes.len().div_ceil(2);
        }
        Ok(Self { axes, known, rectangles })
    }

    /// Overwrites `out`, which is (leaf value, first axis, second axis), with the sum of `trees`.
    pub fn sum<'t>(
        &self,
        trees: impl Iterator<Item = Tree<'t>>,
        out: &mut [f64],
        control: &Control,
    ) -> Result<()> {
        let [height, width] = self.axes.map(|axis| axis.grid.len());
        // For each leaf value: a constant, then the parts that depend on one axis alone.
        let mut margins = vec![0.0; out.len() / (height * width) * (1 + height + width)];
        out.fill(0.0);
        for tree in trees {
            control.check()?;
            let range = &self.known[&tree.shape];
            let (rectangles, dim) = (&self.rectangles, tree.values.len() / tree.n_leaves());
            let parts = out
                .chunks_exact_mut(height * width)
                .zip(margins.chunks_exact_mut(1 + height + width));
            Simd::best().vectorise(
                #[inline(always)]
                || {
                    for (d, (cells, margin)) in parts.enumerate() {
                        for alike in
                            rectangles.all[range.clone()].chunk_by(|a, b| a.sides == b.sides)
                        {
                            let value = alike
                                .iter()
                                .map(|it| it.share * tree.values[it.leaf * dim + d])
                                .sum();
                            rectangles.paint(alike[0].sides, value, [height, width], cells, margin);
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
    background.check(trees)?;
    let shape = [trees.n_draws(), trees.dim(), axes[0].grid.len(), axes[1].grid.len()];
    let mut out = try_filled(0.0, &shape, "the partial dependence")?;
    let mut is_used = vec![false; trees.n_shapes()];
    for draw in 0..trees.n_draws() {
        control.check()?;
        trees.draw(draw).take(n_trees).for_each(|tree| is_used[tree.shape as usize] = true);
    }
    let shapes = (0..trees.n_shapes() as u32).filter(|&shape| is_used[shape as usize]);
    let surface = Surface::new(trees, shapes, axes, background, control)?;
    for (draw, out) in out.chunks_exact_mut(shape[1..].iter().product()).enumerate() {
        surface.sum(trees.draw(draw).take(n_trees), out, control)?;
    }
    Ok(out)
}
