"""The classes that a file may hold. A name here is part of the file format and never changes."""

# Name in a file -> "module:class".
KINDS = {
    "AliMikhailHaqCopula": "covary.copulas:AliMikhailHaqCopula",
    "ClaytonCopula": "covary.copulas:ClaytonCopula",
    "CopulaFit": "covary.copulas:CopulaFit",
    "EmpiricalCopula": "covary.copulas:EmpiricalCopula",
    "FrankCopula": "covary.copulas:FrankCopula",
    "GaussianCopula": "covary.copulas:GaussianCopula",
    "GumbelCopula": "covary.copulas:GumbelCopula",
    "IndependenceCopula": "covary.copulas:IndependenceCopula",
    "JoeCopula": "covary.copulas:JoeCopula",
    "RotatedCopula": "covary.copulas:RotatedCopula",
    "StudentCopula": "covary.copulas:StudentCopula",
    "BoostedTrees": "covary.boosting.trees:BoostedTrees",
    "BoostingLoss": "covary.boosting.losses:Loss",
    "MultiBoostRegressor": "covary.boosting.estimator:MultiBoostRegressor",
    "BARTClassifier": "covary.bart:BARTClassifier",
    "BARTRegressor": "covary.bart:BARTRegressor",
    "BCFRegressor": "covary.bart:BCFRegressor",
    "Basis": "covary.bart.groups:Basis",
    "Groups": "covary.bart.groups:Groups",
    "Outcomes": "covary.bart.outcomes:Outcomes",
    "Trace": "covary.sampler:Trace",
    "Treatments": "covary.bart.treatment:Treatments",
    "Ensemble": "covary._core.trees:Ensemble",
    "Schema": "covary._input:Schema",
}
