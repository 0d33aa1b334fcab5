"""gbm's partial dependence, as a line and as a surface."""

import math
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks, _plot
from covary.effects.dependence import PartialDependence
from covary.r_compat._arguments import match_arg, position, positions
from covary.r_compat._generics import plot
from covary.r_compat._mirror import mirror
from covary.r_compat.mvtboost._result import Mvtb, as_table, fitted


@plot.register(Mvtb)
@mirror("mvtboost", "plot.mvtb")
def plot_mvtb(
    x: Mvtb,
    predictor_no: Any = 1,
    response_no: int | str = 1,
    n_trees: int | None = None,
    X: Any = None,
    xlab: str | None = None,
    ylab: str | None = None,
    return_grid: bool = False,
    *,
    xlim: Any = None,
    ylim: Any = None,
    main: str | None = None,
    ax: Any = None,
) -> Any:
    """Draws an outcome's dependence on a predictor or a pair, with a rug of ``X`` if it is given.

    Returns the axes or, with ``return_grid``, a table in which the first predictor varies fastest.
    """
    fit = fitted(x, "x")
    effect = _dependence(fit, predictor_no, response_no, n_trees, (1, 2))
    if _checks.flag("return_grid", return_grid):
        points = pd.MultiIndex.from_product([grid.labels for grid in effect.grids[::-1]])
        table = points.to_frame(index=False).iloc[:, ::-1]
        table.insert(
            table.shape[1], "y", effect.estimate[0].ravel(order="F"), allow_duplicates=True
        )
        return table
    ax, first = effect.plot(_plot.axes(ax)), effect.grids[0]
    if X is not None and not first.discrete:
        codes = np.unique(fit._schema.encode(as_table(X))[:, first.column])
        dated = first.labels.dtype.kind == "M"
        marks = pd.to_datetime(codes, unit="s") if dated else codes
        ax.plot(
            marks, np.full(len(marks), 0.02), "|k", alpha=0.4, transform=ax.get_xaxis_transform()
        )
    return _finish(ax, {"xlabel": xlab, "ylabel": ylab, "title": main}, xlim=xlim, ylim=ylim)


@mirror("mvtboost", "mvtb.perspec")
def mvtb_perspec(
    object: Mvtb,
    response_no: int | str = 1,
    predictor_no: Any = (1, 2),
    n_trees: int | None = None,
    phi: float = 15,
    theta: float = -55,
    r: float = math.sqrt(10),
    d: float = 3,
    xlab: str | None = None,
    ylab: str | None = None,
    zlab: str | None = None,
    ticktype: str = "detailed",
    *,
    zlim: Any = None,
    main: str | None = None,
    ax: Any = None,
) -> Any:
    """Draws an outcome's dependence on a pair as a surface, and returns the axes.

    As in ``persp``, ``theta`` and ``phi`` turn and raise the eye, and a larger ``r`` or ``d``
    weakens the perspective.
    """
    turn, rise = _checks.number("theta", theta), _checks.number("phi", phi)
    distance = _checks.number("r", r, 0, ends="[)") + _checks.number("d", d, 0)
    simple = match_arg("ticktype", ticktype, ("simple", "detailed")) == "simple"
    ax = _dependence(fitted(object), predictor_no, response_no, n_trees, (2,)).plot(
        ax, kind="surface"
    )
    ax.view_init(elev=rise, azim=-90 + turn)
    ax.set_proj_type("persp", focal_length=distance / 6)
    if simple:
        ax.set(xticks=[], yticks=[], zticks=[])
    return _finish(ax, {"xlabel": xlab, "ylabel": ylab, "zlabel": zlab, "title": main}, zlim=zlim)


def _dependence(
    fit: Mvtb, predictor_no: Any, response_no: Any, n_trees: int | None, sizes: tuple[int, ...]
) -> PartialDependence:
    outcome = position("response_no", response_no, list(fit.ynames))
    columns = positions("predictor_no", predictor_no, list(fit.xnames)).tolist()
    if len(columns) not in sizes or len(set(columns)) < len(columns):
        raise ValueError(
            f"predictor_no must pick {' or '.join(map(str, sizes))} different predictors"
        )
    trees, grids = fit._sum(outcome, fit._count(n_trees)), [fit._grid(j) for j in columns]
    return PartialDependence.of([trees], grids, fit._models[outcome].leaf_weights)


def _finish(ax: Any, labels: dict[str, str | None], **limits: Any) -> Any:
    ax.set(**{name: _plot.text(label) for name, label in labels.items() if label is not None})
    ax.set(**{name: ends for name, ends in limits.items() if ends is not None})
    return ax
