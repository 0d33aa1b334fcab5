"""Least-squares projection of every posterior draw onto an additive basis."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.linalg import solve_triangular
from scipy.linalg.blas import dsyrk

from covary import _checks
from covary._input import Schema
from covary.selection.fit import Fit

MOST_COLUMNS = 5000
# A summary holds about this many arrays of every coefficient's draws at once.
_COPIES = 4
# A column adds nothing if the earlier ones leave less than this share of its variance.
_ALIASED = 1e-10


@dataclass(frozen=True)
class Curve:
    """A natural cubic spline through ``knots``, which is a line if there are two.

    Its coefficients are its values at the knots after the first, where it is 0. If the column has
    missing values they get a last coefficient of their own.
    """

    name: str
    knots: np.ndarray
    missing_share: float
    # Of the distance along the knots, from 0 to 1. None for a line or a constant.
    spline: CubicSpline | None
    # The mean of the basis and of its slope, over the observed values.
    centres: np.ndarray
    slopes: np.ndarray

    @classmethod
    def of(cls, name: str, values: np.ndarray, df: int) -> "Curve":
        observed = values[~np.isnan(values)]
        missing = 1 - len(observed) / len(values) if len(observed) else 0.0
        knots = _knots(observed, df)
        if len(knots) < 2:
            return cls(name, knots, missing, None, np.zeros(1), np.zeros(1))
        span = knots[-1] - knots[0]
        along = (observed - knots[0]) / span
        if len(knots) == 2:
            return cls(name, knots, missing, None, along.mean(keepdims=True), np.full(1, 1 / span))
        cardinal = np.eye(len(knots))[:, 1:]
        spline = CubicSpline((knots - knots[0]) / span, cardinal, bc_type="natural")
        centres, slopes = _means(spline, along)
        return cls(name, knots, missing, spline, centres, slopes / span)

    @property
    def width(self) -> int:
        return len(self.centres) + (self.missing_share > 0)

    def basis(self, values: np.ndarray) -> np.ndarray:
        """Centred. Missing values lie at the mean, so their coefficient is a contrast with it."""
        if len(self.knots) < 2:
            basis = np.zeros((len(values), 1))
        else:
            along = (values - self.knots[0]) / (self.knots[-1] - self.knots[0])
            basis = along[:, None] if self.spline is None else self.spline(along)
            basis -= self.centres
        if not self.missing_share:
            return basis
        basis[missing := np.isnan(values)] = 0
        return np.column_stack([basis, missing - self.missing_share])

    def effects(self) -> tuple[list[str], np.ndarray]:
        """The names of its effects, and the (effect, coefficient) matrix that gives them."""
        weights = np.zeros((1 + (self.missing_share > 0), self.width))
        weights[0, : len(self.slopes)], weights[1:, -1] = self.slopes, 1
        return [self.name, f"{self.name}[missing]"][: len(weights)], weights


def _knots(observed: np.ndarray, df: int) -> np.ndarray:
    """Evenly spaced among the distinct values. For a curve, sorts ``observed`` in place."""
    if not len(observed):
        return observed
    if df == 1:
        return np.unique([observed.min(), observed.max()])
    observed.sort()
    distinct = observed[np.append(True, observed[1:] != observed[:-1])]
    spaced = np.linspace(0, len(distinct) - 1, min(df + 1, len(distinct)))
    return distinct[spaced.round().astype(int)]


def _means(spline: CubicSpline, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean value and slope over sorted points, from each piece's sums of their powers."""
    pieces = np.split(ordered, np.searchsorted(ordered, spline.x[1:-1]))
    steps = (piece - start for piece, start in zip(pieces, spline.x, strict=False))
    powers = np.array([[(t * t) @ t, t @ t, t.sum(), len(t)] for t in steps]).T / len(ordered)
    slopes = spline.c[:3] * np.array([3, 2, 1])[:, None, None]
    return np.einsum("ij,ijk", powers, spline.c), np.einsum("ij,ijk", powers[1:], slopes)


@dataclass(frozen=True)
class Steps:
    """One coefficient for each level after the first. Missing values are a last level."""

    name: str
    codes: np.ndarray
    labels: list[str]
    shares: np.ndarray

    @classmethod
    def of(cls, name: str, values: np.ndarray, levels: list) -> "Steps":
        counts = np.bincount(np.nan_to_num(values, nan=len(levels)).astype(int))
        codes, labels = np.flatnonzero(counts), [*map(str, levels), "missing"]
        return cls(name, codes, [labels[code] for code in codes], counts[codes] / len(values))

    @property
    def width(self) -> int:
        return max(len(self.codes) - 1, 1)

    def basis(self, values: np.ndarray) -> np.ndarray:
        if len(self.codes) < 2:
            return np.zeros((len(values), 1))
        codes = np.nan_to_num(values, nan=self.codes[-1])
        return ((self.codes[1:, None] == codes) - self.shares[1:, None]).T

    def effects(self) -> tuple[list[str], np.ndarray]:
        names = [f"{self.name}[{label}]" for label in self.labels[1:]]
        return names or [self.name], np.eye(self.width)


Term = Curve | Steps


@dataclass(frozen=True)
class Design:
    """All that projections need of a basis and the draws, whose size does not grow with the rows.

    Attributes:
        terms: One for each variable.
        spans: Each term's columns of the basis.
        effects: For each term, what its ``effects`` gives.
        norms: The lengths of the centred columns; 1 for a constant one.
        gram: The inner products of the centred columns of length 1.
        cross: (column, draw): their inner products with the draws.
        means: Each draw's mean.
        totals: Each draw's sum of squares about its mean.
        doubts: Each draw's squared distance from the posterior mean, both centred.
    """

    terms: list[Term]
    spans: list[np.ndarray]
    effects: list[tuple[list[str], np.ndarray]]
    norms: np.ndarray
    gram: np.ndarray
    cross: np.ndarray
    means: np.ndarray
    totals: np.ndarray
    doubts: np.ndarray
    n_rows: int

    @classmethod
    def of(cls, schema: Schema, values: np.ndarray, fit: Fit, df: int) -> "Design":
        widest = sum(df + 1 if levels is None else len(levels) for levels in schema.levels)
        _checks.fits_in_memory(
            "the summary's draws", _COPIES, min(widest, MOST_COLUMNS), fit.n_draws
        )
        terms = [
            Curve.of(name, column, df) if levels is None else Steps.of(name, column, levels)
            for name, levels, column in zip(schema.names, schema.levels, values.T, strict=True)
        ]
        spans = _spans(terms)
        width, spread = spans[-1][-1] + 1, Spread(fit.n_draws)
        gram, cross = np.zeros((width, width), order="F"), np.zeros((width, fit.n_draws))
        for rows, block in fit.blocks(width):
            basis = _basis(terms, spans, values[rows])
            gram = dsyrk(1.0, basis, 1.0, gram, trans=True, overwrite_c=True)
            cross += (spread.add(block) @ basis).T
        gram += np.triu(gram, 1).T
        norms = np.where(np.diag(gram) > 0, np.sqrt(np.diag(gram)), 1.0)
        effects = [term.effects() for term in terms]
        unit = (gram / norms / norms[:, None], cross / norms[:, None])
        return cls(terms, spans, effects, norms, *unit, *spread.result(), len(values))

    def project(self, variables: list[int]) -> "Projection":
        """Takes the variables' columns in order, and skips those that earlier ones determine."""
        columns = np.concatenate([np.zeros(0, int), *(self.spans[j] for j in variables)])
        factor, kept = _cholesky(self.gram[np.ix_(columns, columns)])
        scores = solve_triangular(factor, self.cross[columns[kept]], lower=True)
        return Projection(self, columns[kept], factor, scores)


class Spread:
    """Accumulates each draw's mean and sums of squares over blocks of rows."""

    def __init__(self, n_draws: int) -> None:
        self.origin, self.n_rows = np.zeros(n_draws), 0
        self.sums, self.squares, self.departures = np.zeros((3, n_draws))

    def add(self, block: np.ndarray) -> np.ndarray:
        """Returns the block as (draw, row), less ``origin`` to keep sums of squares precise."""
        if not self.n_rows:
            self.origin = block[:, 0, 0].copy()
        shifted = block[:, :, 0] - self.origin[:, None]
        self.n_rows += shifted.shape[1]
        self.sums += shifted.sum(1)
        squares, mean = np.vecdot(shifted, shifted), shifted.mean(0)
        self.squares += squares
        self.departures += squares - 2 * (shifted @ mean) + mean @ mean
        return shifted

    def result(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What ``Design`` calls ``means``, ``totals`` and ``doubts``."""
        means = self.sums / self.n_rows
        totals = self.squares - self.n_rows * means**2
        doubts = self.departures - self.n_rows * (means - means.mean()) ** 2
        return self.origin + means, np.maximum(totals, 0), np.maximum(doubts, 0)


def share(explained: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """R², which is 0 for a constant draw."""
    return np.minimum(explained / np.where(totals > 0, totals, np.inf), 1)


@dataclass(frozen=True)
class Projection:
    """The draws' coordinates ``scores`` (column, draw) in an orthonormal basis of ``columns``."""

    design: Design
    columns: np.ndarray
    factor: np.ndarray
    scores: np.ndarray

    def r2(self) -> np.ndarray:
        return share((self.scores**2).sum(0), self.design.totals)

    def coefficients(self) -> np.ndarray:
        """(draw, column of the whole basis), 0 for the columns that were left out."""
        coefficients = np.zeros(self.design.cross.shape)
        coefficients[self.columns] = solve_triangular(self.factor.T, self.scores)
        return coefficients.T / self.design.norms


def _spans(terms: list[Term]) -> list[np.ndarray]:
    ends = np.cumsum([term.width for term in terms])
    if ends[-1] > MOST_COLUMNS:
        widest = max(terms, key=lambda term: term.width)
        raise ValueError(
            f"a summary has at most {MOST_COLUMNS:,} coefficients, but X needs {ends[-1]:,}, of "
            f"which {widest.width:,} for column {widest.name!r}: choose columns with variables"
        )
    return np.split(np.arange(ends[-1]), ends[:-1])


def _basis(terms: list[Term], spans: list[np.ndarray], values: np.ndarray) -> np.ndarray:
    basis = np.empty((len(values), spans[-1][-1] + 1), order="F")
    for term, span, column in zip(terms, spans, values.T, strict=True):
        basis[:, span[0] : span[-1] + 1] = term.basis(column)
    return basis


def _cholesky(gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The factor of the columns that are independent of those before them, and which those are.

    LAPACK's either stops at the first dependent column or reorders the columns.
    """
    factor, kept = np.zeros(gram.shape), np.zeros(len(gram), dtype=bool)
    for j in range(len(gram)):
        left = gram[j:, j] - factor[j:, :j] @ factor[j, :j]
        if left[0] > _ALIASED:
            factor[j:, j], kept[j] = left / np.sqrt(left[0]), True
    return factor[np.ix_(kept, kept)], kept
