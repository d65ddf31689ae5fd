"""Text, tables and figures as the values of notebook cells, with users' text kept as text.

What a cell shows is published only if it is marked `public`, and even then not if it names a
sample. Tables and figures that have a name and were shown are written by `save`.
"""

import base64
import io
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, ClassVar

import mistune
import numpy as np
import pandas as pd
from markupsafe import Markup

from ..errors import GeneselError
from ..io.results import for_excel, write_csv
from ..plots.captions import marks_of
from .notebook import RUNNING_NOTEBOOK
from .privacy import names_samples
from .session import SESSION, Kept, Stamp
from .templates import render

_LARGEST_DOWNLOAD = 5_000_000  # bytes of CSV inside a page
_markdown = mistune.create_markdown(escape=False, plugins=["table"])


@dataclass(frozen=True, repr=False, eq=False)
class Shown:
    """Something for a report."""

    kind: ClassVar[str]
    public: bool
    stamp: Stamp | None = field(default=None, kw_only=True)  # if it has a file

    def rendered(self) -> tuple[Markup, dict[str, Any], bool]:
        """Its HTML, its files by name, and whether it may be published."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        html, files, public = self.rendered()
        for name, content in files.items():
            SESSION.keep(name, Kept(content, public, self.stamp, self))
        bundle = {"text/html": render("output.html.j2", html=html), "text/plain": repr(self)}
        return bundle, {"genesel": {"kind": self.kind, "per_sample": not public}}


@dataclass(frozen=True, repr=False, eq=False)
class Text(Shown):
    """A passage. Passages are joined with `+`."""

    kind = "text"
    html: Markup

    def rendered(self) -> tuple[Markup, dict[str, Any], bool]:
        return self.html, {}, self.public and not names_samples(repr(self))

    def __add__(self, other: "Text | None") -> "Text":
        return Text(self.public and other.public, self.html + other.html) if other else self

    def __repr__(self) -> str:
        blocks = re.split(r"</(?:p|li|h\d|tr)>", self.html)
        return "\n".join(filter(None, (Markup(block).striptags() for block in blocks)))


@dataclass(frozen=True, repr=False, eq=False)
class Table(Shown):
    """A DataFrame, `frame`, with a caption."""

    kind = "table"
    frame: pd.DataFrame
    caption: str
    name: str | None
    formats: Mapping[Any, str | Callable[[Any], str]] | None = None
    links: Mapping[Any, Iterable[Any]] | None = None
    index: bool | None = None
    most_rows: int = 200  # that are shown; its CSV has them all

    def rendered(self) -> tuple[Markup, dict[str, Any], bool]:
        frame = flat(self.frame, self.index)
        columns = [self._column(title, column) for title, column in frame.items()]
        write_csv(frame, buffer := io.StringIO())
        csv = for_excel(buffer.getvalue())
        download = _address("text/csv", csv) if len(csv) <= _LARGEST_DOWNLOAD else None
        html = render("table.html.j2", table=self, columns=columns, download=download)
        public = self.public and not names_samples(self.caption, frame)
        return html, {f"tables/{self.name}.csv": csv} if self.name else {}, public

    def _column(self, title: Any, values: pd.Series) -> dict[str, Any]:
        shown = values.iloc[: self.most_rows]
        texts = [_cell_text(value, (self.formats or {}).get(title)) for value in shown]
        longest = max((len(line) for each in texts for line in each.splitlines()), default=0)
        kind = "short" if longest <= 22 else "text" if longest <= 60 else "long"
        is_number = values.dtype.kind in "iuf"
        urls = list((self.links or {}).get(title, [None] * len(texts)))
        return {
            "title": " ".join(map(str, title)) if isinstance(title, tuple) else title,
            "kind": "number" if is_number else kind,
            "texts": texts,
            "numbers": shown.tolist() if is_number else None,
            "urls": [url if re.match(r"https?://|\.\.?/", str(url)) else None for url in urls],
        }

    def __repr__(self) -> str:
        return f"{self.caption}\n{self.frame.to_string(max_rows=20, max_colwidth=40)}"


@dataclass(frozen=True, repr=False, eq=False)
class Figure(Shown):
    """The figure of an Axes, `ax`, with a caption. It is drawn anew each time that it is shown.

    It is not published if it has other `marks` than it was captioned with: they could be patients.
    """

    kind = "figure"
    ax: Any
    caption: str
    name: str | None
    marks: set[Any]

    def rendered(self) -> tuple[Markup, dict[str, Any], bool]:
        from .svg import for_phones, to_svg

        svg = to_svg(self.ax.figure)
        is_for_a_page = RUNNING_NOTEBOOK in os.environ or not SESSION.shell
        narrow = for_phones(self.ax.figure) if is_for_a_page else None
        source, phone = (each and _address("image/svg+xml", each) for each in (svg, narrow))
        html = render("figure.html.j2", figure=self, source=source, phone=phone)
        words = Markup(" ".join(re.findall(r"(?s)<text.*?</text>", svg.decode()))).striptags()
        public = self.public and not names_samples(f"{self.caption} {words}")
        public = public and marks_of(self.ax.figure) <= self.marks
        return html, {f"figures/{self.name}.svg": svg} if self.name else {}, public

    def __repr__(self) -> str:
        return f"Figure: {self.caption}"


def text(template: str, /, *, public: bool = False, **values: Any) -> Text:
    """A passage of Markdown. The values that fill its `{fields}` are never read as markup.

    A list, in a paragraph of its own, becomes bullet points.

    >>> text("**{gene}** is right {share:.0%} of the time.", gene="<CD33>", share=0.9)
    <CD33> is right 90% of the time.
    """
    html = str(_markdown(textwrap.dedent(template).strip()))
    for name, value in values.items():
        if isinstance(value, list | tuple):
            html = html.replace(f"<p>{{{name}}}</p>", f"<ul>{{{name}}}</ul>")
            values[name] = Markup().join(Markup("<li>{}</li>").format(item) for item in value)
    return Text(public, Markup(html).format(**values))


def answer(template: str, /, *, public: bool = False, **values: Any) -> Text:
    """Like `text`, in the box that holds a report's main finding."""
    return Text(public, _boxed("answer", text(template, **values).html))


def caution(sentences: str | Text | Iterable[str], /, *, public: bool = False) -> Text | None:
    """Plain sentences or a `text`, in a box for what the reader must not miss. None if empty."""
    if isinstance(sentences, Text):
        return Text(public, _boxed("caution", sentences.html))
    html = _paragraphs([sentences] if isinstance(sentences, str) else sentences)
    return Text(public, _boxed("caution", html)) if html else None


def methods(paragraphs: str, citations: Iterable[str] = (), *, public: bool = False) -> Text:
    """Plain text for a manuscript, with blank lines between paragraphs, and its references."""
    html = _paragraphs(paragraphs.split("\n\n"))
    if sources := _paragraphs(dict.fromkeys(citations)):
        html += Markup('<h3>References</h3><div class="references">{}</div>').format(sources)
    return Text(public, html)


def table(
    frame: Any, caption: str, name: str | None = None, *, public: bool = False, **layout: Any
) -> Table | None:
    """A DataFrame or Series with a caption, which `save` writes unrounded as `tables/<name>.csv`.

    With no frame or no rows it is None, of which a notebook shows nothing.

    Parameters
    ----------
    formats : mapping, optional
        For a column, a format such as "{:.1%}" or a function that gives a value's text.
    links : mapping, optional
        For a column, a web address (or None) for each row.
    index : bool, optional
        Whether the index is shown. By default it is, unless it only numbers the rows.
    most_rows : int, default 200
        How many rows are shown.
    """
    if frame is None or not len(frame):
        return None
    whole = frame.to_frame() if isinstance(frame, pd.Series) else frame
    return Table(public, whole, caption, name, **layout, stamp=SESSION.stamp(frame))


def figure(
    ax: Any, caption: str, name: str | None = None, *, public: bool = False
) -> Figure | None:
    """The figure of an Axes with a caption, which `save` writes as `figures/<name>.svg`."""
    import matplotlib.pyplot as plt

    if ax is None:
        return None
    first = ax.flat[0] if isinstance(ax, np.ndarray) else ax
    if not hasattr(first, "figure"):
        raise GeneselError(f"A figure takes matplotlib's Axes, not a {type(ax).__name__}.")
    plt.close(first.figure)  # or the notebook would show it a second time
    return Figure(public, first, caption, name, marks_of(first.figure), stamp=SESSION.stamp(first))


def flat(frame: pd.DataFrame, index: bool | None = None) -> pd.DataFrame:
    """The frame with its index as columns; by default, unless that only numbers the rows."""
    if index is None:
        index = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
    titles = [title or "" for title in frame.index.names]
    return frame.reset_index(names=titles, allow_duplicates=True) if index else frame


def _boxed(kind: str, html: Markup) -> Markup:
    return Markup('<blockquote class="{}">{}</blockquote>').format(kind, html)


def _paragraphs(parts: Iterable[str]) -> Markup:
    return Markup().join(Markup("<p>{}</p>").format(part) for part in parts if part.strip())


def _address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _cell_text(value: Any, form: str | Callable[[Any], str] | None) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return "–"
    if form is not None:
        return form(value) if callable(form) else form.format(value)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:,.0f}" if abs(float(value)) >= 100 else f"{value:.3g}"
    return str(value)
