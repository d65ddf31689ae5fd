"""From a source of any kind to its Table."""

from dataclasses import replace
from pathlib import Path
from stat import S_ISREG
from typing import Any

import pandas as pd

from ..errors import GeneselError
from . import arff, excel, genepattern, geo, htseq, memory
from .cells import first_line, preview
from .delimited import read_delimited
from .files import open_lines, suffix
from .hints import Hints
from .names import bare
from .table import Table

_NOT_READ = {
    (".zip", ".tar", ".tgz", ".7z"): "Unpack the archive, and give the path of the table in it.",
    (".rds", ".rda", ".rdata"): "R's own files are not read. Save the matrix with write.csv.",
    (".cel", ".bam", ".fastq", ".fq"): "This is raw data. Summarise it to a value per gene first.",
    (".parquet", ".feather", ".gctx", ".h5", ".mtx", ".mat", ".loom"): (
        "This format is not read. Save the table as CSV, or pass it as a DataFrame."
    ),
    (".cls",): (
        "A CLS file has labels but no expression values. Pass it as `samples` (--samples), "
        "beside the GCT or RES file."
    ),
}


def read_object(source: Any, hints: Hints) -> Table:
    if isinstance(source, pd.DataFrame):
        return memory.from_frame(source, hints)
    if hasattr(source, "obs_names"):
        return memory.from_anndata(source)
    raise GeneselError(
        f"The source must be a path, a DataFrame or AnnData, not {type(source).__name__}. "
        "For arrays, use genesel.Dataset(X, y)."
    )


def files_of(path: Path) -> list[Path]:
    """The files that will be read for a path."""
    if path.is_dir():
        return htseq.count_files(path)
    if not S_ISREG(path.stat().st_mode):
        raise GeneselError("A pipe or device cannot be read twice. Save the table to a file.")
    return [path]


def read_path(path: Path, worksheet: str | None, hints: Hints) -> Table:
    if path.is_dir():
        return htseq.read_folder(path)
    kind = suffix(path)
    for suffixes, advice in _NOT_READ.items():
        if kind in suffixes:
            raise GeneselError(advice)
    if kind == ".h5ad":
        return memory.read_h5ad(path)
    if kind in excel.SUFFIXES:
        return read_delimited(excel.matrix_worksheet(path, worksheet), hints, path, on_disk=False)
    first = first_line(path)
    if geo.is_geo(first):
        return geo.read_geo(path)
    with open_lines(path) as lines:
        if genepattern.is_gct(first):
            return genepattern.read_gct(lines, hints.decimal)
        if kind == ".res":
            return genepattern.read_res(lines, hints.decimal)
        if arff.is_arff(first):
            return arff.read_arff(lines, hints.wanted, path)
        table = read_delimited(preview(lines), hints, path)
    return replace(table, scale=_stated_scale(first, path))


def _stated_scale(first: str, path: Path) -> str | None:
    """The scale, where the program that wrote the table makes it plain."""
    if first.startswith("# Program:featureCounts"):
        return "counts"
    # salmon's counts are fractions, so they cannot be told from TPM by their values.
    name = bare(path.name)
    if name.startswith("salmonmerged") and "log" not in name:
        return "tpm" if "tpm" in name else "counts" if "counts" in name else None
    return None
