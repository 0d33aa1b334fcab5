//! A logarithm and an exponential with no branches or calls, so that loops over them vectorise.
//! Both are good to 12 digits.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// The natural logarithm of a positive normal number.
#[inline(always)]
pub fn ln(x: f64) -> f64 {
    let power = (x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64) >> 52;
    let near_one = f64::from_bits(x.to_bits().wrapping_sub((power << 52) as u64));
    // ln m = 2 atanh(s), where s = (m - 1) / (m + 1) is at most 0.172 in size.
    let s = (near_one - 1.0) / (near_one + 1.0);
    let (z, z2) = (s * s, (s * s) * (s * s));
    let pair = |k: f64| 2.0 / k + z * (2.0 / (k + 2.0));
    let series = (pair(1.0) + z2 * pair(5.0)) + (z2 * z2) * (pair(9.0) + z2 * pair(13.0));
    f64::from(power as i32) * LN_2 + s * series
}

/// The exponential of a number under 709; zero where it would not be a normal number.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // Adding this rounds to a whole number and leaves it in the low bits.
    const ROUND: f64 = 1.5 * (1_u64 << 52) as f64;
    let shifted = x * LOG2_E + ROUND;
    let r = x - (shifted - ROUND) * LN_2;
    let mut series = 1.0;
    let mut k = 11.0;
    while k > 0.0 {
        series = 1.0 + series * (r * (1.0 / k));
        k -= 1.0;
    }
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    if x < -708.0 { 0.0 } else { series * scale }
}
