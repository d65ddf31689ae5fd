"""Times, events, numbers and covariates, from sheets as people have them."""

import numpy as np
import pandas as pd
import pytest

from genesel import Dataset, read
from genesel.io import read_matrix
from tests.io.checks import assert_matrix, refused

MONTHS = [3.5, 10, 0, 22, 48, 7, 60, 31]
EVENTS = [True, False] * 4


@pytest.fixture
def survival(X):
    def read_with(status, months=MONTHS, heading="status", **options):
        sheet = pd.DataFrame({"months": months, heading: status * (8 // len(status))}, X.index)
        return read(X, sheet, **{"time": "months", "event": heading} | options)

    return read_with


@pytest.mark.parametrize(
    "status",
    [
        ["1:DECEASED", "0:LIVING"],
        ["1:Recurred/Progressed", "0:DiseaseFree"],
        ["Dead", "alive"],
        ["yes", "No"],
        ["TRUE", "FALSE"],
        [True, False],
        ["1.0", "0.0"],
        ["relapse", "no relapse"],
    ],
)
def test_events_as_people_write_them(status, survival):
    data = survival(status)
    assert (list(data.event), list(data.time), data.y) == (EVENTS, MONTHS, None)


@pytest.mark.parametrize(
    ("heading", "status"), [("status", [2, 1]), ("censored", [0, 1]), ("alive", ["no", "yes"])]
)
def test_codes_that_could_be_read_either_way_must_be_named(heading, status, survival):
    with refused(f"not plain which means the event.*{heading}="):
        survival(status, heading=heading)
    data = survival(status, heading=heading, event=f"{heading}={status[0]}")
    assert list(data.event) == list(read(data, scale="log").event) == EVENTS


def test_several_codes_may_be_the_event(survival):
    assert list(survival([1, 0, 2, 3], event="status=1+2").event) == EVENTS
    with refused("No sample has '4'"):
        survival([1, 0], event="status=4")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"status": ["Alive"]}, "no events"),
        ({"months": [-time for time in MONTHS]}, "Most times.*negative"),
        ({"months": ["2020-01-02", *MONTHS[1:]]}, "must hold numbers.*'pt-0'"),
        ({"months": [5, None] * 4}, "No censored sample has a time"),
        ({"event": None}, "takes both"),
        ({"label": "status"}, "Name one outcome"),
        ({"covariates": "months"}, "cannot be a covariate"),
    ],
)
def test_faults_are_named(arguments, message, survival):
    with refused(message):
        survival(**{"status": [1, 0]} | arguments)


def test_samples_without_the_outcome_get_a_reason(survival):
    data = survival(["Not Reported", *["Alive", "Dead"] * 3, "Dead"], [*MONTHS[:7], "NA"])
    assert data.left_out == {"pt-0": "no 'status'", "pt-7": "no 'months'"}
    assert list(data.time) == MONTHS[1:7]


@pytest.mark.parametrize(
    "time",
    [
        "days_to_death",
        "days_to_last_follow_up",
        "days_to_death,days_to_last_follow_up",
        ["days_to_last_follow_up", "days_to_death"],
    ],
)
def test_gdc_keeps_the_days_of_the_dead_and_the_living_apart(time, X, write):
    rows = ["pt-0,Dead,100,40", "pt-1,Alive,'--,200", "pt-2,Dead,300,'--", "pt-3,Alive,'--,50"]
    header = "case_submitter_id,vital_status,days_to_death,days_to_last_follow_up"
    data = read(X[:4], write("\n".join([header, *rows, *rows])), time=time, event="vital_status")
    assert (list(data.time), list(data.event)) == ([100, 200, 300, 50], EVENTS[:4])


@pytest.mark.parametrize("status", [[1, 0], ["Dead", "Alive"], [2, 1]])
def test_an_event_as_the_label_points_to_survival(status, survival, X):
    as_class = {"time": None, "event": None, "label": "status"}
    with refused("censoring.*time='months'.*event='status'"):
        survival(status, **as_class)
    assert survival(status, **as_class, classes=status).y.nunique() == 2
    assert survival(["tumour", "normal"], **as_class).y.nunique() == 2
    assert survival(status, [0, 24] * 4, **as_class).y.nunique() == 2


def test_a_number_and_covariates_with_gaps_and_decimal_commas(X, write):
    rows = [
        "pt-0;1,5;61;I;None",
        "pt-1;-2;NA;NA;chemo",
        "pt-2;;50;II;",
        "pt-3;0,25;70,5;Unknown;None",
    ]
    sheet = write("\n".join(["id;IC50;age;stage;therapy", *rows]))
    data = read(X[:4], sheet, value="ic50", covariates="age, stage,therapy")
    assert data.value.to_dict() == {"pt-0": 1.5, "pt-1": -2, "pt-3": 0.25}
    np.testing.assert_array_equal(data.covariates["age"], [61, np.nan, 70.5])
    assert data.covariates["stage"].isna().tolist() == [False, True, True]
    assert list(data.covariates["therapy"]) == ["None", "chemo", "None"]
    assert list(data.sample_info) == ["IC50", "age", "stage", "therapy"]


def test_one_word_among_ages_does_not_make_them_categories(X):
    X = pd.concat([X, X.add_prefix("b", axis=0)])
    sheet = pd.DataFrame({"kind": ["a", "b"] * 8, "age": [*range(50, 65), "old"]}, X.index)
    with refused("'age' must hold numbers.*'old'"):
        read(X, sheet, "kind", covariates=["age"])


def test_an_outcome_in_the_matrix_is_never_a_gene(X, write):
    table = X.assign(t=MONTHS, e=[1, 0] * 4, nodes3=range(8))
    for source in (table, write(table.to_csv()), write(table.T.to_csv(), "t.csv")):
        data = read(source, time="t", event="e", covariates=["nodes3"])
        assert_matrix(data, X)
        assert list(data.time) == MONTHS


def test_series_and_datasets(X, sheet):
    time, event = pd.Series(MONTHS, X.index), pd.Series(EVENTS, X.index)
    data = read(X, time=time[::-1], event=event, covariates=time.to_frame("dose") * 2)
    again = read(data, sheet, group="patient")
    assert (list(again.time), list(again.event), again.groups.nunique()) == (MONTHS, EVENTS, 4)
    assert list(again.covariates["dose"]) == list(2 * time)
    relabelled = read(again, label="patient")
    assert (relabelled.time, relabelled.y.nunique()) == (None, 4)


def test_samples_to_predict_take_covariates_and_no_outcome(X, sheet):
    data = read_matrix(X, samples=sheet.assign(age=range(8))[1:], covariates="age")
    assert (data.y, list(data.covariates["age"])) == (None, [1, 2, 3, 4, 5, 6, 7])
    assert data.left_out == {"pt-0": "not in the sample sheet"}


def test_a_datasets_own_numbers_and_categories_are_not_read_again(X):
    grades = pd.DataFrame({"grade": pd.Categorical([1, 2] * 4)}, X.index)
    data = Dataset(X, time=np.add(MONTHS, 10_000), event=EVENTS, covariates=grades)
    again = read(data, pd.DataFrame({"site": "a"}, X.index[1:]), batch="site", time_unit="days")
    assert (list(again.time), again.time_unit) == (list(data.time[1:]), "days")
    assert list(again.covariates["grade"].cat.categories) == [1, 2]
    for asked in ({"covariates": "time"}, {"value": "grade"}):
        with refused("cannot be a covariate"):
            read(data, **asked)


def test_a_column_named_twice_or_a_last_comma_is_harmless(survival):
    assert list(survival([1, 0], time="months, months,").time) == MONTHS
