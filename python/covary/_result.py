"""How a result that is mainly a table shows itself."""

import html
from abc import abstractmethod

import pandas as pd

_MOST_ROWS = 24


def _digits(value: float) -> str:
    return f"{value:.4g}"


class TableResult:
    """Prints a heading and a table, as text or in a notebook. A subclass supplies both."""

    table: pd.DataFrame

    @abstractmethod
    def _heading(self) -> str:
        """The text above the table."""

    def _shown(self) -> pd.DataFrame:
        return self.table

    def __repr__(self) -> str:
        if (shown := self._shown()).empty:
            return self._heading()
        body = shown.to_string(max_rows=_MOST_ROWS, float_format=_digits)
        return f"{self._heading()}\n{body}"

    def _repr_html_(self) -> str:
        heading = html.escape(self._heading()).replace("\n", "<br>")
        body = self._shown().to_html(max_rows=_MOST_ROWS, float_format=_digits)
        return f"<p>{heading}</p>{body}"
