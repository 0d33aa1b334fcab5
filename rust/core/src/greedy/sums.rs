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
