"""The verdict on one method, from everything that can check its held-out score."""

from dataclasses import dataclass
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
from ..methods.given import GeneList
from ..methods.shortcuts import WITH_COVARIATES
from ..methods.signature import Published
from ..outcomes.disclosure import patients_in, too_few
from ..panel import Panel
from ..panel.roles import gene_roles
from . import design
from .added_value import AddedValue, added_value
from .by_cohort import reversed_cohorts
from .comparison import clearly_better, smaller_panel
from .controls import SIGNIFICANCE, Control, permutation_test, random_panels
from .operating_point import OperatingPoint
from .quality import Overview
from .verdict import recalibrated, verdict

_OPENINGS = {
    "supported": "{count} can {task}: {genes}.",
    "calibrate": "Calibrate before use. {count} rank the samples, but the cut-off or scale moved, "
    "so they can {task} only once it is set on the laboratory's own samples: {genes}.",
    "weak": "The evidence is weak. These data do not show clearly that {count} can {task}: "
    "{genes}.",
    "chance": "No better than chance. These data do not show that {subject} can {task}. Do not "
    "read meaning into its genes.",
    "confounded": "Confounded: {confounder} follows the {noun}, and these data do not show that "
    "{subject} can {task} among samples that share it. Do not read meaning into its genes.",
}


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
        data = self.overview.data
        if data.batches is None:
            return False
        return design.follows_outcome(data, design.indicators(data.batches))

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

    @cached_property
    def names(self) -> pd.Series:
        """For each gene id, its symbol where one is known."""
        symbols = self.identities.set_index("id")["symbol"]
        return symbols.fillna(symbols.index.to_series())

    @property
    def genes(self) -> list[str]:
        """The genes that the method chooses from all samples, by symbol where one is known."""
        return list(self.names.iloc[self.result.final[self.method].genes])

    def roles(self, method: str | None = None) -> pd.DataFrame:
        """`gene_roles` for the genes of a method, by default this one."""
        result, method = self.result, self.method if method is None else method
        fit, prior = (
            result.final[method],
            isinstance(result.study.methods[method].fit, GeneList | Published),
        )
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
        return _OPENINGS[self.verdict].format(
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
        result, outcome = self.result, self.result.outcome
        given, observed = self._predictions, result.resampling.observed
        figures = (*outcome.interval(given, observed), result.chance)
        score, low, high, chance = outcome.format_apart(*figures)
        unseen = "cohorts" if result.design == "cohorts" else "samples"
        has_batches = result.data.batches is not None and not outcome.inseparable
        within = ", compared within batches" if has_batches else ""
        text = (
            f"On {unseen} that took no part in choosing the genes{within}, the {outcome.title} is "
            f"{score} (95% interval {low} to {high}); guessing gives {chance}."
        )
        if result.resampling.by_cohort:
            low, high = map(outcome.format, result.headline(self.method)[1:])
            text += (
                f" That interval is for these {result.n_folds} cohorts; the next laboratory may "
                f"see {low} to {high}."
            )
        control = self.shuffled
        if self.verdict == "calibrate":
            given, control = recalibrated(outcome, given, control)
            score = outcome.format(outcome.interval(given, observed)[0])
            text += f" Matched to the mix of outcomes where it was tested, the score is {score}."
        if control:
            text += (
                f" {control.matches or 'None'} of {len(control.runs)} runs on shuffled outcomes "
                f"did as well (p = {control.p_value:.2g})."
            )
        if self.verdict not in ("chance", "confounded") and self.random.p_value > SIGNIFICANCE:
            text += (
                f" Random genes can do about as well: {self.random.matches} of "
                f"{len(self.random.runs)} random panels did (p = {self.random.p_value:.2g}), so "
                "these particular genes are not shown to be special."
            )
        return text

    @cached_property
    def added(self) -> AddedValue | None:
        """What the genes add to the covariates, if those were evaluated."""
        evaluated = set(WITH_COVARIATES) <= set(self.result.methods)
        return added_value(self.result, self.identities) if evaluated else None

    @property
    def answer(self) -> list[str]:
        """The finding, its support and, with covariates, whether the genes add to them."""
        return [self.finding, self.support, *([self.added.sentence] if self.added else [])]

    def details(self, point: OperatingPoint | None = None) -> list[str]:
        """The rest of a report's answer, with any cut-off and any smaller panel that would do."""
        details = [*self.answer[1:], *([point.sentence] if point else [])]
        if self.verdict == "supported" and (smaller := smaller_panel(self.result, self.method)):
            genes, score = (
                in_words(self.genes[: smaller[0]]),
                self.result.outcome.format(smaller[1]),
            )
            details.append(f"A smaller panel does nearly as well, at {score}: {genes}.")
        return details

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader must know before trusting the score. No sample is named."""
        return [
            *self._design_cautions(),
            *self.result.notes,
            *self._score_cautions(),
            *self.result.data.cautions,
        ]

    def _design_cautions(self) -> list[str]:
        data, outcome, cautions = self.overview.data, self.result.outcome, []
        if outcome.inseparable:
            cautions.append(
                f"The {outcome.noun} changes with the batch and not within it, so no analysis can "
                "tell the two apart. Process samples of every kind together."
            )
        elif self._batch_follows:
            cautions.append(
                f"The batch follows the {outcome.noun}, so genes were chosen and scored within "
                "batches, where knowing the batch earns nothing."
            )
        sources = design.split_sources(data)
        cautions += [
            f"The sheet's column {name!r} names too few sources to hold any out, so the score is "
            "for new samples of those same sources."
            for name in sources
        ]
        for holds, words in ((False, "may be"), (True, "still beats")):
            names = [n for n, held in self._hidden.items() if held == holds and n not in sources]
            if names:
                cautions.append(
                    f"The sheet's column {names[0]!r} shapes the expression and follows the "
                    f"{outcome.noun}. Among samples that share it the score {words} chance. If it "
                    f"is technical, declare it with {option('batch', names[0])}, or a number with "
                    f"{option('covariates', names[:1])}. If it names where samples came from, use "
                    f"{option('group', names[0])}."
                    + f" The same goes for {in_words(map(repr, names[1:]))}."
                    * (len(names) > 1)
                )
        if data.cohorts is not None and (
            odd := reversed_cohorts(outcome, self._predictions, data.patients, data.cohorts)
        ):
            cautions.append(
                f"The predictions are reversed in {in_words(odd)}. The cohorts probably code the "
                f"{outcome.noun} in opposite ways, or one has its values upside down, as Ct is. "
                "Check each cohort's labels and scale."
            )
        if self.overview.training.preprocessor.scale_ == "counts":
            depths = np.log2(1 + self.overview.samples[["total"]].to_numpy())
            if design.follows_outcome(data, depths):
                cautions.append(
                    f"Sequencing depth follows the {outcome.noun}. Depth itself was evened out, "
                    "but samples that were sequenced apart may differ in other technical ways."
                )
        return cautions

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
            **({"added": self.added.sentence, "adds": self.added.adds} if self.added else {}),
            "genes": self.genes,
            "gene_ids": list(self.names.index[self.result.final[self.method].genes]),
            "fingerprint": self.result.data.fingerprint,
        }

    def freeze(
        self, method: str | None = None, *, point: OperatingPoint | None = None, **cut_off: Any
    ) -> Panel:
        """The method's last fit as a Panel, with this verdict.

        For "panel+covariates", its answer is what its own genes add to the covariates. A cut-off
        is asked for as in `Panel.fit`, or by the `point` that `operating_point` scored.
        """
        findings, method = self.findings, self.method if method is None else method
        answer = [self.finding, self.support, *([point.sentence] if point else [])]
        if method != self.method:
            findings = {name: findings[name] for name in ("verdict", "cautions")}
            answer = [self.added.sentence] if self.added and method in WITH_COVARIATES else []
        if point:
            cut_off = point.request
        findings = {name: findings[name] for name in findings if name not in ("added", "adds")}
        findings["answer"] = " ".join(answer)
        return self.result.freeze(
            method, provenance=findings, identities=self.identities, **cut_off
        )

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
        rows = {
            "Real outcomes": table.iloc[0],
            "Shuffled: median": table.iloc[1:].median(),
            "Shuffled: 95th percentile": table.iloc[1:].quantile(0.95),
        }
        table = pd.DataFrame(rows).T.dropna(how="all").rename_axis("run")
        return self.result.captioned(table, "stability" + "_shuffled" * bool(self.shuffled))

    @property
    def batches(self) -> pd.DataFrame | None:
        """Each batch's samples by class, and its score when left out. None without batches."""
        if self.across_batches is None:
            return None
        data = self.result.data
        counts = pd.crosstab(data.batches, data.labels).rename(columns=str).rename_axis("batch")
        table = counts.join(self.across_batches.set_index("batch").iloc[:, -1], rsuffix=" ")
        cells = patients_in(data.patients, data.batches, data.labels)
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
        resolve(data) if identities is None else identities,
    )
