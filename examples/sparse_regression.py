"""Spike and slab beside least squares, ridge, the lasso and sparse BART.

Prints each method's root mean squared error against the true function on new rows, where the
noise has sd 1. Spike and slab suits a few strong effects, ridge many weak ones, and BART curves.
"""

import covary
import numpy as np
import pandas as pd
from sklearn.linear_model import LassoCV, LinearRegression, RidgeCV

N_ROWS, N_COLUMNS, N_REPEATS = 100, 50, 5

TRUTHS = {
    "4 strong effects": lambda X: X[:, :4] @ [2, -1.5, 1, 1],
    "50 weak effects": lambda X: X @ np.resize([0.2, -0.2], N_COLUMNS),
    "2 curved effects": lambda X: 2 * np.abs(X[:, 0]) + 2 * np.sin(2 * X[:, 1]),
}


def methods(seed: int) -> dict:
    return {
        "least squares": LinearRegression(),
        "ridge": RidgeCV(np.logspace(-2, 3, 30)),
        "lasso": LassoCV(),
        "sparse BART": covary.BARTRegressor(n_trees=50, sparse=True, random_state=seed),
        "spike and slab": covary.SpikeSlabRegressor(random_state=seed),
    }


def main() -> None:
    records = []
    for seed in range(N_REPEATS):
        rng = np.random.default_rng(seed)
        X, new = rng.normal(size=(N_ROWS, N_COLUMNS)), rng.normal(size=(500, N_COLUMNS))
        for truth, function in TRUTHS.items():
            y = function(X) + rng.normal(size=N_ROWS)
            errors = {
                name: np.sqrt(np.mean((model.fit(X, y).predict(new) - function(new)) ** 2))
                for name, model in methods(seed).items()
            }
            records.append({"truth": truth} | errors)
    print(pd.DataFrame(records).groupby("truth", sort=False).mean().round(2).to_string())


if __name__ == "__main__":
    main()
