//! Random streams, and the draws that several samplers need.

mod canonical;
mod draw;
pub mod r;

pub use canonical::{Canonical, triangle};
pub use draw::*;
use rand::SeedableRng;

/// The generator behind every sampler.
pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream of one chain, fold or replicate. It depends on nothing but its arguments.
pub fn stream(seed: u64, index: u64) -> Rng {
    let base = rand::Rng::next_u64(&mut Rng::seed_from_u64(seed));
    Rng::seed_from_u64(base ^ index.wrapping_mul(0xD6E8_FEB8_6659_FD93))
}
