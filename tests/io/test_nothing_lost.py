"""No sample or gene goes missing in silence, and no outcome passes for a gene."""

import numpy as np
import pandas as pd
import pytest

from genesel import GeneselError, read
from genesel.io import read_matrix

GENES = ["TP53", "ESR1", "MYC", "GATA3", "KRAS", "EGFR"]
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(8, 1, (40, 6)).round(3), [f"P{i}" for i in range(40)], GENES)
X = X.rename_axis("sample")


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def test_an_outcome_that_the_matrix_repeats_is_no_gene(saved):
    rng = np.random.default_rng(1)
    sheet = pd.DataFrame({"futime": rng.exponential(3, 40), "fustat": np.arange(40) % 2}, X.index)
    both = pd.concat([X[GENES[:3]], sheet * [12, 1] + [0, 1], X[GENES[3:]]], axis=1).assign(CD4=1.0)
    from_files = read(saved(both.to_csv()), sheet, time="futime", event="fustat")
    from_series = read(both.drop(columns="fustat"), value=sheet["futime"])
    assert list(from_files.X) == list(from_series.X) == [*GENES, "CD4"]


@pytest.mark.parametrize(
    "text",
    [
        "sample,TP53,ESR1\nPatient 1,25.1,26.2\nPatient 2,,\nPatient 3,25.5,26.1\n",
        "Sample,Target,Ct\nPatient 1,TP53,25.1\nPatient 2,TP53,\nPatient 3,TP53,25.5\n",
    ],
)
def test_a_sample_with_no_values_is_named(saved, text):
    assert read_matrix(saved(text), "ct").left_out == {"Patient 2": "no values"}


def test_a_footnote_is_named_as_it_could_be_a_sample(saved):
    data = read_matrix(saved(X.to_csv() + "Patient 41,,,,,,\n"))
    assert data.X.shape == X.shape and "Patient 41" in " ".join(data.notes)


def test_a_title_among_the_genes_is_no_gene_though_excel_fills_its_row(saved):
    lines = X.T.rename_axis("gene").to_csv().splitlines(keepends=True)
    data = read_matrix(saved("".join([*lines[:3], "Immune genes" + "," * 40 + "\n", *lines[3:]])))
    assert list(data.X) == GENES and not data.left_out


def test_a_gene_that_is_undetected_in_the_first_samples_is_a_gene(saved):
    cts = (X + 18).astype(object)
    cts.iloc[:32, 3] = "ND"
    data = read_matrix(saved(cts.to_csv()), "ct")
    assert list(data.X) == GENES and (data.X["GATA3"][:32] == 40).all()


def test_the_matrixs_decimal_mark_does_not_spoil_a_sheet(saved):
    matrix = saved(X.to_csv(sep="\t", decimal=",", float_format="%.3f"), "matrix.tsv")
    sheet = pd.DataFrame({"ic50": np.arange(40) / 8, "size": np.arange(40) / 4}, X.index)
    data = read(matrix, sheet, value="ic50", covariates="size", decimal=",")
    np.testing.assert_allclose(np.c_[data.X, data.value, data.covariates], np.c_[X, sheet])


@pytest.mark.parametrize("label", ["ER status", "er_status"])
def test_rows_that_disagree_are_refused_however_the_label_is_typed(saved, label):
    sheet = saved("sample,ER status\nP0,pos\nP0,neg\nP1,neg\nP2,pos\nP3,neg\n")
    with pytest.raises(GeneselError, match="disagree"):
        read(X[:4], sheet, label=label)
