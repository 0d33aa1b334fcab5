"""Copulas and fits as Python objects: edited, copied, and shared among threads."""

import contextlib
import copy
import dataclasses
import pickle
from concurrent.futures import ThreadPoolExecutor

import covary
import numpy as np
import pytest
from covary.copulas import CopulaFit
from numpy.testing import assert_allclose, assert_array_equal

U = covary.pobs(covary.GumbelCopula(2).sample(60, 0))


@pytest.mark.parametrize("points", [U, U[:1], U.tolist()], ids=["many", "one", "list"])
@pytest.mark.parametrize("source", ["view", "strided", "list"])
def test_a_copula_follows_edits_to_its_coefficients(points, source):
    copula, values = covary.GaussianCopula(0.5), np.full(4, 0.3)
    if source == "list":
        copula.coefficients = values = [0.3]
    else:
        copula.coefficients = values[:1] if source == "view" else values[::4]
    for r in 0.3, -0.8, 0.1:
        values[0], fresh = r, covary.GaussianCopula(r)
        assert_array_equal(copula.pdf(points), fresh.pdf(points))
        assert_array_equal(copula.rotated(90).cdf(points), fresh.rotated(90).cdf(points))


@pytest.mark.parametrize("family", ["gaussian", "gumbel"])
def test_estimates_do_not_depend_on_when_they_are_read(family):
    early, late = (covary.fit_copula(U, family, std_errors=None) for _ in range(2))
    if family == "gumbel":
        late.copula.theta = 9.0
    else:
        late.copula.coefficients[0] = 0.0
    assert late.coef.equals(early.coef)


@pytest.mark.parametrize("df", [None, 4])
def test_a_fit_is_made_of_its_fields(df, tmp_path):
    fit = covary.fit_copula(U, "t", df=df, std_errors=None)
    fit.save(tmp_path / "fit")
    built = CopulaFit(fit.copula, fit.method, fit.coef, fit.cov, fit.loglik, fit.n_rows)
    twins = dataclasses.replace(fit), copy.deepcopy(fit), pickle.loads(pickle.dumps(fit))
    for twin in built, covary.load(tmp_path / "fit"), *twins:
        assert vars(twin).keys() == {"copula", "method", "coef", "cov", "loglik", "n_rows"}
        assert twin.coef.equals(fit.coef) and twin.aic == fit.aic


def test_threads_share_a_copula():
    copula = covary.StudentCopula(0.4, df=3.21)
    tables = [np.random.default_rng(seed).random((3000, 2)) for seed in range(8)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(copula.rosenblatt, tables))
    assert_allclose(found, [copula.rosenblatt(table) for table in tables], rtol=1e-12)


@pytest.mark.parametrize("n", [1, 31, 32, 33, 70])
def test_draws_lie_row_by_row_in_memory(n):
    centre, scale = [0, 100, 200], np.eye(3)
    for draws in (
        covary.multivariate_normal(n, centre, scale, random_state=0),
        covary.multivariate_t(n, centre, scale, 30, random_state=0),
    ):
        assert draws.flags.c_contiguous and np.abs(draws - centre).max() < 8
        assert len(np.unique(draws)) == draws.size


def test_seeded_exact_draws_use_the_symmetric_root():
    root = np.array([[0.8, 0.6], [0.6, 0.8]])
    white, mixed = (
        covary.multivariate_normal(9, 0, cov, exact=True, random_state=0)
        for cov in (np.eye(2), root @ root)
    )
    assert_allclose(mixed, white @ root, atol=1e-12)


def test_parameters_share_no_labels():
    first = covary.GumbelCopula(2).parameters
    first.index.name = "mine"
    with contextlib.suppress(ValueError):  # From pandas 3, labels are read-only.
        first.index.values[0] = "edited"
    later = covary.GumbelCopula(3).parameters.index
    assert later.name is None and list(later) == ["theta"]
