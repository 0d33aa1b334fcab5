//! Beta draws by Cheng's algorithms BB and BC (1978).

use bytemuck::{Pod, Zeroable};

use super::{
    Block, Demand, Law, RStream, count_where, draw_each,
    trials::{REJECTED, Samplers, Trials, UNSURE, samplers_pay, verdict},
};
use crate::simd;

/// ln 4 and 1 + ln 5, to the digits that the paper gives.
const LOG_4: f64 = 1.3862944;
const ONE_PLUS_LOG_5: f64 = 2.609438;

pub enum Beta {
    Constant(f64),
    Coin,
    Proper(Cheng),
}

/// A trial is w = a exp(v), where v is logistic. Then w / (b + w) is a draw of Beta(a, b).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Cheng {
    a: f64,
    b: f64,
    spread: f64,
    slope: f64,
    /// 1 if a is the second shape, and 0 if not.
    swapped: f64,
    /// The bounds that reject a trial early when its first uniform is low, and when it is high.
    hopeless: [f64; 2],
}

#[inline(always)]
fn is_proper(shape: f64) -> bool {
    (shape > 0.0) & (shape < f64::INFINITY)
}

impl Cheng {
    /// Algorithm BB if both shapes exceed 1, and otherwise BC.
    #[inline(always)]
    fn new(shape1: f64, shape2: f64) -> Self {
        let (least, most) = if shape1 < shape2 { (shape1, shape2) } else { (shape2, shape1) };
        let (sum, delta) = (least + most, 1.0 + most - least);
        let (a, b, spread, swapped, hopeless) = if least > 1.0 {
            let spread = ((sum - 2.0) / (2.0 * least * most - sum)).sqrt();
            (least, most, spread, shape1 > shape2, [f64::INFINITY; 2])
        } else {
            let spread = 1.0 / least;
            let low = delta * (0.0138889 + 0.0416667 * least) / (most * spread - 0.777778);
            (most, least, spread, shape1 <= shape2, [low, 0.25 + (0.5 + 0.25 / delta) * least])
        };
        let swapped = if swapped { 1.0 } else { 0.0 };
        Self { a, b, spread, slope: a + 1.0 / spread, swapped, hopeless }
    }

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
        (if self.swapped > 0.0 { self.b } else { w }) / (self.b + w)
    }

    #[inline(always)]
    fn is_hopeless(&self, u1: f64, u2: f64) -> bool {
        let z = u1 * u1 * u2;
        let [low, high] = self.hopeless;
        (u1 < 0.5) & (0.25 * u2 + z - u1 * u2 >= low) | (u1 >= 0.5) & (z >= high)
    }

    /// The w of a trial that is accepted.
    #[inline(always)]
    fn trial(&self, u1: f64, u2: f64) -> Option<f64> {
        if self.is_hopeless(u1, u2) {
            return None;
        }
        let (sum, z, v) = (self.a + self.b, u1 * u1 * u2, self.logistic(u1));
        let w = self.odds(v);
        let accepted = if self.a.min(self.b) > 1.0 {
            let r = self.slope * v - LOG_4;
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
impl Trials for Cheng {
    fn attempt(&self, u1: f64, u2: f64) -> Option<f64> {
        self.trial(u1, u2).map(|_| u1)
    }

    #[inline(always)]
    fn terms([u1, u2]: [f64; 2]) -> [f64; 2] {
        [simd::ln(u1 / (1.0 - u1)), LOG_4 + simd::rough_ln(u1 * u1 * u2)]
    }

    #[inline(always)]
    fn screen(&self, [u1, u2]: [f64; 2], [logit, level]: [f64; 2]) -> f64 {
        let (sum, slope, v) = (self.a + self.b, self.slope, self.spread * logit);
        let log_mixture = simd::rough_ln((self.b + self.a * simd::exp(v)) * (1.0 / sum));
        let log_ratio = slope * v - sum * log_mixture;
        let rough = 3e-5 * sum * log_mixture.abs().min(1.0);
        let margin = 1e-4 + 1e-10 * (sum + slope) * (1.0 + v.abs()) + rough;
        let found = verdict(log_ratio - level, margin, u1);
        let found = if v.abs() < 300.0 { found } else { UNSURE };
        if self.is_hopeless(u1, u2) { REJECTED } else { found }
    }
}

/// Turns the first uniforms of accepted trials into draws, a step at a time so that calls overlap.
#[inline(always)]
fn finish_all(law: impl Fn(usize) -> Cheng, out: &mut [f64]) {
    out.iter_mut().enumerate().for_each(|(i, x)| *x = law(i).logistic(*x));
    out.iter_mut().enumerate().for_each(|(i, x)| *x = law(i).odds(*x));
    out.iter_mut().enumerate().for_each(|(i, x)| *x = law(i).finish(*x));
}

#[inline(always)]
fn check_shape(name: &str, shape: f64, demand: &mut impl Demand) {
    demand(
        (shape == 0.0) | (shape == f64::INFINITY) | (1e-150..=1e150).contains(&shape),
        format_args!("{name} must be 0, infinite, or from 1e-150 to 1e150, not {shape:?}"),
    );
}

impl Law for Beta {
    #[inline(always)]
    fn check(shape1: f64, shape2: f64, demand: &mut impl Demand) {
        check_shape("shape1", shape1, demand);
        check_shape("shape2", shape2, demand);
    }

    #[inline(always)]
    fn new(shape1: f64, shape2: f64) -> Self {
        match () {
            () if is_proper(shape1) && is_proper(shape2) => {
                Self::Proper(Cheng::new(shape1, shape2))
            }
            () if shape1 != shape2 => Self::Constant((shape1 > shape2).into()),
            () if shape1 == 0.0 => Self::Coin,
            () => Self::Constant(0.5),
        }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        match self {
            Self::Constant(value) => *value,
            Self::Coin => (stream.uniform() >= 0.5).into(),
            Self::Proper(law) => loop {
                if let Some(w) = law.trial(stream.uniform(), stream.uniform()) {
                    return law.finish(w);
                }
            },
        }
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        let (Self::Proper(law), 4..) = (self, out.len()) else {
            return out.fill_with(|| self.draw(stream));
        };
        law.accept_many(stream, out);
        for block in out.chunks_mut(512) {
            finish_all(|_| *law, block);
        }
    }

    #[inline(always)]
    fn fill_each([firsts, seconds]: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
        let n_proper = count_where(out.len(), |i| is_proper(firsts[i]) & is_proper(seconds[i]));
        if n_proper < out.len() || !samplers_pay() {
            return draw_each::<Self>([firsts, seconds], stream, out);
        }
        Samplers::<_, 7>::accept_each(
            [firsts, seconds],
            #[inline(always)]
            #[allow(clippy::redundant_closure, reason = "the closure carries the inlining")]
            |first, second| Cheng::new(first, second),
            #[inline(always)]
            |laws, strip| finish_all(|i| laws.get(i), strip),
            stream,
            out,
        );
    }
}
