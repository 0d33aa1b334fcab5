//! The t distribution function and its inverse, from Taylor series about the nearest of some knots.
//!
//! The caller gives the exact values at the knots. Past the last knot the result is NaN.

use std::array::from_fn;

use crate::{Result, ensure};

const CDF_TERMS: usize = 10;
const KNOTS_PER_UNIT: f64 = 32.0;
const REACH: usize = 16 * KNOTS_PER_UNIT as usize;

const QUANTILE_TERMS: usize = 14;
/// The quantile's knots are the floats up to a half in which only three bits of the fraction are set.
const DROPPED_BITS: u32 = 49;
const N_CHANCES: u64 = 8 * 19 + 1;

/// The polynomial whose coefficients run from the lowest power up, in two chains that overlap.
#[inline(always)]
fn polynomial<const N: usize>(terms: &[f64; N], x: f64) -> f64 {
    let pairs = terms.as_chunks::<2>().0.iter().rev();
    let [even, odd] = pairs.fold([0.0; 2], |sums, pair| from_fn(|k| sums[k] * (x * x) + pair[k]));
    even + x * odd
}

pub struct Cdf(Vec<[f64; CDF_TERMS]>);

impl Cdf {
    pub fn knots() -> Vec<f64> {
        (0..=REACH).map(|k| -(k as f64) / KNOTS_PER_UNIT).collect()
    }

    /// The series follow from (ν + x²) f′ = −(ν + 1) x f.
    pub fn new(df: f64, chances: &[f64], densities: &[f64]) -> Result<Self> {
        ensure!([chances.len(), densities.len()] == [REACH + 1; 2], "each knot needs a value");
        let series = |((x, &chance), &density): ((f64, &f64), &f64)| {
            let (mut terms, mut before, mut term) = ([chance; CDF_TERMS], 0.0, density);
            for (k, cell) in (0..).map(f64::from).zip(&mut terms[1..]) {
                *cell = term / (k + 1.0);
                let sum = (2.0 * k + df + 1.0) * x * term + (k + df) * before;
                (before, term) = (term, -sum / ((k + 1.0) * (df + x * x)));
            }
            terms
        };
        Ok(Self(Self::knots().into_iter().zip(chances).zip(densities).map(series).collect()))
    }

    pub fn at(&self, x: &[f64], out: &mut [f64]) {
        for (cell, &x) in out.iter_mut().zip(x) {
            let knot = (x.abs() * KNOTS_PER_UNIT + 0.5) as u32;
            let offset = f64::from(knot) / KNOTS_PER_UNIT - x.abs();
            let tail = self.0.get(knot as usize).map_or(f64::NAN, |at| polynomial(at, offset));
            *cell = f64::from(u8::from(x.is_sign_positive())) - tail.copysign(x);
        }
    }
}

/// For one degree of freedom or more.
pub struct Quantile(Vec<[f64; QUANTILE_TERMS]>);

impl Quantile {
    pub fn knots() -> Vec<f64> {
        (0..N_CHANCES).map(Self::knot).collect()
    }

    fn knot(k: u64) -> f64 {
        f64::from_bits(0.5_f64.to_bits() - (k << DROPPED_BITS))
    }

    pub fn new(df: f64, quantiles: &[f64], densities: &[f64]) -> Result<Self> {
        let sizes = [quantiles.len(), densities.len()];
        ensure!(sizes == [N_CHANCES as usize; 2], "each knot needs a value");
        Ok(Self(quantiles.iter().zip(densities).map(|(&x, &f)| Self::series(df, x, f)).collect()))
    }

    /// From (ν + x²) x″ = (ν + 1) x x′².
    fn series(df: f64, quantile: f64, density: f64) -> [f64; QUANTILE_TERMS] {
        let product = |a: &[f64], b: &[f64], k: usize| (0..=k).map(|j| a[j] * b[k - j]).sum();
        let [mut x, mut slope, mut bend, mut x2, mut slope2] = [[0.0; QUANTILE_TERMS]; 5];
        (x[0], x[1], slope[0]) = (quantile, 1.0 / density, 1.0 / density);
        for k in 0..QUANTILE_TERMS - 2 {
            (x2[k], slope2[k]) = (product(&x, &x, k), product(&slope, &slope, k));
            bend[k] =
                ((df + 1.0) * product(&x, &slope2, k) - product(&x2, &bend, k)) / (df + x2[0]);
            slope[k + 1] = bend[k] / (k + 1) as f64;
            x[k + 2] = slope[k + 1] / (k + 2) as f64;
        }
        x
    }

    pub fn at(&self, p: &[f64], out: &mut [f64]) {
        let top = 0.5_f64.to_bits() + (1 << (DROPPED_BITS - 1));
        for (cell, &p) in out.iter_mut().zip(p) {
            let tail = p.min(1.0 - p);
            let k = top.wrapping_sub(tail.to_bits()) >> DROPPED_BITS;
            let series = self.0.get(k as usize);
            let x = series.map_or(f64::NAN, |at| polynomial(at, tail - Self::knot(k)));
            *cell = x.copysign(p - 0.5);
        }
    }
}
