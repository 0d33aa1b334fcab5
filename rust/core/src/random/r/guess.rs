//! Samplers that start from a normal draw, run on the normals that would start at every word.

use super::{
    RStream,
    normal::normals_at_each_word,
    twister::{N_WORDS, unit},
};

/// The words that are worked on together.
const LANES: usize = 8;
/// The most words that a guess reads.
const REACH: usize = 5;

/// A sampler that starts from a normal draw, and mostly ends within a few words.
pub trait Guess {
    /// The rest of a draw, by the plain algorithm, after its first normal and whether that is negative.
    fn after(&self, normal: (f64, bool), stream: &mut RStream) -> f64;

    #[inline(always)]
    fn unaided(&self, stream: &mut RStream) -> f64 {
        self.after(stream.signed_normal(), stream)
    }

    /// As [`Self::unaided`], where the next normal is known already.
    #[inline(always)]
    fn knowing(&self, normal: f64, stream: &mut RStream) -> f64 {
        stream.skip(2);
        self.after((normal, normal < 0.0), stream)
    }

    /// The draw that would start at a word, NaN if that is unsure, and the words it would use.
    /// The normals start at the first word and the third, and the uniforms follow them.
    fn guess(&self, normals: [f64; 2], uniforms: [f64; 2]) -> (f64, u32);

    /// Guesses the draw at every word ahead, then hops from each draw to the next.
    #[inline(always)]
    fn fill_by_guessing(&self, stream: &mut RStream, out: &mut [f64]) {
        if out.len() < LANES {
            return out.fill_with(|| self.unaided(stream));
        }
        let ([normals, values], used) = (&mut [[0.0; N_WORDS]; 2], &mut [0; N_WORDS]);
        let mut done = 0;
        while done < out.len() {
            let n = reach_for(3 * (out.len() - done));
            let words = &stream.ahead()[..n + REACH];
            normals_at_each_word(words, &mut normals[..n + 2]);
            let (thirds, fifths, later) = (&words[2..n + 2], &words[4..n + 4], &normals[2..n + 2]);
            for i in 0..n {
                let uniforms = [unit(thirds[i]), unit(fifths[i])];
                (values[i], used[i]) = self.guess([normals[i], later[i]], uniforms);
            }
            done = hop(
                stream,
                n,
                #[inline(always)]
                |_, place| (values[place], used[place]),
                #[inline(always)]
                |_, place, stream| self.knowing(normals[place], stream),
                (out, done),
            );
        }
    }
}

/// As [`Guess::fill_by_guessing`], for draws that each have a law of their own. `guess` takes the
/// draw's number, the normals that would start at each word from its first, and those words.
/// `unaided` takes the number and the first of those normals. A draw takes about `n_words`.
#[inline(always)]
pub fn guess_each(
    stream: &mut RStream,
    n_words: usize,
    guess: impl Fn(usize, &[f64], &[u32]) -> (f64, u32),
    unaided: impl Fn(usize, f64, &mut RStream) -> f64,
    out: &mut [f64],
) {
    let (normals, mut done) = (&mut [0.0; N_WORDS], 0);
    while done < out.len() {
        let words = *stream.ahead();
        let n = reach_for(n_words * (out.len() - done));
        normals_at_each_word(&words, &mut normals[..n + 2]);
        done = hop(
            stream,
            n,
            #[inline(always)]
            |i, place| guess(i, &normals[place..place + 3], &words[place..place + REACH]),
            #[inline(always)]
            |i, place, stream| unaided(i, normals[place], stream),
            (out, done),
        );
    }
}

/// How many starting words to work on, if about so many are wanted.
#[inline(always)]
fn reach_for(wanted: usize) -> usize {
    wanted.next_multiple_of(LANES).min((N_WORDS - REACH) / LANES * LANES)
}

/// Makes the draws from number `done` that start within the next `n` words, and says where it got.
#[inline(always)]
fn hop(
    stream: &mut RStream,
    n: usize,
    guess: impl Fn(usize, usize) -> (f64, u32),
    unaided: impl Fn(usize, usize, &mut RStream) -> f64,
    (out, mut done): (&mut [f64], usize),
) -> usize {
    let (start, mut place) = (stream.words_used(), 0);
    while place < n && done < out.len() {
        let (value, used) = guess(done, place);
        out[done] = value;
        if value.is_nan() {
            stream.skip(place - stream.words_used().wrapping_sub(start));
            out[done] = unaided(done, place, stream);
            place = stream.words_used().wrapping_sub(start);
        } else {
            place += used as usize;
        }
        done += 1;
    }
    stream.skip(place - stream.words_used().wrapping_sub(start));
    done
}
