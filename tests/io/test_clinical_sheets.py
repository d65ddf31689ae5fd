"""Events, dates, gaps and patients, in sheets as registries and clinics write them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from genesel import Dataset, read
from tests.io.checks import assert_noted, refused

CASES = Path(__file__).with_name("cases")
GDC = {"time": "demographic.days_to_death", "event": "demographic.vital_status"}
CBIOPORTAL = {"time": "OS_MONTHS", "event": "OS_STATUS"}
EVENTS = [True, False] * 4
DAYS = [3, 40, 0, 220, 480, 70, 600, 31]
STARTS = pd.date_range("2011-03-02", periods=8, freq="47D")
ENDS = STARTS + pd.to_timedelta(DAYS, "D")


def case(name, sheet, matrix="expr.tsv", **options):
    return read(CASES / name / matrix, CASES / name / sheet, **options)


@pytest.fixture
def survival(X):
    def read_with(heading="died", status=(1, 0), times=None, **options):
        times = times or {"days": DAYS}
        sheet = pd.DataFrame(
            {k: list(v) for k, v in times.items()} | {heading: status * 4}, X.index
        )
        return read(X, sheet, **{"time": list(times), "event": heading} | options)

    return read_with


@pytest.mark.parametrize(
    ("heading", "status", "counted"),
    [
        ("status", ("0:Dead", "1:Alive"), "deaths"),
        ("censored", ("2=deceased", "1=living"), "deaths"),
        ("DSS_STATUS", ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"), "deaths"),
        ("Overall Survival Status", (1, 0), "deaths"),
        ("Survival", ("dead", "alive"), "deaths"),
        ("OS", ("1.00", "0,00"), "deaths"),
        ("died", ("Y", "N"), "deaths"),
        ("outcome", ("Relapse", "NED"), "events"),
        ("recurrence", ("1:Yes", "0:No"), "events"),
        ("relapse_free_survival_event", (1, 0), "events"),
        ("death_or_relapse", ("yes", "no"), "events"),
        ("death (1=yes, 0=no)", (1, 0), "deaths"),
        ("Status (1=alive, 0=dead)", (0, 1), "deaths"),
        ("Mortality", ("Yes", "No"), "deaths"),
        ("DTHFL", ("Y", "N"), "deaths"),
        ("Distant metastases", ("Yes", "No"), "events"),
    ],
)
def test_a_word_outranks_a_digit_and_names_what_is_counted(heading, status, counted, survival):
    data = survival(heading, status)
    assert list(data.event) == EVENTS
    assert data.outcome.describe() == f"4 {counted} among 8 patients"


@pytest.mark.parametrize("status", [("No", "Yes"), ("0", "1"), ("0:No", "1:Yes")])
@pytest.mark.parametrize(
    "heading",
    ["Survival", "NED", "no_relapse", "NonRecurrence", "CNSR", "disease_free_status", "x (0=dead)"],
)
def test_an_open_heading_is_asked_about_with_both_answers(heading, status, survival):
    with refused("not plain") as error:
        survival(heading, status)
    assert all(f"{heading}={code}'` (4 events)" in str(error.value) for code in status)
    assert list(survival(heading, status, event=f"{heading}={status[0]}").event) == EVENTS


@pytest.mark.parametrize(
    ("heading", "status"),
    [
        ("PFS", ("No", "Yes")),
        ("vital status", ("No", "Yes")),
        ("status", ("0:Dead", "1:Well")),
        ("status", ("0:Dead of disease", "1:Alive with disease")),
        ("status", ("0:DOD", "1:AWD")),
        ("status", ("0:Expired", "1:Still alive")),
        ("Survival (1=yes, 0=no)", (0, 1)),
    ],
)
def test_a_yes_or_a_digit_that_nothing_explains_is_asked_about(heading, status, survival):
    with refused("not plain"):
        survival(heading, status)


@pytest.mark.parametrize(
    ("heading", "status"),
    [("DTHFL", ("Y", "")), ("Death", (1, None)), ("Relapse", ("Yes", "None"))],
)
def test_the_blanks_of_a_flag_are_censored_once_it_is_named(heading, status, survival):
    flag = f"{heading}={status[0]}"
    with refused(f"no sample is censored.*{flag}'"):
        survival(heading, status)
    assert list(survival(heading, status, event=flag).event) == EVENTS


def test_the_refusal_counts_the_events_of_each_answer():
    with refused(r"censorship=0'` \(8 events\) or .*censorship=1'` \(16 events\)"):
        case("advice-names-censored-code", "sheet.csv", time="months", event="censorship")
    with refused(r"Survival=No'` \(8 events\)"):
        case("event-inverted", "sheet.csv", time="months", event="Survival")


@pytest.mark.parametrize(
    ("name", "sheet", "options"),
    [
        (
            "equals-in-event-heading",
            "clinical.txt",
            {"time": "OS", "event": "Censor (alive=0; dead=1)=1"},
        ),
        ("gdc-row-per-treatment", "clinical.tsv", GDC),
        (
            "patient-sheet-not-tcga",
            "data_clinical_patient.txt",
            CBIOPORTAL | {"matrix": "data_mrna.txt"},
        ),
        ("xena-survival-lists-normals", "survival.tsv", {"time": "OS.time", "event": "OS"}),
    ],
)
def test_sheets_of_registries(name, sheet, options):
    data = case(name, sheet, **options)
    assert data.outcome.describe() == "12 deaths among 24 patients"
    assert list(data.event) == [True, False] * 12
    normals = [f"TCGA-ZZ-Q00{n}-11A" for n in range(8)] if "xena" in name else []
    assert data.left_out == dict.fromkeys(normals, "a normal sample")


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y%m%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%d%b%Y",
        "%B %d, %Y",
        "%d%b%y",
        "%d%b%Y:00:00:00",
    ],
)
def test_dates_give_days(form, survival):
    data = survival(times={"surgery": STARTS.strftime(form), "seen": ENDS.strftime(form)})
    assert (list(data.time), data.time_unit) == (DAYS, "days")
    assert (list(read(data).time), read(data).time_unit) == (DAYS, "days")


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        ({"a": STARTS, "b": ENDS}, "days"),
        ({"a": STARTS, "death": ENDS.where(EVENTS), "seen": ENDS.where(~np.array(EVENTS))}, "days"),
        ({"dx_date": [40_000] * 8, "end_date": np.add(DAYS, 40_000)}, "days"),
        ({"followed": ENDS - STARTS}, "days"),
        ({"start": [0] * 8, "stop": DAYS}, ""),
        ({"t0": [0] * 8, "t1": DAYS}, ""),
        ({"entry_week": range(8), "exit_week": np.add(DAYS, range(8))}, "weeks"),
        ({"to_relapse": np.multiply(DAYS, EVENTS), "visit": np.add(DAYS, EVENTS)}, ""),
        ({"dx": [40_000] * 8, "seen": np.add(DAYS, 40_000)}, "days"),
        ({"OS_MONTHS": DAYS}, "months"),
        ({"PFS2_MONTHS": DAYS}, "months"),
        ({"OS (mo)": DAYS}, "months"),
        ({"OS_mos": DAYS}, "months"),
        ({"FU_yr": DAYS}, "years"),
        ({"Follow-up months (from day 0)": DAYS}, "months"),
        ({"Time from date of surgery": DAYS}, ""),
        ({"time_cut_at_5_years": DAYS}, ""),
    ],
)
def test_other_forms_of_follow_up(times, unit, survival):
    data = survival(times=times)
    assert (list(data.time), data.time_unit) == (DAYS, unit)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ({"a": ["01/02/2011"] * 8, "b": ["03/04/2012"] * 8}, "day or the month"),
        ({"a": ["13/02/2011"] * 8, "b": ["03/14/2012"] * 8}, "day or the month"),
        ({"a": STARTS, "b": ["2015-02-30", *ENDS[1:]]}, "must hold dates.*'pt-0'"),
        ({"a": STARTS, "b": DAYS}, "must hold dates"),
        ({"seen": ENDS.strftime("%Y%m%d")}, "a start and an end"),
        ({"a": STARTS, "b": ["9999-12-31", *ENDS[1:]]}, "none in the future.*'pt-0'"),
        ({"a": ["1900-01-01", *STARTS[1:]], "b": ENDS}, "'pt-0'.*over a century"),
        ({"dx": [35_000] * 8, "end": [35_500, None] * 4}, "No censored sample has a time"),
        ({"b": ENDS, "a": STARTS}, "Name the start first"),
        ({"age_then": range(50, 58), "age_now": range(60, 68)}, "a start and an end"),
        ({"days_to_relapse": [5, None] * 4, "months_seen": DAYS}, "one unit"),
    ],
)
def test_times_that_would_be_guessed_are_refused(times, message, survival):
    with refused(message):
        survival(times=times)


def test_a_sheet_of_dates():
    dates = ["surgery_date", "last_seen_date"]
    assert case("dates-for-times", "sheet.csv", time=dates, event="died").time.iloc[0] == 1273


def test_a_unit_may_be_named_and_converted(survival):
    data = survival(times={"t": DAYS}, time_unit="years")
    assert list(data.in_unit("months").time) == [12 * time for time in DAYS]
    with refused("another unit"):
        survival(time_unit="years")


@pytest.mark.parametrize("kind", [np.asarray, list, pd.Index])
def test_a_dataset_counts_timedeltas_in_days_and_refuses_dates(kind, X):
    data = Dataset(X, time=kind(ENDS - STARTS), event=EVENTS)
    assert (list(data.time), data.time_unit) == (DAYS, "days")
    with refused("are dates"):
        Dataset(X, time=kind(ENDS), event=EVENTS)


def test_a_negative_time_is_left_out():
    data = case("negative-follow-up", "clinical.tsv", time="days_to_death", event="vital_status")
    assert (len(data.X), data.left_out) == (23, {"TCGA-ZZ-Q005-01A": "a negative time"})


def test_normal_tissue_is_studied_only_alone_or_as_a_covariate(X):
    tissue = ["Primary Tumor", "Solid Tissue Normal"] * 4
    sheet = pd.DataFrame({"days": DAYS, "died": 1, "sample_type": tissue}, X.index)
    asked = {"time": "days", "event": "died"}
    assert list(read(X, sheet, **asked).X.index) == list(X.index[::2])
    assert len(read(X[1::2], sheet, **asked).X) == 4
    assert len(read(X, sheet, **asked, covariates="sample_type").X) == 8


@pytest.mark.parametrize(
    ("heading", "cells", "kept"),
    [
        ("tissue", ["Tumor", "adjacent_normal"], 4),
        ("tissue", ["LUAD", "Normal_tissue"], 4),
        ("tissue", ["Tumor", "AdjacentNormal"], 4),
        ("tissue", ["T", "N"], 4),
        ("tissue:ch1", ["LUAD", "Normal"], 4),
        ("source_name_ch1", ["lung cancer", "normal lung of a cancer patient"], 4),
        ("sample_type.samples", ["Tumor", "Normal"], 4),
        ("definition", ["Primary solid Tumor", "Solid Tissue Normal"], 4),
        ("Type", ["Tumor", "Normal"], 4),
        ("tumor_normal", ["Tumor", "Normal"], 4),
        ("source_name", ["AML, t(8;21)", "AML, normal karyotype"], 8),
        ("source_name", ["AML", "cytogenetically normal AML"], 8),
        ("sample_type", ["Basal", "Normal-like"], 8),
        ("Type", ["LumA", "Normal"], 8),
        ("PAM50", ["Basal", "Normal"], 8),
    ],
)
def test_normal_must_describe_the_tissue(heading, cells, kept, X):
    sheet = pd.DataFrame({"days": DAYS, "died": 1, heading: cells * 4}, X.index)
    assert list(read(X, sheet, time="days", event="died").X.index) == list(X.index[:: 8 // kept])


def test_a_normal_that_may_be_a_kind_of_tumour_is_asked_about(X):
    sheet = pd.DataFrame({"days": DAYS, "died": 1, "Type": ["Complex", "Normal"] * 4}, X.index)
    with refused("'tissue' or 'subtype'"):
        read(X, sheet, time="days", event="died")


@pytest.mark.parametrize("endings", [("-T", "-N"), ("-T01", "-NAT"), ("_Tumor", "_Adjacent")])
def test_ids_mark_normal_tissue_in_a_sheet_of_samples_or_of_patients(endings, X):
    X.index = [f"V{n}{ending}" for n in range(4) for ending in endings]
    for ids in (X.index, X.index.str[:2].unique()):
        data = read(X, pd.DataFrame({"days": 9, "died": 1}, ids), time="days", event="died")
        assert data.left_out == dict.fromkeys(X.index[1::2], "a normal sample")


def test_an_id_that_ends_in_n_by_chance_is_no_normal(X):
    X.index = [
        f"TCGA-DD-A{end}" for end in ["1N3", "5T1", "1EA", "39V", "4NA", "73B", "11C", "3A9"]
    ]
    data = read(X, pd.DataFrame({"days": 9, "died": 1}, X.index), time="days", event="died")
    assert data.left_out == {}


def test_capped_ages_stand_at_their_bound():
    data = case("capped-age", "data_clinical_patient.txt", **CBIOPORTAL, covariates=["AGE"])
    assert list(data.covariates["AGE"].iloc[[0, 2, 9]]) == [35, 89, 18]
    assert_noted(data, "bound", "'>89'")
    assert list(read(data.take([0, 2]), covariates="AGE").covariates["AGE"]) == [35, 89]


@pytest.mark.parametrize(
    "gap",
    [
        "not reported",
        "Unknown",
        "N/A",
        "[Not Evaluated]",
        "missing",
        "Not specified",
        "Not Done",
        "no data",
    ],
)
def test_the_same_words_are_gaps_in_every_column(gap, X):
    sheet = pd.DataFrame({"a": [gap, *"1010101"], "b": [gap, *"xyxyxyx"], "t": DAYS}, X.index)
    for asked in ({"label": "b"}, {"value": "a"}, {"time": "t", "event": "a"}):
        assert list(read(X, sheet, **asked).left_out) == ["pt-0"]
    assert list(read(X, sheet, "b", classes=[f"-{gap}"]).left_out) == ["pt-0"]
    assert read(X, sheet, value="t", covariates="b").covariates["b"].isna().sum() == 1


def test_not_reported_is_no_stage():
    data = case("not-reported-as-class", "clinical.tsv", label="tumor_stage")
    assert (list(data.y.value_counts()), len(data.left_out)) == ([9, 9], 6)


def test_only_the_primary_diagnosis_gives_the_stage():
    stage = "diagnoses.ajcc_pathologic_stage"
    data = case("gdc-other-diagnosis", "clinical.tsv", **GDC, covariates=[stage])
    assert list(data.covariates[stage]) == (["Stage I", "Stage IIB", "Stage IIIA"] * 7)[:20]
    sheet = pd.read_csv(CASES / "gdc-other-diagnosis" / "clinical.tsv", sep="\t")
    sheet.loc[4, stage] = "'--"
    assert list(read(data.X, sheet, stage).left_out) == ["TCGA-YA-Q003-01A"]


@pytest.mark.parametrize(
    ("patient", "endings"),
    [
        ("P-000007{}", ["-T01-IM6", "-T02-IM6", "-N01-IM6"]),
        ("TARGET-20-PABCD{}", ["-09A-01R", "-40A-01R", "-14A-01R"]),
        ("GTEX-11{}F", ["-0226-SM-5GZZ7", "-0426-SM-5EGHI"]),
        ("pt{}", ["_pre", "_post", "_normal"]),
    ],
)
def test_samples_whose_ids_extend_their_patients(patient, endings, X):
    patients = [patient.format(n) for n in (1, 2)]
    ids = [name + ending for name in patients for ending in endings]
    data = read(X[: len(ids)].set_axis(ids), pd.Series(["a", "b"], patients)[::-1])
    assert list(data.y) == list("aabb")
    assert list(data.groups) == sorted(patients * 2)
    assert list(data.left_out) == [name + ending for name in patients for ending in endings[2:]]


def test_a_normal_sample_that_the_sheet_lacks_does_not_make_it_one_of_patients(X):
    X.index = [f"TCGA-A1-000{n // 4}-{kind}" for n, kind in enumerate(["01", "02", "06", "11"] * 2)]
    sheet = pd.DataFrame({"patient_id": X.index.str[:12], "kind": list("abababab")}, X.index)
    assert list(read(X, sheet[:7], "kind").y) == list("abababa")


def test_a_normal_sample_with_a_row_of_its_own_is_kept(X):
    kinds = pd.Series(["tumor", "normal"] * 4, [f"GSM1{n}" for n in range(8)])
    assert list(read(X.set_axis(kinds.index + "_" + kinds), kinds).y) == list(kinds)


def test_a_sample_that_a_sheet_of_samples_lacks_does_not_take_its_patients_row(X):
    X.index = [f"p{n // 2}_{n % 2}" for n in range(8)]
    sheet = pd.DataFrame({"patient_id": X.index.str[:2], "kind": list("abababab")}, X.index)
    assert read(X, sheet[1:], "kind").left_out == {"p0_0": "not in the sample sheet"}


@pytest.mark.parametrize("given", ["patient", "sample"])
def test_cbioportals_two_sheets_are_read_together(given, X, write):
    patients = pd.DataFrame({"PATIENT_ID": list("abcdefgh"), "OS_MONTHS": DAYS, "OS_STATUS": 1})
    samples = patients[["PATIENT_ID"]].assign(SAMPLE_ID=X.index, GRADE=range(8))[::-1]
    paths = {
        name: write(table.to_csv(sep="\t", index=False), f"data_clinical_{name}.txt")
        for name, table in (("patient", patients), ("sample", samples))
    }
    data = read(X, paths[given], **CBIOPORTAL, covariates="GRADE")
    assert (list(data.time), list(data.covariates["GRADE"])) == (DAYS, list(range(8)))
    assert len(data.sources) == 2
