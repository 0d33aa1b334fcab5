//! Draws of a forest, stored so that trees with the same splits share them.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::OnceLock,
};

use super::{Splits, abreast::Steps, one_row::Index};
use crate::{Error, Result, ensure, split::Rule};

/// A node in preorder: the left child of a split is the next node.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// `right` is the position of the right child within the tree.
    Split { rule: Rule, right: u32 },
    /// Leaves are numbered from 0, left to right.
    Leaf { index: u32 },
}

impl Node {
    /// The node as [`Ensemble::push_shape`] takes it.
    pub fn rule(&self) -> Option<Rule> {
        match self {
            Self::Split { rule, .. } => Some(rule.clone()),
            Self::Leaf { .. } => None,
        }
    }
}

/// One stored tree: its nodes, and `dim` values for each leaf.
#[derive(Clone, Copy, Debug)]
pub struct Tree<'a> {
    /// Trees of one ensemble that have the same `shape` have the same nodes.
    pub shape: u32,
    pub nodes: &'a [Node],
    pub values: &'a [f64],
}

impl Tree<'_> {
    pub fn n_leaves(&self) -> usize {
        self.nodes.len().div_ceil(2)
    }

    /// The leaf of the row whose predictor in each column is `value(column)`.
    #[inline]
    pub fn leaf_of(&self, value: impl Fn(usize) -> f64) -> usize {
        let mut position = 0;
        loop {
            position = match &self.nodes[position] {
                Node::Leaf { index } => return *index as usize,
                Node::Split { rule, .. } if rule.goes_left(value(rule.column as usize)) => {
                    position + 1
                }
                Node::Split { right, .. } => *right as usize,
            }
        }
    }
}

/// Another layout of the shapes, built on first use. It never makes two ensembles differ.
#[derive(Clone, Debug)]
pub(super) struct Derived<T>(OnceLock<T>);

impl<T> Derived<T> {
    fn new() -> Self {
        Self(OnceLock::new())
    }

    #[inline]
    pub fn get_or_init(&self, build: impl FnOnce() -> T) -> &T {
        self.0.get_or_init(build)
    }
}

impl<T> PartialEq for Derived<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// Draws of `n_trees` trees whose leaves hold `dim` values. A boosted model is a single draw.
#[derive(Clone, Debug, PartialEq)]
pub struct Ensemble {
    n_columns: usize,
    n_trees: usize,
    dim: usize,
    nodes: Vec<Node>,
    /// Where each shape starts in `nodes`, and where the last one ends.
    shape_starts: Vec<usize>,
    /// The shape of each tree, draw by draw.
    shapes: Vec<u32>,
    values: Vec<f64>,
    /// Where each draw starts in `values`.
    draw_starts: Vec<usize>,
    pub(super) index: Derived<Index>,
    pub(super) steps: Derived<Steps>,
    pub(super) splits: Derived<Splits>,
}

impl Ensemble {
    pub fn new(n_columns: usize, n_trees: usize, dim: usize) -> Result<Self> {
        ensure!(n_trees > 0 && dim > 0, "a forest needs at least one tree and one value per leaf");
        Ok(Self {
            n_columns,
            n_trees,
            dim,
            nodes: Vec::new(),
            shape_starts: vec![0],
            shapes: Vec::new(),
            values: Vec::new(),
            draw_starts: Vec::new(),
            index: Derived::new(),
            steps: Derived::new(),
            splits: Derived::new(),
        })
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    pub fn n_trees(&self) -> usize {
        self.n_trees
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    /// The number of complete draws.
    pub fn n_draws(&self) -> usize {
        self.shapes.len() / self.n_trees
    }

    /// The mean number of nodes in a tree, rounded up.
    pub fn mean_nodes(&self) -> usize {
        (2 * self.values.len() / self.dim - self.shapes.len()).div_ceil(self.shapes.len().max(1))
    }

    pub fn n_shapes(&self) -> usize {
        self.shape_starts.len() - 1
    }

    /// Stores the shape that `preorder` starts with, where `None` is a leaf, and returns its number.
    pub fn push_shape(&mut self, preorder: impl IntoIterator<Item = Option<Rule>>) -> Result<u32> {
        let start = self.shape_starts[self.n_shapes()];
        self.nodes.truncate(start);
        self.index = Derived::new();
        // Splits that still lack a right child form a stack, linked through their `right` fields.
        let (mut open, mut n_leaves) = (u32::MAX, 0);
        for rule in preorder {
            let position = (self.nodes.len() - start) as u32;
            if let Some(rule) = rule {
                let column = rule.column;
                ensure!(
                    (column as usize) < self.n_columns,
                    "a tree splits on unknown column {column}"
                );
                self.nodes.push(Node::Split { rule, right: open });
                open = position;
                continue;
            }
            self.nodes.push(Node::Leaf { index: n_leaves });
            n_leaves += 1;
            if open == u32::MAX {
                self.shape_starts.push(self.nodes.len());
                return Ok(self.n_shapes() as u32 - 1);
            }
            if let Node::Split { right, .. } = &mut self.nodes[start + open as usize] {
                open = std::mem::replace(right, position + 1);
            }
        }
        Err(Error::Invalid("a tree ends before its last leaf".into()))
    }

    /// Appends a tree, given its leaves' values left to right. Each `n_trees` trees make a draw.
    pub fn push_tree(&mut self, shape: u32, values: &[f64]) -> Result<()> {
        ensure!(
            self.n_values(shape)? == values.len(),
            "a tree has the wrong number of leaf values"
        );
        if self.shapes.len().is_multiple_of(self.n_trees) {
            self.draw_starts.push(self.values.len());
        }
        (self.steps, self.splits) = (Derived::new(), Derived::new());
        self.shapes.push(shape);
        self.values.extend_from_slice(values);
        Ok(())
    }

    /// How many values a tree of this shape holds.
    pub(super) fn n_values(&self, shape: u32) -> Result<usize> {
        ensure!((shape as usize) < self.n_shapes(), "a tree has unknown shape {shape}");
        Ok(self.shape(shape).len().div_ceil(2).saturating_mul(self.dim))
    }

    #[inline]
    pub fn shape(&self, shape: u32) -> &[Node] {
        &self.nodes[self.shape_starts[shape as usize]..self.shape_starts[shape as usize + 1]]
    }

    /// The shapes of one draw's trees, and the values from its first on.
    #[inline]
    pub(super) fn shapes_and_values(&self, draw: usize) -> (&[u32], &[f64]) {
        (
            &self.shapes[draw * self.n_trees..][..self.n_trees],
            &self.values[self.draw_starts[draw]..],
        )
    }

    /// The trees of one draw, in order.
    #[inline]
    pub fn draw(&self, draw: usize) -> impl Iterator<Item = Tree<'_>> {
        let (shapes, mut rest) = self.shapes_and_values(draw);
        shapes.iter().map(move |&shape| {
            let nodes = self.shape(shape);
            let values;
            (values, rest) = rest.split_at(nodes.len().div_ceil(2) * self.dim);
            Tree { shape, nodes, values }
        })
    }

    /// A copy of some draws, in the order given.
    pub fn select(&self, draws: &[usize]) -> Result<Self> {
        let mut chosen = Self::new(self.n_columns, self.n_trees, self.dim)?;
        let mut copies = HashMap::new();
        for &draw in draws {
            ensure!(draw < self.n_draws(), "there is no draw {draw} among {}", self.n_draws());
            for tree in self.draw(draw) {
                let shape = match copies.entry(tree.shape) {
                    Entry::Occupied(copy) => *copy.get(),
                    Entry::Vacant(slot) => {
                        *slot.insert(chosen.push_shape(tree.nodes.iter().map(Node::rule))?)
                    }
                };
                chosen.push_tree(shape, tree.values)?;
            }
        }
        Ok(chosen)
    }

    /// Draw by draw, the trees of all `parts`, each with only one of its leaves' values.
    pub fn side_by_side(parts: &[(&Self, usize)]) -> Result<Self> {
        let Some((first, _)) = parts.first() else { return Self::new(0, 0, 1) };
        let alike =
            |(part, value): &(&Self, usize)| part.n_draws() == first.n_draws() && *value < part.dim;
        ensure!(parts.iter().all(alike), "forests side by side need the same number of draws");
        let mut all =
            Self::new(first.n_columns, parts.iter().map(|(part, _)| part.n_trees).sum(), 1)?;
        let mut first_shapes = Vec::new();
        for (part, _) in parts {
            first_shapes.push(all.n_shapes() as u32);
            for shape in 0..part.n_shapes() as u32 {
                all.push_shape(part.shape(shape).iter().map(Node::rule))?;
            }
        }
        for draw in 0..first.n_draws() {
            for (&(part, value), first_shape) in parts.iter().zip(&first_shapes) {
                for tree in part.draw(draw) {
                    let values: Vec<f64> =
                        tree.values[value..].iter().step_by(part.dim).copied().collect();
                    all.push_tree(first_shape + tree.shape, &values)?;
                }
            }
        }
        Ok(all)
    }

    /// The draws of several ensembles, one after another.
    pub fn concatenate(parts: &[&Self]) -> Result<Self> {
        let first =
            parts.first().ok_or_else(|| Error::Invalid("there is no forest to join".into()))?;
        let mut all = Self::new(first.n_columns, first.n_trees, first.dim)?;
        all.nodes.reserve_exact(parts.iter().map(|part| part.nodes.len()).sum());
        all.values.reserve_exact(parts.iter().map(|part| part.values.len()).sum());
        parts.iter().try_for_each(|part| all.append(part))?;
        Ok(all)
    }

    fn append(&mut self, other: &Self) -> Result<()> {
        ensure!(
            (self.n_columns, self.n_trees, self.dim) == (other.n_columns, other.n_trees, other.dim),
            "forests that differ in columns, trees or leaf size cannot be joined"
        );
        let (n_nodes, n_shapes, n_values) =
            (self.nodes.len(), self.n_shapes() as u32, self.values.len());
        self.shape_starts.extend(other.shape_starts[1..].iter().map(|start| start + n_nodes));
        self.shapes.extend(other.shapes.iter().map(|shape| shape + n_shapes));
        self.draw_starts.extend(other.draw_starts.iter().map(|start| start + n_values));
        self.nodes.extend_from_slice(&other.nodes);
        self.values.extend_from_slice(&other.values);
        Ok(())
    }
}
