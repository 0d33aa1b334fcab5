"""Least-squares projection of every posterior draw onto an additive basis."""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np
from scipy.linalg.blas import dtrsm

from covary import _checks
from covary._core import summary
from covary._input import Schema
from covary._run import Job
from covary.selection.fit import Fit
from covary.selection.spread import Spread, share

MOST_COLUMNS = 5000
# A summary holds about this many arrays of every coefficient's draws at once.
_COPIES = 4


@dataclass(frozen=True)
class Curve:
    """A natural cubic spline through ``knots``, which is a line if there are two.

    Its coefficients are its values at the knots after the first, where it is 0. If the column has
    missing values they get a last coefficient of their own.
    """

    name: str
    knots: list[float]
    missing_share: float
    # The mean of the basis and of its slope, over the observed values.
    centres: list[float]
    slopes: list[float]

    @property
    def width(self) -> int:
        return len(self.centres) + (self.missing_share > 0)

    def effects(self) -> tuple[list[str], np.ndarray]:
        """The names of its effects, and the (effect, coefficient) matrix that gives them."""
        if not self.missing_share:
            return [self.name], np.array([self.slopes])
        weights = [[*self.slopes, 0], [0] * len(self.slopes) + [1]]
        return [self.name, f"{self.name}[missing]"], np.array(weights)


@dataclass(frozen=True)
class Steps:
    """One coefficient for each level after the first. Missing values are a last level."""

    name: str
    codes: list[int]
    labels: list[str]
    shares: list[float]

    @classmethod
    def of(cls, name: str, values: np.ndarray, levels: list) -> "Steps":
        counts = np.bincount(np.nan_to_num(values, nan=len(levels)).astype(int))
        codes, labels = np.flatnonzero(counts), [*map(str, levels), "missing"]
        shares = counts[codes] / len(values)
        return cls(name, codes.tolist(), [labels[code] for code in codes], shares.tolist())

    @property
    def width(self) -> int:
        return max(len(self.codes) - 1, 1)

    def effects(self) -> tuple[list[str], np.ndarray]:
        names = [f"{self.name}[{label}]" for label in self.labels[1:]]
        return names or [self.name], np.eye(self.width)


Term = Curve | Steps


def terms_of(schema: Schema, values: np.ndarray, df: int) -> list[Term]:
    """A term for each column. A curve has up to ``df`` coefficients for its observed values."""
    numeric = [j for j, levels in enumerate(schema.levels) if levels is None]
    curves = iter(summary.curves(Job(), values, numeric, df))
    return [
        Curve(name, *next(curves)) if levels is None else Steps.of(name, values[:, j], levels)
        for j, (name, levels) in enumerate(zip(schema.names, schema.levels, strict=True))
    ]


def basis_at(term: Term, points: np.ndarray) -> np.ndarray:
    """A term's centred columns, as (point, column)."""
    return summary.basis([term], points[:, None], 0, len(points), points[:0]).T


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
        terms = terms_of(schema, values, df)
        spans = _spans(terms)
        gram, cross, spread = _products(terms, int(spans[-1][-1]) + 1, values, fit)
        norms = np.sqrt(gram.diagonal()[:-1])
        if not (is_finite := np.isfinite(norms)).all():
            name = next(t.name for t, s in zip(terms, spans, strict=True) if not is_finite[s].all())
            raise ValueError(f"column {name!r} of X spans too many powers of ten: transform it")
        norms[norms == 0] = 1.0
        unit = (gram[:-1, :-1] / norms / norms[:, None], (cross[:, :-1] / norms).T)
        about = (spread.means(), spread.totals(), spread.doubts(cross[:, -1], gram[-1, -1]))
        effects = [term.effects() for term in terms]
        return cls(terms, spans, effects, norms, *unit, *about, len(values))

    def project(self, variables: list[int]) -> "Projection":
        """Takes the variables' columns in order, and skips those that earlier ones determine."""
        wanted = [column for j in variables for column in self.spans[j].tolist()]
        columns, factor = summary.independent(Job(), np.asfortranarray(self.gram.T), wanted)
        return Projection(self, columns, factor, _solve(factor, self.cross[columns]))


def _products(
    terms: list[Term], width: int, values: np.ndarray, fit: Fit
) -> tuple[np.ndarray, np.ndarray, Spread]:
    """The columns' inner products with each other, and with the draws as (draw, column).

    The posterior mean is a last column.
    """
    spread = Spread(fit.n_draws)
    gram, cross = np.zeros((width + 1, width + 1)), np.zeros((fit.n_draws, width + 1))
    for rows, block in fit.blocks(width):
        draws, mean = spread.add(rows, block)
        basis = summary.basis(terms, values, rows.start, rows.stop, mean)
        gram += basis @ basis.T
        cross += draws @ basis.T
    return gram, cross, spread


def _solve(factor: np.ndarray, right: np.ndarray, transposed: bool = False) -> np.ndarray:
    """The inverse of a lower triangle, or of its transpose, times a matrix that is used up."""
    if not right.size:
        return right
    return dtrsm(1.0, factor.T, right.T, side=1, trans_a=transposed, overwrite_b=True).T


@dataclass(frozen=True)
class Projection:
    """The draws' coordinates ``scores`` (column, draw) in an orthonormal basis of ``columns``."""

    design: Design
    columns: np.ndarray
    factor: np.ndarray
    scores: np.ndarray

    def r2(self) -> np.ndarray:
        return share(np.einsum("ij,ij->j", self.scores, self.scores), self.design.totals)

    def combined(self, weights: np.ndarray) -> np.ndarray:
        """(draw, sum) of the coefficients, with weights as (column of the basis, sum)."""
        scaled = weights[self.columns] / self.design.norms[self.columns, None]
        return (_solve(self.factor, scaled).T @ self.scores).T

    def coefficients(self) -> np.ndarray:
        """(draw, column of the whole basis), 0 for the columns that were left out."""
        coefficients = np.zeros(self.design.cross.shape)
        coefficients[self.columns] = _solve(self.factor, self.scores.copy(), transposed=True)
        return coefficients.T / self.design.norms


def _spans(terms: list[Term]) -> list[np.ndarray]:
    ends = list(accumulate((term.width for term in terms), initial=0))
    if ends[-1] > MOST_COLUMNS:
        widest = max(terms, key=lambda term: term.width)
        raise ValueError(
            f"a summary has at most {MOST_COLUMNS:,} coefficients, but X needs {ends[-1]:,}, of "
            f"which {widest.width:,} for column {widest.name!r}: choose columns with variables"
        )
    return [np.arange(start, end) for start, end in pairwise(ends)]
