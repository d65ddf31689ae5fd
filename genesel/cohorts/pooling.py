"""Several studies as one Dataset that remembers its cohorts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from ..catalogue import open_dataset
from ..dataset import Dataset, source_id
from ..errors import GeneselError, check_choice, counted, in_words, listing, option
from ..genes.identifiers import best_names, resolve, sure_genes
from ..io import blaming, read
from ..io.design import named
from ..io.labels import AbsentColumn
from ..io.names import bare
from ..preprocessing import Preprocessor, levels_lost, scale_of, to_log
from ..preprocessing.references import BROAD_PROFILE, find_housekeepers
from ..preprocessing.scale import SCALE_WORDS
from .covariates import as_text

_LISTS = ("classes", "covariates", "time")  # options whose list is not one item a cohort
_COMMON_LEVEL = 10.0  # in log2: about where the brighter half of an array's genes lie


def open_study(dataset: Any, **reading: Any) -> Dataset:
    """A dataset by name or path, or several of them combined.

    Parameters
    ----------
    dataset : name, path, Dataset, or a list or mapping of them
        A mapping names the cohorts. Its values may themselves be mappings, of "dataset" and that
        cohort's own options.
    **reading
        The options of `read`. One that is a list, such as `samples`, has an item for each cohort.
    """
    if not (sources := _named(dataset)):
        raise GeneselError("Name a dataset or a file to read.")
    cohorts, absent = {}, list[AbsentColumn]()
    for position, (name, source) in enumerate(sources.items()):
        own = {key: _share(key, value, position, len(sources)) for key, value in reading.items()}
        own |= source if isinstance(source, Mapping) else {"dataset": source}
        for key in own:
            check_choice("reading option", key, ["dataset", *list(signature(read).parameters)[1:]])
        if "dataset" not in own:
            raise GeneselError(f"The cohort {name!r} needs a `dataset`: a name or a path.")
        if len(sources) == 1:
            return open_dataset(**own)
        with blaming(f"Cohort {name!r}"):
            cohorts[name] = _open_cohort(own, absent)
    for error in absent:  # a covariate that no cohort has is misspelt
        if sum(bare(other.column) == bare(error.column) for other in absent) == len(cohorts):
            raise error
    return combine(cohorts)


def _open_cohort(options: dict[str, Any], absent: list[AbsentColumn]) -> Dataset:
    """A cohort without the covariates that it lacks, which are added to `absent`."""
    try:
        return open_dataset(**options)
    except AbsentColumn as error:
        asked = named(options, "covariates") if options.get("covariates") is not None else []
        others = [name for name in asked if bare(name) != bare(error.column)]
        if len(others) == len(asked):
            raise
        absent.append(error)
    return _open_cohort(options | {"covariates": others}, absent)


def _named(given: Any) -> dict[str, Any]:
    """Sources by name: as a mapping has them, or by their files, their folders or their order."""
    if isinstance(given, Mapping):
        return {str(name): source for name, source in given.items()}
    sources = given if isinstance(given, list | tuple) else [given]
    titles = (s if isinstance(s, str | Path) else getattr(s, "name", "data") for s in sources)
    paths = [Path(str(title)) for title in titles]
    for names in ([p.name.partition(".")[0] for p in paths], [p.parent.name for p in paths]):
        if all(names) and len(set(names)) == len(names):
            return dict(zip(names, sources, strict=True))
    return {f"cohort {number}": source for number, source in enumerate(sources, start=1)}


def _share(key: str, value: Any, position: int, n_cohorts: int) -> Any:
    if key in _LISTS or not isinstance(value, list | tuple) or not value:
        return value
    if len(value) not in (1, n_cohorts):
        raise GeneselError(
            f"{option(key)} has {len(value)} values for {counted(n_cohorts, 'dataset')}. "
            "Give one for each, in the same order, or one for all."
        )
    return value[position % len(value)]


def combine(cohorts: Mapping[str, Dataset] | Sequence[Dataset]) -> Dataset:
    """Join datasets on the genes that they share, whatever their ids and scales.

    Each cohort is brought to log2 in its own way, and no outcome is used in that. Differences
    between cohorts are left in: `evaluate` and `Panel.fit` learn within cohorts, and leave one
    cohort out at a time.

    Parameters
    ----------
    cohorts : mapping of name to Dataset, or a list of Datasets
        All with the same kind of outcome.

    Returns
    -------
    Dataset
        With `cohorts`, and in `cohort_scales` the scale that each was read on.

    Examples
    --------
    >>> import genesel
    >>> pooled = combine({name: genesel.load(f"breast-{name}") for name in ("duke", "unc")})
    >>> pooled.cohort_scales
    {'duke': 'log', 'unc': 'ratio'}
    """
    parts = _checked(cohorts)
    units = _distinct(data.time_unit for data in parts.values())
    parts = {k: data.in_unit(units[0]) if data.time_unit else data for k, data in parts.items()}
    event_names = {data.event_name for data in parts.values()}
    outcome, (covariates, cautions), notes = _outcome(parts), _covariates(parts), []
    identities = {name: resolve(data) for name, data in parts.items()}
    keys, genes = _shared_genes(identities)
    tables, scales = [], {}
    for name, data in parts.items():
        with blaming(f"Cohort {name!r}"):
            logs, scales[name], how = _logged(data, tuple(best_names(identities[name])))
        shared = pd.DataFrame(logs.T[keys[name].notna()]).groupby(keys[name].dropna().to_numpy())
        # A gene's brightest probe is the one that hybridises; ratios cannot show which that is.
        tables.append((shared.mean() if scales[name] == "ratio" else shared.max()).loc[genes.index])
        notes += [f"{name}: {note}" for note in (*data.notes, how)]
        cautions += [f"{name}: {text}" for text in data.cautions]
    values = np.hstack(tables).T
    measured = ~np.isnan(values).any(axis=0)
    if not measured.any():
        raise GeneselError("Every gene that the cohorts share is mostly blank in one of them.")
    cohort = pd.Index([name for name in parts for _ in parts[name].X.index], name="cohort")
    ids = pd.Index([str(sample) for data in parts.values() for sample in data.X.index])
    ids = ids if ids.is_unique else cohort.rename(None) + ":" + ids
    sheet = pd.concat(pd.DataFrame(data.sample_info, data.X.index) for data in parts.values())
    known = {field: _within_cohorts(parts, field) for field in ("groups", "batches")}
    known |= outcome | {"covariates": covariates, "sample_info": sheet}
    return Dataset(
        pd.DataFrame(np.ascontiguousarray(values[:, measured]), ids, genes["id"][measured]),
        name=" + ".join(parts),
        scale="ratio" if set(scales.values()) == {"ratio"} else "log",
        citation="; ".join(_distinct(data.citation for data in parts.values())),
        platform="; ".join(_distinct(data.platform for data in parts.values())),
        gene_info=genes.loc[measured, ["symbol", "entrez"]].fillna(""),
        notes=(f"The {len(parts)} cohorts share {counted(measured.sum(), 'gene')}.", *notes),
        cautions=tuple(cautions),
        sources=_merged({name: data.sources for name, data in parts.items()}),
        cohorts=cohort.to_series(ids),
        cohort_scales=scales,
        time_unit="".join(units[:1]),
        event_name=event_names.pop() if len(event_names) == 1 else "event",
        left_out=_merged({name: data.left_out for name, data in parts.items()}),
        reading={"cohorts": {name: dict(data.reading) for name, data in parts.items()}},
        **{field: part.set_axis(ids) for field, part in known.items() if part.size},
    )


def _checked(cohorts: Any) -> dict[str, Dataset]:
    if len(parts := _named(cohorts)) < 2:
        raise GeneselError("combine takes two or more Datasets by name: {'first': a, 'second': b}.")
    seen: dict[bytes, str] = {}
    for name, data in parts.items():
        if not isinstance(data, Dataset):
            raise GeneselError(
                f"The cohort {name!r} is a {type(data).__name__}, not a Dataset. "
                "Open it with genesel.read or genesel.load."
            )
        if data.cohorts is not None:
            raise GeneselError(f"{name!r} is itself combined. Combine all the cohorts at once.")
        if (twin := seen.setdefault(data.X.to_numpy()[:, :1000].tobytes(), name)) != name:
            raise GeneselError(f"The cohorts {twin!r} and {name!r} hold the same values.")
    return parts


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def _merged(mappings: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
    """Several cohorts' mappings as one. A key that several have is led by its cohort."""
    uses = Counter(key for mapping in mappings.values() for key in mapping)
    return {
        key if uses[key] == 1 else f"{name}:{key}": value
        for name, mapping in mappings.items()
        for key, value in mapping.items()
    }


def _within_cohorts(parts: dict[str, Dataset], field: str) -> pd.Series:
    """Patients or batches, led by their cohort: patient 1 here is not patient 1 there."""
    names, titles = [], []
    for name, data in parts.items():
        alone = data.X.index if field == "groups" else ["all"] * len(data.X)
        column = getattr(data, field)
        names += [f"{name}:{value}" for value in (alone if column is None else column)]
        titles += [] if column is None else [column.name]
    return pd.Series(names, name=titles[0]) if titles else pd.Series()


def _shared_genes(identities: dict[str, pd.DataFrame]) -> tuple[pd.Series, pd.DataFrame]:
    """The key of each column of each cohort, missing if it is not shared; and the genes, by key.

    An id that every cohort has keeps its own column, so a shared probe is compared with itself.
    """
    table = pd.concat(identities)
    ids, genes = table["id"].map(source_id), sure_genes(table).replace("", np.nan)
    cohort, upper = table.index.get_level_values(0).to_series(ids.index), ids.str.upper()

    def is_in_all(names: pd.Series) -> pd.Series:
        return cohort.groupby(names).transform("nunique") == len(identities)

    # The same number may be a clone in one cohort and an Entrez id in another.
    is_one_gene = genes.groupby(upper).transform("nunique") <= 1
    by_id = is_in_all(upper) & is_one_gene & ~upper.str.startswith("AFFX")
    keys = ("id " + upper).where(by_id, genes.where(is_in_all(genes) & ~genes.isin(genes[by_id])))
    if keys.isna().all():
        examples = (f"{name} has {listing(ids[name][:2])}" for name in identities)
        raise GeneselError(
            f"The cohorts share no gene: {'; '.join(examples)}. "
            "Give each file a column of gene symbols."
        )
    symbols = table["symbol"].where(genes.notna())
    about = {"id": ids.where(by_id, best_names(table)), "symbol": symbols, "entrez": genes}
    return keys, pd.DataFrame(about).groupby(keys, sort=False).first()


def _logged(data: Dataset, symbols: Sequence[str]) -> tuple[np.ndarray, str, str]:
    """A cohort's log2 values, NaN for its mostly blank genes; its scale; and what was done."""
    X = data.X.to_numpy()
    scale = scale_of(X, data.scale, symbols)
    logs, lost, steps = to_log(X, scale), levels_lost(X, scale), []
    if (blank := np.isnan(X)).any():
        # Only its own cohort can say where a gene usually lies.
        conversion = Preprocessor(scale, normalise=False).fit(X).conversion(slice(None))
        unknown = (blank.mean(axis=0) > 0.5) & ~conversion.undetected
        logs = np.where(unknown, np.nan, conversion.apply(X))
        steps.append("blanks were filled from the cohort's other samples")
    if scale == "log" and not lost and _is_log10(logs):
        logs = logs * np.log2(10)
        steps.append("the logarithms were taken to be to base 10")
    anchors = find_housekeepers(X, scale, symbols, np.zeros(X.shape[1], dtype=bool))
    if anchors.size and scale != "log":
        logs = logs - np.nanmean(logs[:, anchors], axis=1, keepdims=True) + _COMMON_LEVEL
        steps.append(f"each sample was normalised to {in_words(symbols[i] for i in anchors)}")
    elif scale == "counts" or (scale == "linear" and not lost and X.shape[1] >= BROAD_PROFILE):
        levels = np.nanquantile(logs, np.linspace(0.6, 0.95, 8), axis=1).mean(axis=0)
        logs = logs - levels[:, None] + _COMMON_LEVEL
        steps.append("each sample was normalised by its own brighter genes")
    scale = data.scale or ("ratio" if lost else scale)
    return logs, scale, "; ".join([f"Read as {SCALE_WORDS[scale]}", *steps]) + "."


def _is_log10(logs: np.ndarray) -> bool:
    """In log2, a whole profile's brightest genes lie far above 5.5: that is only 45."""
    logs = logs[:50, ~np.isnan(logs[0])]
    has_levels = logs.mean(axis=0).std() > 1.5 * np.median(logs.std(axis=0))
    return logs.shape[1] >= BROAD_PROFILE and has_levels and 3 < np.quantile(logs, 0.999) < 5.5


def _outcome(parts: dict[str, Dataset]) -> dict[str, pd.Series]:
    """The fields of the outcome, which all cohorts must have alike."""
    kinds = {"time": "a time to an event", "value": "a number", "y": "classes"}
    has = {name: next(iter(data.outcome_columns), "") for name, data in parts.items()}
    if len(set(has.values())) > 1:
        each = (f"{name} has {kinds.get(field, 'none')}" for name, field in has.items())
        raise GeneselError(f"The cohorts need the same kind of outcome, but {in_words(each)}.")
    fields = next(iter(parts.values())).outcome_columns
    outcome = {f: _stacked({name: getattr(d, f) for name, d in parts.items()}) for f in fields}
    if "y" in outcome:
        outcome["y"] = classes = _spelt_alike(outcome["y"])
        if (most := classes.groupby(level=0).nunique().max()) == 1 < classes.nunique():
            raise GeneselError(
                f"No cohort has two classes: {_levels_by_cohort(classes)}. A difference between "
                "the classes could not be told from one between the laboratories."
            )
        if most < classes.nunique():
            raise GeneselError(
                f"The cohorts name their classes differently: {_levels_by_cohort(classes)}. "
                f"Rename them alike, or keep those that they share with {option('classes')}."
            )
    if "time" in outcome and not all(data.time_unit for data in parts.values()):
        longest = outcome["time"].groupby(level=0).max()
        if longest.max() > 9 * longest.min():  # months are 12 to a year, and days 30 to a month
            raise GeneselError(
                f"Follow-up reaches {longest.max():g} in {longest.idxmax()} but {longest.min():g} "
                f"in {longest.idxmin()}. Give the times of all cohorts in the same unit, or "
                f"name each cohort's with {option('time_unit')}."
            )
    return outcome


def _stacked(columns: dict[str, pd.Series]) -> pd.Series:
    """One column under the first cohort's heading. The first level of its index is the cohort."""
    cells = {name: column.astype(object).reset_index(drop=True) for name, column in columns.items()}
    return pd.concat(cells).rename(next(iter(columns.values())).name)


def _spelt_alike(column: pd.Series) -> pd.Series:
    """Categories in the first cohort's spelling, unless case tells some apart, as in AA and Aa."""
    text = as_text(column).fillna("")
    caseless = text.str.casefold()
    is_exact = (caseless.groupby(level=0).nunique() < text.groupby(level=0).nunique()).any()
    return column.groupby(text if is_exact else caseless).transform("first")


def _levels_by_cohort(column: pd.Series) -> str:
    cohorts = column.groupby(level=0, sort=False)
    return "; ".join(f"{name} has {listing(own.dropna().unique())}" for name, own in cohorts)


def _covariates(parts: dict[str, Dataset]) -> tuple[pd.DataFrame, list[str]]:
    """The covariates that every cohort has, and a caution for each other."""
    found: dict[str, dict[str, pd.Series]] = {}
    for name, data in parts.items():
        for title, column in pd.DataFrame(data.covariates).items():
            found.setdefault(str(title).strip().casefold(), {})[name] = column
    shared, notes = {}, []
    for columns in found.values():
        title = (column := _stacked(columns)).name
        are_numbers = [is_numeric_dtype(own) for own in columns.values() if own.notna().any()]
        if lacking := [name for name in parts if name not in columns]:
            notes.append(f"The covariate {title!r} was left out: it is not in {in_words(lacking)}.")
        elif all(are_numbers):
            shared[title] = column.infer_objects()
        else:
            shared[title] = column = _spelt_alike(as_text(column))
            varied = [set(own.dropna()) for _, own in column.groupby(level=0) if own.nunique() > 1]
            if any(are_numbers) or (varied and not set.intersection(*varied)):
                raise GeneselError(
                    f"The cohorts record {title!r} differently: {_levels_by_cohort(column)}. "
                    "Code it alike in all."
                )
    return pd.DataFrame(shared), notes
