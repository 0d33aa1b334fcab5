//! Copulas over whole arrays: the Archimedean, Gaussian and t families, and their simplest fits.

mod archimedean;
pub mod columns;
mod correlation;
mod draws;
mod elliptical;
mod generator;
mod law;
mod logs;
pub mod measures;
pub mod normal;
mod orthant;
mod points;
mod quadrant;
pub mod search;
mod student;
mod taylor;

pub use correlation::best_correlation;
pub use draws::elliptical_draws;
pub use elliptical::Elliptical;
pub use generator::{Family, Generator};
pub use law::Law;
pub use orthant::Orthant;
pub use points::{Copula, Function};
pub use quadrant::{Corners, below_two};
pub use student::Student;

use crate::simd::Simd;

/// Work goes a batch of numbers at a time, so that its loops vectorise and stay in the cache.
/// The same code takes a lone point as a batch of one, which stays in registers.
const BATCH: usize = 128;
type Batch<const N: usize> = [f64; N];
/// A batch for each variable.
type Batches<const N: usize> = smallvec::SmallVec<[Batch<N>; 2]>;

#[inline(always)]
fn vectorised<const N: usize, T>(work: impl FnOnce() -> T) -> T {
    if N == 1 { work() } else { Simd::best().vectorise(work) }
}

/// The batch of `N`, or several, that an expression gives for the first `$n` positions or more.
macro_rules! each {
    ($n:expr, |$i:ident| $value:expr) => {{
        let [only] = $crate::copula::each!($n, 1, |$i| [$value]);
        only
    }};
    ($n:expr, $count:literal, |$i:ident| $values:expr) => {{
        let n: usize = $n;
        $crate::copula::vectorised::<N, _>(
            #[inline(always)]
            || {
                let mut batches = [[0.0; N]; $count];
                #[allow(clippy::needless_range_loop)]
                for $i in 0..if N <= 8 { N } else { n.next_multiple_of(8).min(N) } {
                    let values: [f64; $count] = $values;
                    for k in 0..$count {
                        batches[k][$i] = values[k];
                    }
                }
                batches
            },
        )
    }};
}
use each;

/// A batch that starts with these values.
#[inline(always)]
fn batch<const N: usize>(values: &[f64]) -> Batch<N> {
    values.first_chunk().copied().unwrap_or_else(|| {
        let mut batch = [0.5; N];
        batch[..values.len()].copy_from_slice(values);
        batch
    })
}

/// The sum of the batches, each times its weight.
#[inline(always)]
fn combination<const N: usize>(weights: &[f64], batches: &[Batch<N>]) -> Batch<N> {
    vectorised::<N, _>(
        #[inline(always)]
        || {
            let mut sums = [0.0; N];
            for (&weight, batch) in weights.iter().zip(batches) {
                crate::dense::add_scaled(&mut sums, weight, batch);
            }
            sums
        },
    )
}

/// For at most a batch of values.
fn sum(values: &[f64]) -> f64 {
    crate::dense::column_dot(values, &[1.0; BATCH][..values.len()], None)
}
