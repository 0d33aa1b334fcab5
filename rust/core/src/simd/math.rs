//! Logarithms and an exponential with no branches or calls, so that loops over them vectorise.
//! `ln` and `exp` are good to 12 digits, and the `fine` ones to all but the last bit or two.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// The power of two nearest to a positive normal number, and the factor that is left.
#[inline(always)]
fn split(x: f64) -> (f64, f64) {
    let power = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64) >> 52;
    (f64::from(power as i32), f64::from_bits(x.to_bits().wrapping_sub((power << 52) as u64)))
}

/// As [`ln`], but sooner. Its error is under 2e-5, and under 3e-5 of its value.
#[inline(always)]
pub fn rough_ln(x: f64) -> f64 {
    // The Chebyshev interpolant of ln(1 + t) / t.
    const C: [f64; 6] = [1.00000374, -0.4998948, 0.33265906, -0.25433356, 0.21965708, -0.14021623];
    let (power, near_one) = split(x);
    let t = near_one - 1.0;
    let (t2, pair) = (t * t, |k: usize| C[k] + t * C[k + 1]);
    (power * LN_2 + t * pair(0)) + (t * t2) * (pair(2) + t2 * pair(4))
}

/// The natural logarithm of a positive normal number.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let (power, near_one) = split(x);
    ln_of_parts::<false>(power, (near_one - 1.0) / (near_one + 1.0))
}

#[inline(always)]
pub fn fine_ln(x: f64) -> f64 {
    fine_ln_near(x, x - 1.0)
}

/// ln(1 + x) for a finite x that is not negative.
#[inline(always)]
pub fn fine_ln_1p(x: f64) -> f64 {
    fine_ln_near(1.0 + x, x)
}

/// ln x, given also x - 1, which may be better known.
#[inline(always)]
pub fn fine_ln_near(x: f64, less_one: f64) -> f64 {
    let (power, near_one) = split(x);
    let excess = if power == 0.0 { less_one } else { near_one - 1.0 };
    ln_of_parts::<true>(power, excess / (excess + 2.0))
}

/// ln m = 2 atanh(s), where s = (m - 1) / (m + 1) is at most 0.172 in size.
#[inline(always)]
fn ln_of_parts<const FINE: bool>(power: f64, s: f64) -> f64 {
    let (z, z2) = (s * s, (s * s) * (s * s));
    let pair = |k: f64| 2.0 / k + z * (2.0 / (k + 2.0));
    let last = if FINE { pair(13.0) + z2 * pair(17.0) } else { pair(13.0) };
    let series = (pair(1.0) + z2 * pair(5.0)) + (z2 * z2) * (pair(9.0) + z2 * last);
    power * LN_2 + s * series
}

/// The exponential of a number under 709; zero where it would not be a normal number.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    let (scale, series) = exponential::<false>(x);
    if x < -708.0 { 0.0 } else { series * scale }
}

#[inline(always)]
pub fn fine_exp(x: f64) -> f64 {
    let (scale, excess) = exponential::<true>(x);
    if x < -708.0 { 0.0 } else { (1.0 + excess) * scale }
}

/// eˣ - 1.
#[inline(always)]
pub fn fine_exp_m1(x: f64) -> f64 {
    let (scale, excess) = exponential::<true>(x);
    if x < -708.0 { -1.0 } else { excess * scale + (scale - 1.0) }
}

/// The power of two nearest to eˣ, and the factor that is left: less one, if `FINE`.
#[inline(always)]
fn exponential<const FINE: bool>(x: f64) -> (f64, f64) {
    // ln 2 in two parts, of which the first is short enough to multiply exactly.
    const PARTS: [f64; 2] = [355.0 / 512.0, -2.121_944_400_546_905_8e-4];
    // Adding this rounds to a whole number and leaves it in the low bits.
    const ROUND: f64 = 1.5 * (1_u64 << 52) as f64;
    let shifted = x * LOG2_E + ROUND;
    let power = shifted - ROUND;
    let r = if FINE { (x - power * PARTS[0]) - power * PARTS[1] } else { x - power * LN_2 };
    // Terms are paired, so that the products do not all wait for each other.
    let (r2, r4) = (r * r, (r * r) * (r * r));
    let pair = |k: f64, factorial: f64| 1.0 / factorial + r * (1.0 / (factorial * (k + 1.0)));
    let low = if FINE { r } else { pair(0.0, 1.0) } + r2 * pair(2.0, 2.0);
    let middle = pair(4.0, 24.0) + r2 * pair(6.0, 720.0);
    let high = pair(8.0, 40_320.0) + r2 * pair(10.0, 3_628_800.0);
    let high = if FINE { high + r4 * pair(12.0, 479_001_600.0) } else { high };
    let series = low + r4 * (middle + r4 * high);
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    (scale, series)
}

#[test]
fn the_rough_logarithm_keeps_its_bounds() {
    for x in (1..100_000).map(|i| f64::from(i) * 3e-5).chain([1e-300, 1e300]) {
        assert!((rough_ln(x) - x.ln()).abs() <= 2e-5_f64.min(3e-5 * x.ln().abs()), "{x}");
    }
}

#[test]
fn the_fine_functions_miss_only_the_last_bits() {
    let close = |found: f64, exact: f64| (found - exact).abs() <= 1e-15 * exact.abs();
    for x in (-7000..650).map(|i| (f64::from(i) * 0.01003).exp()) {
        assert!(close(fine_ln(x), x.ln()) && close(fine_ln_1p(x), x.ln_1p()), "{x}");
        for y in [x, -x] {
            assert!(close(fine_exp(y), y.exp()) && close(fine_exp_m1(y), y.exp_m1()), "{y}");
        }
    }
}
