"""What must not change a result: the container, the units, the threads, or saving."""

import copy
import pickle

import covary
import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from models import data, frame
from numpy.testing import assert_allclose, assert_array_equal
from subjects import each_model, each_subject


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


TABLES = {
    "float32": lambda X: X.astype("f4"),
    "uint8": lambda X: X.astype("u1"),
    "big-endian": lambda X: X.astype(">f8"),
    "Fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "read-only": read_only,
    "pandas": frame,
    "nullable": lambda X: frame(X).astype("Int64"),
    "pandas on Arrow": lambda X: frame(X).astype("int64[pyarrow]"),
    "shuffled index": lambda X: frame(X).set_axis(np.arange(len(X))[::-1] // 2),
}
OTHER_TABLES = {
    "lists": np.ndarray.tolist,
    "polars": lambda X: pl.from_pandas(frame(X)),
    "Arrow": lambda X: pa.table(frame(X)),
}
VECTORS = {
    "list": np.ndarray.tolist,
    "tuple": tuple,
    "strided": lambda y: np.repeat(y, 2)[::2],
    "read-only": read_only,
    "pandas": pd.Series,
    "nullable": lambda y: pd.array(y, "Float64"),
    "polars": pl.Series,
    "Arrow": pa.array,
}


def as_numbers(table):
    return np.array(table.to_pandas() if isinstance(table, pa.Table) else table, float)


@each_subject("X")
def test_the_kind_of_table_changes_nothing_and_is_not_changed(subject):
    X, y = data()
    expected = subject(X, y)
    for name, convert in (TABLES | ({} if subject.has("pandas only") else OTHER_TABLES)).items():
        table = convert(X)
        assert_allclose(subject(table, y), expected, 1e-12, 1e-12, err_msg=name)
        assert_array_equal(as_numbers(table), data()[0], name)


@each_subject("y", without=["pandas only"])
def test_the_kind_of_vector_changes_nothing_and_is_not_changed(subject):
    X, y = data()
    expected = subject(X, y)
    for name, convert in VECTORS.items():
        vector = convert(y)
        assert_allclose(subject(X, vector), expected, 1e-12, 1e-12, err_msg=name)
        assert_array_equal(np.array(vector, float), data()[1], name)


@each_subject("X", "labels")
def test_the_kind_of_category_changes_nothing(subject):
    X, y = data()
    labels = np.array(["ash", "elm", "oak"])[X[:, 1].astype(int) % 3]
    plain = frame(X).assign(tree=labels.astype(object), tall=X[:, 2] > 30)
    expected = subject(plain, y)
    tables = [plain.astype({"tree": kind, "tall": "boolean"}) for kind in ("category", "string")]
    if not subject.has("pandas only"):
        tables += [pl.from_pandas(tables[0]), pa.table(tables[0]), pl.from_pandas(tables[1])]
    for table in tables:
        assert_allclose(subject(table, y), expected, 1e-12, 1e-12)


@each_subject("X", without=["X units"])
def test_shifting_and_rescaling_columns_changes_nothing(subject):
    X, y = data()
    # Distances between whole numbers tie, and rounding would then choose the neighbours.
    X = X + np.random.default_rng(1).integers(512, size=X.shape) / 1024
    expected = subject(X, y)
    changes = {
        "a minute of epoch seconds": X + 1.7e9,
        "shifted": X - 100,
        "tiny": X * 1e-20,
        "each its own": X * [1e12, 3.0, 1e-9] + [0, 7, 0],
    }
    for name, changed in changes.items():
        assert_allclose(subject(changed, y), expected, 1e-4, 1e-5, err_msg=name)


@each_subject("y", without=["y units"])
def test_shifting_and_rescaling_y_only_rescales(subject):
    X, y = data()
    y = np.round(y * 2**20) / 2**20
    expected = subject(X, y)
    for scale, shift in (1e12, 0), (1e-12, 0), (1, 1e9):
        found = subject(X, y * scale + shift)
        found = (found - shift) / scale if subject.has("y scale") else found
        assert_allclose(found, expected, 1e-4, 1e-4, err_msg=f"{scale:g} y + {shift:g}")


@each_subject("threads")
def test_the_number_of_threads_changes_nothing(subject):
    X, y = data(1500)
    expected = subject(X, y, n_jobs=1)
    for n_jobs in 2, 3:
        assert_array_equal(subject(X, y, n_jobs=n_jobs), expected)


@each_model()
def test_a_fit_on_any_threads_draws_the_same_after_any_trip(model, tmp_path):
    X, y = data(700)
    expected = model.draws(model.fit(X, y, model.build(n_jobs=1)), X)
    fit = model.fit(X, y, model.build(n_jobs=2))
    fit.save(tmp_path / "saved")
    joblib.dump(fit, tmp_path / "dumped")
    copies = [
        *(fit, covary.load(tmp_path / "saved"), joblib.load(tmp_path / "dumped", mmap_mode="r")),
        *(copy.deepcopy(fit), pickle.loads(pickle.dumps(fit))),
    ]
    for other in copies:
        assert_array_equal(model.draws(other, X), expected)


@each_model()
def test_a_fit_keeps_no_view_of_its_data(model):
    X, y = data()
    table, outcome = np.asfortranarray(X), y.copy()
    fit = model.fit(table, outcome)
    before = pickle.dumps(fit)
    table[:], outcome[:] = 0, 0
    assert pickle.dumps(fit) == before


@pytest.mark.parametrize("shape", [(1, 700), (65, 700), (129, 513), (40_000, 1), (12_000, 3)])
def test_a_table_in_c_order_is_copied_whole(shape):
    X = np.random.default_rng(0).random(shape)
    assert_array_equal(covary.rank(X), covary.rank(np.asfortranarray(X)))
