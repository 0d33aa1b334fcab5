import pickle

import covary
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from covary.measures.neighbours import random_neighbour
from scipy import stats
from scipy.spatial.distance import cdist


def data(n=1500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n, 6)), columns=list("abcdef"))
    return X, X.c * X.e + np.sin(2 * X.c) + rng.normal(0, 0.1, n)


def test_coefficients_follow_their_definitions():
    X, y = data(200)
    y = y.round(1).to_numpy()
    up, down, n = stats.rankdata(y, "max"), stats.rankdata(-y, "max"), len(y)

    def lesser(points):
        distances = cdist(points, points) + np.diag(np.full(n, np.inf))
        return np.minimum(up, up[distances.argmin(axis=1)])

    alone, both = lesser(X[["c"]]), lesser(X[["c", "e"]])
    plain = (n * both - down**2).sum() / (down * (n - down)).sum()
    assert covary.conditional_dependence(X[["c", "e"]], y, scale=None) == pytest.approx(plain)
    given = (both - alone).sum() / (up - alone).sum()
    assert covary.conditional_dependence(X.e, y, X.c, scale=None) == pytest.approx(given)


def test_a_common_cause_explains_dependence_away():
    z, u, v = np.random.default_rng(0).normal(size=(3, 20_000))
    x, y = z + u / 3, z + v / 3
    assert covary.conditional_dependence(x, y) > 0.5
    assert abs(covary.conditional_dependence(x, y, given=z)) < 4 / np.sqrt(len(x))


def test_equally_near_rows_are_drawn_evenly():
    points = 0.1 * np.array([[3, 3], [3, 4], [3, 4], [3, 4], [4, 3], [2, 3], [3, 2], [9, 9.0]])
    rng = np.random.default_rng(0)
    drawn = np.array([random_neighbour(points, rng, 1) for _ in range(900)])
    for row, nearest in {0: [1, 2, 3, 4, 5, 6], 1: [2, 3], 3: [1, 2], 7: [1, 2, 3, 4]}.items():
        found, counts = np.unique(drawn[:, row], return_counts=True)
        assert found.tolist() == nearest
        assert stats.chisquare(counts).pvalue > 1e-3


def test_sorted_rows_do_not_bias_tied_predictors():
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(5000, 2)), np.sort(rng.normal(size=5000))
    assert abs(covary.conditional_dependence(X, y)) < 4 / np.sqrt(len(y))


def test_foci_finds_an_interaction_whatever_the_units():
    X, y = data()
    found = covary.foci(X, y)
    assert found.selected == ["c", "e"]
    assert found.steps.conditional["e"] == pytest.approx(covary.conditional_dependence(X.e, y, X.c))
    rescaled = covary.foci((X * [1, 1e200, 1e-200, 1, 1, 1]).assign(flat=1, empty=np.nan), y + 1e3)
    pd.testing.assert_frame_equal(rescaled.steps, found.steps)


def test_foci_reads_categories():
    X, _ = data()
    city = np.random.default_rng(1).choice(list("pqrst"), len(X))
    found = covary.foci(X.assign(city=city), X.a * np.where(np.isin(city, ["p", "s"]), 1, -2))
    assert sorted(found.selected) == ["a", "city"]


def test_foci_can_be_told_when_to_stop():
    X, y = data(300)
    assert len(covary.foci(X, y, max_features=1).selected) == 1
    assert sorted(covary.foci(X, y, stop=False).selected) == list(X)
    assert covary.foci(X * 0, y).selected == []


def test_incomplete_rows_are_left_out_with_a_warning():
    X, y = data(300)
    with pytest.warns(UserWarning, match="10 of 300 rows"):
        found = covary.foci(X.assign(a=X.a[10:]), y)
    pd.testing.assert_frame_equal(found.steps, covary.foci(X[10:], y[10:]).steps)


def test_selection_prints_pickles_and_plots():
    X, y = data(300)
    found = pickle.loads(pickle.dumps(covary.foci(X.add_prefix("<"), y)))
    assert "<c" in repr(found)
    assert "&lt;c" in found._repr_html_()
    ax = found.plot()
    assert ax.lines[0].get_ydata().tolist() == found.steps.dependence.tolist()
    plt.close(ax.figure)


def test_undefined_coefficients_are_errors():
    with pytest.raises(ValueError, match="y is constant"):
        covary.foci([[1], [2], [3]], [1, 1, 1])
    with pytest.raises(ValueError, match="y is a function of given"):
        covary.conditional_dependence([1, 2, 3, 4], [0, 0, 1, 1], given=[5, 5, 6, 6])
    with pytest.raises(ValueError, match="given has 3 rows"):
        covary.conditional_dependence([1, 2, 3, 4], [0, 0, 1, 1], given=[5, 5, 6])
    with pytest.raises(ValueError, match="two complete rows"):
        covary.foci([[1]], [1])
