//! Arithmetic on slices, for loops in which a matrix library's allocations would dominate.

mod columns;
pub mod square;

pub use columns::{add_combination, cross_products};

#[inline(always)]
pub fn dot<'a>(a: &[f64], b: impl IntoIterator<Item = &'a f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[inline(always)]
pub fn add_scaled(target: &mut [f64], scale: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(t, s)| *t += scale * s);
}

/// The sum of `a * b * weights` over long columns, in lanes so that it vectorises.
pub fn column_dot(a: &[f64], b: &[f64], weights: Option<&[f64]>) -> f64 {
    const LANES: usize = 16;
    let whole = a.len() - a.len() % LANES;
    let (mut sums, pairs) =
        ([0.0; LANES], a.as_chunks::<LANES>().0.iter().zip(b.as_chunks::<LANES>().0));
    crate::simd::Simd::best().vectorise(
        #[inline(always)]
        || match weights {
            None => pairs.for_each(|(a, b)| (0..LANES).for_each(|i| sums[i] += a[i] * b[i])),
            Some(weights) => pairs
                .zip(weights.as_chunks::<LANES>().0)
                .for_each(|((a, b), w)| (0..LANES).for_each(|i| sums[i] += a[i] * b[i] * w[i])),
        },
    );
    let rest = (whole..a.len()).map(|i| a[i] * b[i] * weights.map_or(1.0, |weights| weights[i]));
    sums.into_iter().chain(rest).sum()
}
