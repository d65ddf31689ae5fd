"""Reading a matrix and its labels."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..dataset import Dataset


def read_matrix(source: Any, **options: Any) -> Dataset:
    if isinstance(source, pd.DataFrame):
        return Dataset(source)
    return Dataset(pd.read_csv(source, sep=None, engine="python", index_col=0).T, name=Path(source).name)


def read(source: Any, samples: Any = None, label: Any = None, **options: Any) -> Dataset:
    data = read_matrix(source)
    sheet = pd.read_csv(samples, sep=None, engine="python", index_col=0)
    return Dataset(data.X, sheet[label], name=data.name, sample_info=sheet.loc[data.X.index])
