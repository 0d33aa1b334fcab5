//! Vector kernels over rows, chosen at run time.
//!
//! A set of rows is a bit mask, so work on a leaf is masked arithmetic on whole columns, with no
//! row lists and no gathers. Each kernel is written once over [`lanes::Lanes`] and adds in a fixed
//! order, so every path gives the same bits.

mod blocks;
mod lanes;
mod masks;
mod math;
mod network;
mod pages;
mod screen;
mod split;
mod stream;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::sync::OnceLock;

pub use blocks::Blocks;
pub use masks::{Mask, Masks};
pub use math::{exp, fine_exp, fine_exp_m1, fine_ln, fine_ln_1p, fine_ln_near, ln, rough_ln};
pub use network::Network;
pub use pages::HugePages;
pub use screen::Screen;
pub use split::Halves;
pub use stream::{Add, Multiply, Operation};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub enum Simd {
    /// Plain loops, which the compiler vectorises for its target: the oracle for the others.
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(pulp::x86::V3),
    #[cfg(target_arch = "x86_64")]
    Avx512(pulp::x86::V4),
}

/// Evaluates `$body` compiled for the instruction set, with `$lanes` as its [`lanes::Lanes`].
macro_rules! dispatch {
    ($simd:expr, |$lanes:pat_param| $body:expr) => {
        match $simd {
            Simd::Portable => {
                let $lanes = $crate::simd::lanes::Portable;
                $body
            }
            #[cfg(target_arch = "x86_64")]
            Simd::Avx2(token @ $lanes) => token.vectorize(
                #[inline(always)]
                || $body,
            ),
            #[cfg(target_arch = "x86_64")]
            Simd::Avx512(token @ $lanes) => token.vectorize(
                #[inline(always)]
                || $body,
            ),
        }
    };
}
use dispatch;

impl Simd {
    /// Every instruction set that this processor has, slowest first.
    pub fn available() -> Vec<Self> {
        let found = [
            Some(Self::Portable),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V3::try_new().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            pulp::x86::V4::try_new().map(Self::Avx512),
        ];
        found.into_iter().flatten().collect()
    }

    /// The set that the variable `COVARY_SIMD` names, if it is available; otherwise the fastest.
    pub fn best() -> Self {
        static BEST: OnceLock<Simd> = OnceLock::new();
        *BEST.get_or_init(|| {
            let (wanted, all) =
                (std::env::var("COVARY_SIMD").unwrap_or_default(), Self::available());
            *all.iter().find(|simd| simd.name() == wanted).unwrap_or(&all[all.len() - 1])
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
        }
    }

    /// Runs plain loops compiled for this set. Mark the closure `#[inline(always)]`.
    #[inline]
    pub fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        dispatch!(self, |_lanes| work())
    }
}
