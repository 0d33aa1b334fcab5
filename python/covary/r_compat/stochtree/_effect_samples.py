"""A container of draws of random effects."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from covary import _checks
from covary._input import read_numbers
from covary.r_compat._mirror import mirror
from covary.r_compat._result import RList
from covary.r_compat.stochtree._datasets import expect, group_numbers, index
from covary.r_compat.stochtree._json import RFX_LABELS, CppJson, document_of
from covary.sampler import Trace


def positions_among(known: np.ndarray, labels: np.ndarray, name: str) -> np.ndarray:
    """Where each label is among sorted ones."""
    found = np.searchsorted(known, labels).clip(max=len(known) - 1)
    if (unknown := known[found] != labels).any():
        raise ValueError(f"{name} holds the group {labels[unknown][0]}, which was not in training")
    return found


class RandomEffectsTracker:
    """The training rows' groups, and the effects that the residual has lost."""

    def __init__(self, rfx_group_indices: Any) -> None:
        labels = group_numbers("rfx_group_indices", rfx_group_indices)
        self.labels, self.fitted = np.unique(labels), np.zeros(len(labels))


class RandomEffectSamples:
    """Draws in which group g has the coefficients ``alpha * xi[g]``."""

    def __init__(self) -> None:
        self.training_group_ids = np.empty(0, int)
        self._n_components = 0
        self._traces: list[Trace] = []
        self._xi_mean: Any = 0.0

    @classmethod
    def of(cls, trace: Trace, labels: np.ndarray, xi_mean: Any = 0.0) -> "RandomEffectSamples":
        samples = cls()
        samples.training_group_ids, samples._n_components = labels, trace["alpha"].shape[1]
        samples._traces, samples._xi_mean = [trace], xi_mean
        return samples

    def __repr__(self) -> str:
        sizes = f"{self._n_components} component(s) in {self.num_groups()} groups"
        return f"{self.num_samples()} samples of random effects with {sizes}"

    @property
    def trace(self) -> Trace:
        if not self._traces:
            raise ValueError("there are no random effect samples yet")
        self._traces = [Trace.concatenate(self._traces)]
        return self._traces[0]

    def append(self, trace: Trace, labels: np.ndarray) -> None:
        same = np.array_equal(labels, self.training_group_ids)
        if not same or trace["alpha"].shape[1] != self._n_components:
            raise ValueError("random effects that differ in groups or components cannot be joined")
        self._traces.append(trace)

    def extend(self, other: "RandomEffectSamples") -> None:
        self.append(other.trace, other.training_group_ids)

    def num_samples(self) -> int:
        return sum(len(trace["alpha"]) for trace in self._traces)

    def num_components(self) -> int:
        return self._n_components

    def num_groups(self) -> int:
        return len(self.training_group_ids)

    def _xi(self) -> np.ndarray:
        return self.trace["xi"].reshape(-1, self.num_groups(), self._n_components)

    def _variances(self) -> np.ndarray:
        return self.trace["cov"].diagonal(axis1=1, axis2=2)

    def coefficients(self, unseen: Sequence[str] = ()) -> np.ndarray:
        """(group, component, draw). Unseen groups come last, each drawn by a stream of its name."""
        xi, spread = [self._xi()], np.sqrt(self._variances())
        for label in unseen:
            noise = np.random.default_rng(zlib.crc32(label.encode())).normal(size=spread.shape)
            xi.append((self._xi_mean + spread * noise)[:, None])
        return (np.concatenate(xi, axis=1) * self.trace["alpha"][:, None]).transpose(1, 2, 0)

    def predict(self, rfx_group_ids: Any, rfx_basis: Any = None) -> np.ndarray:
        """(row, draw)."""
        labels, table = group_numbers("rfx_group_ids", rfx_group_ids), self.coefficients()
        groups = positions_among(self.training_group_ids, labels, "rfx_group_ids")
        return apply_basis(table[groups], effects_basis(rfx_basis, len(groups), self._n_components))

    def extract_parameter_samples(self) -> RList:
        """(component, group, draw) and (component, draw); a single component has no axis."""
        found = {
            "beta_samples": self.coefficients().swapaxes(0, 1),
            "xi_samples": self._xi().T,
            "alpha_samples": self.trace["alpha"].T,
            "sigma_samples": self._variances().T,
        }
        single = self._n_components == 1
        return RList({key: np.array(draws[0] if single else draws) for key, draws in found.items()})

    def extract_label_mapping(self) -> dict[int, int]:
        """Each group's position, from 0."""
        return {label: place for place, label in enumerate(self.training_group_ids.tolist())}

    def delete_sample(self, sample_num: int) -> None:
        gone = index("sample_num", sample_num, count := self.num_samples())
        self._traces = [self.trace.select([draw for draw in range(count) if draw != gone])]

    def load_in_session(
        self, num_components: int, num_groups: int, random_effects_tracker: RandomEffectsTracker
    ) -> None:
        tracker = expect("random_effects_tracker", random_effects_tracker, RandomEffectsTracker)
        if num_groups != len(tracker.labels):
            raise ValueError(f"num_groups is {num_groups}, but there are {len(tracker.labels)}")
        self._n_components = _checks.integer("num_components", num_components, 1)
        self.training_group_ids, self._traces = tracker.labels, []

    def to_json(self) -> tuple[dict[str, Any], dict[str, Any], list[int]]:
        xi, alpha, labels = self._xi(), self.trace["alpha"], self.training_group_ids.tolist()
        container = {
            "num_samples": len(xi),
            "num_groups": self.num_groups(),
            "num_components": self._n_components,
            "alpha_size": alpha.size,
            "beta_size": xi.size,
            "alpha": alpha.ravel().tolist(),
            "xi": xi.ravel().tolist(),
            "beta": (xi * alpha[:, None]).ravel().tolist(),
            "sigma_xi": self._variances().ravel().tolist(),
        }
        if np.any(self._xi_mean):
            container["xi_prior_mean"] = np.broadcast_to(self._xi_mean, alpha.shape[1]).tolist()
        return container, {"keys": labels, "values": list(range(len(labels)))}, labels

    def load_from_json(
        self,
        json_object: CppJson,
        json_rfx_container_label: str,
        json_rfx_mapper_label: str,
        json_rfx_groupids_label: str,
    ) -> None:
        folder = document_of(json_object).folder("random_effects")
        held, mapper = folder.folder(json_rfx_container_label), folder.folder(json_rfx_mapper_label)
        draws, groups, dim = (
            held.count(f"num_{k}", 1) for k in ("samples", "groups", "components")
        )
        keys, places = mapper.integers("keys", groups), mapper.integers("values", groups)
        labels = np.unique(folder.integers(json_rfx_groupids_label, groups))
        if sorted(keys) != list(labels) or sorted(places) != list(range(groups)):
            raise mapper.damaged("does not give each group one place")
        xi = held.numbers("xi", draws, groups, dim)[:, places[keys.argsort()]]
        values = {"alpha": held.numbers("alpha", draws, dim), "xi": xi.reshape(draws, -1)}
        _checks.fits_in_memory("the random effects' covariances", draws, dim, dim)
        values["cov"] = held.numbers("sigma_xi", draws, dim, 1, above=0) * np.eye(dim)
        mean = held.numbers("xi_prior_mean", dim) if "xi_prior_mean" in held else 0.0
        vars(self).update(vars(self.of(Trace(values=values), labels, mean)))

    def append_from_json(
        self,
        json_object: CppJson,
        json_rfx_container_label: str,
        json_rfx_mapper_label: str,
        json_rfx_groupids_label: str,
    ) -> None:
        labels = json_rfx_container_label, json_rfx_mapper_label, json_rfx_groupids_label
        (other := RandomEffectSamples()).load_from_json(json_object, *labels)
        self.extend(other)

    def load_from_json_string(
        self,
        json_string: str,
        json_rfx_container_label: str,
        json_rfx_mapper_label: str,
        json_rfx_groupids_label: str,
    ) -> None:
        labels = json_rfx_container_label, json_rfx_mapper_label, json_rfx_groupids_label
        self.load_from_json(CppJson.parse(json_string), *labels)

    def append_from_json_string(
        self,
        json_string: str,
        json_rfx_container_label: str,
        json_rfx_mapper_label: str,
        json_rfx_groupids_label: str,
    ) -> None:
        labels = json_rfx_container_label, json_rfx_mapper_label, json_rfx_groupids_label
        self.append_from_json(CppJson.parse(json_string), *labels)


def effects_basis(basis: Any, n_rows: int, width: int, name: str = "rfx_basis") -> np.ndarray:
    """A basis of so many columns. A single column may be left out, and is then of ones."""
    if basis is None and width > 1:
        raise ValueError(f"{name} is needed, with {width} columns")
    values = np.ones((n_rows, 1)) if basis is None else read_numbers(basis, name, n_rows).values
    if values.shape[1] != width:
        raise ValueError(f"{name} must have {width} column(s), not {values.shape[1]}")
    return values


def apply_basis(coefficients: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """(row, column, draw) and (row, column) give (row, draw)."""
    return np.einsum("rcd,rc->rd", coefficients, basis)


@mirror("stochtree")
def createRandomEffectsTracker(rfx_group_indices: Any) -> RandomEffectsTracker:
    """What a sampler of random effects knows of the training rows."""
    return RandomEffectsTracker(rfx_group_indices)


@mirror("stochtree")
def createRandomEffectSamples(
    num_components: int, num_groups: int, random_effects_tracker: RandomEffectsTracker
) -> RandomEffectSamples:
    """An empty container for a sampler's random effects."""
    samples = RandomEffectSamples()
    samples.load_in_session(num_components, num_groups, random_effects_tracker)
    return samples


@mirror("stochtree")
def loadRandomEffectSamplesJson(json_object: CppJson, json_rfx_num: int) -> RandomEffectSamples:
    """A document's random effects, counted from 0."""
    samples, number = RandomEffectSamples(), _checks.integer("json_rfx_num", json_rfx_num)
    samples.load_from_json(json_object, *(pattern.format(number) for pattern in RFX_LABELS))
    return samples


@mirror("stochtree")
def loadRandomEffectSamplesCombinedJson(
    json_object_list: Any, json_rfx_num: int
) -> RandomEffectSamples:
    """The samples of one term from each of several documents, in order."""
    found = CppJson.several("json_object_list", json_object_list)
    samples, *others = (loadRandomEffectSamplesJson(one, json_rfx_num) for one in found)
    for other in others:
        samples.extend(other)
    return samples


@mirror("stochtree")
def loadRandomEffectSamplesCombinedJsonString(
    json_string_list: Any, json_rfx_num: int
) -> RandomEffectSamples:
    """The samples of one term from each of several JSON strings, in order."""
    found = CppJson.several("json_string_list", json_string_list)
    return loadRandomEffectSamplesCombinedJson(found, json_rfx_num)
