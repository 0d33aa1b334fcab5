"""Ranks and measures of dependence, through each interface."""

import itertools
from functools import partial

import covary
import covary.plugins
import numpy as np
import pandas as pd
import polars as pl
from covary.r_compat import XICOR
from harness import Row, measure
from r_peer import RPeer
from scipy import stats
from sklearn.neighbors import NearestNeighbors

SHAPES = ("normal", "heavy tails", "ties", "5 values", "10% missing")


def table(n_rows, n_columns, shape="normal"):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))
    match shape:
        case "heavy tails":
            return values / rng.normal(size=values.shape)
        case "ties":
            return values.round(2)
        case "5 values":
            return values.round().clip(-2, 2)
        case "10% missing":
            return np.where(rng.random(values.shape) < 0.1, np.nan, values)
    return values


def timed(call):
    return measure(call, budget=0.7)


def row(work, ours, peers, target=2.0):
    timings = {name: timed(peer) if callable(peer) else peer for name, peer in peers.items()}
    return Row(work, timed(ours), timings, target)


def cases(sizes=(50, 5_000)):
    return [(10**6, shape) for shape in SHAPES] + [(n, s) for n in sizes for s in SHAPES[:3:2]]


def xi_row(n, shape):
    x, y = table(n, 2, shape).T.copy()
    policy = "omit" if "missing" in shape else "propagate"
    peers = {"scipy": lambda: stats.chatterjeexi(x, y, nan_policy=policy)}
    if n < 10**6:
        peers["XICOR"] = RPeer("XICOR", x=x, y=y).measure("xicor(x, y)", budget=0.2)
    target = 5.0 if (n, shape) == (10**6, "normal") else 2.0
    return row(f"xi, {n:,} rows, {shape}", lambda: covary.xi(x, y), peers, target)


def pobs_row(n, shape):
    values = table(n, 5, shape)
    frame = pl.DataFrame(values, nan_to_null=True)
    peers = {"polars' rank": lambda: frame.select(pl.all().rank())}
    return row(f"pobs, {n:,} × 5, {shape}", lambda: covary.pobs(values, n_jobs=1), peers)


def kendall_row(n, shape):
    values = table(n, 2, shape)
    x, y = values.T.copy()
    scipy, code = lambda: stats.kendalltau(x, y), "cor.fk(x, y)"
    if "missing" in shape:
        scipy = partial(pd.Series(x).corr, pd.Series(y), "kendall")
        code = "kept <- !is.na(x + y); cor.fk(x[kept], y[kept])"
    peers = {"scipy": scipy, "pcaPP": RPeer("pcaPP", x=x, y=y).measure(code, budget=0.3)}
    work = f"Kendall, {n:,} rows, {shape}"
    return row(work, lambda: covary.dependence(values, "kendall", n_jobs=1), peers)


def matrix_row(method, n, width, shape, target=2.0):
    frame = pd.DataFrame(table(n, width, shape))
    columns = frame.to_numpy().T.copy()
    if method == "xi":
        policy = "omit" if "missing" in shape else "propagate"
        pairs = list(itertools.permutations(columns, 2))
        peers = {"scipy": lambda: [stats.chatterjeexi(*p, nan_policy=policy) for p in pairs]}
    else:
        peers = {"pandas": lambda: frame.corr(method)}
    if method == "kendall" and "missing" not in shape:
        peers["pcaPP"] = RPeer("pcaPP", x=columns.T).measure("cor.fk(x)", budget=0.3)
    work = f"{method} matrix, {n:,} × {width}, {shape}"
    return row(work, lambda: covary.dependence(frame, method, n_jobs=1), peers, target)


def matrix_rows():
    yield matrix_row("xi", 10_000, 50, "normal", target=100.0)
    for shape in ("ties", "10% missing"):
        yield matrix_row("xi", 10_000, 15, shape)
    for method, shape in itertools.product(("kendall", "spearman"), SHAPES[::2]):
        yield matrix_row(method, 10_000, 20, shape)
    yield matrix_row("pearson", 10_000, 50, "10% missing")


def plugin_rows(n, n_groups):
    frame = pd.DataFrame(table(n, 2), columns=["x", "y"]).assign(g=np.arange(n) % n_groups)
    native, x = pl.from_pandas(frame), pl.col("x")
    size = f"{n:,} rows" + (f" in {n_groups:,} groups" if n_groups > 1 else "")
    if n_groups == 1:
        ours, theirs = x.covary.rank(), x.rank()
        yield row(f"pandas rank, {size}", frame.x.covary.rank, {"pandas": frame.x.rank})
    else:
        ours, theirs = x.covary.rank().over("g"), x.rank().over("g")
        grouped = frame.groupby("g").x
        yield row(
            f"pandas rank, {size}",
            lambda: grouped.transform(lambda part: part.covary.rank()),
            {"pandas": grouped.rank},
        )
        peers = {"pandas": grouped.rank}
        yield row(f"pandas rank with by, {size}", lambda: frame.x.covary.rank(by=frame.g), peers)
        by, peers = x.covary.rank(by="g"), {"polars": lambda: native.select(theirs)}
        yield row(f"polars rank with by, {size}", lambda: native.select(by), peers)
    peers = {"polars": lambda: native.select(theirs)}
    yield row(f"polars rank, {size}", lambda: native.select(ours), peers)
    peers = {"scipy": timed(lambda: [stats.chatterjeexi(p.x, p.y) for _, p in frame.groupby("g")])}
    xi = x.covary.xi("y")
    yield row(f"polars xi, {size}", lambda: native.group_by("g").agg(xi), peers)
    by_group = frame.groupby("g")
    yield row(f"pandas xi, {size}", lambda: by_group.apply(lambda p: p.covary.xi("x", "y")), peers)


def xicor_rows(n, shape):
    x, y = table(n, 2, shape).T.copy()
    peer = RPeer("XICOR", x=x, y=y)
    peers = {"XICOR": peer.measure("xicor(x, y)", budget=0.3)}
    yield row(f"r_compat xicor, {n:,} rows, {shape}", lambda: XICOR.xicor(x, y), peers)
    if n == 5_000:
        code = 'xicor(x, y, pvalue = TRUE, method = "permutation", nperm = 200)'
        yield row(
            f"xi, 200 permutations, {n:,} rows, {shape}",
            lambda: covary.xi_test(x, y, "permutation", n_permutations=200, n_jobs=1),
            {"XICOR": peer.measure(code, budget=0.3)},
        )


def foci_row(n, width):
    X = table(n, width)
    y = X[:, 0] * X[:, 1] + np.sin(X[:, 2])
    peer = RPeer("FOCI", X=pd.DataFrame(X).add_prefix("x"), y=y)
    code = "foci(y, X, num_features = 4, stop = FALSE, numCores = 1, printIntermed = FALSE)"
    return row(
        f"FOCI, 4 steps, {n:,} × {width}",
        lambda: covary.foci(X, y, max_features=4, stop=False, n_jobs=1),
        {"FOCI": peer.measure(code, budget=0.3)},
    )


def nearest_row(n, width):
    X = table(n, width)
    return row(
        f"5 nearest rows, {n:,} × {width}",
        lambda: covary.nearest_rows(X, n_jobs=1),
        {"scikit-learn": lambda: NearestNeighbors().fit(X / np.ptp(X, axis=0)).kneighbors()},
    )


def rows():
    for make in (xi_row, pobs_row, kendall_row):
        yield from itertools.starmap(make, cases())
    yield from matrix_rows()
    for size in [(10**6, 1), (10**6, 100), (100_000, 1_000), (1_000, 1)]:
        yield from plugin_rows(*size)
    for case in [(50, "ties"), (5_000, "ties"), (10**6, "normal"), (10**6, "ties")]:
        yield from xicor_rows(*case)
    yield foci_row(10_000, 10)
    yield from itertools.starmap(nearest_row, [(100_000, 3), (10_000, 9), (5_000, 50)])
