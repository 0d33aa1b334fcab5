"""Small result tables, built in a fraction of the time that pandas takes from a dict."""

import functools
import importlib
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

try:
    _from_blocks = importlib.import_module("pandas.api.internals").create_dataframe_from_blocks
except ModuleNotFoundError:  # Before pandas 3.
    _from_blocks = None
_LABELS_ARE_READ_ONLY = int(pd.__version__.split(".")[0]) >= 3


@functools.lru_cache(64)
def _labels(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def labels(names: Sequence[str]) -> pd.Index:
    """An index of names that recur."""
    return fresh(_labels(tuple(names)))


def fresh(cached: pd.Index) -> pd.Index:
    """A cached index for a result. Before pandas 3, users can write to ``columns.values``."""
    return cached.view() if _LABELS_ARE_READ_ONLY else cached.copy(deep=True)


def of(columns: Mapping[str, np.ndarray], index: pd.Index) -> pd.DataFrame:
    """A table of numeric columns, each as long as ``index``."""
    if _from_blocks is None:
        return pd.DataFrame(columns, index)
    arrays, places = list(columns.values()), defaultdict(list)
    for place, array in enumerate(arrays):
        places[array.dtype].append(place)
    blocks = [(np.array([arrays[j] for j in own]), np.array(own)) for own in places.values()]
    return _from_blocks(blocks, index, labels(list(columns)))
