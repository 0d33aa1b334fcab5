"""Random intercepts and slopes: reading the groups, and their effects at new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary._estimator import Rows
from covary._input import as_frame, check_rows, read_numbers, warn_if_respelt
from covary._input.columns import Label, Labelled
from covary._saving import expect
from covary.sampler import CovariancePrior, RandomEffects, Trace


@dataclass
class Basis:
    """Columns that multiply coefficients. The sampler sees each over its root mean square."""

    names: list[str]
    scale: np.ndarray

    @classmethod
    def learn(cls, data: Any, name: str, n_rows: int, kept: Any) -> "Basis":
        numbers = read_numbers(data, name, n_rows)
        values = numbers.values[kept]
        scale = np.hypot.reduce(values, axis=0, initial=0) / np.sqrt(len(values))
        return cls(numbers.names, np.where(scale > 0, scale, 1))

    def _check_saved(self) -> None:
        expect.numbers("the scale of a basis", self.scale, [len(self.names)], expect.SMALLEST)

    def encode(self, data: Any, name: str, n_rows: int) -> np.ndarray:
        return read_numbers(data, name, n_rows).select(self.names, name) / self.scale


def needed(name: str, value: Any, fitted: object) -> bool:
    """Whether a model was fitted with an argument; a prediction must then have it, and else not."""
    if (value is None) != (fitted is None):
        verb = ("with", "needs it") if value is None else ("without", "cannot use it")
        raise ValueError(f"the model was fitted {verb[0]} {name}, so it {verb[1]} here")
    return fitted is not None


def _labels(groups: Any, n_rows: int) -> Labelled:
    frame, _ = as_frame(groups, "groups")
    if frame.shape[1] > 1:
        raise ValueError(f"groups must be one column, but has {frame.shape[1]}")
    check_rows("groups", len(frame), n_rows)
    return Labelled.of(frame.iloc[:, 0] if frame.shape[1] else pd.Series([]), "groups")


@dataclass
class Groups:
    """Each group has an intercept, and a slope on each column of ``slopes``, for each outcome."""

    labels: list[Label]
    slopes: Basis | None

    @classmethod
    def learn(cls, groups: Any, slopes: Any, n_rows: int, kept: Any) -> "Groups | None":
        if groups is None:
            if slopes is not None:
                raise ValueError("group_slopes needs groups")
            return None
        column = _labels(groups, n_rows)
        labels = column.levels()
        warn_if_respelt(labels, "groups", groups)
        numbers = column.encode(labels)[0]
        if (absent := np.isnan(numbers)).any():
            raise ValueError(f"groups is missing in row {np.argmax(absent)}")
        labels = [labels[k] for k in np.unique(numbers[kept]).astype(int)]
        basis = None if slopes is None else Basis.learn(slopes, "group_slopes", n_rows, kept)
        return cls(labels, basis)

    def _check_saved(self) -> None:
        expect.labels("groups_", self.labels)

    @property
    def terms(self) -> list[str]:
        return ["intercept", *(self.slopes.names if self.slopes else ())]

    @property
    def term_scale(self) -> np.ndarray:
        return np.append(1, self.slopes.scale if self.slopes else ())

    def rows(self, groups: Any, slopes: Any, n_rows: int) -> Rows:
        """Unseen groups are numbered after the known ones; each missing label is one of its own."""
        column = _labels([groups] * n_rows if np.isscalar(groups) else groups, n_rows)
        unseen = list(dict.fromkeys(column.encode(self.labels)[1]))
        by_text = {str(label): label for label in self.labels} if unseen else {}
        if retyped := [label for label in unseen if str(label) in by_text]:
            raise ValueError(
                f"groups holds {retyped[0]!r}, but the fit had {by_text[str(retyped[0])]!r}: "
                "give the labels the same type"
            )
        numbers = column.encode(self.labels + unseen)[0]
        absent = np.isnan(numbers)
        numbers[absent] = len(self.labels) + len(unseen) + np.arange(absent.sum())
        basis = np.ones((n_rows, 1))
        if needed("group_slopes", slopes, self.slopes) and self.slopes:
            basis = np.hstack([basis, self.slopes.encode(slopes, "group_slopes", n_rows)])
        return {"groups": numbers.astype(int), "group_basis": basis}

    def part(self, rows: Rows, n_outcomes: int) -> RandomEffects:
        """A normal factor times an inverse Wishart scale gives each effect a half-t sd."""
        variances = np.ones(len(self.terms) * n_outcomes)
        prior = CovariancePrior(2, 2.0)
        basis, n_groups = rows["group_basis"], len(self.labels)
        return RandomEffects(rows["groups"], variances, prior, basis, n_groups=n_groups)

    def known(self, trace: Trace, groups: Any = slice(None)) -> np.ndarray:
        """The standardised effects of some fitted groups, as (draw, group, term × outcome)."""
        alpha = trace["alpha"][:, None]
        return alpha * trace["xi"].reshape(len(alpha), len(self.labels), -1)[:, groups]

    def effects(self, trace: Trace, rows: Rows, normals: Any) -> np.ndarray:
        """(draw, row, outcome). ``normals(count, width)`` draws for unseen groups; None gives 0."""
        present, position = np.unique(rows["groups"], return_inverse=True)
        effects = self.known(trace, present[present < len(self.labels)])
        n_draws, n_known, width = effects.shape
        unseen = np.zeros((n_draws, len(present) - n_known, width))
        if normals is not None and unseen.size:
            root = np.linalg.cholesky(trace["cov"]) * trace["alpha"][:, :, None]
            unseen = normals(unseen.shape[1], width) @ root.mT
        effects = np.concatenate([effects, unseen], axis=1)
        if normals is None:
            effects = effects.mean(axis=0, keepdims=True)
        return weigh(effects[:, position], rows["group_basis"])


def weigh(coefficients: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(draw, row, column × outcome) times (row, column), as (draw, row, outcome)."""
    n_draws, n_rows, width = coefficients.shape
    by_column = coefficients.reshape(n_draws, n_rows, basis.shape[1], width // basis.shape[1])
    return np.einsum("drco,rc->dro", by_column, basis)
