"""Tables as people save them give the clean result, or a message naming the cause."""

import bz2
import csv
import gzip

import numpy as np
import pandas as pd
import pytest

from genesel import read
from genesel.io import numbers, read_matrix
from tests.io.checks import assert_matrix, assert_noted, refused


def each_line(change):
    return lambda table: "".join(change(line) + "\n" for line in table.to_csv().splitlines())


SAVED = {
    "commas": lambda t: t.to_csv(),
    "tabs": lambda t: t.to_csv(sep="\t"),
    "decimal commas": lambda t: t.to_csv(sep=";", decimal=","),
    "decimal commas and tabs": lambda t: t.to_csv(sep="\t", decimal=","),
    "decimal commas in quotes": lambda t: t.to_csv(decimal=","),
    "thousands": lambda t: t.map("{:,.2f}".format).to_csv(),
    "German thousands": lambda t: (
        t.map("{:,.2f}".format).to_csv(sep=";").translate(str.maketrans(".,", ",."))
    ),
    "typographic minus": lambda t: t.map(lambda v: str(v).replace("-", "−")).to_csv(),
    "write.table": lambda t: t.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "write.table, tabs": lambda t: t.to_csv(sep="\t", index_label=False),
    "write.csv2": lambda t: t.to_csv(sep=";", decimal=",", quoting=csv.QUOTE_NONNUMERIC),
    "aligned": lambda t: t.to_string(),
    "all quoted": lambda t: t.to_csv(quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda t: "\ufeff" + t.to_csv(index_label="id"),
    "CRLF": lambda t: t.to_csv(lineterminator="\r\n"),
    "CR": lambda t: t.to_csv(lineterminator="\r"),
    "no last line end": lambda t: t.to_csv().rstrip(),
    "comments": lambda t: "# made; by, hand\n#\n" + t.to_csv() + "# end\n",
    "commented header": lambda t: "# made by hand\n#id" + t.to_csv(sep="\t"),
    "titles": lambda t: "Table S1, final\nExported,2024\n\n" + t.to_csv() + "\nSource: our lab\n",
    "separator hint": lambda t: "sep=|\n" + t.to_csv(sep="|"),
    "empty rows": each_line(lambda line: line + "\n\n,,,"),
    "stray spaces": each_line(lambda line: " " + line.replace(",", " , ") + " "),
    "empty last column": each_line(lambda line: line + ","),
    "empty first column": each_line(lambda line: "," + line),
    "row numbers": lambda t: t.rename_axis("code").reset_index().to_csv(),
    "ids last": lambda t: t.assign(id=t.index).to_csv(index=False),
    "totals": lambda t: pd.concat([t, t.sum().to_frame("Total").T]).assign(Mean=1.5).to_csv(),
    "totals in German": lambda t: (
        pd.concat([t, t.sum().to_frame("Summe").T]).pipe(lambda u: u.assign(Mittel=u.mean(axis=1)))
    ).to_csv(),
    "comments among the rows": lambda t: t.to_csv() + "#checked, twice\n#end" + "," * 12 + "\n",
    "remarks": lambda t: t.assign(Remarks='a "b", c\nd').to_csv(),
}


@pytest.mark.parametrize("genes_in_rows", [True, False])
@pytest.mark.parametrize("form", SAVED)
def test_saved_forms(form, genes_in_rows, X, sheet, write):
    path = write(SAVED[form](X.T if genes_in_rows else X))
    assert_matrix(read_matrix(path), X)
    assert_matrix(read(path, sheet, "kind"), X)


@pytest.mark.parametrize(("ending", "pack"), [("GZ", gzip.compress), ("bz2", bz2.compress)])
def test_compressed(ending, pack, X, write):
    packed = pack(X.T.to_csv().encode())
    assert_matrix(read_matrix(write(packed, f"x.csv.{ending}")), X)
    with refused("truncated"):
        read_matrix(write(packed[:-20], f"x.csv.{ending}"))


def test_many_blocks_with_missing_values_equal_pandas(write, monkeypatch):
    monkeypatch.setattr(numbers, "_BLOCK_CELLS", 100)
    generator = np.random.default_rng(1)
    values = generator.standard_normal((300, 7)) * 10.0 ** generator.integers(-9, 9, (300, 7))
    values[generator.random(values.shape) < 0.1] = np.nan
    values[:150] = 0  # so that the decimal mark first shows far down
    table = pd.DataFrame(values).add_prefix("S").add_prefix("gene", axis=0)
    for options in ({}, {"na_rep": "NA"}, {"sep": ";", "decimal": ",", "na_rep": "."}):
        assert_matrix(read_matrix(write(table.to_csv(**options))), table.T)


@pytest.mark.parametrize(
    ("typed", "name"), [(" A ", "A"), ('" A"', "A"), ("'=A", "=A"), ("A\u200b\xa0", "A")]
)
def test_one_untidy_id_among_plain_ones_is_cleaned(typed, name, write):
    data = read_matrix(write(f"gene,S1,S2\ng1,1,2\n{typed},3,4\ng3,5,7\n"))
    assert list(data.X.columns) == ["g1", name, "g3"]


@pytest.mark.parametrize("position", [0, 5, 12])
def test_label_column_anywhere(position, X, sheet, write):
    table = X.copy()
    table.insert(position, "Kind", sheet["kind"])
    data = read(write(table.to_csv()), label="kind")
    assert_matrix(data, X)
    assert list(data.y) == ["None", "NA"] * 4


def test_samples_without_ids_are_numbered(X, write):
    data = read(write(X.assign(target=[0, 1] * 4).to_csv(index=False)), label="target")
    assert_matrix(data, X.set_axis(list("01234567")))


@pytest.mark.parametrize("codes", [["a", "b"], ["01", "02"]])
@pytest.mark.parametrize("place", ["above the header", "first", "last"])
def test_label_row(place, codes, X, write):
    header, *body = X.T.to_csv(index_label="gene").splitlines()
    row = ",".join(["class", *codes * 4])
    lines = {
        "above the header": [row, header, *body],
        "first": [header, row, *body],
        "last": [header, *body, row],
    }[place]
    data = read(write("\n".join(lines)), label="class")
    assert_matrix(data, X)
    assert list(data.y) == codes * 4


def test_clinical_numbers_and_copies_of_the_label_are_not_genes(X, write):
    extra = {"Age (years)": range(50, 58), "OS_MONTHS": 1.5, "ki67_percent": 0.3, "CR": [0, 1] * 4}
    table = X.assign(**extra, kind=["a", "b"] * 4)[[*X, "CR", "kind", *list(extra)[:3]]]
    data = read(write(table.to_csv()), label="kind")
    assert_matrix(data, X)
    assert set(extra) < set(data.sample_info)
    assert_noted(data, "class written in numbers", "'CR'")


def test_a_gene_may_share_its_name_with_the_sheets_label(X, sheet, write):
    sheet = sheet.rename(columns={"kind": "KRAS"})
    for table in (X, X.T):
        assert_matrix(read(write(table.to_csv()), sheet, "KRAS"), X)


def test_annotation_is_not_a_sample(X, write):
    annotation = {
        "Chr": ["1"] * 11 + ["X"],
        "Length": range(1000, 1012),
        "EntrezID": [7157.0] + [np.nan] * 11,
        "Description": '5" end, partial',
        "logFC": 0.5,
        "adj.P.Val": 0.01,
    }
    data = read_matrix(write(X.T.assign(**annotation).to_csv(sep="\t", quoting=csv.QUOTE_NONE)))
    assert_matrix(data, X)
    assert data.gene_info.loc["TP53"].to_dict() == {
        "entrez": "7157",
        "description": '5" end, partial',
    }


@pytest.mark.parametrize("corner", ["", "gene", "anything"])
@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_numeric_ids_stay_as_typed(corner, genes_in_rows, X, sheet, write):
    ids = [f"00{n}" for n in range(8)]
    X = X.set_axis(ids).set_axis([str(7157 - n) for n in range(12)], axis=1)
    path = write((X.T if genes_in_rows else X).to_csv(index_label=corner))
    assert_matrix(read(path, sheet.set_axis(ids), "kind"), X)


def test_orientation_is_asked_for_when_nothing_shows_it(write):
    path = write(",aa,bb\ncc,1.5,2\ndd,3,4\n")
    with refused("not clear.*orientation"):
        read_matrix(path)
    assert list(read_matrix(path, orientation="genes-in-rows").X.index) == ["aa", "bb"]
    assert list(read_matrix(path, orientation="samples-in-rows").X.index) == ["cc", "dd"]


def test_ids_outweigh_a_heading_left_by_transposing(X, write):
    assert_matrix(read_matrix(write(X.to_csv(index_label="gene_id"))), X)
    assert_matrix(read_matrix(write(X.T.to_csv(index_label="sample"))), X)


@pytest.mark.parametrize("name", ["#A1", "#12", "#VALUE!"])
def test_a_full_row_is_not_a_comment(name, X, sheet, write):
    X, sheet = X.rename(index={"pt-3": name}, columns={"MYC": name}), sheet.rename({"pt-3": name})
    for table in (X, X.T):
        data = read(write(table.to_csv()), write(sheet.to_csv(), "sheet.csv"), "kind")
        assert_matrix(data, X)
        assert_noted(data, "start with '#'", repr(name))


@pytest.mark.parametrize("present", [0, 1])
def test_gaps_in_the_last_column_do_not_shift_a_short_header(present, X, sheet, write):
    X.iloc[-1, present:] = np.nan
    data = read(write(X.T.to_csv(sep="\t", index_label=False)), sheet, "kind")
    assert_matrix(data, X.dropna(how="all"))


def test_a_short_header_of_numbers(X, write):
    X.index = [f"{n}.1" for n in range(8)]
    assert_matrix(read_matrix(write(X.T.to_csv(sep="\t", index_label=False))), X)


def test_names_that_resemble_annotation_are_kept(X, sheet, write):
    X = X.rename(columns={"TP53": "marker", "MYC": "IDS", "OS9": "<script>"})
    assert_matrix(read(write(X.join(sheet["kind"]).to_csv()), label="kind"), X)
    assert_matrix(read(write(X.round().to_csv()), sheet, "kind"), X.round())
    X.index = [f"FC{n}" for n in range(8)]
    assert_matrix(read_matrix(write(X.T.to_csv())), X)


def test_one_sample(X, write):
    for table in (X[:1], X[:1].T):
        assert_matrix(read_matrix(write(table.to_csv())), X[:1])


def test_duplicate_genes_and_dates_are_named(X, write):
    genes = ["TP53", "TP53", "1-Mar", "2021-09-02", "44256", *X.columns[5:]]
    data = read_matrix(write(X.set_axis(genes, axis=1).T.to_csv()))
    assert_matrix(data, X.set_axis(["TP53", "TP53#2", *genes[2:]], axis=1))
    assert_noted(data, "Duplicate", "'TP53'")
    assert_noted(data, "dates (3)", "'1-Mar', '2021-09-02', '44256'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("gene,S1,S2\n", "no rows"),
        ("gene,S1,S2\ng1,1,2\ng2,3,high\n", r"Line 3 \(row 'g2'\), column 'S2', holds 'high'"),
        ("gene,S1,S2\ng1,1,<5\ng2,3,<5\n", "column 'S2', holds '<5'"),
        ("gene,S1,S2\ng1,1,ND\ng2,3,ND\n", "column 'S2', holds 'ND'"),
        ("gene,S1,S2\ng1,1,2\ng2,ND,ND\ng3,1,2\n", "'g2'.*holds 'ND'"),
        ("gene,S1,S2\ng1,1,2\ng2,3,1_0\n", "'1_0'"),
        ("gene,S1,S2\ng1,1,2\ng2,#REF!,#REF!\ng3,1,2\n", "'#REF!'"),
        ("gene,S1,S2\ng1,1,2\ng2,3,-inf\n", "infinite.*'S2'.*'g2'"),
        ("gene,S1,S2\ng1,1,2\ng2,3,4\ng3,5", "Line 4 has 2 cells.*truncated"),
        ("gene,S1,S2\ng1,1,2\ng2,3,4\ng", "Line 4 has 1 cells.*truncated"),
        ("gene,S1,S2\ng1,1\ng2,3,4,5\ng3,5,6\ng4,5,6\n", "Line 2 has 2 cells"),
        ("gene,S1,S2\ng1,1,5,2,5\ng2,3,5,4,5\n", "Line 2 has 5 cells.*decimal comma"),
        ("gene,S1\ng1,1,2\ng2,3,4\n", "header has 2 names"),
        ('gene,S1,S2\n"g1,1,2\ng2,3,4\n"g3,5,6\n', "quotation mark"),
        ("gene;S1;S2\ng1;1,5;2,25\ng2;3,5;4.5\n", "holds '4.5'"),
        ("gene\tS1\tS2\ng1\t1,234\t12\ng2\t5,678\t7\n", "'1,234'.*decimal="),
        ("gene;S1;S2\ng1;1.234;12\ng2;5.678;7\n", "'1.234'.*decimal="),
        ("gene,S1,S2\ng1,1.234,12\ng2,345,7\n", "'1.234'.*decimal="),
        ("gene,AAACATACAACCAC-1,AAACATTGAGCTAC-1\ng1,1,2\ng2,3,4\n", "single cells"),
        ("probe,gProcessedSignal,gBGMedianSignal\ng1,1,2\ng2,4,5\n", "different measures"),
        ("Color,Pos,Name,Cp\n255,A1,S1,22.1\n255,A2,S2,23.1\n", "wells needs columns"),
        ("gene,S1,S1\ng1,1,2\ng2,3,4\n", "duplicated: 'S1'"),
        (",a,a,a,a,a,b\ng1,1,2,3,4,5,6\ng2,3,4,5,6,7,8\n", "duplicated: 'a'.*name_prefix"),
        ("aa,bb\ng1,1,\ng2,3,\n", "'aa' may be the heading of the ids"),
        ("g1,1.5,2.5\ng2,3,4\n", "no header row"),
        ("g1,10,20,30,40\ng2,3,4,5,6\n", "no header row"),
        ("gene,S1,S2\ng1,,\ng2,NA,NA\n", "no expression values"),
        ("gene|S1|S2\ng1|1|2\ng2|3|4\n", "one column.*Separate its cells"),
        ("sample,sex,age\nS1,F,50\nS2,M,60\n", "no expression values.*sample sheet"),
        ("gene,S1\ng1,1\n\0\0\0", "NUL"),
        ("gene,S1\ng1,1\n".encode("utf-16-le"), "NUL"),
        ("gene,TPM,FPKM,Coverage\ng1,1,2,3\ng2,4,5,7\n", "different measures of one sample"),
        ("gene,a_count,a_TPM,b_count,b_TPM\ng1,1,2,3,4\ng2,4,5,7,1\n", "different measures"),
    ],
)
def test_faults_are_named(text, message, write):
    with refused(message):
        read_matrix(write(text))


def test_options_settle_what_is_ambiguous(write):
    path = write("gene\tS1\tS2\ng1\t1,234\t12\ng2\t5,678\t7\n")
    assert read_matrix(path, decimal=",").X.iloc[0, 0] == 1.234
    assert read_matrix(path, decimal=".").X.iloc[0, 0] == 1234
    data = read(write("1.5,2.5,0\n3.5,4.5,1\n"), label="2", header=False)
    assert data.X.to_numpy().tolist() == [[1.5, 2.5], [3.5, 4.5]]
    assert list(data.y) == ["0", "1"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings(encoding, X, sheet, write):
    X, sheet = X.rename({"pt-0": "Zoë"}), sheet.rename({"pt-0": "Zoë"})
    sheet["kind"] = ["Crohn’s", "témoin"] * 4
    paths = [
        write(table.to_csv(sep="\t", lineterminator="\r\n").encode(encoding), name)
        for table, name in ((X.T, "x.txt"), (sheet, "sheet.txt"))
    ]
    data = read(*paths, "kind")
    assert_matrix(data, X)
    assert list(data.y) == list(sheet["kind"])


@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_every_sample_has_a_row_or_a_reason(genes_in_rows, X, write):
    X.index = ["S1", "Start", "End", "Max", "Total", "blank", "failed", "S2"]
    table = X.astype(object)
    table.loc["blank"], table.loc["failed"] = np.nan, "failed"
    data = read_matrix(write((table.T if genes_in_rows else table).to_csv()))
    assert sorted([*data.X.index, *data.left_out]) == sorted(X.index)
    assert data.left_out["blank"] == "no values"


def test_a_column_of_patients_outranks_row_numbers(X, sheet, write):
    """Both files have row numbers, in other orders, so joining by those would swap classes."""
    matrix = write(X.rename_axis("patient").reset_index().to_csv(), "x.csv")
    kinds = sheet["kind"][::-1].rename_axis("tube").reset_index()
    data = read(matrix, write(kinds.to_csv(), "sheet.csv"), "kind")
    assert_matrix(data, X)
    assert data.y.to_dict() == sheet["kind"].to_dict()


def test_annotation_shows_a_header_of_numbered_samples(X, write):
    X.index = [str(n) for n in range(101, 109)]
    table = X.T.assign(Description="a protein")[["Description", *X.index]]
    assert_matrix(read_matrix(write(table.to_csv(sep="\t", index_label=False))), X)
