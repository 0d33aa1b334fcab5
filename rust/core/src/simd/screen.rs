//! The best gain among each of several columns' cuts, which says where to look closely.
//!
//! A column's sums run on from bin to bin, so each lane takes a column of its own.

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::Scalar;

use super::Simd;

/// The cuts before each of some bins. Sums are (count, weighted sum, weight).
#[derive(Clone, Copy, Debug)]
pub struct Screen<'a, const N: usize> {
    /// At least one. A count and a sum or, if `N` is 4, those, a weight and one more number.
    pub bins: &'a [[f64; N]],
    /// Left of every cut.
    pub start: [f64; 3],
    pub total: [f64; 3],
    /// The fewest and the most rows on the left, of which the most is short of all the bins'.
    pub counts: [f64; 2],
    /// What each side's weight must exceed, if `N` is 4.
    pub min_weight: f64,
}

impl Simd {
    /// Appends each screen's largest fall in the sum of squares, or 0.
    pub fn best_gains<const N: usize>(self, screens: &[Screen<N>], gains: &mut Vec<f64>) {
        match self {
            Self::Portable => all(Scalar, screens, gains),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(lanes) => lanes.vectorize(
                #[inline(always)]
                || all(lanes, screens, gains),
            ),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(lanes) => lanes.vectorize(
                #[inline(always)]
                || all(lanes, screens, gains),
            ),
        }
    }
}

#[inline(always)]
fn all<const N: usize, L: Pairs>(l: L, screens: &[Screen<N>], gains: &mut Vec<f64>) {
    for group in screens.chunks(L::F64_LANES) {
        let best = [abreast(l, std::array::from_fn(|lane| &group[lane.min(group.len() - 1)]))];
        gains.extend_from_slice(&cast_slice(&best)[..group.len()]);
    }
}

/// A lane that runs out of bins repeats its last, since by then it has too many rows on the left.
#[inline(always)]
fn abreast<const N: usize, L: Pairs>(l: L, screens: [&Screen<N>; 8]) -> L::f64s {
    let each = |field: fn(&Screen<N>) -> f64| {
        let mut vector = [L::f64s::zeroed()];
        cast_slice_mut(&mut vector).iter_mut().zip(screens).for_each(|(lane, s)| *lane = field(s));
        vector[0]
    };
    let (fewest, most) = (each(|s| s.counts[0]), each(|s| s.counts[1]));
    let (weight, lightest) = (each(|s| s.total[2]), each(|s| s.min_weight));
    let (mean, zero) = (l.div_f64s(each(|s| s.total[1]), weight), l.splat_f64s(0.0));
    let (mut count, mut sum, mut low) =
        (each(|s| s.start[0]), each(|s| s.start[1]), each(|s| s.start[2]));
    let (bins, mut best) = (screens.map(|screen| screen.bins), zero);
    assert!(bins.iter().all(|bins| !bins.is_empty()), "a screen has at least one bin");
    for position in 0..bins[..L::F64_LANES].iter().fold(0, |most, bins| bins.len().max(most)) {
        let high = l.sub_f64s(weight, low);
        let mut is_cut = l.and_m64s(
            l.less_than_or_equal_f64s(fewest, count),
            l.less_than_or_equal_f64s(count, most),
        );
        if N > 2 {
            is_cut = l.and_m64s(is_cut, l.less_than_f64s(lightest, l.min_f64s(low, high)));
        }
        let centred = l.sub_f64s(sum, l.mul_f64s(mean, low));
        let gain = l.div_f64s(l.mul_f64s(centred, centred), l.mul_f64s(low, high));
        best = l.max_f64s(best, l.select_f64s(is_cut, gain, zero));

        let [counts, sums] = l.pairs(
            #[inline(always)]
            |lane| pair(bins[lane], position, 0),
        );
        (count, sum) = (l.add_f64s(count, counts), l.add_f64s(sum, sums));
        let [weights, _] = l.pairs(
            #[inline(always)]
            |lane| pair(bins[lane], position, N - 2),
        );
        low = if N > 2 { l.add_f64s(low, weights) } else { count };
    }
    l.mul_f64s(weight, best)
}

#[inline(always)]
fn pair<const N: usize>(bins: &[[f64; N]], position: usize, first: usize) -> &[f64; 2] {
    &bins[position.min(bins.len() - 1)][first..].as_chunks().0[0]
}

trait Pairs: pulp::Simd {
    /// The first of each lane's pair, and the second.
    fn pairs<'a>(self, of_lane: impl Fn(usize) -> &'a [f64; 2]) -> [Self::f64s; 2];
}

impl Pairs for Scalar {
    #[inline(always)]
    fn pairs<'a>(self, of_lane: impl Fn(usize) -> &'a [f64; 2]) -> [f64; 2] {
        *of_lane(0)
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256d, __m512d};

    use bytemuck::cast;
    use pulp::{
        f64x4, f64x8,
        x86::{V3, V4},
    };

    use super::Pairs;

    #[inline(always)]
    fn two(V3 { avx, .. }: V3, low: &[f64; 2], high: &[f64; 2]) -> __m256d {
        avx._mm256_insertf128_pd::<1>(avx._mm256_castpd128_pd256(cast(*low)), cast(*high))
    }

    #[inline(always)]
    fn four(V4 { avx512f: f, .. }: V4, low: __m256d, high: __m256d) -> __m512d {
        f._mm512_insertf64x4::<1>(f._mm512_castpd256_pd512(low), high)
    }

    impl Pairs for V3 {
        #[inline(always)]
        fn pairs<'a>(self, at: impl Fn(usize) -> &'a [f64; 2]) -> [f64x4; 2] {
            let (a, b) = (two(self, at(0), at(2)), two(self, at(1), at(3)));
            cast([self.avx._mm256_unpacklo_pd(a, b), self.avx._mm256_unpackhi_pd(a, b)])
        }
    }

    impl Pairs for V4 {
        #[inline(always)]
        fn pairs<'a>(self, at: impl Fn(usize) -> &'a [f64; 2]) -> [f64x8; 2] {
            let a = four(self, two(*self, at(0), at(2)), two(*self, at(4), at(6)));
            let b = four(self, two(*self, at(1), at(3)), two(*self, at(5), at(7)));
            cast([self.avx512f._mm512_unpacklo_pd(a, b), self.avx512f._mm512_unpackhi_pd(a, b)])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Rng, below, stream};

    fn column<const N: usize>(rng: &mut Rng) -> Vec<[f64; N]> {
        let length = 1 + below(rng, 30);
        let bin = |_| {
            let count = below(rng, 4) as f64;
            let weight = if N == 2 { count } else { count * (1 + below(rng, 3)) as f64 };
            let all = [count, weight * (below(rng, 19) as f64 - 6.0), weight, 1e9];
            std::array::from_fn(|i| all[i])
        };
        (0..length).map(bin).collect()
    }

    /// A screen of the bins, and its best gain by a plain loop.
    fn plain<const N: usize>(bins: &[[f64; N]]) -> (Screen<'_, N>, f64) {
        let add = |a: [f64; 3], b: &[f64; N]| [a[0] + b[0], a[1] + b[1], a[2] + b[N - 2]];
        let start = [2.0, 5.0, 2.0];
        let (total, mut left, mut best) = (bins.iter().fold(start, add), start, 0.0_f64);
        for bin in bins {
            if left[0].min(total[0] - left[0]) >= 3.0 {
                let right = (total[1] - left[1]).powi(2) / (total[2] - left[2]);
                best = best.max(left[1].powi(2) / left[2] + right - total[1].powi(2) / total[2]);
            }
            left = add(left, bin);
        }
        (Screen { bins, start, total, counts: [3.0, total[0] - 3.0], min_weight: 0.0 }, best)
    }

    fn agrees<const N: usize>(n_columns: u64) {
        let rng = &mut stream(0, n_columns);
        let columns: Vec<_> = (0..n_columns).map(|_| column::<N>(rng)).collect();
        let (screens, expected): (Vec<_>, Vec<_>) = columns.iter().map(|bins| plain(bins)).unzip();
        for simd in Simd::available() {
            let mut found = Vec::new();
            simd.best_gains(&screens, &mut found);
            assert_eq!(found.len(), expected.len());
            assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-9), "{simd:?}");
        }
    }

    #[test]
    fn every_path_finds_the_best_gains_of_any_number_of_columns() {
        (0..26).for_each(agrees::<2>);
        (0..26).for_each(agrees::<4>);
    }
}
