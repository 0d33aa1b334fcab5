"""r_compat.mvtboost against the package's recorded outputs and its vignette's printed tables."""

import pickle

import numpy as np
import pandas as pd
import pytest
from covary.r_compat import base, plot, predict, summary
from covary.r_compat.mvtboost import (
    mvtb,
    mvtb_cluster,
    mvtb_covex,
    mvtb_heat,
    mvtb_nonlin,
    mvtb_perspec,
    mvtb_ri,
)
from numpy.testing import assert_allclose, assert_array_equal

TREES = {"n_trees": 1000, "shrinkage": 0.01, "interaction_depth": 3}
SEEDED = TREES | {"bag_frac": 0.5, "trainfrac": 0.5, "cv_folds": 3, "mc_cores": 1, "seednum": 103}


def results(recorded):
    return {name: entry["value"] for name, entry in recorded["results"].items()}


def same_table(table, recorded, atol=1e-9):
    assert (list(table.index), list(table.columns)) == (recorded["rows"], recorded["columns"])
    assert_allclose(table, recorded["values"], rtol=0, atol=atol)


@pytest.fixture(scope="module")
def fit(mpg):
    return mvtb(*mpg, **TREES, s=range(1, 235), seednum=1)


@pytest.fixture(scope="module")
def r(reference):
    return results(reference("deterministic"))


@pytest.fixture
def sample_kind():
    yield lambda kind: base.RNGkind(sample_kind=kind)
    base.RNGkind(sample_kind="Rejection")


def test_predictions_and_influence(mpg, fit, r):
    stages = predict(fit, newdata=mpg[1], n_trees=[1000, 1, 10, 100])
    for stage, suffix in enumerate(["", "_1_trees", "_10_trees", "_100_trees"]):
        assert_allclose(stages[:, :, stage], r[f"predictions{suffix}"], rtol=0, atol=1e-9)
    assert_allclose(fit.trainerr, r["trainerr"], rtol=0, atol=1e-9)
    assert list(fit.best_trees.values()) == [None, None, 1000]
    assert np.isnan(fit.testerr).all()
    for relative, suffix in [("col", ""), ("tot", "_tot"), ("n", "_raw")]:
        same_table(mvtb_ri(fit, relative=relative), r[f"relative_influence{suffix}"])


def test_covex_and_its_clusters(mpg, fit, r):
    covex = mvtb_covex(fit, *mpg)
    same_table(covex, r["covex"])
    same_table(mvtb_cluster(covex), r["cluster_default"])
    same_table(mvtb_cluster(fit, "ward.D", "manhattan"), r["cluster_ward_manhattan"])
    details = mvtb_covex(fit, *mpg, iter_details=True)
    Y, X = mpg
    after = Y.assign(cty=Y.cty - predict(fit, 1, X)[:, 0])
    assert details.loss[0, 0] == pytest.approx(((Y.cov() - after.cov()) ** 2).to_numpy().sum())
    assert fit.xnames[details.bestxs[0, 0]] == "displ"


@pytest.mark.parametrize("detect", ["grid", "influence"])
def test_nonlin(mpg, fit, r, detect):
    found, wanted = mvtb_nonlin(fit, *mpg, detect=detect), r[f"nonlin_{detect}"]
    for outcome in ("cty", "hwy"):
        same_table(found[outcome].nonlin_full, wanted[outcome]["nonlin.full"])
    ranks = pd.DataFrame(wanted["cty"]["rank.list"])
    assert_array_equal(found.cty.rank_list.iloc[:, :4], ranks.iloc[:, :4])
    assert_allclose(found.cty.rank_list.nonlin_size, ranks["nonlin.size"])


def test_nonlin_ranks_the_last_row(mpg, fit):
    found = mvtb_nonlin(fit, *mpg, detect="influence").hwy
    assert found.rank_list.var2_names[1] == "class"
    assert found.rank_list.nonlin_size[1] == found.nonlin_full.to_numpy().max()


def test_nonlin_lm_finds_an_interaction_in_any_columns(mpg, fit):
    X = np.random.default_rng(0).uniform(-1, 1, (1000, 5))
    y = X[:, 2] * X[:, 3] + X[:, 0] ** 2
    top = mvtb_nonlin(mvtb(y, X, 500, 0.1, 3), y, X, detect="lm").Y.rank_list
    assert (top.var1_index[1], top.var2_index[1]) == (4, 3)
    assert top.nonlin_size[1] > 20 * top.nonlin_size[2]
    assert mvtb_nonlin(fit, *mpg, detect="lm").cty.nonlin_full.to_numpy().any()


def test_partial_dependence(fit, r):
    curve = plot(fit, predictor_no=2, response_no=1, return_grid=True)
    assert_allclose(curve, pd.DataFrame(r["partial_displ_cty"]), rtol=0, atol=1e-9)
    levels = plot(fit, predictor_no="class", response_no="hwy", return_grid=True)
    assert list(levels["class"]) == r["partial_class_hwy"]["class"]
    assert_allclose(levels.y, r["partial_class_hwy"]["y"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", ["Rounding", "Rejection"])
def test_seeded_fits_follow_rs_stream(mpg, reference, sample_kind, kind):
    recorded = reference(f"cv_{kind.lower()}")
    r = results(recorded)
    sample_kind(kind)
    fit = mvtb(*mpg, **SEEDED, save_cv=True)
    assert base.runif(1)[0] == pytest.approx(recorded["next_runif_after_fit"], abs=1e-14)
    assert_array_equal(fit.s, r["s"])
    assert_array_equal(fit.ocv.cv_groups, r["cv_groups"])
    assert list(fit.best_trees.values()) == list(r["best_trees"].values())
    # Splits that tie on the bag are settled by rounding in R: rescaling Y by 1 + 1e-15 moves
    # R's own predictions by 0.018.
    for curve in ("trainerr", "testerr", "cv_err"):
        assert_allclose(fit[curve], r[curve], rtol=0, atol=1e-3)
    assert_allclose(predict(fit, newdata=mpg[1]), r["predictions"], rtol=0, atol=0.025)
    same_table(mvtb_ri(fit), r["relative_influence"], atol=0.5)
    same_table(mvtb_covex(fit, *mpg), r["covex"], atol=0.004)


def test_the_vignettes_unseeded_tables(mpg, capsys):
    Ys, X = mpg[0].to_numpy(), mpg[1]
    shown = summary(mvtb(Y=Ys, X=X, **TREES))
    assert shown.best_trees == 1000
    assert shown.relative_influence.round(2).T.to_numpy().tolist() == [
        [8.33, 60.21, 0.74, 8.75, 2.03, 1.02, 3.62, 15.30],
        [4.09, 20.15, 1.53, 5.04, 0.60, 10.96, 2.85, 54.78],
    ]
    assert " ".join(shown.mvtb_cluster) == "drv year trans fl manufacturer cyl displ class"
    assert shown.mvtb_cluster.round(2).to_numpy().tolist() == [
        [0.02, 0.00, 0.01, 0.01, 0.08, 0.05, 0.66, 0.13],
        [0.16, 0.01, 0.01, 0.01, 0.09, 0.05, 0.77, 0.66],
        [0.15, 0.01, 0.01, 0.00, 0.02, 0.00, 0.14, 0.64],
    ]
    assert "60.21" in capsys.readouterr().out


def test_the_vignettes_seeded_tables(mpg, reference, sample_kind):
    Y, X = mpg
    sample_kind("Rounding")
    out2 = mvtb(Y=Y, X=X, **SEEDED)
    assert out2.best_trees.best_testerr == 998
    printed = [
        [23.93, 52.01, 0.39, 2.71, 4.37, 1.77, 2.45, 12.37],
        [15.10, 18.76, 0.36, 3.60, 4.27, 1.85, 1.77, 54.29],
    ]
    assert_allclose(mvtb_ri(out2, 670).T, printed, atol=0.4)
    cc = mvtb_cluster(out2, clust_method="ward.D", dist_method="manhattan")
    assert " ".join(cc) == "manufacturer drv fl year cyl trans displ class"
    printed = [
        [0.13, 0.02, 0.02, 0, 0.01, 0.01, 0.59, 0.09],
        [0.14, 0.04, 0.03, 0, 0.01, 0.01, 0.68, 0.65],
        [0.04, 0.02, 0.01, 0, 0.00, 0.01, 0.17, 0.63],
    ]
    assert_allclose(cc, printed, atol=0.006)
    early = mvtb(Y=Y, X=X, **SEEDED, unseen_levels="right")
    assert_allclose(early.cv_err, reference("cv_rounding")["derived"]["cv_err"], atol=1e-3)
    ratios = np.cov(predict(early, 670, X).T) / Y.cov()
    assert_allclose(ratios, [[0.7088217, 0.7276086], [0.7276086, 0.7459731]], atol=2e-3)


def test_the_vignettes_plots(mpg, fit, figures):
    ax = plot(fit, response_no=1, predictor_no=2, ylim=(-1, 1), X=mpg[1])
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_ylim()) == ("displ", "cty", (-1, 1))
    ax = mvtb_perspec(
        fit,
        response_no=1,
        predictor_no=[2, 8],
        xlab="displacement",
        ylab="class",
        theta=45,
        zlab="cty",
    )
    assert (ax.get_xlabel(), ax.get_zlabel()) == ("displacement", "cty")
    assert ".77" in [text.get_text() for text in mvtb_heat(fit.covex).texts]


def test_set_seed_governs_and_cores_change_nothing(mpg):
    def errors(cores):
        base.set_seed(5)
        return mvtb(*mpg, bag_fraction=0.5, cv_folds=3, mc_cores=cores).cv_err

    assert_array_equal(errors(1), errors(2))


def test_extra_arguments_reach_the_folds(mpg):
    plain, coarse = (mvtb(*mpg, cv_folds=2, seednum=1, n_minobsinnode=n) for n in (10, 50))
    assert (plain.cv_err[-1] < coarse.cv_err[-1]) and (plain.trainerr[-1] < coarse.trainerr[-1])


def test_predict_matches_columns_by_name_and_drops_axes(mpg, fit):
    X = mpg[1]
    assert_array_equal(predict(fit, newdata=X.iloc[:, ::-1]), predict(fit, newdata=X))
    assert predict(fit, newdata=X, drop=False).shape == (234, 2, 1)
    assert predict(mvtb(mpg[0].cty, X.displ.to_numpy()), newdata=[2.0, 3.0]).shape == (2,)
    assert_array_equal(predict(pickle.loads(pickle.dumps(fit)), newdata=X), predict(fit, newdata=X))


def test_errors_are_the_distributions_own(mpg):
    y, X = mpg[0].cty > 0, mpg[1]
    fit = mvtb(y, X, distribution="bernoulli")
    assert fit.trainerr[-1] == pytest.approx(
        2 * np.logaddexp(0, (1 - 2 * y) * predict(fit, newdata=X)).mean()
    )


def test_huberized_reaches_the_minimum_of_its_loss():
    x, y = np.repeat([0.0, 1.0], 50), np.repeat([1, 0, 1, 0], [10, 40, 35, 15])
    fit = mvtb(y, x, 100, 0.3, distribution="huberized")
    assert_allclose(predict(fit, newdata=[0.0, 1.0]), [2 * 0.2 - 1, 2 * 0.7 - 1])


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({"distribution": "gausian"}, "did you mean 'gaussian'"),
        ({"distribution": "quantile"}, "alpha"),
        ({"distribution": "coxph"}, "coxph"),
        ({"distribution": "bernoulli"}, "cty"),
        ({"s": [0, 1]}, "s counts from 1"),
        ({"bag_fraction": 0.05}, "bag_fraction"),
        ({"cv_folds": 0}, "cv_folds"),
    ],
)
def test_bad_arguments_are_named(mpg, options, word):
    with pytest.raises(ValueError, match=word):
        mvtb(*mpg, **options)
