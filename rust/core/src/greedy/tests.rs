use std::borrow::Cow;

use super::*;
use crate::{
    data::{Bins, Features, Table},
    random::{below, stream},
    run::Control,
    split::{CodeTest, Split},
};

fn of_row(row: usize) -> Moments<2> {
    Moments([1.0, (row % 11) as f64])
}

/// Each cut of one column, with missing values on either side, and the sums of its left side.
fn cuts(index: usize, kind: &Bins, bins: &[Moments<2>], n_rows: u32) -> Vec<(Split, Moments<2>)> {
    let mut order = LevelOrder::default();
    order.sort(occupied(bins), bins.len(), |code| match kind {
        Bins::Levels(_) => bins[code as usize].0[1] / bins[code as usize].0[0],
        Bins::Ordered(_) => code.into(),
    });
    let mut cuts = Vec::new();
    for start in [Moments::default()].into_iter().chain(Some(bins[0]).filter(|b| b.count() > 0.0)) {
        let sorted = order.codes.iter().map(|&code| bins[code as usize]);
        scan(sorted, start, n_rows.into(), 1.0, |position, left, _| {
            let next = order.codes[position];
            let test = match kind {
                Bins::Levels(_) => order.first(position),
                Bins::Ordered(_) => CodeTest::UpTo { last: last_before(bins, next), next },
            };
            cuts.push((
                Split { column: index as u32, test, missing_left: start.count() > 0.0 },
                left,
            ));
        });
    }
    let n_inner = order.codes.len() - 1;
    assert_eq!(cuts.len(), if bins[0].count() > 0.0 { 2 * n_inner + 1 } else { n_inner });
    cuts
}

#[test]
fn sums_partition_and_raw_rule_agree_on_every_cut() {
    let (n, rng) = (3000, &mut stream(1, 0));
    let draw = |n_values| if below(rng, 9) == 0 { f64::NAN } else { below(rng, n_values) as f64 };
    let values: Vec<f64> = [7, 100_000, 5].iter().flat_map(|&k| vec![k; n]).map(draw).collect();
    let table = Table::new(&values, n, 3).unwrap();
    let features = Features::new(table, &[0, 0, 5], usize::MAX, &Control::new(1)).unwrap();
    let (mut layout, mut partition) = (Layout::new(n), Partition::default());
    for column in features.columns() {
        layout.push(Some(Cow::Borrowed(&column.codes)), column.n_bins() as usize + 1);
    }
    let mut histogram = vec![Moments::default(); layout.n_bins()];
    for (n_rows, index) in [4, 200].into_iter().flat_map(|m| (0..3).map(move |j| (m, j))) {
        let (kind, root) = (&features.columns()[index].bins, partition.reset(0..n_rows));
        layout.fill(&mut histogram, partition.rows(&root), of_row);
        for (split, sums) in cuts(index, kind, &histogram[layout.bins(index)], n_rows) {
            let rule = split.rule(&features, |gap| gap.threshold(0.5));
            let goes_left = |&row: &u32| rule.goes_left(table.get(row as usize, index));
            let [left, right] =
                partition.split(&root, &features, &split).map(|r| partition.rows(&r));
            assert_eq!(left.iter().fold(Moments::default(), |a, &r| a + of_row(r as usize)), sums);
            assert!(left.iter().all(goes_left) && !right.iter().any(goes_left));
        }
    }
}
