"""Single trees as stochtree shows them: nodes with numbers, and leaves in an order of their own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from covary.r_compat.stochtree._document import Document

MAX_CATEGORIES = 2**16
LEAF, THRESHOLD, CATEGORIES = 0, 1, 2


class Node(NamedTuple):
    """A leaf, or a split that sends left a value at most ``threshold``, or among ``categories``."""

    number: int
    kind: int = LEAF
    column: int = -1
    threshold: float = 0.0
    categories: tuple[int, ...] = ()


@dataclass
class Links:
    parent: int
    depth: int
    left: int = -1
    right: int = -1


@dataclass(frozen=True)
class Shape:
    """The nodes in preorder, and the leaves' numbers in the order that leaf indices follow."""

    nodes: tuple[Node, ...]
    leaves: tuple[int, ...]

    @cached_property
    def by_number(self) -> dict[int, Node]:
        return {node.number: node for node in self.nodes}

    @cached_property
    def slots(self) -> dict[int, int]:
        """Each leaf's position from the left."""
        leaves = (node.number for node in self.nodes if node.kind == LEAF)
        return {number: slot for slot, number in enumerate(leaves)}

    @cached_property
    def ranks(self) -> list[int]:
        """Each leaf's position in ``leaves``, from the left."""
        return np.argsort([self.slots[number] for number in self.leaves]).tolist()

    @cached_property
    def splits(self) -> list[Node]:
        return [node for node in self.nodes if node.kind != LEAF]

    @cached_property
    def links(self) -> dict[int, Links]:
        links: dict[int, Links] = {}
        waiting = [(-1, 0, "")]
        for node in self.nodes:
            parent, depth, side = waiting.pop()
            links[node.number] = Links(parent, depth)
            if side:
                setattr(links[parent], side, node.number)
            if node.kind != LEAF:
                waiting += [(node.number, depth + 1, side) for side in ("right", "left")]
        return links

    @cached_property
    def depth(self) -> int:
        return max(links.depth for links in self.links.values())

    @cached_property
    def leaf_parents(self) -> list[int]:
        pairs = self.links.items()
        return [n for n, links in pairs if links.left in self.slots and links.right in self.slots]

    @cached_property
    def fields(self) -> dict[str, Any]:
        """The JSON of a tree of this shape, but for its values."""
        size = max(self.by_number) + 1
        nodes = [self.by_number.get(number, Node(number)) for number in range(size)]
        links = [self.links.get(number, Links(-1, 0)) for number in range(size)]
        categories: list[int] = []
        bounds = [0]
        for node in nodes:
            categories += node.categories
            bounds.append(len(categories))
        return {
            "num_nodes": size,
            "num_deleted_nodes": size - len(self.nodes),
            "deleted_nodes": [n for n in range(size) if n not in self.links],
            "node_deleted": [n not in self.links for n in range(size)],
            "node_type": [node.kind for node in nodes],
            "split_index": [node.column for node in nodes],
            "threshold": [node.threshold for node in nodes],
            "parent": [link.parent for link in links],
            "left": [link.left for link in links],
            "right": [link.right for link in links],
            "has_categorical_split": any(node.kind == CATEGORIES for node in nodes),
            "category_list": categories,
            "category_list_begin": bounds[:-1],
            "category_list_end": bounds[1:],
            "leaves": list(self.leaves),
            "internal_nodes": [node.number for node in self.splits],
            "leaf_parents": self.leaf_parents,
        }


STUMP = Shape((Node(0),), (0,))


class Tree(NamedTuple):
    """``values`` has each leaf's values in turn, from the left."""

    shape: Shape
    values: list[float]

    @property
    def dim(self) -> int:
        return len(self.values) // len(self.shape.leaves)

    def values_of(self, leaf: int) -> list[float]:
        start = self.shape.slots[leaf] * self.dim
        return self.values[start : start + self.dim]

    def split(self, leaf: int, column: int, threshold: float, values: list[float]) -> "Tree":
        """The tree with a leaf split in two, whose values are given left and then right."""
        nodes, first = list(self.shape.nodes), max(self.shape.by_number) + 1
        place, start = nodes.index(Node(leaf)), self.shape.slots[leaf] * self.dim
        nodes[place : place + 1] = (
            Node(leaf, THRESHOLD, column, threshold),
            Node(first),
            Node(first + 1),
        )
        leaves = (*(number for number in self.shape.leaves if number != leaf), first, first + 1)
        kept = self.values[:start], self.values[start + self.dim :]
        return Tree(Shape(tuple(nodes), leaves), kept[0] + values + kept[1])

    def to_json(self, is_log_scale: bool) -> dict[str, Any]:
        fields, dim = self.shape.fields, self.dim
        size = fields["num_nodes"]
        cells = [0.0] * (size * dim)
        for number, slot in self.shape.slots.items():
            cells[number * dim : (number + 1) * dim] = self.values[slot * dim : (slot + 1) * dim]
        bounds = [0] * (size + 1) if dim == 1 else list(range(0, size * dim + 1, dim))
        return fields | {
            "output_dimension": dim,
            "is_log_scale": is_log_scale,
            "leaf_value": cells if dim == 1 else [0.0] * size,
            "leaf_vector": [] if dim == 1 else cells,
            "leaf_vector_begin": bounds[:-1],
            "leaf_vector_end": bounds[1:],
        }


_SHAPE_KEYS = (
    *("node_type", "left", "right", "split_index", "threshold", "leaves"),
    *("category_list", "category_list_begin", "category_list_end"),
)


class TreeReader:
    """Reads one tree of each draw in turn. A tree whose splits did not change keeps its shape."""

    def __init__(self, dim: int) -> None:
        self.dim, self.shape = dim, STUMP
        self.last: list[Any] = []

    def read(self, tree: Document) -> Tree:
        if (current := list(map(tree.fields.get, _SHAPE_KEYS))) != self.last:
            self.shape, self.last = _read_shape(tree), current
        try:
            values = self._values(tree)
            sound = len(values) == self.dim * len(self.shape.leaves)
            sound = sound and all(map(math.isfinite, values))
        except (IndexError, TypeError, OverflowError):
            sound = False
        if not sound:
            raise tree.damaged("lacks finite values for its leaves")
        return Tree(self.shape, values)

    def _values(self, tree: Document) -> list[float]:
        if self.dim == 1:
            cells = tree.items("leaf_value")
            return [cells[leaf] for leaf in self.shape.slots]
        cells, begin = tree.items("leaf_vector"), tree.items("leaf_vector_begin")
        starts = [begin[leaf] for leaf in self.shape.slots if begin[leaf] >= 0]
        if len(starts) * self.dim > len(cells):
            raise tree.damaged("is too short", "leaf_vector")
        return [value for start in starts for value in cells[start : start + self.dim]]


def _read_shape(tree: Document) -> Shape:
    try:
        nodes, leaves = tuple(_walk(tree)), tree.items("leaves")
        listed = sorted(leaves) == sorted(node.number for node in nodes if node.kind == LEAF)
    except (IndexError, TypeError, OverflowError) as error:
        raise tree.damaged("has nodes that do not fit together") from error
    if not listed:
        raise tree.damaged("does not list the tree's leaves", "leaves")
    return Shape(nodes, tuple(map(int, leaves)))


def _walk(tree: Document) -> Iterator[Node]:
    """The nodes that the root reaches. Other slots hold stale values."""
    kinds, left, right, columns, thresholds = map(tree.items, _SHAPE_KEYS[:5])
    waiting, seen, n_categories = [0], set(), 0
    while waiting:
        number = waiting.pop()
        if type(number) is not int or number < 0 or number in seen:
            raise tree.damaged("has a node that is unknown, or is reached twice")
        seen.add(number)
        if (kind := kinds[number]) == LEAF:
            yield Node(number)
            continue
        waiting += right[number], left[number]
        if type(column := columns[number]) is not int or not 0 <= column < 2**31:
            raise tree.damaged("is not a column", f"split_index[{number}]")
        if kind == THRESHOLD and math.isfinite(thresholds[number]):
            yield Node(number, THRESHOLD, column, float(thresholds[number]))
            continue
        cells, begin, end = map(tree.items, _SHAPE_KEYS[6:])
        found = tuple(cells[begin[number] : end[number]])
        n_categories += len(found)
        known = all(type(level) is int and 0 <= level < MAX_CATEGORIES for level in found)
        if kind != CATEGORIES or not known or n_categories > len(cells):
            raise tree.damaged(f"has no valid split in node {number}")
        yield Node(number, CATEGORIES, column, 0.0, found)
