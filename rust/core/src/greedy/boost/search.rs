//! The best split of one leaf, from its histogram.
//!
//! A column with many codes is searched exactly without a pass over its rows: each coarse bin's
//! sums bound the gain of every cut inside it, and only bins that could win are opened.

use super::{
    Convention, Settings,
    histogram::{Grouped, Layout},
};
use crate::{
    data::{Bins, MISSING},
    greedy::{Candidate, CodeTest, Moments, Split, Sums, Tally, scan},
};

/// Gains closer than this are tied, and the first one wins, so that rounding decides nothing.
const TIE: f64 = 1e-10;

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

/// The rows that a run of cuts divides in two, given where missing values go.
#[derive(Clone, Copy)]
struct Pool<const N: usize> {
    column: usize,
    /// The missing rows, if they go left.
    start: Moments<N>,
    total: Moments<N>,
    n_observed: f64,
    /// The gain from a third branch for the missing rows.
    bonus: f64,
}

#[derive(Clone, Copy)]
struct Found<const N: usize> {
    pool: Pool<N>,
    /// The last code on the left or, for a categorical column, the number of levels there.
    place: u32,
    left: Moments<N>,
    gain: f64,
}

fn between<const N: usize>(a: Moments<N>, b: Moments<N>) -> f64 {
    (a.mean() - b.mean()).powi(2) * a.weight() * b.weight() / (a.weight() + b.weight())
}

/// The best cut so far.
struct Leader<const N: usize> {
    found: Option<Found<N>>,
    to_beat: f64,
    min_rows: usize,
    /// A lighter side is lost in the rounding of the subtractions that gave its weight.
    min_weight: f64,
}

impl<const N: usize> Leader<N> {
    /// A cut wins if its left side's centred sum, squared, exceeds this times both sides' weights.
    #[inline(always)]
    fn bar(&self, pool: &Pool<N>) -> f64 {
        (self.to_beat - pool.bonus) / pool.total.weight()
    }

    /// Judges the cut after each of `bins`, where `before` is left of them all.
    #[inline(always)]
    fn judge(
        &mut self,
        pool: &Pool<N>,
        before: Moments<N>,
        bins: &[Moments<N>],
        place: impl Fn(usize) -> u32,
    ) {
        let (mean, mut bar) = (pool.total.mean(), self.bar(pool));
        scan(bins, before, pool.total, self.min_rows, |bin, left, right| {
            let centred = left.sum() - mean * left.weight();
            if centred * centred > bar * left.weight() * right.weight()
                && bins[bin].count() > 0.0
                && left.weight().min(right.weight()) > self.min_weight
                && (place(bin) == MISSING || left.count() - pool.start.count() < pool.n_observed)
            {
                let gain = pool.bonus
                    + centred * centred * pool.total.weight() / (left.weight() * right.weight());
                self.found = Some(Found { pool: *pool, place: place(bin), left, gain });
                self.to_beat = gain * (1.0 + TIE);
                bar = self.bar(pool);
            }
        });
    }
}

/// Whether some cut inside `bin` might clear `bar`, whatever the order of its rows.
#[inline(always)]
fn might_win<const N: usize>(
    bar: f64,
    mean: f64,
    weight: f64,
    before: Moments<N>,
    bin: Moments<N>,
) -> bool {
    let middle = before.sum() - mean * before.weight() + 0.5 * (bin.sum() - mean * bin.weight());
    let reach = middle.abs() + 0.5 * (bin.absolute() + (mean * bin.weight()).abs());
    let (low, high) = (before.weight(), before.weight() + bin.weight());
    reach * reach >= bar * (low * (weight - low)).min(high * (weight - high))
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

/// The leaf's rows inside one coarse bin, summed by code.
#[derive(Default)]
struct Inside<const N: usize> {
    members: Vec<(u32, u32)>,
    codes: Vec<u32>,
    sums: Vec<Moments<N>>,
}

impl<const N: usize> Inside<N> {
    fn search(
        &mut self,
        grouped: &Grouped,
        bins: &[Moments<N>],
        pool: &Pool<N>,
        leaf: View<N, impl Fn(usize) -> Moments<N> + Copy>,
        leader: &mut Leader<N>,
    ) {
        let (mean, weight, fewest) =
            (pool.total.mean(), pool.total.weight(), leader.min_rows as f64);
        let (mut before, mut bar) = (pool.start, leader.bar(pool));
        for (position, &bin) in bins.iter().enumerate().skip(1) {
            if might_win(bar, mean, weight, before, bin)
                && bin.count() > 0.0
                && before.count() + bin.count() >= fewest
                && before.count() + fewest < pool.total.count()
            {
                self.open(grouped.members(position), bin, leaf);
                leader.judge(pool, before, &self.sums, |i| self.codes[i]);
                bar = leader.bar(pool);
            }
            before = before + bin;
        }
    }

    fn open(
        &mut self,
        all: &[(u32, u32)],
        bin: Moments<N>,
        leaf: View<N, impl Fn(usize) -> Moments<N>>,
    ) {
        self.codes.clear();
        self.sums.clear();
        if all[0].0 == all[all.len() - 1].0 {
            self.codes.push(all[0].0);
            self.sums.push(bin);
            return;
        }
        self.members.resize(all.len(), (0, 0));
        let mut n_members = 0;
        for &member in all {
            self.members[n_members] = member;
            n_members += usize::from(leaf.tags[member.1 as usize] == leaf.tag);
        }
        for run in self.members[..n_members].chunk_by(|a, b| a.0 == b.0) {
            let rows = run.iter().map(|member| (leaf.of_row)(member.1 as usize));
            self.codes.push(run[0].0);
            self.sums.push(rows.fold(Moments::default(), |sums, row| sums + row));
        }
    }
}
