"""Fitting a family of copulas, and choosing among families."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import special

from covary import _checks, _saving
from covary._result import TableResult
from covary._saving import expect
from covary.copulas import _plots, _points
from covary.copulas._base import Copula, Rotation, unrotated
from covary.copulas._censored import pairwise_loglik
from covary.copulas._data import check_varied, read_data
from covary.copulas._family import NAMES, RANK_METHODS, Family, method_for
from covary.copulas._influence import covariance
from covary.copulas._numerics import in_blocks, quiet
from covary.measures.ranks import rank_values

_MOST_ERRORS = 2000


@dataclass(frozen=True, repr=False, eq=False)
class CopulaFit(TableResult):
    """A fitted copula.

    Attributes:
        copula: The copula at the estimates.
        method: How it was fitted.
        coef: The estimates of the free parameters.
        cov: Their covariance, or None. It is NaN for an estimate on the edge of its range.
        loglik: The log pseudo-likelihood.
        n_rows: The number of rows.
    """

    copula: Copula
    method: str
    coef: pd.Series
    cov: pd.DataFrame | None
    loglik: float
    n_rows: int

    @classmethod
    def _all_free(
        cls, copula: Copula, method: str, cov: pd.DataFrame | None, loglik: float, n_rows: int
    ) -> Self:
        """A fit whose ``coef`` is every parameter, and becomes a series when it is first read:
        pandas takes about as long over one as a small fit takes in all."""
        fit, estimates = object.__new__(cls), copula._values.copy()
        vars(fit).update(
            copula=copula,
            method=method,
            cov=cov,
            loglik=loglik,
            n_rows=n_rows,
            _estimates=estimates,
        )
        return fit

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> pd.Series:
            if name != "coef":
                return object.__getattribute__(self, name)
            return vars(self).setdefault("coef", self.copula._with(self._estimates).parameters)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _check_saved(self) -> None:
        _checks.integer("n_rows", self.n_rows, 1, 2**62)
        expect.numbers("coef", self.coef, [len(self.coef)])
        if self.cov is not None:
            known = self.cov.fillna(0.0)
            expect.numbers("cov", known, [len(self.coef)] * 2, -np.inf, np.inf)

    @property
    def std_error(self) -> pd.Series:
        variances = np.nan if self.cov is None else np.diag(self.cov)
        return pd.Series(np.sqrt(variances), self.coef.index)

    @property
    def aic(self) -> float:
        return 2 * len(self.coef) - 2 * self.loglik

    @property
    def bic(self) -> float:
        return float(np.log(self.n_rows)) * len(self.coef) - 2 * self.loglik

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The estimates with their standard errors and Wald intervals."""
        reach = special.ndtri((1 + _checks.number("level", level, 0, 1)) / 2) * self.std_error
        ends = {"lower": self.coef - reach, "upper": self.coef + reach}
        return pd.DataFrame({"estimate": self.coef, "std_error": self.std_error, **ends})

    def plot(self, ax: Any = None, columns: tuple[int, int] = (0, 1)) -> Any:
        """Draws of two variables from the fitted copula."""
        return self.copula.plot(ax, columns)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the fit to a file that ``covary.load`` reads."""
        _saving.save(replace(self), path)  # The copy has the fields, and nothing else.

    def _heading(self) -> str:
        return (
            f"{self.copula.title} copula, fitted to {self.n_rows:,} rows by {self.method}: "
            f"log-likelihood {self.loglik:.2f}, AIC {self.aic:.2f}"
        )

    @property
    def table(self) -> pd.DataFrame:  # type: ignore[override]
        return self.summary()[["estimate"]] if self.cov is None else self.summary()


def fit_copula(
    data: Any,
    family: str | Family = "gaussian",
    *,
    structure: str | None = None,
    df: float | None = None,
    rotation: Rotation = 0,
    method: str = "auto",
    std_errors: str | None = "robust",
) -> CopulaFit:
    """Fits a family of copulas to the dependence in a table, whatever its margins.

    Args:
        data: A table without missing values. Only its ranks are used, except by "ml".
        family: A `Family`, or the name of one that takes ``structure``, ``df`` and ``rotation``.
        method: "mpl" maximises the likelihood of the ranks, and "censored" that of the intervals
            which tied ranks span; "auto" is the first unless ties are heavy. "itau" and "irho"
            match Kendall's tau and Spearman's rho; after "itau", a t copula's df is fitted by
            likelihood. "ml" takes the data as it is, for values that known margins made uniform.
        std_errors: "robust" ones hold even if the family is wrong, "model" ones trust it, and
            None skips them.
    """
    family = Family.of(family, structure=structure, df=df, rotation=rotation)
    u, names = uniforms(data, _checks.choice("method", method, (*RANK_METHODS, "ml")))
    method = method_for(u, method)
    _checks.choice("std_errors", std_errors, ("robust", "model", None))
    return assess(u, family, *family._estimate(u, method, names), method, std_errors)


def uniforms(data: Any, method: str = "mpl") -> tuple[np.ndarray, list[str] | None]:
    """The values that a copula is fitted to, and their names."""
    u, names = read_data(data)
    if method != "ml":
        u = rank_values(u, "average", True, None, 1)
    elif u.min() <= 0 or u.max() >= 1:
        raise ValueError("data must lie strictly between 0 and 1 for this method; pobs makes it so")
    check_varied(u, names)
    return u, names


def assess(
    u: np.ndarray,
    family: Family,
    copula: Copula,
    loglik: float | None,
    method: str,
    std_errors: str | None,
) -> CopulaFit:
    """An estimate with its standard errors, and with its likelihood if that is not yet known."""
    cov = _covariance(u, family, copula, method, std_errors == "robust") if std_errors else None
    loglik = _loglik(u, copula, method) if loglik is None else loglik
    if family.df is None:
        return CopulaFit._all_free(copula, method, cov, loglik, len(u))
    return CopulaFit(copula, method, _free(family, copula), cov, loglik, len(u))


def _free(family: Family, copula: Copula) -> pd.Series:
    every, size = copula.parameters, family._fitter.size(copula.dim)
    return every.iloc[:size] if size < len(every) else every


@quiet
def _loglik(u: np.ndarray, copula: Copula, method: str) -> float:
    if method == "censored":
        return pairwise_loglik(*unrotated(copula, u))
    return float(in_blocks(copula._logpdf, u).sum())


@quiet
def _covariance(
    u: np.ndarray, family: Family, copula: Copula, method: str, robust: bool
) -> pd.DataFrame | None:
    if family._fitter.size(copula.dim) > _MOST_ERRORS:
        _checks.warn(f"standard errors are left out for more than {_MOST_ERRORS:,} parameters")
        return None
    coef, matrix = _free(family, copula), covariance(family, copula, u, method, robust)
    _warn_of_edges(copula, coef[~np.isfinite(np.diag(matrix))])
    return pd.DataFrame(matrix, coef.index, coef.index)


def _warn_of_edges(copula: Copula, stuck: pd.Series) -> None:
    if len(stuck):
        name, value = next(iter(stuck.items()))
        advice = "the Gaussian copula" if name == "df" else "another family or rotation"
        _checks.warn(
            f"{name} = {value:.4g} of the {copula.title} copula is at the edge of its range for "
            f"this data, and has no standard error; {advice} may suit the data better"
        )


@dataclass(frozen=True, repr=False, eq=False)
class CopulaSelection(TableResult):
    """Families in order of merit.

    Attributes:
        fits: Each family's fit, by its name in ``table``. The first has standard errors.
        criterion: "aic" or "bic".
    """

    fits: dict[str, CopulaFit]
    criterion: str

    @property
    def best(self) -> CopulaFit:
        return next(iter(self.fits.values()))

    @property
    def copula(self) -> Copula:
        return self.best.copula

    @property
    def table(self) -> pd.DataFrame:  # type: ignore[override]
        """Each family's scores; ``delta`` is its criterion less the best one."""
        rows = [(len(fit.coef), fit.loglik, fit.aic, fit.bic) for fit in self.fits.values()]
        table = pd.DataFrame(rows, list(self.fits), ["n_parameters", "loglik", "aic", "bic"])
        return table.assign(delta=table[self.criterion] - table[self.criterion].iloc[0])

    def plot(self, ax: Any = None) -> Any:
        """How far each family is behind the best."""
        return _plots.bars(ax, self.table["delta"], f"{self.criterion.upper()} above the best")

    def _heading(self) -> str:
        return f"Copula families by {self.criterion.upper()}, on {self.best.n_rows:,} rows"

    def _shown(self) -> pd.DataFrame:
        return self.table.map(lambda value: f"{value:.2f}" if isinstance(value, float) else value)


def select_copula(
    data: Any, families: Sequence[str | Family] | None = None, *, criterion: str = "aic"
) -> CopulaSelection:
    """Fits several families as `fit_copula` does, and ranks them.

    Args:
        data: A table without missing values.
        families: Names or `Family` objects. By default every family, with the Clayton, Gumbel and
            Joe copulas also rotated by 180°, and for two columns by 90° and 270°.
        criterion: "aic" or "bic".
    """
    _checks.choice("criterion", criterion, ("aic", "bic"))
    u, names = uniforms(data)
    if families is None:
        turns = (90, 180, 270) if u.shape[1] == 2 else (180,)
        skewed = [Family(name, rotation=r) for name in ("clayton", "gumbel", "joe") for r in turns]
        families = [*NAMES, *skewed]
    listed = [families] if isinstance(families, str | Family) else families
    if not (candidates := [Family.of(family) for family in listed]):
        raise ValueError("families must hold at least one family")
    method, fits, refusals = method_for(u, "auto"), [], []
    for family in candidates:
        try:
            estimate = family._estimate(u, method, names)
            fits.append((family, assess(u, family, *estimate, method, None)))
        except ValueError as error:
            refusals.append(f"the family {family.name!r} cannot be fitted: {error}")
    if not fits:
        raise ValueError(refusals[0])
    for refusal in refusals:
        _checks.warn(refusal)
    fits.sort(key=lambda pair: (not _is_regular(pair[1]), getattr(pair[1], criterion)))
    family, best = fits[0]
    fits[0] = family, assess(u, family, best.copula, best.loglik, method, "robust")
    return CopulaSelection({_name(family, fit): fit for family, fit in fits}, criterion)


def _is_regular(fit: CopulaFit) -> bool:
    """Below −1/dim, Clayton's likelihood is unbounded at the edge, and so no measure of merit."""
    return not (fit.copula.title.startswith("Clayton") and fit.coef.iloc[0] < -1 / fit.copula.dim)


def _name(family: Family, fit: CopulaFit) -> str:
    reversed_ = np.flatnonzero(getattr(fit.copula, "flip", []))
    names = _points.names_or_default(fit.copula.names, fit.copula.dim)
    parts = [fit.copula.title, family.structure, family.df and f"df {family.df:g}"]
    if fit.copula.title.endswith("rotated"):
        parts += [names[j] for j in reversed_]
    return ", ".join(str(part) for part in parts if part)
