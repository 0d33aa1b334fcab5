//! Placing many values among a column's thresholds.

use crate::split::MISSING;

const BUCKETS_PER_THRESHOLD: usize = 8;

/// One column's distinct thresholds, in order, with a table that says where to search among them.
pub(super) struct Thresholds {
    /// Then infinities, as far as a search can read.
    sorted: Vec<f64>,
    pub count: usize,
    low: f64,
    scale: f64,
    /// For each bucket of equal width, the number of thresholds in earlier ones.
    starts: Vec<u32>,
    /// Halvings enough for the fullest bucket.
    n_steps: u32,
}

impl Thresholds {
    pub fn new(mut sorted: Vec<f64>) -> Self {
        sorted.dedup();
        let (count, mut finite) = (sorted.len(), sorted.iter().filter(|v| v.is_finite()));
        let (low, high) = (*finite.next().unwrap_or(&0.0), *finite.next_back().unwrap_or(&0.0));
        let starts = vec![0; BUCKETS_PER_THRESHOLD * count + 1];
        let scale = (starts.len() as f64 / (high - low)).abs();
        let mut new = Self { sorted, count, low, scale, starts, n_steps: 0 };
        for position in 0..count {
            let bucket = new.bucket(new.sorted[position]);
            new.starts[bucket] += 1;
        }
        let (mut before, mut fullest) = (0, 0);
        for start in &mut new.starts {
            fullest = fullest.max(*start);
            before += std::mem::replace(start, before);
        }
        new.n_steps = u32::BITS - fullest.leading_zeros();
        new.sorted.resize(count + (1 << new.n_steps), f64::INFINITY);
        new
    }

    /// Never falls as the value rises.
    #[inline(always)]
    fn bucket(&self, value: f64) -> usize {
        // Added to 2^52, a small number is rounded into the last bits; a cast would not vectorise.
        const WHOLE: f64 = (1_u64 << 52) as f64;
        let place = ((value - self.low) * self.scale).max(0.0).min((self.starts.len() - 1) as f64);
        (place + WHOLE).to_bits() as u32 as usize
    }

    /// One more than the number of thresholds under an observed value.
    #[inline(always)]
    pub fn code(&self, value: f64) -> u32 {
        let mut code = [0];
        self.code_all(&[value], &mut code);
        code[0]
    }

    /// The codes of values, which may be missing. They go in step, so that their waits overlap.
    #[inline(always)]
    pub fn code_all(&self, values: &[f64], codes: &mut [u32]) {
        codes.iter_mut().zip(values).for_each(|(code, &value)| *code = self.bucket(value) as u32);
        codes.iter_mut().zip(values).for_each(|(code, _)| *code = self.starts[*code as usize]);
        for step in (0..self.n_steps).rev() {
            let sorted = &self.sorted[(1 << step) - 1..];
            for (below, &value) in codes.iter_mut().zip(values) {
                *below += u32::from(sorted[*below as usize] < value) << step;
            }
        }
        for (code, value) in codes.iter_mut().zip(values) {
            *code = if value.is_nan() { MISSING } else { *code + 1 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_counts_the_thresholds_under_a_value() {
        let skewed = (0..300).map(|i| 1.5_f64.powi(i % 200)).collect();
        let extreme = vec![f64::NEG_INFINITY, -1e308, 0.0, -0.0, 1e308, f64::INFINITY];
        for mut given in
            [vec![], vec![-3.0], vec![0.0], vec![1.0, 1.0_f64.next_up()], skewed, extreme]
        {
            given.sort_by(f64::total_cmp);
            let thresholds = Thresholds::new(given.clone());
            for value in given.iter().flat_map(|v| [v.next_down(), *v, v.next_up(), 0.5]) {
                let under =
                    thresholds.sorted.iter().filter(|&&threshold| threshold < value).count();
                assert_eq!(thresholds.code(value) as usize, under + 1, "{value} in {given:?}");
            }
        }
    }
}
