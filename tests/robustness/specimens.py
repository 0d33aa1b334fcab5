"""A small model of every kind that can be saved, and the numbers that each is asked for."""

import covary
import numpy as np
import pandas as pd
from scipy import stats

CHAINS = {"n_chains": 2, "n_warmup": 20, "n_draws": 4, "random_state": 0, "n_jobs": 1}
FOREST = CHAINS | {"n_trees": 4, "thin": 1}


def _spread(n_rows, prime):
    """Evenly spread numbers that no generator's version can change."""
    return (np.arange(1, n_rows + 1) * np.sqrt(prime)) % 1


def table(n_rows):
    a, b, c = (_spread(n_rows, prime) for prime in (2, 3, 5))
    return pd.DataFrame(
        {
            "size": a,
            "colour": np.array(["red", "green", "blue"])[(3 * b).astype(int)],
            "grade": pd.cut(c, [0, 0.3, 0.6, 1]),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta((900 * b * c).astype(int), "D"),
        }
    )


def _given(n_rows):
    z, w = _spread(n_rows, 7), _spread(n_rows, 11)
    return {
        "basis": {"basis": np.column_stack([z, w])},
        "joint": {"groups": np.array(list("abc"))[(3 * w).astype(int)], "group_slopes": z},
        "causal": {"treatment": z > 0.5},
        "arms": {
            "treatment": np.array(list("abc"))[(3 * z).astype(int)],
            "propensity": np.column_stack([z, w]) / 2,
        },
    }


N_ROWS = 61
X = table(N_ROWS)
Y = pd.DataFrame(
    {
        "u": 4 * X["size"] + (X.colour == "red") + _spread(N_ROWS, 13),
        "v": X["size"] + _spread(N_ROWS, 17),
    }
)
_LABELS = np.where(Y.u > 2.5, "yes", "no")
_THREE = pd.cut(Y.u, 3, labels=["low", "middle", "high"])


def _fitted(kind, y, settings, given=None, **changes):
    return lambda: kind(**settings | changes).fit(X, y, **_given(N_ROWS).get(given, {}))


BUILDERS = {
    "bart": _fitted(covary.BARTRegressor, Y.u, FOREST, sparse=True),
    "bart-basis": _fitted(covary.BARTRegressor, Y, FOREST, "basis"),
    "bart-joint": _fitted(covary.BARTRegressor, Y, FOREST, "joint", n_variance_trees=2),
    "bart-mixed": _fitted(covary.BARTRegressor, Y.assign(v=Y.v > 1), FOREST, binary=["v"]),
    "bart-shares": _fitted(covary.BARTRegressor, Y / 10, FOREST, shares=True),
    "bart-probit": _fitted(covary.BARTClassifier, _LABELS, FOREST),
    "bart-ordinal": _fitted(covary.BARTClassifier, _THREE, FOREST, link="cloglog"),
    "bart-softmax": _fitted(covary.BARTClassifier, _THREE.astype(str), FOREST),
    "bcf-causal": _fitted(
        covary.BCFRegressor, Y.u, FOREST, "causal", n_effect_trees=3, adaptive_coding=True
    ),
    "bcf-arms": _fitted(covary.BCFRegressor, Y, FOREST, "arms", n_effect_trees=3, control="a"),
    "boosting": _fitted(
        covary.MultiBoostRegressor, Y, {"n_trees": 6, "random_state": 0}, test_fraction=0.2
    ),
    "linear": _fitted(covary.BayesianLinearRegression, Y, CHAINS),
    "logistic": _fitted(covary.BayesianLogisticRegression, _LABELS, CHAINS),
    "spike-slab": _fitted(covary.SpikeSlabRegressor, Y.u, CHAINS),
    "curds-and-whey": _fitted(covary.CurdsAndWheyRegressor, Y, {}),
    "copula-fit": lambda: covary.fit_copula(Y, "gaussian"),
    "copula-amh": lambda: covary.AliMikhailHaqCopula(0.5),
    "copula-clayton": lambda: covary.ClaytonCopula(2.0),
    "copula-empirical": lambda: covary.EmpiricalCopula(Y, "beta"),
    "copula-frank": lambda: covary.FrankCopula(-3.0),
    "copula-independence": lambda: covary.IndependenceCopula(),
    "copula-joe": lambda: covary.JoeCopula(2.0),
    "copula-rotated": lambda: covary.GumbelCopula(2.0).rotated(90),
    "copula-student": lambda: covary.StudentCopula(0.5, df=4.5),
    "distribution": lambda: covary.fit_joint(Y, "frank", {"u": stats.gamma}),
}


def answers(name, model):
    """What the model says about a few rows, with no random numbers involved."""
    rows, given = table(7), _given(7).get(name.partition("-")[2], {})
    if not hasattr(model, "predict"):
        points = np.column_stack([_spread(7, 2), _spread(7, 3)])
        if name == "distribution":
            return {"logpdf": model.logpdf(points + np.array([1.0, 0.5]))}
        return {"logpdf": (model.copula if name == "copula-fit" else model).logpdf(points)}
    if hasattr(model, "predict_proba"):
        return {"mean": model.predict_proba(rows), "draws": model.predict_proba_draws(rows)}
    found = {"mean": model.predict(rows, **given)}
    if hasattr(model, "log_likelihood") and name != "bart-shares":
        y = np.ones(found["mean"].shape)
        found["log_likelihood"] = model.log_likelihood(rows, y, **given)
    return found


def other_uses(name, model):
    """Numbers from the model's other methods, which need not be the same in every version."""
    repr(model)
    model = model.copula if name == "copula-fit" else model
    if hasattr(model, "sample"):
        yield (points := model.sample(3, 0))
        yield model.cdf(points)
        return
    rows, given = table(7), _given(7).get(name.partition("-")[2], {})
    if hasattr(model, "parameter_draws"):
        yield from (draws.values for draws in model.parameter_draws().values())
        given |= {"groups": ["new"] * 7} if "groups" in given else {}
        drawn = model.predict_draws(rows, **given)
        yield 0 if hasattr(model, "classes_") else drawn
    if hasattr(model, "effect"):
        yield model.effect(rows)
    for attribute in "feature_importances_", "intercept_", "inclusion_probability_":
        yield getattr(model, attribute, 0)
    if name in ("bart", "bart-softmax", "boosting"):
        yield model.partial_dependence(rows, "size").table.select_dtypes("number")
