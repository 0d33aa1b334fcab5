"""The kernel's functions against scipy's and exact ones, and at the ends of its batches."""

import copy
import pickle

import covary
import mpmath as mp
import numpy as np
import pytest
from covary._core import copula as kernel
from covary.copulas._empirical import Beta
from covary.copulas._generators import Clayton, Generator
from covary.copulas._laws import Student
from covary.copulas._numerics import quiet
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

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


@pytest.mark.parametrize("df", [1e-3, 0.3, 0.51, 1, 2.5, 4, 39, 41, 900])
def test_t_quantiles_are_exact_in_the_centre_and_far_tails(df):
    p = np.array([1e-307, 1e-100, 1e-20, 1e-7, 1e-3, 0.02, 0.04, 0.1, 0.3, 0.499, 0.5 - 1e-12])
    law = kernel.Student(df)
    log_sizes = law.log_sizes(p)
    with mp.workdps(60):
        shares = [df / (df + mp.exp(2 * mp.mpf(size))) for size in log_sizes]
        exact = [float(mp.betainc(df / 2, 0.5, 0, x, regularized=True) / 2) for x in shares]
    assert (np.abs(exact / p - 1) < 5e-15 * (1 - np.log(p))).all()
    assert (np.abs(law.tail(log_sizes) / p - 1) < 5e-15 * (1 - np.log(p))).all()


@pytest.mark.parametrize("df", [0.01, 0.7, 4])
@pytest.mark.parametrize("u", [[1e-300, 2e-300], [1e-300, 0.3], [0.9, 1e-80], [1e-44, 1e-30]])
def test_t_copulas_are_exact_where_quantiles_overflow(df, u):
    copula, r = covary.StudentCopula(0.6, df=df), mp.mpf(0.6)
    with mp.workdps(40):
        scores, nu = Student(df).quantile(np.array(u)), mp.mpf(df)
        x, y = (sign * mp.exp(size) for sign, size in zip(*scores, strict=True))
        z2 = (y - r * x) ** 2 / (1 - r * r)
        lead = mp.gamma(nu / 2 + 1) * mp.gamma(nu / 2) / mp.gamma(nu / 2 + 0.5) ** 2
        margins = ((1 + x * x / nu) * (1 + y * y / nu)) ** (nu / 2 + 0.5)
        density = lead * margins / (1 + (x * x + z2) / nu) ** (nu / 2 + 1) / mp.sqrt(1 - r * r)
        share = (nu + x * x) / (nu + x * x + z2)
        tail = mp.betainc(nu / 2 + 0.5, 0.5, 0, share, regularized=True) / 2
    assert copula.logpdf(u) == pytest.approx(float(mp.log(density)), rel=1e-11)
    w = copula.rosenblatt(u)
    assert w[1] == pytest.approx(float(tail if y < r * x else 1 - tail), rel=1e-10, abs=1e-307)
    if 1e-300 < w[1] < 0.01:
        assert_allclose(copula.inverse_rosenblatt(w), u, rtol=1e-9)


@pytest.mark.parametrize("copula", PAIRS[:3], ids=repr)
@pytest.mark.parametrize(
    "u", [(1e-20, 0.9), (1e-12, 0.5), (1e-15, 1e-3), (1e-7, 0.5), (1e-200, 0.1)]
)
def test_the_cdf_keeps_its_digits_beside_a_tiny_coordinate(copula, u):
    def given(depth):
        return copula.rosenblatt([u[0] * np.exp(-depth), u[1]])[1] * np.exp(-depth)

    exact = integrate.quad(given, 0, 50, epsabs=1e-11)[0]
    assert_allclose(copula.cdf(np.array([u, u[::-1]])) / u[0], exact, rtol=0, atol=1e-8)


@pytest.mark.parametrize("theta", [1, 1 + 1e-9, 2, 500])
def test_gumbel_conditional_quantiles_are_exact(theta):
    ends = [1e-100, 1e-12, 0.3, 0.9, 1 - 1e-12]
    w = np.array([(first, second) for first in ends for second in ends])
    with mp.workdps(60):
        for (u, chance), (_, v) in zip(
            w, covary.GumbelCopula(theta).inverse_rosenblatt(w), strict=True
        ):
            x, a = -mp.log(u), mp.mpf(theta)
            d = mp.findroot(
                lambda d, x=x, a=a, c=chance: x * mp.expm1(d) + (a - 1) * d + mp.log(c),
                mp.log1p(-mp.log(chance) / x),
                solver="newton",
                maxsteps=200,
            )
            assert v == pytest.approx(float(mp.exp(-x * mp.expm1(a * d) ** (1 / a))), 1e-11, 0)


@pytest.mark.parametrize("theta", [1e-3, 0.4, 2, 30])
def test_claytons_series_for_rho_matches_the_quadrature(theta):
    assert kernel.clayton_rho(theta) == pytest.approx(Generator.rho(Clayton(theta)), abs=1e-10)


def test_normal_draws_are_independent_and_normal_into_the_tails():
    n = 400_001
    z = covary.multivariate_normal(n, 0, np.eye(3), random_state=0)
    for column in z.T, z.T**2, np.array([z[1:, 0], z[:-1, 0], z[:-1, 1]]):
        assert np.abs(np.corrcoef(column) - np.eye(3)).max() < 4.5 / np.sqrt(n)
    edges = np.r_[-np.inf, np.linspace(-4, 4, 161), np.inf]
    expected = z.size * np.diff(special.ndtr(edges))
    assert stats.chisquare(np.histogram(z, edges)[0], expected).pvalue > 1e-3
    assert stats.kstest(np.arctan2(z[:, 0], z[:, 1]), "uniform", (-np.pi, 2 * np.pi)).pvalue > 1e-3


@pytest.mark.parametrize(
    "twin", [copy.copy, copy.deepcopy, lambda c: pickle.loads(pickle.dumps(c))]
)
def test_the_prepared_kernel_follows_the_attributes_and_stays_behind(twin):
    u = np.array([[0.2, 0.7]])
    student, gumbel = covary.StudentCopula(0.5, df=3), covary.GumbelCopula(2)
    before = pickle.dumps(gumbel)
    assert twin(student).pdf(u) == student.pdf(u) == twin(student).pdf(u)
    assert gumbel.pdf(u) == twin(gumbel).pdf(u) and pickle.dumps(gumbel) == before
    student.coefficients[0] = 0.2
    assert student.pdf(u) == covary.StudentCopula(0.2, df=3).pdf(u)
    student.df, student.coefficients, gumbel.theta = 5.0, np.array([0.1]), 3.0
    assert student.pdf(u) == covary.StudentCopula(0.1, df=5).pdf(u)
    assert gumbel.pdf(u) == covary.GumbelCopula(3).pdf(u)


@pytest.mark.parametrize("copula", PAIRS, ids=repr)
@pytest.mark.parametrize("rotation", [0, 90])
def test_a_search_reports_the_likelihood_of_its_estimate(copula, rotation, tmp_path):
    u = covary.pobs(copula.rotated(rotation).sample(150, 0))
    fit = covary.fit_copula(u, copula.title, rotation=rotation, std_errors=None)
    assert fit.loglik == pytest.approx(fit.copula.logpdf(u).sum(), abs=1e-10)
    pickled = pickle.loads(pickle.dumps(fit))
    fit.save(tmp_path / "fit")
    for twin in pickled, covary.load(tmp_path / "fit"):
        assert twin.coef.equals(fit.copula.parameters)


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
@pytest.mark.parametrize("n", [1, 50])
def test_plain_matrices_are_checked_too(value, n):
    with pytest.raises(ValueError, match=f"row {n}"):
        covary.GumbelCopula(2).pdf(np.array([[0.5, 0.5]] * n + [[0.5, value]], order="F"))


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
