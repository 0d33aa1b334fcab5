import json
from pathlib import Path

import covary
import numpy as np
import pandas as pd
import pytest
from covary.r_compat import XICOR, base, crosscheck, from_r, to_r
from covary.r_compat._bridge import session
from numpy.testing import assert_allclose
from scipy import stats

RECORDED = json.loads((Path(__file__).parent / "recorded" / "xicor.json").read_text())
x, y, z = RECORDED["data"].values()
CALLS = {
    "plain": {"x": x, "y": y},
    "untied": {"x": z, "y": y},
    "asymptotic": {"x": x, "y": y, "pvalue": True},
    "continuous": {"x": x, "y": y, "pvalue": True, "ties": False},
    "missing": {"x": [*x, np.nan, 1], "y": [*y, 1, np.nan]},
    "factor": {
        "x": ["_abcd"[level] for level in x],
        "y": pd.Categorical(y, [2, 5, 1, 6, 3, 4]),
        "factor": True,
    },
    "matrix": {"x": pd.DataFrame(RECORDED["data"])},
}


@pytest.mark.parametrize("case", CALLS)
def test_value_and_stream_are_rs(case):
    base.set_seed(1)
    found, expected = XICOR.xicor(**CALLS[case]), RECORDED[case]["value"]
    if isinstance(expected, dict):
        assert dict(found) == pytest.approx(expected, rel=1e-11)
    else:
        assert_allclose(found, expected, rtol=1e-11)
    assert base.runif(1)[0] == pytest.approx(RECORDED[case]["next_draw"], rel=1e-13)


def test_permutations_are_rs():
    base.set_seed(1)
    found = XICOR.xicor(x, y, pvalue=True, method="permutation", nperm=200)
    expected = RECORDED["permutation"]["value"]
    assert (found.xi, found.sd) == pytest.approx((expected["xi"], expected["sd"]), rel=1e-11)
    # One of these permutations equals the observed xi, and R does not count it.
    assert found.pval == pytest.approx(expected["pval"] + 1 / 200)


def test_permutations_that_equal_xi_count_and_ties_false_keeps_the_method():
    for ties in (True, False):
        assert XICOR.xicor([1, 2], [1, 2], True, ties, "permutation", 20).pval == 1


def test_a_small_pvalue_is_not_rounded_to_zero():
    test = XICOR.xicor(range(100), range(100), pvalue=True)
    assert test.pval == pytest.approx(stats.norm.sf(test.xi / test.sd), rel=1e-10, abs=0)


def test_a_matrix_keeps_its_names():
    assert XICOR.xicor(pd.DataFrame(RECORDED["data"])).index.tolist() == ["x", "y", "z"]
    assert XICOR.xicor(np.c_[x, y]).shape == (2, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": x}, "supply both"),
        ({"x": x, "y": y[1:]}, "y has 39 rows"),
        ({"x": x, "y": [1] * 40}, "y is constant"),
        ({"x": np.c_[x, y], "pvalue": True}, "not available for a matrix"),
        ({"x": np.c_[x, y], "y": y}, "x must be one column"),
        ({"x": ["a", "b"], "y": [1, 2]}, "factor=True"),
        ({"x": x, "y": y, "method": "exact"}, "method must"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        XICOR.xicor(**arguments)


@pytest.mark.r
@pytest.mark.parametrize("case", CALLS)
def test_live_xicor(case):
    assert crosscheck(XICOR.xicor, **CALLS[case]).verify().passed


@pytest.mark.r
def test_live_xicor_on_many_tied_rows():
    a, b = np.random.default_rng(0).normal(size=(2, 20_000)).round(1)
    assert crosscheck(XICOR.xicor, a, (a**2 / 4 + b).round(), pvalue=True).verify().passed


@pytest.mark.r
@pytest.mark.parametrize("ties", ["average", "first", "last", "max", "min"])
def test_live_pobs(ties):
    session.require("copula")
    X = np.c_[x, y, z]
    expected = session.run("function(x, t) copula::pobs(x, ties.method = t)", to_r(X), to_r(ties))
    assert_allclose(covary.pobs(X, ties), from_r(expected), rtol=1e-15)


@pytest.mark.r
def test_live_foci():
    session.require("FOCI")
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 5)), columns=list("abcde"))
    outcome = (X.b * X.d + np.sin(2 * X.d) + X.e).to_numpy()
    code = """function(y, X) {
        fit <- FOCI::foci(y, X, numCores = 1, printIntermed = FALSE)
        list(names = fit$selectedVar$names, steps = fit$stepT, given = FOCI::codec(y, X$b, X$d))
    }"""
    expected, found = from_r(session.run(code, to_r(outcome), to_r(X))), covary.foci(X, outcome)
    assert found.selected == list(expected["names"])
    assert_allclose(found.steps.dependence, expected["steps"], rtol=1e-10)
    given = covary.conditional_dependence(X.b, outcome, X.d, scale=None)
    assert given == pytest.approx(expected["given"], rel=1e-10)
