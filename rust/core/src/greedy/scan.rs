//! The walk over a node's candidate cuts.

use std::ops::{Add, Sub};

/// What a grower sums over rows. The default is the sum over no rows.
pub trait Sums: Copy + Default + Add<Output = Self> + Sub<Output = Self> {
    /// The number of rows.
    fn count(&self) -> f64;
}

/// A count of rows, then `N - 1` sums of the caller's choosing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(align(16))]
pub struct Moments<const N: usize>(pub [f64; N]);

impl<const N: usize> Default for Moments<N> {
    fn default() -> Self {
        Self([0.0; N])
    }
}

impl<const N: usize> Add for Moments<N> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] + other.0[i]))
    }
}

impl<const N: usize> Sub for Moments<N> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i] - other.0[i]))
    }
}

impl<const N: usize> Sums for Moments<N> {
    #[inline(always)]
    fn count(&self) -> f64 {
        self.0[0]
    }
}

/// Calls `visit(bin, left, right)` for the cut after each bin that leaves `min_rows` on each side.
///
/// `start` is on the left of every cut, and `total` is the sum of both sides.
#[inline(always)]
pub fn scan<S: Sums>(
    bins: &[S],
    start: S,
    total: S,
    min_rows: usize,
    mut visit: impl FnMut(usize, S, S),
) {
    let fewest = min_rows.max(1) as f64;
    let most = total.count() - fewest;
    let mut left = start;
    for (position, &bin) in bins.iter().enumerate() {
        left = left + bin;
        if left.count() > most {
            break;
        }
        if left.count() >= fewest {
            visit(position, left, total - left);
        }
    }
}
