"""Fitting Gaussian and t copulas: Fisher scoring for the matrix, inside a search over df."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covary._core.copula import best_correlation, climb
from covary.copulas._base import Copula
from covary.copulas._censored import Batch
from covary.copulas._elliptical import (
    EllipticalCopula,
    GaussianCopula,
    StudentCopula,
    correlation_for,
    joint_log_density,
)
from covary.copulas._fitters import Fitter, rough_correlation, slopes
from covary.copulas._laws import Law, Normal, Student
from covary.copulas._matrices import is_definite
from covary.copulas._nearest import nearest_valid
from covary.copulas._numerics import distinct
from covary.copulas._polychoric import Polychoric
from covary.copulas._structures import STRUCTURES, Structure, Unstructured

LEAST_DF, MOST_DF = 0.01, 1e9
_AS_GOOD_AS_NORMAL = 500
_MAX_STEPS = 500
_NORMAL = Normal()

# From a correlation matrix to the mean log density and the weighted scatter matrix.
Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray]]
Distinct = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class EllipticalFitter(Fitter):
    """``df`` is infinite for the Gaussian copula, and None where it is to be estimated."""

    structure: str
    df: float | None

    def size(self, dim: int) -> int:
        return STRUCTURES[self.structure](dim).size + (self.df is None)

    def maximise(self, u: np.ndarray) -> tuple[Copula, float]:
        search = self._search_pair if u.shape[1] == 2 else self._search_matrix
        values, df, level, least_eigenvalue = search(u)
        if least_eigenvalue < 1e-12:
            raise ValueError(
                "the likelihood has no maximum, as some columns of data are perfectly dependent "
                "in all or most rows"
            )
        return self._copula(values, u.shape[1], df), level

    def _search_pair(self, u: np.ndarray) -> tuple[np.ndarray, float, float, float]:
        r = rough_correlation(u)

        def profile(df: float) -> float:
            nonlocal r
            r, level = best_correlation(_law(df).compiled, u, r)
            return level

        level = profile(df := self.df or _best_df(profile))
        return np.array([r]), df, level, 1 - abs(r)

    def _search_matrix(self, u: np.ndarray) -> tuple[np.ndarray, float, float, float]:
        structure, cells = STRUCTURES[self.structure](u.shape[1]), distinct(u)
        if self.structure == "unstructured" and len(u) <= u.shape[1]:
            raise ValueError(
                f"data has {len(u)} rows, but an unstructured matrix needs more than its "
                f"{u.shape[1]} columns; choose another structure"
            )
        values = structure.pool(np.corrcoef(u, rowvar=False)[structure.pairs])
        while not is_definite(structure.matrix(values)):
            values = 0.9 * values

        def profile(df: float) -> float:
            nonlocal values
            law = _law(df)
            values, level = _score(structure, _likelihood(law, *_points(law, cells)), values)
            return level

        level = len(u) * profile(df := self.df or _best_df(profile))
        return values, df, level, np.linalg.eigvalsh(structure.matrix(values))[0]

    def maximise_pairs(self, u: np.ndarray, pairs: list[Batch]) -> Copula:
        structure = STRUCTURES[self.structure](u.shape[1])
        angles = np.arctanh(0.99 * np.corrcoef(u, rowvar=False)[structure.pairs])
        parts = np.split(angles, np.cumsum([batch.n_pairs for batch in pairs[:-1]], dtype=int))

        def profile(df: float) -> float:
            total = 0.0
            for batch, own in zip(pairs, parts, strict=True):
                own[:], level = Polychoric(_law(df), batch).maximise(own)
                total += level
            return total

        profile(df := self.df or _best_df(profile))
        return self._copula(_valid(structure, structure.pool(np.tanh(angles))), u.shape[1], df)

    def pair_parameters(self, dim: int) -> np.ndarray:
        own = np.arange(Unstructured(dim).size)
        return np.column_stack([own, np.full(len(own), len(own))])[:, : self.size(2)]

    def pooled(self, copula: Copula, changes: np.ndarray) -> np.ndarray:
        assert isinstance(copula, EllipticalCopula)
        pairs = copula._matrix[copula._structure.pairs]
        own, shared = np.split(changes, [len(pairs)], axis=1)
        return np.hstack([copula._structure.pool_changes(pairs, own), shared])

    def invert(self, u: np.ndarray, measure: str, pairs: np.ndarray) -> Copula:
        if measure == "rho" and self.df is None:
            raise ValueError("the t copula's rho depends on df: give df, or choose another method")
        structure = STRUCTURES[self.structure](u.shape[1])
        values = _valid(structure, structure.pool(self.correlations(measure, pairs)))
        if self.df is not None:
            return self._copula(values, u.shape[1], self.df)
        cells, matrix = distinct(u), structure.matrix(values)
        df = _best_df(lambda df: _likelihood(_law(df), *_points(_law(df), cells))(matrix)[0])
        return self._copula(values, u.shape[1], df)

    def correlations(self, measure: str, pairs: np.ndarray) -> np.ndarray:
        return correlation_for(_law(self.df or math.inf), measure, pairs)

    def _copula(self, values: np.ndarray, dim: int, df: float) -> Copula:
        shared = {"dim": dim, "names": None, "structure": self.structure, "coefficients": values}
        if df == math.inf:
            return GaussianCopula._of(**shared)
        return StudentCopula._of(**shared, df=float(df))

    def inversion_changes(
        self, copula: Copula, measure: str, pairs: np.ndarray, changes: np.ndarray
    ) -> np.ndarray:
        above, below = (self.correlations(measure, pairs + s) for s in (1e-6, -1e-6))
        structure = STRUCTURES[self.structure](copula.dim)
        return structure.pool_changes((above + below) / 2, changes * (above - below) / 2e-6)

    def steps(self, copula: Copula, u: np.ndarray) -> np.ndarray:
        assert isinstance(copula, EllipticalCopula)
        room = np.linalg.eigvalsh(copula._matrix)[0]
        steps, df = np.full(self.size(copula.dim), 1e-3 * room), copula._law.df
        if self.df is None:
            steps[-1] = 1e-2 * df if 1.01 * LEAST_DF < df < _AS_GOOD_AS_NORMAL else 0
        return steps

    def scores(self, copula: Copula, u: np.ndarray, steps: np.ndarray) -> np.ndarray:
        if self.structure != "unstructured":
            return super().scores(copula, u, steps)
        precision, y, (i, j) = _whitened(copula, u)
        rest = super().scores(copula, u, _only_df(steps, len(i)))
        return np.hstack([(y[i] * y[j]).T - precision[i, j], rest])

    def hessian(self, copula: Copula, u: np.ndarray, steps: np.ndarray) -> np.ndarray:
        if self.structure != "unstructured":
            return super().hessian(copula, u, steps)
        assert isinstance(copula, EllipticalCopula)
        precision, y, (i, j) = _whitened(copula, u)
        products, excess = y[i] * y[j], y @ y.T / len(u) - precision / 2
        block = 2 / (copula._law.df + copula.dim) * (products @ products.T) / len(u)
        for a, b in ((precision, excess), (excess, precision)):
            block -= a[np.ix_(i, i)] * b[np.ix_(j, j)] + a[np.ix_(i, j)] * b[np.ix_(j, i)]
        rest, size = _only_df(steps, len(i)), int(np.count_nonzero(steps))
        edge = slopes(lambda moved: self.scores(moved, u, steps).mean(0), copula, rest, size)
        return np.hstack([np.vstack([block, edge[: len(i)].T]), edge])


def _only_df(steps: np.ndarray, n_pairs: int) -> np.ndarray:
    return np.where(np.arange(len(steps)) < n_pairs, 0, steps)


def _whitened(copula: Copula, u: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple]:
    """The precision P, each point's Px times the root of its weight, and the pairs."""
    assert isinstance(copula, EllipticalCopula)
    law, matrix = copula._law, copula._matrix
    x, log_scale = law.quantile(u.T).scaled()
    precision = np.linalg.inv(matrix)
    return precision, precision @ _weighted(law, matrix, x, log_scale)[1], copula._structure.pairs


def _weighted(
    law: Law, matrix: np.ndarray, x: np.ndarray, log_scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's joint log density, and the point times the root of its weight."""
    joint, log_square = joint_log_density(law, matrix, x, log_scale)
    return joint, x * np.exp(law.log_weight(log_square, len(x)) / 2 + log_scale)


def _law(df: float) -> Law:
    return Student(df) if df < math.inf else _NORMAL


def _points(law: Law, cells: Distinct) -> tuple[np.ndarray, np.ndarray, float]:
    """The scores as `Scores.scaled` gives them, and the margins' mean log density."""
    values, positions, counts = cells
    scores, n = law.quantile(values), positions.shape[1]
    margins = counts @ law.log_density(2 * scores.log_size, 1) / n
    if scores.log_size.max() < 100:
        x, log_scale = scores.over(0).take(positions), np.zeros(n)
    else:
        x, log_scale = scores.at(positions).scaled()
    return x, log_scale, margins


def _likelihood(law: Law, x: np.ndarray, log_scale: np.ndarray, margins: float) -> Likelihood:
    n = len(log_scale)

    def by_row(matrix: np.ndarray) -> tuple[float, np.ndarray]:
        joint, weighted = _weighted(law, matrix, x, log_scale)
        return joint.mean() - margins, weighted @ weighted.T / n

    if isinstance(law, Student):
        return by_row
    scatter = x @ x.T / n

    def by_scatter(matrix: np.ndarray) -> tuple[float, np.ndarray]:
        square = np.trace(np.linalg.solve(matrix, scatter))
        joint = law.log_density(np.log(square), len(x)) - np.linalg.slogdet(matrix)[1] / 2
        return joint - margins, scatter

    return by_scatter


def _best_df(height: Callable[[float], float]) -> float:
    """Searches on a scale that is close to 1/df for large df, and to log df for small."""
    low, high = math.log1p(8 / MOST_DF), math.log1p(8 / LEAST_DF)
    return 8 / math.expm1(climb(lambda x: height(8 / math.expm1(x)), 0.9, low, high, 0.3)[0])


def _score(
    structure: Structure, likelihood: Likelihood, values: np.ndarray
) -> tuple[np.ndarray, float]:
    """The best parameters and their mean log density. A parabola corrects each step's length."""

    def at(trial: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        matrix = structure.matrix(trial)
        level, scatter = likelihood(matrix) if is_definite(matrix) else (-np.inf, matrix)
        return level, scatter, trial

    level, scatter, values = at(values)
    length = 1.0
    for _ in range(_MAX_STEPS):
        matrix = structure.matrix(values)
        try:
            step = structure.scoring_step(values, scatter - matrix)
        except np.linalg.LinAlgError:
            break
        precision = np.linalg.inv(matrix)
        direction = structure.change(values, step)
        slope = ((precision @ (scatter - matrix) @ precision) * direction).sum() / 2
        if not slope > 1e-13:
            break
        while not (found := at(values + length * step))[0] > level and length * slope > 1e-15:
            length /= 2
        if not found[0] > level:
            break
        shortfall = 1 - (found[0] - level) / (length * slope)
        length = min(max(length / max(2 * shortfall, 0.5), 0.3), 8)
        level, scatter, values = found
    return values, level


def _valid(structure: Structure, values: np.ndarray) -> np.ndarray:
    """Pairwise estimates need not fit together; these are the nearest that do."""
    matrix = structure.matrix(values)
    if (least := np.linalg.eigvalsh(matrix)[0]) > 1e-8:
        return values
    if isinstance(structure, Unstructured):
        return nearest_valid(matrix, 1e-6)[structure.pairs]
    return values * (1 - 1e-6) / (1 - least)
