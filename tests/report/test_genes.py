import base64
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from genesel import Dataset, GeneselError
from genesel.genes import resolve
from genesel.io import read_csv
from genesel.report import Page
from genesel.report.genes import show_enrichment, show_genes, show_interactions
from tests.genes.server import serving

HOSTILE = "<script>x</script>"
MARKED = r"**b** $\bad$ {0}"


@pytest.fixture
def page(monkeypatch, tmp_path):
    shown = []
    monkeypatch.setattr(
        "genesel.report.page.display", lambda data, **_: shown.append(data["text/html"])
    )
    page = Page(tmp_path / "out")
    page.soup = lambda: BeautifulSoup("".join(shown[1:]), "html.parser")
    return page


def study(ids, classes=("A", "B"), **facts):
    """Every gene is 2 higher in the second class."""
    X = pd.DataFrame(np.repeat([[1.0], [1], [3], [3]], len(ids), axis=1), columns=ids)
    return Dataset(X, np.repeat(classes, 2), **facts)


def show_all(page, data, n_chosen, identities=None, gene_sets="go", network=None, **options):
    identities = resolve(data) if identities is None else identities
    frequencies = pd.Series(0.5, index=data.X.columns[:n_chosen])
    table = show_genes(page, data, frequencies, data.X, identities, **options)
    show_enrichment(page, identities, table, gene_sets)
    show_interactions(page, identities, table, network)
    return table


def figure_texts(soup):
    drawings = [base64.b64decode(image["src"].partition(",")[2]) for image in soup("img")]
    return ["".join(ElementTree.fromstring(svg).itertext()) for svg in drawings]


def test_gene_table(page):
    table = show_all(page, study(["M27891_at", "CAP", "TP53", "MDM2"]), 4, scale="linear", most=2)
    soup = page.soup()
    first, second = ([cell.text for cell in row("td")] for row in soup.tbody("tr"))
    assert first[:4] == ["CST3", "M27891_at", "50%", "4.0× higher in B"]
    assert first[4].startswith("cystatin C. GO: ") and second[4].startswith("Ambiguous")
    assert [link["href"] for link in soup("a")] == ["https://www.ncbi.nlm.nih.gov/gene/1471"]
    assert "The first 2 of 4 genes" in soup.text and "NCBI Gene, 2022" in soup.text
    assert read_csv(page.path("tables/genes.csv"))["gene"].tolist() == table["gene"].tolist()
    assert read_csv(page.path("tables/interactions.csv")).iloc[0, :2].tolist() == ["TP53", "MDM2"]


def test_later_tables_need_not_repeat_the_sources(page):
    show_all(page, study(["TP53"]), 1, sources=False)
    soup = page.soup()
    assert soup.figcaption.text == "The chosen genes." and "NCBI Gene" not in soup.text


def test_no_fold_change_is_claimed_for_logs_of_unknown_base(page):
    table = show_all(page, study(["TP53"]), 1, scale="log")
    assert "fold_change" not in table and "2.00 higher in B" in page.soup().text


@pytest.mark.parametrize(
    ("ids", "species"), [(["V1", "V2", "V3"], "human"), (["Actb", "Mdm2", "Trp53"], "mouse")]
)
def test_unidentified_genes_are_said_to_be_so(page, ids, species):
    data = study(ids)
    show_all(page, data, 3, resolve(data, species))
    soup = page.soup()
    assert "Enrichment was not tested" in soup.text and "No interactions are drawn" in soup.text
    assert [head.text for head in soup("th")] == ["Gene", "Chosen", "Change"]
    assert not soup("img")


def test_no_chosen_genes(page):
    assert show_all(page, study(["TP53", "MDM2"]), 0).empty


def test_a_users_bad_gmt_is_an_error_but_a_missing_download_is_not(page):
    data = study(["TP53", "MDM2"])
    show_enrichment(page, data, ["TP53"], "hallmark")
    assert "download that is not available" in page.soup().text
    with pytest.raises(GeneselError, match=r"absent\.gmt"):
        show_enrichment(page, data, ["TP53"], "absent.gmt")


def test_users_and_services_text_stays_text(page, monkeypatch, tmp_path):
    chosen = [HOSTILE, MARKED, "TP53"]
    (tmp_path / "sets.gmt").write_text("\t".join([MARKED, "na", *chosen]))
    (tmp_path / "edges.txt").write_text(f"{HOSTILE}\t{MARKED}\n{MARKED}\tTP53\n")
    data = study([*chosen, *(f"other{i}x" for i in range(50))], classes=("A", f"${HOSTILE}$"))
    with serving(monkeypatch, tmp_path) as service:
        service.hits["7157"] = [{"symbol": "TP53", "summary": f"Summary {HOSTILE} {MARKED}"}]
        show_all(page, data, 3, gene_sets=tmp_path / "sets.gmt", network=tmp_path / "edges.txt")
    soup = page.soup()
    assert not soup("script") and "b" not in [bold.text for bold in soup("strong")]
    assert f"Summary {HOSTILE} {MARKED}" in soup.text and "MyGene.info, 20" in soup.text
    enrichment, interactions = figure_texts(soup)
    assert MARKED in enrichment and MARKED in interactions
    assert f"higher in ${HOSTILE}$" in interactions
