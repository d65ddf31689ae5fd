"""A methods text for a paper, written from the run itself, with its verdict and references."""

from collections.abc import Iterator
from dataclasses import dataclass

from .. import __version__
from ..dataset import Displayed
from ..errors import counted, in_words
from ..panel.assay import ALONE
from ..panel.threshold import INNER_FOLDS
from ..storage import facts
from .evidence import Evidence
from .operating_point import OperatingPoint
from .reporting import left_out_table


@dataclass(frozen=True, repr=False)
class Manuscript(Displayed):
    """`text` has blank lines between paragraphs, and cites the `references` by their numbers."""

    text: str
    references: list[str]

    def __repr__(self) -> str:
        return "\n".join([self.text, "", *self.references])


class _Writer:
    """Gives the sentences of `data/manuscript.toml`, and numbers works as they are first cited."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __call__(self, key: str, *fields: object) -> str:
        return facts("manuscript")[key].format(*fields, cite=self)

    def __getitem__(self, citation: str) -> str:
        """The mark for some keys of references.toml, or for a reference that is written out."""
        known, keys = facts("references"), citation.split()
        works = [known[key] for key in keys] if set(keys) <= set(known) else [citation]
        numbers = [self.numbers.setdefault(work, len(self.numbers) + 1) for work in works]
        return f" [{', '.join(map(str, sorted(numbers)))}]" if numbers else ""


def manuscript(evidence: Evidence, point: OperatingPoint | None = None) -> Manuscript:
    """What was done and found, for any kind of outcome. It names no sample."""
    say = _Writer()
    done = [part(evidence, say) for part in (_design, _methods, _statistics)]
    found = [*evidence.answer, *([point.sentence] if point else []), *evidence.cautions]
    text = "\n\n".join(map(" ".join, [*done, _clinical(evidence, point, say), found]))
    return Manuscript(text, [f"[{number}] {work}" for work, number in say.numbers.items()])


def _design(evidence: Evidence, say: _Writer) -> Iterator[str]:
    result, data, outcome = evidence.result, evidence.overview.data, evidence.result.outcome
    genes = counted(data.X.shape[1], "gene")
    yield say("study", __version__, genes, evidence.overview.size, say[data.citation])
    yield say("outcome", outcome.introduction, outcome.describe())
    if data.left_out:
        reasons = [f"{n:,} ({why})" for why, n in left_out_table(data).itertuples(index=False)]
        yield say("left_out", in_words(reasons, 5))
    steps = evidence.overview.training.preprocessor
    yield steps.describe() if result.study.preprocess else say("as_read")
    yield from (say(f"by_{way}") for way in ALONE if way in _normalised_by(evidence))
    scheme = f"{counted(len(result.folds), 'repeat')} of {result.n_folds}-fold cross-validation"
    if result.design == "cohorts":
        scheme = f"leaving out each of {result.n_folds} cohorts in turn"
    elif result.n_folds == data.patients.max() + 1:
        scheme = "leave-one-out cross-validation"
    yield say("folds", scheme, result.random_state)
    if data.groups is not None:
        yield say("patients")
    if data.blocks is not None and not outcome.inseparable:
        blocks = ["cohorts"] * (data.cohorts is not None) + ["batches"] * (data.batches is not None)
        yield say("blocks", in_words(blocks))


def _normalised_by(evidence: Evidence) -> list[str]:
    """For each method that is a panel."""
    fits = evidence.result.final.values()
    return [fit.equation.assay.normalised_by for fit in fits if fit.equation]


def _methods(evidence: Evidence, say: _Writer) -> Iterator[str]:
    study, settings = evidence.result.study, evidence.result.study.settings
    for method in study.methods.values():
        description = method.description.format(budget=settings.budget)
        yield f"{method.title}: {description}{say[method.citation]}."
    if evidence.result.summary["search_score"].notna().any():
        yield settings.budget.describe() or say("searches")
    if settings.cap:
        yield say("n_genes" if settings.n_genes else "max_genes", counted(settings.cap, "gene"))
    if _normalised_by(evidence) and not settings.n_genes:
        yield say("usual_size")
    for name in ("include", "exclude"):
        if genes := evidence.parameters[name]:
            yield say(name, in_words(genes, 30))
    if settings.measurable:
        yield say("measurable")
    if settings.network is not None:
        yield settings.network.describe()
    yield say("last_fit")


def _statistics(evidence: Evidence, say: _Writer) -> Iterator[str]:
    yield from map(say, evidence.result.outcome.scoring)
    if evidence.result.design == "cohorts":
        yield say("cohorts")
    yield say("stability")
    if len(evidence.result.methods) > 1:
        yield say("paired")
    if evidence.shuffled:
        yield say("shuffled", len(evidence.shuffled.runs))
    yield say("random", len(evidence.random.runs))


def _clinical(evidence: Evidence, point: OperatingPoint | None, say: _Writer) -> Iterator[str]:
    if (covariates := evidence.result.data.covariates) is not None and evidence.added:
        yield say("covariates", in_words(covariates))
    if point and point.asked:
        yield say("cut_off", INNER_FOLDS)
    if point:
        yield say("benefit")
    yield say("guidance")
