"""What an installed covary must do when it has none of its extras."""

import importlib
import pkgutil
import sys
from pathlib import Path

import covary

HEAVY = {"covary._core", "joblib", "narwhals", "numpy", "pandas", "scipy", "sklearn", "statsmodels"}


def import_is_light():
    assert not HEAVY & set(sys.modules), HEAVY & set(sys.modules)


def types_are_shipped():
    from covary import _core

    package = Path(covary.__file__).parent
    assert package.resolve().is_relative_to(Path(sys.prefix).resolve()), package
    subjects = [f"_core/{name}.pyi" for name in dir(_core) if not name.startswith("_")]
    for name in "py.typed", "__init__.pyi", "_core/__init__.pyi", *subjects:
        assert (package / name).is_file(), name


def everything_imports():
    for module in pkgutil.walk_packages(covary.__path__, "covary."):
        if module.name not in ("covary.plugins.polars", "covary.plugins._keyed"):  # Need polars.
            importlib.import_module(module.name)
    for name in covary.__all__:
        getattr(covary, name)


def joint_bart_fits_and_saves():
    import numpy as np

    rng = np.random.default_rng(0)
    X = rng.uniform(size=(600, 5))
    truth = np.column_stack([3 * np.sin(6 * X[:, 0]), 6 * X[:, 1]])
    Y = truth + rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], len(X))
    model = covary.BARTRegressor(n_trees=50, n_chains=2, random_state=0).fit(X[:500], Y[:500])
    predicted = model.predict(X[500:])
    assert np.sqrt(np.mean((predicted - truth[500:]) ** 2)) < 0.6
    assert 0.6 < model.summary().filter(like="error_correlation", axis=0)["mean"].item() < 0.8
    model.save("model.covary")
    assert np.array_equal(covary.load("model.covary").predict(X[500:]), predicted)
    return model


def absent_extras_are_named(model):
    from covary.r_compat import to_r

    uses = {
        "plot": model.plot,
        "arviz": model.to_arviz,
        "dask": covary.on_cluster().__enter__,
        "r": lambda: to_r(1.0),
    }
    for extra, use in uses.items():
        try:
            use()
        except ImportError as error:
            assert f"{extra!r} extra" in str(error), error
        else:
            raise AssertionError(f"the {extra!r} extra was not missed")


import_is_light()
types_are_shipped()
everything_imports()
absent_extras_are_named(joint_bart_fits_and_saves())
print(f"covary {covary.__version__} works as installed, on its {covary.simd_path()} path")
