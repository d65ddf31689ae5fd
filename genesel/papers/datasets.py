"""Which of our datasets stands for which row of the papers' tables."""

from dataclasses import dataclass, replace

from ..catalogue import DATASETS
from ..dataset import Dataset
from ..errors import check_count

PAPERS = {"relieff-ga": "ReliefF + GA", "mice": "MICE"}
STAND_IN_PER_CLASS = 10
OVARY_SHAPE = (253, 15_154)


@dataclass(frozen=True)
class Row:
    """A dataset as a paper names it, with its full and its bundled copy in the catalogue."""

    paper: str
    label: str
    dataset: str | None
    bundled: str | None
    samples: int
    classes: int
    stand_in: bool = False


ROWS = (
    Row("relieff-ga", "MLL", "armstrong", "armstrong-bundled", 72, 3),
    Row("relieff-ga", "Leukemia", "golub", "golub-bundled", 72, 2),
    Row("relieff-ga", "Colon", "notterman", "notterman-bundled", 36, 2),
    Row("relieff-ga", "DLBCL", "shipp", "shipp-bundled", 77, 2),
    Row("relieff-ga", "Prostate", "singh20", "singh-bundled", 20, 2, stand_in=True),
    Row("mice", "Colon", "alon", None, 62, 2),
    Row("mice", "SRBCT", "khan", "khan-bundled", 83, 4),
    Row("mice", "Leukemia", "golub3", "golub3-bundled", 72, 3),
    Row("mice", "Prostate", "singh5966", "singh-bundled", 102, 2),
    Row("mice", "Ovary", None, None, 253, 2),
    Row("mice", "Lung", "gordon", "gordon-bundled", 181, 2),
    Row("mice", "NCI60", "nci60", "nci60", 58, 8),
)


def rows_of(paper: str) -> list[Row]:
    """A paper's datasets, in the order of its tables."""
    return [row for row in ROWS if row.paper == paper]


def find_row(data: Dataset) -> Row | None:
    """The row that the data stand for. The ovary set has no name here: its shape identifies it."""
    name = data.name.removesuffix(f"-first{STAND_IN_PER_CLASS}")
    # A user's file may bear the name of a dataset, but not its citation.
    listed = name in DATASETS and data.citation == DATASETS[name].citation
    for row in ROWS:
        named = listed and name in (row.dataset, row.bundled)
        known = named if row.dataset else data.X.shape == OVARY_SHAPE
        if known and (len(data.X), data.labels.nunique()) == (row.samples, row.classes):
            return row
    return None


def provenance(data: Dataset) -> str:
    """How far the data are a paper's own, in a few words; empty if they are."""
    row = find_row(data)
    if row is None:
        return "in neither paper"
    if row.dataset is None:
        return "own file, matched by shape"
    marks = {"bundled copy": data.name != row.dataset, "stand-in": row.stand_in}
    return ", ".join(mark for mark, applies in marks.items() if applies)


def first_of_each_class(data: Dataset, count: int | None) -> Dataset:
    """The first `count` samples of each class, as in the prostate stand-in. None keeps all."""
    if count is None:
        return data
    check_count("per_class", count, 2)
    kept = data.take(data.labels.groupby(data.labels).cumcount() < count)
    note = f"Only the first {count} samples of each class are used."
    return replace(kept, name=f"{data.name}-first{count}", notes=(*data.notes, note))
