"""A notebook as something to run: its file, its parameters, and the command that repeats a run."""

import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import GeneselError, check_choice
from ..storage import shipped
from .parameters import declared_in, plain, texts_in, without_folder

Cell = dict[str, Any]

# The variable that tells a kernel its notebook: the name of a shipped one, or a path.
RUNNING_NOTEBOOK = "GENESEL_NOTEBOOK"
SHIPPED = {path.stem: path for path in sorted(shipped("notebooks").glob("*.ipynb"))}
# The notebooks with a command of their own, and the parameters that it takes by position.
COMMANDS = {
    "select_panel": ("run", ["dataset"]),
    "prognosis": ("run", ["dataset"]),
    "validate": ("validate", ["panel", "dataset"]),
}
_EXTENSIONS = re.compile(r"(\.[A-Za-z]\w*)?(\.(gz|bz2|xz|zip))?$")
_LARGEST_NOTEBOOK = 200_000_000


class Notebook:
    """A shipped notebook by its name, or any notebook by its path."""

    def __init__(self, name: str | Path) -> None:
        self.path = SHIPPED.get(str(name), Path(name))
        if self.path.suffix != ".ipynb":
            check_choice("notebook", str(name), SHIPPED)
        if not self.path.is_file():
            raise GeneselError(f"There is no notebook at {name}.")
        self.name = self.path.stem
        cells = [cell["source"] for cell in read_cells(self.path) if "parameters" in cell["tags"]]
        try:
            self.parameters = {each.name: each for each in declared_in("\n".join(cells))}
        except SyntaxError as error:
            raise GeneselError(f"The parameters cell of {name} is not Python: {error}.") from None
        self.defaults = {key: each.default for key, each in self.parameters.items()}

    def checked(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """`given` in the types that papermill passes intact, refusing undeclared names."""
        for name in given:
            check_choice(f"{self.name} parameter", name, self.parameters)
        return plain(dict(given))

    def from_text(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Parameters that were typed as text, each read as the type that the notebook declares.

        So classes called `yes` and `no`, or a column called `007`, stay what they are.
        """
        return {name: self._read(name, text) for name, text in self.checked(given).items()}

    def _read(self, name: str, text: Any) -> Any:
        if isinstance(text, dict):  # cohorts by name, which may have options of their own
            return {k: self._read(k if k in self.parameters else name, v) for k, v in text.items()}
        return self.parameters[name].read(text)

    def folder_for(self, parameters: Mapping[str, Any]) -> str:
        """A name for a run's folder: "khan" for the main notebook, else such as "khan-mice"."""
        given = plain(parameters.get("dataset") or self.defaults.get("dataset") or "")
        sources = [given] if isinstance(given, str) else [*map(str, given)]
        names = [_EXTENSIONS.sub("", Path(each).name, count=1).strip(".") for each in sources]
        if not (dataset := "+".join(names)[:100]):
            return self.name
        return dataset if self.name == "select_panel" else f"{dataset}-{self.name}"


def main_notebook(parameters: Mapping[str, Any]) -> str:
    """The notebook for the kind of outcome that the parameters name."""
    return "prognosis" if any(map(parameters.get, ("time", "event", "value"))) else "select_panel"


def read_cells(path: Path) -> list[Cell]:
    """A notebook's cells, each with `source` as one text and its `tags`."""
    try:
        if path.stat().st_size > _LARGEST_NOTEBOOK:
            raise ValueError(f"it is over {_LARGEST_NOTEBOOK // 10**6} MB")
        return [
            cell | {"source": "".join(cell["source"]), "tags": cell["metadata"].get("tags", [])}
            for cell in json.loads(path.read_bytes())["cells"]
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise GeneselError(f"{path} cannot be read as a notebook: {error}.") from None


def repeat_command(name: str, parameters: Mapping[str, Any]) -> str:
    """The shell command that runs a notebook with these (portable) parameters."""
    if name not in SHIPPED or not set(parameters) <= set(defaults := Notebook(name).defaults):
        return _by_name(
            without_folder(f"{name.removesuffix('.ipynb')}.ipynb"), parameters
        )  # a copy
    given = {k: v for k, v in parameters.items() if k in ("dataset", "seed") or v != defaults[k]}
    command, positional = COMMANDS.get(name, ("", []))
    is_reached = command == "validate" or main_notebook(given) == name
    if not (is_reached and all(map(given.get, positional)) and all(map(_fits, given.values()))):
        return _by_name(name, given)
    words = texts_in([given.pop(key) for key in positional])
    words += [word for key, value in given.items() for word in _option(key, value)]
    return shlex.join(["genesel", command, *words])


def _by_name(notebook: str, given: Mapping[str, Any]) -> str:
    words = ["genesel", "notebook", notebook]
    for name, value in given.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        words.append(f"{name}={text}")
    return shlex.join(words)


def _fits(value: Any) -> bool:
    """Whether an option can give this value."""
    items = value if isinstance(value, list) else [value]
    return bool(items) and all(isinstance(item, str | int | float) for item in items)


def _option(name: str, value: Any) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    texts = [str(item) for item in (value if isinstance(value, list) else [value])]
    if any(text.startswith("-") for text in texts):
        return [f"--{flag}={text}" for text in texts]
    return [f"--{flag}", *texts]
