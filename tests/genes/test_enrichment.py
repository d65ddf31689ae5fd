import numpy as np
import pandas as pd
import pytest
from scipy import stats

from genesel import Dataset, GeneselError, enrich
from genesel.genes import resolve, tables

SYMBOLS = tables.genes()["symbol"].tolist()[2000:2200]
CYCLE = ["CDK1", "CCNB1", "CDC20", "BUB1", "MAD2L1", "PLK1", "AURKB", "BUB1B", "TTK", "CENPE"]


def gmt(sets):
    return "".join("\t".join([name, "na", *genes]) + "\n" for name, genes in sets.items())


@pytest.fixture(scope="module")
def measured():
    return resolve([*tables.genes()["symbol"].tolist()[:6000], *CYCLE])


def test_background_is_the_measured_genes_each_once(write):
    sets = {"A": [*SYMBOLS[:10], *SYMBOLS[150:]], "B": SYMBOLS[5:40], "C": SYMBOLS[50:60]}
    copies = [f"{SYMBOLS[0]}#2", SYMBOLS[1].lower(), "unknown probe"]
    table = enrich([*SYMBOLS[:6], *copies], [*SYMBOLS[:100], *copies], write(gmt(sets)))
    p_values = stats.hypergeom.sf([5, 0, -1], 100, [10, 35, 10], 6)
    assert table[["term", "overlap", "size"]].to_numpy().tolist() == [["A", 6, 10], ["B", 1, 35]]
    np.testing.assert_allclose(table["p_value"], p_values[:2])
    np.testing.assert_allclose(table["fdr"], stats.false_discovery_control(p_values)[:2])
    assert table.loc[0, "genes"] == ", ".join(SYMBOLS[:6])


def test_near_identical_terms_are_folded_and_different_ones_are_not(write):
    sets = {"twin": SYMBOLS[:21], "A": SYMBOLS[:20], "other": [*SYMBOLS[:5], *SYMBOLS[50:80]]}
    table = enrich(SYMBOLS[:5], SYMBOLS, write(gmt(sets)))
    assert table[["term", "similar"]].to_numpy().tolist() == [["A", "twin"], ["other", ""]]


def test_sets_in_ids_that_name_no_known_gene(write):
    ids = [f"Mm{i}x" for i in range(100)]
    table = enrich(ids[:4], ids, write(gmt({"A": ids[:5]})), species="mouse")
    assert table.loc[0, "p_value"] == pytest.approx(stats.hypergeom.sf(3, 100, 5, 4))


def test_go_finds_a_planted_process(measured):
    best = enrich(CYCLE, measured).iloc[0]
    assert best["term"].startswith("GO:") and best["fdr"] < 1e-8
    assert "mitotic" in best["name"] and best["similar"]


def test_hallmark(downloads, measured):
    assert enrich(CYCLE, measured, "hallmark").loc[0, "name"] == "G2M CHECKPOINT"


def test_random_lists_are_not_called_enriched(measured):
    generator = np.random.default_rng(0)
    lists = [generator.choice(measured["id"], size, replace=False) for size in [10, 60] * 12]
    assert sum((enrich(genes, measured)["fdr"] < 0.05).any() for genes in lists) <= 2


def test_nothing_to_test():
    assert enrich([], SYMBOLS).empty
    assert enrich(["V1"], ["V1", "V2", "V3"]).empty


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A\tna\tTP53\n\nB\tna\n", "line 3: .* no genes"),
        ("A na TP53 ZYX\n", "line 1: .* tabs"),
        ("A\tna\tTP53,ZYX\n", "line 1: .* tabs"),
        ("A\tna\tTP53\nA\tna\tZYX\n", "line 2: .* already on line 1"),
        ("", "no gene sets"),
    ],
)
def test_a_malformed_gmt_names_the_line(write, text, message):
    with pytest.raises(GeneselError, match=message):
        enrich(SYMBOLS[:3], SYMBOLS, write(text))


def test_human_sets_are_not_applied_to_a_mouse():
    with pytest.raises(GeneselError, match="are human"):
        enrich(["Actb"], ["Actb"], species="mouse")


def test_genes_that_could_not_be_chosen_are_no_background(write):
    X = np.zeros((12, len(SYMBOLS)))
    X[:, :50] = np.random.default_rng(0).poisson(200, (12, 50))
    data = Dataset(pd.DataFrame(X, columns=SYMBOLS), [0, 1] * 6)
    table = enrich(SYMBOLS[:10], data, write(gmt({"expressed": SYMBOLS[:50]})))
    assert table.attrs["background"] == 50 and table.loc[0, "p_value"] == 1


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8-sig"])
def test_a_gmt_as_excel_saves_it(tmp_path, encoding):
    (tmp_path / "sets.gmt").write_text(gmt({"Sjögren": SYMBOLS[:9]}), encoding, newline="\r\n")
    table = enrich(SYMBOLS[5:9], SYMBOLS, tmp_path / "sets.gmt")
    assert table.loc[0, ["term", "overlap"]].tolist() == ["Sjögren", 4]
