"""The kernel's functions against scipy's and exact ones, and at the ends of its batches."""

import covary
import mpmath as mp
import numpy as np
import pytest
from covary._core import copula as kernel
from covary.copulas._empirical import Beta
from covary.copulas._laws import Student
from covary.copulas._numerics import quiet
from numpy.testing import assert_allclose
from scipy import special

PAIRS = [
    covary.GaussianCopula(0.6),
    covary.StudentCopula(-0.3, df=3),
    covary.StudentCopula(0.8, df=4.5),
    covary.ClaytonCopula(2),
    covary.GumbelCopula(2),
    covary.FrankCopula(-4),
    covary.JoeCopula(2),
    covary.AliMikhailHaqCopula(0.5),
]
METHODS = "logpdf", "pdf", "cdf", "rosenblatt", "inverse_rosenblatt"


def test_the_normal_law():
    x = np.linspace(-37, 9, 461)
    exact = np.array([float(mp.ncdf(value)) for value in x])
    assert (np.abs(kernel.normal_cdf(x) / exact - 1) < 4e-16 * (3 + x * x)).all()
    assert kernel.normal_cdf(np.array([-np.inf, 0, np.inf])).tolist() == [0, 0.5, 1]
    p = np.concatenate([np.logspace(-307, -1, 900), np.linspace(0.1, 1 - 1e-16, 900)])
    assert_allclose(kernel.normal_quantile(p), special.ndtri(p), rtol=3e-15)


@pytest.mark.parametrize("df", [1, 1.3, 4, 25.5, 1e9])
@quiet
def test_the_t_tables(df):
    p = np.concatenate([np.logspace(-7, -1, 900), np.linspace(0.1, 0.5, 900)])
    x = Student(df).quantile(p).over(0)
    assert_allclose(special.stdtr(df, x), p, rtol=1e-13)
    assert_allclose(Student(df).cdf(x), p, rtol=1e-13)
    assert x[-1] == 0


@pytest.mark.parametrize("r", [-0.999, -0.4, 0.6, 0.9999])
def test_the_gaussian_cdf_is_exact(r):
    for u in [0.3, 0.7], [0.5, 0.01], [1e-4, 0.9999], [1e-9, 1e-8], [0.99, 0.98]:
        h, k = special.ndtri(u)

        def density(t, h=h, k=k):
            return mp.exp(-(h * h + k * k - 2 * h * k * mp.sin(t)) / (2 * mp.cos(t) ** 2))

        with mp.workdps(25):
            exact = u[0] * u[1] + mp.quad(density, mp.linspace(0, mp.asin(r), 9)) / (2 * mp.pi)
        assert abs(covary.GaussianCopula(r).cdf(u) - exact) < 2e-14 * max(u)


@pytest.mark.parametrize("df", [1, 2, 3, 4, 7, 31, 32])
def test_the_closed_t_cdf_matches_the_quadrature(df):
    whole, near = (covary.StudentCopula(0.7, df=value) for value in (df, df * (1 + 1e-15)))
    u = np.random.default_rng(df).random((3000, 2)) ** 2
    assert_allclose(whole.cdf(u), near.cdf(u), rtol=0, atol=1e-14)


@pytest.mark.parametrize("copula", PAIRS, ids=repr)
def test_a_point_has_one_value_whatever_its_company(copula):
    u = copula.sample(300, 0)
    for function in (getattr(copula, name) for name in METHODS):
        whole = function(u)
        for n in 0, 1, 2, 3, 7, 8, 9, 63, 64, 65, 127, 128, 129, 257:
            for order in "CF":
                found = function(np.array(u[:n], order=order))
                assert_allclose(found, whole[:n], rtol=1e-10, atol=1e-13)
        for point in u[5], u[5].tolist(), tuple(u[5]):
            assert_allclose(function(point), whole[5], rtol=1e-10, atol=1e-13)


@pytest.mark.parametrize("value", [np.nan, -1e-9, 1.5, np.inf])
def test_plain_matrices_are_checked_too(value):
    with pytest.raises(ValueError, match="row 1"):
        covary.GumbelCopula(2).pdf(np.array([[0.5, 0.5], [0.5, value]], order="F"))


@pytest.mark.parametrize("df", [None, 0.05, 4])
@pytest.mark.parametrize("r", [-0.999, 0.1, 0.9])
def test_a_pair_is_fitted_at_the_peak(r, df):
    truth = covary.StudentCopula(r, df=df) if df else covary.GaussianCopula(r)
    u = truth.sample(80, 1)
    fit = covary.fit_copula(u, "t" if df else "gaussian", df=df, method="ml", std_errors=None)
    for shift in -1e-4, 1e-4:
        moved = np.append(np.tanh(np.arctanh(fit.coef) + shift), truth._values[1:])
        assert truth._with(moved).logpdf(u).sum() < fit.loglik


def test_the_beta_cdf_skips_only_what_rounds_away():
    n, u = 3000, np.array([[0], [1e-9], [0.02], [0.5], [0.97], [1]])
    r = np.arange(1, n + 0.5, 0.5)
    assert_allclose(Beta(n).cdf(u, r), special.betainc(r, n + 1 - r, u), rtol=3e-16)
