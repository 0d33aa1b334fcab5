//! Taylor series of the t distribution function and its inverse, each made when first needed.
//!
//! They hold for one degree of freedom or more.

use std::{array::from_fn, sync::OnceLock};

use super::Student;

const CDF_TERMS: usize = 10;
const KNOTS_PER_UNIT: f64 = 32.0;
const N_SIZES: usize = 16 * KNOTS_PER_UNIT as usize + 1;

const QUANTILE_TERMS: usize = 14;
/// The quantile's knots are the floats up to a half in which only three bits of the fraction are set.
const DROPPED_BITS: u32 = 49;
const N_CHANCES: usize = 8 * 19 + 1;

type Knots<const TERMS: usize> = OnceLock<Vec<OnceLock<[f64; TERMS]>>>;

#[derive(Default)]
pub(super) struct Tables {
    tails: Knots<CDF_TERMS>,
    quantiles: Knots<QUANTILE_TERMS>,
}

impl Tables {
    /// P(X > size), or `None` past the last knot.
    #[inline(always)]
    pub fn tail(&self, law: &Student, size: f64) -> Option<f64> {
        let knots = self.tails.get_or_init(|| vec![OnceLock::new(); N_SIZES]);
        let k = (size * KNOTS_PER_UNIT + 0.5) as u32;
        let knot = f64::from(k) / KNOTS_PER_UNIT;
        let series = knots.get(k as usize)?.get_or_init(|| cdf_series(law, -knot));
        Some(polynomial(series, knot - size))
    }

    /// The size that has this tail, or `None` past the last knot.
    #[inline(always)]
    pub fn size(&self, law: &Student, tail: f64) -> Option<f64> {
        let knots = self.quantiles.get_or_init(|| vec![OnceLock::new(); N_CHANCES]);
        let top = 0.5_f64.to_bits() + (1 << (DROPPED_BITS - 1));
        let k = top.wrapping_sub(tail.to_bits()) >> DROPPED_BITS;
        let series = knots.get(k as usize)?;
        let knot = f64::from_bits(0.5_f64.to_bits() - (k << DROPPED_BITS));
        Some(-polynomial(series.get_or_init(|| quantile_series(law, knot)), tail - knot))
    }
}

/// The polynomial whose coefficients run from the lowest power up, in two chains that overlap.
#[inline(always)]
fn polynomial<const N: usize>(terms: &[f64; N], x: f64) -> f64 {
    let pairs = terms.as_chunks::<2>().0.iter().rev();
    let [even, odd] = pairs.fold([0.0; 2], |sums, pair| from_fn(|k| sums[k] * (x * x) + pair[k]));
    even + x * odd
}

/// About a negative x, from (ν + x²) f′ = −(ν + 1) x f.
fn cdf_series(law: &Student, x: f64) -> [f64; CDF_TERMS] {
    let (df, mut terms) = (law.df(), [law.exact_tail(-x); CDF_TERMS]);
    let (mut before, mut term) = (0.0, law.log_density(x).exp());
    for (k, cell) in (0..).map(f64::from).zip(&mut terms[1..]) {
        *cell = term / (k + 1.0);
        let sum = (2.0 * k + df + 1.0) * x * term + (k + df) * before;
        (before, term) = (term, -sum / ((k + 1.0) * (df + x * x)));
    }
    terms
}

/// About a chance of at most a half, from (ν + x²) x″ = (ν + 1) x x′².
fn quantile_series(law: &Student, chance: f64) -> [f64; QUANTILE_TERMS] {
    let product = |a: &[f64], b: &[f64], k: usize| (0..=k).map(|j| a[j] * b[k - j]).sum();
    let [mut x, mut slope, mut bend, mut x2, mut slope2] = [[0.0; QUANTILE_TERMS]; 5];
    x[0] = -law.exact_size(chance)[0];
    x[1] = (-law.log_density(x[0])).exp();
    slope[0] = x[1];
    for k in 0..QUANTILE_TERMS - 2 {
        (x2[k], slope2[k]) = (product(&x, &x, k), product(&slope, &slope, k));
        let pull: f64 = (law.df() + 1.0) * product(&x, &slope2, k) - product(&x2, &bend, k);
        bend[k] = pull / (law.df() + x2[0]);
        slope[k + 1] = bend[k] / (k + 1) as f64;
        x[k + 2] = slope[k + 1] / (k + 2) as f64;
    }
    x
}
