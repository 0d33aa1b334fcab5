//! Exponential draws by Ahrens and Dieter's algorithm SA (1972).

use std::{f64::consts::LN_2, hint::select_unpredictable};

use super::{Demand, Law, RStream, twister::unit};

/// Multiples of ln 2, each rounded as a running sum.
const HALVINGS: [f64; 33] = {
    let (mut sums, mut k) = ([0.0; 33], 1);
    while k < sums.len() {
        sums[k] = sums[k - 1] + LN_2;
        k += 1;
    }
    sums
};

/// Partial sums of (ln 2)^k / k!, from k = 1. The last stands for their limit.
const SERIES: [f64; 16] = {
    let (mut sums, mut term, mut k) = ([LN_2; 16], LN_2, 1);
    while k < sums.len() {
        term *= LN_2 / (k + 1) as f64;
        sums[k] = sums[k - 1] + term;
        k += 1;
    }
    sums[15] = 1.0;
    sums
};

/// The most words that a draw takes.
pub const MAX_WORDS: usize = 1 + SERIES.len();

/// The draw with rate 1 that starts at these words, and how many it takes. Nearly all take at most
/// five, and are found without a branch.
#[inline(always)]
pub fn exponential_at(words: &[u32; MAX_WORDS]) -> (f64, usize) {
    let zeros = words[0].saturating_sub(1).leading_zeros();
    let whole = HALVINGS[zeros as usize];
    let u = unit(words[0]) * (2_i64 << zeros) as f64 - 1.0;
    // The same fraction in whole numbers, which are compared sooner.
    let fraction = (u64::from(words[0]) << (zeros + 1)).wrapping_sub(1 << 32);
    let exceeds = |term: usize| fraction > (SERIES[term] * 4_294_967_296.0) as u64;
    if exceeds(3) {
        return by_any_terms(words, whole, u);
    }
    let word_if = |term: usize| select_unpredictable(exceeds(term), words[term + 2], u32::MAX);
    let least = words[1].min(words[2]).min(word_if(1)).min(word_if(2));
    let part = select_unpredictable(exceeds(0), (unit(least) * LN_2).to_bits(), u.to_bits());
    let n_used =
        1 + 2 * usize::from(exceeds(0)) + usize::from(exceeds(1)) + usize::from(exceeds(2));
    (whole + f64::from_bits(part), n_used)
}

/// As [`exponential_at`], for any fraction `u`.
#[cold]
fn by_any_terms(words: &[u32; MAX_WORDS], whole: f64, u: f64) -> (f64, usize) {
    if u <= LN_2 {
        return (whole + u, 1);
    }
    let n_terms = 1 + SERIES.iter().take_while(|&&bound| u > bound).count();
    let least = words[1..=n_terms].iter().fold(u32::MAX, |least, &word| least.min(word));
    (whole + unit(least) * LN_2, 1 + n_terms)
}

impl RStream {
    /// A draw with rate 1.
    #[inline(always)]
    pub fn exponential(&mut self) -> f64 {
        let (value, n_used) = exponential_at(self.ahead().first_chunk().expect("a turn is longer"));
        self.skip(n_used);
        value
    }
}

pub struct Exponential {
    scale: f64,
}

impl Law for Exponential {
    #[inline(always)]
    fn check(rate: f64, _: f64, demand: &mut impl Demand) {
        demand(rate > 0.0, format_args!("rate must be positive, not {rate}"));
    }

    fn new(rate: f64, _: f64) -> Self {
        Self { scale: 1.0 / rate }
    }

    #[inline(always)]
    fn draw(&self, stream: &mut RStream) -> f64 {
        if self.scale == 0.0 { 0.0 } else { self.scale * stream.exponential() }
    }
}
