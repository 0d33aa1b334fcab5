"""The current forest of a custom sampler, and what it shares with a container of forests."""

from typing import TYPE_CHECKING, Any

import numpy as np

from covary import _checks
from covary._input import check_rows, read_vector
from covary.r_compat._mirror import mirror
from covary.r_compat.stochtree._datasets import ForestDataset, Outcome, expect, index
from covary.r_compat.stochtree._draws import Draws
from covary.r_compat.stochtree._tree import Tree

if TYPE_CHECKING:
    from covary.r_compat.stochtree._forest_model import ForestModel

VARIANCE_LEAVES = 3


class ForestKind:
    """How many trees a forest has, and how their leaves become predictions."""

    def __init__(
        self,
        num_trees: int,
        leaf_dimension: int = 1,
        is_leaf_constant: bool = False,
        is_exponentiated: bool = False,
    ) -> None:
        self._n_trees = _checks.integer("num_trees", num_trees, 1, 1_000_000)
        self._dim = _checks.integer("leaf_dimension", leaf_dimension, 1, 10_000)
        self._constant = _checks.flag("is_leaf_constant", is_leaf_constant)
        self._exponentiated = _checks.flag("is_exponentiated", is_exponentiated)

    def num_trees(self) -> int:
        return self._n_trees

    def leaf_dimension(self) -> int:
        return self._dim

    def is_leaf_constant(self) -> bool:
        return self._constant

    def is_exponentiated(self) -> bool:
        return self._exponentiated

    def _evaluate(
        self, draws: Draws, X: np.ndarray, basis: np.ndarray | None, n_threads: int = 1
    ) -> np.ndarray:
        """(row, draw)."""
        if not self._constant and (basis is None or basis.shape[1] != self._dim):
            raise ValueError(
                f"a forest whose leaves are not constant needs a basis of {self._dim} column(s)"
            )
        raw = draws.predict(X, n_threads)
        sums = raw[:, 0] if self._constant else np.einsum("rvd,rv->dr", raw, np.asarray(basis)).T
        return np.exp(sums, out=sums) if self._exponentiated else sums

    def _predict(self, draws: Draws, dataset: ForestDataset) -> np.ndarray:
        expect("forest_dataset", dataset, ForestDataset)
        return self._evaluate(draws, dataset.covariates, dataset.basis)

    def _raw(self, draws: Draws, dataset: ForestDataset) -> np.ndarray:
        return draws.predict(expect("forest_dataset", dataset, ForestDataset).covariates)

    def _leaf(self, name: str, value: Any) -> list[float]:
        values = read_vector(np.ravel(value), name).tolist()
        if len(values) != self._dim:
            raise ValueError(f"{name} must hold {self._dim} number(s), not {len(values)}")
        return values

    def _roots(self, draw: Draws | None, leaf_value: Any) -> Draws:
        if draw is not None and draw.n_leaves().max() > 1:
            raise ValueError("root leaves can be set only while every tree is a single leaf")
        return Draws.stumps(self._n_trees, self._leaf("leaf_value", leaf_value))

    def _start(
        self,
        dataset: ForestDataset,
        outcome: Outcome,
        forest_model: "ForestModel",
        leaf_model_int: int,
        leaf_value: Any,
    ) -> Draws:
        """Single leaves that together predict ``leaf_value``, which the model accounts for."""
        total = np.array(self._leaf("leaf_value", leaf_value))
        if _checks.integer("leaf_model_int", leaf_model_int, 0, 3) == VARIANCE_LEAVES:
            total = np.log([_checks.number("leaf_value", total[0], 0)])
        draw = Draws.stumps(self._n_trees, total / self._n_trees)
        fitted = self._predict(draw, dataset)[:, 0]
        forest_model.account(fitted, dataset, outcome, leaf_model_int != VARIANCE_LEAVES, True)
        return draw

    def _split(self, draw: Draws, tree_num: int, leaf_num: int, *rule: Any) -> Draws:
        feature_num, threshold, left, right = rule
        trees = list(draw.trees[0])
        number = index("tree_num", tree_num, len(trees))
        if (leaf := _checks.integer("leaf_num", leaf_num)) not in trees[number].shape.leaves:
            raise ValueError(f"leaf_num must be a leaf of the tree, and node {leaf} is not")
        trees[number] = trees[number].split(
            leaf,
            _checks.integer("feature_num", feature_num),
            _checks.number("split_threshold", threshold),
            self._leaf("left_leaf_value", left) + self._leaf("right_leaf_value", right),
        )
        return Draws([trees])

    def _adjust(
        self, draw: Draws, dataset: Any, outcome: Any, model: Any, requires_basis: Any, add: Any
    ) -> None:
        if _checks.flag("requires_basis", requires_basis) == self._constant:
            raise ValueError(f"requires_basis must be {not self._constant} for this forest")
        fitted = self._predict(draw, dataset)[:, 0]
        check_rows("outcome", len(expect("outcome", outcome, Outcome).values), len(fitted))
        # R's scripts subtract a forest straight after preparing it, which has already done so.
        if _checks.flag("add", add) or outcome.values is not model.prepared:
            outcome.add_vector(fitted if add else -fitted)
        model.fitted, model.prepared = fitted, None


def tree_of(draw: Draws, tree_num: int) -> Tree:
    return draw.trees[0][index("tree_num", tree_num, len(draw.trees[0]))]


def split_counts(trees: list[Tree], num_features: int) -> np.ndarray:
    """(tree, column)."""
    counts = np.zeros((len(trees), _checks.integer("num_features", num_features, 1)), np.int32)
    for row, tree in zip(counts, trees, strict=True):
        for node in tree.shape.splits:
            if node.column >= len(row):
                raise ValueError(f"num_features is {len(row)}, but a tree uses {node.column + 1}")
            row[node.column] += 1
    return counts


def mean_depth(draws: Draws) -> float:
    return float(np.mean([tree.shape.depth for forest in draws.trees for tree in forest]))


class Forest(ForestKind):
    """One forest. Trees, nodes and features count from 0, as in R."""

    _draw: Draws | None = None

    @property
    def draw(self) -> Draws:
        if self._draw is None:
            self._draw, self._blank = Draws.stumps(self._n_trees, np.zeros(self._dim)), True
        return self._draw

    @draw.setter
    def draw(self, draw: Draws | None) -> None:
        self._draw, self._blank = draw, False
        if draw is not None:
            self._n_trees = draw.n_trees

    def is_empty(self) -> bool:
        """Whether the leaves have not been given values."""
        return self._draw is None or self._blank

    def merge_forest(self, forest: "Forest") -> None:
        """Appends another forest's trees."""
        check_alike("forest", expect("forest", forest, Forest), self)
        self.draw = Draws([self.draw.trees[0] + forest.draw.trees[0]])

    def add_constant(self, constant_value: float) -> None:
        constant = _checks.number("constant_value", constant_value)
        self.draw = self.draw.changed(lambda values: values + constant)

    def multiply_constant(self, constant_multiple: float) -> None:
        factor = _checks.number("constant_multiple", constant_multiple)
        self.draw = self.draw.changed(lambda values: values * factor)

    def predict(self, forest_dataset: ForestDataset) -> np.ndarray:
        return self._predict(self.draw, forest_dataset)[:, 0]

    def predict_raw(self, forest_dataset: ForestDataset) -> np.ndarray:
        """The sums of the leaves without their basis: (row,), or (row, value)."""
        raw = self._raw(self.draw, forest_dataset)[..., 0]
        return raw if self._dim > 1 else raw[:, 0]

    def set_root_leaves(self, leaf_value: Any) -> None:
        self.draw = self._roots(self._draw, leaf_value)

    def prepare_for_sampler(
        self,
        dataset: ForestDataset,
        outcome: Outcome,
        forest_model: "ForestModel",
        leaf_model_int: int,
        leaf_value: Any,
    ) -> None:
        """Starts at ``leaf_value``, and takes it from the outcome or puts it in the weights."""
        self.draw = self._start(dataset, outcome, forest_model, leaf_model_int, leaf_value)

    def adjust_residual(
        self,
        dataset: ForestDataset,
        outcome: Outcome,
        forest_model: "ForestModel",
        requires_basis: bool,
        add: bool,
    ) -> None:
        """Adds the forest's predictions to the outcome, or subtracts them."""
        self._adjust(self.draw, dataset, outcome, forest_model, requires_basis, add)

    def add_numeric_split_tree(
        self,
        tree_num: int,
        leaf_num: int,
        feature_num: int,
        split_threshold: float,
        left_leaf_value: Any,
        right_leaf_value: Any,
    ) -> None:
        rule = feature_num, split_threshold, left_leaf_value, right_leaf_value
        self.draw = self._split(self.draw, tree_num, leaf_num, *rule)

    def get_tree_leaves(self, tree_num: int) -> np.ndarray:
        return np.array(tree_of(self.draw, tree_num).shape.leaves)

    def get_tree_split_counts(self, tree_num: int, num_features: int) -> np.ndarray:
        return split_counts([tree_of(self.draw, tree_num)], num_features)[0]

    def get_forest_split_counts(self, num_features: int) -> np.ndarray:
        return split_counts(self.draw.trees[0], num_features).sum(axis=0)

    def tree_max_depth(self, tree_num: int) -> int:
        return tree_of(self.draw, tree_num).shape.depth

    def average_max_depth(self) -> float:
        return mean_depth(self.draw)


def check_alike(name: str, one: ForestKind, other: ForestKind) -> None:
    for trait in "leaf_dimension", "is_leaf_constant", "is_exponentiated":
        if (found := getattr(one, trait)()) != (expected := getattr(other, trait)()):
            raise ValueError(f"{name} has {trait} {found}, but {expected} is needed")


@mirror("stochtree")
def createForest(
    num_trees: int,
    leaf_dimension: int = 1,
    is_leaf_constant: bool = False,
    is_exponentiated: bool = False,
) -> Forest:
    """An empty forest, for a sampler to update."""
    return Forest(num_trees, leaf_dimension, is_leaf_constant, is_exponentiated)
