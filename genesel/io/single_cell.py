"""AnnData and its .h5ad files. Single cells are summed to one profile for each donor."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import GeneselError, check_choice, listing, option
from .files import check_size, open_bytes
from .names import CELL, HEADINGS, WORDS, bare, folded
from .table import SAMPLES_IN_ROWS, Hints, Table, as_text, margin

_COUNT_LAYERS = ("counts", "raw_counts", "count", "umi", "X", "raw")
_SYMBOLS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name", "symbol")


def read_h5ad(path: Path, hints: Hints) -> Table:
    try:
        import anndata
        import h5py
    except ImportError:
        raise GeneselError("Reading .h5ad needs anndata: pip install 'genesel[h5ad]'.") from None
    try:
        with open_bytes(path) as file, h5py.File(file) as store:
            check_size(getattr(store.get("X"), "size", 0))  # only a dense matrix has a size
        with open_bytes(path) as file:
            data = anndata.read_h5ad(file)
    except (KeyError, TypeError, AttributeError) as error:
        raise GeneselError(f"The file is not AnnData that can be read ({error}).") from None
    return from_anndata(data, hints)


def from_anndata(data: Any, hints: Hints) -> Table:
    if 0 in data.shape:
        raise GeneselError(f"The AnnData has no values: its shape is {data.shape}.")
    obs = data.obs.rename(columns=str)
    donor = _donor_column(obs.dropna(axis=1, how="all"), hints)
    layers = {"X": data.X, "raw": data.raw and data.raw.X, **data.layers}
    layers = {name: matrix for name, matrix in layers.items() if name and matrix is not None}
    are_cells = bool(hints.cells) or _are_cells(obs, donor, layers.get("X"))
    counts = (name for name in _COUNT_LAYERS if name in layers and _are_counts(layers[name]))
    layer = hints.layer or (next(counts, "X") if are_cells and donor else "X")
    check_choice("layer", layer, list(layers))
    var = data.raw.var if layer == "raw" and "raw" not in data.layers else data.var
    genes, matrix = margin(var.index, var.items()), layers[layer][:]
    if are_cells and donor:
        for name in [name for name in _SYMBOLS if name in genes][:1]:
            genes.index = genes.index.where(genes[name].to_numpy() == "", genes[name].to_numpy())
        return _by_donor(matrix, obs, donor, genes, layer, hints)
    if are_cells and (
        hints.cells or not WORDS["cell_type"].search(bare(hints.asked.get("label", "")))
    ):
        raise GeneselError(
            "The rows are single cells, which cannot stand for patients, and no column names "
            f"their donors. Name it with {option('group')}, or call it 'donor_id'. "
            f"The columns are {listing(obs, 30) or 'none'}."
        )
    check_size(matrix.shape[0] * matrix.shape[1])
    caution = "The samples are single cells of unknown donors, so no score holds for a new donor."
    samples, facts = margin(obs.index, obs.items()), {"cautions": (caution,) * are_cells}
    return Table(_dense(matrix), samples, genes, SAMPLES_IN_ROWS, facts=facts)


def _dense(matrix: Any) -> np.ndarray:
    return np.array(matrix.toarray() if sparse.issparse(matrix) else matrix, dtype=np.float64)


def _donor_column(obs: pd.DataFrame, hints: Hints) -> str | None:
    keys = [bare(hints.asked.get("group", "")), *HEADINGS["donors"]]
    found = [name for key in keys for name in obs if key and bare(name) == key]
    # A sheet may list the samples rather than the donors.
    return max(found, key=lambda name: hints.is_listed(as_text(obs[name].iloc[0])), default=None)


def _are_cells(obs: pd.DataFrame, donor: str | None, matrix: Any) -> bool:
    if CELL.search(obs.index[0]) or any(map(WORDS["cell_fact"].fullmatch, map(bare, obs))):
        return True
    is_sparse = sparse.issparse(matrix)
    if donor is None:
        return is_sparse and len(obs) >= 200 and 2 * matrix.nnz < matrix.shape[0] * matrix.shape[1]
    return len(obs) >= (4 if is_sparse else 10) * obs[donor].nunique()


def _are_counts(matrix: Any) -> bool:
    top = matrix[:200]
    values = top.data if sparse.issparse(top) else np.asarray(top)
    return bool(((values >= 0) & (values % 1 == 0)).all())


def _by_donor(matrix: Any, obs: Any, donor: str, genes: Any, layer: str, hints: Hints) -> Table:
    """A profile for each donor, and within a donor for each class and batch."""
    kept = obs[donor].notna().to_numpy()
    if hints.cells:
        column, kind = ["cell_type", *hints.cells.split("=", 1)][-2:]
        check_choice("column of cells", column, list(obs))
        check_choice(column, kind, sorted(set(obs[column].astype(str))))
        kept = kept & (obs[column].astype(str) == kind).to_numpy()
    asked = {folded(hints.asked.get(name, "")) for name in ("label", "group", "batch")}
    groups = obs[kept].groupby(donor, observed=True)
    varying = [name for name in obs if folded(name) in asked and groups[name].nunique().max() > 1]
    groups = obs[kept].groupby([donor, *varying], observed=True, sort=False, dropna=False)
    codes, sizes = groups.ngroup().to_numpy(), groups.size().to_numpy()
    check_size(len(sizes) * len(genes))
    is_counts = _are_counts(matrix)
    weights = np.ones(len(codes)) if is_counts else 1 / sizes[codes]
    summing = sparse.csr_array((weights, (codes, np.flatnonzero(kept))), (len(sizes), len(obs)))
    facts = obs[kept].groupby(codes).first().loc[:, obs[kept].groupby(codes).nunique().max() <= 1]
    about = margin(facts.index, facts.assign(cells=sizes).items())
    ids = [" ".join(parts) for parts in zip(*(about[n] for n in [donor, *varying]), strict=True)]
    lacking = set(map(as_text, obs[donor].dropna().unique())) - set(about[donor])
    table = Table(_dense(summing @ matrix), margin(ids, about.items()), genes, SAMPLES_IN_ROWS)
    table.scale, table.own = "counts" if is_counts else None, {"group": donor}
    table.left_out = dict.fromkeys(sorted(lacking), "no cells of the type asked for")
    table.notes.append(
        f"{len(codes):,} of {len(obs):,} cells are {'summed' if is_counts else 'averaged'} to "
        f"{len(sizes):,} profiles by {listing([donor, *varying])}, from the layer {layer!r}, with "
        f"{sizes.min():,} to {sizes.max():,} cells in each."
    )
    return table
