"""What Windows and macOS need, as far as another system can check it."""

import os
from pathlib import Path

import covary
import pytest
from covary import _checks

PACKAGE = Path(covary.__file__).parent


def test_too_large_a_request_is_refused_without_sysconf(monkeypatch):
    expected = _checks._memory()
    monkeypatch.setattr(_checks, "os", type("Windows", (), {"sep": os.sep}))
    assert _checks._memory() == pytest.approx(expected, rel=0.1)
    with pytest.raises(MemoryError, match="GB"):
        _checks.fits_in_memory("the draws", 1e9, 1e9)


def test_no_two_files_differ_only_in_case():
    names = [str(path).casefold() for path in PACKAGE.rglob("*")]
    assert len(set(names)) == len(names)


def test_lazily_read_stubs_are_ascii():
    """lazy_loader reads them in the system's own encoding."""
    assert all(path.read_bytes().isascii() for path in PACKAGE.rglob("__init__.pyi"))
