"""A frozen panel on a cohort whose outcome is known: an Evaluation with nothing left to fit."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..cohorts.patients import with_patients
from ..dataset import Dataset, Displayed
from ..engine.folds import FOLDS
from ..engine.result import Evaluation
from ..engine.runner import Runner
from ..engine.settings import Budget, Settings
from ..engine.study import Fit, Study
from ..errors import GeneselError, check_count, listing, option
from ..io import blaming
from ..methods import Method, Signature
from ..methods.given import as_mapping
from ..methods.shortcuts import WITH_COVARIATES
from ..outcomes import Outcome, Resampling
from ..outcomes.disclosure import patients_in, too_few
from ..panel import Panel
from ..panel.intake import Intake
from ..panel.prevalence import class_shares, plain_shares
from ..panel.threshold import Threshold
from ..storage import facts
from . import diagnostics, survival, validation_text
from .added_value import AddedValue, added_value, can_adjust
from .applied import Applied, sample_order
from .by_cohort import cohort_rows, scores_by
from .comparison import paired_differences
from .nested import evaluate
from .operating_point import operating_point
from .verdict import frozen_verdict


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Validation(Displayed, Evaluation):
    """The methods "panel", "calibrated" and any rivals on one fold. Every statistic takes it.

    Each repeat is another draw of the patients to calibrate on. `data` has the samples that are
    scored. Among classes a refused sample counts as wrongly called; otherwise it is left out.
    """

    applied: dict[str, Applied]  # the methods that are Panels, each on the whole cohort
    scored: np.ndarray  # a mask of its samples
    judged: Outcome
    bridge: int

    @property
    def panel(self) -> Any:
        """None for a Signature, as is `intake`."""
        return self.intake and self.intake.panel

    @property
    def intake(self) -> Any:
        return self.applied["panel"].intake if "panel" in self.applied else None

    @cached_property
    def outcome(self) -> Outcome:
        return self.judged

    @property
    def parameters(self) -> dict[str, Any]:
        return {"random_state": self.random_state}

    def describe(self) -> str:
        return "on new patients"

    @property
    def seen(self) -> np.ndarray:
        """A mask of the cohort's samples that trained or calibrated the panel."""
        return self.intake.seen if self.intake else ~self.scored

    @property
    def called(self) -> np.ndarray:
        """A mask of the scored samples that the panel did not refuse."""
        return self.applied["panel"].called[self.scored] if self.intake else self.scored

    def is_barred(self, method: str = "panel", rows: Any = slice(None)) -> bool:
        return method in self.applied and self.applied[method].barred[self.scored][rows].any()

    def stated(self, method: str) -> np.ndarray:
        if method in self.applied and self.applied[method].intake.panel.threshold:
            given = self.applied[method].each("predictions")[None, self.scored]
            return given.repeat(len(self.folds), axis=0)
        return super().stated(method)

    def linear(self, method: str) -> np.ndarray:
        """A Panel's own equation, and NaN for a refused sample."""
        if not (own := self.applied.get(method)):
            return super().linear(method)
        scores = np.where(own.called[:, None], own.each("scores"), np.nan)[None, self.scored]
        return scores - scores.mean(axis=2, keepdims=True) * (scores.shape[2] > 1)

    @cached_property
    def clinical(self) -> Evaluation:
        """The cohort's covariates, with and without the panel's score, in folds of the cohort."""
        if not can_adjust(self):
            return self
        scores = pd.DataFrame(self.linear("panel")[0], self.data.X.index)
        alone: Any = WITH_COVARIATES["covariates"]
        both = replace(alone, fit=partial(alone.fit, scores=scores.fillna(scores.mean())))
        score = replace(alone, fit=partial(both.fit, alone=True))
        methods = {"covariates": alone, "panel": score, "panel+covariates": both}
        data = self.outcome.labelled(self.data)
        result = _in_folds(data, methods, self.random_state, preprocess=False)
        final = result.final | {"panel+covariates": self.final["panel"]}
        return replace(result, final=final, positive=self.positive, prevalence=self.prevalence)

    def _estimates(self, method: str, rows: Any, resampling: Resampling) -> dict[str, float]:
        found, ranking = super()._estimates(method, rows, resampling), self.outcome.ranking
        barred = self.is_barred(method, rows)
        return {k: np.nan if barred and not k.startswith(ranking) else v for k, v in found.items()}

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """`predict`'s table with each sample's outcome. A refused sample has its reason."""
        if not self.intake:
            return self.predictions_of("panel").loc[:, "sample":].assign(refused="")
        table = self.applied["panel"].table(self.prevalence)
        for name, values in reversed(self.intake.data.outcome_columns.items()):
            table.insert(1, "label" if name == "y" else name, values.to_numpy())
        return table.rename(columns={"verdict": "verdict_in_training"})

    @cached_property
    def summary(self) -> pd.DataFrame:
        """As `Evaluation.summary`, with the numbers of samples scored and refused."""
        name, new = self.outcome.headline, ~self.seen[self.scored]
        rows = {method: self.scores_among(method) | self._sizes(method) for method in self.methods}
        if row := rows.get("calibrated"):  # its interval also spans what the draw of patients does
            draws = list(map(self.outcome.score, self.held_out_predictions("calibrated")))
            low, high = np.quantile(draws, [0.025, 0.975])
            row[f"{name}_low"] = min(row[f"{name}_low"], low)
            row[f"{name}_high"] = max(row[f"{name}_high"], high)
        if 1 < new.sum() < len(new) and not self.is_barred():
            rows["new samples only"] = rows["panel"] | self.scores_among("panel", new)
        table = pd.DataFrame(rows.values(), pd.Index(list(rows), name="method"))
        table[["search_score", "stability", "stability_low", "stability_high"]] = np.nan
        return self.captioned(table, "validation_scores")

    def _sizes(self, method: str) -> dict[str, float]:
        own = self.applied.get("panel" if method == "calibrated" else method)
        size = len(own.intake.panel.genes if own else self.final[method].genes)
        return {"refused": np.sum(~own.called) if own else 0, "n_genes": size, "final_genes": size}

    @property
    def scores(self) -> pd.DataFrame:
        """`summary` in brief, for reading."""
        outcome, name = self.outcome, self.outcome.headline
        titles = {name: outcome.title, f"{name}_low": "95% from", f"{name}_high": "to"}
        titles |= {outcome.ranking: outcome.ranking_title} | {k: k for k in ("samples", "refused")}
        return pd.DataFrame(self.summary[list(titles)].rename(columns=titles).round(3))

    @cached_property
    def leads(self) -> pd.DataFrame:
        """The panel's paired lead over each rival, in the score that needs no cut-off."""
        pairs = paired_differences(self, ranks=True)
        pairs = pairs[(pairs["method"] == "panel") & (pairs["other"] != "calibrated")]
        table = pairs.set_index("other").drop(columns="method")
        return self.captioned(table, "validation_leads", ranking=self.outcome.ranking_title)

    def _of_calls(self, statistic: Any) -> pd.DataFrame | None:
        has_calls = self.outcome.makes_calls and not self.is_barred()
        return statistic(self, "panel") if has_calls else None

    @cached_property
    def classes(self) -> Any:
        """For each class, the samples refused, and the share of all that is called rightly."""
        if (table := self._of_calls(diagnostics.per_class)) is None:
            return None
        table = table.set_index("class").drop(columns="specificity")
        table.insert(1, "refused", pd.Series(~self.called).groupby(self.outcome.y).sum())
        return self.captioned(table, "validation_classes")

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Samples of each true class (rows) by their call (columns), but for those refused."""
        return self._of_calls(partial(diagnostics.confusion, rows=self.called))

    @property
    def varies(self) -> bool:
        """Whether there are two outcomes to tell apart."""
        return len(np.unique(self.outcome.y)) > 1

    @property
    def roc_curves(self) -> pd.DataFrame | None:
        """Each class against the rest."""
        has_calls = self.outcome.makes_calls
        return diagnostics.roc_curves(self, "panel", self.positive) if has_calls else None

    @property
    def calibration(self) -> pd.DataFrame | None:
        """Stated against observed probability, with classes weighted equally."""
        return self._of_calls(diagnostics.calibration) if self.varies else None

    @property
    def batches(self) -> pd.DataFrame | None:
        """The frozen panel's headline score in each batch."""
        if self.data.batches is None or self.is_barred():
            return None
        table = scores_by(self, "panel", self.data.batches).rename_axis("batch")
        few = too_few(patients_in(self.data.patients, self.data.batches)).any()
        return self.captioned(table, "validation_batches", public=not few)

    @property
    def missed(self) -> pd.DataFrame:
        """The rows of `predictions` that were refused or wrong, the surest first."""
        missed = ~self.applied["panel"].called if self.intake else ~self.scored
        if self.classes is not None:
            calls = self.held_out_predictions("panel")[0].argmax(axis=1)
            missed[self.scored] |= calls != self.outcome.strata
        table = self.predictions[missed].filter(regex="^(sample$|label|predicted|p_|refused)")
        surest = (-table.filter(regex="^p_").max(axis=1).fillna(1)).argsort(kind="stable")
        return self.captioned(table.iloc[surest], "missed")

    @property
    def values(self) -> pd.DataFrame | None:
        """Each scored sample's outcome beside its prediction, for a figure."""
        method = self.usable()
        table = pd.DataFrame(self.outcome.table(self.held_out_predictions(method)[0]))
        return None if self.is_barred(method) else self.captioned(table, "predicted", method)

    @property
    def risk_table(self) -> pd.DataFrame | None:
        """For survival, each patient's first called sample, as `kaplan_meier` takes it."""
        has_groups = hasattr(self.outcome, "horizon") and not self.is_barred(self.usable())
        return survival.risk_table(self, self.usable()) if has_groups else None

    @cached_property
    def genes(self) -> pd.DataFrame | None:
        """See `Applied.genes`. A Signature has no training to be compared with."""
        own = self.applied.get("panel")
        words = facts("validation")["genes"]["relative"] * bool(own and self.panel.is_relative)
        return own and self.captioned(own.genes(self.scored), "gene_effects", relative=words)

    @cached_property
    def drifts(self) -> dict[Any, str]:
        """By cohort, how the frozen panel's cut-off or scale is clearly off there."""
        found, given = {}, self.stated("panel")[:1]
        resampling = replace(self.resampling, folds=self.folds[:1])
        for name, own in cohort_rows(self.data).items() if self.intake else ():
            rows = own & self.called
            if self.is_barred("panel", own):
                found[name] = "it makes no call on this scale"
            elif len(np.unique(self.outcome.y[rows])) > 1:
                found[name] = self.outcome.take(rows).drift(given[:, rows], resampling.take(rows))
        need = self.panel and self.panel.threshold
        point = need and operating_point(self, positive=need.positive)
        if point and (rate := point.table.loc[need.measure])["high"] < need.needed:
            found[None] = f"its {need.measure} is {rate.iloc[0]:.0%}, not {need.needed:.0%}"
        return {name: how for name, how in found.items() if how}

    @cached_property
    def verdict(self) -> str | None:
        """In the words of `Evidence.verdict`; None for training samples or a single class."""
        if self.seen.any() or not self.varies:
            return None
        if self.outcome.inseparable:
            return "confounded"
        return frozen_verdict(self.outcome, self.summary.loc["panel"], bool(self.drifts))

    @cached_property
    def added(self) -> AddedValue | None:
        return added_value(self)

    finding = property(validation_text.finding)
    support = property(validation_text.support)
    comparisons = property(validation_text.comparisons)
    advice = property(validation_text.advice)
    history = property(validation_text.history)
    cautions = property(validation_text.cautions)
    methods_text = property(validation_text.methods_text)

    @property
    def answer(self) -> str:
        """The verdict, the figures behind it, what to do next, and any comparisons."""
        return " ".join([self.finding, self.support, self.advice, *self.comparisons])

    @property
    def findings(self) -> dict[str, Any]:
        """The answer as plain data, for `run.json` and the site."""
        scores = self.summary[self.outcome.headline].filter(["panel", "calibrated"])
        row = scores.first_valid_index()
        moved = self.panel.provenance.get("calibration", {}) if self.panel else {}
        named = self.data.X.columns[self.final["panel"].genes]
        return {
            "verdict": self.verdict,
            "answer": self.answer,
            "cautions": self.cautions,
            "held_out": row and self.headline_record(row),
            "after_calibration": row == "calibrated",
            **(self.added.findings if self.verdict and self.added else {}),
            "genes": list(named if self.genes is None else self.genes.index),
            "panel_checksum": self.panel and self.panel.checksum,
            "panel_parent": moved.get("origin", moved.get("parent")),
            "training_samples": bool(self.seen.any()),
            "refused": int(self.summary.loc["panel", "refused"]),
        }

    def __repr__(self) -> str:
        return "\n".join([self.answer, *self.cautions])


def validate(
    panel: Panel | Signature,
    data: Dataset,
    *,
    rivals: Any = None,
    positive: object = None,
    prevalence: Any = None,
    skip_refused: bool = True,
    bridge: int | None = None,
    random_state: int = 0,
) -> Validation:
    """Score a frozen panel on a cohort, as it is and after calibration on a few of the samples.

    Parameters
    ----------
    panel : Panel or Signature
    data : Dataset
        With the kind of outcome that the panel predicts, and any covariates to adjust for. Each
        cohort of `combine`'s is judged and calibrated alone.
    rivals : dict, optional
        By name, other Panels, and any methods that `evaluate` takes. What a method has to fit,
        which for a Signature is only a cut-off, is fitted in folds of each cohort.
    positive : optional
        The class to detect. By default the one that the panel was made for, or the rarer of two.
    prevalence : mapping or float, optional
        The classes' shares where the panel is used, or that of the `positive` one. Predictive
        values, the decision curve and observed against expected are given for it, and otherwise
        for this cohort's own mix.
    skip_refused : bool, default True
        With False, a sample that the panel refuses is an error.
    bridge : int, optional
        The patients to calibrate on: by default 3 of each class, 10 for a number, 20 for survival.
    random_state : int, default 0
        The seed of the patients drawn, and of any folds.

    Examples
    --------
    >>> import genesel
    >>> data = genesel.load("golub-bundled")
    >>> first = data.sample_info["split"] == "train"
    >>> rivals = {"pair": Signature({"CST3": 1, "TOP2B": -1}, positive="AML")}
    >>> list(validate(Panel.fit(data.take(first)), data.take(~first), rivals=rivals).summary.index)
    ['panel', 'calibrated', 'pair']
    """
    check_count("random_state", random_state, 0)
    if not isinstance(panel, Panel | Signature):
        raise GeneselError(
            "This validates a Panel, or a Signature with its weights. A plain list of genes has "
            f"yet to be weighted: give it to `evaluate`, or among the {option('rivals')}."
        )
    methods = as_mapping(rivals or {})
    if taken := {"panel", "calibrated"} & set(methods):
        raise GeneselError(f"Give the rival {listing(taken)} another name, in a dict.")
    methods = {"panel": panel} | methods
    panels = {name: each for name, each in methods.items() if isinstance(each, Panel)}
    applied = {k: Applied(Intake.of(p, p.model.link.in_own_terms(data))) for k, p in panels.items()}
    if own := applied.get("panel"):
        link, data = own.intake.panel.model.link, own.intake.data
        check_count("bridge", bridge := link.bridge if bridge is None else bridge)
        scored = link.scored(data, own.called)
        if not skip_refused or not (own.called & scored).any():
            own.intake.check_samples(skip=False)
        cohort = data if scored.all() else data.take(scored)
        outcome = link.outcome_of(cohort).at(link)
        if not outcome.makes_calls and scored.sum() < 2:
            raise GeneselError("One sample cannot be compared with another. Use `predict` for it.")
    else:
        scored, cohort, outcome = np.ones(len(data.X), dtype=bool), data, data.outcome
    grouped, joined = with_patients(cohort, "count as one")
    draws = (
        own.calibrated(outcome, scored, grouped.patients, bridge or 0, random_state) if own else []
    )
    if positive is None:
        positive = getattr(own.intake.panel.model.link if own else panel, "positive", None)
    fitted = {name: _directed(methods[name], positive) for name in methods if name not in applied}
    positive, prevalence = _asked(panel, outcome, positive, plain_shares(prevalence))
    fits, notes = _fitted_here(fitted, cohort, outcome, random_state) if fitted else ({}, [])
    fits |= {name: _frozen(name, each, outcome, scored) for name, each in applied.items()}
    fits = {name: fits[name] for name in methods}
    moved = (replace(fits["panel"], predictions=each) for each in draws)
    repeats = [{"panel": fits["panel"], "calibrated": each} | fits for each in moved] or [fits]
    titles = {"panel": "Panel" if own else "Signature", "calibrated": "After calibration"}
    named = {name: Method(titles.get(name, str(name)), _refuse, "") for name in repeats[0]}
    folds = np.zeros((len(repeats), len(cohort.X)), dtype=int)
    return Validation(
        *(cohort, Study(grouped, Settings(Budget()), named), folds, "frozen", random_state),
        *(repeats[0], repeats, tuple(filter(None, [joined, *notes]))),
        positive=positive,
        prevalence=prevalence,
        applied=applied,
        scored=scored,
        judged=outcome,
        bridge=bridge or 0,
    )


def _refuse(training: Any) -> None:
    raise GeneselError("This fits a method again, so it takes the result of `evaluate`.")


def _directed(method: Any, positive: Any) -> Any:
    """A Signature that names no class scores the positive one higher. That is never guessed."""
    if not isinstance(method, Signature) or method.positive is not None:
        return method
    return Signature(method.rule or method.weights, positive, method.weights.index)


def _asked(panel: Any, outcome: Any, positive: Any, prevalence: Any) -> tuple[Any, Any]:
    """The positive class, and the prevalence with that class's name beside a bare number."""
    sizes = pd.Series(panel.provenance["samples"] if isinstance(panel, Panel) else {})
    Threshold.asked(outcome, positive)
    words = prevalence if isinstance(prevalence, list | tuple) else [prevalence]
    if positive is not None and prevalence and not isinstance(prevalence, Mapping):
        prevalence = [word if "=" in str(word) else f"{positive}={word}" for word in words]
    if prevalence and not outcome.makes_calls:
        raise GeneselError(f"{option('prevalence')} is for classes, and this panel has none.")
    if positive is None and len(sizes) == 2:
        positive = sizes[::-1].idxmin()
    positive = None if positive is None else str(positive)
    if prevalence:  # refused now if need be, and not by whichever table first uses it
        class_shares(outcome.sizes, prevalence, positive)
    return positive, prevalence or None


def _frozen(name: str, applied: Applied, outcome: Outcome, scored: np.ndarray) -> Fit:
    intake, link = applied.intake, applied.intake.panel.model.link
    own = link.outcome_of(intake.data.take(scored)).at(link)
    if (own.kind, own.target_names) != (outcome.kind, outcome.target_names):
        raise GeneselError(f"The rival {name!r} is a panel for {link.task}, unlike this one.")
    genes = np.array(intake.strongest_columns[: len(intake.panel.markers)])
    given = applied.held_out(own, scored)
    return Fit(genes[genes >= 0], predictions=outcome.adopted(given, own, given))


def _fitted_here(
    methods: dict[str, Any], cohort: Dataset, outcome: Outcome, seed: int
) -> tuple[dict[str, Fit], list[str]]:
    """Each method's held-out predictions from folds of each cohort, and notes on absent genes."""
    labelled, masks, results = outcome.labelled(cohort), cohort_rows(cohort), []
    for name, rows in masks.items():
        with nullcontext() if name is None else blaming(f"Cohort {listing([name])}"):
            results.append(_in_folds(labelled.take(rows), methods, seed, repeats=1))
    fits, order = {}, sample_order(masks.values())
    for name in methods:
        ranks = [each.ranking(name)[0] for each in results]
        given = [
            outcome.adopted(each.held_out_predictions(name)[0], each.outcome, own)
            for each, own in zip(results, ranks, strict=True)
        ]
        is_fixed = results[0].fits(name)[0].ranking is not None
        fit = replace(results[0].final[name], predictions=np.concatenate(given)[order])
        fits[name] = replace(fit, ranking=np.concatenate(ranks)[order]) if is_fixed else fit
    return fits, list(dict.fromkeys(note for each in results for note in each.notes))


def _in_folds(data: Dataset, methods: Any, seed: int, **options: Any) -> Evaluation:
    """`evaluate` in as many folds as the data allow, up to five."""
    patients = with_patients(data)[0].patients
    folds = next((k for k in range(FOLDS, 2, -1) if data.outcome.can_fold(patients, k)), 2)
    return evaluate(data, methods, folds, random_state=seed, runner=Runner(1), **options)
