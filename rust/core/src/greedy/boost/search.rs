//! The best split of one leaf, from its histogram.

use super::{
    Convention, Settings,
    binned::{Binned, Grouped},
    inside::Inside,
    leader::{Found, Leader, Pool, TIE},
};
use crate::{
    data::{Bins, MISSING},
    greedy::{CodeTest, LevelOrder, Moments, Split, Sums, last_before, occupied},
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
    binned: &'a Binned<'a>,
    settings: &'a Settings,
    order: LevelOrder,
    /// A category's bins in that order.
    levels: Vec<Moments<N>>,
    inside: Inside<N>,
}

impl<'a, const N: usize> Search<'a, N> {
    pub fn new(binned: &'a Binned<'a>, settings: &'a Settings) -> Self {
        Self {
            binned,
            settings,
            order: LevelOrder::default(),
            levels: Vec::new(),
            inside: Inside::default(),
        }
    }

    pub fn best(
        &mut self,
        leaf: View<N, impl Fn(usize) -> Moments<N> + Copy>,
    ) -> Option<Choice<N>> {
        let (binned, min_rows) = (self.binned, self.settings.min_rows);
        if leaf.total.count() < 2.0 * min_rows as f64 {
            return None;
        }
        let noise = 1e-20 * leaf.total.sum() * leaf.total.mean();
        let min_weight = 1e-12 * leaf.total.weight();
        let mut leader = Leader { found: None, to_beat: noise, min_rows, min_weight };
        for column in (0..binned.grouped.len()).filter(|&j| binned.grouped[j].is_some()) {
            let bins = &leaf.histogram[binned.layout.bins(column)];
            for pool in self.pools(column, leaf.total, bins[0], min_weight) {
                leader.judge(&pool, pool.start, &bins[1..], |_| 0);
            }
        }
        // The best edge of a coarse bin only sets the bar: the cut itself is found again below.
        if let Some(edge) = leader.found.take() {
            leader.to_beat = edge.gain * (1.0 - 1e-6);
        }
        (0..binned.grouped.len()).for_each(|column| self.search_column(column, leaf, &mut leader));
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
        let all = Pool { column, start: Moments::default(), total, bonus: 0.0 };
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
        let binned = self.binned;
        let bins = &leaf.histogram[binned.layout.bins(column)];
        let categorical = matches!(binned.features.columns()[column].bins, Bins::Levels(_));
        if categorical {
            self.rank_levels(bins);
        }
        for pool in self.pools(column, leaf.total, bins[0], leader.min_weight) {
            match &binned.grouped[column] {
                Some(grouped) => self.inside.search(grouped, bins, &pool, leaf, leader),
                None if categorical => leader.search(&pool, &self.levels, 0),
                None => leader.search(&pool, &bins[1..], 1),
            }
        }
    }

    fn rank_levels(&mut self, bins: &[Moments<N>]) {
        self.order.sort(occupied(bins), bins.len(), |code| bins[code as usize].mean());
        self.levels.clear();
        self.levels.extend(self.order.codes.iter().map(|&code| bins[code as usize]));
    }

    fn choice<F>(&mut self, found: Found<N>, leaf: View<N, F>) -> Choice<N> {
        let Found { pool, place, left, gain } = found;
        let bins = &leaf.histogram[self.binned.layout.bins(pool.column)];
        let column = &self.binned.features.columns()[pool.column];
        let mut sides = [left, pool.total - left, leaf.total - pool.total];
        let missing_left = match (self.settings.convention, bins[0].count() > 0.0) {
            (Convention::Native, false) => left.weight() > sides[1].weight() * (1.0 + TIE),
            _ => pool.start.count() > 0.0,
        };
        if let Bins::Ordered(_) = column.bins {
            let test =
                CodeTest::UpTo { last: self.last_code(pool.column, place, leaf), next: place };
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
            self.order.codes.reverse();
            n_left = self.order.codes.len() - n_left;
            sides.swap(0, 1);
        }
        let test = self.order.first(n_left);
        Choice {
            split: Split { column: pool.column as u32, test, missing_left: false },
            gain,
            sides,
        }
    }

    /// The leaf's last code before `next`.
    fn last_code<F>(&self, column: usize, next: u32, leaf: View<N, F>) -> u32 {
        match &self.binned.grouped[column] {
            Some(Grouped { sorted, .. }) => sorted[..sorted.partition_point(|pair| pair.0 < next)]
                .iter()
                .rfind(|pair| leaf.tags[pair.1 as usize] == leaf.tag)
                .map_or(MISSING, |pair| pair.0),
            None => last_before(&leaf.histogram[self.binned.layout.bins(column)], next),
        }
    }
}

/// The gain from parting two sets of rows.
fn between<const N: usize>(a: Moments<N>, b: Moments<N>) -> f64 {
    (a.mean() - b.mean()).powi(2) * a.weight() * b.weight() / (a.weight() + b.weight())
}
