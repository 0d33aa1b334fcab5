//! Binomial draws by inversion, or by Kachitvichyanukul and Schmeiser's BTPE (1988).

use super::{
    Law, RStream,
    twister::{Shortcut, unit},
};
use crate::{Result, ensure};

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

    /// `ratio` is [`Self::ratio`], or a table of it.
    #[inline(always)]
    fn draw(&self, stream: &mut RStream, ratio: impl Fn(f64) -> f64) -> f64 {
        let ([half, body, with_left, total], middle) = (self.areas, self.mode + 0.5);
        loop {
            let (u, v) = (stream.uniform() * total, stream.uniform());
            let (k, level) = if u <= half {
                return whole(middle - half * v + u);
            } else if u <= body {
                let x = middle - half + (u - half) / self.height;
                (whole(x), v * self.height + 1.0 - (middle - x).abs() / half)
            } else if u <= with_left {
                (whole(middle - half + v.ln() / self.left_rate), v * (u - body) * self.left_rate)
            } else {
                let x = middle + half - v.ln() / self.right_rate;
                (whole(x), v * (u - with_left) * self.right_rate)
            };
            if level > 1.0 || level <= 0.0 || k < 0.0 || k > self.count.n {
                continue;
            }
            let distance = (k - self.mode).abs();
            let is_exact = distance <= 20.0 || distance >= self.variance / 2.0 - 1.0;
            if if is_exact { level <= ratio(k) } else { self.is_under(k, level.ln()) } {
                return k;
            }
        }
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
    #[inline(always)]
    fn is_under(&self, k: f64, log_level: f64) -> bool {
        let (d, variance) = ((k - self.mode).abs(), self.variance);
        let slack = d / variance * ((d * (d / 3.0 + 0.625) + 1.0 / 6.0) / variance + 0.5);
        let normal = -d * d / (2.0 * variance);
        if (log_level - normal).abs() > slack {
            return log_level < normal;
        }
        let Count { n, p, .. } = self.count;
        let (x, f, z, w) = (k + 1.0, self.mode + 1.0, n + 1.0 - self.mode, n - k + 1.0);
        let leading = (self.mode + 0.5) * (f / x).ln()
            + (n - self.mode + 0.5) * (z / w).ln()
            + (k - self.mode) * (w * p / (x * (1.0 - p))).ln();
        log_level <= leading + [f, z, x, w].map(stirling_remainder).iter().sum::<f64>()
    }
}

fn stirling_remainder(x: f64) -> f64 {
    let square = x * x;
    (13860.0 - (462.0 - (132.0 - (99.0 - 140.0 / square) / square) / square) / square)
        / x
        / 166320.0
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
            Method::Rejection(hat) => self.successes(hat.draw(stream, |k| hat.ratio(k))),
        }
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        match &self.method {
            Method::Inversion(none) => {
                let shortcut =
                    Shortcut::new(out.len(), |word| self.count.invert(unit(word), *none));
                out.fill_with(|| self.successes(stream.until(|word| shortcut.at(word)).into()));
            }
            Method::Rejection(hat) if out.len() >= 200 => {
                let first = hat.mode - 20.0;
                let near: [f64; 41] = std::array::from_fn(|i| hat.ratio(first + i as f64));
                let tabled = |k: f64| near.get((k - first) as i64 as usize).copied();
                let ratio = |k| tabled(k).unwrap_or_else(|| hat.ratio(k));
                out.fill_with(|| self.successes(hat.draw(stream, ratio)));
            }
            _ => out.fill_with(|| self.draw(stream)),
        }
    }
}
