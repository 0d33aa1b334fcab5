"""JSON documents, whose fields are checked as they are read."""

import gc
import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from covary._saving.archive import replacing

FilePath = str | os.PathLike[str]


@contextmanager
def uncollected() -> Iterator[None]:
    """Pauses the search for cycles, which a model's 400,000 small lists would set off in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Document:
    """A JSON object, and its path for error messages."""

    def __init__(self, fields: Any, path: str = "") -> None:
        self.fields, self.path = fields, path
        if not isinstance(fields, dict):
            raise self.damaged("is not an object")

    @classmethod
    @uncollected()
    def parse(cls, text: Any, name: str) -> "Document":
        if not isinstance(text, str | bytes):
            raise TypeError(f"{name} must be JSON text, not a {type(text).__name__}")
        try:
            return cls(json.loads(text))
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ValueError(f"{name} is not valid JSON: {error}") from error

    @classmethod
    def load(cls, filename: FilePath) -> "Document":
        return cls.parse(Path(filename).expanduser().read_bytes(), os.fspath(filename))

    def damaged(self, fault: str, key: str = "") -> ValueError:
        where = f"{self.path}.{key}".strip(".") or "the top level"
        return ValueError(f"the JSON is damaged, or is not from R's stochtree: {where} {fault}")

    def __contains__(self, key: str) -> bool:
        return key in self.fields

    def _get(self, key: str, kinds: tuple[type, ...], expected: str) -> Any:
        if key not in self.fields:
            raise self.damaged("is missing", key)
        if type(value := self.fields[key]) not in kinds:
            raise self.damaged(f"is not {expected}", key)
        return value

    def folder(self, key: str) -> "Document":
        return Document(self._get(key, (dict,), "an object"), f"{self.path}.{key}")

    def items(self, key: str) -> list[Any]:
        return self._get(key, (list,), "a list")

    def flag(self, key: str) -> bool:
        return self._get(key, (bool,), "true or false")

    def text(self, key: str, options: tuple[str, ...] | None = None) -> str:
        value = self._get(key, (str,), "text")
        if options and value not in options:
            raise self.damaged(f"is not one of {', '.join(options)}", key)
        return value

    def number(self, key: str, above: float = -math.inf) -> float:
        if not above < (value := self._get(key, (int, float), "a number")) or abs(value) > 1e308:
            raise self.damaged("is out of range", key)
        return float(value)

    def count(self, key: str, least: int = 0) -> int:
        if not least <= (value := self.number(key)) < 2**31 or value % 1:
            raise self.damaged(f"is not a whole number from {least}", key)
        return int(value)

    def texts(self, key: str) -> list[str]:
        if not all(isinstance(value, str) for value in self.items(key)):
            raise self.damaged("is not a list of text", key)
        return list(self.fields[key])

    def numbers(self, key: str, *shape: int, above: float = -math.inf) -> np.ndarray:
        values = self.items(key)
        if not all(type(v) in (int, float) and above < v and abs(v) <= 1e308 for v in values):
            raise self.damaged("holds something other than numbers in range", key)
        if shape and len(values) != math.prod(shape):
            raise self.damaged(f"has {len(values)} values, not {math.prod(shape)}", key)
        return np.array(values, float).reshape(shape or len(values))

    def integers(self, key: str, *shape: int) -> np.ndarray:
        if ((values := self.numbers(key, *shape)) % 1).any() or (abs(values) >= 2**31).any():
            raise self.damaged("holds something other than whole numbers", key)
        return values.astype(int)


def dumps(fields: Mapping[str, Any]) -> str:
    return json.dumps(fields, separators=(",", ":"), allow_nan=False, check_circular=False)


def save(fields: Mapping[str, Any], filename: FilePath) -> None:
    with replacing(filename) as file:
        file.write(dumps(fields).encode())
