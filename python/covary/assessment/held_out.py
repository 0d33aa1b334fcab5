"""Which predictions a diagnostic looks at: a fitted model's own, or cross-validated ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary._run import RandomState, seed_from
from covary.assessment.data import Data
from covary.assessment.folds import Candidate, Folds, Measure
from covary.assessment.models import Model, check_given, is_fitted

_DEFAULT_FOLDS = 10


@dataclass(frozen=True)
class Measured:
    """The rows that were tested, in their order, with each one's measure."""

    data: Data
    values: np.ndarray
    method: str


def measured(
    measure: Measure,
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    given: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    progress: bool = True,
) -> Measured:
    """Without ``cv`` a fitted model is taken as it is, and an unfitted one gets ten folds."""
    data = Data.read(estimator, X, y, given)
    check_given(estimator, data)
    if cv is None and groups is None and is_fitted(estimator):
        model, data = Model(estimator), data.complete()
        if data.classes is not None:
            data = data.with_classes(np.asarray(model.core.classes_))
        return Measured(data, measure(model, data), "the model as fitted")
    folds = Folds(_DEFAULT_FOLDS if cv is None else cv, data, groups)
    each = folds.measure([Candidate(estimator)], measure, seed_from(random_state), n_jobs, progress)
    _, tests, values = zip(*each, strict=True)
    # A row that several splits test counts once.
    rows, first = np.unique(np.concatenate(tests), return_index=True)
    return Measured(data.take(rows), np.concatenate(values)[first], folds.description)
