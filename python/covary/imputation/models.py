"""The two imputation models: each samples its posterior, and fills cells from it."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd

from covary import _checks
from covary._core import gibbs
from covary._input import with_columns
from covary._posterior import quantiles
from covary._run import Chains, Job, n_threads
from covary.imputation.columns import Columns
from covary.linear.gaussian import log_density

_BLOCK_CELLS = 2**22


class Pace(NamedTuple):
    """Whether a chain may lengthen its warm-up and its thinning, and its first thinning."""

    open_warmup: bool
    open_thin: bool
    spacing: int

    def run(self, chains: Chains, kernel: Callable[..., list[Any]], *data: Any) -> np.ndarray:
        """The chains' draws, one after another."""
        draws, stuck = zip(*chains.run(kernel, self, *data), strict=True)
        if self.open_thin and 2 * sum(stuck) > len(stuck):
            _checks.warn(
                "the chains mix slowly even at the longest default run: check summary(), "
                "and raise thin and n_warmup if R-hat is high"
            )
        return np.concatenate(draws)


def _correlations(draws: np.ndarray, dim: int, n_kept: int) -> np.ndarray:
    """From the covariance with which each draw starts, among the first ``n_kept`` columns."""
    covariance = draws[:, : dim * dim].reshape(-1, dim, dim)[:, :n_kept, :n_kept].astype(float)
    sd = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    return (covariance / (sd[:, :, None] * sd[:, None, :])).clip(-1, 1)


class NormalModel:
    """A multivariate normal. Only its parameters are kept, and cells are drawn when asked for."""

    def __init__(self, columns: Columns, chains: Chains, pace: Pace) -> None:
        self.columns, self.seed, self.job = columns, chains.seed, Job(n_threads(chains.n_jobs))
        self.values, self.centre, self.scale = columns.standardised()
        dim = len(self.centre)
        _checks.fits_in_memory("the draws", 3, chains.n_chains, chains.n_draws, dim, dim + 1)
        draws = pace.run(chains, gibbs.normal_moments, self.values)
        self.draws = draws.reshape(-1, dim * (dim + 1))

    def correlations(self) -> np.ndarray:
        return _correlations(self.draws, len(self.centre), len(self.columns.modelled))

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's standardised mean and covariance."""
        dim = len(self.centre)
        return self.draws[:, dim * dim :], self.draws[:, : dim * dim].reshape(-1, dim, dim)

    def margins(self) -> dict[str, np.ndarray]:
        """The modelled columns' means and sds, as (draw, column)."""
        (mean, cov), count = self._moments(), len(self.columns.modelled)
        sd = np.sqrt(np.diagonal(cov, axis1=1, axis2=2)) * self.scale
        return {"mean": (mean * self.scale + self.centre)[:, :count], "sd": sd[:, :count]}

    def log_likelihood(self, rows: np.ndarray) -> np.ndarray:
        """(draw, row): the log density of the observed cells, given the indicators."""
        (mean, cov), values = self._moments(), self.values[rows]
        _checks.fits_in_memory("the log-likelihood", 2, len(mean), *values.shape)

        def density(block: np.ndarray, kept: np.ndarray) -> np.ndarray:
            errors = block[:, kept] - mean[:, None, kept]
            return log_density(errors, cov[:, kept][:, :, kept]) - np.log(self.scale[kept]).sum()

        result = np.empty((len(mean), len(rows)))
        patterns, position = np.unique(~np.isnan(values), axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):
            result[:, position == number] = density(values[position == number], pattern)
        is_indicator = np.arange(values.shape[1]) >= len(self.columns.modelled)
        return result - density(values, is_indicator) if is_indicator.any() else result

    def _cells(
        self, values: np.ndarray, draws: np.ndarray, *key: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """(draw, missing cell), in row-major order and in the data's units; each cell's column."""
        seed = int(np.random.SeedSequence([self.seed, *key]).generate_state(1, np.uint64)[0])
        cells = gibbs.normal_cells(self.job, np.asfortranarray(values), draws.T, seed)
        column = np.flatnonzero(np.isnan(values)) % values.shape[1]
        cells = cells.reshape(len(draws), len(column))
        cells *= self.scale[column]
        cells += self.centre[column]
        return cells, column

    def completed(self, table: Any, frame: pd.DataFrame, draws: Sequence[int]) -> list[Any]:
        drawn, column = self._cells(self.values, self.draws[list(draws)], 0)
        owners = [np.flatnonzero(column == k) for k in range(len(self.columns.modelled))]

        def filled(cells: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
            for j, values in self.columns.constant.items():
                if np.isnan(values).any():
                    yield j, np.full(len(values), np.nanmax(values))
            for (j, values), own in zip(self.columns.modelled.items(), owners, strict=True):
                if len(own):
                    whole = values.copy()
                    whole[np.flatnonzero(np.isnan(values))] = cells[own]
                    yield j, whole

        return [with_columns(table, filled(cells)) for cells in drawn]

    def summaries(self, frame: pd.DataFrame, ends: list[float]) -> dict[int, list[Any]]:
        """For each modelled column, its missing cells' estimates, lower ends and upper ends."""
        missing = np.isnan(self.values)
        rows = np.flatnonzero(missing.any(1))
        block_of = np.cumsum(missing.sum(1)[rows]) * len(self.draws) // _BLOCK_CELLS
        parts = []
        for number, block in enumerate(np.split(rows, np.flatnonzero(np.diff(block_of)) + 1)):
            cells = self._cells(self.values[block], self.draws, 1, number)[0]
            parts.append(np.vstack([cells.mean(0), quantiles(cells[None], ends)]))
        joined, column = np.concatenate(parts, axis=1), np.nonzero(missing)[1]
        return {j: list(joined[:, column == k]) for k, j in enumerate(self.columns.modelled)}


class CopulaModel:
    """A Gaussian copula. Each imputed cell is a copy of an observed one, its donor."""

    def __init__(self, columns: Columns, chains: Chains, pace: Pace) -> None:
        self.columns = columns
        values = columns.ranked()
        dim, counts = values.shape[1], np.isnan(values).sum(0)[: len(columns.modelled)]
        size = dim * dim + counts.sum()
        _checks.fits_in_memory("the draws", 2, chains.n_chains, chains.n_draws, size, itemsize=4)
        draws = pace.run(chains, gibbs.copula_cells, values, len(columns.modelled))
        self.dim, self.draws = dim, draws.reshape(-1, size)

    def correlations(self) -> np.ndarray:
        return _correlations(self.draws, self.dim, len(self.columns.modelled))

    def _levels(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each modelled column: a donor row for each level, and (draw, missing cell) levels."""
        start, found = self.dim**2, {}
        for j, values in self.columns.modelled.items():
            end = start + np.isnan(values).sum()
            found[j] = _donors(values), self.draws[:, start:end]
            start = end
        return found

    def completed(self, table: Any, frame: pd.DataFrame, draws: Sequence[int]) -> list[Any]:
        levels = self._levels()

        def sources(draw: int) -> Iterator[tuple[int, np.ndarray]]:
            for j, values in (self.columns.modelled | self.columns.constant).items():
                if (missing := np.isnan(values)).any():
                    rows = np.arange(len(values))
                    rows[np.flatnonzero(missing)] = (
                        levels[j][0][levels[j][1][draw].astype(int)]
                        if j in levels
                        else np.argmin(missing)
                    )
                    yield j, rows

        return [_with_copies(table, frame, sources(draw)) for draw in draws]

    def summaries(self, frame: pd.DataFrame, ends: list[float]) -> dict[int, list[Any]]:
        """For each modelled column, its missing cells' medians, lower ends and upper ends."""
        ranks = np.rint(np.array([0.5, *ends]) * (len(self.draws) - 1)).astype(int)
        return {
            j: [frame.iloc[:, j].iloc[donors[picked]].to_numpy() for picked in _nth(drawn, ranks)]
            for j, (donors, drawn) in self._levels().items()
        }


def _donors(values: np.ndarray) -> np.ndarray:
    """A row for each observed level, from the lowest. ``np.unique``'s stable sort is slow."""
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[values[rows].argsort()]
    ordered = values[rows]
    return np.minimum.reduceat(rows, np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]]))


def _nth(draws: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each cell's order statistics at ``ranks``, as (rank, cell)."""
    blocks = np.array_split(draws.T, 1 + draws.size // _BLOCK_CELLS)
    picked = [np.sort(np.ascontiguousarray(block))[:, ranks] for block in blocks]
    return np.concatenate(picked).T.astype(int)


def _with_copies(table: Any, frame: pd.DataFrame, sources: Iterator[tuple[int, np.ndarray]]) -> Any:
    """The table with some columns' cells taken from other rows, which keeps the columns' types."""
    wrapped = nw.from_native(table, pass_through=True)
    if isinstance(table, pd.DataFrame) or not isinstance(wrapped, nw.DataFrame | nw.LazyFrame):
        return with_columns(table, ((j, frame.iloc[:, j].array[rows]) for j, rows in sources))
    eager = wrapped.lazy().collect() if isinstance(wrapped, nw.LazyFrame) else wrapped
    filled = eager.with_columns(eager[eager.columns[j]][rows] for j, rows in sources)
    return (filled.lazy() if isinstance(wrapped, nw.LazyFrame) else filled).to_native()
