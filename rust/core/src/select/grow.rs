//! Grows the trees of a whole family of subsets in one recursion.

use std::{cmp::Reverse, ops::Range};

use smallvec::SmallVec;

use super::{
    divide::{Divider, Sides},
    family::Family,
    ranked::Entry,
    scan::{Cut, Route, Scanner},
    tally::{Fork, Place, Tally},
    target::{Moments, Target},
};
use crate::{Result, error::try_filled, run::Control};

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
    divider: Divider,
    /// The rows that are handed to the tally at the leaves, which stay in order in a node.
    routed: Vec<u32>,
    /// Stacks, which grow on the way down and shrink on the way up.
    lanes: Vec<Lane>,
    entries: Vec<Entry>,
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
            divider: Divider::new(n_rows),
            routed: Vec::new(),
            lanes: Vec::new(),
            entries: try_filled(Entry::default(), &[n_entries], "the sorted columns")?,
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
        self.routed.clear();
        self.routed.extend(routed);
        let root = Node {
            place: Place::default(),
            moments: self.target.moments(&Vec::from_iter(rows_where(trains, true))),
            routed: 0..self.routed.len(),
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
        let mut kept = [Entry::default(); 256];
        for (column, ranked) in (0..).zip(&self.family.columns) {
            self.control.check()?;
            let start = self.entries.len();
            for rows in ranked.order.chunks(kept.len()) {
                let mut n_kept = 0;
                for &entry in rows {
                    kept[n_kept] = entry;
                    n_kept += usize::from(trains[entry.row as usize]);
                }
                self.entries.extend_from_slice(&kept[..n_kept]);
            }
            let len = self.entries.len() - start;
            self.lanes.push(Lane { column, start, len, cut: Cut::default() });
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
            tally.leaf(node.place, subsets, &self.routed[node.routed.clone()]);
            return Ok(());
        }
        let lanes = self.scan(node)?;
        let mut groups = self.group(lanes.clone(), subsets);
        let n_split = groups.last().map_or(0, |group| group.members.end);
        if n_split < subsets.len() {
            tally.leaf(node.place, &subsets[n_split..], &self.routed[node.routed.clone()]);
        }
        // The last group may reorder the node's entries and rows; the others work on copies.
        groups.sort_unstable_by_key(|group| group.members.len());
        for (i, group) in groups.iter().enumerate() {
            let tops = (self.lanes.len(), self.entries.len(), self.routed.len());
            let members = &mut subsets[group.members.clone()];
            let mut routed = node.routed.clone();
            if i + 1 < groups.len() {
                self.routed.extend_from_within(routed);
                routed = tops.2..self.routed.len();
            }
            let (mut children, position) = self.split_rows(node, routed, &group.lane);
            if children.iter().any(|child| self.may_split(child)) {
                self.keep_lanes(lanes.clone(), members);
                if i + 1 < groups.len() {
                    self.copy_lanes(tops.0);
                }
                [children[0].lanes, children[1].lanes] =
                    self.split_lanes(tops.0, position.map(|at| (group.lane.column, at)))?;
            }
            let sides = [&children[0].moments, &children[1].moments];
            let Lane { column, cut: Cut { trust, .. }, .. } = group.lane;
            let fork = Fork { place: node.place, column, trust, parent: &node.moments, sides };
            tally.fork(&fork, members);
            children.iter().try_for_each(|child| self.descend(child, members, tally))?;
            tally.join(node.place, members);
            self.lanes.truncate(tops.0);
            self.entries.truncate(tops.1);
            self.routed.truncate(tops.2);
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

    /// Divides the node's rows by a lane's cut. If the lane is ordered, also says where it parts.
    fn split_rows(
        &mut self,
        node: &Node,
        routed: Range<usize>,
        lane: &Lane,
    ) -> ([Node; 2], Option<usize>) {
        let (column, entries) =
            (self.family.columns[lane.column as usize], &self.entries[lane.span()]);
        let route = self.scanner.route(&node.moments, column, entries, lane.cut);
        let [low, high] =
            self.divider.start((self.target, &node.moments), (column, entries), &route);
        let routed = self.divider.rows(&mut self.routed, routed, &column.codes, &route);
        let child = |side: usize, moments| Node {
            place: Place { depth: node.place.depth + 1, side },
            moments,
            routed: routed[side].clone(),
            lanes: 0..0,
        };
        let position =
            if let Route::Above { position, .. } = route { Some(position) } else { None };
        ([child(0, low), child(1, high)], position)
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
    /// The lane of the column that `parted` names is in two already, at that position.
    fn split_lanes(&mut self, first: usize, parted: Option<(u32, usize)>) -> Result<Sides> {
        let middle = self.lanes.len();
        for i in first..middle {
            self.control.check()?;
            let lane = self.lanes[i];
            let sides = match parted {
                Some((column, at)) if column == lane.column => {
                    [lane.start + at..lane.start + lane.len, lane.start..lane.start + at]
                }
                _ => self.divider.entries(&mut self.entries, lane.span()),
            };
            let [low, high] = sides.map(|side| Lane { start: side.start, len: side.len(), ..lane });
            self.lanes[i] = low;
            self.lanes.push(high);
        }
        Ok([first..middle, middle..self.lanes.len()])
    }
}

pub(super) fn rows_where(flags: &[bool], value: bool) -> impl Iterator<Item = u32> {
    (0..).zip(flags).filter(move |&(_, &flag)| flag == value).map(|(row, _)| row)
}
