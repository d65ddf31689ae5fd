"""Notebooks' parameters: how they are declared, read from text, and recorded."""

import ast
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from ..errors import GeneselError

# Where and how a run is carried out. They change no result, and are not recorded.
MACHINE_PARAMETERS = ("out", "checkpoints", "n_jobs", "scheduler")
# Columns, classes and genes, in whose names a slash is no folder.
_NAMES = {"label", "group", "batch", "classes", "time", "event", "value", "covariates", "cells"}
_NAMES |= {"positive", "prevalence", "include", "exclude", "reference_genes"}
_WORDS = {"true": True, "false": False, "": None, "none": None, "null": None}


@dataclass(frozen=True)
class Parameter:
    """A line of the parameters cell, under the comment that heads its group."""

    name: str
    default: Any  # None if it is computed
    types: frozenset[str]  # from its default, or an annotation such as `int or None`
    help: str
    group: str

    def read(self, text: Any) -> Any:
        """Its value from text, or from a list of texts."""
        if text is None:
            return self.default
        alone = text[0] if isinstance(text, list) and len(text) == 1 else text
        if "list" in self.types and isinstance(alone, str):
            if isinstance(self.default, str):  # one file, or several
                return alone
            if self.types >= {"int", "str"} and alone.isdecimal():  # a count of genes, or names
                return int(alone)
            text = [alone] if text else []
        return self._items(text)

    def _items(self, text: Any) -> Any:
        if isinstance(text, list):
            return list(map(self._items, text))
        types, numeric = self.types, self.types & {"int", "float", "bool"}
        if not isinstance(text, str) or ("str" in types and (not numeric or "list" in types)):
            return text
        words = _WORDS | {"yes": True, "no": False} if "bool" in types else _WORDS
        word = text.strip().lower()
        if word in words and (words[word] is None or "bool" in types or not numeric):
            return words[word]
        for kind in () if numeric == {"bool"} else (int, float):
            with suppress(ValueError):
                return kind(text)
        if "str" in types or not numeric:
            return text
        wanted = "true or false" if "bool" in types else "a number"
        raise GeneselError(f"{self.name} must be {wanted}, not {text!r}.")


def declared_in(source: str) -> Iterator[Parameter]:
    """The parameters in the code of a cell."""
    lines, group, done = source.split("\n"), "", 0
    for line in ast.parse(source).body:
        headings = [text.strip("# ") for text in lines[done : line.lineno - 1] if text.strip()]
        group, done = headings[0] if headings else group, line.end_lineno or 0
        if not (isinstance(line, ast.Assign | ast.AnnAssign) and line.value):
            continue
        try:
            default = ast.literal_eval(line.value)
        except ValueError:
            default = None
        if isinstance(line, ast.AnnAssign):
            types = set(re.findall(r"\w+", ast.unparse(line.annotation)))
        else:
            first = default[:1] or [""] if isinstance(default, list | tuple) else []
            types = {type(each).__name__ for each in (default, *first)}
        types = {name.replace("tuple", "list") for name in types} - {"None", "NoneType", "or"}
        comment = lines[done - 1].encode()[line.end_col_offset :].decode().strip("# ")
        yield Parameter(assigned(line), default, frozenset(types), comment, group)


def assigned(line: ast.Assign | ast.AnnAssign) -> str:
    """The name that a line of code assigns."""
    return ast.unparse(line.targets[0] if isinstance(line, ast.Assign) else line.target)


def plain(value: Any) -> Any:
    """The value in JSON's types, with None for NaN."""
    text = json.dumps(value, skipkeys=True, default=_listed)
    return json.loads(text, parse_constant=lambda word: None if word == "NaN" else float(word))


def _listed(odd: Any) -> Any:
    return odd.tolist() if hasattr(odd, "tolist") else str(odd)


def deciding(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that decide the result, in JSON's types."""
    return plain({name: parameters[name] for name in parameters if name not in MACHINE_PARAMETERS})


def portable(parameters: Mapping[str, Any], keep_relative: bool = True) -> dict[str, Any]:
    """The deciding parameters, naming no folder outside the working one.

    Without `keep_relative` they name no folder at all.
    """
    return without_folder(deciding(parameters), keep_relative)


def without_folder(value: Any, keep_relative: bool = True) -> Any:
    if isinstance(value, dict):
        paths = {key: value[key] for key in value if key not in _NAMES}
        return value | {key: without_folder(item, keep_relative) for key, item in paths.items()}
    if isinstance(value, list):
        return [without_folder(item, keep_relative) for item in value]
    if not isinstance(value, str):
        return value
    path = PureWindowsPath(value)  # which knows both kinds of slash
    is_outside = path.anchor or ".." in path.parts or value.startswith("~")
    return path.name if len(path.parts) > 1 and (is_outside or not keep_relative) else value


def named_paths(parameters: Mapping[str, Any]) -> list[Path]:
    """The files and folders that the parameters name as inputs; of `book.xlsx#Sheet`, the book."""
    texts = texts_in([value for name, value in deciding(parameters).items() if name not in _NAMES])
    names = (name for text in texts for name in (text, text.rpartition("#")[0]))
    # Unlike Path's, these do not raise on text too long to be a path, nor find "".
    return list(map(Path, filter(os.path.exists, map(os.path.expanduser, names))))


def texts_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in texts_in(item)]
    return [value] if isinstance(value, str) else []
