"""Rubin's rules for combining the analyses of several completed tables."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from covary import _checks, _tables
from covary._input import read_numbers
from covary._posterior import tails


def pool(
    estimates: Any, std_errors: Any, *, df: float = np.inf, level: float = 0.95
) -> pd.DataFrame:
    """Combines estimates by Rubin's rules, with Barnard and Rubin's (1999) degrees of freedom.

    Args:
        estimates: One row for each completed table, and one column for each quantity.
        std_errors: Their standard errors, likewise.
        df: The degrees of freedom that the analysis would have with nothing missing.
        level: The probability inside each interval.

    Returns:
        For each quantity: ``estimate``, ``std_error``, ``lower``, ``upper``, ``df``, ``p_value``
        and ``missing_information``, the share of its precision lost to the missing cells.
    """
    points = read_numbers(estimates, "estimates")
    m = len(points.values)
    errors = read_numbers(std_errors, "std_errors", m).select(points.names, "std_errors")
    df = _checks.number("df", df, 0, np.inf, "(]")
    if m < 2:
        raise ValueError(f"estimates must come from at least 2 completed tables, not {m}")
    if (errors <= 0).any():
        raise ValueError("std_errors must be positive")
    estimate, between = points.values.mean(0), (1 + 1 / m) * points.values.var(0, ddof=1)
    within = (errors**2).mean(0)
    error, share = np.sqrt(within + between), between / (within + between)
    observed = df * (1 - 2 / (df + 3)) * within / (within + between)
    with np.errstate(divide="ignore"):
        dof = 1 / (share**2 / (m - 1) + 1 / observed)
    reach = error * special.stdtrit(dof, tails(level)[1])
    columns = {
        "estimate": estimate,
        "std_error": error,
        "lower": estimate - reach,
        "upper": estimate + reach,
        "df": dof,
        "p_value": 2 * special.stdtr(dof, -np.abs(estimate) / error),
        "missing_information": share + (1 - share) * 2 / (dof + 3),
    }
    return _tables.of(columns, _tables.labels(points.names))


def pool_results(results: list[Any], level: float) -> pd.DataFrame:
    """Pools statsmodels results, or pairs of estimates and standard errors."""
    pairs = [(one.params, one.bse) if hasattr(one, "bse") else one for one in results]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise TypeError("analysis must return a statsmodels result, or (estimates, std_errors)")
    estimates, errors = (
        pd.DataFrame([pd.Series(one) for one in side]) for side in zip(*pairs, strict=True)
    )
    df = results[0].df_resid if getattr(results[0], "use_t", False) else np.inf
    return pool(estimates, errors, df=df, level=level)
