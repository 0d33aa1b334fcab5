import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from covary.r_compat import Call, MissingR, RError, RList, base, crosscheck, run_script
from covary.r_compat._bridge import session
from covary.r_compat._bridge.compare import Comparison, compare_draws, compare_runs, compare_values
from covary.r_compat._generics import Generic
from covary.r_compat._mirror import Check, mirror
from covary.r_compat._stream import next_seed


def agree(ours, theirs):
    return Comparison.of(compare_values(ours, theirs, Check())).passed


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (1 + 1e-13, np.array([1])),
        ([1, None, np.inf], pd.array([1, None, np.inf])),
        ({"p.value": 1, "mine": 2}, RList(p_value=1, call="f(x)")),
        (pd.DataFrame({"a": [1, 2], "b": [3, 4]}), np.array([[1, 3], [2, 4]])),
        (pd.Categorical([1, None]), pd.Categorical(["1", None])),
        ([np.ones(2), {"a": None}], [np.ones(2), {"a": None}]),
    ],
)
def test_equal_values_agree_in_any_container(ours, theirs):
    assert agree(ours, theirs)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (1 + 1e-8, 1),
        (1e-20, 2e-20),
        ([1, np.nan], [1, 2]),
        ([1, np.inf], [1, -np.inf]),
        ([1, 2], [1, np.inf]),
        (np.ones((2, 3)), np.ones((3, 2))),
        (["a", "b"], ["a", "c"]),
        ("1", 1),
        ({"a": 1}, {"b": 1}),
        ({"a": None, "b": 1}, {"a": 1, "b": 1}),
        ({"a": {"c": 2}, "b": 1}, {"a": 2, "b": 1}),
        (pd.DataFrame({"a": [1], "s": ["x"]}), pd.DataFrame({"a": [1], "s": ["y"]})),
    ],
)
def test_other_values_do_not(ours, theirs):
    assert not agree(ours, theirs)


@pytest.mark.parametrize(
    ("shift", "spread", "passes"), [(0, 1, True), (0.3, 1, False), (0, 1.3, False)]
)
def test_monte_carlo_error_separates_right_from_wrong(shift, spread, passes):
    rng = np.random.default_rng(0)
    ours, theirs = rng.normal(shift, spread, (8, 1000, 3)), rng.normal(size=(8, 1000, 3))
    runs = [[{"mean": x.mean(0), "sd": x.std(0)} for x in side] for side in (ours, theirs)]
    assert Comparison.of(compare_runs(*runs, Check())).passed == passes
    assert Comparison.of(compare_draws("beta", ours, theirs[0])).passed == passes


def test_without_rpy2_only_the_bridge_fails_and_says_what_to_install():
    program = """import sys; sys.modules["rpy2"] = None
from covary.r_compat import base, crosscheck
print(len(base.rnorm(3))); crosscheck(base.rnorm, 3)"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "3\n"
    assert "MissingR: this needs rpy2, which comes with covary's 'r' extra" in done.stderr


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        ("raise MissingR('', name='copula')", "1 failed"),
        ("raise MissingR('', name='R')", "1 failed"),
        ("pytest.skip()", "1 failed"),
        ("raise MissingR('', name='mvtboost')", "1 skipped"),
    ],
)
def test_a_live_check_may_skip_only_for_a_package_outside_the_environment(tmp_path, body, outcome):
    head = "import pytest\nfrom conftest import MissingR\n@pytest.mark.r\n"
    (tmp_path / "test_one.py").write_text(f"{head}def test_one(): {body}\n")
    options = ["-p", "conftest", "--require-r", "--disable-plugin-autoload", "--tb=no", tmp_path]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *options],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert outcome in done.stdout


@pytest.mark.r
def test_a_right_result_passes_and_a_wrong_one_fails():
    @mirror("stats", "rnorm")
    def wrong(n, mean=0, sd=1):
        return base.rnorm(n, mean, sd * (1 + 1e-7))

    right = crosscheck(base.rnorm, 5, s=2)
    assert list(right.columns) == ["field", "difference", "tolerance", "verdict"]
    assert right.passed
    assert crosscheck(wrong, 5).verdict.tolist() == ["DIFFERS"]
    with pytest.raises(AssertionError, match="does not agree with R"):
        crosscheck(wrong, 5).verify()


@pytest.mark.r
@pytest.mark.parametrize(("bias", "passes"), [(0, True), (0.2, False)])
def test_a_sampler_with_its_own_stream_is_judged_over_several_runs(bias, passes):
    @mirror("stats", "rnorm", Check(np.mean, "mean", n_runs=8))
    def sampler(n, mean=0, sd=1):
        return np.random.default_rng(next_seed()).normal(mean + bias, sd, n)

    base.set_seed(1)
    assert crosscheck(sampler, 2000).passed == passes


@pytest.mark.r
def test_a_generic_is_checked_on_what_each_side_made():
    middle = Generic("median", first="x")
    middle.register(np.ndarray)(mirror("stats", "median.default")(lambda x: np.median(x)))
    crosscheck(middle, Call(base.rnorm, 11)).verify()


@pytest.mark.r
def test_what_cannot_be_checked_says_why():
    session.interface()
    with pytest.raises(MissingR, match=r'install.packages\("notInstalled"\)'):
        crosscheck(mirror("notInstalled", "f")(lambda: 1))
    with pytest.raises(TypeError, match="'len' is not"):
        crosscheck(len, [1])
    with pytest.raises(RError, match="invalid arguments"):
        crosscheck(mirror("stats", "rnorm")(lambda n: n), -1)


@pytest.fixture
def script(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / 'it\'s "mine" é.R'
        path.write_text(text, encoding, newline="")
        return path

    return write


@pytest.mark.r
def test_a_users_script_is_compared_by_name(script):
    text = """set.seed(3)\r
    train.rows <- sample(nrow(data), 4)\r
    fit <- lm(y ~ x, data[train.rows, ])\r
    draws <- rnorm(4000); said <- paste(label, "é"); quit(); stop("not reached")"""
    data, label = pd.DataFrame({"x": np.arange(9.0), "y": np.arange(9.0) ** 2}), '"); stop("x'
    r = run_script(script(text, "utf-8-sig"), data=data, label=label)
    base.set_seed(3)
    rows = base.sample(9, 4)
    line = np.polyfit(data.x[rows - 1], data.y[rows - 1], 1)[::-1]
    values = {"train_rows": rows, "fit": {"coefficients": line}, "said": f"{label} é"}
    r.compare(values | {"draws": base.rnorm(8000).reshape(4, -1)}, draws="draws").verify()
    assert not r.compare({"train.rows": rows - 1})
    assert not r.compare(values | {"fit": {"coefficients": line, "residual": 0}})
    assert not r.compare(values | {"fit": line})
    assert not r.compare({"fit": {"coefficients": line * 1.0001}})
    assert r.compare({"fit": {"coefficients": line * 1.0001}}, tolerance={"fit": 1e-3})
    with pytest.raises(KeyError, match=r"did you mean 'train\.rows'"):
        r.compare({"trainrows": rows})


@pytest.mark.r
def test_ctrl_c_stops_a_script(script, tmp_path):
    text = "tools::pskill(Sys.getpid(), tools::SIGINT); for (i in 1:2e8) i; file.create(mark)"
    with pytest.raises(KeyboardInterrupt):
        run_script(script(text), mark=tmp_path / "finished")
    assert not (tmp_path / "finished").exists()
    crosscheck(base.runif, 2).verify()


@pytest.mark.r
def test_naming_the_generator_reseeds_it_as_in_r(script):
    r = run_script(script("set.seed(5); RNGkind('Mersenne'); u <- runif(2)"))
    base.set_seed(5)
    base.RNGkind("Mersenne")
    r.compare({"u": base.runif(2)}).verify()


@pytest.mark.r
def test_the_manuals_live_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "r.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    Path("analysis.R").write_text(re.findall(r"```r\n(.*?)```", page, re.DOTALL)[0])
    scope = {}
    exec("\n".join(re.findall(r"```py(?:thon)?\n(.*?)```", page, re.DOTALL)), scope)
    assert scope["check"].passed


@pytest.mark.r
def test_a_script_that_fails_raises_and_changes_nothing(script):
    with pytest.raises(RError, match="no luck"):
        run_script(script("left <- 1; setwd('..'); RNGkind('Wichmann-Hill'); stop('no luck')"))
    r = run_script(script("seen <- exists('left'); set.seed(1); u <- runif(1); here <- getwd()"))
    base.set_seed(1)
    r.compare({"seen": False, "u": base.runif(1), "here": str(Path.cwd())}).verify()
    with pytest.raises(FileNotFoundError):
        run_script("absent.R")
