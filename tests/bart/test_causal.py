import numpy as np
import pandas as pd
import pytest
from covary import BCFRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr

pytestmark = pytest.mark.filterwarnings("error")


def confounded(rng, n_rows):
    """Rows with a high outcome are treated more often. The effect varies with x1."""
    X = rng.random((n_rows, 3))
    untreated, effect = 4 * X[:, 0], np.where(X[:, 1] > 0.5, 2.0, 0.5)
    propensity = ndtr(untreated / 2 - 1)
    z = rng.random(n_rows) < propensity
    return X, untreated + effect * z + rng.normal(0, 0.7, n_rows), z, propensity, effect


@pytest.mark.parametrize("adaptive_coding", [False, True])
def test_a_binary_treatment(thorough, rng, rmse, adaptive_coding):
    X, y, z, _, effect = confounded(rng, 800)
    assert y[z].mean() - y[~z].mean() > effect.mean() + 0.7
    model = thorough(BCFRegressor, adaptive_coding=adaptive_coding).fit(X, y, z)
    average = model.average_effect(X).iloc[0]
    assert abs(average["mean"] - effect.mean()) < 3 * average["sd"] < 0.25
    assert rmse(model.effect(X), effect) < 0.25
    lower, upper = model.effect_interval(X)
    assert ((lower < effect) & (effect < upper)).mean() > 0.85
    treated, control = (model.predict_draws(X[:40], noise=False, treatment=t) for t in (1, 0))
    assert_allclose(model.effect_draws(X[:40]), treated - control, atol=1e-9)
    assert_allclose(model.average_effect_draws(X[:40]), (treated - control).mean(axis=2))


def test_the_average_effects_interval_covers_under_confounding(quick, rng):
    """At the nominal 90%, fewer than 23 of 30 has a chance under 1%."""
    covered, errors = 0, []
    for seed in range(30):
        X, y, z, propensity, effect = confounded(rng, 200)
        model = quick(BCFRegressor, n_effect_trees=10, n_warmup=150, n_draws=75, random_state=seed)
        draws = model.fit(X, y, z, propensity=propensity).average_effect_draws(X)
        covered += 0.05 < (draws < effect.mean()).mean() < 0.95
        errors.append(draws.mean() - effect.mean())
    assert covered >= 23
    assert abs(np.mean(errors)) < 3 * np.std(errors) / np.sqrt(30)


def test_a_dose_has_an_effect_per_unit(thorough, rng, rmse):
    X = rng.random((600, 3))
    dose, slope = 500 + 100 * X[:, 0] + rng.normal(0, 50, 600), 0.01 + 0.02 * X[:, 1]
    y = 4 * X[:, 0] + slope * (dose - 550) + rng.normal(0, 0.5, 600)
    model = thorough(BCFRegressor).fit(X, y, dose)
    assert rmse(model.effect(X), slope) < 0.003
    assert model.average_effect_draws(X).mean() == pytest.approx(slope.mean(), abs=0.0015)


def test_several_arms_and_outcomes(thorough, rng):
    X, arm = rng.random((600, 2)), rng.integers(3, size=600)
    effects = np.array([[0, 0], [1, -10], [-2, 30]])
    y = pd.DataFrame(
        effects[arm] + (X + rng.normal(0, 0.5, (600, 2))) * [1, 10], columns=["u", "v"]
    )
    labels = pd.Series(np.array(["placebo", "a", "b"])[arm], name="arm")
    model = thorough(BCFRegressor, control="placebo").fit(X, y, labels)
    assert model.effect_draws(X[:4]).shape == (4, 75, 4, 2, 2)
    table = model.average_effect(X)
    assert table.index[1] == "average_effect[arm=a, v]"
    assert (np.abs(table["mean"] - effects[1:].ravel()) < 3 * table["sd"]).all()
    change = model.predict(X, treatment="b") - model.predict(X, treatment="placebo")
    assert_allclose(change, model.effect(X)[:, 1], atol=1e-3)


def test_a_table_of_treatments_is_matched_by_name(thorough, rng):
    X = rng.random((500, 2))
    Z = pd.DataFrame({"drug": rng.random(500) < 0.5, "hours": rng.normal(8, 2, 500)})
    y = X[:, 0] + 2 * Z["drug"] - 0.5 * Z["hours"] + rng.normal(0, 0.5, 500)
    model = thorough(BCFRegressor).fit(X, y, Z, propensity=np.zeros((500, 2)))
    assert_allclose(model.effect(X).mean(axis=0), [2, -0.5], rtol=0.08)
    fits = [model.predict(X, treatment=T, propensity=0 * X) for T in (Z, Z.iloc[:, ::-1])]
    assert_array_equal(*fits)


def test_a_binary_outcome_has_a_difference_of_probabilities(thorough, rng):
    X, z = rng.random((1500, 2)), rng.integers(2, size=1500)
    y, given = rng.random(1500) < ndtr(2 * X[:, 0] - 1.5 + z), {"propensity": np.full(1500, 0.5)}
    model = thorough(BCFRegressor, binary=True, n_effect_trees=10).fit(X, y, z, **given)
    truth = (ndtr(2 * X[:, 0] - 0.5) - ndtr(2 * X[:, 0] - 1.5)).mean()
    draws = model.average_effect_draws(X, **given)
    assert abs(draws.mean() - truth) < 3 * draws.std() < 0.09


def test_every_way_to_write_a_treatment_gives_one_fit(quick, rng):
    X, y, z, propensity, _ = confounded(rng, 100)
    words = np.where(z, "drug", "placebo")
    ways = [
        (z.astype(int), None),
        (z, None),
        (pd.Series(z, dtype="boolean"), None),
        (words, "placebo"),
        (pd.Categorical(words, ["placebo", "drug"], ordered=True), None),
    ]
    effects = [
        quick(BCFRegressor, control=control).fit(X, y, way, propensity=propensity).effect(X)
        for way, control in ways
    ]
    assert_array_equal(effects, [effects[0]] * len(ways))


def test_effect_weights_keep_a_column_out_of_the_effect(quick, rng):
    X, y, z, propensity, _ = confounded(rng, 300)
    model = quick(BCFRegressor, effect_weights=[1, 0, 1]).fit(X, y, z, propensity=propensity)
    assert set(model.trees(forest="effect")["variable"].dropna()) == {"x0", "x2"}
    assert "propensity of treatment" in set(model.trees(forest="prognostic")["variable"])
    whole = model.similarity(X[:9], propensity=propensity[:9])
    part = model.similarity(X[:4], X[4:9], propensity=(propensity[:4], propensity[4:9]))
    assert_allclose(part, whole.iloc[:4, 4:])
