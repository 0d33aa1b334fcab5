"""Bayesian additive regression trees: estimators that choose and scale the sampler's parts."""

from covary.bart.causal import BCFRegressor
from covary.bart.classifier import BARTClassifier
from covary.bart.regressor import BARTRegressor

__all__ = ["BARTClassifier", "BARTRegressor", "BCFRegressor"]
