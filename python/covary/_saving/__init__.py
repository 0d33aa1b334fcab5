"""Saving and loading, in the format that docs/file-format.md describes."""

from covary._saving.archive import load, replacing, save

__all__ = ["load", "replacing", "save"]
