"""What every copula shares: checks, shapes, conditioning and rotation."""

import itertools
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from covary import _checks, _saving, _tables
from covary._core.copula import are_ready
from covary._input import like
from covary._run import RandomState
from covary.copulas import _plots, _points
from covary.copulas._numerics import BLOCK_CELLS, in_blocks, interior, quiet

_TURNS = {90: [True, False], 270: [False, True]}
_MAX_FLIPS_IN_CDF = 16

Rotation = int | Sequence[bool]


class TailDependence(NamedTuple):
    """The limiting chance that one variable is extreme, given that another is as extreme."""

    lower: Any
    upper: Any


class Copula(ABC):
    """A distribution with uniform margins.

    Points are a table with a column for each variable, or a vector for one point. A measure of
    dependence is a number for two variables, and a labelled matrix of all pairs for more.

    Attributes:
        dim: The number of variables.
        names: Their names, or None. With names, tables are matched by them and draws are frames.
    """

    title: str
    dim: int
    names: list[str] | None

    def __init__(self, dim: int, names: Sequence[str] | None) -> None:
        dim = _checks.integer("dim", dim, 2, _points.MAX_DIM)
        vars(self).update(dim=dim, names=_points.checked_names(names, dim))

    def _check_saved(self) -> None:
        _points.checked_names(self.names, _checks.integer("dim", self.dim, 2, _points.MAX_DIM))

    @property
    def parameters(self) -> pd.Series:
        return pd.Series(self._values.astype(float), _tables.labels(self._labels), copy=False)

    def logpdf(self, u: Any) -> Any:
        """The log density. A coordinate of 0 or 1 counts as the nearest number inside."""
        return self._apply("logpdf", u, "u")

    def pdf(self, u: Any) -> Any:
        """The density."""
        return self._apply("pdf", u, "u")

    def cdf(self, u: Any) -> Any:
        """The chance that every variable is at most its coordinate."""
        return self._apply("cdf", u, "u")

    def rosenblatt(self, u: Any) -> Any:
        """Each variable's CDF given those before it: this makes draws independent uniforms."""
        return self._apply("rosenblatt", u, "u")

    def inverse_rosenblatt(self, w: Any) -> Any:
        """Turns independent uniforms, quasi-random ones too, into draws from the copula."""
        return self._apply("inverse_rosenblatt", w, "w")

    @quiet
    def sample(self, n: int, random_state: RandomState = None, *, given: Any = None) -> Any:
        """``n`` draws, as rows.

        Args:
            n: The number of draws.
            random_state: A seed or a numpy generator.
            given: Values to condition on, by column name or position: ``{0: 0.9}``. Each is a
                number, or a vector with one for each draw.
        """
        n, rng = _checks.integer("n", n, 0, 2**62), _points.generator(random_state)
        _checks.fits_in_memory("the draws", n, self.dim)
        known = {} if given is None else _points.read_given(given, self.names, self.dim, n)
        draws = self._sample_given(rng, n, known) if known else self._draws(rng, n)
        return _points.labelled(draws, self.names)

    def tau(self) -> Any:
        """Kendall's tau."""
        return self._by_pair(self._tau())

    @quiet
    def rho(self) -> Any:
        """Spearman's rho."""
        return self._by_pair(self._rho())

    @quiet
    def tail_dependence(self) -> TailDependence:
        """The lower and upper coefficients of tail dependence."""
        lower, upper, _ = self._tails()
        return TailDependence(self._by_pair(lower), self._by_pair(upper))

    def rotated(self, rotation: Rotation = 180) -> "Copula":
        """The copula with some variables reversed, from u to 1 − u.

        Args:
            rotation: 180 reverses all, which gives the survival copula. For two variables, 90
                reverses the first and 270 the second. Or give True or False for each variable.
        """
        flip = flips_of(rotation, self.dim)
        return RotatedCopula(self, flip) if any(flip) else self

    def plot(self, ax: Any = None, columns: tuple[int, int] = (0, 1)) -> Any:
        """Draws of two variables, as a scatter plot."""
        pair = [_checks.integer("columns", j, 0, self.dim - 1) for j in columns]
        names = _points.names_or_default(self.names, self.dim)
        draws = np.asarray(self.sample(2000, 0))[:, pair]
        return _plots.scatter(ax, draws, [names[j] for j in pair], f"{self.title} copula")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the copula to a file that ``covary.load`` reads."""
        _saving.save(self, path)

    def __repr__(self) -> str:
        shown = [f"{k} = {v:.6g}" for k, v in zip(self._labels, self._values, strict=True)]
        listed = shown if len(shown) <= 7 else [*shown[:3], "...", shown[-1]]
        return ", ".join([f"{self.title} copula of {self.dim} variables", *listed])

    # What a family supplies. Points are (row, column) arrays strictly inside the unit cube.

    @property
    def _values(self) -> np.ndarray:
        return np.empty(0)

    @property
    def _labels(self) -> list[str]:
        return []

    def _with(self, values: np.ndarray) -> Self:
        """A copy with other parameters, which are not checked."""
        return self

    @abstractmethod
    def _logpdf(self, u: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _cdf(self, u: np.ndarray) -> np.ndarray: ...

    def _rough_cdf(self, u: np.ndarray) -> np.ndarray:
        """The CDF to about three decimals, where more would be slow."""
        return self._cdf(u)

    @abstractmethod
    def _rosenblatt(self, u: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _extend(self, known: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Whole points: the leading coordinates, then the rest at conditional quantiles ``w``."""

    def _sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return self._inverse_rosenblatt(interior(rng.random((self.dim, n))).T)

    def _reordered(self, order: list[int]) -> "Copula":
        """The copula of some variables in some order; as written, for an exchangeable one."""
        return self._changed(dim=len(order), names=None)

    @abstractmethod
    def _tau(self) -> Any:
        """A matrix, or a number that holds for all pairs."""

    @abstractmethod
    def _rho(self) -> Any: ...

    @abstractmethod
    def _tails(self) -> tuple[Any, Any, Any]:
        """Lower, upper, and with the row's variable high and the column's low."""

    def _flipped_cdf(self, u: np.ndarray, flip: list[bool], rough: bool) -> np.ndarray:
        """The CDF with some variables reversed, by inclusion and exclusion."""
        flipped = np.flatnonzero(flip)
        if len(flipped) > _MAX_FLIPS_IN_CDF:
            raise ValueError(f"the CDF allows at most {_MAX_FLIPS_IN_CDF} reversed variables")
        total, corner = np.zeros(len(u)), u.copy(order="F")
        for chosen in itertools.product([False, True], repeat=len(flipped)):
            corner[:, flipped] = interior(np.where(chosen, 1 - u[:, flipped], 1.0))
            total += (-1) ** sum(chosen) * self._cdf(corner)
        return np.clip(total, 0, u.min(axis=1))

    # What follows from that.

    @classmethod
    def _of(cls, **attributes: Any) -> Self:
        """A copula with these attributes, which are not checked."""
        made = object.__new__(cls)
        vars(made).update(attributes)
        return made

    def _changed(self, **attributes: Any) -> Self:
        return self._of(**vars(self) | attributes)

    def _closed_cdf(self, u: np.ndarray) -> np.ndarray:
        lowest = u.min(axis=1)
        on_edge = (u < 1).sum(axis=1) < 2
        return np.where(on_edge, lowest, np.minimum(self._cdf(interior(u)), lowest))

    def _draws(self, rng: np.random.Generator, n: int) -> np.ndarray:
        draws, size = np.empty((n, self.dim), order="F"), max(BLOCK_CELLS // self.dim, 256)
        for start in range(0, n, size):
            draws[start : start + size] = interior(self._sample(rng, min(size, n - start)))
        return draws

    def _sample_given(
        self, rng: np.random.Generator, n: int, known: dict[int, np.ndarray]
    ) -> np.ndarray:
        count, order = len(known), [*known, *(j for j in range(self.dim) if j not in known)]
        rows = np.column_stack([*known.values(), rng.random((n, self.dim - count))])
        _points.check_unit(rows[:, :count], "given")
        reordered = self._reordered(order)
        draws = in_blocks(lambda w: reordered._extend(w[:, :count], w[:, count:]), interior(rows))
        draws = interior(draws)
        draws[:, :count] = rows[:, :count]
        return draws[:, np.argsort(order)]

    def _read(self, u: Any, name: str) -> tuple[np.ndarray, bool]:
        if are_ready(u, self.dim):
            return u, False
        if _points.is_plain_point(u) and are_ready(rows := np.array(u, ndmin=2), self.dim):
            return rows, True
        rows, single = _points.read_points(u, name, self.dim, self.names)
        _points.check_unit(rows, name)
        return rows, single

    @quiet
    def _evaluate(self, name: str, rows: np.ndarray) -> np.ndarray:
        """The public method of this name, at points of the closed cube."""
        function = _METHODS[name]
        if not len(rows):
            return np.empty(rows.shape if name.endswith("rosenblatt") else 0)
        return in_blocks(lambda some: function(self, some), rows)

    def _apply(self, method: str, u: Any, name: str) -> Any:
        """A public method, at its argument ``name`` as the user gave it."""
        rows, single = self._read(u, name)
        values = self._evaluate(method, rows)
        if values.ndim == 1:
            return float(values[0]) if single else values
        return values[0] if single else values if rows is u else like(u, values, self.names)

    def _inverse_rosenblatt(self, w: np.ndarray) -> np.ndarray:
        return self._extend(w[:, :1], w[:, 1:])

    def _by_pair(self, measure: Any) -> Any:
        if self.dim == 2 and isinstance(measure, float):
            return float(measure)
        matrix = np.where(np.eye(self.dim), 1.0, measure)
        names = _points.names_or_default(self.names, self.dim)
        return float(matrix[0, 1]) if self.dim == 2 else pd.DataFrame(matrix, names, names)


_METHODS: dict[str, Callable[[Copula, np.ndarray], np.ndarray]] = {
    "logpdf": lambda copula, u: copula._logpdf(interior(u)),
    "pdf": lambda copula, u: np.exp(copula._logpdf(interior(u))),
    "cdf": lambda copula, u: copula._closed_cdf(u),
    "rosenblatt": lambda copula, u: copula._rosenblatt(interior(u)).clip(0, 1),
    "inverse_rosenblatt": lambda copula, w: copula._inverse_rosenblatt(interior(w)).clip(0, 1),
}


def flips_of(rotation: Rotation, dim: int) -> list[bool]:
    """Whether a rotation reverses each variable."""
    if type(rotation) is int and not rotation:
        return [False] * dim
    if np.ndim(rotation) == 1:
        flip = [_checks.flag("each item of rotation", item) for item in np.asarray(rotation)]
    elif (degrees := _checks.integer("rotation", rotation, 0, 270)) in _TURNS:
        flip = _TURNS[degrees]
    else:
        flip = [_checks.choice("rotation", degrees, (0, 90, 180, 270)) == 180] * dim
    if len(flip) != dim:
        raise ValueError(f"rotation {rotation!r} is for {len(flip)} variables, but there are {dim}")
    return list(flip)


def reflect(u: np.ndarray, flip: Sequence[bool]) -> np.ndarray:
    return interior(np.where(flip, 1 - u, u)) if any(flip) else u


class RotatedCopula(Copula):
    """A copula with some variables reversed. `Copula.rotated` makes one.

    Attributes:
        base: The copula before rotation.
        flip: Whether each variable is reversed.
    """

    base: Copula
    flip: list[bool]

    def __init__(self, base: Copula, rotation: Rotation = 180) -> None:
        super().__init__(base.dim, base.names)
        self.base, self.flip = base, flips_of(rotation, base.dim)

    def _check_saved(self) -> None:
        super()._check_saved()
        if not self.dim == self.base.dim == len(self.flip):
            raise ValueError("the parts of a rotated copula differ in dim")

    @property
    def title(self) -> str:  # type: ignore[override]
        if self.dim == 2 and not all(self.flip):
            return f"{self.base.title} {90 * self.flip[0] + 270 * self.flip[1]}°"
        return f"{self.base.title} {'180°' if all(self.flip) else 'rotated'}"

    def rotated(self, rotation: Rotation = 180) -> Copula:
        return self.base.rotated(np.not_equal(self.flip, flips_of(rotation, self.dim)).tolist())

    @property
    def _values(self) -> np.ndarray:
        return self.base._values

    @property
    def _labels(self) -> list[str]:
        return self.base._labels

    @property
    def _signs(self) -> np.ndarray:
        return np.where(np.equal.outer(self.flip, self.flip), 1.0, -1.0)

    def _with(self, values: np.ndarray) -> Self:
        return self._changed(base=self.base._with(values))

    def _logpdf(self, u: np.ndarray) -> np.ndarray:
        return self.base._logpdf(reflect(u, self.flip))

    def _cdf(self, u: np.ndarray) -> np.ndarray:
        return self.base._flipped_cdf(u, self.flip, rough=False)

    def _rough_cdf(self, u: np.ndarray) -> np.ndarray:
        return self.base._flipped_cdf(u, self.flip, rough=True)

    def _rosenblatt(self, u: np.ndarray) -> np.ndarray:
        return reflect(self.base._rosenblatt(reflect(u, self.flip)), self.flip)

    def _extend(self, known: np.ndarray, w: np.ndarray) -> np.ndarray:
        both, count = reflect(np.hstack([known, w]), self.flip), known.shape[1]
        return reflect(self.base._extend(both[:, :count], both[:, count:]), self.flip)

    def _sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return reflect(self.base._sample(rng, n), self.flip)

    def _reordered(self, order: list[int]) -> Copula:
        return self.base._reordered(order).rotated([self.flip[j] for j in order])

    def _tau(self) -> Any:
        return self.base._tau() * self._signs

    def _rho(self) -> Any:
        return self.base._rho() * self._signs

    def _tails(self) -> tuple[Any, Any, Any]:
        lower, upper, high_low = self.base._tails()
        corners, flip = [lower, np.transpose(high_low), high_low, upper], np.array(self.flip)

        def corner(row_high: bool, column_high: bool) -> np.ndarray:
            return np.choose(2 * (flip ^ row_high)[:, None] + (flip ^ column_high), corners)

        return corner(False, False), corner(True, True), corner(True, False)


def unrotated(copula: Copula, u: np.ndarray) -> tuple[Copula, np.ndarray]:
    """A copula and its data, both turned back."""
    if isinstance(copula, RotatedCopula):
        return copula.base, reflect(u, copula.flip)
    return copula, u


class IndependenceCopula(Copula):
    """The copula of independent variables."""

    title = "Independence"

    def __init__(self, dim: int = 2, *, names: Sequence[str] | None = None) -> None:
        super().__init__(dim, names)

    def _logpdf(self, u: np.ndarray) -> np.ndarray:
        return np.zeros(len(u))

    def _cdf(self, u: np.ndarray) -> np.ndarray:
        return u.prod(axis=1)

    def _flipped_cdf(self, u: np.ndarray, flip: list[bool], rough: bool) -> np.ndarray:
        return self._cdf(u)

    def _rosenblatt(self, u: np.ndarray) -> np.ndarray:
        return u

    def _extend(self, known: np.ndarray, w: np.ndarray) -> np.ndarray:
        return np.hstack([known, w])

    def _tau(self) -> Any:
        return 0.0

    def _rho(self) -> Any:
        return 0.0

    def _tails(self) -> tuple[Any, Any, Any]:
        return 0.0, 0.0, 0.0
