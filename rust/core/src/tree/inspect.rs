//! Questions about stored trees: which leaves rows reach, and which columns are split.

use super::{
    Ensemble, Node,
    predict::{Router, tasks},
};
use crate::{Result, data::Table, error::try_filled, run::Control};

const SHAPES_PER_GROUP: usize = 256;
const ROWS_PER_TASK: usize = 256;
const ROWS_PER_BLOCK: usize = 2048;

impl Ensemble {
    /// Each row's leaf, as (draw, row, tree).
    pub fn leaves(&self, table: Table, control: &Control) -> Result<Vec<u32>> {
        self.check_table(table)?;
        let n_trees = self.n_trees();
        let mut out =
            try_filled(0, &[self.n_draws(), table.n_rows(), n_trees], "the leaf indices")?;
        control.map(tasks(&mut out, table.n_rows(), n_trees), |mut task| {
            let (mut router, mut leaves) = (Router::new(table, task.rows), Vec::new());
            let mut shapes = vec![u32::MAX; n_trees];
            for i in 0..task.out.len() {
                control.check()?;
                let (earlier, [out, ..]) = task.out.split_at_mut(i) else { break };
                earlier.last().inspect(|previous| out.copy_from_slice(previous));
                for (t, tree) in self.draw(task.first_draw + i).enumerate() {
                    if std::mem::replace(&mut shapes[t], tree.shape) != tree.shape {
                        router.route(tree.nodes, &mut leaves);
                        for (leaf, &mask) in (0..).zip(&leaves) {
                            router.masks.for_each_row(mask, |row| out[row * n_trees + t] = leaf);
                        }
                    }
                }
            }
            Ok(())
        })?;
        Ok(out)
    }

    /// The share of all trees in which two rows reach the same leaf, as (row of `a`, row of `b`).
    pub fn similarity(&self, a: Table, b: Table, control: &Control) -> Result<Vec<f64>> {
        self.check_table(a)?;
        self.check_table(b)?;
        let mut out = try_filled(0.0, &[a.n_rows(), b.n_rows()], "the similarities")?;
        let mut uses = vec![0.0; self.n_shapes()];
        (0..self.n_draws())
            .flat_map(|draw| self.draw(draw))
            .for_each(|tree| uses[tree.shape as usize] += 1.0);
        let shapes: Vec<(u32, f64)> = (0..).zip(uses).filter(|&(_, uses)| uses > 0.0).collect();
        let n_trees = (self.n_draws() * self.n_trees()) as f64;

        let chunks = out.chunks_mut(ROWS_PER_TASK * b.n_rows().max(1));
        control.map((0..).step_by(ROWS_PER_TASK).zip(chunks), |(first, out)| {
            let mut from = Router::new(a, first..first + out.len() / b.n_rows());
            for start in (0..b.n_rows()).step_by(ROWS_PER_BLOCK) {
                let block = start..b.n_rows().min(start + ROWS_PER_BLOCK);
                let mut to = Router::new(b, block.clone());
                let counts = self.count_meetings(&shapes, &mut from, &mut to, control)?;
                for (out, counts) in out.chunks_mut(b.n_rows()).zip(counts) {
                    out[block.clone()]
                        .iter_mut()
                        .zip(counts)
                        .for_each(|(out, n)| *out = n / n_trees);
                }
            }
            Ok(())
        })?;
        Ok(out)
    }

    /// For each row of `from` and each of `to`, the uses of the shapes in which they meet.
    fn count_meetings(
        &self,
        shapes: &[(u32, f64)],
        from: &mut Router,
        to: &mut Router,
        control: &Control,
    ) -> Result<Vec<Vec<f64>>> {
        let mut counts = vec![vec![0.0; to.n_padded()]; from.masks.n_rows()];
        let mut terms = vec![Vec::new(); counts.len()];
        let (mut sources, mut targets) = (Vec::new(), vec![Vec::new(); SHAPES_PER_GROUP]);
        for group in shapes.chunks(SHAPES_PER_GROUP) {
            control.check()?;
            for (&(shape, uses), targets) in group.iter().zip(&mut targets) {
                from.route(self.shape(shape), &mut sources);
                to.route(self.shape(shape), targets);
                for (&source, &target) in sources.iter().zip(&*targets) {
                    from.masks.for_each_row(source, |row| terms[row].push((target, uses)));
                }
            }
            for (counts, terms) in counts.iter_mut().zip(&mut terms) {
                to.masks.add_to(counts, terms);
                terms.clear();
            }
        }
        Ok(counts)
    }

    /// The number of splits, as (draw, column).
    pub fn split_counts(&self) -> Result<Vec<u32>> {
        let mut counts = try_filled(0, &[self.n_draws(), self.n_columns()], "the split counts")?;
        for (draw, counts) in counts.chunks_mut(self.n_columns().max(1)).enumerate() {
            for node in self.draw(draw).flat_map(|tree| tree.nodes) {
                if let Node::Split { rule, .. } = node {
                    counts[rule.column as usize] += 1;
                }
            }
        }
        Ok(counts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        random::{self, Rng},
        split::{Rule, Test},
    };

    fn random_ensemble(rng: &mut Rng, n_draws: usize, n_trees: usize) -> Ensemble {
        let mut ensemble = Ensemble::new(3, n_trees, 2).unwrap();
        let mut shapes = vec![0; n_trees];
        for i in 0..n_draws * n_trees {
            if i < n_trees || random::uniform(rng) < 0.3 {
                let node = |_| {
                    let (column, u) = (random::below(rng, 3) as u32, random::uniform(rng));
                    let levels = Test::Among([0, 2 + random::below(rng, 3)].into_iter().collect());
                    let test = if column == 2 { levels } else { Test::AtMost(5.0 * u) };
                    (random::uniform(rng) < 0.35).then_some(Rule {
                        column,
                        test,
                        missing_left: u < 0.5,
                    })
                };
                shapes[i % n_trees] = ensemble.push_shape((0..).map(node)).unwrap();
            }
            let n_values = ensemble.n_values(shapes[i % n_trees]).unwrap();
            let values: Vec<f64> = (0..n_values).map(|_| random::normal(rng)).collect();
            ensemble.push_tree(shapes[i % n_trees], &values).unwrap();
        }
        ensemble
    }

    #[test]
    fn masks_agree_with_walking() {
        let (rng, control) = (&mut random::stream(0, 0), &Control::new(2));
        for (n_rows, n_draws, n_trees) in
            [(0, 2, 2), (1, 3, 4), (1030, 130, 3), (40, 2, 300), (2100, 1, 2)]
        {
            let ensemble = random_ensemble(rng, n_draws, n_trees);
            let value = |_| [0.0, 1.0, 2.0, 3.0, 4.0, f64::NAN][random::below(rng, 6)];
            let values: Vec<f64> = (0..3 * n_rows).map(value).collect();
            let table = Table::new(&values, n_rows, 3).unwrap();
            let (mut leaves, mut sums) = (Vec::new(), Vec::new());
            for (draw, row) in (0..n_draws).flat_map(|draw| (0..n_rows).map(move |row| (draw, row)))
            {
                let mut sum = [0.0; 2];
                for tree in ensemble.draw(draw) {
                    let leaf = tree.leaf_of(|column| table.get(row, column));
                    leaves.push(leaf as u32);
                    sum = [0, 1].map(|k| sum[k] + tree.values[2 * leaf + k]);
                }
                sums.extend(sum);
            }
            assert_eq!(ensemble.leaves(table, control).unwrap(), leaves);
            assert_eq!(ensemble.predict(table, control).unwrap(), sums);
            for (i, mean) in
                ensemble.averaged().unwrap().predict(table, control).unwrap().iter().enumerate()
            {
                let total: f64 = sums[i..].iter().step_by(2 * n_rows).sum();
                assert!((mean - total / n_draws as f64).abs() < 1e-12);
            }
            let leaf = |i: usize, row| leaves[(i / n_trees * n_rows + row) * n_trees + i % n_trees];
            let shares = ensemble.similarity(table, table, control).unwrap();
            for (cell, &share) in shares.iter().enumerate().step_by(97) {
                let met = (0..n_draws * n_trees)
                    .filter(|&i| leaf(i, cell / n_rows) == leaf(i, cell % n_rows));
                assert_eq!(share, met.count() as f64 / (n_draws * n_trees) as f64);
            }
        }
    }
}
