import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from covary._input import read_table
from covary._run import Job
from covary.r_compat import from_r, nonlinvarsel, plot, to_r
from covary.r_compat._bridge import session
from covary.selection.surrogate import InSample, Limits, Predictors


def test_fields_read_as_in_r(friedman, capsys):
    X, fit = friedman(1000, 7)
    result = nonlinvarsel.vsf(pd.DataFrame(X, columns=list("abcdefg")), fit, pMax=3)
    assert capsys.readouterr().out == "".join(f"in vsf, on iteration:  {i} \n" for i in (1, 2, 3))
    names = list(result.xnames[result.vrank.varorder[: len(result.R2)]])
    assert names[0] == "d" and sorted(names) == ["a", "b", "d"]
    assert sorted(result["vrank"]["varorder"]) == list(range(1, 8))
    assert list(nonlinvarsel.print(result).sort_values().index[:3]) == names
    assert [label.get_text() for label in plot(result).get_yticklabels()] == names
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


def test_the_three_searches_agree_on_a_clear_case(friedman):
    X, fit = friedman(1500, 6)
    forward, backward = nonlinvarsel.vsf(X, fit), nonlinvarsel.vsb(X, fit)
    every = nonlinvarsel.vsa(X=X, fhat=fit)
    assert (np.maximum(forward.R2, backward.R2) <= every.R2).all()
    for result in (forward, backward, every):
        assert len(result.R2) == 6 and result.xnames[result.vrank.varorder[-1]] == "x6"
        assert result.R2[4] == every.R2[4]


def test_bad_input_is_named(friedman):
    X, fit = friedman(50, 30)
    with pytest.raises(ValueError, match="pMax to at most 4"):
        nonlinvarsel.vsa(X, fit)
    with pytest.raises(ValueError, match="fhat is constant"):
        nonlinvarsel.vsf(X, np.ones(50))
    with pytest.raises(TypeError, match="did you mean 'pMax'"):
        nonlinvarsel.vsf(X, fit, pmax=2)


RPART = """function(X, y, subsets, cp) sapply(subsets, function(columns) {
    control <- rpart::rpart.control(minsplit = 10, minbucket = 3, cp = cp, xval = 0)
    tree <- rpart::rpart(y ~ ., cbind(X[unlist(columns)], y = y), control = control)
    cor(predict(tree), y)^2
})"""


@pytest.mark.r
@pytest.mark.parametrize(("cp", "tolerance"), [(0.0, 1e-8), (1e-5, 1e-4)])
def test_the_tree_is_rparts(friedman, monkeypatch, cp, tolerance):
    """Unpruned trees are the same. rpart's pruning is slightly short of the optimum."""
    session.require("rpart")
    X, fit = friedman(2000, 5)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1].round(1), "c": 1.0 * (X[:, 3] > 0.8)})
    frame["d"] = pd.Categorical(np.array(list("qwertyui"))[(8 * X[:, 2]).astype(int)])
    subsets = [list(s) for size in (1, 2, 3, 4) for s in itertools.combinations(range(4), size)]
    monkeypatch.setattr(InSample, "limits", lambda _: Limits(complexity=cp))
    schema, values = read_table(frame)
    ours = InSample(Predictors(values, schema.n_levels, 1), fit[:, None], Job()).scores(subsets)
    listed = {str(i): np.array(subset) + 1 for i, subset in enumerate(subsets)}
    theirs = from_r(session.run(RPART, to_r(frame), to_r(fit), to_r(listed), to_r(cp)))
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)
