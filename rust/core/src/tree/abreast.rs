//! Walking rows down the trees of a boosted model several at a time, with no branch on where each
//! goes. Values become integer keys first, which keeps the chain from one node to the next short.

use std::{array::from_fn, collections::HashMap, ops::Range};

use super::{Ensemble, Node, Tree};
use crate::{
    data::Strided,
    sort::{key_of, value_of},
    split::{ROW_BLOCK, Rule, Test},
};

/// So many rows go down one tree together, or one row down so many trees.
const ABREAST: usize = 8;
/// The source of a step that splits on levels. Its threshold is then the number of its rule.
const LEVELS: u32 = u32::MAX;

/// A row moves to `next`, or one further if its key exceeds the threshold. A leaf steps to itself.
#[derive(Clone, Copy, Debug, Default)]
struct Step {
    threshold: u64,
    source: u32,
    next: u32,
}

/// A column, and the key that its missing values take: the least or the greatest.
type Source = (u32, u64);

/// The trees of the first draw, each with one value in a leaf.
#[derive(Clone, Debug, Default)]
pub(super) struct Steps {
    steps: Vec<Step>,
    values: Vec<f64>,
    /// Each tree's first step, and its depth.
    roots: Vec<(u32, u32)>,
    sources: Vec<Source>,
    /// With the source of each, in which missing values have the greatest key.
    level_rules: Vec<(Rule, u32)>,
}

impl Steps {
    fn new(ensemble: &Ensemble) -> Self {
        let (mut all, mut numbers) = (Self::default(), HashMap::new());
        ensemble.draw(0).for_each(|tree| all.push(tree, &mut numbers));
        all
    }

    fn push(&mut self, tree: Tree, numbers: &mut HashMap<Source, u32>) {
        let root = self.steps.len() as u32;
        self.steps.resize(self.steps.len() + tree.nodes.len(), Step::default());
        self.values.resize(self.steps.len(), 0.0);
        let (mut pending, mut next, mut deepest) = (vec![(root, 0)], root + 1, 0);
        for node in tree.nodes {
            let Some((at, depth)) = pending.pop() else { break };
            deepest = deepest.max(depth);
            self.steps[at as usize] = match node {
                &Node::Leaf { index } => {
                    self.values[at as usize] = tree.values[index as usize];
                    Step { threshold: u64::MAX, source: 0, next: at }
                }
                Node::Split { rule, .. } => {
                    pending.extend([(next + 1, depth + 1), (next, depth + 1)]);
                    next += 2;
                    self.fork(rule, next - 2, numbers)
                }
            };
        }
        self.roots.push((root, deepest));
    }

    fn fork(&mut self, rule: &Rule, next: u32, numbers: &mut HashMap<Source, u32>) -> Step {
        let is_least = rule.missing_left && matches!(rule.test, Test::AtMost(_));
        let source = (rule.column, if is_least { 0 } else { u64::MAX });
        let source = *numbers.entry(source).or_insert_with(|| {
            self.sources.push(source);
            self.sources.len() as u32 - 1
        });
        if let Test::AtMost(threshold) = rule.test {
            return Step { threshold: key_of(threshold), source, next };
        }
        self.level_rules.push((rule.clone(), source));
        Step { threshold: self.level_rules.len() as u64 - 1, source: LEVELS, next }
    }

    /// The values of the leaves that are reached from `at` by the rows in those `lanes` of the keys.
    #[inline(always)]
    fn descend(
        &self,
        (mut at, depth): ([u32; ABREAST], u32),
        keys: &[[u64; ABREAST]],
        lane: impl Fn(usize) -> usize,
    ) -> [f64; ABREAST] {
        for level in 1..=depth {
            let before = at;
            for (i, at) in at.iter_mut().enumerate() {
                let Step { threshold, source, next } = self.steps[*at as usize];
                *at = next
                    + u32::from(match keys.get(source as usize) {
                        Some(keys) => keys[lane(i)] > threshold,
                        None => self.is_right_level(threshold as usize, keys, lane(i)),
                    });
            }
            if level % 2 == 0 && (0..ABREAST).fold(0, |moved, i| moved | (at[i] ^ before[i])) == 0 {
                break;
            }
        }
        from_fn(|i| self.values[at[i] as usize])
    }

    #[inline(always)]
    fn is_right_level(&self, number: usize, keys: &[[u64; ABREAST]], lane: usize) -> bool {
        let (rule, source) = &self.level_rules[number];
        !rule.goes_left(value_of(keys[*source as usize][lane]))
    }
}

/// Some rows, ready to go down the trees of a boosted model.
pub(crate) struct Walkers<'a> {
    steps: &'a Steps,
    /// (group of rows, source).
    keys: Vec<[u64; ABREAST]>,
}

impl<'a> Walkers<'a> {
    /// None if masks are quicker. Walking costs each row a tree's depth, and masks cost each block
    /// of rows all its nodes.
    pub fn if_quicker(trees: &'a Ensemble, table: Strided, rows: Range<usize>) -> Option<Self> {
        let (n_nodes, n_blocks) = (trees.mean_nodes().max(1), rows.len().div_ceil(ROW_BLOCK));
        let is_quicker = rows.len() * n_nodes.ilog2() as usize <= (30 + 9 * n_nodes / 2) * n_blocks;
        (is_quicker && n_nodes * trees.n_trees() < 1 << 31).then(|| Self::new(trees, table, rows))
    }

    pub fn new(trees: &'a Ensemble, table: Strided, rows: Range<usize>) -> Self {
        let steps = trees.steps.get_or_init(|| Steps::new(trees));
        let width = steps.sources.len();
        let mut keys = vec![[0; ABREAST]; rows.len().div_ceil(ABREAST) * width];
        for (i, row) in rows.enumerate() {
            for (keys, &(column, missing)) in
                keys[i / ABREAST * width..].iter_mut().zip(&steps.sources)
            {
                let value = table.get(row, column as usize);
                keys[i % ABREAST] = if value.is_nan() { missing } else { key_of(value) };
            }
        }
        Self { steps, keys }
    }

    /// Adds the values of some trees, in order, to each row's sum.
    pub fn add(&self, trees: Range<usize>, sums: &mut [f64]) {
        let (steps, roots) = (self.steps, &self.steps.roots[trees]);
        let keys = |group: usize| &self.keys[group * steps.sources.len()..][..steps.sources.len()];
        let (groups, rest) = sums.as_chunks_mut::<ABREAST>();
        for (group, sums) in groups.iter_mut().enumerate() {
            for &(root, depth) in roots {
                let values = steps.descend(([root; ABREAST], depth), keys(group), |i| i);
                *sums = from_fn(|i| sums[i] + values[i]);
            }
        }
        for (lane, sum) in (0..ABREAST).zip(rest) {
            for roots in roots.chunks(ABREAST) {
                let all: [_; ABREAST] = from_fn(|i| roots[i.min(roots.len() - 1)]);
                let depth = all.iter().fold(0, |depth, root| root.1.max(depth));
                let values =
                    steps.descend((from_fn(|i| all[i].0), depth), keys(groups.len()), |_| lane);
                *sum = values[..roots.len()].iter().fold(*sum, |sum, value| sum + value);
            }
        }
    }
}

impl Rule {
    /// The threshold, and twice the column plus one if missing values go left.
    pub(super) fn as_threshold(&self) -> Option<(f64, u32)> {
        let Test::AtMost(threshold) = self.test else { return None };
        Some((threshold, self.column.checked_mul(2)? + u32::from(self.missing_left)))
    }
}
