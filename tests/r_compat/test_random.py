"""R's stream, against the draws that r_compat/record/random.R records, and against live R."""

import copy
import functools
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary.r_compat import MASS, Call, base, crosscheck, mvtnorm
from covary.r_compat._stream import next_seed, stream
from numpy.testing import assert_allclose, assert_array_equal

CASES = json.loads((Path(__file__).parent / "recorded" / "random.json").read_text())
FUNCTIONS = {
    name: getattr(owner, name) for owner in (base, MASS, mvtnorm) for name in owner.__all__
}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['call']} {c['kind']}")


def covariance(p):
    steps = np.arange(1, p + 1)
    return 0.6 ** np.abs(steps[:, None] - steps) * np.outer(steps, steps)


def evaluate(call, functions=FUNCTIONS):
    words = {"TRUE": True, "FALSE": False, "Inf": np.inf, "NA": np.nan, "c": lambda *x: list(x)}
    helpers = {"weights": lambda n, k: np.arange(1, n + 1) * 37 % k, "covariance": covariance}
    return eval(call, words | helpers | functions)


@pytest.fixture(autouse=True)
def seeded():
    base.set_seed(1)
    yield
    base.RNGkind(sample_kind="default")


@each_case
def test_the_numbers_are_those_recorded_from_r(case):
    base.set_seed(2024, sample_kind=case["kind"])
    value = np.asarray(evaluate(case["call"]), float)
    flat = value.ravel(order="F")
    assert list(value.shape) == case["shape"]
    assert_allclose(flat[:8], np.array(case["first"], float), rtol=1e-12)
    terms = np.nan_to_num(flat) * np.sqrt(np.arange(1, len(flat) + 1))
    assert abs(terms.sum() - case["digest"]) <= 1e-13 * np.abs(terms).sum()
    assert base.runif(1)[0] == case["after"]


@pytest.mark.r
@each_case
def test_the_numbers_are_live_rs_from_another_seed(case):
    base.set_seed(-77, sample_kind=case["kind"])
    lazy = {name: functools.partial(Call, function) for name, function in FUNCTIONS.items()}
    call = evaluate(case["call"].replace("(20000,", "(200000,"), lazy)
    crosscheck(call.function, *call.args, **call.kwargs).verify()


@pytest.mark.r
@pytest.mark.parametrize(
    "call",
    [
        "rbinom(n,500,p)",
        "rbinom(n,m,p)",
        "rbinom(n,1,p)",
        "rpois(n,p)",
        "rpois(n,30*p)",
        "rpois(n,m)",
        "rgamma(n,p)",
        "rgamma(n,3*p)",
        "rchisq(n,30*p)",
        "rt(n,30*p)",
        "rbeta(n,p,2)",
        "rbeta(n,30*p,m)",
        "rnorm(n,m,p)",
        "rchisq(n,5*p,30*p[::-1])",
    ],
)
def test_vectors_of_parameters_give_live_rs_numbers(call):
    rng = np.random.default_rng(0)
    data = {"n": 300_000, "p": rng.uniform(0.01, 1, 9973), "m": rng.integers(1, 5000, 1009)}
    lazy = {name: functools.partial(Call, function) for name, function in FUNCTIONS.items()}
    call = evaluate(call, lazy | data)
    crosscheck(call.function, *call.args, **call.kwargs).verify()


@pytest.mark.r
@pytest.mark.parametrize("df", [0, 0.3, 1, 2, 5, 300])
@pytest.mark.parametrize("ncp", [0, 0.01, 2, 19.99, 20, 700])
def test_noncentral_chi_squares_are_live_rs(df, ncp):
    crosscheck(base.rchisq, 100_000, df, ncp).verify()


@pytest.mark.r
@pytest.mark.parametrize("p", [99, 100])
def test_wide_normals_and_densities_are_live_rs(p):
    sigma = covariance(p) / np.outer(*[np.arange(1, p + 1)] * 2)
    crosscheck(mvtnorm.rmvnorm, 7, np.arange(p), sigma).verify()
    crosscheck(mvtnorm.dmvt, mvtnorm.rmvt(7, sigma, 4), np.zeros(p), sigma, 4).verify()


@pytest.mark.r
@pytest.mark.parametrize("n", [5, 1000])
def test_one_weighted_item_is_live_rs(n):
    for _ in range(5):
        crosscheck(base.sample, n, 1, False, np.sqrt(np.arange(1, n + 1))).verify()


@pytest.mark.parametrize("law", [base.rpois, base.rchisq])
def test_a_vector_of_parameters_may_lie_in_memory_in_any_way(law):
    plain = np.arange(1.0, 41)
    unaligned = np.frombuffer(b"\0" + plain.tobytes(), offset=1)
    expected = law(40, plain)
    for given in (unaligned, plain.repeat(2)[::2], plain.astype(">f8"), plain.astype(int)):
        base.set_seed(1)
        assert_array_equal(law(40, given), expected)


@pytest.mark.r
@pytest.mark.parametrize("empirical", [False, True])
@pytest.mark.parametrize("n", [6, 9, 10, 500])
def test_mvrnorm_is_live_rs(n, empirical):
    crosscheck(MASS.mvrnorm, n, np.arange(5), covariance(5), empirical=empirical).verify()


@pytest.mark.r
def test_tables_stand_for_matrices_in_live_r():
    frame = pd.DataFrame(mvtnorm.rmvt(20, covariance(3), 5), columns=list("abc"))
    crosscheck(mvtnorm.rmvnorm, 5, frame.mean(), frame.cov()).verify()
    crosscheck(mvtnorm.rmvt, 5, frame.cov(), 3, frame.mean(), "Ksh", rnorm=base.rnorm).verify()
    crosscheck(mvtnorm.dmvt, pl.DataFrame(frame.to_numpy()), frame.mean(), frame.cov()).verify()
    crosscheck(MASS.mvrnorm, 1, frame.mean(), frame.cov()).verify()
    crosscheck(base.rWishart, 2, 4, frame.cov()).verify()
    crosscheck(base.scale, frame.mask(frame > 2)).verify()


def test_mvrnorm_turns_rs_normals_by_the_eigenvectors_up_to_sign():
    draws = MASS.mvrnorm(7, [1, 2, 3], covariance(3))
    base.set_seed(1)
    values, vectors = np.linalg.eigh(covariance(3))
    normals = ((draws - [1, 2, 3]) @ vectors / np.sqrt(values))[:, ::-1]
    assert_allclose(np.abs(normals), np.abs(base.rnorm(21).reshape(3, 7).T))


def test_empirical_draws_have_the_given_moments_and_names():
    draws = MASS.mvrnorm(8, pd.Series({"a": 1, "b": 2, "c": 3}), covariance(3), emp=True)
    assert draws.mean().to_dict() == pytest.approx({"a": 1, "b": 2, "c": 3})
    assert_allclose(draws.cov(), covariance(3))


@pytest.mark.parametrize("method", ["eigen", "svd", "chol"])
def test_a_singular_covariance_gives_draws_on_its_line(method):
    draws = mvtnorm.rmvnorm(9, sigma=[[1, 2, 1], [2, 4, 2], [1, 2, 1]], method=method)
    assert_allclose(draws[:, 1:], draws[:, :1] * [2, 1], atol=1e-6)


def test_a_huge_binomial_has_the_right_variance():
    n = 100_000
    assert base.rbinom(n, 2e9, 0.5).var() / 5e8 == pytest.approx(1, abs=4 * np.sqrt(2 / n))


@pytest.mark.parametrize(
    "make", [list, tuple, np.array, pd.Series, pd.Index, pd.Categorical, pl.Series]
)
def test_any_vector_is_sampled_alike(make):
    assert list(base.sample(make(list("abcdefghij")))) == list("idgabecjfh")


def test_a_vector_of_one_number_is_not_a_range():
    assert_array_equal(base.sample([7]), [7])


def test_a_range_is_sampled_without_being_built():
    assert_array_equal(base.sample(range(1, 11), 3), [9, 4, 7])
    assert (base.sample(range(0, 10**15, 5), 9) % 5 == 0).all()
    assert sorted(base.sample(pd.DataFrame({"a": [1], "b": [2]})).columns) == ["a", "b"]


def test_set_seed_governs_other_seeds_and_keeps_the_rule():
    first = [next_seed(), next_seed()]
    base.set_seed(1)
    assert [next_seed(), next_seed()] == first
    assert base.RNGkind(sample_kind="Round")[2] == "Rejection"
    base.set_seed(1)
    assert_array_equal(base.sample(10, 3), [3, 4, 5])


def test_a_copy_of_the_stream_carries_on_alike():
    base.rnorm(5)
    copies, out = [copy.copy(stream()), pickle.loads(pickle.dumps(stream()))], np.empty(700)
    expected = base.runif(700)
    for one in copies:
        one.fill("unif", 0.0, 1.0, out)
        assert_array_equal(out, expected)


def test_threads_share_out_the_stream_without_loss():
    with ThreadPoolExecutor(4) as pool:
        drawn = np.concatenate(list(pool.map(base.runif, [10, 50_000] * 4)))
    base.set_seed(1)
    assert_array_equal(np.sort(drawn), np.sort(base.runif(len(drawn))))


def test_a_long_draw_keeps_recycling_in_step():
    assert_array_equal(base.rnorm(600_000, [1, 2, 3], 0), np.tile([1, 2, 3], 200_000))


def test_scale_keeps_names_missing_values_and_its_attributes():
    frame = pd.DataFrame(
        {"a": pd.array([1, None, 3, 5], "Int64"), "b": [2.0, 4, 4, 6]}, list("wxyz")
    )
    scaled = base.scale(frame)
    pd.testing.assert_frame_equal(scaled, ((frame - frame.mean()) / frame.std()).astype(float))
    assert scaled.attrs["scaled:center"] == base.scale(frame.to_numpy(float)).attrs["scaled:center"]
    assert base.scale([1, 3, 5]).attrs == {"scaled:center": [3], "scaled:scale": [2]}
    with pytest.warns(UserWarning, match="column 'c' of x is divided by 0"):
        base.scale(frame.assign(c=1))


def test_rank_keeps_labels_and_follows_a_factors_levels():
    values = pd.Series(pd.Categorical(["b", "c", "a"], ["c", "b", "a"]), list("xyz"))
    assert base.rank(values).to_dict() == {"x": 2, "y": 1, "z": 3}
    assert base.rank([]).shape == (0,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("rnorm(-1)", "n must lie"),
        ("rnorm('3')", "n must be a number"),
        ("rnorm(3, c(0, NA))", "mean must be finite"),
        ("rnorm(3, sd=-1)", "sd must be"),
        ("rnorm(3, c())", "mean has no values"),
        ("rnorm(3, std=1)", "did you mean 'sd'"),
        ("runif(3, 2, 1)", "min and max"),
        ("rexp(3, 0)", "rate must be"),
        ("rgamma(3, -1)", "shape must be"),
        ("rgamma(3, 1, 0)", "rate must be"),
        ("rgamma(3, 1, 1, 2)", "not both"),
        ("rchisq(3, NA)", "df must be"),
        ("rt(3, 0)", "df must be"),
        ("rbeta(3, 1, -1)", "shape2 must be"),
        ("rbinom(3, 1.5, 0.5)", "size must be"),
        ("rbinom(3, 1, 1.5)", "prob must"),
        ("rpois(3, Inf)", "lambda must"),
        ("rWishart(1, 2, covariance(3))", "df must be at least"),
        ("sample(3, 4)", "only 3 to sample"),
        ("sample(0, 1, TRUE)", "nothing to sample"),
        ("sample(3, prob=c(1, 2))", "prob has 2 values"),
        ("sample(3, prob=c(1, 0, 1))", "2 positive values"),
        ("sample(3, 1, prob=c(1, -1, 1))", "prob must be"),
        ("set_seed(1, 'Wichmann-Hill')", "kind must be"),
        ("set_seed(2**31)", "seed must"),
        ("mvrnorm(3, c(0, 0), [[1, 0], [0.5, 1]])", "Sigma must be a symmetric"),
        ("mvrnorm(2, c(0, 0), covariance(2), empirical=TRUE)", "n must exceed"),
        ("mvrnorm(2, 0, covariance(2))", "mu has 1 values"),
        ("rmvnorm(3, sigma=[[1, 2], [2, 1]])", "sigma must be positive semi-definite"),
        ("dmvnorm(c(0, 0), sigma=[[1, 1], [1, 1]])", "sigma must be positive definite"),
        ("dmvt(c(0, 0), sigma=covariance(3))", "x has 2 columns"),
        ("rank(c(1, 2), 'drop')", "na_last must be"),
    ],
)
def test_bad_input_is_named_and_leaves_the_stream_alone(call, message):
    before = stream().__getstate__()
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(call)
    assert stream().__getstate__() == before


@pytest.mark.parametrize(
    "call", ["rnorm(1e13)", "sample(1e13)", "rWishart(1e9, 99, covariance(99))"]
)
def test_a_draw_too_large_for_memory_is_refused(call):
    with pytest.raises(MemoryError, match="GB"):
        evaluate(call)
