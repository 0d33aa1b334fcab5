//! The centre of (value, weight) pairs under a robust loss.

use super::loss::ratio;

fn weight(sample: &[(f64, f64)]) -> f64 {
    sample.iter().map(|pair| pair.1).sum()
}

/// Partly sorts a sample, and returns where its cumulative weight first exceeds the share `level`.
pub(super) fn cross(sample: &mut [(f64, f64)], level: f64) -> usize {
    let (mut range, mut total) = (0..sample.len(), weight(sample));
    let (mut wanted, mut n_guesses) = (level * total, 0);
    while range.len() > 1 {
        // Even weights are done in two guesses; halving bounds the cost of any others.
        n_guesses += 1;
        let share = if n_guesses <= 2 { wanted / total } else { 0.5 };
        let middle = ((share * range.len() as f64) as usize).clamp(1, range.len() - 1);
        let part = &mut sample[range.clone()];
        part.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
        let (below, at) = (weight(&part[..middle]), part[middle].1);
        if below > wanted {
            (range.end, total) = (range.start + middle, below);
        } else if below + at > wanted {
            return range.start + middle;
        } else {
            (range.start, total, wanted) = (range.start + middle, total - below, wanted - below);
        }
    }
    range.start
}

/// Where the weight divides evenly between two values, the median is midway.
pub(super) fn median(sample: &mut [(f64, f64)]) -> f64 {
    let position = cross(sample, 0.5 - 1e-12);
    let (low, high) = sample.split_at(position + 1);
    match weight(low) > weight(high) * (1.0 + 1e-11) {
        true => low[position].0,
        false => 0.5 * (low[position].0 + high.iter().map(|pair| pair.0).fold(f64::MAX, f64::min)),
    }
}

/// The M-estimate, reweighted from the median, with the scale fixed by the median deviation.
pub(super) fn student_location(sample: &mut [(f64, f64)], dof: f64) -> f64 {
    const TOLERANCE: f64 = 1e-8;
    let mut centre = median(sample);
    let mut deviations: Vec<_> = sample.iter().map(|&(v, w)| ((v - centre).abs(), w)).collect();
    let scale = (1.4826 * median(&mut deviations)).max(TOLERANCE);
    for _ in 0..50 {
        let weight = |v: f64, w: f64| w / (dof + ((v - centre) / scale).powi(2));
        let next = ratio(sample.iter().map(|&(v, w)| (weight(v, w) * v, weight(v, w))));
        let moved = (next - std::mem::replace(&mut centre, next)).abs();
        if moved <= TOLERANCE * next.abs().max(1.0) {
            break;
        }
    }
    centre
}
