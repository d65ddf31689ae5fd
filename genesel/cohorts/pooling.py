"""Several studies as one Dataset that remembers its cohorts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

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
    if not isinstance(dataset, Mapping | list | tuple):
        dataset = [dataset]
    sources = dict(dataset) if isinstance(dataset, Mapping) else _named(dataset)
    if not sources:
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


def _named(sources: Sequence[Any]) -> dict[str, Any]:
    """Each source under its file's name or, where those repeat, its folder's or a number."""
    paths = [
        Path(source if isinstance(source, str | Path) else str(getattr(source, "name", "data")))
        for source in sources
    ]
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
    ids = _sample_ids(parts)
    sheets = [pd.DataFrame(data.sample_info, data.X.index) for data in parts.values()]
    return Dataset(
        pd.DataFrame(np.ascontiguousarray(values[:, measured]), ids, genes["id"][measured]),
        groups=_within_cohorts(parts, "groups", ids),
        batches=_within_cohorts(parts, "batches", ids),
        name=" + ".join(parts),
        scale="ratio" if set(scales.values()) == {"ratio"} else "log",
        citation="; ".join(_distinct(data.citation for data in parts.values())),
        platform="; ".join(_distinct(data.platform for data in parts.values())),
        gene_info=genes.loc[measured, ["symbol", "entrez"]].fillna(""),
        sample_info=pd.concat(sheets).set_axis(ids) if any(s.size for s in sheets) else None,
        notes=(f"The {len(parts)} cohorts share {counted(measured.sum(), 'gene')}.", *notes),
        cautions=tuple(cautions),
        sources=_merged({name: data.sources for name, data in parts.items()}),
        covariates=None if covariates is None else covariates.set_axis(ids),
        cohorts=pd.Series(
            [name for name in parts for _ in parts[name].X.index], ids, name="cohort"
        ),
        cohort_scales=scales,
        time_unit="".join(units[:1]),
        event_name=event_names.pop() if len(event_names) == 1 else "event",
        left_out=_merged({name: data.left_out for name, data in parts.items()}),
        reading={"cohorts": {name: dict(data.reading) for name, data in parts.items()}},
        **{field: values.set_axis(ids) for field, values in outcome.items()},
    )


def _checked(cohorts: Any) -> dict[str, Dataset]:
    given = _named(cohorts) if isinstance(cohorts, list | tuple) else cohorts
    if not isinstance(given, Mapping) or len(parts := {str(k): v for k, v in given.items()}) < 2:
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


def _sample_ids(parts: dict[str, Dataset]) -> pd.Index:
    pairs = [(name, str(sample)) for name, data in parts.items() for sample in data.X.index]
    clash = len({sample for _, sample in pairs}) < len(pairs)
    return pd.Index([f"{name}:{sample}" if clash else sample for name, sample in pairs])


def _within_cohorts(parts: dict[str, Dataset], field: str, ids: pd.Index) -> pd.Series | None:
    """Patients or batches, led by their cohort: patient 1 here is not patient 1 there."""
    given = [getattr(data, field) for data in parts.values()]
    if all(column is None for column in given):
        return None
    names = []
    for (name, data), column in zip(parts.items(), given, strict=True):
        alone = data.X.index if field == "groups" else ["all"] * len(data.X)
        names += [f"{name}:{value}" for value in (alone if column is None else column)]
    return pd.Series(names, ids, name=next(c.name for c in given if c is not None))


def _shared_genes(identities: dict[str, pd.DataFrame]) -> tuple[dict[str, pd.Series], pd.DataFrame]:
    """For each cohort, its columns' keys (missing if not shared); and the genes, by key.

    An id that every cohort has keeps its own column, so a shared probe is compared with itself.
    """
    ids = {name: table["id"].map(source_id).str.upper() for name, table in identities.items()}
    genes = {name: sure_genes(table) for name, table in identities.items()}
    common = {name for name in set.intersection(*map(set, ids.values())) if name[:4] != "AFFX"}
    known = pd.concat(genes[name].set_axis(ids[name]) for name in ids)
    known = known[(known != "") & known.index.isin(common)]
    # The same number may be a clone in one cohort and an Entrez id in another.
    common -= set(known.index[known.groupby(level=0).transform("nunique") > 1])
    by_gene = set.intersection(*map(set, genes.values())) - {"", *known[known.index.isin(common)]}
    keys = {
        name: ("id " + ids[name]).where(
            ids[name].isin(common), genes[name].where(genes[name].isin(by_gene))
        )
        for name in ids
    }
    if not common and not by_gene:
        examples = (f"{name} has {listing(table['id'][:2])}" for name, table in identities.items())
        raise GeneselError(
            f"The cohorts share no gene: {'; '.join(examples)}. "
            "Give each file a column of gene symbols."
        )
    rows = pd.concat(
        pd.DataFrame(
            {
                "id": table["id"].map(source_id).where(ids[name].isin(common), best_names(table)),
                "symbol": table["symbol"].where(genes[name] != ""),
                "entrez": genes[name].where(genes[name] != ""),
            }
        ).set_axis(keys[name])
        for name, table in identities.items()
    )
    return keys, rows.groupby(level=0, sort=False).first()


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
    fields = {"time": ["time", "event"], "": []}.get(field := has.popitem()[1], [field])
    columns = {f: {name: getattr(data, f) for name, data in parts.items()} for f in fields}
    if field == "y":
        columns["y"] = classes = _spelt_alike(columns["y"])
        most, every = max(map(pd.Series.nunique, classes.values())), pd.concat(classes.values())
        if most == 1 < every.nunique():
            raise GeneselError(
                f"No cohort has two classes: {_levels_by_cohort(classes)}. A difference between "
                "the classes could not be told from one between the laboratories."
            )
        if most < every.nunique():
            raise GeneselError(
                f"The cohorts name their classes differently: {_levels_by_cohort(classes)}. "
                f"Rename them alike, or keep those that they share with {option('classes')}."
            )
    if field == "time" and not all(data.time_unit for data in parts.values()):
        longest = pd.Series({name: times.max() for name, times in columns["time"].items()})
        if longest.max() > 9 * longest.min():  # months are 12 to a year, and days 30 to a month
            raise GeneselError(
                f"Follow-up reaches {longest.max():g} in {longest.idxmax()} but {longest.min():g} "
                f"in {longest.idxmin()}. Give the times of all cohorts in the same unit, or "
                f"name each cohort's with {option('time_unit')}."
            )
    return {field: _stacked(each) for field, each in columns.items()}


def _stacked(columns: dict[str, pd.Series]) -> pd.Series:
    return pd.concat(columns.values(), ignore_index=True).rename(next(iter(columns.values())).name)


def _spelt_alike(columns: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Categories in the first cohort's spelling, unless case tells some apart, as in AA and Aa."""
    levels = [column.dropna().unique() for column in columns.values()]
    exact = any(len({str(level).casefold() for level in each}) < len(each) for each in levels)

    def key(level: Any) -> str:
        text = str(level).strip().removesuffix(".0")
        return text if exact else text.casefold()

    first = {key(level): level for each in reversed(levels) for level in each}
    if len({isinstance(level, str) for level in first.values()}) > 1:
        first = {plain: str(level) for plain, level in first.items()}
    return {
        name: column.astype(object).map(lambda level: first[key(level)], na_action="ignore")
        for name, column in columns.items()
    }


def _levels_by_cohort(columns: dict[str, pd.Series]) -> str:
    return "; ".join(f"{name} has {listing(c.dropna().unique())}" for name, c in columns.items())


def _covariates(parts: dict[str, Dataset]) -> tuple[pd.DataFrame | None, list[str]]:
    """The covariates that every cohort has, and a caution for each other."""
    found: dict[str, dict[str, pd.Series]] = {}
    for name, data in parts.items():
        for title, column in () if data.covariates is None else data.covariates.items():
            found.setdefault(str(title).strip().casefold(), {})[name] = column
    shared, notes = [], []
    for columns in found.values():
        title = next(iter(columns.values())).name
        if lacking := [name for name in parts if name not in columns]:
            notes.append(f"The covariate {title!r} was left out: it is not in {in_words(lacking)}.")
            continue
        filled = [name for name, column in columns.items() if column.notna().any()]
        numeric = {pd.api.types.is_numeric_dtype(columns[name]) for name in filled}
        if False in numeric:
            columns = _spelt_alike(columns)
            levels = [set(columns[name].dropna()) for name in filled]
            varied = [each for each in levels if len(each) > 1]
            if True in numeric or (varied and not set.intersection(*varied)):
                raise GeneselError(
                    f"The cohorts record {title!r} differently: {_levels_by_cohort(columns)}. "
                    "Code it alike in all."
                )
        shared.append(_stacked(columns))
    return (pd.concat(shared, axis=1) if shared else None), notes
