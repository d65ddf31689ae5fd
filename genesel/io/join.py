"""Joining a sample sheet to a matrix by id, never by position."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from itertools import product

import pandas as pd

from ..errors import GeneselError, listing
from . import names as vocabulary
from .names import ANY_IDS, WORDS, barcode_fields, barcode_type, bare, fields_of, file_stem, folded
from .table import NUMBERED, Table, margin

_ROW_NUMBERS = {"", "no", "nr", "row", "index", "x", "unnamed0"}


def _stem(name: str) -> str:
    return folded(file_stem(name)).removesuffix(".0")  # an id may have been saved as a float


def _as_in_r(name: str) -> str:
    """What R's make.names turns a name into."""
    start = "" if re.match(r"[^\W\d_]|\.(?!\d)", name) else "X"
    return folded(start + re.sub(r"[^\w.]", ".", name))


# Forms of the matrix's id and the sheet's, from strict to loose. R's form is taken of one side
# only, or "ER+" would meet "ER-".
_FORMS: list[tuple[Callable[[str], Hashable], Callable[[str], Hashable]]] = [
    (str, str),
    (folded, folded),
    (folded, _as_in_r),
    (_as_in_r, folded),
    (_stem, _stem),
    (_stem, lambda name: _as_in_r(file_stem(name))),
    (lambda name: _as_in_r(file_stem(name)), _stem),
    (barcode_fields, barcode_fields),
]


def _names_ids(heading: str) -> bool:
    key = bare(heading)
    return key in ANY_IDS or key in vocabulary.HEADINGS["donors"] or key.endswith(("id", "barcode"))


def _id_columns(sheet: pd.DataFrame) -> Iterator[str]:
    """The columns that could hold sample ids. Ages and row numbers could match numbered samples."""
    has_named_ids = any(bare(name) in ANY_IDS for name in sheet.columns)
    for at, (name, cells) in enumerate(sheet.to_dict("list").items()):
        key, distinct = bare(name), len(set(cells))
        counts_rows = any(cells == [str(n + start) for n in range(len(cells))] for start in (0, 1))
        if not at:
            could_be = not (counts_rows and has_named_ids and key in _ROW_NUMBERS)
        elif not all(cell.isdigit() for cell in cells if cell):
            could_be = 3 * distinct > len(cells) or _names_ids(name)
        else:
            could_be = distinct == len(cells) and not counts_rows and not key.startswith("age")
        if could_be or key in ANY_IDS or key.endswith("id"):
            yield name


def loose_ids(sheet: pd.DataFrame) -> set[str]:
    """Every id that the sheet might hold, in a form good enough to tell samples from genes."""
    columns = {name: set(sheet[name]) for name in _id_columns(sheet)}
    # A column of classes would make a sample of any annotation that shares a class's name.
    most = max(map(len, columns.values()))
    varied = (ids for name, ids in columns.items() if 2 * len(ids) > most or _names_ids(name))
    stems = set(map(file_stem, set().union(*varied)))
    return {bare(form) for stem in stems if stem for form in (stem, _as_in_r(stem))} - {""}


def match(samples: list[str], cells: list[str]) -> dict[str, list[int]]:
    """The rows of a sheet's column that each sample has, if it has any."""
    alike = defaultdict(list)
    for at, cell in enumerate(cells):
        alike[folded(cell)].append(at)
    ids, pairs = set(cells) - {""}, dict[str, str]()
    for sample_form, id_form in _FORMS:
        if len(pairs) == min(len(samples), len(ids)):
            break
        ours, theirs = _unique(samples, sample_form), _unique(ids, id_form)
        taken = set(pairs.values())
        for key in ours.keys() & theirs.keys():
            if ours[key] not in pairs and theirs[key] not in taken:
                pairs[ours[key]] = theirs[key]
    taken = set(pairs.values())
    return _by_extension(samples, cells, barcode_fields) | {
        sample: [at for at in alike[folded(name)] if cells[at] == name or cells[at] not in taken]
        for sample, name in pairs.items()
    }


def _by_extension(samples: list[str], cells: list[str], fields: Callable) -> dict[str, list[int]]:
    """Ids meet where one continues the other by whole fields, as a sample's does its patient's.

    The longest id that a sample continues is its own, or else all those that continue it.
    """
    whole, longer = defaultdict(list), defaultdict(list)
    for at, other in enumerate(map(fields, cells)):
        whole[other].append(at)
        # A patient's barcode, which has three fields, stands for their tumour.
        for end in range(4 if barcode_type(cells[at]) == "normal" else 1, len(other)):
            longer[other[:end]].append(at)
    found = {}
    for sample, one in zip(samples, map(fields, samples), strict=True):
        shorter = (whole[one[:end]] for end in range(len(one) - 1, 0, -1))
        found[sample] = next(filter(None, shorter), longer[one])
    return {sample: rows for sample, rows in found.items() if rows}


def _unique(names: Collection[str], form: Callable[[str], Hashable]) -> dict[Hashable, str]:
    keys = [form(name) for name in names]
    counts = Counter(keys)
    return {key: name for key, name in zip(keys, names, strict=True) if key and counts[key] == 1}


def join(table: Table, sheet: pd.DataFrame, source: str, wanted: Collection[str]) -> None:
    """Keep the samples that are in the sheet, with its columns as their text."""
    samples = list(table.rows.index)
    if sheet.index.name == NUMBERED:
        if len(sheet) != len(samples):
            raise GeneselError(
                f"{source} labels {len(sheet):,} samples, but the matrix has {len(samples):,}. "
                "A CLS file has no ids, so it must have one label for each sample, in order."
            )
        sheet = sheet.assign(sample=samples)
    elif table.rows.index.name == NUMBERED:
        raise GeneselError(
            f"The matrix has no sample ids, so {source} cannot be joined to it. "
            "Add a first column of ids, or put the classes in the matrix."
        )
    column, rows = _best_column(samples, sheet)
    ids = list(sheet[column])
    used = {ids[at] for found in rows.values() for at in found}
    unused = [name for name in dict.fromkeys(ids) if name and name not in used]
    lacking = [sample for sample in samples if sample not in rows]
    if len(rows) <= min(len(lacking), len(unused)):
        raise _mismatch(lacking, unused, len(rows), source)
    if headless := match(lacking, [column]):
        raise GeneselError(
            f"{source} has no header row: it starts with the sample {listing(headless)}. "
            "Add a first row that names its columns."
        )
    normals = _normals(rows, ids)
    note = f"Normal samples left out, as {source} describes patients' tumours"
    table.drop_rows((name in normals for name in samples), note, "a normal sample")
    for marks in [list(sheet[k]) for k in sheet if WORDS["primary_disease"].fullmatch(bare(k))]:
        rows = {name: kept for name in rows if (kept := _primary(rows[name], marks))}
    note = f"Samples left out as they are not in {source}"
    table.drop_rows(~table.rows.index.isin(list(rows)), note, "not in the sample sheet")
    samples = list(table.rows.index)
    respelt = (f"{name} = {ids[rows[name][0]]}" for name in samples if name != ids[rows[name][0]])
    table.note("Sample ids matched despite their spelling", respelt)
    table.note(f"Samples with duplicate rows in {source}", (s for s in samples if rows[s][1:]))
    table.note(f"In {source} but not in the matrix", unused)
    text, patients = {}, [ids[rows[name][0]] for name in samples]
    if len(set(patients)) < len(samples):  # samples that share a row must share a fold
        text[column or "patient"] = patients
        table.own.setdefault("group", column or "patient")
    for name, cells in sheet.to_dict("list").items():
        # A sample may be listed twice only if the rows agree on what matters.
        is_vital = bare(name) in map(bare, wanted)
        gaps = set(filter(vocabulary.is_gap, cells))
        filled = {s: [cells[at] for at in rows[s] if cells[at] not in gaps] for s in samples}
        if is_vital and (mixed := [s for s in samples if len(set(map(folded, filled[s]))) > 1]):
            raise GeneselError(
                f"{source} has duplicate rows that disagree for {len(mixed):,} sample(s): "
                f"{listing(mixed)}. Keep one row for each."
            )
        if name and (name != column or is_vital):
            text[name] = ["".join(found[:1]) for found in filled.values()]
    # GDC names its files at random, and its sheet has the barcodes.
    barcodes = text.get("Sample ID", []) if column in ("File Name", "File ID") else []
    samples = barcodes if len(set(barcodes) - {""}) == len(samples) else samples
    replaced = set(map(folded, text))
    own = [(name, cells) for name, cells in table.rows.items() if folded(name) not in replaced]
    table.rows = margin(samples, [*text.items(), *own])


def _normals(rows: dict[str, list[int]], ids: list[str]) -> set[str]:
    """The normal samples whose row is their patient's, and so is meant for a tumour."""
    normals = set()
    for name, (first, *_) in rows.items():
        added = " ".join(fields_of(name)[len(fields_of(ids[first])) :])
        is_typed = added and barcode_type(name) == "normal" and not barcode_type(ids[first])
        if is_typed or re.match(r"(n\d*|nat)\b", added) or WORDS["normal_id"].search(added):
            normals.add(name)
    tumours = {rows[name][0] for name in rows.keys() - normals}
    return {s for s in normals if rows[s][0] in tumours or (tumours and barcode_type(s))}


def _primary(rows: list[int], marks: list[str]) -> list[int]:
    """The rows marked true, or failing those the rows not marked false."""
    marked = {at: marks[at].lower() for at in rows if marks[at].lower() != "false"}
    return [at for at in marked if marked[at] == "true"] or list(marked)


def _best_column(samples: list[str], sheet: pd.DataFrame) -> tuple[str, dict[str, list[int]]]:
    found = {name: match(samples, list(sheet[name])) for name in _id_columns(sheet)}
    # Only as a last resort: where a sheet lists samples, one that it lacks is not its patient's.
    if not any(found.values()):
        for name in [name for name in found if _names_ids(name) or sheet[name].is_unique]:
            found[name] = _by_extension(samples, list(sheet[name]), fields_of)
    met = {k: len(rows) - len(_normals(rows, list(sheet[k]))) for k, rows in found.items()}
    merit = {k: (met[k], bare(k) in vocabulary.SAMPLE_IDS, bare(k) in ANY_IDS) for k in found}
    best = max(found, key=merit.__getitem__)
    rivals = [name for name in found if merit[name] == merit[best] and found[name] != found[best]]
    if rivals:
        raise GeneselError(
            f"The columns {listing([best, *rivals])} of the sheet all hold the matrix's sample "
            "ids, on different rows. Name the right one 'sample'."
        )
    return best, found[best]


def _mismatch(samples: list[str], ids: list[str], matched: int, source: str) -> GeneselError:
    pairs = (sorted(pair, key=len) for pair in product(samples[:50], ids[:500]))
    extras = Counter(b.replace(a, "", 1) for a, b in pairs if b.startswith(a) or b.endswith(a))
    usual = [extra for extra, n in extras.most_common(1) if 2 * n > min(max(len(samples), 2), 50)]
    hint = f" They seem to differ by {usual[0]!r}." if usual else ""
    return GeneselError(
        f"{f'Only {matched:,}' if matched else 'None'} of the matrix's {matched + len(samples):,} "
        f"sample ids match {source}. The matrix has {listing(samples)}; the sheet has "
        f"{listing(ids) or 'no ids'}.{hint} Samples are joined by id, never by position, so make "
        "the ids the same."
    )
