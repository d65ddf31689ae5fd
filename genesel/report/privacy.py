"""A second line of defence: something marked public, in a cell that was edited since."""

import re

import pandas as pd

from ..dataset import Dataset
from ..outcomes.disclosure import patients_in, too_few
from .session import SESSION, dataset_of

_FEW = 3  # an id that is a plain word proves nothing alone; so many together do
_COUNTS = r"(samples|patients|events)\b"  # how the heading of a count of patients begins


def smallest_group(data: Dataset) -> int:
    """The patients of the smallest class or cohort, or those with an event, if they are fewer."""
    groups = [data.y, data.cohorts, None if data.event is None else data.event.where(data.event)]
    sizes = [patients_in(data.patients, group) for group in groups if group is not None]
    return int(min([data.patients.max() + 1, *(size for each in sizes for size in each)]))


def names_samples(
    text: str, frame: pd.DataFrame | None = None, data: Dataset | None = None
) -> bool:
    """Whether a text or a table names samples or patients of `data`, or of the kernel's data.

    So does a table with a row for fewer than five of them.
    """
    if frame is not None:
        titles = frame.columns.map(str).str.lower()
        counts = frame.loc[:, titles.str.match(_COUNTS)].select_dtypes("number")
        if "sample" in titles or too_few(counts).any(axis=None):
            return True
        cells = frame.select_dtypes(exclude="number").to_numpy().ravel()
        text = "\n".join([text, *map(str, frame.columns), *dict.fromkeys(map(str, cells))])
    known = {id(each): each for each in map(dataset_of, [data, *SESSION.variables.values()])}
    return any(_names(text, each) for each in known.values() if each is not None)


def _names(text: str, data: Dataset) -> bool:
    ids = {*map(str, data.X.index), *(() if data.groups is None else map(str, data.groups))}
    for shared in (data.y, data.cohorts):
        ids -= set() if shared is None else set(map(str, shared))
    found = [
        name
        for name in ids | set(data.left_out)
        if name in text
        and re.search(r"[^\W\d]", name)  # a number could be any number
        and re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text)
        and name not in data.X.columns
    ]
    # Short codes such as P1 or C3 are also the names of genes.
    return len(found) >= _FEW or any(len(name) > 3 and re.search(r"\d", name) for name in found)
