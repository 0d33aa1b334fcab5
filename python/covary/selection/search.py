"""Searches for the best subset of each size, and the rule that says which size is enough."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from covary.selection.surrogate import InSample, Subset

MOST_SUBSETS = 2**16
_FALSE_ALARM = 0.02
# A stand-in recovers at least this share of what is lost with the variable that it replaces.
_RECOVERED = 0.8

# The best subset of each size from 1 up to the given one, with its score.
Search = Callable[[InSample, int], Iterator[tuple[Subset, float]]]


def forward(scorer: InSample, largest: int) -> Iterator[tuple[Subset, float]]:
    subset: Subset = []
    for _ in range(largest):
        subset, score = scorer.best(_additions(subset, scorer.data.n_columns))
        yield subset, score


def backward(scorer: InSample, largest: int) -> Iterator[tuple[Subset, float]]:
    path = [scorer.best([list(range(scorer.data.n_columns))])]
    while len(subset := path[-1][0]) > 1:
        path.append(
            scorer.best([subset[:i] + subset[i + 1 :] for i in reversed(range(len(subset)))])
        )
    yield from path[::-1][:largest]


def all_subsets(scorer: InSample, largest: int) -> Iterator[tuple[Subset, float]]:
    for size in range(1, largest + 1):
        yield scorer.best(
            list(map(list, itertools.combinations(range(scorer.data.n_columns), size)))
        )


def check_subsets(n_columns: int, largest: int, argument: str) -> None:
    """Refuses a search of all subsets that is too large. ``argument`` is the one that caps it."""
    totals = itertools.accumulate(math.comb(n_columns, size) for size in range(1, largest + 1))
    allowed = sum(1 for _ in itertools.takewhile(lambda total: total <= MOST_SUBSETS, totals))
    if allowed < largest:
        raise ValueError(
            f"a search of all subsets tries at most {MOST_SUBSETS:,}, and {n_columns} columns give "
            f"more: use a forward search, or set {argument} to at most {allowed}"
        )


def _additions(subset: Subset, n_columns: int) -> list[Subset]:
    return [[*subset, column] for column in range(n_columns) if column not in subset]


def noise_gain(scorer: InSample, base: Subset, column: int) -> float:
    """The most that noise would add to ``base``, if every column were a shuffle of ``column``.

    A few shuffles measure what noise usually adds. They miss its rare lucky splits, which are
    bounded by what the luckiest of as many noise columns would explain in a linear regression.
    """
    score, gains = scorer.shuffled_gains(base, column)
    z = -ndtri(_FALSE_ALARM / scorer.data.n_columns)
    usual = max(gains.mean(), 0) + z * gains.std(ddof=1)
    return float(max(usual, (1 - score) * z**2 / scorer.data.n_units))


@dataclass(frozen=True)
class Path:
    """The best subset of each size from 1. ``noise`` is empty where no stopping rule was used."""

    subsets: list[Subset]
    scores: list[float]
    noise: list[float]
    n_selected: int

    def order(self) -> Subset:
        """Columns in the order in which they first appear."""
        return list(dict.fromkeys(itertools.chain(*self.subsets)))

    def selected(self) -> Subset:
        chosen = self.subsets[self.n_selected - 1] if self.n_selected else []
        return [column for column in self.order() if column in chosen]


@dataclass(frozen=True)
class FixedSize:
    """Selects the best subset of one size."""

    search: Search
    size: int

    def __call__(self, scorer: InSample) -> Path:
        subsets, scores = zip(*self.search(scorer, self.size), strict=True)
        return Path(list(subsets), list(scores), [], self.size)


@dataclass(frozen=True)
class UntilNoise:
    """Selects the largest subset that beats every smaller one by more than noise would.

    A forward search ends at the first step that fails. The others go on, because they can find
    variables that matter only together.
    """

    search: Search
    largest: int
    min_gain: float

    def __call__(self, scorer: InSample) -> Path:
        subsets: list[Subset] = [[]]
        scores, noise, n_selected = [0.0], [], 0
        for subset, score in self.search(scorer, self.largest):
            newcomer = next(column for column in subset if column not in subsets[-1])
            noise.append(noise_gain(scorer, subsets[-1], newcomer))
            if score - max(scores) > max(noise[-1], self.min_gain):
                n_selected = len(subset)
            subsets.append(subset)
            scores.append(score)
            if self.search is forward and n_selected < len(subset):
                break
        return Path(subsets[1:], scores[1:], noise, n_selected)


def stand_ins(scorer: InSample, selected: Subset, column: int) -> Iterator[tuple[int, float]]:
    """The columns that can replace one of ``selected``, each with the share that it recovers."""
    rest = [other for other in selected if other != column]
    swaps = [swap for swap in _additions(rest, scorer.data.n_columns) if swap[-1] != column]
    without, whole, *rough = scorer.rough_scores([rest, selected, *swaps])
    swaps = [swap for swap, score in zip(swaps, rough, strict=True) if 2 * score > without + whole]
    if not swaps:
        return
    without, whole, *scores = scorer.scores([rest, selected, *swaps])
    # What a column adds even beside the variable is its own, and not the variable's.
    own = np.maximum(scorer.scores([[*selected, swap[-1]] for swap in swaps]) - whole, 0)
    gains, loss = np.array(scores) - without - own, whole - without
    for i in np.argsort(-gains, kind="stable"):
        if gains[i] >= _RECOVERED * loss > 0 and gains[i] > noise_gain(scorer, rest, swaps[i][-1]):
            yield swaps[i][-1], float(gains[i] / loss)
