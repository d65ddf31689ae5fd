"""A first look at all the samples together. Nothing here feeds a held-out score."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from ..dataset import Dataset, Displayed
from ..engine.settings import Settings
from ..engine.training import Training
from ..errors import counted
from ..plots.captions import captioned

_VARIABLE_GENES = 2000
_PATTERNS = 10
_OUTLYING_DEVIATIONS = 5


class Overview(Displayed):
    """A dataset with the preprocessing that all of its samples give."""

    def __init__(self, training: Training) -> None:
        self.training, self.data = training, training.data

    @classmethod
    def of(cls, data: Dataset, **controls: Any) -> Self:
        """`controls` are those of `evaluate`, such as `reference_genes`."""
        return cls(Training(data, Settings.of(data, **controls)))

    @cached_property
    def log(self) -> pd.DataFrame:
        """Log values of the genes that may be chosen, without the shifts between batches."""
        training = self.training
        return pd.DataFrame(training.adjusted, self.data.X.index, training.names, copy=False)

    @cached_property
    def _variable(self) -> np.ndarray:
        values = self.training.log
        variable = values[:, np.argsort(-values.var(axis=0), kind="stable")[:_VARIABLE_GENES]]
        return variable - variable.mean(axis=0)

    @cached_property
    def patterns(self) -> np.ndarray:
        """The samples on the leading principal components."""
        values = np.c_[self._variable, np.zeros(len(self._variable))]
        pca = PCA(min(_PATTERNS, *values.shape), svd_solver="randomized", random_state=0)
        return pca.fit_transform(values)

    @cached_property
    def components(self) -> pd.DataFrame:
        """The first two principal components, each named with its share of the variance."""
        first = self.patterns[:, :2]
        shares = enumerate(np.sum(first**2, axis=0) / np.sum(self._variable**2), start=1)
        names = [f"PC{number} ({share:.0%} of variance)" for number, share in shares]
        return captioned(pd.DataFrame(first, self.data.X.index, names), "pca")

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Each sample's total, missing share and quartiles as read, and whether it is outlying.

        A sample is outlying when its distance from the median profile of its class and batch is
        half as large again as the usual one, and five robust standard deviations above it.
        """
        rows = []
        for values in self.data.X.to_numpy():
            known = values[~np.isnan(values)]
            quartiles = np.percentile(known, [25, 50, 75]) if len(known) else [np.nan] * 3
            rows.append((known.sum(), 1 - len(known) / len(values), *quartiles))
        columns = ["total", "missing", "lower_quartile", "median", "upper_quartile"]
        table = pd.DataFrame(rows, self.data.X.index, columns)

        outcome = self.training.outcome
        peers = [codes for codes in (outcome.strata, outcome.blocks) if codes is not None]
        centres = pd.DataFrame(self._variable).groupby(peers).transform("median").to_numpy()
        distances = np.linalg.norm(self._variable - centres, axis=1)
        relative = distances / (np.median(distances) or 1.0)
        spread = 1.4826 * np.median(np.abs(relative - 1))
        outlying = relative > 1 + max(0.5, _OUTLYING_DEVIATIONS * spread)
        label = "All samples" if self.data.y is None else self.data.y
        table = table.assign(label=label, distance=relative, outlying=outlying)
        return captioned(table, "distributions")

    @property
    def outliers(self) -> pd.DataFrame:
        """The outlying rows of `samples`."""
        return captioned(self.samples.query("outlying").rename_axis("sample"), "outliers")

    @property
    def notes(self) -> pd.DataFrame:
        """What was noticed while the files were read. It may name samples."""
        return captioned(pd.DataFrame({"note": self.data.notes}), "notes")

    @property
    def size(self) -> str:
        """The number of samples in words, and of any patients."""
        patients = f" from {counted(self.data.patients.max() + 1, 'patient')}"
        return counted(len(self.data.X), "sample") + patients * (self.data.groups is not None)

    def __repr__(self) -> str:
        data = self.data
        platform = f", measured by {data.platform}" * bool(data.platform)
        return (
            f"{data.name} has {self.size} and {counted(data.X.shape[1], 'gene')}{platform}: "
            f"{data.outcome.describe()}. {self.training.preprocessor.describe()}"
        )
