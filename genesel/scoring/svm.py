"""Support vector machines with LIBSVM's defaults: C = 1, gamma = 1 / genes, degree 3, coef0 = 0.

Predictions equal `SVC`'s unless its solver's tolerance decides them (docs/classifiers.md). As in
LIBSVM, a decision of zero votes for the later class, and a tied vote goes to the earlier one.
"""

import warnings
from functools import cached_property
from itertools import combinations

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from .._kernels.svm import Pair, duel
from .engine import Problem, packed
from .gram import GramEngine

STEPS_PER_SAMPLE = 100  # the cap on one fit
# Beyond these arguments exp(−x) is exactly 0 and tanh(x) exactly 1, as on raw intensities.
SATURATION = {"rbf": 746.0, "sigmoid": 20.0}


class SvmEngine(GramEngine):
    """`unconverged` counts the fits that hit the cap or lost their precision; the first warns."""

    def __init__(self, problem: Problem, model: SVC) -> None:
        super().__init__(problem, products=model.kernel in ("poly", "sigmoid"))
        self.kernel = model.kernel
        self.unconverged = 0
        y, folds = problem.y, problem.folds
        held = np.zeros((problem.n_folds, problem.n_classes), dtype=np.int64)
        np.add.at(held, (folds, y), 1)
        self.trained = held < held.sum(axis=0)  # folds × classes
        samples, starts = packed(folds == np.arange(problem.n_folds)[:, np.newaxis])
        self.pairs = {}
        for codes in combinations(range(problem.n_classes), 2):
            first, second = (np.flatnonzero(y == code) for code in codes)
            members, places = np.append(first, second), np.full(len(y), -1)
            places[members] = np.arange(len(members))
            wanted = self.trained[:, codes].all(axis=1)
            self.pairs[codes] = Pair(members, len(first), places, samples, starts, wanted)

    def classify(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        if self.kernel == "linear":
            # Moving the origin changes no linear machine, and distances do not cancel.
            return self._vote(sums * -0.5)
        scaled = sums * (1 / sizes)[:, np.newaxis, np.newaxis]
        if self.kernel == "poly":
            return self._vote(scaled * scaled * scaled)
        if self._saturates(scaled):
            return np.tile(self._saturated, (len(sums), 1))
        if self.kernel == "rbf":
            return self._vote(np.exp(np.negative(scaled, out=scaled), out=scaled))
        return self._vote(np.tanh(scaled, out=scaled))

    def _saturates(self, scaled: np.ndarray) -> bool:
        """Whether every entry is beyond `SATURATION`, but for a sample's distance from itself."""
        n = len(self.problem.y)
        below = np.count_nonzero(scaled[:, :n, :n] < SATURATION[self.kernel])
        return below == (0 if self.products else len(scaled) * n)

    @cached_property
    def _saturated(self) -> np.ndarray:
        """Subsets that saturate the kernel all have the same matrix, so one answer."""
        n = len(self.problem.y)
        return self._vote(np.ones((1, n, n)) if self.products else np.eye(n)[np.newaxis])

    def _vote(self, matrices: np.ndarray) -> np.ndarray:
        votes = np.zeros((self.problem.n_classes, len(matrices), len(self.problem.y)), np.int64)
        votes += self.trained[self.problem.folds].T[:, np.newaxis]  # an unseen class never wins
        for (first, second), pair in self.pairs.items():
            wanted = pair.wanted[self.problem.folds]
            decisions, failures = duel(matrices, pair, self.kernel != "sigmoid", STEPS_PER_SAMPLE)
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
