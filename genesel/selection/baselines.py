"""Common methods to compare against. They take z-scored values and class codes."""

from itertools import combinations

import numpy as np
from scipy.linalg import solve
from sklearn import config_context
from sklearn.linear_model import RidgeClassifier, enet_path
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from .ftest import gene_blocks
from .rivals import z_scores

_SCREENED_GENES = 1000
_LARGE = 10_000_000  # values


def compact_z_scores(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`z_scores` in Fortran order, and of a large matrix in single precision.

    That is twice as fast in half the memory, and LIBSVM keeps its kernel no finer.
    """
    Z = np.empty(X.shape, np.float32 if X.size > _LARGE else float, order="F")
    spreads = np.empty(X.shape[1])
    for genes in gene_blocks(*X.shape):
        Z[:, genes], spreads[genes] = z_scores(X[:, genes])
    return Z, spreads


@config_context(assume_finite=True, skip_parameter_validation=True)
def svm_rfe_order(Z: np.ndarray, codes: np.ndarray, gram: np.ndarray | None = None) -> np.ndarray:
    """Every column, best first, by recursive elimination with a class-weighted linear SVM.

    Half the genes go at each step down to 200, then a tenth, and the last 19 one at a time.
    `gram` is Z Zᵀ, if that is at hand.
    """
    kept, dropped = np.arange(Z.shape[1]), list[np.ndarray]()
    while len(kept) > 1:
        step = len(kept) // 2 if len(kept) > 200 else max(1, len(kept) // 10)
        weights = _squared_svm_weights(Z[:, kept] if dropped else Z, codes, gram)
        ranked = kept[np.argsort(-weights, kind="stable")]
        kept, gram = ranked[:-step], None
        dropped.append(ranked[-step:])
    return np.concatenate([kept, *reversed(dropped)])


def _squared_svm_weights(Z: np.ndarray, codes: np.ndarray, gram: np.ndarray | None) -> np.ndarray:
    # A kernel from BLAS is far quicker than LIBSVM's own on thousands of genes.
    sizes = np.bincount(codes)
    balance = len(codes) / (len(sizes) * sizes[codes])
    svm = SVC(kernel="precomputed").fit(
        Z @ Z.T if gram is None else gram, codes, sample_weight=balance
    )
    pairs = list(combinations(range(len(svm.classes_)), 2))
    duals = np.zeros((len(pairs), len(codes)), Z.dtype)
    for row, (first, second) in zip(duals, pairs, strict=True):
        for own, slot in ((first, second - 1), (second, first)):
            mine = codes[svm.support_] == own
            row[svm.support_[mine]] = svm.dual_coef_[slot, mine]
    return ((duals @ Z) ** 2).sum(axis=0)


def wide_ridge(Z: np.ndarray, y: np.ndarray, gram: np.ndarray, alpha: float) -> RidgeClassifier:
    """A class-weighted `RidgeClassifier`, fitted from Z Zᵀ and without a copy of Z."""
    model = RidgeClassifier(alpha).fit(Z[:, :1], y)  # for its labels
    signs = np.where(y[:, None] == model.classes_[-len(model.intercept_) :], 1.0, -1.0)
    system = gram + np.diag(alpha / compute_sample_weight("balanced", y))
    level, duals = np.hsplit(solve(system, np.c_[np.ones(len(y)), signs], assume_a="pos"), [1])
    model.intercept_, model.n_features_in_ = duals.sum(axis=0) / level.sum(), Z.shape[1]
    model.coef_ = (duals - level * model.intercept_).T.astype(Z.dtype) @ Z
    return model


@config_context(assume_finite=True, skip_parameter_validation=True)
def elastic_net_order(Z: np.ndarray, codes: np.ndarray, n_genes: int) -> np.ndarray:
    """The first columns to enter an elastic net (half lasso) of the class indicators.

    Classes weigh equally, and a gene enters for all of them at once. The path runs on the 1,000
    genes most correlated with the classes.
    """
    weights = compute_sample_weight("balanced", codes)
    targets = np.eye(codes.max() + 1)[codes]
    targets -= np.average(targets, axis=0, weights=weights)
    if targets.shape[1] == 2:
        targets = targets[:, :1]
    targets /= np.sqrt(np.average(targets**2, axis=0, weights=weights))
    pull = np.linalg.norm(np.asarray(targets.T * weights, Z.dtype) @ Z, axis=0) / len(codes)
    screened = np.argsort(-pull, kind="stable")[: max(_SCREENED_GENES, n_genes)]
    root = np.sqrt(weights)[:, None]
    X = Z[:, screened]
    X = np.asfortranarray((X - np.average(X, axis=0, weights=weights)) * root)
    targets = (targets * root).squeeze()

    entered: dict[int, None] = {}
    coefficients = None
    for alpha in 2 * max(pull.max(), 1e-12) * np.geomspace(0.97, 0.01, 60):
        path = enet_path(X, targets, alphas=[alpha], coef_init=coefficients, tol=1e-3)[1]
        coefficients = path[..., 0]
        sizes = np.linalg.norm(np.atleast_2d(coefficients), axis=0)
        entered |= dict.fromkeys(np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)])
        if len(entered) >= n_genes:
            break
    entered |= dict.fromkeys(range(len(screened)))  # where too few ever enter
    return screened[list(entered)[:n_genes]]
