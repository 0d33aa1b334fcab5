//! Exponential and gamma draws by Ahrens and Dieter's methods, and the laws built on them.

use std::f64::consts::{E, LN_2};

use super::{Law, RStream, check_size, horner, twister::unit};
use crate::{Result, ensure};

/// Multiples of ln 2, each rounded as a running sum.
const HALVINGS: [f64; 33] = {
    let (mut sums, mut k) = ([0.0; 33], 1);
    while k < sums.len() {
        sums[k] = sums[k - 1] + LN_2;
        k += 1;
    }
    sums
};

/// Partial sums of (ln 2)^k / k!, from k = 1. The last stands for their limit.
const SERIES: [f64; 16] = {
    let (mut sums, mut term, mut k) = ([LN_2; 16], LN_2, 1);
    while k < sums.len() {
        term *= LN_2 / (k + 1) as f64;
        sums[k] = sums[k - 1] + term;
        k += 1;
    }
    sums[15] = 1.0;
    sums
};

impl RStream {
    /// A draw with rate 1, by algorithm SA (1972).
    #[inline(always)]
    pub fn exponential(&mut self) -> f64 {
        let word = self.word();
        let zeros = word.saturating_sub(1).leading_zeros();
        let whole = HALVINGS[zeros as usize];
        let u = unit(word) * (2_i64 << zeros) as f64 - 1.0;
        if u <= LN_2 {
            return whole + u;
        }
        let mut least = self.word();
        for bound in &SERIES[1..] {
            least = least.min(self.word());
            if u <= *bound {
                break;
            }
        }
        whole + unit(least) * LN_2
    }
}

pub struct Exponential {
    scale: f64,
}

impl Law for Exponential {
    fn check(rate: f64, _: f64) -> Result<()> {
        ensure!(rate > 0.0, "rate must be positive, not {rate}");
        Ok(())
    }

    fn new(rate: f64, _: f64) -> Self {
        Self { scale: 1.0 / rate }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        if self.scale == 0.0 { 0.0 } else { self.scale * stream.exponential() }
    }
}

/// Algorithm GS (1974), for a shape below 1.
#[inline(always)]
fn small_gamma(shape: f64, stream: &mut RStream) -> f64 {
    let bound = 1.0 + shape * (1.0 / E);
    loop {
        let p = bound * stream.uniform();
        let threshold = stream.exponential();
        if p < 1.0 {
            let x = (p.ln() / shape).exp();
            if threshold >= x {
                return x;
            }
        } else {
            let x = -((bound - p) / shape).ln();
            if threshold >= (1.0 - shape) * x.ln() {
                return x;
            }
        }
    }
}

/// Algorithm GD (1982), for a shape from 1: the draw is (s + t/2)², where t is nearly normal.
struct LargeGamma {
    shape: f64,
    s: f64,
    squeeze: f64,
    q0: f64,
}

impl LargeGamma {
    const Q: [f64; 7] =
        [2.424e-4, 2.4511e-4, -7.388e-5, 0.00144121, 0.00801191, 0.02083148, 0.04166669];
    const A: [f64; 7] =
        [0.1233795, -0.1367177, 0.1423657, -0.1662921, 0.2000062, -0.250003, 0.3333333];

    #[inline(always)]
    fn new(shape: f64) -> Self {
        let (s, inverse) = ((shape - 0.5).sqrt(), 1.0 / shape);
        Self { shape, s, squeeze: 5.656854 - 12.0 * s, q0: horner(&Self::Q, inverse) * inverse }
    }

    /// The log ratio of t's density to the normal's.
    #[inline(always)]
    fn log_quotient(&self, t: f64) -> f64 {
        let v = t / (2.0 * self.s);
        match v.abs() <= 0.25 {
            true => self.q0 + 0.5 * t * t * horner(&Self::A, v) * v,
            false => {
                self.q0 - self.s * t + 0.25 * t * t + (2.0 * self.shape - 1.0) * (1.0 + v).ln()
            }
        }
    }

    #[inline(always)]
    fn root(&self, t: f64) -> f64 {
        self.s + 0.5 * t
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        let t = stream.normal();
        let t = if t >= 0.0 { t } else { self.settle(t, stream) };
        self.root(t) * self.root(t)
    }

    /// Keeps a negative t, or replaces it.
    #[inline(always)]
    fn settle(&self, t: f64, stream: &mut RStream) -> f64 {
        let u = stream.uniform();
        let kept = self.squeeze * u <= t * t * t
            || (self.root(t) > 0.0 && (1.0 - u).ln() <= self.log_quotient(t));
        if kept { t } else { self.draw_under_hat(stream) }
    }

    /// Rejection from a double exponential.
    fn draw_under_hat(&self, stream: &mut RStream) -> f64 {
        let (s, s2) = (self.s, self.shape - 0.5);
        let (centre, spread, height) = match self.shape {
            ..=3.686 => (0.463 + s + 0.178 * s2, 1.235, 0.195 / s - 0.079 + 0.16 * s),
            ..=13.022 => (1.654 + 0.0076 * s2, 1.68 / s + 0.275, 0.062 / s + 0.024),
            _ => (1.77, 0.75, 0.1515 / s),
        };
        loop {
            let e = stream.exponential();
            let u = 2.0 * stream.uniform() - 1.0;
            let t = centre + (spread * e).copysign(u);
            if t < -0.71874483771719 {
                continue;
            }
            let q = self.log_quotient(t);
            if q > 0.0 && height * u.abs() <= q.exp_m1() * (e - 0.5 * t * t).exp() {
                return t;
            }
        }
    }
}

enum Shape {
    Zero,
    Small(f64),
    Large(LargeGamma),
}

pub struct Gamma {
    shape: Shape,
    scale: f64,
}

impl Law for Gamma {
    fn check(shape: f64, scale: f64) -> Result<()> {
        check_size("shape", shape).and_then(|()| check_size("scale, or 1 / rate,", scale))
    }

    #[inline(always)]
    fn new(shape: f64, scale: f64) -> Self {
        let shape = match shape {
            _ if shape == 0.0 || scale == 0.0 => Shape::Zero,
            ..1.0 => Shape::Small(shape),
            _ => Shape::Large(LargeGamma::new(shape)),
        };
        Self { shape, scale }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        match &self.shape {
            Shape::Zero => 0.0,
            Shape::Small(shape) => self.scale * small_gamma(*shape, stream),
            Shape::Large(large) => self.scale * large.draw(stream),
        }
    }
}

pub struct ChiSquared(Gamma);

impl Law for ChiSquared {
    fn check(df: f64, _: f64) -> Result<()> {
        check_size("df", df)
    }

    #[inline(always)]
    fn new(df: f64, _: f64) -> Self {
        Self(Gamma::new(df / 2.0, 2.0))
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        self.0.draw(stream)
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        self.0.fill(stream, out);
    }
}

pub struct StudentT {
    df: f64,
    chi_squared: Option<ChiSquared>,
}

impl Law for StudentT {
    fn check(df: f64, _: f64) -> Result<()> {
        ensure!(df > 0.0, "df must be positive, not {df}");
        Ok(())
    }

    fn new(df: f64, _: f64) -> Self {
        Self { df, chi_squared: df.is_finite().then(|| ChiSquared::new(df, 0.0)) }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        let z = stream.normal();
        self.chi_squared.as_ref().map_or(z, |law| z / (law.draw(stream) / self.df).sqrt())
    }
}
