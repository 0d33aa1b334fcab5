from ._saving import load as load

__version__: str
