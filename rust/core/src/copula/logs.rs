//! Arithmetic on logarithms, with no branches or calls. Infinities are ordinary values here.

use std::f64::consts::LN_2;

use super::{Batch, each};
use crate::simd::{fine_exp, fine_exp_m1, fine_ln_1p, fine_ln_near};

const LOG_EPSILON: f64 = -37.0;

#[inline(always)]
pub fn exp(x: f64) -> f64 {
    if x > 709.0 { f64::INFINITY } else { fine_exp(x) }
}

/// The logarithm of any number, given also that number less one.
#[inline(always)]
pub fn ln_near(x: f64, less_one: f64) -> f64 {
    let (scale, shift) =
        if x < f64::MIN_POSITIVE { ((1_u64 << 54) as f64, 54.0 * LN_2) } else { (1.0, 0.0) };
    let ordinary = fine_ln_near(x * scale, less_one) - shift;
    let edge = if x == 0.0 { f64::NEG_INFINITY } else { f64::NAN };
    let finite = if x > 0.0 { ordinary } else { edge };
    if x == f64::INFINITY { x } else { finite }
}

#[inline(always)]
pub fn ln(x: f64) -> f64 {
    ln_near(x, x - 1.0)
}

#[inline(always)]
pub fn ln_1p(x: f64) -> f64 {
    ln_near(1.0 + x, x)
}

/// log(1 + eˣ).
#[inline(always)]
pub fn softplus(x: f64) -> f64 {
    (if x < 0.0 { 0.0 } else { x }) + fine_ln_1p(fine_exp(-x.abs()))
}

#[inline(always)]
pub fn log_softplus(x: f64) -> f64 {
    if x < LOG_EPSILON { x } else { ln(softplus(x)) }
}

/// log(1 − eˣ) for negative x, to a small relative error.
#[inline(always)]
pub fn log1mexp(x: f64) -> f64 {
    ln_near(-fine_exp_m1(x), -fine_exp(x))
}

/// log|eˣ − 1|.
#[inline(always)]
pub fn log_abs_expm1(x: f64) -> f64 {
    (if x < 0.0 { 0.0 } else { x }) + log1mexp(-x.abs())
}

/// log(−log(1 − p)) from log p and log(1 − p).
#[inline(always)]
pub fn cloglog(log_p: f64, log_rest: f64) -> f64 {
    if log_p < LOG_EPSILON { log_p } else { ln(-log_rest) }
}

/// log(1 − e⁻ᵗ) from log t and t.
#[inline(always)]
pub fn inverse_cloglog(log_t: f64, t: f64) -> f64 {
    if log_t < LOG_EPSILON { log_t } else { log1mexp(-t) }
}

/// log(eᵃ + eᵇ).
#[inline(always)]
pub fn log_add(a: f64, b: f64) -> f64 {
    let (top, gap) = if a > b { (a, b - a) } else { (b, a - b) };
    top + fine_ln_1p(fine_exp(if gap < 0.0 { gap } else { 0.0 }))
}

/// log Σ signʲ exp(term j), for the first `n` positions of `count` batches.
pub fn log_sum<const N: usize>(
    n: usize,
    count: usize,
    sign: f64,
    term: impl Fn(usize) -> Batch<N>,
) -> Batch<N> {
    let mut top = term(0);
    if count == 1 {
        return top;
    }
    if count == 2 && sign > 0.0 {
        let other = term(1);
        return each!(n, |i| log_add(top[i], other[i]));
    }
    for next in (1..count).map(&term) {
        top = each!(n, |i| top[i].max(next[i]).clamp(-1e300, 1e300));
    }
    let (mut sum, mut factor) = ([0.0; N], 1.0);
    for next in (0..count).map(&term) {
        sum = each!(n, |i| sum[i] + factor * exp(next[i] - top[i]));
        factor *= sign;
    }
    each!(n, |i| top[i] + ln(sum[i].max(0.0)))
}
