"""What a fit's traces must hold, so that a damaged file is refused as it is loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from covary._saving import expect
from covary.sampler import Trace


@dataclass(frozen=True)
class Layout:
    """What predictions need of one part.

    Attributes:
        dim: The values in each leaf of its forest, or 0 if it has no forest.
        values: The shape of one draw of each other unknown. One with two axes is a covariance.
        parts: The same for the parts within it.
    """

    dim: int = 0
    values: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    parts: Sequence["Layout"] = ()

    def check(self, name: str, trace: Trace, n_draws: int, n_columns: int) -> None:
        forest, unsuited = trace.forest, f"the part {name!r} does not suit the model"
        found = forest and (forest.dim, forest.n_columns)
        expect.that(found == ((self.dim, n_columns) if self.dim else None), unsuited)
        expect.that(len(trace.parts) == len(self.parts), unsuited)
        expect.that(trace.values.keys() >= self.values.keys(), unsuited)
        expect.that(
            forest is None or forest.n_draws == n_draws,
            f"the trees of {name!r} do not hold n_chains_ times n_draws_ draws",
        )
        for key, draws in trace.values.items():
            shape = self.values.get(key, draws.shape[1:])
            check = expect.covariances if key in self.values and shape[1:] else expect.numbers
            check(f"the {key} of {name!r}", draws, (n_draws, *shape))
        for layout, part in zip(self.parts, trace.parts, strict=True):
            layout.check(name, part, n_draws, n_columns)
