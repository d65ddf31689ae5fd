"""The verdict on one method, from everything that can check its held-out score."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..dataset import Displayed
from ..engine.result import Evaluation
from ..engine.runner import Runner
from ..engine.stability import nogueira_index
from ..errors import counted, in_words, listing, option
from ..genes import resolve
from ..genes.identifiers import best_names, rows_for
from ..methods.gene_lists import GeneList
from ..methods.shortcuts import WITH_COVARIATES
from ..outcomes.disclosure import patients_in, too_few
from ..outcomes.survival import check_horizon
from ..panel import Panel
from ..panel.roles import gene_roles
from ..storage import facts
from . import design
from .added_value import AddedValue, added_value
from .by_cohort import reversed_cohorts
from .comparison import clearly_better, smaller_panel
from .controls import SIGNIFICANCE, Control, permutation_test, random_panels
from .operating_point import OperatingPoint
from .quality import Overview
from .verdict import recalibrated, verdict

_WORDS = facts("verdicts")


@dataclass(frozen=True, repr=False)
class Conclusion(Displayed):
    """A report's answer box and its cautions, with the `findings` that `report.save` records."""

    verdict: str
    finding: str
    details: list[str]
    findings: dict[str, Any]

    def __repr__(self) -> str:
        lines = [f"Verdict: {self.verdict}", self.finding, *self.details]
        return "\n".join([*lines, *self.findings["cautions"]])


@dataclass(frozen=True, eq=False, repr=False)
class Evidence(Displayed):
    """Controls and checks of study design for one method. A control that was not run is None."""

    result: Evaluation
    method: str
    overview: Overview
    shuffled: Control | None
    random: Control
    across_batches: pd.DataFrame | None
    identities: pd.DataFrame  # from `genes.resolve`

    @property
    def parameters(self) -> dict[str, Any]:
        return self.result.parameters

    @cached_property
    def _batch_follows(self) -> bool:
        data, batches = self.overview.data, self.overview.data.batches
        return batches is not None and design.follows_outcome(data, design.indicators(batches))

    @cached_property
    def _predictions(self) -> np.ndarray:
        return self.result.held_out_predictions(self.method)

    @cached_property
    def _hidden(self) -> dict[str, bool]:
        return design.hidden_batches(self.overview, self._predictions)

    @cached_property
    def _at_face_value(self) -> str:
        result = self.result
        return verdict(result.outcome, self._predictions, result.resampling, self.shuffled)

    @property
    def _confounder(self) -> str:
        doubtful = self._at_face_value in ("weak", "chance")
        if self.result.outcome.inseparable or (self._batch_follows and doubtful):
            return "the cohort" if self.result.data.batches is None else "the batch"
        sources = design.split_sources(self.overview.data)
        for name, holds in self._hidden.items():
            technical = name in sources or design.is_technical(name)
            if technical and not holds and self._at_face_value != "chance":
                return f"the sheet's column {listing([name])}"
        return ""

    @cached_property
    def verdict(self) -> str:
        """That of `verdict.verdict`, or "confounded" if nothing holds beyond a technical fact."""
        return "confounded" if self._confounder else self._at_face_value

    @property
    def _like_random(self) -> bool:
        """Whether there is a signal, but other genes would carry it too."""
        return self.verdict not in ("chance", "confounded") and self.random.p_value > SIGNIFICANCE

    @cached_property
    def names(self) -> pd.Series:
        """For each gene id, its symbol where one is known."""
        return best_names(self.identities).set_axis(self.identities["id"])

    @property
    def genes(self) -> list[str]:
        """The genes that the method chooses from all samples, by symbol where one is known."""
        return list(self.names.iloc[self.result.final[self.method].genes])

    def roles(self, method: str | None = None) -> pd.DataFrame:
        """`gene_roles` for the genes of a method, by default this one."""
        result, method = self.result, self.method if method is None else method
        fit = result.final[method]
        prior = isinstance(result.study.methods[method].fit, GeneList)
        encoder = fit.equation and fit.equation.encoder
        return gene_roles(result.training, fit.genes, encoder, prior=prior)

    @property
    def _genes_by_role(self) -> str:
        marker, names = self.roles()["marker"].to_numpy(), np.array(self.genes, dtype=object)
        if marker.all():
            return in_words(names, 30) + ", all of them markers" * (len(names) > 1)
        if not marker.any():
            return f"{in_words(names, 30)}, which work together, with no one gene a clear marker"
        text = f"{counted(marker.sum(), 'marker')}, {in_words(names[marker], 30)}"
        verb = "balances" if (rest := int((~marker).sum())) == 1 else "balance"
        them = "it" if marker.sum() == 1 else "them"
        return f"{text}, and {counted(rest, 'gene')} that {verb} {them}"

    @property
    def finding(self) -> str:
        """The verdict in a sentence."""
        result, outcome = self.result, self.result.outcome
        genes = self._genes_by_role
        if result.study.settings.reference_genes:
            references = self.names.iloc[self.overview.training.preprocessor.references_]
            genes += f", measured against the reference {in_words(references, 30)}"
        return _WORDS["openings"][self.verdict].format(
            count=counted(len(self.genes), "gene"),
            genes=genes,
            task=outcome.task,
            subject="the panel" if self.method == "panel" else result.titles[self.method],
            confounder=self._confounder,
            noun=outcome.noun,
        )

    @property
    def support(self) -> str:
        """The figures behind the verdict, in words."""
        result, outcome, say = self.result, self.result.outcome, _WORDS["support"]
        given, observed = self._predictions, result.resampling.observed
        figures = outcome.format_apart(*outcome.interval(given, observed), result.chance)
        unseen = "cohorts" if result.design == "cohorts" else "samples"
        has_batches = result.data.batches is not None and not outcome.inseparable
        within = ", compared within batches" if has_batches else ""
        said = [say["score"].format(*figures, unseen=unseen, within=within, metric=outcome.title)]
        if result.resampling.by_cohort:
            figures = outcome.format_apart(*result.headline(self.method))
            said.append(say["cohorts"].format(*figures, n=result.n_folds))
        shuffled, random = self.shuffled, self.random if self._like_random else None
        if self.verdict == "calibrate":
            given, shuffled = recalibrated(outcome, given, shuffled)
            said.append(say["matched"].format(outcome.format(outcome.interval(given, observed)[0])))
        for name, control in (("shuffled", shuffled), ("random", random)):
            if control:
                counts = {"matches": control.matches or "None", "runs": len(control.runs)}
                said.append(say[name].format(**counts, p=control.p_value))
        return " ".join(said)

    @cached_property
    def added(self) -> AddedValue | None:
        """What the genes add to the covariates, if those were evaluated."""
        evaluated = set(WITH_COVARIATES) <= set(self.result.methods)
        return added_value(self.result, self.identities) if evaluated else None

    @property
    def answer(self) -> list[str]:
        """The finding, its support and, with covariates, whether the genes add to them."""
        return [self.finding, self.support, *([self.added.sentence] if self.added else [])]

    def conclusion(self, point: OperatingPoint | None = None) -> Conclusion:
        """A report's answer, with any cut-off and any smaller panel that would do."""
        details = [*self.answer[1:], *([point.sentence] if point else [])]
        if self.verdict == "supported" and (smaller := smaller_panel(self.result, self.method)):
            score = self.result.outcome.format(smaller[1])
            details.append(_WORDS["smaller"].format(score, in_words(self.genes[: smaller[0]])))
        findings = self.findings | {"answer": " ".join([self.finding, *details])}
        verdict = self.verdict + _WORDS["like_random"] * self._like_random
        return Conclusion(verdict, self.finding, details, findings)

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader must know before trusting the score. No sample is named."""
        own = [*self._design_cautions(), *self.result.notes, *self._score_cautions()]
        return [*own, *self.result.data.cautions]

    def _design_cautions(self) -> list[str]:
        data, outcome = self.overview.data, self.result.outcome
        sources, found = design.split_sources(data), dict[str, Any]()
        found["inseparable"] = outcome.inseparable
        found["batch"] = self._batch_follows and not outcome.inseparable
        found["sources"] = listing(sources)
        found["hidden"] = self._hidden_columns([n for n in self._hidden if n not in sources])
        if data.cohorts is not None:
            odd = reversed_cohorts(self.result, self.method)
            found["reversed"] = odd and in_words(odd)
        if self.overview.training.preprocessor.scale_ == "counts":
            depths = np.log2(1 + self.overview.samples[["total"]].to_numpy())
            found["depth"] = design.follows_outcome(data, depths)
        batch = next(filter(design.is_technical, self._hidden), None)
        group = next((n for n, holds in self._hidden.items() if not holds and n != batch), None)
        words = {"batch": option("batch", batch), "group": option("group", group)}
        words |= {"covariates": option("covariates"), "noun": outcome.noun}
        return [_WORDS["cautions"][k].format(found=v, **words) for k, v in found.items() if v]

    def _hidden_columns(self, names: list[str]) -> str:
        """The undeclared columns that could pass for the signal, and whether the score holds."""
        if not names:
            return ""
        verb, shared = ("goes", "it") if len(names) == 1 else ("go", "any one of them")
        failed = [repr(name) for name in names if not self._hidden[name]]
        shared = " or ".join(failed) if 0 < len(failed) < len(names) else shared
        return (
            f"{in_words(map(repr, names))} {verb} with both the expression and the "
            f"{self.result.outcome.noun}. Among samples that share {shared}, the score "
            f"{'may be' if failed else 'still beats'} chance."
        )

    def _score_cautions(self) -> list[str]:
        result, outcome = self.result, self.result.outcome
        cautions = outcome.cautions(self._predictions, self.verdict == "supported")
        if rival := clearly_better(result, self.method):
            size = counted(round(result.summary.loc[rival, "n_genes"]), "gene")
            score = outcome.format(result.headline(rival)[0])
            cautions.append(f"{result.titles[rival]} does clearly better: {score}, with {size}.")
        return cautions

    @property
    def findings(self) -> dict[str, Any]:
        """The answer as plain data, for `panel.json`, `run.json` and the site."""
        return {
            "verdict": self.verdict,
            "answer": " ".join(self.answer),
            "cautions": self.cautions,
            "held_out": self.result.headline_record(self.method),
            "p_value": self.shuffled.p_value if self.shuffled else None,
            "qualified": self._like_random or self.result.resampling.by_cohort,
            **(self.added.findings if self.added else {}),
            "genes": self.genes,
            "gene_ids": list(self.names.index[self.result.final[self.method].genes]),
            "fingerprint": self.result.data.fingerprint,
        }

    def freeze(
        self,
        method: str | None = None,
        *,
        point: OperatingPoint | None = None,
        horizon: float | None = None,
        **cut_off: Any,
    ) -> Panel:
        """The method's last fit as a Panel, with this verdict.

        For "panel+covariates", its answer is what its own genes add to the covariates. No other
        method is given this one's verdict, unless the study is confounded. A cut-off is asked
        for as in `Panel.fit`, or by the `point` that `operating_point` scored. Survival is
        predicted at the `horizon`, or where the panel's baseline ends if that is sooner.
        """
        method = self.method if method is None else method
        made = {k: v for k, v in self.findings.items() if k not in ("added", "adds", "qualified")}
        answer = [self.finding, self.support, *([point.sentence] if point else [])]
        if method != self.method:
            shares = self.verdict == "confounded" or f"{self.method}+covariates" == method
            made = {"cautions": self.cautions} | ({"verdict": self.verdict} if shares else {})
            answer = [self.added.sentence] if self.added and method in WITH_COVARIATES else []
        made["answer"], cut_off = " ".join(answer), point.request if point else cut_off
        panel = self.result.freeze(method, provenance=made, identities=self.identities, **cut_off)
        if horizon is None or panel.model.horizon is None:
            return panel
        check_horizon(horizon, self.result.outcome.y["time"].max(), self.result.data.time_unit)
        model: Any = panel.model
        link = replace(model.link, horizon=float(min(horizon, model.link.times[-1])))
        return replace(panel, model=replace(model, link=link))

    @property
    def summary(self) -> pd.DataFrame:
        """The result's summary, with the verdict and the cautions in the method's row."""
        own = {"verdict": self.verdict, "cautions": " ".join(self.cautions)}
        return self.result.summary.join(pd.DataFrame(own, [self.method]))

    @property
    def stability(self) -> pd.DataFrame:
        """How far the choice of genes repeats over folds, for real and for shuffled outcomes.

        Folds share most of their samples, so even luck repeats.
        """
        runs = [self.random.real, *(self.shuffled.runs if self.shuffled else [])]
        indices = [nogueira_index(run.genes, len(self.names))[0] for run in runs]
        tops = [run.top_frequency for run in runs]
        table = pd.DataFrame({"stability": indices, "top_frequency": tops})
        rows = ["Real outcomes", "Shuffled: median", "Shuffled: 95th percentile"]
        table = pd.concat([table[:1], table[1:].quantile([0.5, 0.95])]).set_axis(rows)
        table = table.dropna(how="all").rename_axis("run")
        return self.result.captioned(table, "stability" + "_shuffled" * bool(self.shuffled))

    @property
    def batches(self) -> pd.DataFrame | None:
        """Each batch's samples by any class, and its score when left out. None without batches."""
        if self.across_batches is None:
            return None
        data = self.result.data
        labels = pd.Series("samples", data.X.index) if data.y is None else data.labels
        counts = pd.crosstab(data.batches, labels).rename(columns=str).rename_axis("batch")
        table = pd.concat([counts, self.across_batches.set_index("batch").iloc[:, -1]], axis=1)
        cells = patients_in(data.patients, data.batches, labels)
        return self.result.captioned(table, "batches", public=not too_few(cells).any())

    def by_luck(self, frequencies: pd.Series) -> pd.Series:
        """For each frequency, the share of shuffled runs in which some gene was chosen as often."""
        tops = np.array([run.top_frequency for run in self.shuffled.runs] if self.shuffled else [])
        return frequencies.map(lambda share: np.mean(tops >= share - 1e-9) if len(tops) else np.nan)

    def __repr__(self) -> str:
        title = f"Evidence for {self.method} on {self.result.data.name}: {self.verdict}"
        return "\n".join([title, *self.answer, *self.cautions])


def gather_evidence(
    result: Evaluation,
    method: str = "panel",
    permutations: int | None = None,
    runner: Runner | None = None,
    *,
    identities: pd.DataFrame | None = None,
) -> Evidence:
    """Run the controls for one method of `result`. `permutations=0` skips the shuffles.

    `identities` is `genes.resolve`'s table for the data, where its defaults do not do.
    """
    data = result.data
    has_batches = data.batches is not None and data.batches.nunique() > 1
    return Evidence(
        result,
        method,
        Overview(result.training),
        None if permutations == 0 else permutation_test(result, method, permutations, runner),
        random_panels(result, method, runner=runner),
        design.leave_one_batch_out(result, method, runner) if has_batches else None,
        resolve(data) if identities is None else rows_for(identities, data.X.columns),
    )
