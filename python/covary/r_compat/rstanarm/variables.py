"""The variables of an R formula: columns, and the few expressions that formulas commonly hold.

An expression is interpreted from its syntax tree. No text is ever run as code.
"""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input.columns import kind_of, to_numbers

NAME = r"`[^`]+`|(?:[^\W\d_]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<name>{NAME})|(?P<number>[\d.]+(?:[eE][-+]?\d+)?)L?"""
    r"""|(?P<text>"[^"]*"|'[^']*')|(?P<sign>[<>=!]=|\S))"""
)
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p", "exp", "sqrt")},
    **{name: getattr(np, name) for name in ("abs", "sin", "cos")},
    **dict.fromkeys(["I", "offset"], lambda x: x),
    **dict.fromkeys(["factor", "as.factor"], lambda x: x.astype("category")),
    "cbind": lambda successes, failures: pd.concat([successes, failures], axis=1),
}
_SPACED = {"+", "-", "*", "<", "<=", ">", ">=", "==", "!=", "="}


def quoted(name: str) -> str:
    """A column's name as R writes it in a formula."""
    return name if re.fullmatch(NAME, name) else f"`{name}`"


def deparse(text: str) -> str:
    """An expression spaced as R prints it."""
    result = ""
    for token in _TOKEN.finditer(text):
        word = token[str(token.lastgroup)]
        if token["name"]:
            word = quoted(word.strip("`"))
        elif token["text"]:
            word = f'"{word[1:-1]}"'
        is_binary = word in _SPACED and result[-1:] not in " (^/"
        result += f" {word} " if is_binary else ", " if word == "," else word
    return result


def names_in(text: str) -> list[str]:
    return [token["name"].strip("`") for token in _TOKEN.finditer(text) if token["name"]]


def evaluate(text: str, data: pd.DataFrame, where: str) -> Any:
    """A variable's value: a Series or, from ``cbind``, a DataFrame."""
    if re.fullmatch(NAME, text):
        return _column(text.strip("`"), data, where)
    words: list[Any] = []

    def to_python(token: re.Match[str]) -> str:
        if token["sign"]:
            return "**" if token["sign"] == "^" else token["sign"]
        words.append(token)
        return f" v{len(words) - 1} "

    def word(node: ast.Name) -> re.Match[str]:
        return words[int(node.id[1:])]

    def value(node: ast.AST) -> Any:
        match node:
            case ast.Name() if word(node)["name"]:
                return _column(word(node)["name"].strip("`"), data, where)
            case ast.Name():
                return (
                    word(node)["text"][1:-1]
                    if word(node)["text"]
                    else np.float64(word(node)["number"])
                )
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value(left) * 1.0, value(right) * 1.0)
            case ast.Compare(left, [test], [right]) if type(test) in _OPERATORS:
                a, b = value(left), value(right)
                return _OPERATORS[type(test)](a, b).astype("boolean").mask(pd.isna(a) | pd.isna(b))
            case ast.Call(ast.Name() as name, arguments, []) if word(name)["name"] in _FUNCTIONS:
                function = _FUNCTIONS[word(name)["name"]]
                if len(arguments) == 1 + (word(name)["name"] == "cbind"):
                    return function(*map(value, arguments))
        raise SyntaxError

    try:
        with np.errstate(all="ignore"):
            result = value(ast.parse(_TOKEN.sub(to_python, text).strip(), mode="eval").body)
        if not isinstance(result, pd.Series | pd.DataFrame):
            raise SyntaxError
    except (SyntaxError, TypeError, AttributeError) as error:
        raise ValueError(
            f"cannot compute {text} in formula, which may use arithmetic, comparisons and "
            f"{', '.join(_FUNCTIONS)}, without options: add it to {where} as a column"
        ) from error
    return result


def _column(name: str, data: pd.DataFrame, where: str) -> pd.Series:
    if name not in data:
        raise ValueError(f"{where} has no column {name!r}{_checks.suggest(name, data.columns)}")
    series = data[name]
    if isinstance(series, pd.DataFrame):
        raise ValueError(f"{where} has more than one column named {name!r}")
    if series.dtype == np.float64:
        return series
    if kind_of(series) == "time":
        raise ValueError(f"column {name!r} of {where} holds dates: convert it to numbers")
    if kind_of(series) == "number" and pd.api.types.infer_dtype(series) != "boolean":
        return pd.Series(to_numbers(series, "number", f"column {name!r} of {where}"), data.index)
    return series
