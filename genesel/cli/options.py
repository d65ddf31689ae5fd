"""A notebook's parameters as a command's options: its comments are their help."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import GeneselError
from ..report.notebook import Notebook
from ..report.parameters import Parameter

_ALIASES = {"n_jobs": ["--jobs"]}


def parameters_of(*notebooks: str) -> dict[str, Parameter]:
    """What these notebooks declare. The first to have a name describes it."""
    found: dict[str, Parameter] = {}
    for notebook in map(Notebook, notebooks):
        found |= {name: new for name, new in notebook.parameters.items() if name not in found}
    return found


def add_options(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    """Add some of the shipped notebooks' parameters, by name."""
    known = parameters_of("validate", "select_panel", "prognosis")
    for name in names:
        one_file = {"list"} if isinstance(known[name].default, str) else set()  # not one a cohort
        _add(parser, replace(known[name], types=known[name].types - one_file))


def add_groups(parser: argparse.ArgumentParser, parameters: Sequence[Parameter]) -> None:
    """Add these parameters, under the headings of their cell."""
    titles = dict.fromkeys(parameter.group for parameter in parameters)
    groups = {title: parser.add_argument_group(title) if title else parser for title in titles}
    for parameter in parameters:
        _add(groups[parameter.group], parameter)


def _add(parser: Any, parameter: Parameter) -> None:
    name, default = parameter.name, parameter.default
    flags = [*_ALIASES.get(name, []), f"--{name.replace('_', '-')}"]
    has_default = default not in (None, "", [], -1) and not isinstance(default, bool)
    summary = (parameter.help + f" (default: {default})" * has_default).replace("%", "%%")
    metavar = "N" if parameter.types <= {"int", "float"} else name.upper().split("_")[-1]
    add = partial(parser.add_argument, *flags, dest=name, help=summary)
    if parameter.types == {"bool"}:
        add(action=argparse.BooleanOptionalAction)
    elif "list" in parameter.types:  # text until it is whole, as the option may be repeated
        add(nargs="+", action="extend", metavar=metavar)
    else:
        add(type=partial(_read, parameter), metavar=metavar)


def _read(parameter: Parameter, text: str) -> Any:
    try:
        return parameter.read(text)
    except GeneselError as error:
        raise argparse.ArgumentTypeError(str(error).removeprefix(f"{parameter.name} ")) from None
