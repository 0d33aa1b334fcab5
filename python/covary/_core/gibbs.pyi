import numpy as np
from covary._run import Chains, Job

_Spectrum = tuple[np.ndarray, np.ndarray, np.ndarray, float]

def error_variance(
    job: Job, chains: Chains, numbers: list[int], spectrum: _Spectrum, rate: float
) -> list[np.ndarray]: ...
def error_covariance(
    job: Job, chains: Chains, numbers: list[int], spectrum: _Spectrum
) -> list[np.ndarray]: ...
def separate_equations(
    job: Job,
    chains: Chains,
    numbers: list[int],
    equations: tuple[np.ndarray, np.ndarray, list[int], float],
) -> list[np.ndarray]: ...
def logistic(
    job: Job,
    chains: Chains,
    numbers: list[int],
    rows: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    prior: tuple[list[float], list[float]],
) -> list[np.ndarray]: ...
def spike_slab(
    job: Job,
    chains: Chains,
    numbers: list[int],
    data: tuple[np.ndarray, list[float], float],
    prior: tuple[float, float | None],
) -> list[np.ndarray]: ...
def normal_moments(
    job: Job, chains: Chains, numbers: list[int], open: tuple[bool, bool, int], values: np.ndarray
) -> list[tuple[np.ndarray, bool]]: ...
def normal_cells(job: Job, values: np.ndarray, parameters: np.ndarray, seed: int) -> np.ndarray: ...
def copula_cells(
    job: Job,
    chains: Chains,
    numbers: list[int],
    open: tuple[bool, bool, int],
    values: np.ndarray,
    n_ranked: int,
) -> list[tuple[np.ndarray, bool]]: ...
def plane(
    terms: np.ndarray, level: float, centre: np.ndarray, slopes: np.ndarray, heights: np.ndarray
) -> None: ...
