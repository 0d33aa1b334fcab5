//! The best split of one leaf, from its histogram.

use smallvec::SmallVec;

use super::{
    Convention, Settings,
    binned::{Binned, Grouped},
    inside::Inside,
    leader::{Found, Leader, Pool, TIE},
};
use crate::{
    data::Bins,
    greedy::{LevelOrder, Moments, Sums, last_before, occupied},
    simd::Simd,
    split::{CodeTest, MISSING, Split},
};

/// A column is looked at closely if its screen comes within this share of the best.
const CLOSE: f64 = 0.99;
/// The least share of a leaf's weight on either side of a split.
const LIGHTEST: f64 = 1e-12;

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
    /// For each categorical column: the leaf's levels in order, and their bins.
    ranked: Vec<Option<(LevelOrder, Vec<Moments<N>>)>>,
    pools: Vec<Pool<N>>,
    /// Each pool's best gain by the screen; for a grouped column, between its coarse bins.
    screened: Vec<f64>,
    inside: Inside<N>,
}

impl<'a, const N: usize> Search<'a, N> {
    pub fn new(binned: &'a Binned<'a>, settings: &'a Settings) -> Self {
        let columns = binned.features.columns().iter();
        let ranked =
            columns.map(|c| matches!(c.bins, Bins::Levels(_)).then(Default::default)).collect();
        let (pools, screened, inside) = Default::default();
        Self { binned, settings, ranked, pools, screened, inside }
    }

    pub fn best(
        &mut self,
        leaf: View<N, impl Fn(usize) -> Moments<N> + Copy>,
    ) -> Option<Choice<N>> {
        let min_rows = self.settings.min_rows as f64;
        if leaf.total.count() < 2.0 * min_rows {
            return None;
        }
        let noise = 1e-20 * leaf.total.sum() * leaf.total.mean();
        let min_weight = LIGHTEST * leaf.total.weight();
        let mut leader = Leader { found: None, to_beat: noise, min_rows, min_weight };
        self.pools.clear();
        for column in 0..self.ranked.len() {
            let bins = &leaf.histogram[self.binned.layout.bins(column)];
            if let Some((order, levels)) = &mut self.ranked[column] {
                order.sort(occupied(bins), bins.len(), |code| bins[code as usize].mean());
                levels.clear();
                levels.extend(order.codes.iter().map(|&code| bins[code as usize]));
            }
            self.add_pools(column, leaf.total, bins[0]);
        }
        let bar = CLOSE * self.screen(leaf, &leader);
        leader.to_beat = noise.max(bar);
        for (pool, &screened) in self.pools.iter().zip(&self.screened) {
            if let Some(grouped) = &self.binned.grouped[pool.column] {
                let bins = &leaf.histogram[self.binned.layout.bins(pool.column)];
                self.inside.search(grouped, bins, pool, leaf, &mut leader);
            } else if screened >= bar {
                let (bins, first) = self.in_order(pool.column, leaf.histogram);
                leader.judge(pool, pool.start, bins, |bin| first + bin as u32);
            }
        }
        leader.found.map(|found| self.choice(found, leaf))
    }

    /// Sets `screened`, and returns a gain that some cut has, but for rounding.
    fn screen<F>(&mut self, leaf: View<N, F>, leader: &Leader<N>) -> f64 {
        let mut gains = std::mem::take(&mut self.screened);
        gains.clear();
        for pools in self.pools.chunks(16) {
            let screen = |pool: &Pool<N>| {
                let missing = leaf.histogram[self.binned.layout.bins(pool.column).start];
                let bins = self.in_order(pool.column, leaf.histogram).0;
                leader.screen(pool, bins, leaf.total.count() - missing.count())
            };
            let screens: SmallVec<[_; 16]> = pools.iter().map(screen).collect();
            Simd::best().best_gains(&screens, &mut gains);
        }
        // A pool that has no cut earns no bonus.
        let top = gains.iter_mut().zip(&self.pools).fold(0.0, |top, (gain, pool)| {
            let has_cut = *gain > 0.0;
            *gain += pool.bonus;
            if has_cut { gain.max(top) } else { top }
        });
        self.screened = gains;
        top
    }

    #[inline(always)]
    fn add_pools(&mut self, column: usize, total: Moments<N>, missing: Moments<N>) {
        let min_weight = LIGHTEST * total.weight();
        let observed = total - missing;
        let all = Pool { column, start: Moments::default(), total, bonus: 0.0 };
        match self.settings.convention {
            _ if missing.count() == 0.0 => self.pools.push(all),
            _ if observed.count() == 0.0 || observed.weight() <= min_weight => {}
            Convention::Native => self.pools.extend([all, Pool { start: missing, ..all }]),
            Convention::Gbm { .. } => {
                let bonus =
                    if missing.weight() > min_weight { between(observed, missing) } else { 0.0 };
                self.pools.push(Pool { total: observed, bonus, ..all });
            }
        }
    }

    /// A column's observed bins as a scan takes them, and the place of a cut before the first.
    #[inline(always)]
    fn in_order<'s>(
        &'s self,
        column: usize,
        histogram: &'s [Moments<N>],
    ) -> (&'s [Moments<N>], u32) {
        match &self.ranked[column] {
            Some((_, levels)) => (levels, 0),
            None => (&histogram[self.binned.layout.bins(column)][1..], 1),
        }
    }

    fn choice<F>(&mut self, found: Found<N>, leaf: View<N, F>) -> Choice<N> {
        let Found { pool, place, left, gain } = found;
        let bins = &leaf.histogram[self.binned.layout.bins(pool.column)];
        let mut sides = [left, pool.total - left, leaf.total - pool.total];
        let missing_left = match (self.settings.convention, bins[0].count() > 0.0) {
            (Convention::Native, false) => left.weight() > sides[1].weight() * (1.0 + TIE),
            _ => pool.start.count() > 0.0,
        };
        let Some((order, _)) = &mut self.ranked[pool.column] else {
            let test =
                CodeTest::UpTo { last: self.last_code(pool.column, place, leaf), next: place };
            return Choice {
                split: Split { column: pool.column as u32, test, missing_left },
                gain,
                sides,
            };
        };
        // A set names the side without the missing values, so that absent levels follow those.
        let mut n_left = place as usize;
        if missing_left {
            order.codes.reverse();
            n_left = order.codes.len() - n_left;
            sides.swap(0, 1);
        }
        let test = order.first(n_left);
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
