"""R's ``sample``."""

import numbers
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import as_frame
from covary._input.columns import is_vector
from covary._run import Job
from covary.r_compat._mirror import mirror
from covary.r_compat._stream import stream
from covary.r_compat.base._draws import count, flat

_JOB = Job()
_LARGEST_POPULATION = 4_500_000_000_000_000


@mirror("base", "sample.int")
def sample_int(
    n: int, size: Any = None, replace: bool = False, prob: Any = None, useHash: bool | None = None
) -> np.ndarray:
    """``size`` of the numbers from 1 to ``n``; by default, all of them in random order."""
    if type(n) is not int or not 0 <= n <= _LARGEST_POPULATION:
        n = _checks.integer("n", n, 0, _LARGEST_POPULATION)
    size = count("size", n if size is None else size)
    replace = replace if type(replace) is bool else _checks.flag("replace", replace)
    if useHash is None:
        useHash = n > 1e7 and not replace and prob is None and size <= n / 2
    elif _checks.flag("useHash", useHash) and (replace or prob is not None):
        raise ValueError("useHash works only without replace and prob")
    out = np.empty(size, np.uintp)
    if prob is None:
        stream().sample(_JOB, n, replace, bool(useHash), out)
    elif len(weights := flat("prob", prob)) == n:
        stream().sample_weighted(_JOB, weights, replace, out)
    else:
        raise ValueError(f"prob has {len(weights)} values, but there are {n} items to sample")
    return out.view(np.intp)


@mirror("base")
def sample(x: Any, size: Any = None, replace: bool = False, prob: Any = None) -> Any:
    """``size`` items of ``x``, or of the numbers from 1 to ``x`` if it is a number.

    A Series keeps its labels. As in R, the items of a data frame are its columns.
    """
    if type(x) is int or (isinstance(x, numbers.Real) and not isinstance(x, bool)):
        return sample_int(x, size, replace, prob)
    if isinstance(x, range):
        return x.start + x.step * (sample_int(len(x), size, replace, prob) - 1)
    items = _items(x)
    chosen = sample_int(items.shape[-1], size, replace, prob) - 1
    return items.take(chosen, axis=1) if items.ndim == 2 else items.take(chosen)


def _items(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        return x.ravel(order="F")
    if isinstance(x, pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray):
        return x
    if isinstance(x, str):
        return np.array([x], dtype=object)
    if isinstance(x, list | tuple):
        return pd.Series(x).to_numpy()
    frame, _ = as_frame(x, "x")
    return frame.iloc[:, 0].to_numpy() if is_vector(x) else frame
