from types import SimpleNamespace

import covary
import numpy as np
import pytest

QUICK = {"n_trees": 20, "n_chains": 2, "n_warmup": 60, "n_draws": 20, "thin": 1}
# Enough for a posterior mean and an interval.
THOROUGH = {"n_trees": 30, "n_chains": 4, "n_warmup": 200, "n_draws": 75, "thin": 2}


def _builder(settings):
    def build(kind=covary.BARTRegressor, **changes):
        return kind(**settings | {"random_state": 0, "n_jobs": 1} | changes)

    return build


@pytest.fixture(scope="session")
def quick():
    return _builder(QUICK)


@pytest.fixture(scope="session")
def thorough():
    return _builder(THOROUGH)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def rmse():
    return lambda a, b: float(np.sqrt(np.mean((np.asarray(a) - np.asarray(b)) ** 2)))


class Subject:
    """One of the three estimators behind one interface, fitted to a continuous signal."""

    def __init__(self, kind, build):
        self.kind, self.build = kind, build

    def given(self, n_rows):
        if self.kind is not covary.BCFRegressor:
            return {}
        return {"treatment": np.arange(n_rows) % 2, "propensity": np.full(n_rows, 0.5)}

    def target(self, signal):
        return np.asarray(signal) > 0 if self.kind is covary.BARTClassifier else signal

    def fit(self, X, signal, **changes):
        model = self.build(self.kind, **changes)
        return model.fit(X, self.target(signal), **self.given(len(signal)))

    def mean(self, model, X):
        """Positive where the signal is expected to be."""
        if self.kind is covary.BARTClassifier:
            return model.predict_proba(X)[:, 1] - 0.5
        return model.predict(X, **self.given(len(X)))


@pytest.fixture(params=["BARTRegressor", "BARTClassifier", "BCFRegressor"])
def subject(request, quick):
    return Subject(getattr(covary, request.param), quick)


def _cases():
    """Name -> the estimator, its parameters, y, and what else it takes about the rows."""
    rng = np.random.default_rng(1)
    X = rng.random((150, 3))
    X[::11, 1] = np.nan
    f, z = 4 * X[:, 0] - 2, rng.integers(2, size=150)
    Y = np.column_stack([f, -f]) + rng.normal(size=(150, 2))
    y, groups = Y[:, 0], rng.choice(list("abcdef"), 150)
    gappy = np.where(rng.random(Y.shape) < 0.1, np.nan, Y)
    shares = np.clip(0.25 + 0.1 * Y, 0, 0.5)
    grouped = {"groups": groups, "group_slopes": X[:, 2]}
    classes = np.digitize(y, [-1, 1])
    regressor, classifier, bcf = covary.BARTRegressor, covary.BARTClassifier, covary.BCFRegressor
    return X, {
        "plain": (regressor, {}, y, {}),
        "weighted, sparse": (regressor, {"sparse": True}, y, {"sample_weight": 1 + X[:, 2]}),
        "grown": (regressor, {"method": "grow", "n_warmup": 3}, y, {}),
        "basis": (regressor, {"n_grow": 2}, Y, {"basis": X[:, [0, 2]]}),
        "joint": (regressor, {"n_variance_trees": 5}, gappy, grouped),
        "mixed": (regressor, {"binary": [1]}, np.column_stack([y, Y[:, 1] > 0]), {}),
        "shares": (regressor, {"shares": True, "joint": "separate"}, shares, {}),
        "probit": (classifier, {}, np.where(y > 0, "yes", "no"), grouped),
        "cloglog": (classifier, {"link": "cloglog"}, classes, {}),
        "softmax": (classifier, {}, classes, {}),
        "causal": (
            bcf,
            {"control": "b"},
            Y,
            {"treatment": groups, "propensity": np.zeros((150, 5))},
        ),
        "coded": (bcf, {"adaptive_coding": True}, y + z, {"treatment": z}),
    }


_X, _CASES = _cases()


@pytest.fixture(scope="session")
def cases(quick):
    """A small fit of every kind of model, and of every part."""
    return {
        name: SimpleNamespace(
            model=quick(kind, **changes).fit(_X, y, **given), X=_X, y=y, given=given
        )
        for name, (kind, changes, y, given) in _CASES.items()
    }


@pytest.fixture(params=list(_CASES))
def case(request, cases):
    return cases[request.param]
