import datetime as dt
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from covary._input import read_table
from covary._saving.archive import read, save
from numpy.testing import assert_array_equal


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(value):
        save(value, tmp_path / "model")
        return read(tmp_path / "model")

    return through_a_file


@pytest.mark.parametrize(
    "value",
    [
        [None, True, 1, 2**80, 0.1, -0.0, 5e-324, np.inf, -np.inf, np.nan],
        ["", "naïve ξ", "\ud800", "NaN", '"\n\0'],
        {"tuple": (1, (2,)), 3: [], (4, 5): {}, None: {"array": 0}},
        pd.Interval(0.5, np.inf, "left"),
        [dt.date(2024, 2, 29), dt.time(1, 2, 3), pd.NA, pd.NaT],
        [pd.Timestamp("2024-02-29 01:02:03.000000004"), pd.Timedelta(5), pd.Period("2024Q1")],
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_plain_values_come_back_exactly(reloaded, value):
    assert repr(reloaded(value)) == repr(value)


def test_numpy_scalars_come_back_as_equal_values(reloaded):
    scalars = [np.float32(0.1), np.int8(3), np.True_, np.str_("a"), np.datetime64(5, "ns")]
    assert reloaded(scalars) == scalars


@pytest.mark.parametrize(
    "array",
    [
        np.arange(24.0).reshape(2, 3, 4),
        np.arange(24, dtype="f4").reshape(4, 6).T,
        np.arange(24, dtype=">u2")[::-3],
        np.array(2.5),
        np.empty((0, 3), bool),
        np.array(["yes", "nö"]),
        np.array([""]),
        np.array([0, 1], "datetime64[D]"),
        np.array([["a", None], [1, (2, 3)]], dtype=object),
        np.empty((0, 2), object),
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_arrays_keep_type_and_shape_and_can_be_written_to(reloaded, array):
    found = reloaded(array)
    assert_array_equal(found, array, strict=True)
    assert found.flags.writeable and found.flags.aligned


COLUMNS = {
    "float": [0.5, np.nan],
    "text": ["a", None],
    "objects": pd.Series(["a", "b"], dtype=object),
    "string": pd.array(["a", None], dtype="string"),
    "integer": pd.array([2**60 + 1, None]),
    "boolean": pd.array([True, None]),
    "category": pd.Categorical(["b", None], ["b", "a"], ordered=True),
    "cut": pd.cut([1, 7], [0, 5, 10]),
    "time": pd.to_datetime(["2024-01-01", None]),
    "zoned": pd.to_datetime(["2024-01-01", None]).tz_localize("Europe/Oslo"),
    "period": pd.period_range("2024-01", periods=2, freq="M"),
}


@pytest.mark.parametrize("values", COLUMNS.values(), ids=COLUMNS)
def test_pandas_columns_and_indexes_keep_their_types(reloaded, values):
    series = pd.Series(values, name="a")
    pd.testing.assert_series_equal(reloaded(series), series)
    frame = series.to_frame().assign(b=[1, 2]).set_index(pd.Index(series, name="row"))
    pd.testing.assert_frame_equal(reloaded(frame), frame)


def test_frames_keep_repeated_and_nested_labels(reloaded):
    rows = pd.MultiIndex.from_tuples([("a", 1), ("a", 1)], names=["outcome", "lag"])
    frame = pd.DataFrame([[1, 2.5], [3, 4.5]], rows, ["x", "x"])
    empty = frame.reset_index(drop=True)[:0]
    for table in (frame, empty, frame.iloc[:, :0], frame.set_axis(rows.to_flat_index())):
        pd.testing.assert_frame_equal(reloaded(table), table)


def test_a_schema_reads_tables_alike_in_a_new_process(tmp_path):
    schema, _ = read_table({"size": [1.0, 2], "city": ["Oslo", "Lima"]})
    save(schema, tmp_path / "model")
    code = "import sys; from covary._saving.archive import read; "
    code += "print(read(sys.argv[1]).encode([[3, 'Oslo']]))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"]).strip() == (
        b"[[3. 1.]]"
    )


def test_an_unknown_class_is_refused(reloaded):
    with pytest.raises(TypeError, match="a slice cannot be saved"):
        reloaded({"a": slice(1)})
