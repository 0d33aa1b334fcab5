//! The streaming pass: change a column's values set by set, and sum them set by set.

use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut, pod_read_unaligned};

use super::{Blocks, Mask, Masks, Simd, blocks::Block, dispatch, lanes::Lanes};
use crate::data::ROW_BLOCK;

/// How a shift changes a value.
pub trait Operation: Copy {
    fn apply<L: Lanes>(lanes: L, bits: &[u8], value: L::F32, by: L::F32) -> L::F32;
}

#[derive(Clone, Copy)]
pub struct Add;

#[derive(Clone, Copy)]
pub struct Multiply;

impl Operation for Add {
    #[inline(always)]
    fn apply<L: Lanes>(lanes: L, bits: &[u8], value: L::F32, by: L::F32) -> L::F32 {
        lanes.add_where(bits, value, by)
    }
}

impl Operation for Multiply {
    #[inline(always)]
    fn apply<L: Lanes>(lanes: L, bits: &[u8], value: L::F32, by: L::F32) -> L::F32 {
        lanes.multiply_where(bits, value, by)
    }
}

/// The sets that one pass sums; more take further passes.
const SETS_PER_PASS: usize = 6;
/// Sums move from `f32` to `f64` after this many blocks, when each lane holds 256 terms.
const BLOCKS_PER_FLUSH: usize = 32;

/// A running sum. Lane `i` takes the rows equal to `i` modulo 32, in order, on every path.
#[derive(Clone, Copy, bytemuck::Pod, Zeroable)]
#[repr(C, align(64))]
struct Partial([f32; 32]);

impl Partial {
    #[inline(always)]
    fn total<L: Lanes>(&self, lanes: L) -> f64 {
        lanes.total(&self.0).into()
    }
}

/// One column's part in a pass.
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
        dispatch!(self.simd, |lanes| self.pass::<O, _>(lanes, values, &pass, sums));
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
        pass: &Pass,
        sums: &mut [f64],
    ) {
        let mut partials = [Partial::zeroed(); SETS_PER_PASS];
        let partials = &mut partials[..pass.summed.len()];
        let n_blocks = values.blocks.len();
        for (block, values) in values.blocks.iter_mut().enumerate() {
            self.pass_block::<O, L>(lanes, block, values, pass, partials);
            if (block + 1) % BLOCKS_PER_FLUSH == 0 || block + 1 == n_blocks {
                for (sum, partial) in sums.iter_mut().zip(&mut *partials) {
                    *sum += partial.total(lanes);
                    *partial = Partial::zeroed();
                }
            }
        }
    }

    /// Loads a run of rows into registers once, and takes it through every set.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep `held` in registers")]
    fn pass_block<O: Operation, L: Lanes>(
        &self,
        lanes: L,
        block: usize,
        values: &mut Block,
        pass: &Pass,
        partials: &mut [Partial],
    ) {
        let (step, n_sums) = (L::WIDTH / 8, 32 / L::WIDTH);
        let values: &mut [L::F32] = cast_slice_mut(std::slice::from_mut(values));
        let pool = &self.bits[block..];
        for run in 0..ROW_BLOCK / (L::WIDTH * L::HELD) {
            let first = run * L::HELD;
            let mut held = [L::F32::zeroed(); 16];
            for i in 0..L::HELD {
                held[i] = values[first + i];
            }
            if !pass.shifted.is_empty() {
                for (mask, &by) in pass.shifted.iter().zip(pass.by) {
                    let (bits, by) = (&pool[mask.0 as usize].0[first * step..], lanes.splat(by));
                    for i in 0..L::HELD {
                        held[i] = O::apply(lanes, &bits[i * step..], held[i], by);
                    }
                }
                for i in 0..L::HELD {
                    values[first + i] = held[i];
                }
            }
            if let Some(weights) = pass.weights {
                let weights: &[L::F32] = cast_slice(std::slice::from_ref(&weights.blocks[block]));
                for i in 0..L::HELD {
                    held[i] = lanes.multiply(held[i], weights[first + i]);
                }
            }
            for (mask, partial) in pass.summed.iter().zip(&mut *partials) {
                let bits = &pool[mask.0 as usize].0[first * step..];
                let mut copy = *partial;
                let sums: &mut [L::F32] = cast_slice_mut(std::slice::from_mut(&mut copy));
                for i in 0..L::HELD {
                    sums[i % n_sums] =
                        lanes.add_where(&bits[i * step..], sums[i % n_sums], held[i]);
                }
                *partial = copy;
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
        // Eight doubles take one register where `WIDTH` is 16, and two or more where it is 8.
        let n_held = L::HELD * L::WIDTH / 16;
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
