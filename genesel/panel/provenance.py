"""What a panel records of the samples that it learnt from. No sample's id or values is kept."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import __version__
from ..dataset import Dataset
from ..errors import GeneselError
from ..preprocessing import to_log

_FEWEST_VALUES = 3  # with fewer distinct ones, two samples can agree by chance


def record(data: Dataset, values: np.ndarray) -> dict[str, Any]:
    """`values` are the panel's genes as read. Files are not named, as each may be one sample."""
    labels = data.outcome_columns.get("y")
    values = values if data.cohorts is None else _levelled(values)
    sizes = {"all": len(data.X)} if labels is None else labels.value_counts().sort_index()
    return {
        "genesel": __version__,
        "dataset": data.name,
        "inputs": sorted(data.sources.values()),
        "gene_list": _gene_list(data),
        "scale": data.scale,
        "samples": {str(name): int(size) for name, size in sizes.items()},
        "sample_hashes": " ".join(sorted(set(sample_hashes(values)) - {""})),
    }


def _gene_list(data: Dataset) -> int:
    return zlib.crc32(" ".join(sorted(data.X.columns)).encode())


def has_same_genes(provenance: dict[str, Any], data: Dataset) -> bool:
    """Whether a file has the very genes of training, as another study's would not."""
    return provenance.get("gene_list") == _gene_list(data)


def shares_source(provenance: dict[str, Any], data: Dataset) -> bool:
    """The last of several files holds labels or gene ids, which distinct cohorts may share."""
    inputs, digests = provenance["inputs"], list(data.sources.values())
    inputs = inputs.values() if isinstance(inputs, dict) else inputs
    return bool(set(inputs) & set(digests[:-1] or digests))


def check_about(findings: Mapping[str, Any], made: Mapping[str, Any]) -> None:
    """Refuse to give a panel the score and verdict that other genes or other samples earned."""
    for key, what in (("fingerprint", "samples"), ("gene_ids", "genes")):
        if findings.get(key, made[key]) != made[key]:
            raise GeneselError(
                f"These findings are about other {what} than this panel's, so they cannot be "
                "saved with it. Take the panel that was scored, with `evidence.freeze()`."
            )


def sample_hashes(values: np.ndarray) -> list[str]:
    """32 bits for each sample, by which it is known again: too few to give its values back."""
    rows = (sorted({f"{value:.4g}" for value in row[~np.isnan(row)]}) for row in values)
    return [
        f"{zlib.crc32(' '.join(row).encode()):08x}" if len(row) >= _FEWEST_VALUES else ""
        for row in rows
    ]


def _levelled(logs: np.ndarray) -> np.ndarray:
    """What remains of a sample when `combine` has logged and normalised it."""
    return logs - np.fmin.reduce(logs, axis=1, keepdims=True)


def seen_before(provenance: dict[str, Any], values: np.ndarray, scale: str) -> np.ndarray:
    """A mask of the samples that are in a record, or in that of its calibration."""
    records = (provenance, provenance.get("calibration", {}))
    known = [code for record in records for code in record.get("sample_hashes", "").split()]
    forms = (values, _levelled(to_log(values, scale)))
    return np.any([np.isin(sample_hashes(form), known) for form in forms], axis=0)
