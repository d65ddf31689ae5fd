"""A notebook's parameters as a command's options: its comments are their help."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from ..errors import GeneselError
from ..report.parameters import Parameter, described, shipped_notebooks, typed

_ALIASES = {"n_jobs": ["--jobs"]}


def parameters_of(notebooks: Iterable[str]) -> dict[str, Parameter]:
    """What these notebooks declare. The first to have a name describes it."""
    parameters: dict[str, Parameter] = {}
    for path in filter(None, map(shipped_notebooks().get, notebooks)):
        parameters |= {name: new for name, new in described(path).items() if name not in parameters}
    return parameters


def add_options(parser: argparse.ArgumentParser, names: Sequence[str]) -> None:
    """Add some of the shipped notebooks' parameters, by name."""
    known = parameters_of(["validate", "select_panel", *shipped_notebooks()])
    for name in names:
        one_file = {"list"} if isinstance(known[name].default, str) else set()  # not one a cohort
        _add(parser, name, replace(known[name], types=known[name].types - one_file))


def add_groups(parser: argparse.ArgumentParser, parameters: dict[str, Parameter]) -> None:
    """Add these parameters, under the headings of their cell."""
    titles = dict.fromkeys(parameter.group for parameter in parameters.values())
    groups = {title: parser.add_argument_group(title) if title else parser for title in titles}
    for name, parameter in parameters.items():
        _add(groups[parameter.group], name, parameter)


def _add(parser: Any, name: str, parameter: Parameter) -> None:
    flags = [*_ALIASES.get(name, []), f"--{name.replace('_', '-')}"]
    default = parameter.default
    has_default = default not in (None, "", [], -1) and not isinstance(default, bool)
    summary = (parameter.help + f" (default: {default})" * has_default).replace("%", "%%")
    if parameter.types == {"bool"}:
        parser.add_argument(*flags, dest=name, help=summary, action=argparse.BooleanOptionalAction)
        return
    parser.add_argument(
        *flags,
        dest=name,
        help=summary,
        action=_Typed,
        const=parameter,
        nargs="+" if "list" in parameter.types else None,
        metavar="N" if parameter.types <= {"int", "float"} else name.upper().split("_")[-1],
    )


class _Typed(argparse.Action):
    """Reads words as a batch file's values are read. A list grows when its option is repeated."""

    words: tuple[str, ...] = ()

    def __call__(self, parser: Any, namespace: Any, given: Any, flag: str | None = None) -> None:
        if self.nargs:
            self.words = (*self.words, *given)
        try:
            value = typed(self.dest, list(self.words) if self.nargs else given, self.const)
        except GeneselError as error:
            parser.error(f"{flag}{str(error).removeprefix(self.dest)}")
        setattr(namespace, self.dest, value)
