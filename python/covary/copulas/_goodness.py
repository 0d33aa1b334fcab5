"""Goodness of fit (Genest, Rémillard and Beaudoin 2009; Kojadinovic, Yan and Holmes 2011)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from covary import _checks
from covary._run import RandomState, in_parallel, seed_from
from covary.copulas import _plots
from covary.copulas._base import Copula, Rotation
from covary.copulas._counting import count_below
from covary.copulas._family import RANK_METHODS, Family, method_for
from covary.copulas._fit import uniforms
from covary.copulas._fitters import slopes
from covary.copulas._influence import Influence
from covary.copulas._numerics import in_blocks, quiet
from covary.measures.ranks import rank_values

_ROWS_A_TASK = 10_000


def _distance(copula: Copula, u: np.ndarray) -> np.ndarray:
    return count_below(u, u) / len(u) - in_blocks(copula._rough_cdf, u)


def _sn(copula: Copula, u: np.ndarray) -> float:
    return float((_distance(copula, u) ** 2).sum())


def _snb(copula: Copula, u: np.ndarray) -> float:
    rest, (n, dim) = 1 - copula._rosenblatt(u), u.shape

    def overlaps(rows: np.ndarray) -> np.ndarray:
        product = np.ones((len(rows), n))
        for some, column in zip(rows.T, rest.T, strict=True):
            product *= np.minimum.outer(some, column)
        return product.mean(axis=1)

    cross = (rest * (2 - rest) / 2).prod(axis=1).sum()
    return float(n * 3.0**-dim - 2 * cross + in_blocks(overlaps, rest, n).sum())


def _snc(copula: Copula, u: np.ndarray) -> float:
    w = copula._rosenblatt(u)
    return float(((count_below(w, w) / len(w) - w.prod(axis=1)) ** 2).sum())


@dataclass(frozen=True)
class TailWeighted:
    """The statistic Rn, which divides each distance by (C(1 − C) + floor)^power."""

    power: float = 0.5
    floor: float = 0.0

    def weights(self, copula: Copula, u: np.ndarray) -> np.ndarray:
        chance = in_blocks(copula._rough_cdf, u)
        return np.maximum(chance * (1 - chance) + self.floor, 1e-100) ** (-2 * self.power)

    def __call__(self, copula: Copula, u: np.ndarray) -> float:
        return float(self.weights(copula, u) @ _distance(copula, u) ** 2)


Statistic = Callable[[Copula, np.ndarray], float]
STATISTICS: dict[str, Statistic] = {"Sn": _sn, "SnB": _snb, "SnC": _snc, "Rn": TailWeighted()}


@dataclass(frozen=True)
class Experiment:
    """A hypothesis and the data that it is tested on.

    Attributes:
        family: What is fitted to each sample, or None if the hypothesis is ``copula`` itself.
        copula: The copula that the replicates are drawn from.
        for_fit: The data's pseudo-observations, with ties as the fit takes them.
        for_statistic: The same, with ties as the statistic takes them.
    """

    family: Family | None
    method: str
    copula: Copula
    statistic: Statistic
    for_fit: np.ndarray
    for_statistic: np.ndarray

    @quiet
    def observed(self) -> float:
        return self.statistic(self.copula, self.for_statistic)

    def bootstrap(self, count: int, seed: int, n_jobs: int | None, progress: bool) -> np.ndarray:
        """The statistic of ``count`` samples from the copula, each refitted."""
        size = max(1, _ROWS_A_TASK // len(self.for_fit))
        items = [(seed, range(count)[i : i + size]) for i in range(0, count, size)]
        parts = in_parallel(
            Experiment._replicates, self, items, len(items), n_jobs, progress, "batch"
        )
        return np.concatenate(list(parts))

    @quiet
    def _replicates(self, seed: int, numbers: range) -> list[float]:
        """Each sample takes the data's own values in its order, ties too (Kojadinovic 2017)."""
        ladders = np.sort([self.for_fit.T, self.for_statistic.T], axis=-1)
        columns, values = np.arange(self.copula.dim)[:, None], []
        for number in numbers:
            draws = self.copula._draws(np.random.default_rng([seed, number]), len(self.for_fit))
            ranked = np.empty_like(ladders)
            ranked[:, columns, np.argsort(draws.T, axis=1)] = ladders
            values.append(self._refitted(ranked[0].T, ranked[1].T))
        return values

    def _refitted(self, for_fit: np.ndarray, for_statistic: np.ndarray) -> float:
        try:
            copula = self.family._estimate(for_fit, self.method)[0] if self.family else self.copula
        except ValueError:
            # A small sample can come out perfectly dependent, and then has no estimate.
            copula = self.copula
        return self.statistic(copula, for_statistic)

    @quiet
    def multiplier(self, count: int, seed: int, bandwidth: float | None = None) -> np.ndarray:
        """Draws from the statistic's large-sample law, by weighting rows at random."""
        u, n = self.for_statistic, len(self.for_statistic)
        _checks.fits_in_memory("the multipliers", 2, count, n)
        normals = np.random.default_rng(seed).standard_normal((count, n))
        normals -= normals.mean(axis=1, keepdims=True)
        partials = _partial_derivatives(u, bandwidth or n**-0.5)
        effects, gradient = self._through_estimate()
        shifts, total = normals @ effects, np.zeros(count)
        weighted = self.statistic if isinstance(self.statistic, TailWeighted) else TailWeighted(0)
        weights = weighted.weights(self.copula, u)
        for points in np.array_split(np.arange(n), -(-n * n * u.shape[1] // 2**21)):
            below = u.T[:, :, None] <= u.T[:, None, points]
            terms = below.all(axis=0) - np.einsum("jik,kj->ik", below, partials[points])
            total += (normals @ terms - shifts @ gradient[points].T) ** 2 @ weights[points]
        return total / n**2

    def _through_estimate(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's effect on the parameters, and theirs on the copula at each row."""
        u = self.for_statistic
        if self.family is None:
            return u[:, :0], u[:, :0]
        influence = Influence.of(self.family, self.copula, self.for_fit, robust=False)
        steps = influence.steps
        gradient = slopes(lambda moved: in_blocks(moved._rough_cdf, u), self.copula, steps, len(u))
        return influence.rows(self.method), gradient


def _partial_derivatives(u: np.ndarray, bandwidth: float) -> np.ndarray:
    shifts = bandwidth * np.eye(u.shape[1])
    rises = [count_below(u, u + shift) - count_below(u, u - shift) for shift in shifts]
    widths = np.minimum(u + bandwidth, 1) - np.maximum(u - bandwidth, 0)
    return np.minimum(np.column_stack(rises) / (len(u) * widths), 1)


@dataclass(frozen=True, repr=False, eq=False)
class GoodnessOfFit:
    """A test of the hypothesis that data has a copula from some family.

    Attributes:
        copula: The fitted copula.
        name: The statistic's name.
        statistic: Its value on the data.
        replicates: Its values on samples for which the hypothesis is true.
    """

    copula: Copula
    name: str
    statistic: float
    replicates: np.ndarray

    @property
    def pvalue(self) -> float:
        """The share of the replicates, and of the data itself, that fit at least as badly."""
        return float((1 + (self.replicates >= self.statistic).sum()) / (1 + len(self.replicates)))

    def plot(self, ax: Any = None) -> Any:
        """The replicates' histogram, and the data's place in it."""
        title = f"{self.copula.title} copula: p = {self.pvalue:.3g}"
        return _plots.null_distribution(ax, self.replicates, self.statistic, self.name, title)

    def __repr__(self) -> str:
        return (
            f"Goodness of fit of the {self.copula!r}\n{self.name} = {self.statistic:.4g}, "
            f"p = {self.pvalue:.3g} from {len(self.replicates):,} replicates"
        )


def goodness_of_fit(
    data: Any,
    family: str | Family | Copula = "gaussian",
    *,
    structure: str | None = None,
    df: float | None = None,
    rotation: Rotation = 0,
    method: str = "auto",
    statistic: str = "Sn",
    simulation: str = "bootstrap",
    n_replicates: int = 1000,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool = True,
) -> GoodnessOfFit:
    """Tests whether a table's copula is in a family. A small p-value says that it is not.

    Args:
        data: A table without missing values. The bootstrap allows for ties.
        family: As for `fit_copula`, with ``structure``, ``df`` and ``rotation``. A `Copula`
            is tested as it is, with no fitting.
        method: As for `fit_copula`, except "ml".
        statistic: "Sn" is the sum of squared distances between the empirical and the fitted
            copula, and "Rn" weights them towards the tails. "SnB" and "SnC" measure how far the
            Rosenblatt transform is from independence, and are quick with many columns.
        simulation: "bootstrap" refits the family to samples from the fit. "multiplier" is a
            quicker approximation for large samples without ties, for "Sn" and "Rn".
        n_replicates: The number of simulated statistics.
        random_state: A seed or a numpy generator.
        n_jobs: The bootstrap's workers, as joblib counts them. The result does not depend on it.
        progress: Whether a long run shows a progress bar.
    """
    _checks.choice("method", method, RANK_METHODS)
    quick = _checks.choice("simulation", simulation, ("bootstrap", "multiplier")) == "multiplier"
    measure = STATISTICS[
        _checks.choice("statistic", statistic, ("Sn", "Rn") if quick else STATISTICS)
    ]
    count, seed = _checks.integer("n_replicates", n_replicates, 1, 10**8), seed_from(random_state)
    options: dict[str, Any] = {"structure": structure, "df": df, "rotation": rotation}
    if isinstance(family, Copula):
        if any(np.any(value) for value in options.values()):
            raise ValueError("structure, df and rotation cannot be given with a Copula")
    else:
        family = Family.of(family, **options)
    u, names = uniforms(data)
    if isinstance(family, Copula) and names and family.names:
        u = u[:, [names.index(_checks.choice("a name of family", n, names)) for n in family.names]]
    highest = rank_values(np.asfortranarray(u), "max", True, None, 1)
    if quick and not np.array_equal(u, highest):
        raise ValueError('data has ties, which simulation="bootstrap" allows for')
    test = experiment(family, method_for(u, method), measure, u, highest, names)
    draws = test.multiplier(count, seed) if quick else test.bootstrap(count, seed, n_jobs, progress)
    return GoodnessOfFit(test.copula, statistic, test.observed(), draws)


@quiet
def experiment(
    hypothesis: Family | Copula,
    method: str,
    statistic: Statistic,
    for_fit: np.ndarray,
    for_statistic: np.ndarray,
    names: list[str] | None = None,
) -> Experiment:
    if isinstance(hypothesis, Family):
        copula, _ = hypothesis._estimate(for_fit, method, names)
        return Experiment(hypothesis, method, copula, statistic, for_fit, for_statistic)
    if hypothesis.dim != for_fit.shape[1]:
        raise ValueError(f"data has {for_fit.shape[1]} columns, but the copula {hypothesis.dim}")
    return Experiment(None, method, hypothesis, statistic, for_fit, for_statistic)
