"""What the same procedure scores with nothing to find: shuffled outcomes, and random genes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..dataset import Displayed
from ..engine.folds import Split, derived_seed, drawn_folds, fold_splits, in_sample_order
from ..engine.result import Evaluation
from ..engine.runner import Runner
from ..engine.study import Fold, Study
from ..errors import check_count
from ..methods.selected import BestGenes, fit_best
from ..outcomes import Outcome
from ..plots.captions import captioned

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SIGNIFICANCE = 0.05
# With these two stages, noise is called significant 4.6% of the time.
FIRST_SHUFFLES, MOST_SHUFFLES = 39, 90
_SHARING = 20  # shuffles that share one draw of the folds, and so their preprocessing


@dataclass(frozen=True, eq=False)
class Run:
    """One pass of cross-validation."""

    outcome: Outcome
    folds: np.ndarray
    predictions: np.ndarray
    genes: list[np.ndarray]  # in each fold

    @property
    def score(self) -> float:
        return self.outcome.score(self.predictions, self.folds)

    @property
    def top_frequency(self) -> float:
        """The share of folds that chose the gene that was chosen most."""
        return np.bincount(np.concatenate(self.genes)).max(initial=0) / len(self.genes)


@dataclass(frozen=True, eq=False, repr=False)
class Control(Displayed):
    """A method's held-out score on the first repeat's folds, beside those of a control's runs."""

    label: str
    real: Run
    runs: list[Run]
    same_model: bool = True  # as the real run's, so that their sureness can be compared

    @property
    def observed(self) -> float:
        return self.real.score

    @cached_property
    def scores(self) -> np.ndarray:
        return np.array([run.score for run in self.runs])

    @property
    def matches(self) -> int:
        """How many control runs did as well. Of two with one score, the surer did better.

        With ten samples, luck is often right about them all, but seldom by a wide margin.
        """
        sureness = np.array([run.outcome.sureness(run.predictions) for run in self.runs])
        gaps = self.scores - self.observed
        ties = (sureness - self.real.outcome.sureness(self.real.predictions)) * self.same_model
        return int(np.sum(~(np.where(np.abs(gaps) < 1e-9, ties, gaps) < -1e-12)))

    @property
    def p_value(self) -> float:
        """The share of control runs that did as well, counting the real run as one."""
        return (1 + self.matches) / (1 + len(self.runs))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from ..plots import control_scores

        metric = self.real.outcome.headline
        entry = "permutations" if self.same_model else "random_panels"
        scores = captioned(pd.Series(self.scores), entry, sentence=repr(self))
        return control_scores(scores, self.observed, self.label, ax, metric=metric)

    def __repr__(self) -> str:
        text = self.real.outcome.format
        ranked = self.matches < np.sum(self.scores > self.observed - 1e-9)
        return (
            f"{self.label} score {text(np.median(self.scores))} at the median and "
            f"{text(self.scores.max())} at best in {len(self.runs)} runs. The real run scores "
            f"{text(self.observed)} on the first repeat's folds (p = {self.p_value:.2g})."
            + " Equal scores are ranked by how sure their calls were."
            * bool(ranked)
        )


def _first_repeat(result: Evaluation, method: str) -> Run:
    genes = [fit.genes for fit in result.fits(method)[: result.n_folds]]
    return Run(result.outcome, result.folds[0], result.held_out_predictions(method)[0], genes)


def permutation_test(
    result: Evaluation, method: str, permutations: int | None = None, runner: Runner | None = None
) -> Control:
    """Repeat selection, tuning and prediction on shuffled outcomes, in folds drawn afresh.

    By default it stops after 39 shuffles if they settle which side of 0.05 the p-value is on,
    and otherwise goes on to 90.
    """
    check_count("permutations", FIRST_SHUFFLES if permutations is None else permutations)
    real, runner = _first_repeat(result, method), runner or Runner()
    runs = _shuffled_runs(result, method, range(1, 1 + (permutations or FIRST_SHUFFLES)), runner)
    control = Control("Shuffled outcomes", real, runs)
    if permutations or not 0 < control.matches <= SIGNIFICANCE * (1 + MOST_SHUFFLES) - 1:
        return control
    more = _shuffled_runs(result, method, range(1 + len(runs), 1 + MOST_SHUFFLES), runner)
    return replace(control, runs=runs + more)


def _shuffled_runs(result: Evaluation, method: str, numbers: range, runner: Runner) -> list[Run]:
    """Shuffles come in families. Each starts from a free shuffle, with folds of its own, and its
    members move outcomes within those folds. The real run is member 0 of the first family, so
    that without a signal it is like any other, and the p-value is exact.
    """
    size = _SHARING if result.design != "drawn" or _folds_leave_room(result) else 1
    families = [
        _family(result, number, [each for each in numbers if each // size == number])
        for number in range(numbers[0] // size, numbers[-1] // size + 1)
    ]
    jobs = [
        (method, split, sources)
        for folds, sources in families
        for split in fold_splits(folds[np.newaxis], result.random_state)
    ]
    finished = iter(runner.map(_fit_family, result.study, jobs, "Shuffling the outcomes"))
    runs = []
    for folds, sources in families:
        for source, *parts in zip(sources, *islice(finished, folds.max() + 1), strict=True):
            genes, predictions = map(list, zip(*parts, strict=True))
            outcome = result.data.with_outcome_of(result.data, source).outcome
            runs.append(Run(outcome, folds, in_sample_order(predictions, folds[None])[0], genes))
    return runs


def _folds_leave_room(result: Evaluation) -> bool:
    """Whether shuffles within the folds are all different, and undo the outcome as free ones do.

    In small batches most samples have no one to swap with, and would keep the real signal.
    """
    outcome, patients = result.outcome, result.resampling.patients
    rng = np.random.default_rng(0)
    free, within = (
        outcome.strata[[outcome.shuffle(patients, rng, folds) for _ in range(_SHARING)]]
        for folds in (None, result.folds[0])
    )
    differ = len(np.unique([outcome.strata, *within], axis=0)) > _SHARING
    return differ and np.mean(within != outcome.strata) > 0.85 * np.mean(free != outcome.strata)


def _family(
    result: Evaluation, number: int, members: list[int]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """A family's folds, and for each member the rows whose outcomes the samples take."""
    data, folds, patients = result.study.data, result.folds[0], result.resampling.patients
    seed = derived_seed(result.random_state, 0, 0, number)
    start = np.arange(len(folds))
    if number and result.design == "drawn":
        start = result.outcome.shuffle(patients, np.random.default_rng(seed))
        folds = drawn_folds(data.with_outcome_of(data, start), result.n_folds, seed)
    # Given folds must stay as stratified as they were. Those of one class are dealt together.
    outcome = replace(result.outcome, y=result.outcome.y[start])
    varied = pd.Series(outcome.strata).groupby(folds).transform("nunique").to_numpy() > 1
    within = np.where(varied | (result.design != "given"), folds, -1)
    rngs = (np.random.default_rng([seed, member]) for member in members)
    return folds, [start[outcome.shuffle(patients, rng, within)] for rng in rngs]


def _fit_family(
    study: Study, job: tuple[str, Split, list[np.ndarray]]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The genes and held-out predictions of each member in one fold."""
    method, split, sources = job
    first = study.data.with_outcome_of(study.data, sources[0])
    fold, results = Fold(replace(study, data=first), split), []
    for source in sources:
        data = fold.training.data.with_outcome_of(study.data, source[fold.split.train])
        fold.training = fold.training.relabelled(data)
        fitted = study.methods[method].fit(fold.training)
        results.append((np.asarray(fitted.columns), fold.held_out(fitted.predict)))
    return results


def predict_split(study: Study, job: tuple[str, Split]) -> np.ndarray:
    """A job for a Runner: a method's predictions, good for a score, in a split of any shape."""
    fold = Fold(study, job[1])
    return fold.scorable(study.methods[job[0]].fit(fold.training).predict(fold.unseen))


def random_panels(
    result: Evaluation, method: str, panels: int = 99, runner: Runner | None = None
) -> Control:
    """Score panels of random genes, as many in each fold as the method chose there, up to 30.

    A random panel keeps its genes from fold to fold, and is weighted by the plain model.
    """
    check_count("panels", panels)
    real = _first_repeat(result, method)
    splits = fold_splits(result.folds[:1], result.random_state)
    sizes = np.clip([len(genes) for genes in real.genes], 1, 30)
    jobs = [(*job, panels, result.random_state) for job in zip(splits, sizes, strict=True)]
    parts = (runner or Runner()).map(_fit_random, result.study, jobs, "Trying random genes")
    runs = [
        replace(real, predictions=in_sample_order(list(each), result.folds[:1])[0], genes=[])
        for each in zip(*parts, strict=True)
    ]
    return Control("Random genes", real, runs, same_model=False)


def _fit_random(study: Study, job: tuple[Split, int, int, int]) -> list[np.ndarray]:
    split, size, panels, seed = job
    fold, rng = Fold(study, split), np.random.default_rng(seed)
    size = min(size, len(fold.training.columns))
    orders = (rng.permutation(study.data.X.shape[1])[fold.training.columns] for _ in range(panels))
    drawn = (BestGenes(np.argpartition(order, size - 1)[:size]) for order in orders)
    return [fold.scorable(fit_best(fold.training, genes).predict(fold.unseen)) for genes in drawn]
