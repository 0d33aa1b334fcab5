//! A stable sort of rows by value. A short column goes through a sorting network, and a long one
//! through a radix sort that fits its bins to the range of the keys at each step.

use std::ops::Range;

use crate::{
    Result,
    run::Control,
    simd::{Network, Simd},
};

/// Fewer rows are sorted by insertion alone.
const FEW_ROWS: usize = 8;
/// On wide vectors, a network beats the radix sort up to this length.
const NETWORK_ROWS: usize = 1 << 14;
/// Bins of up to this many items are finished by insertion.
const SMALL_BIN: usize = 24;
const MAX_BITS: u32 = 16;
/// Writing to more places than this at once, over more items than the cache holds, is slow.
const MAX_STREAMS: usize = 1024;
const CACHED_ITEMS: usize = 1 << 16;

/// A row, and the key of its value.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub struct Item {
    pub key: u64,
    pub row: u32,
}

/// An integer that sorts as the value does. Adding zero turns -0 into 0, so that they tie.
#[inline]
pub fn key_of(value: f64) -> u64 {
    let bits = (value + 0.0).to_bits();
    bits ^ ((bits as i64 >> 63) as u64 | 1 << 63)
}

/// The value that a key stands for.
#[inline]
pub fn value_of(key: u64) -> f64 {
    f64::from_bits(key ^ ((!key as i64 >> 63) as u64 | 1 << 63))
}

impl Item {
    #[inline]
    pub fn value(&self) -> f64 {
        value_of(self.key)
    }

    #[inline]
    pub fn ties_with(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

/// The buffers of a sort, which successive columns share.
#[derive(Default)]
pub struct Sorter {
    items: Vec<Item>,
    scratch: Vec<Item>,
    bins: Bins,
    network: Network,
    packed: Vec<u64>,
}

impl Sorter {
    /// The rows that are not NaN, by rising value and then by row.
    pub fn sort(&mut self, values: &[f64], control: &Control) -> Result<&mut [Item]> {
        let simd = Simd::best();
        if values.len() < FEW_ROWS {
            self.items.clear();
            self.items.extend(present(values));
            insertion_sort(&mut self.items);
        } else if values.len() <= NETWORK_ROWS && !matches!(simd, Simd::Portable) {
            self.by_network(values, simd);
        } else {
            self.by_radix(values, control)?;
        }
        Ok(&mut self.items)
    }

    /// Sorts keys whose last bits give way to the row, then any rows that this left out of order.
    fn by_network(&mut self, values: &[f64], simd: Simd) {
        let row_bits = values.len().next_power_of_two() as u64 - 1;
        let pack = move |(row, &value): (usize, &f64)| match value.is_nan() {
            true => Network::LARGEST,
            false => key_of(value) >> 2 & !row_bits | row as u64,
        };
        self.packed.resize(values.len(), 0);
        self.network.sort(simd, values.iter().enumerate().map(pack), &mut self.packed);
        let packed = &self.packed[..self.packed.partition_point(|&key| key < Network::LARGEST)];
        self.items.resize(packed.len(), Item::default());
        let (mut previous, mut in_order) = (0, true);
        for (item, packed) in self.items.iter_mut().zip(packed) {
            let row = packed & row_bits;
            let key = key_of(values[row as usize]);
            *item = Item { key, row: row as u32 };
            (previous, in_order) = (key, in_order & (previous <= key));
        }
        if !in_order {
            let runs = self.items.chunk_by_mut(|a, b| (a.key ^ b.key) >> 2 <= row_bits);
            runs.for_each(|run| run.sort_by_key(|item| item.key));
        }
    }

    fn by_radix(&mut self, values: &[f64], control: &Control) -> Result<()> {
        let source = present(values);
        let span = Span::of(source.clone());
        self.items.resize(span.len, Item::default());
        self.bins.crowded.clear();
        self.bins.spread(source, span, &mut self.items, 0);
        while let Some(range) = self.bins.crowded.pop() {
            control.check()?;
            let bin = &mut self.items[range.clone()];
            let span = Span::of(bin.iter().copied());
            if span.low < span.high {
                self.scratch.clear();
                self.scratch.extend_from_slice(bin);
                self.bins.spread(self.scratch.iter().copied(), span, bin, range.start);
            }
        }
        Ok(())
    }
}

fn present(values: &[f64]) -> impl Iterator<Item = Item> + Clone {
    let rows = values.iter().enumerate().filter(|(_, value)| !value.is_nan());
    rows.map(|(row, &value)| Item { key: key_of(value), row: row as u32 })
}

/// How many keys there are, and their least and greatest.
#[derive(Clone, Copy)]
struct Span {
    len: usize,
    low: u64,
    high: u64,
}

impl Span {
    fn of(items: impl Iterator<Item = Item>) -> Self {
        items.fold(Self { len: 0, low: u64::MAX, high: 0 }, |span, item| Self {
            len: span.len + 1,
            low: span.low.min(item.key),
            high: span.high.max(item.key),
        })
    }
}

#[derive(Default)]
struct Bins {
    counts: Vec<u32>,
    /// Stretches of the output that still need sorting.
    crowded: Vec<Range<usize>>,
}

impl Bins {
    /// Deals `source` into bins in `out`, which lies at `offset` in the whole, and sorts the small bins.
    fn spread(
        &mut self,
        source: impl Iterator<Item = Item> + Clone,
        span: Span,
        out: &mut [Item],
        offset: usize,
    ) {
        if span.len == 0 {
            return;
        }
        let shift = self.count(source.clone(), span);
        let first_new = self.crowded.len();
        let mut start = 0;
        for count in &mut self.counts {
            let len = std::mem::replace(count, start as u32) as usize;
            if len > SMALL_BIN {
                self.crowded.push(offset + start..offset + start + len);
            }
            start += len;
        }
        let cursors = self.counts.as_mut_slice();
        source.for_each(|item| {
            let cursor = &mut cursors[((item.key - span.low) >> shift) as usize];
            out[*cursor as usize] = item;
            *cursor += 1;
        });
        let mut done = 0;
        for bin in &self.crowded[first_new..] {
            insertion_sort(&mut out[done..bin.start - offset]);
            done = bin.end - offset;
        }
        insertion_sort(&mut out[done..]);
    }

    /// Counts the items in each bin, and returns how many low bits of a key the bins ignore.
    fn count(&mut self, source: impl Iterator<Item = Item>, span: Span) -> u32 {
        let width = span.high - span.low;
        let bits = (span.len.ilog2() + 2).min(MAX_BITS);
        let mut shift = (u64::BITS - width.leading_zeros()).saturating_sub(bits);
        self.counts.clear();
        self.counts.resize((width >> shift) as usize + 1, 0);
        let counts = self.counts.as_mut_slice();
        source.for_each(|item| counts[((item.key - span.low) >> shift) as usize] += 1);
        while span.len > CACHED_ITEMS && self.n_used() > MAX_STREAMS {
            self.counts = self.counts.chunks(2).map(|pair| pair.iter().sum()).collect();
            shift += 1;
        }
        shift
    }

    fn n_used(&self) -> usize {
        self.counts.iter().filter(|&&count| count > 0).count()
    }
}

/// Sorts items that are nearly in order. An item that belongs one place back costs no branch.
fn insertion_sort(items: &mut [Item]) {
    let Some(&first) = items.first() else { return };
    let (mut top, mut below) = (first, 0);
    for next in 1..items.len() {
        let item = items[next];
        let falls = item.key < top.key;
        let lower = Item {
            key: item.key.min(top.key),
            row: std::hint::select_unpredictable(falls, item.row, top.row),
        };
        top = Item { key: item.key.max(top.key), row: item.row ^ top.row ^ lower.row };
        let mut hole = next - 1;
        if lower.key < below {
            while hole > 0 && lower.key < items[hole - 1].key {
                items[hole] = items[hole - 1];
                hole -= 1;
            }
        }
        items[hole] = lower;
        below = below.max(lower.key);
    }
    items[items.len() - 1] = top;
}
