"""Commands and notebooks, in wall time from start to exit, on all cores.

Memory is the peak resident size of the largest process, interpreter included. A default run with
every fold already saved does all but the cross-validation: start-up, reading, annotation, plots and
export. So its time bounds their share of the whole run from above.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import pandas as pd
import psutil

import genesel
from genesel.report.notebook import SHIPPED

from .harness import Cost, Row
from .inputs import simulated

DATASET = "golub-bundled"


def python(folder: str, *words: str) -> Cost:
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        [sys.executable, *words],
        cwd=folder,
        env=os.environ | {"GENESEL_OFFLINE": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    waiter = threading.Thread(target=process.wait)  # a wait with a timeout would poll, coarsely
    waiter.start()
    while waiter.is_alive():
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, *(member.memory_info().rss for member in family))
        waiter.join(0.25)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, words)
    return Cost(seconds, peak / 1e6 if seconds > 2 else None)


def fastest(folder: str, repeats: int, *words: str) -> Cost:
    return min((python(folder, *words) for _ in range(repeats)), key=lambda cost: cost.seconds)


def genesel_command(folder: str, line: str, repeats: int = 1) -> Cost:
    return fastest(folder, repeats, "-m", "genesel", *line.split())


def simulated_run(folder: str, shape: tuple[int, int, int], options: str = "") -> Cost:
    """`genesel run` on a table of so many samples, genes and classes."""
    (X, y), name = simulated(*shape), "{}-{}-{}.csv".format(*shape)
    table = pd.DataFrame(X.round(3)).add_prefix("g").add_prefix("s", axis=0)
    table.assign(kind=[f"class{code}" for code in y]).to_csv(f"{folder}/{name}")
    return genesel_command(folder, f"run {name} --label kind --scale log {options}")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        command = partial(genesel_command, folder)
        numpy = fastest(folder, 7, "-c", "import numpy")
        yield Row("`--help`", "", command("--help", 7), "`import numpy`", numpy, target=1 / 3)
        for line in ("datasets", "init notebooks"):
            yield Row(f"`{line}`", "", command(line, 3))

        command("run --checkpoints pieces")  # also compiles, if need be
        whole = command("run", 2)
        yield Row("`run`", DATASET, whole)
        rest = command("run --checkpoints pieces")
        yield Row("`run`: start-up, plots and export", DATASET, rest, "whole run", whole, target=3)

        panel = f"reports/{DATASET}/panel.json"
        genesel.load(DATASET).X.T.to_csv(f"{folder}/new.csv")
        yield Row("`predict`", DATASET, command(f"predict {panel} new.csv", 2))
        yield Row("`validate`", DATASET, command(f"validate {panel} {DATASET}"))
        for name in sorted(SHIPPED.keys() - {"select_panel", "validate"}):
            repeats = 2 if name == "mice" else 1  # its first run compiles the other classifiers
            yield Row(f"`notebook {name}`", "its defaults", command(f"notebook {name}", repeats))
        yield Row("`publish`", "the runs above", command("publish reports"))

        many, few = (simulated_run(folder, (300, 500, k), "--methods panel") for k in (30, 3))
        yield Row("`run --methods panel`", "300 × 500, 30 classes", many, "3 classes", few, 1 / 5)
        yield Row("`run`", "2,000 × 20,000 (320 MB)", simulated_run(folder, (2_000, 20_000, 2)))
