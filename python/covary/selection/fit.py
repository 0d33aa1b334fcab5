"""A model, its fitted values or its posterior draws, read as one kind of thing."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary._input import Schema, as_frame, read_numbers, read_table_in_place, warn_if_reordered
from covary._input.tables import contiguous

Variables = Sequence[str | int] | str | None

_BLOCK_CELLS = 2**21
# An unlabelled matrix with more columns than this is as likely to hold draws as outcomes.
_MOST_UNNAMED_OUTCOMES = 20


@dataclass(frozen=True)
class Fit:
    """A fitted function at the rows of a table. Fitted values alone count as one draw.

    Attributes:
        read: Gives (draw, row, outcome) for a slice of the rows.
    """

    read: Callable[[slice], np.ndarray]
    n_draws: int
    n_rows: int
    outcomes: list[str]

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
        """All the draws, in blocks of rows that bound memory, with ``width`` more cells a row."""
        size = max(1, _BLOCK_CELLS // (self.n_draws * len(self.outcomes) + width))
        for start in range(0, self.n_rows, size):
            rows = slice(start, min(start + size, self.n_rows))
            yield rows, np.asarray(self.read(rows), dtype=float)

    def thinned(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean of all draws, and at most ``most`` evenly spaced ones."""
        count = min(most, self.n_draws) if self.n_draws > 1 else 0
        kept = np.linspace(0, self.n_draws - 1, count).round().astype(int)
        shape = (self.n_rows, len(self.outcomes))
        _checks.fits_in_memory("the draws", count, *shape)
        mean, draws = np.empty(shape), np.empty((count, *shape))
        for rows, block in self.blocks():
            refuse_non_finite(rows, block)
            mean[rows], draws[:, rows] = block.mean(0), block[kept]
        return mean, draws

    def position(self, outcome: str | int | None) -> int:
        """Which outcome the argument ``outcome`` means."""
        if outcome is None and len(self.outcomes) > 1:
            raise ValueError(f"fit has several outcomes: set outcome to one of {self.outcomes}")
        if isinstance(outcome, str):
            return self.outcomes.index(_checks.choice("outcome", outcome, self.outcomes))
        return _checks.integer("outcome", outcome or 0, 0, len(self.outcomes) - 1)

    def only(self, outcome: str | int | None) -> "Fit":
        k = self.position(outcome)
        if len(self.outcomes) == 1:
            return self
        return Fit(
            lambda rows: self.read(rows)[:, :, k, None],
            self.n_draws,
            self.n_rows,
            [self.outcomes[k]],
        )


def refuse_non_finite(rows: slice, block: np.ndarray) -> None:
    if not np.isfinite(block).all():
        row = rows.start + np.argwhere(~np.isfinite(block))[0, 1]
        raise ValueError(f"fit contains NaN or infinity in row {row}")


def read_inputs(X: Any, fit: Any, variables: Variables) -> tuple[Schema, np.ndarray, Fit]:
    """The chosen columns of ``X``, in C or Fortran order, and the fit at its rows."""
    if hasattr(X, "predict") and not hasattr(X, "columns"):
        raise TypeError("the predictors X come first, and the model second")
    warn_if_reordered(X=X, fit=fit)
    schema, values = read_table_in_place(X if variables is None else _chosen(X, variables))
    return schema, contiguous(values), _read_fit(X, fit, len(values))


def _chosen(X: Any, variables: Sequence[str | int] | str) -> Any:
    """Only these columns are read, so the others may be of any kind that the model takes."""
    frame, named = as_frame(X, "X")
    names = [str(column) if named else f"x{j}" for j, column in enumerate(frame.columns)]
    whole = Schema(names, named, [], [])
    listed = [variables] if np.isscalar(variables) else list(variables)
    positions = list(dict.fromkeys(whole.position(v, "variables") for v in listed))  # type: ignore[arg-type]
    if not positions:
        raise ValueError("variables must name at least one column")
    return frame.iloc[:, positions].set_axis([names[j] for j in positions], axis=1)


def _read_fit(X: Any, fit: Any, n_rows: int) -> Fit:
    if hasattr(fit, "columns"):
        return _of_values(fit, n_rows)
    if hasattr(fit, "predict_proba_draws"):
        kept, names = _classes(fit)
        return _of_model(X, n_rows, lambda rows: fit.predict_proba_draws(rows)[..., kept], names)
    if hasattr(fit, "predict_draws"):
        known = getattr(fit, "outcome_names_", None)
        return _of_model(X, n_rows, lambda rows: fit.predict_draws(rows, noise=False), known)
    if hasattr(fit, "predict_proba"):
        probabilities = np.asarray(fit.predict_proba(X))
        if probabilities.ndim == 3:
            raise ValueError("fit predicts several labels: pass a table of their probabilities")
        kept, names = _classes(fit)
        return _of_draws(probabilities[None, :, kept], names)
    if not hasattr(fit, "predict"):
        return _of_values(fit, n_rows)
    if isinstance(predicted := fit.predict(X), Mapping):
        raise TypeError(f"fit.predict returns {list(predicted)}: pass one of these as fit")
    return _of_values(predicted, n_rows)


def _classes(model: Any) -> tuple[slice, list[str]]:
    """Of two classes, the second says everything."""
    if not hasattr(model, "classes_"):
        raise ValueError(f"fit is a {type(model).__name__} without classes_: is it fitted?")
    kept = slice(int(len(model.classes_) == 2), None)
    return kept, [str(label) for label in model.classes_[kept]]


def _of_model(
    X: Any, n_rows: int, predict: Callable[[Any], np.ndarray], names: Sequence[str] | None
) -> Fit:
    table = X if isinstance(X, np.ndarray) else as_frame(X, "X")[0].iloc

    def read(rows: slice) -> np.ndarray:
        draws = predict(table[rows])
        return draws.reshape(draws.shape[0] * draws.shape[1], draws.shape[2], -1)

    n_draws, _, n_outcomes = read(slice(0, 1)).shape
    return Fit(read, n_draws, n_rows, _names(names, n_outcomes))


def _of_values(values: Any, n_rows: int) -> Fit:
    if hasattr(values, "columns") or hasattr(values, "collect") or _n_axes(values) < 2:
        numbers = read_numbers(values, "fit", n_rows)
        return _of_draws(numbers.values[None], numbers.names)
    array = (
        np.ma.filled(values.astype(float), np.nan)
        if np.ma.is_masked(values)
        else np.asarray(values)
    )
    if array.dtype.kind not in "biuf" or array.size == 0:
        raise ValueError(f"fit must hold numbers, but holds {array.size} of type {array.dtype}")
    return _of_draws(_arranged(array, n_rows), None)


def _n_axes(values: Any) -> int:
    try:
        return len(values.shape) if hasattr(values, "shape") else np.ndim(values)
    except ValueError as error:
        raise ValueError("the rows of fit differ in length") from error


def _arranged(array: np.ndarray, n_rows: int) -> np.ndarray:
    """An array of two to four axes as (draw, row, outcome)."""
    shape = array.shape
    if array.ndim == 2 and shape[0] == n_rows:
        if shape[1] > _MOST_UNNAMED_OUTCOMES:
            raise ValueError(
                f"the {shape[1]} columns of fit could be draws or outcomes: pass draws as "
                "(chain, draw, row), such as fit.T[None], and outcomes as a data frame"
            )
        return array[None]
    if array.ndim in (2, 3) and shape[-1] == n_rows:
        return array.reshape(-1, n_rows, 1)
    if array.ndim in (3, 4) and shape[-2] == n_rows:
        return array.reshape(-1, n_rows, shape[-1])
    raise ValueError(
        f"fit has shape {shape}, but must be (row[, outcome]) or ([chain, ]draw, row[, outcome]) "
        f"with the {n_rows} rows of X"
    )


def _of_draws(draws: np.ndarray, names: Sequence[str] | None) -> Fit:
    n_draws, n_rows, n_outcomes = draws.shape
    return Fit(lambda rows: draws[:, rows], n_draws, n_rows, _names(names, n_outcomes))


def _names(names: Sequence[str] | None, count: int) -> list[str]:
    if names is not None and len(names) == count:
        return [str(name) for name in names]
    return ["fit"] if count == 1 else [f"fit{k}" for k in range(count)]
