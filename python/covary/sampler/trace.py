"""The draws of a part, or of a whole model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covary._core.trees import Ensemble
from covary._run import Job, n_threads
from covary.sampler.data import Data

_SQUARE = ("error_cov", "leaf_cov", "cov")


@dataclass
class Trace:
    """Draws, with those of several chains one after another.

    Attributes:
        forest: The trees, if the part has any.
        values: Each other unknown, as (draw, value); a covariance is (draw, row, column).
        parts: The traces of the parts within this one. A model's has one for each of its parts.
    """

    forest: Ensemble | None = None
    values: dict[str, np.ndarray] = field(default_factory=dict)
    parts: list["Trace"] = field(default_factory=list)

    @classmethod
    def from_kernel(cls, raw: Any, n_draws: int) -> "Trace":
        forest, flat, parts = raw
        values = {}
        for name, draws in flat.items():
            size = len(draws) // n_draws
            values[name] = draws.reshape(
                n_draws, *[math.isqrt(size)] * 2 if name in _SQUARE else [size]
            )
        return cls(forest, values, [cls.from_kernel(part, n_draws) for part in parts])

    @classmethod
    def concatenate(cls, traces: Sequence["Trace"]) -> "Trace":
        """The draws of several traces of one model, in order."""
        if len(traces) == 1:
            return traces[0]
        forests = [trace.forest for trace in traces if trace.forest is not None]
        return cls(
            Ensemble.concatenate(forests) if forests else None,
            {name: np.concatenate([t.values[name] for t in traces]) for name in traces[0].values},
            [cls.concatenate(parts) for parts in zip(*(t.parts for t in traces), strict=True)],
        )

    def select(self, draws: Sequence[int]) -> "Trace":
        """Some of the draws, in the order given."""
        return Trace(
            None if self.forest is None else self.forest.select(draws),
            {name: values[list(draws)] for name, values in self.values.items()},
            [part.select(draws) for part in self.parts],
        )

    def predict(self, data: Data, X: Any = None, n_jobs: int | None = -1) -> np.ndarray:
        """The forest's sum at the rows of ``X``, or at those of ``data``, as (draw, row, value).

        A leaf's values run over the basis columns, and within each over the outcomes.
        """
        if self.forest is None:
            raise ValueError("this trace holds no forest: record a draw, or take one of its parts")
        coded = data.X if X is None else data.schema.encode(X)
        return self.forest.predict(Job(n_threads(n_jobs)), coded)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[name]

    def __repr__(self) -> str:
        held = [f"{name} {values.shape}" for name, values in self.values.items()]
        if self.forest is not None:
            held.insert(0, f"{self.forest.n_draws} draws of {self.forest.n_trees} trees")
        return f"Trace({', '.join([*held, *map(repr, self.parts)])})"
