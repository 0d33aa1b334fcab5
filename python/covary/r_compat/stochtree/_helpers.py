"""Two helpers that need no model."""

from typing import Any

import numpy as np

from covary import _checks
from covary._input import read_numbers, read_vector
from covary.r_compat import base
from covary.r_compat._mirror import Check, mirror


@mirror("stochtree")
def calibrateInverseGammaErrorVariance(
    y: Any, X: Any, W: Any = None, nu: float = 3, quant: float = 0.9, standardize: bool = True
) -> float:
    """The λ at which IG(``nu``, ``nu`` λ) has a linear fit's error variance as its ``quant``."""
    from scipy.special import gammaincinv

    outcome, nu = read_vector(y, "y"), _checks.number("nu", nu, 0)
    if len(outcome) < 2 or outcome.min() == outcome.max():
        raise ValueError("y must vary")
    tables = {"X": X} if W is None else {"X": X, "W": W}
    design = np.hstack([read_numbers(v, name, len(outcome)).values for name, v in tables.items()])
    design, outcome = design - design.mean(axis=0), outcome - outcome.mean()
    design /= np.maximum(np.abs(design).max(axis=0), np.finfo(float).tiny)
    if _checks.flag("standardize", standardize):
        outcome /= outcome.std(ddof=1)
    errors = outcome - design @ np.linalg.lstsq(design, outcome, rcond=None)[0]
    return float(
        np.mean(errors**2) * gammaincinv(nu, 1 - _checks.number("quant", quant, 0, 1)) / nu
    )


@mirror("stochtree", check=Check(np.mean, "mean", n_runs=30))
def sample_without_replacement(
    population_vector: Any, sampling_probabilities: Any, sample_size: int
) -> np.ndarray:
    """``sample_size`` items, each drawn from those left in proportion to its probability."""
    items = np.ravel(population_vector)
    chances = read_vector(np.ravel(sampling_probabilities), "sampling_probabilities", len(items))
    size = _checks.integer("sample_size", sample_size, 0, len(items))
    return items[base.sample_int(len(items), size, prob=chances) - 1]
