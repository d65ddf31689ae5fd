"""The hand-over sheet as a spreadsheet: type a sample's values, and its formulas make the call.

Users' text stands only in cells of its own, to which the formulas refer. "#" is a formula's row.
"""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from bs4 import BeautifulSoup
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from ..preprocessing.logs import LAST_CYCLE, UNLOGGED
from ..preprocessing.scale import LEAST_USUAL_CT
from .assay import DYNAMIC_RANGE
from .ranges import REACH

ROWS = 96  # a plate
_YELLOW = PatternFill("solid", start_color="FFF9DB")
_MEDIAN = '(LARGE({0},INT((COUNTIF({0},">0")+1)/2))+LARGE({0},INT(COUNTIF({0},">0")/2)+1))/2'
_LOGS = {
    "ct": f"MAX({LAST_CYCLE}-{{v}},0)",
    "counts": "LOG({v}+0.5,2)",
    "tpm": "LOG({v}+1,2)",
    "linear": f"LOG(MAX({{v}},{{median}}/{DYNAMIC_RANGE}),2)",
}


class _Page:
    """A worksheet that is filled a column at a time."""

    def __init__(self, book: Workbook, title: str) -> None:
        self.page, self.width = book.create_sheet(title), 0
        self.page.freeze_panes = "B2"

    def column(self, title: str, values: Iterable[Any], width: int = 14) -> str:
        """Add texts and numbers as they are, and give the address with "#" for the row."""
        self.width += 1
        for row, value in enumerate([title, *values], start=1):
            cell = self.page.cell(row, self.width, None if pd.isna(value) else _legal(value))
            cell.data_type = "s" if isinstance(value, str) else cell.data_type
            cell.font, cell.alignment = Font(bold=row == 1), Alignment(wrap_text=True)
        self.page.column_dimensions[letter := get_column_letter(self.width)].width = width
        return f"{self.page.title}!${letter}#"

    def formula(self, title: str, formula: str, width: int = 14) -> str:
        address = self.column(title, (), width)
        for row in range(2, ROWS + 2):
            cell = self.page.cell(row, self.width, "=" + formula.replace("#", str(row)))
            if self.page.title == "Samples":
                cell.number_format = "0.000"
        return address

    def entry(self, title: str) -> str:
        address = self.column(title, ())
        for row in range(2, ROWS + 2):
            self.page.cell(row, self.width).fill = _YELLOW
        return address


def _legal(value: Any) -> Any:
    return ILLEGAL_CHARACTERS_RE.sub(" ", value) if isinstance(value, str) else value


def _at(address: str, place: int) -> str:
    return address.replace("#", f"${place + 2}")


def _span(first: str, last: str) -> str:
    return f"{first}:{last.partition('!')[2]}"


def workbook(sheet: Any) -> Workbook:
    """From a `Handover`. A panel that needs the whole profile gets only its table and its steps."""
    panel, book = sheet.panel, Workbook()
    del book[book.sheetnames[0]]
    steps = BeautifulSoup(sheet.render(page=False), "html.parser").select("p, li")[:-2]
    words = [" ".join(step.text.split()) for step in steps]
    pages = [] if panel.needs_profile else [_Page(book, "Samples"), _Page(book, "Working")]
    table, genes = _Page(book, "Panel"), sheet.genes
    names = genes["symbol"].where(genes["symbol"] != "", genes["id"])
    known = {"name": table.column("gene", names)}
    known |= {name: table.column(name, genes[name]) for name in genes.columns.drop("symbol")}
    weights = _Page(book, "Weights")
    weights.column("term", sheet.equation.index, 30)
    columns = [weights.column(name, sheet.equation[name]) for name in sheet.equation]
    _Page(book, "Method").column("Type values into the yellow cells of Samples.", words, 110)
    if not pages:
        return book

    samples, working = pages
    working.formula("sample", f'{samples.entry("sample")}&""')
    wells = [samples.entry(name) for name in names]
    cells = [{key: _at(at, row) for key, at in known.items()} for row in range(len(names))]
    xs, refusals = _checked(sheet, working, list(zip(names, wells, cells, strict=True)))
    fates = zip(names, xs, cells, strict=True)
    lost = [working.formula(f"{n} left out", f'IF({x}="",{c["name"]},"")') for n, x, c in fates]
    markers = zip(names[: sheet.limits["markers"]], xs, cells, strict=False)
    used = [working.formula(f"{n} used", f'IF({x}="",{c["usual x"]},{x})') for n, x, c in markers]
    used += _covariates(sheet, samples, working, table, refusals)

    why = '""'
    for words_, test in reversed(refusals.items()):
        why = f'IF({test},"{words_}",{why})'
    filled = f"COUNTA({_span(wells[0], wells[-1])})>0"
    refused = samples.formula("no call, because", f'IF({filled},{why},"")', 30)
    if_called, terms = f'IF(AND({filled},{refused}=""),{{}},"")', _span(used[0], used[-1])
    scores = []
    for name, column in zip(sheet.equation, columns, strict=True):
        total = f"SUMPRODUCT(MMULT({terms},{_span(_at(column, 0), _at(column, len(used) - 1))}))"
        scores.append(samples.formula(name, if_called.format(f"{total}+{_at(column, len(used))}")))
    classes = table.column("classes", map(str, panel.classes))
    answers = panel.model.link.formulas(
        scores, [_at(classes, i) for i in range(len(panel.classes))]
    )
    for name, formula in {} if panel.assay.pooled else answers.items():
        samples.formula(name, if_called.format(formula))
    joined = f'_xlfn.TEXTJOIN(", ",TRUE,{_span(lost[0], lost[-1])})'
    samples.formula("left out", f'IF({filled},{joined},"")', 30)
    return book


def _checked(sheet: Any, working: _Page, genes: list[Any]) -> tuple[list[str], dict[str, str]]:
    """Steps 1 to 4: each well's x, or "" if it is left out, and the tests for making no call."""
    assay, limits = sheet.panel.assay, sheet.limits
    recipe, size, is_ct = assay.steps(assay.scale), limits["markers"], assay.scale == "ct"
    wells, unlogged = _span(genes[0][1], genes[-1][1]), recipe.scale in UNLOGGED
    log = 'IF({v}>0,LOG({v},2),"")' if unlogged else _LOGS.get(assay.scale, "{v}")
    silent = 'IF({v}="","",0)' if is_ct and not assay.is_delta else '""'
    y = f"IF(ISNUMBER({{v}}),{log},{silent})"
    ys = [
        working.formula(f"{n} y", y.format(v=v, median=_MEDIAN.format(wells))) for n, v, _ in genes
    ]
    rows = [(name, v, y, cells) for (name, v, cells), y in zip(genes, ys, strict=True)]
    gaps = [
        working.formula(
            f"{name} gap", f'IF(OR({y}="",{is_ct:d}*({y}=0)),"",{y}-{cells["usual x"]})'
        )
        for name, _, y, cells in rows[size if sheet.panel.references else 0 :]
    ]
    levelled = f"IFERROR(MEDIAN({_span(gaps[0], gaps[-1])}),0)"
    level = working.formula("level", "0" if assay.normalised_by == "nothing" else levelled)
    xs = []
    for name, v, y, cells in rows:
        x = (
            f"LOG(MAX({v}/2^{level},{recipe.floor})+{recipe.offset},2)"
            if unlogged
            else f"{y}-{level}"
        )
        blank = f'IF(ISNUMBER({cells["x if blank"]}),{cells["x if blank"]},"")'
        xs.append(working.formula(f"{name} x", f"IF(ISNUMBER({v if unlogged else y}),{x},{blank})"))
    sound = []
    for (name, _, y, cells), x in zip(rows, xs, strict=True):
        dead = f"AND({is_ct:d},{y}=0,NOT({cells['may be off']}))"
        failed = f"OR({x}<{cells['lowest x']},{x}>{cells['highest x']},{dead})"
        sound.append(working.formula(f"{name} checked", f'IF({x}="","",IF({failed},"",{x}))'))

    def count(cells: list[str]) -> str:
        return f"COUNT({_span(cells[0], cells[-1])})" if cells else "0"

    texts = f"SUMPRODUCT(ISTEXT({wells})*ISNUMBER(--LEFT({wells},1)))"  # such as "25,3"
    failed, lost = (
        f"{count(xs[own])}-{count(sound[own])}" for own in (slice(size), slice(size, None))
    )
    refusals = {
        "a value is not a number": f"{texts}>0",
        "most genes are left out": f"OR({size}-{count(sound[:size])}>{limits['blank']},"
        f"{len(xs) - size}-{count(xs[size:])}>{limits['references']})",
    }
    if is_ct and sheet.genes["usual value"].median() > LEAST_USUAL_CT + REACH:  # not delta Ct
        refusals["these are not Ct values"] = f"IFERROR(MEDIAN({wells}),99)<{LEAST_USUAL_CT}"
    if limits["level"] is not None:
        bright = f'COUNTIF({wells},"{"<" if is_ct else ">="}{limits["faint"]}")'
        low = f"OR({level}<{limits['level']},{count(gaps)}=0)"
        refusals[assay.too_faint] = f"AND({low},{bright}<{len(xs)})"
    many = f"OR({failed}>{limits['failed']},{lost}>{limits['references']})"
    return sound, refusals | {"too many genes are out of range": many}


def _covariates(
    sheet: Any, samples: _Page, working: _Page, table: _Page, refusals: dict[str, str]
) -> list[str]:
    """Each term's x. A test of the numbers' limits is added to the `refusals`."""
    encoder, used, tests = sheet.panel.encoder, [], ["FALSE"]
    given = {name: samples.entry(name) for name in sheet.panel.covariates}
    for term in sheet.terms:
        v = given[term.covariate]
        if term.level is None:
            x = v if term.knot is None else f"MAX({v}-{term.knot},0)"
            low, high = encoder.limits.get(term.covariate, (-1e300, 1e300))
            tests.append(f'AND({v}<>"",OR({v}<{low},{v}>{high}))')  # any text is above any number
            used.append(working.formula(term.name, f"IF(ISNUMBER({v}),{x},{term.mean})"))
            continue
        levels = encoder.levels[term.covariate]
        at = table.column(f"{term.covariate} levels", levels)
        known = f"SUMPRODUCT(--EXACT(TRIM({v}),{_span(_at(at, 0), _at(at, len(levels) - 1))}))>0"
        own = f"--EXACT(TRIM({v}),{_at(at, levels.index(term.level))})"
        used.append(working.formula(term.name, f"IF({known},{own},{term.mean})"))
    refusals["a covariate is out of range"] = f"OR({','.join(tests)})"
    return used
