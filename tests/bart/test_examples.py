import importlib.util
import re
from pathlib import Path

import covary
import numpy as np
import pandas as pd
import pytest


def example(name):
    path = Path(__file__).parents[2] / "examples" / f"{name}.py"
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


election = example("election")


@pytest.fixture
def _short_fits(monkeypatch):
    kind, short = covary.BARTRegressor, {"n_trees": 20, "n_chains": 2, "n_draws": 500}
    monkeypatch.setattr(covary, "BARTRegressor", lambda **settings: kind(**settings | short))


def figures(text, label):
    line = next(line for line in text.splitlines() if line.startswith(label))
    return [float(word) for word in re.findall(r"-?\d+\.\d+", line)]


def test_mpg(tmp_path, capsys):
    example("mpg").main(tmp_path / "new" / "mpg.png")
    text = capsys.readouterr().out
    sd, error, coverage = figures(text, "highway")
    assert error < sd / 2
    assert coverage > 0.9
    assert figures(text, "error_correlation")[0] > 0.5
    assert covary.simd_path() in text
    assert (tmp_path / "new" / "mpg.png").read_bytes().startswith(b"\x89PNG")


@pytest.fixture
def states(rng):
    return election.simulate(2020, ["income"], rng).round(2).sort_index()


@pytest.mark.usefixtures("_short_fits")
def test_a_simulated_election(capsys):
    election.main([])
    text = capsys.readouterr().out
    separate, _, joint = figures(text, "correlation in the draws")
    assert abs(separate) < 0.1
    assert joint < -0.5
    separate, _, joint = figures(text, "draws that sum over 100")
    assert separate > joint == 0


def test_an_election_is_read_as_spreadsheets_save_it(states, tmp_path):
    states.iloc[0, -1] = np.nan
    text = states[::-1].rename(columns=str.upper).to_csv().replace(",", ", ") + ",,,\n"
    (tmp_path / "e.csv").write_text(text, "utf-8-sig", newline="\r\n")
    found = election.read(tmp_path / "e.csv", 2020, ["income"])
    pd.testing.assert_frame_equal(found, states[list(found)], check_index_type=False)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.drop(columns="rep_2016").to_csv(), "lacks the column 'rep_2016'"),
        (lambda t: t.to_csv(sep=";"), "comma-separated"),
        (lambda t: t.assign(income="$4,000").to_csv(), "'income' must hold plain numbers"),
        (lambda t: t.assign(dem_2020=np.nan).to_csv(), "'dem_2020' must hold plain numbers"),
        (lambda t: (t / 100).to_csv(), "must be percentages"),
        (lambda t: pd.concat([t, t]).to_csv(), "each once"),
    ],
)
def test_a_bad_election_file_is_explained(states, tmp_path, capsys, spoil, message):
    (tmp_path / "e.csv").write_text(spoil(states))
    with pytest.raises(SystemExit):
        election.main([str(tmp_path / "e.csv"), "--covariates", "income"])
    assert message in capsys.readouterr().err
