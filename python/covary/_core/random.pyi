import numpy as np
from covary._run import Job

State = tuple[list[int], int, bool]

class RStream:
    """R's generator. Each method that draws fills ``out``, and indices count from 1."""

    def __init__(self, seed: int) -> None: ...
    def __getstate__(self) -> State:
        """The 624 words, how many of them are used, and whether indices are by rounding."""
    def __setstate__(self, state: State) -> None: ...
    def restart(self, seed: int, rounding: bool | None = None) -> None: ...
    def fill(self, law: str, first: object, second: object, out: np.ndarray) -> bool:
        """Whether it drew: only if each parameter is a number or a plain vector of some floats.

        ``out`` is int64 for counts, and otherwise float64.
        """
    def sample(self, job: Job, n: int, replace: bool, hashed: bool, out: np.ndarray) -> None: ...
    def sample_weighted(
        self, job: Job, weights: np.ndarray, replace: bool, out: np.ndarray
    ) -> None: ...
    def wishart(self, job: Job, df: float, root: np.ndarray, out: np.ndarray) -> None: ...
