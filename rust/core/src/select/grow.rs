//! Grows the trees of a whole family of subsets in one recursion.

use std::{cmp::Reverse, ops::Range};

use smallvec::SmallVec;

use super::{
    family::Family,
    ranked::Entry,
    scan::{Cut, Route, Scanner},
    tally::{Fork, Place, Tally},
    target::{Moments, Target},
};
use crate::{
    Result,
    data::MISSING,
    error::try_filled,
    greedy::{Partition, stable_partition},
    run::Control,
};

/// Where a tree stops growing.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub min_split: usize,
    pub min_leaf: usize,
    pub max_depth: usize,
    /// What a split costs, as a share of the root's sum of squares. A node that holds less is a leaf.
    pub complexity: f64,
    /// How much of what a category's levels would gain by chance is discounted: 0 for none, 1 for all.
    pub level_penalty: f64,
}

/// One column's entries within one node.
#[derive(Clone, Copy, Default)]
struct Lane {
    column: u32,
    start: usize,
    len: usize,
    cut: Cut,
}

impl Lane {
    fn span(&self) -> Range<usize> {
        self.start..self.start + self.len
    }
}

/// A node's ranges index the grower's buffers of the same names.
struct Node {
    place: Place,
    moments: Moments,
    trained: Range<usize>,
    routed: Range<usize>,
    lanes: Range<usize>,
}

/// The subsets, as a range of a node's, that split it on the same lane.
struct Group {
    lane: Lane,
    members: Range<usize>,
}

pub(super) struct Grower<'a> {
    family: &'a Family<'a>,
    target: &'a Target,
    limits: Limits,
    control: &'a Control,
    scanner: Scanner<'a>,
    least_spread: f64,
    rows: Rows,
    /// Stacks, which grow on the way down and shrink on the way up.
    lanes: Vec<Lane>,
    entries: Vec<Entry>,
    spare_entries: Vec<Entry>,
}

impl<'a> Grower<'a> {
    pub fn new(
        family: &'a Family,
        target: &'a Target,
        limits: Limits,
        control: &'a Control,
    ) -> Result<Self> {
        let n_rows = target.n_rows();
        let n_entries = family.columns.iter().map(|column| column.order.len()).sum::<usize>();
        Ok(Self {
            family,
            target,
            limits,
            control,
            scanner: Scanner::new(target, limits),
            least_spread: 0.0,
            rows: Rows { goes_low: vec![false; n_rows], ..Rows::default() },
            lanes: Vec::new(),
            entries: try_filled(Entry::default(), &[n_entries], "the sorted columns")?,
            spare_entries: vec![Entry::default(); n_rows],
        })
    }

    /// Grows every subset's tree on the rows where `trains` holds, and sends `routed` down it.
    pub fn grow(
        &mut self,
        trains: &[bool],
        routed: impl IntoIterator<Item = u32>,
        tally: &mut impl Tally,
    ) -> Result<()> {
        self.lay_lanes(trains)?;
        let trained = self.rows.trained.reset(rows_where(trains, true));
        let root = Node {
            place: Place::default(),
            moments: self.target.moments(self.rows.trained.rows(&trained)),
            trained,
            routed: self.rows.routed.reset(routed),
            lanes: 0..self.lanes.len(),
        };
        // The lower bound keeps rounding from splitting a constant node.
        self.least_spread = root.moments.spread * self.limits.complexity.max(1e-14);
        tally.root(&root.moments);
        self.descend(&root, &mut Vec::from_iter(0..self.family.n_subsets as u32), tally)
    }

    fn lay_lanes(&mut self, trains: &[bool]) -> Result<()> {
        self.lanes.clear();
        self.entries.clear();
        for (column, ranked) in (0..).zip(&self.family.columns) {
            self.control.check()?;
            let mut len = 0;
            for &entry in &ranked.order {
                self.spare_entries[len] = entry;
                len += usize::from(trains[entry.row as usize]);
            }
            self.lanes.push(Lane { column, start: self.entries.len(), len, cut: Cut::default() });
            self.entries.extend_from_slice(&self.spare_entries[..len]);
        }
        Ok(())
    }

    fn may_split(&self, node: &Node) -> bool {
        node.moments.n >= self.limits.min_split.max(2 * self.limits.min_leaf)
            && node.place.depth < self.limits.max_depth
            && node.moments.spread > self.least_spread
    }

    fn descend(&mut self, node: &Node, subsets: &mut [u32], tally: &mut impl Tally) -> Result<()> {
        if !self.may_split(node) {
            tally.leaf(node.place, subsets, self.rows.routed.rows(&node.routed));
            return Ok(());
        }
        let lanes = self.scan(node)?;
        let mut groups = self.group(lanes.clone(), subsets);
        let n_split = groups.last().map_or(0, |group| group.members.end);
        if n_split < subsets.len() {
            tally.leaf(node.place, &subsets[n_split..], self.rows.routed.rows(&node.routed));
        }
        // The last group may reorder the node's entries; the others work on copies.
        groups.sort_unstable_by_key(|group| group.members.len());
        for (i, group) in groups.iter().enumerate() {
            let tops = (self.lanes.len(), self.entries.len());
            let members = &mut subsets[group.members.clone()];
            let mut children = self.split_rows(node, &group.lane);
            if children.iter().any(|child| self.may_split(child)) {
                self.keep_lanes(lanes.clone(), members);
                if i + 1 < groups.len() {
                    self.copy_lanes(tops.0);
                }
                [children[0].lanes, children[1].lanes] = self.split_lanes(tops.0)?;
            }
            let sides = [&children[0].moments, &children[1].moments];
            let Lane { column, cut: Cut { trust, .. }, .. } = group.lane;
            let fork = Fork { place: node.place, column, trust, parent: &node.moments, sides };
            tally.fork(&fork, members);
            children.iter().try_for_each(|child| self.descend(child, members, tally))?;
            tally.join(node.place, members);
            self.lanes.truncate(tops.0);
            self.entries.truncate(tops.1);
        }
        Ok(())
    }

    /// Finds each lane's best cut, and returns the lanes that still vary.
    fn scan(&mut self, node: &Node) -> Result<Range<usize>> {
        self.scanner.visit(&node.moments);
        let mut end = node.lanes.start;
        for i in node.lanes.clone() {
            self.control.check()?;
            let lane = self.lanes[i];
            let entries = &self.entries[lane.span()];
            if self.scanner.varies(entries) {
                let cut = self.scanner.best(self.family.columns[lane.column as usize], entries);
                self.lanes[end] = Lane { cut, ..lane };
                end += 1;
            }
        }
        Ok(node.lanes.start..end)
    }

    /// Sorts the subsets by their best lane, the earliest column among equals. Those with none come last.
    fn group(&mut self, lanes: Range<usize>, subsets: &mut [u32]) -> SmallVec<[Group; 2]> {
        let (mut groups, mut placed) = (SmallVec::new(), 0);
        let lanes = &mut self.lanes[lanes];
        while placed < subsets.len()
            && let Some(lane) = lanes.iter_mut().min_by_key(|lane| Reverse(lane.cut.merit))
            && lane.cut.merit > 0
        {
            let count = self.family.gather(&mut subsets[placed..], lane.column);
            if count > 0 {
                groups.push(Group { lane: *lane, members: placed..placed + count });
            }
            placed += count;
            lane.cut.merit = 0;
        }
        groups
    }

    /// Divides the node's rows by a lane's cut.
    fn split_rows(&mut self, node: &Node, lane: &Lane) -> [Node; 2] {
        let column = self.family.columns[lane.column as usize];
        let (rows, entries) = (&mut self.rows, &self.entries[lane.span()]);
        let (trained, routed) = match self.scanner.route(&node.moments, column, entries, lane.cut) {
            Route::Above { code, missing_high: false } => {
                rows.divide(node, &column.codes, |c| c <= code)
            }
            Route::Above { code, .. } => {
                rows.divide(node, &column.codes, |c| (c <= code) & (c != MISSING))
            }
            Route::Levels { in_smaller, smaller_is_high } => {
                rows.divide(node, &column.codes, |c| in_smaller[c as usize] != smaller_is_high)
            }
        };
        [0, 1].map(|side| Node {
            place: Place { depth: node.place.depth + 1, side },
            moments: self.target.moments(rows.trained.rows(&trained[side])),
            trained: trained[side].clone(),
            routed: routed[side].clone(),
            lanes: 0..0,
        })
    }

    /// Pushes the lanes that any of `subsets` uses.
    fn keep_lanes(&mut self, lanes: Range<usize>, subsets: &[u32]) {
        let used = self.family.union(subsets);
        for i in lanes {
            if used.contains(self.lanes[i].column) {
                self.lanes.push(self.lanes[i]);
            }
        }
    }

    fn copy_lanes(&mut self, first: usize) {
        for lane in &mut self.lanes[first..] {
            let start = self.entries.len();
            self.entries.extend_from_within(lane.span());
            lane.start = start;
        }
    }

    /// Divides each lane from `first` on in two, and returns the low lanes and the high ones.
    fn split_lanes(&mut self, first: usize) -> Result<Sides> {
        let middle = self.lanes.len();
        for i in first..middle {
            self.control.check()?;
            let (lane, goes_low) = (self.lanes[i], &self.rows.goes_low[..]);
            let entries = &mut self.entries[lane.span()];
            let n_low =
                stable_partition(entries, &mut self.spare_entries, |e| goes_low[e.row as usize]);
            self.lanes[i].len = n_low;
            self.lanes.push(Lane { start: lane.start + n_low, len: lane.len - n_low, ..lane });
        }
        Ok([first..middle, middle..self.lanes.len()])
    }
}

#[derive(Default)]
struct Rows {
    /// The rows that choose the splits, and the rows that are handed to the tally at the leaves.
    trained: Partition,
    routed: Partition,
    /// Each training row's side in the latest split.
    goes_low: Vec<bool>,
}

type Sides = [Range<usize>; 2];

impl Rows {
    fn divide(
        &mut self,
        node: &Node,
        codes: &[u32],
        is_low: impl Fn(u32) -> bool,
    ) -> (Sides, Sides) {
        let goes_low = &mut self.goes_low[..];
        let trained = self.trained.split_by(&node.trained, |row| {
            let low = is_low(codes[row]);
            goes_low[row] = low;
            low
        });
        (trained, self.routed.split_by(&node.routed, |row| is_low(codes[row])))
    }
}

pub(super) fn rows_where(flags: &[bool], value: bool) -> impl Iterator<Item = u32> {
    (0..).zip(flags).filter(move |&(_, &flag)| flag == value).map(|(row, _)| row)
}
