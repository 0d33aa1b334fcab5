//! Gamma draws for a shape below 1, by Ahrens and Dieter's algorithm GS (1974).

use std::{f64::consts::E, hint::select_unpredictable};

use bytemuck::{Pod, Zeroable};

use super::{
    RStream,
    exponential::exponential_at,
    trials::{STRIP, Trials, UNSURE, verdict},
    twister::{N_WORDS, unit},
};
use crate::simd;

/// A trial is a uniform and an exponential threshold.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SmallGamma {
    shape: f64,
    area: f64,
    /// Roughly ln(shape / area), for the screen.
    log_share: f64,
}

impl SmallGamma {
    #[inline(always)]
    pub fn new(shape: f64) -> Self {
        let area = 1.0 + shape * (1.0 / E);
        Self { shape, area, log_share: simd::rough_ln(shape / area) }
    }

    #[inline(always)]
    pub fn draw(&self, stream: &mut RStream) -> f64 {
        loop {
            if let Some(x) = self.trial(stream.uniform(), stream.exponential()) {
                return x;
            }
        }
    }

    /// The value of a trial that is accepted.
    #[inline(always)]
    fn trial(&self, u: f64, threshold: f64) -> Option<f64> {
        let (log, in_body) = (self.level(u).ln(), self.in_body(u));
        let x = if in_body { (log / self.shape).exp() } else { -log };
        (threshold >= if in_body { x } else { (1.0 - self.shape) * x.ln() }).then_some(x)
    }

    #[inline(always)]
    fn in_body(&self, u: f64) -> bool {
        self.area * u < 1.0
    }

    /// The value is a power of this in the body, and minus its logarithm in the tail.
    #[inline(always)]
    fn level(&self, u: f64) -> f64 {
        let (p, rest) = (self.area * u, (self.area - self.area * u) / self.shape);
        if self.in_body(u) { p } else { rest }
    }

    /// Turns a strip of accepted uniforms into draws, a step at a time so that the calls overlap.
    #[inline(always)]
    pub fn finish_all(law: impl Fn(usize) -> Self, out: &mut [f64]) {
        let [logs, powers] = &mut [[0.0; STRIP]; 2];
        let n = out.len().min(STRIP);
        for i in 0..n {
            logs[i] = law(i).level(out[i]);
        }
        logs[..n].iter_mut().for_each(|level| *level = level.ln());
        for i in 0..n {
            powers[i] = logs[i] / law(i).shape;
        }
        powers[..n].iter_mut().for_each(|power| *power = power.exp());
        for i in 0..n {
            out[i] = if law(i).in_body(out[i]) { powers[i] } else { -logs[i] };
        }
    }
}

/// An accepted trial gives its uniform.
impl Trials for SmallGamma {
    fn attempt(&self, u: f64, threshold: f64) -> Option<f64> {
        self.trial(u, threshold).map(|_| u)
    }

    #[inline(always)]
    fn terms([u, threshold]: [f64; 2]) -> [f64; 2] {
        [simd::rough_ln(1.0 - u), simd::rough_ln(threshold)]
    }

    #[inline(always)]
    fn screen(&self, [u, threshold]: [f64; 2], [log_rest, log_threshold]: [f64; 2]) -> f64 {
        let (in_body, x) = (self.in_body(u), self.log_share - log_rest);
        let log = simd::rough_ln(select_unpredictable(in_body, self.area * u, x));
        let (body, tail) = (self.shape * log_threshold - log, threshold - (1.0 - self.shape) * log);
        // Near 1, the single draw loses digits of x.
        let found = verdict(if in_body { body } else { tail }, 1e-4, u);
        if u < 1.0 - 1e-6 { found } else { UNSURE }
    }

    /// `ends` holds the words used before each trial.
    #[inline(always)]
    fn peek(words: &[u32; N_WORDS], numbers: &mut [f64], ends: &mut [u16]) -> usize {
        let (mut place, mut n_trials) = (0, 0);
        for pair in numbers.as_chunks_mut().0 {
            let Some(rest) = words.get(place + 1..).and_then(<[u32]>::first_chunk) else { break };
            let (threshold, n_used) = exponential_at(rest);
            *pair = [unit(words[place]), threshold];
            (place, n_trials) = (place + 1 + n_used, n_trials + 1);
            ends[n_trials] = place as u16;
        }
        2 * n_trials
    }

    #[inline(always)]
    fn skip(stream: &mut RStream, n_numbers: usize, ends: &[u16]) {
        stream.skip(ends[n_numbers / 2].into());
    }
}
