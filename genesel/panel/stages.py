"""The panel's method, for classes, survival and numbers alike: screen, search, model."""

from dataclasses import replace

import numpy as np

from ..outcomes import Outcome
from ..outcomes.blocks import centred_within
from .links import LINKS, target_spread
from .model import LinearModel
from .screen import Screen
from .search import Path, search
from .threshold import INNER_FOLDS

LARGER_SIZES = (24, 36, 50)
WORTH_MORE_GENES = 0.03  # of the outcome's variance, beyond the standard error


class Stages:
    """The three stages on all samples, and again in inner folds, which size and scale the model.

    Examples
    --------
    >>> from genesel.outcomes import Value
    >>> from genesel.panel.design import Design
    >>> X = np.random.default_rng(0).normal(size=(60, 50))
    >>> screen = Screen(X, Design.of(X), True, np.empty(0, int), np.ones(50, bool))
    >>> columns, model = Stages(screen, Value(X[:, 3] - X[:, 7], None)).panel(2)
    >>> sorted(columns.tolist())
    [3, 7]
    """

    def __init__(self, screen: Screen, outcome: Outcome, largest: int = 0) -> None:
        self.screen, self.outcome, self.link = screen, outcome, LINKS[outcome.kind]
        self.targets = outcome.targets / target_spread(outcome)
        folds = _inner_folds(self.targets, screen.design.patients)
        inner = [folds != fold for fold in range(folds.max() + 1) if folds.any()]
        subsets = [np.ones(len(folds), dtype=bool), *inner]
        self.pools = screen.pools(self.targets, subsets, largest)
        self._paths: list[Path] = []
        self._searched = 0

    def paths(self, size: int) -> list[Path]:
        """The search on all samples, then in each inner fold, as far as `size` at least."""
        if size > self._searched:
            self._searched = max(size, 2 * self._searched)
            self._paths = [
                search(self.screen, pool, self.targets, self._searched) for pool in self.pools
            ]
        return self._paths

    def held_out(self, size: int) -> np.ndarray:
        """Each sample's scores from the genes that the inner fold which left it out chose."""
        scores = np.zeros(self.targets.shape)
        for pool, path in zip(self.pools[1:], self.paths(size)[1:], strict=True):
            scores[~pool.rows] = self._scores(path, path.model(size))[~pool.rows]
        return scores

    def size(self, cap: int) -> int:
        """The usual size, or a larger one if inner folds show that it explains clearly more."""
        usual = self.link.usual_size(self.outcome) + len(self.screen.forced)
        sizes = sorted({min(size, cap) for size in (usual, *LARGER_SIZES) if size >= usual})
        if len(sizes) == 1 or not self.pools[0].is_marker.any():
            return sizes[0]
        self.paths(sizes[-1])
        design = self.screen.design
        targets = design.residuals(self.targets)
        losses = np.empty((len(sizes), len(targets)))
        for loss, size in zip(losses, sizes, strict=True):
            scores, weights = self.link.expected(self.outcome, self.held_out(size))
            scores = design.residuals(scores)
            slope = (
                weights @ np.sum(scores * targets, axis=1) / (weights @ scores**2 + 1e-300).sum()
            )
            loss[:] = weights * np.sum((targets - max(slope, 0) * scores) ** 2, axis=1)
        excess = (losses - losses[losses.sum(axis=1).argmin()]) / (weights @ targets**2).sum()
        spread = excess - np.outer(excess.sum(axis=1), weights)
        errors = [np.linalg.norm(np.bincount(design.patients, row)) for row in spread]
        return sizes[np.argmax(excess.sum(axis=1) - errors <= WORTH_MORE_GENES)]

    def panel(self, size: int) -> tuple[np.ndarray, LinearModel]:
        """The columns and the model of the panel of a size."""
        path, design, link = self.paths(size)[0], self.screen.design, self.link
        covariates = design.covariates - path.whole.covariate_means
        units = centred_within(covariates, design.blocks).std(axis=0)
        units[units < 1e-8] = np.inf
        factor, others, found = link.weigh(self.outcome, self.held_out(size), covariates / units)
        model = path.model(size)
        model = model.weighted(factor * model.slopes, covariate_slopes=others / units)
        fitted, constant = link.fit(
            self.outcome, self._scores(path, model), design.patients, **found
        )
        return path.columns[:size], replace(model, link=fitted, centre=model.centre + constant)

    def _scores(self, path: Path, model: LinearModel) -> np.ndarray:
        values = self.screen.values(path.columns[: len(model.levels)])
        return model.scores(values, self.screen.design.covariates)


def _inner_folds(targets: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Patients are dealt in the order of their outcomes, so folds are alike and need no seed."""
    keys = np.bincount(patients, targets @ np.arange(1, targets.shape[1] + 1))
    order = np.argsort(keys / np.bincount(patients), kind="stable")
    return (np.argsort(order) % INNER_FOLDS)[patients]
