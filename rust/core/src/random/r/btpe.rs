//! The trials of Kachitvichyanukul and Schmeiser's BTPE (1988), for a binomial with a large mean.

use bytemuck::{Pod, Zeroable};

use super::{
    binomial::Count,
    trials::{REJECTED, Trials, UNSURE, verdict},
};
use crate::simd;

/// A hat of a triangle, two parallelograms and two exponential tails.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Hat {
    pub count: Count,
    mode: f64,
    variance: f64,
    height: f64,
    left_rate: f64,
    right_rate: f64,
    /// The running total of the parts' areas. The first is also the triangle's half width.
    areas: [f64; 4],
    /// For the screen: one over the height, the half width, and the left and the right rate.
    inverses: [f64; 4],
    curve: Curve,
}

/// The log probability of k as a Taylor series in z = k + 1/2 - (n + 1) p, from Stirling's formula.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Curve {
    origin: f64,
    /// The coefficients from z⁵ down to z².
    series: [f64; 4],
    at_mode: f64,
    /// The error is under `slack[0] + slack[1] z⁶`, for the single draw's own approximations too.
    slack: [f64; 2],
}

impl Curve {
    #[inline(always)]
    fn new(Count { n, p, .. }: Count, mode: f64) -> Self {
        let centre = (n + 1.0) * p;
        let (a, b) = (1.0 / centre, 1.0 / (n + 1.0 - centre));
        let (a2, b2) = (a * a, b * b);
        let series = [
            (a2 * a2 - b2 * b2) * (1.0 / 20.0),
            (a2 * a + b2 * b) * (-1.0 / 12.0),
            (a2 - b2) * (1.0 / 6.0),
            (a + b) * -0.5,
        ];
        let slack = [a + 1e-4, (a2 * a2 * a + b2 * b2 * b) * 0.2];
        let curve = Self { origin: centre - 0.5, series, at_mode: 0.0, slack };
        Self { at_mode: curve.log_ratio(mode).0, ..curve }
    }

    /// The log of the probability of k over that of the mode, and a bound on its error.
    #[inline(always)]
    fn log_ratio(&self, k: f64) -> (f64, f64) {
        let (z, [c5, c4, c3, c2]) = (k - self.origin, self.series);
        let square = z * z;
        let log = square * ((c2 + c3 * z) + square * (c4 + c5 * z));
        (log - self.at_mode, self.slack[0] + self.slack[1] * (square * square * square))
    }
}

/// Rounds towards zero, without a call into the C library.
#[inline(always)]
fn whole(x: f64) -> f64 {
    x as i64 as f64
}

impl Hat {
    #[inline(always)]
    pub fn new(count: Count) -> Self {
        let (n, p, q) = (count.n, count.p, 1.0 - count.p);
        let (peak, variance) = (n * p + p, n * p * q);
        let (mode, half) = (peak.trunc(), (2.195 * variance.sqrt() - 4.6 * q).trunc() + 0.5);
        let (left, right) = (mode + 0.5 - half, mode + 0.5 + half);
        let height = 0.134 + 20.5 / (15.3 + mode);
        let rate = |slope: f64| slope * (1.0 + 0.5 * slope);
        let left_rate = rate((peak - left) / (peak - left * p));
        let right_rate = rate((right - peak) / (right * q));
        let body = half * (1.0 + height + height);
        let with_left = body + height / left_rate;
        let areas = [half, body, with_left, with_left + height / right_rate];
        Self {
            count,
            mode,
            variance,
            height,
            left_rate,
            right_rate,
            areas,
            inverses: [1.0 / height, 1.0 / half, 1.0 / left_rate, 1.0 / right_rate],
            curve: Curve::new(count, mode),
        }
    }

    /// The point that a trial outside the triangle proposes, and its height.
    #[inline(always)]
    fn propose(&self, u: f64, v: f64) -> (f64, f64) {
        let ([half, body, with_left, _], middle) = (self.areas, self.mode + 0.5);
        if u <= body {
            let x = middle - half + (u - half) / self.height;
            (x, v * self.height + 1.0 - (middle - x).abs() / half)
        } else if u <= with_left {
            (middle - half + v.ln() / self.left_rate, v * (u - body) * self.left_rate)
        } else {
            (middle + half - v.ln() / self.right_rate, v * (u - with_left) * self.right_rate)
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
        log_level <= self.stirling(k) + remainders.iter().sum::<f64>()
    }

    /// The normal approximation to the log ratio at k, and a bound on its error.
    #[inline(always)]
    fn squeeze(&self, k: f64) -> (f64, f64) {
        let (d, variance) = ((k - self.mode).abs(), self.variance);
        let slack = d / variance * ((d * (d / 3.0 + 0.625) + 1.0 / 6.0) / variance + 0.5);
        (-d * d / (2.0 * variance), slack)
    }

    /// The log ratio at k, by the leading terms of Stirling's series.
    fn stirling(&self, k: f64) -> f64 {
        let ln = f64::ln;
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
        let (x, level) = self.propose(u, v);
        let (k, distance) = (whole(x), (whole(x) - self.mode).abs());
        let is_exact = distance <= 20.0 || distance >= self.variance / 2.0 - 1.0;
        let accepted = !self.is_outside(k, level)
            && if is_exact { level <= self.ratio(k) } else { self.is_under(k, level.ln()) };
        accepted.then_some(k)
    }

    #[inline(always)]
    fn terms([u, v]: [f64; 2]) -> [f64; 2] {
        [simd::ln(u), simd::ln(v)]
    }

    #[inline(always)]
    fn screen(&self, [u, v]: [f64; 2], [_, log_v]: [f64; 2]) -> f64 {
        let (u, [half, body, with_left, _]) = (u * self.areas[3], self.areas);
        let (middle, is_left) = (self.mode + 0.5, u <= with_left);
        let (edge, start, rate) = match is_left {
            true => (-half, body, self.left_rate),
            false => (half, with_left, self.right_rate),
        };
        let [per_height, per_half, per_left, per_right] = self.inverses;
        let reach = if is_left { per_left } else { -per_right };
        let offset = (u - half) * per_height - half;
        let (x, level) = match u <= body {
            true => (middle + offset, v * self.height + 1.0 - offset.abs() * per_half),
            false => (middle + edge + log_v * reach, v * (u - start) * rate),
        };
        let k = x.trunc();
        let (log_ratio, margin) = self.curve.log_ratio(k);
        let excess = log_ratio - simd::rough_ln(level);
        let found = if self.is_outside(k, level) { REJECTED } else { verdict(excess, margin, k) };
        // Rounding here differs from the single draw's, which matters next to a boundary.
        let is_clear = ((x - x.round_ties_even()).abs() > 1e-5)
            & ((level - 1.0).abs() > 1e-6)
            & (level.abs() > 1e-9);
        let found = if is_clear { found } else { UNSURE };
        if u <= self.areas[0] { self.in_triangle(u, v).trunc() } else { found }
    }
}
