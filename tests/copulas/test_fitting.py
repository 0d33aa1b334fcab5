"""Estimates, their standard errors, the choice of a family, and the test of fit."""

import itertools
from functools import partial

import covary
import numpy as np
import pandas as pd
import polars as pl
import pytest
from covary import fit_copula, goodness_of_fit, select_copula
from covary.copulas import (
    AliMikhailHaqCopula,
    ClaytonCopula,
    Family,
    FrankCopula,
    GaussianCopula,
    GumbelCopula,
    JoeCopula,
    StudentCopula,
)
from covary.copulas._censored import Batch, pairs_of
from covary.copulas._fitters import Fitter
from covary.copulas._numerics import quiet
from covary.copulas._polychoric import Polychoric
from numpy.testing import assert_allclose
from scipy import stats

pytestmark = pytest.mark.filterwarnings("error")

CASES = [
    (ClaytonCopula(2, 3), Family("clayton")),
    (ClaytonCopula(-0.25), Family("clayton")),
    (GumbelCopula(30, 4), Family("gumbel")),
    (FrankCopula(-6), Family("frank")),
    (JoeCopula(2).rotated(90), Family("joe", rotation=90)),
    (AliMikhailHaqCopula(0.6, 3), Family("amh")),
    (GaussianCopula([0.99, -0.5, -0.45]), Family("gaussian")),
    (GaussianCopula(-0.2, 4), Family("gaussian", "exchangeable")),
    (StudentCopula(-0.6, 4, "ar1", df=3), Family("t", "ar1", df=3)),
    (StudentCopula([0.6, 0.2], structure="toeplitz", df=5), Family("t", "toeplitz")),
    (StudentCopula([0.6, -0.3, 0.2], df=0.7), Family("t")),
]


@pytest.mark.parametrize(("truth", "family"), CASES, ids=repr)
@pytest.mark.parametrize("method", ["mpl", "ml", "itau", "irho"])
def test_estimates_are_near_the_truth(truth, family, method):
    if method == "irho" and family.name == "t":
        family = Family("t", family.structure, truth.df)
    fit = fit_copula(truth.sample(3000, 1), family, method=method)
    assert (np.abs(fit.coef - truth.parameters[fit.coef.index]) < 4.5 * fit.std_error).all()


@pytest.mark.parametrize("family", [family for _, family in CASES[::2] + CASES[7::2]], ids=repr)
def test_no_nearby_parameter_is_more_likely_even_in_a_wrong_family(family):
    truth = StudentCopula([0.7, 0.1, 0.4], df=3) if family.name != "joe" else FrankCopula(-3)
    u = covary.pobs(truth.sample(400, 2))
    fit = fit_copula(u, family)
    assert fit.loglik == pytest.approx(fit.copula.logpdf(u).sum())
    for shift in 1e-4 * np.eye(len(fit.copula.parameters))[: len(fit.coef)]:
        for values in (fit.copula._values + shift, fit.copula._values - shift):
            assert fit.copula._with(values).logpdf(u).sum() < fit.loglik


@pytest.mark.parametrize(
    "truth", [ClaytonCopula(-0.4), ClaytonCopula(-0.8), GaussianCopula(-0.5)], ids=repr
)
def test_clayton_on_negative_dependence_reaches_the_grid_maximum(truth):
    u = covary.pobs(truth.sample(300, 3))
    grid = [ClaytonCopula(theta).logpdf(u).sum() for theta in np.linspace(-0.99, 0.2, 400)]
    assert max(grid) <= fit_copula(u, "clayton", std_errors=None).loglik < np.inf


@pytest.mark.parametrize(
    ("truth", "family", "method", "digits"),
    [
        (GumbelCopula(2, 3), Family("clayton"), "mpl", 9),
        (GumbelCopula(2, 3), Family("gumbel"), "itau", 9),
        (GumbelCopula(2), Family("gumbel"), "itau", 1),
        (FrankCopula(4), Family("frank"), "itau", 9),
        (GumbelCopula(2), Family("gumbel"), "censored", 0),
        (GaussianCopula(0.7, 3, "ar1"), Family("gaussian", "ar1"), "irho", 9),
        (ClaytonCopula(1, 3), Family("gaussian"), "mpl", 9),
        (StudentCopula(0.6, df=2), Family("t", df=2), "mpl", 9),
    ],
    ids=repr,
)
def test_standard_errors_match_the_spread_of_estimates(truth, family, method, digits):
    check_spread(truth, family, method, digits, 500)


def test_standard_errors_under_very_strong_dependence():
    check_spread(GumbelCopula(40), Family("gumbel"), "mpl", 9, 5000)


def check_spread(truth, family, method, digits, n):
    count, samples = 300, [truth.sample(n, seed).round(digits) for seed in range(300)]
    spread = np.std([family._estimate(covary.pobs(u), method)[0]._values[0] for u in samples])
    claimed = [fit_copula(u, family, method=method).std_error.iloc[0] for u in samples[:25]]
    noise = np.hypot(1 / np.sqrt(2 * count), stats.sem(claimed) / spread)
    assert np.mean(claimed) / spread == pytest.approx(1, abs=3.5 * noise)


def tied(truth, seed):
    """A binary column, then one that is zero half of the time, then one of five levels."""
    u = truth.sample(2000, seed)
    return np.column_stack([u[:, 0] > 0.7, np.maximum(u[:, 1], 0.5), np.floor(5 * u[:, 2:])])


@pytest.mark.parametrize(
    ("truth", "family"),
    [
        (GaussianCopula([0.6, -0.3, 0.2]), Family("gaussian")),
        (StudentCopula(0.6, 3, "ar1", df=3), Family("t", "ar1")),
        (ClaytonCopula(2, 3), Family("clayton")),
        (GumbelCopula(2).rotated(90), Family("gumbel", rotation=90)),
    ],
    ids=repr,
)
def test_heavy_ties_do_not_bias_the_default_fit(truth, family):
    fit = fit_copula(tied(truth, 0), family)
    assert fit.method == "censored"
    assert (np.abs(fit.coef - truth.parameters) < 3.5 * fit.std_error).all()


def test_the_censored_fit_of_two_binary_columns_is_the_tetrachoric_correlation():
    data = np.repeat([[0, 0], [1, 1], [0, 1], [1, 0]], [200, 200, 100, 100], axis=0)
    fit = fit_copula(data)
    assert fit.coef.iloc[0] == pytest.approx(0.5, abs=1e-6)
    assert fit.std_error.iloc[0] == pytest.approx(np.pi * np.sqrt(0.75 * 2 / 9 / 600), rel=2e-3)
    assert fit.loglik == pytest.approx(400 * np.log(4 / 3) + 200 * np.log(2 / 3))


def test_selection_under_heavy_ties():
    data = np.floor(4 * ClaytonCopula(2).sample(2000, 0))
    assert select_copula(data, ["t", "gaussian", "clayton", "frank"]).copula.title == "Clayton"


def test_selection_leaves_out_a_family_that_cannot_be_fitted():
    with pytest.warns(UserWarning, match="'gaussian' cannot be fitted"):
        selection = select_copula(ClaytonCopula(2, 15).sample(12, 0), ["gaussian", "clayton"])
    assert list(selection.fits) == ["Clayton"]


@quiet
def test_exact_derivatives_match_differences():
    copula, fitter = StudentCopula([0.6, -0.3, 0.2], df=3), Family("t")._fitter
    u = copula.sample(200, 0)
    steps = fitter.steps(copula, u)
    plain = Fitter()
    assert_allclose(fitter.scores(copula, u, steps), plain.scores(copula, u, steps), atol=1e-4)
    assert_allclose(fitter.hessian(copula, u, steps), plain.hessian(copula, u, steps), atol=1e-4)


def test_containers_and_margins_do_not_matter(tmp_path):
    u = StudentCopula([0.6, -0.3, 0.2]).sample(200, 0)
    frame = pd.DataFrame(np.exp(9 * u) * 1e-20, columns=["a", "b", "c"])
    fit = fit_copula(frame, "t")
    assert list(fit.coef.index) == ["a ~ b", "a ~ c", "b ~ c", "df"]
    for data in (u, u.tolist(), pl.from_pandas(frame), u[::-1]):
        assert_allclose(fit_copula(data, "t").summary(), fit.summary(), rtol=1e-4)
    fit.save(tmp_path / "fit")
    assert repr(covary.load(tmp_path / "fit")) == repr(fit)
    assert list(fit.copula.sample(2)) == ["a", "b", "c"]


def test_an_estimate_on_the_edge_says_so():
    with pytest.warns(UserWarning, match="edge of its range"):
        fit = fit_copula(GaussianCopula(-0.5).sample(200, 0), "gumbel")
    assert fit.coef["theta"] == 1 and fit.std_error.isna().all()


def test_pairwise_estimates_are_made_valid():
    data = np.random.default_rng(0).normal(size=(8, 12))
    fit = fit_copula(data, "gaussian", method="itau")
    assert np.linalg.eigvalsh(fit.copula.correlation)[0] > 0


U = GaussianCopula(0.5).sample(30, 0)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (U[:, [0, 0]], {}, "'x0' and 'x1' of data are perfectly dependent"),
        ({"a": U[:, 0], "b": -U[:, 0]}, {"family": "frank"}, "perfectly dependent"),
        ({"a": U[:, 0], "b": np.ones(30)}, {}, "'b' of data is constant"),
        ({"a": U[:, 0], "b": np.where(U[:, 1] > 0.5, np.nan, 1)}, {}, "'b' of data is missing"),
        (U[:2], {}, "at least 3 rows"),
        (U[:, 0], {}, "columns"),
        (U.reshape(6, 10), {}, "unstructured|perfectly"),
        (U, {"family": "gumble"}, "did you mean 'gumbel'"),
        (U, {"family": "joe", "df": 3}, "df"),
        (U, {"family": "t", "method": "irho"}, "df"),
        (U * 3, {"method": "ml"}, "between 0 and 1"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(ValueError, match=message):
        fit_copula(data, **options)


@pytest.mark.parametrize(
    "truth", [GumbelCopula(3).rotated(90), FrankCopula(5, 3), StudentCopula(0.5, df=2)], ids=repr
)
def test_selection_finds_the_family(truth):
    selection = select_copula(truth.sample(1500, 0))
    assert selection.table.index[0] == selection.copula.title == truth.title
    assert selection.table["aic"].is_monotonic_increasing
    assert (selection.best.std_error > 0).all()


@pytest.mark.parametrize(
    "options",
    [
        {"statistic": "Sn"},
        {"statistic": "SnB"},
        {"statistic": "SnC", "method": "itau"},
        {"statistic": "Rn", "simulation": "multiplier"},
        {"simulation": "multiplier", "method": "irho"},
    ],
    ids=str,
)
def test_a_wrong_family_is_rejected(options):
    data = GumbelCopula(2).sample(300, 0)
    test = goodness_of_fit(data, "clayton", n_replicates=49, random_state=0, **options)
    assert test.pvalue == 1 / 50


@pytest.mark.parametrize(
    ("digits", "options"),
    [(9, {}), (1, {}), (9, {"simulation": "multiplier"})],
    ids=["bootstrap", "ties", "multiplier"],
)
def test_p_values_are_uniform_under_the_hypothesis(digits, options):
    count, n_replicates = 60, 9
    samples = [ClaytonCopula(1.5).sample(150, seed).round(digits) for seed in range(count)]
    tests = [
        goodness_of_fit(u, "clayton", n_replicates=n_replicates, random_state=seed, **options)
        for seed, u in enumerate(samples)
    ]
    assert np.mean([test.pvalue for test in tests]) == pytest.approx(0.55, abs=3.5 * 0.29 / 60**0.5)


def test_a_given_copula_is_tested_as_it_is():
    data = ClaytonCopula(2).sample(300, 0)
    assert goodness_of_fit(data, ClaytonCopula(0.7), n_replicates=49, random_state=0).pvalue == 0.02


def test_workers_do_not_change_the_replicates():
    import joblib

    def run(n_jobs):
        return goodness_of_fit(
            FrankCopula(3).sample(500, 0), "frank", n_replicates=50, random_state=1, n_jobs=n_jobs
        )

    with joblib.parallel_config("threading"):
        assert np.array_equal(run(1).replicates, run(2).replicates)


def test_plots_are_labelled():
    from matplotlib.figure import Figure

    test = goodness_of_fit(U, n_replicates=20, random_state=0)
    for result in (
        test,
        fit_copula(U),
        select_copula(U, ["frank", "joe"]),
        covary.fit_joint(U, "joe"),
    ):
        assert result.plot(Figure().add_subplot()).get_xlabel()


@pytest.mark.parametrize("df", [0.5, 3.5, np.inf])
def test_pairs_in_a_batch_have_the_likelihoods_that_they_have_alone(df):
    x = covary.StudentCopula(0.5, 4).sample(300, 0)
    x[:, :2], x[:, 2] = np.floor(x[:, :2] * [3, 6]), x[:, 2].clip(0.3)
    pairs, angles = pairs_of(covary.pobs(x)), np.linspace(-0.5, 1.2, 6)
    family = covary.GaussianCopula if df == np.inf else partial(covary.StudentCopula, df=df)
    with np.errstate(all="ignore"):
        alone = [
            pair.counts @ pair.log_densities(family(r))
            for pair, r in zip(pairs, np.tanh(angles), strict=True)
        ]
        together = Polychoric(family(0)._law, Batch(pairs)).logliks(angles)
    np.testing.assert_allclose(together, alone, rtol=1e-7)


def test_a_t_copula_on_ties_has_about_the_standard_error_of_a_gaussian_one():
    x = np.floor(covary.StudentCopula(0.5, df=3).sample(2000, 0) * [9, 5])
    errors = [covary.fit_copula(x, family).std_error.iloc[0] for family in ("t", "gaussian")]
    assert errors[0] == pytest.approx(errors[1], rel=0.25)


def test_censored_standard_errors_are_not_rounding_error_at_a_nearly_singular_matrix():
    root = np.linalg.cholesky(covary.GaussianCopula(0.9, 4).correlation)
    u = stats.norm.cdf(root @ np.random.default_rng(1).standard_normal((4, 40))).T
    x = np.floor(u * [2, 5, 2, 9])
    fit, reordered = (covary.fit_copula(table) for table in (x, x[:, [1, 0, 2, 3]]))
    assert np.linalg.eigvalsh(fit.copula.correlation)[0] < 1e-5
    assert fit.std_error.iloc[0] == pytest.approx(reordered.std_error.iloc[0], rel=1e-3)


@pytest.mark.parametrize("df", [None, 4])
@pytest.mark.parametrize("n", [3, 4, 5])
def test_a_correlation_is_the_higher_of_two_peaks(n, df):
    """With so few rows, zero is often a valley, and the search may start right on it."""
    family, grid = "t" if df else "gaussian", np.linspace(-0.98, 0.98, 50)
    members = [covary.StudentCopula(r, df=df) if df else covary.GaussianCopula(r) for r in grid]
    for order in list(itertools.permutations(range(n)))[1:-1]:
        u = covary.pobs(np.column_stack([range(n), order]))
        best = max(member.logpdf(u).sum() for member in members)
        assert fit_copula(u, family, df=df, std_errors=None).loglik >= best - 1e-12


def test_no_fit_is_less_likely_than_independence():
    rng = np.random.default_rng(0)
    tables = [covary.pobs(rng.random((6, 2))) for _ in range(200)]
    tables += [
        np.transpose(
            [
                [0.0506, 0.0367, 0.6701, 0.3942, 0.3801, 0.1883, 0.7441, 0.5909, 0.3513, 0.0755],
                [0.9726, 0.9763, 0.6955, 0.7167, 0.6181, 0.8828, 0.4651, 0.5547, 0.8012, 0.9376],
            ]
        )
    ]
    for u, family in itertools.product(tables, ["clayton", "amh", "frank"]):
        assert fit_copula(u, family, method="ml", std_errors=None).loglik > -1e-9
