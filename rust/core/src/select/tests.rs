use rand::RngExt;

use super::*;
use crate::{data::Table, random::stream, run::Control};

const N: usize = 150;
const N_LEVELS: [u32; 5] = [0, 0, 0, 0, 5];
const LIMITS: Limits =
    Limits { min_split: 6, min_leaf: 1, max_depth: 30, complexity: 2e-3, level_penalty: 0.0 };

/// Continuous, tied, sparse, partly missing and categorical columns, and `dim` outcomes.
fn data(seed: u64, dim: usize) -> (Vec<f64>, Vec<f64>) {
    let mut rng = stream(seed, 0);
    let mut cell = |column| match (column, rng.random::<f64>()) {
        (1, u) => (u * 6.0).floor(),
        (2, u) => f64::from(u < 0.15),
        (3, u) if u < 0.2 => f64::NAN,
        (4, u) => (u * 5.0).floor(),
        (_, u) => u,
    };
    let x: Vec<f64> = (0..5 * N).map(|i| cell(i / N)).collect();
    let y = (0..dim * N).map(|i| cell(0) + (x[i % N] * 5.0).sin() + x[4 * N + i % N] % 2.0);
    let y = y.collect();
    (x, y)
}

fn every_subset(n_columns: u32) -> Vec<Vec<u32>> {
    (0..1 << n_columns).map(|m| (0..n_columns).filter(|j| m >> j & 1 == 1).collect()).collect()
}

fn spread(y: &[f64], rows: &[usize]) -> f64 {
    let of = |y: &[f64]| {
        let mean = rows.iter().map(|&r| y[r]).sum::<f64>() / rows.len() as f64;
        rows.iter().map(|&r| (y[r] - mean).powi(2)).sum::<f64>()
    };
    y.chunks(N).map(of).sum()
}

/// Every way to divide the rows on one column.
fn divisions(x: &[f64], column: usize, rows: &[usize]) -> Vec<(Vec<usize>, Vec<usize>)> {
    let x = &x[column * N..];
    let by = |low: &dyn Fn(f64) -> bool| rows.iter().partition(|&&row| low(x[row]));
    if N_LEVELS[column] > 0 {
        return (1..16).map(|set| by(&|v| set >> v as usize & 1 == 1)).collect();
    }
    let at = |&row: &usize| [by(&|v| v <= x[row]), by(&|v| v <= x[row] || v.is_nan())];
    rows.iter().flat_map(at).collect()
}

/// The plain twin: a pruned tree's sum of squares and its number of splits, by brute force.
fn plain(x: &[f64], y: &[f64], subset: &[u32], rows: &[usize], limits: Limits) -> (f64, f64) {
    let cost = limits.complexity * spread(y, &Vec::from_iter(0..N));
    let best = (subset.iter().flat_map(|&column| divisions(x, column as usize, rows)))
        .filter(|(a, b)| rows.len() >= limits.min_split && a.len().min(b.len()) >= limits.min_leaf)
        .map(|(a, b)| (spread(y, &a) + spread(y, &b), a, b))
        .min_by(|a, b| a.0.total_cmp(&b.0));
    let leaf = (spread(y, rows), 0.0);
    let Some((_, a, b)) = best else { return leaf };
    let (a, b) = (plain(x, y, subset, &a, limits), plain(x, y, subset, &b, limits));
    let split = (a.0 + b.0, a.1 + b.1 + 1.0);
    if split.0 + split.1 * cost < leaf.0 { split } else { leaf }
}

fn with_surrogate<T>(x: &[f64], y: &[f64], limits: Limits, call: impl Fn(&Surrogate) -> T) -> T {
    let columns =
        Ranked::columns(Table::new(x, N, 5).unwrap(), &N_LEVELS, &Control::new(1)).unwrap();
    let target = Target::new(Table::new(y, N, y.len() / N).unwrap()).unwrap();
    call(&Surrogate::new(columns.iter().collect(), &target, limits).unwrap())
}

#[test]
fn trees_grown_together_match_brute_force() {
    // Ordering levels by their means is exhaustive only for one outcome and leaves of any size.
    for (seed, dim, min_leaf, n_columns) in [(0, 1, 1, 5), (1, 1, 3, 4), (2, 3, 2, 4)] {
        let ((x, y), subsets) = (data(seed, dim), every_subset(n_columns));
        let (limits, rows) = (Limits { min_leaf, ..LIMITS }, Vec::from_iter(0..N));
        let scores = with_surrogate(&x, &y, limits, |s| s.in_sample(&subsets, &Control::new(1)));
        for (subset, score) in subsets.iter().zip(scores.unwrap()) {
            let expected = 1.0 - plain(&x, &y, subset, &rows, limits).0 / spread(&y, &rows);
            assert!((score - expected).abs() < 1e-7, "{subset:?}: {score}, not {expected}");
        }
    }
}

#[test]
fn a_held_out_score_does_not_depend_on_the_family_or_the_threads() {
    let ((x, y), subsets, units) = (data(3, 2), every_subset(5), Vec::from_iter(0..N as u32));
    let halves = Halves { units: Units::new(&units).unwrap(), n_repeats: 3, seed: 1 };
    with_surrogate(&x, &y, LIMITS, |surrogate| {
        let score = |subsets, n| surrogate.held_out(subsets, halves, &Control::new(n)).unwrap();
        let alone: Vec<f64> = subsets.chunks(1).flat_map(|subset| score(subset, 1)).collect();
        assert_eq!(score(&subsets, 1), alone);
        assert_eq!(score(&subsets, 3), alone);
        assert!(alone[0b10001] > 0.7 && alone[0b01110] < 0.05);
    });
}

#[test]
fn held_out_rows_follow_missing_values_and_levels() {
    let (x, _) = data(4, 1);
    let units = Vec::from_iter(0..N as u32);
    let y = (0..N).map(|row| f64::from(x[3 * N + row].is_nan()) + 2.0 * (x[4 * N + row] % 2.0));
    let scores = with_surrogate(&x, &y.collect::<Vec<_>>(), LIMITS, |surrogate| {
        let halves = Halves { units: Units::new(&units).unwrap(), n_repeats: 2, seed: 0 };
        surrogate.held_out(&[vec![3, 4]], halves, &Control::new(1)).unwrap()
    });
    assert!((scores[0] - 1.0).abs() < 1e-6, "{scores:?}");
}

#[test]
fn an_outline_numbers_each_rows_leaf() {
    let (x, _) = data(5, 1);
    let y: Vec<f64> = x[..N].iter().map(|&v| f64::from(v > 0.4)).collect();
    let outline = with_surrogate(&x, &y, LIMITS, |s| s.outline(&Control::new(1)).unwrap());
    assert!(matches!(outline.splits[..], [(1, 0, share)] if (share - 1.0).abs() < 1e-9));
    assert!(outline.leaves.iter().zip(&y).all(|(&leaf, &y)| leaf == 2 + y as u64));
}

#[test]
fn a_long_sweep_finds_the_best_of_all_cuts() {
    let stump = Limits { max_depth: 1, min_leaf: 3, complexity: 0.0, ..LIMITS };
    for seed in 0..60 {
        let (mut rng, n, dim) = (stream(seed, 1), 180 + 17 * seed as usize, 1 + seed as usize % 2);
        let (n_values, missing) = ([1e9, 40.0, 3.0][seed as usize % 3], 0.1 * (seed % 5) as f64);
        let cell = |u: f64| if u < missing { f64::NAN } else { (u * n_values).floor() };
        let x: Vec<f64> = (0..n).map(|_| cell(rng.random())).collect();
        let y: Vec<f64> = (0..n * dim).map(|_| rng.random::<f64>().powi(3)).collect();
        let explained = |y: &[f64], low: &dyn Fn(f64) -> bool| {
            let mean = y.iter().sum::<f64>() / n as f64;
            let side = || x.iter().zip(y).filter(|(x, _)| low(**x)).map(|(_, y)| y - mean);
            let (count, sum) = (side().count(), side().sum::<f64>());
            if count.min(n - count) < 3 { 0.0 } else { sum * sum / (count * (n - count)) as f64 }
        };
        let gain = |low: &dyn Fn(f64) -> bool| y.chunks(n).map(|y| explained(y, low)).sum::<f64>();
        let at = |&cut: &f64| gain(&|v| v <= cut).max(gain(&|v| v <= cut || v.is_nan()));
        let variance = |y: &[f64]| {
            y.iter().map(|y| y * y).sum::<f64>() / n as f64
                - (y.iter().sum::<f64>() / n as f64).powi(2)
        };
        let expected =
            x.iter().map(at).fold(0.0, f64::max) / y.chunks(n).map(variance).sum::<f64>();

        let control = &Control::new(1);
        let columns = Ranked::columns(Table::new(&x, n, 1).unwrap(), &[0], control).unwrap();
        let target = Target::new(Table::new(&y, n, dim).unwrap()).unwrap();
        let trees = Surrogate::new(vec![&columns[0]], &target, stump).unwrap();
        let score = trees.in_sample(&[vec![0]], control).unwrap()[0];
        assert!((score - expected).abs() < 1e-8, "seed {seed}: {score}, not {expected}");
    }
}
