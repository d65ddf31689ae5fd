"""qPCR plates, NanoString's tables and other exports, with their controls and failures."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from genesel import read
from genesel.io import read_matrix
from tests.io.checks import assert_matrix, assert_noted, refused
from tests.io.layouts import COUNTS, CT, sample_file, wells

CASES = Path(__file__).with_name("cases")


def plate(*rows):
    return pd.DataFrame(rows, columns=["Sample Name", "Target Name", "CT"])


@pytest.mark.parametrize(
    ("path", "shape", "sample", "gene", "value", "scale"),
    [
        ("biomark-failed-call/chip.csv", (6, 5), "Pt1", "PGR", 18.145, "ct"),
        ("cfx-dyes-without-targets/cq.csv", (5, 2), "Pt2", "FAM", 24.022, "ct"),
        ("qpcr-folder-of-plates/plates", (6, 4), "Pt4", "ESR1", 23.966, "ct"),
        ("sds-hash-header/rq.txt", (4, 6), "Pt1", "AURKA", 40, "ct"),
        ("gdc-mirna/files", (5, 15), "s0", "hsa-mir-21", 2576, "counts"),
        ("nanostring-r-row-names/counts.txt", (6, 12), "Pt1", "ESR1", 830, None),
        ("rcc-collector/collector.xlsx", (6, 12), "20200101_set1_Pt1_01", "ESR1", 1218, None),
        ("rcc-other-controls/rcc", (4, 12), "Pt1", "ESR1", 1783, "counts"),
        ("depmap-default-entry/expression.csv", (20, 8), "ACH-900002", "ESR1 (2099)", 5.8517, None),
    ],
)
def test_exports(path, shape, sample, gene, value, scale):
    data = read_matrix(CASES / path)
    assert (data.X.shape, data.scale) == (shape, scale)
    assert data.X.loc[sample, gene] == pytest.approx(value)


def test_exports_meet_their_sheets():
    folder = CASES / "depmap-default-entry"
    data = read(folder / "expression.csv", folder / "Model.csv", "OncotreeLineage")
    assert (list(data.y), data.left_out) == (["Lung", "Skin"] * 10, {})
    kinds = pd.Series(list("ababab"), [f"Pt{n}" for n in range(1, 7)])
    assert read(CASES / "rcc-collector" / "collector.xlsx", kinds).y.to_dict() == kinds.to_dict()


def test_a_failed_well_is_missing_unless_nothing_was_amplified(write):
    text = (CASES / "biomark-failed-call" / "chip.csv").read_text()
    data = read_matrix(write(text.replace("18.145,0.93,Pass", "999,0,Fail")))
    np.testing.assert_array_equal(data.X.loc["Pt1", ["ESR1", "PGR"]], [np.nan, 40])
    assert_noted(data, "Failed", "(1)", "'Pt1 ESR1'")


@pytest.mark.parametrize(
    ("cts", "mean", "is_noted"),
    [
        ([22.1, 22.2, 38.9], 22.15, True),
        ([4.2, 22.1, 22.2], 22.15, True),
        ([8.2, 31.4], np.nan, True),
        ([8.2, 31.4, "Undetermined"], np.nan, True),
        ([20, 25, 30], np.nan, True),
        ([22.0, 22.1, 22.8], 22.3, False),
    ],
)
def test_a_stray_replicate_is_set_aside(cts, mean, is_noted):
    listed = plate(*(("S1", "TP53", ct) for ct in cts), ("S1", "MYC", 20))
    wide = pd.DataFrame({"TP53": cts, "MYC": 20.0}, ["S1"] * len(cts))
    for data in (read_matrix(listed), read_matrix(wide, scale="ct")):
        assert data.X.loc["S1", "TP53"] == pytest.approx(mean, nan_ok=True)
        assert any("'S1 TP53'" in note for note in data.notes) == is_noted


@pytest.mark.parametrize(
    ("heading", "flags", "both"),
    [
        ("Amp Status", ["No Amp", "Amp"], 40),
        ("Omit", ["Yes", "No"], np.nan),
        ("Omit", [1, 0], np.nan),
        ("Exclude", [True, False], np.nan),
    ],
)
def test_flagged_wells_are_not_used(heading, flags, both):
    listed = plate(*((s, "TP53", ct) for s in ("S1", "S2") for ct in (8.2, 31.4)))
    listed[heading] = [*flags, flags[0], flags[0]]
    listed.loc[4] = ["S2", "MYC", 20, flags[1]]
    np.testing.assert_array_equal(read_matrix(listed).X["TP53"], [31.4, both])


def test_plates_of_one_name_with_a_calibrator_and_targets_in_either_case(write, tmp_path):
    for path, ids, gene in [("results.csv", "AB", "ACSL1"), ("day2/results.csv", "CD", "acsl1")]:
        rows = [(name, gene, 25) for name in [*ids, "Pool"]]
        write(plate(*rows).to_csv(index=False), path)
    data = read(tmp_path, pd.Series(list("xyxy"), list("ABCD")), batch="file")
    assert data.X.to_dict() == {"ACSL1": dict.fromkeys("ABCD", 25)}
    assert list(data.batches) == ["results.csv"] * 2 + ["day2/results.csv"] * 2


def test_biomarks_columns_in_another_order_are_refused(write):
    lines = (CASES / "biomark-failed-call" / "chip.csv").read_text().splitlines()
    with refused("order of their columns"):
        read_matrix(write("\n".join(",".join(line.split(",")[::-1]) for line in lines)))


def test_controls_are_known_by_name():
    controls = [
        "Blank",
        "blank 2",
        "-RT",
        "S1 -RT",
        "S1_noRT",
        "RT-",
        "NTC TP53",
        "H2O TP53",
        "NTC1",
    ]
    controls += ["NEG", "POS", "Water control", "NF water", "Blank_A", "Std 1", "Calibrator"]
    samples = ["S1", "Pt1-RT", "water stress", "NAC", "Blanka", "siNTC", "CART-1", "Pos 7", "H20"]
    data = read_matrix(plate(*((name, "TP53", 25) for name in controls + samples)))
    assert (list(data.X.index), list(data.left_out)) == (samples, controls)


def test_one_dye_does_not_stand_for_a_gene(write):
    text = (CASES / "cfx-dyes-without-targets" / "cq.csv").read_text()
    with refused("'Target' is empty"):
        read_matrix(write(text.replace("HEX", "FAM")))


def test_what_follows_the_wells_of_sds_is_passed_over(write):
    path = CASES / "sds-hash-header" / "rq.txt"
    text = path.read_text()
    for more in ("Slope\t-3.3\tcycles/log decade\n", "Summary\n1\tPt1\tESR1\t2\n", text):
        assert_matrix(read_matrix(write(text + more)), read_matrix(path).X)
    assert_matrix(read_matrix(write(text.replace("\n1\t", "\nfirst\t"))), read_matrix(path).X)


def test_plates_may_divide_the_targets_and_be_workbooks(tmp_path):
    frame = pd.read_csv(io.StringIO(wells("StepOne")))
    for number, gene in enumerate(CT):
        frame[frame["Target Name"] == gene].to_excel(tmp_path / f"{number}.xlsx", index=False)
    pd.DataFrame({"sample": CT.index, "kind": "a"}).to_excel(tmp_path / "sheet.xlsx")
    assert_matrix(read_matrix(tmp_path), CT)


def test_a_plate_may_be_the_batch():
    kinds = pd.Series(list("ababab"), [f"Pt{n}" for n in range(1, 7)])
    data = read(CASES / "qpcr-folder-of-plates" / "plates", kinds, batch="file")
    assert list(data.batches) == ["run1"] * 3 + ["run2"] * 3


def test_a_sample_in_a_subfolder_is_read_and_a_copy_is_named(write, tmp_path):
    for folder, sample in [("", "S1"), ("", "S2"), ("", "S3"), ("late/", "S4"), ("old/", "S1")]:
        path, text = sample_file("HTSeq", sample)
        write(text, folder + path)
    data = read_matrix(tmp_path)
    assert_matrix(data, COUNTS)
    assert_noted(data, "Files left out", "old/S1.counts")


@pytest.mark.parametrize("scale", ["ct", "log", None])
def test_an_undetermined_well_in_delta_ct_is_blank_and_does_not_tell_the_scale(tmp_path, scale):
    path = tmp_path / "plate.csv"
    path.write_text("gene,s1,s2,s3\nGBP5,-2.5,1.0,7.5\nKLF2,3.0,Undetermined,0.5\nDUSP3,2,1,4\n")
    data = read_matrix(path, scale=scale)
    assert np.isnan(data.X.loc["s2", "KLF2"]) and data.scale == scale


def test_delta_ct_is_known_by_its_detected_wells_alone():
    wells = pd.DataFrame({"IL6": [2.5, *["Undetermined"] * 2], "TNF": ["Undetermined"] * 2 + [7]})
    data = read_matrix(wells.add_prefix("S", axis=0), scale="ct")
    assert data.X.max(axis=None) == 7 and list(data.left_out) == ["S1"]
