"""What kind of id each one is. Numbers and numbered names are judged as a set."""

import re
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from . import tables

ID_TYPES = ("symbol", "entrez", "ensembl", "accession", "probe", "none")

_SHAPES = re.compile(
    r"(?P<number>\d{1,15}(?:\.0)?)"
    r"|(?P<ensembl>ENS[A-Z]*\d{11}(?:[._|].*)?)"
    r"|(?P<flybase>FBGN\d{7})|(?P<wormbase>WBGENE\d{8})|(?P<tair>AT[1-5CM]G\d{5}(?:\.\d+)?)"
    r"|(?P<zfin>ZDB-GENE-[\d-]+)|(?P<mgi>MGI:\d+)"
    r"|(?P<control>AFFX[-.].*)"
    r"|(?P<probe>.+_[AS]T)"
    r"|(?P<accession>[A-Z]\d{5}|[A-Z]{2}\d{6}|[NX][MRP]_\d+(?:\.\d+)?)"
    r"|(?P<versioned>(?:[A-Z]\d{5}|[A-Z]{2}\d{6})\.\d+)"
    r"|(?P<pair>[^|]*\|\d+|\S+ \(\d+\))"  # TCGA's TP53|7157 and DepMap's TP53 (7157)
)
_PLACEHOLDER_STEMS = {"V", "X", "GENE", "FEATURE", "VAR", "COL", "COLUMN", "PROBE", "UNNAMED"}

# Log-odds that numbers must reach to count as Entrez ids. A typed list is taken at its word
# unless it is implausible; the ids of a matrix must prove themselves.
_LIST_ODDS, _MATRIX_ODDS = -7.0, 10.0
_CURRENT_SHARE = 0.95  # of the ids in a real, somewhat old, list of Entrez ids


def _shapes(names: list[str], are_symbols: bool = False) -> np.ndarray:
    """The kind of each id, from its spelling."""
    found = map(_SHAPES.fullmatch, map(str.upper, names))
    kinds = np.array([match.lastgroup if match else "symbol" for match in found], dtype=object)
    are_symbols = are_symbols or (len(kinds) >= 20 and np.mean(kinds == "symbol") > 0.5)
    # Among symbols, AC004556.1 is Ensembl's name for one of the many genes on that clone.
    kinds[kinds == "versioned"] = "symbol" if are_symbols else "accession"
    return kinds


def column_types(names: list[str], kind: str) -> dict[str, str]:
    """The kind of each id in a column that is known to name genes, of this kind or of "any"."""
    kinds = _shapes(names, kind == "symbol")
    kinds[kinds == "number"] = {"entrez": "stated entrez", "any": "entrez"}.get(kind, "number")
    return dict(zip(names, kinds, strict=True))


def id_types(ids: list[str], human: bool, typed: bool, numbers_are_probes: bool) -> dict[str, str]:
    """The kind of each id, given all the others.

    `typed` marks a plain list, as against the columns of a matrix. Ids of the kinds "number",
    "placeholder" and "control" name no gene.
    """
    names, kinds = np.array(list(map(str.upper, ids)), dtype=object), _shapes(ids)
    numbers, probes = kinds == "number", kinds == "probe"
    if numbers.any() and not numbers_are_probes and _are_entrez(names[numbers], human, typed):
        kinds[numbers] = "entrez"
    if probes.any() and _renamed_by_r(names[probes]):
        kinds[probes] = "R probe"
    elif probes.any() and human and _are_entrez_probe_sets(names[probes]):
        kinds[probes] = "entrez"
    counted = set(_placeholders(names[np.isin(kinds, ["symbol", "accession"])], len(ids), human))
    kinds[[name in counted for name in names]] = "placeholder"
    return dict(zip(ids, kinds, strict=True))


def _are_entrez(ids: Iterable[str], human: bool, typed: bool) -> bool:
    numbers = np.unique([int(float(number)) for number in ids])
    if len(numbers) > 1 and _count(numbers):
        return False  # column numbers
    if not human:
        return typed
    known = tables.genes().index.to_numpy(np.int64)
    current = np.isin(numbers, known)
    # Most numbers below 10,000 are some gene's id, so a hit there is weak evidence.
    nearby = np.searchsorted(known, numbers + 200) - np.searchsorted(known, numbers - 200)
    chance = np.clip(nearby / (np.minimum(numbers, 200) + 200), 0.01, _CURRENT_SHARE)
    odds = np.where(current, _CURRENT_SHARE / chance, (1 - _CURRENT_SHARE) / (1 - chance))
    return current.mean() >= 0.5 and np.log(odds).sum() > (_LIST_ODDS if typed else _MATRIX_ODDS)


def _renamed_by_r(probes: np.ndarray) -> bool:
    """R makes X31307_at of 31307_at. X95735_at is a true Hu6800 id, but among D, L, M and U ids."""
    all_x = all(probe[0] == "X" for probe in probes)
    return all_x and (len(probes) >= 50 or any(probe.index("_") != 6 for probe in probes))


def _are_entrez_probe_sets(probes: np.ndarray) -> bool:
    """Brainarray writes Entrez 1000 as 1000_at, which on the U95 chip is another gene."""
    if not all(re.fullmatch(r"\d{1,15}_AT", probe) for probe in probes):
        return False
    stems = (probe.removesuffix("_AT") for probe in probes)
    on_u95 = tables.lookup("probes_hgu95av2", "probe").keys() & set(probes)
    return len(on_u95) < len(probes) / 2 and _are_entrez(stems, True, False)


def _placeholders(names: Iterable[str], n_ids: int, human: bool) -> Iterator[str]:
    """Those of V1, V2, ... or f0, f1, ...: names made by counting, though some are real aliases."""
    families: dict[str, list[str]] = {}
    for name in names:
        if 0 < len(name) - len(prefix := name.rstrip("0123456789")) < 10:
            families.setdefault(prefix, []).append(name)
    for prefix, family in families.items():
        stem = prefix.rstrip("_.: -")
        # X12345 is an accession, unless the counting that reached it is there too.
        short = [name for name in family if len(name) < len(prefix) + 5]
        if stem in _PLACEHOLDER_STEMS:
            yield from family if len(short) > 2 or len(stem) > 1 else short
        elif len(short) > 2 and len(family) > n_ids / 2:
            numbers = {int(name.removeprefix(prefix)) for name in family}
            symbols = tables.lookup(tables.GENES, "symbol").keys() & family if human else ()
            official = len(symbols) / len(numbers) if human else len(stem) > 1
            # F2, F3 and F5 are clotting factors, and CDK1 to CDK10 are all kinases.
            if official < (1 if len(stem) == 1 else 0.5) and (_count(numbers) or len(family) >= 20):
                yield from family


def _count(numbers: Collection[int]) -> bool:
    """Whether distinct numbers run from 0 or 1 without a gap."""
    return min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers)
