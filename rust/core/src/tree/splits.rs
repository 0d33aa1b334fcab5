//! The splits of a boosted model as one list, which its gains match.

use super::{Ensemble, Node};

#[derive(Clone, Debug)]
pub struct Splits {
    /// Each split's column, tree by tree in preorder.
    pub columns: Vec<u32>,
    /// Where each tree's splits start, and where the last one's end.
    pub starts: Vec<usize>,
}

impl Ensemble {
    /// The splits of the first draw, if there is one.
    pub fn splits(&self) -> &Splits {
        self.splits.get_or_init(|| {
            let (mut columns, mut starts) = (Vec::new(), vec![0]);
            for tree in (0..self.n_draws().min(1)).flat_map(|draw| self.draw(draw)) {
                for node in tree.nodes {
                    if let Node::Split { rule, .. } = node {
                        columns.push(rule.column);
                    }
                }
                starts.push(columns.len());
            }
            Splits { columns, starts }
        })
    }
}
