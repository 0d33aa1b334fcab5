"""A table is read where it lies, so whatever is kept of it must be a copy."""

import pickle

import covary
import numpy as np
import pandas as pd
import pytest
from covary import sampler
from covary.r_compat import rstanarm
from models import CHAINS, MODELS, data, frame
from sklearn.utils.validation import has_fit_parameter


def _fitting(model):
    weighs = has_fit_parameter(model.build(), "sample_weight")
    return lambda X, y, w: model.fit(X, y, **{"sample_weight": w} if weighs else {})


KEEPERS = {name: _fitting(model) for name, model in MODELS.items()} | {
    "Data": sampler.Data.read,
    "MeanForest": lambda X, y, w: sampler.MeanForest(sampler.Trees(4), 0.25, basis=w),
    "RandomEffects": lambda X, y, w: sampler.RandomEffects(np.arange(len(X)) % 2, basis=w),
    "impute": lambda X, y, w: covary.impute(X, **CHAINS),
    "impute, copula": lambda X, y, w: covary.impute(X, "copula", **CHAINS),
    "EmpiricalMargin": lambda X, y, w: covary.EmpiricalMargin(y),
    "fit_ar": lambda X, y, w: covary.fit_ar(y, 1),
    "linear_summary": lambda X, y, w: covary.linear_summary(X, y),
    "stan_glm": lambda X, y, w: rstanarm.stan_glm("c0 ~ c1", data=X, weights=w, y=False, seed=1),
}


@pytest.mark.parametrize("keep", KEEPERS.values(), ids=KEEPERS)
def test_editing_the_data_later_changes_nothing_that_was_kept(keep):
    X, y = data()
    inputs = frame(X).copy(), pd.Series(y), pd.Series(np.linspace(1, 2, len(y)))
    kept = keep(*inputs)
    before = pickle.dumps(kept)
    for table in inputs:
        table.iloc[3] = 1.5
    assert pickle.dumps(kept) == before
