"""`read`: a matrix, its sample sheet and the user's choices become a Dataset."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..dataset import SCALES, Dataset, label_candidates, label_choices
from ..errors import GeneselError, check_choice, listing
from ..storage import sha256
from . import formats, labels
from .excel import split_worksheet
from .files import blaming, hashing
from .hints import Hints
from .join import join, loose_ids
from .memory import text_of
from .names import bare, folded
from .orientation import find_orientation
from .sheet import Sheet, read_sheet
from .table import GENES_IN_ROWS, ORIENTATIONS, SAMPLES_IN_ROWS, Axis, Table, as_text
from .tidy import gene_info, tidy, without_copies_of, without_empty_samples


def read(
    source: Any,
    samples: Any = None,
    label: str | pd.Series | None = None,
    group: str | pd.Series | None = None,
    batch: str | pd.Series | None = None,
    classes: Sequence[str] | str | None = None,
    scale: str | None = None,
    orientation: str | None = None,
    *,
    decimal: str | None = None,
    header: bool = True,
) -> Dataset:
    """Read an expression matrix with its class labels.

    Parameters
    ----------
    source : path, DataFrame, AnnData or Dataset
        A text or Excel table, a GEO, GCT, RES, ARFF or .h5ad file, or a folder of HTSeq counts.
        `book.xlsx#Counts` names a worksheet.
    samples : path, DataFrame or Series, optional
        A sample sheet, which is joined by id, or a CLS file.
    label, group, batch : str or Series, optional
        The columns, of the sheet or of the source, that hold the class, patient and batch.
        Series indexed by sample id take the place of a sheet.
    classes : list of str, or str with commas, optional
        `["A", "B+C"]` keeps A, merges B with C and drops the rest. `"Rest=B+C"` names the merged
        class, and `["-D"]` drops D alone.
    scale : {"counts", "tpm", "linear", "log"}, optional
        What the values are. By default preprocessing infers it.
    orientation : {"genes-in-rows", "samples-in-rows"}, optional
        Needed only when the table gives no sign.
    decimal : {".", ","}, optional
        Needed only when every number could be read either way, like 1,234.
    header : bool, default=True
        With False the first row is data, and columns are numbered from 0.

    Returns
    -------
    Dataset
        Its `notes` say what was left out or merged. `y` is None only if no label was asked for
        and the source offers none.

    Examples
    --------
    >>> table = pd.DataFrame({"TP53": [1.5, 2.5], "kind": ["a", "b"]}, index=["S1", "S2"])
    >>> read(table, label="kind").y.to_dict()
    {'S1': 'a', 'S2': 'b'}
    """
    asked = {"label": label, "group": group, "batch": batch}
    if samples is None and (series := {k: v for k, v in asked.items() if isinstance(v, pd.Series)}):
        samples = _side_by_side(series)
        asked |= {option: option for option in series}
    chosen = {
        option: _column_name(option, name) for option, name in asked.items() if name is not None
    }
    wanted = {folded(name) for name in chosen.values()}
    sheet = None if samples is None else read_sheet(samples, wanted)
    # A sheet's column may share its name with a gene, as the status of KRAS does.
    in_sheet = {bare(name) for name in sheet.columns} if sheet else set()
    hints = Hints(
        wanted={name for name in wanted if bare(name) not in in_sheet},
        sample_ids=loose_ids(sheet) if sheet and not sheet.in_order else (),
        orientation=orientation,
        decimal=decimal,
        header=header,
    )
    table, facts = _open(source, hints, scale)
    if isinstance(source, Dataset):
        table, chosen = _with_own_columns(table, source, chosen)
    if sheet:
        table = join(table, sheet, wanted)
        facts["sources"] = _with_hash(facts["sources"], sheet.path)
    table, columns = _with_design(without_empty_samples(table), sheet, chosen, classes)
    return _dataset(table, facts, columns)


def read_matrix(
    source: Any,
    scale: str | None = None,
    orientation: str | None = None,
    *,
    decimal: str | None = None,
    header: bool = True,
) -> Dataset:
    """Read a matrix without labels, as for prediction. The parameters are those of `read`."""
    table, facts = _open(source, Hints((), (), orientation, decimal, header), scale)
    return _dataset(without_empty_samples(table), facts, {})


def _side_by_side(series: dict[str, pd.Series]) -> pd.DataFrame:
    for option, values in series.items():
        if len(repeated := values.index[values.index.duplicated()]):
            raise GeneselError(
                f"Sample ids repeat in the index of `{option}`: {listing(repeated)}."
            )
    return pd.concat(series, axis=1, sort=False).rename_axis("sample")


def _column_name(option: str, name: Any) -> str:
    if not isinstance(name, str | int):
        raise GeneselError(
            f"`{option}` must be the name of a column, not a {type(name).__name__}. Without "
            "`samples`, it may also be a Series indexed by sample id."
        )
    return str(name)


def _open(source: Any, hints: Hints, scale: str | None) -> tuple[Table, dict[str, Any]]:
    """The source's table, tidy and with samples in rows, and the Dataset's other fields."""
    for option, value, choices in (
        ("orientation", hints.orientation, ORIENTATIONS),
        ("decimal mark", hints.decimal, (".", ",")),
        ("scale", scale, SCALES),
    ):
        if value is not None:
            check_choice(option, value, choices)
    facts: dict[str, Any] = {"sources": {}}
    if isinstance(source, Dataset):
        table = _from_dataset(source)
        facts = {"name": source.name, "citation": source.citation, "sources": source.sources}
    elif isinstance(source, str | Path):
        path, worksheet = split_worksheet(source)
        with blaming(path), hashing(formats.files_of(path)) as digests:
            table = _oriented(formats.read_path(path, worksheet, hints), hints)
        facts = {"name": path.absolute().name, "sources": digests}
    else:
        table = _oriented(formats.read_object(source, hints), hints, SAMPLES_IN_ROWS)
    return replace(table, scale=scale or table.scale), facts


def _oriented(table: Table, hints: Hints, fallback: str | None = None) -> Table:
    table = replace(table, orientation=find_orientation(table, hints, fallback))
    if table.orientation == GENES_IN_ROWS:
        return tidy(table.transposed(), hints)
    # The ids may be asked for too, as when each patient has one sample.
    ids = {table.corner: table.rows.ids} if folded(table.corner) in hints.wanted else {}
    return tidy(
        replace(table, rows=replace(table.rows, text=table.rows.text | ids), corner=""), hints
    )


def _from_dataset(data: Dataset) -> Table:
    about_samples, about_genes = (
        {} if frame is None else text_of(frame) for frame in (data.sample_info, data.gene_info)
    )
    return Table(
        data.X.to_numpy(),
        Axis([as_text(sample) for sample in data.X.index], about_samples),
        Axis(list(data.X.columns), about_genes),
        only_genes=True,
        scale=data.scale,
        platform=data.platform,
        notes=data.notes,
    )


def _with_own_columns(
    table: Table, data: Dataset, chosen: dict[str, str]
) -> tuple[Table, dict[str, str]]:
    """A Dataset's labels, patients and batches stand unless others are asked for."""
    text, own = dict(table.rows.text), {}
    for option, values in (("label", data.y), ("group", data.groups), ("batch", data.batches)):
        if values is not None:
            own[option] = as_text(values.name) or option
            if option not in chosen or own[option] not in text:
                text[own[option]] = [as_text(value) for value in values]
    table = replace(table, rows=replace(table.rows, text=text), label=own.pop("label", None))
    return table, own | chosen


def _with_hash(sources: dict[str, str], path: Path | None) -> dict[str, str]:
    if path is None:
        return sources
    digest = sha256(path)
    return {**sources, path.name if sources.get(path.name, digest) == digest else str(path): digest}


def _with_design(
    table: Table, sheet: Sheet | None, chosen: dict[str, str], classes: Sequence[str] | str | None
) -> tuple[Table, dict[str, str]]:
    """The labelled samples, and the column that each option stands for."""
    if default := (sheet and sheet.label) or table.label:
        chosen = {"label": default} | chosen
    offers_labels = bool(label_candidates(table.rows.frame())) if "label" not in chosen else True
    offered = replace(table.rows, text=table.rows.text | labels.prefixes(table.rows))
    if "label" not in chosen and (sheet or classes or offers_labels):
        raise GeneselError(f"No label column was named. {label_choices(offered.frame())}")
    columns = {option: labels.find_column(offered, name, option) for option, name in chosen.items()}
    text = {
        name: cells
        for name, cells in offered.text.items()
        if name in table.rows.text or name in columns.values() or "label" not in columns
    }
    table = replace(table, rows=replace(offered, text=text))
    for column in dict.fromkeys(columns.values()):
        table = labels.unify(table, column)
    if label := columns.get("label"):
        table = labels.labelled(table, label)
        table = without_copies_of(pd.Series(table.rows.text[label], name=label), table)
        if classes:
            table = labels.choose_classes(table, label, classes)
    return table, columns


def _dataset(table: Table, facts: dict[str, Any], columns: dict[str, str]) -> Dataset:
    info = table.rows.frame()
    info = info.astype(str).where(info != "")
    y, groups, batches = (
        info[columns[option]] if option in columns else None
        for option in ("label", "group", "batch")
    )
    genes = pd.Index(table.columns.ids, dtype=object)  # Dataset makes its own index of strings
    return Dataset(
        pd.DataFrame(table.values, index=info.index, columns=genes, copy=False),
        y,
        groups,
        batches,
        scale=table.scale,
        platform=table.platform,
        gene_info=gene_info(table.columns, table.corner),
        sample_info=info if len(info.columns) else None,
        notes=table.notes,
        **facts,
    )
