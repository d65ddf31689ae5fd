"""Whether the genes tell anything that the covariates do not."""

from dataclasses import dataclass, replace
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
from ..outcomes.blocks import centred_within, small_ones_merged
from ..storage import facts
from .comparison import with_ends
from .controls import SIGNIFICANCE
from .reporting import can_score, regression

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MODELS = {
    "covariates": "Covariates alone",
    "panel": "Genes alone",
    "panel+covariates": "Genes and covariates",
}
_WORDS = facts("verdicts")["added"]
GAIN = "Gain from the genes"
_ADJUSTED = "adjusted for the covariates"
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

    @property
    def findings(self) -> dict[str, str | bool]:
        return {"added": self.sentence, "adds": self.adds}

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
    For a validation, the frozen score stands for the genes, and only its weight, alone or beside
    the cohort's own covariates, is fitted, in folds of that cohort. `identities` is
    `genes.resolve`'s table for the data, where its defaults do not do.
    """
    checked, result = result, result.clinical
    data, outcome = result.data, result.outcome
    if data.covariates is None:
        return None
    if result.design == "frozen":
        sentence = _WORDS["unadjusted"]
        return AddedValue(pd.DataFrame(), np.nan, False, sentence, [])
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
    rows = {MODELS[m]: list(result.scores_among(m, known).values())[:3] for m in given}
    alone, without = own.repeated(given["covariates"], resampling.folds)
    both, influence = own.repeated(given["panel+covariates"], resampling.folds)
    rows[GAIN] = list(with_ends(result, both - alone, resampling.margin(influence - without)))
    table = pd.DataFrame(rows, [outcome.headline, "low", "high"]).T.rename_axis("model")

    design = encoder.transform(data.covariates)[known]
    scores = {m: each.mean(axis=0)[:, : own.targets.shape[1]] for m, each in given.items()}
    # The covariates' own predictions take out the noise of their weights from fold to fold.
    base = np.c_[design, pd.get_dummies(own.block_codes, dtype=float), scores["covariates"]]
    straight = design[:, [term.knot is None for term in encoder.terms]]
    combined = scores["panel+covariates"]
    p_value = conditional_test(combined, own.targets, base, straight, resampling.patients)
    adds = bool(p_value <= SIGNIFICANCE and rows[GAIN][1] > 0)
    opening = _WORDS["chose"].format(named, in_words(genes, len(genes)) or "none")
    if checked is not result:
        ratios = adjusted_ratios(checked).filter(like=_ADJUSTED, axis=0).dropna()
        adds &= all(ratios.iloc[:, 0] > outcome.as_ratio(0 * ratios).iloc[:, 0])  # not reversed
        opening = _WORDS["beside"].format(counted(len(genes), "gene"), named)
        if len(ratios) == 1:
            opening = _WORDS["adjusted"].format(named, outcome.ratio, *ratios.iloc[0])
    claim = _WORDS["adds" if adds else "informs" if p_value <= SIGNIFICANCE else "no_gain"]
    samples = f" ({known.sum():,} samples)" * bool(known.sum() != n_patients)
    among = "" if known.all() else _WORDS["among"].format(n_patients, samples)
    figures = outcome.format_apart(*rows[GAIN], 0, alone, both)
    tested = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    gain = _WORDS["gain"].format(*figures, among=among, metric=outcome.title, tested=tested)
    sentence = " ".join([opening, claim.format(named), gain])
    if idle := [name for name in map(str, data.covariates) if name not in encoder.covariates]:
        sentence += f" Too few patients differ in {in_words(idle)} to adjust for that."
    result.captioned(table, "added_value", sentence=sentence)
    return AddedValue(table, p_value, adds, sentence, genes)


def can_adjust(result: Evaluation) -> bool:
    """Whether there are covariates, and enough patients and events to weigh them."""
    patients, outcome = result.data.patients, result.outcome
    is_large = len(set(patients)) > _SPARE_PATIENTS
    return result.data.covariates is not None and is_large and can_score(outcome, result.resampling)


def adjusted_ratios(
    result: Evaluation, method: str = "panel", *, positive: object = None
) -> pd.DataFrame:
    """The odds or hazard ratio for one standard deviation of a method's score, with 95% intervals.

    With covariates, the score is also adjusted for them, among the patients who have them all,
    and each has its own ratio for one unit. For a number, a ratio is the change in that number.
    Patients are compared within batches and cohorts.
    """
    outcome, data, given, rows = result.outcome, result.data, result.linear(method), {}
    known, terms, names = np.isfinite(given).all(axis=(0, 2)), np.empty((len(data.X), 0)), []
    if can_adjust(result):
        encoder = Encoder.fit(data.covariates, data.patients)
        encoder = replace(encoder, terms=tuple(t for t in encoder.terms if t.knot is None))
        terms = encoder.transform(data.covariates) * [term.spread for term in encoder.terms]
        gaps = pd.DataFrame(data.covariates).rename(columns=str)[encoder.covariates].isna()
        known &= ~gaps.any(axis=1).to_numpy()
        names = encoder.names
    blocks = small_ones_merged(outcome.block_codes[known])
    columns = outcome.linear_names(result.positive if positive is None else positive)
    for column in columns if known.sum() > len(names) + 2 else ():
        title = "Score" + f" for {outcome.target_names[column]}" * (len(columns) > 1)
        score = given[..., [column]]
        spread = centred_within(score[0, known], blocks).std() or np.inf
        rows[f"{title}, alone"] = regression(result, score / spread, column, known)[0]
        if names:
            both = np.array([np.c_[each / spread, terms] for each in score])
            rows[f"{title}, {_ADJUSTED}"], *others = regression(result, both, column, known)
            rows |= dict(zip(names, others, strict=True)) if len(columns) == 1 else {}
    table = pd.DataFrame(rows, [outcome.ratio.replace(" ", "_"), "low", "high"], dtype=float).T
    table = outcome.as_ratio(table).rename_axis("term")
    words = {"ratio": outcome.ratio, "patients": f"{known.sum():,}"}
    return result.captioned(table, "ratios", method, **words)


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
