import pickle

import covary
import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.optimize import minimize
from scipy.stats import linregress, multivariate_normal

START = {"level": 0.0, "rate": 0.5}


def growth(x, level, rate):
    return level + np.exp(rate * x)


def observe(n, seed=0, rho=0.8, noise=0.25):
    rng, x = np.random.default_rng(seed), np.linspace(0, 2, n)
    discrepancy = covary.ARProcess(rho, 0.25).simulate(n, random_state=rng)
    return x, growth(x, 1, 1) + discrepancy + np.sqrt(noise) * rng.normal(size=n)


def dense(x, y, level, rate, rho, innovation, noise):
    cov = innovation * toeplitz(rho ** np.arange(len(y))) / (1 - rho**2) + noise * np.eye(len(y))
    seen = ~np.isnan(y)
    return multivariate_normal.logpdf((y - growth(x, level, rate))[seen], cov=cov[seen][:, seen])


@pytest.mark.parametrize("known", ["estimate", 0.0, 0.25, np.linspace(0.1, 0.4, 150)])
def test_the_fit_maximises_the_dense_likelihood(known):
    x, y = observe(150)
    y[[3, 4, 50]] = np.nan
    fit = covary.calibrate_simulator(growth, x, y, START, observation_variance=known)
    free = isinstance(known, str)
    point = np.r_[fit.theta, fit.coef, fit.innovation_variance, [fit.observation_variance] * free]
    noise = () if free else (known,)
    assert fit.loglik == pytest.approx(dense(x, y, *point, *noise), abs=1e-8)
    best = minimize(lambda p: -dense(x, y, *p, *noise), point, method="BFGS")
    assert -best.fun < fit.loglik + 1e-5


def test_intervals_cover_where_independent_errors_do_not():
    runs, hits, ahead = 300, {0: [], 1: []}, []
    for seed in range(runs):
        x, y = observe(151, seed)
        for order in (0, 1):
            fit = covary.calibrate_simulator(growth, x[:-1], y[:-1], START, order=order)
            table = fit.intervals()
            hits[order].append((table["lower"] < 1) & (table["upper"] > 1))
        lower, upper = fit.forecast(x).table.iloc[0, 2:]
        ahead.append(lower < y[-1] < upper)
    error = np.sqrt(0.95 * 0.05 / runs)
    np.testing.assert_allclose([*np.mean(hits[1], 0), np.mean(ahead)], 0.95, atol=2.5 * error)
    assert np.mean(hits[0], 0).max() < 0.7


def test_independent_errors_give_the_intervals_of_least_squares():
    x, y = observe(12)
    fit = covary.calibrate_simulator(lambda x, t: t[0] + t[1] * x, x, y, [0, 0], order=0)
    line = linregress(x, y)
    estimate, se, _, upper = fit.intervals().iloc[1]
    assert (estimate, se, (upper - estimate) / se) == pytest.approx(
        (line.slope, line.stderr, 2.228139), rel=1e-5
    )
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


@pytest.mark.parametrize("order", [0, 1])
def test_variances_that_cannot_be_told_apart_are_summed(order):
    fit = covary.calibrate_simulator(growth, *observe(2000, rho=0), START, order=order)
    assert not fit.identified
    assert fit.discrepancy_variance is fit.observation_variance is None
    assert fit.total_variance == pytest.approx(0.5, rel=0.1)
    assert "cannot be told apart" in repr(fit)
    with pytest.raises(ValueError, match="known observation_variance"):
        fit.predict_interval(of="state")


def test_a_long_series_recovers_every_parameter():
    x, y = observe(100_000)
    fit = covary.calibrate_simulator(growth, x, y, START)
    truth = [1, 1, 0.8, 0.25 / 0.36 + 0.25, 0.25 / 0.36, 0.25]
    assert ((fit.table["estimate"] - truth).abs() < 3.5 * fit.table["se"]).all()
    lower, upper = fit.predict_interval()
    assert np.mean((lower < y) & (y < upper)) == pytest.approx(0.95, abs=0.005)
    assert fit.whiten().std() == pytest.approx(1, abs=1e-3)


def test_bands_nest_and_forecasts_approach_them():
    x, y = observe(300)
    noise = np.linspace(0.2, 0.3, 200)
    fit = covary.calibrate_simulator(growth, x[:200], y[:200], START, observation_variance=noise)
    simulator, state, whole = (
        fit.predict_interval(x, of=of, observation_variance=0.25)[1]
        for of in ("simulator", "state", "observation")
    )
    assert (simulator < state).all() and (state < whole).all()
    forecast = fit.forecast(x, observation_variance=0.25).table
    assert forecast["upper"].iloc[-1] == pytest.approx(whole[-1], rel=1e-3)
    with pytest.raises(ValueError, match="new points need it too"):
        fit.predict_interval(x)
    with pytest.raises(ValueError, match="x must cover the 200 points"):
        fit.forecast(x[50:], observation_variance=0.25)
    plt.close(fit.plot().figure)


@pytest.mark.parametrize(("scale", "shift"), [(1e12, 0), (1e-12, 0), (1, 1e6)])
def test_units_do_not_matter(scale, shift):
    x, y = observe(100)

    def moved(x, level, rate):
        return scale * growth(x, level, rate) + shift

    plain = covary.calibrate_simulator(growth, x, y, START)
    other = covary.calibrate_simulator(moved, x, scale * y + shift, START)
    np.testing.assert_allclose(other.intervals(), plain.intervals(), rtol=1e-3)


@pytest.mark.parametrize("scale", [1e12, 1e-12])
def test_parameters_of_any_size_from_a_start_of_zero(scale):
    x, y = observe(100)
    fits = [
        covary.calibrate_simulator(lambda x, t: t[0] + t[1] * x, x, unit * y, [0, 0])
        for unit in (1, scale)
    ]
    np.testing.assert_allclose(fits[1].intervals() / scale, fits[0].intervals(), rtol=1e-3)


def test_the_simulator_is_never_called_outside_its_bounds():
    def guarded(x, level, rate):
        assert rate <= 0.8
        return growth(x, level, rate)

    with pytest.warns(UserWarning, match="rate is at its bound"):
        fit = covary.calibrate_simulator(
            guarded, *observe(100), START, bounds={"rate": (None, 0.8)}
        )
    assert fit.theta["rate"] == fit.intervals().loc["rate", "upper"] == 0.8


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"simulator": lambda x, level, rate: level + x}, "does not respond to 'rate'"),
        ({"simulator": lambda x, level, rate: (level + rate) * x}, "'level', 'rate' change"),
        ({"simulator": lambda x, level, rate: x[1:]}, "output has 39 rows"),
        ({"simulator": lambda x, level, rate: x * np.nan}, "not finite"),
        ({"bounds": {"rat": (0, 1)}}, "did you mean 'rate'"),
        ({"bounds": {"rate": (1, 2)}}, "outside bounds"),
        ({"observation_variance": -1}, "observation_variance"),
        ({"order": 30}, "needs 65 observed points"),
        ({"y": growth(np.linspace(0, 2, 40), **START)}, "exactly"),
    ],
)
def test_bad_input_is_named(change, message):
    x, y = observe(40)
    with pytest.raises(ValueError, match=message):
        covary.calibrate_simulator(
            **({"simulator": growth, "x": x, "y": y, "start": START} | change)
        )
