"""An executed notebook as one self-contained HTML page."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import nbformat
from bs4 import BeautifulSoup, Tag
from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup
from nbconvert import HTMLExporter
from papermill.translators import translate_parameters

TEMPLATES = Path(__file__).parent / "templates"
INJECTED_TAG = "injected-parameters"
_PAGES = Environment(
    loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


def write_report(
    notebook: Any, parameters: Mapping[str, Any], record: Mapping[str, Any], folder: Path
) -> None:
    """Write `report.ipynb` and `report.html`, free of progress, warnings and local paths."""
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if INJECTED_TAG in cell.metadata.get("tags", ()):
            cell.source = translate_parameters("python3", "python", parameters)
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    nbformat.write(notebook, folder / "report.ipynb")
    (folder / "report.html").write_text(report_html(notebook, record), encoding="utf-8")


def report_html(
    notebook: Any,
    record: Mapping[str, Any],
    has_file: Callable[[str], bool] | None = None,
    **extras: Any,
) -> str:
    """The page for a notebook.

    A relative link that `has_file` denies becomes plain text. `extras` go to the template.
    """
    exporter = HTMLExporter(
        template_name="base",
        template_file="cells.html.j2",
        extra_template_paths=[str(TEMPLATES)],
        exclude_anchor_links=True,
        default_preprocessors=[],
    )
    body = BeautifulSoup(exporter.from_notebook_node(notebook)[0], "html.parser")
    _merge_code(body)
    for link in body.select("a[href]"):
        address = urlsplit(str(link["href"]))
        if has_file and address.path and not address.scheme and not has_file(unquote(address.path)):
            link.unwrap()
    heading = body.find("h1")
    return render(
        "report.html.j2",
        title=heading.extract().get_text() if heading else record["notebook"],
        contents=_contents(body),
        body=Markup(str(body)),
        record=record,
        **extras,
    )


def render(template: str, **variables: Any) -> str:
    """One of the pages in `templates/`, with every variable escaped."""
    return _PAGES.get_template(template).render(**variables)


def _merge_code(body: BeautifulSoup) -> None:
    """Cells with nothing to show between them share one fold."""
    for fold in body.select("details.code"):
        before = fold.find_previous_sibling()
        if isinstance(before, Tag) and before.name == "details" and before.get("class") == ["code"]:
            before.extend(fold.select(".highlight"))
            fold.decompose()


def _contents(body: BeautifulSoup) -> list[tuple[str, str]]:
    """Give each section a distinct id, and list the sections."""
    sections: dict[str, str] = {}
    for heading in body.select("h2"):
        text = heading.get_text().strip()
        anchor = re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-") or "section"
        if anchor in sections:
            anchor = f"{anchor}-{len(sections)}"
        heading["id"], sections[anchor] = anchor, text
    return list(sections.items())
