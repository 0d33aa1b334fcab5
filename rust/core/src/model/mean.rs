//! A forest that adds to the mean of some outcomes.

use nalgebra::DMatrix;

use super::{
    ForestSettings, State, Step, Trace,
    state::Columns,
    trees::Trees,
    whitening::{Whitening, transform},
};
use crate::{
    Result,
    covariance::{CovariancePrior, check_start},
    ensure,
    leaf::Gaussian,
    run::Control,
    simd::Simd,
};

#[derive(Clone, Debug)]
pub struct MeanPart {
    pub forest: ForestSettings,
    pub outcomes: Vec<usize>,
    /// A leaf has a value for each basis column and outcome. No columns means a constant.
    pub basis: Columns,
    /// The covariance of a leaf's values across outcomes; fixed if there is no prior.
    pub leaf_cov: DMatrix<f64>,
    pub leaf_prior: Option<CovariancePrior>,
}

pub struct MeanForest<L> {
    part: MeanPart,
    trees: Trees,
    leaf: L,
    /// Each row's sum over the trees, for each of a leaf's values.
    fit: Columns,
    /// The version of the weights that the leaf model has, if it has the current basis too.
    design: Option<u64>,
    scratch: Vec<f64>,
}

impl<L: Gaussian> MeanForest<L> {
    pub fn new(part: &MeanPart, leaf: L, state: &State) -> Result<Self> {
        let outcomes = &part.outcomes;
        ensure!(
            outcomes.is_sorted_by(|a, b| a < b)
                && outcomes.last().is_some_and(|&k| k < state.n_outcomes()),
            "a forest's outcomes must be increasing positions among the {} outcomes",
            state.n_outcomes()
        );
        state.check_columns("basis", &part.basis)?;
        check_start("leaf_cov", &part.leaf_cov, part.leaf_prior.as_ref(), outcomes.len())?;
        let (trees, fit) = (
            Trees::new(&part.forest, leaf.dim(), state)?,
            vec![vec![0.0; state.n_rows()]; leaf.dim()],
        );
        Ok(Self { part: part.clone(), trees, leaf, fit, design: None, scratch: Vec::new() })
    }

    pub fn fit(&self) -> &Columns {
        &self.fit
    }

    /// Replaces a one-column basis, and keeps the residuals true to it.
    pub fn set_basis(&mut self, basis: &[f64], state: &mut State) {
        for (fit, &outcome) in self.fit.iter().zip(&self.part.outcomes) {
            let changes = basis
                .iter()
                .zip(&self.part.basis[0])
                .zip(fit)
                .map(|((new, old), f)| (new - old) * f);
            state.residuals[outcome].iter_mut().zip(changes).for_each(|(r, change)| *r -= change);
        }
        self.part.basis[0].copy_from_slice(basis);
        self.design = None;
    }

    /// Adds `scratch` to the fit of one value, and takes it from the residuals.
    #[inline(always)]
    fn absorb(&mut self, value: usize, state: &mut State) {
        let (column, outcome) =
            (value / self.part.outcomes.len(), value % self.part.outcomes.len());
        let (residuals, changes) =
            (&mut state.residuals[self.part.outcomes[outcome]], &self.scratch);
        self.fit[value].iter_mut().zip(changes).for_each(|(fit, change)| *fit += change);
        match self.part.basis.get(column) {
            Some(basis) => {
                residuals.iter_mut().zip(changes).zip(basis).for_each(|((r, c), b)| *r -= c * b)
            }
            None => residuals.iter_mut().zip(changes).for_each(|(r, change)| *r -= change),
        }
    }

    /// Sums the trees afresh, which clears the rounding that the fit has gathered.
    pub fn rebuild(&mut self, state: &mut State) {
        for value in 0..self.fit.len() {
            self.trees.forest.sum_into(value, &mut self.scratch);
            self.scratch.iter_mut().zip(&self.fit[value]).for_each(|(sum, fit)| *sum -= fit);
            self.absorb(value, state);
        }
    }

    fn update_trees(&mut self, state: &mut State, control: &Control) -> Result<()> {
        let frame = Whitening::new(&self.part.leaf_cov, state.precision(), &self.part.outcomes)?;
        if self.design.replace(state.weights_version()) != Some(state.weights_version()) {
            self.leaf.set_design(state.weights(), &self.part.basis)?;
        }
        Simd::best().vectorise(
            #[inline(always)]
            || self.load(&frame, state),
        );
        transform(&frame.whiten, self.trees.forest.values_mut());
        let finished = self.trees.update(&mut self.leaf, state, control);
        transform(&frame.colour, self.trees.forest.values_mut());
        Simd::best().vectorise(
            #[inline(always)]
            || self.unload(&frame, state),
        );
        finished
    }

    /// Gives the leaf model the residuals, in the frame's coordinates.
    #[inline(always)]
    fn load(&mut self, frame: &Whitening, state: &State) {
        for (axis, &scales) in frame.axes.iter().enumerate() {
            let residuals =
                state.combine(frame.project.row(axis).iter().copied(), &mut self.scratch);
            self.leaf.set_outcome(axis, residuals, scales);
        }
    }

    /// Takes the trees' changes back from the leaf model.
    #[inline(always)]
    fn unload(&mut self, frame: &Whitening, state: &mut State) {
        let n_outcomes = self.part.outcomes.len();
        for value in 0..self.fit.len() {
            let outcome = value % n_outcomes;
            self.scratch.clear();
            self.scratch.resize(state.n_rows(), 0.0);
            for (axis, &factor) in frame.colour.row(outcome).iter().enumerate() {
                self.leaf.add_change(value - outcome + axis, factor, &mut self.scratch);
            }
            self.absorb(value, state);
        }
    }

    fn update_leaf_cov(&mut self, state: &mut State) -> Result<()> {
        let Some(prior) = &self.part.leaf_prior else { return Ok(()) };
        let dim = self.part.outcomes.len();
        self.scratch.clear();
        self.trees.forest.values_mut().for_each(|values| self.scratch.extend_from_slice(values));
        let leaves = || self.scratch.chunks_exact(dim);
        let scatter =
            DMatrix::from_fn(dim, dim, |i, j| leaves().map(|leaf| leaf[i] * leaf[j]).sum());
        self.part.leaf_cov =
            prior.draw(&self.part.leaf_cov, scatter, leaves().len() as f64, &mut state.rng)?;
        Ok(())
    }
}

impl<L: Gaussian> Step for MeanForest<L> {
    fn update(&mut self, state: &mut State, control: &Control) -> Result<()> {
        self.update_trees(state, control)?;
        if self.trees.is_due_for_rebuild() {
            self.rebuild(state);
        }
        self.update_leaf_cov(state)
    }

    fn record(&self, _: &State, trace: &mut Trace) -> Result<()> {
        trace.push("leaf_cov", self.part.leaf_cov.as_slice())?;
        self.trees.record(trace)
    }

    fn restore(&mut self, state: &mut State, draw: &Trace) -> Result<()> {
        if let Some(leaf_cov) = draw.matrix("leaf_cov", self.part.outcomes.len())? {
            check_start("leaf_cov", &leaf_cov, None, self.part.outcomes.len())?;
            self.part.leaf_cov = leaf_cov;
        }
        self.trees.restore(draw)?;
        if draw.forest.is_some() {
            self.rebuild(state);
        }
        Ok(())
    }
}
