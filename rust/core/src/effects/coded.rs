//! Rows coded by the thresholds that some trees use, so that a split compares 64 of them at once.

use crate::{
    Result,
    data::Strided,
    run::Control,
    simd::{Halves, Mask, Masks},
    split::{CodeTest, Codes, MISSING, Rule, Split, Test},
    tree::{Ensemble, Node},
};

/// So many rows stay in the cache while each of their columns is read.
const CACHED_ROWS: usize = 512;
const BUCKETS_PER_THRESHOLD: usize = 8;

/// One column's distinct thresholds, in order, with a table that says where to search among them.
#[derive(Default)]
struct Thresholds {
    /// Then infinities, as far as a search can read.
    sorted: Vec<f64>,
    count: usize,
    low: f64,
    scale: f64,
    /// For each bucket of equal width, the number of thresholds in earlier ones.
    starts: Vec<u32>,
    /// Halvings enough for the fullest bucket.
    n_steps: u32,
}

impl Thresholds {
    fn new(mut sorted: Vec<f64>) -> Self {
        sorted.sort_unstable_by(f64::total_cmp);
        sorted.dedup();
        let (count, mut finite) = (sorted.len(), sorted.iter().filter(|v| v.is_finite()));
        let (low, high) = (*finite.next().unwrap_or(&0.0), *finite.next_back().unwrap_or(&0.0));
        let starts = vec![0; BUCKETS_PER_THRESHOLD * count + 1];
        let scale = (starts.len() as f64 / (high - low)).abs();
        let mut new = Self { sorted, count, low, scale, starts, n_steps: 0 };
        for position in 0..count {
            let bucket = new.bucket(new.sorted[position]);
            new.starts[bucket] += 1;
        }
        new.n_steps = new.starts.iter().max().map_or(0, |most| u32::BITS - most.leading_zeros());
        new.starts.iter_mut().fold(0, |before, start| before + std::mem::replace(start, before));
        new.sorted.resize(count + (1 << new.n_steps), f64::INFINITY);
        new
    }

    /// Never falls as the value rises.
    #[inline(always)]
    fn bucket(&self, value: f64) -> usize {
        (((value - self.low) * self.scale) as u32 as usize).min(self.starts.len() - 1)
    }

    /// One more than the number of thresholds under an observed value.
    #[inline(always)]
    fn code(&self, value: f64) -> u32 {
        let mut below = self.starts[self.bucket(value)] as usize;
        for step in (0..self.n_steps).rev() {
            below += usize::from(self.sorted[below + (1 << step) - 1] < value) << step;
        }
        below as u32 + 1
    }
}

/// One column, coded for each kind of test that is put to it.
struct Column {
    thresholds: Thresholds,
    ordered: Option<Codes>,
    /// Levels from this one on are in no set, and share a code.
    n_levels: u32,
    levels: Option<Codes>,
}

pub(super) struct Coded {
    pub n_rows: usize,
    columns: Vec<Column>,
}

impl Coded {
    /// Codes the columns that `trees` split on, except those that are `varied`.
    pub fn new(
        trees: &Ensemble,
        table: Strided,
        varied: &[u32],
        control: &Control,
    ) -> Result<Self> {
        let n_rows = table.n_rows();
        let mut asked = vec![(Vec::new(), None); table.n_columns()];
        for node in (0..trees.n_shapes() as u32).flat_map(|shape| trees.shape(shape)) {
            if let Node::Split { rule, .. } = node
                && !varied.contains(&rule.column)
            {
                let (thresholds, n_levels) = &mut asked[rule.column as usize];
                match &rule.test {
                    Test::AtMost(threshold) => thresholds.push(*threshold),
                    Test::Among(set) => *n_levels = Some(64 * set.0.len()).max(*n_levels),
                }
            }
        }
        let blank = |n_bins| Codes::missing(n_rows, n_bins);
        let mut columns = control.map(asked, |(thresholds, n_levels)| {
            let thresholds = Thresholds::new(thresholds);
            let ordered =
                (thresholds.count > 0).then(|| blank(thresholds.count + 1)).transpose()?;
            let levels = n_levels.map(|n_levels| blank(n_levels + 1)).transpose()?;
            Ok(Column { thresholds, ordered, n_levels: n_levels.unwrap_or(0) as u32, levels })
        })?;
        let mut values = Vec::new();
        for first in (0..n_rows).step_by(CACHED_ROWS) {
            control.check()?;
            for (j, column) in columns.iter_mut().enumerate() {
                if column.ordered.is_some() || column.levels.is_some() {
                    values.clear();
                    table.read(first..n_rows.min(first + CACHED_ROWS), j, &mut values);
                    column.write(first, &values);
                }
            }
        }
        Ok(Self { n_rows, columns })
    }

    /// Divides a set of rows by a rule of those trees.
    pub fn split(&self, masks: &mut Masks, rows: Mask, rule: &Rule) -> Halves {
        let column = &self.columns[rule.column as usize];
        let (codes, test) = match &rule.test {
            &Test::AtMost(threshold) => {
                let last = column.thresholds.code(threshold);
                (&column.ordered, CodeTest::UpTo { last, next: last + 1 })
            }
            Test::Among(levels) => (&column.levels, CodeTest::Among(levels.clone())),
        };
        let split = Split { column: rule.column, test, missing_left: rule.missing_left };
        masks.split(rows, codes.as_ref().expect("each rule's column is coded"), &split)
    }
}

impl Column {
    fn write(&mut self, first: usize, values: &[f64]) {
        let or_missing = |value: f64, code| if value.is_nan() { MISSING } else { code };
        let rows = || (first..).zip(values.iter().copied());
        if let Some(codes) = &mut self.ordered {
            codes.set(rows().map(|(row, v)| (row, or_missing(v, self.thresholds.code(v)))));
        }
        if let Some(codes) = &mut self.levels {
            codes.set(rows().map(|(row, v)| (row, or_missing(v, self.n_levels.min(v as u32) + 1))));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_counts_the_thresholds_under_a_value() {
        let skewed = (0..300).map(|i| 1.5_f64.powi(i % 200)).collect();
        let extreme = vec![f64::NEG_INFINITY, -1e308, 0.0, -0.0, 1e308, f64::INFINITY];
        for given in [vec![], vec![-3.0], vec![0.0], vec![1.0, 1.0_f64.next_up()], skewed, extreme]
        {
            let thresholds = Thresholds::new(given.clone());
            for value in given.iter().flat_map(|v| [v.next_down(), *v, v.next_up(), 0.5]) {
                let under =
                    thresholds.sorted.iter().filter(|&&threshold| threshold < value).count();
                assert_eq!(thresholds.code(value) as usize, under + 1, "{value} in {given:?}");
            }
        }
    }
}
