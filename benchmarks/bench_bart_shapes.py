"""BART on inputs that nothing was tuned to, and its other features, beside the fastest peers."""

import pickle
from collections.abc import Iterator
from functools import partial

import bart_peers as peers
import covary
import numpy as np
import pandas as pd
import polars as pl
from accuracy import TABLES, folds
from bart_peers import Problem
from bench_bart import fit, model
from beside import InR, beside, tenfold
from harness import Row, measure
from r_peer import RPeer
from scipy.special import ndtr

SWEEPS = 400
HALF = SWEEPS // 2
SETTINGS = model(SWEEPS).get_params()
CLASSIFIER = {
    name: SETTINGS[name] for name in covary.BARTClassifier().get_params() if name != "link"
}


def both(problem: Problem, n_sweeps: int = SWEEPS, arguments: str = "", **options: object) -> dict:
    return {
        "bartz": peers.bartz(problem, n_sweeps, **options),
        "dbarts": peers.dbarts(problem, n_sweeps, arguments),
    }


def real_tables() -> Iterator[Row]:
    """dbarts gets an indicator for each level, and is not charged for making them."""
    for table in TABLES:
        problem = next(folds(*table))
        X, X_test = (pd.get_dummies(part).to_numpy(float) for part in (problem.X, problem.X_test))
        theirs = peers.dbarts(Problem(X, problem.y, X_test, problem.truth), SWEEPS)
        yield Row(f"BART, {table[1]}", fit(problem, SWEEPS), {"dbarts": theirs})


def tables() -> Iterator[Row]:
    rng, base = np.random.default_rng(2), Problem.friedman(3000, seed=2)
    x, new = base.X[:, :1], base.X_test[:, :1]
    one = Problem(x, np.sin(9 * x[:, 0]) + rng.normal(size=3000), new, np.sin(9 * new[:, 0]))
    yield Row("BART, 3,000 × 1", fit(one, SWEEPS), both(one))

    X, new = (np.floor(4 * part) / 4 for part in (base.X, base.X_test))
    tied = Problem(X, peers.friedman(X) + rng.normal(size=3000), new, peers.friedman(new))
    yield Row("BART, 3,000 rows of four values", fit(tied, SWEEPS), both(tied))

    weights = rng.gamma(4, 0.25, 3000)
    scope = RPeer("dbarts", x=base.X, y=base.y, w=weights)
    theirs = {
        "bartz": peers.bartz(base, SWEEPS, error_scale=weights.astype(np.float32) ** -0.5),
        "dbarts": scope.measure(peers.dbarts_call(SWEEPS, ", weights = w")),
    }
    yield Row("BART, 3,000 weighted rows", fit(base, SWEEPS, weights), theirs)

    holes = Problem(np.where(rng.random(X.shape) < 0.1, np.nan, base.X), base.y, new, tied.truth)
    theirs = {"stochtree": peers.stochtree(holes, num_gfr=0, num_burnin=50, num_mcmc=50)}
    yield Row("BART, 3,000 rows, 10% missing", fit(holes, 100), theirs)

    large = Problem.friedman(1_000_000, seed=2)
    yield Row("BART, 1,000,000 rows, 20 sweeps", fit(large, 20), {"bartz": peers.bartz(large, 20)})


def sparse() -> Row:
    from bartz import SparseConfig

    problem = Problem.friedman(1000, 200, seed=2)
    theirs = {"bartz": peers.bartz(problem, SWEEPS, sparse=SparseConfig(enabled=True))}
    return Row("Sparse BART, 1,000 × 200", fit(problem, SWEEPS, sparse=True), theirs)


def classes() -> Iterator[Row]:
    from stochtree import OutcomeModel

    base, rng = Problem.friedman(1000, seed=2), np.random.default_rng(2)
    latent = (peers.friedman(base.X) - 14) / 4 + rng.normal(size=1000)
    two = Problem(base.X, 1.0 * (latent > 0), base.X_test, ndtr((base.truth - 14) / 4))
    three = Problem(base.X, np.digitize(latent, [-0.5, 0.5]) + 1, base.X_test, base.truth)
    ordinal = {"outcome_model": OutcomeModel("ordinal", "cloglog"), "sample_sigma2_global": False}
    mcmc = {"num_gfr": 0, "num_burnin": HALF, "num_mcmc": HALF}
    mbart = "capture.output(mbart2(x, y, ntree = 200, nskip = 20, ndpost = 20, keepevery = 1L))"
    cases = {
        "probit": (two, {"dbarts": InR(peers.dbarts_scope(two), peers.dbarts_call(SWEEPS))}),
        "cloglog": (three, {"stochtree": partial(peers.stochtree_fit, three, ordinal, **mcmc)}),
    }
    for link, (problem, theirs) in cases.items():
        ours = partial(covary.BARTClassifier(link=link, **CLASSIFIER).fit, problem.X, problem.y)
        yield from beside(f"BARTClassifier, {link}, 1,000 rows", ours, theirs)
    short = covary.BARTClassifier(**CLASSIFIER | {"n_warmup": 20, "n_draws": 20})
    theirs = {"BART": InR(RPeer("BART", x=three.X, y=three.y), f"{mbart}; NULL")}
    ours = partial(short.fit, three.X, three.y)
    yield from beside("BARTClassifier, softmax, 1,000 rows, 40 sweeps", ours, theirs)


def groups() -> Iterator[Row]:
    problem, labels = Problem.friedman(3000, seed=2), np.arange(3000) % 100
    y = problem.y + np.random.default_rng(2).normal(size=100)[labels]
    call = f"""rbart_vi(y ~ x, group.by = g, n.trees = 200L, n.burn = {HALF}L, n.samples = {HALF}L,
        n.chains = 1L, n.threads = 1L, n.thin = 1L, verbose = FALSE); NULL"""
    theirs = {"dbarts": InR(RPeer("dbarts", x=problem.X, y=y, g=labels), call)}
    ours = partial(model(SWEEPS).fit, problem.X, y, groups=labels)
    return beside("BART, 3,000 rows in 100 groups", ours, theirs)


def fitted() -> Iterator[Row]:
    problem = Problem.friedman(1000, seed=2)
    table = pd.DataFrame(problem.X).add_prefix("x")
    ours, scope = model(SWEEPS).fit(table, problem.y), peers.dbarts_scope(problem)
    scope.run(peers.dbarts_call(SWEEPS))
    scope.run(
        "many <- test[rep(1:1000, 10), ]; one <- test[1, , drop = FALSE]; ten <- test[1:10, ]"
    )
    many = pd.concat([table] * 10)
    cases = {
        "the mean of one pandas row": (partial(ours.predict, table[:1]), "mean(predict(fit, one))"),
        "the mean of one polars row": (
            partial(ours.predict, pl.from_pandas(table[:1])),
            "mean(predict(fit, one))",
        ),
        "an interval for one row": (
            partial(ours.predict_interval, table[:1]),
            "quantile(predict(fit, one, type = 'ppd'), c(0.025, 0.975))",
        ),
        "draws of 10 rows": (
            partial(ours.predict_draws, table[:10]),
            "predict(fit, ten, type = 'ppd')",
        ),
        "draws of 40 rows": (
            partial(ours.predict_draws, table[:40]),
            "predict(fit, test[1:40, ], type = 'ppd')",
        ),
        "the means of 10,000 rows": (partial(ours.predict, many), "colMeans(predict(fit, many))"),
        "intervals for 10,000 rows": (
            partial(ours.predict_interval, many),
            "apply(predict(fit, many, type = 'ppd'), 2, quantile, c(0.025, 0.975))",
        ),
        "a table of the trees": (ours.trees, "fit$fit$getTrees()"),
        "pickled and read": (
            lambda: pickle.loads(pickle.dumps(ours)),
            "fit$fit$storeState(); predict(unserialize(serialize(fit, NULL)), one)",
        ),
    }
    for work, (call, code) in cases.items():
        yield from beside(f"BART, {work}", call, {"dbarts": InR(scope, f"{code}; NULL")})


def similarity() -> Row:
    from scipy.sparse import csr_array
    from stochtree import compute_forest_leaf_indices

    problem = Problem.friedman(500, seed=2)
    ours = model(40).fit(problem.X, problem.y)
    theirs = peers.stochtree_fit(problem, num_gfr=0, num_burnin=20, num_mcmc=20)

    def by_indicators() -> np.ndarray:
        total, rows = np.zeros((500, 500)), np.tile(np.arange(500), 200)
        for leaves in compute_forest_leaf_indices(theirs, problem.X, "mean").T:
            member = csr_array((np.ones(len(rows)), (rows, leaves))).toarray()
            total += member @ member.T
        return total

    timing = measure(partial(ours.similarity, problem.X))
    return Row("BART, similarity of 500 rows", timing, {"stochtree, numpy": measure(by_indicators)})


def scaling() -> Iterator[Row]:
    def fitting(n_rows: int) -> partial:
        problem = Problem.friedman(n_rows, seed=2)
        return partial(model(500, n_draws=125, thin=2).fit, problem.X, problem.y)

    def predicting(n_rows: int) -> partial:
        return partial(small.predict, Problem.friedman(n_rows).X)

    small = fitting(1000)()
    yield from tenfold("BART, one default chain", fitting, 100_000)
    yield from tenfold("BART, one default chain", fitting, 1_000_000)
    yield from tenfold("BART, predict", predicting, 1_000_000)


def rows() -> Iterator[Row]:
    for study in real_tables, tables, classes, groups, fitted, scaling:
        yield from study()
    yield sparse()
    yield similarity()
