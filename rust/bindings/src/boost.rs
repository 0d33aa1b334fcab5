//! `covary._core.boost`: boosting, and the effects of any sum of trees.

use covary_core::{
    data::Features,
    effects::{self, Axis, Background, Cells},
    greedy::boost::{self, Booster, Convention, Fitted, Loss, Outcome},
    random,
    run::Control,
};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::{exceptions::PyValueError, prelude::*};

use crate::{
    convert::{Array, Matrix, Numbers, OrRaise, Vector, array, strided, table},
    job::Job,
    random::Stream,
    trees::Ensemble,
};

/// `covary.boosting.losses.Loss`.
#[derive(FromPyObject)]
struct NamedLoss {
    name: String,
    parameter: f64,
}

impl NamedLoss {
    fn read(&self) -> PyResult<Loss> {
        Ok(match self.name.as_str() {
            "squared" => Loss::Squared,
            "absolute" => Loss::Absolute,
            "quantile" => Loss::Quantile(self.parameter),
            "student" => Loss::Student(self.parameter),
            "poisson" => Loss::Poisson,
            "logistic" => Loss::Logistic,
            "exponential" => Loss::Exponential,
            "hinge" => Loss::Hinge,
            name => return Err(PyValueError::new_err(format!("there is no loss {name:?}"))),
        })
    }
}

/// `covary.boosting.fitting.Settings`.
#[derive(FromPyObject)]
struct Settings {
    loss: NamedLoss,
    n_trees: usize,
    learning_rate: f64,
    n_splits: usize,
    min_rows: usize,
    bag_fraction: f64,
    max_bins: Option<usize>,
    convention: String,
}

impl Settings {
    fn read(&self, n_rows: usize) -> PyResult<boost::Settings> {
        let convention = match self.convention.as_str() {
            "native" => Convention::Native,
            "gbm" => Convention::Gbm { unseen_are_missing: true },
            "early gbm" => Convention::Gbm { unseen_are_missing: false },
            name => return Err(PyValueError::new_err(format!("there is no convention {name:?}"))),
        };
        Ok(boost::Settings {
            loss: self.loss.read()?,
            n_trees: self.n_trees,
            learning_rate: self.learning_rate,
            n_splits: self.n_splits,
            min_rows: self.min_rows,
            bag_size: ((self.bag_fraction * n_rows as f64) as usize).max(1),
            convention,
        })
    }
}

/// Where bags come from: a seed and an index give every outcome the same ones, while R's stream
/// runs on from outcome to outcome.
#[derive(FromPyObject)]
enum Bags {
    Seeded(u64, u64),
    R(Py<Stream>),
}

impl Bags {
    fn fit(
        &self,
        booster: &Booster,
        outcomes: Vec<Outcome>,
        control: &Control,
    ) -> covary_core::Result<Vec<Fitted>> {
        match self {
            &Self::Seeded(seed, index) => control.map(outcomes, |outcome| {
                let mut rng = random::stream(seed, index);
                booster.fit(outcome, || random::uniform(&mut rng), control)
            }),
            Self::R(stream) => stream.get().with(|stream| {
                outcomes.into_iter().map(|y| booster.fit(y, || stream.uniform(), control)).collect()
            }),
        }
    }
}

type Model<'py> = (f64, Ensemble, Vector<'py>, Vector<'py>, Vector<'py>);

/// For each column of `y`: the start, the trees, the gains, the leaves' weights and the losses.
#[pyfunction]
fn fit<'py>(
    job: Job,
    settings: Settings,
    x: Matrix<'py>,
    n_levels: Vec<u32>,
    y: Matrix<'py>,
    weights: Option<Numbers<'py>>,
    bags: Bags,
) -> PyResult<Vec<Model<'py>>> {
    let (py, x, y) = (x.py(), table(&x)?, table(&y)?);
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let outcomes = (0..y.n_columns()).map(|k| Outcome { y: y.column(k), weights }).collect();
    let (max_bins, settings) =
        (settings.max_bins.unwrap_or(usize::MAX), settings.read(x.n_rows())?);
    let fits = job.run(py, |control| {
        let features = Features::new(x, &n_levels, max_bins, control)?;
        bags.fit(&Booster::new(&features, settings, control)?, outcomes, control)
    })?;
    let model = |fit: Fitted| {
        let [gains, weights, losses] =
            [fit.gains, fit.leaf_weights, fit.losses].map(|v| v.into_pyarray(py));
        (fit.start, Ensemble(fit.trees), gains, weights, losses)
    };
    Ok(fits.into_iter().map(model).collect())
}

/// Moves R's stream on by `count` uniforms.
#[pyfunction]
fn skip(py: Python, job: Job, stream: &Stream, count: usize) -> PyResult<()> {
    const BATCH: usize = 1 << 20;
    job.run_sized(py, count, |control| {
        (0..count).step_by(BATCH).try_for_each(|done| {
            stream.with(|stream| (0..BATCH.min(count - done)).for_each(|_| _ = stream.uniform()));
            control.check()
        })
    })
}

/// `covary.boosting.trees.BoostedTrees`, as far as predictions go.
#[derive(FromPyObject)]
struct Sum<'py> {
    ensemble: Bound<'py, Ensemble>,
    start: f64,
}

/// (row, outcome, count).
#[pyfunction]
fn predict_at<'py>(
    py: Python<'py>,
    job: Job,
    models: Vec<Sum<'py>>,
    x: Matrix<'py>,
    counts: Vec<usize>,
) -> PyResult<Array<'py>> {
    let x = strided(&x)?;
    let outcomes: Vec<_> = models.iter().map(|sum| (&sum.ensemble.get().0, sum.start)).collect();
    let n_trees: usize = outcomes.iter().map(|(trees, _)| trees.n_trees()).sum();
    let cost = n_trees * (1 + x.n_rows() / 16);
    let scores =
        job.run_sized(py, cost, |control| boost::predict_at(&outcomes, x, &counts, control))?;
    array(py, scores, &[x.n_rows(), outcomes.len(), counts.len()])
}

#[pyfunction]
fn losses<'py>(
    job: Job,
    trees: &Ensemble,
    start: f64,
    loss: NamedLoss,
    x: Matrix<'py>,
    y: Numbers<'py>,
    weights: Option<Numbers<'py>>,
) -> PyResult<Vector<'py>> {
    let (py, x, loss) = (x.py(), table(&x)?, loss.read()?);
    let weights = weights.as_ref().map(|weights| weights.as_slice()).transpose()?;
    let outcome = Outcome { y: y.as_slice()?, weights };
    let means = job.run(py, |control| boost::losses(&trees.0, start, loss, x, outcome, control))?;
    Ok(means.into_pyarray(py))
}

/// The tree and the column of each split of the first draw, in stored order.
#[pyfunction]
fn splits<'py>(py: Python<'py>, trees: &Ensemble) -> (Vector<'py, i64>, Vector<'py, i64>) {
    let splits = trees.0.splits();
    let sizes = splits.starts.windows(2).map(|ends| ends[1] - ends[0]);
    let numbers = (0..).zip(sizes).flat_map(|(number, size)| std::iter::repeat_n(number, size));
    let columns = splits.columns.iter().map(|&column| i64::from(column));
    (PyArray1::from_iter(py, numbers), PyArray1::from_iter(py, columns))
}

/// `covary.boosting.trees.BoostedTrees`, as far as its influence goes.
#[derive(FromPyObject)]
struct Gains<'py> {
    ensemble: Bound<'py, Ensemble>,
    gains: Numbers<'py>,
}

impl Gains<'_> {
    fn by_column(&self, n_trees: usize) -> PyResult<Vec<f64>> {
        boost::influence(&self.ensemble.get().0, self.gains.as_slice()?, n_trees).or_raise()
    }
}

/// (outcome, predictor): out of 100 for each "outcome" or in "total", or else as they are.
#[pyfunction]
fn influence<'py>(
    py: Python<'py>,
    models: Vec<Gains<'py>>,
    n_trees: usize,
    scale: &str,
) -> PyResult<Array<'py>> {
    let mut all = Vec::new();
    for model in &models {
        let mut gains = model.by_column(n_trees)?;
        if scale == "outcome" {
            boost::scale_to(&mut gains, 100.0);
        }
        all.extend(gains);
    }
    if scale == "total" {
        boost::scale_to(&mut all, 100.0);
    }
    let shape = [models.len(), all.len() / models.len().max(1)];
    array(py, all, &shape)
}

/// Each predictor's share of an outcome's influence, averaged over the outcomes.
#[pyfunction]
fn importances<'py>(
    py: Python<'py>,
    models: Vec<Gains<'py>>,
    n_trees: usize,
) -> PyResult<Vector<'py>> {
    let mut means = Vec::new();
    for model in &models {
        let mut gains = model.by_column(n_trees)?;
        boost::scale_to(&mut gains, 1.0 / models.len() as f64);
        gains.iter_mut().zip(means).for_each(|(gain, so_far)| *gain += so_far);
        means = gains;
    }
    Ok(means.into_pyarray(py))
}

/// (predictor, outcome, outcome) and (tree, outcome, outcome).
#[pyfunction]
fn covariance_explained<'py>(
    job: Job,
    outcomes: Vec<PyRef<Ensemble>>,
    n_trees: usize,
    x: Matrix<'py>,
    y: Matrix<'py>,
) -> PyResult<(Array<'py>, Array<'py>)> {
    let (py, x, y, q) = (x.py(), strided(&x)?, table(&y)?, outcomes.len());
    let outcomes: Vec<_> = outcomes.iter().map(|trees| &trees.0).collect();
    let fall =
        job.run(py, |control| boost::covariance_explained(&outcomes, n_trees, x, y, control))?;
    Ok((
        array(py, fall.by_predictor, &[x.n_columns(), q, q])?,
        array(py, fall.by_tree, &[n_trees, q, q])?,
    ))
}

#[derive(FromPyObject)]
enum Averaged<'py> {
    Rows(Matrix<'py>),
    LeafWeights(Numbers<'py>),
}

/// (draw, leaf value, first axis, second axis), for one axis or two.
#[pyfunction]
fn partial_dependence<'py>(
    py: Python<'py>,
    job: Job,
    trees: &Ensemble,
    n_trees: usize,
    axes: Vec<(u32, Numbers<'py>)>,
    background: Averaged<'py>,
) -> PyResult<Array<'py>> {
    let mut both = [Axis::NONE; 2];
    for (axis, (column, grid)) in both.iter_mut().zip(&axes) {
        *axis = Axis { column: *column, grid: grid.as_slice()? };
    }
    let background = match &background {
        Averaged::Rows(x) => Background::Rows(strided(x)?),
        Averaged::LeafWeights(weights) => Background::LeafWeights(weights.as_slice()?),
    };
    let trees = &trees.0;
    let n_rows = if let Background::Rows(x) = background { x.n_rows() } else { 0 };
    let per_tree = n_rows / 16 + both[0].grid.len() * both[1].grid.len();
    let cost = (trees.n_draws() * n_trees).saturating_mul(per_tree.saturating_mul(trees.dim()));
    let values = job.run_sized(py, cost.saturating_mul(trees.mean_nodes() / 4 + 1), |control| {
        effects::partial_dependence(trees, n_trees, both, background, control)
    })?;
    array(py, values, &[trees.n_draws(), trees.dim(), both[0].grid.len(), both[1].grid.len()])
}

/// The pairs as (pair, 2), and their scores as (pair, draw, leaf value).
#[pyfunction]
fn interactions<'py>(
    job: Job,
    trees: &Ensemble,
    n_trees: usize,
    x: Matrix<'py>,
    cells: Vec<(Numbers<'py>, PyReadonlyArray1<'py, u32>)>,
) -> PyResult<(Array<'py, u32>, Array<'py>)> {
    let (py, x, trees) = (x.py(), table(&x)?, &trees.0);
    let cells = cells
        .iter()
        .map(|(grid, of_row)| Ok(Cells { grid: grid.as_slice()?, of_row: of_row.as_slice()? }));
    let cells = cells.collect::<PyResult<Vec<_>>>()?;
    let found = job.run(py, |control| effects::interactions(trees, n_trees, x, &cells, control))?;
    let n_pairs = found.pairs.len();
    let scores = array(py, found.scores, &[n_pairs, trees.n_draws(), trees.dim()])?;
    Ok((array(py, found.pairs.into_flattened(), &[n_pairs, 2])?, scores))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fit, module)?)?;
    module.add_function(wrap_pyfunction!(skip, module)?)?;
    module.add_function(wrap_pyfunction!(predict_at, module)?)?;
    module.add_function(wrap_pyfunction!(losses, module)?)?;
    module.add_function(wrap_pyfunction!(splits, module)?)?;
    module.add_function(wrap_pyfunction!(influence, module)?)?;
    module.add_function(wrap_pyfunction!(importances, module)?)?;
    module.add_function(wrap_pyfunction!(covariance_explained, module)?)?;
    module.add_function(wrap_pyfunction!(partial_dependence, module)?)?;
    module.add_function(wrap_pyfunction!(interactions, module)?)
}
