"""What the BART estimators share: running their parts, and keeping the draws."""

import dataclasses
import functools
import zlib
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from covary import _checks
from covary._core.trees import Ensemble
from covary._estimator import BayesianEstimator, Rows
from covary._input import Schema
from covary._posterior import Draws, summarise
from covary._run import Chains, Job, n_threads
from covary._saving import expect
from covary.bart.layout import Layout
from covary.bart.settings import Settings
from covary.sampler import Data, Part, Trace, Trees, sample

# A mean over draws that is less certain than this many posterior sds is worth a warning.
_LARGE_MONTE_CARLO_ERROR = 0.5
# The parts that are forests of one leaf.
_INTERCEPTS = ("intercept", "effect intercept")


@dataclass
class Plan:
    """A model that is ready to sample: its parts by name, and the attributes that it will set."""

    data: Data
    parts: dict[str, Part]
    fitted: dict[str, Any]

    def checksum(self) -> int:
        """Of the data and priors, so that chains are only ever continued on the same posterior."""
        data, outcomes = self.data, self.fitted.get("outcomes_")
        scaling = [outcomes.offset, outcomes.scale] if outcomes else None
        whole = [data.X, data.y, data.weights, data.max_bins, scaling, *self.parts.values()]
        return functools.reduce(lambda sum_, item: zlib.crc32(item, sum_), _as_bytes(whole), 0)


def _as_bytes(value: Any) -> Iterator[Any]:
    if isinstance(value, Trees) and value.sparse_after:
        # It follows from the length of the warm-up, and does not change the posterior.
        value = dataclasses.replace(value, sparse_after=0)
    if dataclasses.is_dataclass(value):
        value = list(vars(value).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _as_bytes(item)
    elif isinstance(value, np.ndarray):
        yield value.ravel("F").data
    else:
        yield str(value).encode()


def check_keywords(given: Iterable[str], known: Collection[str] = ()) -> None:
    for name in given:
        if name not in known:
            hint = _checks.suggest(name, known)
            raise TypeError(f"unexpected keyword argument {name!r}{hint}")


class TreeModel(Settings, BayesianEstimator):
    """An estimator whose ``_plan`` reads the data and lists the sampler's parts.

    Attributes:
        traces_: Each part's draws by name, chain after chain, on the sampler's own scale.
        n_chains_: The chains that were run.
        n_draws_: The draws of each.
    """

    traces_: dict[str, Trace]
    n_chains_: int
    n_draws_: int
    checksum_: int

    @abstractmethod
    def _plan(self, X: Any, y: Any, *args: Any, **given: Any) -> Plan:
        """Takes the arguments of ``fit``."""

    @abstractmethod
    def _rows(self, X: Any, **given: Any) -> Rows:
        """Reads the rows to predict; "X" is the table that the forests split."""

    @abstractmethod
    def _mean_draws(self, X: Any, **given: Any) -> Draws:
        """What ``summary`` reports about each row."""

    @abstractmethod
    def _layout(self) -> dict[str, Layout]:
        """The parts that the other fitted attributes call for."""

    def _forest_schema(self) -> Schema:
        """The columns that the forests split."""
        return self.schema_

    def _check_saved(self) -> None:
        _checks.integer("seed_", self.seed_, 0, 2**64 - 1)
        n_draws = _checks.integer("n_draws_", self.n_draws_, 1) * self.n_chains_
        layout, n_columns = self._layout(), len(self._forest_schema().names)
        expect.that(n_draws > 0 and self.traces_.keys() >= layout.keys(), "traces_ lacks a part")
        for name, trace in self.traces_.items():
            layout.get(name, Layout()).check(name, trace, n_draws, n_columns)

    def _fit(self, plan: Plan) -> Self:
        chains = Chains.of(self)
        trace = sample(plan.data, list(plan.parts.values()), chains, self._n_grow())
        fitted = {
            "schema_": plan.data.schema,
            **plan.fitted,
            "traces_": dict(zip(plan.parts, trace.parts, strict=True)),
            "n_chains_": chains.n_chains,
            "n_draws_": chains.n_draws,
            "seed_": chains.seed,
            "checksum_": plan.checksum(),
        }
        self.__dict__ = {k: v for k, v in vars(self).items() if not k.endswith("_")} | fitted
        return self

    def resume(
        self,
        X: Any,
        y: Any,
        *args: Any,
        n_draws: int | None = None,
        keep: bool = True,
        **given: Any,
    ) -> Self:
        """Continues every chain from its last draw.

        A fitted model holds no training data, so give this what ``fit`` was given.

        Args:
            X: As in ``fit``.
            y: As in ``fit``.
            *args: As in ``fit``.
            n_draws: The further draws of each chain; by default the parameter of that name.
            keep: Keep the earlier draws. If False they count as warm-up.
            **given: As in ``fit``.
        """
        self._check_fitted()
        keep = _checks.flag("keep", keep)
        plan = self._plan_again(X, y, *args, **given)
        if plan.checksum() != self.checksum_:
            raise ValueError("resume needs the X, y, other data and model parameters of the fit")
        old, count = Trace(parts=list(self.traces_.values())), self.n_draws_
        new_count = _checks.integer("n_draws", self.n_draws if n_draws is None else n_draws, 1)
        seed = int(np.random.default_rng([self.seed_, count]).integers(2**63))
        chains = dataclasses.replace(
            Chains.of(self), n_chains=self.n_chains_, n_warmup=0, n_draws=new_count, seed=seed
        )
        starts = [old.select([(chain + 1) * count - 1]) for chain in range(self.n_chains_)]
        n_grow = self._n_grow() if self.method == "grow" else 0
        trace = sample(plan.data, list(plan.parts.values()), chains, n_grow, starts)
        if keep:
            earlier = np.arange(self.n_chains_ * count).reshape(-1, count)
            later = earlier.size + np.arange(self.n_chains_ * new_count).reshape(-1, new_count)
            order = np.hstack([earlier, later]).ravel().tolist()
            trace, new_count = Trace.concatenate([old, trace]).select(order), count + new_count
        traces = dict(zip(plan.parts, trace.parts, strict=True))
        self.traces_, self.n_draws_, self.seed_ = traces, new_count, seed
        return self

    def _plan_again(self, X: Any, y: Any, *args: Any, **given: Any) -> Plan:
        return self._plan(X, y, *args, **given)

    def summary(self, X: Any = None, level: float = 0.95, **given: Any) -> Any:  # type: ignore[override]
        """Each unknown's mean, sd and interval, with Monte Carlo error, ESS and R-hat.

        With ``X``, each of its rows' predictions follows. Their R-hat is high for any BART, whose
        chains stay in different modes; what matters is the Monte Carlo error of the pooled mean.
        """
        self._check_fitted()
        unknowns = self.parameter_draws()
        if X is None:
            check_keywords(given)
            return summarise(unknowns, level)
        table = summarise({**unknowns, "prediction": self._mean_draws(X, **given)}, level)
        rows = table[table.index.str.startswith("prediction[")]
        if (rows["mcse"] > _LARGE_MONTE_CARLO_ERROR * rows["sd"]).mean() > 0.5:
            _checks.warn("Monte Carlo error is over half the predictions' sd: raise n_chains")
        return table

    def parameter_draws(self) -> dict[str, Draws]:
        """The posterior draws of the model's named unknowns."""
        self._check_fitted()
        forests = self._forests()
        splits = np.stack([f.split_counts().sum(1) / f.n_trees for f in forests.values()], axis=1)
        return {"leaves_per_tree": Draws(self._by_chain(1 + splits), {"forest": list(forests)})}

    @property
    def n_trees_(self) -> int:
        """What ``n_trees`` came to in the fit."""
        self._check_fitted()
        return next(iter(self._forests().values())).n_trees

    def _forests(self) -> dict[str, Ensemble]:
        """Every forest that can split, by name."""
        traces = self.traces_.items()
        return {k: t.forest for k, t in traces if t.forest is not None and k not in _INTERCEPTS}

    def _by_chain(self, draws: np.ndarray) -> np.ndarray:
        return draws.reshape(self.n_chains_, self.n_draws_, *draws.shape[1:])

    def _job(self) -> Job:
        return Job(n_threads(self.n_jobs))

    def _sum(self, trace: Trace, X: np.ndarray, averaged: bool = False) -> np.ndarray:
        """A forest's sum as (draw, row, value); if ``averaged``, its mean as the only draw."""
        forest, X = trace.forest, np.asfortranarray(X)
        assert forest is not None
        if averaged and len(X) > 256:
            return forest.averaged().predict(self._job(), X)
        sums = forest.predict(self._job(), X)
        return sums.mean(axis=0, keepdims=True) if averaged else sums

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
