"""Classes, scored by balanced accuracy."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from ..errors import GeneselError, check_choice, counted, in_words, listing, option
from .base import Expected, Outcome, Titled
from .blocks import block_means, small_ones_merged
from .disclosure import patients_in
from .intervals import Resampling

METRICS = ("balanced_accuracy", "accuracy", "auc", "mcc")
_SMALLEST_CLASS = 3
_FEW_SAMPLES = 5
_RECOGNISED = 0.7  # a class whose sensitivity is lower is named in a caution


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """Predictions are probabilities, with a column for each of the sorted `classes`."""

    kind, headline, title, noun = "classes", "balanced_accuracy", "balanced accuracy", "class"
    introduction, form = "the class:", "{:z.0%}"
    scoring = ("pooled_calls", "wilson")
    ranking, ranking_title, useful, ratio, makes_calls = "auc", "AUC", 0.7, "odds ratio", True

    classes: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, blocks: np.ndarray | None = None) -> Self:
        return cls(labels, blocks, np.unique(labels))

    @cached_property
    def strata(self) -> np.ndarray:
        return np.searchsorted(self.classes, self.y)

    @property
    def targets(self) -> np.ndarray:
        return np.eye(len(self.classes))[self.strata]

    @property
    def target_names(self) -> list[str]:
        return list(self.classes)

    @property
    def sizes(self) -> pd.Series:
        """The number of samples in each class, by its name as text."""
        return pd.Series(self.targets.sum(axis=0, dtype=int), list(map(str, self.classes)))

    @property
    def inseparable(self) -> bool:
        """Whether some classes never share a block with the others, even through a third."""
        if self.blocks is None:
            return False
        counts = self._counts(self.blocks)
        present = counts[:, counts.any(axis=0)] > 0
        return not np.linalg.matrix_power(present.T @ present, len(self.classes)).all()

    def _counts(self, blocks: np.ndarray) -> np.ndarray:
        counts = np.zeros((blocks.max() + 1, len(self.classes)))
        np.add.at(counts, (blocks, self.strata), 1)
        return counts

    @cached_property
    def _compared(self) -> np.ndarray:
        """The blocks, or one block of all samples if none holds two classes."""
        return self.block_codes * ((self._counts(self.block_codes) > 0).sum(axis=1) > 1).any()

    @cached_property
    def weights(self) -> np.ndarray:
        """Classes weigh equally inside each block, so that knowing the block earns nothing.

        A block counts by its effective size, and not at all if it holds a single class.
        """
        counts = self._counts(self._compared)
        inverse = np.divide(1, counts, out=np.zeros_like(counts), where=counts > 0)
        present = (counts > 0).sum(axis=1, keepdims=True)
        cells = inverse * present / np.maximum(inverse.sum(axis=1, keepdims=True), 1e-300)
        weights = (cells * (present >= min(2, present.max())))[self._compared, self.strata]
        return weights / weights.sum()

    @property
    def chance(self) -> float:
        if self.blocks is None:
            return 1 / len(self.classes)
        present = (self._counts(self._compared) > 0).sum(axis=1)
        return round(float(self.weights @ (1 / present[self._compared])), 12)

    @property
    def task(self) -> str:
        few = len(self.classes) <= 4
        return f"tell {in_words(self.classes) if few else f'the {len(self.classes)} classes'} apart"

    def describe(self) -> str:
        return in_words([f"{name} ({size})" for name, size in self.sizes.items()], 30)

    @staticmethod
    def format(score: float) -> str:
        """A score short of perfect is not rounded up to it."""
        return f"{min(score, 0.999):.1%}" if 0.995 <= score < 1 else f"{score:z.0%}"

    def check_folds(self, patients: np.ndarray, n_folds: int) -> None:
        sizes, needed = patients_in(patients, pd.Series(self.y)), max(n_folds, _SMALLEST_CLASS)
        if (small := sizes[sizes < needed]).empty:
            return
        unit = "samples" if patients.max() + 1 == len(patients) else "patients"
        named = in_words([f"{str(name)!r} has {size}" for name, size in small.items()], 10)
        least = int(small.min())
        drop = f"Use {option('folds', least)}. Or drop" if least >= _SMALLEST_CLASS else "Drop"
        raise GeneselError(
            f"Some classes are too small for {n_folds} folds, which take {needed} {unit} of each "
            f"class: {named}. {drop} them by listing the classes to keep "
            f"({option('classes', ['A', 'B'])}), or merge them ({option('classes', ['A', 'B+C'])})."
        )

    def predict(self, estimator: Any, X: Any) -> np.ndarray:
        """Probabilities, or else softened margins, in which the classifier's own call leads."""
        if not hasattr(estimator, "predict"):
            return np.asarray(estimator.predict_proba(X), dtype=float)
        said = np.reshape(estimator.predict(X.copy()), (-1, 1))
        calls = (said == self.classes).astype(float)
        if len(strange := said[~calls.any(axis=1)]):
            raise GeneselError(
                f"{type(estimator).__name__} predicts {listing(strange[0])}, but the classes are "
                f"{listing(self.classes)}."
            )
        given = calls
        if hasattr(estimator, "predict_proba"):
            given = np.asarray(estimator.predict_proba(X), dtype=float)
        elif hasattr(estimator, "decision_function"):
            margins = np.reshape(estimator.decision_function(X), (len(calls), -1))
            margins = np.c_[0 * margins, margins] if margins.shape[1] == 1 else margins
            given = special.softmax(margins, axis=1)
        if given.shape != calls.shape:
            return calls
        return with_calls(given, calls.argmax(axis=1))

    def scorable(self, predictions: np.ndarray, trained: Self) -> np.ndarray:
        """With a zero for each class that the training samples lacked."""
        full = np.zeros((len(predictions), len(self.classes)))
        full[:, np.searchsorted(self.classes, trained.classes)] = predictions
        return full

    def score(self, predictions: np.ndarray, folds: np.ndarray | None = None) -> float:
        right = predictions.argmax(axis=1) == self.strata
        return float(np.clip((right @ self.weights).round(12), 0, 1))

    def recalibrated(self, predictions: np.ndarray) -> np.ndarray:
        """Margins by which each block's samples are called in that block's shares of the classes.

        A margin is the sample's percentile for a class, less the share of the other classes.
        """
        blocks = small_ones_merged(self._compared)
        counts = self._counts(blocks)[blocks]
        ranks = pd.DataFrame(predictions).groupby(blocks).rank().to_numpy()
        return (ranks - 0.5 + counts) / counts.sum(axis=1, keepdims=True) - 1

    def cautions(self, predictions: np.ndarray, supported: bool) -> list[str]:
        cautions, right = [], (predictions.argmax(axis=2) == self.strata).mean(axis=0)
        if not self.weights.all():
            cautions.append(
                f"The score rests on {np.count_nonzero(self.weights)} of the {len(self.y)} "
                "samples. The others' batches or cohorts each hold a single class."
            )
        found = pd.Series(right * self.weights @ self.targets) / (self.weights @ self.targets)
        if supported and found.min() < _RECOGNISED:
            cautions.append(
                f"The classes are told apart only in part: {self.classes[found.argmin()]} is "
                f"recognised {found.min():.0%} of the time."
            )
        return cautions

    def shortfalls(self) -> list[str]:
        absent, sizes = self.classes[self.sizes == 0], self.sizes[self.sizes > 0]
        found = [f"This cohort has no sample of {listing(absent)}."] * bool(len(absent))
        if len(sizes) == 1:
            found.append("With one class only, this is a sensitivity: false alarms go unseen.")
        elif sizes.min() < _FEW_SAMPLES:
            found.append(
                f"{sizes.idxmin()} has only {counted(sizes.min(), 'sample')}, yet weighs as much "
                "as any class, so the score is rough."
            )
        return found

    def sureness(self, predictions: np.ndarray) -> float:
        """The mean probability that was given to the right class."""
        return float(predictions[np.arange(len(self.y)), self.strata] @ self.weights)

    def influence(self, predictions: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        right = predictions.argmax(axis=1) == self.strata
        return (right - self.score(predictions)) * self.weights

    def ranked(self, predictions: np.ndarray, folds: np.ndarray) -> tuple[float, np.ndarray]:
        """The AUC, and DeLong's influence: a sample's share of pairs won, less the usual share."""
        blocks, influence = self._compared, np.zeros(predictions.shape[:2])
        for member, given in zip(self.targets.T == 1, predictions.T, strict=True):
            whole, side = (pd.DataFrame(given).groupby(by) for by in (blocks, [blocks, member]))
            own = side[0].transform("size")
            below = (whole.rank() - side.rank()).div(whole[0].transform("size") - own, axis=0)
            gaps = below - below.groupby([blocks, member]).transform("mean")
            pull = np.where(member, 1, -1) * np.bincount(blocks, self.weights)[blocks] / own
            influence += gaps.mul(pull, axis=0).fillna(0).to_numpy().T / len(self.classes)
        areas = [_auc(self.strata, given, blocks, self.weights) for given in predictions]
        return float(np.mean(areas)), influence

    @staticmethod
    def characteristics(data: Any) -> tuple[Titled, Titled]:
        """Without cohorts, the classes are the table's columns."""
        names = () if data.y is None or data.cohorts is None else np.unique(data.y)
        return {}, {f"Class: {name}": data.y == name for name in names}

    def code_of(self, positive: object) -> int:
        names = list(map(str, self.classes))
        check_choice("positive class", str(positive), names)
        return names.index(str(positive))

    def to_confirm(self, given: np.ndarray, scores: dict, shares: Any, positive: Any) -> dict:
        own, rates = shares(self.sizes), {}
        right = pd.Series((given.argmax(axis=2) == self.strata).mean(axis=0))
        for name, found in right.groupby(self.y.astype(str)).mean().items():
            is_rest = positive is not None and len(own) == 2 and name != str(positive)
            title = f"Specificity for {positive}" if is_rest else f"Sensitivity for {name}"
            rates[title] = ("sensitivity", found, own[name])
        rates = rates if len(rates) > 1 else {}
        return rates | {"AUC": ("auc", scores["auc"], own.min())}

    def labelled(self, data: Any) -> Any:
        return replace(data, y=self.y)

    def direction(self, positive: object) -> np.ndarray:
        if len(self.classes) > 2:
            raise GeneselError(
                f"A signature tells two classes apart, not {listing(self.classes)}. Keep or merge "
                f"them, as in {option('classes', ['A', 'B+C'])}."
            )
        if positive is None:
            raise GeneselError(
                f"Weights need a direction. Say which of {in_words(self.classes)} scores higher, "
                f"as the Signature's {option('positive')}."
            )
        return np.eye(2)[self.code_of(positive)] - 0.5

    def linear(self, predictions: np.ndarray) -> np.ndarray:
        return special.logit(np.clip(predictions, 1e-6, 1 - 1e-6))

    def linear_names(self, positive: object = None) -> dict[int, str]:
        codes = np.unique(self.strata)[len(self.classes) == 2 :]
        shown = codes if positive is None else [self.code_of(positive)]
        return {code: f"Log odds of {self.classes[code]}" for code in shown}

    def regress(self, X: np.ndarray, blocks: np.ndarray, column: int) -> np.ndarray:
        """Logistic, of one class against the rest. A class that X parts fully has no slopes.

        An intercept for each pair would double the slopes. So small blocks share one, and the
        log odds of the class in the block is a term.
        """
        from sklearn.linear_model import LogisticRegression  # slow, and reading does not need it

        member, merged = self.strata == column, small_ones_merged(blocks)
        terms = np.c_[X, np.eye(merged.max() + 1)[merged]]
        if merged.max() < blocks.max():
            terms = np.c_[terms, self.linear(block_means(1.0 * member, blocks)[blocks])]
        own, others = X[member, 0], X[~member, 0]
        if not np.ptp(1 * member) or own.min() >= others.max() or own.max() <= others.min():
            return np.full((2, X.shape[1]), np.nan)
        model = LogisticRegression(C=1e6, fit_intercept=False, solver="newton-cholesky")
        weights = model.fit(terms, member).predict_proba(terms).prod(axis=1)
        covariance = np.linalg.inv((terms.T * weights) @ terms + 1e-9 * np.eye(terms.shape[1]))
        return np.array([model.coef_[0], covariance.diagonal()])[:, : X.shape[1]]

    def expected(
        self, predictions: np.ndarray, positive: object, shares: Any, horizon: float | None
    ) -> Expected | None:
        """Samples are weighted to the shares, and so that knowing their batch earns nothing."""
        if positive is None or not self.sizes.iloc[self.code_of(positive)]:
            return None
        code, own = self.code_of(positive), shares(self.sizes).to_numpy()
        fair = (self.natural_weights @ self.targets)[self.sizes > 0].all()
        weights = self.natural_weights if fair else np.ones(len(self.y))
        weights = weights * own[self.strata] / (weights @ self.targets)[self.strata]
        weights /= weights.sum()
        risks = predictions[..., code] * own[code] / np.maximum(predictions @ own, 1e-300)
        return Expected(f"risk of {positive}", risks, self.strata == code, weights, weights)

    def changes(self, effects: np.ndarray, spreads: np.ndarray, in_folds: bool) -> pd.DataFrame:
        """A gene's `class` is the higher of two, or else the furthest from the others' mean."""
        gaps = (effects - effects.mean(axis=0)) * len(effects) / (len(effects) - 1)
        standing = (gaps if len(effects) == 2 else np.abs(gaps)).argmax(axis=0)
        change = np.take_along_axis(gaps, standing[None], axis=0)[0]
        table = pd.DataFrame({"class": self.classes[standing].astype(object), "log_change": change})
        table.insert(1, "direction", np.where(change > 0, "higher", "lower"))
        roles = table["direction"] + " in " + table["class"].astype(str)
        amounts = [
            f"{2**gap:,.1f}× " if in_folds else f"{gap:.2f} log units " for gap in abs(change)
        ]
        return table.assign(fold_change=np.exp2(change), role=roles, change=amounts + roles)

    @staticmethod
    def either(for_classes: Any, for_a_score: Any) -> Any:
        return for_classes

    @staticmethod
    def unfit_model(model: Any) -> str:
        return "a classifier" * (model.__sklearn_tags__().estimator_type == "regressor")

    def table(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        calls = {"label": self.y, "predicted": self.classes[predictions.argmax(axis=1)]}
        return calls | {f"p_{name}": p for name, p in zip(self.classes, predictions.T, strict=True)}

    @cached_property
    def natural_weights(self) -> np.ndarray:
        """`weights`, with each class back at its share of the study."""
        totals = np.bincount(self.strata, self.weights)
        shares = np.bincount(self.strata) / np.where(totals > 0, totals, np.inf)
        weights = self.weights * shares[self.strata]
        return weights / weights.sum()

    def metrics(self, predictions: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        """The `METRICS` of some rows. AUC is the mean of each class against the rest."""
        truth, given, weights = self.strata[rows], predictions[rows], self.weights[rows]
        if not weights.any():
            return np.full(len(METRICS), np.nan)
        table = np.zeros((len(self.classes),) * 2)
        np.add.at(table, (truth, given.argmax(axis=1)), self.natural_weights[rows])
        table /= table.sum()
        sizes, calls, accuracy = table.sum(axis=1), table.sum(axis=0), table.trace()
        spread = np.sqrt(max(1 - calls @ calls, 0) * max(1 - sizes @ sizes, 0))
        mcc = (accuracy - sizes @ calls) / spread if spread > 1e-7 else 0.0
        balanced = np.average(given.argmax(axis=1) == truth, weights=weights)
        auc = _auc(truth, given, self._compared[rows], weights)
        return np.clip(np.round([balanced, accuracy, auc, mcc], 12), -1, 1)

    def estimates(self, predictions: np.ndarray, resampling: Resampling) -> dict[str, float]:
        """Each metric is pooled within a repeat, and averaged over repeats."""
        pooled = np.mean([self.metrics(given) for given in predictions], axis=0)
        repeats, folds = zip(predictions, resampling.folds, strict=True), range(resampling.n_folds)
        by_fold = np.array([self.metrics(given, row == k) for given, row in repeats for k in folds])
        balanced, plain = map(resampling.effective_patients, (self.weights, self.natural_weights))
        # At chance, an AUC varies 4/3 as much as a balanced accuracy does.
        trials = (balanced, plain, 0.75 * balanced, balanced)
        guesses = (self.chance, np.bincount(self.strata).max() / len(self.y), 0.5, 0.5)
        result: dict[str, float] = {}
        for index, name in enumerate(METRICS):
            span = 2 if name == "mcc" else 1  # MCC runs from −1, and is mapped to a share
            share = min(1.0, (pooled[index] + span - 1) / span)
            margin = resampling.fold_margin(by_fold[:, index]) / span
            ends = resampling.share_interval(share, trials[index], margin, guesses[index])
            result |= self._with_ends(name, pooled[index], *(span * end - span + 1 for end in ends))
        return result


def with_calls(given: np.ndarray, calls: np.ndarray) -> np.ndarray:
    """Probabilities in which each call is lifted just ahead, which keeps the samples' order."""
    own = np.eye(given.shape[1])[calls]
    behind = given.max(axis=1) - (given * own).sum(axis=1)
    lift = ((behind + 1e-6 * (2 - behind)) * (given.argmax(axis=1) != calls))[:, np.newaxis]
    return (given + lift * own) / (1 + lift)


def _auc(truth: np.ndarray, given: np.ndarray, blocks: np.ndarray, weights: np.ndarray) -> float:
    """From pairs of samples that share a block; NaN if there is no pair of two classes."""
    ranks = pd.DataFrame(given).groupby(blocks).rank().to_numpy()[np.arange(len(truth)), truth]
    sizes, wins = np.zeros((2, blocks.max() + 1, given.shape[1]))
    np.add.at(sizes, (blocks, truth), 1)
    np.add.at(wins, (blocks, truth), ranks)
    pairs = sizes * (sizes.sum(axis=1, keepdims=True) - sizes)
    areas = (wins - sizes * (sizes + 1) / 2) / np.maximum(pairs, 1)
    counted = (pairs > 0) / np.maximum((pairs > 0).sum(axis=1, keepdims=True), 1)
    counted *= np.bincount(blocks, weights)[:, np.newaxis]
    return float(np.vdot(areas, counted) / counted.sum()) if counted.any() else np.nan
