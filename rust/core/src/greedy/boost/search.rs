//! The best split of one leaf, from its histogram.

use super::{
    Convention, Settings,
    histogram::{Grouped, Layout},
    inside::Inside,
    leader::{Found, Leader, Pool, TIE},
};
use crate::{
    data::{Bins, MISSING},
    greedy::{Candidate, CodeTest, Moments, Split, Sums, Tally},
};

/// A leaf as the search sees it.
#[derive(Clone, Copy)]
pub(super) struct View<'a, const N: usize, F> {
    pub histogram: &'a [Moments<N>],
    pub total: Moments<N>,
    /// The leaf's rows are those whose entry in `tags` is `tag`.
    pub tags: &'a [u16],
    pub tag: u16,
    pub of_row: F,
}

/// A split, its fall in the sum of squares, and the sums of its left, right and missing branches.
pub(super) struct Choice<const N: usize> {
    pub split: Split,
    pub gain: f64,
    pub sides: [Moments<N>; 3],
}

pub(super) struct Search<'a, const N: usize> {
    layout: &'a Layout<'a>,
    settings: &'a Settings,
    levels: Tally<Moments<N>>,
    inside: Inside<N>,
}

impl<'a, const N: usize> Search<'a, N> {
    pub fn new(layout: &'a Layout<'a>, settings: &'a Settings) -> Self {
        Self { layout, settings, levels: Tally::default(), inside: Inside::default() }
    }

    pub fn best(
        &mut self,
        leaf: View<N, impl Fn(usize) -> Moments<N> + Copy>,
    ) -> Option<Choice<N>> {
        let (layout, min_rows) = (self.layout, self.settings.min_rows);
        if leaf.total.count() < 2.0 * min_rows as f64 {
            return None;
        }
        let noise = 1e-20 * leaf.total.sum() * leaf.total.mean();
        let min_weight = 1e-12 * leaf.total.weight();
        let mut leader = Leader { found: None, to_beat: noise, min_rows, min_weight };
        for column in (0..layout.grouped.len()).filter(|&j| layout.grouped[j].is_some()) {
            let bins = &leaf.histogram[layout.bins(column)];
            for pool in self.pools(column, leaf.total, bins[0], min_weight) {
                leader.judge(&pool, pool.start, &bins[1..], |bin| bin as u32 + 1);
            }
        }
        // The best edge of a coarse bin only sets the bar: the cut itself is found again below.
        if let Some(edge) = leader.found.take() {
            leader.to_beat = edge.gain * (1.0 - 1e-6);
        }
        (0..layout.grouped.len()).for_each(|column| self.search_column(column, leaf, &mut leader));
        leader.found.map(|found| self.choice(found, leaf))
    }

    fn pools(
        &self,
        column: usize,
        total: Moments<N>,
        missing: Moments<N>,
        min_weight: f64,
    ) -> impl Iterator<Item = Pool<N>> + use<N> {
        let observed = total - missing;
        let all = Pool {
            column,
            start: Moments::default(),
            total,
            n_observed: observed.count(),
            bonus: 0.0,
        };
        let pools = match self.settings.convention {
            _ if missing.count() == 0.0 => [Some(all), None],
            _ if observed.count() == 0.0 || observed.weight() <= min_weight => [None, None],
            Convention::Native => [Some(all), Some(Pool { start: missing, ..all })],
            Convention::Gbm { .. } => {
                let bonus =
                    if missing.weight() > min_weight { between(observed, missing) } else { 0.0 };
                [Some(Pool { total: observed, bonus, ..all }), None]
            }
        };
        pools.into_iter().flatten()
    }

    fn search_column(
        &mut self,
        column: usize,
        leaf: View<N, impl Fn(usize) -> Moments<N> + Copy>,
        leader: &mut Leader<N>,
    ) {
        let layout = self.layout;
        let bins = &leaf.histogram[layout.bins(column)];
        let categorical = matches!(layout.features.columns()[column].bins, Bins::Levels(_));
        if categorical {
            self.rank_levels(bins);
        }
        for pool in self.pools(column, leaf.total, bins[0], leader.min_weight) {
            if pool.start.count() > 0.0 {
                leader.judge(&pool, Moments::default(), &bins[..1], |_| MISSING);
            }
            if let Some(grouped) = &layout.grouped[column] {
                self.inside.search(grouped, bins, &pool, leaf, leader);
            } else {
                let bins = if categorical { &self.levels.sums } else { &bins[1..] };
                leader.judge(&pool, pool.start, bins, |bin| bin as u32 + 1);
            }
        }
    }

    fn rank_levels(&mut self, bins: &[Moments<N>]) {
        self.levels.read(bins);
        self.levels.sort_by(Moments::mean);
    }

    fn choice<F>(&mut self, found: Found<N>, leaf: View<N, F>) -> Choice<N> {
        let Found { pool, place, left, gain } = found;
        let bins = &leaf.histogram[self.layout.bins(pool.column)];
        let column = &self.layout.features.columns()[pool.column];
        let mut sides = [left, pool.total - left, leaf.total - pool.total];
        let missing_left = match (self.settings.convention, bins[0].count() > 0.0) {
            (Convention::Native, false) => left.weight() > sides[1].weight() * (1.0 + TIE),
            _ => pool.start.count() > 0.0,
        };
        if let Bins::Ordered(_) = column.bins {
            let test =
                CodeTest::UpTo { last: place, next: self.next_code(pool.column, place, leaf) };
            return Choice {
                split: Split { column: pool.column as u32, test, missing_left },
                gain,
                sides,
            };
        }
        // A set names the side without the missing values, so that absent levels follow those.
        self.rank_levels(bins);
        let mut n_left = place as usize;
        if missing_left {
            self.levels.codes.reverse();
            n_left = self.levels.codes.len() - n_left;
            sides.swap(0, 1);
        }
        let split =
            self.levels.split(pool.column, column, Candidate { n_left, missing_left: false });
        Choice { split, gain, sides }
    }

    /// The leaf's first code after `last`.
    fn next_code<F>(&self, column: usize, last: u32, leaf: View<N, F>) -> u32 {
        let next = match &self.layout.grouped[column] {
            Some(Grouped { sorted, .. }) => sorted[sorted.partition_point(|pair| pair.0 <= last)..]
                .iter()
                .find(|pair| leaf.tags[pair.1 as usize] == leaf.tag)
                .map(|pair| pair.0),
            None => {
                let bins = &leaf.histogram[self.layout.bins(column)];
                (last + 1..bins.len() as u32).find(|&code| bins[code as usize].count() > 0.0)
            }
        };
        next.unwrap_or(last + 1)
    }
}

/// The gain from parting two sets of rows.
fn between<const N: usize>(a: Moments<N>, b: Moments<N>) -> f64 {
    (a.mean() - b.mean()).powi(2) * a.weight() * b.weight() / (a.weight() + b.weight())
}
