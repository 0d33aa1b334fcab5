//! How far a pair's partial dependence is from any sum of two curves, where the data lie.

use std::collections::BTreeMap;

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use super::{Axis, Background, dependence::Surface};
use crate::{
    Result,
    data::Table,
    ensure,
    error::try_filled,
    random::cholesky,
    run::Control,
    tree::{Ensemble, Node, Tree},
};

/// The two curves share a constant, which this much ridge settles.
const RIDGE: f64 = 1e-10;

/// A predictor cut into cells: a value for each cell, and each row's cell, which may be off the grid.
#[derive(Clone, Copy, Debug)]
pub struct Cells<'a> {
    pub grid: &'a [f64],
    pub of_row: &'a [u32],
}

/// The pairs that share a path in some tree. Every other pair's score is zero.
pub struct Interactions {
    pub pairs: Vec<[u32; 2]>,
    /// (pair, draw, leaf value): the root mean square of what the best additive fit leaves.
    pub scores: Vec<f64>,
}

/// Scores the first `n_trees` trees of each draw, averaging the other predictors over `table`.
pub fn interactions(
    trees: &Ensemble,
    n_trees: usize,
    table: Table,
    cells: &[Cells],
    control: &Control,
) -> Result<Interactions> {
    ensure!(cells.len() == trees.n_columns(), "each predictor needs its cells");
    let mut holders = BTreeMap::<[u32; 2], Vec<(usize, Tree)>>::new();
    for draw in 0..trees.n_draws() {
        for tree in trees.draw(draw).take(n_trees) {
            control.check()?;
            nested_pairs(tree.nodes)
                .into_iter()
                .for_each(|pair| holders.entry(pair).or_default().push((draw, tree)));
        }
    }
    let mut scores = try_filled(0.0, &[holders.len(), trees.n_draws(), trees.dim()], "the scores")?;
    let background = Background::Rows(table.into());
    background.check(trees)?;
    let outs = scores.chunks_mut((trees.n_draws() * trees.dim()).max(1));
    control.map(holders.iter().zip(outs), |((pair, holders), out)| {
        let axes = pair.map(|column| Axis { column, grid: cells[column as usize].grid });
        let shapes = holders.iter().map(|holder| holder.1.shape);
        let surface = Surface::new(trees, shapes, axes, background, control)?;
        let additive = Additive::new(pair.map(|column| cells[column as usize]))?;
        let n_cells = axes[0].grid.len() * axes[1].grid.len();
        let mut values = vec![0.0; trees.dim() * n_cells];
        for draw in holders.chunk_by(|a, b| a.0 == b.0) {
            surface.sum(draw.iter().map(|holder| holder.1), &mut values, control)?;
            for (out, values) in
                out[draw[0].0 * trees.dim()..].iter_mut().zip(values.chunks(n_cells))
            {
                *out = additive.distance(values);
            }
        }
        Ok(())
    })?;
    Ok(Interactions { pairs: holders.into_keys().collect(), scores })
}

/// The pairs of columns of which one is split below the other.
fn nested_pairs(nodes: &[Node]) -> Vec<[u32; 2]> {
    let (mut pairs, mut path, mut depths) = (Vec::new(), Vec::<u32>::new(), Vec::new());
    for node in nodes {
        let Node::Split { rule, .. } = node else {
            path.truncate(depths.pop().unwrap_or(0));
            continue;
        };
        if !path.contains(&rule.column) {
            pairs
                .extend(path.iter().map(|&above| [above.min(rule.column), above.max(rule.column)]));
            path.push(rule.column);
        }
        depths.push(path.len());
    }
    pairs.sort_unstable();
    pairs.dedup();
    pairs
}

/// Weighted least squares on a grid, with one effect for each line of each axis.
struct Additive {
    /// Each cell that holds rows: its position, its two effects, and its share of the rows.
    cells: Vec<(usize, [usize; 2], f64)>,
    normal: Cholesky<f64, Dyn>,
}

impl Additive {
    fn new([first, second]: [Cells; 2]) -> Result<Self> {
        let (height, width) = (first.grid.len(), second.grid.len());
        let mut counts = try_filled(0.0, &[height, width], "the grid")?;
        let rows = first.of_row.iter().zip(second.of_row).map(|(&i, &j)| (i as usize, j as usize));
        rows.filter(|&(i, j)| i < height && j < width)
            .for_each(|(i, j)| counts[i * width + j] += 1.0);
        let total: f64 = counts.iter().sum();
        let held = counts.iter().enumerate().filter(|cell| *cell.1 > 0.0);
        let cells: Vec<_> =
            held.map(|(at, n)| (at, [at / width, height + at % width], n / total)).collect();
        let mut normal = DMatrix::from_diagonal_element(height + width, height + width, RIDGE);
        for &(_, [i, j], share) in &cells {
            [(i, i), (i, j), (j, i), (j, j)].into_iter().for_each(|entry| normal[entry] += share);
        }
        Ok(Self { cells, normal: cholesky(normal, "the additive fit")? })
    }

    fn distance(&self, values: &[f64]) -> f64 {
        let mean: f64 = self.cells.iter().map(|&(at, _, share)| share * values[at]).sum();
        let mut effects = DVector::zeros(self.normal.l_dirty().nrows());
        for &(at, lines, share) in &self.cells {
            lines.into_iter().for_each(|line| effects[line] += share * (values[at] - mean));
        }
        self.normal.solve_mut(&mut effects);
        let residual = |at: usize, [i, j]: [usize; 2]| values[at] - mean - effects[i] - effects[j];
        self.cells
            .iter()
            .map(|&(at, lines, share)| share * residual(at, lines).powi(2))
            .sum::<f64>()
            .sqrt()
    }
}
