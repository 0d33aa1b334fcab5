"""A container of a forest's draws."""

import itertools
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np

from covary import _checks
from covary.r_compat._mirror import mirror
from covary.r_compat.stochtree import _document
from covary.r_compat.stochtree._datasets import ForestDataset, Outcome, expect, whole_numbers
from covary.r_compat.stochtree._document import Document, FilePath
from covary.r_compat.stochtree._draws import Draws
from covary.r_compat.stochtree._forest import (
    Forest,
    check_alike,
    mean_depth,
    split_counts,
)
from covary.r_compat.stochtree._forest_store import NodeQueries
from covary.r_compat.stochtree._json import CppJson, document_of
from covary.r_compat.stochtree._tree import (
    TreeReader,
)

if TYPE_CHECKING:
    from covary.r_compat.stochtree._forest_model import ForestModel


class ForestSamples(NodeQueries):
    """Draws of a forest. Forests, trees, nodes and features count from 0, as in R."""

    @classmethod
    def of(cls, draws: Draws, dim: int, constant: bool, exponentiated: bool) -> "ForestSamples":
        samples = cls(draws.n_trees, dim, constant, exponentiated)
        samples.append(draws)
        return samples

    def __repr__(self) -> str:
        leaves = "constant" if self._constant else f"{self._dim}-column regression"
        return f"{self.num_samples()} forest samples of {self._n_trees} trees with {leaves} leaves"

    def evaluate(self, X: np.ndarray, basis: np.ndarray | None, n_threads: int = 1) -> np.ndarray:
        return self._evaluate(self.draws, X, basis, n_threads)

    def predict(self, forest_dataset: ForestDataset) -> np.ndarray:
        """(row, draw)."""
        return self._predict(self.draws, forest_dataset)

    def predict_raw(self, forest_dataset: ForestDataset) -> np.ndarray:
        """The sums of the leaves without their basis: (row, draw), or (row, value, draw)."""
        raw = self._raw(self.draws, forest_dataset)
        return raw if self._dim > 1 else raw[:, 0]

    def predict_raw_single_forest(
        self, forest_dataset: ForestDataset, forest_num: int
    ) -> np.ndarray:
        return self._raw(self.draw(forest_num), forest_dataset)[..., 0]

    def predict_raw_single_tree(
        self, forest_dataset: ForestDataset, forest_num: int, tree_num: int
    ) -> np.ndarray:
        return self._raw(Draws([[self._tree(forest_num, tree_num)]]), forest_dataset)[..., 0]

    def get_forest_split_counts(self, forest_num: int, num_features: int) -> np.ndarray:
        return self._count_splits(self.draw(forest_num), num_features)

    def get_aggregate_split_counts(self, num_features: int) -> np.ndarray:
        return self._count_splits(self.draws, num_features)

    def _count_splits(self, draws: Draws, num_features: int) -> np.ndarray:
        ensemble = draws.ensemble(_checks.integer("num_features", num_features, 1))
        return ensemble.split_counts().sum(axis=0, dtype=int)

    def get_granular_split_counts(self, num_features: int) -> np.ndarray:
        """(draw, tree, column)."""
        return np.array([split_counts(forest, num_features) for forest in self.draws.trees])

    def average_ensemble_max_depth(self, ensemble_num: int) -> float:
        return mean_depth(self.draw(ensemble_num, "ensemble_num"))

    def average_max_depth(self) -> float:
        return mean_depth(self.draws)

    def num_forest_leaves(self, forest_num: int) -> int:
        return int(self.draw(forest_num).n_leaves().sum())

    def sum_leaves_squared(self, forest_num: int) -> float:
        return float(np.square(self.draw(forest_num).values()).sum())

    def collapse(self, batch_size: int) -> None:
        """Makes each batch of forests one that predicts their mean. The first leftovers go."""
        size, forests = _checks.integer("batch_size", batch_size, 1), self.draws.trees
        if size <= len(forests):
            starts = range(len(forests) % size, len(forests), size)
            merged = Draws([list(itertools.chain(*forests[i : i + size])) for i in starts])
            self._hold(merged.changed(lambda values: values / size))

    def combine_forests(self, forest_inds: Any) -> None:
        """Adds the trees of the other forests named to the first of them."""
        numbers = np.sort(whole_numbers("forest_inds", forest_inds, 0, self.num_samples() - 1))
        trees = [tree for number in numbers for tree in self.draw(number).trees[0]]
        self._replace(numbers[0], Draws([trees]))

    def add_to_forest(self, forest_index: int, constant_value: float) -> None:
        draw = self.draw(forest_index, "forest_index")
        constant = _checks.number("constant_value", constant_value)
        self._replace(forest_index, draw.changed(lambda values: values + constant))

    def multiply_forest(self, forest_index: int, constant_multiple: float) -> None:
        draw = self.draw(forest_index, "forest_index")
        factor = _checks.number("constant_multiple", constant_multiple)
        self._replace(forest_index, draw.changed(lambda values: values * factor))

    def delete_sample(self, forest_num: int) -> None:
        self._replace(forest_num)

    def add_forest_with_constant_leaves(self, leaf_value: Any) -> None:
        self.append(self._roots(None, leaf_value))

    def set_root_leaves(self, forest_num: int, leaf_value: Any) -> None:
        if forest_num == self.num_samples():
            return self.add_forest_with_constant_leaves(leaf_value)
        return self._replace(forest_num, self._roots(self.draw(forest_num), leaf_value))

    def add_numeric_split_tree(
        self,
        forest_num: int,
        tree_num: int,
        leaf_num: int,
        feature_num: int,
        split_threshold: float,
        left_leaf_value: Any,
        right_leaf_value: Any,
    ) -> None:
        rule = feature_num, split_threshold, left_leaf_value, right_leaf_value
        self._replace(forest_num, self._split(self.draw(forest_num), tree_num, leaf_num, *rule))

    def prepare_for_sampler(
        self,
        dataset: ForestDataset,
        outcome: Outcome,
        forest_model: "ForestModel",
        leaf_model_int: int,
        leaf_value: Any,
    ) -> None:
        """As a ``Forest``'s, with the new forest as the first sample."""
        draw = self._start(dataset, outcome, forest_model, leaf_model_int, leaf_value)
        self._hold(draw, self.draws.select(range(1, self.num_samples())))

    def adjust_residual(
        self,
        dataset: ForestDataset,
        outcome: Outcome,
        forest_model: "ForestModel",
        requires_basis: bool,
        forest_num: int,
        add: bool,
    ) -> None:
        """Adds one forest's predictions to the outcome, or subtracts them."""
        self._adjust(self.draw(forest_num), dataset, outcome, forest_model, requires_basis, add)

    @_document.uncollected()
    def to_json(self) -> dict[str, Any]:
        kind = {
            "output_dimension": self._dim,
            "is_leaf_constant": self._constant,
            "is_exponentiated": self._exponentiated,
        }
        fields = kind | {"num_samples": self.num_samples(), "num_trees": self._n_trees}
        forests = {
            f"forest_{number}": kind
            | {"num_trees": len(trees)}
            | {f"tree_{t}": tree.to_json(self._exponentiated) for t, tree in enumerate(trees)}
            for number, trees in enumerate(self.draws.trees)
        }
        return fields | {"initialized": True} | forests

    @classmethod
    @_document.uncollected()
    def read(cls, container: Document) -> "ForestSamples":
        dim, flags = (
            container.count("output_dimension", 1),
            ("is_leaf_constant", "is_exponentiated"),
        )
        samples = cls(container.count("num_trees", 1), dim, *map(container.flag, flags))
        readers: dict[int, TreeReader] = defaultdict(lambda: TreeReader(dim))
        forests = []
        for number in range(container.count("num_samples")):
            forest = container.folder(f"forest_{number}")
            forests.append([
                readers[t].read(forest.folder(f"tree_{t}"))
                for t in range(forest.count("num_trees", 1))
            ])  # fmt: skip
        samples.append(Draws(forests))
        return samples

    def extend(self, other: "ForestSamples") -> None:
        check_alike("a forest to be appended", other, self)
        self.append(other.draws)

    def save_json(self, json_filename: FilePath) -> None:
        _document.save(self.to_json(), json_filename)

    def load_json(self, json_filename: FilePath) -> None:
        vars(self).update(vars(self.read(Document.load(json_filename))))

    def load_from_json(self, json_object: CppJson, json_forest_label: str) -> None:
        vars(self).update(vars(loadForestContainerJson(json_object, json_forest_label)))

    def append_from_json(self, json_object: CppJson, json_forest_label: str) -> None:
        self.extend(loadForestContainerJson(json_object, json_forest_label))

    def load_from_json_string(self, json_string: str, json_forest_label: str) -> None:
        self.load_from_json(CppJson.parse(json_string), json_forest_label)

    def append_from_json_string(self, json_string: str, json_forest_label: str) -> None:
        self.append_from_json(CppJson.parse(json_string), json_forest_label)


@mirror("stochtree")
def createForestSamples(
    num_trees: int,
    leaf_dimension: int = 1,
    is_leaf_constant: bool = False,
    is_exponentiated: bool = False,
) -> ForestSamples:
    """An empty container for a sampler's forests."""
    return ForestSamples(num_trees, leaf_dimension, is_leaf_constant, is_exponentiated)


@mirror("stochtree")
def resetActiveForest(
    active_forest: Forest,
    forest_samples: ForestSamples | None = None,
    forest_num: int | None = None,
) -> None:
    """Makes a forest a copy of one sample, counted from 0, or else empty."""
    expect("active_forest", active_forest, Forest)
    if forest_samples is None:
        active_forest.draw = None
        return
    check_alike(
        "forest_samples", expect("forest_samples", forest_samples, ForestSamples), active_forest
    )
    active_forest.draw = forest_samples.draw(forest_num)


@mirror("stochtree")
def loadForestContainerJson(json_object: CppJson, json_forest_label: str) -> ForestSamples:
    """The forest that has a label such as ``"forest_0"``."""
    return ForestSamples.read(document_of(json_object).folder("forests").folder(json_forest_label))


@mirror("stochtree")
def loadForestContainerCombinedJson(json_object_list: Any, json_forest_label: str) -> ForestSamples:
    """One forest's samples from each of several documents, in order."""
    found = CppJson.several("json_object_list", json_object_list)
    samples = loadForestContainerJson(found[0], json_forest_label)
    for json_object in found[1:]:
        samples.append_from_json(json_object, json_forest_label)
    return samples


@mirror("stochtree")
def loadForestContainerCombinedJsonString(
    json_string_list: Any, json_forest_label: str
) -> ForestSamples:
    """One forest's samples from each of several JSON strings, in order."""
    found = CppJson.several("json_string_list", json_string_list)
    return loadForestContainerCombinedJson(found, json_forest_label)
