"""The file: a zip archive of one JSON manifest and numpy arrays."""

import functools
import json
import os
import secrets
import shutil
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

import covary
from covary import _checks
from covary._saving.codec import NewerFileError, decode, encode

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"
# Deflate expands data about a thousandfold at most, which bounds what a small file can ask for.
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_MOST_EXPANSION = 1032
_DAMAGE = (
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``path`` only once it is complete."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    scratch = target.with_name(f".covary-{secrets.token_hex(8)}")
    try:
        with scratch.open("xb") as file:
            if target.exists():
                shutil.copymode(target, scratch)
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def save(model: object, path: str | os.PathLike[str]) -> None:
    arrays: list[np.ndarray] = []
    manifest = {
        "format": "covary",
        "version": FORMAT_VERSION,
        "written_by": covary.__version__,
        "model": encode(model, arrays),
    }
    with (
        replacing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_MANIFEST, json.dumps(manifest, allow_nan=False))
        for position, array in enumerate(arrays):
            with archive.open(f"{position}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Any:
    """Reads a model that ``save`` wrote. Nothing in the file is run as code.

    Raises:
        ValueError: The file is damaged, is not covary's, or comes from a newer covary.
    """
    if not hasattr(type(model := read(path)), "save"):
        raise ValueError(f"{path} is damaged or is not a covary model: it holds no model")
    return model


def read(path: str | os.PathLike[str]) -> Any:
    """Whatever value a file holds."""
    with Path(path).expanduser().open("rb") as file:
        try:
            return _read(zipfile.ZipFile(file), os.fstat(file.fileno()).st_size)
        except NewerFileError as error:
            raise ValueError(f"cannot read {path}, as {error}: upgrade covary") from None
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged or is not a covary model: {error}") from error


def _check_members(members: list[zipfile.ZipInfo], n_bytes: int) -> None:
    if any(member.compress_type not in _COMPRESSIONS for member in members):
        raise ValueError("it is compressed in a way that covary never writes")
    packed, unpacked = sum(m.compress_size for m in members), sum(m.file_size for m in members)
    if packed > n_bytes or unpacked > _MOST_EXPANSION * n_bytes:
        raise ValueError("it claims to hold more than a file of its size can")
    _checks.fits_in_memory("the model", 2, unpacked, itemsize=1)


def _read(archive: zipfile.ZipFile, n_bytes: int) -> Any:
    _check_members(archive.infolist(), n_bytes)
    match json.loads(archive.read(_MANIFEST)):
        case {"format": "covary", "version": int(version)} if version > FORMAT_VERSION:
            raise NewerFileError(
                f"it has format version {version}, and this covary reads up to {FORMAT_VERSION}"
            )
        case {"format": "covary", "version": int(), "model": model}:
            return decode(model, functools.cache(functools.partial(_read_array, archive)))
    raise ValueError("its manifest is not covary's")


def _read_array(archive: zipfile.ZipFile, position: int) -> np.ndarray:
    # Sized by the bytes that are there, checksum included, and not by what the header claims.
    with archive.open(f"{position}.npy") as member:
        np.lib.format.read_magic(member)
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(member)
        values = np.frombuffer(bytearray(member.read()), dtype)
    if min(shape, default=0) < 0:
        raise ValueError(f"array {position} has the shape {shape}")
    return values.reshape(shape, order="F" if fortran else "C")
