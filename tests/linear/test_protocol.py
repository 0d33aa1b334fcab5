import pickle

import covary
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import is_classifier
from sklearn.utils.estimator_checks import parametrize_with_checks

QUICK = {"n_chains": 2, "n_warmup": 30, "n_draws": 40, "random_state": 0}
BAYESIAN = [
    covary.BayesianLinearRegression,
    covary.SpikeSlabRegressor,
    covary.BayesianLogisticRegression,
]
NOT_A_FREQUENCY = {"check_sample_weight_equivalence_on_dense_data": "a weight is a precision"}


@parametrize_with_checks(
    [*(kind(**QUICK) for kind in BAYESIAN), covary.CurdsAndWheyRegressor()],
    expected_failed_checks=lambda model: {} if is_classifier(model) else NOT_A_FREQUENCY,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(params=[*BAYESIAN, covary.CurdsAndWheyRegressor])
def model(request):
    return request.param(**(QUICK if request.param in BAYESIAN else {}))


@pytest.fixture
def table():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(80, 2)), columns=["a", "b"])
    X["g"] = rng.choice(["p", "q", "r"], 80)
    return X, (X.a + (X.g == "q") + rng.normal(size=80) > 0.3).astype(int)


def answer(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def test_saving_and_pickling_keep_predictions(model, table, tmp_path):
    X, y = table
    model.fit(X, y).save(tmp_path / "model")
    for copy in covary.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(answer(copy, X), answer(model, X))
        assert copy.coef_names_ == ["a", "b", "g[q]", "g[r]"]


def test_container_order_and_units_do_not_matter(model, table):
    X, y = table
    expected = answer(model.fit(X, y), X)
    np.testing.assert_array_equal(answer(model, X[["g", "b", "a"]]), expected)
    np.testing.assert_allclose(answer(model.fit(pl.from_pandas(X), list(y)), X), expected)
    moved = X.assign(a=X.a * 1e-20, b=X.b * 60 + 1.7e9)
    np.testing.assert_allclose(answer(model.fit(moved, y), moved), expected, atol=1e-5)
    if not is_classifier(model):
        np.testing.assert_allclose(model.fit(X, y * 1e-12).predict(X) * 1e12, expected, atol=1e-7)
        np.testing.assert_allclose(model.fit(X, y + 1e9).predict(X) - 1e9, expected, atol=1e-5)


def test_constant_and_empty_columns_keep_their_place(model, table):
    X, y = table
    expected = answer(model.fit(X, y), X)
    wider = X.assign(one=0.1, none=np.nan)[["one", "a", "none", "b", "g"]]
    np.testing.assert_allclose(answer(model.fit(wider, y), wider), expected)
    assert model.coef_[0] == model.coef_[2] == 0
    assert np.isfinite(answer(model.fit(wider[["one"]], y), wider)).all()


def test_a_zero_weight_removes_the_row(model, table):
    X, y = table
    kept = X.g != "p"
    expected = answer(model.fit(X[kept], y[kept]), X[kept])
    np.testing.assert_allclose(answer(model.fit(X, y, kept * 1.0), X[kept]), expected, atol=1e-9)


def test_missing_numbers_are_refused_and_unseen_levels_averaged(model, table):
    X, y = table
    model.fit(X, y)
    for call in lambda X: model.fit(X, y), model.predict:
        with pytest.raises(ValueError, match=r"column 'b' .* row 3"):
            call(X.assign(b=X.b.mask(X.index == 3)))
    with pytest.warns(UserWarning, match="'g'.*'new'"):
        unseen = answer(model, X.assign(g="new"))
    np.testing.assert_allclose(unseen.mean(0), answer(model, X).mean(0), atol=0.03)
    assert len(answer(model, X[:0])) == 0


@pytest.mark.parametrize("kind", BAYESIAN)
def test_threads_do_not_change_the_draws(kind, table):
    X, y = table
    one, two = (kind(**QUICK, n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(one.predict_draws(X), two.predict_draws(X))
    assert one.log_likelihood(X, y).shape == one.predict_draws(X).shape == (2, 40, 80)
    assert one.log_likelihood(X[:0], y[:0]).shape == one.predict_draws(X[:0]).shape == (2, 40, 0)
    assert "coef[g[q]]" in one.summary().index


@pytest.mark.parametrize("kind", BAYESIAN)
def test_too_many_draws_are_refused_at_once(kind, table):
    with pytest.raises(MemoryError, match="GB"):
        kind(n_draws=2_000_000_000).fit(*table)


@pytest.mark.parametrize("kind", [*BAYESIAN[:2], covary.CurdsAndWheyRegressor])
def test_constant_and_exact_outcomes(kind, table):
    X, _ = table
    np.testing.assert_allclose(kind().fit(X, np.full(80, 3.7)).predict(X), 3.7)
    twins = X.assign(twin=X.a)
    np.testing.assert_allclose(
        kind().fit(twins, 2 * X.a - X.b).predict(twins), 2 * X.a - X.b, atol=1e-4
    )


def test_own_predictors_that_repeat_and_fit_exactly(table):
    X, y = table
    twins, outcomes = X.assign(twin=X.a), np.c_[X.a, y]
    fit = covary.BayesianLinearRegression(predictors={0: ["a", "twin"]}, **QUICK).fit(
        twins, outcomes
    )
    np.testing.assert_allclose(fit.predict(twins)[:, 0], X.a, atol=1e-4)


@pytest.mark.parametrize("kind", [*BAYESIAN, covary.CurdsAndWheyRegressor])
def test_a_category_of_too_many_levels_is_refused_with_its_size(kind):
    X = pd.DataFrame({"id": pd.Categorical(np.arange(200_000))})
    with pytest.raises(MemoryError, match=r"199,999 terms would need 1,280.0 GB"):
        kind().fit(X, np.arange(len(X)) % 2)


@pytest.mark.parametrize("n_outcomes", [1, 2])
def test_many_blocks_of_rows_agree_with_least_squares_in_either_order(n_outcomes):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(9000, 70)) + np.arange(9000)[:, None] / 3000, rng.random(9000)
    Y, weights[:2500] = (X[:, :n_outcomes] + rng.normal(size=(9000, n_outcomes))).squeeze(), 1e-9
    fit, other = (
        covary.BayesianLinearRegression(random_state=0).fit(table, Y, weights)
        for table in (X, np.asfortranarray(X))
    )
    np.testing.assert_array_equal(fit.coef_draws_, other.coef_draws_)
    np.testing.assert_array_equal(fit.predict(X), fit.predict(np.asfortranarray(X)))
    np.testing.assert_allclose(fit.predict(X), X @ fit.coef_.T + fit.intercept_, atol=1e-12)
    design = np.c_[np.ones(len(X)), X]
    inverse = np.linalg.inv(design.T * weights @ design)
    sd = np.sqrt(np.diag(inverse)[1:] * fit.error_cov_[..., 0, 0].mean())
    assert np.abs((fit.coef_ - (inverse @ (design.T * weights) @ Y)[1:].T) / sd).max() < 0.01
    spread = fit.coef_draws_.std((0, 1)).reshape(n_outcomes, -1)[0]
    np.testing.assert_allclose(spread, sd, rtol=4.5 / np.sqrt(2 * 4000))
    for value, found in (np.nan, "missing"), (np.inf, "infinite"):
        X[8000, 3] = value
        with pytest.raises(ValueError, match=f"'x3' of X is {found}.* row 8000"):
            fit.predict(X)
