"""Telling samples from genes, and both from all else. Once turned, rows are the samples."""

from collections.abc import Iterator
from itertools import takewhile

import numpy as np
import pandas as pd

from ..errors import GeneselError, listing, option
from . import names
from .delimited import NO_VALUES
from .layouts import refuse_measures
from .names import HEADINGS, WORDS, bare, folded
from .numbers import is_missing, mostly_numbers
from .qpcr import settle_ct
from .table import GENES_IN_ROWS, NUMBERED, SAMPLES_IN_ROWS, Hints, Table, as_text

_EDGE = 30  # clinical columns stand before or after the genes
_OF_GENES = names.GENE_ANNOTATION.difference(HEADINGS["descriptions"])
_GENE_INFO = {
    **dict.fromkeys(HEADINGS["symbols"] | {"prgenesymbol"}, "symbol"),
    **dict.fromkeys(HEADINGS["entrez"] | {"prgeneid"}, "entrez"),
    **dict.fromkeys(HEADINGS["descriptions"], "description"),
}


def tidy(table: Table, hints: Hints, fallback: str | None = None) -> Table:
    """Set aside what is neither sample nor gene, with a note for each thing done."""
    table.orientation = _orientation(table, hints, fallback)
    table.scale = hints.scale or table.scale
    if table.orientation == GENES_IN_ROWS:
        rows = zip(table.rows.index, table.values, strict=True)
        titles = (" " in name and np.isnan(values).all() for name, values in rows)
        table.drop_rows(titles, "Rows with no values, taken as titles")
        table.transpose()
    elif folded(heading := table.rows.index.name) in hints.wanted:
        table.rows[heading] = table.rows.index  # as when each patient has one sample
    _name_genes(table)
    totals = (gene[:2] == "__" or bare(gene) in names.TOTALS for gene in table.columns.index)
    table.drop_columns(totals, "Summary rows left out, as they are not genes")
    if not table.only_genes:
        controls = map(WORDS["control_probe"].fullmatch, table.columns.index)
        table.drop_columns(controls, "Control probes set aside")
        _set_aside_sample_facts(table, hints)
        _set_aside_gene_facts(table, hints)
    samples = table.rows.index
    if 0 in table.values.shape:
        raise GeneselError(NO_VALUES.format(option("samples")))
    if not (table.only_genes or any(map(hints.is_listed, samples))):
        refuse_measures(list(samples))
    if not (table.only_genes or "group" in hints.asked) and names.CELL.search(samples[0]):
        raise GeneselError(
            f"Ids such as {samples[0]!r} are those of single cells, which cannot stand for "
            "patients. Save them as .h5ad with a column 'donor_id', to sum each donor's cells."
        )
    blank = (not name and np.isnan(table.values[at]).all() for at, name in enumerate(samples))
    table.drop_rows(blank, "Rows left out for having no id and no values")
    settle_ct(table)
    _check_ids(table)
    return table


def _orientation(table: Table, hints: Hints, fallback: str | None) -> str:
    """The orientation by the strongest evidence that there is. Never a guess."""
    if known := (table.only_genes and table.orientation) or hints.orientation or table.orientation:
        return known
    rows, columns = table.rows, table.columns
    signs = zip(_signs(rows, columns, hints), _signs(columns, rows, hints), strict=True)
    for in_rows, in_columns in signs:
        if in_rows != in_columns:
            return SAMPLES_IN_ROWS if in_rows else GENES_IN_ROWS
    if fallback and not in_columns:  # even the weakest sign is on neither side
        return fallback
    raise GeneselError(
        f"It is not clear whether the {len(rows):,} rows ({listing(rows.index[:3])}) "
        f"or the {len(columns):,} columns ({listing(columns.index[:3])}) are the "
        f"samples. Set {option('orientation')} to {GENES_IN_ROWS!r} or {SAMPLES_IN_ROWS!r}, "
        f"or pass a sample sheet with the same ids as {option('samples')}."
    )


def _signs(side: pd.DataFrame, other: pd.DataFrame, hints: Hints) -> Iterator[bool]:
    """Each is true of the side that has the samples. The strongest comes first."""
    some = names.spread(side.index, 2_000)
    found = [name for name in some if hints.is_listed(name) and side.index.name != NUMBERED]
    # A few numbers in common mean nothing: genes can be numbered too.
    yield 2 * len(found) > len(some) or sum(not name.isdigit() for name in found) > 1
    yield any(folded(name) in hints.wanted for name in side)
    yield names.look_like_genes(other.index)
    yield names.look_like_samples(side.index)
    # Headings survive a transposition, and cohorts can outnumber genes, so none of these decides
    # against another.
    yield (
        bare(side.index.name) in names.SAMPLE_IDS
        or any(map(names.is_clinical, [side.index.name, *side]))
        or any(bare(name) in _OF_GENES for name in [other.index.name, *other])
        or len(other) >= max(1_000, 5 * len(side))
    )


def _set_aside_sample_facts(table: Table, hints: Hints) -> None:
    asked = {*hints.wanted, *map(folded, table.own.values())}
    text = [name for name in table.rows if folded(name) not in asked]
    table.note("Taken as text about samples, not as genes", text)
    facts = {at for at, name in enumerate(table.columns.index) if names.is_clinical(name)}
    # Where a sheet holds all the known facts, the matrix is taken to hold none.
    if table.orientation != GENES_IN_ROWS and (facts or text or not hints.sample_ids):
        facts.update(_unlike_the_genes(table, facts))
    _move_to_samples(table, sorted(facts), "Taken as facts about samples, not as genes")


def _set_aside_gene_facts(table: Table, hints: Hints) -> None:
    before, about = table.rows.index, table.columns
    facts = (names.is_gene_statistic(name) and not hints.is_listed(name) for name in before)
    table.drop_rows(facts, "Left out as annotation or totals, not samples")
    table.drop_rows(_last_if_total(table.values), "Left out as the other samples' total")
    table.drop_columns(_last_if_total(table.values.T), "Left out as the other genes' total")
    text = [name for name in about if bare(name) not in _GENE_INFO]
    table.note("Taken as text about genes, not as samples", text)
    if hints.sample_ids:
        return
    # With no sheet to say which are samples, any of these could have been meant as one.
    doubtful = [k for k in text if mostly_numbers(about[k][:30]) or not names.is_gene_statistic(k)]
    doubtful += list(before.difference(table.rows.index))
    if any(bare(name).startswith(("chr", "seqname")) for name in text):  # then Start is a place
        doubtful = [name for name in doubtful if bare(name) not in names.GENE_ANNOTATION]
    reason = "taken as annotation or a total; if it is a sample, give it another name"
    table.left_out |= dict.fromkeys(doubtful, reason)


def _move_to_samples(table: Table, positions: list[int], why: str) -> None:
    for at in positions:
        if (name := table.columns.index[at]) not in table.rows:
            table.rows[name] = list(map(as_text, table.values[:, at].tolist()))
    table.drop_columns(np.isin(np.arange(len(table.columns)), positions), why)


def _name_genes(table: Table) -> None:
    genes = table.columns
    if genes.index.name == NUMBERED:
        raise GeneselError("The table has no column of gene ids. Put them first, headed 'gene'.")
    # cBioPortal leaves the symbol empty where it knows only the Entrez id.
    for spare in [name for name in genes if bare(name) in names.ANY_IDS][:1]:
        genes.index = genes.index.where(genes.index != "", genes[spare].to_numpy())
    table.drop_columns(genes.index == "", "Genes left out for having no id")


def _last_if_total(values: np.ndarray) -> list[bool]:
    """Marks the last row, if it is the sum or the mean of the others, whatever it is called."""
    if min(values.shape) < 4:
        return []
    some = values[:, :: values.shape[1] // 50 + 1]
    last, sums = some[-1], np.nansum(some[:-1], axis=0)
    is_total = any(np.allclose(last, total, rtol=1e-4) for total in (sums, sums / (len(some) - 1)))
    is_chance = len(np.unique(last)) < 4 or np.allclose(last, some[0], rtol=1e-2)
    return [False] * (len(some) - 1) + [is_total and not is_chance]


def _unlike_the_genes(table: Table, skipped: set[int]) -> list[int]:
    """The columns at either end whose names and values are both unlike those of the genes."""
    genes = table.columns.index
    others = [at for at in range(len(genes)) if at not in skipped]
    inner = list(names.spread(others[len(others) // 4 : -len(others) // 4]))
    if len(inner) < 5 or any(names.is_wordy(genes[at]) for at in inner):
        return []
    share_a_form = all(names.has_gene_form(genes[at]) for at in inner)
    low, high = (end.reduce(table.values[:, inner], axis=None) for end in (np.fmin, np.fmax))

    def is_odd(at: int) -> bool:
        values = table.values[np.isfinite(table.values[:, at]), at]
        is_varied = 2 * len(np.unique(values)) > len(values) and (values % 1).any()
        is_measured = is_varied and values.min() <= high and values.max() >= low
        is_words = names.is_wordy(genes[at]) or (share_a_form and genes[at].isalpha())
        return is_words and not (is_measured or names.look_like_genes([genes[at]]))

    ends = (others[:_EDGE], others[: -_EDGE - 1 : -1])
    return [at for end in ends for at in takewhile(is_odd, end)]


def set_aside_copies(table: Table, label: str) -> None:
    """Set aside a column that is only the class in numbers, whatever it is called."""
    genes = table.columns.index
    codes, classes = pd.factorize(table.rows[label])
    if table.only_genes or len(classes) < 2 or len(codes) < max(8, 2 * len(classes)):
        return
    places = range(len(genes))
    edges = {*places[:_EDGE], *places[-_EDGE:], *np.flatnonzero(genes == label)}
    copies = [
        at
        for at in sorted(edges)
        if not names.has_gene_form(genes[at])
        and np.isin(table.values[:, at], np.arange(-1, len(classes) + 1)).all()
        and np.array_equal(pd.factorize(table.values[:, at])[0], codes)
    ]
    _move_to_samples(table, copies, "Taken as the class written in numbers, not as genes")


def set_aside_outcome(table: Table, outcome: pd.Series) -> None:
    """Set aside a column that is only a number, a time or an event, in whatever unit or code."""
    values, own = table.values, outcome[table.rows.index].to_numpy(dtype=float)
    if len(own) < 8:
        return
    own, squares = own - own.mean(), np.einsum("ij,ij->j", values, values)
    with np.errstate(invalid="ignore"):  # infinite values are refused later
        spreads = squares - values.sum(axis=0) ** 2 / len(own)
        copies = ((own @ values) ** 2 > 0.9999 * spreads * (own @ own)) & (spreads > 1e-9 * squares)
    _move_to_samples(table, list(np.flatnonzero(copies)), "Taken as the outcome, not as genes")


def drop_empty_samples(table: Table) -> None:
    empty = np.isnan(table.values).all(axis=1)
    if empty.all():
        raise GeneselError("The table has no expression values: every cell is empty.")
    table.drop_rows(empty, "Samples left out for having no values", "no values")


def _check_ids(table: Table) -> None:
    samples, genes = table.rows.index, table.columns.index
    if "" in samples:
        raise GeneselError(
            f"{sum(samples == ''):,} sample(s) have values but no id, the first at position "
            f"{list(samples).index('') + 1:,}. Name them or remove them."
        )
    if len(repeated := samples[samples.duplicated()].unique()):
        raise GeneselError(
            f"{len(repeated):,} sample id(s) are duplicated: {listing(repeated)}. Remove the "
            "copies, or give each its own id and name their patient with `group`. If these are "
            "classes, number them (Tumor 1, Tumor 2) and set `label` to 'name_prefix'. A table "
            "with a row for each sample and gene must first be pivoted to a matrix."
        )
    advice = "To make a row a comment, put a space after its '#'."
    marked = [name for name in (*samples, *genes) if name[0] == "#"]
    table.note("Ids that start with '#' are kept", marked, advice)
    dates = list(filter(WORDS["excel_date"].fullmatch, genes))
    numbers = list(filter(str.isdecimal, genes))
    if 10 * len(numbers) < len(genes):  # among symbols, a date may show as its serial number
        dates += [gene for gene in numbers if len(gene) == 5 and 36_500 < int(gene) < 48_000]
    advice = "Excel does this to symbols such as MARCH1 and SEPT2. They are kept as they stand."
    table.note("Gene ids that look like dates", dates, advice, most=30)
    advice = "Each copy is kept apart, the second with '#2' and so on, in the file's order."
    table.note("Duplicate gene ids", genes[genes.duplicated()].unique(), advice)


def gene_info(genes: pd.DataFrame) -> pd.DataFrame | None:
    """The symbols, Entrez ids and descriptions among the text about genes."""
    info: dict[str, list[str]] = {}
    for name, cells in [(genes.index.name, genes.index), *genes.items()]:
        field = _GENE_INFO.get(bare(name))
        if field == "entrez":
            whole = (cell.removesuffix(".0") for cell in cells)
            info.setdefault(field, [c if c.isdecimal() and c != "0" else "" for c in whole])
        elif field:
            void = {c for c in cells if c.isdecimal() or (is_missing(c) and c != "NAN")}
            info.setdefault(field, ["" if cell in void else cell for cell in cells])
    return pd.DataFrame(info) if info else None
