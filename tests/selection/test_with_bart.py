import covary
import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary.r_compat import nonlinvarsel
from covary.selection import fit as fits

QUICK = {"n_chains": 2, "n_warmup": 100, "n_draws": 50, "random_state": 0}


def test_vsf_reproduces_the_published_chicago_path(chicago):
    X, y = chicago
    train = np.random.default_rng(0).permutation(len(y))[: round(0.8 * len(y))]
    X, y = X.iloc[train], y[train]
    result = nonlinvarsel.vsf(X, covary.BARTRegressor(**QUICK).fit(X, y).predict(X), pMax=4)
    names = list(result.xnames[result.vrank.varorder[:4]])
    assert names == ["daySunday", "daySaturday", "temp", "pressure"]
    assert list(result.R2) == pytest.approx([0.423, 0.884, 0.911, 0.942], abs=0.03)


def test_chicago_gives_the_weekend_first_and_no_noise(chicago):
    X, y = chicago
    noise = np.random.default_rng(0).random((5, len(y)))
    X = X.assign(**{f"noise{i}": column for i, column in enumerate(noise)})
    result = covary.select_variables(X, covary.BARTRegressor(**QUICK).fit(X, y), n_draws=0)
    assert result.selected[:2] == ["daySunday", "daySaturday"]
    assert not [name for name in result.selected if name.startswith("noise")]
    assert all(name.startswith("temp") for name in result.stand_ins["stand_in"])


def test_friedman_with_100_predictors_gives_the_true_five(friedman):
    X, mean = friedman(1000, 100)
    y = mean + np.random.default_rng(1).normal(size=1000)
    result = covary.select_variables(X, covary.BARTRegressor(**QUICK).fit(X, y), n_draws=2)
    assert sorted(result.selected) == ["x0", "x1", "x2", "x3", "x4"]
    assert list(result.frequency) == [1] * 5 + [0] * 95


def test_a_model_gives_what_its_draws_give(friedman, monkeypatch):
    X, mean = friedman(300, 5)
    X = pl.DataFrame(X, schema=list("abcde"))
    model = covary.BARTRegressor(**QUICK).fit(X, pd.DataFrame({"u": mean, "v": 3 * X["c"]}))
    monkeypatch.setattr(fits, "_BLOCK_CELLS", 20_000)
    by_model = covary.linear_summary(X, model, outcome="v", variables=["c", "a"])
    draws = model.predict_draws(X, noise=False)[..., 1]
    pd.testing.assert_frame_equal(by_model.table, covary.linear_summary(X["c", "a"], draws).table)
    assert by_model.table["effect"]["c"] == pytest.approx(3, abs=0.1)
    assert covary.select_variables(X, model, n_draws=2).selected[0] == "c"


def test_a_classifier_is_explained_by_its_probabilities(friedman):
    X, _ = friedman(400, 5)
    model = covary.BARTClassifier(**QUICK).fit(X, np.where(X[:, 2] > 0.5, "yes", "no"))
    assert covary.select_variables(X, model, n_draws=2).selected[0] == "x2"
    assert covary.linear_summary(X, model).table["lower"]["x2"] > 1


def test_average_partial_effects_are_recovered(friedman):
    X, mean = friedman(1000, 6)
    y = mean + np.random.default_rng(1).normal(size=1000)
    effects = covary.linear_summary(X, covary.BARTRegressor(**QUICK).fit(X, y)).table["effect"]
    truth = covary.linear_summary(X, mean).table["effect"]
    standard_error = np.sqrt(12 / 1000)
    assert list(effects) == pytest.approx(list(truth), abs=4 * standard_error)


def test_intervals_from_default_bart_cover_the_average_partial_effects(friedman):
    X, mean = friedman(500, 10)
    truth, covered = covary.linear_summary(X, mean).table["effect"], []
    for seed in range(20):
        y = mean + np.random.default_rng(100 + seed).normal(size=500)
        table = covary.linear_summary(X, covary.BARTRegressor(random_state=seed).fit(X, y)).table
        covered.extend((table["lower"] < truth) & (truth < table["upper"]))
    assert np.mean(covered) > 0.95 - 3 * np.sqrt(0.95 * 0.05 / len(covered))
