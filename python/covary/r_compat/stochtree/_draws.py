"""Draws of a forest, as the kernel stores them and as stochtree's numbered trees."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from covary import _checks
from covary._core.trees import Ensemble
from covary._run import Job
from covary.r_compat.stochtree._tree import CATEGORIES, LEAF, STUMP, THRESHOLD, Node, Shape, Tree

_MISSING_LEFT = 4


class Draws:
    """Draws that never change, made from the kernel's ensemble or from lists of trees.

    The other form is derived when it is needed. Only the lists hold nodes' numbers.
    """

    def __init__(self, source: Ensemble | list[list[Tree]]) -> None:
        self._source = source
        self._ensemble = source if isinstance(source, Ensemble) else None
        self._trees = None if isinstance(source, Ensemble) else source

    def __reduce__(self) -> tuple[Any, ...]:
        return Draws, (self._source,)

    @classmethod
    def sampled(
        cls, ensemble: Ensemble, change: Callable[[np.ndarray], Any] | None = None
    ) -> "Draws":
        """The kernel's draws, with missing values sent left as in stochtree."""
        state = ensemble.state()
        state["kinds"][state["kinds"] != LEAF] |= _MISSING_LEFT
        return cls(_changed(state, change) if change else Ensemble(state))

    @classmethod
    def stumps(cls, n_trees: int, values: Any) -> "Draws":
        return cls([[Tree(STUMP, np.ravel(values).astype(float).tolist())] * n_trees])

    @classmethod
    def concatenate(cls, parts: Sequence["Draws"]) -> "Draws":
        ensembles = [part._source for part in parts if isinstance(part._source, Ensemble)]
        sizes = {(ensemble.n_columns, ensemble.n_trees) for ensemble in ensembles}
        if len(ensembles) == len(parts) and len(sizes) == 1:
            return cls(Ensemble.concatenate(ensembles))
        return cls([forest for part in parts for forest in part.trees])

    def __len__(self) -> int:
        return self._source.n_draws if isinstance(self._source, Ensemble) else len(self._source)

    @property
    def n_trees(self) -> int:
        """The trees of the largest draw."""
        if isinstance(self._source, Ensemble):
            return self._source.n_trees
        return max(map(len, self._source), default=0)

    @property
    def n_columns(self) -> int:
        """The columns up to the last one that is split on."""
        shapes = {id(tree.shape): tree.shape for forest in self.trees for tree in forest}
        return 1 + max((n.column for shape in shapes.values() for n in shape.nodes), default=-1)

    @property
    def trees(self) -> list[list[Tree]]:
        if self._trees is None:
            assert self._ensemble is not None
            self._trees = _unpack(self._ensemble.state())
        return self._trees

    def ensemble(self, n_columns: int) -> Ensemble:
        """The kernel's form, for a table of so many columns."""
        if self._ensemble is None or self._ensemble.n_columns != n_columns:
            state = self._ensemble.state() if self._ensemble else _pack(self.trees)
            if (last := int(state["columns"].max(initial=0))) >= n_columns:
                raise ValueError(
                    f"the trees split on column {last} (from 0), but there are {n_columns} columns"
                )
            self._ensemble = Ensemble(state | {"n_columns": n_columns})
        return self._ensemble

    def select(self, draws: Sequence[int]) -> "Draws":
        if isinstance(self._source, Ensemble) and len(draws):
            return Draws(self._source.select(list(draws)))
        return Draws([self.trees[draw] for draw in draws])

    def changed(self, change: Callable[[np.ndarray], Any]) -> "Draws":
        """With new values in the leaves. ``change`` takes and returns them as (leaf, value)."""
        if isinstance(self._source, Ensemble):
            return Draws(_changed(self._source.state(), change))

        def apply(tree: Tree) -> Tree:
            return Tree(
                tree.shape, change(np.reshape(tree.values, (-1, tree.dim))).ravel().tolist()
            )

        return Draws([list(map(apply, forest)) for forest in self._source])

    def values(self) -> np.ndarray:
        """Every value of every leaf."""
        if isinstance(self._source, Ensemble):
            return self._source.state()["values"]
        return np.array([v for forest in self._source for tree in forest for v in tree.values])

    def n_leaves(self) -> np.ndarray:
        """(draw, tree). A draw that has fewer trees than another ends in zeros."""
        if isinstance(self._source, Ensemble):
            state = self._source.state()
            sizes = np.diff(_shape_ends(state["kinds"]), prepend=0)
            return ((sizes + 1) // 2)[state["shapes"]].reshape(len(self), -1)
        counts = np.zeros((len(self), self.n_trees), int)
        for row, forest in zip(counts, self._source, strict=True):
            row[: len(forest)] = [len(tree.shape.leaves) for tree in forest]
        return counts

    def predict(self, X: np.ndarray, n_threads: int = 1) -> np.ndarray:
        """Each draw's sum of trees, as (row, value, draw)."""
        ensemble = self.ensemble(X.shape[1])
        _checks.fits_in_memory("the predictions", len(X), ensemble.dim, len(self))
        return ensemble.predict(Job(n_threads), np.asfortranarray(X)).transpose(1, 2, 0)

    def leaf_indices(self, X: np.ndarray) -> np.ndarray:
        """(tree × row, draw), where a draw's leaves are numbered from 0 across all its trees."""
        counts = self.n_leaves()
        if not counts.all():
            raise ValueError("leaf indices need forests that all have the same number of trees")
        _checks.fits_in_memory("the leaf indices", counts.size, len(X), itemsize=4)
        out = np.empty((*counts.shape, len(X)), np.int32)
        starts = (counts.cumsum(axis=1) - counts).astype(np.int32)
        ensemble, table = self.ensemble(X.shape[1]), np.asfortranarray(X)
        step = max(1, 2**22 // max(1, out[0].size))
        for first in range(0, len(self), step):
            draws = range(first, min(first + step, len(self)))
            leaves = ensemble.select(draws).leaves(Job(), table).view(np.int32)
            for draw, found in zip(draws, leaves, strict=True):
                np.add(found.T, starts[draw][:, None], out=out[draw])
                if isinstance(self._source, list):
                    ranks = np.concatenate([tree.shape.ranks for tree in self._source[draw]])
                    out[draw] = (ranks + starts[draw].repeat(counts[draw]))[out[draw]]
        return out.reshape(len(self), -1).T


def _changed(state: dict[str, Any], change: Callable[[np.ndarray], Any]) -> Ensemble:
    return Ensemble(state | {"values": change(state["values"].reshape(-1, state["dim"])).ravel()})


def _shape_ends(kinds: np.ndarray) -> np.ndarray:
    """A shape in preorder ends where its leaves first outnumber its splits."""
    finished = np.maximum.accumulate(np.cumsum(np.where(kinds == LEAF, 1, -1)).clip(0))
    return np.flatnonzero(np.diff(finished, prepend=0)) + 1


def _unpack(state: dict[str, Any]) -> list[list[Tree]]:
    shapes, dim = list(_unpack_shapes(state)), state["dim"]
    values, trees, start = state["values"].tolist(), [], 0
    for number in state["shapes"].tolist():
        end = start + dim * len(shapes[number].leaves)
        trees.append(Tree(shapes[number], values[start:end]))
        start = end
    size = state["n_trees"]
    return [trees[first : first + size] for first in range(0, len(trees), size)]


def _unpack_shapes(state: dict[str, Any]) -> Iterator[Shape]:
    kinds = (state["kinds"] % _MISSING_LEFT).tolist()
    columns, thresholds, words = (
        iter(state[k].tolist()) for k in ("columns", "thresholds", "sets")
    )

    def node(number: int, kind: int) -> Node:
        if kind == LEAF:
            return Node(number)
        if kind == THRESHOLD:
            return Node(number, kind, next(columns), next(thresholds))
        bits = np.array(list(itertools.islice(words, next(words))), "<u8").view(np.uint8)
        levels = np.flatnonzero(np.unpackbits(bits, bitorder="little"))
        return Node(number, kind, next(columns), 0.0, tuple(levels.tolist()))

    for start, end in itertools.pairwise([0, *_shape_ends(state["kinds"]).tolist()]):
        nodes = tuple(itertools.starmap(node, enumerate(kinds[start:end])))
        yield Shape(nodes, tuple(each.number for each in nodes if each.kind == LEAF))


def _pack(forests: list[list[Tree]]) -> dict[str, Any]:
    """A draw that has fewer trees than another is filled with trees that add nothing."""
    if not forests:
        raise ValueError("there are no forest samples yet")
    size, dim = max(map(len, forests)), forests[0][0].dim
    _checks.fits_in_memory("the forests", size, len(forests), dim + 4)
    blank = Tree(STUMP, [0.0] * dim)
    trees = [tree for forest in forests for tree in (*forest, *[blank] * (size - len(forest)))]
    shapes = {id(tree.shape): tree.shape for tree in trees}
    numbers = {key: number for number, key in enumerate(shapes)}
    nodes = [node for shape in shapes.values() for node in shape.nodes]
    sets = [_words(node.categories) for node in nodes if node.kind == CATEGORIES]
    return {
        "n_trees": size,
        "dim": dim,
        "kinds": np.array([node.kind and node.kind | _MISSING_LEFT for node in nodes], np.uint8),
        "columns": np.array([node.column for node in nodes if node.kind != LEAF], np.uint32),
        "thresholds": np.array([node.threshold for node in nodes if node.kind == THRESHOLD], float),
        "sets": np.concatenate([np.empty(0, np.uint64), *sets]),
        "shapes": np.array([numbers[id(tree.shape)] for tree in trees], np.uint32),
        "values": np.array([value for tree in trees for value in tree.values], float),
    }


def _words(categories: tuple[int, ...]) -> np.ndarray:
    """A count of words, then a bit for each category."""
    words = np.zeros(max(categories, default=0) // 64 + 2, np.uint64)
    words[0] = len(words) - 1
    for category in categories:
        words[1 + category // 64] |= np.uint64(1 << category % 64)
    return words
