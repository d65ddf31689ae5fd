"""Nothing that leaves a run's folder describes fewer than five patients."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import genesel
from benchmarks.clinical import study
from genesel import Dataset, evaluation, report
from genesel.cli import main
from genesel.cohorts.covariates import Encoder
from genesel.outcomes import Survival
from genesel.outcomes.risk_sets import RiskSets
from genesel.report.privacy import smallest_group
from genesel.report.publish import publish
from tests.simulated import planted

PATIENTS = np.repeat(np.arange(20), 3)


def site_text(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return "".join(path.read_text("utf-8", "replace") for path in files)


@pytest.fixture(scope="module")
def repeated(tmp_path_factory):
    """A run on 20 patients with 3 samples each, whose sheet could identify them."""
    folder, data = tmp_path_factory.mktemp("repeated"), planted(60, genes=40)
    sheet = pd.DataFrame(
        {
            "label": np.array(["sick", "well"])[PATIENTS % 2],
            "patient": [f"P{number}" for number in PATIENTS],
            "record": [f"MRN-{7100 + number}" for number in PATIENTS],
            "born": (19_400_113 + 20_411 * np.arange(20) ** 2 // 9)[PATIENTS],
            "ward": np.where(PATIENTS < 2, "Hospice", np.where(PATIENTS < 11, "East", "West")),
            "run": np.where(PATIENTS < 4, "Tuesday", "Friday"),
        },
        data.X.index,
    )
    values = data.X.iloc[:, 4:].copy()
    values.iloc[:, :2] += 3.0 * (PATIENTS % 2)[:, None]
    values.T.to_csv(folder / "table.csv", index_label="gene")
    sheet.to_csv(folder / "sheet.csv", index_label="id")
    files = [folder / "table.csv", "--samples", folder / "sheet.csv", "--out", folder / "run"]
    options = "--label label --group patient --batch run --covariates record born ward --scale log"
    quick = "--methods f-test --repeats 1 --permutations 0 --n-jobs 1"
    assert not main(["run", *map(str, files), *options.split(), *quick.split()])
    return folder / "run", sheet


def test_neither_a_site_nor_a_panel_has_what_a_few_patients_share(repeated, tmp_path):
    run, sheet = repeated
    publish([run], tmp_path)
    leaving = site_text(tmp_path) + (run / "panel-with-covariates.json").read_text("utf-8")
    births = [form.format(day) for day in sheet["born"] for form in ("{}", "{:,}")]
    assert not [word for word in ["MRN-", "Hospice", "Tuesday", *births] if word in leaving]
    assert "ward: East" in (tmp_path / "run/tables/patients.csv").read_text("utf-8")
    for private in ("tables/batches.csv", "figures/confusion.svg", "figures/calibration.svg"):
        assert (run / private).exists() and not (tmp_path / "run" / private).exists()


@pytest.mark.parametrize("small", [{"classes": {"sick": 57, "well": 3}}, {"smallest_group": 4}])
def test_a_run_with_a_small_class_is_published_without_its_classes(repeated, tmp_path, small):
    run = shutil.copytree(repeated[0], tmp_path / "run")
    record = json.loads((run / "run.json").read_text("utf-8"))
    record["dataset"] |= small
    (run / "run.json").write_text(json.dumps(record), "utf-8")
    publish([run], tmp_path / "site")
    publish([tmp_path / "site"], tmp_path / "again")
    for text in map(site_text, [tmp_path / "site", tmp_path / "again"]):
        assert "sick" not in text and "Only the overall result" in text
        assert "Balanced accuracy on held-out samples" in text
    publish([run], tmp_path / "whole", with_samples=True)
    assert "sick" in site_text(tmp_path / "whole")
    assert {path.relative_to(tmp_path).parts[0] for path in tmp_path.rglob("*.xlsx")} <= {
        "run",
        "whole",
    }


def test_the_smallest_group_is_counted_in_patients():
    X = np.zeros((60, 2))
    assert smallest_group(Dataset(X, PATIENTS < 4, PATIENTS)) == 4
    assert smallest_group(Dataset(X, groups=PATIENTS, time=PATIENTS, event=PATIENTS < 3)) == 3
    assert smallest_group(Dataset(X, groups=PATIENTS, time=PATIENTS, event=PATIENTS < 19)) == 19


@pytest.mark.parametrize(("events", "public"), [([0, 5], True), ([4, 30], False)])
def test_a_table_with_a_row_for_a_few_is_not_public(events, public):
    shown = report.table(pd.DataFrame({"Events": events}), "Events.", public=True)
    assert shown.rendered()[2] is public


def test_no_count_of_a_few_patients_is_given_or_can_be_worked_out():
    covariates = pd.DataFrame(
        {
            "sex": np.where(PATIENTS < 10, "F", "M"),
            "stage": np.where(PATIENTS < 7, "I", "II"),
            "ward": np.where(PATIENTS < 1, "C", np.where(PATIENTS < 7, "B", "A")),
            "age": np.where(PATIENTS == 0, np.nan, PATIENTS + 40.5),
            "size": PATIENTS**2,
        }
    )
    data = Dataset(np.eye(60), np.array(["a", "b"])[PATIENTS % 2], PATIENTS, covariates=covariates)
    assert evaluation.patients_table(data).T.to_dict("list") == {
        "Samples": ["60", "30", "30"],
        "Patients": ["20", "10", "10"],
        "sex: F": ["30 (50%)", "15 (50%)", "15 (50%)"],
        "sex: M": ["30 (50%)", "15 (50%)", "15 (50%)"],
        "stage: I": ["21 (35%)", "*", "*"],
        "stage: II": ["39 (65%)", "*", "*"],
        "ward: A": ["39 (65%)", "*", "*"],
        "ward: B or other": ["21 (35%)", "*", "*"],
        "age, median (IQR)": ["*", "*", "*"],
        "age: missing": ["*", "*", "*"],
        "size, median (IQR)": ["100 (20 to 200)", "*", "*"],
    }


def test_a_covariates_terms_are_about_five_patients_or_more():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(130), 5)
    age = rng.normal(60, 10, 130)[patients]
    table = pd.DataFrame({"age": age, "twin": 1 * (patients < 4), "smokes": 1 * (patients < 5)})
    encoder = Encoder.fit(table.assign(ward=np.where(patients < 4, "C", "A")), patients)
    assert encoder.covariates == ["age", "smokes"]
    knots = [term.knot for term in encoder.terms if term.knot]
    assert knots == pytest.approx(np.quantile(age, [1 / 3, 2 / 3]), abs=1)
    assert not np.isin(knots, age).any()


@pytest.mark.parametrize("unit", [0.01, 1, 12, 365, 40_000])
@pytest.mark.parametrize(("n", "copies"), [(25, 1), (25, 3), (300, 1)])
def test_a_stored_baseline_steps_by_five_patients_at_round_times(unit, n, copies):
    rng, patients = np.random.default_rng(n), np.repeat(np.arange(n), copies)
    time, event = unit * rng.exponential(5, n), rng.random(n) < 0.7
    outcome, risk = Survival.of(time[patients], event[patients]), rng.normal(size=n)[patients]
    times, hazards = outcome.baseline(risk, patients)
    assert np.histogram(time[event], times)[0].min() >= 5
    assert all(float(f"{t:.5g}") == t for t in times) and not np.isin(times, time).any()
    assert outcome.horizon in times and np.sum(time >= times[-1]) >= 5
    np.testing.assert_allclose(hazards, RiskSets(outcome.y).cumulative_hazard(risk, times))


def test_a_few_events_still_give_a_hazard_at_the_horizon():
    outcome = Survival.of(np.arange(1.0, 31), np.arange(30) < 4)
    times, hazards = outcome.baseline(np.zeros(30), np.arange(30))
    assert times.tolist() == [0, 3] and hazards[1] == pytest.approx(1 / 30 + 1 / 29 + 1 / 28)


def test_a_saved_panel_holds_nobodys_time(tmp_path):
    data = study("survival", 0, patients=40, genes=30, own=1.5)
    genesel.Panel.fit(data).save(tmp_path / "panel.json")
    numbers = re.findall(r"\d+\.\d+", (tmp_path / "panel.json").read_text("utf-8"))
    assert not np.isclose(np.array(numbers, float)[:, None], data.time, 0, 1e-9).any()


def test_coarse_curves_are_the_full_ones_at_a_few_times():
    rng = np.random.default_rng(0)
    group = np.repeat(["low", "high"], 60)
    table = pd.DataFrame({"time": rng.exponential(30, 120), "risk_group": group})
    table["event"] = (group == "high") | (np.arange(120) < 4)
    coarse, full = (evaluation.kaplan_meier(table, coarse=flag) for flag in (True, False))
    assert set(coarse["group"]) == {"high"} and len(coarse) > 2 and "at_risk" not in coarse
    own = table["time"][group == "high"]
    assert coarse["survival"].tolist() == pytest.approx([(own > t).mean() for t in coarse["time"]])
    assert np.histogram(own, [0, *coarse["time"], np.inf])[0].min() >= 5
    for curves, n_lines in ((coarse, 1), (full, 4)):
        assert len(genesel.plots.survival_curves(curves, Figure().subplots()).lines) == n_lines
