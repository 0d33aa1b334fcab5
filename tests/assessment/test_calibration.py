import pickle

import covary
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator


@pytest.fixture
def labelled():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 1))
    return X, np.where(rng.random(600) < expit(2 * X[:, 0]), "yes", "no")


def test_curve_equals_scikit_learns_with_exact_bands(labelled):
    X, y = labelled
    model = LogisticRegression().fit(X, y)
    found, p = covary.calibration_curve(model, X, y), model.predict_proba(X)[:, 1]
    table = found.table.loc["yes"]
    expected = calibration_curve(y == "yes", p, n_bins=10, strategy="quantile")
    np.testing.assert_allclose(table[["observed", "predicted"]].T, expected)
    band = stats.binomtest(round(table["observed"][4] * 60), 60).proportion_ci()
    assert table.loc[4, ["lower", "upper"]].tolist() == pytest.approx(list(band))
    assert covary.CalibrationCurve.from_predictions(y, p).table.equals(found.table)
    assert pickle.loads(pickle.dumps(found)).plot().get_xlabel()


def test_an_unfitted_model_is_judged_out_of_sample(labelled):
    table = covary.calibration_curve(DecisionTreeClassifier(), *labelled).table
    assert not table["predicted"].between(table["lower"], table["upper"]).any()


def test_test_rows_may_lack_a_class(labelled):
    X, y = labelled
    found = covary.calibration_curve(LogisticRegression().fit(X, y), X[y == "no"], y[y == "no"])
    assert not found.table.loc["yes", "observed"].any()


def test_pit_is_uniform_only_for_the_right_model(exact, linear_data, labelled):
    X, y = linear_data(600)
    right = covary.pit_histogram(exact(25), X, y, cv=3)
    assert stats.kstest(right.values.iloc[:, 0], "uniform").pvalue > 0.01
    classes = covary.pit_histogram(LogisticRegression(), *labelled)
    assert stats.kstest(classes.values["y"], "uniform").pvalue > 0.01
    narrow = covary.pit_histogram(exact(25), X, 2 * y, cv=3).table
    assert (narrow["density"] > narrow["upper"]).iloc[[0, -1]].all()
    assert right.plot().get_ylabel() == "density"


def test_pit_of_counts_is_uniform():
    counts = np.random.default_rng(0).poisson(1, (20, 2000))
    found = covary.PITHistogram.from_predictions(counts[0], counts[1:])
    assert stats.kstest(found.values["y"], "uniform").pvalue > 0.01


def test_coverage_and_width_of_each_outcome(exact, linear_data):
    X, y = linear_data(1100)
    found = covary.interval_coverage(exact(), X, pd.DataFrame({"a": y, "b": 2 * y}), cv=2)
    right, wrong = found.table.loc["a"], found.table.loc["b"]
    np.testing.assert_allclose(right["coverage"], right.index, atol=3 * 0.5 / np.sqrt(1100))
    np.testing.assert_allclose(right["width"], 2 * stats.norm.ppf(0.5 + right.index / 2), rtol=0.02)
    assert (wrong["upper"] < wrong.index).all()
    assert found.plot().get_xlabel()


def test_conformal_coverage_is_exact_for_skewed_errors(exact):
    rng, hits = np.random.default_rng(0), []
    for _ in range(300):
        X = rng.normal(size=(136, 1))
        y = X[:, 0] + rng.exponential(size=136)
        lower, upper = (
            covary.ConformalRegressor(exact(1)).fit(X[:36], y[:36]).predict_interval(X, 0.8)
        )
        hits.append(((lower <= y) & (y <= upper))[36:].mean())
    assert np.mean(hits) == pytest.approx(0.8, abs=3 * stats.sem(hits))


def test_conformal_around_a_fitted_model(linear_data):
    fitted, (X, y) = LinearRegression().fit(*linear_data(50)), linear_data(19, 1)
    model = covary.ConformalRegressor(fitted, prefit=True).fit(X, y)
    assert model.summary().loc[0.95].item() == pytest.approx((y - fitted.predict(X)).abs().max())
    assert model.plot().get_xlabel() == "level"
    with pytest.raises(ValueError, match="needs 99 calibration rows"):
        model.predict_interval(X, 0.99)
    table = covary.interval_coverage(model, *linear_data(200, 2), levels=0.95).table
    assert table["width"].item() == pytest.approx(2 * model.summary().loc[0.95].item())


@pytest.mark.filterwarnings("ignore")
def test_conformal_follows_scikit_learns_protocol():
    results = check_estimator(covary.ConformalRegressor(LinearRegression()), on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


def test_the_wrong_kind_of_model_is_named(labelled, linear_data):
    with pytest.raises(TypeError, match="needs a classifier"):
        covary.calibration_curve(LinearRegression(), *linear_data(20))
    with pytest.raises(TypeError, match="needs a regressor"):
        covary.interval_coverage(LogisticRegression(), *labelled)
    with pytest.raises(TypeError, match="predict_draws"):
        covary.pit_histogram(LinearRegression(), *linear_data(20))
