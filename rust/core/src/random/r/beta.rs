//! Beta draws by Cheng's algorithms BB and BC (1978).

use super::{
    Law, RStream,
    batch::{REJECTED, Trials, UNSURE, verdict},
};
use crate::{Result, ensure, simd};

/// ln 4 and 1 + ln 5, to the digits that the paper gives.
const LOG_4: f64 = 1.3862944;
const ONE_PLUS_LOG_5: f64 = 2.609438;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Constant(f64),
    Coin,
    /// BB: both shapes exceed 1.
    Peaked,
    /// BC.
    Edged,
}

/// A trial is w = a exp(v), where v is logistic. Then w / (b + w) is a draw of Beta(a, b).
pub struct Beta {
    method: Method,
    a: f64,
    b: f64,
    spread: f64,
    /// Whether a is the second shape.
    swapped: bool,
    /// The bounds that reject a trial early when its first uniform is low, and when it is high.
    hopeless: [f64; 2],
}

impl Beta {
    #[inline(always)]
    fn logistic(&self, u1: f64) -> f64 {
        self.spread * (u1 / (1.0 - u1)).ln()
    }

    #[inline(always)]
    fn odds(&self, v: f64) -> f64 {
        (self.a * v.exp()).min(f64::MAX)
    }

    #[inline(always)]
    fn finish(&self, w: f64) -> f64 {
        (if self.swapped { self.b } else { w }) / (self.b + w)
    }

    #[inline(always)]
    fn is_hopeless(&self, u1: f64, u2: f64) -> bool {
        let z = u1 * u1 * u2;
        if u1 < 0.5 { 0.25 * u2 + z - u1 * u2 >= self.hopeless[0] } else { z >= self.hopeless[1] }
    }

    /// The w of a trial that is accepted.
    #[inline(always)]
    fn trial(&self, u1: f64, u2: f64) -> Option<f64> {
        if self.is_hopeless(u1, u2) {
            return None;
        }
        let (sum, z, v) = (self.a + self.b, u1 * u1 * u2, self.logistic(u1));
        let w = self.odds(v);
        let accepted = if self.method == Method::Peaked {
            let r = (self.a + 1.0 / self.spread) * v - LOG_4;
            let s = self.a + r - w;
            s + ONE_PLUS_LOG_5 >= 5.0 * z
                || s > z.ln()
                || r + sum * (sum / (self.b + w)).ln() >= z.ln()
        } else {
            (u1 >= 0.5 && z <= 0.25) || sum * ((sum / (self.b + w)).ln() + v) - LOG_4 >= z.ln()
        };
        accepted.then_some(w)
    }
}

/// An accepted trial gives its first uniform.
impl Trials for Beta {
    fn attempt(&self, u1: f64, u2: f64) -> Option<f64> {
        self.trial(u1, u2).map(|_| u1)
    }

    #[inline(always)]
    fn screen(&self, u1: f64, u2: f64) -> f64 {
        let (sum, slope) = (self.a + self.b, self.a + 1.0 / self.spread);
        let v = self.spread * simd::ln(u1 / (1.0 - u1));
        let log_ratio = slope * v - sum * simd::ln((self.b + self.a * simd::exp(v)) * (1.0 / sum));
        let margin = 1e-6 + 1e-10 * (sum + slope) * (1.0 + v.abs());
        let found = verdict(log_ratio - LOG_4 - simd::ln(u1 * u1 * u2), margin, u1);
        let found = if v.abs() < 300.0 { found } else { UNSURE };
        if self.is_hopeless(u1, u2) { REJECTED } else { found }
    }
}

impl Law for Beta {
    #[inline(always)]
    fn check(shape1: f64, shape2: f64) -> Result<()> {
        for (name, shape) in [("shape1", shape1), ("shape2", shape2)] {
            ensure!(
                shape == 0.0 || shape == f64::INFINITY || (1e-150..=1e150).contains(&shape),
                "{name} must be 0, infinite, or from 1e-150 to 1e150, not {shape:?}"
            );
        }
        Ok(())
    }

    #[inline(always)]
    fn new(shape1: f64, shape2: f64) -> Self {
        let (least, most) = (shape1.min(shape2), shape1.max(shape2));
        if least > 1.0 && most.is_finite() {
            let sum = least + most;
            let spread = ((sum - 2.0) / (2.0 * least * most - sum)).sqrt();
            let swapped = shape1 > shape2;
            return Self {
                method: Method::Peaked,
                a: least,
                b: most,
                spread,
                swapped,
                hopeless: [f64::INFINITY; 2],
            };
        }
        let (spread, delta) = (1.0 / least, 1.0 + most - least);
        let method = match () {
            () if most == 0.0 => Method::Coin,
            () if least.is_infinite() => Method::Constant(0.5),
            () if least == 0.0 || most.is_infinite() => Method::Constant((shape1 > shape2).into()),
            () => Method::Edged,
        };
        let hopeless = [
            delta * (0.0138889 + 0.0416667 * least) / (most * spread - 0.777778),
            0.25 + (0.5 + 0.25 / delta) * least,
        ];
        Self { method, a: most, b: least, spread, swapped: shape1 <= shape2, hopeless }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        match self.method {
            Method::Constant(value) => value,
            Method::Coin => (stream.uniform() >= 0.5).into(),
            Method::Peaked | Method::Edged => loop {
                if let Some(w) = self.trial(stream.uniform(), stream.uniform()) {
                    return self.finish(w);
                }
            },
        }
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        if !matches!(self.method, Method::Peaked | Method::Edged) {
            return out.fill_with(|| self.draw(stream));
        }
        self.accept_many(stream, out);
        for block in out.chunks_mut(512) {
            block.iter_mut().for_each(|x| *x = self.logistic(*x));
            block.iter_mut().for_each(|x| *x = self.odds(*x));
            block.iter_mut().for_each(|x| *x = self.finish(*x));
        }
    }
}
