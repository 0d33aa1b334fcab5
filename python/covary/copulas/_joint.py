"""A joint distribution made of a copula and margins."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from covary import _checks, _saving
from covary._core.copula import normal_quantile
from covary._input import read_numbers
from covary._run import RandomState
from covary._saving import expect
from covary.copulas import _plots, _points
from covary.copulas._base import Copula, RotatedCopula, Rotation
from covary.copulas._cells import Cells
from covary.copulas._elliptical import EllipticalCopula
from covary.copulas._family import Family
from covary.copulas._fit import fit_copula, select_copula, uniforms
from covary.copulas._margins import Margin, fit_margin, per_column
from covary.copulas._numerics import in_blocks, interior, quiet


class JointDistribution:
    """Variables with these margins, which depend on each other through a copula.

    Args:
        copula: The dependence.
        margins: One distribution for all variables, a list, or a dict by name. Each is one of
            scipy's, continuous or discrete, or an `EmpiricalMargin`.
        names: The variables' names; by default the copula's, or else the keys of ``margins``.
    """

    copula: Copula
    names: list[str] | None
    margins: list[Any]

    def __init__(self, copula: Copula, margins: Any, names: Sequence[str] | None = None) -> None:
        if not isinstance(copula, Copula):
            raise TypeError(f"copula must be a Copula, not a {type(copula).__name__}")
        if names is None:
            keyed = isinstance(margins, Mapping) and all(isinstance(key, str) for key in margins)
            names = copula.names or (list(margins) if keyed else None)
        self.copula, self.names = copula, _points.checked_names(names, copula.dim)
        chosen = per_column(margins, self._labels)
        if absent := [name for j, name in enumerate(self._labels) if j not in chosen]:
            raise ValueError(f"margins lacks {absent[0]!r}")
        self.margins = [
            Margin.of(chosen[j], f"the margin of {name!r}").distribution
            for j, name in enumerate(self._labels)
        ]

    def _check_saved(self) -> None:
        expect.that(len(self.margins) == self.copula.dim, "the margins and copula differ in number")
        JointDistribution(self.copula, self.margins, self.names)

    @property
    def _labels(self) -> list[str]:
        return _points.names_or_default(self.names, self.copula.dim)

    @property
    def _margins(self) -> list[Margin]:
        return [Margin(distribution) for distribution in self.margins]

    @quiet
    def logpdf(self, x: Any) -> Any:
        """The log density; along a discrete variable, the log chance."""
        rows, single = _points.read_points(x, "x", self.copula.dim, self.names)
        values = in_blocks(self._logpdf, rows) if len(rows) else np.empty(0)
        return float(values[0]) if single else values

    def pdf(self, x: Any) -> Any:
        """The density; along a discrete variable, the chance."""
        return np.exp(self.logpdf(x))

    def cdf(self, x: Any) -> Any:
        """The chance that every variable is at most its coordinate."""
        rows, single = _points.read_points(x, "x", self.copula.dim, self.names)
        u = np.column_stack([m.cdf(c) for m, c in zip(self._margins, rows.T, strict=True)])
        return self.copula.cdf(u[0] if single else u)

    def sample(self, n: int, random_state: RandomState = None, *, given: Any = None) -> Any:
        """``n`` draws, as rows. ``given`` is as for `Copula.sample`, on the data's scale."""
        n, margins = _checks.integer("n", n, 0, 2**62), self._margins
        _checks.fits_in_memory("the draws", 2, n, len(margins))
        rng = _points.generator(random_state)
        known = {} if given is None else _points.read_given(given, self.names, len(margins), n)
        draws = np.array(self.copula.sample(n, rng, given=self._uniforms_for(known, n, rng)))
        for j, margin in enumerate(margins):
            draws[:, j] = known[j] if j in known else in_blocks(margin.ppf, draws[:, j], 1)
        return _points.labelled(draws, self.names)

    def plot(self, ax: Any = None, columns: tuple[int, int] = (0, 1)) -> Any:
        """Draws of two variables, as a scatter plot."""
        pair = [_checks.integer("columns", j, 0, self.copula.dim - 1) for j in columns]
        draws, title = (
            np.asarray(self.sample(2000, 0)),
            f"Draws with the {self.copula.title} copula",
        )
        return _plots.scatter(ax, draws[:, pair], [self._labels[j] for j in pair], title)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that ``covary.load`` reads. An empirical margin holds its whole sample."""
        _saving.save(self, path)

    def __repr__(self) -> str:
        lines = [f"  {name}: {m}" for name, m in zip(self._labels, self._margins, strict=True)]
        return "\n".join([f"Joint distribution with the {self.copula!r}", *lines[:20]])

    def _logpdf(self, x: np.ndarray) -> np.ndarray:
        margins = self._margins
        own = sum(m.logpdf(column) for m, column in zip(margins, x.T, strict=True))
        low, high = np.stack([m.interval(c) for m, c in zip(margins, x.T, strict=True)], axis=-1)
        discrete = np.array([margin.discrete for margin in margins])
        high[:, ~discrete] = low[:, ~discrete] = (low + high)[:, ~discrete] / 2
        if discrete.any():
            order = np.argsort(discrete, kind="stable").tolist()
            cells = Cells(self.copula._reordered(order), int((~discrete).sum()))
            shared = cells.log_mean_density(low[:, order], high[:, order])
        else:
            shared = self.copula._logpdf(interior(high))
        return np.where(own > -np.inf, own + shared, -np.inf)

    @quiet
    def _uniforms_for(
        self, known: dict[int, np.ndarray], n: int, rng: np.random.Generator
    ) -> dict[int, np.ndarray]:
        """Draws of the uniforms behind given values; a discrete or tied one leaves its own open."""
        margins = self._margins
        for j, values in known.items():
            if (impossible := np.isneginf(margins[j].logpdf(values))).any():
                value = values[impossible.argmax()]
                raise ValueError(f"given[{self._labels[j]!r}] is {value:g}, which cannot occur")
        ends = {j: margins[j].interval(values) for j, values in known.items()}
        is_open = {j: bool(np.any(low < high)) for j, (low, high) in ends.items()}
        order = sorted(known, key=is_open.__getitem__)
        if not n or not any(is_open.values()):
            return {j: ends[j][1] for j in order}
        low, high = np.stack([ends[j] for j in order], axis=-1)
        count = sum(not is_open[j] for j in order)
        # A point among a column's ranges needs some width, to give its row any chance.
        low[:, count:] *= np.where(low == high, 1 - 1e-6, 1)[:, count:]
        rest = [j for j in range(len(margins)) if j not in known]
        drawn = Cells(self.copula._reordered(order + rest), count).sample(rng, low, high)
        return dict(zip(order, drawn.T, strict=True))


def fit_joint(
    data: Any,
    family: str | Family | Copula | None = None,
    margins: Any = "empirical",
    *,
    structure: str | None = None,
    df: float | None = None,
    rotation: Rotation = 0,
) -> JointDistribution:
    """Fits each margin to its column, and a copula to the ranks, so a wrong margin cannot bias it.

    Args:
        data: A table without missing values.
        family: As for `fit_copula`, with ``structure``, ``df`` and ``rotation``. A `Copula` is
            kept as it is, and None chooses a family by AIC.
        margins: One for all columns, a list, or a dict in which absent columns are empirical.
            Each is "empirical", a scipy family to fit (``stats.gamma`` or "gamma"), or a
            distribution to keep (``stats.gamma(2)``).
    """
    table = read_numbers(data, "data")
    names = _points.names_or_default(table.names if table.named else None, len(table.names))
    chosen = per_column(margins, names)
    if isinstance(family, str | Family):
        options: dict[str, Any] = {"structure": structure, "df": df, "rotation": rotation}
        family = _with_room(fit_copula(data, family, std_errors=None, **options).copula, data)
    elif structure or df or np.any(rotation):
        raise ValueError("structure, df and rotation need the name of a family")
    elif family is None:
        family = _with_room(select_copula(data).copula, data)
    elif not isinstance(family, Copula) or family.dim != len(names):
        raise ValueError(f"family must be a name or a copula of {len(names)} variables: {family!r}")
    fitted = {
        name: fit_margin(chosen.get(j, "empirical"), table.values[:, j], f"the margin of {name!r}")
        for j, name in enumerate(names)
    }
    return JointDistribution(family, fitted if table.named else list(fitted.values()))


def _with_room(copula: Copula, data: Any) -> Copula:
    """A copula under which the data is not all but impossible.

    Pairwise estimates that do not fit together are mended to an almost singular matrix, which
    claims an exact relation among the columns. It is shrunk until its least eigenvalue is that of
    the data's own normal scores, or 0.01 if that is less.
    """
    base = copula.base if isinstance(copula, RotatedCopula) else copula
    if not isinstance(base, EllipticalCopula):
        return copula
    if (least := np.linalg.eigvalsh(base._matrix)[0]) > 1e-5:
        return copula
    seen = np.linalg.eigvalsh(np.corrcoef(normal_quantile(uniforms(data)[0].T)))[0]
    values = base._values.copy()
    values[: len(base.coefficients)] *= (1 - max(min(seen, 0.01), least)) / (1 - least)
    return copula._with(values)
