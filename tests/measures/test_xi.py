import itertools
import pickle

import covary
import numpy as np
import pandas as pd
import pytest
from scipy import stats


@pytest.mark.parametrize(
    ("y", "expected"),
    [([0, 0, 0, 1, 1, 1], 2 / 3), ([0, 1, 0, 1, 0, 1], -2 / 3), ([1, 2, 3, 4, 5], 0.5)],
)
def test_known_values(y, expected):
    assert covary.xi(range(len(y)), y) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("digits", [0, 1, 15])
@pytest.mark.parametrize("n", [20, 2000])
def test_value_and_pvalue_equal_scipys_without_ties_in_x(n, digits):
    x, noise = np.random.default_rng(n).normal(size=(2, n))
    y = (0.3 * x**2 + noise).round(digits)
    found, expected = covary.xi_test(x, y), stats.chatterjeexi(x, y)
    assert found.statistic == covary.xi(x, y) == pytest.approx(expected.statistic, abs=1e-12)
    assert found.pvalue == pytest.approx(expected.pvalue, rel=1e-8)


@pytest.mark.parametrize("n_levels", [3, 2000])
def test_row_order_plays_no_part(n_levels):
    rng = np.random.default_rng(0)
    x, y = rng.integers(n_levels, size=5000), rng.normal(size=5000)
    by_y = np.argsort(y)
    assert covary.xi(x[by_y], y[by_y]) == covary.xi(x, y) != covary.xi(x, y, random_state=1)
    assert abs(covary.xi(x[by_y], y[by_y])) < 4 * np.sqrt(0.4 / 5000)


def test_every_tie_break_is_equally_likely():
    x, y = [0, 0, 0, 1, 1], np.array([1, 5, 3, 2, 4])
    orders = itertools.product(itertools.permutations([0, 1, 2]), itertools.permutations([3, 4]))
    exact = pd.Series([covary.xi(range(5), y[[*a, *b]]) for a, b in orders]).value_counts()
    drawn = pd.Series([covary.xi(np.array(x), y, random_state=s) for s in range(2400)])
    assert stats.chisquare(drawn.value_counts()[exact.index], exact * 200).pvalue > 1e-3


def test_asymptotic_test_holds_its_level_under_ties():
    rng = np.random.default_rng(0)
    tests = [covary.xi_test(rng.integers(4, size=400), rng.random(400) < 0.3) for _ in range(2000)]
    rate = np.mean([test.pvalue < 0.05 for test in tests])
    assert abs(rate - 0.05) < 4 * np.sqrt(0.05 * 0.95 / 2000)


def test_variance_survives_a_rare_outcome():
    y = np.ones(200_000)
    y[[5, 500]] = 0
    assert covary.xi_test(np.arange(len(y)), y).sd == pytest.approx(len(y) ** -0.5, rel=1e-9)


def test_permutation_pvalue_is_the_enumerated_one():
    x, y = np.arange(6), [0, 0, 1, 1, 2, 1]
    exact = np.mean(
        [covary.xi(x, np.array(p)) >= covary.xi(x, y) for p in itertools.permutations(y)]
    )
    test = covary.xi_test(x, y, "permutation", n_permutations=40_000)
    assert abs(test.pvalue - exact) < 4 * np.sqrt(exact * (1 - exact) / 40_000)


def test_permutation_pvalue_is_positive_and_ignores_threads():
    x, y = np.random.default_rng(0).normal(size=(2, 500))
    assert covary.xi_test(x, x, "permutation", n_permutations=99).pvalue == 0.01
    one, two = (covary.xi_test(x, y, "permutation", n_jobs=n) for n in (1, 2))
    assert one == two == pickle.loads(pickle.dumps(one))
    assert "permutation p = " in repr(one)


def test_incomplete_rows_are_left_out():
    test = covary.xi_test([1, 2, None, 3, 4, 9, 5], [1, 2, 7, 3, 4, np.nan, 5])
    assert (test.statistic, test.n_rows) == (0.5, 5)


def test_labels_are_read():
    assert covary.xi(list("aabbcc"), ["no", "no", "no", "no", "yes", "yes"]) == 0.625


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([1, 2, 3], [1, 1, 1], "y is constant"),
        ([1, 2, 3], [1, 2], "y has 2 rows"),
        ([1], [1], "at least two rows"),
        ([], [], "at least two rows"),
        ([1, np.nan], [np.nan, 1], "at least two rows"),
        (np.ones((3, 2)), [1, 2, 3], "x must be one column"),
        ([1, 2, 3], ["a", "b", "c"], "y holds categories"),
        ([1, 2, 3], None, "y must be"),
    ],
)
def test_bad_input_is_named(x, y, message):
    for call in (covary.xi, covary.xi_test, lambda x, y: covary.xi_test(x, y, "permutation")):
        with pytest.raises(ValueError, match=message):
            call(x, y)
