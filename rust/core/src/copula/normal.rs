//! The normal distribution function and its inverse.

use crate::{
    random::r::{horner, normal_quantiles},
    simd::{Simd, fine_exp},
};

// The Chebyshev interpolant of (x + 5) exp(x² / 2) P(X > x) in (x - 5) / (x + 5), for x up to 40.
// Each row has every fourth power, from the highest down, so that four chains of products overlap.
const SERIES: [[f64; 6]; 4] = [
    [
        7.573702456952603e-09,
        4.343124300104718e-07,
        1.6681694446690882e-05,
        -0.0007978693739469138,
        0.16502036617051113,
        0.769193049750063,
    ],
    [
        2.2061860857956886e-09,
        4.385236079192329e-08,
        3.981274923141603e-06,
        0.0005448990707733159,
        -0.06911863870640436,
        -0.6653825028900567,
    ],
    [
        0.0,
        -6.65400740125251e-08,
        -2.770264894685992e-06,
        -5.937586780212169e-05,
        0.020795066797416595,
        0.49530561596997386,
    ],
    [
        0.0,
        -1.0623937439932971e-08,
        -3.376318795644607e-07,
        -4.976288868029808e-05,
        -0.0029933767701593532,
        -0.31353315667129955,
    ],
];

/// P(X > |x|), to a small relative error.
#[inline(always)]
pub(super) fn tail(x: f64) -> f64 {
    let size = if x.abs() > 40.0 { 40.0 } else { x.abs() };
    let inverse = 1.0 / (size + 5.0);
    let t = (size - 5.0) * inverse;
    let part = |k: usize| horner(&SERIES[k], (t * t) * (t * t));
    let series = (part(0) + t * part(1)) + (t * t) * (part(2) + t * part(3));
    if size == 0.0 { 0.5 } else { series * inverse * fine_exp(-0.5 * size * size) }
}

#[inline(always)]
pub(super) fn below(x: f64) -> f64 {
    let beyond = tail(x);
    if x < 0.0 { beyond } else { 1.0 - beyond }
}

pub fn cdf(x: &[f64], out: &mut [f64]) {
    Simd::best().vectorise(
        #[inline(always)]
        || {
            for (cell, &x) in out.iter_mut().zip(x) {
                *cell = below(x);
            }
        },
    );
}

/// For probabilities strictly between 0 and 1.
pub fn quantile(p: &[f64], out: &mut [f64]) {
    Simd::best().vectorise(
        #[inline(always)]
        || normal_quantiles(p, out),
    );
}
