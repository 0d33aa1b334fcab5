"""What a class's ``_check_saved`` asks of the fields that a file gave it."""

import sys
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np

LARGEST = sys.float_info.max
SMALLEST = 5e-324


def that(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def shape(name: str, values: Any, expected: Sequence[int]) -> None:
    found = np.shape(values)
    that(found == tuple(expected), f"{name} has the shape {found}, not {tuple(expected)}")


def numbers(
    name: str, values: Any, expected: Sequence[int], low: float = -LARGEST, high: float = LARGEST
) -> None:
    """Doubles of this shape, from ``low`` to ``high``: never NaN, and by default finite."""
    array = np.asarray(values)
    that(array.dtype == np.float64, f"{name} holds {array.dtype}, not float64")
    shape(name, array, expected)
    for extreme in (array.min(), array.max()) if array.size else ():
        that(low <= extreme <= high, f"{name} holds {extreme:g}, which is out of range")


def covariances(name: str, values: np.ndarray, expected: Sequence[int]) -> None:
    """Positive definite matrices along the last two axes."""
    numbers(name, values, expected)
    try:
        np.linalg.cholesky(values)
    except np.linalg.LinAlgError:
        raise ValueError(f"{name} is not positive definite") from None
    # That reads one triangle, and rounding can take a singular matrix through it.
    sd = np.sqrt(np.diagonal(values, axis1=-2, axis2=-1))
    skew = np.abs(values - values.mT) / sd[..., None] / sd[..., None, :]
    that(skew.max(initial=0) < 1e-3, f"{name} is not symmetric")
    that(np.linalg.slogdet(values).sign.all(), f"{name} is singular")


def labels(name: str, values: Collection[Hashable], least: int = 1) -> None:
    """At least so many labels, all different."""
    that(len(values) >= least, f"{name} has {len(values)} labels")
    that(len(set(values)) == len(values), f"{name} holds a label twice")


def classes(values: np.ndarray) -> None:
    shape("classes_", values, [len(values)])
    labels("classes_", values.tolist(), 2)
