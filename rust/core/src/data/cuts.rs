//! Where an ordered column may be cut.

use crate::sort::Item;

/// The gap between two neighbouring training values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub below: f64,
    pub above: f64,
}

impl Cut {
    /// The threshold `fraction` of the way across the gap. It is always less than `above`.
    pub fn threshold(&self, fraction: f64) -> f64 {
        let point = self.below * (1.0 - fraction) + self.above * fraction;
        if (self.below..self.above).contains(&point) { point } else { self.below }
    }
}

/// The cuts that divide a sorted column into at most `max_bins` bins, and where each bin ends.
///
/// Every gap is a cut if there is room. Otherwise the cuts are evenly spaced on a scale that is
/// half rank and half value: ranks resolve the bulk and isolate ties, and values resolve long tails.
pub(super) fn choose(sorted: &[Item], max_bins: usize) -> (Vec<Cut>, Vec<u32>) {
    let runs = || sorted.chunk_by(Item::ties_with);
    let keep_all = max_bins >= sorted.len() || runs().nth(max_bins).is_none();
    let (Some(low), Some(high)) = (sorted.first().map(Item::value), sorted.last().map(Item::value))
    else {
        return Default::default();
    };
    let per_rank = 0.5 * max_bins as f64 / sorted.len() as f64;
    let half_range = 0.5 * high - 0.5 * low;

    let (mut cuts, mut ends) = (Vec::new(), Vec::new());
    let (mut n_before, mut previous) = (0, None);
    for run in runs() {
        let (here, rank) =
            (run[0].value(), f64::from(n_before) + 0.5 * f64::from(run.len() as u32));
        let along = (0.5 * here - 0.5 * low) / half_range;
        let bin = ((rank * per_rank + 0.5 * max_bins as f64 * along) as usize).min(max_bins - 1);
        if let Some((below, previous_bin)) = previous
            && (keep_all || bin != previous_bin)
        {
            cuts.push(Cut { below, above: here });
            ends.push(n_before);
        }
        n_before += run.len() as u32;
        previous = Some((here, bin));
    }
    ends.push(n_before);
    (cuts, ends)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{run::Control, sort::Sorter};

    fn choose(values: &[f64], max_bins: usize) -> Vec<Cut> {
        super::choose(Sorter::default().sort(values, &Control::new(1)).unwrap(), max_bins).0
    }

    #[test]
    fn few_values_keep_every_gap() {
        let cuts = choose(&[2.0, f64::NAN, 0.0, -0.0, 2.0, -5.0], 255);
        assert_eq!(cuts, [Cut { below: -5.0, above: 0.0 }, Cut { below: 0.0, above: 2.0 }]);
    }

    #[test]
    fn a_tie_is_isolated_and_a_long_tail_is_resolved() {
        let mut values = vec![0.0; 5000];
        values.extend((1..=5000).map(|i| 5000.0 / f64::from(i)));
        let cuts = choose(&values, 255);
        assert!(cuts.len() < 255);
        assert_eq!(cuts[0].below, 0.0);
        assert!(cuts.iter().filter(|cut| cut.below > 250.0).count() >= 10);
    }

    #[test]
    fn a_threshold_separates_adjacent_floats() {
        let cut = Cut { below: 1.0, above: 1.0_f64.next_up() };
        assert_eq!(cut.threshold(0.9), 1.0);
    }
}
