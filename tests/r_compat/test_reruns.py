"""The runs of an MCMC cross-check must be independent in R, however few numbers covary uses."""

import importlib

import numpy as np
import pytest
from covary.r_compat import Call, base

pytestmark = pytest.mark.r


def test_each_rerun_gives_r_a_stream_of_its_own(monkeypatch):
    module, states = importlib.import_module("covary.r_compat._bridge.crosscheck"), []
    lend = module.r_stream_from
    monkeypatch.setattr(module, "r_stream_from", lambda state: states.append(state) or lend(state))
    module.session.require("stats")
    base.set_seed(1)
    for _ in range(4):
        np.testing.assert_array_equal(*module._again(Call(base.runif, 1)))
    assert len({tuple(words) for words, _, _ in states}) == 4
