"""Each term of a model: its part of the sampler, and its draws as R's fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from covary.r_compat.stochtree._draws import Draws
from covary.r_compat.stochtree._effect_samples import RandomEffectSamples
from covary.r_compat.stochtree._forest_samples import ForestSamples
from covary.r_compat.stochtree._leaf_scale import LeafScale, LogVariance
from covary.sampler import MeanForest, Trace


@dataclass
class Resumption:
    """One draw of an earlier model, and the new outcome's scale."""

    model: Mapping[str, Any]
    draw: int
    scale: float

    @property
    def ratio(self) -> float:
        return self.model["model_params"]["outcome_scale"] / self.scale

    def values(self, name: str, key: str, factor: float = 1.0) -> dict[str, np.ndarray]:
        """The field ``key`` as the kernel's ``name``, if the earlier model has it."""
        if key not in self.model:
            return {}
        return {name: np.atleast_1d(self.model[key][..., self.draw] * factor)}


@dataclass
class Term:
    """By itself, a part whose draws are not kept."""

    part: Any

    def start(self) -> Trace:
        """The values that a chain from the root starts with, where the part does not say."""
        return Trace()

    def fields(self, trace: Trace, scale: float) -> dict[str, Any]:
        return {}

    def resume(self, earlier: Resumption) -> Trace:
        return Trace()


class NoiseTerm(Term):
    def fields(self, trace: Trace, scale: float) -> dict[str, Any]:
        draws = trace["error_cov"].ravel() * scale**2
        return {"sigma2_global_samples": draws} if self.part.prior else {}

    def resume(self, earlier: Resumption) -> Trace:
        values = earlier.values("error_cov", "sigma2_global_samples", earlier.scale**-2)
        return Trace(values=values if self.part.prior else {})


@dataclass
class ForestTerm(Term):
    """A forest kept as the field ``name``, which starts by predicting ``level``."""

    name: str
    n_columns: int
    leaves: LeafScale
    variance_name: str = ""
    level: float = 0.0

    def start(self) -> Trace:
        if not self.level:
            return Trace()
        n_trees = self.part.trees.n_trees
        stumps = Draws.stumps(n_trees, self.level / n_trees)
        return Trace(self.leaves.to_kernel(stumps, self.n_columns))

    def fields(self, trace: Trace, scale: float) -> dict[str, Any]:
        assert trace.forest is not None
        draws, is_log = self.leaves.from_kernel(trace.forest), isinstance(self.leaves, LogVariance)
        constant = getattr(self.part, "basis", None) is None
        found = {self.name: ForestSamples.of(draws, trace.forest.dim, constant, is_log)}
        return found | (
            {self.variance_name: trace["leaf_cov"].ravel()} if self.variance_name else {}
        )

    def resume(self, earlier: Resumption) -> Trace:
        if self.name not in earlier.model:
            return self.start()
        factor = earlier.ratio if isinstance(self.part, MeanForest) else 1.0
        forests = earlier.model[self.name]
        if (found := (forests.num_trees(), forests.leaf_dimension())) != self.size():
            raise ValueError(
                f"{self.name} of previous_model_json has (trees, values in a leaf) {found}, "
                f"but this model has {self.size()}"
            )
        forest = self.leaves.to_kernel(forests.draw(earlier.draw), self.n_columns, factor)
        return Trace(forest, earlier.values("leaf_cov", self.variance_name, factor**2))

    def size(self) -> tuple[int, int]:
        return self.part.trees.n_trees, len(self.leaves.root)


class OrdinalTerm(ForestTerm):
    def fields(self, trace: Trace, scale: float) -> dict[str, Any]:
        cutpoints = {"cloglog_cutpoint_samples": trace["intercepts"].T}
        return super().fields(trace, scale) | (cutpoints if self.part.intercept_prior else {})

    def resume(self, earlier: Resumption) -> Trace:
        cutpoints = earlier.values("intercepts", "cloglog_cutpoint_samples")
        return Trace(super().resume(earlier).forest, cutpoints)


@dataclass
class InterceptTerm(Term):
    """The treatment effect's intercept: a forest of one leaf."""

    n_columns: int

    def fields(self, trace: Trace, scale: float) -> dict[str, Any]:
        assert trace.forest is not None
        values = Draws(trace.forest).values().reshape(-1, trace.forest.dim)
        return {"tau_0_samples": values.T * scale}

    def resume(self, earlier: Resumption) -> Trace:
        values = earlier.values("tau_0", "tau_0_samples", 1 / earlier.scale)
        return Trace(Draws.stumps(1, values["tau_0"]).ensemble(self.n_columns) if values else None)


@dataclass
class CodedTerm(Term):
    terms: Sequence[Term] = field(default_factory=list)

    def fields(self, trace: Trace, scale: float) -> dict[str, Any]:
        control, treated = trace["codes"].T.copy()
        codes = {"b_0_samples": control, "b_1_samples": treated}
        return fields_of(self.terms, trace, scale) | codes

    def resume(self, earlier: Resumption) -> Trace:
        codes = [
            *earlier.values("b_0", "b_0_samples").values(),
            *earlier.values("b_1", "b_1_samples").values(),
        ]
        values = {"codes": np.concatenate(codes)} if codes else {}
        return Trace(None, values, [term.resume(earlier) for term in self.terms])


@dataclass
class EffectsTerm(Term):
    labels: list[str]

    def fields(self, trace: Trace, scale: float) -> dict[str, Any]:
        samples = RandomEffectSamples.of(trace, np.arange(len(self.labels)) + 1, self.part.mean)
        return {"rfx_samples": samples}

    def resume(self, earlier: Resumption) -> Trace:
        if "rfx_samples" not in earlier.model:
            return Trace()
        if list(earlier.model["rfx_unique_group_ids"]) != self.labels:
            raise ValueError("previous_model_json has other groups than rfx_group_ids_train")
        draw = earlier.model["rfx_samples"].trace.select([earlier.draw])
        return Trace(values=draw.values | {"alpha": draw["alpha"] * earlier.ratio})


def fields_of(terms: Sequence[Term], trace: Trace, scale: float) -> dict[str, Any]:
    pairs = zip(terms, trace.parts, strict=True)
    return {key: value for term, own in pairs for key, value in term.fields(own, scale).items()}
