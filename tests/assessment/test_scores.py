import covary
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import norm
from sklearn import metrics


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_scores_equal_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    y, p = rng.integers(n_classes, size=50), rng.dirichlet(np.ones(n_classes), 50)
    assert covary.log_score(y, p) == pytest.approx(metrics.log_loss(y, p))
    assert covary.brier_score(y, p) == pytest.approx(metrics.brier_score_loss(y, p))
    assert covary.decision_score(y, p) == pytest.approx(metrics.zero_one_loss(y, p.argmax(1)))


@pytest.mark.parametrize(
    "y",
    [[1, 0], [True, False], ["yes", "no"], pd.Series([1, 0], dtype="Int64"), pl.Series([1.0, 0.0])],
)
def test_a_vector_is_the_probability_of_the_second_class(y):
    assert covary.brier_score(y, [0.9, 0.3], average=False) == pytest.approx([0.01, 0.09])


def test_labels_whose_columns_are_unclear_need_classes():
    assert covary.brier_score([1, 1], [0.9, 0.9]) == pytest.approx(0.01)
    declared = pd.Categorical(["low", "high"], ["low", "high"], ordered=True)
    for y in (["yes", "yes"], declared):
        with pytest.raises(ValueError, match="classes"):
            covary.brier_score(y, [0.1, 0.9])
    assert covary.brier_score(declared, [0.1, 0.9], classes=["low", "high"]) == pytest.approx(0.01)


def test_decisions_follow_the_threshold_or_the_costs():
    y, p = [0, 0, 1, 1], [0.1, 0.3, 0.15, 0.4]
    costs = {"false_negative": 4}
    assert covary.decision_score(y, p, 0.35, average=False).tolist() == [0, 0, 1, 0]
    assert covary.decision_score(y, p, costs=costs, average=False).tolist() == [0, 1, 4, 0]
    assert covary.decision_score(y, p, 0.5, [[0, 1], [4, 0]]) == 2
    with pytest.raises(ValueError, match="did you mean 'false_negative'"):
        covary.Decision(costs={"false_negatives": 4})


@pytest.mark.parametrize("shift", [0, 1e9])
def test_crps_equals_the_normal_formula(shift):
    y = np.array([-2.0, 0.0, 0.7])
    draws = np.tile(norm.ppf((np.arange(4000) + 0.5) / 4000)[:, None], 3).reshape(4, 1000, 3)
    exact = y * (2 * norm.cdf(y) - 1) + 2 * norm.pdf(y) - 1 / np.sqrt(np.pi)
    assert covary.crps(y + shift, draws + shift, average=False) == pytest.approx(exact, abs=1e-5)


def test_joint_scores_equal_their_definitions():
    rng = np.random.default_rng(1)
    y, draws = rng.normal(size=(5, 3)), rng.normal(size=(40, 5, 3))
    apart = np.linalg.norm(draws[:, None] - draws, axis=-1).mean((0, 1))
    energy = np.linalg.norm(draws - y, axis=-1).mean(0) - apart / 2
    assert covary.energy_score(y, draws, average=False) == pytest.approx(energy)
    assert covary.energy_score(y[:, 0], draws[..., 0]) == pytest.approx(
        covary.crps(y[:, 0], draws[..., 0])
    )
    seen, drawn = (np.abs(v[..., None] - v[..., None, :]) ** 0.5 for v in (y, draws))
    variogram = ((seen - drawn.mean(0)) ** 2).sum((1, 2))
    assert covary.variogram_score(y, draws, average=False) == pytest.approx(variogram)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: covary.brier_score([0, 1], [0.5, 1.2]), "probability must lie"),
        (lambda: covary.brier_score([0, 1], [0.5]), "probability has 1 rows"),
        (lambda: covary.log_score([0, np.nan], [0.5, 0.5]), "y contains NaN"),
        (lambda: covary.crps([0.0, 1.0], np.zeros((2, 9))), "draws must have y's shape"),
        (lambda: covary.crps([0.0], [[np.nan]]), "draws contains NaN"),
        (lambda: covary.variogram_score([0.0], [[1.0]]), "two outcomes"),
        (lambda: covary.Decision(1.5), "threshold"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
