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
        for (cell, (first, second)) in out.iter_mut().zip(self.pairs(start)) {
            *cell = L::new(first, second).draw(stream);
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
