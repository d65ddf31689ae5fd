"""Commands and notebooks, in wall time from start to exit.

A default run with every fold already saved does all but the cross-validation: start-up, reading,
annotation, plots and export. So its time bounds their share of the whole run from above.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

import genesel
from genesel.report.parameters import shipped_notebooks

from .harness import Cost, Row

DATASET = "golub-bundled"


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:

        def python(*words: str, repeats: int = 1) -> Cost:
            times = []
            for _ in range(repeats):
                start = time.perf_counter()
                subprocess.run(
                    [sys.executable, *words],
                    cwd=folder,
                    env=os.environ | {"GENESEL_OFFLINE": "1"},
                    capture_output=True,
                    check=True,
                )
                times.append(time.perf_counter() - start)
            return Cost(min(times))

        def command(line: str, repeats: int = 1) -> Cost:
            return python("-m", "genesel", *line.split(), repeats=repeats)

        numpy = python("-c", "import numpy", repeats=7)
        yield Row("`--help`", "", command("--help", 7), "`import numpy`", numpy, target=1 / 3)
        for line in ("datasets", "init notebooks"):
            yield Row(f"`{line}`", "", command(line, 3))

        command("run --folds 2 --repeats 1 --permutations 1 --out warm-up")  # compiles, if need be
        whole = command("run --checkpoints pieces")
        yield Row("`run`, all cores", DATASET, whole)
        rest = command("run --checkpoints pieces")
        yield Row("`run`: start-up, plots and export", DATASET, rest, "whole run", whole, target=3)

        panel = f"reports/{DATASET}/panel.json"
        genesel.load(DATASET).X.T.to_csv(f"{folder}/new.csv")
        yield Row("`predict`", DATASET, command(f"predict {panel} new.csv", 2))
        yield Row("`validate`", DATASET, command(f"validate {panel} {DATASET}"))
        for name in sorted(shipped_notebooks().keys() - {"select_panel", "validate"}):
            yield Row(f"`notebook {name}`", "its defaults", command(f"notebook {name}"))
        yield Row("`publish`", "the runs above", command("publish reports"))
