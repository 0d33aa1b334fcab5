//! The chance that two normal or t variables lie below their limits.
//!
//! Owen (1956) splits the quadrant into wedges x > h, 0 < y < a x, which holds for any elliptical
//! law.

use std::{
    array::from_fn,
    f64::consts::{PI, SQRT_2, TAU},
    sync::LazyLock,
};

use super::{BATCH, Batch, batch, normal};
use crate::{
    Result, ensure,
    random::r::horner,
    simd::{Simd, fine_exp, fine_ln_1p},
};

type Rule = LazyLock<Vec<(f64, f64)>>;

static SHORT: Rule = LazyLock::new(|| legendre(20)[..10].to_vec());
static LONG: LazyLock<[[f64; 24]; 2]> = LazyLock::new(|| {
    let rule = legendre(48);
    [from_fn(|k| rule[k].0), from_fn(|k| rule[k].1)]
});
static PANEL: Rule = LazyLock::new(|| legendre(16));

/// The nodes of Gauss and Legendre's rule, from 1 down to -1, with their weights.
fn legendre(n: u32) -> Vec<(f64, f64)> {
    let size = f64::from(n);
    let value_and_slope = |x: f64| {
        let (before, value) = (1..n).map(f64::from).fold((1.0, x), |(before, value), k| {
            (value, ((2.0 * k + 1.0) * x * value - k * before) / (k + 1.0))
        });
        (value, size * (before - x * value) / (1.0 - x * x))
    };
    let node = |k: u32| {
        let guess = (PI * (f64::from(k) + 0.75) / (size + 0.5)).cos();
        let x = (0..6).fold(guess, |x, _| x - value_and_slope(x).0 / value_and_slope(x).1);
        (x, 2.0 / ((1.0 - x * x) * value_and_slope(x).1.powi(2)))
    };
    (0..n).map(node).collect()
}

/// Points as (coordinate, point) arrays: each limit's own chance, its sign, and its log size.
pub struct Corners<'a> {
    pub chances: &'a [f64],
    pub signs: &'a [f64],
    pub log_sizes: &'a [f64],
    /// One for each point, or one for all.
    pub correlations: &'a [f64],
}

/// `df` is infinite for the normal law.
pub fn below_two(df: f64, corners: &Corners, out: &mut [f64]) -> Result<()> {
    let Corners { chances, signs, log_sizes, correlations } = corners;
    let n = out.len();
    ensure!([chances.len(), signs.len(), log_sizes.len()] == [2 * n; 3], "points must be pairs");
    ensure!([1, n].contains(&correlations.len()), "each point needs a correlation");
    for (start, out) in (0..).step_by(BATCH).zip(out.chunks_mut(BATCH)) {
        let load = |values: &[f64], j: usize| batch::<BATCH>(&values[j * n + start..(j + 1) * n]);
        let limits = [0, 1].map(|j| [chances, signs, log_sizes].map(|values| load(values, j)));
        let r = if let &&[r] = correlations { [r; BATCH] } else { load(correlations, 0) };
        let found = below_some(df, out.len(), limits.each_ref().map(|limit| limit.each_ref()), &r);
        out.copy_from_slice(&found[..out.len()]);
    }
    Ok(())
}

/// For a batch of points, from the chances, signs and log sizes of each coordinate's limits.
pub(super) fn below_some<const N: usize>(
    df: f64,
    n: usize,
    limits: [[&Batch<N>; 3]; 2],
    r: &Batch<N>,
) -> Batch<N> {
    let count = if N == 1 { 1 } else { n.next_multiple_of(8).min(N) };
    Simd::best().vectorise(
        #[inline(always)]
        || {
            let ([[u, u_sign, _], [v, v_sign, _]], mut parts) = (limits, [0.0; N]);
            for j in 0..2 {
                add_wedges(df, [limits[j], limits[1 - j]], r, &mut parts[..count.min(N)]);
            }
            for i in 0..count.min(N) {
                let (low, high) = (u[i].min(v[i]), u[i].max(v[i]));
                let whole = (low + (high - f64::from(u8::from(u_sign[i] != v_sign[i])))) / 2.0;
                parts[i] = (whole - parts[i]).max(0.0).min(low);
            }
            parts
        },
    )
}

/// Adds the wedges beyond the first of two limits.
#[inline(always)]
fn add_wedges<const N: usize>(
    df: f64,
    [[u, sign, own], [_, other_sign, other]]: [[&Batch<N>; 3]; 2],
    r: &Batch<N>,
    sums: &mut [f64],
) {
    let (count, mut log_size, mut slope) = (sums.len().min(N), [0.0; N], [0.0; N]);
    for i in 0..count {
        log_size[i] = own[i].max(-300.0);
        let ratio = fine_exp((other[i].max(-300.0) - log_size[i]).min(600.0));
        slope[i] = (sign[i] * other_sign[i] * ratio - r[i]) / ((1.0 - r[i]) * (1.0 + r[i])).sqrt();
    }
    let wedges = match df.is_finite() {
        true => student_wedges(df, u, &log_size, &slope[..count]),
        false => normal_wedges(u, &log_size, &slope[..count]),
    };
    for i in 0..count {
        sums[i] += wedges[i].copysign(slope[i]);
    }
}

/// Owen's T(h, |a|). A slope over 1 is turned into its reciprocal.
#[inline(always)]
fn normal_wedges<const N: usize>(u: &Batch<N>, log_size: &Batch<N>, slope: &[f64]) -> Batch<N> {
    let count = slope.len().min(N);
    let [mut h, mut a, mut sums] = [[0.0; N]; 3];
    for i in 0..count {
        let (size, steep) = (fine_exp(log_size[i].min(4.0)), slope[i].abs());
        (h[i], a[i]) = ((size * steep.max(1.0)).min(50.0), steep.min(1.0 / steep));
    }
    for &(node, weight) in SHORT.iter() {
        for i in 0..count {
            sums[i] += weight * normal_integrand(h[i], a[i] * node);
        }
    }
    // Far out, the integrand is a narrow peak.
    for i in 0..count {
        if h[i] * a[i] > 3.0 {
            a[i] = a[i].min(9.0 / h[i]);
            sums[i] = peaked_sum(h[i], a[i]);
        }
    }
    for i in 0..count {
        let (own, other) = (u[i].min(1.0 - u[i]), normal::tail(h[i]));
        let wedge = sums[i] * a[i] / TAU;
        let turned = (own + other) / 2.0 - own * other - wedge;
        sums[i] = if slope[i].abs() > 1.0 { turned } else { wedge };
    }
    sums
}

#[inline(always)]
fn peaked_sum(h: f64, a: f64) -> f64 {
    let ([nodes, weights], mut terms) = (&*LONG, [0.0; 24]);
    for k in 0..24 {
        terms[k] = weights[k] * normal_integrand(h, a * nodes[k]);
    }
    terms.iter().sum()
}

#[inline(always)]
fn normal_integrand(h: f64, x: f64) -> f64 {
    fine_exp(-0.5 * h * h * (1.0 + x * x)) / (1.0 + x * x)
}

/// Owen's T for the t law.
#[inline(always)]
fn student_wedges<const N: usize>(
    df: f64,
    u: &Batch<N>,
    log_size: &Batch<N>,
    slope: &[f64],
) -> Batch<N> {
    let (count, log_df) = (slope.len().min(N), df.ln());
    let [mut a, mut share, mut rest, mut scale] = [[0.0; N]; 4];
    for i in 0..count {
        let log_ratio = 2.0 * log_size[i] - log_df;
        let small = fine_exp(-log_ratio.abs());
        let (less, more) = (small / (1.0 + small), 1.0 / (1.0 + small));
        (share[i], rest[i]) = if log_ratio < 0.0 { (less, more) } else { (more, less) };
        scale[i] = fine_exp(-df / 2.0 * (log_ratio.max(0.0) + fine_ln_1p(small))) / TAU;
        a[i] = slope[i].abs().min(2e15);
    }
    // The closed form is a difference, and so would lose the digits of a far tail.
    let is_whole = df.fract() == 0.0 && df <= 32.0;
    let mut sums = if is_whole { closed_wedges(df, &a[..count], &share, &rest) } else { [0.0; N] };
    let (mut going, mut n_going) = ([0; N], 0);
    for (i, &u) in u[..count].iter().enumerate() {
        going[n_going] = i;
        n_going += usize::from(!is_whole || u.min(1.0 - u) < 0.002);
    }
    let integrals = integrated_wedges(df, &going[..n_going], &a, &share);
    going[..n_going].iter().for_each(|&i| sums[i] = scale[i] * integrals[i]);
    sums
}

/// For whole df, each two degrees of freedom take a term from an angle (Dunnett and Sobel 1954).
///
/// `share` is h² / (h² + df), and `rest` is what that leaves of 1.
#[inline(always)]
fn closed_wedges<const N: usize>(
    df: f64,
    a: &[f64],
    share: &Batch<N>,
    rest: &Batch<N>,
) -> Batch<N> {
    let (count, is_odd) = (a.len().min(N), df % 2.0 == 1.0);
    let [mut sums, mut terms, mut ratios, mut powers] = [[0.0; N]; 4];
    for i in 0..count {
        ratios[i] = rest[i] / (1.0 + share[i] * a[i] * a[i]);
        powers[i] = if is_odd { ratios[i].sqrt() } else { ratios[i] };
        let angle = atan(if is_odd { a[i] * powers[i] } else { a[i] });
        terms[i] = if is_odd { 0.0 } else { share[i].sqrt() * atan(a[i] * share[i].sqrt()) };
        sums[i] = angle - terms[i];
    }
    for reached in (2 - u32::from(is_odd)..df as u32).step_by(2).map(f64::from) {
        for i in 0..count {
            let sum = share[i] * a[i] * powers[i] + (reached - 1.0) * rest[i] * terms[i];
            (terms[i], powers[i]) = (sum * (1.0 / reached), powers[i] * ratios[i]);
            sums[i] -= terms[i];
        }
    }
    sums.map(|sum| sum * (1.0 / TAU))
}

/// For x that is not negative.
#[inline(always)]
fn atan(x: f64) -> f64 {
    // The Chebyshev interpolant of atan(t) / t in t², for t up to tan(π / 8).
    const SERIES: [f64; 11] = [
        0.021135373157693246,
        -0.04348052215716462,
        0.056883492268090106,
        -0.06640233930429408,
        0.07689953496306857,
        -0.09090773074808414,
        0.11111106180455946,
        -0.14285714180976467,
        0.1999999999885511,
        -0.3333333333332844,
        1.0,
    ];
    let (origin, rise, run) =
        if x > SQRT_2 - 1.0 { (PI / 4.0, x - 1.0, x + 1.0) } else { (0.0, x, 1.0) };
    let (origin, rise, run) =
        if x > SQRT_2 + 1.0 { (PI / 2.0, -1.0, x) } else { (origin, rise, run) };
    let t = rise / run;
    origin + t * horner(&SERIES, t * t)
}

/// The radius's survival function, integrated over the angle arctan(sinh s) in panels of width 2.
#[inline(always)]
fn integrated_wedges<const N: usize>(
    df: f64,
    wanted: &[usize],
    a: &Batch<N>,
    share: &Batch<N>,
) -> Batch<N> {
    let ([mut end, mut sums], mut going) = ([[0.0; N]; 2], [0; N]);
    let (mut n_going, mut start) = (wanted.len(), 0.0);
    going[..n_going].copy_from_slice(wanted);
    for (end, a) in end.iter_mut().zip(a).take(wanted.last().map_or(0, |i| i + 1)) {
        *end = fine_ln_1p(a + a * a / (1.0 + (1.0 + a * a).sqrt()));
    }
    while n_going > 0 {
        let [mut halves, mut shares, mut parts] = [[0.0; N]; 3];
        for (k, &i) in going[..n_going].iter().enumerate() {
            (halves[k], shares[k]) = ((end[i] - start).min(2.0) / 2.0, share[i]);
        }
        for &(node, weight) in PANEL.iter() {
            for k in 0..n_going.next_multiple_of(8).min(N) {
                let s = start + (node + 1.0) * halves[k];
                parts[k] += weight * student_integrand(df, shares[k], s);
            }
        }
        start += 2.0;
        for k in 0..std::mem::take(&mut n_going) {
            let i = going[k];
            sums[i] += halves[k] * parts[k];
            going[n_going] = i;
            n_going += usize::from(end[i] > start);
        }
    }
    sums
}

#[inline(always)]
fn student_integrand(df: f64, share: f64, s: f64) -> f64 {
    let e = fine_exp(s);
    let inverse = 1.0 / (e * (e * e + 1.0));
    let sinh = 0.5 * (e - inverse * (e * e + 1.0));
    2.0 * e * e * inverse * fine_exp(-df / 2.0 * fine_ln_1p(share * sinh * sinh))
}
