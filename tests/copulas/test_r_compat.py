"""R's names and shapes, and the places where covary departs from R, without R."""

import pickle

import numpy as np
import pandas as pd
import pytest
from covary.r_compat import base, coef, logLik, summary, vcov
from covary.r_compat import copula as cp
from numpy.testing import assert_allclose
from scipy import stats

pytestmark = pytest.mark.filterwarnings("error")


def draws(copula, n=200, seed=2):
    base.set_seed(seed)
    return cp.rCopula(n, copula)


def test_seeded_draws_and_fits_are_those_recorded_from_r():
    first = draws(cp.claytonCopula(2, 3), 3, 1)[0]
    assert_allclose(first, [0.0633953915005, 0.229458318550, 0.293156196789], rtol=1e-10)
    u = cp.pobs(draws(cp.tCopula([0.5, 0.2, 0.3], 3, "un")))
    fit = pickle.loads(pickle.dumps(cp.fitCopula(cp.tCopula(dim=3, dispstr="un"), u)))
    assert list(coef(fit).index) == ["rho.1", "rho.2", "rho.3", "df"]
    assert_allclose(fit.estimate, [0.467315312, 0.337327218, 0.292089032, 3.49608242], rtol=1e-3)
    assert 51.5177761868 <= logLik(fit) < 51.5178
    assert cp.loglikCopula(u=u, copula=fit.copula) == pytest.approx(fit["loglik"])
    assert "maximum pseudo-likelihood" in repr(summary(fit))


def test_pobs_counts_only_present_values():
    assert_allclose(cp.pobs([3, np.nan, 1, 2]), [0.75, np.nan, 0.25, 0.5])
    assert list(cp.pobs(pd.DataFrame({"a": [1, 2], "b": [2, 1]}))) == ["a", "b"]


def test_rho_is_exact():
    assert cp.rho(cp.claytonCopula(1)) == pytest.approx(4 * np.pi**2 - 39, rel=1e-9)
    assert cp.iRho(cp.claytonCopula(), 4 * np.pi**2 - 39) == pytest.approx(1, rel=1e-8)


def test_a_rotated_conditional_is_the_slope_of_the_cdf():
    copula = cp.rotCopula(cp.claytonCopula(2), [False, True])
    slope = np.diff(cp.pCopula([[0.3 - 1e-6, 0.6], [0.3 + 1e-6, 0.6]], copula)) / 2e-6
    assert_allclose(cp.cCopula([0.3, 0.6], copula, indices=2, drop=True), slope, rtol=1e-7)


def test_a_discrete_margin_sums_to_one():
    joint = cp.mvdc(cp.normalCopula(0.5), ["pois", "exp"], [{"lambda": 2}, [2]])
    total = cp.dMvdc([[k, 1] for k in range(30)], joint).sum()
    assert total == pytest.approx(stats.expon(scale=0.5).pdf(1))


def test_df_has_a_variance_and_inversion_a_likelihood():
    u = cp.pobs(draws(cp.tCopula(0.5)))
    assert np.linalg.eigvalsh(vcov(cp.fitCopula(cp.tCopula(), u))).min() > 0
    fit = cp.fitCopula(cp.normalCopula(), u, "itau")
    assert fit.loglik == pytest.approx(cp.dCopula(u, fit.copula, log=True).sum())


def test_ar1_inversion_with_negative_correlation():
    u = draws(cp.normalCopula(-0.6, 4, "ar1"), 2000)
    fit = coef(cp.fitCopula(cp.normalCopula(dim=4, dispstr="ar1"), u, "itau"), SE=True)
    assert abs(fit["Estimate"].iloc[0] + 0.6) < 4 * fit["Std. Error"].iloc[0]


def test_an_invalid_matrix_is_refused():
    with pytest.raises(ValueError, match="positive definite"):
        cp.normalCopula([0.9, 0.9, -0.9], 3, "un")


@pytest.mark.parametrize("copula", [cp.claytonCopula(500, 3), cp.tCopula(0.5, df=0.01)], ids=str)
def test_draws_stay_uniform_where_gamma_draws_underflow(copula):
    u = draws(copula, 4000)[:, 0]
    assert stats.kstest(u, "uniform").pvalue > 1e-3 and u.min() > 1e-7


def test_bounds_and_a_start():
    u = cp.pobs(draws(cp.frankCopula(5)))
    free = cp.fitCopula(cp.frankCopula(), u)
    assert cp.fitCopula(cp.frankCopula(), u, start=1).estimate == pytest.approx(free.estimate)
    assert cp.fitCopula(cp.frankCopula(), u, upper=2).estimate == pytest.approx(2)


def test_pos_def_decides_whether_the_matrix_is_mended():
    x, copula = np.random.default_rng(0).normal(size=(8, 12)), cp.normalCopula(dim=12, dispstr="un")
    for mend in (True, False):
        fit = cp.fitCopula(copula, x, "itau", posDef=mend, estimate_variance=False)
        assert (np.linalg.eigvalsh(cp.getSigma(fit.copula))[0] > 0) == mend


def test_the_test_of_fit_follows_the_seed():
    x = draws(cp.gumbelCopula(2))

    def p_value(family, **options):
        base.set_seed(1)
        return cp.gofCopula(family, x, N=19, **options).p_value

    assert p_value(cp.claytonCopula()) == p_value(cp.indepCopula()) == 0.5 / 20
    assert p_value(cp.gumbelCopula(), ties=False) == p_value(cp.gumbelCopula()) > 0.5 / 20


def test_the_schaake_shuffle_keeps_the_ranks():
    u = cp.pobs(draws(cp.gumbelCopula(3), 50))
    shuffled = draws(cp.empCopula(u, "schaake.shuffle"), 5000)
    assert_allclose(cp.corKendall(np.unique(shuffled, axis=0)), cp.corKendall(u))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cp.rCopula(3, cp.claytonCopula()), "no parameters yet"),
        (lambda: cp.rCopula(3, "clayton"), "copula must come from"),
        (lambda: cp.normalCopula(0.5, 3, "un"), "length 3"),
        (lambda: cp.fitCopula(cp.claytonCopula(), [[1, 2], [3, 1], [2, 5]]), "pobs"),
        (lambda: cp.fitCopula(cp.claytonCopula(dim=3), draws(cp.indepCopula())), "dim=3"),
        (lambda: cp.tCopula(0.5, df_fxed=True), "df_fixed"),
        (lambda: cp.mvdc(cp.indepCopula(), ["norm", "gama"], [{}, [2]]), "did you mean 'gamma'"),
        (lambda: cp.mvdc(cp.indepCopula(), ["norm"] * 2, [{"sdd": 1}, {}]), "did you mean 'sd'"),
        (lambda: cp.iTau(cp.normalCopula(), 2), "tau"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
