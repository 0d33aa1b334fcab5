//! The exact search of a column with many codes, without a pass over its rows.
//!
//! A coarse bin's sums bound the gain of every cut inside it, and only bins that could win are opened.

use super::{
    binned::Grouped,
    leader::{Leader, Pool},
    search::View,
};
use crate::greedy::{Moments, Sums};

/// The leaf's rows inside one coarse bin, summed by code.
#[derive(Default)]
pub(super) struct Inside<const N: usize> {
    members: Vec<(u32, u32)>,
    codes: Vec<u32>,
    sums: Vec<Moments<N>>,
}

impl<const N: usize> Inside<N> {
    pub fn search(
        &mut self,
        grouped: &Grouped,
        bins: &[Moments<N>],
        pool: &Pool<N>,
        leaf: View<N, impl Fn(usize) -> Moments<N> + Copy>,
        leader: &mut Leader<N>,
    ) {
        let (mean, weight, fewest) = (pool.total.mean(), pool.total.weight(), leader.min_rows);
        let (mut after, mut bar) = (pool.start, leader.bar(pool));
        for (position, &bin) in bins.iter().enumerate().skip(1) {
            let before = after;
            after = before + bin;
            // However the rows are ordered, the centred sum stays within `reach` of zero.
            let middle = before.centred(mean) + 0.5 * bin.centred(mean);
            let reach = middle.abs() + 0.5 * (bin.absolute() + (mean * bin.weight()).abs());
            let [low, high] = [before, after].map(|left| left.weight() * (weight - left.weight()));
            let needed = bar * if low < high { low } else { high };
            if reach * reach < needed
                || !bin.holds_rows()
                || after.count() <= fewest
                || before.count() + fewest > pool.total.count()
            {
                continue;
            }
            let all = grouped.members(position);
            if all[0].0 == all[all.len() - 1].0 {
                leader.judge(pool, before, &[bin], |_| all[0].0);
            } else if farthest(all, before.centred(mean), mean, leaf).powi(2) >= needed {
                self.open(all, leaf);
                leader.judge(pool, before, &self.sums, |i| self.codes[i]);
            }
            bar = leader.bar(pool);
        }
    }

    #[inline(never)]
    fn open(&mut self, all: &[(u32, u32)], leaf: View<N, impl Fn(usize) -> Moments<N>>) {
        self.members.resize(all.len(), (0, 0));
        let mut n_members = 0;
        for &member in all {
            self.members[n_members] = member;
            n_members += usize::from(leaf.tags[member.1 as usize] == leaf.tag);
        }
        self.codes.clear();
        self.sums.clear();
        for run in self.members[..n_members].chunk_by(|a, b| a.0 == b.0) {
            let rows = run.iter().map(|member| (leaf.of_row)(member.1 as usize));
            self.codes.push(run[0].0);
            self.sums.push(rows.fold(Moments::default(), |sums, row| sums + row));
        }
    }
}

/// The largest size that the centred sum reaches, from `centred`, along the leaf's rows in a bin.
#[inline(never)]
fn farthest<const N: usize>(
    all: &[(u32, u32)],
    mut centred: f64,
    mean: f64,
    leaf: View<N, impl Fn(usize) -> Moments<N>>,
) -> f64 {
    let mut farthest = centred.abs().to_bits();
    for &(_, row) in all {
        let sums = (leaf.of_row)(row as usize);
        centred += f64::from(leaf.tags[row as usize] == leaf.tag) * sums.centred(mean);
        // Sizes order as their bits do, and the integer maximum is the quicker.
        farthest = centred.abs().to_bits().max(farthest);
    }
    f64::from_bits(farthest)
}
