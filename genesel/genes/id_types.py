"""What kind of id each one is. Numbers and numbered names are judged as a set."""

import re
from collections import defaultdict

import numpy as np

from . import tables

ID_TYPES = ("symbol", "entrez", "ensembl", "accession", "probe", "none")

_SHAPES = re.compile(
    r"(?P<number>\d{1,15}(?:\.0)?)"
    r"|(?P<ensembl>ENS[A-Z]*\d{11}(?:[._|].*)?)"
    r"|(?P<control>AFFX[-.].*)"
    r"|(?P<probe>.+_[AS]T)"
    r"|(?P<accession>[A-Z]\d{5}|[A-Z]{2}\d{6}|[NX][MRP]_\d+(?:\.\d+)?)"
    r"|(?P<versioned>(?:[A-Z]\d{5}|[A-Z]{2}\d{6})\.\d+)"
    r"|(?P<pair>[^|]*\|\d+|\S+ \(\d+\))"  # TCGA's TP53|7157 and DepMap's TP53 (7157)
)
_NUMBERED = re.compile(r"([A-Z]+)[_.: -]{0,2}(\d{1,9})")
_PLACEHOLDER_STEMS = {"V", "X", "GENE", "FEATURE", "VAR", "COL", "COLUMN", "PROBE", "UNNAMED"}

# Log-odds that numbers must reach to count as Entrez ids. A typed list is taken at its word
# unless it is implausible; the ids of a matrix must prove themselves.
_LIST_ODDS, _MATRIX_ODDS = -7.0, 10.0
_CURRENT_SHARE = 0.95  # of the ids in a real, somewhat old, list of Entrez ids


def shapes(names: list[str], among_symbols: bool | None = None) -> list[str]:
    """The kind of each upper-case id, from its spelling."""
    kinds = [m.lastgroup or "" if (m := _SHAPES.fullmatch(name)) else "symbol" for name in names]
    if among_symbols is None:
        among_symbols = len(kinds) >= 20 and kinds.count("symbol") > len(kinds) / 2
    # Among symbols, AC004556.1 is Ensembl's name for one of the many genes on that clone.
    versioned = "symbol" if among_symbols else "accession"
    return [versioned if kind == "versioned" else kind for kind in kinds]


def id_types(ids: list[str], human: bool, typed: bool, numbers_are_probes: bool) -> list[str]:
    """The kind of each id, given all the others.

    `typed` marks a plain list, as against the columns of a matrix. Ids of the kinds "number",
    "placeholder" and "control" name no gene.
    """
    names = [name.upper() for name in ids]
    kinds = shapes(names)
    where: dict[str, list[int]] = defaultdict(list)
    for position, kind in enumerate(kinds):
        where[kind].append(position)

    def relabel(positions: list[int], kind: str) -> None:
        for position in positions:
            kinds[position] = kind

    if where["number"] and not numbers_are_probes:
        numbers = np.unique([int(names[i].removesuffix(".0")) for i in where["number"]])
        if _are_entrez(numbers, human, typed):
            relabel(where["number"], "entrez")
    if _renamed_by_r([names[i] for i in where["probe"]]):
        relabel([i for i in where["probe"] if names[i][0] == "X"], "R probe")
    if human and _are_entrez_probe_sets([names[i] for i in where["probe"]]):
        relabel(where["probe"], "entrez")
    relabel(_placeholders(names, where["symbol"] + where["accession"], human), "placeholder")
    return kinds


def _are_entrez(numbers: np.ndarray, human: bool, typed: bool) -> bool:
    if len(numbers) > 1 and numbers[0] <= 1 and numbers[-1] - numbers[0] < len(numbers):
        return False  # column numbers
    if not human:
        return typed
    known = tables.entrez_numbers()
    current = np.isin(numbers, known)
    # Most numbers below 10,000 are some gene's id, so a hit there is weak evidence.
    nearby = np.searchsorted(known, numbers + 200) - np.searchsorted(known, numbers - 200)
    chance = np.clip(nearby / (np.minimum(numbers, 200) + 200), 0.01, _CURRENT_SHARE)
    odds = np.where(current, _CURRENT_SHARE / chance, (1 - _CURRENT_SHARE) / (1 - chance))
    return current.mean() >= 0.5 and np.log(odds).sum() > (_LIST_ODDS if typed else _MATRIX_ODDS)


def _renamed_by_r(probes: list[str]) -> bool:
    """R makes X31307_at of 31307_at. X95735_at is a true Hu6800 id, but among D, L, M and U ids."""
    all_x = all(probe[0] == "X" for probe in probes)
    return all_x and (len(probes) >= 50 or any(probe.index("_") != 6 for probe in probes))


def _are_entrez_probe_sets(probes: list[str]) -> bool:
    """Brainarray writes Entrez 1000 as 1000_at, which on the U95 chip is another gene."""
    stems = [probe.removesuffix("_AT") for probe in probes]
    if not stems or not all(stem.isdecimal() and len(stem) < 16 for stem in stems):
        return False
    on_u95 = sum(probe in tables.probes("hgu95av2") for probe in probes)
    numbers = np.unique(list(map(int, stems)))
    return on_u95 < len(probes) / 2 and _are_entrez(numbers, human=True, typed=False)


def _placeholders(names: list[str], positions: list[int], human: bool) -> list[int]:
    """Those of V1, V2, ... or f0, f1, ...: names made by counting, though some are real aliases."""
    families: dict[str, dict[int, str]] = defaultdict(dict)
    for position in positions:
        if match := _NUMBERED.fullmatch(names[position]):
            families[match[1]][position] = match[2]
    found: list[int] = []
    for stem, digits in families.items():
        # X12345 is an accession, unless the counting that reached it is there too.
        short = [position for position, number in digits.items() if len(number) < 5]
        if stem in _PLACEHOLDER_STEMS:
            found += digits if len(short) > 2 or len(stem) > 1 else short
        elif len(short) > 2 and len(digits) > len(names) / 2:
            numbers = set(map(int, digits.values()))
            counted = min(numbers) <= 1 and max(numbers) - min(numbers) < len(numbers)
            if human:
                official = np.mean([names[position] in tables.symbols() for position in digits])
            else:
                official = float(len(stem) > 1)
            # F2, F3 and F5 are clotting factors, and CDK1 to CDK10 are all kinases.
            if (counted or len(digits) >= 20) and official < (1 if len(stem) == 1 else 0.5):
                found += digits
    return found
