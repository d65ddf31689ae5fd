"""The main report's section on the data and their quality."""

import pandas as pd

from ...errors import counted
from ...evaluation import Evidence
from ...evaluation.quality import Overview
from ...plots import samples as plots
from ..page import Page
from .answer import across_batches, in_words


def show_data(page: Page, overview: Overview) -> None:
    """Classes, notes from reading, preprocessing and the first principal components."""
    data = overview.data
    sizes = data.labels.value_counts().sort_index()
    patients = "" if data.groups is None else f" from {counted(data.groups.nunique(), 'patient')}"
    page.say(
        "**{name}** has {samples}{patients} and {genes}{platform}. The classes are {classes}.",
        name=data.name,
        samples=counted(len(data.X), "sample"),
        patients=patients,
        genes=counted(data.X.shape[1], "gene"),
        platform=f", measured by {data.platform}" if data.platform else "",
        classes=in_words([f"{name} ({size})" for name, size in sizes.items()], 30),
    )
    for note in data.notes:
        page.say("{note}", note=note, per_sample=True)
    page.say("**Preprocessing.** {steps}", steps=overview.preprocessor.describe())
    page.figure(
        plots.components(overview.components, data.labels),
        "Each mark is a sample, placed by the two strongest patterns of expression (principal "
        "components), which are found without the labels. Classes that overlap here may still "
        "differ in a few genes.",
        "pca",
        per_sample=True,
    )


def show_quality(page: Page, overview: Overview) -> None:
    """Depth or distributions, missing values, outlying samples and near-duplicates."""
    samples, counts = overview.samples, overview.preprocessor.scale_ == "counts"
    page.figure(
        plots.distributions(samples, totals=counts),
        ("Each sample's library size." if counts else "Each sample's median and quartiles as read.")
        + " A class that sits apart here may have been processed differently.",
        "distributions",
        per_sample=True,
    )
    missing, outlying = samples["missing"], samples[samples["outlying"]]
    page.say(
        (
            "{share:.2%} of the values are missing, at most {worst:.1%} in one sample. "
            if missing.any()
            else "No value is missing. "
        )
        + (
            "Far from the rest of their class, and kept in the analysis: {outliers}."
            if len(outlying)
            else "No sample lies far from the rest of its class."
        ),
        share=missing.mean(),
        worst=missing.max(),
        outliers=counted(len(outlying), "sample"),
    )
    if len(outlying):
        columns = {"label": "Class", "distance": "Distance"}
        page.table(
            outlying[list(columns)].rename(columns=columns).rename_axis("Sample"),
            "Outlying samples: distance from their class's median profile, against the usual one.",
            "outliers",
            formats={"Distance": "{:.1f}×"},
            per_sample=True,
        )
    if overview.data.groups is None and len(twins := overview.near_duplicates):
        page.table(
            twins.set_axis(["Sample", "Twin", "Distance"], axis=1),
            "Near-duplicates: the distance between them, against that to their other neighbours.",
            "near_duplicates",
            formats={"Distance": "{:.2f}×"},
            per_sample=True,
        )


def show_batches(page: Page, evidence: Evidence) -> None:
    """Batch against class, and how well the panel carries to a batch that it has not seen."""
    if not (evidence.batch and evidence.across_batches):
        return
    data, (pooled, by_batch) = evidence.result.data, evidence.across_batches
    page.say(
        "**Batches.** Knowing only a sample's batch gives {alone:.0%} balanced accuracy. {across}",
        alone=evidence.batch.balanced_accuracy,
        across=across_batches(data, pooled),
    )
    table = pd.crosstab(data.batches, data.labels).rename(columns=str).rename_axis("Batch")
    table["Accuracy when left out"] = by_batch.set_index("batch")["accuracy"]
    page.table(
        table,
        "Samples of each class in each batch.",
        "batches",
        formats={"Accuracy when left out": "{:.0%}"},
    )
    page.figure(
        plots.components(evidence.overview.components, data.batches, "Batch"),
        "The same principal components, coloured by batch.",
        "pca_by_batch",
        per_sample=True,
    )
