"""Interactions from BioGRID, MITAB, STRING and edge list files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from ..errors import GeneselError, check_count
from .species import latin_name, taxon_id
from .text import BLANKS, Row, fault, rows

_MITAB_ENTREZ = re.compile(r"entrez ?gene(?:/locuslink)?:(\d+)(?![^|(])")
_MITAB_SYMBOL = re.compile(r"entrez gene/locuslink:([^|(]+)")
_MITAB_NAME = re.compile(r"uniprotkb:([^|(]+)\(gene name\)")
_MITAB_NEGATIVE = 35  # the column, from MITAB 2.6 on, that marks a pair found not to interact
_MITAB_TAXON = re.compile(r"taxid:(-?\d+)")
# PSI-MI's physical types: colocalisation, direct interaction, association, physical association
# and proximity are those that BioGRID writes for its physical experiments.
_MITAB_PHYSICAL = re.compile(r"MI:(0403|0407|0914|0915|2364)")
_STRING_SCORE = "combined.?score"
_EDGE_HEADER = re.compile(
    r"#?\s*(source|target|from|to|bait|prey|(gene|node|protein|interactor|symbol|entrez|id)"
    r"[ _.-]?(symbol|id|name)?[ _.-]?[12ab]?)",
    re.IGNORECASE,
)
_FORMATTED_NUMBER = re.compile(r"\d{1,3}([,.\s]\d{3})+|\d\.\d+[Ee]\+\d+")
_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)?", re.IGNORECASE)

# The two partners' ids, symbols and taxa, and whether they touch.
Records = Iterator[tuple[list[str], bool]]


@dataclass
class Interactions:
    """A file's usable rows. `ends` holds the two partners of each, one after the other."""

    id_type: str | None = None
    counts_records: bool = False
    ends: list[str] = field(default_factory=list)
    symbols: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_interactions(
    path: Path, species: str, min_score: int, protein_info: str | Path | None
) -> Interactions:
    """Read a network file of any known format, which its header tells."""
    table = rows(path, member=latin_name(species))
    head = list(islice(table, 100))
    for position, (number, cells) in enumerate(head):
        header = [cell.lstrip("# ").lower() for cell in cells]
        body = (row for row in chain(head[position + 1 :], table) if not row[1][0].startswith("#"))
        if "entrez gene interactor a" in header:
            return _physical_within(path, _biogrid(path, (number, header), body), species)
        if any(re.fullmatch(_STRING_SCORE, name) for name in header):
            return _string(path, (number, header), body, species, min_score, protein_info)
        if re.fullmatch(r"id(\(s\))? interactor a", header[0]):
            return _physical_within(path, _mitab(path, body), species)
        if len(cells) >= 15 and cells[9].startswith("taxid:") and not cells[0].startswith("#"):
            return _physical_within(path, _mitab(path, chain([(number, cells)], body)), species)
    return _edge_list(path, chain(head, table))


def _picked(path: Path, header: Row, body: Iterator[Row], wanted: list[str]) -> Iterator[Row]:
    """Of each row, the cells of the wanted columns. Each is a pattern for the column's name."""
    line, names = header
    columns = []
    for pattern in wanted:
        matching = [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]
        if not matching:
            raise fault(path, line, f"the header has no column {pattern.split('|')[0]!r}.")
        columns.append(matching[0])
    width = max(i for i, name in enumerate(names) if name) + 1
    for number, cells in body:
        if len(cells) < width or any(cells[width:]):
            raise fault(path, number, f"found {len(cells)} columns, but the header has {width}.")
        yield number, [cells[column] for column in columns]


def _biogrid(path: Path, header: Row, body: Iterator[Row]) -> Records:
    wanted = [
        *(f"entrez gene interactor {side}" for side in "ab"),
        *(f"official symbol interactor {side}" for side in "ab"),
        *(f"organism id interactor {side}|organism interactor {side}" for side in "ab"),
        "experimental system type",
    ]

    for number, cells in _picked(path, header, body, wanted):
        for value in cells[:2]:
            if not (value.isdecimal() or value == "-"):
                raise fault(path, number, f"{value!r} is not an Entrez id.")
        if not (cells[4].isdecimal() and cells[5].isdecimal()):
            raise fault(path, number, f"{cells[4]!r} and {cells[5]!r} must be taxon ids.")
        if cells[6].lower() not in ("physical", "genetic"):
            raise fault(path, number, f"{cells[6]!r} is neither 'physical' nor 'genetic'.")
        yield cells[:6], cells[6].lower() == "physical"


def _mitab(path: Path, body: Iterator[Row]) -> Records:
    def first(pattern: re.Pattern[str], text: str) -> str:
        return match[1] if (match := pattern.search(text)) else "-"

    def partner(own: str, others: str, aliases: str) -> str:
        entrez = first(_MITAB_ENTREZ, f"{own}|{others}")
        return first(_MITAB_NAME, f"{others}|{aliases}") if entrez == "-" else entrez

    for number, cells in body:
        if len(cells) < 15:
            raise fault(path, number, f"found {len(cells)} columns; MITAB has at least 15.")
        for cell in cells[:2] + cells[9:11]:
            if ":" not in cell and cell != "-":
                raise fault(path, number, f"{cell!r} is not of the form database:id.")
        partners = [
            *(partner(*cells[i:6:2]) for i in (0, 1)),
            *(first(_MITAB_SYMBOL, cell) for cell in cells[2:4]),
            *(first(_MITAB_TAXON, cell) for cell in cells[9:11]),
        ]
        if "".join(cells[_MITAB_NEGATIVE : _MITAB_NEGATIVE + 1]).lower() == "true":
            partners[1:4:2] = partners[0:4:2]  # a gene paired with itself makes no edge
        yield partners, bool(_MITAB_PHYSICAL.search(cells[11]))


def _physical_within(path: Path, records: Records, species: str) -> Interactions:
    found = Interactions("entrez", counts_records=True)
    taxon, total, unnamed = taxon_id(species), 0, 0
    for (a, b, symbol_a, symbol_b, taxon_a, taxon_b), physical in records:
        total += 1
        if not (physical and taxon_a == taxon_b == taxon):
            continue
        if "-" in (a, b):
            unnamed += 1
        else:
            found.ends += a, b
            found.symbols[a], found.symbols[b] = symbol_a, symbol_b
    if not found.ends and unnamed:
        raise GeneselError(
            f"{path.name} gives its partners neither Entrez ids nor gene names. UniProt ids alone "
            "are not read: export the file with its aliases, or give two columns of genes."
        )
    if not found.ends:
        raise GeneselError(
            f"None of the {total:,} rows of {path.name} is a physical interaction within the "
            f"species {species}. For another organism, set species to its name or taxon id."
        )
    if not all(map(str.isdecimal, found.symbols)):
        found.id_type, found.symbols = None, {}
    found.notes.append(
        f"Of the file's {total:,} records, the {len(found.ends) // 2:,} physical ones within the "
        "species were kept."
    )
    return found


def _string(
    path: Path,
    header: Row,
    body: Iterator[Row],
    species: str,
    min_score: int,
    protein_info: str | Path | None,
) -> Interactions:
    check_count("min_score", min_score, minimum=0)
    # The website exports gene symbols with scores from 0 to 1.
    exported = "node1" in header[1]
    found = Interactions()
    wanted = ["protein1|node1", "protein2|node2", _STRING_SCORE]
    for number, (a, b, text) in _picked(path, header, body, wanted):
        try:
            score = round(float(text.replace(",", ".")) * 1000) if exported else int(text)
        except (ValueError, OverflowError):
            score = -1
        if not (a and b and 0 <= score <= 1000):
            raise fault(path, number, f"expected two proteins and a score: {a!r}, {b!r}, {text!r}.")
        if score >= min_score:
            found.ends += a, b
    if not found.ends:
        raise GeneselError(f"No link in {path.name} reaches the min_score of {min_score}.")
    found.notes.append(f"Links with a combined score of at least {min_score} were kept.")
    if exported:
        return found
    taxon = taxon_id(species)
    # STRING writes a protein as 9606.ENSP00000000233.
    if (own := re.match(r"(\d+)\.", found.ends[0])) and own[1] != taxon:
        raise GeneselError(f"{path.name} is for taxon {own[1]}, not {species}. Set species to it.")
    beside = sorted(path.parent.glob(f"{taxon}.protein.info*"))
    if info := protein_info or next(iter(beside), None):
        names = {cells[0]: cells[1] for _, cells in rows(Path(info)) if len(cells) > 1}
    else:
        names = {}
        found.id_type = "protein"
        found.notes.append("STRING's protein.info file, which names its proteins, was not found.")
    found.ends = [names.get(end) or end.removeprefix(f"{taxon}.") for end in found.ends]
    return found


def _edge_list(path: Path, table: Iterator[Row]) -> Interactions:
    head = list(islice(table, 100))
    start, width = 0, 2
    for position, (_, cells) in enumerate(head[:10]):
        if len(cells) > 1 and all(map(_EDGE_HEADER.fullmatch, cells[:2])):
            # gene1 and gene2 may as well be the genes of a simulation.
            later = {cell for _, row in head[position + 1 :] for cell in row}
            if not any(re.fullmatch(r"gene[ _.-]?\d+", cell, re.IGNORECASE) for cell in later):
                start, width = position + 1, len(cells)
            break
    found = Interactions()
    for number, cells in chain(head[start:], table):
        if cells[0].startswith("#"):
            continue
        extra = [cell for cell in cells[width:] if cell]
        if len(cells) < 2 or not all(cells[:2]) or not all(map(_NUMBER.fullmatch, extra)):
            raise fault(
                path,
                number,
                f"expected two gene ids, but found {' | '.join(cells)[:80]!r}. A network is a "
                "BioGRID TAB2, TAB3 or MITAB file, STRING links, or two columns of genes.",
            )
        for cell in cells[:2]:
            if cell.upper() in BLANKS or _FORMATTED_NUMBER.fullmatch(cell):
                raise fault(path, number, f"{cell!r} is not a gene id. Keep ids as plain text.")
        found.ends += cells[:2]
    if not found.ends:
        raise GeneselError(f"{path.name} holds no interactions.")
    found.notes.append("Every pair in the first two columns counts, whatever its evidence.")
    return found
