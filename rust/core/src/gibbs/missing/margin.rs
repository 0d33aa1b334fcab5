//! One column of a Gaussian copula, of which only the order is known.

use super::truncated::Truncated;
use crate::random::{Rng, below, exponential, normal, uniform};

/// The most pieces in one warp of a column.
const N_PIECES: usize = 8;
const WARP_PASSES: usize = 12;

/// A column's rows, by their rank among its distinct observed values.
pub struct Margin {
    /// The observed rows, from the lowest level to the highest.
    order: Vec<u32>,
    /// Where each level starts in `order`, and where the last ends.
    starts: Vec<usize>,
    pub missing: Vec<u32>,
}

/// A column's latent values, in the order of [`Margin::order`], and their conditional distribution.
pub struct Latent<'a> {
    pub values: &'a mut [f64],
    pub means: &'a [f64],
    pub sd: f64,
}

impl Margin {
    /// From any values in the column's order; NaN is missing.
    pub fn new(values: &[f64]) -> Self {
        let (missing, observed): (Vec<u32>, Vec<u32>) =
            (0..values.len() as u32).partition(|&row| values[row as usize].is_nan());
        let mut cells: Vec<_> = observed.iter().map(|&row| (values[row as usize], row)).collect();
        cells.sort_by(|a, b| a.0.total_cmp(&b.0));
        let order: Vec<u32> = cells.iter().map(|cell| cell.1).collect();
        let firsts = (0..order.len()).filter(|&k| k == 0 || cells[k].0 != cells[k - 1].0);
        let starts = firsts.chain([order.len()]).collect();
        Self { order, starts, missing }
    }

    pub fn order(&self) -> &[u32] {
        &self.order
    }

    pub fn n_levels(&self) -> usize {
        self.starts.len() - 1
    }

    fn level<'a>(&self, values: &'a [f64], level: usize) -> &'a [f64] {
        &values[self.starts[level]..self.starts[level + 1]]
    }

    /// Standard normals in the column's order, shuffled within each level.
    pub fn start(&self, rng: &mut Rng) -> Vec<f64> {
        let mut values: Vec<f64> = self.order.iter().map(|_| normal(rng)).collect();
        values.sort_unstable_by(f64::total_cmp);
        for level in self.starts.windows(2) {
            for k in level[0] + 1..level[1] {
                values.swap(k, level[0] + below(rng, k + 1 - level[0]));
            }
        }
        values
    }

    /// The latent values that part each level from the next.
    pub fn cuts(&self, values: &[f64]) -> Vec<f64> {
        let between =
            |k| highest(self.level(values, k - 1)).midpoint(lowest(self.level(values, k)));
        (1..self.n_levels()).map(between).collect()
    }

    /// Draws each latent value between those of the levels below and above (Hoff 2007).
    pub fn update_within_levels(&self, rng: &mut Rng, latent: &mut Latent) {
        let (mut low, law) = (f64::NEG_INFINITY, Truncated::new(latent.sd));
        if self.n_levels() == self.order.len() {
            for (k, &mean) in latent.means.iter().enumerate() {
                let high = latent.values.get(k + 1).copied().unwrap_or(f64::INFINITY);
                low = law.between(rng, mean, low, high);
                latent.values[k] = low;
            }
            return;
        }
        for level in 0..self.n_levels() {
            let high = match level + 1 < self.n_levels() {
                true => lowest(self.level(latent.values, level + 1)),
                false => f64::INFINITY,
            };
            for k in self.starts[level]..self.starts[level + 1] {
                latent.values[k] = law.between(rng, latent.means[k], low, high);
            }
            low = highest(self.level(latent.values, level));
        }
    }

    /// Stretches the column by a random increasing, piecewise linear map.
    ///
    /// One value at a time, a cut between levels moves about 1/n a sweep, against a posterior
    /// spread of 1/√n. Here some values act as knots, each other value keeps its relative place
    /// between two knots, and the knots take Metropolis steps under the density that this implies.
    pub fn warp(&self, rng: &mut Rng, latent: &mut Latent) {
        let mut knots = vec![lowest(self.level(latent.values, 0))];
        let mut pieces = Vec::new();
        let mut first = 0;
        for end in self.piece_ends(rng) {
            let range = first..self.starts[end];
            let span = (knots[pieces.len()], highest(self.level(latent.values, end - 1)));
            let n_knots = 1 + usize::from(first == 0);
            if range.len() >= n_knots && span.0 < span.1 {
                pieces.push(Piece::new(latent, range.clone(), span, n_knots));
                knots.push(span.1);
                first = range.end;
            }
        }
        if first == latent.values.len() {
            move_knots(rng, &mut knots, &pieces, latent.sd);
            for (piece, span) in pieces.iter().zip(knots.windows(2)) {
                piece.stretch(latent.values, (span[0], span[1]));
            }
        }
    }

    /// The level before which each piece ends. The choice does not depend on the latent values.
    fn piece_ends(&self, rng: &mut Rng) -> Vec<usize> {
        let n_levels = self.n_levels();
        if n_levels <= N_PIECES {
            return (1..=n_levels).collect();
        }
        // Arcsine spacing puts more knots in the tails, where the values are sparse.
        let mut ends: Vec<usize> = (1..N_PIECES)
            .map(|_| (std::f64::consts::FRAC_PI_2 * uniform(rng)).sin().powi(2))
            .map(|fraction| 1 + (fraction * (n_levels - 1) as f64) as usize)
            .chain([n_levels])
            .collect();
        ends.sort_unstable();
        ends.dedup();
        ends
    }
}

/// The values between two knots a < b. Each is (1 - f) a + f b, for a fixed fraction f.
struct Piece {
    range: std::ops::Range<usize>,
    span: (f64, f64),
    /// The number of values that are not themselves knots.
    n_inside: f64,
    /// The sums of (1 - f)², f (1 - f) and f².
    squares: [f64; 3],
    /// The sums of (1 - f) m and f m, where m is a value's conditional mean.
    pulls: [f64; 2],
}

impl Piece {
    fn new(
        latent: &Latent,
        range: std::ops::Range<usize>,
        span: (f64, f64),
        n_knots: usize,
    ) -> Self {
        let (mut squares, mut pulls) = ([0.0; 3], [0.0; 2]);
        let inverse_length = (span.1 - span.0).recip();
        for (value, mean) in latent.values[range.clone()].iter().zip(&latent.means[range.clone()]) {
            let f = (value - span.0) * inverse_length;
            let g = 1.0 - f;
            squares = [squares[0] + g * g, squares[1] + f * g, squares[2] + f * f];
            pulls = [pulls[0] + g * mean, pulls[1] + f * mean];
        }
        Self { n_inside: (range.len() - n_knots) as f64, range, span, squares, pulls }
    }

    /// The rise in the log density as the knots move from one pair to another.
    fn gain(&self, from: (f64, f64), to: (f64, f64), precision: f64) -> f64 {
        if to.0 >= to.1 {
            return f64::NEG_INFINITY;
        }
        let [aa, ab, bb] = self.squares;
        let fit = |(a, b): (f64, f64)| {
            self.pulls[0] * a + self.pulls[1] * b - 0.5 * (aa * a * a + bb * b * b) - ab * a * b
        };
        self.n_inside * ((to.1 - to.0) / (from.1 - from.0)).ln() + precision * (fit(to) - fit(from))
    }

    fn stretch(&self, values: &mut [f64], (a, b): (f64, f64)) {
        let factor = (b - a) / (self.span.1 - self.span.0);
        for value in &mut values[self.range.clone()] {
            *value = (a + (*value - self.span.0) * factor).min(b);
        }
    }
}

fn move_knots(rng: &mut Rng, knots: &mut [f64], pieces: &[Piece], sd: f64) {
    let precision = sd.powi(-2);
    // Every other knot in turn: no step then waits for the one before it.
    let turns = (0..knots.len()).step_by(2).chain((1..knots.len()).step_by(2));
    for k in turns.cycle().take(WARP_PASSES * knots.len()) {
        let (before, after) = (k.checked_sub(1).map(|i| &pieces[i]), pieces.get(k));
        let gain = |t: f64| {
            let left = |p: &Piece| p.gain((knots[k - 1], knots[k]), (knots[k - 1], t), precision);
            let right = |p: &Piece| p.gain((knots[k], knots[k + 1]), (t, knots[k + 1]), precision);
            before.map_or(0.0, left) + after.map_or(0.0, right)
        };
        // The step is sized from the other knots alone, so that the proposal is symmetric.
        let count: f64 = before.iter().chain(&after).map(|piece| piece.n_inside + 1.0).sum();
        let room = match (before, after) {
            (Some(_), Some(_)) => (0.5 * (knots[k + 1] - knots[k - 1])).min(sd),
            _ => sd,
        };
        let proposal = knots[k] + 2.0 * room / count.sqrt() * normal(rng);
        if -gain(proposal) < exponential(rng) {
            knots[k] = proposal;
        }
    }
}

fn lowest(values: &[f64]) -> f64 {
    values.iter().fold(f64::INFINITY, |least, &v| if v < least { v } else { least })
}

fn highest(values: &[f64]) -> f64 {
    values.iter().fold(f64::NEG_INFINITY, |most, &v| if v > most { v } else { most })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    /// Sorted standard normals are an exact draw when every conditional mean is 0. Warps alone
    /// must leave each order statistic's mean where it was.
    #[test]
    fn warps_keep_the_distribution() {
        const REPEATS: usize = 4000;
        let rng = &mut stream(3, 0);
        for ties in [1, 4] {
            let ranks: Vec<f64> = (0..12).map(|k| f64::from(k / ties)).collect();
            let margin = Margin::new(&ranks);
            let (mut shifts, mut squares) = ([0.0; 12], [0.0; 12]);
            for _ in 0..REPEATS {
                let before = margin.start(rng);
                let mut after = before.clone();
                for _ in 0..3 {
                    margin
                        .warp(rng, &mut Latent { values: &mut after, means: &[0.0; 12], sd: 1.0 });
                }
                assert!(margin.cuts(&after).is_sorted());
                for k in 0..12 {
                    shifts[k] += after[k] - before[k];
                    squares[k] += (after[k] - before[k]).powi(2);
                }
            }
            for (shift, square) in shifts.iter().zip(squares) {
                assert!(square / REPEATS as f64 > 0.05, "the warp hardly moves");
                assert!(shift.abs() < 4.0 * square.sqrt(), "a shift of {shift} with {ties} ties");
            }
        }
    }
}
