"""Writing loses nothing, and a bad file gets a clear error."""

import io
import json
import os
import pickle
import zipfile

import covary
import numpy as np
import pytest
from covary._saving.archive import read, replacing, save

MODEL = {"name": "fit", "draws": np.arange(40.0)}


@pytest.fixture
def path(tmp_path):
    save(MODEL, tmp_path / "model")
    return tmp_path / "model"


def is_intact(path):
    return repr(read(path)) == repr(MODEL)


def rewrite(path, array=None, **changes):
    with zipfile.ZipFile(path) as archive:
        manifest, original = json.loads(archive.read("manifest.json")), archive.read("0.npy")
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest | changes))
        archive.writestr("0.npy", original if array is None else array)


@pytest.mark.parametrize("failure", [OSError("disk full"), KeyboardInterrupt()], ids=repr)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, failure):
    with pytest.raises(type(failure)), replacing(path) as file:
        file.write(b"half")
        file.flush()
        assert is_intact(path)
        raise failure
    assert is_intact(path)
    assert os.listdir(path.parent) == ["model"]


def test_saving_again_keeps_permissions_and_links(path):
    path.chmod(0o600)
    (link := path.with_name("latest")).symlink_to(path)
    save("new", str(link))
    assert link.is_symlink()
    assert (read(path), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_path_that_cannot_hold_a_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="no folder"):
        save(MODEL, tmp_path / "absent" / "model")
    with pytest.raises(OSError, match="is not a regular file"):
        save(MODEL, tmp_path)
    with pytest.raises(FileNotFoundError):
        read(tmp_path / "absent")


def test_every_truncation_is_refused(path):
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.unlink()
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="is damaged"):
            read(path)


def test_a_changed_byte_is_refused_or_changes_nothing(path):
    whole, n_refused = path.read_bytes(), 0
    for place in range(len(whole)):
        for bits in (0x01, 0x06, 0xFF):
            path.unlink()
            path.write_bytes(whole[:place] + bytes([whole[place] ^ bits]) + whole[place + 1 :])
            try:
                assert is_intact(path)
            except ValueError as error:
                assert "is damaged" in str(error)
                n_refused += 1
    assert n_refused > len(whole)


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", pickle.dumps(MODEL)], ids=["csv", "pickle"])
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match="not a covary model"):
        read(path)


def test_a_file_that_holds_no_model_is_refused(path):
    with pytest.raises(ValueError, match="holds no model"):
        covary.load(path)


@pytest.mark.parametrize(
    "changes",
    [{"version": 2, "model": {"new": 1}}, {"model": {"object": ["NewModel", {"dict": []}]}}],
)
def test_a_newer_file_asks_for_an_upgrade(path, changes):
    rewrite(path, **changes)
    with pytest.raises(ValueError, match="upgrade covary"):
        read(path)


@pytest.mark.parametrize(
    "changes",
    [
        {"format": "other"},
        {"version": "1"},
        {"version": float("nan")},
        {"model": {}},
        {"model": {"array": 7}},
        {"model": {"dict": [[[], 1]]}},
        {"model": {"objects": [[10**9, 10**9], []]}},
        {"model": {"frame": [1, 2, 3]}},
        {"model": {"series": [0, {"array": 0}, None]}},
        {"model": {"object": ["Ensemble", {"dict": []}]}},
    ],
    ids=str,
)
def test_a_malformed_manifest_is_refused(path, changes):
    rewrite(path, **changes)
    with pytest.raises(ValueError, match="is damaged"):
        read(path)


def npy(descr, shape):
    file = io.BytesIO()
    header = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + bytes(8)


@pytest.mark.parametrize(
    "array",
    [
        npy("<f8", (10**12,)),
        npy("<f8", (-1,)),
        npy("O", (1,)),
        npy("<f8", (1,)).replace(b"}", b"("),
    ],
    ids=["oversized", "negative", "objects", "unclosed"],
)
def test_a_malformed_array_is_refused(path, array):
    rewrite(path, array)
    with pytest.raises(ValueError, match="is damaged"):
        read(path)
