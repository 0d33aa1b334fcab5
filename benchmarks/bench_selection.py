"""Selection and summaries, beside the same work on scikit-learn, numpy, rpart and R's ``lm``.

In a search, all grow the same tree. The error is 1 - R², at the last step or of the summary.
"""

import contextlib
import io
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import boosting_shapes as shapes
import covary
import numpy as np
import pandas as pd
from beside import tenfold
from boosting_shapes import Sample
from covary.r_compat import nonlinvarsel
from harness import Row, Timing, measure
from r_peer import RPeer
from sklearn.linear_model import lars_path
from sklearn.preprocessing import SplineTransformer
from sklearn.tree import DecisionTreeRegressor

QUIET = {"stand_ins": False, "n_jobs": 1, "progress": False}

# No cross-validation, competing splits or surrogates: rpart at its fastest.
RPART = """
control <- rpart.control(minsplit = 10, minbucket = 3, cp = 1e-5, xval = 0,
                         maxcompete = 0, maxsurrogate = 0)
error <- function(columns) {
    table <- X[, columns, drop = FALSE]
    tree <- if (is.matrix(X)) rpart(y ~ table, control = control, na.action = na.pass, y = FALSE)
        else rpart(fit ~ ., cbind(table, fit = y), control = control, na.action = na.pass)
    min(tree$cptable[, "rel error"])
}
forward <- function(n_steps, every) {
    chosen <- integer()
    for (step in 1:n_steps) {
        free <- setdiff(seq_len(ncol(X)), chosen)
        free <- free[seq(1, length(free), every)]
        errors <- sapply(free, function(j) error(c(chosen, j)))
        chosen <- c(chosen, free[which.min(errors)])
    }
    min(errors)
}
"""

brief = partial(measure, budget=0.3)


def friedman(n_rows: int, n_columns: int) -> Sample:
    X = np.random.default_rng(n_rows).random((n_rows, n_columns))
    return Sample(X, shapes.friedman_mean(X))


class DeepTree:
    """scikit-learn's tree as the score of a subset of columns."""

    def __init__(self, data: Sample) -> None:
        self.X, self.y = np.asfortranarray(data.X, dtype=np.float32), data.y
        self.variance, self.has_missing = data.y.var(0).mean(), bool(np.isnan(self.X).any())
        self.tree = DecisionTreeRegressor(
            min_samples_split=10, min_samples_leaf=3, min_impurity_decrease=1e-5 * self.variance
        )

    def in_sample(self, columns: list[int]) -> float:
        nodes = self.tree.fit(self.X[:, columns], self.y, check_input=self.has_missing).tree_
        errors = (nodes.impurity * nodes.n_node_samples)[nodes.children_left < 0]
        return errors.sum() / (len(self.y) * self.variance)

    def held_out(self, columns: list[int]) -> float:
        X, errors = self.X[:, columns], 0.0
        for train, test in itertools.permutations([slice(0, None, 2), slice(1, None, 2)]):
            tree = self.tree.fit(X[train], self.y[train])
            errors += ((tree.predict(X[test]) - self.y[test]) ** 2).sum()
        return errors / (len(self.y) * self.variance)


def forward(error: Callable[[list[int]], float], n_columns: int, n_steps: int, every: int) -> float:
    chosen: list[int] = []
    for _ in range(n_steps):
        free = [j for j in range(n_columns) if j not in chosen]
        errors = {j: error([*chosen, j]) for j in free[::every]}
        chosen.append(min(errors, key=errors.__getitem__))
    return errors[chosen[-1]]


def rpart(data: Sample) -> RPeer:
    r = RPeer("rpart", X=data.X, y=data.y)
    r.run(RPART)
    return r


def search(
    label: str, data: Sample, n_steps: int, every: int = 1, held_out: bool = False, target: int = 2
) -> Row:
    """The peers grow the tree of one candidate in ``every``, and their time is scaled to all.

    Only rpart takes categories. Only scikit-learn's tree takes several outcomes.
    """
    n_columns, peers = data.X.shape[1], {}
    if isinstance(data.X, np.ndarray):
        score = DeepTree.held_out if held_out else DeepTree.in_sample
        peers["scikit-learn"] = brief(
            lambda: forward(partial(score, DeepTree(data)), n_columns, n_steps, every), float
        )
    if data.y.ndim == 1 and not held_out:
        peers["rpart"] = rpart(data).measure(f"forward({n_steps}, {every})", float, 0.3)
    if every > 1:
        counts = range(n_columns, n_columns - n_steps, -1)
        scale = sum(counts) / sum(-(-count // every) for count in counts)
        peers = {name: Timing(scale * timing.seconds) for name, timing in peers.items()}
        label += f" (peers: one tree in {every} timed, scaled)"
    options = QUIET | {"n_variables": n_steps, "held_out": held_out}
    ours = brief(lambda: 1 - covary.select_variables(data.X, data.y, **options).r2, float)
    work = f"{'Held-out' if held_out else 'Forward'} selection, {n_steps} steps, {label}"
    return Row(work, ours, peers, target)


def searches() -> Iterator[Row]:
    data = friedman(5000, 10)
    yield search("50 × 10", friedman(50, 10), 8)
    yield search("100 × 10", friedman(100, 10), 8)
    yield search("5,000 × 30", friedman(5000, 30), 8, target=8)
    yield search("50,000 × 100", friedman(50_000, 100), 8, every=20, target=8)
    yield search("1,000,000 × 5", friedman(1_000_000, 5), 2, every=2)
    yield search("500 × 1,000", friedman(500, 1000), 4, every=10)
    yield search("100,000 × 1", friedman(100_000, 1), 1)
    wide = friedman(5000, 30)
    yield search("5,000 × 30 indicators", Sample(1.0 * (wide.X > 0.8), wide.y), 8)
    yield search("5,000 × 10, four values a column", shapes.with_ties(data), 5)
    yield search("5,000 × 10, 20% missing", shapes.with_missing(data), 5)
    yield search("5,000 × 10, 20 levels", shapes.with_levels(data, 20), 5)
    yield search("5,000 × 10, 1,000 levels", shapes.with_levels(data, 1000), 3)
    yield search("5,000 × 10, ten outcomes", shapes.with_outcomes(data, 10), 5)
    yield search("diamonds", shapes.diamonds(), 4)
    yield search("50,000 × 10", friedman(50_000, 10), 5, every=3, held_out=True)
    yield search("500,000 × 10", friedman(500_000, 10), 3, every=5, held_out=True)


def through_r_compat() -> Iterator[Row]:
    data = friedman(2000, 6)
    r, columns = rpart(data), range(6)
    subsets = [list(s) for size in columns for s in itertools.combinations(columns, size + 1)]

    def backward(error: Callable[[list[int]], float]) -> None:
        kept = list(columns)
        while len(kept) > 1:
            kept = min(([k for k in kept if k != j] for j in kept), key=error)

    drop = """kept <- 1:6
        while (length(kept) > 1) kept <- kept[-which.min(sapply(seq_along(kept),
            function(j) error(kept[-j])))]"""
    for name, python, code in [
        ("vsf", lambda error: forward(error, 6, 6, 1), "forward(6, 1)"),
        ("vsb", backward, drop),
        ("vsa", lambda error: list(map(error, subsets)), "for (k in 1:6) combn(6, k, error)"),
    ]:
        peers = {"scikit-learn": brief(lambda run=python: run(DeepTree(data).in_sample))}
        peers["rpart"] = r.measure(code, budget=0.3)
        with contextlib.redirect_stdout(io.StringIO()):
            ours = brief(partial(getattr(nonlinvarsel, name), data.X, data.y))
        yield Row(f"nonlinvarsel.{name}, 2,000 × 6", ours, peers)


def posterior(data: Sample, n_draws: int) -> np.ndarray:
    """(draw, row)."""
    return data.y + np.random.default_rng(0).standard_normal((n_draws, len(data.y)))


def over_draws() -> Iterator[Row]:
    """The search on the posterior mean and on each of five draws. The peers are spared scoring
    each draw on the first search's subsets."""
    data = friedman(2000, 10)
    draws = posterior(data, 5)
    samples = [Sample(data.X, y) for y in (draws.mean(0), *draws)]
    r = RPeer("rpart", X=data.X, Y=np.column_stack([sample.y for sample in samples]))
    r.run(RPART)
    errors = [DeepTree(sample).in_sample for sample in samples]
    peers = {
        "scikit-learn": brief(lambda: [forward(error, 10, 3, 1) for error in errors]),
        "rpart": r.measure("for (k in 1:6) { y <<- Y[, k]; forward(3, 1) }", budget=0.3),
    }
    options = QUIET | {"n_variables": 3, "held_out": False}
    ours = brief(partial(covary.select_variables, data.X, draws, **options))
    yield Row("Forward selection, 3 steps, 2,000 × 10, five posterior draws", ours, peers)


def unexplained(errors: np.ndarray, draws: np.ndarray) -> float:
    return float(np.mean(errors / (draws.var(1) * draws.shape[1])))


def least_squares(basis: np.ndarray, draws: np.ndarray) -> float:
    """The normal equations, which are numpy's fastest way, with intervals and each draw's R²."""
    basis = basis - basis.mean(0)
    cross = draws @ basis
    coefficients = np.linalg.solve(basis.T @ basis, cross.T)
    np.quantile(coefficients, [0.025, 0.975], axis=1)
    return 1 - unexplained((cross * coefficients.T).sum(1), draws)


def splines(X: np.ndarray, draws: np.ndarray) -> float:
    basis = SplineTransformer(4, knots="quantile", include_bias=False).fit_transform(X)
    return least_squares(basis, draws)


def lasso(X: np.ndarray, draws: np.ndarray) -> float:
    X, mean = X - X.mean(0), draws.mean(0)
    weights = np.abs(np.linalg.solve(X.T @ X, mean @ X))
    order = lars_path(X * weights, mean - mean.mean(), Gram="auto", method="lasso")[1]
    return least_squares(X[:, order], draws)


def small_tree(X: np.ndarray, draws: np.ndarray) -> float:
    tree = DecisionTreeRegressor(max_depth=3, min_samples_leaf=5).fit(X, draws.mean(0))
    return least_squares(pd.get_dummies(tree.apply(X), drop_first=True).to_numpy(float), draws)


def summaries_of(n_rows: int, n_columns: int, n_draws: int, with_r: bool = True) -> Iterator[Row]:
    data = friedman(n_rows, n_columns)
    X, draws = data.X, posterior(data, n_draws)
    r = RPeer("splines", "rpart", X=X, Y=draws.T) if with_r else None
    fit = "colSums(.lm.fit(cbind(1, {}), Y)$residuals^2) / apply(Y, 2, var)".format
    bases = "do.call(cbind, lapply(seq_len(ncol(X)), function(j) ns(X[, j], 5)))"
    grown = """rpart(rowMeans(Y) ~ X, maxdepth = 3, minsplit = 2, minbucket = 5, xval = 0,
        maxcompete = 0, maxsurrogate = 0)$where"""
    cases: list[tuple[Any, ...]] = [
        (covary.linear_summary, "numpy", least_squares, fit("X")),
        (covary.additive_summary, "scikit-learn", splines, fit(bases)),
        (covary.sparse_summary, "scikit-learn", lasso, None),
        (covary.tree_summary, "scikit-learn", small_tree, f"rowsum(Y, {grown})"),
    ]
    for summary, name, peer, code in cases:
        peers = {name: brief(partial(peer, X, draws), float)}
        if r and code:
            peers["R"] = r.measure(code, budget=0.3)
        ours = brief(partial(summary, X, draws), lambda s: 1 - np.c_[s.r2_draws][:, -1].mean())
        yield Row(f"{summary.__name__}, {n_rows:,} × {n_columns}, {n_draws:,} draws", ours, peers)


def summaries() -> Iterator[Row]:
    yield from summaries_of(200, 5, 1000)
    yield from summaries_of(5000, 100, 1000)
    yield from summaries_of(1_000_000, 5, 20, with_r=False)


def scaling() -> Iterator[Row]:
    def selection(n_rows: int) -> Callable[[], Any]:
        data = friedman(n_rows, 10)
        return partial(covary.select_variables, data.X, data.y, n_variables=3, **QUIET)

    def of_draws(summary: Callable[..., Any], n_rows: int) -> Callable[[], Any]:
        return partial(summary, (data := friedman(n_rows, 5)).X, posterior(data, 20))

    yield from tenfold("Held-out selection, 3 steps, 10 predictors", selection, 500_000)
    for name in ("linear_summary", "additive_summary", "sparse_summary", "tree_summary"):
        yield from tenfold(name, partial(of_draws, getattr(covary, name)), 1_000_000)


def rows() -> Iterator[Row]:
    for group in (searches, through_r_compat, over_draws, summaries, scaling):
        yield from group()
