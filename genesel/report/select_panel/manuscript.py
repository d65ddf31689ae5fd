"""The main report's methods paragraph, written from the run itself."""

from ... import __version__
from ...errors import counted
from ...evaluation import Evidence
from ...evaluation.folds import patient_codes
from ...methods import METHODS, Ranking
from .answer import in_words

_STATISTICS = (
    "Nadeau C, Bengio Y. Inference for the generalization error. Mach Learn 2003.",
    "Nogueira S, Sechidis K, Brown G. On the stability of feature selection algorithms. JMLR 2018.",
    "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample predictions for "
    "efficient and accurate cross-validation. Mach Learn 2018.",
)


def citations(evidence: Evidence) -> list[str]:
    cited = [METHODS[name].citation for name in evidence.result.methods]
    return [*filter(None, cited), *_STATISTICS]


def methods_text(evidence: Evidence) -> str:
    """Plain text that is ready for a manuscript."""
    result, data = evidence.result, evidence.result.data
    given, settings = result.parameters, result.study.settings
    unit = "sample" if data.groups is None else "patient"
    scheme = f"{counted(given['repeats'], 'repeat')} of stratified {given['folds']}-fold"
    if result.n_folds == patient_codes(data).max() + 1:
        scheme = f"leave-one-{unit}-out"
    searches = settings.budget.describe()
    if not searches and result.summary["search_score"].notna().any():
        searches = f"Searches scored genes by leaving out one {unit} at a time."
    design = [
        f"Genes were selected with genesel {__version__} from {data.X.shape[1]:,} genes measured "
        f"in {len(data.X):,} samples of {len(result.classes)} classes.",
        evidence.overview.preprocessor.describe(),
        f"Performance was estimated by {scheme} cross-validation (seed {given['random_state']}), "
        "with preprocessing, selection and tuning fitted on each fold's training samples alone.",
        "" if data.groups is None else "Each patient's samples stayed in one fold, inner or outer.",
        searches,
    ]
    methods = [
        f"{method.title}: {method.description.format(budget=settings.budget)}."
        for method in map(METHODS.__getitem__, result.methods)
    ]
    if any(isinstance(METHODS[name].fit, Ranking) for name in result.methods):
        methods.append(
            f"Rankings were cut at {counted(settings.ranked_genes, 'gene')}, which were "
            "z-scored and classified by class-weighted logistic regression."
        )
    if settings.cap:
        methods.append(f"No method could use more than {counted(settings.cap, 'gene')}.")
    for parameter, verb in (("include", "Forced into every panel"), ("exclude", "Banned")):
        if given[parameter]:
            methods.append(f"{verb}: {in_words(given[parameter], 30)}.")
    if settings.network is not None:
        methods.append(settings.network.describe())
    statistics = [
        "Scores were computed from the pooled held-out predictions of each repeat and averaged. "
        "The 95% intervals are the envelope of Nadeau and Bengio's corrected t interval and of "
        f"Wilson's interval on the number of {unit}s, with the upper end raised to allow for the "
        "final fit's larger training set. Stability is Nogueira's index.",
        "Methods were compared by the corrected t on shared folds, with a standard error no less "
        "than McNemar's, and the best score was corrected by Tsamardinos's bootstrap."
        if len(result.methods) > 1
        else "",
        f"Significance was tested by repeating the panel's whole procedure on "
        f"{len(evidence.shuffled.scores)} permutations of the labels, made within the first "
        f"repeat's folds{'' if data.groups is None else ' and respecting patients'}."
        if evidence.shuffled
        else "",
        "The reported genes come from one last fit on all samples.",
    ]
    return "\n\n".join(" ".join(filter(None, part)) for part in (design, methods, statistics))
