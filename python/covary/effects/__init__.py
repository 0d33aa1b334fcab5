"""What a sum of trees, boosted or sampled, says of one predictor or a pair."""

from covary.effects.methods import TreeEffects, interactions, partial_dependence
from covary.effects.sums import TreeSum

__all__ = ["TreeEffects", "TreeSum", "interactions", "partial_dependence"]
