"""Treatments, binary, continuous or several, and the models of their propensity."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from covary import _checks
from covary._input import Schema, as_frame, check_rows, read_table
from covary._input.columns import Label, Labelled, is_vector, to_label
from covary._saving import expect
from covary.bart.regressor import BARTRegressor
from covary.bart.settings import Settings


@dataclass
class Treatments:
    """A number is one treatment. Labels give one for each but the control.

    Attributes:
        schema: The columns as given, each with its control as the first level.
        names: One for each treatment.
        is_vector: Whether effects drop the treatment axis.
        indicator: Whether each treatment is 0 or 1.
        centre: Each treatment's mean. The sampler sees it less this, over ``scale``.
        scale: 1 for an indicator, and otherwise twice the sd, to match.
    """

    schema: Schema
    names: list[str]
    is_vector: bool
    indicator: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def learn(cls, data: Any, control: Any, n_rows: int, kept: Any) -> "Treatments":
        if np.isscalar(data):
            raise ValueError(f"treatment must hold a value for each row, not just {data!r}")
        schema = _with_controls(read_table(_frame(data), "treatment")[0], control)
        names = [
            label
            for name, levels in zip(schema.names, schema.levels, strict=True)
            for label in ([name] if levels is None else [f"{name}={v}" for v in levels[1:]])
        ]
        values = _numbers(schema, data, n_rows)[kept]
        if not names or not (spread := np.ptp(values, axis=0)).all():
            which = repr(names[np.argmin(spread)]) if len(names) > 1 else "the treatment"
            raise ValueError(f"treatment must vary, but {which} is the same in every row")
        centre, sd = values.mean(axis=0), spread * (values / spread).std(axis=0)
        if np.linalg.matrix_rank((values - centre) / sd, rtol=1e-9) < len(names):
            raise ValueError(
                "one column of treatment follows from the others, so their effects cannot be told "
                "apart: leave out the control's"
            )
        indicator = np.asarray(np.isin(values, (0, 1)).all(axis=0))
        lone = is_vector(data) and len(names) == 1
        return cls(schema, names, lone, indicator, centre, np.where(indicator, 1, 2 * sd))

    def _check_saved(self) -> None:
        count = sum(1 if levels is None else len(levels[1:]) for levels in self.schema.levels)
        expect.shape("the treatments' names", self.names, [1 if self.is_vector else count])
        expect.shape("indicator", self.indicator, [len(self.names)])
        expect.that(count and self.indicator.dtype == bool, "the treatments are of no known kind")
        expect.numbers("the treatments' centre", self.centre, [len(self.names)])
        expect.numbers("the treatments' scale", self.scale, [count], expect.SMALLEST)

    def read(self, data: Any, n_rows: int) -> np.ndarray:
        """(row, treatment), as given or as 0 and 1. One value stands for every row."""
        return _numbers(self.schema, [data] * n_rows if np.isscalar(data) else data, n_rows)

    def check_apart(self, data: Any, schema: Schema, X: np.ndarray) -> None:
        """μ would take over the effect of a treatment that is also a column of X."""
        for column in read_table(_frame(data), "treatment")[1].T:
            alike = (X[:64] == column[:64, None]).all(axis=0)
            for j in np.flatnonzero(alike):
                if np.array_equal(X[:, j], column):
                    raise ValueError(
                        f"column {schema.names[j]!r} of X is the treatment, whose effect then "
                        "cannot be told from that of X: leave it out of X"
                    )
            if (j_fixing := _fixing_column(X, column)) is not None:
                _checks.warn(
                    f"each value of column {schema.names[j_fixing]!r} of X has only one treatment, "
                    "so the data cannot tell their effects apart: leave it out of X"
                )


def _fixing_column(X: np.ndarray, treatment: np.ndarray) -> int | None:
    """A column with ten rows or more for each value, among which the treatment never varies."""

    def fixes(values: np.ndarray, arms: np.ndarray, least_rows: int) -> bool:
        _, first, which = np.unique(values, return_index=True, return_inverse=True)
        return least_rows * len(first) <= len(values) and np.array_equal(arms[first][which], arms)

    some = slice(None, None, 1 + len(X) // 512)
    likely = (j for j in range(X.shape[1]) if fixes(X[some, j], treatment[some], 2))
    return next((j for j in likely if fixes(X[:, j], treatment, 10)), None)


def _frame(data: Any) -> pd.DataFrame:
    if data is None:
        raise ValueError("treatment is needed here")
    frame, named = as_frame(data, "treatment")
    frame = frame.reindex(columns=[0]) if frame.shape == (0, 0) else frame
    return frame if named or frame.shape[1] > 1 else frame.set_axis(["treatment"], axis=1)


def _with_controls(schema: Schema, control: Any) -> Schema:
    """Puts each column's control first. Alphabetical order would give effects a chance sign."""
    given = [] if control is None else control if is_list_like(control) else [control]
    controls = [to_label(label) for label in given]
    known = [level for levels in schema.levels for level in levels or ()]
    if unknown := [label for label in controls if label not in known]:
        raise ValueError(f"control is {unknown[0]!r}, but the labels in treatment are {known}")
    ordered: list[list[Label] | None] = []
    for kind, levels in zip(schema.kinds, schema.levels, strict=True):
        found = [level for level in levels or () if level in controls]
        if levels and levels[1:] and len(found) != 1 and (found or kind != "ordered"):
            raise ValueError(f"treatment has the labels {levels}: name one of them as control")
        ordered.append(levels and sorted(levels, key=lambda level: level not in controls))
    return dataclasses.replace(schema, levels=ordered)


def _numbers(schema: Schema, data: Any, n_rows: int) -> np.ndarray:
    frame = _frame(data)
    check_rows("treatment", len(frame), n_rows)
    if len(schema.names) == frame.shape[1] == 1:
        frame = frame.set_axis(schema.names, axis=1)
        levels = schema.levels[0]
        if levels and (unknown := Labelled.of(frame.iloc[:, 0], "treatment").encode(levels)[1]):
            raise ValueError(f"treatment holds {unknown[0]!r}, which is not one of {levels}")
    coded = schema.encode(frame, "treatment")
    if np.isnan(coded).any():
        raise ValueError(
            f"treatment is missing or unknown in row {np.argwhere(np.isnan(coded))[0, 0]}"
        )
    columns = [
        column[:, None] if levels is None else column[:, None] == np.arange(1, len(levels))
        for column, levels in zip(coded.T, schema.levels, strict=True)
    ]
    return np.hstack(columns, dtype=float)


def fit_propensity(
    X: Any, values: np.ndarray, kept: Any, treatments: Treatments, settings: Settings, seed: int
) -> list[BARTRegressor]:
    """A small BART for each treatment's mean given X; a probit one for an indicator."""
    run: dict[str, Any] = {"n_chains": 4, "n_warmup": 200, "n_draws": 25, "thin": 8, "n_trees": 50}
    run |= {name: getattr(settings, name) for name in ("sparse", "max_bins", "n_jobs", "progress")}
    counts = np.zeros(len(values))
    counts[kept] = 1
    models = [
        BARTRegressor(binary=bool(binary), random_state=seed ^ (k + 1), **run)
        for k, binary in enumerate(treatments.indicator)
    ]
    return [model.fit(X, column, counts) for model, column in zip(models, values.T, strict=True)]
