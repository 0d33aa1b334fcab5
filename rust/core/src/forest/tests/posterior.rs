//! Metropolis-Hastings moves, with each leaf model.

use nalgebra::{Dyn, U1};

use super::{enumeration::*, *};
use crate::{
    leaf::{Leaf, Rate, Regression},
    random::stream,
};

const WEIGHTS: [f64; N_ROWS] = [1., 3., 0.2, 1., 2., 0.5, 1., 4., 1., 0.01, 1., 2.];

fn assert_posterior(
    settings: &TreeSettings,
    mut leaf: impl Leaf,
    likelihood: &dyn Fn(&[usize]) -> f64,
) {
    let (mut forest, rng, control) =
        (forest(settings, 1, leaf.dim()), &mut stream(1, 0), &Control::new(1));
    assert_frequencies(every_tree(settings, likelihood), 10_000, || {
        forest.sweep(&mut leaf, 1, rng, control).unwrap();
        key(&forest.trees[0])
    });
}

fn small() -> TreeSettings {
    settings([1.0, 1.0, 0.0, 0.0], 2, 3)
}

#[test]
fn a_flat_likelihood_gives_the_prior() {
    for settings in [settings([1.0, 1.0, 0.0, 0.0], 1, 4), settings([1.0, 2.0, 3.0, 1.0], 2, 2)] {
        assert_posterior(&settings, constant_leaf(Axis { precision: 0.0, ..AXIS }), &|_| 1.0);
    }
}

#[test]
fn unequal_cuts_missing_values_and_levels_give_the_posterior() {
    let ordered = [settings([1.0, 0.0, 0.0, 0.0], 1, 4), settings([1.0, 0.0, 2.0, 0.0], 1, 3)];
    for settings in ordered.into_iter().chain([small(), settings([1.0; 4], 2, 2)]) {
        assert_posterior(&settings, constant_leaf(AXIS), &constant_marginal);
    }
}

fn columns() -> [Vec<f64>; 2] {
    [
        (0..N_ROWS).map(|i| [0.0, 1.0, -0.7, 1.8][i % 4]).collect(),
        Y.iter().rev().map(|y| y * y).collect(),
    ]
}

#[test]
fn weights_and_a_basis_give_the_posterior() {
    let (basis, mut leaf) = (&columns()[..1], Constant::new(U1, N_ROWS).unwrap());
    leaf.set_design(Some(&WEIGHTS), basis).unwrap();
    leaf.set_outcome(0, &Y, AXIS);
    assert_posterior(&small(), leaf, &|rows| normal_marginal(&Y, &WEIGHTS, basis, AXIS, rows));
}

fn assert_two_outcomes(mut leaf: impl Gaussian, given: &[Vec<f64>], basis: &[Vec<f64>]) {
    let outcomes = [(&Y[..], AXIS), (&columns()[1], Axis { precision: 0.7, variance: 1.5 })];
    leaf.set_design(Some(&WEIGHTS), given).unwrap();
    outcomes.iter().enumerate().for_each(|(k, (y, axis))| leaf.set_outcome(k, y, *axis));
    let each =
        |rows: &[usize]| outcomes.map(|(y, axis)| normal_marginal(y, &WEIGHTS, basis, axis, rows));
    assert_posterior(&small(), leaf, &|rows| each(rows).iter().product());
}

#[test]
fn vector_leaves_give_the_posterior() {
    assert_two_outcomes(Constant::new(Dyn(2), N_ROWS).unwrap(), &[], &[vec![1.0; N_ROWS]]);
}

#[test]
fn regression_leaves_give_the_posterior() {
    assert_two_outcomes(Regression::new(2, 2, N_ROWS).unwrap(), &columns(), &columns());
}

#[test]
fn log_linear_leaves_give_the_posterior() {
    let (shape, rate) = (2.0, 1.5);
    let mut leaf = Rate::of_events(shape, rate, Y.iter().map(|&y| y > 0.3)).unwrap();
    leaf.exposures.assign(WEIGHTS);
    // By quadrature. The prior's constant is rate² / Γ(2).
    let marginal = |rows: &[usize]| {
        let at = |x: f64| {
            rows.iter()
                .map(|&i| x.powi((Y[i] > 0.3).into()) * (-x * WEIGHTS[i]).exp())
                .product::<f64>()
        };
        (1..4000)
            .map(|i| f64::from(i) * 0.005)
            .map(|x| 0.005 * rate * rate * x * (-rate * x).exp() * at(x))
            .sum()
    };
    assert_posterior(&small(), leaf, &marginal);
}

/// Conditioning on valid trees must not tilt the shares away from the column with one cut.
#[test]
fn a_flat_likelihood_gives_the_dirichlet_prior() {
    let (mut forest, rng) =
        (forest(&settings([1.0, 1.0, 0.0, 0.0], 1, 4), 2, 1), &mut stream(2, 0));
    let (mut leaf, mut sparsity) =
        (constant_leaf(Axis { precision: 0.0, ..AXIS }), Sparsity::new(&forest));
    // By symmetry either share is as likely to be the larger; √(θ / (θ + 2)) is uniform.
    let cells = (0..3).flat_map(|third| [((third, false), 1.0), ((third, true), 1.0)]);
    assert_frequencies(cells, 4000, || {
        forest.sweep(&mut leaf, 1, rng, &Control::new(1)).unwrap();
        let tally = forest.tally(rng);
        sparsity.update(&mut forest, &tally, rng);
        let uniform = (sparsity.concentration / (sparsity.concentration + 2.0)).sqrt();
        ((3.0 * uniform).min(2.0) as u32, forest.shares()[0] > 0.5)
    });
}

/// Most trees that split are discarded, which must not tilt the chance of splitting.
#[test]
fn a_flat_likelihood_gives_a_uniform_chance_of_splitting() {
    let (mut forest, rng) =
        (forest(&settings([1.0, 1.0, 0.0, 0.0], 3, 4), 3, 1), &mut stream(3, 0));
    let mut leaf = constant_leaf(Axis { precision: 0.0, ..AXIS });
    assert_frequencies((0..6).map(|sixth| (sixth, 1.0)), 4000, || {
        forest.sweep(&mut leaf, 1, rng, &Control::new(1)).unwrap();
        let tally = forest.tally(rng);
        forest.draw_root_chance(&tally, rng);
        (6.0 * forest.root_chance() / prior::SUREST) as u32
    });
}
