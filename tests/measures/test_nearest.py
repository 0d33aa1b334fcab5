import covary
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

CITIES = pd.DataFrame(
    {"people": [0, 1e6, 2e6, 4e6], "rent": [1.0, 5, 1, 2], "flat": 7},
    index=["Ames", "Bath", "Cork", "Doha"],
)


@pytest.mark.parametrize("scale", ["minmax", "standard", None])
@pytest.mark.parametrize("shape", [(1500, 2), (200, 40)], ids=["tree", "scan"])
def test_neighbours_equal_a_full_distance_matrix(shape, scale):
    X = np.random.default_rng(0).lognormal(size=shape) * np.arange(1, shape[1] + 1)
    points = X / {"minmax": np.ptp(X, axis=0), "standard": X.std(axis=0, ddof=1), None: 1}[scale]
    distances = cdist(points, points)
    found = covary.nearest_rows(X, k=3, scale=scale)
    assert_array_equal(found.neighbour, distances.argsort()[:, 1:4].ravel())
    assert_allclose(found.distance, distances[found.row, found.neighbour])
    assert_array_equal(found["rank"], np.tile([1, 2, 3], len(X)))


@pytest.mark.parametrize("width", [2, 20], ids=["tree", "scan"])
def test_equally_near_rows_come_in_their_own_order(width):
    rng = np.random.default_rng(0)
    X, kind = rng.integers(3, size=(1200, width)), rng.integers(4, size=1200)
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=pd.Categorical(kind))
    squares = cdist(X, X, "sqeuclidean") + (kind[:, None] != kind) + np.diag(np.full(1200, np.inf))
    found = covary.nearest_rows(frame, k=4, scale=None)
    assert_array_equal(found.neighbour, squares.argsort(kind="stable")[:, :4].ravel())


def test_rows_are_known_by_their_labels():
    found = covary.nearest_rows(CITIES, "Ames", k=10)
    assert found.neighbour.tolist() == ["Cork", "Bath", "Doha"]
    assert_allclose(found.distance, [0.5, np.hypot(0.25, 1), np.hypot(1, 0.25)])
    assert covary.nearest_rows(pl.from_pandas(CITIES), [0, 3], k=1).neighbour.tolist() == [2, 2]


def test_new_rows_take_the_tables_scale_and_are_matched_by_name():
    found = covary.nearest_rows(CITIES, new={"rent": [2], "flat": [7], "people": [6e6]}, k=1)
    assert (found.neighbour[0], found.distance[0]) == ("Doha", pytest.approx(0.5))
    assert covary.nearest_rows(CITIES, new=CITIES[:0]).shape == (0, 4)


@pytest.mark.parametrize("n", [10, 5000], ids=["scan", "tree"])
def test_a_row_with_many_copies_is_not_its_own_neighbour(n):
    found = covary.nearest_rows(np.arange(n) % 2, k=3)
    assert len(found) == 3 * n
    assert (found.row != found.neighbour).all()
    assert (found.distance == 0).all()


def test_categories_and_missing_values():
    frame = pd.DataFrame({"kind": ["a", "z", "m", None], "size": [0, 0, 1, 0.5]})
    found = covary.nearest_rows(frame, 0)
    assert found.neighbour.tolist() == [3, 1, 2]
    assert_allclose(found.distance**2, [0.5, 1, 2])


def test_an_empty_row_is_named_and_is_no_ones_neighbour():
    with pytest.warns(UserWarning, match="row 'Eze' shares no"):
        found = covary.nearest_rows(CITIES.reindex([*CITIES.index, "Eze"]))
    pd.testing.assert_frame_equal(found, covary.nearest_rows(CITIES))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": "Amse"}, "did you mean 'Ames'"),
        ({"rows": "Ames", "new": CITIES}, "not both"),
        ({"k": 0}, "k must"),
        ({"scale": "zscore"}, "scale must"),
        ({"new": CITIES[["rent"]]}, "'people'"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        covary.nearest_rows(CITIES, **options)
