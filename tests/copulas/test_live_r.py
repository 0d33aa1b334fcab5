"""Every function of r_compat.copula beside R's own."""

import numpy as np
import pytest
from covary.r_compat import Call, base, coef, crosscheck, from_r, logLik, summary, to_r, vcov
from covary.r_compat import copula as cp
from covary.r_compat._bridge import session
from numpy.testing import assert_allclose

pytestmark = pytest.mark.r

SAME_DRAWS = [
    cp.normalCopula(-0.7),
    cp.normalCopula(0.4, 3),
    cp.normalCopula(0.6, 5, "ar1"),
    cp.normalCopula([0.5, 0.2], 3, "toep"),
    cp.tCopula(0.5, df=3),
    cp.tCopula([0.5, -0.2, 0.3], 3, "un", df=4),
    cp.tCopula(0.3, 4, df=0.7),
    cp.claytonCopula(2),
    cp.claytonCopula(-0.4),
    cp.claytonCopula(0.5, 4),
    cp.claytonCopula(7, 3),
    cp.indepCopula(3),
    cp.rotCopula(cp.claytonCopula(2), [True, False]),
]
OTHERS = [
    cp.gumbelCopula(1.5),
    cp.gumbelCopula(4, 5),
    cp.frankCopula(-5),
    cp.frankCopula(6, 4),
    cp.joeCopula(2),
    cp.joeCopula(3, 4),
    cp.amhCopula(0.7),
    cp.amhCopula(-0.7),
    cp.rotCopula(cp.gumbelCopula(2, 3)),
]
EVERY = SAME_DRAWS + OTHERS


def name(value):
    return " ".join(str(value).split())


def in_r(code, *values):
    session.require("copula")
    scoped = f"local({{ suppressMessages(library(copula)); {code} }})"
    return from_r(session.run(scoped, *map(to_r, values)))


def draws(copula, n=300):
    base.set_seed(5)
    return cp.rCopula(n, copula)


@pytest.mark.parametrize("copula", SAME_DRAWS, ids=name)
def test_draws(copula):
    base.set_seed(1)
    crosscheck(cp.rCopula, 300, copula).verify()


@pytest.mark.parametrize("copula", EVERY, ids=name)
def test_densities_and_cdfs(copula):
    u = draws(copula, 40)
    theirs = in_r("function(u, copula) dCopula(u, copula)", u, copula)
    assert_allclose(cp.dCopula(u, copula), theirs, rtol=1e-9)
    if "dispstr" not in copula or copula.dimension == 2:
        theirs = in_r("function(u, copula) pCopula(u, copula)", u, copula)
        assert_allclose(cp.pCopula(u, copula), theirs, rtol=1e-9, atol=1e-14)
    elif copula.dimension == 3:
        crosscheck(cp.pCopula, u, copula).verify()


def test_edges_and_missing_values():
    u = np.array([[0, 0.5], [1, 0.5], [1.2, 0.5], [-1, 0.5], [np.nan, 0.5], [0.3, 0.4]])
    for function in (cp.dCopula, cp.pCopula):
        crosscheck(function, u, cp.frankCopula(2)).verify()


@pytest.mark.parametrize("copula", [*SAME_DRAWS[:11], *OTHERS[:2], *OTHERS[3:7]], ids=name)
def test_conditionals(copula):
    u = draws(copula, 20)
    if copula.parameters[0] > 0 or "dispstr" in copula:
        crosscheck(cp.cCopula, u, copula).verify()
    if "dispstr" in copula or "Clayton" in copula.fullname:
        crosscheck(cp.cCopula, u, copula, inverse=True).verify()


@pytest.mark.parametrize("copula", [*SAME_DRAWS[:11], *OTHERS[:8]], ids=name)
def test_measures(copula):
    crosscheck(cp.tau, copula).verify()
    crosscheck(cp.lambda_, copula).verify()
    if copula.dimension == 2:
        crosscheck(cp.iTau, copula, 0.25).verify()
    if copula.fullname.startswith(("Normal", "Frank", "Ali")):
        crosscheck(cp.rho, copula).verify()
        crosscheck(cp.iRho, copula, 0.25).verify()


@pytest.mark.parametrize("copula", [c for c in EVERY if len(c.parameters)], ids=name)
def test_fits_are_at_least_as_likely_as_rs(copula):
    u = cp.pobs(draws(copula))
    code = "function(copula, u) fitCopula(copula, u, estimate.variance = FALSE)@loglik"
    assert cp.fitCopula(copula, u).loglik >= in_r(code, copula, u) - 1e-8


@pytest.mark.parametrize(
    ("copula", "method"),
    [
        *((cp.frankCopula(4), method) for method in ("mpl", "ml", "irho")),
        *((cp.normalCopula([0.5, 0.2, 0.3], 3, "un"), m) for m in ("mpl", "ml", "itau", "irho")),
        (cp.gumbelCopula(2, 3), "mpl"),
        (cp.normalCopula(0.6, 4, "ar1"), "itau"),
        (cp.tCopula([0.5, 0.2], 3, "toep", df_fixed=True), "mpl"),
    ],
    ids=name,
)
def test_estimates_and_standard_errors(copula, method):
    u = cp.pobs(draws(copula, 500))
    fit = Call(cp.fitCopula, copula, u, method)
    crosscheck(coef, fit).verify()
    crosscheck(vcov, fit).verify()


def test_methods_of_a_fit():
    copula = cp.tCopula([0.5, 0.2, 0.3], 3, "un")
    u = cp.pobs(draws(copula))
    crosscheck(cp.fitCopula, copula, u, "itau.mpl").verify()
    crosscheck(cp.loglikCopula, [0.4, 0.1, 0.2, 5], u, copula).verify()
    for generic in (logLik, summary):
        crosscheck(generic, Call(cp.fitCopula, cp.gumbelCopula(dim=3), u)).verify()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "SnB"},
        {"method": "SnC", "estim_method": "itau"},
        {"method": "Rn", "simulation": "mult", "m": 0.3, "zeta_m": 0.05},
        {"test_method": "single"},
    ],
    ids=str,
)
def test_statistics_of_fit(options):
    crosscheck(cp.gofCopula, cp.frankCopula(3), draws(OTHERS[0], 80), N=2, **options).verify()


@pytest.mark.parametrize(
    ("digits", "fit", "simulation"), [(9, "itau", "pb"), (1, "itau", "pb"), (9, "mpl", "mult")]
)
def test_p_values(digits, fit, simulation):
    x, count = draws(cp.gumbelCopula(1.3), 100).round(digits), 400
    code = """function(x, N, fit, how) { set.seed(1)
        gofCopula(frankCopula(), x, N, estim.method = fit, simulation = how, verbose = FALSE)
    }"""
    theirs = in_r(code, x, count, fit, simulation)
    ours = cp.gofCopula(cp.frankCopula(), x, 5 * count, estim_method=fit, simulation=simulation)
    assert ours.statistic == pytest.approx(theirs["statistic"], rel=1e-4)
    error = np.sqrt(ours.p_value * (1 - ours.p_value) * 1.2 / count)
    assert ours.p_value == pytest.approx(theirs["p.value"], abs=3.5 * error)


def test_tables():
    x = draws(cp.claytonCopula(1, 3), 30).round(1)
    for ties in ("average", "first", "last", "random", "max", "min"):
        crosscheck(cp.pobs, x, ties_method=ties, lower_tail=ties != "max").verify()
    for smoothing in ("none", "beta", "checkerboard"):
        crosscheck(cp.C_n, x * 0.93, x, smoothing, offset=1).verify()
        crosscheck(cp.pCopula, x * 0.93, cp.empCopula(cp.pobs(x), smoothing)).verify()
    crosscheck(cp.dCopula, x * 0.9 + 0.05, cp.empCopula(cp.pobs(x), "beta")).verify()
    crosscheck(cp.rCopula, 9, cp.empCopula(cp.pobs(x))).verify()
    x[3, 1] = np.nan
    crosscheck(cp.pobs, x, na_last=False).verify()
    crosscheck(cp.corKendall, x).verify()
    crosscheck(cp.corKendall, x, use="complete").verify()
    crosscheck(cp.p2P, np.arange(6) / 10).verify()
    crosscheck(cp.P2p, np.arange(16.0).reshape(4, 4)).verify()
    crosscheck(cp.getSigma, cp.tCopula([0.5, 0.2], 3, "toep")).verify()


def test_constructors():
    crosscheck(cp.ellipCopula, "t", 0.3, 3, "ar1", df=2, df_fixed=True).verify()
    crosscheck(cp.archmCopula, "joe", 2, 3).verify()
    crosscheck(cp.rotCopula, cp.amhCopula(0.5)).verify()
    crosscheck(cp.gumbelCopula, 1, use_indepC="TRUE").verify()


@pytest.mark.parametrize(
    ("margins", "parameters"),
    [
        (["norm", "lnorm", "exp"], [{"mean": 1, "sd": 2}, {"sdlog": 0.5}, {"rate": 3}]),
        (["gamma", "beta", "t"], [{"shape": 2, "rate": 3}, [2, 5], {"df": 3}]),
        (["chisq", "f", "unif"], [{"df": 3}, [3, 9], {"min": 1, "max": 4}]),
        (["weibull", "cauchy", "logis"], [[2, 3], [1, 2], [1, 2]]),
        (["pois", "binom", "geom"], [{"lambda": 3}, [9, 0.3], [0.2]]),
        (["nbinom", "nbinom", "hyper"], [{"size": 3, "mu": 4}, [3, 0.4], [8, 5, 6]]),
    ],
    ids=name,
)
def test_margins(margins, parameters):
    joint = cp.mvdc(cp.claytonCopula(2, 3), margins, parameters)
    base.set_seed(1)
    x = cp.rMvdc(30, joint)
    crosscheck(cp.rMvdc, 30, joint).verify()
    crosscheck(cp.pMvdc, x, joint).verify()
    if (x % 1).any():
        crosscheck(cp.dMvdc, x, joint).verify()


@pytest.mark.parametrize("identical", [False, True])
def test_fitting_margins_and_copula_together(identical):
    joint = cp.mvdc(cp.gumbelCopula(2), ["gamma"] * 2, [{"shape": 2, "rate": 3}] * 2, identical)
    base.set_seed(1)
    x, start = cp.rMvdc(300, joint), [1.5, 2] * (2 - identical) + [1.5]
    fit = cp.fitMvdc(x, joint, start)
    code = """function(x, m, start) { fit <- fitMvdc(x, m, start)
        list(loglik = fit@loglik, cov = fit@var.est, names = names(coef(fit))) }"""
    theirs = in_r(code, x, joint, np.array(start))
    assert fit.loglik >= theirs["loglik"] - 1e-8
    assert_allclose(np.diag(fit.var_est), np.diag(theirs["cov"]), rtol=1e-2)
    assert list(coef(fit).index) == list(theirs["names"])
