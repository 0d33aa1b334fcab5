"""The classes that a file may hold. A name here is part of the file format and never changes."""

# Name in a file -> "module:class".
KINDS = {
    "Ensemble": "covary._core.trees:Ensemble",
    "Schema": "covary._input:Schema",
}
