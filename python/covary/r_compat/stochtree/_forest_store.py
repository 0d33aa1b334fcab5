"""How a container holds a forest's draws, and what it says of single trees."""

import bisect
from typing import Any

import numpy as np

from covary import _checks
from covary.r_compat.stochtree._datasets import index
from covary.r_compat.stochtree._draws import Draws
from covary.r_compat.stochtree._forest import (
    ForestKind,
    split_counts,
    tree_of,
)
from covary.r_compat.stochtree._tree import (
    CATEGORIES,
    LEAF,
    THRESHOLD,
    Links,
    Node,
    Tree,
)


class ForestStore(ForestKind):
    """Draws in blocks, which are joined only when all are needed, so that appending is cheap."""

    def __init__(
        self,
        num_trees: int,
        leaf_dimension: int = 1,
        is_leaf_constant: bool = False,
        is_exponentiated: bool = False,
    ) -> None:
        super().__init__(num_trees, leaf_dimension, is_leaf_constant, is_exponentiated)
        self._blocks: list[Draws] = []
        self._starts = [0]
        self._last: tuple[int, Draws] | None = None

    def num_samples(self) -> int:
        return self._starts[-1]

    @property
    def draws(self) -> Draws:
        if len(self._blocks) > 1:
            self._hold(Draws.concatenate(self._blocks))
        return self._blocks[0] if self._blocks else Draws([])

    def append(self, draws: Draws) -> None:
        if len(draws):
            self._n_trees = max(draws.n_trees, self._n_trees if self._blocks else 0)
            self._blocks.append(draws)
            self._starts.append(self._starts[-1] + len(draws))

    def draw(self, forest_num: Any, name: str = "forest_num") -> Draws:
        number = index(name, forest_num, self.num_samples())
        if self._last is None or self._last[0] != number:
            block = bisect.bisect(self._starts, number) - 1
            self._last = number, self._blocks[block].select([number - self._starts[block]])
        return self._last[1]

    def _hold(self, *blocks: Draws) -> None:
        self._blocks, self._starts, self._last = [], [0], None
        for block in blocks:
            self.append(block)

    def _replace(self, forest_num: Any, *new: Draws) -> None:
        number = index("forest_num", forest_num, self.num_samples())
        place = bisect.bisect(self._starts, number) - 1
        block, within = self._blocks[place], number - self._starts[place]
        before, after = block.select(range(within)), block.select(range(within + 1, len(block)))
        self._hold(*self._blocks[:place], before, *new, after, *self._blocks[place + 1 :])

    def _tree(self, forest_num: int, tree_num: int) -> Tree:
        return tree_of(self.draw(forest_num), tree_num)


class NodeQueries(ForestStore):
    """Questions about one tree of one draw."""

    def _node(self, forest_num: int, tree_num: int, node_id: int) -> Node:
        nodes = self._tree(forest_num, tree_num).shape.by_number
        if _checks.integer("node_id", node_id) not in nodes:
            raise ValueError(f"node_id must be one of {sorted(nodes)}, not {node_id}")
        return nodes[int(node_id)]

    def _links(self, forest_num: int, tree_num: int, node_id: int) -> Links:
        number = self._node(forest_num, tree_num, node_id).number
        return self._tree(forest_num, tree_num).shape.links[number]

    def is_leaf_node(self, forest_num: int, tree_num: int, node_id: int) -> bool:
        return self._node(forest_num, tree_num, node_id).kind == LEAF

    def is_numeric_split_node(self, forest_num: int, tree_num: int, node_id: int) -> bool:
        return self._node(forest_num, tree_num, node_id).kind == THRESHOLD

    def is_categorical_split_node(self, forest_num: int, tree_num: int, node_id: int) -> bool:
        return self._node(forest_num, tree_num, node_id).kind == CATEGORIES

    def parent_node(self, forest_num: int, tree_num: int, node_id: int) -> int:
        return self._links(forest_num, tree_num, node_id).parent

    def left_child_node(self, forest_num: int, tree_num: int, node_id: int) -> int:
        return self._links(forest_num, tree_num, node_id).left

    def right_child_node(self, forest_num: int, tree_num: int, node_id: int) -> int:
        return self._links(forest_num, tree_num, node_id).right

    def node_depth(self, forest_num: int, tree_num: int, node_id: int) -> int:
        return self._links(forest_num, tree_num, node_id).depth

    def node_split_index(self, forest_num: int, tree_num: int, node_id: int) -> int:
        """The column, from 0; -1 for a leaf."""
        return self._node(forest_num, tree_num, node_id).column

    def node_split_threshold(self, forest_num: int, tree_num: int, node_id: int) -> float:
        """Infinity unless the node is a numeric split."""
        node = self._node(forest_num, tree_num, node_id)
        return node.threshold if node.kind == THRESHOLD else np.inf

    def node_split_categories(self, forest_num: int, tree_num: int, node_id: int) -> np.ndarray:
        """The categories that go left; one infinity unless the node is such a split."""
        node = self._node(forest_num, tree_num, node_id)
        return np.array(node.categories if node.kind == CATEGORIES else [np.inf])

    def node_leaf_values(self, forest_num: int, tree_num: int, node_id: int) -> np.ndarray:
        """Zeros for a split."""
        node, tree = self._node(forest_num, tree_num, node_id), self._tree(forest_num, tree_num)
        return np.array(tree.values_of(node.number)) if node.kind == LEAF else np.zeros(tree.dim)

    def num_nodes(self, forest_num: int, tree_num: int) -> int:
        return len(self._tree(forest_num, tree_num).shape.nodes)

    def num_leaves(self, forest_num: int, tree_num: int) -> int:
        return len(self._tree(forest_num, tree_num).shape.leaves)

    def num_leaf_parents(self, forest_num: int, tree_num: int) -> int:
        return len(self._tree(forest_num, tree_num).shape.leaf_parents)

    def num_split_nodes(self, forest_num: int, tree_num: int) -> int:
        return len(self._tree(forest_num, tree_num).shape.splits)

    def nodes(self, forest_num: int, tree_num: int) -> np.ndarray:
        """The nodes' numbers: each parent, then its right branch, then its left."""
        links, found, waiting = self._tree(forest_num, tree_num).shape.links, [], [0]
        while waiting:
            found.append(number := waiting.pop())
            waiting += [child for child in (links[number].left, links[number].right) if child >= 0]
        return np.array(found)

    def leaves(self, forest_num: int, tree_num: int) -> np.ndarray:
        return np.array(self._tree(forest_num, tree_num).shape.leaves)

    get_tree_leaves = leaves

    def get_tree_split_counts(
        self, forest_num: int, tree_num: int, num_features: int
    ) -> np.ndarray:
        return split_counts([self._tree(forest_num, tree_num)], num_features)[0]

    def ensemble_tree_max_depth(self, ensemble_num: int, tree_num: int) -> int:
        return tree_of(self.draw(ensemble_num, "ensemble_num"), tree_num).shape.depth
