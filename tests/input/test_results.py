"""Results share cached labels and are built lazily, which their users must not notice."""

import contextlib
import pickle

import covary
import numpy as np
import pandas as pd
import pytest

X = np.random.default_rng(0).normal(size=(80, 3))
DRAWS = np.sin(X[:, 0]) + np.random.default_rng(1).normal(size=(400, 80))
TABLES = {
    "summary": lambda: covary.linear_summary(X, DRAWS).table,
    "forecast": lambda: covary.ARProcess([0.5]).forecast(X[:, 0], 2).table,
    "correlogram": lambda: covary.correlogram(X[:, 0]).table,
    "dependence": lambda: covary.dependence(X),
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_relabelling_a_result_leaves_the_next_alone(make):
    before = list(columns := make().columns)
    columns.name = "mine"
    with contextlib.suppress(ValueError):  # pandas 3 refuses.
        columns.values[0] = "mine"
    assert (list(make().columns), make().columns.name) == (before, None)


def test_a_forecast_has_its_own_history():
    y = pd.Series(X[:, 0], copy=True)
    fit = covary.fit_ar(y, 1)
    forecasts = fit.forecast(2), fit.process.forecast(y, 2)
    history = fit.forecast(2).history
    y.iloc[0] = history.iloc[0] = 99
    for forecast in forecasts:
        np.testing.assert_array_equal(forecast.history, X[:, 0])


def test_a_pickled_summary_holds_its_curves_and_no_projection():
    summary = covary.additive_summary(X, DRAWS)
    pickled = pickle.dumps(summary)
    assert b"covary.selection.design" not in pickled
    copied = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    pd.testing.assert_frame_equal(copied.curves["x0"], summary.curves["x0"])
