//! Gamma draws by Ahrens and Dieter's methods, and the laws built on them.

use std::hint::select_unpredictable;

use super::{
    BLOCK, Block, Demand, Law, Normal, RStream, check_size, count_where, draw_each,
    guess::{Guess, guess_each},
    horner,
    small_gamma::SmallGamma,
    trials::{STRIP, Samplers, Trials, UNSURE, samplers_pay},
    twister::unit,
};
use crate::simd;

/// Algorithm GD (1982), for a shape from 1: the draw is (s + t/2)², where t is nearly normal.
#[derive(Clone, Copy)]
pub struct LargeGamma {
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
    pub fn new(shape: f64) -> Self {
        let (s, inverse) = ((shape - 0.5).sqrt(), 1.0 / shape);
        Self { shape, s, squeeze: 5.656854 - 12.0 * s, q0: horner(&Self::Q, inverse) * inverse }
    }

    /// The log ratio of t's density to the normal's.
    #[inline(always)]
    fn log_quotient(&self, t: f64, ln: impl Fn(f64) -> f64) -> f64 {
        let v = t * (0.5 / self.s);
        match v.abs() <= 0.25 {
            true => self.q0 + 0.5 * t * t * horner(&Self::A, v) * v,
            false => self.q0 - self.s * t + 0.25 * t * t + (2.0 * self.shape - 1.0) * ln(1.0 + v),
        }
    }

    #[inline(always)]
    fn root(&self, t: f64) -> f64 {
        self.s + 0.5 * t
    }

    #[inline(always)]
    fn is_squeezed(&self, t: f64, u: f64) -> bool {
        self.squeeze * u <= t * t * t
    }

    /// As [`Guess::guess`], by the squeeze alone and for any shape.
    #[inline(always)]
    fn glance(shape: f64, t: f64, u: f64) -> (f64, u32) {
        let law = Self::new(shape);
        let kept = (shape >= 1.0) & ((t >= 0.0) | law.is_squeezed(t, u));
        (select_unpredictable(kept, law.root(t) * law.root(t), UNSURE), 2 + u32::from(t < 0.0))
    }

    /// Keeps a t that the squeeze did not, or replaces it.
    #[inline(always)]
    fn settle(&self, t: f64, u: f64, stream: &mut RStream) -> f64 {
        let kept = self.root(t) > 0.0 && (1.0 - u).ln() <= self.log_quotient(t, f64::ln);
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
            let q = self.log_quotient(t, f64::ln);
            let excess = || if q > 1e-3 { q.exp() - 1.0 } else { q.exp_m1() };
            if q > 0.0 && height * u.abs() <= excess() * (e - 0.5 * t * t).exp() {
                return t;
            }
        }
    }
}

impl Guess for LargeGamma {
    #[inline(always)]
    fn after(&self, (t, is_negative): (f64, bool), stream: &mut RStream) -> f64 {
        // Only a negative t uses up the uniform. Any other passes the squeeze, which is below 0.
        let u = unit(stream.ahead()[0]);
        stream.skip(is_negative.into());
        let t = if self.is_squeezed(t, u) { t } else { self.settle(t, u, stream) };
        self.root(t) * self.root(t)
    }

    #[inline(always)]
    fn guess(&self, [t, _]: [f64; 2], [u, _]: [f64; 2]) -> (f64, u32) {
        // The two logarithms are off by less than 2e-5 each, and count 2 shape - 1 times and once.
        let excess = self.log_quotient(t, simd::rough_ln) - simd::rough_ln(1.0 - u);
        let kept = self.is_squeezed(t, u) | ((self.root(t) > 1e-9) & (excess > 5e-5 * self.shape));
        let value = self.root(t) * self.root(t);
        (if (t >= 0.0) | kept { value } else { UNSURE }, 2 + u32::from(t < 0.0))
    }
}

enum Shape {
    Zero,
    Small(SmallGamma),
    Large(LargeGamma),
}

pub struct Gamma {
    shape: Shape,
    scale: f64,
}

impl Law for Gamma {
    #[inline(always)]
    fn check(shape: f64, scale: f64, demand: &mut impl Demand) {
        check_size("shape", shape, demand);
        check_size("scale, or 1 / rate,", scale, demand);
    }

    #[inline(always)]
    fn new(shape: f64, scale: f64) -> Self {
        let shape = match shape {
            _ if shape == 0.0 || scale == 0.0 => Shape::Zero,
            ..1.0 => Shape::Small(SmallGamma::new(shape)),
            _ => Shape::Large(LargeGamma::new(shape)),
        };
        Self { shape, scale }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        match &self.shape {
            Shape::Zero => 0.0,
            Shape::Small(small) => self.scale * small.draw(stream),
            Shape::Large(large) => self.scale * large.unaided(stream),
        }
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        match &self.shape {
            Shape::Zero => return out.fill(0.0),
            Shape::Small(small) if out.len() < 4 => out.fill_with(|| small.draw(stream)),
            Shape::Small(small) => {
                small.accept_many(stream, out);
                for block in out.chunks_mut(STRIP) {
                    SmallGamma::finish_all(|_| *small, block);
                }
            }
            Shape::Large(large) => large.fill_by_guessing(stream, out),
        }
        out.iter_mut().for_each(|x| *x *= self.scale);
    }

    #[inline(always)]
    fn fill_each([shapes, scales]: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
        let is_small = |i: usize| (shapes[i] > 0.0) & (shapes[i] < 1.0) & (scales[i] > 0.0);
        let n_small = count_where(out.len(), is_small);
        if n_small == out.len() && samplers_pay() {
            Samplers::<_, 3>::accept_each(
                [shapes, scales],
                #[inline(always)]
                |shape, _| SmallGamma::new(shape),
                #[inline(always)]
                |laws, strip| SmallGamma::finish_all(|i| laws.get(i), strip),
                stream,
                out,
            );
            return out.iter_mut().zip(scales).for_each(|(x, scale)| *x *= scale);
        }
        if n_small > out.len() / 2 {
            return draw_each::<Self>([shapes, scales], stream, out);
        }
        guess_each(
            stream,
            3,
            #[inline(always)]
            |i, normals, words| {
                let (value, used) = LargeGamma::glance(shapes[i], normals[0], unit(words[2]));
                (if scales[i] > 0.0 { scales[i] * value } else { UNSURE }, used)
            },
            #[inline(always)]
            |i, t, stream| match Self::new(shapes[i], scales[i]) {
                Self { shape: Shape::Large(large), scale } => scale * large.knowing(t, stream),
                other => other.draw(stream),
            },
            out,
        );
    }
}

pub struct ChiSquared(Gamma);

impl Law for ChiSquared {
    #[inline(always)]
    fn check(df: f64, _: f64, demand: &mut impl Demand) {
        check_size("df", df, demand);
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

    #[inline(always)]
    fn fill_each([dfs, _]: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
        Gamma::fill_each([&dfs.map(|df| df / 2.0), &[2.0; BLOCK]], stream, out);
    }
}

pub struct StudentT {
    df: f64,
    chi_squared: Option<ChiSquared>,
}

impl Law for StudentT {
    #[inline(always)]
    fn check(df: f64, _: f64, demand: &mut impl Demand) {
        demand(df > 0.0, format_args!("df must be positive, not {df}"));
    }

    fn new(df: f64, _: f64) -> Self {
        Self { df, chi_squared: df.is_finite().then(|| ChiSquared::new(df, 0.0)) }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        let z = stream.normal();
        self.chi_squared.as_ref().map_or(z, |law| z / (law.draw(stream) / self.df).sqrt())
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        match &self.chi_squared {
            None => Normal::new(0.0, 1.0).fill(stream, out),
            Some(ChiSquared(Gamma { shape: Shape::Large(half), .. })) => {
                OverGamma(half).fill_by_guessing(stream, out);
            }
            Some(_) => out.fill_with(|| self.draw(stream)),
        }
    }

    #[inline(always)]
    fn fill_each([dfs, unused]: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
        if count_where(out.len(), |i| dfs[i] < 2.0) > out.len() / 2 {
            return draw_each::<Self>([dfs, unused], stream, out);
        }
        guess_each(
            stream,
            5,
            // An infinite df makes this NaN, as it should.
            #[inline(always)]
            |i, normals, words| {
                let (gamma, used) = LargeGamma::glance(dfs[i] / 2.0, normals[2], unit(words[4]));
                (normals[0] / (2.0 * gamma / dfs[i]).sqrt(), used + 2)
            },
            #[inline(always)]
            |i, _, stream| Self::new(dfs[i], 0.0).draw(stream),
            out,
        );
    }
}

/// Student's t, as a normal over the root of a gamma whose shape is half the degrees of freedom.
struct OverGamma<'a>(&'a LargeGamma);

impl Guess for OverGamma<'_> {
    fn after(&self, (z, _): (f64, bool), stream: &mut RStream) -> f64 {
        z / (self.0.unaided(stream) / self.0.shape).sqrt()
    }

    #[inline(always)]
    fn guess(&self, [z, t]: [f64; 2], [_, u]: [f64; 2]) -> (f64, u32) {
        let (gamma, used) = self.0.guess([t; 2], [u; 2]);
        (z / (gamma / self.0.shape).sqrt(), used + 2)
    }
}
