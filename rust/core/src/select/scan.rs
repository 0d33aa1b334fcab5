//! The best split of one node on one column, from the node's rows in that column's order.

use super::{
    Limits,
    ranked::{Entry, Ranked},
    sweep::{Blocks, Sweep, merit_of, weight},
    target::{Moments, PerOutcome, Target},
};
use crate::{
    greedy::{self, LevelOrder, scan},
    split::MISSING,
};

/// A split, small enough to keep for every column. [`Scanner::route`] turns it into a question.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cut {
    /// Sorts as the drop in the sum of squares does; 0 where no split is allowed.
    pub merit: u64,
    /// What the drop was multiplied by, to discount a category's many levels.
    pub trust: f32,
    /// How many entries, or levels in their order, go to the high side.
    position: u32,
    /// For an ordered column, 1 if missing values go high; for a category, the outcome that orders it.
    variant: u32,
}

impl Cut {
    fn or(self, other: Self) -> Self {
        if other.merit > self.merit { other } else { self }
    }
}

/// Which codes go to the high side.
pub(super) enum Route<'a> {
    /// Of the node's entries, those before `position`.
    Above { position: usize, code: u32, missing_high: bool },
    /// Levels that the node never saw go with its larger side.
    Levels { in_smaller: &'a [bool], smaller_is_high: bool },
}

impl Route<'_> {
    #[inline(always)]
    pub fn is_high(&self, of: u32) -> bool {
        match *self {
            Self::Above { code, missing_high, .. } => of > code || (missing_high && of == MISSING),
            Self::Levels { in_smaller, smaller_is_high } => {
                in_smaller[of as usize] == smaller_is_high
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Level {
    code: u32,
    count: u32,
    /// Where its sums start.
    at: usize,
}

pub(super) struct Scanner<'a> {
    target: &'a Target,
    min_leaf: usize,
    level_penalty: f64,
    reciprocals: Vec<f64>,
    /// The node's size, spread and means.
    n: usize,
    spread: f64,
    centre: PerOutcome<i64>,
    blocks: Blocks,
    /// By rising code, and their positions by falling mean.
    levels: Vec<Level>,
    order: LevelOrder,
    level_sums: Vec<i64>,
    /// For each cut of the levels, its squared sums over the outcomes so far.
    squares: Vec<f64>,
    in_smaller: Vec<bool>,
    marked: Vec<u32>,
}

impl<'a> Scanner<'a> {
    pub fn new(target: &'a Target, limits: Limits) -> Self {
        Self {
            target,
            min_leaf: limits.min_leaf,
            level_penalty: limits.level_penalty,
            reciprocals: (0..=target.n_rows()).map(|i| 1.0 / i.max(1) as f64).collect(),
            n: 0,
            spread: 0.0,
            centre: PerOutcome::new(),
            blocks: Blocks::default(),
            levels: Vec::new(),
            order: LevelOrder::default(),
            level_sums: Vec::new(),
            squares: Vec::new(),
            in_smaller: Vec::new(),
            marked: Vec::new(),
        }
    }

    /// Turns to a node of at least twice `min_leaf` rows.
    pub fn visit(&mut self, node: &Moments) {
        (self.n, self.spread) = (node.n, node.spread);
        self.centre.clear();
        self.centre.extend(node.means.iter().map(|&mean| mean as i64));
    }

    /// Whether this node, or any below it, could split on these entries.
    pub fn varies(&self, entries: &[Entry]) -> bool {
        let len = entries.len();
        len >= self.min_leaf && (len < self.n || entries[0].code != entries[len - 1].code)
    }

    /// The best cut of entries that [vary](Self::varies).
    pub fn best(&mut self, column: &Ranked, entries: &[Entry]) -> Cut {
        if column.is_categorical {
            return self.best_levels(column, entries);
        }
        let mut sums = self.zeros();
        let cut = self.sweep(entries, &mut sums, 0);
        if column.floor != MISSING || entries.len() == self.n {
            return cut;
        }
        (0..self.target.dim).for_each(|k| sums[k] = -self.centred_sum(entries, k));
        cut.or(Cut { variant: 1, ..self.sweep(entries, &mut sums, self.n - entries.len()) })
    }

    fn zeros(&self) -> PerOutcome<i64> {
        PerOutcome::from_elem(0, self.target.dim)
    }

    fn centred_sum(&self, entries: &[Entry], outcome: usize) -> i64 {
        let sum: i64 = entries.iter().map(|entry| self.target.get(entry.row, outcome)).sum();
        sum - entries.len() as i64 * self.centre[outcome]
    }

    /// The best cut as the entries move to a high side that starts with `n_start` rows and `sums`.
    fn sweep(&mut self, entries: &[Entry], sums: &mut [i64], n_start: usize) -> Cut {
        let first = self.min_leaf.saturating_sub(n_start).max(1);
        let last = (self.n - self.min_leaf).saturating_sub(n_start).min(entries.len());
        if first > last {
            return Cut::default();
        }
        let (values, reciprocals) = (&self.target.values[..], &self.reciprocals[..=self.n]);
        let sweep = Sweep { entries, values, reciprocals, n_start, centre: &self.centre };
        // With one outcome the inner loops vanish, and the sum stays in a register.
        let (merit, position) = match (&self.centre[..], &*sums) {
            (&[centre], &[sum]) => Sweep { centre: &[centre], ..sweep }.best(
                first..=last,
                &mut [sum],
                &mut self.blocks,
            ),
            _ => sweep.best(first..=last, sums, &mut self.blocks),
        };
        Cut { merit, trust: 1.0, position: position as u32, variant: 0 }
    }

    /// Tries the levels in the order of each outcome's means, which for one outcome is exhaustive.
    fn best_levels(&mut self, column: &Ranked, entries: &[Entry]) -> Cut {
        self.sum_levels(column, entries);
        if self.level_penalty > 0.0 && self.levels.len() == self.n.max(3) {
            // With one row a level, a split says nothing about any other row.
            return Cut::default();
        }
        let (mut best, trust) = (Cut::default(), self.trust());
        let dim = self.target.dim;
        for variant in 0..dim as u32 {
            self.order_levels(variant as usize);
            self.squares.clear();
            self.squares.resize(self.levels.len(), 0.0);
            for outcome in 0..dim {
                let bins = self.order.codes.iter().map(|&position| {
                    let Level { count, at, .. } = self.levels[position as usize];
                    greedy::Moments([count.into(), self.level_sums[at + outcome] as f64])
                });
                scan(
                    bins,
                    Default::default(),
                    self.n as f64,
                    self.min_leaf as f64,
                    |position, high, _| {
                        let [count, sum] = high.0;
                        self.squares[position] += sum * sum;
                        if outcome + 1 == dim {
                            let gain = self.squares[position]
                                * weight(&self.reciprocals[..=self.n], count as usize);
                            let merit = merit_of(gain * f64::from(trust));
                            best =
                                best.or(Cut { merit, trust, position: position as u32, variant });
                        }
                    },
                );
            }
        }
        best
    }

    /// About 1 - 1/F for an analysis of variance over the levels, and 1 for two levels.
    ///
    /// Sorting many small levels by their means always finds a good split, even in noise.
    fn trust(&self) -> f32 {
        let n_levels = self.levels.len();
        if self.level_penalty == 0.0 || n_levels <= 2 {
            return 1.0;
        }
        let explained = |level: &Level| {
            let sums = &self.level_sums[level.at..][..self.target.dim];
            sums.iter().map(|&sum| (sum as f64).powi(2)).sum::<f64>() / f64::from(level.count)
        };
        let between: f64 = self.levels.iter().map(explained).sum();
        let within = (self.spread - between).max(0.0) / (self.n - n_levels) as f64;
        let chance = self.level_penalty * (n_levels - 2) as f64 * within;
        // Never 0, so that levels which matter only in an interaction can still be split.
        (1.0 - chance / between).max(1e-3) as f32
    }

    fn sum_levels(&mut self, column: &Ranked, entries: &[Entry]) {
        let dim = self.target.dim;
        let mut floor = Level { code: column.floor, count: self.n as u32, at: 0 };
        self.levels.clear();
        self.level_sums.clear();
        self.level_sums.resize(dim, 0);
        for run in entries.chunk_by(|a, b| a.code == b.code) {
            let (code, count, at) = (run[0].code, run.len() as u32, self.level_sums.len());
            self.levels.push(Level { code, count, at });
            floor.count -= count;
            for outcome in 0..dim {
                let sum = self.centred_sum(run, outcome);
                self.level_sums.push(sum);
                self.level_sums[outcome] -= sum;
            }
        }
        if floor.count > 0 {
            self.levels.push(floor);
        }
        self.levels.reverse();
    }

    fn order_levels(&mut self, outcome: usize) {
        let (levels, sums) = (&self.levels, &self.level_sums);
        self.order.sort(0..levels.len() as u32, levels.len(), |position| {
            let level = levels[position as usize];
            -sums[level.at + outcome] as f64 / f64::from(level.count)
        });
    }

    /// The question that `cut` asks, which must also place rows that it was not chosen on.
    pub fn route(
        &mut self,
        node: &Moments,
        column: &Ranked,
        entries: &[Entry],
        cut: Cut,
    ) -> Route<'_> {
        if column.is_categorical {
            self.visit(node);
            return self.route_levels(column, entries, cut);
        }
        let position = cut.position as usize;
        let below = entries.get(position).map_or(column.floor, |entry| entry.code);
        let code =
            if below == MISSING { below } else { below.midpoint(entries[position - 1].code) };
        let saw_missing = column.floor == MISSING && entries.len() < node.n;
        let missing_high = if saw_missing { cut.variant == 1 } else { 2 * position > node.n };
        Route::Above { position, code, missing_high }
    }

    fn route_levels(&mut self, column: &Ranked, entries: &[Entry], cut: Cut) -> Route<'_> {
        self.sum_levels(column, entries);
        self.order_levels(cut.variant as usize);
        let (high, low) = self.order.codes.split_at(cut.position as usize);
        let level = |&position: &u32| self.levels[position as usize];
        let n_high: usize = high.iter().map(|i| level(i).count as usize).sum();
        let smaller_is_high = 2 * n_high <= self.n;
        self.marked.drain(..).for_each(|code| self.in_smaller[code as usize] = false);
        self.in_smaller.resize(self.in_smaller.len().max(column.n_bins as usize + 1), false);
        self.marked.extend(if smaller_is_high { high } else { low }.iter().map(|i| level(i).code));
        self.marked.iter().for_each(|&code| self.in_smaller[code as usize] = true);
        Route::Levels { in_smaller: &self.in_smaller, smaller_is_high }
    }
}
