from collections.abc import Sequence

import numpy as np
from covary._run import Job
from covary.selection.surrogate import Limits

class Columns:
    def __new__(cls, job: Job, x: np.ndarray, n_levels: Sequence[int]) -> Columns: ...
    def shuffles(self, column: int, units: np.ndarray, count: int, seed: int) -> Columns: ...

class Trees:
    def __new__(cls, parts: Sequence[Columns], fit: np.ndarray, limits: Limits) -> Trees: ...
    def in_sample(self, job: Job, subsets: Sequence[Sequence[int]]) -> np.ndarray: ...
    def held_out(
        self,
        job: Job,
        subsets: Sequence[Sequence[int]],
        units: np.ndarray,
        n_repeats: int,
        seed: int,
    ) -> np.ndarray: ...
    def outline(self, job: Job) -> tuple[list[tuple[int, int, float]], np.ndarray]: ...
