"""Treatments, binary, continuous or several, and the models of their propensity."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._input import Schema, as_frame, check_rows, read_table
from covary._input.columns import Labelled, is_vector
from covary.bart.regressor import BARTRegressor
from covary.bart.settings import Settings


def _frame(data: Any) -> Any:
    if data is None:
        raise ValueError("treatment is needed here")
    frame, named = as_frame(data, "treatment")
    frame = frame.reindex(columns=[0]) if frame.shape == (0, 0) else frame
    return frame if named or frame.shape[1] > 1 else frame.set_axis(["treatment"], axis=1)


@dataclass
class Treatments:
    """A number is one treatment. Labels give one for each but the first, which is the control.

    Attributes:
        schema: The columns as given.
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
    def learn(cls, data: Any, n_rows: int, kept: Any) -> "Treatments":
        schema, _ = read_table(_frame(data), "treatment")
        names = [
            label
            for name, levels in zip(schema.names, schema.levels, strict=True)
            for label in ([name] if levels is None else [f"{name}={v}" for v in levels[1:]])
        ]
        values = _numbers(schema, data, n_rows)[kept]
        if not names or not (spread := np.ptp(values, axis=0)).all():
            which = repr(names[np.argmin(spread)]) if len(names) > 1 else "the treatment"
            raise ValueError(f"treatment must vary, but {which} is the same in every row")
        indicator = np.asarray(np.isin(values, (0, 1)).all(axis=0))
        scale = np.where(indicator, 1, 2 * values.std(axis=0))
        return cls(
            schema,
            names,
            is_vector(data) and len(names) == 1,
            indicator,
            values.mean(axis=0),
            scale,
        )

    def read(self, data: Any, n_rows: int) -> np.ndarray:
        """(row, treatment), as given or as 0 and 1. One value stands for every row."""
        return _numbers(self.schema, [data] * n_rows if np.isscalar(data) else data, n_rows)


def _numbers(schema: Schema, data: Any, n_rows: int) -> np.ndarray:
    frame = _frame(data)
    check_rows("treatment", len(frame), n_rows)
    if len(schema.names) == frame.shape[1] == 1:
        frame = frame.set_axis(schema.names, axis=1)
        if levels := schema.levels[0]:
            for label in Labelled.of(frame.iloc[:, 0], "treatment").encode(levels)[1]:
                raise ValueError(f"treatment holds {label!r}, which is not one of {levels}")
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
    X: Any, values: np.ndarray, treatments: Treatments, settings: Settings, seed: int
) -> list[BARTRegressor]:
    """A small BART for each treatment's mean given X; a probit one for an indicator."""
    run: dict[str, Any] = {"n_chains": 4, "n_warmup": 200, "n_draws": 25, "thin": 8, "n_trees": 50}
    shared = {
        name: getattr(settings, name) for name in ("sparse", "max_bins", "n_jobs", "progress")
    }
    return [
        BARTRegressor(binary=bool(binary), random_state=seed ^ (k + 1), **run, **shared).fit(
            X, column
        )
        for k, (column, binary) in enumerate(zip(values.T, treatments.indicator, strict=True))
    ]
