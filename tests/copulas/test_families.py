"""Each family's values against exact ones, and its functions against each other."""

import pickle

import covary
import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from covary.copulas import (
    AliMikhailHaqCopula,
    ClaytonCopula,
    EmpiricalCopula,
    FrankCopula,
    GaussianCopula,
    GumbelCopula,
    IndependenceCopula,
    JoeCopula,
    StudentCopula,
)
from covary.copulas._counting import count_below
from covary.copulas._laws import Student
from covary.copulas._numerics import quiet
from numpy.testing import assert_allclose
from scipy import special, stats

pytestmark = pytest.mark.filterwarnings("error")

DATA = GumbelCopula(2, 3).sample(40, 0)
COPULAS = [
    GaussianCopula([0.6, -0.3, 0.2]),
    GaussianCopula(-0.7, 4, "ar1"),
    StudentCopula([0.6, 0.2], structure="toeplitz", df=2.5),
    StudentCopula(0.4, 4, df=0.3),
    StudentCopula(-0.5, df=0.02),
    ClaytonCopula(2, 3),
    ClaytonCopula(-0.4),
    ClaytonCopula(-0.2, 3),
    GumbelCopula(2.5, 4),
    FrankCopula(6, 3),
    FrankCopula(-8),
    FrankCopula(-0.65, 3),
    JoeCopula(2, 3),
    AliMikhailHaqCopula(0.8, 3),
    AliMikhailHaqCopula(-1),
    AliMikhailHaqCopula(-0.25, 3),
    AliMikhailHaqCopula(1),
    IndependenceCopula(3),
    ClaytonCopula(3).rotated(90),
    GumbelCopula(2, 3).rotated([True, False, True]),
    StudentCopula(0.5, 3).rotated([False, True, False]),
]
SMOOTHED = [EmpiricalCopula(DATA, "beta"), EmpiricalCopula(DATA, "checkerboard")]
EXTREME = [
    *(family(theta, 3) for family in (ClaytonCopula, FrankCopula) for theta in (1e-12, 1e4)),
    *(family(theta, 3) for family in (GumbelCopula, JoeCopula) for theta in (1 + 1e-12, 1e4)),
    FrankCopula(-1e4),
    AliMikhailHaqCopula(1 - 1e-12, 3),
    GumbelCopula(3, 200),
    JoeCopula(3, 200),
    FrankCopula(9, 200),
    GaussianCopula(1 - 1e-9, 3),
    StudentCopula(0.5, 3, df=1e-3),
    StudentCopula(-0.999999, df=1e12),
]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (lambda: GumbelCopula(1).pdf([0.3, 0.7]), 1),
        (lambda: GumbelCopula(1).cdf([0.3, 0.7]), 0.21),
        (lambda: ClaytonCopula(-0.5).pdf([0.3, 0.7]), 1.091089451180),
        (lambda: ClaytonCopula(-0.5).cdf([0.3, 0.7]), 0.147749970913),
        (lambda: FrankCopula(-5).pdf([0.3, 0.7]), 1.627836958407),
        (lambda: StudentCopula(0.5, df=4.5).cdf([0.3, 0.7]), 0.2620305723),
        (lambda: StudentCopula(0.5, df=4.5).pdf([0.3, 0.7]), 0.836178644795),
        (lambda: FrankCopula(80).logpdf([0.5, 0.5]), 2.995732273554),
        (lambda: GumbelCopula(200).logpdf([0.999, 0.999]), 10.818733341961),
    ],
)
def test_known_values(value, expected):
    assert value() == pytest.approx(expected, abs=1e-10)


GENERATORS = {
    ClaytonCopula: (lambda t, a: (1 + a * t) ** (-1 / a), lambda u, a: (u**-a - 1) / a),
    GumbelCopula: (lambda t, a: mp.exp(-(t ** (1 / a))), lambda u, a: (-mp.log(u)) ** a),
    FrankCopula: (
        lambda t, a: -mp.log(1 + mp.expm1(-a) * mp.exp(-t)) / a,
        lambda u, a: -mp.log(mp.expm1(-a * u) / mp.expm1(-a)),
    ),
    JoeCopula: (
        lambda t, a: 1 - (1 - mp.exp(-t)) ** (1 / a),
        lambda u, a: -mp.log(1 - (1 - u) ** a),
    ),
    AliMikhailHaqCopula: (
        lambda t, a: (1 - a) / (mp.exp(t) - a),
        lambda u, a: mp.log((1 - a * (1 - u)) / u),
    ),
}


@pytest.mark.parametrize(
    "copula",
    [
        *(family(theta, 5) for family in list(GENERATORS)[:4] for theta in (1.001, 4, 40)),
        ClaytonCopula(1e-9, 5),
        ClaytonCopula(-0.01, 5),
        FrankCopula(-60),
        FrankCopula(-0.2, 4),
        AliMikhailHaqCopula(0.9, 5),
        AliMikhailHaqCopula(-0.1, 4),
    ],
    ids=repr,
)
def test_archimedean_values_match_high_precision(copula):
    psi, phi = GENERATORS[type(copula)]
    for point in ([0.3, 0.6, 0.5, 0.8, 0.4], [1e-9, 0.999, 0.01, 0.5, 0.9], [0.999] * 5):
        point = point[: copula.dim]
        with mp.workdps(250):
            theta, u = mp.mpf(copula.theta), [mp.mpf(x) for x in point]
            t = sum(phi(x, theta) for x in u)
            joint = mp.diff(lambda s, a=theta: psi(s, a), t, copula.dim, h=t * 1e-20)
            slopes = mp.fprod(mp.diff(lambda v, a=theta: phi(v, a), x, h=x * 1e-20) for x in u)
            exact = float(mp.log(joint * slopes)), float(psi(t, theta))
        assert copula.logpdf(point) == pytest.approx(exact[0], abs=1e-10)
        assert copula.cdf(point) == pytest.approx(exact[1], rel=1e-10, abs=0)


@pytest.mark.parametrize("df", [0.01, 0.4, 1, 3.7, 60, 1e7])
@quiet
def test_the_t_cdf_and_quantile(df):
    law, x = Student(df), np.linspace(-18, 18, 3001)
    assert_allclose(law.cdf(x), special.stdtr(df, x), rtol=1e-10)
    p = np.concatenate([np.logspace(-40, -1, 300), np.linspace(0.1, 0.499, 300)])
    scores = law.quantile(p)
    assert_allclose(law.cdf(scores.sign, scores.log_size), p, rtol=1e-10)
    if df < 100:
        share = df / (df + mp.exp(2 * mp.mpf(scores.log_size[250])))
        exact = mp.betainc(df / 2, 0.5, 0, share, regularized=True) / 2
        assert float(exact) == pytest.approx(p[250], rel=1e-10, abs=0)


@pytest.mark.parametrize("dim", [2, 3, 5])
def test_elliptical_values_match_scipy(dim):
    matrix = covary.random_correlation(dim, random_state=dim)
    u = GaussianCopula(matrix).sample(3, 1)
    for copula, joint, margin in [
        (GaussianCopula(matrix), stats.multivariate_normal(cov=matrix, seed=0), stats.norm),
        (StudentCopula(matrix, df=3.5), stats.multivariate_t(shape=matrix, df=3.5), stats.t(3.5)),
    ]:
        x = margin.ppf(u)
        assert_allclose(copula.logpdf(u), joint.logpdf(x) - margin.logpdf(x).sum(1), atol=1e-10)
        effort = {} if margin is stats.norm else {"maxpts": 20_000, "random_state": 0}
        assert_allclose(copula.cdf(u), joint.cdf(x, **effort), atol=1e-4)


@pytest.mark.parametrize("df", [0.05, 2.5, 1e30])
def test_orthant_chances_are_exact(df):
    r = np.array([0.95, -0.6, -0.5])
    chance = 1 / 8 + np.arcsin(r).sum() / (4 * np.pi)
    assert StudentCopula(r, df=df).cdf([0.5] * 3) == pytest.approx(chance, abs=1e-9)
    pair = StudentCopula(0.95, df=df)
    assert pair.cdf([0.5, 0.5]) == pytest.approx(1 / 4 + np.arcsin(0.95) / (2 * np.pi), abs=1e-13)
    assert StudentCopula(r, df=df).cdf([0.3, 0.4, 1]) == pytest.approx(pair.cdf([0.3, 0.4]), 1e-8)


@pytest.mark.parametrize("copula", [*COPULAS, *SMOOTHED, EmpiricalCopula(DATA)], ids=repr)
def test_draws_follow_the_cdf(copula):
    n = 40_000
    draws = copula.sample(n, 1)
    points = np.vstack([draws[:5], np.where(np.eye(copula.dim), 0.3, 1.0)])
    chance = copula.cdf(points)
    error = np.sqrt(chance * (1 - chance) / n)
    assert (np.abs(count_below(draws, points) / n - chance) <= 4.5 * error).all()


@pytest.mark.parametrize("copula", [*COPULAS, *SMOOTHED], ids=repr)
def test_the_rosenblatt_transform(copula):
    w = copula.rosenblatt(copula.sample(2000, 2))
    assert stats.kstest(w.ravel(), "uniform").pvalue > 1e-4
    assert np.abs(np.corrcoef(w.T) - np.eye(copula.dim)).max() < 4.5 / np.sqrt(len(w))
    assert_allclose(copula.rosenblatt(copula.inverse_rosenblatt(w[:300])), w[:300], atol=1e-8)


@pytest.mark.parametrize("copula", [*COPULAS, *SMOOTHED], ids=repr)
def test_the_density_is_the_jacobian_of_the_transform(copula):
    u, step = copula.sample(5, 3), 1e-8
    shifts = step * np.eye(copula.dim)
    rises = [(copula.rosenblatt(u + s) - copula.rosenblatt(u - s)) @ s / step for s in shifts]
    assert_allclose(np.prod(np.divide(rises, 2 * step), axis=0), copula.pdf(u), rtol=1e-4)


@pytest.mark.parametrize("copula", COPULAS, ids=repr)
def test_tau_and_rho_match_draws(copula):
    draws = copula.sample(40_000, 4)
    for method, exact in (("kendall", copula.tau()), ("spearman", copula.rho())):
        found = covary.dependence(draws, method).to_numpy()
        assert_allclose(found[0, 1] if copula.dim == 2 else found, exact, atol=4.5 / 200)


@pytest.mark.parametrize(
    ("copula", "rho"),
    [
        (ClaytonCopula(1), 4 * np.pi**2 - 39),
        (ClaytonCopula(-0.5), -7 / 15),
        (ClaytonCopula(-1), -1),
        (AliMikhailHaqCopula(-1), 33 - 48 * np.log(2)),
        (FrankCopula(1e-6), 1e-6 / 6),
        (StudentCopula(0.5, df=1e9), 6 / np.pi * np.arcsin(0.25)),
    ],
    ids=repr,
)
def test_exact_rho(copula, rho):
    assert copula.rho() == pytest.approx(rho, rel=1e-8)


@pytest.mark.parametrize("family", [*GENERATORS, GaussianCopula, StudentCopula])
def test_tau_and_rho_are_inverted(family):
    negative = [] if family in (GumbelCopula, JoeCopula) else [-0.15]
    for value in [0, 1e-5, 0.3, *negative]:
        assert family.from_tau(value).tau() == pytest.approx(value, abs=1e-10)
        assert family.from_rho(value).rho() == pytest.approx(value, abs=1e-10)
    with pytest.raises(ValueError, match="tau"):
        family.from_tau(1.5)


@pytest.mark.parametrize(
    "copula",
    [
        *(
            ClaytonCopula(2),
            GumbelCopula(1.2),
            JoeCopula(2),
            FrankCopula(3),
            StudentCopula(0.5, df=1),
        ),
        *(ClaytonCopula(2).rotated(), StudentCopula(0.5, df=1).rotated(90)),
        *(GumbelCopula(2).rotated(270), AliMikhailHaqCopula(1)),
    ],
    ids=repr,
)
def test_tail_dependence_is_the_limit(copula):
    q = 1e-6
    limits = copula.cdf([q, q]) / q, (copula.cdf([1 - q, 1 - q]) - 1 + 2 * q) / q
    assert_allclose(copula.tail_dependence(), limits, atol=1e-4)


@pytest.mark.parametrize("copula", [c for c in COPULAS + SMOOTHED if c.dim == 3], ids=repr)
def test_conditioning_on_a_drawn_variable_gives_the_whole_copula(copula):
    n = 3000
    last = np.random.default_rng(5).random(n)
    draws = copula.sample(n, 6, given={2: last})
    assert np.array_equal(draws[:, 2], last)
    points = np.array([[0.3, 0.9, 0.4], [0.8, 0.3, 0.6], [0.5, 0.5, 0.9]])
    chance = copula.cdf(points)
    assert (np.abs(count_below(draws, points) / n - chance) < 4.5 * np.sqrt(chance / n)).all()


@pytest.mark.parametrize("copula", EXTREME, ids=repr)
def test_extreme_parameters(copula):
    draws = copula.sample(500, 7)
    assert stats.kstest(draws[:, -1], "uniform").pvalue > 1e-4
    assert np.isfinite(copula.logpdf(draws)).all()
    assert stats.kstest(copula.rosenblatt(draws)[:, 1], "uniform").pvalue > 1e-4
    edges = np.random.default_rng(0).choice([0, 1e-300, 1e-12, 0.5, 1 - 1e-15, 1], (30, copula.dim))
    assert not np.isnan(copula.logpdf(edges)).any()
    functions = [copula.cdf, copula.rosenblatt] + [copula.inverse_rosenblatt] * (copula.dim < 9)
    for function in functions:
        assert ((function(edges) >= 0) & (function(edges) <= 1)).all()
    assert np.abs([copula.tau(), copula.rho()]).max() <= 1


def test_the_lower_bound_of_clayton_is_countermonotone():
    assert_allclose(ClaytonCopula(-1).sample(50, 0).sum(axis=1), 1)


def test_names_label_draws_and_match_tables():
    names = ["a", "b", "c"]
    copula = GaussianCopula(
        pd.DataFrame(GaussianCopula([0.6, -0.3, 0.2]).correlation, names, names)
    )
    draws = copula.sample(5, 0, given={"b": 0.9})
    assert list(draws) == names and (draws["b"] == 0.9).all()
    assert_allclose(copula.logpdf(draws[["c", "a", "b"]]), copula.logpdf(draws.to_numpy()))
    assert copula.logpdf(draws.iloc[0, ::-1]) == pytest.approx(copula.logpdf(draws)[0])
    assert copula.tau().loc["a", "c"] == pytest.approx(2 / np.pi * np.arcsin(-0.3))
    assert copula.logpdf(np.empty((0, 3))).shape == (0,)


@pytest.mark.parametrize("copula", [*COPULAS[::2], *SMOOTHED], ids=repr)
def test_saving(copula, tmp_path):
    copula.save(tmp_path / "copula")
    for twin in (covary.load(tmp_path / "copula"), pickle.loads(pickle.dumps(copula))):
        assert np.array_equal(twin.sample(9, 0), copula.sample(9, 0))


@pytest.mark.parametrize("n", [1, 63, 64, 65, 2049])
def test_counting_matches_the_plain_loop(n):
    rows, points = np.split(np.random.default_rng(n).integers(0, 6, (n + 40, 3)), [n])
    assert np.array_equal(count_below(rows, points), (rows <= points[:, None]).all(2).sum(1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: GumbelCopula(0.5), "theta"),
        (lambda: ClaytonCopula(-0.6, 3), "theta"),
        (lambda: FrankCopula(-0.7, 3), "theta"),
        (lambda: JoeCopula(np.nan), "theta"),
        (lambda: GaussianCopula(-0.6, 3), "positive definite"),
        (lambda: GaussianCopula(1.0), "positive definite"),
        (lambda: GaussianCopula([[1, 0.2], [0.3, 1]]), "symmetric"),
        (lambda: GaussianCopula([[2, 0.2], [0.2, 1]]), "diagonal"),
        (lambda: GaussianCopula([0.1, 0.2]), "2 values"),
        (lambda: GaussianCopula([[1, 0.5], [0.5]]), "rows of correlation"),
        (lambda: StudentCopula(0.5, df=0), "df"),
        (lambda: ClaytonCopula(1, 1), "dim"),
        (lambda: ClaytonCopula(1, 3).rotated(90), "rotation"),
        (lambda: ClaytonCopula(1).pdf([0.5, 3]), "pobs"),
        (lambda: ClaytonCopula(1).pdf([0.5, np.nan]), "NaN"),
        (lambda: ClaytonCopula(1).cdf([0.5] * 3), "2 coordinates"),
        (lambda: ClaytonCopula(1).sample(3, given={2: 0.5}), "given"),
        (lambda: ClaytonCopula(1).sample(3, given={0: 5}), "given"),
        (lambda: ClaytonCopula(-0.4, 3).sample(3, given={0: 0.01, 1: 0.01}), "cannot occur"),
        (lambda: EmpiricalCopula(DATA).pdf([0.5] * 3), "smoothing"),
    ],
)
@pytest.mark.filterwarnings("ignore:Constructing a DataFrame")
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_too_many_draws():
    with pytest.raises(MemoryError, match="GB"):
        ClaytonCopula(1).sample(10**13)
