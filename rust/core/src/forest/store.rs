//! Between sampled trees and stored ones.

use super::{
    Forest,
    prior::up_to,
    tree::{self, Tree},
};
use crate::{
    Result,
    data::Bins,
    ensure,
    simd::{Mask, Masks},
    split::{CodeTest, MISSING, Rule, Split, Test},
    tree::{Ensemble, Node},
};

/// The fractional part of the golden ratio, whose multiples spread evenly over the unit interval.
const GOLDEN: f64 = 0.618_033_988_749_895;

/// Draws of one forest. A tree whose splits have not changed shares its last shape.
#[derive(Clone, Debug)]
pub struct Recorder {
    pub ensemble: Ensemble,
    /// The version and the shape of each tree as last recorded.
    last: Vec<(u64, u32)>,
    /// Where the next threshold falls in its gap. Any point fits the data equally well.
    fraction: f64,
}

impl From<Ensemble> for Recorder {
    fn from(ensemble: Ensemble) -> Self {
        Self { last: vec![(0, 0); ensemble.n_trees()], ensemble, fraction: 0.0 }
    }
}

impl Forest {
    /// Appends the trees as one draw, and starts the recorder if there is none.
    pub fn record(&self, recorder: &mut Option<Recorder>) -> Result<()> {
        let n_columns = self.prior.features.columns().len();
        let Recorder { ensemble, last, fraction } = match recorder {
            Some(recorder) => recorder,
            None => recorder.insert(Ensemble::new(n_columns, self.trees.len(), self.dim)?.into()),
        };
        for (tree, (version, shape)) in self.trees.iter().zip(last) {
            if std::mem::replace(version, tree.version) != tree.version {
                *shape = ensemble.push_shape(
                    (0..tree.nodes.len()).map(|node| self.rule(tree, node, fraction)),
                )?;
            }
            ensemble.push_tree(*shape, &tree.values)?;
        }
        Ok(())
    }

    fn rule(&self, tree: &Tree, node: usize, fraction: &mut f64) -> Option<Rule> {
        let split = tree.nodes[node].split.as_ref()?;
        *fraction += if *fraction < 1.0 - GOLDEN { GOLDEN } else { GOLDEN - 1.0 };
        let mut rule = split.rule(&self.prior.features, |gap| gap.threshold(*fraction));
        if !self.prior.column(split.column).has_missing {
            // The data say nothing about missing values, which follow the majority.
            let count = |node: usize| tree.counts[tree.nodes[node].leaves()].iter().sum::<u32>();
            rule.missing_left = 2 * count(node + 1) >= count(node);
        }
        Some(rule)
    }

    /// Takes the first draw of `stored` as the trees.
    ///
    /// A split that the prior rules out on these rows becomes a leaf with its left-most values.
    pub fn restore(&mut self, stored: &Ensemble) -> Result<()> {
        let expected = (self.prior.features.columns().len(), self.trees.len(), self.dim);
        let found = (stored.n_columns(), stored.n_trees(), stored.dim());
        ensure!(
            found == expected && stored.n_draws() > 0,
            "the forest to start from has (columns, trees, values per leaf) {found:?}, not {expected:?}"
        );
        for (index, source) in stored.draw(0).enumerate() {
            let mut tree = std::mem::take(&mut self.trees[index]);
            tree.clear(&mut self.masks);
            self.copy(&mut tree, source, 0, (Masks::ALL, self.masks.n_rows() as u32), 0);
            tree.relink();
            self.trees[index] = tree;
        }
        Ok(())
    }

    fn copy(
        &mut self,
        tree: &mut Tree,
        source: crate::tree::Tree,
        node: usize,
        rows: (Mask, u32),
        depth: usize,
    ) {
        if let Node::Split { rule, right } = &source.nodes[node]
            && self.prior.splits[depth] > 0.0
            && let Some(split) = self.split_of(rule)
        {
            let halves = self.prior.divide(&mut self.masks, rows.0, &split);
            let (left, other) =
                ((halves.left, halves.n_left), (halves.right, rows.1 - halves.n_left));
            if left.1.min(other.1) >= self.prior.min_leaf {
                self.masks.release(rows.0);
                tree.nodes.push(tree::Node { split: Some(split), ..Default::default() });
                self.copy(tree, source, node + 1, left, depth + 1);
                return self.copy(tree, source, *right as usize, other, depth + 1);
            }
            [left.0, other.0].into_iter().for_each(|mask| self.masks.release(mask));
        }
        let first_leaf =
            source.nodes[..node].iter().filter(|n| matches!(n, Node::Leaf { .. })).count();
        tree.push_leaf(rows)
            .values
            .extend_from_slice(&source.values[first_leaf * self.dim..][..self.dim]);
    }

    /// The split on codes that is nearest to a rule, if the prior allows one.
    fn split_of(&self, rule: &Rule) -> Option<Split> {
        self.prior.usable.binary_search(&rule.column).ok()?;
        let column = self.prior.column(rule.column);
        let missing_left = rule.missing_left && column.has_missing;
        let test = match (&rule.test, &column.bins) {
            (Test::Among(levels), Bins::Levels(_)) => CodeTest::Among(levels.clone()),
            (&Test::AtMost(f64::NEG_INFINITY), Bins::Ordered(_)) if missing_left => up_to(MISSING),
            (&Test::AtMost(top), Bins::Ordered(cuts)) if !cuts.is_empty() => {
                up_to(cuts.partition_point(|cut| cut.below <= top).max(1) as u32)
            }
            _ => return None,
        };
        Some(Split { column: rule.column, test, missing_left })
    }
}
