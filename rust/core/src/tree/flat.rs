//! An ensemble as plain arrays, for files and for Python.

use super::{Ensemble, Node};
use crate::{
    Error, Result, ensure,
    split::{LevelSet, Rule, Test},
};

/// Shapes are listed node by node in preorder. There are no child pointers, so no cycles.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flat {
    pub n_columns: usize,
    pub n_trees: usize,
    pub dim: usize,
    /// For each node: 0 leaf, 1 threshold, 2 level set; plus 4 where missing values go left.
    pub kinds: Vec<u8>,
    /// For each split.
    pub columns: Vec<u32>,
    /// For each threshold split.
    pub thresholds: Vec<f64>,
    /// For each level-set split: a count of words, then that many words of bits.
    pub sets: Vec<u64>,
    /// For each tree, draw by draw.
    pub shapes: Vec<u32>,
    /// For each leaf of each tree, `dim` values.
    pub values: Vec<f64>,
}

const LEAF: u8 = 0;
const THRESHOLD: u8 = 1;
const SET: u8 = 2;
const MISSING_LEFT: u8 = 4;

impl From<&Ensemble> for Flat {
    fn from(ensemble: &Ensemble) -> Self {
        let (n_columns, n_trees, dim) = (ensemble.n_columns(), ensemble.n_trees(), ensemble.dim());
        let mut flat = Self { n_columns, n_trees, dim, ..Self::default() };
        for node in (0..ensemble.n_shapes() as u32).flat_map(|shape| ensemble.shape(shape)) {
            let kind = match node {
                Node::Leaf { .. } => LEAF,
                Node::Split { rule, .. } => flat.push_rule(rule),
            };
            flat.kinds.push(kind);
        }
        for tree in (0..ensemble.n_draws()).flat_map(|draw| ensemble.draw(draw)) {
            flat.shapes.push(tree.shape);
            flat.values.extend_from_slice(tree.values);
        }
        flat
    }
}

impl Flat {
    fn push_rule(&mut self, rule: &Rule) -> u8 {
        self.columns.push(rule.column);
        let kind = match &rule.test {
            Test::AtMost(threshold) => {
                self.thresholds.push(*threshold);
                THRESHOLD
            }
            Test::Among(LevelSet(words)) => {
                self.sets.push(words.len() as u64);
                self.sets.extend_from_slice(words);
                SET
            }
        };
        kind | (MISSING_LEFT * u8::from(rule.missing_left))
    }

    /// The nodes in order, or `None` if the arrays disagree with each other.
    fn preorder(&self) -> Option<Vec<Option<Rule>>> {
        let (mut columns, mut thresholds) = (self.columns.iter(), self.thresholds.iter());
        let mut sets = self.sets.as_slice();
        let mut rule = |kind: u8| {
            let test = match kind & !MISSING_LEFT {
                THRESHOLD => Test::AtMost(*thresholds.next().filter(|value| !value.is_nan())?),
                SET => {
                    let n_words = usize::try_from(*sets.split_off_first()?).ok()?;
                    Test::Among(LevelSet(sets.split_off(..n_words)?.into()))
                }
                _ => return None,
            };
            Some(Rule { column: *columns.next()?, test, missing_left: kind & MISSING_LEFT != 0 })
        };
        let node = |&kind| if kind == LEAF { Some(None) } else { rule(kind).map(Some) };
        let nodes = self.kinds.iter().map(node).collect::<Option<_>>()?;
        (columns.len() + thresholds.len() + sets.len() == 0).then_some(nodes)
    }
}

impl TryFrom<&Flat> for Ensemble {
    type Error = Error;

    fn try_from(flat: &Flat) -> Result<Self> {
        let mut ensemble = Self::new(flat.n_columns, flat.n_trees, flat.dim)?;
        let damaged = |part: &str| Error::Invalid(format!("the {part} of a forest are damaged"));
        let mut nodes = flat.preorder().ok_or_else(|| damaged("splits"))?.into_iter();
        while nodes.len() > 0 {
            ensemble.push_shape(&mut nodes)?;
        }
        ensure!(flat.shapes.len().is_multiple_of(flat.n_trees), "a forest ends within a draw");
        let mut values = flat.values.as_slice();
        for &shape in &flat.shapes {
            let leaves = values.split_off(..ensemble.n_values(shape)?);
            ensemble.push_tree(shape, leaves.ok_or_else(|| damaged("leaves"))?)?;
        }
        match values.is_empty() && flat.values.iter().all(|value| value.is_finite()) {
            true => Ok(ensemble),
            false => Err(damaged("leaves")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example() -> Ensemble {
        let rule = |column, test| Some(Rule { column, test, missing_left: column == 0 });
        let levels = Test::Among([1, 70].into_iter().collect());
        let mut ensemble = Ensemble::new(2, 1, 1).unwrap();
        let nodes = [rule(0, Test::AtMost(0.5)), rule(1, levels), None, None, None];
        let shape = ensemble.push_shape(nodes).unwrap();
        ensemble.push_tree(shape, &[1.0, 2.0, 3.0]).unwrap();
        ensemble
    }

    #[test]
    fn rows_reach_their_leaves_after_a_round_trip() {
        let ensemble = Ensemble::try_from(&Flat::from(&example())).unwrap();
        assert_eq!(ensemble, example());
        let tree = ensemble.draw(0).next().unwrap();
        let rows = [[0.5, 70.0], [f64::NAN, f64::NAN], [0.6, 1.0]];
        assert_eq!(rows.map(|row| tree.leaf_of(|column| row[column])), [0, 1, 2]);
    }

    #[test]
    fn damage_is_refused() {
        let damages: [fn(&mut Flat); 6] = [
            |flat| flat.kinds.truncate(4),
            |flat| flat.columns[0] = 2,
            |flat| flat.sets[0] = u64::MAX,
            |flat| flat.shapes[0] = 1,
            |flat| flat.values.push(0.0),
            |flat| flat.dim = usize::MAX,
        ];
        for damage in damages {
            let mut flat = Flat::from(&example());
            damage(&mut flat);
            assert!(Ensemble::try_from(&flat).is_err());
        }
    }
}
