import numpy as np
from covary._run import Job

def cross_products(
    job: Job,
    columns: np.ndarray,
    noise: np.ndarray,
    partials: np.ndarray,
    variances: np.ndarray,
    noise_scales: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]: ...
def predict(
    job: Job, columns: np.ndarray, noise: np.ndarray, partials: list[float], variance: float
) -> tuple[np.ndarray, np.ndarray]: ...
def colour(job: Job, paths: np.ndarray, partials: list[float], variance: float) -> None: ...
def coefficients(partials: np.ndarray) -> np.ndarray: ...
def partials(acf: list[float]) -> np.ndarray: ...
