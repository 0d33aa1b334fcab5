//! AVX2 and AVX-512. pulp's tokens prove that the processor has them, so the calls are safe.

use std::arch::x86_64::{__m256, __m256d, __m256i, __m512, __m512d, __m512i};

use bytemuck::cast;
use pulp::x86::{V3, V4};

use super::{
    lanes::{EXPANDED, Lanes, POWERS},
    masks::Word,
};

#[inline(always)]
fn expand(bits: u8) -> __m256 {
    cast(EXPANDED[usize::from(bits)].0)
}

/// The two halves of a set, for byte shuffles, which look up 16 entries.
#[inline(always)]
fn halves(set: &[u8; 32]) -> [u128; 2] {
    cast(*set)
}

#[inline(always)]
fn gather_signs(lanes: V3, low: __m256i, high: __m256i) -> u64 {
    let low = lanes.avx2._mm256_movemask_epi8(low) as u32;
    u64::from(low) | u64::from(lanes.avx2._mm256_movemask_epi8(high) as u32) << 32
}

#[inline(always)]
fn in_range_32(V3 { avx2, .. }: V3, codes: __m256i, low: u8, width: u8) -> __m256i {
    let above = avx2._mm256_sub_epi8(codes, cast([low; 32]));
    avx2._mm256_cmpeq_epi8(avx2._mm256_min_epu8(above, cast([width; 32])), above)
}

#[inline(always)]
fn in_set_32(V3 { avx2, .. }: V3, codes: __m256i, set: &[u8; 32]) -> __m256i {
    let [first, second] = halves(set);
    let nibble = cast([15_u8; 32]);
    let byte = avx2._mm256_and_si256(avx2._mm256_srli_epi16::<3>(codes), nibble);
    let first = avx2._mm256_shuffle_epi8(cast([first; 2]), byte);
    let second = avx2._mm256_shuffle_epi8(cast([second; 2]), byte);
    let bit = avx2._mm256_shuffle_epi8(cast([POWERS; 4]), avx2._mm256_and_si256(codes, nibble));
    let found = avx2._mm256_and_si256(avx2._mm256_blendv_epi8(first, second, codes), bit);
    avx2._mm256_cmpeq_epi8(found, bit)
}

impl Lanes for V3 {
    const F64_HELD: usize = 4;
    type Run = [__m256; 8];
    type Sums = [__m256; 4];
    type F64 = [__m256d; 2];

    #[inline(always)]
    fn multiply(self, run: &mut Self::Run, by: &Self::Run) {
        for i in 0..8 {
            run[i] = self.avx._mm256_mul_ps(run[i], by[i]);
        }
    }

    #[inline(always)]
    fn add_where(self, bits: &Word, run: &mut Self::Run, by: f32) {
        for i in 0..8 {
            run[i] = self
                .avx
                ._mm256_add_ps(run[i], self.avx._mm256_and_ps(cast([by; 8]), expand(bits[i])));
        }
    }

    #[inline(always)]
    fn multiply_where(self, bits: &Word, run: &mut Self::Run, by: f32) {
        for i in 0..8 {
            let by = self.avx._mm256_blendv_ps(cast([1_f32; 8]), cast([by; 8]), expand(bits[i]));
            run[i] = self.avx._mm256_mul_ps(run[i], by);
        }
    }

    #[inline(always)]
    fn sum_where(self, bits: &Word, run: &Self::Run, sums: &mut Self::Sums) {
        for i in 0..8 {
            let chosen = self.avx._mm256_and_ps(run[i], expand(bits[i]));
            sums[i % 4] = self.avx._mm256_add_ps(sums[i % 4], chosen);
        }
    }

    #[inline(always)]
    fn total(self, [a, b, c, d]: Self::Sums) -> f32 {
        let (low, high) = (self.avx._mm256_add_ps(a, c), self.avx._mm256_add_ps(b, d));
        let [low, high] = cast(self.avx._mm256_add_ps(low, high));
        let four = self.sse._mm_add_ps(low, high);
        let two: [f32; 4] = cast(self.sse._mm_add_ps(four, self.sse._mm_movehl_ps(four, four)));
        two[0] + two[1]
    }

    #[inline(always)]
    fn add_where_f64(self, bits: u8, a: Self::F64, b: f64) -> Self::F64 {
        let [low, high] = cast(expand(bits));
        let low = cast(self.avx2._mm256_cvtepi32_epi64(low));
        let high = cast(self.avx2._mm256_cvtepi32_epi64(high));
        let b = self.avx._mm256_set1_pd(b);
        [
            self.avx._mm256_add_pd(a[0], self.avx._mm256_and_pd(b, low)),
            self.avx._mm256_add_pd(a[1], self.avx._mm256_and_pd(b, high)),
        ]
    }

    #[inline(always)]
    fn in_range(self, codes: &[u8; 64], low: u8, width: u8) -> u64 {
        let [a, b] = cast(*codes);
        gather_signs(self, in_range_32(self, a, low, width), in_range_32(self, b, low, width))
    }

    #[inline(always)]
    fn in_set(self, codes: &[u8; 64], set: &[u8; 32]) -> u64 {
        let [a, b] = cast(*codes);
        gather_signs(self, in_set_32(self, a, set), in_set_32(self, b, set))
    }
}

/// A word as four masks. One load and three shifts beat the four loads that the compiler would
/// choose, by a fifth of the whole pass.
#[inline]
#[target_feature(enable = "avx512bw")]
#[allow(unsafe_code)]
fn load_masks(word: &Word) -> [u16; 4] {
    let (a, b, c, d): (u16, u16, u16, u16);
    // SAFETY: it reads only the eight bytes of `word`, and writes only its outputs.
    unsafe {
        std::arch::asm!(
            "kmovq {a}, qword ptr [{word}]",
            "kshiftrq {b}, {a}, 16",
            "kshiftrq {c}, {a}, 32",
            "kshiftrq {d}, {a}, 48",
            word = in(reg) word, a = out(kreg) a, b = out(kreg) b, c = out(kreg) c, d = out(kreg) d,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    [a, b, c, d]
}

#[inline(always)]
#[allow(unsafe_code)]
fn masks(_proof: V4, word: &Word) -> [u16; 4] {
    // SAFETY: a `V4` exists only on a processor that has AVX-512BW.
    unsafe { load_masks(word) }
}

impl Lanes for V4 {
    const F64_HELD: usize = 16;
    type Run = [__m512; 4];
    type Sums = [__m512; 2];
    type F64 = __m512d;

    #[inline(always)]
    fn multiply(self, run: &mut Self::Run, by: &Self::Run) {
        for i in 0..4 {
            run[i] = self.avx512f._mm512_mul_ps(run[i], by[i]);
        }
    }

    #[inline(always)]
    fn add_where(self, bits: &Word, run: &mut Self::Run, by: f32) {
        let (masks, by) = (masks(self, bits), self.avx512f._mm512_set1_ps(by));
        for i in 0..4 {
            run[i] = self.avx512f._mm512_mask_add_ps(run[i], masks[i], run[i], by);
        }
    }

    #[inline(always)]
    fn multiply_where(self, bits: &Word, run: &mut Self::Run, by: f32) {
        let (masks, by) = (masks(self, bits), self.avx512f._mm512_set1_ps(by));
        for i in 0..4 {
            run[i] = self.avx512f._mm512_mask_mul_ps(run[i], masks[i], run[i], by);
        }
    }

    #[inline(always)]
    fn sum_where(self, bits: &Word, run: &Self::Run, sums: &mut Self::Sums) {
        let masks = masks(self, bits);
        for i in 0..4 {
            sums[i % 2] =
                self.avx512f._mm512_mask_add_ps(sums[i % 2], masks[i], sums[i % 2], run[i]);
        }
    }

    #[inline(always)]
    fn total(self, sums: Self::Sums) -> f32 {
        Lanes::total(*self, cast(sums))
    }

    #[inline(always)]
    fn add_where_f64(self, bits: u8, a: __m512d, b: f64) -> __m512d {
        self.avx512f._mm512_mask_add_pd(a, bits, a, self.avx512f._mm512_set1_pd(b))
    }

    #[inline(always)]
    fn in_range(self, codes: &[u8; 64], low: u8, width: u8) -> u64 {
        let above = self.avx512bw._mm512_sub_epi8(cast(*codes), cast([low; 64]));
        self.avx512bw._mm512_cmple_epu8_mask(above, cast([width; 64]))
    }

    #[inline(always)]
    fn in_set(self, codes: &[u8; 64], set: &[u8; 32]) -> u64 {
        let Self { avx512f: f, avx512bw: bw, .. } = self;
        let (codes, nibble): (__m512i, __m512i) = (cast(*codes), cast([15_u8; 64]));
        let [first, second] = halves(set);
        let byte = f._mm512_and_si512(bw._mm512_srli_epi16::<3>(codes), nibble);
        let found = bw._mm512_shuffle_epi8(cast([first; 4]), byte);
        let in_second = bw._mm512_movepi8_mask(codes);
        let found = bw._mm512_mask_shuffle_epi8(found, in_second, cast([second; 4]), byte);
        let bit = bw._mm512_shuffle_epi8(cast([POWERS; 8]), f._mm512_and_si512(codes, nibble));
        bw._mm512_test_epi8_mask(found, bit)
    }
}

/// The bits of 1,024 levels, which one permutation can look up.
type Page = [u64; 16];
/// With more pages than this, looking up each row on its own is quicker.
const MOST_PAGES: usize = 6;

pub(super) fn pages(set: &[u64]) -> Option<Vec<Page>> {
    let page = |words: &[u64]| std::array::from_fn(|i| words.get(i).copied().unwrap_or(0));
    (set.len() <= 16 * MOST_PAGES).then(|| set.chunks(16).map(page).collect())
}

/// The bits of the codes whose level is in the pages, and perhaps of the missing ones.
#[inline(always)]
pub(super) fn in_pages(lanes: V4, codes: &[u32; 64], pages: &[Page], missing: bool) -> u64 {
    let (f, one): (_, __m512i) = (lanes.avx512f, cast([1_u32; 16]));
    let mut found = 0;
    for (quarter, codes) in cast::<_, [__m512i; 4]>(*codes).into_iter().enumerate() {
        let levels = f._mm512_sub_epi32(codes, one);
        let (word, own_page) =
            (f._mm512_srli_epi32::<5>(levels), f._mm512_srli_epi32::<10>(levels));
        let mut bits = f._mm512_testn_epi32_mask(codes, codes) & u16::from(missing).wrapping_neg();
        for (number, &page) in (0_u32..).zip(pages) {
            let [low, high] = cast(page);
            let turned = f._mm512_rorv_epi32(f._mm512_permutex2var_epi32(low, word, high), levels);
            let here = f._mm512_cmpeq_epi32_mask(own_page, cast([number; 16]));
            bits |= f._mm512_mask_test_epi32_mask(here, turned, one);
        }
        found |= u64::from(bits) << (16 * quarter);
    }
    found
}
