"""BART for one outcome or several."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from covary import _checks
from covary._core.trees import Ensemble
from covary._estimator import Rows, routed
from covary._input import read_table, warn_if_reordered
from covary._saving import expect
from covary.bart.base import Plan
from covary.bart.groups import Basis, needed, weigh
from covary.bart.layout import Layout
from covary.bart.regression import TreeRegressor
from covary.bart.settings import intercept, mean_forest, with_fixed_root
from covary.effects import TreeEffects, TreeSum
from covary.sampler import Part, Trees

# The share of each outcome's trees that all the outcomes have in common.
_SHARED = {"shared": 1.0, "both": 0.5, "separate": 0.0}
_OWN = "own: "


class _Fitted:
    """Declared apart, because a dataclass would take them for parameters."""

    basis_: Basis | None


@dataclass(kw_only=True, repr=False, eq=False)
class BARTRegressor(_Fitted, TreeEffects, TreeRegressor):
    """Bayesian additive regression trees for one outcome, or for several with correlated errors.

    It also takes the parameters of ``Settings`` and ``RegressionSettings``.

    Attributes:
        joint: With several outcomes, whether their trees are "shared", with a vector in each leaf;
            "separate"; or "both", half of each, with the data deciding how much each half explains.
    """

    joint: Literal["both", "shared", "separate"] = "both"

    __metadata_request__predict = __metadata_request__score = routed(
        "basis", "groups", "group_slopes"
    )

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        basis: Any = None,
        groups: Any = None,
        group_slopes: Any = None,
    ) -> Self:
        """Samples the posterior.

        Args:
            X: A table of predictors. Categories and missing values need no preparation.
            y: A vector, or a table of outcomes in which some cells may be missing.
            sample_weight: Each row's precision: its error covariance is ``error_cov_`` over this.
                A zero removes the row.
            basis: Columns on which each leaf holds a regression, in place of a constant. The model
                then has one intercept beside the trees.
            groups: Each row's group, for a random intercept. At prediction, a label that is new
                or missing draws its effect from the groups' distribution.
            group_slopes: Columns whose slopes vary by group.
        """
        return self._fit(
            self._plan(X, y, sample_weight, basis=basis, groups=groups, group_slopes=group_slopes)
        )

    def _plan(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        basis: Any = None,
        groups: Any = None,
        group_slopes: Any = None,
    ) -> Plan:
        warn_if_reordered(X=X, y=y, sample_weight=sample_weight, basis=basis, groups=groups)
        schema, coded = table = read_table(X)
        training, outcomes = self._read_outcomes(y, sample_weight, len(coded))
        collinear = outcomes.is_collinear(training.y.values)
        if self.joint == "separate" and collinear:
            raise ValueError(
                "an outcome in y follows from the others, so their trees cannot be separate: "
                "use joint='both'"
            )
        leaf_basis = (
            None if basis is None else Basis.learn(basis, "basis", len(coded), training.kept)
        )
        columns = (
            leaf_basis.encode(basis, "basis", len(coded))[training.kept] if leaf_basis else None
        )
        trees = self._trees(schema, len(training.y.values))
        trees = with_fixed_root(trees) if collinear else trees
        forests = self._mean_forests(trees, outcomes.names, columns)
        variance = self._variance_trees(trees)
        plan = self._normal_plan(
            table, training, outcomes, forests, (groups, group_slopes), variance
        )
        plan.fitted["basis_"] = leaf_basis
        return plan

    def _mean_forests(
        self, trees: Trees, names: list[str], basis: np.ndarray | None
    ) -> dict[str, Part]:
        share, scale = _SHARED[_checks.choice("joint", self.joint, _SHARED)], self._leaf_scale()
        n_shared = trees.n_trees if len(names) == 1 else math.ceil(share * trees.n_trees)

        def forest(count: int, outcomes: list[int]) -> Part:
            sd = (scale or 1.0) * math.sqrt(count / trees.n_trees)
            return mean_forest(
                dataclasses.replace(trees, n_trees=count), outcomes, sd, scale is None, basis
            )

        forests: dict[str, Part] = (
            {} if basis is None else {"intercept": intercept(len(names), 5.0)}
        )
        if n_shared:
            forests["mean"] = forest(n_shared, list(range(len(names))))
        if n_own := trees.n_trees - n_shared:
            forests |= {_OWN + name: forest(n_own, [k]) for k, name in enumerate(names)}
        return forests

    def _layout(self) -> dict[str, Layout]:
        names, layout = self.outcomes_.names, self._normal_layout()
        width = len(self.basis_.names) if self.basis_ else 1
        own = [name for name in self.traces_ if name.startswith(_OWN)]
        expect.that(own in ([], [_OWN + name for name in names]), "an outcome lacks its own trees")
        layout |= dict.fromkeys(own, Layout(width))
        if "mean" in self.traces_ or not own:
            layout["mean"] = Layout(width * len(names))
        return layout | ({"intercept": Layout(len(names))} if self.basis_ else {})

    @property
    def n_trees_(self) -> int:
        """The trees in each outcome's mean, shared ones and its own."""
        self._check_fitted()
        forests = self._forests()
        names = "mean", _OWN + self.outcomes_.names[0]
        return sum(forests[name].n_trees for name in names if name in forests)

    def _rows(self, X: Any, *, basis: Any = None, **given: Any) -> Rows:
        rows = self._normal_rows(self._encode(X), given)
        if needed("basis", basis, self.basis_) and self.basis_:
            rows["basis"] = self.basis_.encode(basis, "basis", len(rows["X"]))
        return rows

    def _forest_mean(self, rows: Rows, averaged: bool) -> np.ndarray:
        def term(name: str) -> np.ndarray:
            sums = self._sum(self.traces_[name], rows["X"], averaged)
            return weigh(sums, rows["basis"]) if "basis" in rows else sums

        terms = [term("mean")] if "mean" in self.traces_ else []
        if own := [term(name) for name in self.traces_ if name.startswith(_OWN)]:
            terms.append(np.concatenate(own, axis=2))
        if "intercept" in self.traces_:
            terms.append(self._sum(self.traces_["intercept"], rows["X"], averaged))
        return sum(terms[1:], terms[0])

    def _tree_sums(self) -> list[TreeSum]:
        """On the latent scale for shares and for a lone binary outcome."""
        outcomes, forests = self.outcomes_, self._forests()
        if self.basis_ or (outcomes.binary and len(outcomes.names) > 1):
            raise ValueError(
                "effects need a fit with no basis, and no binary outcome among several"
            )
        names = [
            f"{name} (latent)" if k in outcomes.binary + outcomes.shares else name
            for k, name in enumerate(outcomes.names)
        ]
        if _OWN + outcomes.names[0] not in forests:
            return [TreeSum(forests["mean"], names, outcomes.offset, outcomes.scale)]
        sums = []
        for k, name in enumerate(outcomes.names):
            parts = [
                (forests[key], value)
                for key, value in (("mean", k), (_OWN + name, 0))
                if key in forests
            ]
            trees = Ensemble.side_by_side(parts)
            sums.append(TreeSum(trees, [names[k]], outcomes.offset[[k]], outcomes.scale[[k]]))
        return sums
