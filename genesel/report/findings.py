"""What a finished run found, for the terminal and for a site's index."""

import re
from typing import Any

from .export import content, facts, outputs_of
from .folder import NOTEBOOK, RunFolder
from .notebook import Cell, read_cells

# Release 0.1 said this among the notes that might name samples.
_FILTERED = "The genes were filtered on all samples, before any were held out."


def executed_cells(run: RunFolder) -> list[Cell]:
    """The cells of a run's notebook; none if it left none, or if it was edited after the run."""
    cells = read_cells(run.path / NOTEBOOK) if run.is_intact(NOTEBOOK) else []
    for output in outputs_of(cells):
        if facts(output)["kind"] == "methods":  # in release 0.1 it ended with the record's command
            html = content(output, "text/html")
            output["data"]["text/html"] = re.sub("(?s)<h2>Repeat this run.*", "</div>", html)
    return cells


def findings_of(run: RunFolder) -> dict[str, Any]:
    """The findings that a run recorded or, failing that, the public boxes on its page."""
    found = dict(run.record.get("findings") or {})
    if "answer" in found:
        return {"cautions": []} | found
    outputs = outputs_of(executed_cells(run))
    boxes: dict[str, list[str]] = {"answer": [], "caution": []}
    for output in outputs:
        box = re.search('<blockquote class="(answer|caution)"', content(output, "text/html"))
        if box and not facts(output)["per_sample"]:
            boxes[box[1]].append(" ".join(content(output).split()))
    if "findings" not in run.record and any(_FILTERED in content(output) for output in outputs):
        boxes["caution"].append(_FILTERED)
    said = " ".join(boxes["answer"] + boxes["caution"])
    cautions = boxes["caution"] + [each for each in found.get("cautions", ()) if each not in said]
    return found | {"answer": " ".join(boxes["answer"]), "cautions": cautions}
