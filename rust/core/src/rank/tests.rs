//! Each fast path against the definition that it stands for.

use super::{census::Census, *};
use crate::{
    data::{Strided, Table},
    random::{Rng, below, normal, stream, uniform},
    run::Control,
    sort::Sorter,
};

const SHAPES: [fn(&mut Rng) -> f64; 8] = [
    normal,
    |rng| normal(rng) / normal(rng),
    |rng| (normal(rng) * 30.0).round(),
    |rng| (normal(rng) * 0.7).round(),
    |rng| 1.7e9 + uniform(rng) * 1e-4,
    |rng| f64::from_bits(rand::Rng::next_u64(rng)),
    |rng| if uniform(rng) < 0.3 { f64::NAN } else { normal(rng).max(0.0) },
    |rng| [f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 0.0, -0.0, 5e-324][below(rng, 6)],
];

fn column(shape: usize, n: usize, seed: u64) -> Vec<f64> {
    let mut rng = stream(seed, shape as u64);
    (0..n).map(|_| SHAPES[shape](&mut rng)).collect()
}

fn count(values: &[f64], test: impl Fn(f64) -> bool) -> f64 {
    values.iter().filter(|&&value| test(value)).count() as f64
}

fn assert_close(found: f64, expected: f64) {
    let close = (found - expected).abs() <= 1e-12 * expected.abs().max(1.0)
        || (found.is_nan() && expected.is_nan());
    assert!(close, "{found} is not {expected}");
}

#[test]
fn the_sort_is_a_stable_comparison_sort() {
    let mut sorter = Sorter::default();
    for n in (0..70).chain([1000, 16_384, 16_385, 70_000]) {
        for shape in 0..SHAPES.len() {
            let values = column(shape, n, n as u64);
            let mut rows: Vec<_> = (0..n).filter(|&row| !values[row].is_nan()).collect();
            rows.sort_by(|&a, &b| values[a].partial_cmp(&values[b]).unwrap());
            let items = sorter.sort(&values, &Control::new(1)).unwrap();
            assert!(items.iter().map(|item| item.row as usize).eq(rows), "{shape}, {n}");
        }
    }
}

#[test]
fn few_values_are_counted_and_many_are_not() {
    assert!(Census::of(&column(2, 2000, 0)).is_some());
    assert!(Census::of(&column(0, 2000, 0)).is_none());
    let late: Vec<_> = (0..40_000).map(|row| f64::from(row.max(20_000))).collect();
    assert!(Census::of(&late).is_none());
}

#[test]
fn average_ranks_count_the_values_below() {
    let ranking = Ranking { ties: Ties::Average, scale: Scale::Rank, seed: 0 };
    for (shape, n) in (0..SHAPES.len()).flat_map(|shape| [(shape, 40), (shape, 900)]) {
        let (values, mut ranks) = (column(shape, n, 1), vec![0.0; n]);
        let table = Table::new(&values, n, 1).unwrap();
        ranking.columns(table, Grouping::Whole, &mut ranks, &Control::new(1)).unwrap();
        for (&value, rank) in values.iter().zip(ranks) {
            let twice = count(&values, |v| v < value) + count(&values, |v| v <= value) + 1.0;
            assert_close(rank, if value.is_nan() { value } else { twice / 2.0 });
        }
    }
}

fn plain_tau(x: &[f64], y: &[f64]) -> f64 {
    let sign = |a: f64, b: f64| f64::from(i8::from(a > b) - i8::from(a < b));
    let rows: Vec<_> = x.iter().zip(y).filter(|(a, b)| !a.is_nan() && !b.is_nan()).collect();
    let (mut xy, mut xx, mut yy) = (0.0, 0.0, 0.0);
    for (first, &(&a, &b)) in rows.iter().enumerate() {
        for &(&c, &d) in &rows[..first] {
            let (s, t) = (sign(a, c), sign(b, d));
            (xy, xx, yy) = (xy + s * t, xx + s * s, yy + t * t);
        }
    }
    xy / (xx * yy).sqrt()
}

#[test]
fn kendall_counts_every_pair() {
    for n in [2, 3, 63, 64, 65, 300, 1024, 1025] {
        let values: Vec<_> = (0..SHAPES.len()).flat_map(|shape| column(shape, n, 2)).collect();
        let table = Table::new(&values, n, SHAPES.len()).unwrap();
        let (found, _) = dependence(table, Measure::Kendall, 0, &Control::new(2)).unwrap();
        for (cell, tau) in found.into_iter().enumerate() {
            let (i, j) = (cell / SHAPES.len(), cell % SHAPES.len());
            assert_close(tau, plain_tau(table.column(i), table.column(j)));
        }
    }
}

#[test]
fn pearson_uses_the_shared_rows_at_every_length() {
    for n in 8..70 {
        let (x, y) = (column(0, n, 3), column(6, n, 3));
        let (a, b): (Vec<f64>, Vec<f64>) = x.iter().zip(&y).filter(|(_, b)| !b.is_nan()).unzip();
        let moment = |a: &[f64], b: &[f64]| {
            let product: f64 = a.iter().zip(b).map(|(a, b)| a * b).sum();
            product - a.iter().sum::<f64>() * b.iter().sum::<f64>() / a.len() as f64
        };
        let (r, n_shared) = correlation::pearson(&x, &y);
        assert_eq!(n_shared, a.len());
        assert_close(r, moment(&a, &b) / (moment(&a, &a) * moment(&b, &b)).sqrt());
    }
}

fn unscaled_nearest(table: Table, queries: Table, caps: &[f64], k: usize) -> (Vec<i64>, Vec<f64>) {
    let (ones, zeros) = (vec![1.0; caps.len()], vec![0.0; caps.len()]);
    let [table, queries] =
        [table, queries].map(|part| Points::new(part.into(), [&ones, &zeros, &ones]).unwrap());
    nearest(table, queries, caps, k, &Control::new(1)).unwrap()
}

#[test]
fn the_search_finds_the_nearest_rows_at_every_length() {
    let kinds = |n| [(n, 1, f64::INFINITY), (n, 6, 1.0), (n, 3, 1.0), (n, 4, f64::INFINITY)];
    for (n, last, cap) in (3..70).chain([127, 128, 1024, 1025]).flat_map(kinds) {
        let values = [column(0, n, 4), column(3, n, 4), column(last, n, 4)].concat();
        let (table, caps) = (Table::new(&values, n, 3).unwrap(), [f64::INFINITY, cap, cap]);
        let (rows, distances) = unscaled_nearest(table, table, &caps, 3);
        let square = |a: usize, b: usize| {
            let squares = (0..3).map(|j| ((table.get(a, j) - table.get(b, j)).powi(2), caps[j]));
            let terms: Vec<_> = squares.filter(|s| !s.0.is_nan()).map(|s| s.0.min(s.1)).collect();
            terms.iter().sum::<f64>() * (3.0 / terms.len() as f64)
        };
        for query in 0..n {
            let mut all: Vec<_> = (0..n).collect();
            all.sort_by_cached_key(|&row| square(query, row).to_bits());
            for (place, &row) in (3 * query..).zip(&all[..3]) {
                assert_eq!(rows[place], row as i64);
                assert_close(distances[place], square(query, row).sqrt());
            }
        }
    }
}

#[test]
fn a_tree_and_a_scan_agree_whatever_single_precision_makes_of_the_values() {
    let n = 1100;
    let units = [(0.0, 1.0), (1e6, 1.0), (0.0, 1e-22), (0.0, 1e19), (0.0, 1e100)];
    for ((shift, unit), width) in units.into_iter().flat_map(|unit| [(unit, 2), (unit, 16)]) {
        let values: Vec<_> = column(0, n * width, 6).iter().map(|v| shift + unit * v).collect();
        let (table, caps) = (Table::new(&values, n, width).unwrap(), vec![f64::INFINITY; width]);
        let few: Vec<_> = values.chunks(n).flat_map(|column| column[..70].to_vec()).collect();
        let scanned = unscaled_nearest(table, Table::new(&few, 70, width).unwrap(), &caps, 4);
        let (rows, distances) = unscaled_nearest(table, table, &caps, 4);
        assert_eq!(scanned, (rows[..280].to_vec(), distances[..280].to_vec()));
    }
}

#[test]
fn a_table_in_either_order_has_the_same_ranges_and_neighbours() {
    for (n, last) in (2..70).chain([200]).flat_map(|n| [(n, 3), (n, 4)]) {
        let values = [column(0, n, 4), column(last, n, 5), column(0, n, 6)].concat();
        let table = Table::new(&values, n, 3).unwrap();
        let by_row: Vec<_> = (0..3 * n).map(|cell| table.get(cell / 3, cell % 3)).collect();
        let turned = Strided::from(Table::new(&by_row, 3, n).unwrap()).transposed();
        let ends =
            |j| [f64::min, f64::max].map(|f| table.column(j).iter().copied().fold(f64::NAN, f));
        let [first, second] = [table.into(), turned].map(|table| {
            assert_eq!(format!("{:?}", ranges(table)), format!("{:?}", [0, 1, 2].map(ends)));
            let points =
                Points::new(table, [&[2.0; 3], &[0.0, 1.0, 2.0], &[1.0, 3.0, 5.0]]).unwrap();
            nearest(points, points, &[f64::INFINITY; 3], 2, &Control::new(1)).unwrap()
        });
        assert_eq!(first, second);
    }
}

#[test]
fn a_cancelled_job_stops() {
    let (control, x) = (Control::new(1), column(0, 100, 5));
    let xi = Xi::new(&x, &x, 0, &control).unwrap();
    control.cancel();
    assert!(xi.n_reached(usize::from(u16::MAX), 0, &control).is_err());
    assert!(Xi::new(&x, &x, 0, &control).is_err());
}
