//! Grow-from-root against split weights found by brute force, on columns full of ties.

use super::{enumeration::*, *};
use crate::random::stream;

const GROWTH: GrowthSettings = GrowthSettings { grid: 100, n_columns: usize::MAX };

/// A set of rows as bits.
fn bits(rows: &[usize]) -> u32 {
    rows.iter().map(|row| 1 << row).sum()
}

/// The distinct ways to divide `rows`, with each one's column.
fn divisions(rows: &[usize], min_leaf: usize) -> Vec<(u32, Vec<usize>, Vec<usize>)> {
    let divide = |left: &dyn Fn(usize) -> bool| rows.iter().partition(|&&row| left(row));
    let mut all = Vec::new();
    for (column, cut) in (0..3).flat_map(|column| (0..5).map(move |cut| (column, cut))) {
        for side in [false, true] {
            let sides: (Vec<_>, Vec<_>) = divide(&|row| goes_left((column, cut, side), row));
            let repeats = |(seen, (left, right)): &(u32, (Vec<_>, Vec<_>))| {
                *seen == column && [left, right].contains(&&sides.0)
            };
            if !all.iter().any(repeats) {
                all.push((column, sides));
            }
        }
    }
    let of_level = |level: u32| divide(&|row| goes_left((3, level, false), row));
    let mean = |rows: &[usize]| rows.iter().map(|&row| Y[row]).sum::<f64>() / rows.len() as f64;
    let mut levels: Vec<u32> = (0..3).filter(|&level| !of_level(level).0.is_empty()).collect();
    levels.sort_by(|&a, &b| mean(&of_level(a).0).total_cmp(&mean(&of_level(b).0)));
    for count in 1..levels.len() {
        all.push((
            3,
            divide(&|row| levels[..count].iter().any(|&l| goes_left((3, l, false), row))),
        ));
    }
    let admissible =
        all.into_iter().filter(|(_, (left, right))| left.len().min(right.len()) >= min_leaf);
    admissible.map(|(column, (left, right))| (column, left, right)).collect()
}

/// Each partition into leaves that growing from `rows` can give, with its probability.
fn grown(settings: &TreeSettings, rows: &[usize], depth: usize) -> Vec<(Vec<u32>, f64)> {
    let mut cuts = divisions(rows, settings.min_leaf as usize);
    cuts.retain(|cut| settings.weights[cut.0 as usize] > 0.0);
    if depth == settings.max_depth || cuts.is_empty() {
        return vec![(vec![bits(rows)], 1.0)];
    }
    let prior = |cut: &(u32, Vec<usize>, Vec<usize>)| settings.weights[cut.0 as usize];
    let weight = |cut| prior(cut) * constant_marginal(&cut.1) * constant_marginal(&cut.2);
    let odds = (1.0 + depth as f64).powf(settings.beta) / settings.alpha - 1.0;
    let stop = odds * cuts.iter().map(prior).sum::<f64>() * constant_marginal(rows);
    let total = stop + cuts.iter().map(weight).sum::<f64>();
    let mut partitions = vec![(vec![bits(rows)], stop / total)];
    for cut in &cuts {
        for (left, a) in grown(settings, &cut.1, depth + 1) {
            for (right, b) in grown(settings, &cut.2, depth + 1) {
                let mut leaves = [&left[..], &right].concat();
                leaves.sort_unstable();
                partitions.push((leaves, weight(cut) / total * a * b));
            }
        }
    }
    partitions
}

#[test]
fn partitions_are_as_frequent_as_their_weights_say() {
    for settings in [settings([1.0, 2.0, 3.0, 1.0], 2, 1), settings([1.0, 1.0, 0.0, 2.0], 2, 2)] {
        let (mut forest, mut leaf, rng) =
            (forest(&settings, 1, 1), constant_leaf(AXIS), &mut stream(3, 0));
        assert_frequencies(grown(&settings, &(0..N_ROWS).collect::<Vec<_>>(), 0), 1500, || {
            forest.regrow(&mut leaf, GROWTH, rng, &Control::new(1)).unwrap();
            let rows = |&mask| {
                let mut rows = 0;
                forest.masks.for_each_row(mask, |row| rows |= 1 << row);
                rows
            };
            let mut leaves: Vec<u32> = forest.trees[0].masks.iter().map(rows).collect();
            leaves.sort_unstable();
            leaves
        });
    }
}
