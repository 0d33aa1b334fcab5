"""Each row's first-order effect on an estimate, from which its standard errors follow.

Ranks stand in for the unknown margins, so a row also acts by moving other rows' ranks (Genest,
Ghoudi and Rivest 1995; Kojadinovic and Yan 2010).
"""

import contextlib
from dataclasses import dataclass, replace

import numpy as np

from covary import _checks
from covary._run import interruptibly
from covary.copulas._base import Copula, unrotated
from covary.copulas._censored import Pair, pairs_of
from covary.copulas._counting import count_below, mean_above
from covary.copulas._family import Family, pair_measures
from covary.copulas._fitters import Fitter, slopes
from covary.copulas._numerics import in_blocks
from covary.copulas._structures import Unstructured

_ENOUGH_ROWS = 50_000


@dataclass(frozen=True)
class Influence:
    """An unrotated copula and its data.

    With ``robust``, second derivatives are measured. Without, the family is trusted, and they are
    replaced by the products of first derivatives that then have the same mean.
    """

    fitter: Fitter
    copula: Copula
    u: np.ndarray
    steps: np.ndarray
    robust: bool

    @classmethod
    def of(cls, family: Family, copula: Copula, u: np.ndarray, robust: bool) -> "Influence":
        copula, u = unrotated(copula, u)
        _checks.fits_in_memory("the standard errors", 6, len(u), family._fitter.size(copula.dim))
        return cls(family._fitter, copula, u, family._fitter.steps(copula, u), robust)

    def rows(self, method: str) -> np.ndarray:
        """(row, parameter) effects, for the parameters that are not on the edge of their range."""
        if not self.steps.any():
            return np.empty((len(self.u), 0))
        if method == "censored":
            return self._by_pairs()
        if method in ("itau", "irho"):
            return self._by_inversion(method[1:])
        scores = self._scores(self.u)
        total = scores + self._through_ranks(scores) if method == "mpl" else scores
        return total @ np.linalg.inv(self._information(None if self.robust else scores))

    def covariance(self, method: str) -> np.ndarray:
        """The estimate's covariance, times the number of rows."""
        if method == "ml" and not self.robust:
            return np.linalg.inv(self._information(None))
        rows = self.rows(method)
        rows = rows - rows.mean(axis=0)
        return rows.T @ rows / (len(rows) - 1)

    def _scores(self, u: np.ndarray) -> np.ndarray:
        return self.fitter.scores(self.copula, u, self.steps)

    def _information(self, scores: np.ndarray | None) -> np.ndarray:
        if scores is None:
            return -self.fitter.hessian(self.copula, self.u, self.steps)
        return scores.T @ scores / len(scores)

    def _through_ranks(self, scores: np.ndarray) -> np.ndarray:
        u, total = self.u, np.zeros_like(scores)
        level = in_blocks(self.copula._logpdf, u)
        # The stronger the dependence, the thinner the ridge that a step must stay on.
        strongest = np.abs(np.corrcoef(u, rowvar=False)[Unstructured(u.shape[1]).pairs]).max()
        step = max((1e-4 if self.robust else 1e-6) * (1 - strongest**2), 1e-8)
        for j, column in enumerate(u.T):
            moved = u.copy(order="F")
            moved[:, j] += step * np.minimum(column, 1 - column)
            if self.robust:
                change = self._scores(moved) - scores
            else:
                change = scores * (level - in_blocks(self.copula._logpdf, moved))[:, None]
            change /= (moved[:, j] - column)[:, None]
            # Without `robust` this is R's estimator, which leaves out a row's effect on itself.
            total += mean_above(column, change) - (0 if self.robust else change / len(u))
        return total

    def _by_pairs(self) -> np.ndarray:
        numbers = self.fitter.pair_parameters(self.copula.dim)
        steps = self.steps[[0, -1]][: numbers.shape[1]]
        numbers = numbers[:, steps > 0]
        size = numbers.max() + 1
        total, information = np.zeros((len(self.u), size)), np.zeros((size, size))
        for pair, own in zip(pairs_of(self.u), numbers, strict=True):
            # A pair has room of its own, even where the whole matrix is nearly singular.
            alone = self.copula._reordered(pair.columns)
            roomy = np.maximum(steps, self.fitter.steps(alone, self.u[:, pair.columns]))
            pull, curvature = _of_pair(pair, alone, np.where(steps > 0, roomy, 0))
            total[:, own] += pull
            information[np.ix_(own, own)] += curvature
        return self.fitter.pooled(self.copula, total @ np.linalg.inv(information))

    def _by_inversion(self, measure: str) -> np.ndarray:
        effect = _on_tau if measure == "tau" else _on_rho
        pairs = zip(*Unstructured(self.copula.dim).pairs, strict=True)
        changes = np.column_stack([effect(self.u[:, pair]) for pair in pairs])
        found = pair_measures(self.u, measure)
        inverted = self.fitter.inversion_changes(self.copula, measure, found, changes)
        if inverted.shape[1] == np.count_nonzero(self.steps):
            return inverted
        # The last parameter maximises the likelihood while the others are held.
        scores, information = self._scores(self.u), self._information(None)[-1]
        pull = (scores + self._through_ranks(scores))[:, -1] - inverted @ information[:-1]
        return np.column_stack([inverted, pull / information[-1]])


def _of_pair(pair: Pair, copula: Copula, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's pull on a pair's score, also through the boxes' ends, and the information."""

    def scores(boxes: Pair, at: Copula = copula) -> np.ndarray:
        return slopes(boxes.log_densities, at, steps, len(pair.counts))

    own, wide, shares = scores(pair), pair.high > pair.low, pair.counts / len(pair.boxes)

    def sensitivity(j: int, ends: np.ndarray, low: np.ndarray, high: bool) -> np.ndarray:
        shift = 1e-5 * np.minimum(ends, 1 - ends) * (np.arange(2) == j)
        moved = replace(pair, low=pair.low + shift * low, high=pair.high + shift * high)
        # A box that has not moved may still differ by rounding.
        return ((scores(moved) - own) / np.where(shift > 0, shift, np.inf)[:, [j]])[pair.boxes]

    total = own[pair.boxes]
    for j, column in enumerate(pair.high[pair.boxes].T):
        total += mean_above(column, sensitivity(j, pair.high, ~wide, True))
        total -= mean_above(-column, sensitivity(j, pair.low, wide, False))
    return total, -slopes(lambda at: shares @ scores(pair, at), copula, steps, own.shape[1])


def _on_tau(pair: np.ndarray) -> np.ndarray:
    """Twice each row's mean concordance with the others, scaled for ties as tau-b is."""
    n, ones = len(pair), np.ones(len(pair))
    first, second = ((mean_above(c, ones) + mean_above(-c, ones) - 1) for c in pair.T)
    if max(first.max(), second.max()) < 1.5 / n:
        return 8 * count_below(pair, pair) / n - 4 * (2 - sum(mean_above(c, ones) for c in pair.T))
    turned = [(s * t, pair * [s, t]) for s in (1, -1) for t in (1, -1)]
    concordance = np.sum([sign * count_below(rows, rows) for sign, rows in turned], axis=0) / n
    untied = 1 - np.array([first, second])
    shares = untied[0] / untied[0].mean() + untied[1] / untied[1].mean()
    scale = np.sqrt(untied[0].mean() * untied[1].mean())
    return (2 * concordance - concordance.mean() * shares) / scale


def _on_rho(pair: np.ndarray) -> np.ndarray:
    u, v = pair.T
    return 12 * (u * v + mean_above(u, v) + mean_above(v, u))


def covariance(
    family: Family, copula: Copula, u: np.ndarray, method: str, robust: bool
) -> np.ndarray:
    """The large-sample covariance of the free parameters; NaN for one on the edge of its range."""
    n_rows = len(u)
    if n_rows > _ENOUGH_ROWS:
        order = interruptibly(np.lexsort, u.T[:2])
        u = np.asfortranarray(u[np.random.default_rng(0).choice(order, _ENOUGH_ROWS, False)])
    influence = Influence.of(family, copula, u, robust)
    inside = influence.steps > 0
    result = np.full((len(inside), len(inside)), np.nan)
    with contextlib.suppress(np.linalg.LinAlgError):
        result[np.ix_(inside, inside)] = influence.covariance(method) / n_rows
    return result
