"""The commands that use a saved panel and write no report."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

from ..errors import GeneselError, counted
from .options import add_options

_MATRIX = ("scale", "orientation", "decimal", "header", "layer", "cells")
_OUTCOME = ("label", "classes", "time", "event", "time_unit", "value")
_PREDICTIONS = (b"sample,predicted,", b"sample,risk,")  # how a file of them starts


def add_commands(command: Callable[[Callable[..., None]], ArgumentParser]) -> None:
    predict, calibrate = command(_predict), command(_calibrate)
    for parser in (predict, calibrate):
        parser.add_argument("panel", metavar="PANEL.json", help="a panel that `run` saved")
        parser.add_argument("dataset", metavar="FILE", help="an expression matrix, or a dataset")
        add_options(parser, ("samples", *_MATRIX))
    predict.add_argument("--out", metavar="CSV", help="default: standard output")
    predict.add_argument(
        "--skip-refused", action="store_true", help="go on if the panel refuses a few samples"
    )
    add_options(predict, ("prevalence",))
    calibrate.add_argument("--out", metavar="NEW.json", help="default: PANEL-calibrated.json")
    add_options(calibrate, _OUTCOME)


def _predict(
    panel: str,
    dataset: str,
    out: str | None = None,
    skip_refused: bool = False,
    prevalence: Any = None,
    **reading: Any,
) -> None:
    """Judge new samples with a saved panel."""
    import pandas as pd

    from ..catalogue import DATASETS, load
    from ..io import excel, read_matrix, write_csv
    from ..panel import Panel

    if out and Path(out).exists() and not _holds_predictions(Path(out)):
        raise _taken(out)
    if out and Path(out.partition("#")[0]).suffix.lower() in excel.SUFFIXES:
        raise GeneselError(f"Predictions are written as CSV, not to {out}. Name a .csv with --out.")
    model = Panel.load(panel)
    reading |= {"covariates": model.covariates} if model.covariates else {}
    data = (load if dataset in DATASETS else read_matrix)(dataset, **reading)
    calls = model.predict(data, skip_refused, prevalence=prevalence)
    notes = [*data.notes, *calls.attrs["notes"]]
    if data.left_out:
        unread = pd.DataFrame(data.left_out.items(), columns=["sample", "refused"])
        calls = pd.concat([calls.astype(object), unread], ignore_index=True)
    if refused := calls.iloc[:, 1].isna().sum():
        notes.append(f"No prediction for {counted(refused, 'sample')}: see the column `refused`.")
    if out and Path(out).exists():
        notes.append(f"The earlier predictions are now in {_set_aside(Path(out))}.")
    write_csv(calls, out or sys.stdout)
    _tell(notes)
    if out:
        print(f"Predictions for {counted(len(calls) - refused, 'sample')}: {out}")


def _calibrate(panel: str, dataset: str, out: str | None = None, **reading: Any) -> None:
    """Move a saved panel to another platform, from a few samples whose outcome is known."""
    from ..catalogue import open_dataset
    from ..panel import Panel

    out = out or str(Path(panel).with_name(f"{Path(panel).stem}-calibrated.json"))
    if Path(out).exists():
        raise _taken(out)
    model = Panel.load(panel)
    data = open_dataset(dataset, covariates=model.covariates, **reading)
    moved = model.calibrate(data)
    moved.save(out)
    _tell([*data.notes, moved.needs(), *moved.cautions])
    print(f"Calibrated on {counted(len(data.X), 'sample')}: {out}")


def _taken(out: str) -> GeneselError:
    return GeneselError(f"{out} exists, and genesel will not replace it. Choose another --out.")


def _holds_predictions(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(20).startswith(_PREDICTIONS)


def _set_aside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-earlier-{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def _tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
