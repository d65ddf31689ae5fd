"""A first look at all the samples together. Nothing here feeds a held-out score."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.neighbors import NearestNeighbors

from ..dataset import Dataset
from ..preprocessing import Preprocessor

_VARIABLE_GENES = 2000
_OUTLYING_DEVIATIONS = 5


@dataclass(frozen=True, eq=False)
class Overview:
    """A dataset with the preprocessing that all of its samples give."""

    data: Dataset
    preprocessor: Preprocessor

    @cached_property
    def log(self) -> pd.DataFrame:
        X = self.data.X
        values = self.preprocessor.transform(X.to_numpy())
        return pd.DataFrame(values, X.index, X.columns[self.preprocessor.support_], copy=False)

    @cached_property
    def _variable(self) -> np.ndarray:
        values = self.log.to_numpy()
        variable = values[:, np.argsort(-values.var(axis=0), kind="stable")[:_VARIABLE_GENES]]
        return variable - variable.mean(axis=0)

    @cached_property
    def components(self) -> pd.DataFrame:
        """The first two principal components, each named with its share of the variance."""
        values = self._variable
        if values.shape[1] < 2:
            values = np.column_stack([values, np.zeros(len(values))])
        pca = PCA(2, svd_solver="randomized", random_state=0).fit(values)
        shares = enumerate(pca.explained_variance_ratio_, start=1)
        names = [f"PC{number} ({share:.0%} of variance)" for number, share in shares]
        return pd.DataFrame(pca.transform(values), self.log.index, names)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """Each sample's total, missing share and quartiles as read, and whether it is outlying.

        A sample is outlying when its distance from its class's median profile is half as large
        again as the usual one, and five robust standard deviations above it.
        """
        rows = []
        for values in self.data.X.to_numpy():
            known = values[~np.isnan(values)]
            quartiles = np.percentile(known, [25, 50, 75]) if len(known) else [np.nan] * 3
            rows.append((known.sum(), 1 - len(known) / len(values), *quartiles))
        columns = ["total", "missing", "lower_quartile", "median", "upper_quartile"]
        table = pd.DataFrame(rows, self.log.index, columns)

        labels = self.data.labels.to_numpy()
        codes = np.unique(labels, return_inverse=True)[1]
        centres = pd.DataFrame(self._variable).groupby(codes).median().to_numpy()[codes]
        distances = np.linalg.norm(self._variable - centres, axis=1)
        relative = distances / (np.median(distances) or 1.0)
        spread = 1.4826 * np.median(np.abs(relative - 1))
        outlying = relative > 1 + max(0.5, _OUTLYING_DEVIATIONS * spread)
        return table.assign(label=labels, distance=relative, outlying=outlying)

    @cached_property
    def near_duplicates(self) -> pd.DataFrame:
        """Pairs of samples much closer to each other than either is to its other neighbours."""
        values = self._variable
        reach = int(np.clip(self.data.labels.value_counts().min() - 1, 2, 10))
        search = NearestNeighbors(n_neighbors=reach, algorithm="brute").fit(values)
        distances, neighbours = search.kneighbors()
        nearest, usual = neighbours[:, 0], distances[:, -1]
        ratios = distances[:, 0] / np.maximum(np.minimum(usual, usual[nearest]), 1e-12)
        # With few genes, unrelated samples fall close together by chance.
        close = np.flatnonzero(ratios < (0.5 if values.shape[1] >= 50 else 1e-4))
        pairs = {(min(i, nearest[i]), max(i, nearest[i])): ratios[i] for i in close}
        ids = self.log.index
        rows = [(ids[first], ids[second], ratio) for (first, second), ratio in pairs.items()]
        return pd.DataFrame(rows, columns=["sample", "twin", "relative_distance"])
