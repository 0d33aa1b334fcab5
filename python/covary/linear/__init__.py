"""Linear, sparse and logistic regression."""

from covary.linear.curds import CurdsAndWheyRegressor
from covary.linear.logistic import BayesianLogisticRegression
from covary.linear.regression import BayesianLinearRegression
from covary.linear.spike_slab import SpikeSlabRegressor

__all__ = [
    "BayesianLinearRegression",
    "BayesianLogisticRegression",
    "CurdsAndWheyRegressor",
    "SpikeSlabRegressor",
]
