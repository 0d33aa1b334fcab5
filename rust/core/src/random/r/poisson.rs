//! Poisson draws by Ahrens and Dieter's algorithm PD (1982).

use std::{f64::consts::TAU, hint::select_unpredictable};

use super::{
    Block, Demand, Law, RStream, count_where,
    guess::{Guess, guess_each},
    horner,
    inversion::{SURELY_INVERTS, Steps, fill_by_steps, invert_each, take_uniforms},
    trials::UNSURE,
    twister::unit,
};
use crate::simd;

/// Below this mean, draws are by inversion.
const LARGE: f64 = 10.0;
/// A rounded normal is kept at once from about this far below the mean.
const HIGH: f64 = 1.1484;

pub struct Poisson {
    mean: f64,
    sd: f64,
}

impl Poisson {
    const A: [f64; 8] =
        [0.125006, -0.1384794, 0.1421878, -0.1661269, 0.2000118, -0.2500068, 0.3333333, -0.5];

    /// The quantile at `u`, from the probability of 0; none if it is beyond 35.
    #[inline(always)]
    fn invert(&self, u: f64, mut mass: f64) -> Option<u8> {
        let mut sum = 0.0;
        (0..=35).find(|&k| {
            (sum, mass) = (sum + mass, mass * (self.mean / f64::from(k + 1)));
            u <= sum
        })
    }

    /// The sums that [`Self::invert`] goes through, if draws are by inversion.
    #[inline(always)]
    pub fn steps<const N: usize>(&self) -> Option<[f64; N]> {
        let (mut sum, mut mass) = (0.0, (-self.mean).exp());
        let step = |k| {
            (sum, mass) = (sum + mass, mass * (self.mean / (k + 1) as f64));
            sum
        };
        (self.mean > 0.0 && self.mean < LARGE).then(|| std::array::from_fn(step))
    }

    /// The Poisson probability of k, and that of a rounded normal.
    fn masses(&self, k: f64) -> (f64, f64) {
        let gap = self.mean - k;
        let poisson = if k < 10.0 {
            (1..=k as i32).fold((-self.mean).exp(), |mass, i| mass * self.mean / f64::from(i))
        } else {
            let (v, stirling) = (gap / k, 1.0 / (12.0 * k));
            let exponent = match v.abs() <= 0.25 {
                true => k * v * v * horner(&Self::A, v),
                false => k * (1.0 + v).ln() - gap,
            };
            (exponent - stirling + 4.8 * stirling.powi(3)).exp() / (TAU * k).sqrt()
        };
        let b1 = 1.0 / (24.0 * self.mean);
        let b2 = 0.3 * b1 * b1;
        let b3 = b1 * b2 / 7.0;
        let series =
            [b3, b2 - 15.0 * b3, b1 - 6.0 * b2 + 45.0 * b3, 1.0 - b1 + 3.0 * b2 - 15.0 * b3];
        let square = ((0.5 - gap) / self.sd).powi(2);
        (poisson, horner(&series, square) * (-0.5 * square).exp() / (TAU.sqrt() * self.sd))
    }

    #[inline(always)]
    fn rounded(&self, z: f64) -> f64 {
        (self.mean + self.sd * z).floor()
    }

    /// Whether a rounded normal is kept at once.
    #[inline(always)]
    fn is_high(&self, k: f64) -> bool {
        k + 1.0 > self.mean - HIGH
    }

    #[inline(always)]
    fn is_squeezed(&self, k: f64, u: f64) -> bool {
        6.0 * self.mean * self.mean * u >= (self.mean - k).powi(3)
    }

    fn draw_under_hat(&self, stream: &mut RStream) -> f64 {
        loop {
            let e = stream.exponential();
            let u = 2.0 * stream.uniform() - 1.0;
            let t = 1.8 + e.copysign(u);
            if t > -0.6744 {
                let k = self.rounded(t);
                let (poisson, normal) = self.masses(k);
                if 0.1069 / self.mean * u.abs() <= (poisson - normal) * e.exp() {
                    return k;
                }
            }
        }
    }
}

#[inline(always)]
pub fn check_mean(name: &str, mean: f64, demand: &mut impl Demand) {
    demand(
        (0.0..=1e15).contains(&mean),
        format_args!("{name} must lie from 0 to 1e15, not {mean:?}"),
    );
}

impl Law for Poisson {
    #[inline(always)]
    fn check(lambda: f64, _: f64, demand: &mut impl Demand) {
        check_mean("lambda", lambda, demand);
    }

    #[inline(always)]
    fn new(mean: f64, _: f64) -> Self {
        Self { mean, sd: mean.sqrt() }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        match self.mean {
            0.0 => 0.0,
            ..LARGE => stream.until(|word| self.invert(unit(word), (-self.mean).exp())).into(),
            _ => self.unaided(stream),
        }
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        let none = (-self.mean).exp();
        match self.mean {
            0.0 => out.fill(0.0),
            ..LARGE => {
                let masses = (1..=36).scan(none, |mass, k| {
                    Some(std::mem::replace(mass, *mass * (self.mean / f64::from(k))))
                });
                fill_by_steps(stream, masses, |word| self.invert(unit(word), none), out);
            }
            _ => self.fill_by_guessing(stream, out),
        }
    }

    /// A small mean's draw is first just its uniform, and those are then inverted together.
    #[inline(always)]
    fn fill_each([means, unused]: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
        let is_small = |i: usize| (means[i] > 0.0) & (means[i] < LARGE);
        let invert = |i: usize, u| Self::new(means[i], 0.0).invert(u, (-means[i]).exp());
        if count_where(out.len(), is_small) < out.len() || !take_uniforms(stream, out) {
            guess_each(
                stream,
                2,
                #[inline(always)]
                |i, normals, words| {
                    let (z, first, third) = (normals[0], words[0], words[2]);
                    let (k, used) = Self::new(means[i], 0.0).guess([z; 2], [unit(third); 2]);
                    let sure = is_small(i) & (unit(first) < SURELY_INVERTS);
                    let (u, is_large) =
                        (if sure { unit(first) } else { UNSURE }, means[i] >= LARGE);
                    (select_unpredictable(is_large, k, u), select_unpredictable(is_large, used, 1))
                },
                #[inline(always)]
                |i, z, stream| match means[i] {
                    0.0 => 0.0,
                    ..LARGE => stream.until(|word| invert(i, unit(word)).map(|_| unit(word))),
                    mean => Self::new(mean, 0.0).knowing(z, stream),
                },
                out,
            );
        }
        invert_each(
            [means, unused],
            is_small,
            #[inline(always)]
            |mean, _| Steps { none: simd::exp(-mean), slope: mean, offset: 0.0 },
            invert,
            out,
        );
    }
}

impl Guess for Poisson {
    #[inline(always)]
    fn after(&self, (z, _): (f64, bool), stream: &mut RStream) -> f64 {
        let k = self.rounded(z);
        if self.is_high(k) {
            return k;
        }
        if k >= 0.0 {
            let u = stream.uniform();
            let is_under = |(poisson, normal): (f64, f64)| normal - u * normal <= poisson;
            if self.is_squeezed(k, u) || is_under(self.masses(k)) {
                return k;
            }
        }
        self.draw_under_hat(stream)
    }

    #[inline(always)]
    fn guess(&self, [z, _]: [f64; 2], [u, _]: [f64; 2]) -> (f64, u32) {
        // The words used do not wait for the rounding.
        let (k, is_high) = (self.rounded(z), self.mean + self.sd * z >= (self.mean - HIGH).floor());
        let kept = is_high | (k >= 0.0) & self.is_squeezed(k, u);
        (select_unpredictable(kept, k, UNSURE), 3 - u32::from(is_high))
    }
}
