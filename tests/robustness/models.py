"""The data and the estimators that the suite uses, and what it means by a subject."""

from collections.abc import Callable
from dataclasses import dataclass

import covary
import numpy as np
import pandas as pd

CHAINS = {"n_chains": 2, "n_warmup": 30, "n_draws": 15, "random_state": 0}
FOREST = CHAINS | {"n_trees": 8, "thin": 1}


def data(n_rows=60, n_columns=3):
    """X holds whole numbers, which every numeric type keeps exactly."""
    rng = np.random.default_rng(n_rows)
    X = np.argsort(rng.random((n_rows, n_columns)), axis=0) + 1.0
    return X, 4 * X[:, 0] / n_rows + 0.3 * rng.normal(size=n_rows)


def frame(X):
    return pd.DataFrame(X).add_prefix("c")


def arm(X):
    return np.arange(len(X)) % 2


@dataclass(frozen=True)
class Model:
    """An estimator. A classifier is told whether y is above its median."""

    kind: type
    settings: dict
    trees: bool = False

    @property
    def classifies(self):
        return hasattr(self.kind, "predict_proba")

    def build(self, **changes):
        known = self.kind().get_params()
        return self.kind(**self.settings | {k: v for k, v in changes.items() if k in known})

    def given(self, X):
        if self.kind is not covary.BCFRegressor:
            return {}
        return {"treatment": arm(X), "propensity": np.full(len(X), 0.5)}

    def target(self, y):
        """What is not a finite number is left for the estimator to judge."""
        if not self.classifies or not len(y):
            return y
        values = np.asarray(y, float)
        return np.where(np.isfinite(values), values > np.nanmedian(values), values)

    def fit(self, X, y, model=None, **extra):
        model = self.build() if model is None else model
        return model.fit(X, self.target(y), **self.given(X) | extra)

    def mean(self, model, X):
        if self.classifies:
            return model.predict_proba(X)[:, 1]
        return model.predict(X, **self.given(X))

    def draws(self, model, X):
        if not hasattr(model, "predict_draws"):
            return self.mean(model, X)
        return model.predict_draws(X, **self.given(X))

    def __call__(self, X, y, n_jobs=1):
        return self.mean(self.fit(X, y, self.build(n_jobs=n_jobs)), X)


MODELS = {
    "BARTRegressor": Model(covary.BARTRegressor, FOREST, True),
    "BARTRegressor, grown": Model(
        covary.BARTRegressor, FOREST | {"method": "grow", "n_warmup": 3, "n_draws": 5}, True
    ),
    "BARTClassifier": Model(covary.BARTClassifier, FOREST, True),
    "BCFRegressor": Model(covary.BCFRegressor, FOREST | {"n_effect_trees": 4}, True),
    "MultiBoostRegressor": Model(
        covary.MultiBoostRegressor,
        {"n_trees": 25, "learning_rate": 0.3, "min_samples_leaf": 5, "random_state": 0},
        True,
    ),
    "BayesianLinearRegression": Model(covary.BayesianLinearRegression, CHAINS),
    "BayesianLogisticRegression": Model(covary.BayesianLogisticRegression, CHAINS),
    "SpikeSlabRegressor": Model(covary.SpikeSlabRegressor, CHAINS),
    "CurdsAndWheyRegressor": Model(covary.CurdsAndWheyRegressor, {}),
}


@dataclass(frozen=True)
class Subject:
    """``traits`` says what holds for the answer.

    X, y: it reads that input. "X units", "y units": it changes with them. "y scale": it is in
    y's units. "y gaps": y may have NaN. "ranks y": y may be infinite. "NaN": it passes NaN on.
    "labels": X may hold categories. "threads": it takes n_jobs. "pandas only": as it says.
    "R's stream": it draws from that one stream. "costly": it is left out of tests on many rows.

    A subject stands for the public name that it is listed under, and for those in ``also``.
    """

    call: Callable
    traits: str
    also: str = ""

    def has(self, trait):
        return trait in self.traits.split(", ")

    def __call__(self, X, y, **options):
        result = self.call(X, y, **options)
        result = getattr(result, "table", result)
        if isinstance(result, pd.DataFrame):
            result = result.select_dtypes("number")
        return np.asarray(result, float)


def joined(*parts):
    """The numbers in several arrays and tables, as one vector."""
    tables = (p.select_dtypes("number") if isinstance(p, pd.DataFrame) else p for p in parts)
    return np.concatenate([np.ravel(np.asarray(part, float)) for part in tables])


def as_pandas(X):
    return X if isinstance(X, pd.DataFrame) else frame(X)
