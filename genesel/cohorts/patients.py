"""Finding samples that are evidently one patient's, so that no fold splits them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri
from sklearn import config_context
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.extmath import randomized_svd

from ..dataset import Dataset
from ..errors import counted, in_words
from ..io.numbers import present
from ..outcomes.value import FEWEST_PATIENTS
from ..preprocessing import infer_scale, log_terms, to_log
from ..preprocessing.logs import row_medians
from ..preprocessing.scale import some_rows
from ..storage import facts

_BARCODE = re.compile(r"(?i)(TCGA[-._]\w\w[-._][A-Z0-9]{4}|TARGET[-._]\d\d[-._][A-Z0-9]{6})")
COLUMNS = {kind: "|".join(words.split()) for kind, words in facts("columns").items()}
_SOURCE = "(characteristics)?(bcr)?({sources})({source_endings})?(ch1)?".format(**COLUMNS)
_GENES, _FEWEST_GENES, _FEWEST_SAMPLES = 2000, 15, 8
_MAIN_PATTERNS = 4
_LARGEST_SET = 12  # more alike samples than this are a subtype or a batch
_FEWEST_PATIENTS = 6
# Unrelated patients in real cohorts are seldom under half as far apart as their next neighbours.
_TWINS = 0.45
_STEPS = 25


class _Set(NamedTuple):
    rows: np.ndarray
    distance: float  # 1 - correlation inside the set, relative to that with the next neighbour
    chance_distance: float  # the same for `_STEPS` of the usual steps between neighbours
    z: float  # of the correlation inside, were the genes independent


def with_patients(data: Dataset, so: str = "were kept in one fold") -> tuple[Dataset, str]:
    """The data with each patient's samples in one group, and a sentence if any were joined.

    Samples are one patient's by their declared group, by TCGA barcode, by a column of the sample
    sheet that names their source, or by being far more alike than either is to any other.
    """
    patients = data.patients
    reasons: list[str] = []
    for reason, codes in _evidence(data):
        joined = _joined(patients, codes)
        if joined.max() < patients.max():
            patients, reasons = joined, [*reasons, reason]
    if not reasons:
        return data, ""
    declared = pd.Series(data.patients).groupby(patients).transform("nunique").to_numpy()
    note = (
        f"{counted(int((declared > 1).sum()), 'sample')} evidently come from "
        f"{counted(len(set(patients[declared > 1])), 'patient')}, {in_words(reasons)}. Samples "
        f"from one patient, animal or cell line {so}."
    )
    names = pd.Series([f"patient {code + 1}" for code in patients], data.X.index)
    return replace(data, groups=names.rename(getattr(data.groups, "name", None))), note


def sources(data: Dataset) -> dict[str, np.ndarray]:
    """The sheet's columns that name where samples came from, as codes; -1 where one is blank."""
    in_use = {part.name for part in (data.y, data.batches) if part is not None}
    found = {}
    for name, column in pd.DataFrame(data.sample_info).items():
        plain = re.sub("[^a-z0-9]", "", str(name).lower())
        if name not in in_use and re.fullmatch(_SOURCE, plain):
            ids = present(column.dropna().astype(str).str.strip()).reindex(column.index)
            ids = ids if data.cohorts is None else data.cohorts.astype(str) + "\t" + ids
            # With few values, "case" holds a diagnosis.
            if ids.nunique() >= (_FEWEST_PATIENTS if plain == "case" else 2):
                found[str(name)] = pd.factorize(ids)[0]
    return found


def _too_few(data: Dataset, joined: np.ndarray) -> bool:
    """Whether so few sources cannot be held out. The verdict then asks what holds within them."""
    if not _FEWEST_PATIENTS <= (count := joined.max() + 1) < FEWEST_PATIENTS:
        return count < _FEWEST_PATIENTS
    return data.outcome.can_fold(data.patients, 2) and not data.outcome.can_fold(joined, 2)


def _evidence(data: Dataset) -> Iterator[tuple[str, np.ndarray]]:
    """Reasons to join samples, each with a code for every sample; -1 where it says nothing."""
    barcodes = data.X.index.astype(str).str.extract(_BARCODE, expand=False)
    barcodes = barcodes.str.upper().str.replace(r"[._]", "-", regex=True)
    yield "by their barcodes", pd.factorize(barcodes)[0]
    for name, codes in sources(data).items():
        if not _too_few(data, _joined(data.patients, codes)):
            yield f"by the column {name!r}", codes
    if len(data.X) >= _FEWEST_SAMPLES and (profiles := _profiles(data)).shape[1] >= _FEWEST_GENES:
        codes = _alike(profiles, data)
        if np.mean(codes >= 0) < 0.9:
            hidden = _alike(_without_main_patterns(profiles), data)
            # This second look is less sure, so it counts only in a study of replicates.
            if (hidden >= 0).sum() > max((codes >= 0).sum(), len(codes) / 4):
                codes = hidden
        yield "by their expression", codes


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Codes from 0 that are equal wherever either set of codes is."""
    size, known = first.max() + second.max() + 2, second >= 0
    ends = first[known], first.max() + 1 + second[known]
    links = coo_array((np.ones(known.sum()), ends), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][first])[0]


def _alike(profiles: np.ndarray, data: Dataset) -> np.ndarray:
    """A code for each small set of samples that stands apart from all the others."""
    n, codes = len(data.X), np.full(len(data.X), -1)
    closed = _closed_sets(profiles, int(np.clip(n // _FEWEST_PATIENTS, 3, _LARGEST_SET)))
    sets = [found for found in closed if found.z > 3.5 and not _is_a_class(found.rows, data)]

    def share_within(distance: float) -> float:
        return len({row for found in sets if found.distance < distance for row in found.rows}) / n

    # Where most samples have a twin, the study has replicates, and less evidence will do.
    replicated = len(sets) >= 5 and (share_within(0.85) >= 0.65 or share_within(0.6) >= 0.25)
    luckiest_pair = -ndtri(0.002 / n**2)
    for code, found in enumerate(sets):
        if not replicated and found.z < luckiest_pair:
            continue
        limit = 0.9 if replicated else np.clip(found.chance_distance, _TWINS, 0.85)
        if found.distance < (limit if len(found.rows) <= _LARGEST_SET / 2 else _TWINS):
            codes[found.rows] = code
    return codes


def _is_a_class(rows: np.ndarray, data: Dataset) -> bool:
    """Whether a set holds most of some class. The outcome never joins samples, only parts them."""
    if data.y is None:
        return False
    labels = data.y.to_numpy()
    held = Counter(labels[rows])
    return any(count > max(1, np.sum(labels == label) / 2) for label, count in held.items())


def _profiles(data: Dataset) -> np.ndarray:
    """Each sample's z-scores on the most variable of the brighter genes, within its batch."""
    X = data.X.to_numpy()
    rows = some_rows(X, 100)
    scale = data.scale or infer_scale(X)
    terms = log_terms(rows, scale)
    logs = pd.DataFrame(to_log(rows, scale, terms)).dropna(axis=1, thresh=0.8 * len(rows))
    brighter = logs.mean().nlargest(max(_GENES // 2, logs.shape[1] // 2)).index
    spreads = logs[brighter].std(ddof=0).nlargest(_GENES)
    table = pd.DataFrame(to_log(X.take(spreads.index[spreads > 1e-6], axis=1), scale, terms))
    if table.empty:
        return table.to_numpy()
    blocks = pd.Series(0 if data.blocks is None else data.blocks, table.index)
    # Centring a batch of two or three would erase its samples.
    blocks = blocks.where(blocks.groupby(blocks).transform("size") > 3, -1)
    values = (table - table.groupby(blocks).transform("mean")).to_numpy()
    values = np.nan_to_num(values - row_medians(values)[:, None])
    values = values / np.maximum(values.std(axis=0), 1e-9)
    return values - values.mean(axis=1, keepdims=True)


def _without_main_patterns(profiles: np.ndarray) -> np.ndarray:
    """Replicates from two runs are less like each other than like their runs, until those go."""
    count = min(_MAIN_PATTERNS, min(profiles.shape) // _FEWEST_SAMPLES)
    samples, sizes, genes = randomized_svd(profiles, count, n_iter=2, random_state=0)
    return profiles - samples * sizes @ genes


def _closed_sets(profiles: np.ndarray, largest: int) -> Iterator[_Set]:
    """Sets whose members are all each other's nearest neighbours, smallest first."""
    n, genes = profiles.shape
    search = NearestNeighbors(n_neighbors=largest + 1, metric="cosine")
    # In megabytes of distances at a time: the default would hold those of all pairs.
    with config_context(working_memory=max(profiles.nbytes / 2**20, 4)):
        distances, neighbours = search.fit(profiles.astype(np.float32)).kneighbors()
    distances = np.maximum(distances, 1e-6)
    for size in range(2, largest + 1):
        proposed = np.sort(np.c_[np.arange(n), neighbours[:, : size - 1]], axis=1)
        closed = (proposed[proposed] == proposed[:, None]).all(axis=(1, 2))
        usual_step = np.median(distances[:, size - 1] / distances[:, size])
        for rows in proposed[closed & (proposed[:, 0] == np.arange(n))]:
            inside, outside = distances[rows, size - 2 : size].mean(axis=0)
            z = np.arctanh(1 - inside) * np.sqrt(genes - 3)
            yield _Set(rows, inside / outside, usual_step ** (_STEPS * size / 2), z)
