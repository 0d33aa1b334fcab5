"""The chance that an elliptical vector lies below given limits."""

import numpy as np
from scipy import integrate

from covary._core import copula as kernel
from covary._run import Job
from covary.copulas._laws import Law, Scores
from covary.copulas._numerics import in_blocks, interior, sobol_points

FINE_POINTS, ROUGH_POINTS = 2**14, 2**8


def below(law: Law, matrix: np.ndarray, u: np.ndarray, n_points: int) -> np.ndarray:
    """The copula of three or more variables. ``n_points`` sets the effort of quasi-Monte Carlo."""
    dim = len(matrix)
    if dim == 3 and n_points == FINE_POINTS:
        return in_blocks(lambda rows: _below_three(law, *_tightest_first(matrix, rows)), u, 128)
    points = sobol_points(n_points, dim)
    log_mixing = law.log_mixing_quantile(points[:, -1])

    def block(rows: np.ndarray) -> np.ndarray:
        return _below_many(law, *_tightest_first(matrix, rows), points, log_mixing)

    return in_blocks(block, u, dim * dim)


def _tightest_first(matrix: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row sorted, with its own matrix: the integrands are smoothest in that order."""
    order = np.argsort(u, axis=1)
    return matrix[order[:, :, None], order[:, None, :]], np.take_along_axis(u, order, axis=1)


def below_two(law: Law, r: np.ndarray, u: np.ndarray, scores: Scores) -> np.ndarray:
    """At (coordinate, point) limits, given both ways, with a correlation for each or for all."""
    return kernel.below_two(law.df, np.ravel(r), [np.ascontiguousarray(a) for a in (u, *scores)])


def _below_three(law: Law, matrices: np.ndarray, u: np.ndarray) -> np.ndarray:
    """The bivariate chance given the first coordinate, integrated over that coordinate."""
    limits, given = law.quantile(u[:, 1:].T), law.given(1)
    r = matrices[:, 0, 1:].T
    residual = np.sqrt(1 - r * r)
    partial = (matrices[:, 1, 2] - r[0] * r[1]) / (residual[0] * residual[1])

    def integrand(share: np.ndarray, row: np.ndarray) -> np.ndarray:
        rows = np.broadcast_to(row, share.shape).ravel().astype(int)
        first = law.quantile(interior(share.ravel() * u[rows, 0]))
        x, log_scale = first.at(np.newaxis).scaled()
        gap = limits.at(np.s_[:, rows]).over(log_scale) - r[:, rows] * x
        z = np.clip(gap / (residual[:, rows] * law.spread(x * x, log_scale, 1)), -1e100, 1e100)
        return below_two(given, partial[rows], given.cdf(z), Scores.of(z)).reshape(share.shape)

    rows = np.arange(len(u), dtype=float)
    found = integrate.tanhsinh(integrand, 0, 1, args=(rows,), atol=1e-11, minlevel=3, maxlevel=8)
    return u[:, 0] * found.integral


def _below_many(
    law: Law, matrices: np.ndarray, u: np.ndarray, points: np.ndarray, log_mixing: np.ndarray
) -> np.ndarray:
    """The first margin is known, and serves as a control."""
    factors = np.ascontiguousarray(np.linalg.cholesky(matrices))
    limits = [np.ascontiguousarray(part) for part in law.quantile(u)]
    return u[:, 0] * kernel.below_many(Job(), factors, limits, points, log_mixing)
