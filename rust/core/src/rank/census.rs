//! A column with few distinct values, which is counted in one pass and never sorted.

use crate::sort::key_of;

const MAX_DISTINCT: usize = 4096;
/// Counting pays if each value comes about this often.
const MIN_REPEATS: usize = 4;
const MIN_ROWS: usize = 256;
/// Values that collide this often are better sorted.
const MAX_PROBES: usize = 16;

pub struct Census {
    /// Each row's value, as its number in order of first appearance. NaN is number 0.
    pub codes: Vec<u16>,
    /// The code and the count of each distinct value but NaN, by rising value.
    pub levels: Vec<(u16, u32)>,
}

impl Census {
    /// None, and soon, if the column has many distinct values.
    pub fn of(values: &[f64]) -> Option<Self> {
        if values.len() < MIN_ROWS || all_differ(values) {
            return None;
        }
        let limit = MAX_DISTINCT.min(values.len() / MIN_REPEATS);
        let bits = limit.ilog2() + 3;
        let mut slots = vec![0_u16; 1 << bits];
        let mut seen = vec![(f64::NAN.to_bits(), 0_u32)];
        let mut codes = vec![0; values.len()];
        for (value, code) in values.iter().zip(&mut codes).filter(|(value, _)| !value.is_nan()) {
            let value = (value + 0.0).to_bits();
            let home = hash(value, bits);
            *code = slots[home];
            if seen[*code as usize].0 != value {
                let mut probes = (home..home + MAX_PROBES).map(|slot| slot % slots.len());
                let slot = probes.find(|&s| slots[s] == 0 || seen[slots[s] as usize].0 == value)?;
                if slots[slot] == 0 {
                    slots[slot] = (seen.len() <= limit).then_some(seen.len() as u16)?;
                    seen.push((value, 0));
                }
                *code = slots[slot];
            }
            seen[*code as usize].1 += 1;
        }
        let mut levels: Vec<_> = (0..).zip(seen.iter().map(|entry| entry.1)).skip(1).collect();
        levels.sort_unstable_by_key(|&(code, _)| key_of(f64::from_bits(seen[code as usize].0)));
        Some(Self { codes, levels })
    }

    /// A table to look each code up in: `value(level, rows below it, its rows)`, or `missing`.
    pub fn by_code<T: Copy>(&self, missing: T, value: impl Fn(u32, u32, u32) -> T) -> Vec<T> {
        let (mut table, mut below) = (vec![missing; self.levels.len() + 1], 0);
        for (&(code, count), level) in self.levels.iter().zip(0..) {
            table[code as usize] = value(level, below, count);
            below += count;
        }
        table
    }
}

#[inline]
fn hash(value: u64, bits: u32) -> usize {
    ((value ^ value >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - bits)) as usize
}

/// Whether the first rows, enough that repeated values would meet among them, show no repeat.
fn all_differ(values: &[f64]) -> bool {
    let mut last = [f64::NAN; 256];
    let mut repeats = |&v: &f64| std::mem::replace(&mut last[hash(v.to_bits(), 8)], v) == v;
    !values.iter().take(2 * values.len().isqrt()).any(&mut repeats)
}
