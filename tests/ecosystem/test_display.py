"""Every result in a notebook: short, readable, and with the user's text kept as text."""

import html
import pickle

import covary
import numpy as np
import pandas as pd
import pytest
from covary._result import TableResult
from covary.r_compat import XICOR, copula, mvtboost, rstanarm, stochtree, summary
from IPython.core.formatters import DisplayFormatter

A, U = "<img src=a>", "<img src=u>"
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(80, 2)), [f"<img {i}>" for i in range(80)], [A, "b"])
Y = pd.DataFrame({U: 3 * X[A], "v": X[A] + X.b}) + rng.normal(size=(80, 2))
y, series = Y[U], pd.Series(rng.normal(size=80), name=U)
kind = np.where(y > 0, A, U)
CHAINS = {"n_chains": 2, "n_warmup": 30, "n_draws": 60, "thin": 1, "random_state": 1}
linear = covary.BayesianLinearRegression(**CHAINS)


def bart():
    return covary.BARTRegressor(n_trees=10, **CHAINS).fit(X, y)


def boosted():
    return covary.MultiBoostRegressor(20).fit(X, Y)


def calibrated():
    x = np.linspace(0, 1, 80)
    return covary.calibrate_simulator(lambda x, **theta: theta[A] * x, x, x + series, {A: 1.0})


def stan_glm():
    return rstanarm.stan_glm("y ~ kind", data={"y": y.to_numpy(), "kind": kind}, iter=40, seed=1)


RESULTS = {
    "additive_summary": lambda: covary.additive_summary(X, bart()),
    "calibrate_simulator": calibrated,
    "calibration_curve": lambda: covary.calibration_curve(
        covary.BayesianLogisticRegression(**CHAINS), X, kind
    ),
    "check_residuals": lambda: covary.check_residuals(series),
    "correlogram": lambda: covary.correlogram(series),
    "covariance_explained": lambda: boosted().covariance_explained(X, Y),
    "dependence": lambda: covary.dependence(X),
    "EmpiricalCopula": lambda: covary.EmpiricalCopula(Y),
    "fit_ar": lambda: covary.fit_ar(series, 1),
    "fit_copula": lambda: covary.fit_copula(Y),
    "fit_joint": lambda: covary.fit_joint(Y),
    "foci": lambda: covary.foci(X, y),
    "forecast": lambda: covary.ARProcess([0.5]).forecast(series, 3),
    "goodness_of_fit": lambda: covary.goodness_of_fit(Y, "frank", n_replicates=5),
    "group_effects": lambda: (
        covary.BARTRegressor(n_trees=10, **CHAINS).fit(X, y, groups=kind).group_effects()
    ),
    "impute": lambda: covary.impute(X.mask(X > 1), **CHAINS),
    "interactions": lambda: covary.interactions(boosted(), X),
    "interval_coverage": lambda: covary.interval_coverage(linear, X, Y),
    "linear_summary": lambda: covary.linear_summary(X, bart()),
    "observation_importance": lambda: covary.observation_importance(linear, X[:20], y[:20]),
    "parameter_draws": lambda: bart().parameter_draws(),
    "partial_dependence": lambda: covary.partial_dependence(bart(), X, A),
    "pit_histogram": lambda: covary.pit_histogram(linear, X, Y),
    "predictive_check": lambda: covary.predictive_check(bart(), X, y),
    "select_copula": lambda: covary.select_copula(Y, ["gaussian", "frank"]),
    "select_variables": lambda: covary.select_variables(X, bart()),
    "skill": lambda: covary.skill(linear, X, Y),
    "sparse_summary": lambda: covary.sparse_summary(X, bart()),
    "summary": lambda: bart().summary(),
    "tree_summary": lambda: covary.tree_summary(X, bart()),
    "variable_importance": lambda: covary.variable_importance(linear, X, y),
    "xi_test": lambda: covary.xi_test(X[A], y),
    "R's fitCopula": lambda: copula.fitCopula(copula.frankCopula(), copula.pobs(Y)),
    "R's mvtb": lambda: mvtboost.mvtb(Y, X, n_trees=10),
    "R's stan_glm": stan_glm,
    "R's bart": lambda: stochtree.bart(X, y, num_mcmc=5),
    "R's summary of bart": lambda: summary(stochtree.bart(X, y, num_mcmc=5)),
    "R's xicor": lambda: XICOR.xicor(X[A], y, pvalue=True),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_shown_briefly_and_safely(name, capsys):
    result = RESULTS[name]()
    capsys.readouterr()
    shown = DisplayFormatter().format(result)[0]
    # IPython prints the traceback of a formatter that fails, and carries on.
    assert capsys.readouterr() == ("", "")
    text = shown["text/plain"]
    assert 0 < len(text.splitlines()) <= 40 and len(text) < 4000
    assert " at 0x" not in text
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    if isinstance(result, TableResult | pd.DataFrame):
        assert "<img" not in shown["text/html"]
        assert ("<img" in html.unescape(shown["text/html"])) == ("<img" in text)
    else:
        assert set(shown) == {"text/plain"}
