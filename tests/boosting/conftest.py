import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def reference():
    def read(name):
        return json.loads((Path(__file__).parent / "reference" / f"mpg_{name}.json").read_text())

    return read


@pytest.fixture(scope="session")
def mpg(reference):
    data = reference("data")
    return pd.DataFrame(data["Y"]), pd.DataFrame(data["X"])


@pytest.fixture(scope="session")
def mixed():
    """Two outcomes of numbers, a category and an ordered category, with missing values."""
    rng, n = np.random.default_rng(0), 600
    a, b, c = rng.normal(size=(3, n))
    group, grade = rng.integers(6, size=n), rng.integers(4, size=n)
    u = np.sin(2 * a) + b * (group % 2) + 0.3 * grade + rng.normal(0, 0.5, n)
    v = a - c**2 + rng.normal(0, 0.5, n)
    X = pd.DataFrame(
        {"a": a, "b": b, "c": c, "group": pd.Categorical.from_codes(group, [*"pqrstu"])}
    )
    X["grade"] = pd.Categorical.from_codes(grade, ["low", "fair", "good", "top"], ordered=True)
    for name, share in (("a", 0.15), ("b", 0.03), ("group", 0.1)):
        X.loc[rng.random(n) < share, name] = np.nan
    return X, pd.DataFrame({"u": u, "v": v})


@pytest.fixture
def figures():
    import matplotlib.pyplot as plt

    plt.switch_backend("Agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")
