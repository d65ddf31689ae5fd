"""The papers' own numbers. They are shown beside ours, and take no part in computing ours."""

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
