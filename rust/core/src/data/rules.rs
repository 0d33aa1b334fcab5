//! The rule on raw values that a split on codes stands for.

use super::{Bins, Cut, Features};
use crate::split::{CodeTest, MISSING, Rule, Split, Test};

impl Split {
    /// The same split on raw values. `place` puts a threshold in the gap between the node's sides.
    pub fn rule(&self, features: &Features, place: impl FnOnce(Cut) -> f64) -> Rule {
        let test = match (&self.test, &features.columns()[self.column as usize].bins) {
            (CodeTest::Among(levels), _) => Test::Among(levels.clone()),
            (&CodeTest::UpTo { last: MISSING, .. }, _) => Test::AtMost(f64::NEG_INFINITY),
            (&CodeTest::UpTo { last, .. }, Bins::Levels(_)) => {
                Test::Among((0..last as usize).collect())
            }
            (&CodeTest::UpTo { last, next }, Bins::Ordered(cuts)) => Test::AtMost(place(Cut {
                below: cuts[last as usize - 1].below,
                above: cuts[next as usize - 2].above,
            })),
        };
        Rule { column: self.column, test, missing_left: self.missing_left }
    }
}
