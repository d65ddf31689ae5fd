import json
from datetime import date, timedelta

import pandas as pd
import pytest

from genesel import enrich, load_network
from genesel.genes import annotate, annotation, deadline, mygene_client, resolve, tables
from tests.genes.matrices import matrix, symbols
from tests.genes.server import closed_port, go_online

TP53 = {
    "_id": "7157",
    "entrezgene": "7157",
    "symbol": "TP53NEW",
    "name": "renamed",
    "summary": "Guards the genome.",
    "pathway": {"kegg": {"id": "1", "name": "Cell cycle"}, "pid": [{"name": "A"}, {"name": "B"}]},
    "go": {
        "BP": [{"term": "x"}, {"term": "x"}, {"term": "y", "qualifier": "NOT involved_in"}],
        "MF": {"term": "binding"},
    },
}


def gene(entrez, symbol):
    return {"_id": str(entrez), "entrezgene": entrez, "symbol": symbol}


def test_details_in_scalar_and_list_shapes(service):
    service.hits["7157"] = [TP53]
    table = annotate(["ZYX", "p53"])
    assert table.loc[1, "summary":].tolist()[:4] == [
        TP53["summary"],
        "Cell cycle; A; B",
        "x",
        "binding",
    ]
    assert symbols(table) == ["ZYX", "TP53NEW"]
    assert table["source"].tolist() == [tables.SOURCE, f"MyGene.info, {date.today()}"]
    assert table.attrs["notes"] == ()


def test_it_resolves_what_the_tables_cannot(service):
    service.hits = {
        "NEWGENE": [gene(1, "OTHER"), gene("7157", "NEWGENE")],
        "NEWALIAS": [gene("672", "BRCA1"), gene("673", "BRAF")],
        "NOENTREZ": [{"_id": "ENSG00000000001"}],
    }
    table = annotate(["ZYX", "NEWALIAS", "ABSENT", "NEWGENE", "NOENTREZ"])
    assert table["entrez"].fillna("").tolist() == ["7791", "", "", "7157", ""]
    assert table.loc[1, ["status", "candidates"]].tolist() == ["ambiguous", "BRCA1, BRAF"]
    assert table.loc[3, "resolved_by"] == "MyGene.info"


def test_mouse(service):
    service.hits = {"Trp53": [gene("22059", "Trp53")], "22059": [gene("22059", "Trp53")]}
    table = annotate(["Trp53", "Actb", "22059"], species="mouse")
    assert table["entrez"].fillna("").tolist() == ["22059", "", "22059"]
    assert {request["species"] for request in service.requests} == {"mouse"}


def test_mouse_symbols_are_not_asked_for_as_human_ones(service):
    service.hits["Irgm1"] = [gene("345611", "IRGM")]
    assert symbols(annotate(["Irgm1"])) == [""] and service.requests == []


def test_an_exact_symbol_without_an_entrez_id_is_not_another_genes_alias(service):
    service.hits["Gm123"] = [gene("11461", "Actb"), {"_id": "ENSMUSG1", "symbol": "Gm123"}]
    assert symbols(resolve(["Gm123"], "mouse")) == [""]


def test_a_term_that_a_reply_lacks_costs_only_itself_and_is_asked_again(service):
    service.hits = {"Trp53": [gene("22059", "Trp53")], "Actb": []}
    table = resolve(["Trp53", "Actb"], "mouse")
    assert symbols(table) == ["Trp53", ""] and table.attrs["notes"] == ()
    service.hits["Actb"] = [gene("11461", "Actb")]
    assert symbols(resolve(["Trp53", "Actb"], "mouse")) == ["Trp53", "Actb"]
    assert service.requests[-1]["terms"] == ["Actb"]


def test_only_gene_ids_leave_the_machine(service):
    ids = ["TP53", "NEWGENE", 'a","b', "Jane Doe", "V1", "7892501"]
    info = pd.DataFrame({"description": ["private"] * len(ids)})
    annotate(matrix(ids, gene_info=info))
    assert sorted(service.terms) == ["7157", "NEWGENE"]
    assert set(service.requests[0]) == {"q", "scopes", "fields", "species", "path", "terms"}


def test_a_whole_human_matrix_needs_no_service(service):
    data = matrix(["TP53", "MDM2", "NEWGENE"])
    load_network().for_genes(data)
    enrich(["TP53"], data)
    assert service.requests == []


def test_batches_and_the_limit_on_details(service, monkeypatch):
    monkeypatch.setattr(annotation, "MOST_DETAILED", 150)
    entrez = tables.genes()["entrez"].tolist()[5000:5200]
    table = annotate(entrez)
    assert service.terms == entrez[:150]
    assert [len(request["terms"]) for request in service.requests] == [25, 100, 25]
    assert "first 150 genes" in table.attrs["notes"][0]


def test_cache_serves_offline_with_its_date_and_expires(service, monkeypatch):
    service.hits["7157"] = [TP53]
    first = annotate(["TP53"])
    assert annotate(["TP53"]).equals(first)
    assert len(service.requests) == 1
    monkeypatch.setattr(mygene_client, "FRESH", timedelta(days=-1))
    annotate(["TP53"])
    assert len(service.requests) == 2
    monkeypatch.setenv("GENESEL_OFFLINE", "1")
    assert annotate(["TP53"]).equals(first)
    assert len(service.requests) == 2


def test_a_damaged_cache_is_harmless(service, tmp_path):
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "mygene.sqlite").write_text("not a database" * 100)
    service.hits["7157"] = [TP53]
    assert annotate(["TP53"]).loc[0, "summary"] == TP53["summary"]


def test_passing_failures_are_retried(service):
    service.hits["7157"], service.script = [TP53], [429, 503]
    assert annotate(["TP53"]).loc[0, "summary"] == TP53["summary"]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ([429] * 3, "status 429"),
        ([500] * 3, "status 500"),
        ([404], "status 404"),
        (["hang"], "did not reply"),
        (["drip"], "did not reply"),
        ([b'[{"query": '], "could not be read"),
        ([b'{"success": false}'], "could not be read"),
        ([b"[]"], "could not be read"),
        ([b'[{"query": "7157", "go": 3}]'], "could not be read"),
    ],
)
def test_a_failure_falls_back_and_is_not_repeated(service, monkeypatch, script, message):
    if "reply" in message:
        monkeypatch.setattr(mygene_client, "FIRST_SECONDS", 0.6)
    service.script = list(script)
    for _ in range(2):
        table = annotate(["TP53"])
        assert table.loc[0, ["symbol", "source"]].tolist() == ["TP53", tables.SOURCE]
        assert message in table.attrs["notes"][0]
    assert len(service.requests) == len(script)


def test_no_network(monkeypatch, tmp_path):
    with closed_port() as port:
        go_online(monkeypatch, tmp_path, port)
        table = annotate(["M27891_at"])
    assert symbols(table) == ["CST3"]
    assert "Hu6800" in table.attrs["notes"][0]
    assert "could not be reached" in table.attrs["notes"][1]


def test_a_hanging_download_is_tried_once(service, monkeypatch):
    import pooch  # noqa: F401  so that its import does not use up the short deadline

    monkeypatch.setattr(deadline, "DOWNLOAD_SECONDS", 0.6)
    for _ in range(2):
        assert symbols(resolve(["M27891_at"])) == ["CST3"]
    assert service.requests == [{"path": "/affy_hugenefl.csv"}]


def test_recorded_replies(service, shared):
    lines = (shared / "mygene" / "server_index_docs.ndjson").read_text().splitlines()
    service.hits["1017"] = [d for d in map(json.loads, lines) if d.get("symbol") == "CDK2"]
    service.hits["673"] = json.loads((shared / "mygene" / "get_braf_20260811.json").read_text())[
        "hits"
    ]
    cdk2, braf = annotate(["CDK2", "BRAF"]).to_dict("records")
    assert "Cell cycle" in cdk2["pathways"] and "kinase activity" in cdk2["go_function"]
    assert "RAF family" in braf["summary"]


@pytest.mark.parametrize(
    ("species", "name", "term", "scopes"),
    [
        ("fruitfly", "FBgn0004837", "FBgn0004837", "flybase"),
        ("nematode", "WBGene00000871", "WBGene00000871", "wormbase"),
        ("thale-cress", "AT3G48750.1", "AT3G48750", "tair"),
        ("fruitfly", "Su(H)", "Su(H)", "symbol,alias"),
        ("fruitfly", "beta'COP", "beta'COP", "symbol,alias"),
        ("zebrafish", "zgc:153921", "zgc:153921", "symbol,alias"),
    ],
)
def test_ids_of_model_organisms(service, species, name, term, scopes):
    service.hits[term] = [gene(34881, "found")]
    assert symbols(resolve(matrix([name]), species)) == ["found"]
    assert [request["scopes"] for request in service.requests] == [scopes]


def test_case_tells_fly_genes_apart(service):
    service.hits["Dl"] = [gene(35047, "dl"), gene(42313, "Dl")]
    assert symbols(resolve(["Dl"], "fruitfly")) == ["Dl"]
