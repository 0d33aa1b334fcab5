"""Common slips, which would otherwise give a wrong answer without a word."""

import covary
import numpy as np
import pandas as pd
import pytest
from models import MODELS, data, frame
from numpy.testing import assert_array_equal
from subjects import each_model

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, Y = data(200)
X, Y = frame(X), pd.Series(Y)
SORTED = X.sort_values("c0")
REORDERED = "y has the index of X in another order"


@each_model()
def test_a_table_that_was_sorted_without_its_outcome_gets_a_warning(model):
    y = pd.Series(model.target(Y))
    with pytest.warns(UserWarning, match=REORDERED):
        model.build().fit(SORTED, y, **model.given(X))
    for in_step in y[SORTED.index], y.to_numpy(), y.set_axis(y.index + 1):
        model.build().fit(SORTED, in_step, **model.given(X))


def test_so_it_does_where_a_model_is_judged():
    with pytest.warns(UserWarning, match=REORDERED):
        covary.skill(covary.CurdsAndWheyRegressor(), SORTED, Y, cv=2, n_jobs=1)
    with pytest.warns(UserWarning, match="fit has the index of X"):
        covary.linear_summary(SORTED, Y)


@pytest.mark.parametrize(
    "measure", [covary.xi, covary.kendall, covary.conditional_dependence, covary.foci]
)
def test_so_it_does_where_dependence_is_measured(measure):
    with pytest.warns(UserWarning, match=f"(?i){REORDERED}"):
        measure(SORTED.c0, Y)


@pytest.mark.parametrize("judge", [covary.skill, covary.observation_importance])
def test_data_that_was_sorted_as_a_whole_gets_none_from_the_fits_within(judge):
    y = Y[SORTED.index]
    judge(MODELS["BayesianLogisticRegression"].build(), SORTED, y > 2, n_jobs=1)
    judge(MODELS["BayesianLinearRegression"].build(), SORTED, SORTED[["c1"]].assign(y=y), n_jobs=1)


@pytest.mark.parametrize("pair", [("Oslo", "oslo"), ("Malm\xf6", "Malmo\u0308"), ("Inc", "Inc.")])
def test_a_label_in_two_spellings_gets_a_warning_unless_it_is_a_declared_level(pair):
    table, model = X.assign(town=pair * 100), MODELS["CurdsAndWheyRegressor"]
    with pytest.warns(UserWarning, match="'town' of X holds both"):
        model.fit(table, Y)
    model.fit(table.astype({"town": "category"}), Y)
    model.fit(X.assign(genotype=["AA", "Aa"] * 100), Y)


def test_a_row_that_became_a_vector_is_named_as_one():
    with pytest.raises(ValueError, match="if X is one row, keep it a table"):
        MODELS["CurdsAndWheyRegressor"].fit(X, Y).predict(X.iloc[0])


def test_boosting_does_not_learn_the_rows_by_their_names():
    model, named = MODELS["MultiBoostRegressor"], X.assign(name=[f"p{k}" for k in range(200)])
    with pytest.warns(UserWarning, match="'name' of X .* identifier"):
        fit = model.fit(named, Y)
    assert_array_equal(fit.predict(named), model.fit(X, Y).predict(X))


def test_a_column_from_which_the_treatment_was_made_gets_a_warning():
    table = X.assign(drug=np.array(["none", "old", "new"])[np.arange(200) % 3])
    with pytest.warns(UserWarning, match="'drug' of X has only one treatment"):
        MODELS["BCFRegressor"].fit(table, Y, treatment=table.drug == "new")
    # A threshold on a measurement leaves rows on both sides that are nearly alike.
    MODELS["BCFRegressor"].fit(table, Y, treatment=table.c1 > 100)


MONTHS = pd.date_range("2000", periods=200, freq="MS")


@pytest.mark.parametrize(
    "times", [MONTHS.astype(str), 2000 + np.arange(200) / 12], ids=["text", "years"]
)
def test_a_series_that_runs_backwards_or_skips_gets_a_warning(times):
    series = Y.set_axis(times)
    assert_array_equal(covary.fit_ar(series, 1).coef, covary.fit_ar(Y, 1).coef)
    for spoilt in series.iloc[::-1], series.drop(times[50]):
        with pytest.warns(UserWarning, match="does not rise evenly"):
            covary.fit_ar(spoilt, 1)


def test_python_s_dates_are_times_as_pandas_own_are():
    series = Y.set_axis(MONTHS.date)
    assert covary.fit_ar(series, 1).forecast(1).table.index[0] == pd.Timestamp("2016-09-01")
    with pytest.raises(ValueError, match="do not rise evenly"):
        covary.fit_ar(series[::-1], 1)


TWO = pd.DataFrame({"small": Y, "large": 100 * Y[::-1].to_numpy()})


@each_model(lambda model: not model.classifies and model.kind is not covary.SpikeSlabRegressor)
def test_a_score_matches_the_outcomes_by_name(model):
    fit, given = model.fit(X, TWO), model.given(X)
    assert fit.score(X, TWO[["large", "small"]], **given) == fit.score(X, TWO, **given) > 0.3


def test_conformal_widths_stay_with_their_outcomes():
    conformal = covary.ConformalRegressor(covary.CurdsAndWheyRegressor().fit(X, TWO), prefit=True)
    expected = conformal.fit(X, TWO).predict_interval(X)
    assert_array_equal(conformal.fit(X, TWO[["large", "small"]]).predict_interval(X), expected)


@each_model(lambda model: model.classifies)
def test_classes_are_read_alike_to_fit_and_to_score(model):
    y = np.where(Y > 2, "yes ", "no")
    assert model.build().fit(X, y).score(X, y) > 0.8
    with pytest.warns(UserWarning, match="y holds both 'Yes' and 'yes'"):
        model.build().fit(X, np.where(Y > 2, "yes", "Yes"))


def test_a_group_in_two_spellings_gets_a_warning():
    with pytest.warns(UserWarning, match="groups holds both"):
        MODELS["BARTRegressor"].fit(X, Y, groups=["Oslo", "oslo"] * 100)
