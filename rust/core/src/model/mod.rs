//! Tree models as lists of steps over one state.
//!
//! Each [`Step`] updates its own unknowns against the [`State`]: the residuals, their covariance
//! and the rows' weights. A model is nothing but its steps in order, so any of them combine.

mod classes;
mod coding;
mod effects;
mod latent;
mod mean;
mod noise;
mod part;
mod state;
mod trace;
mod trees;
mod whitening;

pub use classes::{MultinomialPart, OrdinalPart};
pub use coding::CodingPart;
pub use effects::EffectsPart;
pub use latent::LatentPart;
pub use mean::MeanPart;
pub use noise::NoisePart;
pub use part::Part;
pub use state::{Data, State};
pub use trace::Trace;
pub use trees::{ForestSettings, RatePart};

use crate::{
    Result,
    random::stream,
    run::{Chain, Control, Schedule},
};

/// One block of a Gibbs sampler.
pub trait Step: Send + Sync {
    /// Draws the step's unknowns given all the others, and keeps `state` true to them.
    fn update(&mut self, state: &mut State, control: &Control) -> Result<()>;
    /// Appends the unknowns as one draw.
    fn record(&self, state: &State, trace: &mut Trace) -> Result<()>;
    /// Sets those unknowns that `draw` holds, and keeps `state` true to them.
    fn restore(&mut self, state: &mut State, draw: &Trace) -> Result<()>;
}

/// Everything that the chains of one fit share.
pub struct Model {
    pub data: Data,
    pub parts: Vec<Part>,
    /// So many of a chain's first sweeps grow its trees from the root.
    pub n_grow: usize,
    pub seed: u64,
    pub schedule: Schedule,
}

struct Sampler {
    state: State,
    steps: Vec<Box<dyn Step>>,
    n_grow: usize,
    trace: Trace,
}

impl Model {
    /// Runs one chain. Its trace, like `start`, has a part for each of the model's.
    pub fn run(&self, chain: u64, start: Option<&Trace>, control: &Control) -> Result<Trace> {
        let mut state = State::new(&self.data, stream(self.seed, chain))?;
        let steps = self.parts.iter().map(|part| part.build(&mut state));
        let mut steps = steps.collect::<Result<Vec<_>>>()?;
        for (step, draw) in steps.iter_mut().zip(start.iter().flat_map(|start| &start.parts)) {
            step.restore(&mut state, draw)?;
        }
        let mut sampler = Sampler { state, steps, n_grow: self.n_grow, trace: Trace::default() };
        self.schedule.run(&mut sampler, control)?;
        Ok(sampler.trace)
    }
}

impl Chain for Sampler {
    fn sweep(&mut self, control: &Control) -> Result<()> {
        self.state.growing = self.n_grow > 0;
        self.n_grow = self.n_grow.saturating_sub(1);
        self.steps.iter_mut().try_for_each(|step| step.update(&mut self.state, control))
    }

    fn record(&mut self) -> Result<()> {
        let mut steps = self.steps.iter().enumerate();
        steps.try_for_each(|(index, step)| step.record(&self.state, self.trace.part(index)))
    }
}
