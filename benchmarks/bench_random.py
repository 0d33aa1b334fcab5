"""R's random stream and the multivariate laws, beside R. Both sides give the same numbers."""

from collections.abc import Iterator

import numpy as np
from covary.r_compat import MASS, base, mvtnorm
from harness import Row, Timing, measure
from r_peer import RPeer

LAWS = {
    "runif": [()],
    "rnorm": [()],
    "rexp": [()],
    "rgamma": [(0.4,), (1.5,), (20,)],
    "rchisq": [(5,)],
    "rt": [(4,)],
    "rbeta": [(2, 5), (0.5, 0.7)],
    "rbinom": [(1, 0.3), (40, 0.4), (1000, 0.3)],
    "rpois": [(3,), (50,)],
}


def _row(peer: RPeer, work: str, code: str, function, *args, repeats: int = 1) -> Row:
    """Brief calls are timed in a loop, so that neither side's clock nor the bridge shows."""
    ours = measure(lambda: [function(*args) for _ in range(repeats)], budget=0.1)
    theirs = peer.measure(f"for (i in 1:{repeats}) {code}", budget=0.2)
    return Row(work, Timing(ours.seconds / repeats), {"R": Timing(theirs.seconds / repeats)})


def _laws(peer: RPeer, n: int, repeats: int) -> Iterator[Row]:
    for name, settings in LAWS.items():
        for setting in settings:
            code = f"{name}({', '.join(map(str, (n, *setting)))})"
            yield _row(peer, code, code, getattr(base, name), n, *setting, repeats=repeats)


def _samples(peer: RPeer, weights: np.ndarray) -> Iterator[Row]:
    for code, args, repeats in [
        ("sample(100)", (100,), 200),
        ("sample(1000000)", (10**6,), 1),
        ("sample(50000, 40000)", (50_000, 40_000), 1),
        ("sample(1000, 1000000, TRUE)", (1000, 10**6, True), 1),
        ("sample(5, 1000000, TRUE, w[1:5])", (5, 10**6, True, weights[:5]), 1),
        ("sample(10000, 1000000, TRUE, w)", (10_000, 10**6, True, weights), 1),
        ("sample(10000, 5000, FALSE, w)", (10_000, 5000, False, weights), 1),
    ]:
        yield _row(peer, code, code, base.sample, *args, repeats=repeats)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    n, mu, S = 100_000, np.arange(5.0), np.cov(rng.normal(size=(5, 20)))
    x, w, p = rng.normal(size=(n, 5)), rng.random(10_000), rng.uniform(0.01, 1, n)
    peer = RPeer("MASS", "mvtnorm", mu=mu, S=S, x=x, w=w, p=p, q=30 * p)
    yield from _laws(peer, 1_000_000, 1)
    yield from _laws(peer, 100, 200)
    yield from _samples(peer, w)
    for code, function, *args in [
        ("rnorm(1e5, p)", base.rnorm, n, p),
        ("rbinom(1e5, 1, p)", base.rbinom, n, 1, p),
        ("rpois(1e5, p)", base.rpois, n, p),
        ("rpois(1e5, q)", base.rpois, n, 30 * p),
        ("rbinom(1e5, 500, p)", base.rbinom, n, 500, p),
        ("rgamma(1e5, p)", base.rgamma, n, p),
        ("rgamma(1e5, q)", base.rgamma, n, 30 * p),
        ("rbeta(1e5, p, 2)", base.rbeta, n, p, 2),
        ("rWishart(1e4, 7, S)", base.rWishart, 10_000, 7, S),
        ("mvrnorm(1e5, mu, S)", MASS.mvrnorm, n, mu, S),
        ("rmvnorm(1e5, mu, S)", mvtnorm.rmvnorm, n, mu, S),
        ("rmvt(1e5, S, 4)", mvtnorm.rmvt, n, S, 4),
        ("dmvnorm(x, mu, S)", mvtnorm.dmvnorm, x, mu, S),
        ("dmvt(x, mu, S, 4)", mvtnorm.dmvt, x, mu, S, 4),
        ("scale(x)", base.scale, x),
        ("rank(p)", base.rank, p),
    ]:
        yield _row(peer, code if "1e" in code else f"{code}, 100,000 rows", code, function, *args)
