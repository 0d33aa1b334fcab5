//! What a grower sums over rows.

use std::ops::{Add, Sub};

/// The default is the sum over no rows.
pub trait Sums: Copy + Default + Add<Output = Self> {
    type Count: Copy + Default + PartialOrd + Sub<Output = Self::Count>;

    /// The number of rows.
    fn count(&self) -> Self::Count;

    #[inline(always)]
    fn holds_rows(&self) -> bool {
        self.count() > Self::Count::default()
    }
}

/// `N` sums of the caller's choosing, which add in one instruction. The first counts the rows.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Moments<const N: usize, T = f64>(pub [T; N]);

impl<const N: usize, T: Copy + Default> Default for Moments<N, T> {
    #[inline(always)]
    fn default() -> Self {
        Self([T::default(); N])
    }
}

impl<const N: usize, T: Copy + Add<Output = T>> Add for Moments<N, T> {
    type Output = Self;

    #[inline(always)]
    fn add(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(sum, other)| *sum = *sum + other);
        self
    }
}

impl<const N: usize, T: Copy + Sub<Output = T>> Sub for Moments<N, T> {
    type Output = Self;

    #[inline(always)]
    fn sub(mut self, other: Self) -> Self {
        self.0.iter_mut().zip(other.0).for_each(|(sum, other)| *sum = *sum - other);
        self
    }
}

impl<const N: usize, T> Sums for Moments<N, T>
where
    T: Copy + Default + PartialOrd + Add<Output = T> + Sub<Output = T>,
{
    type Count = T;

    #[inline(always)]
    fn count(&self) -> T {
        self.0[0]
    }
}

/// The sum of a function of the values, in lanes so that it vectorises.
#[inline(always)]
pub(crate) fn sum_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (blocks, tail) = values.as_chunks::<16>();
    let lanes = blocks
        .iter()
        .fold([0.0; 16], |sums, block| std::array::from_fn(|i| sums[i] + term(block[i])));
    lanes.iter().sum::<f64>() + tail.iter().map(|&value| term(value)).sum::<f64>()
}
