"""One small model of each kind, with the inputs that predict from it."""

import functools
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from covary.r_compat import stochtree

N = 120
_rng = np.random.default_rng(1)
X = _rng.uniform(size=(N, 3))
Z = (_rng.uniform(size=N) < 0.3 + 0.4 * X[:, 0]).astype(float)
W = np.column_stack([Z, _rng.normal(size=N)])
GROUPS = _rng.choice(["east", "north", "west"], N)
Y = 5 + 4 * X[:, 0] + 2 * Z + (GROUPS == "west") + 0.5 * _rng.normal(size=N)
BINARY = (np.median(Y) < Y).astype(float)
ORDINAL = 1.0 + np.digitize(Y, np.quantile(Y, [0.3, 0.7]))
GAPS = np.where(_rng.uniform(size=X.shape) < 0.1, np.nan, X)
FRAME = pd.DataFrame(
    {
        "place": GROUPS,
        "x": X[:, 0],
        "size": pd.cut(X[:, 1], 3, labels=["small", "medium", "large"]),
    }
)
FEW = {"num_trees": 6}
PROBIT = {"outcome_model": stochtree.OutcomeModel("binary", "probit")}


@dataclass
class Case:
    """``inputs`` go to ``predict`` as they are, and to the fit with "_train" added."""

    function: object
    y: np.ndarray
    inputs: dict
    settings: dict

    @property
    def arguments(self):
        forests = (
            ["mean"] if self.function is stochtree.bart else ["prognostic", "treatment_effect"]
        )
        small = {f"{name}_forest_params": FEW for name in forests}
        train = {f"{name}_train": value for name, value in self.inputs.items()}
        return train | small | {"y_train": self.y, "num_mcmc": 7} | self.settings

    @property
    def name(self):
        return self.function.__name__.upper()

    @functools.cached_property
    def fit(self):
        general = self.settings.get("general_params", {}) | {"random_seed": 1}
        return self.function(**self.arguments | {"general_params": general})

    def export(self, pattern):
        return getattr(stochtree, pattern.format(self.name))


def _bart(y, inputs=None, **settings):
    return Case(stochtree.bart, y, {"X": X} | (inputs or {}), settings)


def _bcf(y, inputs=None, **settings):
    return Case(stochtree.bcf, y, {"X": X, "Z": Z} | (inputs or {}), settings)


def _cloglog(outcome):
    return {"outcome_model": stochtree.OutcomeModel(outcome, "cloglog")}


def _effects(spec):
    return {"random_effects_params": {"model_spec": spec}}


CASES = {
    "plain": _bart(Y),
    "factors": _bart(Y, {"X": FRAME}),
    "missing": _bart(Y, {"X": GAPS}),
    "chains": _bart(Y, general_params={"num_chains": 2, "keep_gfr": True, "keep_every": 2}),
    "one basis": _bart(Y, {"leaf_basis": W[:, 1:]}),
    "everything": _bart(
        Y, {"leaf_basis": W, "rfx_group_ids": GROUPS, "rfx_basis": W}, variance_forest_params=FEW
    ),
    "variance only": _bart(Y, mean_forest_params={"num_trees": 0}, variance_forest_params=FEW),
    "probit": _bart(
        BINARY, {"rfx_group_ids": GROUPS}, general_params=PROBIT, **_effects("intercept_only")
    ),
    "cloglog": _bart(BINARY, general_params=_cloglog("binary")),
    "ordinal": _bart(ORDINAL, general_params=_cloglog("ordinal")),
    "bcf": _bcf(Y, {"propensity": X[:, 0]}),
    "bcf coded": _bcf(
        Y,
        {"X": FRAME, "rfx_group_ids": GROUPS},
        general_params={"adaptive_coding": True, "propensity_covariate": "both"},
        variance_forest_params=FEW,
        **_effects("intercept_plus_treatment"),
    ),
    "bcf two treatments": _bcf(Y, {"Z": W, "propensity": X[:, :2]}),
    "bcf probit": _bcf(
        BINARY,
        {"rfx_group_ids": GROUPS},
        general_params=PROBIT | {"propensity_covariate": "none"},
        **_effects("intercept_only"),
    ),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture
def cases():
    return CASES


@pytest.fixture
def d():
    """The data of the cases."""
    return SimpleNamespace(X=X, y=Y, Z=Z, W=W, groups=GROUPS, frame=FRAME, binary=BINARY)
