//! The description of a step, from which each chain builds its own.

use nalgebra::{Dyn, U1};

use super::{
    CodingPart, EffectsPart, LatentPart, MeanPart, MultinomialPart, NoisePart, OrdinalPart,
    RatePart, State, Step,
    classes::{Multinomial, Ordinal},
    coding::Coding,
    effects::Effects,
    latent::Latent,
    mean::MeanForest,
    noise::VarianceForest,
};
use crate::{
    Result,
    leaf::{Constant, Regression},
};

#[derive(Clone, Debug)]
pub enum Part {
    Mean(MeanPart),
    Coding(CodingPart),
    Effects(EffectsPart),
    Noise(NoisePart),
    Variance(RatePart),
    Latent(LatentPart),
    Ordinal(OrdinalPart),
    Multinomial(MultinomialPart),
}

impl Part {
    pub fn build(&self, state: &mut State) -> Result<Box<dyn Step>> {
        Ok(match self {
            Self::Mean(part) => mean_forest(part, state)?,
            Self::Coding(part) => Box::new(Coding::new(part, state)?),
            Self::Effects(part) => Box::new(Effects::new(part, state)?),
            Self::Noise(part) => Box::new(part.build(state)?),
            Self::Variance(part) => Box::new(VarianceForest::new(part, state)?),
            Self::Latent(part) => Box::new(Latent::new(part, state)?),
            Self::Ordinal(part) => Box::new(Ordinal::new(part, state)?),
            Self::Multinomial(part) => Box::new(Multinomial::new(part, state)?),
        })
    }
}

/// Chooses the cheapest leaf model that serves.
fn mean_forest(part: &MeanPart, state: &State) -> Result<Box<dyn Step>> {
    let n_rows = state.n_rows();
    Ok(match (part.basis.len(), part.outcomes.len()) {
        (0 | 1, 1) => Box::new(MeanForest::new(part, Constant::new(U1, n_rows)?, state)?),
        (0 | 1, q) => Box::new(MeanForest::new(part, Constant::new(Dyn(q), n_rows)?, state)?),
        (k, q) => Box::new(MeanForest::new(part, Regression::new(k, q, n_rows)?, state)?),
    })
}
