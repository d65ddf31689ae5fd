"""The whole job, one nested 5-fold run on the same folds, beside R's `cv.glmnet`.

It needs `Rscript` with glmnet on the path. Each row gives held-out balanced accuracy and mean size.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import numpy as np

import genesel

from .harness import Cost, Row, measure
from .inputs import simulated

NESTED_GLMNET = """
suppressMessages(library(glmnet))
given <- commandArgs(TRUE); n <- as.integer(given[2])
d <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), n, byrow = TRUE)
fold <- d[, 1]; y <- factor(d[, 2]); X <- d[, -(1:2)]
family <- if (nlevels(y) == 2) "binomial" else "multinomial"
called <- character(n); sizes <- c(); set.seed(0)
seconds <- system.time(for (k in unique(fold)) {
  own <- y[fold != k]; weights <- as.vector(length(own) / nlevels(y) / table(own)[own])
  fit <- suppressWarnings(cv.glmnet(X[fold != k, ], own, weights, family = family, nfolds = 5))
  called[fold == k] <- predict(fit, X[fold == k, ], s = "lambda.min", type = "class")
  sizes <- c(sizes, length(unique(unlist(predict(fit, s = "lambda.min", type = "nonzero")))))
})
cat(seconds[["user.self"]] + seconds[["sys.self"]], mean(tapply(called == y, y, mean)), mean(sizes))
"""


def studies() -> Iterator[genesel.Dataset]:
    yield from map(genesel.load, ("golub", "khan", "singh", "tcga-brca", "breast-duke"))
    X, y = simulated(300, 20_000, 5, effect=1)
    yield genesel.Dataset(X + 8, y, scale="log", name="simulated")
    for name, signs in {"rise or fall": [1, -1], "all rise": [1]}.items():
        X, y = simulated(1_000, 10_000, signal=False)
        X[:, :20] += 0.42 * np.outer(y, np.resize(signs, 20))
        yield genesel.Dataset(X + 8, y, scale="log", name=f"twenty weak markers that {name}")


def panel(data: genesel.Dataset) -> genesel.Evaluation:
    result = genesel.evaluate(data, ["panel"], repeats=1, n_jobs=1)
    result.headline("panel")
    return result


def glmnet(result: genesel.Evaluation) -> list[float]:
    """Its seconds, score and size. It is given the values ready preprocessed, at no cost."""
    values = genesel.evaluation.Overview.of(result.data).log
    with tempfile.NamedTemporaryFile() as file:
        np.c_[result.folds[0], result.outcome.strata, values].tofile(file.name)
        command = ["Rscript", "-e", NESTED_GLMNET, file.name, str(len(values))]
        return [
            *map(float, subprocess.run(command, check=True, capture_output=True).stdout.split())
        ]


def rows() -> Iterator[Row]:
    times = []
    for data in studies():
        result = panel(data)
        ours, (seconds, score, size) = measure(partial(panel, data), warm=False), glmnet(result)
        own = result.summary.loc["panel"]
        times.append((ours.seconds, seconds))
        yield Row(
            f"Panel: {own['balanced_accuracy']:.1%}, {own['n_genes']:.0f} genes",
            f"{data.name}, {len(data.X):,} × {data.X.shape[1]:,}, {len(result.classes)} classes",
            ours,
            f"cv.glmnet: {score:.1%}, {size:.0f} genes",
            Cost(seconds),
        )
    ours, theirs = (Cost(geometric_mean(column)) for column in zip(*times, strict=True))
    yield Row("Panel", "geometric mean", ours, "cv.glmnet", theirs, target=25)
