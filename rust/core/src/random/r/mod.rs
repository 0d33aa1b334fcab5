//! R's random stream: after the same seed, the same numbers as R's default generators.

mod batch;
mod beta;
mod binomial;
mod exponential;
mod gamma;
mod normal;
mod poisson;
mod sample;
mod twister;
mod weighted;
mod wishart;

pub use beta::Beta;
pub use binomial::Binomial;
pub use exponential::Exponential;
pub use gamma::{ChiSquared, Gamma, StudentT};
pub use normal::Normal;
pub use poisson::{NoncentralChiSquared, Poisson};
pub use twister::{RStream, SampleKind, Uniform};

use self::batch::{BLOCK, Block};
use crate::{Result, ensure, simd::Simd};

/// One of R's distributions. One that has a single parameter ignores the second.
pub trait Law: Sized {
    /// Refuses the parameters for which R would give NaN.
    fn check(first: f64, second: f64) -> Result<()>;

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

    /// Makes the first draws of a block, each with its own parameters, and says how many.
    #[inline(always)]
    fn start_block(_parameters: [&Block; 2], _stream: &mut RStream, _out: &mut Block) -> usize {
        0
    }
}

/// Two vectors of parameters, neither empty, which R recycles to the number of draws.
#[derive(Clone, Copy)]
pub struct Recycled<'a>(pub &'a [f64], pub &'a [f64]);

impl Recycled<'_> {
    fn pairs(&self, start: usize) -> impl Iterator<Item = (f64, f64)> {
        let cycle = |values| cycle_from(values, start);
        cycle(self.0).zip(cycle(self.1))
    }

    fn is_constant(&self) -> bool {
        self.0.len() == 1 && self.1.len() == 1
    }

    /// Checks the parameters of the first `n` draws.
    pub fn check<L: Law>(&self, n: usize) -> Result<()> {
        let period = self.0.len().saturating_mul(self.1.len());
        self.pairs(0).take(n.min(period)).try_for_each(|(first, second)| L::check(first, second))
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
        let (blocks, rest) = out.as_chunks_mut();
        let (mut firsts, mut seconds) = ([0.0; BLOCK], [0.0; BLOCK]);
        for (i, block) in blocks.iter_mut().enumerate() {
            recycle(self.0, start + i * BLOCK, &mut firsts);
            recycle(self.1, start + i * BLOCK, &mut seconds);
            Simd::best().vectorise(
                #[inline(always)]
                || {
                    for j in L::start_block([&firsts, &seconds], stream, block)..BLOCK {
                        block[j] = L::new(firsts[j], seconds[j]).draw(stream);
                    }
                },
            );
        }
        for (cell, (first, second)) in rest.iter_mut().zip(self.pairs(start + blocks.len() * BLOCK))
        {
            *cell = L::new(first, second).draw(stream);
        }
    }
}

fn recycle(values: &[f64], start: usize, block: &mut Block) {
    match (values, values[start % values.len()..].first_chunk()) {
        (&[only], _) => block.fill(only),
        (_, Some(next)) => *block = *next,
        _ => {
            block.iter_mut().zip(cycle_from(values, start)).for_each(|(cell, value)| *cell = value)
        }
    }
}

fn cycle_from(values: &[f64], start: usize) -> impl Iterator<Item = f64> {
    let mut next = start % values.len();
    std::iter::repeat_with(move || {
        let value = values[next];
        next = if next + 1 == values.len() { 0 } else { next + 1 };
        value
    })
}

#[inline(always)]
fn check_size(name: &str, value: f64) -> Result<()> {
    ensure!(
        value >= 0.0 && value.is_finite(),
        "{name} must be finite and not negative, not {value}"
    );
    Ok(())
}

/// The polynomial whose coefficients run from the highest power down.
#[inline(always)]
fn horner<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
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
            for (value, (first, second)) in filled.into_iter().zip(given.pairs(length)) {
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
            recycles_as_it_draws::<Beta>(&sizes, &[most, 2.0, 0.6]);
        }
        for sizes in [&[1.0][..], &[3.0, 59.0, 12.0], &[61.0], &[0.0, 5.0, 500.0]] {
            recycles_as_it_draws::<Binomial>(sizes, &units);
        }
        recycles_as_it_draws::<Binomial>(&[2e9, 1e5], &[1e-8, 3e-9, 1e-12]);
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
