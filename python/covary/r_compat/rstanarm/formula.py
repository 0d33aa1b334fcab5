"""R's model formulas, with R's coding of factors and R's names for the coefficients."""

import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from covary import _checks
from covary._input import read_vector
from covary._input.columns import Label, Labelled, kind_of, to_label
from covary.r_compat.rstanarm.variables import NAME, deparse, evaluate, names_in, quoted

_VARIABLE = re.compile(rf"%in%(?!\s*[(.])|(?P<name>{NAME})(?P<call>\s*\()?")
_CONTRASTS = ("contr.treatment", "contr.sum", "contr.poly")


@dataclass(frozen=True)
class Terms:
    """A formula, expanded. Each term is its variables, in their order in the formula."""

    response: str
    terms: list[tuple[str, ...]]
    offsets: list[str]
    has_intercept: bool

    @classmethod
    def parse(cls, formula: Any, columns: list[str]) -> "Terms":
        from formulaic import SimpleFormula
        from formulaic.errors import FormulaicError
        from formulaic.formula import Formula

        if not isinstance(formula, str) or not re.fullmatch(r"\s*[^~\s][^~]*~[^~]+", formula):
            raise ValueError(f'formula must be text such as "y ~ a + b", not {formula!r}')
        left, right = formula.split("~")
        others = [quoted(name) for name in columns if name not in names_in(left)]
        algebra, variables = _abbreviate(right, others)
        try:
            parsed = Formula(algebra)
        except FormulaicError:
            parsed = None
        if not isinstance(parsed, SimpleFormula):
            grouped = "; terms with | need stan_glmer, which is not supported" * ("|" in right)
            raise ValueError(f"cannot read the formula {formula!r}{grouped}")
        numbered = [sorted(int(f.expr[1:]) for f in t.factors if f.expr[0] == "v") for t in parsed]
        terms = dict.fromkeys(tuple(variables[k] for k in term) for term in numbered)
        offsets = [variable for variable in variables if variable.startswith("offset(")]
        kept = [term for term in terms if term and not {deparse(left), *offsets} >= set(term)]
        return cls(deparse(left), kept, offsets, () in terms)

    @property
    def predictors(self) -> list[str]:
        return list(dict.fromkeys(itertools.chain(*self.terms)))


def _abbreviate(text: str, others: list[str]) -> tuple[str, list[str]]:
    """The right side with its variables written ``v0``, ``v1`` and so on; and those variables."""
    numbers: dict[str, int] = {}

    def short(variable: str) -> str:
        return f"v{numbers.setdefault(variable, len(numbers))}"

    algebra, position = "", 0
    while found := _VARIABLE.search(text, position):
        algebra += text[position : found.start()]
        position = _past_call(text, found.end()) if found["call"] else found.end()
        if found[0] == ".":
            algebra += f"({' + '.join(map(short, others)) or 1})"
        else:
            algebra += short(deparse(text[found.start() : position])) if found["name"] else ":"
    return algebra + text[position:], list(numbers)


def _past_call(text: str, start: int) -> int:
    depth = 1
    for found in re.compile(r"""`[^`]*`|"[^"]*"|'[^']*'|[()]""").finditer(text, start):
        depth += {"(": 1, ")": -1}.get(found[0], 0)
        if depth == 0:
            return found.end()
    raise ValueError("formula has a parenthesis that is never closed")


@dataclass(frozen=True)
class Factor:
    """A categorical variable's levels, and how they become columns."""

    levels: list[Label]
    contrast: str

    @classmethod
    def learn(cls, name: str, series: pd.Series, contrast: str | None) -> "Factor | None":
        """None for a number."""
        if not is_factor(series):
            return None
        kind, column = kind_of(series), Labelled.of(series, name)
        if isinstance(series.dtype, pd.CategoricalDtype):
            declared = dict.fromkeys(map(to_label, series.cat.categories))
            seen = set(column.labels)
            levels = [level for level in declared if level is not None and level in seen]
        else:
            column.refuse_numeric_text(f"column {name!r} of data")
            levels = sorted(column.levels(), key=lambda s: (str(s).casefold(), str(s).swapcase()))
        default = "contr.poly" if kind == "ordered" else "contr.treatment"
        return cls(levels, _checks.choice("each of contrasts", contrast or default, _CONTRASTS))

    def codes(self, name: str, series: pd.Series) -> np.ndarray:
        codes, unknown = Labelled.of(series, name).encode(self.levels)
        if unknown:
            raise ValueError(f"factor {name} has the new level {unknown[0]!r}")
        if np.isnan(codes).any():
            raise ValueError(f"{name} is missing in row {np.isnan(codes).argmax() + 1}")
        return codes.astype(int)

    def coding(self, name: str, in_full: bool) -> tuple[list[str], np.ndarray]:
        """The ends of the columns' names, and a (level, column) matrix."""
        count = len(self.levels)
        labels = [str(one).upper() if isinstance(one, bool) else str(one) for one in self.levels]
        if count < 2:
            raise ValueError(f"factor {name} needs at least 2 levels, but has {count}")
        _checks.fits_in_memory(f"the coding of {name}", count, count)
        if in_full:
            return labels, np.eye(count)
        if self.contrast == "contr.treatment":
            return labels[1:], np.eye(count)[:, 1:]
        if self.contrast == "contr.sum":
            return [str(k) for k in range(1, count)], np.r_[
                np.eye(count - 1), -np.ones((1, count - 1))
            ]
        basis, triangle = np.linalg.qr(
            np.polynomial.legendre.legvander(np.linspace(-1, 1, count), count - 1)
        )
        ends = [".L", ".Q", ".C", *(f"^{k}" for k in range(4, count))][: count - 1]
        return ends, (basis * np.sign(np.diag(triangle)))[:, 1:]


def is_factor(series: pd.Series) -> bool:
    return kind_of(series) != "number" or pd.api.types.infer_dtype(series) == "boolean"


def variables_of(names: list[str], data: pd.DataFrame, where: str) -> dict[str, Any]:
    return {name: evaluate(name, data, where) for name in names}


@dataclass(frozen=True)
class Design:
    """What turns a table's variables into the model matrix, less its intercept."""

    terms: Terms
    factors: dict[str, Factor]

    @classmethod
    def learn(cls, terms: Terms, variables: Mapping[str, Any], contrasts: Any) -> "Design":
        if not isinstance(contrasts, Mapping | None):
            raise TypeError('contrasts must be a dict such as {"race": "contr.sum"}')
        given = contrasts or {}
        learnt = {n: Factor.learn(n, variables[n], given.get(n)) for n in terms.predictors}
        factors = {name: factor for name, factor in learnt.items() if factor}
        for name in given:
            _checks.choice("each key of contrasts", name, factors)
        return cls(terms, factors)

    def matrix(self, variables: Mapping[str, Any], n_rows: int) -> tuple[list[str], np.ndarray]:
        names, blocks = [], [np.empty((n_rows, 0))]
        for term in self.terms.terms:
            labels, block = [""], np.ones((n_rows, 1))
            for name in term:
                ends, columns = self._columns(name, variables[name], term)
                _checks.fits_in_memory("the model matrix", n_rows, len(ends), len(labels))
                labels = [f"{label}:{name}{end}" for end in ends for label in labels]
                block = (columns[:, :, None] * block[:, None, :]).reshape(n_rows, len(labels))
            names += [label[1:] for label in labels]
            blocks.append(block)
        return names, np.concatenate(blocks, axis=1)

    def _columns(
        self, name: str, series: Any, term: tuple[str, ...]
    ) -> tuple[list[str], np.ndarray]:
        if name not in self.factors:
            return [""], read_vector(series, name)[:, None]
        ends, coding = self.factors[name].coding(name, self._is_in_full(name, term))
        return ends, coding[self.factors[name].codes(name, series)]

    def _is_in_full(self, name: str, term: tuple[str, ...]) -> bool:
        """A factor gets contrasts where an earlier term holds the rest of its term."""
        terms, rest = self.terms.terms, set(term) - {name}
        if not self.terms.has_intercept:
            places = ((one, owner) for owner in terms for one in owner if one in self.factors)
            if (name, term) == next(places):
                return True
        return bool(rest) and not any(
            rest <= set(earlier) for earlier in terms[: terms.index(term)]
        )
