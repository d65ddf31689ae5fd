"""From scores to the probabilities of classes, and to a call."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit, logsumexp, softmax

from ...dataset import Dataset
from ...errors import GeneselError, in_words, listing, option
from ...outcomes import Classes, Outcome
from ...outcomes.blocks import centred_within, codes_of
from ...outcomes.classes import with_calls
from ...scoring.logistic import Logistic
from ..prevalence import at_shares, class_shares
from ..threshold import Threshold
from .base import EFFECT_DOUBT, Link, positive_mean

MOVED_CALLS = 0.2  # the share of calls that a calibration must change to show a moved cut-off
_SUREST = 30.0  # log odds past which a probability no longer tells scores apart
# The values tried for a class link: multiples of the slope that normal scores would have, and
# shares of the samples that no score explains.
_SLOPES, _STRAYS = np.geomspace(0.25, 2, 10), np.geomspace(0.001, 0.3, 12)


@dataclass(frozen=True, eq=False)
class ClassLink(Link):
    """p = (1 − strays) softmax(scores) + strays / classes, where all classes are equally common.

    `strays` is the share of samples that no score explains, as when a label is wrong. It keeps the
    surest calls from being surer than the study can show. `sizes` are those of the classes in
    training, and a `threshold` moves the call from the likeliest class.
    """

    kind, noun, fields, bridge = "classes", "classes", ("y",), 3

    classes: tuple[Any, ...]
    sizes: tuple[int, ...]
    strays: float
    threshold: Threshold | None = None
    positive: str | None = None  # the class to detect, if one was named

    @staticmethod
    def usual_size(outcome: Any) -> int:
        """Sixteen genes travel better than ten, and thirty no better than sixteen."""
        return max(16, 3 * len(outcome.classes))

    @classmethod
    def expected(cls, outcome: Any, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        factor = cls.weigh(outcome, held_out, held_out[:, :0])[0]
        return softmax(factor * held_out, axis=1), outcome.weights

    @classmethod
    def weigh(
        cls, outcome: Any, held_out: np.ndarray, covariates: np.ndarray
    ) -> tuple[float, np.ndarray, dict[str, float]]:
        """The factor and the strays are posterior means, which for the strays is Laplace's rule."""
        codes, weights, targets = outcome.strata, outcome.weights, outcome.targets
        others = np.zeros((targets.shape[1], covariates.shape[1]))
        if others.size:
            within = centred_within(covariates, outcome.blocks)
            others = Logistic().fit(within, codes).coefficients_[:, :-1]
        n = 1 / (weights @ weights)
        scores = held_out - held_out.mean(axis=1, keepdims=True)
        means = (targets * weights[:, None]).T @ scores / (weights @ targets + 1e-300)[:, None]
        variance = weights @ np.sum((scores - means[codes]) ** 2, axis=1) + 1e-12
        gap = np.trace(means - means.mean(axis=0))
        factors = _SLOPES * positive_mean(gap, np.sqrt(variance * len(means) / n)) / variance

        given = softmax(factors[:, None, None] * scores + covariates @ others.T, axis=2)
        own = given[:, np.arange(len(codes)), codes, None] * (1 - _STRAYS) + _STRAYS / len(means)
        posterior = softmax(n * weights @ np.log(own) + np.log(_STRAYS))
        factor, strays = posterior.sum(axis=1) @ factors, posterior.sum(axis=0) @ _STRAYS
        return float(factor), others, {"strays": float(strays)}

    @classmethod
    def fit(
        cls, outcome: Any, scores: np.ndarray, patients: np.ndarray, **found: float
    ) -> tuple[Self, float]:
        sizes = tuple(outcome.targets.sum(axis=0, dtype=int).tolist())
        return cls(tuple(outcome.classes.tolist()), sizes, found["strays"]), 0.0

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        threshold = stored["threshold"] and Threshold(**stored["threshold"])
        known = tuple(stored["classes"]), tuple(stored["sizes"]), stored["strays"], threshold
        return cls(*known, threshold.positive if threshold else stored.get("positive"))

    def named(self, outcome: Any) -> Self:
        return replace(self, classes=tuple(outcome.classes.tolist()))

    @property
    def task(self) -> str:
        return in_words(self.classes)

    @property
    def rising(self) -> str:
        places = self.contrasts.to_numpy().argmax(axis=1)
        return self.names[places[0]] if len(places) == 1 else "the sample's likeliest class"

    @property
    def names(self) -> list[str]:
        return list(map(str, self.classes))

    def outcomes(self, data: Dataset) -> np.ndarray:
        """Each label's place among `classes`, whatever its case; −1 for any other."""
        self._check_known(data)
        places = {name.casefold(): place for place, name in enumerate(self.names)}
        places |= {name: place for place, name in enumerate(self.names)}
        labels = pd.Series(data.y).astype(str)
        codes = np.array([places.get(name, places.get(name.casefold(), -1)) for name in labels])
        if codes.max() < 0:
            raise GeneselError(
                f"The classes of {data.name}, {listing(labels.unique())}, are not the panel's, "
                f"{listing(self.classes)}. Rename them: {option('classes', ['Panel=Cohort'])}."
            )
        return codes

    def outcome_of(self, data: Dataset) -> Outcome:
        """With all of the panel's classes, even if some are absent."""
        classes = np.array(self.classes, dtype=object)
        return Classes(classes[self.outcomes(data)], data.blocks, classes)

    def check_bridge(self, data: Dataset) -> None:
        if len(others := pd.Series(data.y)[self.outcomes(data) < 0].unique()):
            raise GeneselError(
                f"The panel has no class {listing(others)}. Keep only samples of "
                f"{listing(self.classes)}, with {option('classes')}."
            )

    @staticmethod
    def groups(y: np.ndarray) -> np.ndarray:
        return y

    def scored(self, data: Dataset, called: np.ndarray) -> np.ndarray:
        """A refused sample counts, as a wrong call. An unknown class may be a misspelt one."""
        y = self.outcomes(data)
        absent = [name for code, name in enumerate(self.names) if code not in y]
        if absent and len(unknown := pd.Series(data.y)[y < 0].unique()):
            rename = option("classes", [f"{absent[0]}={unknown[0]}"])
            raise GeneselError(
                f"{data.name} has no {listing(absent)}, but has {listing(unknown)}, which the "
                f"panel never saw. List the classes to keep, renaming any as in {rename}."
            )
        return y >= 0

    def targets(self, y: np.ndarray) -> np.ndarray:
        return np.eye(len(self.classes))[y]

    def population(self, prevalence: Any) -> tuple[np.ndarray, np.ndarray]:
        if not prevalence:
            example = option("prevalence", f"{self.names[-1]}=0.4")
            raise GeneselError(
                f"Calibration takes the samples' classes, named by {option('label')}, or else a "
                f"rough idea of each class's share among them, such as {example}."
            )
        shares = self.shares(prevalence).to_numpy()
        return shares, np.diag(shares) - np.outer(shares, shares)

    def assumed(self, prevalence: Any) -> str:
        shares = zip(self.names, self.population(prevalence)[0], strict=True)
        return in_words(f"{name} {100 * share:.3g}%" for name, share in shares)

    def calibrated(
        self, model: Any, scores: np.ndarray, y: Any, prevalence: Any
    ) -> tuple[Self, float]:
        """A threshold is placed afresh, on the positive class's lead over the others."""
        if not (threshold := self.threshold):
            return self, 0.0
        positive, count = threshold.column(self.classes), len(self.classes)
        weights = (count * np.eye(count)[positive] - 1) / (count - 1) @ model.slopes
        own = (np.arange(count) == positive) == (threshold.sign > 0)
        means = threshold.sign * _lead(model.typical(np.eye(count)), positive)
        # How far the mean of the class to catch is worked out from training, and not seen here.
        if y is None:
            unseen, gaps, freedom = self.population(prevalence)[0][~own].sum(), np.empty(0), 0
            samples = len(scores)
        else:
            samples, gaps = (
                model.taught[0, 1:][own].sum(),
                centred_within(_lead(scores, positive), codes_of(y)),
            )
            unseen, freedom = 1 / (1 + samples), len(y) - len(set(y))
        doubt = unseen * np.ptp(means) * EFFECT_DOUBT
        expected = weights @ model.covariance @ weights
        again = y is not None and model.taught[0, 0] > len(y)
        threshold = threshold.with_spread(expected, float(gaps @ gaps), freedom, again)
        error = 1 / (samples or len(scores)) + doubt**2 / threshold.variance
        lost = self.strays * np.mean(~own) / 2  # the scores' spread holds the other half
        threshold = replace(threshold, samples=float(1 / error), lost=float(lost))
        score = threshold.sign * (means[own].min() - threshold.margin)
        cutoff = (1 - self.strays) * expit(np.clip(score, -_SUREST, _SUREST)) + self.strays / count
        return replace(self, threshold=replace(threshold, cutoff=float(cutoff))), 0.0

    def moved_cut_off(self, model: Any, scores: np.ndarray, prevalence: Any) -> str:
        """Whether calibration without labels would change many of the likeliest classes.

        Unless a `prevalence` is given, it must both at the study's shares and at equal ones.
        """
        shares, calls = self.shares(prevalence).to_numpy(), scores.argmax(axis=1)
        mixes = np.array([shares, shares if prevalence else np.full(len(shares), 1 / len(shares))])
        centred = scores - scores.mean(axis=0) + model.typical(mixes, elsewhere=True)[:, None]
        if np.mean(calls != centred.argmax(axis=2), axis=1).min() <= MOVED_CALLS:
            return ""
        counts = zip(self.names, np.bincount(calls, minlength=len(shares)), strict=True)
        return in_words(f"{count:,} {name}" for name, count in counts)

    def predict(self, scores: np.ndarray, sureness: Any = 1.0) -> np.ndarray:
        shares = softmax(scores * sureness, axis=1)
        return (1 - self.strays) * shares + self.strays / len(self.classes)

    def held_out(self, predictions: np.ndarray, calls: np.ndarray, outcome: Any) -> np.ndarray:
        """A refusal favours no class, and counts as a wrong call."""
        count = len(self.classes)
        given = np.where(calls[:, None] < 0, 1 / count, predictions)
        return with_calls(given, np.where(calls < 0, (outcome.strata + 1) % count, calls))

    def calls(self, predictions: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return predictions.argmax(axis=1)
        return pd.Index(self.names).get_indexer(self.threshold.calls(predictions, self.names))

    @property
    def contrasts(self) -> pd.DataFrame:
        """Two classes need only one: the positive class's less the other's, or the second's."""
        scores = np.eye(len(self.classes))
        if len(scores) > 2:
            return pd.DataFrame(scores, [f"score {name}" for name in self.names])
        positive = 1 if self.positive is None else self.names.index(self.positive)
        return pd.DataFrame([scores[positive] - scores[positive - 1]], ["score"])

    def shares(self, prevalence: Any) -> pd.Series:
        """Each class's share where the panel is used; by default, in the study."""
        return class_shares(pd.Series(self.sizes, self.names), prevalence, self.positive)

    def table(
        self, scores: np.ndarray, predictions: np.ndarray, calls: Any, prevalence: Any = None
    ) -> pd.DataFrame:
        shares = self.shares(prevalence)
        columns = [f"{prefix}_{name}" for prefix in ("p", "at_prevalence") for name in self.names]
        given = np.hstack([predictions, at_shares(predictions, shares)])
        table = pd.DataFrame(given, columns=columns).join(scores @ self.contrasts.T)
        rules = [self.threshold.describe(calls is not None)] if self.threshold else []
        calls = predictions.argmax(axis=1) if calls is None else calls
        table.insert(0, "predicted", [self.classes[code] for code in calls])
        listed = self.assumed(shares.to_dict())
        source = "" if prevalence else ", as in the study"
        assumed = f"p_ assumes equal classes; at_prevalence_ assumes {listed}{source}."
        table = table.assign(note=assumed)
        table.attrs["notes"] = [*rules, assumed]
        return table

    def score_at(self, prediction: float) -> float:
        """The lead over the other classes that gives a class this probability."""
        least = self.strays / len(self.classes)
        return float(logit(np.clip((prediction - least) / (1 - self.strays), 0, 1)))

    def describe(self, at_home: bool = True) -> list[str]:
        threshold, rule = self.threshold if at_home else None, "the class with the highest score."
        share = "a class's probability is {:.4f} + {:.4f} × exp(its score) / the sum of exp(score)"
        other, *_, positive = (self.names[place] for place in self.contrasts.iloc[0].argsort())
        if len(self.classes) == 2:
            cutoff = self.score_at(threshold.cutoff) if threshold else 0
            rule = f"{positive} if the score is above {cutoff:.4g}, and {other} otherwise."
            share = "the probability of {2} is {0:.4f} + {1:.4f} / (1 + exp(−score))"
        elif threshold:
            rule = f"{threshold.positive} by the cut-off below, and otherwise the highest other."
        share = share.format(self.strays / len(self.classes), 1 - self.strays, positive)
        steps = [
            f"Call {rule}",
            f"Where the classes are equally common, {share}. The first term allows for "
            "samples that no score explains, as when a label is wrong.",
            *([threshold.describe()] if threshold else []),
        ]
        return steps if at_home else [f"The likeliest class is {rule}"]

    def formulas(self, scores: list[str], names: list[str]) -> dict[str, str]:
        if len(scores) == 1:
            scores = [scores[0] if sign > 0 else "0" for sign in self.contrasts.iloc[0]]
        total, least = "+".join(f"EXP({score})" for score in scores), self.strays / len(names)
        chances = [f"{least}+{1 - self.strays}*EXP({score})/({total})" for score in scores]
        rivals, call = dict(zip(names, scores, strict=True)), "{}"
        if self.threshold:
            place = self.threshold.column(self.classes)
            call = f"IF({chances[place]}>={self.threshold.cutoff},{names[place]},{{}})"
            del rivals[names[place]]
        best, likeliest = f"MAX({','.join(rivals.values())})", '""'
        for name, score in reversed(rivals.items()):
            likeliest = f"IF({score}={best},{name},{likeliest})"
        by_class = zip(self.names, chances, strict=True)
        return {"predicted": call.format(likeliest)} | {f"p_{name}": p for name, p in by_class}


def _lead(scores: np.ndarray, column: int) -> np.ndarray:
    """The log odds of one class against all the others."""
    return scores[:, column] - logsumexp(np.delete(scores, column, axis=1), axis=1)
