//! What every forest in a model does, whatever its leaves.

use super::{State, Trace};
use crate::{
    Error, Result, ensure,
    forest::{Forest, GrowthSettings, Sparsity, TreeSettings},
    leaf::{Leaf, Rate},
    run::Control,
};

/// Working columns are in single precision, so sums over trees are rebuilt after this many sweeps.
const SWEEPS_PER_REBUILD: usize = 64;
/// Few trees grow large, and a move touches few leaves. So a small forest goes round several times.
const MOVES_PER_SWEEP: usize = 48;
/// The trees take about so long to follow a new draw of their prior's own unknowns.
const SWEEPS_PER_PRIOR_DRAW: usize = 8;
/// Shares take many draws to settle on a few columns. With this many a tree, each sweep has one.
const COLUMNS_PER_TREE: usize = 20;
/// An interaction is found through a first split that gains nothing. So the root's chance of a
/// split, which would fall before that, waits so many sweeps.
const SWEEPS_TO_EXPLORE: usize = 60;
const FEW_TREES: usize = 100;

#[derive(Clone, Debug)]
pub struct ForestSettings {
    pub n_trees: usize,
    pub trees: TreeSettings,
    pub growth: GrowthSettings,
    /// The columns' shares have a Dirichlet prior, and are sampled after this many sweeps.
    pub sparse_after: Option<usize>,
    /// Whether the probability that a root splits is sampled, in place of `trees.alpha`.
    pub samples_root: bool,
}

/// A forest, with the way it is sampled and its prior over columns.
pub struct Trees {
    pub forest: Forest,
    growth: GrowthSettings,
    sparsity: Option<(Sparsity, usize)>,
    /// If the root's chance is sampled: the chance while trees grow from the root, and the delay.
    samples_root: Option<(f64, usize)>,
    n_rounds: usize,
    sweeps_per_share_draw: usize,
    n_sweeps: usize,
}

impl Trees {
    pub fn new(settings: &ForestSettings, dim: usize, state: &State) -> Result<Self> {
        let mut forest =
            Forest::new(state.features.clone(), &settings.trees, settings.n_trees, dim)?;
        let sparsity = settings.sparse_after.map(|delay| (Sparsity::new(&forest), delay));
        let can_split = settings.trees.max_depth > 0;
        let n_rounds = if can_split { (MOVES_PER_SWEEP / settings.n_trees).max(1) } else { 1 };
        let n_columns = settings.trees.weights.len().max(1);
        let sweeps_per_share_draw = (COLUMNS_PER_TREE * settings.n_trees / n_columns)
            .next_power_of_two()
            .min(SWEEPS_PER_PRIOR_DRAW);
        if settings.samples_root {
            // A small forest needs most of its trees to explore. But among more columns than trees,
            // idle splits only hide the columns that matter.
            let needs_most = (n_columns..FEW_TREES).contains(&settings.n_trees);
            forest.set_root_chance(if needs_most { 0.8 } else { 0.5 });
        }
        let growth = settings.growth;
        let samples_root =
            settings.samples_root.then_some((settings.trees.alpha, SWEEPS_TO_EXPLORE));
        Ok(Self {
            forest,
            growth,
            sparsity,
            samples_root,
            n_rounds,
            sweeps_per_share_draw,
            n_sweeps: 0,
        })
    }

    pub fn update(
        &mut self,
        leaf: &mut impl Leaf,
        state: &mut State,
        control: &Control,
    ) -> Result<()> {
        match state.growing {
            true => self.regrow(leaf, state, control)?,
            false => self.forest.sweep(leaf, self.n_rounds, &mut state.rng, control)?,
        }
        self.n_sweeps += 1;
        self.update_prior(state);
        Ok(())
    }

    fn regrow(&mut self, leaf: &mut impl Leaf, state: &mut State, control: &Control) -> Result<()> {
        if let Some((fixed, _)) = self.samples_root {
            self.forest.set_root_chance(fixed);
        }
        self.forest.regrow(leaf, self.growth, &mut state.rng, control)
    }

    fn update_prior(&mut self, state: &mut State) {
        let is_past = |delay: usize| self.n_sweeps > delay;
        let draws_root = !state.growing
            && self.n_sweeps.is_multiple_of(SWEEPS_PER_PRIOR_DRAW)
            && self.samples_root.is_some_and(|(_, delay)| is_past(delay));
        let is_due = state.growing || self.n_sweeps.is_multiple_of(self.sweeps_per_share_draw);
        let sparsity = self.sparsity.as_mut().filter(|(_, delay)| is_due && is_past(*delay));
        if !draws_root && sparsity.is_none() {
            return;
        }
        let tally = self.forest.tally(&mut state.rng);
        if draws_root {
            self.forest.draw_root_chance(&tally, &mut state.rng);
        }
        if let Some((sparsity, _)) = sparsity {
            sparsity.update(&mut self.forest, &tally, &mut state.rng);
        }
    }

    pub fn is_due_for_rebuild(&self) -> bool {
        self.n_sweeps.is_multiple_of(SWEEPS_PER_REBUILD)
    }

    pub fn record(&self, trace: &mut Trace) -> Result<()> {
        if let Some((sparsity, _)) = &self.sparsity {
            trace.push("split_shares", &self.forest.shares())?;
            trace.push("concentration", &[sparsity.concentration])?;
        }
        if self.samples_root.is_some() {
            trace.push("root_chance", &[self.forest.root_chance()])?;
        }
        self.forest.record(&mut trace.forest)
    }

    pub fn restore(&mut self, draw: &Trace) -> Result<()> {
        if let Some((sparsity, delay)) = &mut self.sparsity
            && let Some(shares) = draw.get("split_shares", self.forest.shares().len())?
            && let Some(&[concentration]) = draw.get("concentration", 1)?
        {
            ensure!(concentration > 0.0, "the concentration to start from must be positive");
            self.forest.set_shares(shares)?;
            (sparsity.concentration, *delay) = (concentration, 0);
        }
        if let Some((_, delay)) = &mut self.samples_root
            && let Some(&[chance]) = draw.get("root_chance", 1)?
        {
            self.forest.set_root_chance(chance);
            *delay = 0;
        }
        draw.forest.as_ref().map_or(Ok(()), |stored| self.forest.restore(&stored.ensemble))
    }
}

/// A log-linear forest, whose leaves' factors are Gamma(`shape`, `rate`).
#[derive(Clone, Debug)]
pub struct RatePart {
    pub forest: ForestSettings,
    pub shape: f64,
    pub rate: f64,
}

/// Its owner sets the exposures before each update, and reads the rates after.
pub struct RateForest {
    trees: Trees,
    pub leaf: Rate,
}

impl RateForest {
    pub fn new(part: &RatePart, leaf: Rate, state: &State) -> Result<Self> {
        ensure!(
            part.shape > 0.0 && part.rate > 0.0,
            "a leaf prior needs a positive shape and rate"
        );
        Ok(Self { trees: Trees::new(&part.forest, 1, state)?, leaf })
    }

    pub fn update(&mut self, state: &mut State, control: &Control) -> Result<()> {
        self.trees.update(&mut self.leaf, state, control)?;
        match self.trees.is_due_for_rebuild()
            || !self.leaf.rates.iter().all(|rate| rate.is_normal())
        {
            true => self.rebuild(),
            false => Ok(()),
        }
    }

    fn rebuild(&mut self) -> Result<()> {
        let mut logs = Vec::new();
        self.trees.forest.sum_into(0, &mut logs);
        self.leaf.rates.assign(logs.iter().map(|log| log.exp()));
        match self.leaf.rates.iter().all(|rate| rate.is_normal()) {
            true => Ok(()),
            false => Err(Error::Numerical(
                "a log-linear forest overflowed: narrow its leaf prior".into(),
            )),
        }
    }

    /// "level" is the mean of the sum over the rows, which trades against a model's intercept.
    pub fn record(&self, trace: &mut Trace) -> Result<()> {
        trace.push("level", &[self.trees.forest.mean(0)])?;
        self.trees.record(trace)
    }

    pub fn restore(&mut self, draw: &Trace) -> Result<()> {
        self.trees.restore(draw)?;
        self.rebuild()
    }
}
