"""Margins: scipy's distributions and empirical ones, behind one set of methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary._input import as_frame, read_ordinal, read_vector, with_columns
from covary._run import RandomState
from covary._saving import expect
from covary.copulas._points import names_or_default
from covary.measures.ranks import POBS_TIES, rank_values


class EmpiricalMargin:
    """The distribution of a sample, which never goes beyond the sample's range.

    Args:
        values: The sample. Missing values are left out.
        discrete: Whether only the sample's own values can occur; by default, if all are whole.
            Otherwise quantiles are interpolated, and the density is the CDF's mean slope over a
            window of Silverman's width.
    """

    values: np.ndarray
    discrete: bool

    def __init__(self, values: Any, discrete: bool | None = None) -> None:
        found = read_vector(values, "values", missing=True)
        self.values = np.sort(found[~np.isnan(found)])
        if not len(self.values):
            raise ValueError("values must hold at least one number")
        whole = bool((self.values % 1 == 0).all()) or self.values[0] == self.values[-1]
        self.discrete = bool(whole) if discrete is None else _checks.flag("discrete", discrete)

    def _check_saved(self) -> None:
        expect.numbers("a margin", self.values, [max(1, self.values.size)])
        expect.that((self.values[1:] >= self.values[:-1]).all(), "a margin is not in order")

    def cdf(self, x: Any) -> Any:
        """The chance of a value at most ``x``."""
        if self.discrete:
            share = np.searchsorted(self.values, x, "right") / len(self.values)
            return np.where(np.isnan(x), np.nan, share)[()]
        return np.interp(x, self.values, np.linspace(0, 1, len(self.values)), left=0)

    def ppf(self, p: Any) -> Any:
        """The quantile at the probability ``p``."""
        n = len(self.values)
        if self.discrete:
            places = np.clip(np.ceil(np.nan_to_num(p) * n) - 1, 0, n - 1).astype(int)
            return np.where(np.isnan(p), np.nan, self.values[places])[()]
        return np.interp(p, np.linspace(0, 1, n), self.values)

    def logpdf(self, x: Any) -> Any:
        """The log density or, for a discrete margin, the log chance."""
        with np.errstate(divide="ignore"):
            if self.discrete:
                return np.log(self.cdf(x) - np.searchsorted(self.values, x) / len(self.values))
            quartiles = np.ptp(self.ppf([0.25, 0.75])) / 1.34
            reach = 1.56 * min(self.values.std(), quartiles or np.inf) * len(self.values) ** -0.2
            chance = self.cdf(np.add(x, reach)) - self.cdf(np.subtract(x, reach))
            return np.log(chance / (2 * reach))

    def _interval(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The uniforms behind ``x``, for a continuous margin: a range if the sample repeats it."""
        n, high = len(self.values), self.cdf(x)
        first, after = (np.searchsorted(self.values, x, side) for side in ("left", "right"))
        tied = after - first > 1
        # The sample's extremes are one in n, where 0 or 1 would put them infinitely far out.
        point = np.clip(high, 0.5 / n, 1 - 0.5 / n)
        return np.where(tied, first / max(1, n - 1), point), np.where(tied, high, point)

    def __repr__(self) -> str:
        return f"empirical({len(self.values):,} values)"


@dataclass(frozen=True)
class Margin:
    """Any accepted distribution of one variable."""

    distribution: Any

    @classmethod
    def of(cls, distribution: Any, name: str) -> "Margin":
        if is_family(distribution):
            if distribution.shapes:
                raise TypeError(
                    f"{name} needs its parameters: {distribution.name}({distribution.shapes})"
                )
            distribution = distribution()
        quantile = getattr(distribution, "ppf", None) or getattr(distribution, "icdf", None)
        if quantile is None or not hasattr(distribution, "cdf"):
            raise TypeError(
                f"{name} must be a distribution, such as scipy.stats.gamma(2) or "
                f"EmpiricalMargin(values), not a {type(distribution).__name__}"
            )
        if np.ndim(median := quantile(0.5)) or np.isnan(median):
            raise ValueError(f"{name} has invalid parameters: {cls(distribution)}")
        return cls(distribution)

    @property
    def discrete(self) -> bool:
        source = self.distribution
        if hasattr(source, "icdf") and hasattr(source, "pmf"):
            return bool(source.pmf(source.icdf(0.5)) > 0)
        return getattr(source, "discrete", hasattr(source, "pmf"))

    def cdf(self, x: np.ndarray) -> np.ndarray:
        if self.discrete and hasattr(self.distribution, "icdf"):
            x = np.floor(x)  # scipy's newer classes interpolate between whole numbers.
        return self.distribution.cdf(x)

    def ppf(self, p: np.ndarray) -> np.ndarray:
        return (getattr(self.distribution, "ppf", None) or self.distribution.icdf)(p)

    def logpdf(self, x: np.ndarray) -> np.ndarray:
        counted = self.discrete and hasattr(self.distribution, "logpmf")
        return self.distribution.logpmf(x) if counted else self.distribution.logpdf(x)

    def interval(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The range of the uniform variable that gives ``x``."""
        if isinstance(self.distribution, EmpiricalMargin) and not self.discrete:
            return self.distribution._interval(x)
        high = self.cdf(x)
        return np.maximum(high - np.exp(self.logpdf(x)), 0) if self.discrete else high, high

    def __str__(self) -> str:
        source = self.distribution
        if not is_family(getattr(source, "dist", None)):
            return str(source)
        named = [f"{key}={np.round(1 * value, 4)}" for key, value in source.kwds.items()]
        listed = [str(np.round(1 * value, 4)) for value in source.args] + named
        return f"{source.dist.name}({', '.join(listed)})"


def is_family(distribution: Any) -> bool:
    """Whether this is one of scipy's distributions before it is given parameters."""
    return hasattr(distribution, "freeze") and hasattr(distribution, "shapes")


def per_column(margins: Any, names: list[str]) -> dict[int, Any]:
    """Margins by position, from one for all columns, a list, or a dict by name or position."""
    if isinstance(margins, Mapping):
        return {_position(key, names): margin for key, margin in margins.items()}
    if not isinstance(margins, list | tuple):
        return dict.fromkeys(range(len(names)), margins)
    if len(margins) != len(names):
        raise ValueError(f"margins has {len(margins)} items, but there are {len(names)} variables")
    return dict(enumerate(margins))


def _position(key: Any, names: list[str]) -> int:
    if isinstance(key, str) or str(key) in names:
        return names.index(_checks.choice("a key of margins", str(key), names))
    return _checks.integer("a key of margins", key, 0, len(names) - 1)


def fit_margin(margin: Any, values: np.ndarray, name: str) -> Any:
    """A margin for a column: "empirical", a scipy family or its name is fitted; others are kept."""
    from scipy import stats

    if isinstance(margin, str):
        if margin == "empirical":
            return EmpiricalMargin(values)
        if not is_family(getattr(stats, margin, None)):
            known = ["empirical", *(key for key, item in vars(stats).items() if is_family(item))]
            hint = _checks.suggest(margin, known)
            raise ValueError(f"{name} is {margin!r}, which scipy.stats does not have{hint}")
        margin = getattr(stats, margin)
    if not is_family(margin):
        return margin
    try:
        discrete = isinstance(margin, stats.rv_discrete)
        return _fit_counts(margin, values) if discrete else _fit_measurements(margin, values)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"{name} cannot be fitted as {margin.name}: {error}") from error


def _fit_measurements(family: Any, values: np.ndarray) -> Any:
    """A family on (0, ∞) or (0, 1) stays there if the data does, as a free end is ill defined."""
    fixed: dict[str, float] = {}
    if family.a == 0 and values.min() > 0 and family.b == np.inf:
        fixed = {"floc": 0}
    elif (family.a, family.b) == (0, 1) and family.shapes and 0 < values.min() < values.max() < 1:
        fixed = {"floc": 0, "fscale": 1}
    *shapes, loc, scale = map(float, family.fit(values, **fixed))
    return family(*shapes, loc=loc, scale=scale)


def _fit_counts(family: Any, values: np.ndarray) -> Any:
    """Shapes are searched as real numbers, and as whole ones where the family insists."""
    from scipy import optimize

    levels, counts = np.unique(values, return_counts=True)
    size = len(family.shapes.split(",")) if family.shapes else 0
    span = (-12.0, float(np.log(100 * (np.abs(levels).max() + 1))))

    def shapes(x: np.ndarray) -> np.ndarray:
        real = np.exp(x)
        valid = family.name != "binom" and np.isfinite(family.support(*real)[0])
        return real if valid else np.where(real > 1, np.round(real), real)

    def loss(x: np.ndarray) -> float:
        return -counts @ np.nan_to_num(family.logpmf(levels, *shapes(x)), nan=-1e9, neginf=-1e8)

    rough = optimize.differential_evolution(loss, [span] * size, rng=0, tol=1e-4, polish=False)
    found = optimize.minimize(loss, rough.x, method="Nelder-Mead", tol=1e-9)
    if found.fun >= 1e8:
        raise ValueError("it holds values that the family cannot give")
    return family(*shapes(found.x).tolist())


def with_margins(
    data: Any, margins: Any, *, ties: str = "average", random_state: RandomState = None
) -> Any:
    """Gives columns new distributions, while each row keeps its place and its ranks.

    Rank measures of dependence are kept; Pearson's r is not. Missing values stay missing.

    Args:
        data: A table or a vector.
        margins: A distribution, such as ``scipy.stats.gamma(2)`` or an `EmpiricalMargin`, for all
            columns; a list with one for each; or a dict for the columns that are to change.
        ties: As for `covary.pobs`. "random" spreads tied values over the new margin.
        random_state: Seeds ``ties="random"``.

    Returns:
        A table of the type that came in.
    """
    _checks.choice("ties", ties, POBS_TIES)
    frame, named = as_frame(data, "data")
    names = [str(c) for c in frame.columns] if named else names_or_default(None, frame.shape[1])
    chosen = per_column(margins, names)
    table = frame.iloc[:, list(chosen)].set_axis([names[j] for j in chosen], axis=1)
    u = rank_values(read_ordinal(table, "data").values, ties, True, random_state, -1)
    for column, (j, margin) in zip(u.T, chosen.items(), strict=True):
        present = ~np.isnan(column)
        column[present] = Margin.of(margin, f"the margin of {names[j]!r}").ppf(column[present])
    return with_columns(data, zip(chosen, u.T, strict=True))
