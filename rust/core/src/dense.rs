//! Arithmetic on short slices, for loops in which a matrix library's allocations would dominate.

#[inline(always)]
pub fn dot<'a>(a: &[f64], b: impl IntoIterator<Item = &'a f64>) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[inline(always)]
pub fn add_scaled(target: &mut [f64], scale: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(t, s)| *t += scale * s);
}
