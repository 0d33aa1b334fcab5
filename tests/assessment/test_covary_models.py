"""Every tool on every kind of covary model."""

import covary
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier

N = 160
CHAINS = {"n_chains": 2, "n_warmup": 30, "n_draws": 60, "n_jobs": 1}
TREES = {"n_trees": 15, **CHAINS}

rng = np.random.default_rng(0)
X = pd.DataFrame({"signal": rng.normal(size=N), "kind": rng.choice(["a", "b"], N)})
MEAN, GROUPS, TREATED = 2 * X["signal"], rng.integers(8, size=N), rng.random(N) < 0.5
Y = MEAN + rng.normal(size=N)
JOINT = pd.DataFrame({"up": Y, "down": rng.normal(size=N) - MEAN})
GAPPY = JOINT.assign(down=JOINT["down"].mask(rng.random(N) < 0.1))
BINARY = np.where(Y > 0, "yes", "no")

CASES = {
    "bart": lambda: (covary.BARTRegressor(**TREES), Y, None),
    "joint bart": lambda: (covary.BARTRegressor(**TREES), GAPPY, None),
    "grouped bart": lambda: (covary.BARTRegressor(**TREES), Y + GROUPS / 4, {"groups": GROUPS}),
    "bart classifier": lambda: (covary.BARTClassifier(**TREES), BINARY, None),
    "three classes": lambda: (covary.BARTClassifier(**TREES), pd.qcut(Y, 3, list("lmh")), None),
    "bcf": lambda: (covary.BCFRegressor(**TREES), Y + TREATED, {"treatment": TREATED}),
    "linear": lambda: (covary.BayesianLinearRegression(**CHAINS), JOINT, None),
    "spike and slab": lambda: (covary.SpikeSlabRegressor(**CHAINS), Y, None),
    "logistic": lambda: (covary.BayesianLogisticRegression(**CHAINS), BINARY, None),
    "curds and whey": lambda: (covary.CurdsAndWheyRegressor(), JOINT, None),
    "boosting": lambda: (covary.MultiBoostRegressor(n_trees=30, learning_rate=0.2), JOINT, None),
}


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]()


def test_skill_and_importance(case):
    model, y, given = case
    found = covary.skill(model, X, y, cv=2, given=given)
    assert found.table.loc["skill", "lower"] > 0.15
    if hasattr(model, "log_likelihood"):
        assert covary.skill(model, X, y, cv=2, given=given, score="log").difference > 0.1
    table = covary.variable_importance(model, X, y, cv=2, n_repeats=2, given=given).table
    assert table.index[0] == "signal"
    assert table["importance"].iloc[0] > 3 * table["se"].iloc[0]


def test_observation_importance(case):
    model, y, given = case
    given = given and {name: values[:24] for name, values in given.items()}
    table = covary.observation_importance(model, X[:24], y[:24], given=given).table
    assert np.isfinite(table[["importance", "mc_error"]]).all(axis=None)
    assert (table["method"] == "psis").any() == hasattr(model, "log_likelihood")


def test_calibration_and_checks(case):
    model, y, given = case
    options = {"cv": 2, "given": given}
    assert covary.check_residuals(model, X, y, **options).table["ljung_box_p"].min() > 0.001
    if is_classifier(model):
        table = covary.calibration_curve(model, X, y, n_bins=3, **options).table
        assert (table["predicted"] - table["observed"]).abs().max() < 0.2
    else:
        table = covary.interval_coverage(
            covary.ConformalRegressor(model), X, y, levels=0.8, **options
        ).table
        assert table["coverage"].between(0.6, 0.97).all()
    if hasattr(model, "predict_draws"):
        assert covary.pit_histogram(model, X, y, n_bins=2, **options).table["density"].max() < 1.3
        fitted = clone(model).set_params(random_state=0).fit(X, y, **(given or {}))
        p_value = covary.predictive_check(fitted, X, y, "mean", given=given).table["p_value"]
        assert p_value.between(0.05, 0.95).all()


def test_a_row_of_zero_weight_has_no_importance():
    weights = np.r_[0, np.linspace(1, 2, 23)]
    model = covary.BARTRegressor(**TREES)
    table = covary.observation_importance(model, X[:24], Y[:24], sample_weight=weights).table
    assert table["importance"][0] == pytest.approx(0, abs=1e-12)


def test_birthwt_figures_of_the_bayesian_fit(birthwt):
    model = covary.BayesianLogisticRegression(n_jobs=1)
    found = covary.skill(model, *birthwt, cv="in_sample")
    assert (found.score, found.reference_score) == pytest.approx((0.179, 0.215), abs=5e-4)
    table = covary.variable_importance(model, *birthwt, cv="in_sample", n_repeats=2).table
    assert table.index[0] == "ht"
    assert table.loc[["ht", "age"], "score"].tolist() == pytest.approx([0.1886, 0.1792], abs=5e-4)


def test_reweighting_birthwt_agrees_with_refits(birthwt):
    model = covary.BayesianLogisticRegression(n_jobs=1)
    fast, slow = (
        covary.observation_importance(model, *birthwt, method=method).table
        for method in ("auto", "refit")
    )
    assert (fast["method"] == "psis").sum() > 180
    z = (fast["importance"] - slow["importance"]) / np.hypot(fast["mc_error"], slow["mc_error"])
    assert z.abs().max() < 4
    assert 0.5 < z.std() < 1.2
    assert fast["importance"].corr(slow["importance"]) > 0.9
