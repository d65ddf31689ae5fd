"""What a notebook shows and saves."""

import os
import platform
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.core.getipython import get_ipython
from IPython.display import display

from .. import __version__
from ..dataset import Dataset
from ..io import write_csv
from ..plots.style import use_style
from . import figures, markup
from .folder import check_replaceable, replacing, write_record
from .parameters import (
    OWN_NOTEBOOK,
    check_injected,
    declared,
    find_notebook,
    portable,
    repeat_command,
)

MOST_ROWS = 200  # shown in a table; its CSV file has them all
_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "numba", "matplotlib")
_STYLE = Path(__file__).parent / "templates" / "outputs.css"


class _Output(dict[str, str]):
    """An output by MIME type. Outside a notebook `display` prints it, so it prints as text."""

    def __str__(self) -> str:
        return self["text/plain"]


class Page:
    """Shows a notebook's findings, with users' text kept as text, and saves them as files.

    `per_sample=True` marks an output that holds sample ids or values of single samples.
    `genesel publish` keeps only what a Page has shown or saved without that mark.

    Parameters
    ----------
    out : str, Path or None
        The folder that `finish` puts the files in. With "" or None, nothing is written.
    """

    def __init__(self, out: str | Path | None = None) -> None:
        if shell := get_ipython():
            check_injected(shell.user_ns.get("In", ()))
        use_style()
        self.out = Path(out) if out else None
        self._draft = tempfile.TemporaryDirectory(prefix="genesel-") if out else None
        self._shareable: set[str] = set()
        self._show("style", f"<style>{_STYLE.read_text(encoding='utf-8')}</style>", False)

    def say(self, template: str, /, *, per_sample: bool = False, **values: Any) -> None:
        """Show Markdown. The template is trusted; the values that fill its `{fields}` are not."""
        self._show("text", markup.prose(template, values), per_sample)

    def answer(self, template: str, /, *, per_sample: bool = False, **values: Any) -> None:
        """Like `say`, in the box that holds a report's main finding."""
        html = f'<blockquote class="answer">{markup.prose(template, values)}</blockquote>'
        self._show("answer", html, per_sample)

    def caution(self, template: str, /, *, per_sample: bool = False, **values: Any) -> None:
        """Like `say`, in a box for what the reader must not miss."""
        html = f'<blockquote class="caution">{markup.prose(template, values)}</blockquote>'
        self._show("caution", html, per_sample)

    def table(
        self,
        frame: pd.DataFrame,
        caption: str,
        name: str | None = None,
        *,
        formats: markup.Formats | None = None,
        links: markup.Links | None = None,
        index: bool | None = None,
        most_rows: int = MOST_ROWS,
        per_sample: bool = False,
    ) -> None:
        """Show a table, and save it unrounded as `tables/<name>.csv`.

        Parameters
        ----------
        formats : mapping, optional
            For a column, a format such as "{:.1%}" or a function that gives a value's text.
        links : mapping, optional
            For a column, a web address (or None) for each row.
        index : bool, optional
            Whether the index is shown. By default it is, unless it only numbers the rows.
        """
        if index is None:
            index = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
        if index:
            titles = [title or "" for title in frame.index.names]
            frame = frame.reset_index(names=titles, allow_duplicates=True)
        if name:
            self.save(frame, f"tables/{name}.csv", per_sample=per_sample)
        shown = frame.head(most_rows)
        urls = {column: list(each)[:most_rows] for column, each in (links or {}).items()}
        cut = f" The first {most_rows:,} of {len(frame):,} rows." if len(frame) > most_rows else ""
        self._show("table", markup.table(shown, caption + cut, formats, urls), per_sample)

    def figure(
        self,
        drawing: Any,
        caption: str,
        name: str,
        alt: str | None = None,
        *,
        per_sample: bool = False,
    ) -> None:
        """Show the figure of an Axes (or a Figure), save it as `figures/<name>.svg`, close it."""
        svg = figures.to_svg(drawing)
        if path := self.path(f"figures/{name}.svg", per_sample=per_sample):
            path.write_bytes(svg)
        self._show("figure", figures.to_html(svg, caption, alt or caption), per_sample)

    def save(
        self, frame: pd.DataFrame, name: str, *, index: bool = False, per_sample: bool = True
    ) -> None:
        """Save a table as a result file. It is published only with `per_sample=False`."""
        if path := self.path(name, per_sample=per_sample):
            write_csv(frame, path, index=index)

    def path(self, name: str, *, per_sample: bool = True) -> Path | None:
        """Where to write a result file of another kind, or None if nothing is to be written."""
        if self._draft is None:
            return None
        (self._shareable.discard if per_sample else self._shareable.add)(name)
        path = Path(self._draft.name) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def finish(
        self,
        notebook: str,
        parameters: Mapping[str, Any],
        data: Dataset | None = None,
        methods_text: str = "",
        citations: Iterable[str] = (),
        *,
        inputs: Mapping[str, str] | None = None,
    ) -> None:
        """Show the methods and how to repeat the run; put the files and `run.json` into `out`.

        `parameters` may be `globals()`, of which the notebook's declared parameters are taken.
        `methods_text` is plain text. `inputs` gives, by file name, the SHA-256 of any input
        beside the data's own.
        """
        notebook = os.environ.get(OWN_NOTEBOOK) or notebook
        if "__builtins__" in parameters:
            parameters = {name: parameters[name] for name in declared(find_notebook(notebook))}
        recorded = portable(parameters)
        versions = {"genesel": __version__, "Python": platform.python_version()}
        versions |= {library: version(library) for library in _LIBRARIES}
        command = repeat_command(notebook, recorded)
        sources = [*citations, *([data.citation] if data and data.citation else [])]
        self._show("methods", _closing(methods_text, sources, command, versions), False)
        if self.out is None or self._draft is None:
            return
        record = {
            "notebook": Path(notebook).stem,
            "finished": datetime.now(UTC).isoformat(timespec="seconds"),
            "dataset": _described(data) if data else None,
            "parameters": recorded,
            "seed": recorded.get("seed"),
            "inputs": {**(data.sources if data else {}), **(inputs or {})},
            "versions": versions,
            "command": command,
        }
        check_replaceable(self.out, Path(notebook).stem, parameters)
        with replacing(self.out) as staging:
            shutil.copytree(self._draft.name, staging, dirs_exist_ok=True)
            write_record(staging, record, self._shareable)

    def _show(self, kind: str, html: str, per_sample: bool) -> None:
        # The last two classes stop JupyterLab from reading text between dollar signs as TeX.
        wrapped = f'<div class="genesel mathjax_ignore tex2jax_ignore">{html}</div>'
        output = _Output({"text/html": wrapped, "text/plain": markup.as_text(html)})
        facts = {"kind": kind, "per_sample": per_sample}
        display(
            output,
            raw=True,
            metadata={"genesel": facts},
        )


def _described(data: Dataset) -> dict[str, Any]:
    counts = {} if data.y is None else data.y.value_counts().sort_index()
    return {
        "name": data.name,
        "samples": data.X.shape[0],
        "genes": data.X.shape[1],
        "classes": {str(name): int(count) for name, count in counts.items()},
    }


def _closing(methods: str, citations: list[str], command: str, versions: dict[str, str]) -> str:
    paragraphs = "".join(f"<p>{escape(part)}</p>" for part in methods.split("\n\n") if part.strip())
    items = "".join(f"<li>{escape(citation)}</li>" for citation in dict.fromkeys(citations))
    software = ", ".join(f"{name} {number}" for name, number in versions.items())
    return (
        (f"<h2>Methods</h2>{paragraphs}" if paragraphs else "")
        + (f'<h3>References</h3><ul class="references">{items}</ul>' if items else "")
        + f"<h2>Repeat this run</h2><pre><code>{escape(command)}</code></pre>"
        + f'<p class="versions">Made with {escape(software)}.</p>'
    )
