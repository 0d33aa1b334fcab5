"""Warnings about data that can be read, but is probably not what was meant."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import pandas as pd

from covary import _checks

_PANDAS = (pd.Series, pd.DataFrame)
# Shorter text is a code, in which case can matter.
_LEAST_LETTERS = 3


def warn_if_reordered(**inputs: Any) -> None:
    """Rows are matched by position, so an input that was sorted on its own is scrambled."""
    indexes = [(name, data.index) for name, data in inputs.items() if isinstance(data, _PANDAS)]
    for name, index in indexes[1:]:
        first_name, first = indexes[0]
        if len(index) != len(first) or index.equals(first) or not index.is_unique:
            continue
        if index.nlevels == first.nlevels and index.isin(first).all():
            _checks.warn(
                f"{name} has the index of {first_name} in another order, but rows are matched by "
                f"position: pass {name}.loc[{first_name}.index] to match them by label, or "
                f"{name}.to_numpy() if they are already in step"
            )


def warn_if_respelt(levels: Iterable[Any], where: str, column: Any) -> None:
    """Text such as "Oslo" and "oslo" would be two categories. Declared ones are meant."""
    if str(getattr(column, "dtype", "")).casefold().startswith(("categor", "enum")):
        return
    by_plain: dict[str, str] = {}
    for level in levels:
        if isinstance(level, str) and len(level) >= _LEAST_LETTERS:
            plain = unicodedata.normalize("NFKC", level).casefold().removesuffix(".")
            if (earlier := by_plain.setdefault(plain, level)) != level:
                # Two ways to encode one accent look the same unless they are escaped.
                alike = unicodedata.normalize("NFC", earlier) == unicodedata.normalize("NFC", level)
                shown = " and ".join(map(ascii if alike else repr, (earlier, level)))
                _checks.warn(
                    f"{where} holds both {shown}, which count as two levels: spell them alike or, "
                    "if they differ, convert the column to a categorical type"
                )
                return
