"""Names, tables and sections that the reports on both papers have in common."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ...dataset import Dataset
from ...papers import comparison
from ...papers.results import FOLDER, RUN, TIMES, Results
from ...preprocessing import Preprocessor
from ...selection.mice import THRESHOLD
from ..genes import show_genes
from ..page import Page

CLASSIFIER_NAMES = {
    "tree": "Tree",
    "1nn": "1-NN",
    "3nn": "3-NN",
    "5nn": "5-NN",
    "svm-linear": "Linear SVM",
    "svm-poly": "Polynomial SVM",
    "svm-rbf": "RBF SVM",
    "svm-sigmoid": "Sigmoid SVM",
    "bagging": "Bagging",
    "forest": "Forest",
    "lda": "LDC",
    "qda": "QDC",
    "knn": "KNN",
}
METHOD_NAMES = {
    "ga": "ReliefF + GA",
    "ga-network": "ReliefF + network + GA",
    "ga-random": "ReliefF + random genes + GA",
    "ga-scaled": "ReliefF + GA",
    "pca": "PCA",
    "pca-scaled": "PCA",
    "relieff": "ReliefF alone",
    "relieff-scaled": "ReliefF alone",
    "mice": "MICE",
    "mrmr-d": "mRMR_d",
    "mrmr-q": "mRMR_q",
}
_CAUTIONS = {
    "reduced": "**Reduced run**{names[reduced]}. The search is smaller than the paper's, so the "
    "figures are no reproduction.",
    "altered": "**Other settings**{names[altered]}. The preprocessing or the threshold is not the "
    "paper's.",
    "bundled": "**Bundled copy**{names[bundled]}. Most such copies hold fewer genes than the "
    "papers had, so the figures may differ for that reason alone.",
    "stand-in": "**Stand-in**{names[stand-in]}. The first paper does not identify its prostate "
    "set, so its published figures come from other samples.",
    "shape": "**Taken for the ovary set by its shape alone**{names[shape]}. If the file holds "
    "other data, disregard the published figures.",
    "unconverged": "**Approximate fits**{names[unconverged]}. In some searches an SVM stopped at "
    "its limit of iterations; results/searches.csv marks them.",
}
_SUMMARISED = ("ga", "ga-network", "mice", "mrmr-d", "mrmr-q")
# The columns whose means over the classifiers make a report's answer.
ANSWERED = ["held_out", "held_out_low", "held_out_high", "search_score", "published", "n_genes"]
UNITS = "Accuracies are in %, and differences in points."


def _percent(share: float) -> str:
    return f"{100 * share:.2f}"


def points(difference: float) -> str:
    """A difference of two shares, signed unless it rounds to nothing."""
    rounded = round(100 * difference, 2)
    return f"{rounded:+.2f}".replace("-", "−") if rounded else "0.00"


def _p_value(p: float) -> str:
    return f"{p:.2g}" if p < 0.001 else f"{p:.4f}"


# How each column of the result tables is headed and written.
_COLUMNS: dict[str, tuple[str, Any]] = {
    "data": ("Dataset", None),
    "method": ("Selection", lambda name: METHOD_NAMES.get(name, name)),
    "classifier": ("Classifier", CLASSIFIER_NAMES.get),
    "runs": ("Runs", "{:.0f}"),
    "pool_size": ("Pool", "{:,.0f}"),
    "published": ("Published", _percent),
    "published_genes": ("Published genes", "{:,g}"),
    "published_sd": ("Published SD", "{:.2f}"),
    "search_score": ("Search score", _percent),
    "population_mean": ("Population mean", _percent),
    "n_genes": ("Genes", "{:,.0f}"),
    "ten_fold": ("Our 10-fold", _percent),
    "ten_fold_sd": ("Our SD", _percent),
    "difference": ("Difference", points),
    "held_out": ("Held-out", _percent),
    "interval": ("95% interval", None),
    "held_out_balanced": ("Held-out, balanced", _percent),
    "shuffles": ("Shuffles", "{:d}"),
    "mean": ("Mean search score", _percent),
    "highest": ("Highest", _percent),
    "majority": ("Largest class", _percent),
}
_FORMS: dict[str, Any] = {
    "%": _percent,
    "points": points,
    "p": _p_value,
    "n": "{:,.0f}",
    "text": None,
}


def show_table(
    page: Page,
    table: pd.DataFrame,
    columns: str,
    caption: str,
    name: str,
    **others: tuple[str, str],
) -> None:
    """Show those of the space-separated `columns` that hold anything, and save them as they are.

    `others` gives the title of a further column and its form: "%", "points", "p", "n", "text"
    or a format.
    """
    known: dict[str, tuple[str, Any]] = _COLUMNS | {
        key: (title, _FORMS.get(form, form)) for key, (title, form) in others.items()
    }
    if "held_out_low" in table:
        bounds = table[["held_out_low", "held_out_high"]].dropna().itertuples(name=None)
        texts = {row: f"{100 * low:.0f} to {100 * high:.0f}" for row, low, high in bounds}
        table = table.assign(interval=pd.Series(texts, dtype=object))
    shown = table.reindex(columns=columns.split()).dropna(axis=1, how="all")
    if shown.empty:
        return
    page.save(shown, f"tables/{name}.csv", per_sample=False)
    page.table(
        shown.rename(columns=lambda column: known[column][0]),
        caption,
        formats={title: form for title, form in map(known.__getitem__, shown) if form},
        index=False,
    )


def save_results(page: Page, results: Results) -> None:
    """Save the tables that `compare` reads, and the held-out call for each sample."""
    for name, table in results.tables.items():
        if len(table):
            page.save(table, f"{FOLDER}/{name}.csv", per_sample=False)
    if results.seconds and (path := page.path(f"{FOLDER}/{TIMES}", per_sample=False)):
        path.write_text(json.dumps(results.seconds, indent=2) + "\n", encoding="utf-8")
    if results.predictions is not None:
        page.save(results.predictions, "predictions.csv")
        page.save(_summary(results["scores"]), "summary.csv", per_sample=False)


def _summary(scores: pd.DataFrame) -> pd.DataFrame:
    """What `publish` sets beside other runs: the one classifier that both papers use."""
    rows = scores[(scores["classifier"] == "svm-linear") & scores["method"].isin(_SUMMARISED)]
    summary = rows.filter(like="held_out_balanced").rename(
        columns=lambda name: name.replace("held_out_balanced", "balanced_accuracy")
    )
    summary.insert(0, "method", [f"{METHOD_NAMES[name]}, linear SVM" for name in rows["method"]])
    return summary.assign(n_genes=rows["held_out_genes"], search_score=rows["search_score"])


def show_cautions(page: Page, results: Results) -> None:
    """Say how runs fall short of being the papers' experiments, and name them if several."""
    runs = results["runs"]
    thresholds = runs["settings"].map(lambda text: json.loads(text).get("threshold", THRESHOLD))
    capped = (
        results["searches"].query("unconverged == True")[[*RUN, "unconverged"]].drop_duplicates()
    )
    marked = runs["provenance"].str.contains
    applying = {
        "reduced": runs["reduced"],
        "altered": (runs["row"] != "")
        & ((runs["preprocessing"] != "") | (thresholds != THRESHOLD)),
        "bundled": marked("bundled"),
        "stand-in": marked("stand-in") & (runs["row"] != ""),
        "shape": marked("shape"),
        "unconverged": runs[RUN].merge(capped, how="left")["unconverged"].notna().to_numpy(),
    }
    names = {
        kind: f" ({', '.join(runs.loc[applies, 'dataset'].unique())})" * (len(runs) > 1)
        for kind, applies in applying.items()
        if applies.any()
    }
    if names:
        page.caution("\n\n".join(_CAUTIONS[kind] for kind in names), names=names)


def show_data(page: Page, data: Dataset, results: Results, as_published: str) -> None:
    """The samples, and how their values were treated: `as_published`, unless preprocessed."""
    run = results["runs"].iloc[0]
    page.say(
        "**{name}** has {samples:,} samples{patients} and {genes:,} genes: {classes}. {row}"
        "Always naming the largest class is right for {majority:.1%} of them.\n\n{treatment}",
        name=data.name,
        samples=run["samples"],
        patients=f" from {run['patients']:,} patients" * (data.groups is not None),
        genes=run["genes"],
        classes=", ".join(f"{name} {count}" for name, count in data.labels.value_counts().items()),
        row=f"It stands for the paper's “{run['row']}”. " if run["row"] else "",
        majority=run["majority"],
        treatment=treatment(run, as_published),
    )
    if data.notes:
        page.say("{notes}", notes=" ".join(data.notes), per_sample=True)


def treatment(run: pd.Series, as_published: str) -> str:
    """What was done to the values before selection."""
    if not run["preprocessing"]:
        return as_published
    return f"{run['preprocessing']} Each gene was then z-scored."


def held_out_method(settings: Mapping[str, Any]) -> str:
    """The sentences of a methods paragraph that both protocols share."""
    return (
        "The search score is leave-one-sample-out accuracy on the samples used for selection. "
        f"Held-out accuracy comes from one stratified {settings['folds']}-fold cross-validation "
        "that kept each patient's samples together and repeated every step, from scaling to the "
        "search, inside each fold. Its 95% interval is the envelope of Wilson's, counting "
        f"patients, and Nadeau and Bengio's corrected t. The seed was {settings['seed']}."
    )


def show_shuffled(page: Page, results: Results) -> None:
    """The search scores reached when the labels mean nothing."""
    table = comparison.shuffled(results)
    several = len(results["runs"]) > 1
    show_table(
        page,
        table.assign(data=dataset_labels(table)).sort_values("dataset", kind="stable"),
        f"{'data ' * several}method classifier shuffles mean highest majority",
        "The search score on shuffled labels, in %. No method can beat the largest class on new "
        "samples, so any excess is the search's own optimism.",
        "shuffled",
    )


def dataset_labels(table: pd.DataFrame) -> pd.Series:
    """Each run's dataset as the paper names it, with our name and any caveat."""
    labels = []
    for row, dataset, provenance in table[["row", "dataset", "provenance"]].to_numpy():
        caveat = ", stand-in" * ("stand-in" in provenance)
        labels.append(f"{row} ({dataset}{caveat})" if row else dataset)
    return pd.Series(labels, index=table.index, dtype=str)


def show_annotated(
    page: Page, data: Dataset, frequencies: pd.Series, identities: pd.DataFrame, most: int
) -> None:
    """Say what the genes are, and how they differ between the classes."""
    preprocessor = Preprocessor(data.scale, keep=list(frequencies.index)).fit(data.X, data.labels)
    names = preprocessor.get_feature_names_out()
    values = pd.DataFrame(preprocessor.transform(data.X), index=data.X.index, columns=names)
    table = show_genes(page, data, frequencies, values, identities, preprocessor.scale_, most)
    page.save(table, "genes.csv", per_sample=False)
