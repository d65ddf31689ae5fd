"""A frozen panel on a cohort whose outcome is known: an Evaluation with nothing left to fit."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Dataset, Displayed
from ..engine.result import Evaluation
from ..engine.settings import Budget, Settings
from ..engine.study import Fit, Study
from ..errors import GeneselError, check_count
from ..methods import METHODS
from ..outcomes import Outcome
from ..outcomes.blocks import centred_within
from ..panel import Panel
from ..panel.intake import Intake
from ..panel.links import target_spread
from . import diagnostics, validation_text
from .by_cohort import scores_by
from .verdict import verdict

DRAWS = 20
_RANKS = ("auc", "c_index", "correlation", "samples", "refused", "n_genes")  # need no cut-off


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation(Displayed, Evaluation):
    """The methods "panel" and "calibrated" on one fold, the cohort. Every statistic takes it.

    Each repeat is another draw of the patients to calibrate on. `data` has the samples that are
    scored. Among classes a refused sample counts as wrongly called; otherwise it is left out.
    """

    intake: Intake  # of the whole cohort
    scored: np.ndarray  # a mask of its samples
    bridge: int
    prevalence: Any = None

    @property
    def panel(self) -> Any:
        return self.intake.panel

    @cached_property
    def outcome(self) -> Outcome:
        return self.panel.model.link.outcome_of(self.data)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"random_state": self.random_state}

    @property
    def seen(self) -> np.ndarray:
        """A mask of the cohort's samples that trained or calibrated the panel."""
        return self.intake.seen

    @cached_property
    def called(self) -> np.ndarray:
        """A mask of the scored samples that the panel did not refuse."""
        return self.intake.reasons[self.scored] == ""

    def stated(self, method: str) -> np.ndarray:
        if method == "panel" and self.panel.threshold:
            return self.intake.predictions[None, self.scored]
        return super().stated(method)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """`predict`'s table with each sample's outcome. A refused sample has its reason."""
        table = self.panel.calls(self.intake, self.prevalence)
        if self.intake.barrier:
            table = table[["sample"]].assign(refused="no call is made before calibration")
        for name, values in reversed(self.intake.data.outcome_columns.items()):
            table.insert(1, "label" if name == "y" else name, values.to_numpy())
        return table

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The scores with 95% intervals: of the frozen "panel", and once it is "calibrated"."""
        name, new = self.outcome.headline, ~self.seen[self.scored]
        rows = {"panel": self.scores_among("panel")}
        if 1 < new.sum() < len(new) and not self.intake.barrier:
            rows["new samples only"] = self.scores_among("panel", new)
        if "calibrated" in self.methods:  # its interval also spans what the draw of patients does
            rows["calibrated"] = row = self.scores_among("calibrated")
            draws = list(map(self.outcome.score, self.held_out_predictions("calibrated")))
            low, high = np.quantile(draws, [0.025, 0.975])
            row[f"{name}_low"] = min(row[f"{name}_low"], low)
            row[f"{name}_high"] = max(row[f"{name}_high"], high)
        table = pd.DataFrame(rows.values(), pd.Index(list(rows), name="method"))
        left_out = np.count_nonzero(self.intake.reasons[~self.scored]) * (not self.panel.classes)
        table = table.assign(refused=left_out + (~self.called).sum(), n_genes=len(self.panel.genes))
        if self.intake.barrier:
            table.loc["panel", ~table.columns.str.startswith(_RANKS)] = np.nan
        return table

    @property
    def scores(self) -> pd.DataFrame:
        """`summary` in brief, for reading."""
        name = self.outcome.headline
        titles = {name: self.outcome.title, f"{name}_low": "95% from", f"{name}_high": "to"}
        titles |= {"auc": "AUC"} | {key: key for key in ("correlation", "samples", "refused")}
        return self.summary.filter(list(titles)).rename(columns=titles).round(3)

    def _of_calls(self, statistic: Any) -> pd.DataFrame | None:
        return statistic(self, "panel") if self.panel.classes and not self.intake.barrier else None

    @cached_property
    def classes(self) -> Any:
        """For each class, the samples refused, and the share of all that is called rightly."""
        if (table := self._of_calls(diagnostics.per_class)) is None:
            return None
        table = table.set_index("class").drop(columns="specificity")
        table.insert(1, "refused", pd.Series(~self.called).groupby(self.outcome.y).sum())
        return table

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Samples of each true class (rows) by their call (columns), but for those refused."""
        return self._of_calls(partial(diagnostics.confusion, rows=self.called))

    @property
    def roc_curves(self) -> pd.DataFrame | None:
        """Each class against the rest."""
        varied = self.panel.classes and len(np.unique(self.outcome.y)) > 1
        return diagnostics.roc_curves(self, "panel") if varied else None

    @property
    def calibration(self) -> pd.DataFrame | None:
        """Stated against observed probability, with classes weighted equally."""
        return None if self.roc_curves is None else self._of_calls(diagnostics.calibration)

    @property
    def batches(self) -> pd.DataFrame | None:
        """The frozen panel's headline score in each batch."""
        if self.data.batches is None or self.intake.barrier:
            return None
        return scores_by(self, "panel", self.data.batches).rename_axis("batch")

    @property
    def missed(self) -> pd.DataFrame:
        """The rows of `predictions` that were refused, or that have the wrong class."""
        missed = self.intake.reasons != ""
        if self.classes is not None:
            missed[self.scored] |= self.intake.calls[self.scored] != self.outcome.strata
        return self.predictions[missed].filter(regex="^(sample$|label|predicted|p_|refused)")

    @property
    def risk_table(self) -> pd.DataFrame | None:
        """For survival, each patient's first called sample, as `kaplan_meier` takes it."""
        if "risk" not in self.predictions:
            return None
        blocks = 0 if self.data.blocks is None else self.data.blocks
        table = self.predictions[self.scored].assign(block=blocks, patient=self.data.patients)
        return table.drop_duplicates("patient")

    @cached_property
    def genes(self) -> pd.DataFrame:
        """Each gene's effect here beside its effect in training, and its shift, in log2.

        The effect is the gap between the classes in which the gene was highest and lowest, or
        the change that goes with one standard deviation of the outcome.
        """
        panel, outcome = self.panel, self.outcome.take(self.called)
        logs = pd.DataFrame(self.intake.comparable[self.scored][self.called])
        targets, then = outcome.targets / target_spread(outcome), panel.effects
        solver = np.linalg.pinv(centred_within(targets, outcome.blocks), 1e-8)
        now = solver @ (logs - logs.mean()).fillna(0).to_numpy()
        now[~targets.any(axis=0)], now[:, logs.isna().all()] = np.nan, np.nan
        expected = (
            panel.model.link.targets(self.panel.model.link.outcomes(self.data)[self.called]) @ then
        )
        shifts = (logs - expected).mean() - panel.model.levels
        shifts -= shifts.median() * (panel.assay.normalised_by == "panel")
        names = outcome.target_names
        table: dict[str, Any] = {"log2 change with": f"one standard deviation of {names[0]}"}
        if len(then) > 1:
            ends = then.argsort(axis=0)[[0, -1]]
            ends = np.sort(ends, axis=0) if len(then) == 2 else ends
            then, now = (np.diff(np.take_along_axis(each, ends, 0), axis=0) for each in (then, now))
            table = {"log2 change in": [f"{names[high]} over {names[low]}" for low, high in ends.T]}
        table |= {"relative to": "the other genes"} if panel.is_relative else {}
        table |= {"in training": then[0], "here": now[0], "shift": shifts.to_numpy()}
        return pd.DataFrame(table, pd.Index([g.symbol or g.id for g in panel.markers], name="gene"))

    @property
    def verdict(self) -> str | None:
        """In the words of `Evidence.verdict`; None for training samples or a single class."""
        if self.seen.any() or len(np.unique(self.outcome.y)) < 2:
            return None
        given = self.held_out_predictions("panel")[:1]
        word = verdict(self.outcome, given, replace(self.resampling, folds=self.folds[:1]))
        return "calibrate" if self.intake.barrier and word == "supported" else word

    answer = property(validation_text.answer)
    cautions = property(validation_text.cautions)
    methods_text = property(validation_text.methods_text)

    @property
    def findings(self) -> dict[str, Any]:
        """The answer as plain data, for `run.json` and the site."""
        row = self.summary[self.outcome.headline].first_valid_index()
        return {
            "verdict": self.verdict,
            "answer": self.answer,
            "cautions": self.cautions,
            "held_out": row and self.headline_record(row),
            "genes": list(self.genes.index),
            "panel_checksum": self.panel.checksum,
            "panel_parent": self.panel.provenance.get("calibration", {}).get("parent"),
            "training_samples": bool(self.seen.any()),
            "refused": int(self.summary.loc["panel", "refused"]),
        }

    def __repr__(self) -> str:
        return "\n".join([self.answer, *self.cautions])


def validate(
    panel: Panel,
    data: Dataset,
    *,
    skip_refused: bool = True,
    bridge: int | None = None,
    prevalence: Any = None,
    random_state: int = 0,
) -> Validation:
    """Score a frozen panel on a cohort, as it is and after calibration on a few of the samples.

    Parameters
    ----------
    panel : Panel
    data : Dataset
        With the kind of outcome that the panel predicts.
    skip_refused : bool, default True
        With False, a sample that the panel refuses is an error.
    bridge : int, optional
        The patients to calibrate on: by default 3 of each class, 10 for a number, 20 for survival.
    prevalence, random_state
        As for `Panel.predict`, and the seed of the patients drawn.

    Examples
    --------
    >>> import genesel
    >>> data = genesel.load("golub-bundled")
    >>> first = data.sample_info["split"] == "train"
    >>> list(validate(Panel.fit(data.take(first)), data.take(~first)).summary.index)
    ['panel', 'calibrated']
    """
    bridge = panel.model.link.bridge if bridge is None else bridge
    check_count("bridge", bridge)
    check_count("random_state", random_state, 0)
    intake = Intake.of(panel, panel.model.link.in_own_terms(data))
    y, called = panel.model.link.outcomes(intake.data), intake.reasons == ""
    scored = panel.model.link.scored(y, called)
    if not skip_refused or not (called & scored).any():
        intake.check_samples(skip=False)
    if not panel.classes and called.sum() < 2:
        raise GeneselError("One sample cannot be compared with another. Use `predict` for it.")
    cohort = intake.data if scored.all() else intake.data.take(scored)
    outcome = panel.model.link.outcome_of(cohort)

    def held_out(judged: Intake) -> np.ndarray:
        calls = np.where(called, judged.calls, -1)[scored]
        return judged.panel.model.link.held_out(judged.predictions[scored], calls, outcome)

    draws = _bridges(intake, y, called & scored, bridge, random_state)
    moved = (panel.moved(intake.take(rows), y[rows]) for rows in draws)
    given = [held_out(intake.for_panel(each)) for each in moved]
    for own, rows in zip(given, draws[:, scored], strict=True):
        # A patient who calibrated is scored by the first calibration that they had no part in.
        for row in np.flatnonzero(rows):
            own[row] = given[draws[:, scored][:, row].argmin()][row]
    genes, frozen = np.array(intake.strongest_columns[: len(panel.markers)]), held_out(intake)
    repeats = [{"panel": frozen, "calibrated": own} for own in given] or [{"panel": frozen}]
    fits = [
        {name: Fit(genes[genes >= 0], predictions=own) for name, own in each.items()}
        for each in repeats
    ]
    methods = {name: replace(METHODS["panel"], title=name, freeze=None) for name in fits[0]}
    study = Study(cohort, Settings(Budget()), methods)
    folds = np.zeros((len(fits), len(cohort.X)), dtype=int)
    asked = {"intake": intake, "scored": scored, "bridge": bridge, "prevalence": prevalence}
    return Validation(cohort, study, folds, "frozen", random_state, fits[0], fits, **asked)


def _bridges(intake: Intake, y: np.ndarray, usable: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Masks of the samples of `size` patients, of each class if any; none if they are too few."""
    rng, patients = np.random.default_rng(seed), intake.data.patients
    strata = intake.panel.model.link.groups(y)
    pools = [np.unique(patients[usable & (strata == code)]) for code in np.unique(strata[usable])]
    if min(map(len, pools)) < 1.5 * size or size * len(pools) < 2 or len(np.unique(y[usable])) < 2:
        return np.empty((0, len(y)), dtype=bool)
    drawn = ([rng.choice(pool, size, replace=False) for pool in pools] for _ in range(DRAWS))
    return np.array([np.isin(patients, each) & usable for each in drawn])
