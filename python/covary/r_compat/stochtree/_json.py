"""stochtree's JSON object, into which forests and other values are gathered."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from covary import _checks
from covary._input import read_vector
from covary.r_compat._mirror import Call, mirror
from covary.r_compat._result import RList
from covary.r_compat.stochtree import _document
from covary.r_compat.stochtree._datasets import expect, group_numbers
from covary.r_compat.stochtree._document import Document, FilePath

RFX_LABELS = (
    "random_effect_container_{}",
    "random_effect_label_mapper_{}",
    "random_effect_groupids_{}",
)


class CppJson:
    """A JSON document. ``fields`` is its content, as plain dicts and lists."""

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {
            "forests": {},
            "num_forests": 0,
            "random_effects": {},
            "num_random_effects": 0,
        }

    @classmethod
    def parse(cls, text: str, name: str = "json_string") -> "CppJson":
        parsed = cls()
        parsed.fields = Document.parse(text, name).fields
        return parsed

    @classmethod
    def several(cls, name: str, items: Any) -> list["CppJson"]:
        """Reads a list of documents, or of their texts."""
        items = items.values() if isinstance(items, Mapping) else items
        if isinstance(items, str | bytes | cls) or not (items := list(items)):
            raise ValueError(f"{name} must be a list with at least one item")
        return [item if isinstance(item, cls) else cls.parse(item, name) for item in items]

    def _as_r(self) -> Call:
        return Call(createCppJsonString, self.return_json_string())

    @property
    def num_forests(self) -> int:
        return Document(self.fields).count("num_forests")

    @property
    def num_rfx(self) -> int:
        return Document(self.fields).count("num_random_effects")

    @property
    def forest_labels(self) -> list[str]:
        return list(self._folder("forests").fields)

    @property
    def rfx_container_labels(self) -> list[str]:
        return self._rfx_labels(RFX_LABELS[0])

    @property
    def rfx_mapper_labels(self) -> list[str]:
        return self._rfx_labels(RFX_LABELS[1])

    @property
    def rfx_groupid_labels(self) -> list[str]:
        return self._rfx_labels(RFX_LABELS[2])

    def _rfx_labels(self, pattern: str) -> list[str]:
        return [key for key in self._folder("random_effects").fields if pattern.format("") in key]

    def _folder(self, name: str | None) -> Document:
        return Document(self.fields) if name is None else Document(self.fields).folder(name)

    def _add(self, name: str, value: Any, folder: str | None) -> None:
        if folder is not None:
            self.fields.setdefault(expect("subfolder_name", folder, str), {})
        self._folder(folder).fields[expect("field_name", name, str)] = value

    def add_forest(self, forest_samples: Any) -> None:
        self._add(f"forest_{self.num_forests}", forest_samples.to_json(), "forests")
        self.fields["num_forests"] += 1

    def add_random_effects(self, rfx_samples: Any) -> None:
        for pattern, value in zip(RFX_LABELS, rfx_samples.to_json(), strict=True):
            self._add(pattern.format(self.num_rfx), value, "random_effects")
        self.fields["num_random_effects"] += 1

    def add_scalar(
        self, field_name: str, field_value: float, subfolder_name: str | None = None
    ) -> None:
        self._add(field_name, _checks.number("field_value", field_value), subfolder_name)

    def add_integer(
        self, field_name: str, field_value: int, subfolder_name: str | None = None
    ) -> None:
        self._add(
            field_name, _checks.integer("field_value", field_value, 1 - 2**31), subfolder_name
        )

    def add_boolean(
        self, field_name: str, field_value: bool, subfolder_name: str | None = None
    ) -> None:
        self._add(field_name, _checks.flag("field_value", field_value), subfolder_name)

    def add_string(
        self, field_name: str, field_value: str, subfolder_name: str | None = None
    ) -> None:
        self._add(field_name, expect("field_value", field_value, str), subfolder_name)

    def add_vector(
        self, field_name: str, field_vector: Any, subfolder_name: str | None = None
    ) -> None:
        values = read_vector(np.ravel(field_vector, order="F"), "field_vector")
        self._add(field_name, values.tolist(), subfolder_name)

    def add_integer_vector(
        self, field_name: str, field_vector: Any, subfolder_name: str | None = None
    ) -> None:
        self._add(field_name, group_numbers("field_vector", field_vector).tolist(), subfolder_name)

    def add_string_vector(
        self, field_name: str, field_vector: Any, subfolder_name: str | None = None
    ) -> None:
        texts = [field_vector] if isinstance(field_vector, str) else field_vector
        self._add(field_name, [str(text) for text in texts], subfolder_name)

    def add_list(self, field_name: str, field_list: Mapping[str, Any]) -> None:
        for key, values in field_list.items():
            self.add_vector(key, values, field_name)

    def add_string_list(self, field_name: str, field_list: Mapping[str, Any]) -> None:
        for key, values in field_list.items():
            self.add_string_vector(key, values, field_name)

    def get_scalar(self, field_name: str, subfolder_name: str | None = None) -> float:
        return self._folder(subfolder_name).number(field_name)

    def get_integer(self, field_name: str, subfolder_name: str | None = None) -> int:
        return self._folder(subfolder_name).count(field_name, 1 - 2**31)

    def get_boolean(self, field_name: str, subfolder_name: str | None = None) -> bool:
        return self._folder(subfolder_name).flag(field_name)

    def get_string(self, field_name: str, subfolder_name: str | None = None) -> str:
        return self._folder(subfolder_name).text(field_name)

    def get_vector(self, field_name: str, subfolder_name: str | None = None) -> np.ndarray:
        return self._folder(subfolder_name).numbers(field_name)

    def get_integer_vector(self, field_name: str, subfolder_name: str | None = None) -> np.ndarray:
        return self._folder(subfolder_name).integers(field_name)

    def get_string_vector(self, field_name: str, subfolder_name: str | None = None) -> list[str]:
        return self._folder(subfolder_name).texts(field_name)

    def get_numeric_list(self, field_name: str, key_names: Any) -> RList:
        return RList({key: self.get_vector(key, field_name) for key in np.ravel(key_names)})

    def get_string_list(self, field_name: str, key_names: Any) -> RList:
        return RList({key: self.get_string_vector(key, field_name) for key in np.ravel(key_names)})

    def return_json_string(self) -> str:
        return _document.dumps(self.fields)

    def save_file(self, filename: FilePath) -> None:
        _document.save(self.fields, filename)

    def load_from_file(self, filename: FilePath) -> None:
        self.fields = Document.load(filename).fields

    def load_from_string(self, json_string: str) -> None:
        self.fields = Document.parse(json_string, "json_string").fields


def document_of(json_object: Any) -> Document:
    return Document(expect("json_object", json_object, CppJson).fields)


@mirror("stochtree")
def createCppJson() -> CppJson:
    """An empty document."""
    return CppJson()


@mirror("stochtree")
def createCppJsonFile(json_filename: FilePath) -> CppJson:
    """The document in a file."""
    loaded = CppJson()
    loaded.load_from_file(json_filename)
    return loaded


@mirror("stochtree")
def createCppJsonString(json_string: str) -> CppJson:
    """The document in a string."""
    return CppJson.parse(json_string)


@mirror("stochtree")
def loadScalarJson(
    json_object: CppJson, json_scalar_label: str, subfolder_name: str | None = None
) -> float:
    """A number in a document."""
    return expect("json_object", json_object, CppJson).get_scalar(json_scalar_label, subfolder_name)


@mirror("stochtree")
def loadVectorJson(
    json_object: CppJson, json_vector_label: str, subfolder_name: str | None = None
) -> np.ndarray:
    """A vector of numbers in a document."""
    return expect("json_object", json_object, CppJson).get_vector(json_vector_label, subfolder_name)
