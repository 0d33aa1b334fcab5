from ._saving import load as load
from .measures.matrix import dependence as dependence
from .measures.ranks import pobs as pobs
from .measures.ranks import rank as rank

__version__: str
from .series.ar import fit_ar as fit_ar
from .series.correlogram import correlogram as correlogram
from .series.discrepancy import calibrate_simulator as calibrate_simulator
from .series.process import ARProcess as ARProcess
