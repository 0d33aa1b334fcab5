//! Beta draws by Cheng's algorithms BB and BC (1978).

use super::{Law, RStream};
use crate::{Result, ensure};

/// ln 4 and 1 + ln 5, to the digits that the paper gives.
const LOG_4: f64 = 1.3862944;
const ONE_PLUS_LOG_5: f64 = 2.609438;

enum Method {
    Constant(f64),
    Coin,
    /// BB: both shapes exceed 1.
    Peaked,
    /// BC, with the bounds that reject a trial early when its first uniform is low, or high.
    Edged {
        low: f64,
        high: f64,
    },
}

/// A trial is w = a exp(v), where v is logistic. Then w / (b + w) is a draw of Beta(a, b).
pub struct Beta {
    method: Method,
    a: f64,
    b: f64,
    spread: f64,
    /// Whether a is the second shape.
    swapped: bool,
}

impl Beta {
    #[inline(always)]
    fn trial(&self, u1: f64) -> (f64, f64) {
        let v = self.spread * (u1 / (1.0 - u1)).ln();
        (v, (self.a * v.exp()).min(f64::MAX))
    }

    #[inline(always)]
    fn finish(&self, w: f64) -> f64 {
        (if self.swapped { self.b } else { w }) / (self.b + w)
    }

    #[inline(always)]
    fn peaked(&self, u1: f64, u2: f64) -> Option<f64> {
        let (a, b, z) = (self.a, self.b, u1 * u1 * u2);
        let (v, w) = self.trial(u1);
        let r = (a + 1.0 / self.spread) * v - LOG_4;
        let s = a + r - w;
        let accepted = s + ONE_PLUS_LOG_5 >= 5.0 * z
            || s > z.ln()
            || r + (a + b) * ((a + b) / (b + w)).ln() >= z.ln();
        accepted.then_some(w)
    }

    #[inline(always)]
    fn edged(&self, u1: f64, u2: f64, low: f64, high: f64) -> Option<f64> {
        let (a, b, z) = (self.a, self.b, u1 * u1 * u2);
        if if u1 < 0.5 { 0.25 * u2 + z - u1 * u2 >= low } else { z >= high } {
            return None;
        }
        let (v, w) = self.trial(u1);
        let accepted =
            (u1 >= 0.5 && z <= 0.25) || (a + b) * (((a + b) / (b + w)).ln() + v) - LOG_4 >= z.ln();
        accepted.then_some(w)
    }
}

impl Law for Beta {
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
            return Self { method: Method::Peaked, a: least, b: most, spread, swapped };
        }
        let (spread, delta) = (1.0 / least, 1.0 + most - least);
        let method = match () {
            () if most == 0.0 => Method::Coin,
            () if least.is_infinite() => Method::Constant(0.5),
            () if least == 0.0 || most.is_infinite() => Method::Constant((shape1 > shape2).into()),
            () => Method::Edged {
                low: delta * (0.0138889 + 0.0416667 * least) / (most * spread - 0.777778),
                high: 0.25 + (0.5 + 0.25 / delta) * least,
            },
        };
        Self { method, a: most, b: least, spread, swapped: shape1 <= shape2 }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        loop {
            let accepted = match self.method {
                Method::Constant(value) => return value,
                Method::Coin => return (stream.uniform() >= 0.5).into(),
                Method::Peaked => self.peaked(stream.uniform(), stream.uniform()),
                Method::Edged { low, high } => {
                    self.edged(stream.uniform(), stream.uniform(), low, high)
                }
            };
            if let Some(w) = accepted {
                return self.finish(w);
            }
        }
    }
}
