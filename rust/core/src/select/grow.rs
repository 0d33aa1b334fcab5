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
use crate::{Result, data::MISSING, error::try_filled, run::Control};

/// Where a tree stops growing.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub min_split: usize,
    pub min_leaf: usize,
    pub max_depth: usize,
    /// What a split costs, as a share of the root's sum of squares. A node that holds less is a leaf.
    pub complexity: f64,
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
    /// The rows that choose the splits, and the rows that are handed to the tally at the leaves.
    trained: Vec<u32>,
    routed: Vec<u32>,
    /// Stacks, which grow on the way down and shrink on the way up.
    lanes: Vec<Lane>,
    entries: Vec<Entry>,
    goes_high: Vec<bool>,
    spare_entries: Vec<Entry>,
    spare_rows: Vec<u32>,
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
            scanner: Scanner::new(target, limits.min_leaf),
            least_spread: 0.0,
            trained: Vec::new(),
            routed: Vec::new(),
            lanes: Vec::new(),
            entries: try_filled(Entry::default(), &[n_entries], "the sorted columns")?,
            goes_high: vec![false; n_rows],
            spare_entries: vec![Entry::default(); n_rows],
            spare_rows: vec![0; n_rows],
        })
    }

    /// Grows every subset's tree on the rows where `trains` holds, and sends `routed` down it.
    pub fn grow(&mut self, trains: &[bool], routed: &[u32], tally: &mut impl Tally) -> Result<()> {
        self.trained.clear();
        self.trained.extend((0..trains.len() as u32).filter(|&row| trains[row as usize]));
        routed.clone_into(&mut self.routed);
        self.lay_lanes(trains)?;
        let root = Node {
            place: Place::default(),
            moments: self.target.moments(&self.trained),
            trained: 0..self.trained.len(),
            routed: 0..routed.len(),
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
            tally.leaf(node.place, subsets, &self.routed[node.routed.clone()]);
            return Ok(());
        }
        let lanes = self.scan(node)?;
        let mut groups = self.group(lanes.clone(), subsets);
        let n_split = groups.last().map_or(0, |group| group.members.end);
        if n_split < subsets.len() {
            tally.leaf(node.place, &subsets[n_split..], &self.routed[node.routed.clone()]);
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
            let column = group.lane.column;
            tally.fork(&Fork { place: node.place, column, parent: &node.moments, sides }, members);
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

    /// Divides the node's rows by a lane's cut, and notes each training row's side in `goes_high`.
    fn split_rows(&mut self, node: &Node, lane: &Lane) -> [Node; 2] {
        let column = self.family.columns[lane.column as usize];
        let mut rows = Rows {
            trained: &mut self.trained[node.trained.clone()],
            routed: &mut self.routed[node.routed.clone()],
            goes_high: &mut self.goes_high,
            spare: &mut self.spare_rows,
        };
        let (n_trained, n_routed) =
            match self.scanner.route(&node.moments, column, &self.entries[lane.span()], lane.cut) {
                Route::Above { code, missing_high } => {
                    rows.divide(&column.codes, |c| (c > code) | (c == MISSING) & missing_high)
                }
                Route::Levels { in_smaller, smaller_is_high } => {
                    rows.divide(&column.codes, |c| in_smaller[c as usize] == smaller_is_high)
                }
            };
        [0, 1].map(|side| {
            let trained = part(&node.trained, n_trained, side);
            Node {
                place: Place { depth: node.place.depth + 1, side },
                moments: self.target.moments(&self.trained[trained.clone()]),
                trained,
                routed: part(&node.routed, n_routed, side),
                lanes: 0..0,
            }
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
    fn split_lanes(&mut self, first: usize) -> Result<[Range<usize>; 2]> {
        let middle = self.lanes.len();
        for i in first..middle {
            self.control.check()?;
            let (lane, goes_high) = (self.lanes[i], &self.goes_high[..]);
            let entries = &mut self.entries[lane.span()];
            let n_low = partition(entries, &mut self.spare_entries, |e| goes_high[e.row as usize]);
            self.lanes[i].len = n_low;
            self.lanes.push(Lane { start: lane.start + n_low, len: lane.len - n_low, ..lane });
        }
        Ok([first..middle, middle..self.lanes.len()])
    }
}

/// The rows of one node.
struct Rows<'a> {
    trained: &'a mut [u32],
    routed: &'a mut [u32],
    goes_high: &'a mut [bool],
    spare: &'a mut [u32],
}

impl Rows<'_> {
    /// Returns how many training rows, and how many routed rows, go low.
    fn divide(&mut self, codes: &[u32], is_high: impl Fn(u32) -> bool) -> (usize, usize) {
        let goes_high = &mut *self.goes_high;
        let n_trained = partition(self.trained, self.spare, |row| {
            let high = is_high(codes[row as usize]);
            goes_high[row as usize] = high;
            high
        });
        (n_trained, partition(self.routed, self.spare, |row| is_high(codes[row as usize])))
    }
}

fn part(whole: &Range<usize>, n_low: usize, side: usize) -> Range<usize> {
    let middle = whole.start + n_low;
    if side == 0 { whole.start..middle } else { middle..whole.end }
}

/// Moves the high items behind the low ones, keeping their order, and counts the low ones.
#[inline]
fn partition<T: Copy>(
    items: &mut [T],
    spare: &mut [T],
    mut is_high: impl FnMut(T) -> bool,
) -> usize {
    let mut n_high = 0;
    for i in 0..items.len() {
        let item = items[i];
        items[i - n_high] = item;
        spare[n_high] = item;
        n_high += usize::from(is_high(item));
    }
    let n_low = items.len() - n_high;
    items[n_low..].copy_from_slice(&spare[..n_high]);
    n_low
}
