"""What the names of rows and columns say about them."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import PureWindowsPath
from typing import Any

import pandas as pd

from ..storage import shipped

_HEADINGS = tomllib.loads((shipped("data") / "headings.toml").read_text(encoding="utf-8"))
HEADINGS = {kind: text.split() for kind, text in _HEADINGS.items()}  # as `bare` gives them
SAMPLE_IDS = frozenset(HEADINGS["sample_ids"])
GENE_IDS = frozenset(HEADINGS["gene_ids"])
SYMBOLS = frozenset(HEADINGS["symbols"])
ENTREZ = frozenset(HEADINGS["entrez"])
DESCRIPTIONS = frozenset(HEADINGS["descriptions"])
REMARKS = frozenset(HEADINGS["remarks"])
TOTALS = frozenset(HEADINGS["totals"])
_CLINICAL = frozenset(HEADINGS["clinical"])
ANY_IDS = SAMPLE_IDS.union(GENE_IDS, SYMBOLS, ENTREZ, HEADINGS["other_ids"])
GENE_ANNOTATION = GENE_IDS.union(SYMBOLS, ENTREZ, DESCRIPTIONS, HEADINGS["gene_annotation"])
# Only among samples: MAX and GC are genes too.
_STATISTICS = re.compile(
    r"gc|max|min|sd|std|stdev|var|variance|avg|rank|stat|fdr|padj|basemean|aveexpr|logcpm|lfcse"
    r"|fc|(log2?fc|(log2?)?foldchange).*|ttest.*|.*[pq]val(ue)?"
)
_GENE = re.compile(
    r"ENS[A-Z]*[GTP]\d{6,}.*|.+_[as]t|AFFX.+|ILMN_\d+|A_\d+_P\d+|FB(gn|tr)\d+|[NX][MR]_\d+.*"
    r"|WBGene\d+|AT[1-5CM]G\d{5}.*|cg\d{8}|.+\|\d+|\w+orf\d+|\w{3}-(miR|mir|let)-.+"
    r"|(?i:(g|gene|probe|feat|feature)[ _.-]?\d+|gene[ _.-][a-z])|[Gg]ene[A-Z]"
)
_SAMPLE = re.compile(
    r"(GSM|[SED]RR|SAMN)\d+.*|(TCGA|GTEX|TARGET)[-.].+|.+\.(bam|cel)(\.gz)?|.+[ _.-]rep\d+"
    r"|(s|sample|patient|subject|donor|tumou?r|normal|control|ctrl|case|(un)?treated)[ _.-]?\d+",
    re.IGNORECASE,
)
_ENDINGS = re.compile(
    r"([._-]?(Aligned|ReadsPerGene)|\.sortedByCoord|[._](sorted|htseq|counts?|featureCounts?|quant)"
    r"|\.(bam|sam|cram|cel|gz|bz2|xz|txt|tsv|tab|csv|out|markdup|sf|rcc|genes|isoforms|results)"
    r"|[._]abundance|\.rna_seq\.augmented_star_gene|(\.mirbase\d+)?\.mirnas?\.quantification)++$",
    re.IGNORECASE,
)
CELL = re.compile(r"[ACGT]{14}")  # in a single cell's barcode
_BARCODE = re.compile(
    r"(TCGA|TARGET)[-._](\w\w)[-._]([^\W_]{4,6})(?:[-._](\d\d)([A-Z])?(?:[-._](.+))?)?"
)
# How registries, spreadsheets and people mark a gap. "NA" and "None" may well be classes.
NO_VALUE = re.compile(
    r"|#?N/A|'?--|n\.[ad]\.?|\[(not [a-z]+|discrepancy|pending)\]|\[?unknown\]?|missing"
    r"|not[ _]?(reported|available|applicable|known|recorded|evaluated|assessed)",
    re.IGNORECASE,
)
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


def barcode_fields(name: str) -> tuple[str, ...]:
    """As much as a barcode has of: project, site, patient, sample type, vial, portion, ..."""
    found = re.search("(?i)tcga|target", name) and _BARCODE.fullmatch(file_stem(name).upper())
    fields = [*found.groups()[:5], *re.split("[-._]", found[6] or "")] if found else []
    return tuple(filter(None, fields))


def barcode_type(name: str) -> str:
    """The tissue of a TCGA or TARGET sample, by the first digit of its type."""
    digit = "".join(barcode_fields(name)[3:4])[:1]
    return {"0": "tumour", "1": "normal", "2": "control", "4": "tumour"}.get(digit, "")


def is_normal(name: str) -> bool:
    return barcode_type(name) in ("normal", "control") or "normal" in words_of(name)


def words_of(name: str) -> list[str]:
    return re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_clinical(name: str) -> bool:
    """Whether a name is that of a fact about samples, such as `age` or `OS_MONTHS`."""
    words = words_of(name)
    if name[-1:].isdigit() or _CLINICAL.isdisjoint(words):  # OS9, and the worm's age-1
        return False
    return words[0] in ("age", "days") or set(words) - _CLINICAL <= set(HEADINGS["qualifiers"])


def is_gene_statistic(name: str) -> bool:
    key = bare(name)
    return key in GENE_ANNOTATION or key in TOTALS or bool(_STATISTICS.fullmatch(key))


def is_wordy(name: str) -> bool:
    """Whether a name reads as words, which few gene ids do."""
    return bool(re.search(r"[a-z]{3}| ", name)) and not has_gene_form(name)


def has_gene_form(name: str) -> bool:
    return bool(_GENE.fullmatch(name))


def spread(items: Sequence[Any], most: int = 200) -> Sequence[Any]:
    """Some of the items, from all along the list."""
    return items[:: len(items) // most + 1]


def look_like_samples(names: Sequence[str]) -> bool:
    some = spread(names)
    return 2 * sum(bool(_SAMPLE.fullmatch(name)) for name in some) > len(some)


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
