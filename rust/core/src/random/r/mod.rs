//! R's random stream: after the same seed, the same numbers as R's default generators.

mod beta;
mod binomial;
mod btpe;
mod exponential;
mod gamma;
mod guess;
mod inversion;
mod noncentral;
mod normal;
mod poisson;
mod sample;
mod small_gamma;
mod trials;
mod twister;
mod weighted;
mod wishart;

use std::fmt::Arguments;

pub use beta::Beta;
pub use binomial::Binomial;
pub use exponential::Exponential;
pub use gamma::{ChiSquared, Gamma, StudentT};
pub use noncentral::NoncentralChiSquared;
pub use normal::Normal;
pub(crate) use normal::normal_quantiles;
pub use poisson::Poisson;
pub use twister::{RStream, SampleKind, Uniform};

use crate::{Error, Result, simd::Simd};

/// Draws whose parameters vary are made so many at a time, unless they are very few.
const BLOCK: usize = 256;
const FEW: usize = 16;
type Block = [f64; BLOCK];

/// Is told whether a condition holds, and what to say if not.
pub trait Demand: FnMut(bool, Arguments) {}
impl<F: FnMut(bool, Arguments)> Demand for F {}

/// One of R's distributions. One that has a single parameter ignores the second.
pub trait Law: Sized {
    /// States each condition without which R would give NaN, and the complaint if it fails.
    fn check(first: f64, second: f64, demand: &mut impl Demand);

    /// Does the work that depends on the parameters alone, which have passed [`Law::check`].
    fn new(first: f64, second: f64) -> Self;

    fn draw(&self, stream: &mut RStream) -> f64;

    /// The same numbers as one [`Law::draw`] after another.
    #[inline(always)]
    fn fill(&self, stream: &mut RStream, out: &mut [f64]) {
        for cell in out {
            *cell = self.draw(stream);
        }
    }

    /// The same for up to a block of draws, each with its own parameters. Those beyond the length
    /// of `out` mean nothing.
    #[inline(always)]
    fn fill_each(parameters: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
        draw_each::<Self>(parameters, stream, out);
    }
}

#[inline(always)]
fn draw_each<L: Law>([firsts, seconds]: [&Block; 2], stream: &mut RStream, out: &mut [f64]) {
    for ((cell, &first), &second) in out.iter_mut().zip(firsts).zip(seconds) {
        *cell = L::new(first, second).draw(stream);
    }
}

/// How many of the first `n` places pass a test.
#[inline(always)]
fn count_where(n: usize, test: impl Fn(usize) -> bool) -> usize {
    let mut count = 0;
    for i in 0..n.min(BLOCK) {
        count += usize::from(test(i));
    }
    count
}

/// Two vectors of parameters, neither empty, which R recycles to the number of draws.
#[derive(Clone, Copy)]
pub struct Recycled<'a>(pub &'a [f64], pub &'a [f64]);

impl Recycled<'_> {
    fn pairs(&self) -> impl Iterator<Item = (f64, f64)> {
        self.0.iter().copied().cycle().zip(self.1.iter().copied().cycle())
    }

    fn is_constant(&self) -> bool {
        self.0.len() == 1 && self.1.len() == 1
    }

    /// Checks the parameters of the first `n` draws.
    pub fn check<L: Law>(&self, n: usize) -> Result<()> {
        let mut are_valid = true;
        Simd::best().vectorise(
            #[inline(always)]
            || self.check_each::<L>(n, &mut |holds: bool, _: Arguments| are_valid &= holds),
        );
        if are_valid {
            return Ok(());
        }
        let mut first = None;
        self.check_each::<L>(n, &mut |holds: bool, complaint: Arguments| {
            if !holds && first.is_none() {
                first = Some(complaint.to_string());
            }
        });
        Err(Error::Invalid(first.unwrap_or_default()))
    }

    #[inline(always)]
    fn check_each<L: Law>(&self, n: usize, demand: &mut impl Demand) {
        match (&self.0[..n.min(self.0.len())], &self.1[..n.min(self.1.len())]) {
            (all, &[second]) => {
                for &first in all {
                    L::check(first, second, demand);
                }
            }
            (&[first], all) => {
                for &second in all {
                    L::check(first, second, demand);
                }
            }
            (firsts, seconds) if firsts.len() == seconds.len() => {
                for (&first, &second) in firsts.iter().zip(seconds) {
                    L::check(first, second, demand);
                }
            }
            (firsts, seconds) => {
                let period = firsts.len().saturating_mul(seconds.len());
                self.pairs().take(n.min(period)).for_each(|(a, b)| L::check(a, b, demand));
            }
        }
    }

    /// As [`Self::fill`], for a law of whole numbers.
    pub fn fill_counts<L: Law>(&self, stream: &mut RStream, start: usize, out: &mut [i64]) {
        self.fill::<L>(stream, start, bytemuck::cast_slice_mut(out));
        // Adding this leaves a count in the low bits.
        const SHIFT: f64 = (1_u64 << 52) as f64;
        for cell in out {
            *cell = ((f64::from_bits(*cell as u64) + SHIFT).to_bits() - SHIFT.to_bits()) as i64;
        }
    }

    /// Fills `out` with the draws whose numbers begin at `start`.
    pub fn fill<L: Law>(&self, stream: &mut RStream, start: usize, out: &mut [f64]) {
        if self.is_constant() {
            let law = L::new(self.0[0], self.1[0]);
            return Simd::best().vectorise(
                #[inline(always)]
                || law.fill(stream, out),
            );
        }
        let (mut firsts, mut seconds) = ([1.0; BLOCK], [1.0; BLOCK]);
        for (i, block) in out.chunks_mut(BLOCK).enumerate() {
            recycle(self.0, start + i * BLOCK, &mut firsts[..block.len()]);
            recycle(self.1, start + i * BLOCK, &mut seconds[..block.len()]);
            Simd::best().vectorise(
                #[inline(always)]
                || match block.len() {
                    ..FEW => draw_each::<L>([&firsts, &seconds], stream, block),
                    _ => L::fill_each([&firsts, &seconds], stream, block),
                },
            );
        }
    }
}

fn recycle(values: &[f64], start: usize, block: &mut [f64]) {
    if let &[only] = values {
        return block.fill(only);
    }
    let (mut start, mut rest) = (start % values.len(), block);
    while !rest.is_empty() {
        let (now, later) = rest.split_at_mut(rest.len().min(values.len() - start));
        now.copy_from_slice(&values[start..][..now.len()]);
        (start, rest) = (0, later);
    }
}

#[inline(always)]
fn check_size(name: &str, value: f64, demand: &mut impl Demand) {
    demand(
        (0.0..f64::INFINITY).contains(&value),
        format_args!("{name} must be finite and not negative, not {value}"),
    );
}

/// The polynomial whose coefficients run from the highest power down.
#[inline(always)]
pub(crate) fn horner<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    coefficients[1..].iter().fold(coefficients[0], |sum, coefficient| sum * x + coefficient)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fills_as_it_draws<L: Law>(first: f64, second: f64) {
        let law = L::new(first, second);
        let (mut one, mut many) = (RStream::new(7), RStream::new(7));
        for length in (0..70).chain([311, 312, 313, 623, 624, 625, 50_000]) {
            let mut filled = vec![0.0; length];
            law.fill(&mut many, &mut filled);
            for value in filled {
                let drawn = law.draw(&mut one);
                assert_eq!(value, drawn, "{first}, {second}");
            }
            assert_eq!(one.uniform(), many.uniform(), "{first}, {second}");
        }
    }

    fn recycles_as_it_draws<L: Law>(firsts: &[f64], seconds: &[f64]) {
        let (given, mut one, mut many) =
            (Recycled(firsts, seconds), RStream::new(7), RStream::new(7));
        for length in (0..3 * BLOCK).chain([100_000]) {
            let mut filled = vec![0.0; length];
            given.fill::<L>(&mut many, length, &mut filled);
            for (value, (first, second)) in filled.into_iter().zip(given.pairs().skip(length)) {
                assert_eq!(value, L::new(first, second).draw(&mut one), "{first}, {second}");
            }
            assert_eq!(one.uniform(), many.uniform());
        }
    }

    #[test]
    fn a_vector_of_parameters_fills_as_it_draws() {
        let mut stream = RStream::new(1);
        let mut units: Vec<f64> = (0..1001).map(|_| stream.uniform()).collect();
        units[..4].copy_from_slice(&[0.0, 1.0, 1e-140, 0.5]);
        for most in [1.0, 9.99, 10.05, 60.0] {
            let sizes: Vec<f64> = units.iter().map(|u| u * most).collect();
            recycles_as_it_draws::<Poisson>(&sizes, &[0.0]);
            recycles_as_it_draws::<Gamma>(&sizes, &[2.0, 1.0, 3.0]);
            recycles_as_it_draws::<Gamma>(&sizes[2..], &[2.0]);
            recycles_as_it_draws::<ChiSquared>(&sizes[2..], &[0.0]);
            recycles_as_it_draws::<StudentT>(&[&sizes[2..], &[f64::INFINITY]].concat(), &[0.0]);
            recycles_as_it_draws::<Uniform>(&[0.0], &sizes);
            recycles_as_it_draws::<Normal>(&units, &sizes);
            recycles_as_it_draws::<Beta>(&sizes, &[most, 2.0, 0.6]);
        }
        for sizes in [&[1.0][..], &[3.0, 59.0, 12.0], &[61.0], &[500.0], &[0.0, 5.0, 500.0]] {
            recycles_as_it_draws::<Binomial>(sizes, &units);
        }
        recycles_as_it_draws::<Binomial>(&[2e9, 1e5], &[1e-8, 3e-9, 1e-12]);
    }

    #[test]
    fn parameters_of_every_size_fill_as_they_draw() {
        let mut stream = RStream::new(2);
        let mut spread = |low: f64, high: f64, n: usize| -> Vec<f64> {
            (0..n).map(|_| 10_f64.powf(low + (high - low) * stream.uniform())).collect()
        };
        for (low, high) in [(-9.0, 0.0), (-1.0, 2.0), (0.0, 9.0)] {
            let (firsts, seconds) = (spread(low, high, 5003), spread(low, high, 4999));
            recycles_as_it_draws::<Beta>(&firsts, &seconds);
            recycles_as_it_draws::<Gamma>(&firsts, &[1.0]);
            recycles_as_it_draws::<Poisson>(&firsts, &[0.0]);
            let sizes: Vec<_> =
                spread(1.5, high.max(2.5), 5003).iter().map(|n| n.round()).collect();
            recycles_as_it_draws::<Binomial>(&sizes, &spread(-1.0 - high / 2.0, 0.0, 4999));
        }
    }

    #[test]
    fn every_law_fills_as_it_draws() {
        fills_as_it_draws::<Uniform>(-1.0, 3.0);
        fills_as_it_draws::<Normal>(1.0, 2.0);
        fills_as_it_draws::<Exponential>(2.0, 0.0);
        for shape in [0.0, 0.1, 0.9, 1.0, 2.5, 8.0, 300.0] {
            fills_as_it_draws::<Gamma>(shape, 2.0);
            fills_as_it_draws::<StudentT>(2.0 * shape + 0.5, 0.0);
            fills_as_it_draws::<Poisson>(2.0 * shape, 0.0);
            for ncp in [0.0, 0.5, 2.0, 19.9, 20.0, 500.0] {
                fills_as_it_draws::<NoncentralChiSquared>(2.0 * shape, ncp);
            }
            for other in [0.002, 0.3, 1.0, 4.0, 1e7] {
                fills_as_it_draws::<Beta>(shape, other);
            }
        }
        for (size, prob) in [
            (1.0, 0.5),
            (59.0, 0.5),
            (100.0, 0.6),
            (1e6, 0.3),
            (2e9, 0.5),
            (1e9, 4e-8),
            (300.0, 0.5),
            (0.0, 0.2),
        ] {
            fills_as_it_draws::<Binomial>(size, prob);
        }
    }
}
