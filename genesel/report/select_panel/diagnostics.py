"""The main report's sections on the recommended method's mistakes and controls."""

import numpy as np

from ...errors import counted
from ...evaluation import Evaluation, Evidence, diagnostics
from ...plots import predictions as plots
from ...plots.evaluation import control_scores
from ..page import Page


def show_mistakes(page: Page, result: Evaluation, method: str) -> None:
    """The confusion matrix, each class's sensitivity, and samples that are never called right."""
    page.figure(
        plots.confusion_matrix(diagnostics.confusion(result, method)),
        "Held-out calls, in samples, averaged over the repeats. Right calls lie on the diagonal.",
        "confusion",
    )
    headings = ["Class", "Samples", "Sensitivity", "95% from", "to", "Specificity"]
    page.table(
        diagnostics.per_class(result, method).set_axis(headings, axis=1),
        "Sensitivity is the share of a class that is recognised. Specificity is the share of the "
        "other samples that are not mistaken for it.",
        "per_class",
        formats=dict.fromkeys(headings[2:], "{:.0%}"),
    )
    # With one repeat these are just the errors above, and guesses say nothing of a label.
    if len(result.folds) < 2 or not result.beats_chance(method):
        return
    wrong = diagnostics.always_wrong(result, method)
    if wrong.empty:
        page.say("No sample was misclassified in every repeat.")
        return
    page.say(
        "Misclassified in every repeat: {count}. Check labels and quality, but drop no sample "
        "for being hard: the next patients will include hard ones too.",
        count=counted(len(wrong), "sample"),
    )
    page.table(
        wrong.set_axis(["Sample", "Class", "Called", "Probability of its class"], axis=1),
        "Samples that are always misclassified.",
        "always_wrong",
        formats={"Probability of its class": "{:.0%}"},
        most_rows=15,
        per_sample=True,
    )


def show_probabilities(page: Page, result: Evaluation, method: str) -> None:
    """ROC and calibration."""
    page.figure(
        plots.roc(diagnostics.roc_curves(result, method), result.classes),
        "ROC: what each gain in sensitivity costs in false positives. The dotted line is guessing.",
        "roc",
    )
    page.figure(
        plots.calibration_curve(diagnostics.calibration(result, method)),
        "Calibration, with the classes weighted equally. Trustworthy probabilities lie on the "
        "dotted line; larger points hold more predictions.",
        "calibration",
    )


def show_controls(page: Page, evidence: Evidence) -> None:
    """The real score among those of shuffled labels and of random genes."""
    for control, label, name, caption in (
        (
            evidence.shuffled,
            "Shuffled labels",
            "permutations",
            "The whole procedure, from preprocessing to prediction, repeated on shuffled labels.",
        ),
        (
            evidence.random,
            "Random genes",
            "random_panels",
            "As many random genes as the panel has, which may differ from the number in the table "
            "of methods. They do well where the classes differ in many genes.",
        ),
    ):
        if control is None:
            page.say("The test on shuffled labels was switched off.")
            continue
        page.say(
            "**{label}** score {median:.0%} at the median and {best:.0%} at best in {runs} runs on "
            "the first repeat's folds, where the real run scores {observed:.0%} (p = {p:.2g}).",
            label=label,
            median=np.median(control.scores),
            best=control.scores.max(),
            runs=len(control.scores),
            observed=control.observed,
            p=control.p_value,
        )
        page.figure(control_scores(control.scores, control.observed, label), caption, name)
