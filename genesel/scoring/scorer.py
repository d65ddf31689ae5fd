"""SubsetScorer: the question that every wrapper asks."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from ..dataset import Dataset, align
from ..errors import GeneselError, listing
from .classifiers import make_engine
from .engine import Problem
from .folds import fold_codes


def seed_from(random_state: Any) -> int:
    """An integer seed for anything that scikit-learn takes as `random_state`."""
    if isinstance(random_state, int | np.integer) and random_state >= 0:
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    raise GeneselError(
        f"random_state must be a whole number from 0, a RandomState or None, not {random_state!r}."
    )


class SubsetScorer:
    """Cross-validated predictions of one classifier for many subsets of genes.

    Parameters
    ----------
    classifier : str or scikit-learn classifier
        A name in `CLASSIFIERS` runs compiled; an estimator is refitted for every fold.
    X : array or DataFrame of shape (samples, genes)
        Used as given: nothing is scaled.
    y : array or Series of shape (samples,)
    folds : None, int, array of shape (samples,) or splitter, default None
        Leave-one-out, a number of stratified folds, or each sample's fold (such as its patient).
        A list of held-out rows, or of (train, test) pairs, will also do.
    random_state : int, default 0
        Seeds the tree ensembles and a number of folds.

    Examples
    --------
    >>> X = [[0.0, 5.0], [0.1, 1.0], [1.0, 4.9], [1.1, 1.1]]
    >>> SubsetScorer("1nn", X, list("aabb")).score([[True, False], [False, True]])
    array([1., 0.])
    """

    def __init__(
        self,
        classifier: str | BaseEstimator,
        X: Any,
        y: Any,
        folds: Any = None,
        random_state: Any = 0,
    ) -> None:
        data = Dataset(X, y)
        values = np.ascontiguousarray(data.X.to_numpy())
        if np.isnan(values).any():
            raise GeneselError("X has missing values (NaN). Impute them first, with Preprocessor.")
        self.classes, codes = np.unique(data.labels.to_numpy(), return_inverse=True)
        if (given := np.asarray(y)).dtype.kind == "f" and (given % 1).any():
            raise GeneselError(f"y must hold classes, not measurements: {listing(self.classes)}.")
        self._genes = data.X.columns if isinstance(X, pd.DataFrame) else None
        seed = seed_from(random_state)
        partition = fold_codes(align(folds, X, "folds"), codes, seed=seed)
        self.problem = Problem(values, codes.astype(np.int64), partition, seed)
        self.engine = make_engine(classifier, self.problem, self.classes)

    def predict(self, mask: Any) -> np.ndarray:
        """One held-out label for each sample, from the genes of a boolean mask."""
        masks = self._checked(self._in_gene_order(mask)[np.newaxis])
        if not masks.any():
            raise GeneselError("The mask selects no gene, so there is nothing to predict from.")
        return self.classes[self.engine.predict(masks)[0]]

    def score(self, masks: Any) -> np.ndarray:
        """One accuracy for each row of a 2-D boolean array. An empty subset scores 0."""
        masks = self._checked(np.atleast_2d(self._in_gene_order(masks)))
        used = masks.any(axis=1)
        scores = np.zeros(len(masks))
        if used.any():
            scores[used] = self._accuracy(self.engine.predict(masks if used.all() else masks[used]))
        return scores

    def score_additions(self, base: Any, candidates: Any) -> np.ndarray:
        """One accuracy for each candidate column joined to the base columns: a forward step."""
        base, candidates = self._columns(base), self._columns(candidates)
        if not len(candidates):
            return np.zeros(0)
        return self._accuracy(self.engine.predict_additions(base, candidates))

    def score_prefixes(self, order: Any) -> np.ndarray:
        """The accuracies of the first 1, 2, ... columns of a ranking."""
        steps = [self.score_additions(order[:i], order[i : i + 1]) for i in range(len(order))]
        return np.concatenate(steps)

    def _columns(self, genes: Any) -> np.ndarray:
        """Column numbers from 0. The compiled code would read any others from outside X."""
        try:
            return np.arange(self.problem.X.shape[1])[np.asarray(genes, dtype=np.int64)]
        except (IndexError, ValueError) as error:
            raise GeneselError(f"Give the genes as column numbers of X: {error}.") from None

    def _accuracy(self, predicted: np.ndarray) -> np.ndarray:
        return np.count_nonzero(predicted == self.problem.y, axis=1) / len(self.problem.y)

    def _in_gene_order(self, masks: Any) -> np.ndarray:
        """Masks that name X's genes are joined to them by name."""
        if isinstance(masks, pd.Series | pd.DataFrame) and self._genes is not None:
            names = masks.axes[-1].astype(str)
            if names.sort_values().equals(self._genes.sort_values()):
                return masks.to_numpy()[..., names.get_indexer(self._genes)]
        return np.asarray(masks)

    def _checked(self, masks: np.ndarray) -> np.ndarray:
        n_genes = self.problem.X.shape[1]
        if masks.dtype != bool or masks.ndim != 2 or masks.shape[1] != n_genes:
            raise GeneselError(
                f"A mask must be boolean with one entry for each of the {n_genes:,} genes; "
                f"got {masks.dtype} of shape {masks.shape[1:]}."
            )
        return np.ascontiguousarray(masks)
