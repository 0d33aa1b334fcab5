//! The Mersenne Twister (Matsumoto and Nishimura 1998), seeded and scaled as in R.

use super::{Block, Demand, Law, count_where, draw_each};
use crate::simd::Simd;

pub(super) const N_WORDS: usize = 624;
const SHIFT: usize = 397;

/// How a uniform becomes an index. R used `Rounding`, which is slightly uneven, before 3.6.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SampleKind {
    Rejection,
    Rounding,
}

#[derive(Clone, Debug)]
pub struct RStream {
    /// The states of this turn and of the next, which lets a sampler look a whole turn ahead.
    states: [[u32; N_WORDS]; 2],
    /// The tempered states: the outputs.
    words: [[u32; N_WORDS]; 2],
    position: usize,
    n_turns: usize,
    pub sample_kind: SampleKind,
}

impl RStream {
    /// The stream after `set.seed(seed)`.
    pub fn new(seed: i32) -> Self {
        let step = |x: u32| x.wrapping_mul(69_069).wrapping_add(1);
        let mut x = (0..51).fold(seed as u32, |x, _| step(x));
        let state = std::array::from_fn(|_| {
            x = step(x);
            x
        });
        Self::resume(state, N_WORDS, SampleKind::Rejection)
    }

    /// The stream that has used `position` words of `state`.
    pub fn resume(state: [u32; N_WORDS], position: usize, sample_kind: SampleKind) -> Self {
        let (states, words) = ([state; 2], [state.map(temper); 2]);
        let mut stream = Self { states, words, position: N_WORDS, n_turns: 0, sample_kind };
        stream.turn();
        stream.position = position.min(N_WORDS);
        stream
    }

    pub fn state(&self) -> (&[u32; N_WORDS], usize) {
        let turn = usize::from(self.position > N_WORDS);
        (&self.states[turn], self.position - turn * N_WORDS)
    }

    /// Uniform on (0, 1).
    #[inline(always)]
    pub fn uniform(&mut self) -> f64 {
        unit(self.word())
    }

    #[inline(always)]
    pub(super) fn word(&mut self) -> u32 {
        let word = self.ahead()[0];
        self.position += 1;
        word
    }

    /// The next words. [`Self::skip`] uses up some or all of them.
    #[inline(always)]
    pub(super) fn ahead(&mut self) -> &[u32; N_WORDS] {
        if self.position >= N_WORDS {
            self.turn();
        }
        self.words.as_flattened()[self.position..].first_chunk().expect("two turns are held")
    }

    #[inline(always)]
    pub(super) fn skip(&mut self, n_words: usize) {
        self.position += n_words;
    }

    /// A running count, which wraps.
    #[inline(always)]
    pub(super) fn words_used(&self) -> usize {
        self.n_turns.wrapping_mul(N_WORDS).wrapping_add(self.position)
    }

    #[inline(never)]
    fn turn(&mut self) {
        Simd::best().vectorise(
            #[inline(always)]
            || self.regenerate(),
        );
    }

    #[inline(always)]
    fn regenerate(&mut self) {
        self.states.copy_within(1.., 0);
        self.words.copy_within(1.., 0);
        let state = &mut self.states[1];
        for i in 0..N_WORDS - SHIFT {
            state[i] = state[i + SHIFT] ^ twist(state[i], state[i + 1]);
        }
        for i in N_WORDS - SHIFT..N_WORDS - 1 {
            state[i] = state[i + SHIFT - N_WORDS] ^ twist(state[i], state[i + 1]);
        }
        state[N_WORDS - 1] = state[SHIFT - 1] ^ twist(state[N_WORDS - 1], state[0]);
        for (word, &raw) in self.words[1].iter_mut().zip(&*state) {
            *word = temper(raw);
        }
        (self.position, self.n_turns) = (self.position - N_WORDS, self.n_turns.wrapping_add(1));
    }

    /// The first value that `f` gives for a word.
    #[inline(always)]
    pub(super) fn until<T>(&mut self, f: impl Fn(u32) -> Option<T>) -> T {
        loop {
            if let Some(value) = f(self.word()) {
                return value;
            }
        }
    }

    /// Fills `out` with a function of one word each.
    #[inline(always)]
    pub(super) fn map_words<T>(&mut self, mut out: &mut [T], f: impl Fn(u32) -> T) {
        while !out.is_empty() {
            let words = self.ahead();
            let (now, later) = out.split_at_mut(words.len().min(out.len()));
            now.iter_mut().zip(words).for_each(|(cell, &word)| *cell = f(word));
            self.skip(now.len());
            out = later;
        }
    }
}

#[inline(always)]
fn twist(this: u32, next: u32) -> u32 {
    let joined = (this & 0x8000_0000) | (next & 0x7FFF_FFFF);
    (joined >> 1) ^ ((next & 1).wrapping_neg() & 0x9908_B0DF)
}

#[inline(always)]
fn temper(mut y: u32) -> u32 {
    y ^= y >> 11;
    y ^= (y << 7) & 0x9D2C_5680;
    y ^= (y << 15) & 0xEFC6_0000;
    y ^ (y >> 18)
}

/// A word as a uniform. Zero moves half a step up, so that no uniform is 0.
#[inline(always)]
pub(super) fn unit(word: u32) -> f64 {
    const LEAST: f64 = 0.5 / u32::MAX as f64;
    let scaled = f64::from(word) / 4_294_967_296.0;
    if scaled > LEAST { scaled } else { LEAST }
}

pub struct Uniform {
    min: f64,
    width: f64,
}

impl Law for Uniform {
    #[inline(always)]
    fn check(min: f64, max: f64, demand: &mut impl Demand) {
        demand(
            (min <= max) & (max - min).is_finite(),
            format_args!("min and max must be finite and in order, not {min} and {max}"),
        );
    }

    fn new(min: f64, max: f64) -> Self {
        Self { min, width: max - min }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        if self.width == 0.0 { self.min } else { self.min + self.width * stream.uniform() }
    }

    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        match self.width == 0.0 {
            true => out.fill(self.min),
            false => stream.map_words(out, |word| self.min + self.width * unit(word)),
        }
    }

    #[inline(always)]
    fn fill_each([mins, maxes]: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
        if count_where(out.len(), |i| mins[i] == maxes[i]) > 0 {
            return draw_each::<Self>([mins, maxes], stream, out);
        }
        stream.map_words(out, unit);
        out.iter_mut().zip(mins).zip(maxes).for_each(|((u, min), max)| *u = min + (max - min) * *u);
    }
}
