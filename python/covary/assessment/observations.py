"""The importance of each observation: how the score on fixed rows moves when it is left out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _plot
from covary._result import TableResult
from covary._run import RandomState, in_parallel, seed_from
from covary.assessment.data import Data
from covary.assessment.folds import seed_for
from covary.assessment.models import Model, check_given, fit_copy
from covary.assessment.ranking import error_of_mean, rank_range
from covary.assessment.rules import Rule, rule_for

_LEAST_DRAWS = 100
_BATCHES = 16
_MANY_CHAINS = 8
_BLOCK_CELLS = 2**22


@dataclass(frozen=True, repr=False, eq=False)
class ObservationImportance(TableResult):
    """What each training row does for the score.

    Attributes:
        table: By row, in X's order. ``score`` is that without the row, and ``importance`` the rise
            over the full fit's: positive if the row helps. ``mc_error`` leaves its rank anywhere
            from ``best_rank`` to ``worst_rank``. ``method`` is "psis" or "refit", and
            ``pareto_k``, present where the model has draws, is the diagnostic that chose.
        score: The score of the fit to all rows.
        score_name: The score that was used.
    """

    table: pd.DataFrame
    score: float
    score_name: str

    @property
    def importance(self) -> pd.Series:
        return self.table["importance"]

    def _heading(self) -> str:
        refitted = int((self.table["method"] == "refit").sum())
        return (
            f"Rise in {self.score_name} without each row, from {self.score:.4g}; "
            f"{len(self.table) - refitted:,} rows reweighted and {refitted:,} refitted"
        )

    def _shown(self) -> pd.DataFrame:
        return self.table.sort_values("importance", ascending=False, kind="stable")

    def plot(self, ax: Any = None) -> Any:
        """Each row's importance ± 2 Monte Carlo errors, the extremes labelled. Returns the axes."""
        ax, table = _plot.axes(ax, (7.0, 4.0)), self.table.reset_index(drop=True)
        for method, marker, colour in zip(("psis", "refit"), "os", _plot.COLOURS, strict=False):
            if len(rows := table[table["method"] == method]):
                label = f"{'reweighted' if method == 'psis' else 'refitted'}, ± 2 MC errors"
                style = {"fmt": marker, "color": colour, "markersize": 3, "linewidth": 0.8}
                ax.errorbar(
                    rows.index, rows["importance"], 2 * rows["mc_error"], label=label, **style
                )
        for row in table["importance"].abs().nlargest(3).index:
            name, at = _plot.text(self.table.index[row]), (row, table["importance"][row])
            ax.annotate(name, at, (4, 2), textcoords="offset points")
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set(
            xlabel="row position", ylabel=f"rise in {_plot.text(self.score_name)} without the row"
        )
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
        return ax


def observation_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    X_test: Any = None,
    y_test: Any = None,
    score: Any = None,
    method: str = "auto",
    n_repeats: int = 5,
    sample_weight: Any = None,
    given: Mapping[str, Any] | None = None,
    given_test: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> ObservationImportance:
    """Leaves out each row, and always scores the same rows. Other arguments are as for ``skill``.

    Args:
        X_test: The rows to score; by default all of X, the one left out included.
        y_test: Their outcomes.
        method: "auto" reweights a Bayesian fit's draws by Pareto-smoothed importance sampling,
            and refits only where the Pareto k is too high. "refit" refits for every row.
        n_repeats: For a random estimator without draws, the seeds that give the Monte Carlo error.
        given_test: ``given`` for the rows of ``X_test``.
        random_state: Seeds every fit, in place of the estimator's own seed.
    """
    _checks.choice("method", method, ("auto", "refit"))
    n_repeats = _checks.integer("n_repeats", n_repeats, 2, 10_000)
    data = scored = Data.read(estimator, X, y, given, sample_weight)
    check_given(estimator, data)
    if len(data) < 2:
        raise ValueError("X needs at least 2 rows, so that one can be left out")
    if X_test is not None or y_test is not None or given_test is not None:
        scored = Data.read(estimator, X_test, y_test, given_test, suffix="_test").coded_as(data)
    job = _Job(estimator, rule_for(score, scored), data, scored.complete(), seed_from(random_state))
    model = job.fit(None, 0)
    if model.has("log_likelihood") and model.has("predict_draws"):
        full, degrees, columns = _from_draws(job, model, method == "auto", n_jobs, progress)
    else:
        full, degrees, columns = _from_repeats(job, n_repeats, n_jobs, progress)
    importance, mc_error = columns.pop("importance"), columns.pop("mc_error")
    first = {"score": full + importance, "importance": importance, "mc_error": mc_error}
    table = pd.DataFrame(first | rank_range(importance, mc_error, degrees) | columns, data.index)
    return ObservationImportance(table, full, job.rule.name)


@dataclass(frozen=True)
class _Job:
    estimator: Any
    rule: Rule
    data: Data
    scored: Data
    seed: int

    def fit(self, without: int | None, repeat: int) -> Model:
        if without is None:
            return fit_copy(self.estimator, self.data, seed_for(self.seed, repeat), reseed=True)
        data = self.data.take(np.delete(np.arange(len(self.data)), without))
        return fit_copy(self.estimator, data, seed_for(self.seed, repeat, without + 1), reseed=True)

    def losses(self, without: int | None, repeat: int) -> np.ndarray:
        return self.rule.losses(self.fit(without, repeat), self.scored)

    def score(self, without: int, repeat: int) -> float:
        return float(self.losses(without, repeat) @ self.scored.shares)

    def posterior_score(self, without: int) -> tuple[float, float]:
        posterior = _Posterior(self, self.fit(without, 0))
        return posterior.score, posterior.mc_error


class _Posterior:
    """A fit's score from its draws. Batches of consecutive draws give the Monte Carlo error."""

    def __init__(self, job: _Job, model: Model):
        n_chains, n_draws, _ = model.log_likelihood(job.data.take(slice(1))).shape
        self.count = n_chains * n_draws
        if self.count < 2:
            raise ValueError("the estimator needs at least 2 draws to show its Monte Carlo error")
        # Whole chains are independent even where they do not mix.
        n_batches = n_chains * (1 if n_chains >= _MANY_CHAINS else -(-_BATCHES // n_chains))
        edges = np.linspace(0, self.count, min(n_batches, 2 * _BATCHES, self.count) + 1).astype(int)
        self.parts = [slice(None), *map(slice, edges[:-1], edges[1:])]
        draws = job.rule.draws(model, job.scored)
        self.block_rows = max(1, _BLOCK_CELLS // draws[0].size)
        self.scorers = [job.rule.reweighted(draws[part], job.scored) for part in self.parts]
        self.even = self._scores(np.zeros((1, self.count)))
        self.score, self.mc_error = float(self.even[0, 0]), float(error_of_mean(self.even[1:])[0])

    def _scores(self, log_weights: np.ndarray) -> np.ndarray:
        """(all draws and then each batch, set of weights)."""
        rows = []
        for part, scorer in zip(self.parts, self.scorers, strict=True):
            weights = np.exp(log_weights[:, part] - log_weights[:, part].max(1, keepdims=True))
            rows.append(scorer(weights / weights.sum(1, keepdims=True)))
        return np.array(rows)

    def changes(self, log_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row of weights, the change in score and its Monte Carlo error."""
        blocks = np.array_split(log_weights, -(-len(log_weights) // self.block_rows))
        changes = np.hstack([self._scores(block) for block in blocks]) - self.even
        return changes[0], error_of_mean(changes[1:])


def _from_draws(
    job: _Job, model: Model, reweight: bool, n_jobs: int | None, progress: bool
) -> tuple[float, int, dict[str, Any]]:
    full, n_rows = _Posterior(job, model), len(job.data)
    importance, mc_error, k = np.zeros(n_rows), np.zeros(n_rows), np.full(n_rows, np.inf)
    most_k = min(1 - 1 / math.log10(full.count), 0.7)
    reweight &= full.count >= _LEAST_DRAWS and (
        job.data.weights is None or model.weighs_likelihood()
    )
    start = 0
    for block in job.data.blocks() if reweight else ():
        rows, start = np.arange(start, start + len(block)), start + len(block)
        log_weights, k[rows] = _smoothed(model.training_log_likelihood(block))
        if (good := k[rows] <= most_k).any():
            importance[rows[good]], mc_error[rows[good]] = full.changes(log_weights[good])
    rest = np.flatnonzero(k > most_k)
    tasks = ((int(row),) for row in rest)
    refits = in_parallel(_Job.posterior_score, job, tasks, len(rest), n_jobs, progress)
    for row, (score, error) in zip(rest, refits, strict=True):
        importance[row], mc_error[row] = score - full.score, math.hypot(error, full.mc_error)
    columns: dict[str, Any] = {"importance": importance, "mc_error": mc_error}
    columns["method"] = np.where(k > most_k, "refit", "psis")
    return full.score, len(full.parts) - 2, columns | ({"pareto_k": k} if reweight else {})


def _smoothed(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log weights, (row, draw), that take each row out of the posterior; and their Pareto k."""
    from arviz_stats.base import array_stats

    by_row = np.ascontiguousarray(log_likelihood.reshape(-1, log_likelihood.shape[2]).T)
    log_weights, k = np.zeros(by_row.shape), np.full(len(by_row), np.inf)
    for row, values in enumerate(by_row):
        if not np.isfinite(values).all():
            continue
        if np.ptp(values) < 1e-8:
            k[row] = 0.0
            continue
        try:
            with np.errstate(all="ignore"):
                smoothed, shape = array_stats.psislw(values)
        except ValueError:
            # The largest weights are tied, so they have no tail to fit, and the row is refitted.
            continue
        if np.isfinite(shape) and np.isfinite(smoothed).all():
            log_weights[row], k[row] = smoothed, shape
    return log_weights, k


def _from_repeats(
    job: _Job, n_repeats: int, n_jobs: int | None, progress: bool
) -> tuple[float, int, dict[str, Any]]:
    wholes = ((None, repeat) for repeat in range(n_repeats))
    losses = np.array(list(in_parallel(_Job.losses, job, wholes, n_repeats, n_jobs, progress)))
    if (losses == losses[0]).all():
        losses, n_repeats = losses[:1], 1
    full, n_rows = losses @ job.scored.shares, len(job.data)
    tasks = ((row, repeat) for repeat in range(n_repeats) for row in range(n_rows))
    each = in_parallel(_Job.score, job, tasks, n_repeats * n_rows, n_jobs, progress)
    changes = np.reshape(list(each), (n_repeats, n_rows)) - full[:, None]
    columns = {"importance": changes.mean(0), "mc_error": error_of_mean(changes), "method": "refit"}
    return float(full.mean()), n_repeats - 1, columns
