"""Support vector machines with LIBSVM's defaults: C = 1, gamma = 1 / genes, degree 3, coef0 = 0.

Predictions equal `SVC`'s unless its solver's tolerance decides them (docs/classifiers.md). As in
LIBSVM, a decision of zero votes for the later class, and a tied vote goes to the earlier one.
"""

import warnings
from collections.abc import Callable
from functools import cached_property, partial
from itertools import combinations

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from .._kernels.svm import duel
from .engine import Classifier, Problem
from .gram import GramEngine, gene_counts, packed

STEPS_PER_SAMPLE = 100  # the cap on one fit
# Beyond these arguments exp(−x) is exactly 0 and tanh(x) exactly 1, as on raw intensities.
SATURATION = {"rbf": 746.0, "sigmoid": 20.0}
PROBE_GENES = 64


class SvmEngine(GramEngine):
    """`unconverged` counts the fits that hit the cap or lost their precision; the first warns."""

    def __init__(self, problem: Problem, kernel: str) -> None:
        super().__init__(problem, products=kernel in ("poly", "sigmoid"))
        self.kernel = kernel
        self.unconverged = 0
        y, folds = problem.y, problem.folds
        held = np.zeros((problem.n_folds, problem.n_classes), dtype=np.int64)
        np.add.at(held, (folds, y), 1)
        self.trained = held < held.sum(axis=0)  # folds × classes
        samples = np.argsort(folds, kind="stable")
        starts = np.concatenate([[0], held.sum(axis=1).cumsum()])
        self.pairs = []
        for pair in combinations(range(problem.n_classes), 2):
            first, second = (np.flatnonzero(y == code) for code in pair)
            wanted = self.trained[:, pair].all(axis=1)
            task = (np.concatenate([first, second]), len(first), (samples, starts, wanted))
            self.pairs.append((pair, wanted[folds], task))

    def predict(self, masks: np.ndarray) -> np.ndarray:
        return self._unless_saturated(masks, super().predict)

    def predict_generation(self, masks: np.ndarray) -> np.ndarray:
        return self._unless_saturated(masks, super().predict_generation)

    def classify(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        if self.kernel == "linear":
            # Moving the origin changes no linear machine, and distances do not cancel.
            return self._vote(sums * -0.5)
        scaled = sums * (1 / sizes)[:, np.newaxis, np.newaxis]
        if self.kernel == "poly":
            return self._vote(scaled * scaled * scaled)
        if self.kernel == "rbf":
            return self._vote(np.exp(np.negative(scaled, out=scaled), out=scaled))
        return self._vote(np.tanh(scaled, out=scaled))

    def _vote(self, matrices: np.ndarray) -> np.ndarray:
        votes = np.zeros((self.problem.n_classes, len(matrices), len(self.problem.y)), np.int64)
        votes += self.trained[self.problem.folds].T[:, np.newaxis]  # an unseen class never wins
        for (first, second), wanted, task in self.pairs:
            decisions, failures = duel(matrices, *task, self.kernel != "sigmoid", STEPS_PER_SAMPLE)
            votes[first] += wanted & (decisions > 0)
            votes[second] += wanted & (decisions <= 0)
            if failures and not self.unconverged:
                warnings.warn(
                    f"Some svm-{self.kernel} fits did not converge, so their predictions are "
                    "approximate. Unscaled values are the usual cause: log and z-score the genes.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
            self.unconverged += failures
        return votes.argmax(axis=0)

    def _unless_saturated(
        self, masks: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Subsets that provably saturate the kernel all have the same matrix, so one answer."""
        if self._probe is None:
            return predict(masks)
        genes, floor, answer = self._probe
        subsets = packed(masks)
        least = SATURATION[self.kernel] * gene_counts(subsets)
        for rows, sums in self.fresh(subsets & genes):
            least[rows] -= np.add(sums, floor, out=sums).min(axis=(1, 2))
        predicted = np.tile(answer, (len(masks), 1))
        if (unproven := least > 0).any():
            predicted[unproven] = predict(masks[unproven])
        return predicted

    @cached_property
    def _probe(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The largest genes, the least that the others can add to each sum, and the answer.

        None where even all genes together are not proven to saturate the kernel.
        """
        if self.kernel not in SATURATION:
            return None
        X, n = self.problem.X, len(self.problem.y)
        strength = X.min(axis=0) if self.products else np.median(np.diff(np.sort(X.T)), axis=1)
        strong = np.zeros(X.shape[1], dtype=bool)
        strong[np.argsort(-strength)[:PROBE_GENES]] = True
        floor = np.full((self.side, self.side), np.inf)
        floor[:n, :n] = 0 if self.products else np.diag(np.full(n, np.inf))
        if (self.sums(strong) + floor).min() < SATURATION[self.kernel] * X.shape[1]:
            return None
        if self.products:
            opposed = np.maximum(X[:, ~strong], 0) @ np.minimum(X[:, ~strong], 0).T
            floor[:n, :n] = opposed + opposed.T
        saturated = np.ones((n, n)) if self.products else np.eye(n)
        return packed(strong[np.newaxis]), floor, self._vote(saturated[np.newaxis])[0]


def _named(kernel: str) -> Classifier:
    return Classifier(
        lambda seed: SVC(kernel=kernel, gamma="auto"), partial(SvmEngine, kernel=kernel)
    )


CLASSIFIERS = {f"svm-{kernel}": _named(kernel) for kernel in ("linear", "poly", "rbf", "sigmoid")}
