"""R's functions that save and load whole models."""

from typing import Any

from covary.r_compat._mirror import mirror
from covary.r_compat.stochtree._datasets import expect
from covary.r_compat.stochtree._document import FilePath
from covary.r_compat.stochtree._files import combine, document, read_model
from covary.r_compat.stochtree._json import CppJson, createCppJsonFile
from covary.r_compat.stochtree._model import BARTModel, BCFModel


@mirror("stochtree")
def saveBARTModelToJson(object: BARTModel) -> CppJson:
    """A model as a document. Fitted values and training data are not stored."""
    return document(expect("object", object, BARTModel))


@mirror("stochtree")
def saveBARTModelToJsonString(object: BARTModel) -> str:
    """A model as JSON text."""
    return saveBARTModelToJson(object).return_json_string()


@mirror("stochtree")
def saveBARTModelToJsonFile(object: BARTModel, filename: FilePath) -> None:
    """Writes a model to a file that R reads too."""
    saveBARTModelToJson(object).save_file(filename)


@mirror("stochtree")
def createBARTModelFromJson(json_object: CppJson) -> BARTModel:
    """The model in a document."""
    return read_model(BARTModel, json_object)


@mirror("stochtree")
def createBARTModelFromJsonString(json_string: str) -> BARTModel:
    """The model in JSON text."""
    return read_model(BARTModel, CppJson.parse(json_string))


@mirror("stochtree")
def createBARTModelFromJsonFile(json_filename: FilePath) -> BARTModel:
    """The model in a file, written here or by R."""
    return read_model(BARTModel, createCppJsonFile(json_filename))


@mirror("stochtree")
def createBARTModelFromCombinedJson(json_object_list: Any) -> BARTModel:
    """One model with the draws of several runs, in order."""
    return combine(BARTModel, CppJson.several("json_object_list", json_object_list))


@mirror("stochtree")
def createBARTModelFromCombinedJsonString(json_string_list: Any) -> BARTModel:
    """One model with the draws of several runs, each given as JSON text."""
    return combine(BARTModel, CppJson.several("json_string_list", json_string_list))


@mirror("stochtree")
def saveBCFModelToJson(object: BCFModel) -> CppJson:
    """A model as a document. Fitted values and training data are not stored."""
    return document(expect("object", object, BCFModel))


@mirror("stochtree")
def saveBCFModelToJsonString(object: BCFModel) -> str:
    """A model as JSON text."""
    return saveBCFModelToJson(object).return_json_string()


@mirror("stochtree")
def saveBCFModelToJsonFile(object: BCFModel, filename: FilePath) -> None:
    """Writes a model to a file that R reads too."""
    saveBCFModelToJson(object).save_file(filename)


@mirror("stochtree")
def createBCFModelFromJson(json_object: CppJson) -> BCFModel:
    """The model in a document."""
    return read_model(BCFModel, json_object)


@mirror("stochtree")
def createBCFModelFromJsonString(json_string: str) -> BCFModel:
    """The model in JSON text."""
    return read_model(BCFModel, CppJson.parse(json_string))


@mirror("stochtree")
def createBCFModelFromJsonFile(json_filename: FilePath) -> BCFModel:
    """The model in a file, written here or by R."""
    return read_model(BCFModel, createCppJsonFile(json_filename))


@mirror("stochtree")
def createBCFModelFromCombinedJson(json_object_list: Any) -> BCFModel:
    """One model with the draws of several runs, in order."""
    return combine(BCFModel, CppJson.several("json_object_list", json_object_list))


@mirror("stochtree")
def createBCFModelFromCombinedJsonString(json_string_list: Any) -> BCFModel:
    """One model with the draws of several runs, each given as JSON text."""
    return combine(BCFModel, CppJson.several("json_string_list", json_string_list))
