"""The commands that use a saved panel on new samples."""

import shutil
import sys
from argparse import ArgumentParser
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..errors import GeneselError, counted, option
from ..report.terminal import say, tell
from ..storage import atomic_path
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
    predict.add_argument(
        "--provisional", action="store_true", help="go on if the cut-off seems to have moved"
    )
    predict.add_argument("--report", metavar="HTML", help="a page of calls, wells and reasons")
    add_options(predict, ("prevalence",))
    calibrate.add_argument("--out", metavar="NEW.json", help="default: PANEL-calibrated.json")
    add_options(calibrate, (*_OUTCOME, "positive"))
    calibrate.add_argument(
        "--prevalence",
        nargs="+",
        metavar="SHARE",
        help="with no outcomes: rough shares of the classes in the file, such as TB=0.4, or for "
        "survival the share with the event by the horizon",
    )


def _predict(
    panel: str,
    dataset: str,
    out: str | None = None,
    report: str | None = None,
    skip_refused: bool = False,
    provisional: bool = False,
    prevalence: Any = None,
    **reading: Any,
) -> None:
    """Judge new samples with a saved panel."""
    import pandas as pd

    from ..catalogue import open_samples
    from ..io import excel, write_csv
    from ..io.labels import AbsentColumn
    from ..panel import Panel

    if out and Path(out).exists() and not _holds_predictions(Path(out)):
        raise _taken(out)
    if out and Path(out.partition("#")[0]).suffix.lower() in excel.SUFFIXES:
        raise GeneselError(f"Predictions are written as CSV, not to {out}. Name a .csv with --out.")
    if report and (Path(report).suffix.lower() != ".html" or report == out):
        raise GeneselError(f"--report takes a page's own name, such as calls.html, not {report}.")
    model = Panel.load(panel)
    try:
        data = open_samples(dataset, covariates=model.covariates, **reading)
    except AbsentColumn as error:
        raise GeneselError(
            f"The panel also needs each patient's {error.column}, which is absent or blank for "
            "every sample. Give it in a sheet, with --samples."
        ) from None
    asked: dict[str, Any] = dict(
        skip_refused=skip_refused, provisional=provisional, prevalence=prevalence or []
    )
    calls = model.predict(data, **asked)
    notes = [*data.notes, *calls.attrs["notes"]]
    if data.left_out:
        unread = pd.DataFrame(data.left_out.items(), columns=["sample", "refused"])
        calls = pd.concat([calls.astype(object), unread], ignore_index=True)
    if refused := calls.iloc[:, 1].isna().sum():
        notes.append(f"No prediction for {counted(refused, 'sample')}: see the column `refused`.")
    if out:
        notes += _write(Path(out), lambda path: write_csv(calls, path))
        say(f"Predictions for {counted(len(calls) - refused, 'sample')}: {out}")
    else:
        write_csv(calls, sys.stdout)
    _tell(notes)
    if report:
        from ..report.run import run_notebook

        with TemporaryDirectory() as folder:
            given = {"panel": panel, "dataset": dataset} | asked | reading
            page = run_notebook("predict", given, Path(folder, "run"))
            _tell(_write(Path(report), lambda path: shutil.copyfile(page, path)))
        (say if out else tell)(f"Report: {report}")


def _calibrate(
    panel: str, dataset: str, out: str | None = None, prevalence: Any = None, **reading: Any
) -> None:
    """Move a saved panel, or a signature's weights, to a laboratory, and write its new sheet."""
    from ..catalogue import open_dataset, open_samples
    from ..methods import Signature, read_method

    target = Path(out or Path(panel).with_name(f"{Path(panel).stem}-calibrated.json"))
    sheets = [target.parent / f"{target.stem}-sheet{suffix}" for suffix in (".html", ".xlsx")]
    if target.exists():
        raise _taken(str(target))
    if (outcome := [name for name in _OUTCOME if name in reading]) and prevalence:
        raise GeneselError(f"Give either {option(outcome[0])} or --prevalence, and not both.")
    if isinstance(model := read_method(panel, reading.pop("positive", None)), list):
        raise GeneselError(f"{panel} lists genes without weights. Give each its weight beside it.")
    # With no option for the outcome, classes may stand in the file or be its sheet's one column.
    labelled = outcome or (not prevalence and (isinstance(model, Signature) or model.classes))
    try:
        opened = open_dataset if labelled else open_samples
        data = opened(dataset, covariates=model.covariates, **reading)
    except GeneselError as error:
        hint = " With no classes, give their rough shares as --prevalence."
        raise GeneselError(f"{error}{hint * (not outcome and '--label' in str(error))}") from None
    moved = model.calibrate(data, prevalence)
    sheet = moved.handover()
    for path in sheets:
        _tell(_write(path, partial(Path.write_bytes, data=sheet.content(path.suffix))))
    moved.save(target)
    new = [caution for caution in moved.cautions if caution not in getattr(model, "cautions", ())]
    sureness = [moved.threshold.describe()] if moved.threshold and not new else []
    _tell([*data.notes, moved.needs(), *sureness])
    _tell(new, "Caution")
    say(f"{moved.calibration}\nNew panel: {target}")
    say(f"Sheet for the laboratory: {sheets[0]} and {sheets[1]}")


def _taken(out: str) -> GeneselError:
    return GeneselError(f"{out} exists, and genesel will not replace it. Choose another --out.")


def _holds_predictions(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(20).removeprefix(BOM_UTF8).startswith(_PREDICTIONS)


def _write(path: Path, write: Callable[[Path], Any]) -> list[str]:
    """An earlier file is set aside only once the new one is whole. It gives a note of that."""
    names = (path.with_stem(f"{path.stem}-earlier-{number}") for number in count(1))
    with atomic_path(path) as scratch:
        write(scratch)
        kept = path.exists() and path.rename(next(name for name in names if not name.exists()))
    return [f"The earlier {path.name} is now {kept}."] if kept else []


def _tell(notes: Iterable[str], kind: str = "Note") -> None:
    for note in notes:
        tell(f"{kind}: {note}")
