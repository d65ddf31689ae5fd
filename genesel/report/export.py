"""An executed notebook as one self-contained HTML page, with its answer first."""

import base64
import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from html import escape
from itertools import takewhile
from typing import Any
from urllib.parse import unquote, urlsplit

import mistune
from bs4 import BeautifulSoup, Tag
from latex2mathml.converter import convert
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from .notebook import Cell
from .templates import render

_UNSHOWN = ("style", "progress", "saved")  # kinds of output that belong to the live notebook
_CODE_OR_FORMULA = re.compile(r"(?s)(`+).+?\1|\\\$|\$\$(.+?)\$\$|\$(?!\s)([^$]+?)(?<!\s)\$")
_PLOT_OBJECTS = re.compile(r"(\[|array\(\[+)?<(Axes|matplotlib\.|seaborn\.|Figure size)|Text\(")
# Each of genesel's outputs carries its style, which a page has once.
_OWN_STYLE = re.compile(r'<style>[^<]*</style>\s*(?=<div class="genesel)')
_PICTURES = ("image/svg+xml", "image/png", "image/jpeg")
_PYTHON = PythonLexer(), HtmlFormatter()
_markdown = mistune.create_markdown(escape=False, plugins=["table", "strikethrough"])


def facts(output: Mapping[str, Any]) -> dict[str, Any]:
    """What genesel noted of an output: its `kind`, and `per_sample` unless it is public."""
    return {"kind": "", "per_sample": True} | output.get("metadata", {}).get("genesel", {})


def content(output: Mapping[str, Any], kind: str = "text/plain") -> str:
    return "".join(output.get("data", {}).get(kind, ""))


def outputs_of(cells: Iterable[Cell]) -> list[dict[str, Any]]:
    return [output for cell in cells for output in cell.get("outputs", ())]


def is_shown(output: Mapping[str, Any]) -> bool:
    """Whether an output belongs in a report, as progress, warnings and `<Axes>` do not."""
    is_object = list(output.get("data", ())) == ["text/plain"] and (
        _PLOT_OBJECTS.match(content(output)) or content(output) == "None"
    )
    return not (is_object or output.get("name") == "stderr" or facts(output)["kind"] in _UNSHOWN)


def body_of(cells: Iterable[Cell]) -> BeautifulSoup:
    """The HTML for the cells of `read_cells`."""
    parts = []
    code: list[str] = []  # cells with nothing to show between them share one fold
    for cell in [*_arranged(list(cells)), {"cell_type": "markdown", "source": ""}]:
        shown = "".join(map(_output_html, filter(is_shown, cell.get("outputs", ()))))
        if cell["cell_type"] == "markdown":
            shown = _prose(cell["source"]) or " "
        elif cell["cell_type"] == "code" and cell["source"].strip():
            code.append(highlight(cell["source"], *_PYTHON))
        if shown and code:
            parts.append(f'<details class="code"><summary>Code</summary>{"".join(code)}</details>')
            code = []
        parts.append(shown)
    return BeautifulSoup(_OWN_STYLE.sub("", "".join(parts)), "html.parser")


def report_html(body: BeautifulSoup, record: Mapping[str, Any], **extras: Any) -> str:
    """The page around a body. `extras` go to the template."""
    heading = body.find("h1")
    title = heading.extract().get_text() if heading else record["notebook"]
    parts = {"title": title, "contents": _contents(body), "body": Markup(body), "record": record}
    return page("report.html.j2", **parts, **extras)


def page(template: str, **variables: Any) -> str:
    """A whole page, whose policy lets its own script run, and no other."""
    script = render("page.js")
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return str(render(template, script=script, script_hash=allowed, **variables))


def unlink_dead(html: Tag, exists: Callable[[str], bool]) -> None:
    """Put plain text in place of each relative link that leads nowhere."""
    for link in html.find_all("a", href=True, download=False):
        address = urlsplit(str(link["href"]))
        if address.path and not address.scheme and not exists(unquote(address.path)):
            link.unwrap()


def _arranged(cells: list[Cell]) -> list[Cell]:
    """Without the optional sections that are empty, and with the answer above the first section."""
    answer = [cell for cell in cells if "answer" in cell["tags"]]
    cells = [cell for cell in cells if "answer" not in cell["tags"]]
    kept, skipped = [], 0
    for place, cell in enumerate(cells):
        if "optional" in cell["tags"] and (level := _level(cell)):
            rest = cells[place + 1 :]
            section = list(takewhile(lambda each: not 0 < _level(each) <= level, rest))
            if not any(map(is_shown, outputs_of(section))):
                skipped = max(skipped, place + 1 + len(section))
        if place >= skipped:
            kept.append(cell)
    opening = len(list(takewhile(lambda cell: _level(cell) < 2, kept)))
    return [*kept[:opening], *answer, *kept[opening:]]


def _level(cell: Cell) -> int:
    """Of the heading that a cell starts with; else 0."""
    marks = re.match(r"\s*(#+) ", cell["source"]) if cell["cell_type"] == "markdown" else None
    return len(marks[1]) if marks else 0


def _prose(source: str) -> str:
    """Markdown as HTML, with its formulas as MathML, which browsers draw themselves."""
    formulas: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        if not (latex := found[2] or found[3]):
            return found[0]
        try:
            formulas.append(convert(latex.strip(), display="block" if found[2] else "inline"))
        except Exception:  # the converter's errors share no base
            formulas.append(f"<code>{escape(found[0])}</code>")
        return f"FORMULA{len(formulas) - 1}ALUMROF"

    html = str(_markdown(_CODE_OR_FORMULA.sub(set_aside, source)))
    return re.sub(r"FORMULA(\d+)ALUMROF", lambda token: formulas[int(token[1])], html)


def _output_html(output: Mapping[str, Any]) -> str:
    if html := content(output, "text/html") or _prose(content(output, "text/markdown")):
        return f'<div class="output">{html}</div>'
    for kind in _PICTURES:
        if picture := content(output, kind):
            coded = base64.b64encode(picture.encode()).decode() if "svg" in kind else picture
            return render("figure.html.j2", figure={}, source=f"data:{kind};base64,{coded}")
    text = "".join(output.get("text", "")) or content(output)
    return f"<pre>{escape(without_colors(text))}</pre>" if text.strip() else ""


def without_colors(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def _contents(body: BeautifulSoup) -> list[tuple[str, str]]:
    """Give each section a distinct id, and list the sections."""
    sections: dict[str, str] = {}
    for heading in body.find_all("h2"):
        text = heading.get_text().strip()
        anchor = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-") or "section"
        if anchor in sections:
            anchor = f"{anchor}-{len(sections)}"
        heading["id"], sections[anchor] = anchor, text
    return list(sections.items())
