"""Every public name is a subject of this suite, or is listed here with the reason why not."""

import inspect
from fnmatch import fnmatchcase

import covary
import covary.r_compat
from covary.plugins.pandas import FrameAccessor, SeriesAccessor
from covary.plugins.polars import ExprNamespace
from r_subjects import R_PREDICTORS
from subjects import SUBJECTS

# Reason -> the module and the names, in which * stands for any letters.
NOT_SUBJECTS = {
    "an abstract class": {"": "Copula", "copulas": "ArchimedeanCopula EllipticalCopula"},
    "a result, which a subject makes": {
        "": "Imputation",
        "copulas": "CopulaFit CopulaSelection GoodnessOfFit TailDependence",
        "sampler": "Step Trace",
        "r_compat": "Call Comparison MissingR RError RList",
        "r_compat.stochtree": "BARTModel BCFModel",
    },
    "it takes settings or a law's parameters, and no rows": {
        "": "Decision ReturnLevel ar_correlation multivariate_normal multivariate_t "
        "nearest_correlation random_correlation on_cluster simd_path",
        "copulas": "Family",
        "sampler": "Chains CovariancePrior Noise Part Trees VarianceForest",
        "r_compat.base": "RNGkind set_seed rWishart rbeta rbinom rchisq rexp rgamma rnorm rpois rt "
        "runif sample sample_int",
        "r_compat.MASS": "mvrnorm",
        "r_compat.mvtnorm": "rmvnorm rmvt",
        "r_compat.copula": "P2p p2P amhCopula archmCopula claytonCopula ellipCopula frankCopula "
        "gumbelCopula indepCopula joeCopula normalCopula rotCopula tCopula getSigma iRho iTau "
        "lambda_ rho tau mvdc rCopula rMvdc",
        "r_compat.rstanarm": "binomial exponential gaussian normal",
        "r_compat.stochtree": "*Config *CppRNG OutcomeModel sample_without_replacement",
    },
    "it takes a fit, and no rows": {
        "r_compat.mvtboost": "mvtb_cluster mvtb_heat mvtb_ri mvtb_uncomp print_mvtb summary_mvtb",
        "r_compat.nonlinvarsel": "print",
        "r_compat.rstanarm": "as_matrix posterior_interval prior_summary",
        "r_compat.stochtree": "computeForestLeafVariances computeForestMaxLeafIndex "
        "extractParameter getRandomEffectSamples plot_b*model summary_b*model",
    },
    "it only hands over to the method of a fit": {
        "r_compat": "coef logLik plot predict summary vcov"
    },
    "a piece of a custom sampler, which meets a table only through its data": {
        "sampler": "CodedForests Latent MeanForest MultinomialForests OrdinalForest RandomEffects",
        "r_compat.stochtree": "*Forest *ForestModel *ForestSamples *RandomEffectSamples "
        "*RandomEffectsModel *RandomEffectsTracker sample*OneIteration",
    },
    "it reads or writes files, which fuzz.py damages": {"": "load", "r_compat.stochtree": "*Json*"},
    "it needs R: see tests/r_compat": {"r_compat": "crosscheck from_r run_script to_r"},
}


def public(module, prefix=""):
    """Each public name, by its shortest path."""
    members = {name: getattr(module, name) for name in module.__all__}
    found = {prefix + name for name, value in members.items() if not inspect.ismodule(value)}
    for name, inner in members.items():
        if inspect.ismodule(inner):
            again = {key for key in inner.__all__ if members.get(key) is getattr(inner, key)}
            found |= {p for p in public(inner, f"{prefix}{name}.") if p.split(".")[-1] not in again}
    return found


def methods(library, *classes):
    return {f"plugins.{library}.{name}" for cls in classes for name in dir(cls) if name[0] != "_"}


def test_every_public_name_is_a_subject_or_has_a_reason_not_to_be():
    names = public(covary) | public(covary.r_compat, "r_compat.")
    names |= methods("pandas", FrameAccessor, SeriesAccessor) | methods("polars", ExprNamespace)
    covered = {f"r_compat.{name}" for name in R_PREDICTORS}
    for title, subject in SUBJECTS.items():
        module, dot, name = title.partition(",")[0].rpartition(".")
        covered |= {module + dot + one for one in (name, *subject.also.split())}
    patterns = [
        f"{module}.{name}".lstrip(".")
        for by_module in NOT_SUBJECTS.values()
        for module, listed in by_module.items()
        for name in listed.split()
    ]
    excused = {pattern: {n for n in names if fnmatchcase(n, pattern)} for pattern in patterns}
    assert names - covered - set().union(*excused.values()) == set()
    assert covered - names == set()
    assert [pattern for pattern, found in excused.items() if not found - covered] == []
