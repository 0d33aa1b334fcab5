"""The one sampler behind every tree model, for those who write their own.

A model is a list of parts. ``sample`` runs its chains in the kernel, and a ``Chain`` takes the
same parts one step at a time. Nothing here rescales the data or chooses a prior.
"""

from covary._run import Chains
from covary.sampler.chain import Chain, Step, sample
from covary.sampler.data import Data
from covary.sampler.parts import (
    CodedForests,
    CovariancePrior,
    Latent,
    MeanForest,
    MultinomialForests,
    Noise,
    OrdinalForest,
    Part,
    RandomEffects,
    Trees,
    VarianceForest,
)
from covary.sampler.trace import Trace

__all__ = [
    "Chain",
    "Chains",
    "CodedForests",
    "CovariancePrior",
    "Data",
    "Latent",
    "MeanForest",
    "MultinomialForests",
    "Noise",
    "OrdinalForest",
    "Part",
    "RandomEffects",
    "Step",
    "Trace",
    "Trees",
    "VarianceForest",
    "sample",
]
