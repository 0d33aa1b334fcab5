"""Importing this adds ``.covary`` to pandas' series and frames, and to polars' expressions.

polars is left alone where it is not installed.
"""

from importlib import import_module
from importlib.util import find_spec

import_module("covary.plugins.pandas")
if find_spec("polars"):
    import_module("covary.plugins.polars")
