"""From a table to the standardised numeric columns of a linear model."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary._input import Schema, read_table, read_weights


@dataclass(frozen=True)
class Scaling:
    """Each column's mean and standard deviation; that of a constant column is exactly 0."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, weights: np.ndarray | None) -> tuple["Scaling", np.ndarray]:
        """Also returns the standardised values. ``weights`` must average 1."""
        # Measuring from the first row keeps a constant column exact, and a large shift harmless.
        standard = values - values[0]
        shift = standard.mean(0) if weights is None else weights @ standard / len(values)
        standard -= shift
        weighted = standard if weights is None else standard * weights[:, None]
        scale = np.sqrt(np.einsum("ij,ij->j", weighted, standard) / len(values))
        if not np.isfinite(scale).all():
            raise ValueError("the data holds values too large to square: rescale it")
        scaling = cls(values[0] + shift, scale)
        standard *= scaling.inverse
        return scaling, standard

    @property
    def inverse(self) -> np.ndarray:
        return np.divide(1, self.scale, out=np.zeros_like(self.scale), where=self.scale > 0)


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
    if all(levels is None for levels in schema.levels):
        return coded
    columns = term_columns(schema)
    _checks.fits_in_memory("the indicators of X's categories", len(coded), len(columns))
    terms = np.empty((len(coded), len(columns)), order="F")
    for term, j in enumerate(columns):
        terms[:, term] = coded[:, j]
        if schema.levels[j] is not None:
            level = 1 + term - np.searchsorted(columns, j)
            np.equal(coded[:, j], level, out=terms[:, term], where=~np.isnan(coded[:, j]))
    return terms


def centred_terms(schema: Schema, coded: np.ndarray, scaling: Scaling) -> np.ndarray:
    """New rows' terms, less their training means. A missing category averages over the levels."""
    terms = expand(schema, coded) - scaling.centre
    if (missing := np.isnan(terms)).any():
        columns = term_columns(schema)
        is_number = np.array([schema.levels[j] is None for j in columns])
        _refuse_missing(schema, missing & is_number & (scaling.scale > 0), columns)
        terms[missing] = 0.0
    return terms


def _refuse_missing(schema: Schema, missing: np.ndarray, columns: np.ndarray) -> None:
    if missing.any():
        row, term = np.argwhere(missing)[0]
        raise ValueError(
            f"column {schema.names[columns[term]]!r} of X is missing (NaN) in row {row}, and a "
            "linear model needs every cell: drop such rows, or fill them with covary.impute"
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
    standard: np.ndarray
    weights: np.ndarray | None
    mean_weight: float
    kept: np.ndarray | slice
    n_given: int

    @classmethod
    def read(cls, X: Any, sample_weight: Any, least_rows: int = 2) -> "Training":
        schema, coded = read_table(X)
        n_given, weights = len(coded), read_weights(sample_weight, len(coded))
        kept = slice(None) if weights is None or weights.all() else weights > 0
        if (missing := np.isnan(coded)).any():
            empty = missing[kept].all(0)
            counted = True if weights is None else (weights > 0)[:, None]
            _refuse_missing(schema, missing & counted & ~empty, np.arange(len(empty)))
            coded = np.where(empty, 0.0, coded)
        schema, coded = _observed_levels(schema, coded[kept])
        if len(coded) < least_rows:
            raise ValueError(f"X has {len(coded)} sample(s), but this model needs {least_rows}")
        mean_weight = 1.0 if weights is None else float(weights[kept].mean())
        weights = None if weights is None else weights[kept] / mean_weight
        scaling, standard = Scaling.fit(expand(schema, coded), weights)
        if not scaling.scale.all():
            standard = standard[:, scaling.scale > 0]
        return cls(schema, scaling, standard, weights, mean_weight, kept, n_given)

    def with_intercept(self) -> np.ndarray:
        """A column of ones, then the standardised terms."""
        design = np.ones((len(self.standard), 1 + self.standard.shape[1]), order="F")
        design[:, 1:] = self.standard
        return design

    def unscaled(self, slopes: np.ndarray) -> np.ndarray:
        """Slopes of the standardised terms, along the last axis, as slopes of all the terms."""
        varies = self.scaling.scale > 0
        if varies.all():
            return slopes / self.scaling.scale
        full = np.zeros((*slopes.shape[:-1], len(varies)))
        full[..., varies] = slopes / self.scaling.scale[varies]
        return full


def _observed_levels(schema: Schema, coded: np.ndarray) -> tuple[Schema, np.ndarray]:
    """Drops the levels that no row has, since nothing can be learnt about them."""
    kept = list(schema.levels)
    for j, levels in enumerate(schema.levels):
        if levels and not (present := _counts(coded[:, j], len(levels)) > 0).all():
            coded = coded if coded.flags.writeable else coded.copy(order="F")
            coded[:, j] = (np.cumsum(present) - 1)[coded[:, j].astype(int)]
            kept[j] = [level for level, seen in zip(levels, present, strict=True) if seen]
    return dataclasses.replace(schema, levels=kept), coded


def _counts(codes: np.ndarray, n_levels: int) -> np.ndarray:
    return np.bincount(codes.astype(int), minlength=n_levels)
