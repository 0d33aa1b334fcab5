"""The rows at which a model is evaluated."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from covary._input import as_frame, check_rows, read_numbers


@dataclass(frozen=True)
class Rows:
    """What the terms of a model read. Whatever no requested term needs may be None.

    Attributes:
        X: The coded covariates, and then any propensities.
        basis: The leaf basis, or the treatments.
        groups: Each row's position among the training groups, which ``unseen`` continues.
    """

    count: int
    X: Any = None
    basis: Any = None
    groups: Any = None
    rfx_basis: Any = None
    unseen: tuple[str, ...] = ()

    def block(self, start: int, stop: int) -> "Rows":
        if start == 0 and stop >= self.count:
            return self
        held = {key: getattr(self, key) for key in ("X", "basis", "groups", "rfx_basis")}
        cut = {key: values[start:stop] for key, values in held.items() if values is not None}
        return replace(self, count=min(stop, self.count) - start, **cut)


def read_basis(values: Any, name: str, n_rows: int | None, width: int | None = None) -> np.ndarray:
    if values is None:
        raise ValueError(f"{name} is needed by this model")
    basis = read_numbers(values, name, n_rows).values
    if width not in (None, basis.shape[1]):
        raise ValueError(f"{name} must have {width} column(s), not {basis.shape[1]}")
    return basis


def read_groups(values: Any, name: str, n_rows: int | None) -> pd.Series:
    if values is None:
        raise ValueError(f"{name} is needed by this model")
    frame, _ = as_frame(values, name)
    if frame.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but has {frame.shape[1]}")
    check_rows(name, len(frame), n_rows)
    return frame.iloc[:, 0]


def built_in_basis(spec: str, n_rows: int, treatment: np.ndarray | None) -> np.ndarray | None:
    """The basis that a ``model_spec`` implies, if it implies one."""
    if spec == "intercept_only":
        return np.ones((n_rows, 1))
    if spec == "custom" or treatment is None:
        return None
    return np.column_stack([np.ones(n_rows), treatment])
