"""r_compat.mvtboost against gbm and hclust, in a live R session."""

import numpy as np
import pandas as pd
import pytest
from covary.r_compat import from_r, plot, predict, to_r
from covary.r_compat._bridge import session
from covary.r_compat.mvtboost import mvtb, mvtb_cluster, mvtb_ri
from numpy.testing import assert_allclose

pytestmark = pytest.mark.r

GBM = """function(X, Y, s, w, distribution, n, bag) {
    set.seed(7)
    lapply(Y, function(y) {
        fit <- gbm::gbm.fit(X[s, ], y[s], w = w[s], distribution = distribution, n.trees = n,
            shrinkage = 0.1, interaction.depth = 4, bag.fraction = bag, verbose = FALSE)
        list(
            predicted = predict(fit, X, n),
            influence = unname(gbm::relative.influence(fit, n)),
            pair = plot(fit, c(2, 4), n, return.grid = TRUE)$y
        )
    })
}"""


def compare(X, Y, n_trees, distribution="gaussian", bag=1.0, w=None):
    session.require("gbm")
    s = np.random.default_rng(0).permutation(len(X))[:500] + 1
    given = (X, Y, s, np.ones(len(X)) if w is None else w, distribution, n_trees, bag)
    wanted = from_r(session.run(GBM, *map(to_r, given)))
    fit = mvtb(Y, X, n_trees, 0.1, 4, distribution, bag_fraction=bag, s=s, seednum=7, w=w)
    for k, name in enumerate(Y):
        assert_allclose(
            predict(fit, n_trees, X, False)[:, k, 0], wanted[name]["predicted"], atol=1e-9
        )
        assert_allclose(mvtb_ri(fit, n_trees, "n")[name], wanted[name]["influence"], atol=1e-9)
        pair = plot(fit, [2, 4], name, n_trees, return_grid=True)
        assert_allclose(pair.y, wanted[name]["pair"], atol=1e-9)


@pytest.mark.parametrize("bag", [1.0, 0.6])
@pytest.mark.parametrize("weighted", [False, True])
def test_factors_missing_values_bags_and_weights(mixed, bag, weighted):
    w = np.random.default_rng(1).uniform(0.5, 1.5, 600) if weighted else None
    compare(*mixed, 100, bag=bag, w=w)


def test_a_level_that_no_training_row_has(mixed):
    X, Y = mixed
    X = X.assign(group=X.group.cat.add_categories("z"))
    X.loc[np.random.default_rng(0).permutation(600)[550:], "group"] = "z"
    compare(X, Y, 50)


@pytest.mark.parametrize(
    "distribution",
    ["laplace", {"name": "quantile", "alpha": 0.3}, "tdist", {"name": "tdist", "df": 10}],
)
def test_robust_distributions(mixed, distribution):
    compare(*mixed, 10, distribution)


@pytest.mark.parametrize("distribution", ["bernoulli", "adaboost", "poisson"])
def test_discrete_distributions(mixed, distribution):
    X, Y = mixed
    counts = pd.DataFrame(np.random.default_rng(2).poisson(np.exp(Y / 2)), columns=Y.columns)
    w = np.random.default_rng(1).uniform(0.5, 1.5, 600)
    compare(
        X,
        (counts if distribution == "poisson" else counts > 0).astype(float),
        30,
        distribution,
        0.7,
        w,
    )


@pytest.mark.parametrize("distance", ["euclidean", "maximum", "manhattan", "canberra", "minkowski"])
@pytest.mark.parametrize(
    "method",
    ["ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid"],
)
def test_cluster_order(method, distance):
    x = np.random.default_rng(3).exponential(size=(6, 12)) * (np.arange(72).reshape(6, 12) % 5 > 0)
    code = """function(x, method, distance) {
        leaves <- function(x) hclust(dist(x, distance), method)$order
        zapsmall(x[leaves(x), leaves(t(x))])
    }"""
    wanted = from_r(session.run(code, to_r(x), to_r(method), to_r(distance)))
    assert_allclose(mvtb_cluster(x, method, distance), wanted, atol=1e-12)
