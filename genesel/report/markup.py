"""Users' text and tables as HTML. Everything that a report escapes is escaped here."""

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from html import escape, unescape
from numbers import Integral, Real
from string import Formatter
from typing import Any

import mistune
import numpy as np
import pandas as pd

Formats = Mapping[Any, str | Callable[[Any], str]]
Links = Mapping[Any, Iterable[Any]]

LONG_TEXT = 160  # characters in a cell, past which the rest is folded away
_markdown = mistune.create_markdown(escape=False, plugins=["table"])


class _SetAside(Formatter):
    """Leaves a token for each value, so that Markdown never sees the values."""

    def __init__(self) -> None:
        self.texts: list[str] = []

    def format_field(self, value: Any, format_spec: str) -> str:
        self.texts.append(format(value, format_spec))
        return f"VALUE{len(self.texts) - 1}EULAV"


def prose(template: str, values: Mapping[str, Any]) -> str:
    """A trusted Markdown template as HTML, with `values` filled in as plain text."""
    aside = _SetAside()
    html = str(_markdown(aside.vformat(textwrap.dedent(template).strip(), (), values)))
    return re.sub(r"VALUE(\d+)EULAV", lambda token: escape(aside.texts[int(token[1])]), html)


def table(
    frame: pd.DataFrame, caption: str, formats: Formats | None = None, links: Links | None = None
) -> str:
    """The columns of `frame` as an HTML table, with numbers set to the right."""
    formats, links = formats or {}, links or {}
    heads, columns = [], []
    for name, column in frame.items():
        texts = [_cell_text(value, formats.get(name)) for value in column]
        urls = links.get(name, [None] * len(texts))
        kind = _column_kind(column, texts)
        title = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
        heads.append(f'<th scope="col" class="{kind}">{escape(title)}</th>')
        columns.append(
            [
                f'<td class="{kind}">{_cell(text, url)}</td>'
                for text, url in zip(texts, urls, strict=True)
            ]
        )
    rows = "\n".join(f"<tr>{''.join(cells)}</tr>" for cells in zip(*columns, strict=True))
    return (
        f'<figure class="table"><figcaption>{escape(caption)}</figcaption>'
        f'<div class="scroll"><table><thead><tr>{"".join(heads)}</tr></thead>\n'
        f"<tbody>{rows}</tbody></table></div></figure>"
    )


def as_text(html: str) -> str:
    """What HTML made here says, for a terminal."""
    spaced = re.sub(r"(?s)<style>.*</style>", "", html)
    spaced = re.sub(r"</t[dh]>", "  ", re.sub(r"</(p|h\d|li|pre|figcaption)>", "\n", spaced))
    return unescape(re.sub(r"<[^>]*>", "", spaced)).strip()


def _column_kind(column: pd.Series, texts: list[str]) -> str:
    if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column):
        return "number"
    longest = max((len(line) for text in texts for line in text.splitlines()), default=0)
    return "short" if longest <= 22 else "text" if longest <= 60 else "long"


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


def _cell(text: str, url: object) -> str:
    if isinstance(url, str) and url.startswith(("https://", "http://", "./")):
        return f'<a href="{escape(url)}" rel="noreferrer">{escape(text)}</a>'
    if len(text) <= LONG_TEXT:
        return escape(text).replace("\n", "<br>")
    cut = text.rfind(" ", 1, LONG_TEXT * 2 // 3) + 1 or LONG_TEXT
    return f"<details><summary>{escape(text[:cut])}</summary>{escape(text[cut:])}</details>"
