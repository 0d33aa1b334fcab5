"""``impute``, and what it returns."""

from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from covary import _arviz, _checks, _plot
from covary._input import as_frame, with_columns
from covary._input.tables import is_float_matrix, open_table
from covary._posterior import Draws, summarise, tails
from covary._result import TableResult
from covary._run import Chains, RandomState
from covary.imputation.columns import Columns
from covary.imputation.models import CopulaModel, NormalModel, Pace
from covary.imputation.plot import bars, histograms
from covary.imputation.pooling import pool_results

_MODELS: dict[str, type[NormalModel | CopulaModel]] = {"normal": NormalModel, "copula": CopulaModel}
_LEAST_WARMUP = 60


def impute(
    table: Any,
    method: str = "normal",
    *,
    columns: Iterable[str | int] | None = None,
    n_chains: int = 4,
    n_warmup: int | None = None,
    n_draws: int = 250,
    thin: int | None = None,
    n_jobs: int | None = -1,
    random_state: RandomState = None,
    progress: bool = True,
) -> "Imputation":
    """Samples the posterior of a table's missing cells, given that they are missing at random.

    Args:
        table: Any table. Complete categorical columns inform the imputation too.
        method: ``"normal"`` models the numeric columns as multivariate normal. ``"copula"`` uses
            only their ranks, also fills ordered and two-level columns, and imputes only values
            that a column already holds.
        columns: The columns to use, by name or position. By default, all that the method can.
        n_chains: Independent chains.
        n_warmup: Sweeps that each chain discards. By default 60, and more until the chain is
            seen to mix.
        n_draws: Draws that each chain keeps.
        thin: Sweeps for each kept draw. By default 1, or as many as the warm-up shows are needed.
        n_jobs: Threads; -1 is every core. The draws do not depend on it.
        random_state: Seeds the sampler and every completed table.
        progress: Show a progress bar during a long run.
    """
    model = _MODELS[_checks.choice("method", method, _MODELS)]
    opened = open_table(table, "table")
    if opened.n_rows < 2:
        raise ValueError(f"table must have at least 2 rows, not {opened.n_rows}")
    names = [str(name) if opened.named else f"x{j}" for j, name in enumerate(opened.labels)]
    parts = Columns.read(opened, names, columns, method == "copula")
    pace = Pace(n_warmup is None, thin is None, parts.slowness())
    settings = SimpleNamespace(
        n_chains=n_chains,
        n_warmup=_LEAST_WARMUP * pace.spacing if n_warmup is None else n_warmup,
        n_draws=n_draws,
        thin=pace.spacing if thin is None else thin,
        n_jobs=n_jobs,
        random_state=random_state,
        progress=progress,
    )
    chains = Chains.of(settings)
    fitted, data = model(parts, chains, pace), with_columns(table, [])
    # The frame of a pandas table or a matrix can share the memory of its copy.
    is_plain = isinstance(table, pd.DataFrame) or is_float_matrix(table)
    frame = as_frame(data, "table")[0] if is_plain else as_frame(table, "table")[0].copy()
    return Imputation(method, data, frame, names, fitted, chains.n_chains)


class Imputation(TableResult):
    """The posterior of a table's missing cells, from ``covary.impute``.

    Attributes:
        method: ``"normal"`` or ``"copula"``.
        names: The modelled columns, in the order of ``correlation_draws``.
        table: How many cells are missing in each column that is filled.
    """

    def __init__(
        self,
        method: str,
        data: Any,
        frame: pd.DataFrame,
        names: list[str],
        model: NormalModel | CopulaModel,
        n_chains: int,
    ) -> None:
        self.method, self.names = method, [names[j] for j in model.columns.modelled]
        self._data, self._frame, self._all_names = data, frame, names
        self._model, self._n_chains = model, n_chains
        filled = sorted((model.columns.modelled | model.columns.constant).items())
        self._missing = {j: np.flatnonzero(np.isnan(values)) for j, values in filled}
        counts = np.array([len(rows) for rows in self._missing.values()])
        labels = [names[j] for j in self._missing]
        self.table = pd.DataFrame({"missing": counts, "share": counts / len(frame)}, labels)

    def _heading(self) -> str:
        return (
            f"Imputation of {self.table.missing.sum():,} cells in {len(self._frame):,} rows: "
            f"{self.method} model, {len(self._model.draws):,} draws"
        )

    def completed(self, m: int = 5) -> list[Any]:
        """``m`` completed tables, of the type that came in, from draws spread over the chains."""
        total = len(self._model.draws)
        m = _checks.integer("m", m, 1, total)
        _checks.fits_in_memory("the completed tables", m, *self._frame.shape)
        draws = [(k + 1) * total // m - 1 for k in range(m)]
        return self._model.completed(self._data, self._frame, draws)

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """For each imputed cell: ``row``, ``column``, ``estimate``, ``lower`` and ``upper``.

        ``row`` is a pandas table's index label, and otherwise the position. The estimate is the
        posterior mean under the normal model, and the median under the copula.
        """
        summaries, parts = self._model.summaries(self._frame, tails(level)), []
        for j, rows in self._missing.items():
            if j not in summaries:
                first = np.argmin(np.isnan(self._model.columns.constant[j]))
                summaries[j] = [self._frame.iloc[np.full(len(rows), first), j].to_numpy()] * 3
            ends = dict(zip(("estimate", "lower", "upper"), summaries[j], strict=True))
            where = {"row": self._frame.index[rows], "column": self._all_names[j]}
            parts.append(pd.DataFrame(where | ends))
        return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)

    def pool(
        self, analysis: Callable[[Any], Any], m: int = 20, level: float = 0.95
    ) -> pd.DataFrame:
        """Runs ``analysis`` on ``m`` completed tables, and combines the results as ``covary.pool``.

        ``analysis`` returns a statsmodels result, or a pair (estimates, standard errors).
        """
        tables = self.completed(_checks.integer("m", m, 2))
        return pool_results([analysis(table) for table in tables], level)

    @property
    def correlation_draws(self) -> np.ndarray:
        """(chain, draw, column, column). Under the copula, they are those of its latent normals."""
        draws = self._model.correlations()
        return draws.reshape(self._n_chains, -1, *draws.shape[1:])

    @property
    def correlation(self) -> pd.DataFrame:
        """The posterior mean of the correlations."""
        return pd.DataFrame(self._model.correlations().mean(0), self.names, self.names)

    def parameter_draws(self) -> dict[str, Draws]:
        """The draws of each pair's correlation."""
        first, second = np.triu_indices(len(self.names), 1)
        pairs = [f"{self.names[a]}, {self.names[b]}" for a, b in zip(first, second, strict=True)]
        return {"correlation": Draws(self.correlation_draws[..., first, second], {"pair": pairs})}

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Each correlation's mean, sd and interval, with Monte Carlo error, ESS and R-hat."""
        if len(self.names) < 2:
            raise ValueError("there are no correlations to summarise, as one column is modelled")
        return summarise(self.parameter_draws(), level)

    def to_arviz(self) -> Any:
        """The correlations' draws, for ArviZ.

        The normal model adds each column's mean and sd, and the log-likelihood of each row that
        has an observed cell. The copula's rank likelihood does not split into rows.
        """
        model, unknowns = self._model, self.parameter_draws()
        if not isinstance(model, NormalModel):
            return _arviz.convert(unknowns)

        def by_chain(draws: np.ndarray) -> np.ndarray:
            return draws.reshape(self._n_chains, -1, draws.shape[1])

        axes = {"column": self.names}
        unknowns |= {name: Draws(by_chain(draws), axes) for name, draws in model.margins().items()}
        y = np.column_stack(list(model.columns.modelled.values()))
        seen = np.flatnonzero(~np.isnan(y).all(axis=1))
        logs = by_chain(model.log_likelihood(seen))
        observed = _arviz.Observed(self._frame.index[seen], y[seen], logs, axes=axes)
        return _arviz.convert(unknowns, observed)

    def plot(self, column: str | None = None, ax: Any = None) -> Any:
        """A column's observed and imputed values; by default that with the most missing cells."""
        known = {self._all_names[j]: j for j in self._model.columns.modelled}
        default = max(known, key=lambda name: len(self._missing[known[name]]))
        j = known[default if column is None else _checks.choice("column", column, known)]
        rows, values = self._missing[j], self._model.columns.modelled[j]
        tables = self.completed(min(10, len(self._model.draws)))
        imputed = pd.concat([as_frame(table, "table")[0].iloc[rows, j] for table in tables])
        parts = {"observed": self._frame.iloc[:, j].dropna(), "imputed": imputed}
        ax = _plot.axes(ax)
        if len(np.unique(values)) > 12 or self.method == "normal":
            histograms(ax, parts)
        else:
            levels = np.unique(values, return_index=True)
            bars(ax, parts, list(self._frame.iloc[levels[1][~np.isnan(levels[0])], j]))
        ax.set(xlabel=_plot.text(self._all_names[j]), ylabel="share of cells")
        ax.legend()
        return ax
