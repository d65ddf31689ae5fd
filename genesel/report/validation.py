"""The sections of validate.ipynb: a saved panel on a new cohort."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, roc_curve

from ..catalogue import load, open_dataset
from ..dataset import Dataset
from ..errors import GeneselError, counted, listing
from ..evaluation.folds import patient_codes
from ..evaluation.metrics import estimates
from ..panel import Panel
from ..plots import predictions as plots
from ..plots.samples import heatmap
from ..storage import sha256
from .page import Page

_PERCENT = "{:.1%}"
_FEW_SAMPLES = 5
_INTERVAL = {
    "balanced_accuracy": "Called rightly",
    "balanced_accuracy_low": "95% from",
    "balanced_accuracy_high": "to",
}


@dataclass(frozen=True, eq=False)
class Validation:
    """A panel's calls on a labelled cohort. Samples of classes that it never saw are not scored."""

    panel: Panel
    data: Dataset
    inputs: dict[str, str] = field(default_factory=dict)  # the panel file's SHA-256, by name
    refused: pd.DataFrame | None = None  # samples left out of `data`, and why

    @cached_property
    def classes(self) -> list[str]:
        return [str(name) for name in self.panel.classes]

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row per sample: its label, call and probabilities."""
        if self.data.y is None:
            raise GeneselError(
                f"{self.data.name} has no class labels to check the calls against. "
                "Name them with `label`, or use `genesel predict` for the calls alone."
            )
        spelling = {name.casefold(): name for name in self.classes}
        labels = [
            name if name in self.classes else spelling.get(name.casefold(), name)
            for name in map(str, self.data.y)
        ]
        if not set(labels) & set(self.classes):
            raise GeneselError(
                f"The cohort's classes, {listing(sorted(set(labels)))}, are not the panel's, "
                f"{listing(self.classes)}. Rename them with --classes 'PanelName=CohortName' ..."
            )
        calls = self.panel.predict(self.data).astype({"predicted": str})
        calls.insert(1, "label", labels)
        return calls

    @cached_property
    def scored(self) -> pd.DataFrame:
        calls = self.predictions.assign(patient=patient_codes(self.data))
        return calls[calls["label"].isin(self.classes)]

    @cached_property
    def summary(self) -> pd.Series:
        """The metrics of `evaluate`, with Wilson's 95% intervals counting patients."""
        return pd.Series(self._estimates(self.scored) | {"n_genes": len(self.panel.genes)})

    @cached_property
    def values(self) -> pd.DataFrame:
        """The panel's genes on the log scale."""
        return self.panel.log_values(self.data).set_axis(list(map(str, self.panel.markers)), axis=1)

    @cached_property
    def class_means(self) -> pd.DataFrame:
        return (
            self.values.groupby(self.predictions["label"].to_numpy()).mean().reindex(self.classes)
        )

    @property
    def is_training_data(self) -> bool:
        """Whether the classes have the very means that the panel learned."""
        return np.allclose(self.class_means, self.panel.discriminant.means, rtol=0, atol=1e-3)

    def by(self, kind: str, values: Any) -> pd.DataFrame:
        """Balanced accuracy within each class or batch. Within a class, it is the sensitivity."""
        rows = [
            (name, len(part), *map(self._estimates(part).get, _INTERVAL))
            for name, part in self.scored.groupby(np.asarray(values)[self.scored.index])
        ]
        return pd.DataFrame(rows, columns=[kind, "Samples", *_INTERVAL.values()])

    def _estimates(self, calls: pd.DataFrame) -> dict[str, float]:
        truth = pd.Index(self.classes).get_indexer(calls["label"])
        given = calls[[f"p_{name}" for name in self.classes]].to_numpy()
        one_fold = np.zeros((1, len(calls)), dtype=int)
        return estimates(truth, given[None], one_fold, calls["patient"].to_numpy())


def open_validation(
    panel: str, dataset: str, *reading: Any, skip_refused: bool = False
) -> Validation:
    """A panel file on a cohort, read as by `open_dataset`. With neither, Golub's two cohorts."""
    if not panel and not dataset:
        data = load("golub-bundled")
        first = (pd.DataFrame(data.sample_info)["split"] == "train").to_numpy()
        return Validation(Panel.fit(data.take(first)), data.take(~first))
    if not panel or not dataset:
        raise GeneselError("Give both `panel`, a panel.json, and `dataset`, the new cohort.")
    model = Panel.load(panel)
    inputs = {Path(panel).name: sha256(Path(panel))}
    data = open_dataset(dataset, *reading)
    if not skip_refused:
        return Validation(model, data, inputs)
    calls = model.predict(data, skip_refused=True)
    called = calls["predicted"].notna()
    return Validation(model, data.take(called), inputs, calls.loc[~called, ["sample", "refused"]])


def show_answer(page: Page, result: Validation) -> None:
    """How well the panel did, and what limits that figure."""
    summary, present = result.summary, set(result.scored["label"])
    if len(present) < 2:
        verdict = "With one class only, this is a sensitivity: it says nothing of false alarms."
    elif summary["balanced_accuracy_low"] > 1 / len(present):
        verdict = f"That is better than the {1 / len(present):.0%} of chance."
    else:
        verdict = f"That is no better than chance ({1 / len(present):.0%}), as far as these show."
    page.answer(
        "On {n:,} samples of {name}, this {size}-gene panel has a balanced accuracy of "
        "**{balanced_accuracy:.1%}** (95% interval {balanced_accuracy_low:.1%} to "
        "{balanced_accuracy_high:.1%}). {verdict}",
        n=len(result.scored),
        name=result.data.name,
        size=len(result.panel.genes),
        verdict=verdict,
        **summary.to_dict(),
    )
    _show_origin(page, result)
    _show_refused(page, result.refused)
    sizes = result.scored["label"].value_counts()
    if len(sizes) > 1 and sizes.min() < _FEW_SAMPLES:
        page.caution(
            "{name} has only {count}, yet weighs as much as any class, so that score is rough. "
            "Of all the samples, {accuracy:.1%} are called rightly.",
            name=sizes.idxmin(),
            count=counted(sizes.min(), "sample"),
            accuracy=summary["accuracy"],
        )
    if unknown := sorted(set(result.predictions["label"]) - present):
        page.caution(
            "The panel never saw {names}, so it calls them something else. Not scored: {count}.",
            names=listing(unknown),
            count=counted(len(result.predictions) - len(result.scored), "sample"),
        )
    if absent := sorted(set(result.classes) - present):
        page.caution("This cohort has no sample of {names}.", names=listing(absent))
    row = summary.to_frame("panel").T.rename_axis("method")
    page.save(row, "summary.csv", index=True, per_sample=False)
    page.save(result.predictions, "predictions.csv")


def _show_refused(page: Page, refused: pd.DataFrame | None) -> None:
    if refused is None or refused.empty:
        return
    page.caution(
        "The panel refused {count}. The score is for the others only: report both numbers.",
        count=counted(len(refused), "more sample"),
    )
    table = refused.set_axis(["Sample", "Why"], axis=1)
    page.table(table, "The samples that have no call.", "refused", index=False, per_sample=True)


def _show_origin(page: Page, result: Validation) -> None:
    """Say so if the cohort may not be independent of the training samples."""
    made, data = result.panel.provenance, result.data
    # The last of several files holds labels or gene ids, which distinct cohorts may share.
    digests = list(data.sources.values())
    shared = set(made["inputs"].values()) & set(digests[:-1] or digests)
    if not result.inputs:
        page.say(
            "This is a demonstration: a panel from Golub's 38 training samples meets the other 34. "
            "Set `panel` and `dataset` to test your own."
        )
    elif result.is_training_data:
        page.caution(
            "**These are the samples that the panel was trained on.** The score is optimistic and "
            "is no validation: the held-out figure of the run that made the panel is the fair one."
        )
    elif shared or (made["dataset"] == data.name and not data.sources):
        page.caution(
            "This cohort shares a source with the panel's training data, {name}. Unless it holds "
            "other samples, the score is optimistic and is no validation.",
            name=made["dataset"],
        )


def show_calls(page: Page, result: Validation) -> None:
    """Which classes were called rightly, and which samples were not."""
    formats = dict.fromkeys(_INTERVAL.values(), _PERCENT)
    classes = result.by("Class", result.predictions["label"])
    page.table(classes, "Sensitivity for each class.", "classes", formats=formats)
    if result.data.batches is not None:
        batches = result.by("Batch", result.data.batches)
        page.table(batches, "Balanced accuracy in each batch.", "batches", formats=formats)
    scored = result.scored
    counts = pd.crosstab(scored["label"], scored["predicted"])
    counts = counts.reindex(index=result.classes, columns=result.classes, fill_value=0)
    page.figure(plots.confusion_matrix(counts), "Samples by true class and call.", "confusion")
    if scored["label"].nunique() > 1:
        page.figure(
            plots.roc(_roc_curves(scored), result.classes),
            "Each class against the rest. A high area with poor calls means that the genes still "
            "rank these samples well, but that their levels have shifted since training.",
            "roc",
        )
    wrong = scored[scored["label"] != scored["predicted"]]
    if len(wrong):
        table = wrong[["sample", "label", "predicted"]].set_axis(
            ["Sample", "Class", "Called"], axis=1
        )
        table["Probability"] = wrong[[f"p_{name}" for name in result.classes]].max(axis=1)
        page.table(
            table.sort_values("Probability", ascending=False),
            "The samples called wrongly, most confident first. Check the labels of the first.",
            "wrong",
            formats={"Probability": _PERCENT},
            per_sample=True,
        )


def show_genes(page: Page, result: Validation) -> None:
    """Whether each gene behaves as it did in training."""
    panel, labels = result.panel, result.predictions["label"].to_numpy()
    values, now = result.values, result.class_means
    page.say("{needs}", needs=panel.needs())
    then = pd.DataFrame(panel.discriminant.means, result.classes, values.columns)
    rows = [
        (gene, high, low, *(side.at[high, gene] - side.at[low, gene] for side in (then, now)))
        for gene, high, low in zip(then, then.idxmax(), then.idxmin(), strict=True)
    ]
    gaps = ["Gap in training", "Gap here"]
    table = pd.DataFrame(rows, columns=["Gene", "Highest in", "Lowest in", *gaps])
    table["Shift"] = (now - then).mean().to_numpy()
    page.table(
        table,
        "The gap between each gene's highest and lowest class, on the log scale, and how far the "
        "gene has moved in all classes. Training gaps are inflated by selection, so expect smaller "
        "ones here. A gap that vanishes, or a shift of half the gap, harms the calls.",
        "genes",
        formats={**dict.fromkeys(gaps, "{:.2f}"), "Shift": "{:+.2f}"},
    )
    if blanks := int(values.isna().any(axis=1).sum()):
        page.caution(
            "Called on part of the panel, as a gene was blank: {n}.", n=counted(blanks, "sample")
        )
    drawing = heatmap(values.fillna(values.mean()), pd.Series(labels, values.index))
    page.figure(drawing, "The panel's genes in each new sample.", "heatmap", per_sample=True)


def methods_text(result: Validation) -> str:
    """The paragraph for a paper."""
    made: dict[str, Any] = result.panel.provenance
    return (
        f"The panel was chosen on {sum(made['samples'].values()):,} samples of {made['dataset']} "
        f"with genesel {made['genesel']}. {made['preprocessing']} The frozen panel was applied to "
        "each new sample alone, with nothing refitted. Intervals are Wilson's, counting patients."
    )


def _roc_curves(scored: pd.DataFrame) -> pd.DataFrame:
    names = sorted(set(scored["label"]))
    curves = []
    for name in names[1:] if len(names) == 2 else names:
        own, given = scored["label"] == name, scored[f"p_{name}"]
        false, true, _ = roc_curve(own, given)
        area = roc_auc_score(own, given)
        curve = {"class": name, "false_positive_rate": false, "sensitivity": true, "auc": area}
        curves.append(pd.DataFrame(curve))
    return pd.concat(curves)
