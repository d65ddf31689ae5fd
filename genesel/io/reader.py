"""`read`: a matrix, its sample sheet and the user's choices become a Dataset."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..dataset import SCALES, Dataset
from ..errors import GeneselError, check_choice, option
from ..outcomes.survival import DAYS_IN
from ..storage import sha256
from . import design, formats, tidy
from .excel import split_worksheet
from .files import blaming
from .folders import read_folder
from .join import join, loose_ids
from .names import bare, folded
from .sheet import read_sheets
from .single_cell import from_anndata
from .table import NUMBERED, ORIENTATIONS, SAMPLES_IN_ROWS, Hints, Table, as_text, with_gaps

_CHOICES = dict(scale=SCALES, orientation=ORIENTATIONS, decimal=(".", ","), time_unit=DAYS_IN)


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
    time: str | Sequence[str] | pd.Series | None = None,
    event: str | pd.Series | None = None,
    time_unit: str | None = None,
    value: str | pd.Series | None = None,
    covariates: Sequence[str] | str | pd.DataFrame | None = None,
    decimal: str | None = None,
    header: bool = True,
    layer: str | None = None,
    cells: str | None = None,
) -> Dataset:
    """Read an expression matrix with its outcome: classes, time to an event, or a number.

    Parameters
    ----------
    source : path, DataFrame, AnnData or Dataset
        A text or Excel table, an assay's export, a GEO, GCT, RES, ARFF or .h5ad file, or a folder
        with a file for each sample. `book.xlsx#Counts` names a worksheet.
    samples : path, DataFrame or Series, optional
        A sample sheet, which is joined by id, or a CLS file.
    label, group, batch : str or Series, optional
        The columns, of the sheet or of the source, that hold the class, patient and batch.
        Series indexed by sample id take the place of a sheet.
    classes : list of str, or str with commas, optional
        `["A", "B+C"]` keeps A, merges B with C and drops the rest. `"Rest=B+C"` names the merged
        class, and `["-D"]` drops D alone.
    scale : {"counts", "tpm", "linear", "log", "ct", "ratio"}, optional
        What the values are. By default preprocessing infers it.
    orientation : {"genes-in-rows", "samples-in-rows"}, optional
        Needed only when the table gives no sign.
    time, event : str or Series, optional
        In place of `label`: the columns of follow-up and of how it ended. `"status=2"` names the
        event's code; if the column has no other code, its blanks are censored. `time` may name two
        columns: a start date and an end date, or the time of the event and that of the last visit.
    time_unit : {"days", "weeks", "months", "years"}, optional
        The unit of the times, where their heading does not give it.
    value : str or Series, optional
        In place of `label`: the column of a number to predict.
    covariates : list of str, str with commas, or DataFrame, optional
        Columns of what else is known of each patient, such as age and stage.
    decimal : {".", ","}, optional
        Needed only when every number could be read either way, like 1,234.
    header : bool, default=True
        With False the first row is data, and columns are numbered from 0.
    layer, cells : str, optional
        For AnnData: the layer to read, and the cells to sum, as in `"cell_type=B cell"`.

    Returns
    -------
    Dataset
        Its `notes` say what was changed, and `left_out` why any sample is not there.

    Examples
    --------
    >>> table = pd.DataFrame({"TP53": [1.5, 2.5], "kind": ["a", "b"]}, index=["S1", "S2"])
    >>> read(table, label="kind").y.to_dict()
    {'S1': 'a', 'S2': 'b'}
    """
    asked = {"label": label, "group": group, "batch": batch, "time": time, "event": event}
    asked |= {"value": value, "covariates": covariates, "classes": classes}
    hints = Hints(scale, orientation, decimal, header, layer, cells, asked, time_unit=time_unit)
    return _read(source, samples, hints)


def read_matrix(
    source: Any,
    scale: str | None = None,
    orientation: str | None = None,
    *,
    samples: Any = None,
    covariates: Sequence[str] | str | pd.DataFrame | None = None,
    **options: Any,
) -> Dataset:
    """Read a matrix without an outcome, as for prediction. The parameters are those of `read`."""
    hints = Hints(scale, orientation, asked={"covariates": covariates}, **options)
    return _read(source, samples, hints, has_outcome=False)


def _read(source: Any, samples: Any, hints: Hints, has_outcome: bool = True) -> Dataset:
    asked = hints.asked = {name: given for name, given in hints.asked.items() if given is not None}
    samples = design.settle_options(asked, samples)
    reading = {name: v for name in (*_CHOICES, "layer", "cells") if (v := getattr(hints, name))}
    for name in reading.keys() & _CHOICES:
        check_choice(name, reading[name], _CHOICES[name])
    reading |= asked | ({} if hints.header else {"header": False})
    if isinstance(samples, pd.Series):
        samples = samples.to_frame(label := as_text(samples.name) or "label")
        asked |= {"label": label} if has_outcome and not design.OUTCOMES & asked.keys() else {}
    wanted = {folded(column) for name in design.FIELDS for column in design.named(asked, name)}
    sheet, paths = (pd.DataFrame(), []) if samples is None else read_sheets(samples, wanted)
    is_cls = sheet.index.name == NUMBERED
    # A sheet's column may share its name with a gene, as the status of KRAS does.
    hints.wanted = {name for name in wanted if bare(name) not in map(bare, sheet)}
    hints.sample_ids = () if sheet.empty or is_cls else loose_ids(sheet)
    table = _open(source, hints, has_outcome)
    sources = table.facts["sources"] = dict(table.facts.get("sources", {}))
    for path in paths:
        if (digest := sha256(path)) not in sources.values():
            sources[f"{path.name} (samples)" if path.name in sources else path.name] = digest
    if samples is not None:
        join(table, sheet, " with ".join(path.name for path in paths) or "the sample sheet", wanted)
    if is_cls:
        table.own = {k: v for k, v in table.own.items() if k not in design.OUTCOMES}
        table.own["label"] = "class"
    tidy.drop_empty_samples(table)
    table.rows.index = pd.Index(list(table.rows.index), name="sample")
    fields = design.apply_design(table, hints, has_outcome, samples is not None)
    info = with_gaps(table.rows)
    fields |= {
        "X": pd.DataFrame(table.values, info.index, table.columns.index.rename(None), copy=False),
        "scale": table.scale,
        "gene_info": tidy.gene_info(table.columns),
        "sample_info": info if len(info.columns) else None,
        "notes": tuple(table.notes),
        "left_out": table.left_out,
        "reading": reading,
    }
    return Dataset(**table.facts | fields)


def _open(source: Any, hints: Hints, has_outcome: bool) -> Table:
    """The source's table, tidy and with samples in rows."""
    if hasattr(source, "obs_names"):
        return tidy.tidy(from_anndata(source, hints), hints)
    if (hints.layer or hints.cells) and ".h5ad" not in str(source)[-10:]:
        raise GeneselError(f"{option('layer')} and {option('cells')} are for AnnData (.h5ad) only.")
    if isinstance(source, Dataset):
        return formats.from_dataset(source, hints, has_outcome)
    if isinstance(source, pd.DataFrame):
        return tidy.tidy(formats.from_frame(source, hints), hints, SAMPLES_IN_ROWS)
    if not isinstance(source, str | Path):
        raise GeneselError(
            f"The source must be a path, a DataFrame or AnnData, not {type(source).__name__}. "
            "For arrays, use genesel.Dataset(X, y)."
        )
    path, worksheet = split_worksheet(source)
    with blaming(path):
        if path.is_dir():
            return tidy.tidy(read_folder(path, hints), hints)
        table = formats.read_file(path, worksheet, hints)
        table.facts |= {"name": path.name, "sources": {path.name: sha256(path)}}
        return tidy.tidy(table, hints)
