"""The empirical copula, and its two smooth versions (Segers, Sibuya and Tsukahara 2017)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from scipy.optimize import elementwise

from covary import _checks
from covary._run import RandomState
from covary._saving import expect
from covary.copulas._base import Copula
from covary.copulas._counting import count_below
from covary.copulas._data import read_data
from covary.copulas._numerics import in_blocks, log_sum
from covary.measures.matrix import measure_pairs
from covary.measures.ranks import POBS_TIES, rank_values


@dataclass(frozen=True)
class Step:
    """How the row with rank r among n is spread along one axis: here, not at all."""

    n: int

    def cdf(self, u: np.ndarray, r: np.ndarray) -> np.ndarray:
        return (r / (self.n + 1) <= u).astype(float)

    def logpdf(self, u: np.ndarray, r: np.ndarray) -> np.ndarray:
        raise ValueError(
            "the empirical copula has no density or conditional distributions unless it is made "
            'with smoothing="beta" or "checkerboard"'
        )

    def draw(self, rng: np.random.Generator, r: np.ndarray) -> np.ndarray:
        return r / (self.n + 1)


class Beta(Step):
    def cdf(self, u: np.ndarray, r: np.ndarray) -> np.ndarray:
        """A binomial tail, which by Hoeffding's bound rounds to 1 or 0 far from its mean."""
        u, r = np.broadcast_arrays(u, r)
        excess = r - self.n * u
        near = (excess > -1 - (19 * self.n) ** 0.5) & (excess < 1 + (373 * self.n) ** 0.5)
        chances = (excess < 0).astype(float)
        chances[near] = special.betainc(r[near], self.n + 1 - r[near], u[near])
        return chances

    def logpdf(self, u: np.ndarray, r: np.ndarray) -> np.ndarray:
        return (r - 1) * np.log(u) + (self.n - r) * np.log1p(-u) - special.betaln(r, self.n + 1 - r)

    def draw(self, rng: np.random.Generator, r: np.ndarray) -> np.ndarray:
        return rng.beta(r, self.n + 1 - r)


class Checkerboard(Step):
    def cdf(self, u: np.ndarray, r: np.ndarray) -> np.ndarray:
        shares = self.n * u - (r - 1)
        return np.clip(shares, 0, 1, out=shares)

    def logpdf(self, u: np.ndarray, r: np.ndarray) -> np.ndarray:
        return np.log(self.n * ((r - 1 < self.n * u) & (self.n * u <= r)))

    def draw(self, rng: np.random.Generator, r: np.ndarray) -> np.ndarray:
        return (r - rng.random(r.shape)) / self.n


_KERNELS = {"none": Step, "beta": Beta, "checkerboard": Checkerboard}


class EmpiricalCopula(Copula):
    """The dependence in a table, with no model.

    Its tau and rho are the sample's, and its tail dependence is read off the most extreme √n rows.

    Args:
        data: The table, on any scale.
        smoothing: "none" is the distribution of the pseudo-observations. "beta" and "checkerboard"
            are true copulas, with densities and conditional distributions.
        ties: As for `covary.pobs`. By default "average" without smoothing; with it "random",
            which keeps the margins uniform.
        random_state: Seeds ``ties="random"``.

    Attributes:
        ranks: The table's ranks.
    """

    smoothing: str
    ranks: np.ndarray
    title = "Empirical"

    def __init__(
        self,
        data: Any,
        smoothing: str = "none",
        *,
        ties: str | None = None,
        random_state: RandomState = 0,
    ) -> None:
        values, names = read_data(data, least_rows=1)
        super().__init__(values.shape[1], names)
        self.smoothing = _checks.choice("smoothing", smoothing, _KERNELS)
        ties = ties or ("average" if smoothing == "none" else "random")
        _checks.choice("ties", ties, POBS_TIES)
        self.ranks = rank_values(values, ties, False, random_state, 1)

    def _check_saved(self) -> None:
        super()._check_saved()
        _checks.choice("smoothing", self.smoothing, _KERNELS)
        count = max(1, len(self.ranks))
        expect.numbers("ranks", self.ranks, (count, self.dim), 1, count)

    @property
    def _kernel(self) -> Step:
        return _KERNELS[self.smoothing](len(self.ranks))

    def _cells(self, function: Callable[..., np.ndarray], u: np.ndarray) -> np.ndarray:
        """A kernel's function for each (column, data row, point)."""
        return function(u.T[:, None, :], self.ranks.T[: u.shape[1], :, None])

    def _by_block(self, function: Callable[[np.ndarray], np.ndarray], u: np.ndarray) -> np.ndarray:
        return in_blocks(function, u, max(1, self.ranks.size // 16))

    def _logpdf(self, u: np.ndarray) -> np.ndarray:
        total = self._by_block(lambda v: log_sum(self._cells(self._kernel.logpdf, v).sum(0)), u)
        return total - np.log(len(self.ranks))

    def _cdf(self, u: np.ndarray) -> np.ndarray:
        if self.smoothing == "none":
            return count_below(self.ranks / (len(self.ranks) + 1), u) / len(self.ranks)
        return self._by_block(lambda v: self._cells(self._kernel.cdf, v).prod(0).mean(0), u)

    def _closed_cdf(self, u: np.ndarray) -> np.ndarray:
        return self._cdf(u)

    def _flipped_cdf(self, u: np.ndarray, flip: list[bool], rough: bool) -> np.ndarray:
        ranks = np.where(flip, len(self.ranks) + 1 - self.ranks, self.ranks)
        return self._changed(ranks=ranks)._cdf(u)

    def _weights(self, known: np.ndarray) -> np.ndarray:
        """Each data row's chance of being the source of each point; even, if none can be."""
        logs = np.maximum(self._cells(self._kernel.logpdf, known).sum(axis=0), -1e300)
        return special.softmax(logs, axis=0)

    def _rosenblatt(self, u: np.ndarray) -> np.ndarray:
        def block(v: np.ndarray) -> np.ndarray:
            chances = self._cells(self._kernel.cdf, v)
            rest = [(self._weights(v[:, :j]) * chances[j]).sum(0) for j in range(1, self.dim)]
            return np.column_stack([v[:, 0], *rest])

        return self._by_block(block, u)

    def _extend(self, known: np.ndarray, w: np.ndarray) -> np.ndarray:
        def block(v: np.ndarray) -> np.ndarray:
            for j in range(known.shape[1], self.dim):
                v[:, j] = self._quantile(self._weights(v[:, :j]), self.ranks[:, j], v[:, j])
            return v

        return self._by_block(block, np.hstack([known, w]))

    def _quantile(self, weights: np.ndarray, ranks: np.ndarray, w: np.ndarray) -> np.ndarray:
        def miss(u: np.ndarray, point: np.ndarray) -> np.ndarray:
            mixed = weights[:, point.astype(int)] * self._kernel.cdf(u, ranks[:, None])
            return np.where(u < 1, mixed.sum(axis=0), 1) - w[point.astype(int)]

        points = np.arange(len(w), dtype=float)
        return elementwise.find_root(miss, (0, 1), args=(points,), tolerances={"xrtol": 1e-12}).x

    def _sample(self, rng: np.random.Generator, n: int) -> np.ndarray:
        return self._kernel.draw(rng, self.ranks[rng.integers(len(self.ranks), size=n)])

    def _reordered(self, order: list[int]) -> Copula:
        return self._changed(dim=len(order), names=None, ranks=self.ranks[:, order])

    def _tau(self) -> Any:
        return measure_pairs(np.asfortranarray(self.ranks), "kendall")[0]

    def _rho(self) -> Any:
        return measure_pairs(np.asfortranarray(self.ranks), "spearman")[0]

    def _tails(self) -> tuple[Any, Any, Any]:
        n = len(self.ranks)
        count = int(np.sqrt(n))
        low, high = (self.ranks <= count).astype(float), (self.ranks > n - count).astype(float)
        return low.T @ low / count, high.T @ high / count, high.T @ low / count
