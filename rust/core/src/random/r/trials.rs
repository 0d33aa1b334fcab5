//! Rejection samplers whose trials read the stream alike, whatever their outcome, run on vectors.
//!
//! The vector code only settles the clear cases. It leaves the rest, and every value that is
//! returned, to the arithmetic of the single draw.

use bytemuck::Pod;

use super::{
    Block, RStream,
    twister::{N_WORDS, unit},
};
use crate::simd::Simd;

pub const REJECTED: f64 = -1.0;
pub const UNSURE: f64 = f64::NAN;

/// The trials that are screened together. Fewer draws are made one at a time.
const LANES: usize = 8;
const N_PAIRS: usize = N_WORDS / 2;

/// `value` if `excess` is clearly positive, [`REJECTED`] if clearly negative, else [`UNSURE`].
#[inline(always)]
pub fn verdict(excess: f64, margin: f64, value: f64) -> f64 {
    let clear = if excess > 0.0 { value } else { REJECTED };
    if excess.abs() > margin { clear } else { UNSURE }
}

/// A sampler whose trials each look at two numbers from the stream.
pub trait Trials: Sized {
    /// A number that is not negative if the trial is accepted.
    fn attempt(&self, first: f64, second: f64) -> Option<f64>;

    /// That number, [`REJECTED`] or [`UNSURE`], with no call or loop.
    fn screen(&self, numbers: [f64; 2], terms: [f64; 2]) -> f64;

    /// The part of a screen that does not depend on the sampler.
    fn terms(numbers: [f64; 2]) -> [f64; 2];

    /// How many of the two numbers a trial uses up. If that may be one, pairs can start anywhere,
    /// so each term must be the same function of its own number.
    #[inline(always)]
    fn n_used(&self) -> usize {
        2
    }

    /// Reads up to `numbers.len()` numbers, at least those of [`LANES`] trials, and says how many.
    /// Notes in `ends` what [`Self::skip`] needs to know.
    #[inline(always)]
    fn peek(words: &[u32; N_WORDS], numbers: &mut [f64], _ends: &mut [u16]) -> usize {
        numbers.iter_mut().zip(words).for_each(|(number, &word)| *number = unit(word));
        numbers.len()
    }

    /// Uses up the words behind the first numbers that were peeked at.
    #[inline(always)]
    fn skip(stream: &mut RStream, n_numbers: usize, _ends: &[u16]) {
        stream.skip(n_numbers);
    }

    /// Fills `out` with what successive accepted trials give.
    #[inline(always)]
    fn accept_many(&self, stream: &mut RStream, out: &mut [f64]) {
        let (mut window, verdicts, mut done) = (Window::new(), &mut [0.0; N_PAIRS], 0);
        while done < out.len() {
            window.open::<Self>(stream, out.len() - done);
            let (n_trials, mut n_tried) = ((window.len / 2).min(N_PAIRS), 0);
            let [[firsts, seconds], [left, right]] = &window.planes;
            for i in 0..n_trials {
                verdicts[i] = self.screen([firsts[i], seconds[i]], [left[i], right[i]]);
            }
            while n_tried < n_trials && done < out.len() {
                let (first, second, mut found) =
                    (firsts[n_tried], seconds[n_tried], verdicts[n_tried]);
                if found.is_nan() {
                    found = self.attempt(first, second).unwrap_or(REJECTED);
                }
                out[done] = found;
                (done, n_tried) = (done + usize::from(found >= 0.0), n_tried + 1);
            }
            Self::skip(stream, 2 * n_tried, &window.ends);
        }
    }
}

/// The numbers that lie ahead in the stream, and the terms of each pair of them.
struct Window {
    numbers: [f64; N_WORDS],
    /// The numbers at even and at odd places, and then their terms.
    planes: [[[f64; N_PAIRS]; 2]; 2],
    ends: [u16; N_PAIRS],
    len: usize,
}

impl Window {
    #[inline(always)]
    fn new() -> Self {
        Self {
            numbers: [0.0; N_WORDS],
            planes: [[[0.0; N_PAIRS]; 2]; 2],
            ends: [0; N_PAIRS],
            len: 0,
        }
    }

    /// Reads a quarter more trials than the draws that are wanted, in whole vectors.
    #[inline(always)]
    fn open<T: Trials>(&mut self, stream: &mut RStream, n_draws: usize) {
        let room = (2 * (n_draws + n_draws / 4).next_multiple_of(LANES)).min(N_WORDS);
        self.len = T::peek(stream.ahead(), &mut self.numbers[..room], &mut self.ends);
        let [[firsts, seconds], [left, right]] = &mut self.planes;
        let pairs = self.numbers[..self.len].as_chunks().0;
        for ((first, second), &pair) in firsts.iter_mut().zip(&mut *seconds).zip(pairs) {
            [*first, *second] = pair;
        }
        for i in 0..pairs.len().min(N_PAIRS) {
            [left[i], right[i]] = T::terms([firsts[i], seconds[i]]);
        }
    }

    #[inline(always)]
    fn has_trials(&self, place: usize) -> bool {
        place + 2 * LANES <= self.len
    }

    /// Every second entry of the numbers, or of the terms, from `place`.
    #[inline(always)]
    fn lanes(&self, kind: usize, place: usize) -> &[f64; LANES] {
        self.planes[kind][place % 2][place / 2..].first_chunk().expect("the window has the trials")
    }
}

/// Whether vectors are wide enough that [`Samplers`] beat single draws.
pub fn samplers_pay() -> bool {
    !matches!(Simd::best(), Simd::Portable)
}

/// The samplers that are held at once, which is few enough for the nearest cache.
pub const STRIP: usize = 64;

/// The most samplers whose trials are screened before a walk.
const GROUP: usize = 16;

/// Some samplers, each a struct of `N` floats, stored field by field.
pub struct Samplers<T, const N: usize> {
    fields: [[f64; STRIP]; N],
    /// How many are screened before a walk: fewer, if their rejections would outrun the lanes.
    group: usize,
    kind: std::marker::PhantomData<T>,
}

impl<T: Trials + Pod, const N: usize> Samplers<T, N> {
    /// Fills `out` with what each sampler's first accepted trial gives, one sampler after another.
    /// `sampler` makes one from its two parameters, and `finish` is given each strip of results.
    #[inline(always)]
    pub fn accept_each(
        [firsts, seconds]: [&Block; 2],
        sampler: impl Fn(f64, f64) -> T,
        finish: impl Fn(&Self, &mut [f64]),
        stream: &mut RStream,
        out: &mut [f64],
    ) {
        let mut samplers =
            Self { fields: [[0.0; STRIP]; N], group: 12, kind: std::marker::PhantomData };
        let (mut window, mut place, mut n_left) = (Window::new(), 0, out.len());
        let parameters = firsts.as_chunks::<STRIP>().0.iter().zip(seconds.as_chunks::<STRIP>().0);
        for (strip, (firsts, seconds)) in out.chunks_mut(STRIP).zip(parameters) {
            for i in 0..strip.len().next_multiple_of(LANES).min(STRIP) {
                let values: [f64; N] = bytemuck::cast(sampler(firsts[i], seconds[i]));
                for (field, value) in samplers.fields.iter_mut().zip(values) {
                    field[i] = value;
                }
            }
            let mut done = 0;
            while done < strip.len() {
                if !window.has_trials(place) {
                    T::skip(stream, std::mem::take(&mut place), &window.ends);
                    window.open::<T>(stream, n_left - done + 2 * LANES);
                }
                (done, place) = samplers.accept_few(&window, done, place, strip);
            }
            finish(&samplers, strip);
            n_left -= strip.len();
        }
        T::skip(stream, place, &window.ends);
    }

    #[inline(always)]
    pub fn get(&self, i: usize) -> T {
        let mut values = [0.0; N];
        for (value, field) in values.iter_mut().zip(&self.fields) {
            *value = field[i];
        }
        bytemuck::cast(values)
    }

    /// Makes some draws from number `done`, with the numbers from `place`, and says where both got.
    ///
    /// Each sampler screens the trials that begin where it would start if no earlier one rejected.
    /// So the screens do not wait for each other, and a short walk then finds the trials that count.
    #[inline(always)]
    fn accept_few(
        &mut self,
        window: &Window,
        done: usize,
        place: usize,
        out: &mut [f64],
    ) -> (usize, usize) {
        let (mut verdicts, mut starts) = ([[0.0; LANES]; GROUP], [place; GROUP + 1]);
        let mut n = 0;
        while n < self.group.min(GROUP).min(out.len() - done) && window.has_trials(starts[n]) {
            let (sampler, start) = (self.get(done + n), starts[n]);
            let (firsts, seconds) = (window.lanes(0, start), window.lanes(0, start + 1));
            let (left, right) = (window.lanes(1, start), window.lanes(1, start + 1));
            for i in 0..LANES {
                verdicts[n][i] = sampler.screen([firsts[i], seconds[i]], [left[i], right[i]]);
            }
            (starts[n + 1], n) = (starts[n] + sampler.n_used(), n + 1);
        }
        let (mut delay, mut rejected) = (0, [0_u64; GROUP * LANES / 64]);
        for (bits, verdicts) in rejected.iter_mut().zip(verdicts.as_flattened().as_chunks::<64>().0)
        {
            for (cell, &verdict) in verdicts.iter().enumerate() {
                *bits |= u64::from(verdict < 0.0) << cell;
            }
        }
        let rejected = rejected.map(u64::to_le_bytes);
        for i in 0..n {
            delay += (rejected.as_flattened()[i] >> delay).trailing_ones() as usize;
            let place = starts[i] + 2 * delay;
            let Some(&found) = verdicts[i].get(delay) else {
                self.group = (self.group - 2).max(6);
                return (done + i, place);
            };
            out[done + i] = found;
            if found.is_nan() {
                let sampler = self.get(done + i);
                match sampler.attempt(window.numbers[place], window.numbers[place + 1]) {
                    Some(found) => out[done + i] = found,
                    None => return (done + i, place + sampler.n_used()),
                }
            }
        }
        self.group = GROUP.min(self.group + usize::from(delay < LANES / 2));
        (done + n, starts[n] + 2 * delay)
    }
}
