import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary import select_variables
from covary._input import read_table
from covary._run import Job
from covary.selection.surrogate import HeldOut, Predictors
from sklearn.linear_model import LinearRegression, LogisticRegression

TRUE_FIVE = ["x0", "x1", "x2", "x3", "x4"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.random((400, 4)), columns=["a", "b", "c", "d"])
    return frame.assign(group=rng.choice(list("pqrstu"), 400))


@pytest.mark.parametrize("seed", range(3))
def test_friedman_with_100_predictors_gives_the_true_five(friedman, seed):
    result = select_variables(*friedman(500, 100, seed))
    assert sorted(result.selected) == TRUE_FIVE
    assert result.stand_ins.empty
    last = result.table.iloc[-1]
    assert len(result.table) == 6 and last["gain"] < last["noise"]


@pytest.mark.parametrize("search", ["backward", "all"])
def test_other_searches_give_the_true_five(friedman, search):
    result = select_variables(*friedman(500, 9), search=search)
    assert sorted(result.selected) == TRUE_FIVE
    assert [len(subset) for subset in result.subsets] == list(range(1, 10))


@pytest.mark.parametrize("search", ["backward", "all"])
def test_other_searches_find_a_pure_interaction(rng, search):
    X = rng.normal(size=(600, 5))
    assert sorted(select_variables(X, X[:, 1] * X[:, 3], search=search).selected) == ["x1", "x3"]


def test_all_subsets_can_drop_the_best_single_variable(rng):
    X = rng.random((500, 3))
    fit = X[:, 1] + X[:, 2]
    X[:, 0] = fit + 0.2 * rng.normal(size=500)
    result = select_variables(X, fit, search="all")
    assert list(result.table["variable"][:2]) == ["x0", "x1, x2 (for x0)"]


def test_noise_is_rarely_selected(rng):
    trials = [select_variables(rng.random((100, 10)), rng.normal(size=100)) for _ in range(100)]
    # At a rate of 5%, more than 12 in 100 has probability 0.0015.
    assert sum(bool(trial.selected) for trial in trials) <= 12


def test_in_sample_scores_reward_noise_and_held_out_scores_do_not(rng):
    X = np.column_stack([rng.integers(2, size=1000), rng.random(1000)])
    fit = X[:, 0] + rng.normal(size=1000)
    assert select_variables(X, fit, n_variables=1, held_out=False).selected == ["x1"]
    assert select_variables(X, fit).selected == ["x0"]


def test_repeated_rows_do_not_let_noise_identify_them(rng):
    def selects_noise():
        X = np.repeat(rng.random((200, 3)), 5, axis=0)
        fit = 4 * X[:, 0] + np.repeat(rng.normal(size=200), 5)
        return select_variables(X, fit, stand_ins=False).selected != ["x0"]

    # At a rate of 5%, more than 3 in 10 has probability 0.001.
    assert sum(selects_noise() for _ in range(10)) <= 3


def test_a_category_is_one_variable_and_an_identifier_is_none(table):
    table["name"] = [f"unit {i}" for i in range(len(table))]
    result = select_variables(table, 2.0 * table["group"].isin(["p", "r", "u"]) + table["a"])
    assert result.selected == ["group", "a"]
    assert result.r2 > 0.99


def test_a_category_with_many_levels_is_found(friedman, rng):
    X, fit = friedman(2000, 6)
    state = rng.integers(50, size=2000)
    frame = pd.DataFrame(X).add_prefix("x").assign(state=pd.Categorical(state))
    result = select_variables(frame, fit + 2 * rng.normal(size=50)[state], stand_ins=False)
    assert sorted(result.selected) == ["state", *TRUE_FIVE]


def test_missing_constant_and_empty_columns(table):
    table = table.assign(b=table["b"].mask(table["c"] < 0.1), one=1.0, none=np.nan).drop(
        columns="c"
    )
    result = select_variables(table, table["b"].fillna(0.5) + table["b"].isna())
    assert result.selected == ["b"] and result.r2 > 0.99


def test_near_duplicates_stand_in_and_equally_useful_variables_do_not(table, rng):
    fit = table["a"] + table["b"] + table["c"]
    table["a2"] = table["a"] + 0.03 * rng.normal(size=len(table))
    result = select_variables(table, fit, variables=["a", "b", "c", "a2"])
    assert [sorted(pair) for pair in result.stand_ins.to_numpy()[:, :2]] == [["a", "a2"]]
    assert select_variables(table.drop(columns="a2"), fit, n_variables=2).stand_ins.empty


def test_outcomes_count_equally_whatever_their_units(rng):
    table = pd.DataFrame(rng.random((4000, 3)), columns=["a", "b", "c"])
    fit = pd.DataFrame({"small": 1e-6 * table["a"], "large": 1e6 * table["c"]})
    result = select_variables(table, fit)
    assert sorted(result.selected) == ["a", "c"]
    assert result.table["r2"][1] == pytest.approx(0.5, abs=0.03)


def test_frequency_and_distance_come_from_the_draws(rng):
    X = rng.random((2000, 4))
    slopes = np.tile([0.0, 0.0, 0.0, 2.0], 3)
    draws = 5 * X[:, 0] + slopes[:, None] * X[:, 1]
    result = select_variables(X, draws.reshape(2, 6, -1))
    assert list(result.frequency) == [1, 0.25, 0, 0]
    alone = select_variables(X, draws, n_variables=1)
    assert alone.distance[slopes > 0] == pytest.approx(2 * X[:, 1].std(), rel=0.05)
    assert alone.distance[slopes == 0].max() < 0.1


def test_any_learner_at_any_rows(table, rng):
    X, new = table[["a", "b", "c"]], pd.DataFrame(rng.random((300, 3)), columns=["a", "b", "c"])
    assert select_variables(new, LinearRegression().fit(X, X["b"])).selected == ["b"]
    labels = np.where(X["c"] > 0.5, "yes", "no")
    assert select_variables(new, LogisticRegression().fit(X, labels)).selected[0] == "c"


def test_the_result_ignores_container_units_threads_and_backend(table, rng):
    draws = (table["a"] + table["group"].eq("q")).to_numpy() + 0.1 * rng.normal(size=(3, 400))
    plain = select_variables(table, draws, n_jobs=1)
    with joblib.parallel_config(backend="threading", n_jobs=2):
        spread = select_variables(pl.from_pandas(table), draws, n_jobs=2)
    pd.testing.assert_frame_equal(spread.table, plain.table, check_exact=True)
    moved = table.assign(a=1.7e9 + 60 * table["a"], b=1e-20 * table["b"])
    for scaled in (1e12 * draws, 1e-12 * draws):
        r2 = select_variables(moved, scaled).table["r2"]
        assert list(r2) == pytest.approx(list(plain.table["r2"]), abs=1e-4)


def test_sorted_predictors_pickle_for_other_workers(table):
    data = Predictors(read_table(table)[1], [0, 0, 0, 0, 6], 1)
    scores = HeldOut(data, table[["a"]].to_numpy(), Job()).scores([[0], [0, 4]])
    copy = HeldOut(pickle.loads(pickle.dumps(data)), table[["a"]].to_numpy(), Job())
    assert list(copy.scores([[0], [0, 4]])) == list(scores)


def test_threads_do_not_change_a_large_search(friedman):
    one, two = (select_variables(*friedman(2000, 12), n_jobs=n).table for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_a_constant_fit_selects_nothing(table):
    result = select_variables(table, np.full((3, 400), 0.1))
    assert result.selected == [] and result.r2 == 0
    assert not result.table.isna().any(axis=None)
    assert "No variable" in repr(result)


def test_all_subsets_refuses_a_large_search(rng):
    X = rng.random((50, 17))
    with pytest.raises(ValueError, match=r"65,536.*max_variables to at most 8"):
        select_variables(X, X[:, 0], search="all")
    assert select_variables(X, X[:, 0], search="all", max_variables=2).selected == ["x0"]


@pytest.mark.parametrize(
    ("fit", "options", "message"),
    [
        (np.ones(399), {}, "fit has 399 rows"),
        (np.ones((5, 399)), {}, r"fit has shape \(5, 399\)"),
        (np.ones((400, 100)), {}, "draws or outcomes"),
        (np.full((2, 400), np.nan), {}, "fit contains NaN"),
        (np.ones(400), {"search": "forwards"}, "did you mean 'forward'"),
        (np.ones(400), {"variables": ["grp"]}, "did you mean 'group'"),
        (np.ones(400), {"n_variables": 6}, "n_variables"),
        (np.ones(400), {"n_variables": 2, "max_variables": 3}, "not both"),
        (np.ones(400), {"min_gain": 1.5}, "min_gain"),
    ],
)
def test_bad_input_is_named(table, fit, options, message):
    with pytest.raises(ValueError, match=message):
        select_variables(table, fit, **options)


def test_too_few_rows_are_refused(table):
    with pytest.raises(ValueError, match="at least 10 rows"):
        select_variables(table[:5], table["a"][:5])


def test_the_result_prints_plots_and_pickles(table, rng):
    table = table.rename(columns={"a": "<b>$a$"})
    result = select_variables(table, table["<b>$a$"].to_numpy() * rng.normal(1, 0.1, (3, 1)))
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert "<b>$a$ 100%" in repr(result) and "<b>" not in result._repr_html_()
    ax = result.plot()
    assert ax.get_yticklabels()[0].get_text() == r"<b>\$a\$"
    assert list(ax.lines[0].get_xdata()) == list(result.table["r2"])
