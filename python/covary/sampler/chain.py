"""Running parts: all their chains at once, or one step at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from covary import _checks
from covary._core import sampler as kernel
from covary._input import read_numbers, read_vector
from covary._run import Chains, Job, RandomState, n_threads, seed_from
from covary.sampler.data import Data
from covary.sampler.parts import (
    CodedForests,
    MeanForest,
    MultinomialForests,
    Part,
    RandomEffects,
    Trees,
    VarianceForest,
    covariance,
)
from covary.sampler.trace import Trace


def sample(
    data: Data,
    parts: Sequence[Part],
    chains: Chains,
    n_grow: int = 0,
    starts: Sequence[Trace] | None = None,
) -> Trace:
    """Runs the chains of a model, each sweep updating ``parts`` in order.

    Args:
        data: What to fit.
        parts: The model.
        chains: How many chains, how long, and their seed.
        n_grow: So many of each chain's first sweeps grow their trees from the root.
        starts: One draw for each chain to start from. What a draw lacks starts as ``parts`` say.

    Returns:
        The draws, chain after chain, with a part for each of ``parts``.
    """
    for name, least in ("n_chains", 1), ("n_warmup", 0), ("n_draws", 0), ("thin", 1):
        _checks.integer(name, getattr(chains, name), least)
    if starts is not None and len(starts) != chains.n_chains:
        raise ValueError(f"starts must hold one draw for each of the {chains.n_chains} chains")
    _check_parts(parts)
    _check_memory(data, parts, chains)
    raw = chains.run(
        kernel.run, data, list(parts), _checks.integer("n_grow", n_grow, 0, 2**63), starts
    )
    return Trace.concatenate([Trace.from_kernel(chain, chains.n_draws) for chain in raw])


def _check_parts(parts: Iterable[Part]) -> None:
    if sum(isinstance(part, VarianceForest) for part in parts) > 1:
        raise ValueError("parts may hold only one VarianceForest")


def _forests(parts: Iterable[Part]) -> Iterator[tuple[Trees, int]]:
    """The trees of each forest, and the values in each of its leaves."""
    for part in parts:
        if isinstance(part, CodedForests):
            yield from _forests(part.forests)
        elif isinstance(part, MeanForest):
            n_basis = 1 if part.basis is None else part.basis.shape[1]
            yield part.trees, n_basis * len(part.leaf_cov)
        elif isinstance(part, MultinomialForests):
            yield from [(part.trees, 1)] * len(part.intercepts)
        elif trees := getattr(part, "trees", None):
            yield trees, 1


def _check_memory(data: Data, parts: Sequence[Part], chains: Chains) -> None:
    """Estimates a tree at three leaves, and the draws twice over, for when chains are joined."""
    forests = list(_forests(parts))
    per_draw = sum(trees.n_trees * (64 + 24 * dim) for trees, dim in forests)
    per_draw += sum(8 * data.X.shape[1] for trees, _ in forests if trees.sparse_after is not None)
    per_draw += sum(
        8 * (p.n_groups or 0) * len(p.cov) for p in parts if isinstance(p, RandomEffects)
    )
    per_row = sum(trees.n_trees * 3 / 8 + 24 * dim for trees, dim in forests)
    running = min(chains.n_chains, n_threads(chains.n_jobs)) * len(data.X) * per_row
    kept = 2 * chains.n_chains * chains.n_draws * per_draw
    _checks.fits_in_memory("so many trees, rows and draws", running + kept, itemsize=1)


class Chain:
    """One chain, for a Gibbs loop written in Python.

    Parts that are added share its residuals, error covariance, weights and random stream. A step
    of one's own reads and assigns the first three.

    Args:
        data: What to fit.
        random_state: The seed.
        number: Which of that seed's chains this is.
    """

    def __init__(self, data: Data, random_state: RandomState = None, number: int = 0) -> None:
        number = _checks.integer("number", number)
        self._state = kernel.State(Job(), data, seed_from(random_state), number)
        self._parts: list[Part] = []

    def add(self, part: Part) -> "Step":
        """Starts a part, with its forests and effects at zero."""
        _check_parts([*self._parts, part])
        step = Step(kernel.Step(self._state, part))
        self._parts.append(part)
        return step

    @property
    def residuals(self) -> np.ndarray:
        """A copy of the outcomes less every mean term, as (row, outcome). Assign to change them."""
        return self._state.residuals().T

    @residuals.setter
    def residuals(self, values: Any) -> None:
        self._state.set_residuals(read_numbers(values, "residuals").values)

    @property
    def error_cov(self) -> np.ndarray:
        """(outcome, outcome)."""
        return self._state.error_cov()

    @error_cov.setter
    def error_cov(self, value: Any) -> None:
        self._state.set_error_cov(covariance("error_cov", value))

    @property
    def weights(self) -> np.ndarray:
        """Each row's weight. A variance forest's next update multiplies what is assigned."""
        return self._state.weights()

    @weights.setter
    def weights(self, values: Any) -> None:
        self._state.set_weights(None if values is None else read_vector(values, "weights"))


class Step:
    """A part, running in a ``Chain``."""

    def __init__(self, step: kernel.Step) -> None:
        self._step = step
        self._n_draws = 0

    def update(self, grow: bool = False) -> None:
        """Draws the part's unknowns given all the others; ``grow`` grows trees from the root."""
        self._step.update(Job(), _checks.flag("grow", grow))

    def record(self) -> None:
        """Keeps the current values as a draw of ``trace``."""
        self._step.record()
        self._n_draws += 1

    def trace(self) -> Trace:
        """The draws recorded so far."""
        return Trace.from_kernel(self._step.recorded(), self._n_draws)

    def current(self) -> Trace:
        """The current values, as one draw."""
        return Trace.from_kernel(self._step.current(), 1)

    def restore(self, draw: Trace) -> None:
        """Sets those unknowns that one draw holds, and keeps the residuals true to them."""
        self._step.restore(draw)
