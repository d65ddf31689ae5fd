"""A methods text for a paper, written from the run itself, with its verdict and references."""

from collections.abc import Iterator
from dataclasses import dataclass

from .. import __version__
from ..dataset import Displayed
from ..errors import counted, in_words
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


class _Citations:
    """Numbers works in the order in which they are first cited."""

    def __init__(self) -> None:
        self.known = facts("references")
        self.numbers: dict[str, int] = {}

    def __call__(self, citation: str) -> str:
        """The mark for some keys of references.toml, or for a reference that is written out."""
        keys = citation.split()
        works = map(self.known.get, keys) if set(keys) <= set(self.known) else [citation]
        numbers = [self.numbers.setdefault(str(work), len(self.numbers) + 1) for work in works]
        return f" [{', '.join(map(str, sorted(numbers)))}]" if numbers else ""


def manuscript(evidence: Evidence, point: OperatingPoint | None = None) -> Manuscript:
    """What was done and found, for any kind of outcome. It names no sample."""
    cite = _Citations()
    found = [evidence.findings["answer"], point.sentence if point else "", *evidence.cautions]
    parts = [
        _design(evidence, cite),
        _methods(evidence, cite),
        _statistics(evidence, cite),
        _clinical(evidence, point, cite),
        found,
    ]
    paragraphs = [" ".join(filter(None, part)) for part in parts]
    references = [f"[{number}] {work}" for work, number in cite.numbers.items()]
    return Manuscript("\n\n".join(filter(None, paragraphs)), references)


def _design(evidence: Evidence, cite: _Citations) -> Iterator[str]:
    result, data = evidence.result, evidence.overview.data
    n_patients = data.patients.max() + 1
    patients = "" if data.groups is None else f" from {counted(n_patients, 'patient')}"
    yield (
        f"Genes were selected with genesel {__version__} from {counted(data.X.shape[1], 'gene')} "
        f"measured in {len(data.X):,} samples{patients}{cite(data.citation)}. The outcome was "
        f"{result.outcome.introduction} {result.outcome.describe()}."
    )
    if data.left_out:
        reasons = [f"{n:,} ({why})" for why, n in left_out_table(data).itertuples(index=False)]
        yield f"Samples left out beforehand: {in_words(reasons, 5)}."
    yield evidence.overview.training.preprocessor.describe()
    scheme = f"{counted(len(result.folds), 'repeat')} of {result.n_folds}-fold cross-validation"
    if result.design == "cohorts":
        scheme = f"leaving out each of {result.n_folds} cohorts in turn"
    elif result.n_folds == n_patients:
        scheme = "leave-one-out cross-validation"
    yield (
        f"Performance was estimated by {scheme} (seed {result.random_state}), with preprocessing, "
        "selection and tuning fitted on each fold's training samples alone."
    )
    if data.groups is not None:
        yield "Each patient's samples stayed in one fold, inner or outer."
    if data.blocks is not None and not result.outcome.inseparable:
        blocks = ["cohorts"] * (data.cohorts is not None) + ["batches"] * (data.batches is not None)
        yield f"Genes were chosen and scored within {in_words(blocks)}."


def _methods(evidence: Evidence, cite: _Citations) -> Iterator[str]:
    study, given = evidence.result.study, evidence.parameters
    settings = study.settings
    for method in study.methods.values():
        description = method.description.format(budget=settings.budget)
        yield f"{method.title}: {description}{cite(method.citation)}."
    if evidence.result.summary["search_score"].notna().any():
        yield settings.budget.describe() or "Searches left out one patient at a time."
    if settings.cap:
        yield f"No method could use more than {counted(settings.cap, 'gene')}."
    for parameter, verb in (("include", "Forced into every panel"), ("exclude", "Banned")):
        if given[parameter]:
            yield f"{verb}: {in_words(given[parameter], 30)}."
    if given.get("measurable"):
        yield "Only genes that the target platform measures could be chosen."
    if settings.network is not None:
        yield settings.network.describe()
    yield "The reported genes come from one last fit on all samples."


def _statistics(evidence: Evidence, cite: _Citations) -> Iterator[str]:
    result = evidence.result
    yield from (f"{sentence}{cite(works)}." for sentence, works in result.outcome.scoring)
    if result.resampling.by_cohort:
        yield (
            "The interval for these cohorts counts their patients, and decides the verdict. That "
            "for another laboratory is Student's prediction interval from the cohorts' scores."
        )
    yield f"The stability of the choice of genes is Nogueira's index{cite('nogueira2018')}."
    if len(result.methods) > 1:
        yield "Methods were compared by paired differences on the folds that they shared."
    if evidence.shuffled:
        yield (
            f"Significance was tested by repeating the whole procedure on "
            f"{len(evidence.shuffled.runs)} permutations of the outcome, which respected any "
            "patients, batches and cohorts."
        )
    yield (
        f"The genes were also compared with {len(evidence.random.runs)} random sets of as many "
        f"genes{cite('venet2011')}."
    )


def _clinical(evidence: Evidence, point: OperatingPoint | None, cite: _Citations) -> Iterator[str]:
    if (covariates := evidence.result.data.covariates) is not None and evidence.added:
        yield (
            f"The covariates ({in_words(covariates)}) were encoded inside each fold, numbers as "
            "linear splines and text as indicators, with missing values at the training mean. "
            "Among patients with none missing, added information was tested by the generalised "
            "covariance between the outcome and the combined model's held-out predictions, given "
            f"the covariates{cite('tibshirani2002 shah2020')}, one-sided and with the variance "
            "doubled to allow for cross-validation. Genes were said to add only if the interval of "
            "the gain also lay above zero."
        )
    if point:
        yield (
            f"The cut-off was chosen from the held-out predictions of an inner {INNER_FOLDS}-fold "
            "cross-validation of each training set, and net benefit was found by decision curve "
            f"analysis{cite('vickers2006')}."
        )
    yield f"Reporting guidance is in TRIPOD+AI and REMARK{cite('collins2024 mcshane2005')}."
