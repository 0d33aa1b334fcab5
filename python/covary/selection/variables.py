"""``select_variables``."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from covary import _checks
from covary._run import Job, RandomState, in_parallel, n_threads, seed_from, watched
from covary.selection import search as searches
from covary.selection.fit import Variables, read_inputs
from covary.selection.selected import Uncertainty, VariableSelection
from covary.selection.surrogate import HeldOut, InSample, Predictors, Subset

_SEARCHES = {
    "forward": searches.forward,
    "backward": searches.backward,
    "all": searches.all_subsets,
}

Rule = Callable[[InSample], searches.Path]


def select_variables(
    X: Any,
    fit: Any,
    *,
    search: Literal["forward", "backward", "all"] = "forward",
    variables: Variables = None,
    n_variables: int | None = None,
    max_variables: int | None = None,
    min_gain: float = 0.001,
    held_out: bool = True,
    stand_ins: bool = True,
    n_draws: int = 20,
    level: float = 0.9,
    n_jobs: int | None = -1,
    random_state: RandomState = 0,
    progress: bool = True,
) -> VariableSelection:
    """Finds the few variables from which a deep regression tree can reproduce a model's fit.

    Args:
        X: Predictors, at any rows. A categorical column is one variable.
        fit: A fitted model from covary or scikit-learn's protocol; its values at the rows of
            ``X``, of shape (row[, outcome]); or its posterior draws there, of shape
            ([chain, ]draw, row[, outcome]). Several outcomes count equally.
        search: "forward" adds the best variable at each step, "backward" removes the least
            useful, and "all" tries every subset, up to 65,536 of them.
        variables: The columns to choose among, if not all.
        n_variables: Select exactly this many. By default, selection stops where a variable adds
            no more than shuffled copies of it would.
        max_variables: Select no more than this many.
        min_gain: The least share of the fit's variance that a variable must add.
        held_out: Score each tree on rows that it was not grown on. The in-sample score can rank
            noise above real predictors.
        stand_ins: Look for variables that could replace each selected one.
        n_draws: How many posterior draws to repeat the search on, if ``fit`` has draws.
        level: The probability inside the table's intervals.
        n_jobs: Threads; -1 is every core.
        random_state: Seeds the held-out rows and the shuffles.
        progress: Show a progress bar on a long run.
    """
    scoring = HeldOut if _checks.flag("held_out", held_out) else InSample
    stand_ins, seed = _checks.flag("stand_ins", stand_ins), seed_from(random_state)
    level = _checks.number("level", level, 0, 1)
    schema, values, source = read_inputs(X, fit, variables)
    rule = _rule(search, values.shape[1], n_variables, max_variables, min_gain)
    data = Predictors(values, schema.n_levels, n_threads(n_jobs))
    mean, draws = source.thinned(_checks.integer("n_draws", n_draws))
    scale = _scales(mean)

    with watched(n_jobs, 0, " subsets", progress) as job:
        path = rule(scoring(data, mean / scale, job, seed))
    with watched(n_jobs, 0, " swaps", progress) as job:
        selected = path.selected() if stand_ins else []
        swaps = _stand_ins(HeldOut(data, mean / scale, job, seed), selected, schema.names)
    repeat = _Repeat(data, scoring, rule, path.subsets, seed)
    draws /= scale
    uncertainty = repeat.on_all(draws, progress) if len(draws) else None
    return VariableSelection.of(schema.names, path, held_out, swaps, uncertainty, level, scale)


def _rule(
    search: str, n_columns: int, exactly: int | None, most: int | None, min_gain: float
) -> Rule:
    method = _SEARCHES[_checks.choice("search", search, _SEARCHES)]
    min_gain = _checks.number("min_gain", min_gain, 0, 1, "[)")
    if exactly is not None and most is not None:
        raise ValueError("give n_variables or max_variables, not both")
    if exactly is not None:
        argument, size = "n_variables", _checks.integer("n_variables", exactly, 1, n_columns)
    else:
        argument, size = "max_variables", n_columns
        size = size if most is None else min(size, _checks.integer(argument, most, 1))
    if search == "all":
        searches.check_subsets(n_columns, size, argument)
    if exactly is not None:
        return searches.FixedSize(method, size)
    return searches.UntilNoise(method, size, min_gain)


def _scales(mean: np.ndarray) -> np.ndarray:
    """What gives each outcome the same weight."""
    return np.where(np.ptp(mean, axis=0) > 0, mean.std(0), 1.0)


def _stand_ins(scorer: InSample, selected: Subset, names: list[str]) -> pd.DataFrame:
    rows = [
        (names[column], names[other], share)
        for column in selected
        for other, share in searches.stand_ins(scorer, selected, column)
    ]
    return pd.DataFrame(rows, columns=["variable", "stand_in", "recovered"])


@dataclass(frozen=True)
class _Repeat:
    """Repeats the search on one draw, and projects the draw onto the subsets of the main search."""

    data: Predictors
    scoring: type[InSample]
    rule: Rule
    subsets: list[Subset]
    seed: int

    def on_one(self, number: int, draw: np.ndarray) -> tuple[Subset, np.ndarray]:
        scorer = self.scoring(self.data, draw, Job(self.data.n_threads), self.seed ^ (number << 32))
        return self.rule(scorer).selected(), scorer.scores(self.subsets)

    def on_all(self, draws: np.ndarray, progress: bool) -> Uncertainty:
        counts, scores = np.zeros(self.data.n_columns), []
        # The kernel has the threads, so draws take turns unless the user has set a backend.
        tasks = (_Repeat.on_one, self, enumerate(draws, 1), len(draws))
        for selected, score in in_parallel(*tasks, None, progress, unit="draw"):
            counts[selected] += 1
            scores.append(score)
        return Uncertainty(counts / len(draws), np.array(scores), draws.var(1).mean(1))
