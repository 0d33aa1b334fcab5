"""Linear regression that weighs every subset of the predictors."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from covary import _checks, _plot
from covary._core import gibbs
from covary._input import warn_if_reordered
from covary._posterior import Draws
from covary._run import Chains
from covary._saving import expect
from covary.linear.algebra import balanced_normals, compress, sample
from covary.linear.base import LinearRegressor, Outcomes
from covary.linear.design import Training
from covary.linear.settings import ChainSettings


@dataclass(kw_only=True, repr=False, eq=False)
class SpikeSlabRegressor(ChainSettings, LinearRegressor):
    """Linear regression in which each coefficient is either exactly zero or normal.

    Predictions average over the models. There may be more columns than rows.

    It also takes the parameters of ``ChainSettings``.

    Attributes:
        slab_scale: The prior sd of a coefficient that is in the model, in sds of the outcome for
            each sd of the predictor.
        prior_inclusion: Each term's prior probability of being in the model. By default it is
            learnt under a uniform prior, which corrects for the number of terms tried.
    """

    slab_scale: float = 1.0
    prior_inclusion: float | None = None
    n_warmup: int = 500

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Samples the posterior. A row of weight w has error variance ``error_cov_`` / w."""
        chains, prior = Chains.of(self), self._prior()
        warn_if_reordered(X=X, y=y, sample_weight=sample_weight)
        data = Training.read(X, sample_weight, chains, least_rows=3)
        outcomes = Outcomes(y, data)
        if len(outcomes.names) > 1:
            raise ValueError(f"y must be one column, but has {len(outcomes.names)}")
        if isinstance(y, np.ndarray) and y.ndim == 2:
            message = "A column-vector y was passed when a 1d array was expected"
            _checks.warn(message, DataConversionWarning)
        outcomes.is_vector = True
        n_rows = len(data.standard)
        x, target = compress(data.standard, outcomes.standard, weights=data.weights)
        reduced = (np.asfortranarray(x.T), target[:, 0].tolist(), n_rows - 1.0)
        draws = sample(chains, gibbs.spike_slab, reduced, prior)
        # The intercept, which the kernel integrates out, takes the place of the variance.
        variance = draws[:, 0].copy()
        draws[:, 0] = np.sqrt(variance / n_rows) * balanced_normals(chains.seed, len(draws))
        self._keep_regression(chains, data, outcomes, draws[:, None], variance[:, None, None])
        return self

    def _check_saved(self) -> None:
        super()._check_saved()
        expect.that(self.level_draws_.ndim == 2, "spike and slab has one outcome")

    def _prior(self) -> tuple[float, float | None]:
        inclusion = self.prior_inclusion
        return (
            _checks.number("slab_scale", self.slab_scale, 1e-6, 1e3, "[]"),
            None if inclusion is None else _checks.number("prior_inclusion", inclusion, 0, 1),
        )

    @property
    def inclusion_probability_(self) -> pd.Series:
        """Each term's posterior probability of being in the model."""
        share = (self.coef_draws_ != 0).mean((0, 1))
        return pd.Series(share, self.coef_names_, name="inclusion_probability")

    def top_models(self, count: int = 10) -> pd.DataFrame:
        """The ``count`` most probable models: their ``terms``, ``size`` and ``probability``."""
        self._check_fitted()
        count, names = _checks.integer("count", count, 1), np.array(self.coef_names_, object)
        included = self.coef_draws_.reshape(-1, len(names)) != 0
        _, first, visits = np.unique(
            np.packbits(included, axis=1), axis=0, return_index=True, return_counts=True
        )
        best = np.argsort(-visits, kind="stable")[:count]
        terms = [tuple(names[model]) for model in included[first[best]]]
        probability = visits[best] / len(included)
        return pd.DataFrame({"terms": terms, "size": map(len, terms), "probability": probability})

    def parameter_draws(self) -> dict[str, Draws]:
        draws = super().parameter_draws()
        return draws | {"size": Draws((self.coef_draws_ != 0).sum(2).astype(float))}

    def plot_inclusion(self, most: int = 20, ax: Any = None) -> Any:
        """Bars for the ``most`` terms that are likeliest to be in the model. Returns the axes."""
        self._check_fitted()
        top = self.inclusion_probability_.nlargest(_checks.integer("most", most, 1))[::-1]
        ax = _plot.axes(ax, (6.0, 1.2 + 0.25 * len(top)))
        labels = [_plot.text(name) for name in top.index]
        ax.barh(range(len(top)), top.to_numpy(), color=_plot.COLOURS[0], tick_label=labels)
        ax.set(xlabel="posterior probability of inclusion", ylabel="term", xlim=(0, 1))
        return ax
