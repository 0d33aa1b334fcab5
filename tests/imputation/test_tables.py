import pickle

import covary
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

QUICK = {"n_chains": 2, "n_warmup": 50, "n_draws": 50, "random_state": 0}
methods = pytest.mark.parametrize("method", ["normal", "copula"])


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    group = rng.choice(["p", "q", "r"], 120)
    a = rng.normal(size=120)
    frame = pd.DataFrame(
        {
            "name": [f"row {i}" for i in range(120)],
            "a": a,
            "b": a + 5 * (group == "q") + rng.normal(size=120),
            "count": pd.array(rng.poisson(2, 120), "Int64"),
            "whole": np.arange(120),
            "same": 7.0,
            "group": group,
            "day": pd.date_range("2020-01-01", periods=120),
        },
        index=np.arange(120)[::-1] * 2,
    )
    for name in "a", "b", "count", "same":
        frame[name] = frame[name].mask(rng.random(120) < 0.3)
    return frame


@methods
def test_only_missing_cells_change(table, method):
    before = table.copy()
    result = covary.impute(table, method, **QUICK)
    first, second = result.completed(2)
    pd.testing.assert_frame_equal(table, before)
    pd.testing.assert_frame_equal(first.mask(table.isna()), table, check_dtype=False)
    others = ["name", "whole", "group", "day"]
    pd.testing.assert_frame_equal(first[others], table[others])
    assert first.notna().all(axis=None) and (first.same == 7).all() and not first.equals(second)
    cells = result.intervals()
    assert len(cells) == table.isna().sum(axis=None) == result.table.missing.sum()
    assert all(pd.isna(table.loc[cell.row, cell.column]) for cell in cells.itertuples())
    assert ((cells.lower <= cells.estimate) & (cells.estimate <= cells.upper)).all()
    assert f"{len(cells)} cells" in repr(result)
    assert result.plot("b").get_xlabel() == "b"


@methods
def test_containers_threads_and_pickling_give_the_same_cells(table, method):
    result = covary.impute(table, method, **QUICK, n_jobs=1)
    expected = result.completed(1)[0].b.to_numpy()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).completed(1)[0].b, expected)
    polars = pl.from_pandas(table)
    for other in polars, polars.lazy(), pa.Table.from_pandas(table, preserve_index=False):
        (done,) = covary.impute(other, method, **QUICK, n_jobs=2).completed(1)
        assert type(done) is type(other)
        done = done.collect() if isinstance(done, pl.LazyFrame) else done
        np.testing.assert_array_equal(done["b"].to_numpy(), expected)


@methods
def test_complete_categories_inform_the_imputation(table, method):
    import statsmodels.formula.api as smf

    result = covary.impute(table, method, **QUICK)
    pooled = result.pool(lambda done: smf.ols("b ~ a + group", done).fit(), m=10)
    assert pooled.lower["group[T.q]"] < 5 < pooled.upper["group[T.q]"] < 6
    assert (pooled.df < 116).all()
    mean = result.pool(lambda done: (done[["a", "b"]].mean(), done[["a", "b"]].sem()), m=3)
    assert list(mean.index) == ["a", "b"]


def test_the_copula_keeps_types_and_support(table):
    table["grade"] = pd.cut(table.a, [-9, -1, 0, 9], labels=["low", "mid", "high"])
    table["flag"] = (table.b > 2).astype("boolean").mask(table.b.isna())
    table["side"] = table.grade.map({"low": "L", "mid": "L", "high": "R"}).astype("str")
    table["side"] = table.side.mask(table.grade.isna())
    result = covary.impute(table, "copula", **QUICK)
    (done,) = result.completed(1)
    assert done.dtypes.equals(table.dtypes)
    assert all(done[name].isin(table[name].dropna()).all() for name in table)
    assert set(result.intervals().query("column == 'grade'").lower) <= {"low", "mid", "high"}
    assert [tick.get_text() for tick in result.plot("grade").get_xticklabels()][1] == "mid"
    with pytest.warns(UserWarning, match="'grade'.*copula"):
        (done,) = covary.impute(table.drop(columns=["flag", "side"]), **QUICK).completed(1)
    pd.testing.assert_series_equal(done.grade, table.grade)


@methods
def test_empty_rows_work_and_empty_columns_are_refused(table, method):
    values = table[["a", "b"]].to_numpy(copy=True)
    values[:3] = np.nan
    assert np.isfinite(covary.impute(values, method, **QUICK).completed(1)[0]).all()
    with pytest.raises(ValueError, match="'none' of table is empty"):
        covary.impute(table.assign(none=np.nan), method)
    chosen = covary.impute(table.assign(none=np.nan), method, columns=["a", "b"], **QUICK)
    assert chosen.names == ["a", "b"]
    assert chosen.completed(1)[0]["count"].equals(table["count"])


@methods
def test_awkward_shapes(method):
    rng = np.random.default_rng(1)
    complete = rng.normal(size=(20, 2))
    result = covary.impute(complete, method, **QUICK)
    np.testing.assert_array_equal(result.completed(1)[0], complete)
    assert result.intervals().empty
    wide = rng.normal(size=(6, 12))
    wide[0, :4] = np.nan
    for values in wide, wide[:, :1], np.c_[wide[:, :2], wide[:, :2]], pd.Series(wide[:, 0]):
        assert np.isfinite(covary.impute(values, method, **QUICK).completed(1)[0]).all()


def test_a_total_is_imputed_as_the_sum_of_its_parts():
    parts = np.random.default_rng(2).normal(size=(100, 2))
    full = np.c_[parts, parts.sum(1)]
    values = full.copy()
    values[:20, 2] = values[20:30, 0] = np.nan
    np.testing.assert_allclose(covary.impute(values, **QUICK).completed(1)[0], full, atol=1e-3)


def test_huge_integers_are_never_rounded(table):
    table["id"] = table["count"] + (2**60 + 1)
    with pytest.warns(UserWarning, match="'id'.*too large"):
        assert covary.impute(table, **QUICK).completed(1)[0].id.equals(table.id)


def test_bad_input_is_named(table):
    with pytest.warns(UserWarning, match="'text'.*as text"):
        covary.impute(
            table.assign(text=table.a.round(2).astype(object).fillna("n/a").map(str)), **QUICK
        )
    with pytest.raises(ValueError, match="'a' of table holds an infinite"):
        covary.impute(table.assign(a=table.a.fillna(np.inf)))
    with pytest.raises(ValueError, match="columns names 'bb'"):
        covary.impute(table, columns=["bb"])
    with pytest.raises(ValueError, match="did you mean 'copula'"):
        covary.impute(table, "copla")
    with pytest.raises(MemoryError, match="GB"):
        covary.impute(table, n_draws=2_000_000_000)


@methods
def test_too_many_columns_are_refused_before_the_rest_are_read(method):
    table = np.random.default_rng(0).normal(size=(5, 100_000))
    table[0, -1] = np.inf
    with pytest.raises(ValueError, match="the limit is 500: choose some with columns="):
        covary.impute(table, method)
