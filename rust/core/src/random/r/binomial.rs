//! Binomial draws by inversion, or by rejection from a hat.

use bytemuck::{Pod, Zeroable};

use super::{
    Block, Demand, Law, RStream,
    btpe::Hat,
    count_where, draw_each,
    inversion::{SURELY_INVERTS, Steps, fill_by_steps, invert_each, take_uniforms},
    trials::{Samplers, Trials, UNSURE, samplers_pay},
    twister::unit,
};
use crate::simd;

/// The count of the rarer outcome, whose probability p is at most a half.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Count {
    pub n: f64,
    pub p: f64,
    odds: f64,
}

impl Count {
    #[inline(always)]
    fn new(n: f64, prob: f64) -> Self {
        let p = if prob < 1.0 - prob { prob } else { 1.0 - prob };
        Self { n, p, odds: p / (1.0 - p) }
    }

    #[inline(always)]
    fn is_certain(&self) -> bool {
        self.n * self.p == 0.0
    }

    /// Whether draws are by inversion.
    #[inline(always)]
    fn is_small(&self) -> bool {
        !self.is_certain() & (self.n * self.p < 30.0)
    }

    /// The probability of 0.
    #[inline(always)]
    fn none(&self) -> f64 {
        (1.0 - self.p).powi(self.n as i32)
    }

    #[inline(always)]
    fn steps(&self) -> Steps {
        // A power of 1 - p is only as exact as about n roundings allow.
        let none = if self.n < 1e6 { simd::exp(self.n * simd::ln(1.0 - self.p)) } else { f64::NAN };
        Steps { none, slope: self.odds * (self.n + 1.0), offset: self.odds }
    }

    /// The probability of k, over that of k - 1.
    #[inline(always)]
    pub fn step(&self, k: f64) -> f64 {
        self.odds * (self.n + 1.0) / k - self.odds
    }

    /// The quantile at `u`, from the probability of 0; none if rounding loses it in the far tail.
    #[inline(always)]
    fn invert(&self, mut u: f64, mut mass: f64) -> Option<u8> {
        for k in 0..=111 {
            if u < mass {
                return Some(k);
            }
            u -= mass;
            mass *= self.step(f64::from(k + 1));
        }
        None
    }
}

/// The hat of any count. A small one's trial gives its uniform, to be inverted later.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct AnyHat(Hat);

impl Trials for AnyHat {
    fn attempt(&self, u: f64, v: f64) -> Option<f64> {
        let count = self.0.count;
        if count.is_small() {
            count.invert(u, count.none()).map(|_| u)
        } else {
            self.0.attempt(u, v)
        }
    }

    #[inline(always)]
    fn terms(numbers: [f64; 2]) -> [f64; 2] {
        Hat::terms(numbers)
    }

    #[inline(always)]
    fn screen(&self, [u, v]: [f64; 2], terms: [f64; 2]) -> f64 {
        let (large, small) =
            (self.0.screen([u, v], terms), if u < SURELY_INVERTS { u } else { UNSURE });
        let found = if self.0.count.is_small() { small } else { large };
        if self.0.count.is_certain() { 0.0 } else { found }
    }

    #[inline(always)]
    fn n_used(&self) -> usize {
        2 * usize::from(!self.0.count.is_certain()) - usize::from(self.0.count.is_small())
    }
}

enum Method {
    Certain,
    /// With the probability of 0.
    Inversion(f64),
    Rejection(Hat),
}

pub struct Binomial {
    count: Count,
    method: Method,
    counts_failures: bool,
}

impl Binomial {
    #[inline(always)]
    fn successes(&self, k: f64) -> f64 {
        if self.counts_failures { self.count.n - k } else { k }
    }
}

impl Law for Binomial {
    #[inline(always)]
    fn check(size: f64, prob: f64, demand: &mut impl Demand) {
        demand(
            (size >= 0.0) & (size < f64::from(i32::MAX)) & (size == size.trunc()),
            format_args!("size must be a whole number from 0 to 2,147,483,646, not {size}"),
        );
        demand((0.0..=1.0).contains(&prob), format_args!("prob must lie from 0 to 1, not {prob}"));
    }

    #[inline(always)]
    fn new(n: f64, prob: f64) -> Self {
        let count = Count::new(n, prob);
        let method = match () {
            () if count.is_certain() => Method::Certain,
            () if count.is_small() => Method::Inversion(count.none()),
            () => Method::Rejection(Hat::new(count)),
        };
        Self { count, method, counts_failures: prob > 0.5 }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        match &self.method {
            Method::Certain => self.successes(0.0),
            Method::Inversion(none) if self.count.n == 1.0 => {
                self.successes((stream.uniform() >= *none).into())
            }
            Method::Inversion(none) => {
                self.successes(stream.until(|word| self.count.invert(unit(word), *none)).into())
            }
            Method::Rejection(hat) => loop {
                if let Some(k) = hat.attempt(stream.uniform(), stream.uniform()) {
                    return self.successes(k);
                }
            },
        }
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        match &self.method {
            Method::Certain => out.fill(0.0),
            Method::Inversion(none) if self.count.n == 1.0 => {
                stream.map_words(out, |word| (unit(word) >= *none).into());
            }
            Method::Inversion(none) => {
                let masses = (1..).scan(*none, |mass, k| {
                    Some(std::mem::replace(mass, *mass * self.count.step(f64::from(k))))
                });
                fill_by_steps(stream, masses, |word| self.count.invert(unit(word), *none), out);
            }
            Method::Rejection(_) if out.len() < 4 => return out.fill_with(|| self.draw(stream)),
            Method::Rejection(hat) => hat.accept_many(stream, out),
        }
        out.iter_mut().for_each(|k| *k = self.successes(*k));
    }

    #[inline(always)]
    fn fill_each([sizes, probs]: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
        let is_small = |i: usize| Count::new(sizes[i], probs[i]).is_small();
        if count_where(out.len(), is_small) < out.len() || !take_uniforms(stream, out) {
            if !samplers_pay() {
                return draw_each::<Self>([sizes, probs], stream, out);
            }
            Samplers::<_, 24>::accept_each(
                [sizes, probs],
                #[inline(always)]
                |size, prob| AnyHat(Hat::new(Count::new(size, prob))),
                |_, _| {},
                stream,
                out,
            );
        }
        invert_each(
            [sizes, probs],
            is_small,
            #[inline(always)]
            |n, prob| Count::new(n, prob).steps(),
            |i, u| {
                let count = Count::new(sizes[i], probs[i]);
                count.invert(u, count.none())
            },
            out,
        );
        for ((k, &size), &prob) in out.iter_mut().zip(sizes).zip(probs) {
            *k = if prob > 0.5 { size - *k } else { *k };
        }
    }
}
