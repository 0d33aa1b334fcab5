"""Awkward rows to predict, through every method and function that takes some."""

import functools
import inspect

import covary
import numpy as np
import pandas as pd
import polars as pl
import pytest
from faults import assert_numbers_or_our_errors
from models import MODELS, data, frame, joined
from numpy.testing import assert_allclose, assert_array_equal
from r_subjects import R_PREDICTORS

X, Y = data()
X = frame(X).assign(tree=np.where(X[:, 1] > 30, "ash", "elm"))


def _method(model, name):
    def call(fit, rows):
        known = inspect.signature(method := getattr(fit, name)).parameters
        given = model.given(rows)
        if "effect" in name or name in ("leaf_indices", "similarity", "nearest"):
            given.pop("treatment", None)
        further = {"y": model.target(Y)[: len(rows)], "columns": "c0", "rows": [0], "k": 1}
        return method(rows, **given, **{key: further[key] for key in further.keys() & known})

    return model.fit, call


def _reads_rows(kind, name):
    method = getattr(kind, name)
    public = inspect.isfunction(method) and name[0] != "_" and name not in ("fit", "resume")
    return public and name != "to_arviz" and "X" in inspect.signature(method).parameters


def _conformal(X, y):
    return covary.ConformalRegressor(covary.CurdsAndWheyRegressor()).fit(X, y)


PREDICTORS = {
    **{
        f"{title}.{name}": _method(model, name)
        for title, model in MODELS.items()
        for name in dir(model.kind)
        if "," not in title and _reads_rows(model.kind, name)
    },
    "ConformalRegressor": (_conformal, lambda fit, X: fit.predict_interval(X, 0.5)),
    **R_PREDICTORS,
}
each_predictor = pytest.mark.parametrize("name", PREDICTORS)


@functools.cache
def _fitted(fit_name):
    return PREDICTORS[fit_name][0](X, Y)


def numbers(name, rows):
    found = PREDICTORS[name][1](_fitted(name), rows)
    found = getattr(found, "table", found)
    if isinstance(found, pd.DataFrame):
        # Diagnostics are undefined for what never varies.
        found = found.drop(columns=["ess", "r_hat"], errors="ignore")
    return joined(found)


@each_predictor
def test_columns_are_matched_by_name(name):
    expected = numbers(name, X)
    assert np.isfinite(expected).all()
    assert_array_equal(numbers(name, X.assign(extra="x").iloc[:, ::-1]), expected)
    assert_array_equal(
        numbers(name, X.astype({"tree": pd.CategoricalDtype(["elm", "ash"])})), expected
    )
    if "rstanarm" not in name:
        assert_allclose(numbers(name, pl.from_pandas(X)), expected, 1e-12)
    with pytest.raises(ValueError, match="c1"):
        numbers(name, X.drop(columns="c1"))


@each_predictor
def test_an_unseen_level_is_named_with_its_column(name):
    rows = X.assign(tree=X.tree.mask(X.index == 3, "yew"))
    if "rstanarm" in name:
        # As for any formula in R.
        with pytest.raises(ValueError, match=r"tree.*yew"):
            numbers(name, rows)
        return
    with pytest.warns(UserWarning, match=r"tree.*yew"):
        assert np.isfinite(numbers(name, rows)).all() or "preprocess" in name


@each_predictor
def test_few_or_spoilt_rows_get_numbers_or_an_error_of_our_own(name):
    tables = {
        "no rows": X[:0],
        "one row": X[:1],
        "a gap": X.assign(c0=X.c0.mask(X.index == 3)),
        "an empty column": X.assign(c0=np.nan),
        "an infinite cell": X.assign(c0=X.c0.mask(X.index == 3, np.inf)),
        "text": X.assign(c0="x"),
    }
    cases = {case: (name, rows) for case, rows in tables.items()}
    assert_numbers_or_our_errors(numbers, cases, may_be_nan="preprocess" in name)
