"""Sample sheets: joining by id, labels and the choice of classes."""

import pandas as pd
import pytest

from genesel import Dataset, read
from tests.io.checks import assert_matrix, assert_noted, refused

SAVED = {
    "commas": lambda s: s.to_csv(),
    "semicolons, mark, CR": lambda s: "\ufeff" + s.to_csv(sep=";", lineterminator="\r"),
    "write.table": lambda s: s.to_csv(sep=" ", index_label=False, quoting=1),
    "titles": lambda s: "Our study, 2024\n\n# by hand\n" + s.to_csv() + ",,\n",
    "commented header": lambda s: "#" + s.to_csv(sep="\t"),
    "ids last": lambda s: s.assign(array=s.index).to_csv(index=False),
    "samples in columns": lambda s: s.T.to_csv(),
    "spaces": lambda s: s.to_csv().replace(",", " , "),
}


@pytest.mark.parametrize("form", SAVED)
def test_sheet_is_joined_by_id_and_kept_as_typed(form, X, sheet, write):
    data = read(X, write(SAVED[form](sheet[::-1])), label="Kind", group="patient")
    assert_matrix(data, X)
    assert data.y.to_dict() == sheet["kind"].to_dict()
    assert data.groups.to_dict() == sheet["patient"].to_dict()


@pytest.mark.parametrize(
    ("in_matrix", "in_sheet"),
    [
        ("pt {}", "PT{}"),
        ("X{}.a", "{}-a"),
        ("{}-a", "X{}.a"),
        ("X00{}", "00{}"),
        ("/data/run/s{}.sorted.bam", "s{}"),
        ("C:\\arrays\\s{}.CEL.gz", "S{}"),
        ("X{}.a.CEL", "{}-a"),
        ("s{}", "s{}.bam"),
        ("1{}", "1{}.0"),
        ("TCGA.A1.000{}.01A.11R", "TCGA-A1-000{}"),
    ],
)
def test_ids_match_despite_spelling(in_matrix, in_sheet, X, sheet):
    X.index = [in_matrix.format(n) for n in range(8)]
    sheet.index = [in_sheet.format(n) for n in range(8)]
    data = read(X, sheet[::-1], "kind")
    assert list(data.y) == list(sheet["kind"])
    assert_noted(data, "matched despite")


@pytest.mark.parametrize(
    ("in_matrix", "in_sheet"),
    [
        ("s{}", "s{}fb"),
        ("s{}+", "s{}-"),
        ("00{}", "{}"),
        ("run{}/out.bam", "out"),
        ("TCGA-A1-000{}-01", "TCGA-A1-000{}-11"),
    ],
)
def test_other_ids_are_shown_from_both_sides(in_matrix, in_sheet, X, sheet):
    X.index = [in_matrix.format(n) for n in range(8)]
    sheet.index = [in_sheet.format(n) for n in range(8)]
    with refused("None of") as error:
        read(X, sheet, "kind")
    assert repr(X.index[0]) in str(error.value)
    assert repr(sheet.index[0]) in str(error.value)


def test_unmatched_unlabelled_and_duplicate_samples_are_named(X, sheet):
    sheet.loc["pt-1", "kind"] = ""
    sheet = pd.concat([sheet.rename({"pt-0": "other"}), sheet.loc[["pt-7"]]])
    data = read(X, sheet, "kind")
    assert_matrix(data, X[2:])
    assert_noted(data, "not in the sample sheet (1)", "'pt-0'")
    assert_noted(data, "not in the matrix (1)", "'other'")
    assert_noted(data, "Unlabelled", "(1)", "'pt-1'")
    assert_noted(data, "duplicate rows", "'pt-7'")
    sheet.iloc[-1, 0] = "None"
    with refused("disagree.*'pt-7'"):
        read(X, sheet, "kind")


def test_nothing_is_joined_by_position(X, sheet, write):
    with refused("None of"):
        read(X, sheet.reset_index(drop=True), "kind")
    with refused("no sample ids"):
        read(write(X.to_csv(index=False)), sheet, "kind")


def test_row_numbers_are_not_taken_for_numbered_samples(X, sheet, write):
    X.index = list("01234567")

    def saved(heading, ids):
        return write(sheet.set_axis(ids).rename_axis(heading).reset_index().to_csv())

    with refused("on different rows"):
        read(X, saved("tube", X.index[::-1]), "kind")
    with refused("None of"):
        read(X, saved("sample", list("abcdefgh")), "kind")
    X.index = [str(n) for n in range(101, 109)]
    assert list(read(X, saved("tube", X.index[::-1]), "kind").y) == list(sheet["kind"][::-1])


def test_series_take_the_place_of_a_sheet(X, sheet):
    data = read(X, label=sheet["kind"][::-1], group=sheet["patient"])
    assert (list(data.y), list(data.groups)) == (list(sheet["kind"]), list(sheet["patient"]))
    with refused("repeat in the index of `label`"):
        read(X, label=sheet["kind"].rename({"pt-1": "pt-0"}))


def test_a_datasets_sheet_is_joined_by_id(X, sheet):
    assert list(read(Dataset(X, sample_info=sheet[::-1]), label="kind").y) == list(sheet["kind"])


def test_a_sheet_without_a_header_is_refused(X, sheet, write):
    with refused("no header row"):
        read(X, write(sheet.to_csv(header=False)), "None")


def test_without_a_label_the_candidates_are_counted(X, sheet):
    with refused("`label`.*'kind': None 4, NA 4"):
        read(X, sheet)
    with refused("no column 'knd'.*'kind': None 4, NA 4"):
        read(X, sheet, "knd")
    with refused("no class labels.*`samples`"):
        _ = read(X).labels


def test_classes_may_come_from_sample_names(X):
    X.index = [f"/bam/{kind}_rep{n}.bam" for kind in ("Tumor", "Liver") for n in range(4)]
    with refused("'name_prefix': Tumor 4, Liver 4"):
        _ = read(X).labels
    assert list(read(X, label="name_prefix").y) == ["Tumor"] * 4 + ["Liver"] * 4


def test_spellings_of_a_class_are_one(X, sheet):
    sheet["kind"] = ["Lum A", "Lum A", "lum  a", "LUMA ", "ER+", "ER-", "1", "1.0"]
    data = read(X, sheet, "kind")
    assert list(data.y) == ["Lum A"] * 4 + ["ER+", "ER-", "1", "1"]
    assert_noted(data, "differ only in case", "'LUMA'")


@pytest.mark.parametrize(
    "text",
    [
        '"id","kind"\n"pt-0","NA"\n"pt-1","b"\n"pt-2",NA\n',
        "#Patient\tSample\tKind\n#1\t1\t1\nPATIENT_ID\tSAMPLE_ID\tKIND\n"
        "p\tpt-0\ta\nq\tpt-1\tb\nr\tpt-2\tNA\n",
    ],
)
def test_na_is_missing_where_r_or_cbioportal_says_so(text, X, write):
    assert list(read(X[:3], write(text), "kind").y.index) == ["pt-0", "pt-1"]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["A", "B"], "A A B B"),
        (pd.Series(["A", "B"]).unique(), "A A B B"),
        ("a, B+ER+", "A A B+ER+ B+ER+ B+ER+ B+ER+"),
        (["Rest=A+B", "ER+"], "Rest Rest Rest Rest ER+ ER+"),
        (["ER++x, y", "A"], "A A ER++x,y ER++x,y ER++x,y ER++x,y"),
        ("-A,-x, y", "B B ER+ ER+"),
    ],
)
def test_classes_are_kept_merged_or_dropped(classes, expected, X):
    labels = pd.Series(["A", "A", "B", "B", "ER+", "ER+", "x,y", "x,y"], index=X.index)
    data = read(X, labels, classes=classes)
    assert " ".join(data.y) == expected
    assert_matrix(data, X.loc[data.y.index])
    assert_noted(data, "left out, as `classes` asks")


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"NA": "x"}, "must be a list"),
        (["None", "Nan"], "Unknown class 'Nan'"),
        (["NA"], "at least two"),
        ("NA,NA+None", "once"),
    ],
)
def test_bad_classes(classes, message, X, sheet):
    with refused(message):
        read(X, sheet, "kind", classes=classes)


def test_a_missing_patient_is_not_guessed(X, sheet):
    sheet.loc["pt-3", "patient"] = None
    with refused("groups are missing for 'pt-3'"):
        read(X, sheet, "kind", "patient")


def test_a_dataset_keeps_its_patients_when_relabelled(X, sheet):
    data = Dataset(X, list("abcdabcd"), sheet["patient"], sample_info=sheet, scale="log")
    again = read(data, label="kind")
    assert (list(again.y), again.scale) == (list(sheet["kind"]), "log")
    assert list(again.groups) == list(sheet["patient"])
    assert list(read(data, classes="a,b").y) == list("abab")


def test_what_the_sheet_lists_is_a_sample_whatever_its_name_or_cells(write):
    sheet = write("dog,kind\nMax,a\nEnd,b\nRex,a\n", "sheet.csv")
    data = read(write("gene,Max,End,Rex,Mean\ng1,1,2,3,2\ng2,4,5,6,5\n"), sheet, "kind")
    assert list(data.X.index) == ["Max", "End", "Rex"]
    with refused("column 'Rex', holds 'ND'"):
        read(write("gene,Max,End,Rex\ng1,1,2,ND\ng2,4,5,ND\n"), sheet, "kind")


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ("AA AA AA AA AA AA Aa aa", "AA AA AA AA AA AA Aa aa"),
        ("Mut Mut Mut Mut mut mut mut WT", "Mut Mut Mut Mut mut mut mut WT"),
        ("x's x's x's x’s x’s x’s b b", "x's x's x's x's x's x's b b"),
        ("Mut Mut Mut mut WT WT WT wt", "Mut Mut Mut Mut WT WT WT WT"),
    ],
)
def test_case_alone_parts_classes_that_are_both_common(cells, classes, X):
    labels = pd.Series(cells.split(), index=X.index)
    assert " ".join(read(X, labels).y) == classes
    first, last = classes.split()[0], classes.split()[-2:]
    assert set(read(X, labels, classes=sorted({first, *last})).y) == {first, *last}


def test_case_never_parts_a_patient(X, sheet):
    sheet["patient"] = ["p1", "p1", "P1", "P1", *"aabb"]
    assert read(X, sheet, "kind", "patient").groups.nunique() == 3


TISSUES = ["0001-01", "0001-11", "0002-01", "0002-06", "0003-11", "0004-01"]


@pytest.mark.parametrize("ending", ["", "A", "A-11R-A115-07"])
def test_a_patients_row_is_for_tumours_only(ending, X):
    X = X[:6].set_axis([f"TCGA-A1-{name}{ending}" for name in TISSUES])
    data = read(X, pd.Series(list("abcd"), [f"TCGA-A1-000{n}" for n in range(1, 5)]))
    assert list(data.y) == list("abbd")
    assert data.left_out == dict.fromkeys(X.index[[1, 4]], "a normal sample")
    assert read(X, label="barcode_type").y.value_counts().to_dict() == {"tumour": 4, "normal": 2}


def test_barcodes_may_be_longer_in_the_sheet(X):
    labels = pd.Series(list("tnttnu"), [f"TCGA-A1-{name}A-11R" for name in TISSUES])
    samples = X[:6].set_axis([f"TCGA.A1.{name.replace('-', '.')}" for name in TISSUES])
    assert list(read(samples, labels[::-1]).y) == list(labels)
    patients = X[:4].set_axis([f"TCGA-A1-000{n}" for n in range(1, 5)])
    assert list(read(patients, labels).y) == list("ttu")


def test_accessions_may_have_a_suffix(X):
    X.index = [f"GSM1{n}_liver_2" for n in range(8)]
    labels = pd.Series(list("abababab"), [f"GSM1{n}" for n in range(8)])
    assert list(read(X, labels[::-1]).y) == list(labels)
    with refused("None of"):
        read(X, labels.rename(lambda name: name + "0"))


def test_gdcs_mark_is_a_gap_and_its_rows_repeat(X, write):
    rows = ["pt-0,I", "pt-0,'--", "pt-1,'--", "pt-1,'--", "pt-2,'--", "pt-2,II"]
    data = read(X[:3], write("\n".join(["case,stage", *rows])), "stage")
    assert (data.y.to_dict(), data.left_out) == (
        {"pt-0": "I", "pt-2": "II"},
        {"pt-1": "no 'stage'"},
    )
