"""The Gaussian and t copulas."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import linalg, optimize

from covary import _checks
from covary._core import copula as kernel
from covary._input import read_vector
from covary._input.columns import is_vector
from covary._saving import expect
from covary.copulas import _orthant, _points
from covary.copulas._base import Copula
from covary.copulas._compiled import CompiledCopula
from covary.copulas._laws import Law, Normal, Student, vectors
from covary.copulas._matrices import check_correlation, read_symmetric
from covary.copulas._numerics import quiet
from covary.copulas._structures import STRUCTURES, Structure, Unstructured


class EllipticalCopula(CompiledCopula):
    """The copula of a normal or t vector.

    Args:
        correlation: A correlation matrix, or the parameters of ``structure``. This is the
            correlation of the latent vector, and not Pearson's r of the data.
        dim: The number of variables, if ``correlation`` does not show it; by default 2.
        structure: "exchangeable" (one number for all pairs; the default for a number), "ar1" (one
            number, raised to the lag), "toeplitz" (one for each lag) or "unstructured" (one for
            each of the pairs (0, 1), (0, 2), …, (1, 2), …; the default otherwise).
        names: The variables' names; by default those of a labelled matrix.
    """

    structure: str
    coefficients: np.ndarray

    def __init__(
        self,
        correlation: Any,
        dim: int | None = None,
        structure: str | None = None,
        *,
        names: Sequence[str] | None = None,
    ) -> None:
        if np.isscalar(correlation) or getattr(correlation, "ndim", None) == 0:
            correlation = np.ravel(correlation)
        if not is_vector(correlation):
            matrix, found = read_symmetric(correlation, "correlation")
            check_correlation(matrix, "correlation")
            _checks.choice("structure, for a matrix,", structure, (None, "unstructured"))
            correlation, structure = matrix[np.triu_indices(len(matrix), 1)], "unstructured"
            names = found if names is None else names
        values = read_vector(correlation, "correlation")
        default = "exchangeable" if len(values) == 1 else "unstructured"
        self.structure = _checks.choice("structure", structure or default, STRUCTURES)
        implied = {"toeplitz": len(values) + 1, "unstructured": int(np.sqrt(2 * len(values))) + 1}
        super().__init__(implied.get(self.structure, 2) if dim is None else dim, names)
        if len(values) != (count := self._structure.size):
            raise ValueError(
                f"correlation has {len(values)} values, but the {self.structure} structure of "
                f"{self.dim} variables takes {count}"
            )
        self.coefficients = values.copy()
        check_correlation(self._matrix, "correlation")

    def _check_saved(self) -> None:
        super()._check_saved()
        _checks.choice("structure", self.structure, STRUCTURES)
        expect.numbers("coefficients", self.coefficients, [self._structure.size], -1, 1)
        expect.covariances("the correlation", self._matrix, (self.dim, self.dim))

    @classmethod
    def from_tau(cls, tau: Any, *args: Any, **options: Any) -> Self:
        """The copula with this Kendall's tau, given as ``correlation`` would be."""
        return cls(np.sin(np.pi / 2 * _checked_measure("tau", tau)), *args, **options)

    @classmethod
    @quiet
    def from_rho(cls, rho: Any, *args: Any, **options: Any) -> Self:
        """The copula with this Spearman's rho, given as ``correlation`` would be."""
        values = _checked_measure("rho", rho)
        law = cls(0.0, **{key: options[key] for key in options.keys() & {"df"}})._law
        return cls(0 * values + correlation_for(law, "rho", np.asarray(values)), *args, **options)

    @property
    def correlation(self) -> Any:
        """The correlation matrix; a frame if the variables have names."""
        matrix = _points.labelled(self._matrix, self.names)
        return matrix if self.names is None else matrix.set_axis(self.names)

    @property
    @abstractmethod
    def _law(self) -> Law: ...

    @property
    def _structure(self) -> Structure:
        return STRUCTURES[self.structure](self.dim)

    @property
    def _matrix(self) -> np.ndarray:
        return self._structure.matrix(self.coefficients)

    @property
    def _factor(self) -> np.ndarray:
        return np.linalg.cholesky(self._matrix)

    @property
    def _values(self) -> np.ndarray:
        return self.coefficients

    @property
    def _labels(self) -> list[str]:
        return self._structure.labels(_points.names_or_default(self.names, self.dim))

    def _with(self, values: np.ndarray) -> Self:
        return self._changed(coefficients=values.copy())

    def _prepare(self) -> kernel.Elliptical:
        return kernel.Elliptical(self._law.compiled, self._factor, self.coefficients)

    def _evaluate(self, name: str, rows: np.ndarray, n_known: int = 1) -> np.ndarray:
        if name == "cdf" and self.dim > 2:
            return Copula._evaluate(self, name, rows)
        return super()._evaluate(name, rows, n_known)

    def _cdf(self, u: np.ndarray, n_points: int = _orthant.FINE_POINTS) -> np.ndarray:
        if self.dim == 2:
            return super()._cdf(u)
        return _orthant.below(self._law, self._matrix, u, n_points)

    def _rough_cdf(self, u: np.ndarray) -> np.ndarray:
        return self._cdf(u, _orthant.ROUGH_POINTS)

    def _flipped_cdf(self, u: np.ndarray, flip: list[bool], rough: bool) -> np.ndarray:
        flipped = self._unstructured(np.where(np.equal.outer(flip, flip), 1, -1) * self._matrix)
        return flipped._rough_cdf(u) if rough else flipped._cdf(u)

    def _reordered(self, order: list[int]) -> Copula:
        return self._unstructured(self._matrix[np.ix_(order, order)])

    def _unstructured(self, matrix: np.ndarray) -> Self:
        pairs = matrix[Unstructured(len(matrix)).pairs]
        return self._changed(
            dim=len(matrix), names=None, structure="unstructured", coefficients=pairs
        )

    def _tau(self) -> Any:
        return 2 / np.pi * np.arcsin(self._matrix)

    def _rho(self) -> Any:
        return self._law.rho(self._matrix)

    def _tails(self) -> tuple[Any, Any, Any]:
        same = self._law.tail(self._matrix)
        return same, same, self._law.tail(-self._matrix)


class GaussianCopula(EllipticalCopula):
    """The copula of a normal vector, with no tail dependence. See `EllipticalCopula`."""

    title = "Gaussian"

    @property
    def _law(self) -> Law:
        return Normal()

    def _sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return kernel.normal_cdf(vectors(self._law, rng, n, np.zeros(self.dim), self._factor))


class StudentCopula(EllipticalCopula):
    """The copula of a t vector, with dependence in both tails. See `EllipticalCopula`.

    Args:
        df: The degrees of freedom: any positive number. Fewer give stronger tail dependence.
    """

    df: float
    title = "t"

    def __init__(
        self,
        correlation: Any,
        dim: int | None = None,
        structure: str | None = None,
        *,
        df: float = 4.0,
        names: Sequence[str] | None = None,
    ) -> None:
        super().__init__(correlation, dim, structure, names=names)
        self.df = _checks.number("df", df, 0)

    def _check_saved(self) -> None:
        super()._check_saved()
        _checks.number("df", self.df, 0)

    @property
    def _law(self) -> Law:
        return Student(self.df) if self.df < 1e20 else Normal()

    @property
    def _values(self) -> np.ndarray:
        return np.append(self.coefficients, self.df)

    @property
    def _labels(self) -> list[str]:
        return [*super()._labels, "df"]

    def _with(self, values: np.ndarray) -> Self:
        return self._changed(coefficients=values[:-1].copy(), df=float(values[-1]))

    def _sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        normals = self._factor @ rng.standard_normal((self.dim, n))
        return self._law.cdf(normals, self._law.log_mixing(rng, n)).T


def joint_log_density(
    law: Law, matrix: np.ndarray, x: np.ndarray, log_scale: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At (coordinate, point) x exp(log_scale): the log density, and the log squared distance."""
    factor = np.linalg.cholesky(matrix)
    white = linalg.lapack.dtrtri(factor, lower=True)[0] @ x
    log_square = np.log(np.einsum("ij,ij->j", white, white)) + 2 * log_scale
    return law.log_density(log_square, len(matrix)) - np.log(np.diag(factor)).sum(), log_square


def correlation_for(law: Law, measure: str, values: np.ndarray) -> np.ndarray:
    """The correlations that give these values of "tau" or "rho"."""
    if measure == "tau":
        return np.sin(np.pi / 2 * values)
    if isinstance(law, Normal):
        return 2 * np.sin(np.pi / 6 * values)

    def solve(value: float) -> float:
        if abs(value) >= min(law.rho(1.0), 1):
            return np.sign(value)
        return optimize.brentq(lambda r: law.rho(r) - value, -1, 1, xtol=1e-14)

    return np.vectorize(solve, otypes=[float])(values)


def _checked_measure(name: str, values: Any) -> Any:
    if not (np.abs(np.asarray(values, dtype=float)) <= 1 + 1e-12).all():
        raise ValueError(f"{name} must lie between -1 and 1, not {values!r}")
    return values if hasattr(values, "iloc") else np.asarray(values, dtype=float)[()]
