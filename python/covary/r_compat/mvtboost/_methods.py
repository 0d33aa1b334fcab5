"""Predictions, influence and the summary."""

import builtins
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._core import boost
from covary._run import Job
from covary.boosting import trees
from covary.r_compat._generics import predict, summary
from covary.r_compat._mirror import mirror
from covary.r_compat._result import RList
from covary.r_compat.mvtboost._covex import mvtb_cluster
from covary.r_compat.mvtboost._result import Mvtb, as_table, fitted


@predict.register(Mvtb)
@mirror("mvtboost", "predict.mvtb")
def predict_mvtb(
    object: Mvtb, n_trees: Any = None, newdata: Any = None, drop: bool = True
) -> np.ndarray:
    """The sums of trees as (row, outcome, tree count); ``drop`` removes axes of length 1."""
    fit = fitted(object)
    if newdata is None:
        raise TypeError("predict() needs newdata, by name: its second argument is n_trees")
    counts = trees.tree_counts(n_trees, fit._settings.n_trees, fit._count(None))
    scores = trees.scores(
        fit._models, fit._schema.encode_in_place(as_table(newdata), "newdata"), counts, Job()
    )
    return np.atleast_1d(scores.squeeze()) if _checks.flag("drop", drop) else scores


@mirror("mvtboost", "mvtb.ri")
def mvtb_ri(object: Mvtb, n_trees: int | None = None, relative: str = "col") -> pd.DataFrame:
    """Each predictor's influence: out of 100 by outcome ("col") or in all ("tot"), or else raw."""
    fit = fitted(object)
    scale = "outcome" if relative == "col" else "total" if relative == "tot" else "raw"
    gains = boost.influence(fit._models, fit._count(n_trees), scale).T
    return pd.DataFrame(gains, list(fit.xnames), list(fit.ynames))


class Summary(RList):
    """``best_trees``, ``relative_influence`` and, as in version 0.3, ``mvtb_cluster``."""

    def __repr__(self) -> str:
        shown = {
            n: v.round(2).to_string() if isinstance(v, pd.DataFrame) else v for n, v in self.items()
        }
        return "\n\n".join(f"${name}\n{value}" for name, value in shown.items())


@summary.register(Mvtb)
@mirror("mvtboost", "summary.mvtb")
def summary_mvtb(
    object: Mvtb, print: bool = True, n_trees: int | None = None, relative: str = "col"
) -> Summary:
    result = Summary(
        best_trees=fitted(object)._count(n_trees),
        relative_influence=mvtb_ri(object, n_trees, relative),
        mvtb_cluster=mvtb_cluster(object, "ward.D", "manhattan"),
    )
    if _checks.flag("print", print):
        builtins.print(result)
    return result


@mirror("mvtboost", "print.mvtb")
def print_mvtb(x: Mvtb) -> None:
    print(fitted(x, "x"))
