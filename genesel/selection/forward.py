"""Greedy forward selection."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from ..dataset import align
from ..errors import GeneselError, check_choice, check_count
from ..scoring import SubsetScorer, fold_codes, make_classifier
from ..scoring.scorer import seed_from
from .base import Selector, controlled_genes, training_data
from .ftest import f_order


def forward_search(
    scorer: SubsetScorer, n_forced: int, max_features: int | None, patience: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The scorer's columns in the order added, and the score after each.

    The first `n_forced` columns are added first. A tie goes to the earlier column.
    """
    n_genes = scorer.problem.X.shape[1]
    limit = min(max_features or n_genes, n_genes)
    path = list(range(n_forced))
    scores = list(scorer.score_prefixes(path)) if path else []
    remaining = np.arange(n_forced, n_genes)
    best, stalled = scores[-1] if path else -1.0, 0
    while len(path) < limit and best < 1 and stalled != patience:
        trials = scorer.score_additions(path, remaining)
        winner = int(trials.argmax())
        path.append(remaining[winner])
        scores.append(trials[winner])
        remaining = np.delete(remaining, winner)
        best, stalled = (scores[-1], 0) if scores[-1] > best else (best, stalled + 1)
    return np.array(path, dtype=np.int64), np.array(scores)


@dataclass(eq=False, repr=False)
class ForwardSelector(Selector):
    """Add the gene that most raises cross-validated accuracy, one at a time.

    The search stops at a perfect score or when no gene is left, and the answer is the shortest
    prefix of its path with the best score. Of genes that tie, the one with the larger F
    statistic is added, so the order of X's columns plays no part. Constant genes are passed over.

    Parameters
    ----------
    classifier : str or scikit-learn classifier, default "lda"
        It sees X as given.
    max_features : int, optional
        The most genes to add, forced ones included.
    patience : int or None, default 50
        Stop after this many steps in a row without a new best score. None never gives up.
    ties : {"f-test", "first"}, default "f-test"
        With "first", the earlier column wins a tie. That suits a ranked pool from `InOrder`.
    cv : None, int, array of shape (samples,) or splitter, default None
        The folds behind each score. None leaves out one sample, or one patient, at a time.
    include, exclude : list of gene names or column numbers, optional
        Genes forced in, and genes banned.
    random_state : int, default 0
        Seeds a number of folds and the tree ensembles.

    Attributes
    ----------
    order_ : array of shape (chosen,)
        The chosen columns in the order added.
    search_score_ : float
        Their accuracy. The search maximised it, so it is optimistic.
    path_, scores_ : arrays of shape (steps,)
        Every column added, and the accuracy after each.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> ForwardSelector(max_features=1).fit(*load_iris(return_X_y=True)).order_
    array([3])
    """

    classifier: str | BaseEstimator = "lda"
    _: KW_ONLY
    max_features: int | None = None
    patience: int | None = 50
    ties: str = "f-test"
    cv: Any = None
    random_state: Any = 0

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search X of shape (samples, genes). Folds keep the samples of each group together."""
        for name in ("max_features", "patience"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        make_classifier(self.classifier)  # refuses an unknown name before any work
        values, codes, classes = training_data(self, X, y)
        forced, free = controlled_genes(self, self.max_features)
        seed = seed_from(self.random_state)
        folds = fold_codes(align(self.cv, X, "folds"), codes, align(groups, X, "groups"), seed)

        # A constant gene changes no score, so it would win each step that every other gene loses.
        pool = self._pool(values, codes, forced, free & (np.ptp(values, axis=0) > 0))
        if not len(pool):
            raise GeneselError("Every gene that may be chosen is constant across the samples.")
        scorer = SubsetScorer(
            self.classifier, values.take(pool, axis=1), classes[codes], folds, seed
        )
        steps, self.scores_ = forward_search(scorer, len(forced), self.max_features, self.patience)
        self.path_ = pool[steps]

        first = max(len(forced) - 1, 0)
        best = first + int(self.scores_[first:].argmax())
        self.order_ = self.path_[: best + 1]
        self.search_score_ = float(self.scores_[best])
        return self

    def _pool(
        self, X: np.ndarray, codes: np.ndarray, forced: np.ndarray, free: np.ndarray
    ) -> np.ndarray:
        """The columns to search, forced ones first, in the order that breaks ties."""
        check_choice("ties", self.ties, ("f-test", "first"))
        ranked = f_order(X, codes) if self.ties == "f-test" else np.arange(X.shape[1])
        return np.concatenate([forced, ranked[free[ranked]]])
