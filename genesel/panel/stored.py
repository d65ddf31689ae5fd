"""A panel's parts from the content of panel.json, of either version."""

from typing import Any

import numpy as np

from ..cohorts.covariates import Encoder
from ..preprocessing.recipe import Recipe
from ..selection.class_model import ClassModel
from ..selection.discriminant import Discriminant
from ..selection.score_model import SurvivalModel, ValueModel
from .assay import Assay
from .envelope import Envelope
from .matching import Gene
from .threshold import Threshold

_MODELS: dict[str, Any] = {
    model.kind: model for model in (ClassModel, SurvivalModel, ValueModel, Discriminant)
}


def parts(content: dict[str, Any]) -> dict[str, Any]:
    """The fields of a Panel."""
    roles = ("markers", "references", "landmarks")
    shared = {role: tuple(Gene(**gene) for gene in content[role]) for role in roles}
    shared |= {"classes": tuple(content["classes"]), "provenance": content["provenance"]}
    return shared | (_version_1 if content["format_version"] == 1 else _version_2)(content)


def _version_2(content: dict[str, Any]) -> dict[str, Any]:
    assay = _with_arrays(content["assay"])
    assay["recipe"] = Recipe(**_with_arrays(assay["recipe"]))
    assay["envelope"] = Envelope(**_with_arrays(assay["envelope"]))
    return {
        "model": _MODELS[content["kind"]](**_with_arrays(content["model"])),
        "assay": Assay(**assay),
        "encoder": content["encoder"] and Encoder.from_json(content["encoder"]),
        "threshold": content["threshold"] and Threshold(**content["threshold"]),
        "platform": content["platform"],
    }


def _version_1(content: dict[str, Any]) -> dict[str, Any]:
    """Its envelope is rebuilt from the classes' means and from the levels of the other genes."""
    model = Discriminant(**_with_arrays(content["discriminant"]))
    recipe, linear = Recipe(**_with_arrays(content["recipe"])), model.linear
    references = recipe.levels[: len(content["references"])]
    landmarks = np.array(content["envelope"]["levels"], dtype=float)
    levels = np.r_[linear.levels, references, landmarks]
    factors = np.pad(linear.effects, [(0, 0), (0, len(references) + len(landmarks))])
    typical = np.median(linear.spreads) ** 2
    variances = np.r_[linear.spreads**2, np.full(len(levels) - linear.n_genes, typical / 2)]
    way = "references" if len(references) else "profile" if len(recipe.levels) else "nothing"
    has_levels = recipe.scale != "log" or abs(np.median(levels)) > 2 or levels.std() > 2
    factors = np.vstack([np.full(len(levels), 0.7), factors / np.sqrt(len(factors))])
    envelope = Envelope(levels, factors, variances)
    never = np.zeros(linear.n_genes, dtype=bool)
    assay = Assay(recipe.scale, bool(has_levels), way, recipe, never, linear.levels, envelope)
    return {"model": model, "assay": assay}


def _with_arrays(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: np.array(value) if isinstance(value, list) else value
        for name, value in fields.items()
    }
