"""The papers' own numbers. They are shown beside ours, and take no part in computing ours."""

from typing import Any

import pandas as pd

from ..storage import facts, shipped

FACTS = facts("papers")
AUTHORS, CITATIONS, TITLES = FACTS["authors"], FACTS["citations"], FACTS["titles"]


def table(name: str) -> pd.DataFrame:
    """A file of `data/published/`, with each `percent` as a share called `published`."""
    found = pd.read_csv(shipped("data") / "published" / f"{name}.csv", dtype={"reference": str})
    if "percent" in found:
        found["published"] = found.pop("percent") / 100
    return found


def key(classifier: Any) -> str:
    """A classifier's name in the tables: its own, or the class of a scikit-learn estimator."""
    return classifier if isinstance(classifier, str) else type(classifier).__name__


def title(step: Any) -> str:
    """What readers call a method or a classifier."""
    return str(TITLES.get(key(step), key(step)))
