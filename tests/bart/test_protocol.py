import covary
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

QUICK = {"n_trees": 20, "n_chains": 2, "n_warmup": 60, "n_draws": 20, "thin": 1, "random_state": 0}

# A weight is a precision, so a row of weight 2 is by design not two rows.
NOT_A_FREQUENCY = {"check_sample_weight_equivalence_on_dense_data": "weights are precisions"}


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [covary.BARTRegressor(**QUICK), covary.BARTClassifier(**QUICK)],
    expected_failed_checks=lambda _: NOT_A_FREQUENCY,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
