"""The committed reproduction: complete, publishable, and as the manual describes it."""

import re

import pytest
from bs4 import BeautifulSoup

from genesel.papers import comparison, verdicts
from genesel.papers.published import TITLES
from genesel.papers.results import Results
from genesel.report.publish import publish
from genesel.storage import PACKAGE

FOLDER = PACKAGE.parent / "reports" / "reproduction"
RESULTS = Results.read([FOLDER])
MANUAL = (PACKAGE.parent / "docs" / "papers.md").read_text(encoding="utf-8").splitlines()


def test_every_published_cell_but_the_ovarys_has_a_full_search_and_a_held_out_score():
    assert comparison.cautions(RESULTS) == ["No run covers Ovary (Bala and Agrawal)."]
    for paper, count in (("relieff-ga", 200), ("mice", 72)):
        cells = comparison.cells(RESULTS, paper)
        assert len(cells.dropna(subset=["published", "search_score", "held_out"])) == count


def test_mices_headline_averages_its_own_cells_only():
    row = comparison.agreement(RESULTS).query("method == 'mice' and table == 3").iloc[0]
    own = RESULTS["scores"].query("paper == 'mice' and method == 'mice'")
    assert (row["cells"], row["held_out"]) == (24, pytest.approx(own["held_out"].mean()))


def test_the_manual_gives_these_figures():
    for row in comparison.agreement(RESULTS).query("table != 4").itertuples():
        means = f"{row.published:.1%} | {row.search_score:.1%} | {row.held_out:.1%} |"
        (line,) = (
            line for line in MANUAL if line.endswith(f"{row.cells} | {row.reached} | {means}")
        )
        assert TITLES[row.method] in line
    evidence = verdicts.evidence(RESULTS.principal(stand_in=False)["contrasts"])
    for claim, verdict, figures in verdicts.in_words(evidence).to_numpy():
        (line,) = (line for line in MANUAL if f"| {claim} | {verdict.capitalize()} |" in line)
        assert figures.split(": ")[1] in line


def test_it_can_be_published_with_its_pages_linked_both_ways(tmp_path):
    index = publish([FOLDER], tmp_path).index
    evidence = verdicts.evidence(RESULTS.principal(stand_in=False)["contrasts"])
    for page in (index, FOLDER / "index.html"):
        text = " ".join(BeautifulSoup(page.read_bytes(), "html.parser").get_text(" ").split())
        assert all(" ".join(row) in text for row in verdicts.in_words(evidence).to_numpy())

    def links(name):
        page = (tmp_path / name / "report.html").read_text(encoding="utf-8")
        return set(re.findall(r'href="\.\./([\w-]+)/report\.html"', page))

    names = {folder.name for folder in RESULTS["runs"]["folder"]}
    assert len(names) == 11
    assert links("comparison") == names
    assert all(links(name) == {"comparison"} for name in names)
