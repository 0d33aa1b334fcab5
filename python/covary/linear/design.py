"""From a table to the standardised numeric columns of a linear model."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from covary import _checks
from covary._input import Schema, read_table_in_place, read_weights
from covary._input.tables import surely_finite
from covary._run import Chains
from covary.linear.algebra import check_memory, row_slices

# Some rows' weight, their mean, and their sum of squares about it.
_Moments = tuple[float, np.ndarray, np.ndarray]


def _merged(first: _Moments, second: _Moments) -> _Moments:
    mass, gap = first[0] + second[0], second[1] - first[1]
    share = second[0] / (mass or 1.0)
    return mass, first[1] + share * gap, first[2] + second[2] + first[0] * share * gap**2


@dataclass(frozen=True)
class Scaling:
    """Each column's mean and standard deviation; that of a constant column is exactly 0."""

    centre: np.ndarray
    scale: np.ndarray

    @property
    def inverse(self) -> np.ndarray:
        return np.reciprocal(self.scale, out=np.zeros(self.scale.shape), where=self.scale > 0)


class Standardised:
    """A table's terms at mean 0 and sd 1, worked out for a few rows at a time and never held.

    Args:
        expansion: From rows of ``table`` to their terms.
        weights: They must average 1.
    """

    def __init__(
        self,
        table: np.ndarray,
        weights: np.ndarray | None,
        expansion: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> None:
        # Measuring from the first row keeps a constant column exact, and a large shift harmless.
        self._table, self._expansion, self._first = table, expansion, expansion(table[:1])[0]
        blocks = (self._moments(b, weights) for b in row_slices(len(table), len(self._first)))
        _, self._shift, squares = functools.reduce(_merged, blocks)
        scale = np.sqrt(squares / len(table))
        if not surely_finite(scale):
            raise ValueError("the data holds values too large to square: rescale it")
        self.scaling = Scaling(self._first + self._shift, scale)
        self._inverse, self._kept = self.scaling.inverse, cast(Any, slice(None))
        self.shape = len(table), len(scale)

    def _from_first(self, rows: slice) -> np.ndarray:
        terms = np.array(self._expansion(self._table[rows]), order="F")
        return np.subtract(terms, self._first, out=terms)

    def _moments(self, rows: slice, weights: np.ndarray | None) -> _Moments:
        terms = self._from_first(rows)
        own = np.ones(len(terms)) if weights is None else weights[rows]
        mass = len(terms) if weights is None else own.sum()
        mean = own @ terms / (mass or 1.0)
        terms -= mean
        return mass, mean, own @ np.square(terms, out=terms)

    def drop_constants(self) -> None:
        if (count := int(np.count_nonzero(self.scaling.scale))) < self.shape[1]:
            self._kept, self.shape = self.scaling.scale > 0, (len(self), count)

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, rows: slice) -> np.ndarray:
        terms = self._from_first(rows)
        terms -= self._shift
        terms *= self._inverse
        return terms[:, self._kept]


def term_columns(schema: Schema) -> np.ndarray:
    """For each term of the model, the position of the table's column that it comes from."""
    widths = [1 if levels is None else max(1, len(levels) - 1) for levels in schema.levels]
    return np.repeat(np.arange(len(widths)), widths)


def term_names(schema: Schema) -> list[str]:
    """A number is one term. A category has one, ``name[level]``, for each level but its first."""
    return [
        term
        for name, levels in zip(schema.names, schema.levels, strict=True)
        for term in [f"{name}[{level}]" for level in (levels or [])[1:]] or [name]
    ]


def expand(schema: Schema, coded: np.ndarray) -> np.ndarray:
    """The terms' values; a missing category is NaN in each of its terms."""
    if schema.levels.count(None) == len(schema.levels):
        return coded
    columns = term_columns(schema)
    _checks.fits_in_memory("the indicators of X's categories", len(coded), len(columns))
    terms = np.asfortranarray(coded).T[columns].T
    starts = np.searchsorted(columns, np.arange(len(schema.levels) + 1))
    for j, levels in enumerate(schema.levels):
        if levels is not None:
            own = terms[:, starts[j] : starts[j + 1]]
            np.equal(own, np.arange(1, own.shape[1] + 1), out=own)
            own[np.isnan(coded[:, j])] = np.nan
    return terms


def centred_terms(
    schema: Schema, coded: np.ndarray, scaling: Scaling, first_row: int = 0
) -> np.ndarray:
    """New rows' terms, less their training means. A missing category averages over the levels."""
    terms = np.subtract(expand(schema, coded), scaling.centre, order="F")
    if (missing := np.isnan(terms)).any():
        columns = term_columns(schema)
        is_number = np.array([schema.levels[j] is None for j in columns])
        _refuse_missing(schema, missing & is_number & (scaling.scale > 0), columns, first_row)
        terms[missing] = 0.0
    return terms


def _refuse_missing(
    schema: Schema, missing: np.ndarray, columns: np.ndarray, first_row: int = 0
) -> None:
    if missing.any():
        row, term = np.argwhere(missing)[0]
        raise ValueError(
            f"column {schema.names[columns[term]]!r} of X is missing (NaN) in row "
            f"{first_row + row}, and a linear model needs every cell: drop such rows, or "
            "fill them with covary.impute"
        )


@dataclass(frozen=True)
class Training:
    """A table made ready for a fit, without its rows of zero weight.

    Attributes:
        standard: The standardised terms that vary.
        weights: The rows' weights divided by ``mean_weight``, if there are any.
        kept: Picks the rows that remain from anything of ``n_given`` rows.
    """

    schema: Schema
    scaling: Scaling
    standard: Standardised
    weights: np.ndarray | None
    mean_weight: float
    kept: np.ndarray | slice
    n_given: int

    @classmethod
    def read(
        cls, X: Any, sample_weight: Any, chains: Chains | None = None, least_rows: int = 2
    ) -> "Training":
        """Refuses at once a table whose products, or whose draws from ``chains``, would not fit."""
        schema, coded = read_table_in_place(X)
        n_given, weights = len(coded), read_weights(sample_weight, len(coded))
        kept = slice(None) if weights is None or weights.all() else weights > 0
        if not surely_finite(coded) and (missing := np.isnan(coded)).any():
            empty = missing[kept].all(0)
            counted = True if weights is None else (weights > 0)[:, None]
            _refuse_missing(schema, missing & counted & ~empty, np.arange(len(empty)))
            coded = np.where(empty, 0.0, coded)
        schema, coded = _observed_levels(schema, coded[kept])
        if len(coded) < least_rows:
            raise ValueError(f"X has {len(coded)} sample(s), but this model needs {least_rows}")
        width = len(term_columns(schema))
        _checks.fits_in_memory(f"the products of {width:,} terms", 4, min(len(coded), width), width)
        if chains is not None:
            check_memory(chains, width)
        mean_weight = 1.0 if weights is None else float(weights[kept].mean())
        weights = None if weights is None else weights[kept] / mean_weight
        standard = Standardised(coded, weights, functools.partial(expand, schema))
        standard.drop_constants()
        return cls(schema, standard.scaling, standard, weights, mean_weight, kept, n_given)

    @property
    def ones(self) -> np.ndarray:
        """The intercept's column."""
        return np.broadcast_to(1.0, (len(self.standard), 1))

    def unscaled(self, slopes: np.ndarray) -> np.ndarray:
        """Slopes of the standardised terms, along the last axis, as slopes of all the terms."""
        if slopes.shape[-1] == len(self.scaling.scale):
            return slopes / self.scaling.scale
        varies = self.scaling.scale > 0
        full = np.zeros((*slopes.shape[:-1], len(varies)))
        full[..., varies] = slopes / self.scaling.scale[varies]
        return full


def _observed_levels(schema: Schema, coded: np.ndarray) -> tuple[Schema, np.ndarray]:
    """Drops the levels that no row has, since nothing can be learnt about them."""
    if not any(schema.levels):
        return schema, coded
    kept = list(schema.levels)
    for j, levels in enumerate(schema.levels):
        if levels and not (present := _counts(coded[:, j], len(levels)) > 0).all():
            coded = coded if coded.flags.writeable else coded.copy(order="F")
            coded[:, j] = (np.cumsum(present) - 1)[coded[:, j].astype(int)]
            kept[j] = [level for level, seen in zip(levels, present, strict=True) if seen]
    return dataclasses.replace(schema, levels=kept), coded


def _counts(codes: np.ndarray, n_levels: int) -> np.ndarray:
    return np.bincount(codes.astype(int), minlength=n_levels)
