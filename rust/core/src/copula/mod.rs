//! Copulas over whole arrays: the Archimedean families, and the laws of the Gaussian and t ones.

mod archimedean;
mod correlation;
mod generator;
mod logs;
pub mod normal;
mod orthant;
mod quadrant;
pub mod student;

pub use archimedean::Function;
pub use correlation::best_correlation;
pub use generator::{Family, Generator};
pub use orthant::Orthant;
pub use quadrant::{Corners, below_two};

/// Work goes a batch of numbers at a time, so that its loops vectorise and stay in the cache.
const BATCH: usize = 128;
type Batch = [f64; BATCH];

/// The batch, or several, that an expression gives for the first `$n` positions, and maybe more.
macro_rules! each {
    ($n:expr, |$i:ident| $value:expr) => {{
        let [only] = $crate::copula::each!($n, 1, |$i| [$value]);
        only
    }};
    ($n:expr, $count:literal, |$i:ident| $values:expr) => {{
        let n: usize = $n;
        $crate::simd::Simd::best().vectorise(
            #[inline(always)]
            || {
                let mut batches = [[0.0; $crate::copula::BATCH]; $count];
                let padded = if n < 3 { n } else { n.next_multiple_of(8) };
                #[allow(clippy::needless_range_loop)]
                for $i in 0..padded.min($crate::copula::BATCH) {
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
fn batch(values: &[f64]) -> Batch {
    let mut batch = [0.5; BATCH];
    batch[..values.len()].copy_from_slice(values);
    batch
}
