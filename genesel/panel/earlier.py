"""Panels that releases 0.1 and 0.2 saved: versions 1 and 2 of panel.json.

They predict by their own arithmetic, so that their figures never change. For the sheet and for
calibration, each also gets the LinearModel that is nearest to it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from ..cohorts.covariates import Encoder
from ..preprocessing.recipe import Recipe
from .assay import Assay
from .envelope import Envelope
from .file import with_arrays
from .links import ClassLink, Link, SurvivalLink, ValueLink
from .matching import Gene
from .model import LinearModel, precision
from .ranges import FAINT, REACH_OF_ALL, Ranges
from .scales import Reading

LAST_VERSION = 2
_FAR = np.array([-10, 10])  # standard deviations, where a file gives a number no limits
_FOREIGN_ODDS = 0.5  # natural log
_SHIFT = 1.25  # of a gene between laboratories, in log2


@dataclass(frozen=True, eq=False)
class Earlier:
    """The `content` of such a file, and the model that it holds."""

    content: dict[str, Any]
    model: "_Classes | _Clouds | _Score"

    def predict(self, reading: Reading, logs: np.ndarray, covariates: Any, declared: bool) -> Any:
        """Each sample is judged on the genes that it has a value for, and on its own platform."""
        own = reading.logs.copy()
        own[:, logs.shape[1] :] = np.nan
        seems_foreign = reading.assay.envelope.shifted(own) > _FOREIGN_ODDS
        terms = np.column_stack([logs] if covariates is None else [logs, covariates])
        foreign = seems_foreign & (not isinstance(self.model, _Clouds)) | declared
        return np.array(list(map(self.model.predict, terms, foreign)))


def parts(content: dict[str, Any]) -> dict[str, Any]:
    """The fields of a Panel that these versions hold in a way of their own."""
    kinds = {"classes": _Classes, "discriminant": _Clouds, "survival": _Score, "value": _Score}
    first = content["format_version"] == 1
    stored = with_arrays(content["discriminant" if first else "model"])
    model = kinds["discriminant" if first else content["kind"]](**stored)
    linear = model.linear()
    ranges = _ranges(content, linear)
    assay = (
        _first_assay(content, linear, ranges)
        if first
        else Assay.from_json(content["assay"] | {"ranges": vars(ranges)})
    )
    if isinstance(model, _Classes) and assay.pooled:
        linear = model.linear(elsewhere=True)
    if classes := content["classes"]:
        sizes = [content["provenance"]["samples"][str(name)] for name in classes]
        link = dict(classes=classes, sizes=sizes, strays=0.0, threshold=content.get("threshold"))
        linear = replace(linear, link=ClassLink.from_json(link))
    if encoder := content.get("encoder"):
        plain = [t for t in encoder["terms"] if t["level"] is None and t["knot"] is None]
        limits = {t["covariate"]: t["mean"] + 2 * _FAR * t["spread"] for t in plain}
        encoder = Encoder.from_json(encoder | {"limits": limits})
    genes = zip(content["markers"], linear.effects.T, strict=True)
    markers = tuple(Gene(**gene, role=_role(content, effects)) for gene, effects in genes)
    own = {"model": linear, "assay": assay, "markers": markers, "encoder": encoder}
    return own | {"earlier": Earlier(content, model)}


def _role(content: dict[str, Any], effects: np.ndarray) -> str:
    """These files do not say which genes are markers, so each is described by its change."""
    if content["classes"]:
        return f"{np.ptp(effects):.2f} log2 higher in {content['classes'][effects.argmax()]}"
    return f"{effects[0]:+.2f} log2 for each standard deviation of the outcome"


def _ranges(content: dict[str, Any], model: LinearModel) -> Ranges:
    """These files have none, so they are worked out from the model, and only show gross faults."""
    n_references = len(content["references"])
    references = content.get("assay", content)["recipe"]["levels"][:n_references]
    reach = REACH_OF_ALL * (np.abs(model.effects).max(axis=0) + model.spreads)
    usual, reach = np.r_[model.levels, references], np.pad(reach, (0, n_references), "median")
    always_on = np.r_[model.levels + model.effects.min(axis=0) > FAINT, np.ones(n_references)]
    return Ranges(usual - reach, usual + reach, always_on, -REACH_OF_ALL)


def _first_assay(content: dict[str, Any], model: LinearModel, ranges: Ranges) -> Assay:
    """Its envelope is rebuilt from the classes' means and from the levels of the other genes."""
    recipe = Recipe(**with_arrays(content["recipe"]))
    references = recipe.levels[: len(content["references"])]
    levels = np.r_[model.levels, references, content["envelope"]["levels"]]
    others = len(levels) - len(model.levels)
    factors = np.pad(model.effects, [(0, 0), (0, others)]) / np.sqrt(len(model.effects))
    variances = np.r_[model.spreads**2, np.full(others, np.median(model.spreads) ** 2 / 2)]
    envelope = Envelope(levels, np.vstack([np.full(len(levels), 0.7), factors]), variances)
    way = "references" if len(references) else "profile" if len(recipe.levels) else "nothing"
    has_levels = recipe.scale != "log" or abs(np.median(levels)) > 2 or levels.std() > 2
    never = np.zeros(len(model.levels), dtype=bool)
    return Assay(recipe.scale, bool(has_levels), way, recipe, never, model.levels, envelope, ranges)


def _linear(
    weights: np.ndarray, intercepts: Any, usual: np.ndarray, link: Link, **known: Any
) -> LinearModel:
    """The model with this equation. `usual` is the means of the genes, then of any covariates."""
    size = len(known["covariance"])
    model = LinearModel.unweighted(
        levels=usual[:size],
        spreads=np.sqrt(np.diagonal(known["covariance"])),
        covariate_means=usual[size:],
        adjustment=np.zeros((len(usual) - size, size)),
        **known,
    ).weighted(weights[:, :size], covariate_slopes=weights[:, size:], link=link)
    return replace(model, centre=intercepts - model.intercepts)


@dataclass(frozen=True, eq=False)
class _Classes:
    """Version 2: a linear discriminant, solved for each sample's known genes and its platform."""

    means: np.ndarray
    covariance: np.ndarray
    shifts: np.ndarray
    caution: float
    sway: float
    trust: float
    zero_sum: bool

    def _shifted(self, share: float) -> np.ndarray:
        return self.covariance + share * np.pad(
            self.shifts, (0, len(self.means.T) - len(self.shifts))
        )

    def _inverse(self, share: float, between: Any = 0.0) -> np.ndarray:
        return precision(self._shifted(share) + between, self.zero_sum, len(self.shifts))

    def _equation(self, elsewhere: bool) -> tuple[np.ndarray, np.ndarray]:
        effects = self.means - (centre := self.means.mean(axis=0))
        weights = effects @ self._inverse(1 if elsewhere else self.caution)
        spread = np.vdot(weights @ self._shifted(elsewhere), weights)
        spread += elsewhere * 4 * self.sway**2 * np.sum((weights @ effects.T) ** 2) / len(effects)
        weights *= self.trust * np.vdot(weights, effects) / max(spread, 1e-12)
        return weights, -weights @ centre - (weights * effects).sum(axis=1) / 2

    def linear(self, elsewhere: bool = False) -> LinearModel:
        genes, usual = slice(len(self.shifts)), self.means.mean(axis=0)
        effects, covariance = (self.means - usual)[:, genes], self.covariance[genes, genes]
        known = {"effects": effects, "covariance": covariance, "zero_sum": self.zero_sum}
        return _linear(*self._equation(elsewhere), usual, Link(), **known)

    def predict(self, terms: np.ndarray, elsewhere: bool) -> np.ndarray:
        known = ~np.isnan(terms)
        genes, covariance = known[: len(self.shifts)], self.covariance[known][:, known]
        parts = {"means": self.means[:, known], "shifts": self.shifts[genes][:, genes]}
        model, terms = replace(self, covariance=covariance, **parts), terms[known]
        weights, intercepts = model._equation(elsewhere)
        if not elsewhere:
            return softmax(weights @ terms + intercepts)
        scores = weights @ model._tamed(terms.copy()) + intercepts
        gaps = terms - model.means[scores.argmax()]
        fit = (2 + len(terms) - self.zero_sum) / (2 + gaps @ model._inverse(1) @ gaps)
        return softmax(scores * min(fit, 2))

    def _tamed(self, terms: np.ndarray) -> np.ndarray:
        """With the two wildest genes drawn towards what the others imply."""
        inverse = self._inverse(1, np.cov(self.means, rowvar=False, bias=True))[: len(self.shifts)]
        for _ in range(2 if len(inverse) > 2 else 0):
            deviations = np.diagonal(inverse) ** -0.5
            surprises = inverse @ (terms - self.means.mean(axis=0)) * deviations
            surprise = surprises[worst := np.abs(surprises).argmax()]
            terms[worst] -= max(1 - 5 / (4 + surprise**2), 0) * surprise * deviations[worst]
        return terms


@dataclass(frozen=True, eq=False)
class _Clouds:
    """Version 1: a multivariate t for each class, with 8 degrees of freedom."""

    means: np.ndarray
    covariances: np.ndarray
    trust: np.ndarray

    @property
    def _straight(self) -> _Classes:
        covariance, shifts = self.covariances.mean(axis=0), _SHIFT**2 * np.eye(len(self.trust))
        return _Classes(self.means, covariance, shifts, 0.0, 0.25, self.trust[-1], False)

    def linear(self) -> LinearModel:
        return self._straight.linear()

    def predict(self, terms: np.ndarray, elsewhere: bool) -> np.ndarray:
        if elsewhere:
            return self._straight.predict(terms, elsewhere)
        known = ~np.isnan(terms)
        gaps, covariances = (terms - self.means)[:, known], self.covariances[:, known][..., known]
        distances = np.einsum("ki,kij,kj->k", gaps, np.linalg.inv(covariances), gaps)
        fits = np.linalg.slogdet(covariances)[1] + (8 + known.sum()) * np.log1p(distances / 8)
        return softmax(-fits / 2 * self.trust[-1])


@dataclass(frozen=True, eq=False)
class _Score:
    """Version 2: a number, or with `times` a risk. A blank gene is estimated from the others."""

    slopes: np.ndarray
    centre: float
    means: np.ndarray
    covariance: np.ndarray
    effects: np.ndarray
    unit: float
    zero_sum: bool
    times: Any = None
    hazards: Any = None
    cut_offs: Any = None
    horizon: Any = None

    def linear(self) -> LinearModel:
        link: Link = ValueLink(self.centre, self.unit, self.centre + _FAR * self.unit)
        if self.times is not None:
            link = SurvivalLink(self.times, self.hazards, self.cut_offs, self.horizon, self.unit)
        known = {"effects": self.effects, "covariance": self.covariance, "zero_sum": self.zero_sum}
        intercept = self.centre - self.slopes @ self.means
        return _linear(self.slopes[None], intercept, self.means, link, **known)

    def predict(self, terms: np.ndarray, elsewhere: bool) -> np.ndarray:
        gaps, weights = terms - self.means, self.slopes[: len(self.covariance)]
        known = np.flatnonzero(~np.isnan(gaps[: len(weights)]))
        own = self.covariance[np.ix_(known, known)]
        mapping = (self.covariance[:, known] - own[0]) @ precision(own, self.zero_sum)
        genes = weights @ (mapping + (known == known[0])) @ gaps[known]
        score = genes + self.slopes[len(weights) :] @ gaps[len(weights) :] + self.centre
        noise = elsewhere * _SHIFT**2 * weights @ weights
        doubt = noise / (noise + weights @ self.covariance @ weights + 1e-300)
        return np.array([score] if self.times is None else [score, score - genes * doubt])
