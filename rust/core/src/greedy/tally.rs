//! One column of one node, summed by code.

use super::{CodeTest, Split, Sums, scan};
use crate::data::{Bins, Codes, Column, MISSING};

/// A cut of a [`Tally`]: how many of its codes go left, and whether missing values join them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate {
    pub n_left: usize,
    pub missing_left: bool,
}

/// The codes that a node's rows have, each with its rows' sums. One tally serves many nodes.
#[derive(Clone, Debug, Default)]
pub struct Tally<S> {
    /// The observed codes that occur: increasing, until [`Self::sort_by`].
    pub codes: Vec<u32>,
    pub sums: Vec<S>,
    pub missing: S,
    /// The sum over all rows, missing or not.
    pub total: S,
    /// By code, and empty between calls.
    dense: Vec<S>,
    occupied: Vec<u64>,
}

impl<S: Sums> Tally<S> {
    /// Sums `of_row` over `rows`, in time that follows the rows and not the column's bins.
    #[inline]
    pub fn fill(&mut self, column: &Column, rows: &[u32], of_row: impl Fn(usize) -> S) {
        let n_codes = column.n_bins() as usize + 1;
        if self.dense.len() < n_codes {
            self.dense.resize(n_codes, S::default());
            self.occupied.resize(n_codes.div_ceil(64), 0);
        }
        match &column.codes {
            Codes::Narrow(codes) => self.scatter(codes, n_codes, rows, of_row),
            Codes::Wide(codes) => self.scatter(codes, n_codes, rows, of_row),
        }
        self.missing = std::mem::take(&mut self.dense[MISSING as usize]);
        self.codes.retain(|&code| code != MISSING);
        self.sums.clear();
        let dense = &mut self.dense;
        self.sums.extend(self.codes.iter().map(|&code| std::mem::take(&mut dense[code as usize])));
        self.total = self.sums.iter().fold(self.missing, |total, &bin| total + bin);
    }

    /// Adds the rows into `dense`, and lists their codes by whichever way is cheapest.
    #[inline]
    fn scatter<C: Copy + Into<u32>>(
        &mut self,
        codes: &[C],
        n_codes: usize,
        rows: &[u32],
        of_row: impl Fn(usize) -> S,
    ) {
        let code_of = |&row: &u32| codes[row as usize].into();
        let dense = &mut self.dense[..n_codes];
        for row in rows {
            let bin = &mut dense[code_of(row) as usize];
            *bin = *bin + of_row(*row as usize);
        }
        self.codes.clear();
        if rows.len() >= n_codes {
            self.codes.extend((0..n_codes as u32).filter(|&c| dense[c as usize].count() > 0.0));
        } else if rows.len() < n_codes / 512 {
            self.codes.extend(rows.iter().map(code_of));
            self.codes.sort_unstable();
            self.codes.dedup();
        } else {
            let occupied = &mut self.occupied[..n_codes.div_ceil(64)];
            rows.iter().map(code_of).for_each(|c| occupied[c as usize / 64] |= 1 << (c % 64));
            for (word, first) in occupied.iter_mut().zip((0..).step_by(64)) {
                while *word != 0 {
                    self.codes.push(first + word.trailing_zeros());
                    *word &= *word - 1;
                }
            }
        }
    }

    /// Reads the sums of every code, the missing one first.
    pub fn read(&mut self, histogram: &[S]) {
        self.codes.clear();
        self.codes
            .extend((1..histogram.len() as u32).filter(|&c| histogram[c as usize].count() > 0.0));
        self.sums.clear();
        self.sums.extend(self.codes.iter().map(|&code| histogram[code as usize]));
        self.missing = histogram[MISSING as usize];
        self.total = self.sums.iter().fold(self.missing, |total, &bin| total + bin);
    }

    /// Orders a categorical column's levels by `key`, so that cuts divide low keys from high.
    pub fn sort_by(&mut self, key: impl Fn(&S) -> f64) {
        let mut levels: smallvec::SmallVec<[(f64, u32, S); 16]> = self
            .codes
            .iter()
            .zip(&self.sums)
            .map(|(&code, sums)| (key(sums), code, *sums))
            .collect();
        levels.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (position, (_, code, sums)) in levels.into_iter().enumerate() {
            (self.codes[position], self.sums[position]) = (code, sums);
        }
    }

    /// Calls `visit(candidate, left, right)` for each cut that leaves `min_rows` on each side.
    ///
    /// If some rows are missing, each cut comes with them on either side, and one cut parts them
    /// from all the others. If none is, `missing_left` is false and the caller may change it.
    #[inline]
    pub fn scan(&self, min_rows: usize, mut visit: impl FnMut(Candidate, S, S)) {
        let Some((_, inner)) = self.sums.split_last() else { return };
        scan(inner, S::default(), self.total, min_rows, |bin, left, right| {
            visit(Candidate { n_left: bin + 1, missing_left: false }, left, right);
        });
        if self.missing.count() > 0.0 {
            scan(&[self.missing], S::default(), self.total, min_rows, |_, left, right| {
                visit(Candidate { n_left: 0, missing_left: true }, left, right);
            });
            scan(inner, self.missing, self.total, min_rows, |bin, left, right| {
                visit(Candidate { n_left: bin + 1, missing_left: true }, left, right);
            });
        }
    }

    /// The split that a candidate stands for, where this tally is of column number `index`.
    pub fn split(&self, index: usize, column: &Column, candidate: Candidate) -> Split {
        let (left, right) = self.codes.split_at(candidate.n_left);
        let test = match column.bins {
            Bins::Levels(_) => CodeTest::Among(left.iter().map(|&c| c as usize - 1).collect()),
            Bins::Ordered(_) => {
                CodeTest::UpTo { last: left.last().copied().unwrap_or(MISSING), next: right[0] }
            }
        };
        Split { column: index as u32, test, missing_left: candidate.missing_left }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        data::{Features, Table},
        greedy::{Moments, Partition},
        random::{below, stream},
        run::Control,
    };

    #[test]
    fn sums_partition_and_raw_rule_agree_on_every_candidate() {
        let (n, rng) = (3000, &mut stream(1, 0));
        let mut draw =
            |n_values| if below(rng, 9) == 0 { f64::NAN } else { below(rng, n_values) as f64 };
        let values: Vec<f64> =
            [7, 100_000, 5].iter().flat_map(|&k| vec![k; n]).map(&mut draw).collect();
        let table = Table::new(&values, n, 3).unwrap();
        let features = Features::new(table, &[0, 0, 5], usize::MAX, &Control::new(1)).unwrap();
        let of_row = |row: usize| Moments([1.0, (row % 11) as f64]);
        let (mut tally, mut partition) = (Tally::default(), Partition::default());
        for (n_rows, index) in [4, 200].into_iter().flat_map(|m| (0..3).map(move |j| (m, j))) {
            let (column, root) = (&features.columns()[index], partition.reset(0..n_rows));
            tally.fill(column, partition.rows(&root), of_row);
            if index == 2 {
                tally.sort_by(|sums| sums.0[1] / sums.0[0]);
            }
            let mut n_seen = 0;
            tally.scan(1, |candidate, left, right| {
                let split = tally.split(index, column, candidate);
                let rule = split.rule(&features, |gap| gap.threshold(0.5));
                let sides = partition.split(&root, &features, &split);
                for (side, sums, is_left) in [(&sides[0], left, true), (&sides[1], right, false)] {
                    let rows = partition.rows(side).iter().map(|&row| row as usize);
                    assert_eq!(
                        rows.clone().map(of_row).fold(Moments::default(), |a, b| a + b),
                        sums
                    );
                    assert!(
                        rows.into_iter()
                            .all(|row| rule.goes_left(table.get(row, index)) == is_left)
                    );
                }
                n_seen += 1;
            });
            let n_inner = tally.codes.len() - 1;
            assert_eq!(n_seen, if tally.missing.count() > 0.0 { 2 * n_inner + 1 } else { n_inner });
        }
    }
}
