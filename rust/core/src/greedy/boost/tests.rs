use super::*;
use crate::{
    data::{Bins, Column, Features, Table},
    random::{below, normal, stream, uniform},
    run::Control,
};

const N_ROWS: usize = 3000;
const N_LEVELS: [u32; 4] = [0, 0, 0, 6];

/// A smooth column, one that is half ties with some missing, a coarse one and a category.
fn sample(seed: u64) -> (Vec<f64>, Vec<f64>, Vec<f64>) {
    let rng = &mut stream(seed, 0);
    let mut cell = |column, u: f64| match column {
        1 if u < 0.1 => f64::NAN,
        1 if u < 0.5 => 0.0,
        0 | 1 => normal(rng),
        _ => below(rng, 6) as f64,
    };
    let shares = &mut stream(seed, 1);
    let x: Vec<f64> = (0..4 * N_ROWS).map(|i| cell(i / N_ROWS, uniform(shares))).collect();
    let y = (0..N_ROWS).map(|i| 0.1 * seed as f64 * x[i].sin() + normal(rng).powi(3)).collect();
    (x, y, (0..N_ROWS).map(|_| 0.1 + uniform(rng)).collect())
}

fn settings(n_trees: usize, n_splits: usize, bag_size: usize, convention: Convention) -> Settings {
    Settings {
        loss: Loss::Squared,
        n_trees,
        learning_rate: 0.3,
        n_splits,
        min_rows: 5,
        bag_size,
        convention,
    }
}

/// The plain twin: the best gain over one column's cuts, from each row's (weight, residual).
fn best_gain(column: &Column, rows: &[(f64, f64)]) -> f64 {
    let add = |a: [f64; 3], b: &[f64; 3]| [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
    let mut bins = vec![[0.0; 3]; column.n_bins() as usize + 1];
    for (row, &(w, z)) in rows.iter().enumerate() {
        let bin = &mut bins[column.code(row) as usize];
        *bin = add(*bin, &[1.0, w * z, w]);
    }
    let (total, missing) = (bins.iter().fold([0.0; 3], add), bins.remove(0));
    bins.retain(|bin| bin[0] > 0.0);
    if let Bins::Levels(_) = column.bins {
        bins.sort_by(|a, b| (a[1] / a[2]).total_cmp(&(b[1] / b[2])));
    }
    let (part, mut best) = (|sums: [f64; 3]| sums[1] * sums[1] / sums[2], 0.0_f64);
    for mut left in [[0.0; 3], missing] {
        for bin in &bins {
            let right = add(total, &left.map(|sum| -sum));
            if left[0].min(right[0]) >= 5.0 {
                best = best.max(part(left) + part(right) - part(total));
            }
            left = add(left, bin);
        }
    }
    best
}

fn assert_stumps_are_best(table: Table, n_levels: &[u32], max_bins: usize, outcome: Outcome) {
    let control = &Control::new(1);
    let features = Features::new(table, n_levels, max_bins, control).unwrap();
    let booster =
        Booster::new(&features, settings(70, 1, N_ROWS, Convention::Native), control).unwrap();
    let fit = booster.fit(outcome, || 0.0, control).unwrap();
    let counts: Vec<usize> = (0..70).collect();
    let scores = predict_at(&[(&fit.trees, fit.start)], table.into(), &counts, control).unwrap();
    for t in counts {
        let of_row = |i| (outcome.weight(i), outcome.y[i] - scores[70 * i + t]);
        let rows: Vec<_> = (0..N_ROWS).map(of_row).collect();
        let best = features.columns().iter().map(|c| best_gain(c, &rows)).fold(0.0, f64::max);
        assert!((fit.gains[t] / best - 1.0).abs() < 1e-9, "{max_bins} bins, tree {t}");
    }
}

#[test]
fn every_stump_has_the_gain_of_a_search_of_all_cuts() {
    for seed in 0..8 {
        let (x, y, w) = sample(seed);
        let outcome = Outcome { y: &y, weights: (seed < 4).then_some(&w) };
        let max_bins = [usize::MAX, 64, usize::MAX, 255][seed as usize % 4];
        assert_stumps_are_best(Table::new(&x, N_ROWS, 4).unwrap(), &N_LEVELS, max_bins, outcome);
    }
}

#[test]
fn sparse_columns_give_the_same_stumps() {
    let ((mut x, y, w), rng) = (sample(1), &mut stream(2, 0));
    for usual in [0.0, 2.0, f64::NAN].repeat(8) {
        let rare = [0.0, 1.0, 2.0, 3.0, f64::NAN];
        x.extend((0..N_ROWS).map(|_| *rare.get(below(rng, 40)).unwrap_or(&usual)));
    }
    let (table, n_levels) = (Table::new(&x, N_ROWS, 28).unwrap(), [0, 0, 0, 6].repeat(7));
    for weights in [None, Some(&w[..])] {
        assert_stumps_are_best(table, &n_levels, 255, Outcome { y: &y, weights });
    }
}

#[test]
fn stored_trees_repeat_the_training_losses() {
    let (control, (x, y, _)) = (&Control::new(1), sample(9));
    let (table, outcome) = (Table::new(&x, N_ROWS, 4).unwrap(), Outcome { y: &y, weights: None });
    for convention in [Convention::Native, Convention::Gbm { unseen_are_missing: true }] {
        for (max_bins, bag_size) in
            [(usize::MAX, 200), (usize::MAX, N_ROWS), (32, 200), (32, N_ROWS), (400, 900)]
        {
            let features = Features::new(table, &N_LEVELS, max_bins, control).unwrap();
            let booster =
                Booster::new(&features, settings(40, 7, bag_size, convention), control).unwrap();
            let rng = &mut stream(0, 0);
            let fit = booster.fit(outcome, || uniform(rng), control).unwrap();
            let again =
                losses(&fit.trees, fit.start, Loss::Squared, table, outcome, control).unwrap();
            assert!(again.iter().zip(&fit.losses).all(|(a, b)| (a / b - 1.0).abs() < 1e-12));
            assert_eq!(fit.leaf_weights.iter().sum::<f64>(), (40 * bag_size) as f64);
        }
    }
}
