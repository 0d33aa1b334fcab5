//! Growing one tree, best leaf first.

use std::ops::Range;

use super::{
    Convention, Settings,
    binned::Binned,
    search::{Choice, Search, View},
    sketch::Sketch,
};
use crate::{
    Result,
    data::{Bins, Column},
    error::try_filled,
    greedy::{Moments, Partition, Sums, subtract},
    run::Control,
    simd::Simd,
    split::{CodeTest, LevelSet, MISSING, Rule, Split, Test},
};

const OUT_OF_BAG: u16 = u16::MAX;
/// A carried histogram is summed afresh after this many trees, so that rounding cannot build up.
const CARRIED_TREES: usize = 64;

type Histogram<const N: usize> = Vec<Moments<N>>;

#[derive(Default)]
pub(super) struct Leaf<const N: usize> {
    pub node: usize,
    /// The leaf's ranges among the rows inside and outside the bag.
    pub ranges: [Range<usize>; 2],
    pub sums: Moments<N>,
    tag: u16,
    histogram: Histogram<N>,
    choice: Option<Choice<N>>,
}

pub(super) struct Grower<'a, const N: usize> {
    binned: &'a Binned<'a>,
    settings: &'a Settings,
    search: Search<'a, N>,
    /// The rows inside and outside the bag.
    pub partitions: [Partition; 2],
    pub leaves: Vec<Leaf<N>>,
    pub sketch: Sketch,
    /// Each row's leaf, if the search needs to look inside bins.
    tags: Vec<u16>,
    n_tags: u16,
    /// For each column, the levels that take the missing branch.
    unseen: Vec<LevelSet>,
    spare: Vec<Histogram<N>>,
    /// Whether the next root's histogram follows from this tree's leaves, with no pass over the rows.
    carries: bool,
    n_grown: usize,
}

impl<'a, const N: usize> Grower<'a, N> {
    pub fn new(binned: &'a Binned<'a>, settings: &'a Settings) -> Self {
        let (n_rows, columns) = (binned.features.n_rows(), binned.features.columns());
        let unseen = |column| match settings.convention {
            Convention::Gbm { unseen_are_missing: true } => unseen_levels(column, n_rows),
            _ => LevelSet::default(),
        };
        Self {
            binned,
            settings,
            search: Search::new(binned, settings),
            partitions: Default::default(),
            leaves: Vec::new(),
            sketch: Sketch::default(),
            tags: vec![0; if binned.has_grouped() { n_rows } else { 0 }],
            n_tags: 0,
            unseen: columns.iter().map(unseen).collect(),
            spare: Vec::new(),
            carries: settings.loss == super::Loss::Squared
                && settings.bag_size == n_rows
                && !binned.has_grouped()
                && n_rows * columns.len() > 3 * binned.layout.n_bins() * (settings.n_splits + 1),
            n_grown: 0,
        }
    }

    /// Grows a tree on the rows of `roots`, which the caller has put in the partitions.
    pub fn grow(
        &mut self,
        roots: [Range<usize>; 2],
        of_row: impl Fn(usize) -> Moments<N> + Copy,
        control: &Control,
    ) -> Result<()> {
        self.plant(roots, of_row)?;
        for n_left in (0..self.settings.n_splits).rev() {
            control.check()?;
            let gain = |leaf: &Leaf<N>| leaf.choice.as_ref().map_or(0.0, |choice| choice.gain);
            let gains = self.leaves.iter().map(gain).enumerate();
            let (best, _) =
                gains.fold((0, 0.0), |best, next| if next.1 > best.1 { next } else { best });
            let Some(choice) = self.leaves[best].choice.take() else { break };
            let parent = std::mem::take(&mut self.leaves[best]);
            let mut children = self.divide(&parent, choice);
            if n_left > 0 || self.carries {
                self.inherit(parent, &mut children, of_row)?;
            } else {
                self.spare.push(parent.histogram);
            }
            if n_left > 0 {
                children.iter_mut().for_each(|child| self.examine(child, of_row));
            }
            self.leaves[best] = children.remove(0);
            self.leaves.append(&mut children);
        }
        self.n_grown += 1;
        Ok(())
    }

    fn plant(
        &mut self,
        ranges: [Range<usize>; 2],
        of_row: impl Fn(usize) -> Moments<N> + Copy,
    ) -> Result<()> {
        let histogram = match self.carries && !self.n_grown.is_multiple_of(CARRIED_TREES) {
            true => self.carry()?,
            false => self.summed(&ranges[0], of_row)?,
        };
        let used = self.leaves.drain(..).map(|leaf| leaf.histogram);
        self.spare.extend(used.filter(|histogram| !histogram.is_empty()));
        self.sketch.reset();
        self.tags.fill(0);
        self.n_tags = 1;
        self.tag(1, &ranges[1], OUT_OF_BAG);
        let sums =
            histogram[self.binned.layout.bins(0)].iter().fold(Moments::default(), |a, &b| a + b);
        let mut root = Leaf { ranges, sums, histogram, ..Leaf::default() };
        self.examine(&mut root, of_row);
        self.leaves.push(root);
        Ok(())
    }

    fn blank(&mut self) -> Result<Histogram<N>> {
        let fresh =
            || try_filled(Moments::default(), &[self.binned.layout.n_bins()], "a leaf's histogram");
        self.spare.pop().map_or_else(fresh, Ok)
    }

    fn summed(
        &mut self,
        range: &Range<usize>,
        of_row: impl Fn(usize) -> Moments<N> + Copy,
    ) -> Result<Histogram<N>> {
        let mut histogram = self.blank()?;
        self.binned.fill(&mut histogram, self.partitions[0].rows(range), of_row);
        Ok(histogram)
    }

    /// The sum of the last tree's histograms, with each leaf's value taken off its rows' residuals.
    fn carry(&mut self) -> Result<Histogram<N>> {
        let mut root = self.blank()?;
        root.fill(Moments::default());
        for leaf in &self.leaves {
            let value = self.sketch.value(leaf.node);
            Simd::best().vectorise(
                #[inline(always)]
                || {
                    for (into, &(mut bin)) in root.iter_mut().zip(&leaf.histogram) {
                        bin.0[1] -= value * bin.weight();
                        *into = *into + bin;
                    }
                },
            );
        }
        Ok(root)
    }

    fn tag(&mut self, partition: usize, range: &Range<usize>, tag: u16) {
        if !self.tags.is_empty() {
            let rows = self.partitions[partition].rows(range);
            rows.iter().for_each(|&row| self.tags[row as usize] = tag);
        }
    }

    fn examine(&mut self, leaf: &mut Leaf<N>, of_row: impl Fn(usize) -> Moments<N> + Copy) {
        let (histogram, tags) = (&leaf.histogram[..], &self.tags[..]);
        leaf.choice =
            self.search.best(View { histogram, total: leaf.sums, tags, tag: leaf.tag, of_row });
        if leaf.choice.is_none() && !self.carries && !leaf.histogram.is_empty() {
            self.spare.push(std::mem::take(&mut leaf.histogram));
        }
    }

    /// Sums the rows of the smaller children; the largest gets what is left of the parent.
    fn inherit(
        &mut self,
        mut parent: Leaf<N>,
        children: &mut [Leaf<N>],
        of_row: impl Fn(usize) -> Moments<N> + Copy,
    ) -> Result<()> {
        let largest = (0..children.len()).max_by_key(|&i| children[i].ranges[0].len()).unwrap_or(0);
        for (position, child) in children.iter_mut().enumerate() {
            if position != largest && child.sums.count() > 0.0 {
                child.histogram = self.summed(&child.ranges[0], of_row)?;
                subtract(&mut parent.histogram, &child.histogram);
                child.tag = self.n_tags;
                self.n_tags += 1;
                self.tag(0, &child.ranges[0], child.tag);
            }
        }
        (children[largest].histogram, children[largest].tag) = (parent.histogram, parent.tag);
        Ok(())
    }

    /// The left and right children of a leaf, and then its missing branch if it has one.
    fn divide(&mut self, parent: &Leaf<N>, choice: Choice<N>) -> Vec<Leaf<N>> {
        let Choice { mut split, gain, sides } = choice;
        let rule = self.place(&mut split);
        let mut children = Vec::with_capacity(3);
        if self.settings.convention == Convention::Native {
            children.extend(self.fork(parent, &split, rule, gain));
        } else {
            let [missing, observed] = self.fork_missing(parent, split.column, gain);
            children.extend(self.fork(&observed, &split, rule, 0.0));
            children.push(missing);
        }
        children.iter_mut().zip(sides).for_each(|(child, sums)| child.sums = sums);
        children
    }

    fn fork(&mut self, parent: &Leaf<N>, split: &Split, rule: Rule, gain: f64) -> [Leaf<N>; 2] {
        let ranges = [0, 1]
            .map(|i| self.partitions[i].split(&parent.ranges[i], self.binned.features, split));
        self.children(parent, ranges, rule, gain)
    }

    fn fork_missing(&mut self, parent: &Leaf<N>, index: u32, gain: f64) -> [Leaf<N>; 2] {
        let column = &self.binned.features.columns()[index as usize];
        let test = match column.bins {
            Bins::Ordered(_) => Test::AtMost(f64::NEG_INFINITY),
            Bins::Levels(_) => Test::Among(self.unseen[index as usize].clone()),
        };
        let ranges = [0, 1].map(|i| match (&parent.ranges[i], column.has_missing) {
            (all, true) => self.partitions[i].split_by(all, |row| column.code(row) == MISSING),
            (all, false) => [0..0, all.clone()],
        });
        self.children(parent, ranges, Rule { column: index, test, missing_left: true }, gain)
    }

    fn children(
        &mut self,
        parent: &Leaf<N>,
        ranges: [[Range<usize>; 2]; 2],
        rule: Rule,
        gain: f64,
    ) -> [Leaf<N>; 2] {
        let nodes = self.sketch.split(parent.node, rule, gain);
        [0, 1].map(|side| Leaf {
            node: nodes[side],
            ranges: [0, 1].map(|i| ranges[i][side].clone()),
            ..Leaf::default()
        })
    }

    /// Puts a threshold just short of midway between the sides, and moves `split` to agree with it
    /// for the rows outside the bag, whose codes may lie between.
    fn place(&self, split: &mut Split) -> Rule {
        let features = self.binned.features;
        let mut rule = split.rule(features, |gap| match self.settings.convention {
            // A value at the midpoint goes right, however the column's scale rounds it.
            Convention::Native => gap.threshold(0.5 - 1e-6),
            Convention::Gbm { .. } => gap.threshold(0.5).next_down().max(gap.below),
        });
        if let (CodeTest::UpTo { last, .. }, Test::AtMost(threshold), Bins::Ordered(cuts)) =
            (&mut split.test, &mut rule.test, &features.columns()[split.column as usize].bins)
            && *last != MISSING
        {
            let position = cuts.partition_point(|cut| cut.above <= *threshold);
            if *threshold < cuts[position].below {
                *threshold = cuts[position].threshold(0.5);
            }
            *last = position as u32 + 1;
        }
        rule
    }
}

fn unseen_levels(column: &Column, n_rows: usize) -> LevelSet {
    let Bins::Levels(n_levels) = column.bins else { return LevelSet::default() };
    let seen: LevelSet = (0..n_rows).map(|row| column.code(row) as usize).collect();
    (0..n_levels as usize).filter(|level| !seen.contains(level + 1)).collect()
}
