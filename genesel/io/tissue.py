"""Which samples are normal tissue. "Normal" may also be a karyotype, or a subtype of tumour."""

import pandas as pd

from ..errors import GeneselError
from .names import WORDS, barcode_type, bare, words_of
from .table import Table


def leave_out_normals(table: Table, covariates: list[str]) -> None:
    """Normal tissue shares its patient's outcome. It is studied only if there is nothing else."""
    ids = table.rows.index.to_series()
    normal = ids.map(barcode_type).eq("normal") | _says(ids, "normal_id") | _is_n_beside_t(ids)
    for name, cells in table.rows.items():
        is_tissue = WORDS["tissue_heading"].fullmatch(bare(name))
        if not (is_tissue or WORDS["kind_heading"].fullmatch(bare(name))):
            continue
        found = _says(cells, "normal_tissue") | _is_n_beside_t(cells)
        alone = cells.map(bare).eq("normal") & ~_says(cells, "subtype").any()
        if name in covariates and (found | alone).any():
            return
        if (alone & ~normal).any() and not (
            is_tissue or alone.all() or _says(cells, "tumour").any()
        ):
            raise GeneselError(
                f"'Normal' in {name!r} may be normal tissue, which is left out of a study of "
                "survival, or a kind of tumour. Rename the column 'tissue' or 'subtype'."
            )
        normal |= (found | alone) & ~(found | alone).all()
    if not normal.all():
        table.drop_rows(normal, "Normal samples left out of a study of survival", "a normal sample")


def _says(cells: pd.Series, kind: str) -> pd.Series:
    return cells.map(lambda cell: bool(WORDS[kind].search(" ".join(words_of(cell)))))


def _is_n_beside_t(cells: pd.Series) -> pd.Series:
    """A closing N means normal only where most names close with N or T, as in `V2-N` and `V2-T`."""
    normal, tumour = _says(cells, "normal_ending"), _says(cells, "tumour_ending")
    return normal & (tumour.any() and (normal | tumour).mean() > 0.5)
