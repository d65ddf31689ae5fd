"""In which class, and by how much, each gene stands out."""

import numpy as np
import pandas as pd


def class_changes(values: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """For each gene (column) of log-scale values: `class`, `direction` and `log_change`.

    With two classes, `class` is the one with the higher mean. With more, it is the one whose mean
    lies furthest from the average of the others' means, so a large class counts as a small one.
    """
    means = values.groupby(labels.loc[values.index].to_numpy()).mean()
    differences = (means - (means.sum() - means) / (means.count() - 1)).fillna(0).to_numpy()
    standing = (differences if len(means) == 2 else np.abs(differences)).argmax(axis=0)
    change = differences[standing, np.arange(values.shape[1])]
    change[np.abs(change) < 1e-12] = 0
    return pd.DataFrame(
        {
            "class": pd.Series(means.index[standing], dtype=object).where(change != 0),
            "direction": np.select([change > 0, change < 0], ["higher", "lower"], "unchanged"),
            "log_change": change,
        }
    ).set_axis(values.columns)
