use super::*;
use crate::{
    data::{Features, Table},
    greedy::{Moments, Tally},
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

#[test]
fn every_stump_has_the_gain_of_a_search_of_all_cuts() {
    let control = &Control::new(1);
    for seed in 0..4 {
        let (x, y, w) = sample(seed);
        let table = Table::new(&x, N_ROWS, 4).unwrap();
        let features =
            Features::new(table, &N_LEVELS, [usize::MAX, 64][seed as usize % 2], control).unwrap();
        let booster =
            Booster::new(&features, settings(70, 1, N_ROWS, Convention::Native), control).unwrap();
        let fit = booster.fit(Outcome { y: &y, weights: Some(&w) }, || 0.0, control).unwrap();
        let counts: Vec<usize> = (0..70).collect();
        let scores = predict_at(&fit.trees, fit.start, table, &counts, control).unwrap();
        let (rows, mut tally) = ((0..N_ROWS as u32).collect::<Vec<_>>(), Tally::default());
        for t in counts {
            let mut best = 0.0_f64;
            for (column, n_levels) in features.columns().iter().zip(N_LEVELS) {
                tally.fill(column, &rows, |i| {
                    Moments([1.0, w[i] * (y[i] - scores[70 * i + t]), w[i]])
                });
                if n_levels > 0 {
                    tally.sort_by(|sums| sums.0[1] / sums.0[2]);
                }
                let part = |sums: Moments<3>| sums.0[1] * sums.0[1] / sums.0[2];
                tally.scan(5, |_, a, b| best = best.max(part(a) + part(b) - part(a + b)));
            }
            assert!((fit.gains[t] / best - 1.0).abs() < 1e-9, "seed {seed}, tree {t}");
        }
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
