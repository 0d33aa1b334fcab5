"""Eight forward steps with a deep tree, beside the same search on scikit-learn's tree and rpart.

All three grow the same tree and score it in sample. The error is 1 - R² at the last step.
"""

from collections.abc import Iterator

import covary
import numpy as np
from harness import Row, Timing, measure
from r_peer import RPeer
from sklearn.tree import DecisionTreeRegressor

N_STEPS = 8

# No cross-validation, competing splits or surrogates: rpart at its fastest.
RPART = f"""
control <- rpart.control(minsplit = 10, minbucket = 3, cp = 1e-5, xval = 0,
                         maxcompete = 0, maxsurrogate = 0)
chosen <- integer()
for (step in 1:{N_STEPS}) {{
    free <- setdiff(seq_len(ncol(X)), chosen)
    errors <- sapply(free, function(j) {{
        tree <- rpart(y ~ X[, c(chosen, j)], control = control, na.action = na.pass, y = FALSE)
        min(tree$cptable[, "rel error"])
    }})
    chosen <- c(chosen, free[which.min(errors)])
}}
min(errors)
"""


def friedman(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    X = np.random.default_rng(n_rows).random((n_rows, n_columns))
    x = X.T
    return X, 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def with_covary(X: np.ndarray, fit: np.ndarray) -> float:
    options = {"held_out": False, "stand_ins": False, "n_jobs": 1, "progress": False}
    return 1 - covary.select_variables(X, fit, n_variables=N_STEPS, **options).r2


def with_sklearn(X: np.ndarray, fit: np.ndarray) -> float:
    X, chosen = np.asfortranarray(X, dtype=np.float32), []
    tree = DecisionTreeRegressor(
        min_samples_split=10, min_samples_leaf=3, min_impurity_decrease=1e-5 * fit.var()
    )

    def error(columns: list[int]) -> float:
        nodes = tree.fit(X[:, columns], fit, check_input=False).tree_
        return (nodes.impurity * nodes.n_node_samples)[nodes.children_left < 0].sum()

    for _ in range(N_STEPS):
        errors = {j: error([*chosen, j]) for j in range(X.shape[1]) if j not in chosen}
        chosen.append(min(errors, key=errors.__getitem__))
    return errors[chosen[-1]] / (len(fit) * fit.var())


def compare(work: str, X: np.ndarray, fit: np.ndarray, target: float) -> Row:
    peers: dict[str, Timing] = {
        "scikit-learn": measure(lambda: with_sklearn(X, fit), float),
        "rpart": RPeer("rpart", X=X, y=fit).measure(RPART, float),
    }
    ours = measure(lambda: with_covary(X, fit), float)
    return Row(f"Forward selection, {N_STEPS} steps, {work}", ours, peers, target)


def rows() -> Iterator[Row]:
    yield compare("100 × 10", *friedman(100, 10), target=2)
    X, fit = friedman(5000, 30)
    yield compare("5,000 × 30 indicators", 1.0 * (X > 0.8), fit, target=2)
    yield compare("5,000 × 30", X, fit, target=8)
    yield compare("50,000 × 100", *friedman(50_000, 100), target=8)
