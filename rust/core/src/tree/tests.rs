use super::*;
use crate::{
    data::Table,
    random::{below, normal, stream},
    run::Control,
    split::{Rule, Test},
};

#[test]
fn every_way_of_predicting_agrees_to_the_bit() {
    let (rng, control, n_rows) = (&mut stream(0, 0), &Control::new(1), 60);
    let mut ensemble = Ensemble::new(3, 30, 2).unwrap();
    for _ in 0..4 * 30 {
        let node = |position: usize| {
            let test = match below(rng, 100) {
                0 => Test::Among([below(rng, 4)].into_iter().collect()),
                1..10 => Test::AtMost(f64::NEG_INFINITY),
                _ => Test::AtMost(below(rng, 4) as f64),
            };
            let rule =
                Rule { column: below(rng, 3) as u32, test, missing_left: below(rng, 2) == 0 };
            (position < 90 && below(rng, 5) < 3).then_some(rule)
        };
        let shape = ensemble.push_shape((0..).map(node)).unwrap();
        let values: Vec<_> = (0..ensemble.n_values(shape).unwrap()).map(|_| normal(rng)).collect();
        ensemble.push_tree(shape, &values).unwrap();
    }
    let cells: Vec<_> =
        (0..3 * n_rows).map(|_| [0., 1., 2., 3., f64::NAN][below(rng, 5)]).collect();
    let table = Table::new(&cells, n_rows, 3).unwrap();
    let all = ensemble.predict(table, control).unwrap();
    for row in 0..n_rows {
        let expected: Vec<_> = all.chunks(2).skip(row).step_by(n_rows).flatten().copied().collect();
        let values = [0, 1, 2].map(|column| table.get(row, column));
        assert_eq!(ensemble.predict_row(&values, control).unwrap(), expected);
    }
    let boosted = Ensemble::side_by_side(&[(&ensemble, 1)]).unwrap();
    for n_walked in 0..n_rows - 3 {
        let mut sums = vec![1.0; n_walked];
        Walkers::new(&boosted, table.into(), 3..3 + n_walked).add(2..29, &mut sums);
        let value = |row| {
            let leaf = |tree: Tree| tree.values[tree.leaf_of(|column| table.get(row, column))];
            boosted.draw(0).take(29).skip(2).fold(1.0, |sum, tree| sum + leaf(tree))
        };
        assert_eq!(sums, (3..3 + n_walked).map(value).collect::<Vec<_>>());
    }
}
