"""Named posterior draws, and their summary table."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks

_LEAST_DRAWS = 4


@dataclass(frozen=True)
class Draws:
    """The draws of one unknown: (chain, draw, ...), with the labels along each further axis."""

    values: np.ndarray
    axes: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def __repr__(self) -> str:
        sizes = zip(["chain", "draw", *self.axes], self.values.shape, strict=False)
        return f"Draws({', '.join(f'{axis}: {size:,}' for axis, size in sizes)})"

    def labels(self, name: str) -> list[str]:
        if not self.axes:
            return [name]
        cells = itertools.product(*self.axes.values())
        return [f"{name}[{', '.join(map(str, cell))}]" for cell in cells]


def tails(level: float) -> list[float]:
    """The probabilities at the ends of an equal-tailed interval."""
    level = _checks.number("level", level, 0, 1)
    return [(1 - level) / 2, (1 + level) / 2]


def quantiles(draws: np.ndarray, probabilities: Sequence[float]) -> np.ndarray:
    """Type-7 quantiles over the first two axes, chain and draw; the probabilities come first."""
    count = draws.shape[0] * draws.shape[1]
    # A full sort along a contiguous axis is vectorised, and beats np.quantile's partitions.
    ordered = np.moveaxis(draws.reshape(count, *draws.shape[2:]), 0, -1).copy()
    ordered.sort()
    fraction, whole = np.modf(np.multiply(probabilities, count - 1))
    below = ordered[..., whole.astype(int)]
    above = ordered[..., np.minimum(whole.astype(int) + 1, count - 1)]
    return np.moveaxis(below + fraction * (above - below), -1, 0)


def summarise(unknowns: Mapping[str, Draws], level: float = 0.95) -> pd.DataFrame:
    """One row for each scalar: mean, sd, interval, Monte Carlo error of the mean, ESS and R-hat."""
    labels = [label for name, draws in unknowns.items() for label in draws.labels(name)]
    parts = [draws.values.reshape(*draws.values.shape[:2], -1) for draws in unknowns.values()]
    values = np.concatenate(parts, axis=2)
    lower, upper = quantiles(values, tails(level))
    columns = {
        "mean": values.mean((0, 1)),
        "sd": values.std((0, 1)),
        "lower": lower,
        "upper": upper,
    }
    return pd.DataFrame(columns | diagnose(values), index=labels)


def diagnose(values: np.ndarray) -> dict[str, np.ndarray]:
    """``mcse``, ``ess`` and ``r_hat`` of (chain, draw, scalar); NaN where they are undefined."""
    from arviz_stats.base import array_stats

    result = {name: np.full(values.shape[2], np.nan) for name in ("mcse", "ess", "r_hat")}
    spread = values.std((0, 1))
    varies = np.ptp(values, axis=(0, 1)) > 0
    result["mcse"][~varies] = 0.0
    if values.shape[1] < _LEAST_DRAWS or not varies.any():
        return result
    standard = (values - values.mean((0, 1)))[:, :, varies] / spread[varies]
    where = {"chain_axis": 0, "draw_axis": 1}
    with np.errstate(divide="ignore", invalid="ignore"):
        result["mcse"][varies] = array_stats.mcse(standard, **where) * spread[varies]
        result["ess"][varies] = array_stats.ess(standard, **where)
        if values.shape[0] > 1:
            result["r_hat"][varies] = array_stats.rhat(standard, **where)
    return result
