"""Whether the genes tell anything that the covariates do not."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import linalg, special

from ..cohorts.covariates import Encoder
from ..dataset import Displayed
from ..engine.result import Evaluation
from ..errors import GeneselError, counted, in_words
from ..genes import resolve
from ..genes.identifiers import best_names
from .controls import SIGNIFICANCE
from .reporting import can_score

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MODELS = {
    "covariates": "Covariates alone",
    "panel": "Genes alone",
    "panel+covariates": "Genes and covariates",
}
GAIN = "Gain from the genes"
_SPARE_PATIENTS = 20  # beyond one for each term of the covariates
_PATIENTS_PER_SHAPE, _MOST_SHAPES = 20, 40
_MOST_CELLS = 10_000_000  # in the table of shapes


@dataclass(frozen=True, eq=False, repr=False)
class AddedValue(Displayed):
    """The comparison, among patients whose covariates are all known.

    `table` has each model's held-out score and the paired gain, with 95% intervals. It is empty,
    and `p_value` is NaN, if those patients are too few. `genes` are those of "panel+covariates",
    which the claim is about: they need not be the panel's.
    """

    table: pd.DataFrame
    p_value: float
    adds: bool
    sentence: str
    genes: list[str]

    def plot(self, ax: "Axes | None" = None) -> "Axes | None":
        from ..plots import score_intervals

        return None if self.table.empty else score_intervals(self.table.drop(GAIN), ax)

    def __repr__(self) -> str:
        return self.sentence


def added_value(result: Evaluation, identities: pd.DataFrame | None = None) -> AddedValue | None:
    """Compare "covariates", "panel" and "panel+covariates", or None without covariates.

    Patients with a gap take no part in the comparison, though the models learn from them: for
    such a patient, a gene that only mirrors the missing covariate would seem to add to it.

    Genes add only if the gain's interval lies above zero. The test alone is not enough: genes
    that mirror a covariate which was recorded with error pass it, and gain next to nothing.
    `identities` is `genes.resolve`'s table for the data, where its defaults do not do.
    """
    data, outcome = result.data, result.outcome
    if data.covariates is None:
        return None
    if not {"covariates", "panel+covariates"} <= set(result.methods):
        raise GeneselError(
            f"To see what the genes add, evaluate the methods {list(MODELS)} together."
        )
    names = best_names(resolve(data) if identities is None else identities)
    genes = list(names.iloc[result.final["panel+covariates"].genes])
    encoder = Encoder.fit(data.covariates, data.patients)
    gaps = data.covariates.rename(columns=str)[encoder.covariates].isna()
    known, named = ~gaps.any(axis=1).to_numpy(), in_words(encoder.covariates)
    own, resampling = outcome.take(known), result.resampling.observed.take(known)
    n_patients = len(set(resampling.patients))
    if n_patients < _SPARE_PATIENTS + len(encoder.terms) or not can_score(own, resampling):
        advice = "" if known.all() else f" Leave out {gaps.sum().idxmax()}, which has most gaps."
        reason = f"{counted(n_patients, 'patient')} with every covariate known are too few"
        sentence = f"Whether any genes add to {named} cannot be told: {reason}.{advice}"
        return AddedValue(pd.DataFrame(), np.nan, False, sentence, genes)

    given = {m: result.held_out_predictions(m)[:, known] for m in MODELS if m in result.methods}
    rows = {MODELS[m]: own.interval(given[m], resampling) for m in given}
    alone, without = own.repeated(given["covariates"], resampling.folds)
    both, influence = own.repeated(given["panel+covariates"], resampling.folds)
    rows[GAIN] = list(both - alone + np.array([0, -1, 1]) * resampling.margin(influence - without))
    table = pd.DataFrame(rows, [outcome.headline, "low", "high"]).T.rename_axis("model")

    design = encoder.transform(data.covariates)[known]
    blocks = np.ones(len(design)) if own.blocks is None else own.blocks
    scores = {m: each.mean(axis=0)[:, : own.targets.shape[1]] for m, each in given.items()}
    # The covariates' own predictions take out the noise of their weights from fold to fold.
    base = np.c_[design, pd.get_dummies(blocks, dtype=float), scores["covariates"]]
    straight = design[:, [term.knot is None for term in encoder.terms]]
    p_value = conditional_test(
        scores["panel+covariates"], own.targets, base, straight, resampling.patients
    )
    adds = bool(p_value <= SIGNIFICANCE and rows[GAIN][1] > 0)
    claim = "These data do not show a gain from those genes"
    if adds:
        claim = f"Those genes add to {named},"
    elif p_value <= SIGNIFICANCE:
        claim += ", although they hold some information"
    among = "" if known.all() else f"among the {n_patients:,} patients with no covariate missing, "
    gain, low, high, _, first, second = outcome.format_apart(*rows[GAIN], 0, alone, both)
    tested = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    sentence = (
        f"The model with {named} chose its own genes: {in_words(genes, len(genes)) or 'none'}. "
        f"{claim} beyond the covariates as recorded: {among}the held-out {outcome.title} is "
        f"{first} for the covariates alone and {second} with those "
        f"genes (difference {gain}, 95% interval {low} to {high}; test of information, {tested})."
    )
    result.captioned(table, "added_value", sentence=sentence)
    return AddedValue(table, p_value, adds, sentence, genes)


def conditional_test(
    scores: np.ndarray,
    targets: np.ndarray,
    base: np.ndarray,
    covariates: np.ndarray,
    patients: np.ndarray,
) -> float:
    """The one-sided p that held-out scores follow the outcome only through the covariates.

    This is Shah and Peters's generalised covariance: take from both what the covariates explain,
    and sum the products of what is left. To the columns of `base` are added, one at a time, the
    shapes that best explain the scores. The variance is doubled, because in cross-validation each
    patient's outcome also shapes the others' scores, so that every pair can count twice.
    """
    n_patients, basis, shapes = len(set(patients)), linalg.orth(base), _shapes(covariates)
    shapes -= basis @ (basis.T @ shapes)
    for _ in range(min(n_patients // _PATIENTS_PER_SHAPE, _MOST_SHAPES)):
        lengths = np.linalg.norm(shapes, axis=0)
        fits = np.linalg.norm(scores.T @ shapes, axis=0) / np.where(lengths < 1e-6, np.inf, lengths)
        if not fits.any():
            break
        best = shapes[:, fits.argmax()] / lengths[fits.argmax()]
        basis = np.c_[basis, best]
        shapes -= np.outer(best, best @ shapes)
    left = [each - basis @ (basis.T @ each) for each in (scores, targets)]
    freedom = n_patients - basis.shape[1]
    if freedom < 1 or np.linalg.norm(left[0]) <= 1e-8 * np.linalg.norm(scores):
        return 1.0
    totals = np.bincount(patients, np.sum(left[0] * left[1], axis=1))
    variance = 2 * (totals @ totals) * n_patients / freedom
    return float(special.stdtr(freedom, -totals.sum() / np.sqrt(variance))) if variance else 1.0


def _shapes(covariates: np.ndarray) -> np.ndarray:
    """A bend, a step and a bump at many values of each z-scored covariate, and times each one."""
    cuts = np.quantile(covariates, np.linspace(0, 0.98, 25), axis=0, method="lower")
    excess = np.hstack(
        [x[:, None] - np.unique(at) for x, at in zip(covariates.T, cuts.T, strict=True)]
    )
    alone = np.c_[np.maximum(excess, 0), excess > 0, np.exp(-4 * excess**2)]
    partners = covariates.T[: _MOST_CELLS // alone.size]
    return np.hstack([alone, *(alone * partner[:, None] for partner in partners)])
