import pandas as pd
import pytest

import genesel
from genesel import GeneselError
from genesel.engine.settings import Settings
from genesel.genes import resolve

WANTED = ["CST3", "ZYX", "CD79A", "MGST1", "CSTA", "AZU1"]


@pytest.fixture(scope="module")
def golub():
    return genesel.load("golub-bundled")


def allowed_symbols(data, measurable):
    mask = Settings.of(data, measurable=measurable).allowed(data.X.shape[1])
    return set(resolve(data)["symbol"][mask].dropna())


FILES = {
    "list.txt": "\n".join(WANTED),
    "line.csv": ",".join(WANTED),
    "card.csv": "well,assay,gene\n" + "".join(f"A{i},Hs{i},{g}\n" for i, g in enumerate(WANTED)),
    "matrix.tsv": "gene\ta\tb\tc\td\n" + "".join(f"{g}\t1\t2\t3\t4.5\n" for g in WANTED),
}


@pytest.mark.parametrize("name", [*FILES, "card.xlsx"])
def test_measurable_from_a_file(golub, tmp_path, name):
    if name in FILES:
        (tmp_path / name).write_text(FILES[name], encoding="utf-16")
    else:
        pd.DataFrame({"gene": WANTED}).to_excel(tmp_path / name)
    assert allowed_symbols(golub, [str(tmp_path / name)]) == set(WANTED)


def test_measurable_ids_of_any_kind(golub):
    assert allowed_symbols(golub, ["ENSG00000101439.9", "7791", "u05259_rna1_at"]) == set(
        WANTED[:3]
    )


@pytest.mark.parametrize("size", [3, 30])
def test_a_platform_with_the_same_kind_of_ids_must_have_the_id_itself(size):
    data = genesel.load("breast-duke")
    twice = data.X.assign(**{f"{data.X.columns[0]}#2": data.X.iloc[:, -1]})
    names = [*data.X.columns[:size], "p53", "esr1"]
    settings = Settings.of(genesel.Dataset(twice, data.y), measurable=names)
    assert settings.measurable == tuple(range(size))


def test_no_method_chooses_a_gene_that_the_platform_lacks(golub):
    other = genesel.load("armstrong-bundled")
    result = genesel.evaluate(golub, ["panel", "f-test"], 2, 1, n_jobs=1, measurable=other)
    panel = genesel.Panel.fit(golub, measurable="armstrong-bundled", reference_genes=3)
    chosen = [*result.genes["gene"], *panel.genes]
    assert set(resolve(chosen)["entrez"]) <= set(resolve(other)["entrez"].dropna())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measurable": ["nothing", "known"]}, "names no gene"),
        ({"measurable": WANTED, "n_genes": 30}, "to choose from"),
        ({"measurable": WANTED[1:], "include": ["CST3"]}, "not measurable"),
        ({"reference_genes": ["CST3"], "include": ["CST3"]}, "both include and reference_genes"),
        ({"reference_genes": -1}, "whole number"),
    ],
)
def test_contradictions_are_named(golub, options, message):
    with pytest.raises(GeneselError, match=message):
        Settings.of(golub, **options)
