"""A published signature, as published: only its cut-off, and the scale about it, are fitted."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..cohorts.patients import with_patients
from ..dataset import Dataset
from ..engine.settings import Settings
from ..engine.training import Fitted, Method, Training
from ..errors import GeneselError, listing, option
from ..outcomes.blocks import centred_within, effects_within
from ..panel import Panel
from ..panel.assay import Assay, measured
from ..panel.links import LINKS
from ..panel.links.base import target_spread
from ..panel.method import Equation
from ..panel.model import LinearModel
from ..panel.prevalence import plain_shares
from .gene_lists import GeneList, called, find_genes

_ROUNDING = 1e-3  # of the weights' total size: papers give a third as 0.3333
_FLATTEST = 0.01  # the least spread of the scores, so that useless ones still rank
_DESCRIPTION = "a published signature was used as it stands, and only its cut-off was fitted"


class Signature:
    """Genes with fixed weights, or a rule, to give to `evaluate` and `validate` as a method.

    Parameters
    ----------
    weights : mapping, Series or function
        By id or symbol, each gene's weight on its log2 value. Or a function from one sample's
        log2 values, as a Series by gene, to its score.
    positive : optional
        The class that scores higher. Otherwise a higher score means a higher number, or a worse
        outcome.
    genes : list of str
        Those that a function reads.

    Examples
    --------
    >>> import genesel
    >>> pair = Signature(lambda g: g["CST3"] > g["TOP2B"], "AML", genes=["CST3", "TOP2B"])
    >>> methods = {"pair": pair, "sum": Signature({"CST3": 1, "TOP2B": -1}, positive="AML")}
    >>> result = genesel.evaluate(genesel.load("golub-bundled"), methods, repeats=1, n_jobs=1)
    >>> result.freeze("sum").genes
    ['M27891_at', 'M27504_s_at']
    """

    covariates = ()  # that it needs, as a Panel has them

    def __init__(self, weights: Any, positive: object = None, genes: Iterable[str] = ()) -> None:
        self.rule, self.positive = weights if callable(weights) else None, positive
        given = dict.fromkeys(genes, 1) if self.rule else weights
        if not hasattr(given, "keys") or isinstance(given, pd.DataFrame) or not len(given):
            raise GeneselError(
                "A Signature takes weights by gene, as in {'GBP5': 1, 'KLF2': -1}, or a function "
                "together with its `genes`."
            )
        numbers = pd.to_numeric(pd.Series(given).rename(str), errors="coerce").astype(float)
        if len(bad := numbers.index[~np.isfinite(numbers) | numbers.index.duplicated()]):
            raise GeneselError(f"Each gene takes one number as its weight: see {listing(bad)}.")
        if not numbers.any():
            raise GeneselError("Every weight of the signature is zero.")
        self.weights = numbers[numbers != 0]

    def method(self, name: str, data: Dataset) -> Method:
        """The signature on the columns of a Dataset."""
        found = find_genes(name, self.weights, data, every=bool(self.rule))
        data.outcome.direction(self.positive)  # a wrong class is refused before any fold
        freeze = None if self.rule else partial(_frozen, positive=self.positive)
        return Method(
            str(name), Published(found.probes, found.notes, self), _DESCRIPTION, "", freeze
        )

    def calibrate(self, data: Dataset, prevalence: Any = None, **cut_off: Any) -> Panel:
        """A Panel with these weights, and its cut-off set on samples whose outcome is known.

        The options are `Panel.fit`'s `sensitivity` or `specificity`.
        """
        if plain_shares(prevalence):
            raise GeneselError(
                "A signature's first cut-off takes samples whose outcome is known. The panel that "
                "this gives can then be calibrated without them."
            )
        training = Training(with_patients(data)[0], Settings.of(data, directions=False))
        method: Any = self.method("panel", data)
        if not method.freeze:
            raise GeneselError("A function has no equation for a laboratory. Only weights have.")
        equation = method.fit(training).equation
        made = {"cautions": [*data.cautions, *method.fit.notes]}
        return method.freeze(equation, data.fingerprint, training, method.fit, made, **cut_off)

    def __repr__(self) -> str:
        higher = "" if self.positive is None else f", higher in {self.positive}"
        return f"Signature of {listing(self.weights.index, 20)}{higher}"


def wrong_way(name: str, where: str, outcome: Any) -> str:
    """What to say of a signature whose score runs against the outcome."""
    meaning = f"the {option('positive')} class" if outcome.makes_calls else outcome.rising
    return (
        f"In {where}, the score of {called(name)} runs the wrong way. Check the sign of its "
        f"weights: a higher score must mean {meaning}. If it does, check the outcomes and scale."
    )


def _frozen(
    equation: Any, fingerprint: str, training: Training, fit: Any, *more: Any, **options: Any
) -> Panel:
    """`Panel.of`, unless no cut-off can serve."""
    data, outcome = training.data, training.outcome
    if np.vdot(centred_within(fit(training).rank(data), training.blocks), outcome.targets) < 0:
        raise GeneselError(f"No cut-off can be set. {wrong_way('panel', data.name, outcome)}")
    return Panel.of(equation, fingerprint, training, fit, *more, **options)


@dataclass(frozen=True, eq=False)
class Published(GeneList):
    """A Signature whose genes have been found. Of a gene's probes, the brightest stands for it."""

    signature: Signature

    @property
    def weights(self) -> pd.Series:
        return self.signature.weights[list(self.probes)]

    def __call__(self, training: Training) -> Fitted:
        def brightness(columns: Any) -> np.ndarray:
            raw = training.data.X.to_numpy()[:, columns]
            return training.preprocessor.conversion(columns).apply(raw).mean(axis=0)

        columns = np.array([own[brightness(own).argmax()] for own in self.probes.values()])
        way, usual, rule = self._normalised_by(training), brightness(columns), self.signature.rule
        assay, read = Assay.of(training, columns, way, usual), measured(training, columns, way)
        direction = training.outcome.direction(self.signature.positive)
        slopes = np.outer(direction, 1.0 if rule else self.weights)

        def terms(data: Dataset) -> np.ndarray:
            logs = assay.wells(data.X.to_numpy()[:, read], assay.scale)[:, : len(columns)]
            logs = np.where(np.isnan(logs), usual, logs)
            rows = (pd.Series(row, list(self.probes)) for row in logs)
            return np.array([[rule(row)] for row in rows], float) if rule else logs

        model = _scaled(training, terms(training.data), slopes, way == "panel")
        equation = Equation(columns, read, assay, model, None)
        predict = (lambda data: model.predict(terms(data))) if rule else equation.predict
        return Fitted(columns, predict, equation=equation, rank=lambda data: terms(data) @ slopes.T)

    def _normalised_by(self, training: Training) -> str:
        """Weights that sum to zero need no level. Nor do logs and TPM, which come with one."""
        settings, steps, weights = training.settings, training.preprocessor, self.weights
        if not (settings.reference_genes or settings.normalise):
            if abs(weights.sum()) < _ROUNDING * weights.abs().sum():
                return "panel"
            if steps.scale_ in ("log", "ratio", "tpm"):
                return "nothing"
        return {"": "nothing", "profile": "profile"}.get(steps.normalised_by_, "references")


def _scaled(
    training: Training, terms: np.ndarray, slopes: np.ndarray, zero_sum: bool
) -> LinearModel:
    """The model whose weights are these slopes times one positive factor, so no rank changes."""
    outcome = replace(training.outcome, blocks=training.blocks)
    link, none = LINKS[outcome.kind], np.empty((len(terms), 0))
    targets = outcome.targets / target_spread(outcome)
    effects = effects_within(targets, terms, outcome.blocks)
    left = centred_within(terms - targets @ effects, outcome.blocks)
    left -= zero_sum * left.mean(axis=1, keepdims=True)
    covariance = left.T @ left / len(left) + _ROUNDING * np.eye(left.shape[1])
    # The level lies midway between the classes, or at the mean outcome.
    middle = targets.mean(axis=0) * (targets.shape[1] == 1)
    model = LinearModel.unweighted(
        levels=np.mean(terms - (targets - middle) @ effects, axis=0),
        spreads=np.sqrt(covariance.diagonal()),
        effects=effects,
        covariance=covariance,
        covariate_means=np.empty(0),
        adjustment=effects[:0],
        zero_sum=zero_sum,
        fixed=True,
    )
    scores = model.weighted(slopes).scores(terms)
    factor, _, found = link.weigh(outcome, scores, none)
    model = model.weighted(max(factor, _FLATTEST / (scores.std() or 1)) * slopes)
    fitted, constant = link.fit(outcome, model.scores(terms), training.data.patients, **found)
    return replace(model, link=fitted.named(outcome), centre=model.centre + constant)
