//! The streaming pass: change a column's values set by set, and sum them set by set.

use std::array::from_fn;

use bytemuck::{Zeroable, cast, cast_slice, cast_slice_mut, pod_read_unaligned};

use super::{Blocks, Mask, Masks, Simd, dispatch, lanes::Lanes, masks::Word};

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

/// The most sets that one pass shifts, and sums. More take further passes.
const SHIFTS_PER_PASS: usize = 2;
const SUMS_PER_PASS: usize = 3;
/// Sums move from `f32` to `f64` after this many runs of 64 rows, when each has had 256 terms.
const RUNS_PER_FLUSH: usize = 128;

/// One column's part in a pass.
struct Pass<'a> {
    values: &'a mut Blocks,
    weights: Option<&'a Blocks>,
    shifted: &'a [Mask],
    by: &'a [f32],
    summed: &'a [Mask],
    sums: &'a mut [f64],
}

impl Masks {
    /// Applies `by[i]` to the rows of `shifted[i]`. Then adds to `sums[i]` the sum of the values,
    /// times any weights, over `summed[i]`.
    #[inline(always)]
    pub fn stream<O: Operation>(
        &self,
        values: &mut Blocks,
        weights: Option<&Blocks>,
        (mut shifted, mut by): (&[Mask], &[f32]),
        (summed, sums): (&[Mask], &mut [f64]),
    ) {
        while shifted.len() > SHIFTS_PER_PASS {
            let (first, rest) = shifted.split_at(SHIFTS_PER_PASS);
            let (summed, sums) = (&[], &mut []);
            self.pass::<O>(Pass { values, weights: None, shifted: first, by, summed, sums });
            (shifted, by) = (rest, &by[SHIFTS_PER_PASS..]);
        }
        let (summed, rest) = summed.split_at(summed.len().min(SUMS_PER_PASS));
        self.pass::<O>(Pass { values, weights, shifted, by, summed, sums });
        if !rest.is_empty() {
            self.sum(values, weights, rest, &mut sums[SUMS_PER_PASS..]);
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
        for (summed, sums) in summed.chunks(SUMS_PER_PASS).zip(sums.chunks_mut(SUMS_PER_PASS)) {
            self.pass::<Add>(Pass { values, weights, shifted: &[], by: &[], summed, sums });
        }
    }

    /// Runs the loop that was compiled for so many sets, and so keeps them all in registers.
    #[inline(always)]
    fn pass<O: Operation>(&self, mut pass: Pass) {
        let run = match (pass.shifted.len(), pass.summed.len()) {
            (0, 0) => return,
            (0, 1) => Self::pass_of::<Add, 0, 1>,
            (0, 2) => Self::pass_of::<Add, 0, 2>,
            (0, _) => Self::pass_of::<Add, 0, 3>,
            (1, 0) => Self::pass_of::<O, 1, 0>,
            (1, 1) => Self::pass_of::<O, 1, 1>,
            (1, 2) => Self::pass_of::<O, 1, 2>,
            (1, _) => Self::pass_of::<O, 1, 3>,
            (_, 0) => Self::pass_of::<O, 2, 0>,
            (_, 1) => Self::pass_of::<O, 2, 1>,
            (_, 2) => Self::pass_of::<O, 2, 2>,
            (_, _) => Self::pass_of::<O, 2, 3>,
        };
        run(self, &mut pass);
    }

    fn pass_of<O: Operation, const SHIFTS: usize, const SUMS: usize>(&self, pass: &mut Pass) {
        dispatch!(self.simd, |lanes| match pass.weights {
            Some(weights) if SUMS > 0 =>
                self.pass_with::<O, _, SHIFTS, SUMS>(lanes, pass, Some(weights)),
            _ => self.pass_with::<O, _, SHIFTS, SUMS>(lanes, pass, None),
        });
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sets in registers")]
    fn pass_with<O: Operation, L: Lanes, const SHIFTS: usize, const SUMS: usize>(
        &self,
        lanes: L,
        pass: &mut Pass,
        weights: Option<&Blocks>,
    ) {
        let n_runs = self.n_rows().div_ceil(64);
        let runs: &mut [L::Run] = &mut cast_slice_mut(&mut pass.values.blocks)[..n_runs];
        let weights: Option<&[L::Run]> =
            weights.map(|weights| &cast_slice(&weights.blocks)[..n_runs]);
        let (mut shifted, mut summed) = ([&[][..]; SHIFTS], [&[][..]; SUMS]);
        for set in 0..SHIFTS {
            shifted[set] = &self.words(pass.shifted[set])[..n_runs];
        }
        for set in 0..SUMS {
            summed[set] = &self.words(pass.summed[set])[..n_runs];
        }
        let (by, mut first): ([f32; SHIFTS], _) = (from_fn(|set| pass.by[set]), 0);
        while first < n_runs {
            let mut partials = [L::Sums::zeroed(); SUMS];
            for index in first..n_runs.min(first + RUNS_PER_FLUSH) {
                let mut run = runs[index];
                for set in 0..SHIFTS {
                    O::apply(lanes, &shifted[set][index], &mut run, by[set]);
                }
                if SHIFTS > 0 {
                    runs[index] = run;
                }
                if let Some(weights) = weights {
                    lanes.multiply(&mut run, &weights[index]);
                }
                for set in 0..SUMS {
                    lanes.sum_where(&summed[set][index], &run, &mut partials[set]);
                }
            }
            for set in 0..SUMS {
                pass.sums[set] += f64::from(lanes.total(partials[set]));
            }
            first += RUNS_PER_FLUSH;
        }
    }

    /// Adds each term's value to the rows of its set, in `f64`. `out` is padded like codes.
    pub fn add_to(&self, out: &mut [f64], terms: &[(Mask, f64)]) {
        dispatch!(self.simd, |lanes| self.add_with(lanes, out, terms));
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep `held` in registers")]
    fn add_with<L: Lanes>(&self, lanes: L, out: &mut [f64], terms: &[(Mask, f64)]) {
        let n_held = L::F64_HELD;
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
