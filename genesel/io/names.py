"""What the names of rows and columns say about them."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from ..storage import facts, shipped

# As `bare` gives them. A dictionary's keys are a set that keeps its order.
HEADINGS = {kind: dict.fromkeys(text.split()).keys() for kind, text in facts("headings").items()}
LAYOUTS = dict(facts("layouts"))
WORDS = {kind: re.compile("|".join(forms), re.I) for kind, forms in LAYOUTS.pop("words").items()}
ADVICE = {end: text for ends, text in LAYOUTS.pop("advice").items() for end in ends.split()}
SAMPLE_IDS, GENE_IDS = HEADINGS["sample_ids"], HEADINGS["gene_ids"]
_GENE_NAMES = GENE_IDS | HEADINGS["symbols"] | HEADINGS["entrez"]
ANY_IDS = SAMPLE_IDS | _GENE_NAMES | HEADINGS["other_ids"]
GENE_ANNOTATION = _GENE_NAMES | HEADINGS["descriptions"] | HEADINGS["gene_annotation"]
TOTALS = HEADINGS["totals"]
_ENDINGS = re.compile(f"({WORDS['file_ending'].pattern})++$", re.IGNORECASE)
CELL = re.compile(r"[ACGT]{14}")  # in a single cell's barcode
_BARCODE = re.compile(r"(TCGA|TARGET)-(\w\w)-(\w{4,6})(?:-(\d\d)([A-Z])?(?:-(.+))?)?")
_PLAIN_MARKS = str.maketrans("‘’‐–—−", "''----")


def plain(text: str) -> str:
    """Text without regard to spaces or typography."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN_MARKS)
    return "".join(text.split())


def folded(text: str) -> str:
    return plain(text).casefold()


def bare(name: str) -> str:
    """A name without regard to punctuation either."""
    return "".join(filter(str.isalnum, name.casefold()))


def file_stem(name: str) -> str:
    """A sample's name without the folders and endings of its file."""
    name = PureWindowsPath(name).name if "/" in name or "\\" in name else name
    return _ENDINGS.sub("", name) if len(name) <= 255 else name  # no file has a longer name


def fields_of(name: str) -> tuple[str, ...]:
    """The parts of an id, such as a patient's and then a sample's."""
    return tuple(re.findall(r"[^-_.\s]+", file_stem(name).casefold()))


def barcode_fields(name: str) -> tuple[str, ...]:
    """As much as a barcode has of: project, site, patient, sample type, vial, portion, ..."""
    found = _BARCODE.fullmatch("-".join(fields_of(name)).upper())
    return tuple("-".join(filter(None, found.groups())).split("-")) if found else ()


def barcode_type(name: str) -> str:
    """The tissue of a TCGA or TARGET sample, by the first digit of its type."""
    digit = "".join(barcode_fields(name)[3:4])[:1]
    return {"0": "tumour", "1": "normal", "2": "control", "4": "tumour"}.get(digit, "")


def words_of(name: str) -> list[str]:
    return re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_gap(cell: str) -> bool:
    """Whether a sheet's cell says that there is no value, in whatever column."""
    return bool(WORDS["gap"].fullmatch(cell))


def is_clinical(name: str) -> bool:
    """Whether a name is that of a fact about samples, such as `age` or `OS_MONTHS`."""
    words, clinical = words_of(name), HEADINGS["clinical"]
    if name[-1:].isdigit() or clinical.isdisjoint(words):  # OS9, and the worm's age-1
        return False
    return words[0] in ("age", "days") or set(words) <= clinical | HEADINGS["qualifiers"]


def is_gene_statistic(name: str) -> bool:
    key = bare(name)
    return key in GENE_ANNOTATION or key in TOTALS or bool(WORDS["statistic"].fullmatch(key))


def is_wordy(name: str) -> bool:
    """Whether a name reads as words, which few gene ids do."""
    return bool(re.search(r"[a-z]{3}| ", name)) and not has_gene_form(name)


def has_gene_form(name: str) -> bool:
    return bool(WORDS["gene"].fullmatch(name))


def spread(items: Sequence[Any], most: int = 200) -> Sequence[Any]:
    """Some of the items, from all along the list."""
    return items[:: len(items) // most + 1]


def look_like_samples(names: Sequence[str]) -> bool:
    some = spread(names)
    return 2 * sum(bool(WORDS["sample"].fullmatch(name)) for name in some) > len(some)


def look_like_genes(names: Sequence[str]) -> bool:
    some = spread(names)
    if 2 * sum(map(has_gene_form, some)) > len(some):
        return True
    # C1, F2 and the like are symbols, but more often samples.
    possible = [name.upper() for name in some if re.match(r"[A-Za-z](\d*[A-Za-z]|\d{3})", name)]
    return 2 * len(possible) > len(some) and 2 * sum(n in _symbols() for n in possible) > len(some)


@cache
def _symbols() -> frozenset[str]:
    path = shipped("data") / "reference" / "human_genes.tsv.gz"
    table = pd.read_csv(path, sep="\t", usecols=["symbol"], keep_default_na=False)
    return frozenset(symbol.upper() for symbol in table["symbol"].tolist())
