"""Fitting, testing and sampling copulas, through the Python API and through r_compat."""

from collections.abc import Callable, Iterator
from typing import Any

import covary
import pyvinecopulib as pv
from covary.r_compat import copula as cp
from harness import Row, Timing, measure
from r_peer import RPeer
from statsmodels.distributions.copula.api import StudentTCopula

MATRIX = covary.random_correlation(5, eta=3, random_state=0)
T_COPULA = covary.StudentCopula(MATRIX, df=4.5)


def both(
    work: str,
    native: Callable[[], Any],
    ported: Callable[[], Any],
    peers: dict[str, Timing],
    target: float,
    error: Callable[[Any], float] | None = None,
) -> Iterator[Row]:
    yield Row(work, measure(native, error), peers, target)
    yield Row(f"{work}, r_compat", measure(ported, error), peers, target)


def fit(truth: covary.Copula, n: int, family: str, ported: Any, code: str, target: float) -> Any:
    """Standard errors are included on both sides. The error is minus the log-likelihood."""
    u = covary.pobs(truth.sample(n, 1))
    r = RPeer("copula", u=u).measure(f"-suppressWarnings(fitCopula({code}, u))@loglik", float)
    return both(
        f"Fit a {truth.title} copula, {n:,} × {truth.dim}",
        lambda: covary.fit_copula(u, family),
        lambda: cp.fitCopula(ported, u),
        {"R copula": r},
        target,
        lambda result: -result.loglik,
    )


def fits() -> Iterator[Row]:
    unstructured = cp.tCopula(dim=5, dispstr="un")
    yield from fit(T_COPULA, 5000, "t", unstructured, 'tCopula(dim = 5, dispstr = "un")', 50)
    gumbel = covary.GumbelCopula(2, 5)
    yield from fit(gumbel, 5000, "gumbel", cp.gumbelCopula(dim=5), "gumbelCopula(dim = 5)", 10)
    yield from fit(covary.FrankCopula(4), 100, "frank", cp.frankCopula(), "frankCopula()", 2)
    gaussian, normal = covary.GaussianCopula(MATRIX), cp.normalCopula(dim=5, dispstr="un")
    yield from fit(gaussian, 1000, "gaussian", normal, 'normalCopula(dim = 5, dispstr = "un")', 2)


def tests() -> Iterator[Row]:
    x = covary.ClaytonCopula(2).sample(500, 2)
    r = RPeer("copula", x=x).measure("gofCopula(claytonCopula(), x, N = 200, verbose = FALSE)")
    yield from both(
        "Clayton goodness of fit, 500 rows, 200 replicates",
        lambda: covary.goodness_of_fit(x, "clayton", n_replicates=200, progress=False),
        lambda: cp.gofCopula(cp.claytonCopula(), x, N=200),
        {"R copula": r},
        10,
    )


def draws(n: int) -> Iterator[Row]:
    peer, ported = StudentTCopula(MATRIX, 4.5, 5), cp.tCopula(cp.P2p(MATRIX), 5, "un", 4.5)
    peers = {
        "statsmodels": measure(lambda: peer.rvs(n)),
        "R copula": RPeer("copula", t=ported, n=n).measure("rCopula(n, t)"),
    }
    work = f"Sample a t copula, {n:,} × 5"
    yield from both(work, lambda: T_COPULA.sample(n), lambda: cp.rCopula(n, ported), peers, 2)


def pairs() -> Iterator[Row]:
    """Two variables, where pyvinecopulib is the fastest peer."""
    u = covary.pobs(covary.StudentCopula(0.6, df=4.5).sample(5000, 3))
    controls = pv.FitControlsBicop(selection_criterion="aic", family_set=[pv.BicopFamily.student])
    peer = measure(lambda: pv.Bicop.from_data(u, controls=controls), lambda fit: -fit.loglik())
    ours = measure(lambda: covary.fit_copula(u, "t", std_errors=None), lambda fit: -fit.loglik)
    yield Row("Fit a t copula, 5,000 × 2, no standard errors", ours, {"pyvinecopulib": peer})


def rows() -> Iterator[Row]:
    yield from fits()
    yield from tests()
    yield from draws(1_000_000)
    yield from draws(1_000)
    yield from pairs()
