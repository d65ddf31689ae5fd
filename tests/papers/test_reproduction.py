"""The committed reproduction: complete, at the papers' settings, and as the manual describes it."""

import json

import pytest

from genesel.papers import comparison, verdicts
from genesel.papers.results import Results
from genesel.storage import PACKAGE

RESULTS = Results.read([PACKAGE.parent / "reports" / "reproduction"])
MANUAL = (PACKAGE.parent / "docs" / "papers.md").read_text(encoding="utf-8")


def test_every_published_cell_but_the_ovarys_has_a_search_score_and_a_held_out_one():
    assert comparison.missing_rows(RESULTS)["row"].tolist() == ["Ovary"]
    for paper, count in (("relieff-ga", 200), ("mice", 72)):
        cells = comparison.cells(RESULTS, paper)
        assert len(cells.dropna(subset=["published", "search_score", "held_out"])) == count


def test_one_full_setting_serves_all_datasets():
    runs = RESULTS["runs"]
    assert not runs["reduced"].any()
    assert set(runs["provenance"]) == {"", "stand-in"}
    settings = runs["settings"].map(lambda text: str(json.loads(text) | {"top_variance": None}))
    assert (settings.groupby(runs["paper"]).nunique() == 1).all()


@pytest.mark.parametrize(("paper", "table", "share"), [("relieff-ga", 1, 0.9), ("mice", 3, 0.8)])
def test_most_cells_reach_the_published_score(paper, table, share):
    row = comparison.agreement(RESULTS).set_index(["paper", "table"]).loc[paper, table]
    assert row["reached"] >= share * row["cells"]


def test_the_manual_gives_these_figures():
    for row in comparison.agreement(RESULTS).itertuples():
        counts = f"| {row.cells} | {row.reached} | {row.within} |"
        assert f"{counts} {row.search_score:.1%} | {row.held_out:.1%} |" in MANUAL
    for claim, verdict in verdicts.verdicts(verdicts.evidence(RESULTS)).items():
        assert f"| {claim} | {verdict.capitalize()} |" in MANUAL
