//! A random increasing, piecewise linear map of a latent column.
//!
//! One value at a time, a cut between levels moves about 1/n a sweep, against a posterior spread
//! of 1/√n. Here some values act as knots, each other value keeps its relative place between two
//! knots, and the knots take Metropolis steps under the density that this implies.

use std::{array::from_fn, ops::Range};

use super::{
    margin::Latent,
    slices::lesser,
    uniforms::{Uniforms, opaque},
};
use crate::simd::ln;

const LANES: usize = 8;
const N_PASSES: usize = 8;
/// Stands for the neighbour of an outermost knot.
const FAR: f64 = 1e100;

/// The values between two knots a < b. Each is (1 - f) a + f b, for a fixed fraction f.
#[derive(Clone, Default)]
pub struct Piece {
    range: Range<usize>,
    span: (f64, f64),
    /// The number of values that are not themselves knots.
    n_inside: f64,
    /// The sums of (1 - f)², f (1 - f) and f², over the variance.
    squares: [f64; 3],
    /// The sums of (1 - f) m and f m, over the variance, where m is a value's conditional mean.
    pulls: [f64; 2],
}

impl Piece {
    #[inline(always)]
    pub fn new(latent: &Latent, range: Range<usize>, span: (f64, f64), n_knots: usize) -> Self {
        let (values, last_values) = latent.values[range.clone()].as_chunks::<LANES>();
        let (means, last_means) = latent.means[range.clone()].as_chunks::<LANES>();
        let inverse_length = (span.1 - span.0).recip();
        let terms = |value: f64, mean: f64| {
            let f = (value - span.0) * inverse_length;
            [f, f * f, mean, f * mean]
        };
        let mut lanes = [[0.0; LANES]; 4];
        for (values, means) in values.iter().zip(means) {
            for i in 0..LANES {
                let terms = terms(values[i], means[i]);
                (0..4).for_each(|t| lanes[t][i] += terms[t]);
            }
        }
        // Hidden from the compiler, which would otherwise vectorise across the four sums.
        let lanes = std::hint::black_box(lanes);
        let mut sums: [f64; 4] = from_fn(|t| lanes[t].iter().sum());
        for (&value, &mean) in last_values.iter().zip(last_means) {
            let terms = terms(value, mean);
            (0..4).for_each(|t| sums[t] += terms[t]);
        }
        let (count, precision, [f, ff, m, fm]) = (range.len() as f64, latent.sd.powi(-2), sums);
        let squares = [precision * (count - 2.0 * f + ff), precision * (f - ff), precision * ff];
        let pulls = [precision * (m - fm), precision * fm];
        Self { n_inside: count - n_knots as f64, range, span, squares, pulls }
    }

    #[inline(always)]
    fn stretch(&self, values: &mut [f64], (a, b): (f64, f64)) {
        let factor = (b - a) / (self.span.1 - self.span.0);
        for value in &mut values[self.range.clone()] {
            *value = lesser(a + (*value - self.span.0) * factor, b);
        }
    }
}

/// Every other knot. Given the rest they are independent, so they step together.
#[derive(Default)]
struct Alternate {
    /// The numbers of values inside the pieces before and after each knot.
    counts: [[f64; LANES]; 2],
    /// The weights of the knots before and after in its pull.
    couplings: [[f64; LANES]; 2],
    pull: [f64; LANES],
    precision: [f64; LANES],
    /// The longest step, as a share of the room; 0 where there is no knot.
    stride: [f64; LANES],
}

impl Alternate {
    #[inline(always)]
    fn new(pieces: &[Piece], first: usize) -> Self {
        let (mut knots, none) = (Self::default(), Piece::default());
        for (i, k) in (first..=pieces.len()).step_by(2).enumerate() {
            let [before, after] = [k.wrapping_sub(1), k].map(|k| pieces.get(k).unwrap_or(&none));
            (knots.counts[0][i], knots.counts[1][i]) = (before.n_inside, after.n_inside);
            (knots.couplings[0][i], knots.couplings[1][i]) = (before.squares[1], after.squares[1]);
            knots.pull[i] = before.pulls[1] + after.pulls[0];
            knots.precision[i] = before.squares[2] + after.squares[0];
            knots.stride[i] = 3.5 / ((before.range.len() + after.range.len()) as f64).sqrt();
        }
        knots
    }

    /// One Metropolis step for each knot, between its neighbours in `around`.
    #[inline(always)]
    fn step(&self, knots: &mut [f64], around: &[f64], sd: f64, draws: &[[f64; LANES]]) {
        let (knots, around) = (&mut knots[..LANES], &around[..=LANES]);
        for i in 0..opaque(LANES) {
            let (a, t, b) = (around[i], knots[i], around[i + 1]);
            // The step is sized from the other knots alone, so that the proposal is symmetric.
            let shift = lesser(0.5 * (b - a), sd) * self.stride[i] * (2.0 * draws[0][i] - 1.0);
            let to = t + shift;
            let pull = self.pull[i] - self.couplings[0][i] * a - self.couplings[1][i] * b;
            let gain = self.counts[0][i] * ln((to - a) / (t - a))
                + self.counts[1][i] * ln((b - to) / (b - t))
                + shift * (pull - self.precision[i] * (t + 0.5 * shift));
            knots[i] = if (a < to) & (to < b) & (gain > ln(draws[1][i])) { to } else { t };
        }
    }
}

/// Moves the knots of up to fifteen `pieces`, which cover the column, and the values with them.
#[inline(always)]
pub fn warp(uniforms: &mut Uniforms, pieces: &[Piece], latent: &mut Latent) {
    let mut even = [FAR; LANES + 1];
    let mut odd = even;
    (even[0], odd[0]) = (pieces[0].span.0, -FAR);
    for (k, piece) in (1..).zip(pieces) {
        [&mut even, &mut odd][k % 2][k.div_ceil(2)] = piece.span.1;
    }
    let (evens, odds, mut draws) =
        (Alternate::new(pieces, 0), Alternate::new(pieces, 1), [[0.0; 4 * LANES]]);
    for _ in 0..N_PASSES {
        uniforms.fill(&mut draws);
        let draws = draws[0].as_chunks().0;
        evens.step(&mut even, &odd, latent.sd, &draws[..2]);
        odds.step(&mut odd[1..], &even, latent.sd, &draws[2..]);
    }
    let knot = |k: usize| [&even, &odd][k % 2][k.div_ceil(2)];
    for (k, piece) in pieces.iter().enumerate() {
        piece.stretch(latent.values, (knot(k), knot(k + 1)));
    }
}
