"""A panel's checks in another laboratory: `python -m benchmarks.new_laboratory COHORTS`.

It takes the pairs of cohorts of `benchmarks.transfer`, with 19 test samples or more. A rough
prevalence is each class's true share, off by a random factor of up to 1.5 (1.2 for events).
Faults are put into real qPCR plates, and into other cohorts turned into Ct values.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.prognosis import followed
from benchmarks.transfer import (
    FEWEST_SHARED,
    SIZE,
    Pair,
    as_frozen,
    bridges,
    families,
    logs,
    paired,
    show,
)
from genesel import Dataset, GeneselError, Panel, evaluation, validate
from genesel.panel.threshold import Threshold

FEWEST = 19
NEEDED = 0.9
Rows = Iterator[dict[str, float]]


def calls_of(panel: Panel, data: Dataset, **options: object) -> pd.DataFrame | None:
    try:
        return panel.predict(data, skip_refused=True, **options)
    except GeneselError:
        return None


def alarm(pair: Pair) -> Rows:
    """A pair fails if some class is recognised less than half of the time."""
    calls = calls_of(pair.panel, pair.assay, provisional=True)
    if calls is not None and pair.has_levels:
        right = pd.Series(calls["predicted"].to_numpy() == pair.assay.y.to_numpy())
        kind = "failing" if right.groupby(pair.assay.y.to_numpy()).mean().min() < 0.5 else "sound"
        stopped = calls_of(pair.panel, pair.assay) is None
        known = (calls["platform"] == "another platform").mean()
        yield {"recognised": 100 * known, f"{kind} stopped": 100 * stopped, kind: 1}


def ratios(pair: Pair) -> Rows:
    """How often a panel of ratios calls another study's values."""
    if pair.train.scale == "ratio":
        parts = {"whole": slice(None), "nine": slice(9), "one": slice(1)}
        files = {name: pair.assay.X[rows] for name, rows in parts.items()}
        given = {n: Dataset(X, scale=pair.assay.scale) for n, X in files.items()}
        yield {
            n: 100 * (calls_of(pair.panel, X, provisional=True) is not None)
            for n, X in given.items()
        }


def error_after(panel: Panel, bridge: Dataset, rest: Dataset, **options: object) -> float:
    try:
        return as_frozen(panel.calibrate(bridge, **options), rest)["panel"]
    except GeneselError:
        return 100 - 100 / len(panel.classes)


def calibration(pair: Pair) -> Rows:
    """Without labels it calibrates on the file that it then calls, or on twelve other samples."""
    panel, assay, rng = pair.panel, pair.assay, np.random.default_rng(0)
    for bridge in bridges(assay.outcome.strata) if pair.has_levels else ():
        shares = assay.y.value_counts() * 1.5 ** rng.uniform(-1, 1, assay.y.nunique())
        rough = {"prevalence": (shares / shares.sum()).to_dict()}
        dozen = rng.permutation(len(bridge)) < 12
        yield {
            "frozen": as_frozen(panel, assay)["panel"],
            "three a class": error_after(panel, assay.take(bridge), assay.take(~bridge)),
            "no labels": error_after(panel, assay, assay, **rough),
            "twelve, no labels": error_after(panel, assay.take(dozen), assay.take(~dozen), **rough),
        }


def cut_off(pair: Pair) -> Rows:
    """Each of two classes is in turn the one to find. Hindsight sees the test samples' labels."""
    assay, model = pair.assay, pair.panel.model
    for positive in pair.panel.classes if len(pair.panel.classes) == 2 else ():
        threshold = Threshold(positive, "sensitivity", NEEDED)
        link = replace(model.link, threshold=threshold, positive=positive)
        panel = replace(pair.panel, model=replace(model, link=link))
        for bridge in bridges(assay.outcome.strata):
            try:
                moved = panel.calibrate(assay.take(bridge))
                calls = moved.predict(assay.take(~bridge), skip_refused=True, provisional=True)
            except GeneselError:
                continue
            called, ill = calls["refused"] == "", (assay.y[~bridge] == positive).to_numpy()
            found, scores = calls["predicted"] == positive, calls["score"].astype(float)
            edge = np.nanquantile(scores[ill], 1 - NEEDED, method="lower")
            rates = {
                "sensitivity": found[ill & called],
                "specificity": ~found[~ill & called],
                "in hindsight": (scores < edge)[~ill & called],
                "kept its word": found[ill & called].mean() >= moved.threshold.least,
            }
            yield {name: 100 * np.mean(values) for name, values in rates.items()}


def faults(pair: Pair) -> Rows:
    """A calibrated panel meets a plate with a fault in the gene that weighs most."""
    card = pair.assay
    if card.scale == "ratio":
        return
    if card.scale != "ct":
        values = logs(card).set_axis(card.X.index)
        card = Dataset(24 - values + values.median(axis=None), card.y, scale="ct")
    for bridge in bridges(card.outcome.strata):
        try:
            panel, plate = pair.panel.calibrate(card.take(bridge)), card.take(~bridge)
        except GeneselError:
            continue
        top = panel.markers[np.abs(panel.model.slopes).sum(axis=0).argmax()]
        some = pd.Series(np.arange(len(plate.X)) % 5 == 0, plate.X.index)
        X, own = plate.X, plate.X[top.id]
        spoilt = {
            "no fault": (X, True),
            "dead gene": (X.assign(**{top.id: 40.0}), True),
            "2-cycle drift": (X.assign(**{top.id: own + 2}), True),
            "failed wells": (X.assign(**{top.id: own.mask(some, 40.0)}), some),
            "too little RNA": (X.add(12 * some, axis=0).clip(upper=40), some),
        }
        row = {}
        for name, (values, touched) in spoilt.items():
            calls = calls_of(panel, replace(plate, X=values), provisional=True)
            touched = np.broadcast_to(touched, len(X))
            row[f"{name}: error"] = as_frozen(panel, replace(plate, X=values))["panel"]
            row[f"{name}: seen"] = 100.0
            if calls is not None:
                named = calls["left_out"].str.split(", ").map({top.name}.issubset)
                row[f"{name}: seen"] = 100 * (named | (calls["refused"] != ""))[touched].mean()
        yield row


def at_home(data: Dataset) -> dict[str, float]:
    """False alarms, where a panel from two thirds of a cohort meets the other third."""
    held = np.arange(len(data.X)) % 3 == 0
    panel = Panel.fit(data.take(~held), SIZE)
    plate = Dataset(data.X.loc[held, panel.genes], scale=data.scale)
    singles = [calls_of(panel, plate.take([row])) for row in range(min(held.sum(), 20))]
    calls, called = calls_of(panel, plate), [each for each in singles if each is not None]
    rates: dict[str, object] = {
        "file stopped": calls is None,
        "single refused": 1 - len(called) / len(singles),
        "single elsewhere": [each["platform"][0] == "another platform" for each in called],
    }
    if calls is not None:
        rates["file elsewhere"] = calls["platform"] == "another platform"
        rates["sample refused"], rates["well left out"] = (
            calls[c] != "" for c in ("refused", "left_out")
        )
    return {name: 100 * np.mean(rate) for name, rate in rates.items()}


def false_alarms(found: dict[str, dict[str, Dataset]]) -> None:
    rows = pd.DataFrame(
        at_home(data) | {"family": family}
        for family in found
        for data in found[family].values()
        if len(data.X) >= 36 and data.y.value_counts().min() >= 9 and data.scale != "ratio"
    )
    show("False alarms in the panel's own laboratory, %", rows, list(rows.columns.drop("family")))


def survival(folder: Path) -> None:
    """Whether the events that a panel expects lie in the 95% interval of those observed."""
    cohorts, rows = [each for each in followed(folder, 20) if each[2].scale == "log"], []
    for (family, _, train), (other, _, test) in permutations(cohorts, 2):
        shared = list(train.X.columns.intersection(test.X.columns))
        if family != other or len(shared) < FEWEST_SHARED:
            continue
        panel, row = Panel.fit(train, SIZE, measurable=shared), {"family": family}
        known, rng = test.without_outcome(), np.random.default_rng(0)
        table = evaluation.observed_and_expected(validate(panel, test))
        seen = table.loc["Observed / expected"] * table["estimate"].iloc[1]
        rough = min(seen["estimate"] * 1.2 ** rng.uniform(-1, 1), 0.99)
        panels = {
            "frozen": panel,
            "no labels": panel.calibrate(known),
            "no labels, rough rate": panel.calibrate(known, rough),
            "twenty patients": panel.calibrate(test.take(rng.permutation(len(test.X))[:20])),
        }
        for name, moved in panels.items():
            calls = moved.predict(known, skip_refused=True)
            due = 1 - calls.filter(like="survival_at").astype(float).mean(axis=None)
            row[name] = np.nan if np.isnan(due) else 100 * (seen["low"] <= due <= seen["high"])
        rows.append(row)
    table = pd.DataFrame(rows).drop(columns="family")
    print("\nSurvival: pairs that get a figure, and % of those within the observed interval")
    print(table.agg(["size", "count", "mean"]).round().to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("families", nargs="*")
    options = parser.parse_args()
    found = families(options.folder)
    with threadpool_limits(1):
        pairs = [
            (family, replace(pair, logs=()))
            for family in options.families or found
            for pair in paired(found[family])
            if len(pair.assay.X) >= FEWEST
        ]
        false_alarms({name: found[name] for name in options.families or found})
        report(pairs)
        survival(options.folder)


def report(pairs: list[tuple[str, Pair]]) -> None:
    def measured(measure: object) -> pd.DataFrame:
        means = ((family, p, pd.DataFrame(measure(p)).mean()) for family, p in pairs)
        return pd.DataFrame({**row, "family": f, "to": p.second} for f, p, row in means if len(row))

    def shown(title: str, rows: pd.DataFrame) -> None:
        show(title, rows, [name for name in rows if name not in ("family", "to")])

    stops = measured(alarm)
    shown("Files from elsewhere, %", stops.drop(columns=["failing", "sound"]))
    print(stops.groupby("family")[["failing", "sound"]].sum().T.astype(int).to_string())
    print("Over all pairs:", stops.filter(like="stopped").mean().round(1).to_dict())
    shown("Files that a panel of ratios calls, %", measured(ratios))
    shown("Balanced error, %", measured(calibration))
    shown(f"Asked for {NEEDED:.0%} sensitivity, three samples a class", measured(cut_off))
    spoilt = measured(faults)
    is_real = spoilt["to"].str.contains("qpcr")
    shown("Faults on real qPCR plates, %", spoilt[is_real])
    shown("Faults in other cohorts as Ct values, %", spoilt[~is_real])


if __name__ == "__main__":
    main()
