"""The one input layer: users' tables and vectors in, float64 arrays out."""

from covary._input.columns import as_frame
from covary._input.containers import like, with_columns
from covary._input.doubts import warn_if_reordered, warn_if_respelt
from covary._input.ordinal import read_ordinal, read_ordinal_vector
from covary._input.schema import Schema, read_table, read_table_in_place
from covary._input.vectors import (
    Numbers,
    check_rows,
    read_labels,
    read_numbers,
    read_vector,
    read_weights,
    refuse_swamping,
)

__all__ = [
    "Numbers",
    "Schema",
    "as_frame",
    "check_rows",
    "like",
    "read_labels",
    "read_numbers",
    "read_ordinal",
    "read_ordinal_vector",
    "read_table",
    "read_table_in_place",
    "read_vector",
    "read_weights",
    "refuse_swamping",
    "warn_if_reordered",
    "warn_if_respelt",
    "with_columns",
]
