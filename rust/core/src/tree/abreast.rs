//! Walking several rows down a large tree together, with no branch on where each goes.

use std::{array::from_fn, hint::select_unpredictable, ops::Range};

use super::{Ensemble, Node, Tree};
use crate::{
    data::Strided,
    split::{ROW_BLOCK, Rule, Test},
};

const ABREAST: usize = 8;
/// Branches cost little in a smaller tree.
const LEAST_NODES: usize = 63;

/// A node in a third of the space. A leaf sends every row right, to itself.
#[derive(Clone, Copy, Debug)]
struct Step {
    threshold: f64,
    /// Twice the column, plus one if missing values go left.
    source: u32,
    right: u32,
}

/// Each shape's steps; none if it is small, or splits on levels.
#[derive(Clone, Debug)]
pub(super) struct Steps(Vec<Box<[Step]>>);

impl Steps {
    fn new(ensemble: &Ensemble) -> Self {
        let step = |(node, position): (&Node, u32)| match *node {
            Node::Leaf { .. } => Some(Step { threshold: f64::NAN, source: 0, right: position }),
            Node::Split { ref rule, right } => {
                rule.as_threshold().map(|(threshold, source)| Step { threshold, source, right })
            }
        };
        let steps = |shape| {
            let nodes = Some(ensemble.shape(shape)).filter(|nodes| nodes.len() >= LEAST_NODES)?;
            nodes.iter().zip(0..).map(step).collect::<Option<Box<[Step]>>>()
        };
        Self(
            (0..ensemble.n_shapes() as u32).map(|shape| steps(shape).unwrap_or_default()).collect(),
        )
    }
}

impl Rule {
    /// The threshold, and twice the column plus one if missing values go left.
    pub(super) fn as_threshold(&self) -> Option<(f64, u32)> {
        let Test::AtMost(threshold) = self.test else { return None };
        Some((threshold, self.column.checked_mul(2)? + u32::from(self.missing_left)))
    }
}

impl Ensemble {
    #[inline]
    fn steps_for(&self, tree: Tree, n_rows: usize) -> &[Step] {
        match n_rows >= ABREAST && tree.nodes.len() >= LEAST_NODES {
            true => &self.steps.get_or_init(|| Steps::new(self)).0[tree.shape as usize],
            false => &[],
        }
    }

    /// Walking costs each row the tree's depth, and masks cost each block of rows all its nodes.
    #[inline]
    pub(crate) fn is_quicker_to_walk(&self, tree: Tree, n_rows: usize) -> bool {
        let per_block = if self.steps_for(tree, n_rows).is_empty() { 1 } else { 5 };
        let n_nodes = tree.nodes.len();
        n_rows * n_nodes.ilog2() as usize <= n_nodes * (2 + per_block * n_rows.div_ceil(ROW_BLOCK))
    }

    /// Adds to `sums` the values of a tree that has one in each leaf.
    #[inline]
    pub(crate) fn walk(&self, tree: Tree, table: Strided, rows: Range<usize>, sums: &mut [f64]) {
        if let steps @ [_, ..] = self.steps_for(tree, rows.len()) {
            return walk_abreast(tree, steps, table, rows, sums);
        }
        for (sum, row) in sums.iter_mut().zip(rows) {
            *sum += tree.values[tree.leaf_of(|column| table.get(row, column))];
        }
    }
}

fn walk_abreast(tree: Tree, steps: &[Step], table: Strided, rows: Range<usize>, sums: &mut [f64]) {
    for (sums, first) in sums.chunks_mut(ABREAST).zip(rows.clone().step_by(ABREAST)) {
        let rows: [usize; ABREAST] = from_fn(|lane| (first + lane).min(rows.end - 1));
        let (mut at, mut moved) = ([0_u32; ABREAST], 1);
        while moved != 0 {
            moved = 0;
            for (at, &row) in at.iter_mut().zip(&rows) {
                let Step { threshold, source, right } = steps[*at as usize];
                let value = table.get(row, source as usize / 2);
                let left = (value <= threshold) | (value.is_nan() & (source % 2 == 1));
                let next = select_unpredictable(left, *at + 1, right);
                moved |= next ^ std::mem::replace(at, next);
            }
        }
        for (sum, at) in sums.iter_mut().zip(at) {
            if let Node::Leaf { index } = tree.nodes[at as usize] {
                *sum += tree.values[index as usize];
            }
        }
    }
}
