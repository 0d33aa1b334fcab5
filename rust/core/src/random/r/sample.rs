//! R's `sample` with equal weights. Indices count from 0.

use std::collections::{HashMap, HashSet};

use super::{RStream, SampleKind};
use crate::{Error, Result, ensure, error::try_filled, run::Control};

/// The draws made between two looks at the [`Control`].
pub(super) const BATCH: usize = 1 << 16;

impl RStream {
    /// Uniform on `0..n`, for positive `n`.
    #[inline(always)]
    pub fn index(&mut self, n: usize) -> usize {
        if self.sample_kind == SampleKind::Rounding {
            return self.rounded_index(n);
        }
        let (n_words, mask) = trial_shape(n);
        loop {
            let bits = (0..n_words).fold(0, |bits, _| bits << 16 | (self.word() >> 16) as usize);
            if bits & mask < n {
                return bits & mask;
            }
        }
    }

    #[inline(always)]
    fn rounded_index(&mut self, n: usize) -> usize {
        let u = match n > i32::MAX as usize {
            true => (f64::from(self.word() >> 7) + self.uniform()) / 33_554_432.0,
            false => self.uniform(),
        };
        ((n as i64 as f64 * u) as i64 as usize).min(n - 1)
    }

    /// Fills `out` with indices below `n`, which falls by `fall` after each.
    fn indices(&mut self, n: usize, fall: usize, out: &mut [usize]) {
        let mut done = 0;
        while done < out.len() {
            out[done] = self.index(n - fall * done);
            done += 1;
            if done < out.len() && self.sample_kind == SampleKind::Rejection {
                let (left, rest) = (n - fall * done, &mut out[done..]);
                done += match trial_shape(left).0 {
                    1 => self.indices_ahead::<1>(left, fall, rest),
                    2 => self.indices_ahead::<2>(left, fall, rest),
                    _ => 0,
                };
            }
        }
    }

    /// Runs trials without branching on their outcomes, until the turn ends or the mask would
    /// change, and returns how many were accepted.
    fn indices_ahead<const WORDS: usize>(
        &mut self,
        mut n: usize,
        fall: usize,
        out: &mut [usize],
    ) -> usize {
        let mask = trial_shape(n).1;
        let most = if fall == 0 { out.len() } else { out.len().min(n - mask.div_ceil(2)) };
        let (mut accepted, mut used) = (0, 0);
        for words in self.ahead().as_chunks::<WORDS>().0 {
            if accepted >= most {
                break;
            }
            let bits = words.iter().fold(0, |bits, &word| bits << 16 | (word >> 16) as usize);
            out[accepted] = bits & mask;
            let kept = usize::from(bits & mask < n);
            (accepted, n, used) = (accepted + kept, n - (kept & fall), used + WORDS);
        }
        self.skip(used);
        accepted
    }

    /// `sample.int(n, size) - 1`.
    pub fn sample(&mut self, n: usize, size: usize) -> Result<Vec<usize>> {
        let mut out = try_filled(0, &[size], "the sample")?;
        let control = Control::new(1);
        match n > 10_000_000 && size <= n / 2 {
            true => self.sample_by_rejection(n, &mut out, &control)?,
            false => self.sample_without_replacement(n, &mut out, &control)?,
        }
        Ok(out)
    }

    pub fn sample_with_replacement(
        &mut self,
        n: usize,
        out: &mut [usize],
        control: &Control,
    ) -> Result<()> {
        ensure!(n > 0 || out.is_empty(), "there is nothing to sample from");
        out.chunks_mut(BATCH).try_for_each(|batch| {
            self.indices(n, 0, batch);
            control.check()
        })
    }

    /// A shuffle in which the last item left takes the place of each one drawn.
    pub fn sample_without_replacement(
        &mut self,
        n: usize,
        out: &mut [usize],
        control: &Control,
    ) -> Result<()> {
        check_size(n, out.len())?;
        if out.len() < n / 256 || u32::try_from(n).is_err() {
            let mut moved = HashMap::new();
            moved.try_reserve(out.len()).map_err(|_| too_large(out.len()))?;
            return self.shuffle(n, out, control, |place, last| {
                let filler = moved.remove(&last).unwrap_or(last);
                if place == last { filler } else { moved.insert(place, filler).unwrap_or(place) }
            });
        }
        let mut items = try_filled(0_u32, &[n], "the population")?;
        items.iter_mut().enumerate().for_each(|(i, item)| *item = i as u32);
        self.shuffle(n, out, control, |place, last| {
            let filler = items[last];
            std::mem::replace(&mut items[place], filler) as usize
        })
    }

    fn shuffle(
        &mut self,
        mut n: usize,
        out: &mut [usize],
        control: &Control,
        mut take: impl FnMut(usize, usize) -> usize,
    ) -> Result<()> {
        out.chunks_mut(BATCH).try_for_each(|batch| {
            self.indices(n, 1, batch);
            for cell in batch {
                n -= 1;
                *cell = take(*cell, n);
            }
            control.check()
        })
    }

    /// Draws with replacement and passes over repeats, as R does with `useHash`.
    pub fn sample_by_rejection(
        &mut self,
        n: usize,
        out: &mut [usize],
        control: &Control,
    ) -> Result<()> {
        ensure!(out.len() <= n / 2, "useHash needs a size of at most half the population");
        let mut seen = HashSet::new();
        seen.try_reserve(out.len()).map_err(|_| too_large(out.len()))?;
        while seen.len() < out.len() {
            let batch = seen.len()..out.len().min(seen.len() + BATCH);
            self.indices(n, 0, &mut out[batch.clone()]);
            for i in batch {
                out[seen.len()] = out[i];
                seen.insert(out[i]);
            }
            control.check()?;
        }
        Ok(())
    }
}

/// The words that a trial for an index below `n` takes, 16 bits of each, and the bits that it keeps.
#[inline(always)]
fn trial_shape(n: usize) -> (u32, usize) {
    let bits = usize::BITS - (n - 1).leading_zeros();
    (bits / 16 + 1, usize::MAX.checked_shr(usize::BITS - bits).unwrap_or(0))
}

fn check_size(n: usize, size: usize) -> Result<()> {
    ensure!(size <= n, "size is {size}, but without replacement there are only {n} to sample");
    Ok(())
}

fn too_large(size: usize) -> Error {
    Error::Memory { what: "the sample", bytes: 32.0 * size as f64 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_of_indices_are_single_ones() {
        for n in [1, 2, 3, 64, 65, 1000, 32_768, 32_769, 66_000, 1 << 31, 1 << 40] {
            for fall in [0, 1] {
                let (mut one, mut many) = (RStream::new(3), RStream::new(3));
                let mut batch = vec![0; n.min(2000)];
                many.indices(n, fall, &mut batch);
                let singles: Vec<_> = (0..batch.len()).map(|i| one.index(n - fall * i)).collect();
                assert_eq!((batch, many.uniform()), (singles, one.uniform()));
            }
        }
    }

    #[test]
    fn a_short_sample_begins_a_long_one() {
        for seed in 0..300 {
            let sample = |size| RStream::new(seed).sample(8000, size).unwrap();
            assert_eq!(sample(30), sample(40)[..30]);
        }
    }
}
