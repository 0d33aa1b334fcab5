//! R's `sample` with weights. Indices count from 0.

use super::{RStream, SampleKind, sample::BATCH, twister::unit};
use crate::{Result, ensure, error::try_filled, run::Control};

/// A probability, and whose it is.
type Item = (f64, usize);

impl RStream {
    pub fn sample_weighted(
        &mut self,
        weights: &[f64],
        replace: bool,
        out: &mut [usize],
        control: &Control,
    ) -> Result<()> {
        let mut items = normalised(weights, if replace { 0 } else { out.len() })?;
        let n = items.len() as f64;
        if replace && items.iter().filter(|item| n * item.0 > 0.1).count() > 200 {
            return self.by_alias(items, out, control);
        }
        sort_descending(&mut items, control)?;
        match replace {
            true => self.by_inversion(items, out, control),
            false => self.by_removal(&items, out, control),
        }
    }

    fn by_inversion(
        &mut self,
        mut items: Vec<Item>,
        out: &mut [usize],
        control: &Control,
    ) -> Result<()> {
        for i in 1..items.len() {
            items[i].0 += items[i - 1].0;
        }
        let invert = |word| {
            let u = unit(word);
            items[items[..items.len() - 1].partition_point(|item| item.0 < u)].1
        };
        let shortcut = Shortcut::new(out.len(), invert);
        out.chunks_mut(BATCH).try_for_each(|batch| {
            self.map_words(batch, |word| shortcut.at(word));
            control.check()
        })
    }

    fn by_alias(&mut self, items: Vec<Item>, out: &mut [usize], control: &Control) -> Result<()> {
        let table = alias_table(items)?;
        let n = table.len();
        out.chunks_mut(BATCH).try_for_each(|batch| {
            batch.fill_with(|| {
                let (k, point) = match self.sample_kind {
                    SampleKind::Rounding => {
                        let point = self.uniform() * n as f64;
                        (point as usize, point)
                    }
                    SampleKind::Rejection => {
                        let k = self.index(n);
                        (k, k as f64 + self.uniform())
                    }
                };
                std::hint::select_unpredictable(point < table[k].0, k, table[k].1)
            });
            control.check()
        })
    }

    /// Each draw inverts the running sum of what is left. A tree of sums finds it in log time;
    /// the plain sum decides where rounding could matter, at any size that R can finish.
    fn by_removal(&mut self, items: &[Item], out: &mut [usize], control: &Control) -> Result<()> {
        let is_within_reach = items.len() as f64 * out.len() as f64 <= 1e11;
        let rounding = f64::EPSILON * items.len() as f64;
        let (mut left, mut total) = (SumTree::new(items)?, 1.0);
        let mut end = items.len();
        for cell in out {
            let target = total * self.uniform();
            let (mut place, margin) = left.find(target);
            if margin <= rounding * target.abs() && is_within_reach {
                place = left.scan(target);
            }
            if place >= end || left.is_taken(place) {
                place = if target <= 0.0 { left.scan(target) } else { end - 1 };
            }
            (*cell, total) = (items[place].1, total - items[place].0);
            left.take(place);
            while end > 0 && left.is_taken(end - 1) {
                end -= 1;
            }
            control.check()?;
        }
        Ok(())
    }
}

fn normalised(weights: &[f64], least_positive: usize) -> Result<Vec<Item>> {
    let total: f64 = weights.iter().sum();
    ensure!(
        total.is_finite() && weights.iter().all(|&weight| weight >= 0.0),
        "prob must be finite and not negative"
    );
    let (positive, needed) = (weights.iter().filter(|&&w| w > 0.0).count(), least_positive.max(1));
    ensure!(
        positive >= needed,
        "prob has {positive} positive values, but the sample needs {needed}"
    );
    let mut items = try_filled((0.0, 0), &[weights.len()], "the weights")?;
    for (i, (item, weight)) in items.iter_mut().zip(weights).enumerate() {
        *item = (weight / total, i);
    }
    Ok(items)
}

/// Sorts as a heapsort does, since the order in which it leaves ties decides what R draws.
fn sort_descending(items: &mut Vec<Item>, control: &Control) -> Result<()> {
    if (64..=1 << 23).contains(&items.len()) {
        let mut sorted = items.clone();
        sorted.sort_unstable_by_key(|item| !item.0.abs().to_bits());
        if sorted.windows(2).all(|pair| pair[0].0 > pair[1].0) {
            *items = sorted;
            return Ok(());
        }
    }
    for root in (0..items.len() / 2).rev() {
        sift(items, root);
    }
    (1..items.len()).rev().try_for_each(|end| {
        items.swap(0, end);
        sift(&mut items[..end], 0);
        control.check()
    })
}

/// Sinks an item in a heap that has its least at the top.
fn sift(heap: &mut [Item], mut place: usize) {
    let item = heap[place];
    while 2 * place + 1 < heap.len() {
        let first = 2 * place + 1;
        let child =
            first + usize::from(heap.get(first + 1).is_some_and(|next| heap[first].0 > next.0));
        if item.0 <= heap[child].0 {
            break;
        }
        (heap[place], place) = (heap[child], child);
    }
    heap[place] = item;
}

/// Walker's table, built as in Ripley (1987): for each k, the point in k..k + 1 from which its
/// alias is drawn, and that alias.
fn alias_table(mut table: Vec<Item>) -> Result<Vec<Item>> {
    let n = table.len();
    let mut queue = try_filled(0, &[n], "the weights")?;
    let (mut n_short, mut donor) = (0, n);
    for (i, (share, _)) in table.iter_mut().enumerate() {
        *share *= n as f64;
        let is_short = usize::from(*share < 1.0);
        (queue[n_short], queue[donor - 1]) = (i, i);
        (n_short, donor) = (n_short + is_short, donor - (1 - is_short));
    }
    for &short in if n_short > 0 { &queue[..n - 1] } else { &[] } {
        let Some(&tall) = queue.get(donor) else { break };
        table[short].1 = tall;
        table[tall].0 += table[short].0 - 1.0;
        donor += usize::from(table[tall].0 < 1.0);
    }
    table.iter_mut().enumerate().for_each(|(k, (share, _))| *share += k as f64);
    Ok(table)
}

/// A complete binary tree of sums, rooted at 1, over the probabilities not yet taken.
struct SumTree {
    sums: Vec<f64>,
    n_leaves: usize,
}

impl SumTree {
    /// A leaf that adds nothing, as a probability of 0 does, but can be told from one.
    const TAKEN: f64 = -0.0;

    fn new(items: &[Item]) -> Result<Self> {
        let n_leaves = items.len().next_power_of_two();
        let mut sums = try_filled(Self::TAKEN, &[2, n_leaves], "the weights")?;
        sums[n_leaves..].iter_mut().zip(items).for_each(|(leaf, item)| *leaf = item.0.abs());
        for node in (1..n_leaves).rev() {
            sums[node] = sums[2 * node] + sums[2 * node + 1];
        }
        Ok(Self { sums, n_leaves })
    }

    /// The first place whose running sum reaches `target`, and how near that is to another's.
    fn find(&self, mut target: f64) -> (usize, f64) {
        let mut node = 1;
        while node < self.n_leaves {
            let left = self.sums[2 * node];
            let goes_right = target > left;
            target -= std::hint::select_unpredictable(goes_right, left, 0.0);
            node = 2 * node + usize::from(goes_right);
        }
        (node - self.n_leaves, target.min(self.sums[node] - target))
    }

    /// The same place by a plain running sum; past the end if the sum falls short.
    fn scan(&self, target: f64) -> usize {
        let mut sum = 0.0;
        let reaches = |&place: &usize| {
            sum += self.sums[self.n_leaves + place];
            target <= sum && !self.is_taken(place)
        };
        (0..self.n_leaves).find(reaches).unwrap_or(self.n_leaves)
    }

    fn is_taken(&self, place: usize) -> bool {
        self.sums[self.n_leaves + place].is_sign_negative()
    }

    fn take(&mut self, place: usize) {
        let (mut node, mut sum) = (self.n_leaves + place, Self::TAKEN);
        while node >= 1 {
            self.sums[node] = sum;
            (sum, node) = (sum + self.sums[node ^ 1], node / 2);
        }
    }
}

/// A monotone function of a word, tabled wherever the word's top bits settle its value.
struct Shortcut<T, F> {
    settled: Vec<Option<T>>,
    f: F,
}

impl<T: Copy + PartialEq, F: Fn(u32) -> T> Shortcut<T, F> {
    const SHIFT: u32 = 21;
    const N_CELLS: u32 = 1 << (32 - Self::SHIFT);

    /// The table stays empty if `n_draws` would not repay it.
    fn new(n_draws: usize, f: F) -> Self {
        let n_cells = if n_draws < 3 * Self::N_CELLS as usize { 0 } else { Self::N_CELLS };
        let settle = |top: u32| {
            let (first, last) = (top << Self::SHIFT, !(!top << Self::SHIFT));
            Some(f(first)).filter(|&value| value == f(last))
        };
        Self { settled: (0..n_cells).map(settle).collect(), f }
    }

    #[inline(always)]
    fn at(&self, word: u32) -> T {
        match self.settled.get((word >> Self::SHIFT) as usize) {
            Some(&Some(value)) => value,
            _ => (self.f)(word),
        }
    }
}
