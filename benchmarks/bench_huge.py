"""Filters and the panel on a very large cohort, once each.

Memory is what a fit takes beside the matrix. The peers would take minutes, and are left out.
"""

import tracemalloc
from collections.abc import Iterator
from functools import partial

import genesel

from .bench_filters import JOBS
from .harness import Cost, Row, measure
from .inputs import HUGE, simulated


def rows() -> Iterator[Row]:
    X, y = simulated(*HUGE)
    name = f"{len(X):,} × {X.shape[1]:,} ({X.nbytes / 1e6:,.0f} MB), 2 classes"
    fits = {job: fit for job, (fit, *_) in JOBS.items()}
    for job, fit in (fits | {"Panel of 10 genes": genesel.PanelClassifier(n_genes=10).fit}).items():
        fit(*simulated(40, 100))  # loads the kernels
        tracemalloc.start()
        seconds = measure(partial(fit, X, y), budget=1e-9, warm=False).seconds
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Row(job, name, Cost(seconds, peak / 1e6))
