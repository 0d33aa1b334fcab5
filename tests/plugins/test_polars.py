import pickle

import covary
import covary.plugins.polars
import numpy as np
import polars as pl
import pytest
from covary._core import rank as kernel
from polars.testing import assert_frame_equal

one_call = pytest.mark.skipif(not covary.plugins.polars._KEEPS_EMPTY, reason="an older polars")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 900))
    columns = {
        "x": np.where(rng.random(900) < 0.1, np.nan, x.round(1)),
        "y": x**2 + y,
        "g": rng.choice(["a", "b", "c", None], 900).tolist(),
        "h": rng.integers(3, size=900),
    }
    return pl.DataFrame(columns, nan_to_null=True)


QUERIES = {
    "select": lambda frame, expr: frame.select(expr),
    "over": lambda frame, expr: frame.with_columns(expr.over("g")),
    "group_by": lambda frame, expr: frame.group_by("g").agg(expr).sort("g"),
    "lazy": lambda frame, expr: frame.lazy().with_columns(expr).filter(pl.col("h") > 0).collect(),
    "head": lambda frame, expr: frame.lazy().with_columns(expr).head(5).collect(),
    "streaming": lambda frame, expr: frame.lazy().select(expr).collect(engine="streaming"),
    "streaming over": lambda frame, expr: (
        frame.lazy().select(expr.over("g", "h")).collect(engine="streaming")
    ),
    "ordered": lambda frame, expr: frame.select(expr.over("g", order_by="y")),
    "many groups": lambda frame, expr: frame.select(expr.over(pl.col("y").round(2))),
    "arithmetic": lambda frame, expr: frame.select((expr - expr.mean()).over("g")),
    "rolling": lambda frame, expr: frame.with_row_index().rolling("index", period="5i").agg(expr),
    "no rows": lambda frame, expr: frame.clear().select(expr),
    "empty": lambda frame, expr: frame.clear().with_columns(expr.over("g")),
}


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
@pytest.mark.parametrize("columns", ["x", ["x", "y"]], ids=["one", "several"])
def test_ranks_and_pobs_equal_polars_own(frame, query, columns):
    x = pl.col(columns)
    assert_frame_equal(query(frame, x.covary.rank()), query(frame, x.rank()))
    expected = x.rank("max") / (x.count() + 1)
    assert_frame_equal(query(frame, x.covary.pobs("max")), query(frame, expected))


@pytest.mark.parametrize("kept", [[], [0], [1], [2], [0, 2]], ids=str)
def test_a_group_that_a_filter_empties_stays_empty(frame, kept):
    x, groups = pl.col("x").filter(pl.col("h").is_in(kept)), frame.group_by("h")
    assert_frame_equal(groups.agg(x.covary.rank()), groups.agg(x.rank()), check_row_order=False)


@one_call
def test_one_call_ranks_every_group(frame, monkeypatch):
    calls, ranks = [], kernel.ranks
    monkeypatch.setattr(kernel, "ranks", lambda *args: calls.append(1) or ranks(*args))
    frame.select(pl.col("x").covary.rank().over("g", "h"))
    assert len(calls) == 1


def test_an_older_polars_ranks_group_by_group(frame, monkeypatch):
    monkeypatch.setattr(covary.plugins.polars, "_KEEPS_EMPTY", False)
    x = pl.col("x")
    assert_frame_equal(frame.select(x.covary.rank().over("g")), frame.select(x.rank().over("g")))


def test_groups_break_their_ties_apart():
    groups = np.arange(400) // 10
    frame, x = pl.DataFrame({"x": groups, "g": groups}), pl.col("x")
    for ranks in (x.covary.rank("random").over("g"), x.covary.rank("random", by="g")):
        assert len(np.unique(frame.select(ranks).to_numpy().reshape(40, 10), axis=0)) > 35


@one_call
@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_groups_of_the_same_values_break_their_ties_apart(engine):
    pairs, x = pl.LazyFrame({"x": 1, "g": np.arange(2000) // 2}), pl.col("x")
    for ranks in (x.covary.rank("random").over("g"), x.covary.rank("random", by="g")):
        found = pairs.select(ranks).collect(engine=engine).to_numpy().reshape(-1, 2)
        assert (found.sum(axis=1) == 3).all()
        assert abs(found[:, 0].mean() - 1.5) < 6 * 0.5 / np.sqrt(1000)


TWINS = {
    "over": lambda pairs, ranks: pairs.select(ranks.over("g")).collect(),
    "over, streaming": lambda pairs, ranks: pairs.select(ranks.over("g")).collect(
        engine="streaming"
    ),
    "derived keys": lambda pairs, ranks: pairs.select(ranks.over("g", pl.col("g") > 9)).collect(),
    "alias": lambda pairs, ranks: pairs.select(ranks.alias("r").over("g")).collect(),
    "operators": lambda pairs, ranks: pairs.select(
        (3 + 0 * ranks - ranks).cast(pl.Int64).over(iter(["g"]))
    ).collect(),
    "pickled": lambda pairs, ranks: pairs.select(
        pickle.loads(pickle.dumps(ranks + 0)).over("g")
    ).collect(),
    "within a sum": lambda pairs, ranks: pairs.collect().select((ranks + 0).over("g")),
    "agg": lambda pairs, ranks: pairs.group_by("g").agg(ranks).sort("g").collect()["x"].explode(),
    "agg, eager": lambda pairs, ranks: (
        pairs.collect().group_by("g").agg(ranks).sort("g")["x"].explode()
    ),
}


@one_call
@pytest.mark.filterwarnings("error:these random ranks")
@pytest.mark.parametrize("query", TWINS.values(), ids=TWINS)
@pytest.mark.parametrize("x", [pl.col("x"), pl.col("x").cum_max()], ids=["plain", "derived"])
def test_a_seed_repeats_and_still_shuffles_twins_apart(query, x):
    pairs = pl.LazyFrame({"x": 1, "g": np.arange(20_000) // 2})
    first, again, other = (
        query(pairs, x.covary.rank("random", random_state=seed)).to_numpy().reshape(-1, 2)
        for seed in (0, 0, 1)
    )
    assert (first == again).all()
    assert (first.sum(axis=1) == 3).all()
    for agreement in (first[:, 0] == 1, first[:, 0] == other[:, 0]):
        assert abs(agreement.mean() - 0.5) < 5 * 0.5 / np.sqrt(10_000)


@pytest.mark.parametrize("query", QUERIES.values(), ids=QUERIES)
@pytest.mark.parametrize("y", [pl.col("y"), pl.col("y") - pl.col("y").shift(), pl.col("^y|z$")])
def test_random_ranks_without_ties_equal_polars_own(frame, query, y):
    frame = frame.with_columns(pl.col("y").fill_null(np.pi) + pl.row_index() / 1e3, z=-pl.col("y"))
    ranks = y.covary.rank("random", random_state=0)
    assert_frame_equal(query(frame, ranks), query(frame, y.rank()))


@one_call
def test_a_few_long_twins_are_shuffled_apart_after_another_step():
    twins = pl.LazyFrame({"x": 1, "g": np.arange(40_000) // 10_000})
    ranks = pl.col("x").covary.rank("random", random_state=0).alias("r").over("g")
    assert len(np.unique(twins.select(ranks).collect().to_numpy().reshape(4, -1), axis=0)) == 4


@one_call
def test_hidden_keys_either_repeat_or_warn(recwarn):
    pairs = pl.LazyFrame({"x": 1, "g": np.arange(40_000) // 2})
    ranks = pl.coalesce(pl.col("x").covary.rank("random", random_state=0)).over("g")
    first, again = (pairs.select(ranks).collect(engine="streaming") for _ in range(2))
    assert first.equals(again) or any("by=" in str(warning.message) for warning in recwarn)


def test_a_comparison_is_named_after_its_left_side(frame):
    ranks, h = pl.col("x").covary.rank("random"), pl.col("h")
    assert isinstance(ranks, pl.Expr)
    assert frame.select(h < ranks).columns == frame.select(h == ranks).columns == ["h"]
    assert frame.select(ranks > h).columns == ["x"]


def test_a_seed_does_not_depend_on_other_categories(frame):
    ranks = pl.col("h").covary.rank("random", by="g", random_state=0)
    before = frame.select(ranks)
    held = pl.Series(["c", "b", "a"], dtype=pl.Categorical)
    assert_frame_equal(frame.select(ranks), before)
    assert len(held) == 3


@pytest.mark.parametrize("by", [None, "g"])
def test_random_ties_do_not_make_columns_depend_on_each_other(by):
    rng, found = np.random.default_rng(0), []
    for seed in range(100):
        frame = pl.DataFrame(1.0 * (rng.random((50, 2)) < 0.05), ["a", "b"]).with_columns(g=0)
        ranks = frame.select(pl.col("a", "b").covary.pobs("random", by=by, random_state=seed))
        found.append(np.corrcoef(ranks.to_numpy().T)[0, 1])
    assert abs(np.mean(found)) < 4 / np.sqrt(49 * 100)


@pytest.mark.parametrize("by", ["g", "h", "x", ["g", "h"], pl.col("y") > 1], ids=str)
def test_by_gives_what_over_does(frame, by):
    y = pl.col("y")
    assert_frame_equal(frame.select(y.covary.rank(by=by)), frame.select(y.rank().over(by)))


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt8, pl.Date, pl.Datetime, pl.Decimal(9, 2)])
def test_other_types_keep_their_nulls(dtype):
    frame = pl.DataFrame({"x": [3, None, 1]}).cast(dtype)
    assert frame.select(pl.col("x").covary.rank())["x"].to_list() == [2, None, 1]
    in_groups = pl.col("x").covary.rank().over(pl.Series([0, 1, 0]))
    assert frame.select(in_groups)["x"].to_list() == [2, None, 1]


def test_nan_is_missing():
    frame = pl.DataFrame({"x": [3, np.nan, 1, 2]}, strict=False)
    assert frame.select(pl.col("x").covary.pobs())["x"].to_list() == [0.75, None, 0.25, 0.5]


def test_a_query_with_random_ties_repeats(frame):
    query = frame.lazy().select(pl.col("h").covary.rank("random"))
    assert_frame_equal(query.collect(), query.collect())
    assert query.collect()["h"].n_unique() == len(frame)


def test_xi_in_select_group_by_and_over(frame):
    xi = pl.col("x").covary.xi("y").alias("xi")
    assert frame.select(xi).item() == covary.xi(frame["x"], frame["y"])
    expected = {key: covary.xi(part["x"], part["y"]) for (key,), part in frame.group_by("g")}
    assert dict(frame.lazy().group_by("g").agg(xi).collect().iter_rows()) == expected
    assert frame.select(xi.over("g"))["xi"].to_list() == [expected[key] for key in frame["g"]]


def test_undefined_xi_is_null():
    frame = pl.DataFrame({"x": [1, 2, 3, 4, 5], "y": [1, 2, 7, 7, 1], "g": [0, 0, 1, 1, 2]})
    found = frame.group_by("g").agg(pl.col("x").covary.xi(pl.col("y"))).sort("g")
    assert found["x"].to_list() == [0, None, None]


def test_bad_input_is_named(frame):
    with pytest.raises(ValueError, match="ties must"):
        pl.col("x").covary.rank("ordinal")
    with pytest.raises(TypeError, match="y must"):
        pl.col("x").covary.xi([1, 2])
    with pytest.raises(ValueError, match=r"'g'.* no order"):
        frame.select(pl.col("g").covary.rank())
    with pytest.raises(ValueError, match=r"'g'.* no order"):
        frame.select(pl.col("g").covary.rank().over("h"))
