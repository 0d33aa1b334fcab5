import pickle
import warnings

import covary
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from statsmodels.stats.diagnostic import acorr_ljungbox


def test_the_sheet_finds_each_fault():
    rng = np.random.default_rng(0)
    plain = rng.normal(size=500)
    residuals = pd.DataFrame(
        {
            "plain": plain,
            "skewed": rng.exponential(size=500),
            "heavy": rng.standard_t(3, 500),
            "slow": covary.ARProcess(0.6).simulate(500, random_state=rng),
            "$tied": 0.6 * rng.normal(size=500) - 0.8 * plain,
        }
    )
    sheet = pickle.loads(pickle.dumps(covary.check_residuals(residuals)))
    table = sheet.table
    assert table.loc["plain", ["skew_p", "kurtosis_p", "ljung_box_p"]].min() > 0.01
    assert table.loc["skewed", "skew_p"] < 1e-6
    assert table.loc["heavy", "kurtosis_p"] < 1e-6
    assert table.loc["slow", "lag1"] == pytest.approx(0.6, abs=0.11)
    assert table.loc["plain", "ljung_box_p"] == pytest.approx(
        acorr_ljungbox(plain, [10]).iloc[0, 1]
    )
    assert sheet.correlation.loc["plain", "$tied"] == pytest.approx(-0.8, abs=0.05)
    inside = {k: q["observed"].between(q["lower"], q["upper"]).mean() for k, q in sheet.qq.items()}
    assert inside["plain"] > 0.95 > 0.6 > inside["skewed"]
    assert len(sheet.plot(most=1).axes) == 5


def test_residuals_of_estimators_and_series(linear_data):
    X, y = linear_data(300)
    model = LinearRegression().fit(X, y)
    np.testing.assert_allclose(
        covary.check_residuals(model, X, y).residuals["y"], y - model.predict(X)
    )
    quantile = covary.check_residuals(LogisticRegression(), X, y > 0, cv=3).residuals["y"]
    assert stats.kstest(quantile, "norm").pvalue > 0.01
    series = covary.ARProcess(0.8).simulate(3000, random_state=0)
    series[::17] = np.nan
    assert covary.check_residuals(series).table["ljung_box_p"].item() < 1e-9
    assert covary.check_residuals(covary.fit_ar(series, 1)).table["ljung_box_p"].item() > 0.01


@pytest.mark.parametrize(("values", "message"), [(np.ones(20), "constant"), ([1, 2], "8 rows")])
def test_residuals_that_cannot_be_checked(values, message):
    with pytest.raises(ValueError, match=message):
        covary.check_residuals(values)


def test_maxima_expose_a_light_tailed_model(exact):
    rng, X = np.random.default_rng(0), np.ones((1000, 1))
    heavy = rng.standard_t(3, 1000) / np.sqrt(3)
    statistics = ["mean", "max", covary.ReturnLevel(50, block=10), np.ptp]
    found = covary.predictive_check(exact(50), X, heavy, statistics)
    p_value = found.table["p_value"]
    assert 0.3 < p_value["mean"] < 0.7
    assert p_value.iloc[1:].max() < 0.02
    assert found.table.loc["ptp", "observed"] == np.ptp(heavy)
    assert len(found.plot().axes) == 4


def test_return_levels_are_quantiles_of_block_maxima():
    assert covary.ReturnLevel(10, block=2)(np.arange(19.0)) == 17
    assert covary.ReturnLevel(2, block=2)(np.arange(19.0)) == 9
    with pytest.raises(ValueError, match="9 blocks"):
        covary.ReturnLevel(100, block=2)(np.arange(19.0))


def test_joint_statistics_from_draws():
    rng = np.random.default_rng(0)
    y = pd.DataFrame(rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 50), columns=["a", "b"])
    statistics = {"top": "max", "r": "correlation", "both": lambda v: (v > 0).all(1).mean()}
    draws = rng.normal(size=(2, 50, 50, 2))
    table = covary.predictive_check(draws, y=y, statistics=statistics).table
    assert table.index.tolist() == ["top[a]", "top[b]", "r[a, b]", "both"]
    assert table.loc["r[a, b]", "p_value"] == 0


def test_series_replicates_keep_the_gaps():
    y = covary.ARProcess(0.7).simulate(200, random_state=0)
    y[10:30] = np.nan
    check = [
        covary.predictive_check(covary.fit_ar(y, order), statistics="lag1") for order in (0, 1)
    ]
    assert check[0].table["p_value"].item() == 0
    assert 0.1 < check[1].table["p_value"].item() < 0.9


@pytest.mark.parametrize("n", [8, 25, 4000])
def test_shape_tests_and_envelope_match_scipy(n):
    rng = np.random.default_rng(n)
    for values in rng.normal(size=n), rng.exponential(size=n), rng.random(n), np.arange(n) % 3.0:
        check = covary.check_residuals(values)
        with warnings.catch_warnings(action="ignore"):
            exact = [stats.skew(values), stats.skewtest(values).pvalue, stats.kurtosis(values)]
            exact.append(stats.kurtosistest(values).pvalue)
        found = check.table.iloc[0][["skew", "skew_p", "kurtosis", "kurtosis_p"]]
        np.testing.assert_allclose(found, exact, 1e-7, 1e-12)
    qq = check.qq["residuals"]
    upper = stats.norm.ppf(stats.beta.ppf(0.975, qq.index, n + 1 - qq.index))
    np.testing.assert_allclose(qq["upper"], upper, atol=1e-9)
