"""What covary's estimators share, on top of scikit-learn's protocol."""

import functools
import math
import os
import zlib
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import DataConversionWarning, NotFittedError

from covary import _arviz, _checks, _plot, _saving
from covary._input import Schema, read_labels, read_numbers, warn_if_respelt
from covary._posterior import Draws, quantiles, summarise, tails
from covary._run import RandomState, seed_from
from covary._scoring import Regressor

# Everything that a prediction needs about its rows; each array's first axis is the row.
Rows = dict[str, np.ndarray]
# Gives standard normals of shape (chain, draw, row, ...).
Normals = Callable[[Sequence[int]], np.ndarray]

_BLOCK_CELLS = 2**21


class Estimator(BaseEstimator):
    """A model of a table.

    ``fit`` sets its attributes together, after all that can fail, so that an error or Ctrl-C
    leaves the estimator as it was. It sets ``schema_``, from which the rest follows.
    """

    schema_: Schema

    def __sklearn_is_fitted__(self) -> bool:
        return "schema_" in vars(self)

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit first")

    @property
    def n_features_in_(self) -> int:
        return len(self.schema_.names)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if not self.schema_.named:
            raise AttributeError("feature_names_in_ exists only where X had column names")
        return np.array(self.schema_.names, dtype=object)

    def _encode(self, X: Any) -> np.ndarray:
        self._check_fitted()
        return self.schema_.encode(X, "X", type(self).__name__)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the fitted model to one file, atomically; ``covary.load`` reads it."""
        self._check_fitted()
        _saving.save(self, path)


class BayesianEstimator(Estimator, metaclass=ABCMeta):
    """A model fitted by sampling. ``fit`` also sets ``seed_``."""

    seed_: int

    @abstractmethod
    def parameter_draws(self) -> dict[str, Draws]:
        """The posterior draws of the model's named unknowns."""

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each unknown's mean, sd and interval, with Monte Carlo error, ESS and R-hat."""
        self._check_fitted()
        return summarise(self.parameter_draws(), level)

    def plot(self, most: int = 9) -> Any:
        """Trace plots of the first ``most`` unknowns, one line a chain. Returns the figure."""
        self._check_fitted()
        traces = [
            pair
            for name, draws in self.parameter_draws().items()
            for pair in zip(
                draws.labels(name), draws.values.reshape(*draws.values.shape[:2], -1).T, strict=True
            )
        ][: _checks.integer("most", most, 1)]
        panels = _plot.panels(len(traces), size=(4.0, 2.6))
        for ax, (label, trace) in zip(panels, traces, strict=True):
            ax.set_prop_cycle(color=_plot.COLOURS)
            ax.plot(trace, linewidth=0.7, alpha=0.8)
            ax.set(xlabel="draw", ylabel="value")
            ax.set_title(_plot.text(label), fontsize="medium")
        return panels[0].figure

    def to_arviz(self, X: Any = None, y: Any = None, **given: Any) -> Any:
        """The draws, with named axes, for ArviZ's ``summary``, ``loo``, ``compare`` and plots.

        A fitted model holds no training data. Given what ``fit`` was given, the result also has
        the groups ``log_likelihood``, ``observed_data`` and ``posterior_predictive``. In those a
        class is its position in ``classes_``.
        """
        self._check_fitted()
        if not _arviz.wants_rows(X, y, given):
            return _arviz.convert(self.parameter_draws())
        observed = _observe(self, X, y, given)
        return _arviz.convert(self.parameter_draws() | self._estimands(X, **given), observed)

    def _estimands(self, X: Any, **given: Any) -> dict[str, Draws]:
        """Unknowns that are defined over the rows of X."""
        return {}

    def _generator(self, random_state: RandomState, rows: Rows) -> np.random.Generator:
        """By default the same rows get the same noise from a fit, and other rows other noise."""
        if random_state is not None:
            return np.random.default_rng(seed_from(random_state))
        checksums = [zlib.crc32(np.nan_to_num(part).tobytes()) for part in rows.values()]
        return np.random.default_rng([self.seed_, *checksums])


def _observe(model: Any, X: Any, y: Any, given: dict[str, Any]) -> _arviz.Observed:
    logs, drawn = model.log_likelihood(X, y, **given), model.predict_draws(X, **given)
    index = _arviz.index_of(X, logs.shape[2])
    if is_classifier(model):
        position = pd.Index(model.classes_).get_indexer
        labels, numbers = read_labels(y, "y", len(index))
        drawn = position(drawn.ravel()).reshape(drawn.shape)
        return _arviz.Observed(index, position(pd.Index(labels))[numbers], logs, drawn)
    names = model.outcome_names_
    values = read_numbers(y, "y", len(index), missing=True).select(names, "y")
    axes = {"outcome": names} if drawn.ndim == 4 else {}
    return _arviz.Observed(index, values.reshape(drawn.shape[2:]), logs, drawn, axes)


def routed(*names: str) -> dict[str, bool | None]:
    """Declares inputs that a method takes as ``**given`` to scikit-learn's metadata routing."""
    return dict.fromkeys(names)


def read_classes(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """A classifier's ``classes_``, and each row's position among them."""
    classes, numbers = read_labels(y, "y", n_rows)
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise ValueError("Unknown label type: y must hold classes, but is continuous")
    warn_if_respelt(classes, "y", y)
    if isinstance(y, np.ndarray) and y.ndim == 2:
        _checks.warn(
            "A column-vector y was passed when a 1d array was expected", DataConversionWarning
        )
    return classes, numbers


def row_blocks(rows: Rows, cells_per_row: int) -> Iterator[Rows]:
    """The rows in blocks of bounded memory; no rows give one empty block."""
    size = max(1, _BLOCK_CELLS // cells_per_row)
    for start in range(0, max(1, len(rows["X"])), size):
        yield {name: part[start : start + size] for name, part in rows.items()}


def stratified_normals(seed: int) -> Normals:
    """Evenly spaced normal quantiles, shuffled over the draws and shared by all rows.

    Marginal quantiles then have less Monte Carlo error, and do not depend on the other rows.
    """
    rng = np.random.default_rng(seed)

    def normals(shape: Sequence[int]) -> np.ndarray:
        n_chains, n_draws, _, *rest = shape
        grid = ndtri((np.arange(n_chains * n_draws) + 0.5) / (n_chains * n_draws))
        shuffled = rng.permuted(np.broadcast_to(grid, (*rest, len(grid))), axis=-1)
        shared = np.moveaxis(shuffled, -1, 0).reshape(n_chains, n_draws, 1, *rest)
        return np.broadcast_to(shared, shape)

    return normals


class BayesianRegressor(Regressor, BayesianEstimator):
    """Draws and intervals, for a subclass that supplies ``_draw_shape`` and ``_draws``."""

    def _rows(self, X: Any) -> Rows:
        """Reads the rows to predict. A model that needs more than X takes it here, by keyword."""
        return {"X": self._encode(X)}

    @abstractmethod
    def _draw_shape(self) -> tuple[int, ...]:
        """(chain, draw[, outcome])."""

    @abstractmethod
    def _draws(self, rows: Rows, noise: bool, normals: Normals) -> np.ndarray:
        """(chain, draw, row[, outcome]), taking any further randomness from ``normals``."""

    def predict_draws(
        self, X: Any, *, noise: bool = True, random_state: RandomState = None, **given: Any
    ) -> np.ndarray:
        """Posterior draws, of shape (chain, draw, row[, outcome]) and joint across outcomes.

        Args:
            X: The rows to predict.
            noise: Draw new outcomes; if False, draw their mean function.
            random_state: Seeds the noise. By default the fit's seed and the rows do.
            **given: Whatever else ``predict`` takes about the rows.
        """
        rows = self._rows(X, **given)
        _checks.fits_in_memory("the draws", len(rows["X"]), *self._draw_shape())

        generator = functools.cache(lambda: self._generator(random_state, rows))
        noise = _checks.flag("noise", noise)
        return self._draws(rows, noise, lambda shape: generator().standard_normal(shape))

    def predict_interval(
        self, X: Any, level: float = 0.95, *, noise: bool = True, **given: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Equal-tailed intervals as (lower, upper), each of shape (row[, outcome]).

        Args:
            X: The rows to predict.
            level: The probability inside each interval.
            noise: Bound a new outcome; if False, bound its mean function.
            **given: Whatever else ``predict`` takes about the rows.
        """
        ends, noise = tails(level), _checks.flag("noise", noise)
        blocks = row_blocks(self._rows(X, **given), math.prod(self._draw_shape()))
        draws = (self._draws(rows, noise, stratified_normals(self.seed_)) for rows in blocks)
        lower, upper = np.concatenate([quantiles(part, ends) for part in draws], axis=1)
        return lower, upper
