//! The streaming pass: change a column's values set by set, and sum them set by set.

use bytemuck::{Zeroable, cast, cast_ref, cast_slice, cast_slice_mut, pod_read_unaligned};

use super::{Blocks, Mask, Masks, Simd, blocks::Block, dispatch, lanes::Lanes, masks::Word};

/// How a shift changes a value.
pub trait Operation: Copy {
    fn apply<L: Lanes>(lanes: L, bits: &Word, run: &mut L::Run, by: f32);
}

#[derive(Clone, Copy)]
pub struct Add;

#[derive(Clone, Copy)]
pub struct Multiply;

impl Operation for Add {
    #[inline(always)]
    fn apply<L: Lanes>(lanes: L, bits: &Word, run: &mut L::Run, by: f32) {
        lanes.add_where(bits, run, by);
    }
}

impl Operation for Multiply {
    #[inline(always)]
    fn apply<L: Lanes>(lanes: L, bits: &Word, run: &mut L::Run, by: f32) {
        lanes.multiply_where(bits, run, by);
    }
}

/// The sets that one pass sums; more take further passes.
const SETS_PER_PASS: usize = 6;
/// Sums move from `f32` to `f64` after this many blocks, when each has had 128 terms.
const BLOCKS_PER_FLUSH: usize = 32;

/// One column's part in a pass.
#[derive(Clone, Copy)]
struct Pass<'a> {
    weights: Option<&'a Blocks>,
    shifted: &'a [Mask],
    by: &'a [f32],
    summed: &'a [Mask],
}

impl Masks {
    /// Applies `by[i]` to the rows of `shifted[i]`. Then adds to `sums[i]` the sum of the values,
    /// times any weights, over `summed[i]`.
    #[inline]
    pub fn stream<O: Operation>(
        &self,
        values: &mut Blocks,
        weights: Option<&Blocks>,
        (shifted, by): (&[Mask], &[f32]),
        (summed, sums): (&[Mask], &mut [f64]),
    ) {
        let (first, rest) = summed.split_at(summed.len().min(SETS_PER_PASS));
        let pass = Pass { weights, shifted, by, summed: first };
        dispatch!(self.simd, |lanes| self.pass::<O, _>(lanes, values, pass, sums));
        if !rest.is_empty() {
            self.sum(values, weights, rest, &mut sums[SETS_PER_PASS..]);
        }
    }

    /// Adds to `sums[i]` the sum of the values, times any weights, over `summed[i]`.
    pub fn sum(
        &self,
        values: &mut Blocks,
        weights: Option<&Blocks>,
        summed: &[Mask],
        sums: &mut [f64],
    ) {
        for sets in summed.chunks(SETS_PER_PASS).zip(sums.chunks_mut(SETS_PER_PASS)) {
            self.stream::<Add>(values, weights, (&[], &[]), sets);
        }
    }

    #[inline(always)]
    fn pass<O: Operation, L: Lanes>(
        &self,
        lanes: L,
        values: &mut Blocks,
        pass: Pass,
        sums: &mut [f64],
    ) {
        let mut partials = [L::Sums::zeroed(); SETS_PER_PASS];
        let partials = &mut partials[..pass.summed.len()];
        for (group, blocks) in values.blocks.chunks_mut(BLOCKS_PER_FLUSH).enumerate() {
            for (block, values) in (group * BLOCKS_PER_FLUSH..).zip(blocks) {
                self.pass_block::<O, L>(lanes, block, values, pass, partials);
            }
            for (sum, partial) in sums.iter_mut().zip(&mut *partials) {
                *sum += f64::from(lanes.total(std::mem::replace(partial, L::Sums::zeroed())));
            }
        }
    }

    /// Loads runs of rows into registers once, and takes them through every set.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep `held` in registers")]
    fn pass_block<O: Operation, L: Lanes>(
        &self,
        lanes: L,
        block: usize,
        values: &mut Block,
        pass: Pass,
        partials: &mut [L::Sums],
    ) {
        let values: &mut [L::Run] = cast_slice_mut(std::slice::from_mut(values));
        let pool = &self.bits[block..];
        for group in 0..4 / L::HELD {
            let first = group * L::HELD;
            let mut held = [L::Run::zeroed(); 4];
            held[..L::HELD].copy_from_slice(&values[first..][..L::HELD]);
            if !pass.shifted.is_empty() {
                for (mask, &by) in pass.shifted.iter().zip(pass.by) {
                    let words: &[Word; 4] = cast_ref(&pool[mask.0 as usize]);
                    for i in 0..L::HELD {
                        O::apply(lanes, &words[first + i], &mut held[i], by);
                    }
                }
                values[first..][..L::HELD].copy_from_slice(&held[..L::HELD]);
            }
            if let Some(weights) = pass.weights {
                let weights: &[L::Run] = cast_slice(std::slice::from_ref(&weights.blocks[block]));
                for i in 0..L::HELD {
                    lanes.multiply(&mut held[i], &weights[first + i]);
                }
            }
            for (mask, partial) in pass.summed.iter().zip(&mut *partials) {
                let (words, mut sums): (&[Word; 4], _) =
                    (cast_ref(&pool[mask.0 as usize]), *partial);
                for i in 0..L::HELD {
                    lanes.sum_where(&words[first + i], &held[i], &mut sums);
                }
                *partial = sums;
            }
        }
    }

    /// Adds each term's value to the rows of its set, in `f64`. `out` is padded like codes.
    pub fn add_to(&self, out: &mut [f64], terms: &[(Mask, f64)]) {
        dispatch!(self.simd, |lanes| self.add_with(lanes, out, terms));
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep `held` in registers")]
    fn add_with<L: Lanes>(&self, lanes: L, out: &mut [f64], terms: &[(Mask, f64)]) {
        let n_held = 4 * L::HELD;
        for (run, out) in out.as_chunks_mut::<8>().0.chunks_exact_mut(n_held).enumerate() {
            let mut held = [L::F64::zeroed(); 16];
            for i in 0..n_held {
                held[i] = pod_read_unaligned(cast_slice(&out[i]));
            }
            let (pool, first) = (&self.bits[run * n_held / 32..], run * n_held % 32);
            for &(mask, value) in terms {
                let bits = &pool[mask.0 as usize].0[first..first + n_held];
                for i in 0..n_held {
                    held[i] = lanes.add_where_f64(bits[i], held[i], value);
                }
            }
            for i in 0..n_held {
                out[i] = cast(held[i]);
            }
        }
    }
}
