"""What a notebook has shown, and the parameters and results that stood when each thing was made.

Cells can be interrupted, repeated and run in any order. Nothing here runs between cells: a table or
a figure is stamped as it is made, a result as it is first met, and saving compares the stamps.
"""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from numbers import Real
from typing import Any

from IPython.core.getipython import get_ipython
from pandas import DataFrame
from sklearn.base import BaseEstimator

from ..dataset import Dataset
from ..engine.study import Fit
from ..errors import GeneselError, check_choice, in_words
from .parameters import assigned, deciding

Identity = tuple[type, str]
_INJECTED = "# Parameters\n"  # how papermill starts the cell that it adds


@dataclass(frozen=True)
class Stamp:
    """The notebook at one moment."""

    cell: int  # the number of the running cell
    parameters: dict[str, Any]
    held: frozenset[Identity]  # its datasets and results
    datasets: dict[str, Dataset]  # by variable
    steps: dict[str, Any]  # by `variable`: what tells its text, estimators or result from others


@dataclass(frozen=True)
class Kept:
    """A file that waits to be saved."""

    content: Any
    public: bool
    stamp: Stamp | None = None  # if it was shown, and not handed to `save`
    shown: Any = None  # the Table or the Figure, which may yet be restyled
    shown_by: int = 0  # the number of a cell, which may be later than the one that made it


@dataclass
class Session:
    """Outside a kernel there is no shell, and so there are no cells and no variables."""

    files: dict[str, Kept] = field(default_factory=dict)
    holders: dict[Any, tuple[str, Any]] = field(default_factory=dict)  # variables, by their files
    _met: dict[int, tuple[Any, Identity | None, Stamp]] = field(default_factory=dict)  # by `id`
    # Where each file, variable and type of result first came: the number of its cell's first run.
    _places: dict[str | type, int] = field(default_factory=dict)

    @property
    def shell(self) -> Any:
        return get_ipython()

    @property
    def variables(self) -> dict[str, Any]:
        """The user's own."""
        everything = self.shell.user_ns if self.shell else {}
        return {name: value for name, value in everything.items() if not name.startswith("_")}

    @property
    def cells(self) -> list[str]:
        """The code of each cell that has run, by its number."""
        return self.shell.history_manager.input_hist_parsed if self.shell else [""]

    @property
    def parameters(self) -> dict[str, Any]:
        """The names that the parameters cell set when it last ran, with their present values."""
        values = self.variables
        return {name: values[name] for name in self.declared()[1] if name in values}

    def declared(self, strict: bool = False) -> tuple[int, list[str]]:
        """The number of the parameters cell's last run, and the names that it set.

        A kernel sees no tags: that cell is the one that only assigns, `out` included. With
        `strict`, refuse a misspelt parameter, of which papermill only warns.
        """
        last, names = 0, list[str]()
        for number, source in enumerate(self.cells):
            found = only_assigns(source)
            if source.startswith(_INJECTED) and names:
                for name in found if strict else ():
                    check_choice("notebook parameter", name, names)
            elif "out" in found and 2 * len(found) > len(names):
                last, names = number, found
        return last, names

    def stamp(self, value: Any = None) -> Stamp:
        """The running cell, with the notebook as it was when `value` was first met, or as it is.

        Steps, Axes and genesel's own objects are met here, if a variable holds them.
        """
        held = {id(each): each for each in self.variables.values() if _is_followed(each)}
        known = {key: self._met[key] for key in held if key in self._met}
        identities = {key: known[key][1] if key in known else _identity(held[key]) for key in held}
        datasets = {k: v for k, v in self.variables.items() if isinstance(v, Dataset)}
        results = frozenset(filter(None, identities.values()))
        named = {f"`{name}`": each for name, each in self.variables.items() if id(each) in held}
        steps = {k: identities[id(v)] or repr(_contents(v)) for k, v in named.items()}
        steps |= {f"`{k}`": v for k, v in self.variables.items() if isinstance(v, str)}
        now = Stamp(len(self.cells) - 1, deciding(self.parameters), results, datasets, steps)
        self._met = {key: (held[key], identities[key], now) for key in held} | known
        for what in [kind for kind, _ in results] + list(steps):
            self._place(what, now)
        return replace(known[id(value)][2], cell=now.cell) if id(value) in known else now

    def keep(self, name: str, kept: Kept) -> None:
        self.files[name] = replace(kept, shown_by=len(self.cells) - 1)
        self._place(name, kept.stamp or self.stamp())

    def check_data(self, result: Any) -> None:
        """Refuse a result whose data were changed afterwards, as by leaving out samples."""
        data, then = dataset_of(result), self.stamp(result).datasets
        own = {k: v for k, v in self.stamp().datasets.items() if _identity(v) == _identity(data)}
        rebound = [name for name in own if then.get(name) is data and own[name] is not data]
        changed = [name for name in rebound if own[name].fingerprint != data.fingerprint]
        # A result that was first met after the change shows it by the samples that it still has.
        if not any(data.X.index.isin(each.X.index).all() for each in own.values()):
            changed = list(own)
        if changed and data is not result:
            raise mixture(
                f"`{changed[0]}` was changed after the result was made from it. Move that step "
                "above the cell that makes the result"
            )

    def one_run(
        self, result: Any, given: Mapping[str, Kept], steps: Sequence[Any]
    ) -> dict[str, Kept]:
        """The shown files and the given ones, unless any belongs to another run than `result`.

        An outdated file whose cell has since run to its end, and shown it no more, is dropped.
        """
        now, data = self.stamp(), dataset_of(result)
        wanted = [identity for each in (data, result) if (identity := _identity(each))]
        causes = {
            "the data": self._changed("", self.stamp(data), now, []),
            "the result": self._changed("", self.stamp(result), now, []),
        }
        names = {id(each): f"`{name}`" for name, each in reversed(self.variables.items())}
        above = [f"`{step}`" for step in steps if isinstance(step, str) and step in self.variables]
        for key in filter(self._met.__contains__, map(id, steps)):
            causes[names[key]] = self._changed(names[key], self._met[key][2], now, [], above)
            above.append(names[key])
        for name, kept in given.items():
            if met := self._met.get(id(kept.content)):
                causes[name] = self._changed(name, met[2], now, wanted, above)
        stopped = self.shell.history_manager.exceptions if self.shell else {}
        latest = {source: number for number, source in enumerate(self.cells)}
        for name, kept in list(self.files.items()):
            if kept.stamp and (changed := self._changed(name, kept.stamp, now, wanted, above)):
                again = latest[self.cells[kept.stamp.cell]]
                if again > kept.shown_by and again not in stopped:
                    del self.files[name]
                else:
                    causes[name] = changed
        if outdated := [name for name in causes if causes[name]]:
            changes = in_words(sorted(set().union(*causes.values())), 5)
            raise mixture(f"{changes} changed after the notebook made {in_words(outdated, 5)}")
        start = self.declared()[0]
        for source, number in latest.items():
            is_cut = number in stopped and stopped[number]["ename"] == "KeyboardInterrupt"
            if is_cut and self.cells.index(source) < start < number:
                raise mixture(f"cell [{number}] was interrupted, and left its earlier values")
        return {**self.files, **given}

    def _changed(
        self, name: str, then: Stamp, now: Stamp, wanted: list[Identity], steps: Sequence[str] = ()
    ) -> set[str]:
        """The parameters that differ now, or else the data, result or steps that do.

        What stands above a step, or above the first result, cannot have come from it.
        """
        shared = then.parameters.keys() & now.parameters.keys()
        changed = {f"`{key}`" for key in shared if then.parameters[key] != now.parameters[key]}
        place = self._place(name, then)
        replaced = {kind for kind, _ in then.held - now.held}
        since = {
            kind: f"the {kind.__name__}" for kind, _ in set(wanted) - then.held if kind in replaced
        }
        edited = {k: k for k in steps if then.steps.get(k, now.steps[k]) != now.steps[k]}
        return changed or {
            words for what, words in (since | edited).items() if place >= self._places[what]
        }

    def _place(self, what: str | type, stamp: Stamp) -> int:
        return self._places.setdefault(what, self.cells.index(self.cells[stamp.cell]))


SESSION = Session()


def mixture(reason: str) -> GeneselError:
    return GeneselError(
        f"Nothing was saved, since it would mix two runs: {reason}. Run all cells again, in "
        "order. If you have deleted a cell, restart the kernel first."
    )


def dataset_of(value: Any) -> Any:
    """The Dataset that a value is, or was computed from; else None."""
    inner = getattr(value, "data", value) if _is_ours(value) else value
    return inner if isinstance(inner, Dataset) else None


def _is_ours(value: Any) -> bool:
    return type(value).__module__.startswith("genesel.")


def _is_followed(value: Any) -> bool:
    return _is_ours(value) or _is_step(value) or hasattr(type(value), "has_data")


def _is_step(value: Any, depth: int = 2) -> bool:
    """Whether it is an estimator, a fit or a table, or a list or dict of those."""
    if isinstance(value, dict | list) and depth:
        members = value.values() if isinstance(value, dict) else value
        return all(_is_step(each, depth - 1) for each in members)
    return isinstance(value, BaseEstimator | Fit | DataFrame)


def _contents(value: Any) -> Any:
    """A step in plain terms: an estimator's settings, a fit's genes, or a corner of a table."""
    if isinstance(value, BaseEstimator):
        return type(value), _contents(value.get_params(deep=False))
    if isinstance(value, Fit):
        return value.genes.tobytes(), value.search_score
    if isinstance(value, DataFrame):
        return value.iloc[:100, :20].to_numpy().tolist()
    if isinstance(value, dict | list | tuple):
        return list(map(_contents, value.items() if isinstance(value, dict) else value))
    return value if isinstance(value, str | Real) else type(value)


def _identity(value: Any) -> Identity | None:
    """What tells a Dataset, a Panel or a result from the one that a changed cell would make.

    A Dataset goes by its source, so that `data = data.take(rows)` is a step of one analysis.
    """
    if (data := dataset_of(value)) is None:
        return (type(value), value.checksum) if hasattr(type(value), "checksum") else None
    if data is value:
        return type(data), repr([data.name, data.sources, data.reading])
    if not hasattr(type(value), "summary"):
        return None
    parameters = getattr(value, "parameters", None)
    return type(value), repr([data.fingerprint, parameters, value.summary.to_csv()])


@cache
def only_assigns(source: str) -> list[str]:
    """The names that a cell assigns, if that is all that it does."""
    try:
        body = ast.parse(source).body
    except (SyntaxError, ValueError):
        return []
    lines = [line for line in body if isinstance(line, ast.Assign | ast.AnnAssign)]
    return list(map(assigned, lines)) if lines == body else []
