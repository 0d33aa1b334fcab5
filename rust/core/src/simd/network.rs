//! Batcher's bitonic sorting network, which has no branch that depends on the data.
//!
//! The sorted order runs down each lane in turn, so all but six stages compare whole vectors.

use std::array::from_fn;

use super::Simd;

const LANES: usize = 8;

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

    /// Sorts the keys, and returns the key at each place.
    #[inline(always)]
    pub fn sort(
        &mut self,
        simd: Simd,
        keys: impl ExactSizeIterator<Item = u64>,
    ) -> impl Fn(usize) -> u64 {
        let n = keys.len();
        let height = n.div_ceil(LANES).next_power_of_two().max(2);
        self.0.resize(height, Vector([0.0; LANES]));
        let vectors = self.0.as_mut_slice();
        simd.vectorise(
            #[inline(always)]
            || {
                let (room, padding) = bytemuck::cast_slice_mut(vectors).split_at_mut(n);
                for (cell, key) in room.iter_mut().zip(keys) {
                    *cell = key;
                }
                padding.fill(Self::LARGEST);
                sort(vectors);
            },
        );
        let (keys, shift): (&[u64], _) = (bytemuck::cast_slice(&self.0), height.ilog2());
        move |place| keys[(place & (height - 1)) * LANES + (place >> shift)]
    }
}

#[inline(always)]
fn sort(vectors: &mut [Vector]) {
    let height = vectors.len();
    for level in 1..=height.ilog2() {
        for run in vectors.chunks_exact_mut(1 << level) {
            fold::<0>(run);
        }
        merge(vectors, 1 << (level - 1));
    }
    fold::<1>(vectors);
    merge(vectors, height);
    fold::<3>(vectors);
    merge(vectors, height);
    fold::<7>(vectors);
    merge(vectors, height);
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
fn merge(vectors: &mut [Vector], mut size: usize) {
    while size >= 8 {
        pass::<8>(vectors, size);
        size /= 8;
    }
    match size {
        4 => pass::<4>(vectors, 4),
        2 => pass::<2>(vectors, 2),
        _ => {}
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
            for (n, shift) in (0..140).chain([1000, 5000]).flat_map(|n| [(n, 2), (n, 60)]) {
                let mut keys: Vec<_> =
                    (0..n).map(|_| rand::Rng::next_u64(&mut rng) >> shift).collect();
                let sorted = network.sort(simd, keys.clone().into_iter());
                let sorted: Vec<_> = (0..n).map(sorted).collect();
                keys.sort_unstable();
                assert_eq!(sorted, keys, "{}, {n}", simd.name());
            }
        }
    }
}
