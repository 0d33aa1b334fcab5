//! Binomial draws by inversion, or by Kachitvichyanukul and Schmeiser's BTPE (1988).

use super::{
    Law, RStream,
    batch::{BLOCK, Block, REJECTED, Trials, UNSURE, fill_by_steps, invert_block, verdict},
    twister::unit,
};
use crate::{Result, ensure, simd};

/// The count of the rarer outcome, whose probability p is at most a half.
#[derive(Clone, Copy)]
struct Count {
    n: f64,
    p: f64,
    odds: f64,
}

impl Count {
    /// The probability of k, over that of k - 1.
    #[inline(always)]
    fn step(&self, k: f64) -> f64 {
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

/// A hat of a triangle, two parallelograms and two exponential tails.
struct Hat {
    count: Count,
    mode: f64,
    variance: f64,
    height: f64,
    left_rate: f64,
    right_rate: f64,
    /// The running total of the parts' areas. The first is also the triangle's half width.
    areas: [f64; 4],
}

/// Rounds towards zero, without a call into the C library.
#[inline(always)]
fn whole(x: f64) -> f64 {
    x as i64 as f64
}

impl Hat {
    fn new(count: Count) -> Self {
        let (n, p, q) = (count.n, count.p, 1.0 - count.p);
        let (peak, variance) = (n * p + p, n * p * q);
        let (mode, half) = (whole(peak), whole(2.195 * variance.sqrt() - 4.6 * q) + 0.5);
        let (left, right) = (mode + 0.5 - half, mode + 0.5 + half);
        let height = 0.134 + 20.5 / (15.3 + mode);
        let rate = |slope: f64| slope * (1.0 + 0.5 * slope);
        let left_rate = rate((peak - left) / (peak - left * p));
        let right_rate = rate((right - peak) / (right * q));
        let body = half * (1.0 + height + height);
        let with_left = body + height / left_rate;
        let areas = [half, body, with_left, with_left + height / right_rate];
        Self { count, mode, variance, height, left_rate, right_rate, areas }
    }

    /// The point that a trial outside the triangle proposes, and its height, given ln v.
    #[inline(always)]
    fn propose(&self, u: f64, v: f64, log_v: impl Fn() -> f64) -> (f64, f64) {
        let ([half, body, with_left, _], middle) = (self.areas, self.mode + 0.5);
        if u <= body {
            let x = middle - half + (u - half) / self.height;
            (x, v * self.height + 1.0 - (middle - x).abs() / half)
        } else if u <= with_left {
            (middle - half + log_v() / self.left_rate, v * (u - body) * self.left_rate)
        } else {
            (middle + half - log_v() / self.right_rate, v * (u - with_left) * self.right_rate)
        }
    }

    #[inline(always)]
    fn in_triangle(&self, u: f64, v: f64) -> f64 {
        self.mode + 0.5 - self.areas[0] * v + u
    }

    #[inline(always)]
    fn is_outside(&self, k: f64, level: f64) -> bool {
        (level > 1.0) | (level <= 0.0) | (k < 0.0) | (k > self.count.n)
    }

    /// The probability of k, over that of the mode.
    fn ratio(&self, k: f64) -> f64 {
        let steps =
            |from: f64, to: f64| (from as i64 + 1..=to as i64).map(|i| self.count.step(i as f64));
        match k >= self.mode {
            true => steps(self.mode, k).product(),
            false => steps(k, self.mode).fold(1.0, |ratio, step| ratio / step),
        }
    }

    /// Whether `log_level` is under the log ratio at k: by a normal squeeze, then by Stirling.
    fn is_under(&self, k: f64, log_level: f64) -> bool {
        let (normal, slack) = self.squeeze(k);
        if (log_level - normal).abs() > slack {
            return log_level < normal;
        }
        let (n, mode) = (self.count.n, self.mode);
        let remainders = [mode + 1.0, n + 1.0 - mode, k + 1.0, n - k + 1.0].map(stirling_remainder);
        log_level <= self.stirling(k, f64::ln) + remainders.iter().sum::<f64>()
    }

    /// The normal approximation to the log ratio at k, and a bound on its error.
    #[inline(always)]
    fn squeeze(&self, k: f64) -> (f64, f64) {
        let (d, variance) = ((k - self.mode).abs(), self.variance);
        let slack = d / variance * ((d * (d / 3.0 + 0.625) + 1.0 / 6.0) / variance + 0.5);
        (-d * d / (2.0 * variance), slack)
    }

    /// The log ratio at k, by the leading terms of Stirling's series.
    #[inline(always)]
    fn stirling(&self, k: f64, ln: impl Fn(f64) -> f64) -> f64 {
        let (Count { n, p, .. }, mode) = (self.count, self.mode);
        let (x, w) = (k + 1.0, n - k + 1.0);
        (mode + 0.5) * ln((mode + 1.0) / x)
            + (n - mode + 0.5) * ln((n + 1.0 - mode) / w)
            + (k - mode) * ln(w * p / (x * (1.0 - p)))
    }
}

fn stirling_remainder(x: f64) -> f64 {
    let square = x * x;
    (13860.0 - (462.0 - (132.0 - (99.0 - 140.0 / square) / square) / square) / square)
        / x
        / 166320.0
}

impl Trials for Hat {
    #[inline(always)]
    fn attempt(&self, u: f64, v: f64) -> Option<f64> {
        let u = u * self.areas[3];
        if u <= self.areas[0] {
            return Some(whole(self.in_triangle(u, v)));
        }
        let (x, level) = self.propose(u, v, || v.ln());
        let (k, distance) = (whole(x), (whole(x) - self.mode).abs());
        let is_exact = distance <= 20.0 || distance >= self.variance / 2.0 - 1.0;
        let accepted = !self.is_outside(k, level)
            && if is_exact { level <= self.ratio(k) } else { self.is_under(k, level.ln()) };
        accepted.then_some(k)
    }

    #[inline(always)]
    fn screen(&self, u: f64, v: f64) -> f64 {
        let (u, log_v) = (u * self.areas[3], simd::ln(v));
        let (x, level) = self.propose(
            u,
            v,
            #[inline(always)]
            || log_v,
        );
        let (k, n) = (x.trunc(), self.count.n);
        // The remainders that Stirling's leading terms leave out come to less than this.
        let margin = 0.34 / (k.min(n - k).min(self.mode) + 1.0) + 1e-5;
        let excess = self.stirling(k, simd::ln) - simd::ln(level);
        let found = if self.is_outside(k, level) { REJECTED } else { verdict(excess, margin, k) };
        let found = if (x - x.round_ties_even()).abs() > 1e-5 { found } else { UNSURE };
        if u <= self.areas[0] { self.in_triangle(u, v).trunc() } else { found }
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
    fn check(size: f64, prob: f64) -> Result<()> {
        ensure!(
            size >= 0.0 && size < f64::from(i32::MAX) && size == whole(size),
            "size must be a whole number from 0 to 2,147,483,646, not {size}"
        );
        ensure!((0.0..=1.0).contains(&prob), "prob must lie from 0 to 1, not {prob}");
        Ok(())
    }

    #[inline(always)]
    fn new(n: f64, prob: f64) -> Self {
        let p = prob.min(1.0 - prob);
        let count = Count { n, p, odds: p / (1.0 - p) };
        let method = match n * p {
            0.0 => Method::Certain,
            ..30.0 => Method::Inversion((1.0 - p).powi(n as i32)),
            _ => Method::Rejection(Hat::new(count)),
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
            Method::Rejection(hat) => self.successes(hat.accept_one(stream)),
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
            Method::Rejection(hat) => hat.accept_many(stream, out),
        }
        out.iter_mut().for_each(|k| *k = self.successes(*k));
    }

    #[inline(always)]
    fn start_block([sizes, probs]: [&Block; 2], stream: &mut RStream, out: &mut Block) -> usize {
        let (mut odds, mut none, mut all_invert) = ([0.0; BLOCK], [0.0; BLOCK], true);
        for i in 0..BLOCK {
            let (n, p) = (sizes[i], probs[i].min(1.0 - probs[i]));
            (odds[i], none[i]) = (p / (1.0 - p), simd::exp(n * simd::ln(1.0 - p)));
            // A power of 1 - p is only as exact as about n roundings allow.
            all_invert &= (n * p > 0.0) & (n * p < 30.0) & (n < 1e6);
        }
        if !all_invert {
            return 0;
        }
        let n_made = invert_block(
            stream,
            none,
            #[inline(always)]
            |i, k| odds[i] * ((sizes[i] + 1.0) * (1.0 / k) - 1.0),
            out,
        );
        for i in 0..BLOCK {
            out[i] = if probs[i] > 0.5 { sizes[i] - out[i] } else { out[i] };
        }
        n_made
    }
}
