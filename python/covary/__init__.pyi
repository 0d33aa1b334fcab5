from ._saving import load as load
from .measures.matrix import dependence as dependence
from .measures.ranks import pobs as pobs
from .measures.ranks import rank as rank

__version__: str
