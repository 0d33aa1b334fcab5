"""Looking inside a fitted model: its splits, its leaves, and which rows they put together."""

from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._core.trees import Ensemble
from covary.bart.base import TreeModel, check_keywords
from covary.bart.tree_table import tree_table

# (chain, draw), or a position among all the draws, chain after chain.
DrawIndex = tuple[int, int] | int | None


class InspectableTrees(TreeModel):
    """``forest`` names one of the model's forests. By default all but a variance forest count."""

    def _coded(self, X: Any, **given: Any) -> np.ndarray:
        """The table that the forests split."""
        check_keywords(given)
        return self._encode(X)

    def _coded_pair(self, X: Any, others: Any, given: dict[str, Any]) -> list[np.ndarray]:
        if others is None:
            return [self._coded(X, **given)] * 2
        for name, pair in given.items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise TypeError(f"with others, {name} must be a pair: that of X, and of others")
        return [
            self._coded(table, **{name: pair[side] for name, pair in given.items()})
            for side, table in enumerate((X, others))
        ]

    def _position(self, draw: DrawIndex) -> list[int]:
        count = self.n_chains_ * self.n_draws_
        if isinstance(draw, tuple) and len(draw) == 2:
            chain = _checks.integer("draw's chain", draw[0], 0, self.n_chains_ - 1)
            return [chain * self.n_draws_ + _checks.integer("draw", draw[1], 0, self.n_draws_ - 1)]
        return (
            list(range(count))
            if draw is None
            else [_checks.integer("draw", draw, -count, count - 1) % count]
        )

    def _chosen(self, forest: str | None = None, draw: DrawIndex = None) -> dict[str, Ensemble]:
        self._check_fitted()
        forests = self._forests()
        names = [_checks.choice("forest", forest, forests)] if forest is not None else forests
        chosen = {name: forests[name] for name in names if forest or name != "variance"}
        if draw is None:
            return chosen
        return {name: trees.select(self._position(draw)) for name, trees in chosen.items()}

    def split_counts(self, forest: str | None = None) -> np.ndarray:
        """The splits on each column, as (chain, draw, column)."""
        counts = sum(trees.split_counts().astype(int) for trees in self._chosen(forest).values())
        return self._by_chain(np.asarray(counts))[:, :, : self.n_features_in_]

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the splits."""
        counts = self.split_counts().sum(axis=(0, 1))
        return counts / max(1, counts.sum())

    @property
    def inclusion_probability_(self) -> pd.Series:
        """The share of draws that split on each column. It selects only in a ``sparse`` fit."""
        used = (self.split_counts() > 0).mean(axis=(0, 1))
        return pd.Series(used, self.schema_.names, name="inclusion_probability")

    def leaf_indices(
        self, X: Any, *, draw: DrawIndex = None, forest: str | None = None, **given: Any
    ) -> np.ndarray:
        """Each row's leaf, from 0 left to right: (chain, draw, row, tree), or (row, tree)."""
        forests, coded = self._chosen(forest, draw).values(), self._coded(X, **given)
        cells = sum(trees.n_draws * trees.n_trees for trees in forests)
        _checks.fits_in_memory("the leaf indices", len(coded), cells, len(forests), itemsize=4)
        parts = [trees.leaves(self._job(), coded) for trees in forests]
        leaves = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
        return self._by_chain(leaves) if draw is None else leaves[0]

    def similarity(
        self,
        X: Any,
        others: Any = None,
        *,
        draw: DrawIndex = None,
        forest: str | None = None,
        **given: Any,
    ) -> pd.DataFrame:
        """The share of trees in which a row of ``X`` and a row of ``others`` reach the same leaf.

        It is averaged over the draws unless ``draw`` picks one. ``others`` is ``X`` by default.
        With ``others``, anything else that is given about the rows is a pair, one for each table.
        """
        forests = self._chosen(forest, draw).values()
        first, second = self._coded_pair(X, others, given)
        _checks.fits_in_memory("the similarities", len(first), len(second), 2)
        shares = self._similarity(list(forests), first, second)
        return pd.DataFrame(
            shares, _index(X, first), _index(X if others is None else others, second)
        )

    def _similarity(
        self, forests: list[Ensemble], first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        first = np.asfortranarray(first)
        met = sum(trees.n_trees * trees.similarity(self._job(), first, second) for trees in forests)
        return np.asarray(met) / sum(trees.n_trees for trees in forests)

    def nearest(
        self,
        X: Any,
        others: Any = None,
        k: int = 5,
        *,
        draw: DrawIndex = None,
        forest: str | None = None,
        **given: Any,
    ) -> pd.DataFrame:
        """For each row of ``X``, the ``k`` most similar of ``others``, or of its other rows."""
        forests = list(self._chosen(forest, draw).values())
        first, second = self._coded_pair(X, others, given)
        k = max(0, min(_checks.integer("k", k, 1), len(second) - (others is None)))
        _checks.fits_in_memory("the table of neighbours", 6, len(first), k)
        found, shares = np.empty((len(first), k), int), np.empty((len(first), k))
        for start in range(0, len(first), 512):
            rows = slice(start, start + 512)
            block = self._similarity(forests, first[rows], second)
            if others is None:
                np.fill_diagonal(block[:, start:], -1)
            found[rows] = np.argsort(-block, axis=1, kind="stable")[:, :k]
            shares[rows] = np.take_along_axis(block, found[rows], axis=1)
        return pd.DataFrame(
            {
                "row": _index(X, first).to_flat_index().repeat(k),
                "rank": np.tile(np.arange(1, k + 1), len(first)),
                "neighbour": _index(X if others is None else others, second).to_flat_index()[
                    found.ravel()
                ],
                "similarity": shares.ravel(),
            }
        )

    def trees(self, *, draw: DrawIndex = None, forest: str | None = None) -> pd.DataFrame:
        """The trees as a table, one node a row. Leaf values are on the sampler's own scale."""
        tables = []
        for name, trees in self._chosen(forest, draw).items():
            table = tree_table(trees, self._forest_schema())
            chain, within = np.divmod(
                np.take(self._position(draw), table.pop("draw")), self.n_draws_
            )
            tables.append(pd.DataFrame({"forest": name, "chain": chain, "draw": within, **table}))
        return pd.concat(tables, ignore_index=True)


def _index(table: Any, coded: np.ndarray) -> pd.Index:
    return table.index if isinstance(table, pd.DataFrame | pd.Series) else pd.RangeIndex(len(coded))
