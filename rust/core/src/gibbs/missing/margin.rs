//! One column of a Gaussian copula, of which only the order is known.

use smallvec::SmallVec;

use super::{
    slices::{BLOCK, Slices, greater, lesser},
    uniforms::Uniforms,
    warp::{Piece, warp},
};
use crate::{
    Result,
    random::{Rng, below, normal, uniform},
    run::Control,
    sort::Sorter,
};

/// The most pieces in one warp of a column.
const N_PIECES: usize = 8;

/// A column's rows, by their rank among its distinct observed values.
pub struct Margin {
    /// The observed rows, from the lowest level to the highest.
    pub order: Vec<u32>,
    /// Where each level starts in `order`, and where the last ends.
    starts: Vec<u32>,
    pub missing: Vec<u32>,
    /// Each row's place in `order` and then `missing`. Reading at random beats writing so.
    pub places: Vec<u32>,
}

/// A column's latent values, in the order of [`Margin::order`], and their conditional distribution.
pub struct Latent<'a> {
    pub values: &'a mut [f64],
    pub means: &'a [f64],
    pub sd: f64,
}

impl Margin {
    /// From any values in the column's order; NaN is missing.
    pub fn new(values: &[f64], control: &Control) -> Result<Self> {
        let missing = (0..values.len() as u32).filter(|&row| values[row as usize].is_nan());
        let mut sorter = Sorter::default();
        let cells = sorter.sort(values, control)?;
        let firsts = (0..cells.len()).filter(|&k| k == 0 || !cells[k].ties_with(&cells[k - 1]));
        let starts = firsts.chain([cells.len()]).map(|k| k as u32).collect();
        let order: Vec<u32> = cells.iter().map(|cell| cell.row).collect();
        let (missing, mut places): (Vec<u32>, _) = (missing.collect(), vec![0; values.len()]);
        order.iter().chain(&missing).zip(0..).for_each(|(&row, k)| places[row as usize] = k);
        Ok(Self { order, starts, missing, places })
    }

    pub fn n_levels(&self) -> usize {
        self.starts.len() - 1
    }

    fn is_untied(&self) -> bool {
        self.n_levels() == self.order.len()
    }

    /// Past the last level there are no values.
    #[inline(always)]
    fn level<'a>(&self, values: &'a [f64], level: usize) -> &'a [f64] {
        let end = self.starts.get(level + 1).map_or(values.len(), |&end| end as usize);
        &values[self.starts[level] as usize..end]
    }

    /// Standard normals in the column's order, shuffled within each level.
    pub fn start(&self, rng: &mut Rng, control: &Control) -> Result<Vec<f64>> {
        let mut values: Vec<f64> = self.order.iter().map(|_| normal(rng)).collect();
        let mut sorter = Sorter::default();
        let sorted = sorter.sort(&values, control)?;
        values = sorted.iter().map(|cell| values[cell.row as usize]).collect();
        for level in self.starts.windows(2) {
            let level = &mut values[level[0] as usize..level[1] as usize];
            (1..level.len()).for_each(|k| level.swap(k, below(rng, k + 1)));
        }
        Ok(values)
    }

    /// Lists the latent values that part each level from the next.
    #[inline(always)]
    pub fn cuts(&self, values: &[f64], cuts: &mut Vec<f64>) {
        cuts.clear();
        if self.is_untied() {
            cuts.extend(values.iter().zip(&values[1..]).map(|(low, high)| 0.5 * (low + high)));
        } else {
            let sum = |k| highest(self.level(values, k - 1)) + lowest(self.level(values, k));
            cuts.extend((1..self.n_levels()).map(|k| 0.5 * sum(k)));
        }
    }

    /// Moves each latent value between those of the levels below and above (Hoff 2007).
    #[inline(always)]
    pub fn update_within_levels(
        &self,
        uniforms: &mut Uniforms,
        slices: &mut Slices,
        latent: &mut Latent,
    ) {
        let Latent { values, means, sd } = latent;
        let (mut next, mut end) = (0, 0);
        let (mut low, mut high, mut top) = (0.0, 0.0, f64::NEG_INFINITY);
        for first in (0..values.len()).step_by(BLOCK) {
            let block = first..values.len().min(first + BLOCK);
            slices.draw(uniforms, &values[block.clone()], &means[block.clone()], *sd);
            if self.is_untied() {
                update_untied(slices, values, block);
                continue;
            }
            for k in block {
                if k == end {
                    next += 1;
                    (low, high) = (top, lowest(self.level(values, next)));
                    (end, top) = (self.starts[next] as usize, f64::NEG_INFINITY);
                }
                values[k] = slices.next(k % BLOCK, values[k], low, high);
                top = greater(top, values[k]);
            }
        }
    }

    /// Stretches the column between knots, which are its lowest value and some levels' highest.
    #[inline(always)]
    pub fn warp(&self, rng: &mut Rng, uniforms: &mut Uniforms, latent: &mut Latent) {
        let mut pieces = SmallVec::<[Piece; N_PIECES]>::new();
        let (mut first, mut knot) = (0, lowest(self.level(latent.values, 0)));
        for piece in 1..=N_PIECES.min(self.n_levels()) {
            let end = self.piece_end(rng, piece);
            let range = first..self.starts[end] as usize;
            let span = (knot, highest(self.level(latent.values, end - 1)));
            let n_knots = 1 + usize::from(first == 0);
            if range.len() >= n_knots && span.0 < span.1 {
                pieces.push(Piece::new(latent, range.clone(), span, n_knots));
                (first, knot) = (range.end, span.1);
            }
        }
        if first == latent.values.len() {
            warp(uniforms, &pieces, latent);
        }
    }

    /// The level before which a piece ends. The choice does not depend on the latent values.
    #[inline(always)]
    fn piece_end(&self, rng: &mut Rng, piece: usize) -> usize {
        let n_levels = self.n_levels();
        if n_levels <= N_PIECES {
            return piece;
        }
        // The cubic puts more knots in the tails, where the values are sparse.
        let even = lesser(((piece - 1) as f64 + uniform(rng)) / (N_PIECES - 1) as f64, 1.0);
        1 + (even * even * (3.0 - 2.0 * even) * (n_levels - 1) as f64) as usize
    }
}

/// Every other value in turn: no step then waits for the one before it.
#[inline(always)]
fn update_untied(slices: &Slices, values: &mut [f64], block: std::ops::Range<usize>) {
    const HALF: usize = BLOCK / 2;
    let (count, mut window) = (block.len(), [0.0; BLOCK + 4]);
    window[0] = values.get(block.start.wrapping_sub(1)).copied().unwrap_or(f64::NEG_INFINITY);
    window[1..=count].copy_from_slice(&values[block.clone()]);
    window[count + 1] = values.get(block.end).copied().unwrap_or(f64::INFINITY);
    let (mut evens, mut odds) = ([0.0; HALF + 1], [0.0; HALF]);
    for i in 0..count.div_ceil(2).min(HALF) {
        evens[i] = slices.next(2 * i, window[2 * i + 1], window[2 * i], window[2 * i + 2]);
    }
    evens[count.div_ceil(2)] = window[count + 1];
    for i in 0..(count / 2).min(HALF) {
        odds[i] = slices.next(2 * i + 1, window[2 * i + 2], evens[i], evens[i + 1]);
    }
    let (pairs, last) = values[block].as_chunks_mut::<2>();
    for (pair, (&even, &odd)) in pairs.iter_mut().zip(evens.iter().zip(&odds)) {
        *pair = [even, odd];
    }
    last.fill(evens[count / 2]);
}

#[inline(always)]
fn lowest(values: &[f64]) -> f64 {
    values.iter().fold(f64::INFINITY, |least, &value| lesser(value, least))
}

#[inline(always)]
fn highest(values: &[f64]) -> f64 {
    values.iter().fold(f64::NEG_INFINITY, |most, &value| greater(value, most))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::stream;

    /// Sorted standard normals are an exact draw when every conditional mean is 0, so a move must
    /// leave the mean of each value, and of its square, where it was.
    fn keeps_the_distribution(
        n: usize,
        ties: usize,
        least: f64,
        mut step: impl FnMut(&Margin, &mut Latent),
    ) {
        const REPEATS: usize = 3000;
        let (rng, control) = (&mut stream(3, 0), &Control::new(1));
        let ranks: Vec<f64> = (0..n).map(|k| (k / ties) as f64).collect();
        let (margin, means) = (Margin::new(&ranks, control).unwrap(), vec![0.0; n]);
        let mut sums = vec![(0.0, 0.0); 2 * n];
        for _ in 0..REPEATS {
            let before = margin.start(rng, control).unwrap();
            let mut after = before.clone();
            (0..3).for_each(|_| {
                step(&margin, &mut Latent { values: &mut after, means: &means, sd: 1.0 })
            });
            let level = |k| margin.level(&after, k);
            assert!((1..margin.n_levels()).all(|k| highest(level(k - 1)) <= lowest(level(k))));
            let shifts = after.iter().zip(before).flat_map(|(a, b)| [a - b, a * a - b * b]);
            for (sum, shift) in sums.iter_mut().zip(shifts) {
                *sum = (sum.0 + shift, sum.1 + shift * shift);
            }
        }
        assert!(
            sums.iter().step_by(2).all(|sum| sum.1 / REPEATS as f64 > least),
            "it hardly moves"
        );
        for (shift, square) in sums {
            assert!(
                shift.abs() < 4.5 * square.sqrt(),
                "a shift of {shift} in {n} with {ties} ties"
            );
        }
    }

    #[test]
    fn warps_keep_the_distribution() {
        let rng = &mut stream(4, 0);
        let uniforms = &mut Uniforms::new(rng);
        for (n, ties, least) in [(12, 1, 0.05), (12, 4, 0.05), (90, 1, 0.005), (90, 3, 0.005)] {
            keeps_the_distribution(n, ties, least, |margin, it| margin.warp(rng, uniforms, it));
        }
    }

    #[test]
    fn steps_within_levels_keep_the_distribution() {
        let (uniforms, slices) = (&mut Uniforms::new(&mut stream(5, 0)), &mut Slices::new());
        for (n, ties) in [(2, 1), (3, 1), (12, 4), (BLOCK, 1), (BLOCK + 1, 1), (BLOCK + 9, 100)] {
            let step = |margin: &Margin, it: &mut Latent| {
                margin.update_within_levels(uniforms, slices, it)
            };
            keeps_the_distribution(n, ties, 1e-5, step);
        }
    }
}
