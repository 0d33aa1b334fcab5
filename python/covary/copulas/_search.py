"""A search for the maximum of any log-likelihood."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from covary.copulas._numerics import quiet

_IMPOSSIBLE = 1e100


@dataclass(frozen=True)
class Search:
    """A search of any log-likelihood, which may raise ValueError for invalid parameters."""

    loglik: Callable[[np.ndarray], float]
    lower: np.ndarray
    upper: np.ndarray
    max_iterations: int = 1000

    @quiet
    def loss(self, values: np.ndarray) -> float:
        try:
            total = self.loglik(values)
        except ValueError:
            return _IMPOSSIBLE
        return -total if np.isfinite(total) else _IMPOSSIBLE

    def run(self, start: np.ndarray) -> tuple[np.ndarray, bool]:
        """The best parameters found, and whether the search settled there."""
        best = np.clip(start, self.lower, self.upper)
        if (loss := self.loss(best)) == _IMPOSSIBLE:
            raise ValueError(f"start is invalid, or makes the data impossible: {best.tolist()}")
        # The simplex steps around invalid values, at which a line search stalls.
        simplex = "Nelder-Mead", {"maxiter": min(8 * len(best), self.max_iterations)}
        gradient = "L-BFGS-B", {"maxiter": self.max_iterations, "ftol": 1e-13, "eps": 1e-7}
        for _ in range(min(20, self.max_iterations)):
            before = loss
            for method, options in (simplex, gradient):
                found = self._improve(best, method, options)
                best, loss = min((best, loss), found, key=lambda pair: pair[1])
            if before - loss < 1e-6:
                return best, True
        return best, False

    def _improve(self, start: np.ndarray, method: str, options: dict) -> tuple[np.ndarray, float]:
        scale = self._scale(start)
        box = optimize.Bounds((self.lower - start) / scale + 1, (self.upper - start) / scale + 1)

        def loss(z: np.ndarray) -> float:
            return self.loss(start + (z - 1) * scale)

        ones = np.ones(len(start))
        found = optimize.minimize(loss, ones, method=method, bounds=box, options=options)
        return start + (found.x - 1) * scale, found.fun

    def _scale(self, values: np.ndarray) -> np.ndarray:
        """For each parameter, about the change that bends the log-likelihood by one."""
        level, scale = self.loss(values), np.where(values == 0, 0.01, np.abs(values) / 100)
        for k, unit in enumerate(np.eye(len(values))):
            for _ in range(20):
                shift = scale[k] * unit
                bend = abs(self.loss(values + shift) + self.loss(values - shift) - 2 * level)
                if 0.1 < bend < 10:
                    break
                scale[k] *= min(max(max(bend, 1e-100) ** -0.5, 0.2), 30)
        return scale

    def covariance(self, best: np.ndarray) -> np.ndarray:
        """The inverse of the observed information; NaN unless ``best`` is an inner maximum."""
        from statsmodels.tools.numdiff import approx_hess3

        scale = self._scale(best)
        hessian = approx_hess3(0 * best, lambda z: self.loss(best + z * scale), epsilon=0.01)
        if np.abs(hessian).max() > 1e6 or np.linalg.eigvalsh(hessian)[0] <= 0:
            return np.full_like(hessian, np.nan)
        return np.linalg.inv(hessian) * np.outer(scale, scale)
