//! Uniform draws in bulk: 32 xoshiro256++ generators (Blackman and Vigna 2021) side by side.
//! The crate's generator gives one number at a time, which would be a third of a copula's sweep.

use std::array::from_fn;

use rand::RngExt;

use crate::random::Rng;

pub const LANES: usize = 32;

pub struct Uniforms([[u64; LANES]; 4]);

impl Uniforms {
    pub fn new(rng: &mut Rng) -> Self {
        Self(from_fn(|_| from_fn(|_| rng.random())))
    }

    /// Draws strictly between 0 and 1.
    #[inline(always)]
    pub fn fill(&mut self, draws: &mut [[f64; LANES]]) {
        let [a, b, c, d] = &mut self.0;
        for draws in draws {
            for i in 0..opaque(LANES) {
                let bits = a[i].wrapping_add(d[i]).rotate_left(23).wrapping_add(a[i]);
                let (third, fourth) = (c[i] ^ a[i], d[i] ^ b[i]);
                (a[i], b[i], c[i], d[i]) =
                    (a[i] ^ fourth, b[i] ^ third, third ^ b[i] << 17, fourth.rotate_left(45));
                draws[i] =
                    f64::from_bits(1_f64.to_bits() | bits >> 12) - (1.0 - f64::EPSILON / 2.0);
            }
        }
    }
}

/// A length that the compiler cannot see keeps a loop whole, which it then vectorises well.
#[inline(always)]
pub fn opaque(length: usize) -> usize {
    std::hint::black_box(length).min(length)
}

#[test]
fn each_lane_is_the_crates_generator() {
    use rand::SeedableRng;
    let mut uniforms = Uniforms::new(&mut crate::random::stream(1, 0));
    let mut plain: [Rng; LANES] =
        from_fn(|i| Rng::from_seed(bytemuck::cast(uniforms.0.map(|words| words[i].to_le_bytes()))));
    let mut draws = [[0.0; LANES]; 9];
    draws.chunks_mut(5).for_each(|part| uniforms.fill(part));
    for (k, draw) in draws.as_flattened().iter().enumerate() {
        assert!((draw - plain[k % LANES].random::<f64>()).abs() < 2e-16);
    }
}
