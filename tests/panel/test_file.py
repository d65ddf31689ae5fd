import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import genesel
from genesel import Dataset, GeneselError, Panel
from tests.panel.cohorts import accuracy, cohort, p

HERE = Path(__file__).parent


@pytest.fixture
def path(panel, tmp_path):
    panel.save(tmp_path / "panel.json")
    return tmp_path / "panel.json"


def test_a_version_1_file_still_gives_its_calls(golub, tmp_path):
    stored, expected = Panel.load(HERE / "panel_v1.json"), pd.read_csv(HERE / "panel_v1_calls.csv")
    assert stored.checksum == json.loads((HERE / "panel_v1.json").read_text())["checksum"]
    stored.save(tmp_path / "again.json")
    for frozen in (stored, Panel.load(tmp_path / "again.json")):
        for data in (golub[1], golub[1].X[stored.genes]):
            pd.testing.assert_frame_equal(frozen.predict(data)[list(expected)], expected)


def test_a_version_1_panel_can_be_calibrated(golub):
    stored, test = Panel.load(HERE / "panel_v1.json"), golub[1]
    card = Dataset(38 - np.log2(test.X[stored.genes]) + [5, 5, 5, 0, 0, 0], test.y, scale="ct")
    bridge = card.y.groupby(card.y).cumcount() < 3
    rest = card.take(~bridge)
    assert accuracy(stored.calibrate(card.take(bridge)).predict(rest), rest) > 0.85
    assert accuracy(stored.predict(rest, provisional=True), rest) < 0.85


@pytest.mark.parametrize("kind", ["classes", "survival", "value"])
def test_a_version_2_file_still_gives_its_predictions(kind):
    calls = Panel.load(HERE / f"panel_v2_{kind}.json").predict(cohort(kind, n=4, seed=1, shift=0.7))
    expected = json.loads((HERE / "panel_v2_calls.json").read_text())[kind]
    pd.testing.assert_frame_equal(calls[list(expected)], pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[1]", "not a genesel panel"),
        (lambda text: text.replace('"A"', '"Z"'), "edited"),
        (lambda text: text.replace('"floor": 0', '"floor": 1'), "edited"),
        (lambda text: text.replace('"format_version": 3', '"format_version": 4'), "newer"),
        (lambda text: "[" * 30 + "]" * 30, "nested"),
        (lambda text: "[" * 50_000 + "]" * 50_000, "nested"),
    ],
)
def test_a_damaged_file_is_refused(path, change, message):
    path.write_text(change(path.read_text()))
    with pytest.raises(GeneselError, match=message):
        Panel.load(path)


@pytest.mark.parametrize("item", ["1,", "[],", "{},", '"key": 1,'])
def test_a_huge_file_is_refused_before_it_is_parsed(path, item):
    path.write_text("[" + item * (10_000_000 // len(item)) + "0]")
    tracemalloc.start()
    with pytest.raises(GeneselError, match="too large"):
        Panel.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25_000_000


def test_a_reformatted_file_loads(panel, path, new):
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True), encoding="utf-8-sig")
    np.testing.assert_array_equal(p(Panel.load(path).predict(new)), p(panel.predict(new)))
    with pytest.raises(GeneselError, match="Cannot read"):
        Panel.load(path.with_name("other.json"))


def test_the_file_names_no_sample_even_if_each_was_a_file(tmp_path):
    def from_files(data):
        return replace(data, sources={f"{name}.txt": "ab" * 32 for name in data.X.index})

    frozen = Panel.fit(from_files(cohort()), 5, covariates=True)
    frozen.calibrate(from_files(cohort(n=6, seed=1))).save(tmp_path / "panel.json")
    assert "patient_" not in (tmp_path / "panel.json").read_text()


def test_a_failed_save_keeps_the_earlier_file(panel, path):
    before = path.read_text()
    with pytest.raises(GeneselError, match="provenance"):
        replace(panel, provenance={"when": object()}).save(path)
    assert path.read_text() == before


def test_a_version_2_panel_calls_a_plate_in_which_its_marker_is_off():
    rng, on = np.random.default_rng(0), np.arange(66) % 2 == 1  # its study, and six more samples
    logs = rng.uniform(7, 12, 40) + rng.normal(0, 0.6, (66, 40))
    logs[~on, :4] = -9
    counts = pd.DataFrame(rng.poisson(2**logs)).add_prefix("G")
    calls = Panel.load(HERE / "panel_v2_on_off.json").predict(counts[60::2])
    assert (calls["p_off"] > 0.999).all()


def test_a_stored_panel_of_ratios_calls_its_own_studys_samples_one_by_one():
    stored, X = Panel.load(HERE / "panel_v2_ratios.json"), genesel.load("breast-unc").X[4::5]
    alone = pd.concat(stored.predict(X.iloc[[row]]) for row in range(len(X)))
    assert alone["predicted"].notna().all() and (alone["platform"] == "as in training").all()


def test_a_version_1_panel_of_ratios_predicts_without_labels():
    expected = pd.read_csv(HERE / "panel_v1_ratios_calls.csv")
    calls = Panel.load(HERE / "panel_v1_ratios.json").predict(genesel.load("khan-bundled").X[::3])
    np.testing.assert_allclose(p(calls), p(expected))
