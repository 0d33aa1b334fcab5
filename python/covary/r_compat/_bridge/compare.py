"""Compares covary's values with R's, field by field."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from covary._input import as_frame
from covary._input.columns import kind_of, to_numbers
from covary._posterior import diagnose
from covary.r_compat._arguments import python_name
from covary.r_compat._mirror import Check

FALSE_ALARMS = 1e-3
AGREES = "agrees"
_ONE_SIDED = ("only in R", "only in covary")

Row = tuple[str, float, float, str]
Fields = dict[str, np.ndarray]


class Comparison(pd.DataFrame):
    """A table of ``field``, ``difference``, ``tolerance`` and ``verdict``.

    The difference and the tolerance are those of the field's worst value.
    """

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Comparison":
        return cls(rows, columns=["field", "difference", "tolerance", "verdict"])

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self)

    @property
    def passed(self) -> bool:
        """Whether something was compared, and all that was agrees."""
        verdicts = self["verdict"]
        return bool((verdicts == AGREES).any() and verdicts.isin([AGREES, *_ONE_SIDED]).all())

    def verify(self) -> "Comparison":
        """Raises AssertionError, with the table, unless the check passed."""
        if not self.passed:
            raise AssertionError(f"covary does not agree with R:\n{self.to_string(index=False)}")
        return self

    def __bool__(self) -> bool:  # type: ignore[override, misc]
        return self.passed


def fields_of(value: Any, path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Each array inside a result, under the name that R would give it."""
    if isinstance(value, Mapping):
        for key in value:
            yield from fields_of(value[key], f"{path}${python_name(str(key))}".lstrip("$"))
    elif isinstance(value, list | tuple) and not all(map(pd.api.types.is_scalar, value)):
        for number, item in enumerate(value, 1):
            yield from fields_of(item, f"{path}[[{number}]]")
    elif hasattr(value, "columns"):
        frame, _ = as_frame(value, path)
        columns = [_plain(series) for _, series in frame.items()]
        if all(column.dtype == float for column in columns):
            yield path or "value", np.array(columns).T
        else:
            yield from fields_of(dict(zip(frame.columns, columns, strict=True)), path)
    elif _is_data(value):
        yield path or "value", _plain(np.empty(0) if value is None else value)


def _is_data(value: Any) -> bool:
    """False for functions, formulas, environments and the like, on either side."""
    is_array = isinstance(value, list | tuple | range) or hasattr(value, "__array__")
    return is_array or pd.api.types.is_scalar(value)


def _plain(value: Any) -> np.ndarray:
    """Numbers as floats with NaN for missing, and anything else as text with None."""
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        value = pd.Categorical(value).rename_categories(str)
    array = np.asarray(value, dtype=object if isinstance(value, list | tuple) else None)
    if array.dtype.kind in "biuf":
        return array.astype(float)
    cells = pd.Series(array.ravel(), dtype=object if array.dtype == object else None)
    if kind_of(cells) == "number":
        return to_numbers(cells, "number", "a field").reshape(array.shape)
    if (kind := kind_of(cells)) in ("time", "duration"):
        cells = pd.Series(to_numbers(cells, kind, "a field")).round(6)
    text = [None if pd.isna(cell) else str(cell) for cell in cells]
    return np.array(text, dtype=object).reshape(array.shape)


def _paired(ours: Fields, theirs: Fields, judge: Callable[[str], Row]) -> list[Row]:
    """Judges the fields that both sides have, and lists the others that hold something."""
    rows = []
    for name in ours | theirs:
        if name in ours and name in theirs:
            rows.append(judge(name))
        elif name in ours and any(
            _is_inside(name, other) for other in theirs if theirs[other].size
        ):
            rows.append((name, np.nan, np.nan, "DIFFERS: R has another structure"))
        elif (ours | theirs)[name].size:
            rows.append((name, np.nan, np.nan, _ONE_SIDED[name in ours]))
    return rows


def _is_inside(one: str, other: str) -> bool:
    """Whether either field is a part of the other."""
    shorter, longer = sorted([one, other], key=len)
    return longer.startswith((f"{shorter}$", f"{shorter}[["))


def _judge(name: str, ours: np.ndarray, theirs: np.ndarray, check: Check, noise: Any = 0.0) -> Row:
    """``noise`` is the difference allowed for Monte Carlo error."""
    if ours.squeeze().shape != theirs.squeeze().shape and (ours.size or theirs.size):
        return name, np.nan, np.nan, f"DIFFERS: shape {ours.shape}, but {theirs.shape} in R"
    ours, theirs = ours.ravel(), theirs.ravel()
    if (pd.isna(ours) != pd.isna(theirs)).any():
        return name, np.nan, np.nan, "DIFFERS: other values are missing in R"
    if not (unequal := (ours != theirs) & ~pd.isna(ours)).size:
        return name, 0.0, 0.0, AGREES
    if object in (ours.dtype, theirs.dtype):
        return name, float(unequal.sum()), 0.0, "DIFFERS" if unequal.any() else AGREES
    sizes = np.where(np.isfinite(theirs), np.abs(theirs), 0)
    allowed = check.tolerance * (sizes + sizes.mean()) + check.absolute + np.ravel(noise)
    gaps = np.abs(np.subtract(ours, theirs, out=np.zeros_like(ours), where=unequal))
    with np.errstate(divide="ignore", over="ignore"):
        worst = np.argmax(np.divide(gaps, allowed, out=np.zeros_like(gaps), where=unequal))
    return name, gaps[worst], allowed[worst], AGREES if gaps[worst] <= allowed[worst] else "DIFFERS"


def compare_values(ours: Any, theirs: Any, check: Check) -> list[Row]:
    """Deterministic results, to rounding."""
    a, b = dict(fields_of(ours)), dict(fields_of(theirs))
    return _paired(a, b, lambda name: _judge(name, a[name], b[name], check))


def compare_runs(ours: Sequence[Any], theirs: Sequence[Any], check: Check) -> list[Row]:
    """Independent runs on each side, by a t test of each value's mean over the runs."""
    a, b = ([dict(fields_of(run)) for run in runs] for runs in (ours, theirs))
    limit = _critical(sum(a[0][name].size for name in a[0] if name in b[0]), len(a) + len(b) - 2)

    def judge(name: str) -> Row:
        first, shapes = a[0][name], {run[name].squeeze().shape for run in a + b}
        if len(shapes) > 1 or object in (first.dtype, b[0][name].dtype):
            return _judge(name, first, b[0][name], check)
        x, y = (np.array([run[name].squeeze() for run in runs]) for runs in (a, b))
        with np.errstate(invalid="ignore"):
            error = np.sqrt(x.var(0, ddof=1) / len(x) + y.var(0, ddof=1) / len(y))
        return _judge(name, x.mean(0), y.mean(0), check, limit * np.nan_to_num(error))

    return _paired(a[0], b[0], judge)


def compare_draws(name: str, ours: Any, theirs: Any) -> list[Row]:
    """The means and variances of MCMC draws. R's are (draw, ...); ours may have chains in front."""
    r_draws = np.asarray(theirs, float)[None]
    draws = np.asarray(ours, float)
    draws = draws if draws.ndim == r_draws.ndim else draws[None]
    if draws.ndim < 2 or draws.shape[2:] != r_draws.shape[2:]:
        shapes = f"shape {np.shape(ours)}, but {np.shape(theirs)} in R"
        return [(name, np.nan, np.nan, f"DIFFERS: {shapes}")]
    sides = [side.reshape(*side.shape[:2], -1) for side in (draws, r_draws)]
    squares = [(side - side.mean((0, 1))) ** 2 for side in sides]
    rows = []
    for label, (x, y) in {f"mean({name})": sides, f"var({name})": squares}.items():
        error = np.hypot(diagnose(x)["mcse"], diagnose(y)["mcse"])
        if not np.isfinite(error).all():
            raise ValueError(f"{name} needs at least four draws on each side, all of them finite")
        noise = _critical(2 * error.size, np.inf) * error
        rows.append(_judge(label, x.mean((0, 1)), y.mean((0, 1)), Check(), noise))
    return rows


def _critical(n_values: int, df: float) -> float:
    """The standard errors that none of so many right values exceeds, but for a false alarm."""
    from scipy.special import stdtrit

    return float(-stdtrit(df, FALSE_ALARMS / 2 / max(n_values, 1)))
