//! Batcher's bitonic sorting network, which has no branch that depends on the data.
//!
//! The sorted order runs down each lane in turn, so all but six stages compare whole vectors. A lane
//! is a power of two of leaves, which hold up to eight keys each, so little of it is padding.

use std::array::from_fn;

use super::Simd;

const LANES: usize = 8;
const MAX_LEAF: usize = 8;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
#[derive(bytemuck::Pod, bytemuck::Zeroable)]
struct Vector([f64; LANES]);

/// Sorts integers up to [`Network::LARGEST`]. They are compared as the floats with the same bits,
/// whose minimum every instruction set has.
#[derive(Default)]
pub struct Network(Vec<Vector>);

impl Network {
    pub const LARGEST: u64 = (1 << 62) - 1;

    /// Sorts the keys into `out`, which has room for just them.
    #[inline(always)]
    pub fn sort(&mut self, simd: Simd, keys: impl Iterator<Item = u64>, out: &mut [u64]) {
        let needed = out.len().div_ceil(LANES).max(1);
        let n_leaves = needed.div_ceil(MAX_LEAF).next_power_of_two().max(2);
        let leaf = needed.div_ceil(n_leaves);
        self.0.resize(leaf * n_leaves, Vector([0.0; LANES]));
        let vectors = self.0.as_mut_slice();
        simd.vectorise(
            #[inline(always)]
            || {
                let (room, padding) = bytemuck::cast_slice_mut(vectors).split_at_mut(out.len());
                for (cell, key) in room.iter_mut().zip(keys) {
                    *cell = key;
                }
                padding.fill(Self::LARGEST);
                sort(vectors, leaf);
                for (lane, out) in out.chunks_mut(vectors.len()).enumerate() {
                    for (cell, vector) in out.iter_mut().zip(&*vectors) {
                        *cell = vector.0[lane % LANES].to_bits();
                        keep_scalar_loop();
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn sort(vectors: &mut [Vector], leaf: usize) {
    let height = vectors.len();
    sort_leaves(vectors, leaf);
    // After each lane is one run, runs span two lanes, four and eight.
    let mut size = leaf;
    while size < LANES * height {
        size *= 2;
        match size / height {
            0 | 1 => {
                for run in vectors.chunks_exact_mut(size) {
                    fold::<0>(run);
                }
            }
            2 => fold::<1>(vectors),
            4 => fold::<3>(vectors),
            _ => fold::<7>(vectors),
        }
        merge(vectors, height.min(size / 2), leaf);
    }
}

/// Compares the two halves of a run back to back, where a run also spans `MIRROR + 1` lanes.
/// Then finishes with the lanes, so that each holds its own keys as a bitonic sequence.
#[inline(always)]
fn fold<const MIRROR: usize>(run: &mut [Vector]) {
    let (first, second) = run.split_at_mut(run.len() / 2);
    for (a, b) in first.iter_mut().zip(second.iter_mut().rev()) {
        let (low, high) = order(*a, swapped::<MIRROR>(*b));
        let upper = MIRROR.div_ceil(2);
        *a = merge_lanes::<MIRROR>(blend(low, high, upper));
        *b = merge_lanes::<MIRROR>(swapped::<MIRROR>(blend(high, low, upper)));
        keep_scalar_loop();
    }
}

#[inline(always)]
fn merge_lanes<const MIRROR: usize>(mut vector: Vector) -> Vector {
    if MIRROR == 7 {
        let (low, high) = order(vector, swapped::<2>(vector));
        vector = blend(low, high, 2);
    }
    if MIRROR >= 3 {
        let (low, high) = order(vector, swapped::<1>(vector));
        vector = blend(low, high, 1);
    }
    vector
}

/// Sorts each lane of every bitonic run of `size` vectors, three stages to a pass.
#[inline(always)]
fn merge(vectors: &mut [Vector], mut size: usize, leaf: usize) {
    // Halving sorts a leaf too, if it can go on to the end.
    let last = if leaf.is_power_of_two() { 1 } else { leaf };
    while size >= 8 * last {
        pass::<8>(vectors, size);
        size /= 8;
    }
    match size / last {
        4 => pass::<4>(vectors, size),
        2 => pass::<2>(vectors, size),
        _ => {}
    }
    sort_leaves(vectors, last);
}

/// Sorts each lane of every leaf.
#[inline(always)]
fn sort_leaves(vectors: &mut [Vector], leaf: usize) {
    match leaf {
        1 => {}
        2 => sort_each::<2>(vectors),
        3 => sort_each::<3>(vectors),
        4 => sort_each::<4>(vectors),
        5 => sort_each::<5>(vectors),
        6 => sort_each::<6>(vectors),
        7 => sort_each::<7>(vectors),
        _ => sort_each::<MAX_LEAF>(vectors),
    }
}

/// Batcher's odd-even network for eight, without the comparisons that reach past `N`.
#[inline(always)]
fn sort_each<const N: usize>(vectors: &mut [Vector]) {
    for leaf in vectors.as_chunks_mut::<N>().0 {
        let mut held = *leaf;
        compare(&mut held, [(0, 1), (2, 3), (4, 5), (6, 7)]);
        compare(&mut held, [(0, 2), (1, 3), (4, 6), (5, 7)]);
        compare(&mut held, [(1, 2), (5, 6)]);
        compare(&mut held, [(0, 4), (1, 5), (2, 6), (3, 7)]);
        compare(&mut held, [(2, 4), (3, 5)]);
        compare(&mut held, [(1, 2), (3, 4), (5, 6)]);
        *leaf = held;
        keep_scalar_loop();
    }
}

#[inline(always)]
fn compare<const N: usize, const M: usize>(held: &mut [Vector; N], pairs: [(usize, usize); M]) {
    for (i, j) in pairs {
        if j < N {
            (held[i], held[j]) = order(held[i], held[j]);
        }
    }
}

/// The stages that split each run of `size` vectors into `N` parts.
#[inline(always)]
fn pass<const N: usize>(vectors: &mut [Vector], size: usize) {
    let step = size / N;
    for run in vectors.chunks_exact_mut(size) {
        for first in 0..step {
            let mut held = [run[first]; N];
            for i in 1..N {
                held[i] = run[first + i * step];
            }
            stage(&mut held, 4);
            stage(&mut held, 2);
            stage(&mut held, 1);
            for i in 0..N {
                run[first + i * step] = held[i];
            }
            keep_scalar_loop();
        }
    }
}

#[inline(always)]
fn stage<const N: usize>(held: &mut [Vector; N], stride: usize) {
    for i in 0..N {
        if i & stride == 0 && i + stride < N {
            (held[i], held[i + stride]) = order(held[i], held[i + stride]);
        }
    }
}

/// The loop's body is already whole vectors. This stops the compiler from vectorising across
/// its turns instead, which it would do by gathers.
#[inline(always)]
fn keep_scalar_loop() {
    std::hint::black_box(());
}

#[inline(always)]
fn order(Vector(a): Vector, Vector(b): Vector) -> (Vector, Vector) {
    let (mut low, mut high) = (a, b);
    for lane in 0..LANES {
        low[lane] = if a[lane] < b[lane] { a[lane] } else { b[lane] };
        high[lane] = if a[lane] > b[lane] { a[lane] } else { b[lane] };
    }
    (Vector(low), Vector(high))
}

#[inline(always)]
fn swapped<const BITS: usize>(vector: Vector) -> Vector {
    Vector(from_fn(|lane| vector.0[lane ^ BITS]))
}

/// `set` in the lanes whose number has `bit`, and `clear` in the others.
#[inline(always)]
fn blend(clear: Vector, set: Vector, bit: usize) -> Vector {
    Vector(from_fn(|lane| if lane & bit == 0 { clear.0[lane] } else { set.0[lane] }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    #[test]
    fn the_network_sorts_at_every_length() {
        let (mut network, mut rng) = (Network::default(), stream(0, 0));
        for simd in Simd::available() {
            let lengths = (0..300).chain((300..9000).step_by(97));
            for (n, shift) in lengths.flat_map(|n| [(n, 2), (n, 60)]) {
                let mut keys: Vec<_> =
                    (0..n).map(|_| rand::Rng::next_u64(&mut rng) >> shift).collect();
                let mut sorted = vec![0; n];
                network.sort(simd, keys.iter().copied(), &mut sorted);
                keys.sort_unstable();
                assert_eq!(sorted, keys, "{}, {n}", simd.name());
            }
        }
    }
}
