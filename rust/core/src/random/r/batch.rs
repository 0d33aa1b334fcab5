//! Ways to run a rejection sampler on vectors, and still use each word as R does.
//!
//! The vector code only settles the clear cases. It leaves the rest, and every value that is
//! returned, to the arithmetic of the single draw.

use super::{
    Law, RStream,
    normal::normals_at_each_word,
    twister::{N_WORDS, unit},
};

/// Fewer draws are made one at a time.
const FEW: usize = 8;
const N_TRIALS: usize = N_WORDS / 2;

/// Draws whose parameters vary are made so many at a time.
pub const BLOCK: usize = 32;
pub type Block = [f64; BLOCK];

pub const REJECTED: f64 = -1.0;
pub const UNSURE: f64 = f64::NAN;

/// `value` if `excess` is clearly positive, [`REJECTED`] if clearly negative, else [`UNSURE`].
#[inline(always)]
pub fn verdict(excess: f64, margin: f64, value: f64) -> f64 {
    let clear = if excess > 0.0 { value } else { REJECTED };
    if excess.abs() > margin { clear } else { UNSURE }
}

/// A sampler whose trials take two uniforms, whatever their outcome.
pub trait Trials {
    /// A number that is not negative if the trial is accepted.
    fn attempt(&self, first: f64, second: f64) -> Option<f64>;

    /// That number, [`REJECTED`] or [`UNSURE`], with no call or loop.
    fn screen(&self, first: f64, second: f64) -> f64;

    #[inline(always)]
    fn accept_one(&self, stream: &mut RStream) -> f64 {
        loop {
            if let Some(value) = self.attempt(stream.uniform(), stream.uniform()) {
                return value;
            }
        }
    }

    /// A batch has no more trials than draws are wanted, so it never reads too far.
    #[inline(always)]
    fn accept_many(&self, stream: &mut RStream, out: &mut [f64]) {
        let (words, verdicts) = (&mut [0; N_WORDS], &mut [0.0; N_TRIALS]);
        let mut done = 0;
        while out.len() - done >= FEW {
            let n = N_TRIALS.min((out.len() - done) / FEW * FEW);
            stream.map_words(&mut words[..2 * n], |word| word);
            let pairs = words[..2 * n].as_chunks().0;
            for (verdict, &[first, second]) in verdicts.iter_mut().zip(pairs) {
                *verdict = self.screen(unit(first), unit(second));
            }
            for (i, &[first, second]) in pairs.iter().enumerate() {
                if verdicts[i].is_nan() {
                    verdicts[i] = self.attempt(unit(first), unit(second)).unwrap_or(REJECTED);
                }
                out[done] = verdicts[i];
                done += usize::from(verdicts[i] >= 0.0);
            }
        }
        out[done..].fill_with(|| self.accept_one(stream));
    }
}

/// A sampler that starts from a normal draw, and mostly ends within a few words.
pub trait Guess {
    /// One draw, by the plain algorithm.
    fn unaided(&self, stream: &mut RStream) -> f64;

    /// The draw that would start at a word, and how many it would use; 0 if that is unsure.
    /// The normals start at the first word and the third, and the uniforms follow them.
    fn guess(&self, normals: [f64; 2], uniforms: [f64; 2]) -> (f64, u32);

    /// Guesses the draw at every word ahead, then hops from each draw to the next.
    #[inline(always)]
    fn fill_by_guessing(&self, stream: &mut RStream, out: &mut [f64]) {
        const REACH: usize = 5;
        let ([normals, values], used) = (&mut [[0.0; N_WORDS]; 2], &mut [0; N_WORDS]);
        let mut done = 0;
        while done < out.len() {
            let (wanted, words) = (out.len() - done, stream.ahead());
            let n = words.len().saturating_sub(REACH).min(3 * wanted) / FEW * FEW;
            if n < 2 * FEW {
                out[done] = self.unaided(stream);
                done += 1;
                continue;
            }
            let words = &words[..n + REACH];
            normals_at_each_word(words, &mut normals[..n + 2]);
            let (thirds, fifths, later) = (&words[2..n + 2], &words[4..n + 4], &normals[2..n + 2]);
            for i in 0..n {
                let uniforms = [unit(thirds[i]), unit(fifths[i])];
                (values[i], used[i]) = self.guess([normals[i], later[i]], uniforms);
            }
            let (start, mut place) = (stream.words_used(), 0);
            while place < n && done < out.len() {
                out[done] = values[place];
                if used[place] == 0 {
                    stream.skip(place - stream.words_used().wrapping_sub(start));
                    out[done] = self.unaided(stream);
                    place = stream.words_used().wrapping_sub(start);
                } else {
                    place += used[place] as usize;
                }
                done += 1;
            }
            stream.skip(place - stream.words_used().wrapping_sub(start));
        }
    }
}

/// Fills `out` with counts by inversion. `masses` are their probabilities from 0 up, and
/// `invert` is the single draw, which settles a word that is next to a step or above the last.
#[inline(always)]
pub fn fill_by_steps(
    stream: &mut RStream,
    masses: impl Iterator<Item = f64>,
    invert: impl Fn(u32) -> Option<u8>,
    out: &mut [f64],
) {
    if out.len() < 2 * FEW {
        return out.fill_with(|| stream.until(&invert).into());
    }
    // The top bits of the word at each step. Those after the last repeat it.
    let (mut steps, mut total, mut masses) = ([0_u16; 64], 0.0, masses.fuse());
    for step in &mut steps {
        total += masses.next().unwrap_or(0.0);
        *step = (total * 65_536.0) as u16;
    }
    for cell in out {
        let word = stream.word();
        let top = (word >> 16) as u16;
        let below = |bound: u16| steps.iter().map(|&step| u16::from(step < bound)).sum::<u16>();
        let count = below(top.saturating_sub(1));
        *cell = match steps.get(usize::from(count)) {
            Some(&next) if next > top.saturating_add(1) => count.into(),
            _ => invert(word).unwrap_or_else(|| stream.until(&invert)).into(),
        };
    }
}

/// Counts by inversion, each from a law of its own. Stops at the first word that is next to a
/// step or above the last, and says how many it made. `masses` are the probabilities of 0, to six
/// digits, and `step(i, k)` is the probability of k over that of k - 1.
#[inline(always)]
pub fn invert_block(
    stream: &mut RStream,
    mut masses: Block,
    step: impl Fn(usize, f64) -> f64,
    out: &mut Block,
) -> usize {
    const MARGIN: f64 = 1e-5;
    let Some(words) = stream.ahead().first_chunk::<BLOCK>() else { return 0 };
    let (mut left, mut nearest) = (words.map(unit), [1.0; BLOCK]);
    out.fill(0.0);
    for k in 1..=64 {
        let mut is_open = false;
        for i in 0..BLOCK {
            left[i] -= masses[i];
            masses[i] *= step(i, f64::from(k));
            out[i] += if left[i] > 0.0 { 1.0 } else { 0.0 };
            nearest[i] = if left[i].abs() < nearest[i] { left[i].abs() } else { nearest[i] };
            is_open |= left[i] > MARGIN;
        }
        if !is_open {
            break;
        }
    }
    let n_sure = (0..BLOCK).take_while(|&i| left[i] < 0.0 && nearest[i] > MARGIN).count();
    stream.skip(n_sure);
    n_sure
}

/// As [`Guess::fill_by_guessing`], for a block whose draws each have a law of their own. Says how
/// many it made. `guess` takes the normal that starts at a word, and the uniform after it.
#[inline(always)]
pub fn guess_block<L: Law>(
    [firsts, seconds]: [&Block; 2],
    stream: &mut RStream,
    guess: impl Fn(&L, f64, f64) -> (f64, u32),
    out: &mut Block,
) -> usize {
    const N_AHEAD: usize = 5 * BLOCK / 2;
    let Some(&words) = stream.ahead().first_chunk::<{ N_AHEAD + 2 }>() else { return 0 };
    let (mut normals, start) = ([0.0; N_AHEAD], stream.words_used());
    normals_at_each_word(&words, &mut normals);
    for i in 0..BLOCK {
        let place = stream.words_used().wrapping_sub(start);
        if place >= N_AHEAD {
            return i;
        }
        let law = L::new(firsts[i], seconds[i]);
        let (value, used) = guess(&law, normals[place], unit(words[place + 2]));
        stream.skip(used as usize);
        out[i] = if used == 0 { law.draw(stream) } else { value };
    }
    BLOCK
}
