"""Predictors read the same from every container."""

import datetime as dt
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from covary._input import read_table
from numpy.testing import assert_array_equal
from scipy import sparse

NAN = np.nan
DAYS = [dt.datetime(1970, 1, 3), None, dt.datetime(1970, 1, 2)]
SPANS = [dt.timedelta(hours=2), None, dt.timedelta(hours=1)]
CLOCK = [dt.time(2), None, dt.time(1)]
DATES = [day and day.date() for day in DAYS]
TEXT = ["b", None, "a"]
ZONED = pd.Series(DAYS).dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
RANKED = pd.Categorical(["high", None, "low"], ["low", "high"], ordered=True)
DECIMALS = [Decimal(1), None, Decimal(0)]


def everywhere(values):
    """A list of cells as a column of each library, and in pandas' other type systems."""
    series, array = pd.Series(values), pa.array(values)
    objects = pd.Series(values, dtype=object)
    return [
        values,
        series,
        objects,
        series.convert_dtypes(),
        arrow_backed(values),
        pl.Series(values),
        array,
    ]


def arrow_backed(values):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values)))


COLUMNS = [
    *(
        ("number", [1, NAN, 0], column)
        for column in [
            *everywhere([1.0, None, 0.0]),
            *everywhere([1, None, 0]),
            *everywhere([True, None, False]),
            *everywhere(DECIMALS),
            pd.Series([1, pd.NA, 0.0], dtype=object),
            pd.Series([1, pd.NaT, False], dtype=object),
            pd.Series([1, None, 0], dtype="UInt8"),
            pd.Series([1, NAN, 0], dtype="Sparse[float]"),
            pl.Series([1, None, 0], dtype=pl.Int128),
            pl.Series([1, NAN, 0], dtype=pl.Float32),
        ]
    ),
    *(("number", [NAN] * 3, column) for column in everywhere([None] * 3)),
    *(
        ("time", [172_800, NAN, 86_400], column)
        for column in [
            *everywhere(DAYS),
            *everywhere(DATES),
            *(pd.Series(DAYS, dtype=f"datetime64[{unit}]") for unit in ("s", "ns")),
            pd.Series(DAYS).dt.to_period("D"),
            pd.Series(DAYS).dt.to_period("D").astype(object),
            ZONED,
            pl.from_pandas(ZONED),
            pa.array(ZONED),
        ]
    ),
    *(("duration", [7200, NAN, 3600], c) for c in everywhere(SPANS) + everywhere(CLOCK)),
    *(
        ("category", [1, NAN, 0], column)
        for column in [
            *everywhere(TEXT),
            [" b", "", "a "],
            pd.Series(TEXT, dtype="string[python]"),
            pd.Series(["b", NAN, "a"], dtype=object),
            pd.Categorical(TEXT, ["unused", "b", "a"]),
            pd.Categorical([20, None, 3]),
            pl.Series(TEXT, dtype=pl.Categorical),
            pl.Series(TEXT, dtype=pl.Enum(["b", "a"])),
            pa.array(TEXT).dictionary_encode(),
            arrow_backed(pd.Categorical(TEXT)),
            arrow_backed(pd.Categorical([20, None, 3])),
        ]
    ),
    *(
        ("ordered", [1, NAN, 0], column)
        for column in [
            RANKED,
            pa.array(RANKED),
            arrow_backed(RANKED),
            pd.cut([15, NAN, 7], [5, 10, 20]),
            pd.Series([pd.Interval(10, 20), None, pd.Interval(5, 10)]),
        ]
    ),
]


def table_of(column):
    if isinstance(column, pl.Series):
        return pl.DataFrame({"a": column})
    return pa.table({"a": column}) if isinstance(column, pa.Array) else pd.DataFrame({"a": column})


def describe(value):
    dtype = getattr(value, "dtype", getattr(value, "type", None))
    return value if isinstance(value, str) else f"{type(value).__module__}-{dtype}"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("kind", "expected", "column"), COLUMNS, ids=describe)
def test_a_column_reads_as_its_plain_equivalent(kind, expected, column):
    table = table_of(column)
    schema, values = read_table(table)
    assert (schema.kinds, schema.names) == ([kind], ["a"])
    assert_array_equal(values[:, 0], expected)
    assert_array_equal(schema.encode(table), values)
    assert_array_equal(schema.encode(table[1:2]), [[NAN]])
    assert schema.encode(table[:0]).shape == (0, 1)


MIXED = {"size": [1.5, None, 3.0], "city": ["Oslo", "Lima", None], "new": [True, False, True]}
ROWS = list(zip(*MIXED.values(), strict=True))
CSV = "size,city,new\r\n1.5, Oslo,True\r\n,Lima ,False\r\n3,,True\r\n"
CONTAINERS = {
    "dict": MIXED,
    "pandas": pd.DataFrame(MIXED, index=[5, 5, 1]),
    "csv": pd.read_csv(io.StringIO(CSV)),
    "csv in arrow": pd.read_csv(io.StringIO(CSV), dtype_backend="pyarrow"),
    "csv in polars": pl.read_csv(CSV.encode()),
    "lazy": pl.LazyFrame(MIXED),
    "arrow": pa.concat_tables([pa.table(MIXED)[:1], pa.table(MIXED)[1:]]),
    "batch": pa.record_batch(MIXED),
    "records": pd.DataFrame(MIXED).to_records(index=False),
    "dicts": pa.table(MIXED).to_pylist(),
    "rows": ROWS,
    "objects": np.array(ROWS, dtype=object),
}


@pytest.mark.parametrize("fitted", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_values_and_reads_every_other(fitted):
    expected = [[1.5, 1, 1], [NAN, 0, 0], [3, NAN, 1]]
    schema, values = read_table(fitted)
    assert_array_equal(values, expected)
    assert schema.n_levels == [0, 2, 0]
    for other in CONTAINERS.values():
        assert_array_equal(schema.encode(other), expected)


GRID = np.arange(12).reshape(4, 3)
ARRAYS = {
    **{dtype: GRID.astype(dtype) for dtype in ("f2", "f4", "i1", "u8", ">f8", "longdouble", "O")},
    "fortran": np.asfortranarray(GRID, float),
    "strided": np.repeat(GRID * 1.0, 2, axis=1)[:, ::2],
    "reversed": np.asfortranarray(GRID[::-1], float)[::-1],
    "read-only": np.broadcast_to(GRID * 1.0, (4, 3)),
    "unaligned": np.frombuffer(b"\0" + (GRID.T * 1.0).tobytes(), offset=1).reshape(3, 4).T,
    "unmasked": np.ma.array(GRID),
}


@pytest.mark.parametrize("array", ARRAYS.values(), ids=ARRAYS)
def test_any_array_reads_as_a_float64_matrix_that_cannot_change_it(array):
    writeable = array.flags.writeable
    values = read_table(array)[1]
    assert_array_equal(values, GRID.astype(float), strict=True)
    assert values.flags.f_contiguous and values.flags.aligned and not values.flags.writeable
    assert array.flags.writeable == writeable


def test_masked_cells_are_missing():
    assert_array_equal(read_table(np.ma.masked_equal([[1, -9]], -9))[1], [[1, NAN]])


def test_close_times_and_tiny_numbers_stay_apart():
    times = pd.date_range("2024-05-01", periods=6000, freq="10ms")
    values = read_table(pd.DataFrame({"t": times, "tiny": np.arange(6000) * 1e-20}))[1]
    assert (np.diff(values, axis=0) > 0).all()


def test_reading_leaves_a_frame_as_it_was():
    frame = pd.DataFrame(MIXED).assign(day=DAYS)
    before = frame.copy(deep=True)
    read_table(frame)[0].encode(frame)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"a": [1, 2], "b": [1, np.inf]}, "column 'b' of X is infinite in row 1"),
        ({"a": ["1.5", "2.5", "3.5", "n/a"]}, "column 'a' of X holds numbers or dates as text"),
        ({"a": ["1,5", "2,5", "3,5"]}, "as text"),
        ({"a": ["2024-01-01", "2024-01-02", "2024-01-03"]}, "as text"),
        ({"a": [1.5, 2.5, 3.5, "?"]}, "beside '\\?'"),
        ({"a": [1, 2], "b": [1]}, "X is not a table"),
        ([[1, 2], [1]], "rows of X differ"),
        ([[1, 2], 3], "X"),
        ([1, [2, 3]], "X"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column named 'a'"),
        (pa.table([[1], [2]], ["a", "a"]), "(?i)more than one|unique"),
        ({"a": [[1], [2]]}, "column 'a' of X"),
        (pl.DataFrame({"a": [[1, 2], [2, 3]]}), "column 'a' of X"),
        (pl.DataFrame({"a": [{"b": 1, "c": 2}]}), "column 'a' of X"),
        (np.ones((2, 2), complex), "Complex"),
        (np.ones(3), "X must be a table"),
        (np.ones((2, 2, 2)), "3 dimensions"),
        (np.ones((0, 2)), "0 sample"),
        (pd.DataFrame(index=[0, 1]), "0 feature"),
        (sparse.eye_array(2), "sparse"),
        ("data.csv", "X must be a table or a vector, but is a str"),
        (None, "X must be a table"),
    ],
)
def test_bad_tables_are_named(data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read_table(data)


@pytest.mark.parametrize("n_rows", [1, 300, 200_000])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, pa.table])
def test_plain_columns_read_together_are_as_if_read_alone(container, n_rows):
    rng = np.random.default_rng(0)
    types = ["float32", "int64", "bool", "float64", "uint32", "int8", "uint8"]
    columns = {kind: (rng.random(n_rows) * 100).astype(kind) for kind in types}
    columns["int64"] += 2**40
    expected = np.column_stack([values.astype(float) for values in columns.values()])
    schema, values = read_table(container(columns))
    assert_array_equal(values, expected)
    shuffled = {"note": ["a"] * n_rows} | dict(reversed(columns.items()))
    assert_array_equal(schema.encode(container(shuffled)), expected)
    assert_array_equal(read_table(container(shuffled))[1][:, :0:-1], expected)


@pytest.mark.parametrize("shape", [(3, 40_000), (300, 257), (40_000, 3)])
def test_a_matrix_by_rows_is_copied_whole(shape):
    matrix = np.random.default_rng(0).random(shape)
    values = read_table(matrix)[1]
    assert values.flags.f_contiguous
    assert_array_equal(values, matrix)


def test_a_few_bands_of_age_are_labels_but_months_are_not():
    schema, _ = read_table({"age": ["25-34", "35-44", "45 - 54", "55-64", "65+"]})
    assert schema.kinds == ["category"]
    with pytest.raises(ValueError, match="as text"):
        read_table({"month": ["2020-01", "2020-02", "2020-03"]})
