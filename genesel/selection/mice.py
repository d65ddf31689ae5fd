"""MICE (Bala and Agrawal): a pool of informative, independent genes, then forward selection."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np

from ..errors import check_count
from ..scoring.gaussian.models import variances
from .base import Selector, check_at_least, controlled_genes, training_data
from .forward import ForwardSelector
from .ftest import gene_blocks

THRESHOLD = 0.5
RIDGE = 0.5
MIN_RIDGE = 1e-10  # smaller ones drown in the rounding of unit variances
SINGULAR = 1e-10  # a gene with less of its variance unexplained makes the covariance singular
UNIT_ENTROPY = 0.5 * (np.log(2 * np.pi) + 1)  # of one z-scored gene


class Determinants:
    """Log-determinants of covariance + ridge × I for a growing set of genes and each candidate.

    There is one covariance (with divisor n − 1) for each set of samples in `members`, of the genes
    z-scored over all samples. Adding a gene adds a row to each Cholesky factor. That row, for all
    candidates at once, is a vector of sample weights times X, so only the weights are stored.
    """

    def __init__(self, X: np.ndarray, members: list[np.ndarray], ridges: np.ndarray) -> None:
        self.X, self.ridges = X, ridges
        self.inside = np.array([np.isin(np.arange(len(X)), rows) for rows in members])
        overall = _variances(X, np.arange(len(X)))
        within = [overall if len(rows) == len(X) else _variances(X, rows) for rows in members]
        self.varies = overall > 0
        self.scale = 1 / np.sqrt(np.where(self.varies, overall, np.inf))
        # The variance that the set leaves, without the ridge.
        self.unexplained = np.array(within) * self.scale**2
        self.of_set = np.zeros(len(members))
        self.ranks = np.zeros(len(members), dtype=int)
        self.weights = np.empty((len(members), 0, len(X)))  # covariances × steps × samples

    def pivots(self) -> np.ndarray:
        """The factor by which each gene would multiply each determinant: (covariances, genes)."""
        return self.unexplained + self.ridges[:, np.newaxis]

    def add(self, gene: int) -> None:
        """Put a gene in the set, leaving alone any covariance that it would make singular."""
        pivots = self.unexplained[:, gene] + self.ridges
        regular = pivots >= SINGULAR
        pivots[~regular] = 1
        root_degrees = np.sqrt(np.maximum(self.inside.sum(axis=1, keepdims=True) - 1, 1))
        weights = self._remainders(self._centred(self.X[:, gene] * self.scale[gene]) / root_degrees)
        # Without a ridge, only orthogonalising twice holds rounding errors down.
        exact = regular & (self.ridges == 0)
        weights[exact] = self._remainders(weights)[exact]
        lengths = np.sqrt(np.where(exact, np.vecdot(weights, weights), pivots))
        weights = self._centred(weights * (regular / lengths)[:, None])  # so X needs no centring
        self.weights = np.hstack([self.weights, weights[:, None]])
        self.of_set += np.log(pivots)
        self.ranks += regular
        explained = weights / root_degrees @ self.X
        explained *= self.scale
        self.unexplained -= np.square(explained, out=explained)
        np.maximum(self.unexplained, 0, out=self.unexplained)

    def _remainders(self, rows: np.ndarray) -> np.ndarray:
        """Each covariance's row, less its products with the earlier weights times those weights."""
        return rows - np.vecmat(np.matvec(self.weights, rows), self.weights)

    def _centred(self, values: np.ndarray) -> np.ndarray:
        """A row for each covariance: the values less their mean, and 0 outside its samples."""
        rows = values * self.inside
        return (rows - rows.mean(axis=1, where=self.inside, keepdims=True)) * self.inside


def _variances(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    parts = [variances(X[rows, genes]) for genes in gene_blocks(len(rows), X.shape[1])]
    return np.concatenate(parts) * len(rows) / max(len(rows) - 1, 1)


def _independent(log_determinants: np.ndarray, size: int, threshold: float) -> np.ndarray:
    """Whether D = (Σ Sᵢ − S) / ((m − 1) S) is within the threshold and the entropy S positive."""
    entropy = size * UNIT_ENTROPY + log_determinants / 2
    return (entropy > 0) & (size * UNIT_ENTROPY - entropy <= threshold * (size - 1) * entropy)


@dataclass(eq=False, repr=False)
class MICEPool(Selector):
    """MICE's first phase alone: informative genes that do not depend on each other.

    The parameters are `MICE`'s, and `order_` holds the columns in the order that they joined.
    `InOrder(MICEPool())` and then `ForwardSelector(ties="first")` choose what `MICE` does.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> MICEPool(threshold=0.1).fit(*load_iris(return_X_y=True)).order_
    array([2, 1])
    """

    threshold: float = THRESHOLD
    _: KW_ONLY
    ridge: float = RIDGE
    max_pool: int | None = None

    def fit(self, X: Any, y: Any) -> Self:
        """Pool the genes of X, of shape (samples, genes), by the labels y."""
        X, codes, _ = training_data(self, X, y)
        forced, free = controlled_genes(self, None)
        self.order_ = self._pool(X, codes, forced, free)
        return self

    def _pool(
        self, X: np.ndarray, codes: np.ndarray, forced: np.ndarray, free: np.ndarray
    ) -> np.ndarray:
        """The `forced` columns, then those of the mask `free` in the order that they joined."""
        check_at_least("threshold", self.threshold, 0)
        check_at_least("ridge", self.ridge, MIN_RIDGE)
        if self.max_pool is not None:
            check_count("max_pool", self.max_pool, max(len(forced), 1))
        everyone = np.arange(len(X))
        classes = [everyone[codes == code] for code in np.unique(codes)]
        # The first covariance, without a ridge, measures dependence; the others, information.
        ridges = np.array([0, self.ridge, *[self.ridge] * len(classes)])
        determinants = Determinants(X, [everyone, everyone, *classes], ridges)
        signs = np.array([1, *[-len(rows) / len(X) for rows in classes]])

        pool = list(forced)
        for gene in pool:
            determinants.add(gene)
        alive = determinants.varies & free
        while len(pool) != self.max_pool:
            pivots = determinants.pivots()
            if size := determinants.ranks[0]:
                alive &= (pivots[0] >= SINGULAR) & (size < len(X) - 1)
                joint = determinants.of_set[0] + np.log(np.maximum(pivots[0], SINGULAR))
                alive &= _independent(joint, size + 1, self.threshold)
            if not alive.any():
                break
            information = np.where(alive, signs @ np.log(pivots[1:], out=pivots[1:]), -np.inf)
            pool.append(int(information.argmax()))
            alive[pool[-1]] = False
            determinants.add(pool[-1])
        return np.array(pool, dtype=np.int64)


@dataclass(eq=False, repr=False)
class MICE(ForwardSelector):
    """Mutual information and cross entropy: Bala and Agrawal's two-phase selection.

    Phase 1 grows a pool. It adds the gene that gives the set the most Gaussian mutual information
    with the class, and drops the candidates that depend on the set, until none is left. It works
    on z-scores, as the paper does, so the units of X do not matter to it. Phase 2 is
    `ForwardSelector` over the pool, on X as given, with ties broken by pool order.

    Parameters
    ----------
    classifier : str or scikit-learn classifier, default "lda"
    threshold : float, default 0.5
        A candidate whose normalised cross entropy with the pool exceeds this is dropped.
    ridge : float, default 0.5
        Added to the variances behind the mutual information, which is otherwise infinite once
        the pool is as large as a class.
    max_pool : int, optional
        The most genes in the pool, which otherwise ends at about one for each sample.
    patience : int or None, default 100
        Stop after this many steps in a row without a new best score. None goes on to the end of
        the pool, as the paper does; that takes very long with several hundred samples.
    max_features, cv, include, exclude, random_state
        As in `ForwardSelector`. Forced genes open the pool.

    Attributes
    ----------
    pool_ : array of shape (pool,)
        The columns of phase 1, in the order added.
    order_, search_score_, path_, scores_
        As in `ForwardSelector`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> MICE().fit(*load_iris(return_X_y=True)).pool_  # petal width depends on petal length
    array([2, 1, 0])
    """

    _: KW_ONLY
    threshold: float = THRESHOLD
    ridge: float = RIDGE
    max_pool: int | None = None
    patience: int | None = 100
    ties: str = field(default="first", init=False)

    def _pool(
        self, X: np.ndarray, codes: np.ndarray, forced: np.ndarray, free: np.ndarray
    ) -> np.ndarray:
        first = MICEPool(self.threshold, ridge=self.ridge, max_pool=self.max_pool)
        self.pool_ = first._pool(X, codes, forced, free)
        return self.pool_
