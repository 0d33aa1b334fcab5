import pickle

import numpy as np
import pytest
from covary.r_compat import RList, coef, predict
from covary.r_compat._arguments import from_one, match_arg, position, positions, with_defaults
from covary.r_compat._generics import Generic
from covary.r_compat._mirror import mirror


@mirror("package")
def fit(X_train, y_train, X_test=None, n=1, n_trees=2, *, lambda_=3):
    return X_train, y_train, X_test, n, n_trees, lambda_


class Fit(RList):
    @property
    def doubled(self):
        return 2 * self.p_value


def test_arguments_match_by_name_then_beginning_then_position():
    assert fit("X", y="y", n=5) == ("X", "y", None, 5, 2, 3)
    assert fit("y", X_train="X", X="T") == ("X", "y", "T", 1, 2, 3)
    assert fit("X", "y", **{"n.tree": 7, "lambda": 8}) == ("X", "y", None, 1, 7, 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": 1}, "'X' could mean X_train or X_test"),
        ({"ntrees": 1}, "no argument 'ntrees'; did you mean 'n_trees'"),
        ({"n_t": 1, "n_tr": 2}, "two values for 'n_trees'"),
    ],
)
def test_an_argument_that_matches_badly_is_named(arguments, message):
    with pytest.raises(TypeError, match=message):
        fit(1, 2, **arguments)


def test_choices_and_lists_of_settings():
    options = ("itau", "itau.mpl", "mpl")
    picked = [match_arg("method", value, options) for value in ("itau", "m", None, options)]
    assert picked == ["itau", "mpl", "itau", "itau"]
    with pytest.raises(ValueError, match="method must be one of"):
        match_arg("method", "it", options)
    assert with_defaults("params", {"a.b": 2}, {"a_b": 1, "c": 3}) == {"a_b": 2, "c": 3}
    with pytest.raises(ValueError, match="params has no key 'num_tree'; did you mean 'num_trees'"):
        with_defaults("params", {"num_tree": 2}, {"num_trees": 1})


@pytest.mark.parametrize(
    "index", [[1, 3], [1.0, "c"], -2, [True, False, True], range(1, 4, 2), np.array(["a", "c"])]
)
def test_indices_count_from_one(index):
    assert positions("i", index, ["a", "b", "c"]).tolist() == [0, 2]
    assert from_one(["a", "b", "c"])[position("i", 3, 3) + 1] == "c"


@pytest.mark.parametrize("index", [0, 4, 1.5, np.nan, [1, -2], "z", [True], None])
def test_a_bad_index_is_named(index):
    with pytest.raises((TypeError, ValueError), match=r"^columns "):
        positions("columns", index, ["a", "b", "c"])


def test_fields_by_attribute_and_by_key():
    result = pickle.loads(pickle.dumps(Fit({"p.value": 0.5}, values=np.ones((2, 3)), _hidden=1)))
    assert list(result) == ["p_value", "values", "doubled"]
    assert result.p_value == result["p.value"] == result["doubled"] / 2 == 0.5
    assert result.values.shape == (2, 3)
    assert "values: ndarray [2 x 3]" in repr(result)
    with pytest.raises(AttributeError, match="did you mean 'p_value'"):
        _ = result.pvalue
    with pytest.raises(KeyError, match="no field '_hidden'"):
        result["_hidden"]


def test_generics_pick_a_method_by_class():
    tau = Generic("tau", first="copula")
    tau.register(RList)(lambda copula: copula.p_value)
    assert tau(Fit(p_value=1)) == tau(copula=Fit(p_value=1)) == 1
    assert coef(RList(coef=4)) == 4
    with pytest.raises(TypeError, match=r"predict\(\) has no method for a list"):
        predict([])
