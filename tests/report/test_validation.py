from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from genesel import GeneselError, Panel
from genesel.io import read_csv
from genesel.report import Page, validation
from genesel.report.run import run_notebook
from genesel.report.validation import Validation
from tests.simulated import planted


@pytest.fixture(scope="module")
def panel():
    return Panel.fit(planted(classes=3, effect=2), n_genes=4)


def shown(capsys, panel, data):
    page, result = Page(), Validation(panel, data, {"panel.json": ""})
    for show in (validation.show_answer, validation.show_calls, validation.show_genes):
        show(page, result)
    return " ".join(capsys.readouterr().out.split())


def test_the_notebook_scores_a_saved_panel_on_a_file(panel, tmp_path):
    new = planted(classes=3, effect=2, seed=1)
    panel.save(tmp_path / "panel.json")
    new.X.assign(kind=new.y.str.lower()).to_csv(tmp_path / "new.csv")
    files = {"panel": str(tmp_path / "panel.json"), "dataset": str(tmp_path / "new.csv")}
    report = run_notebook("validate", files | {"label": "kind"}, tmp_path / "out")
    score = balanced_accuracy_score(new.y, panel.predict(new)["predicted"])
    summary = read_csv(tmp_path / "out/summary.csv").iloc[0]
    assert summary["balanced_accuracy"] == pytest.approx(score)
    assert summary["balanced_accuracy_low"] < score < summary["balanced_accuracy_high"]
    assert f"{score:.1%}" in report.read_text()


def test_the_demonstration_scores_only_the_second_cohort():
    result = validation.open_validation("", "")
    assert sum(result.panel.provenance["samples"].values()) == 38
    assert len(result.scored) == 34


def test_chance_unknown_classes_and_overlap_are_said(panel, capsys):
    text = shown(capsys, panel, planted(classes=4, effect=0, seed=1, batches=np.arange(40) // 20))
    for words in ("no better than chance", "never saw 'D'", "shares a source", "each batch"):
        assert words in text


def test_a_cohort_of_one_class_gives_a_sensitivity(panel, capsys):
    data = planted(classes=3, seed=1, name="new")
    text = shown(capsys, panel, data.take(data.y == "B"))
    assert "this is a sensitivity" in text
    assert "shares a source" not in text


def test_a_class_of_one_sample_is_pointed_out(panel, capsys):
    data = planted(classes=3, seed=1, name="new")
    assert "has only" not in shown(capsys, panel, data)
    fewer = data.take((data.y != "B") | ~data.y.duplicated())
    assert "B has only 1 sample" in shown(capsys, panel, fewer)


def test_the_training_samples_are_recognised_under_any_name(panel, capsys):
    again = planted(classes=3, effect=2, name="new")
    assert "the panel was trained on" in shown(capsys, panel, again)


def test_a_shared_sample_sheet_is_no_overlap(capsys):
    def cohort(seed, matrix):
        return replace(planted(seed=seed), sources={"values.csv": matrix, "sheet.csv": "same"})

    model = Panel.fit(cohort(0, "first"), n_genes=2)
    assert "shares a source" not in shown(capsys, model, cohort(1, "second"))
    assert "shares a source" in shown(capsys, model, cohort(1, "first"))


def test_patients_widen_the_interval(panel):
    data = planted(n=60, classes=3, seed=1)
    grouped = replace(data, groups=np.arange(60) % 6)
    lows = [Validation(panel, each).summary["balanced_accuracy_low"] for each in (data, grouped)]
    assert lows[1] < lows[0] - 0.1


def test_other_class_names_are_refused(panel):
    data = planted()
    with pytest.raises(GeneselError, match="Rename them"):
        Validation(panel, replace(data, y=data.y + "x")).summary  # noqa: B018


def test_refused_samples_are_counted_and_not_scored(panel, tmp_path, capsys):
    new = planted(classes=3, effect=2, seed=1)
    table = new.X.copy()
    table.iloc[0] += 100
    table.assign(kind=new.y).to_csv(tmp_path / "new.csv")
    panel.save(tmp_path / "panel.json")
    files = (str(tmp_path / "panel.json"), str(tmp_path / "new.csv"), None, "kind")
    with pytest.raises(GeneselError, match="--skip-refused"):
        validation.show_answer(Page(), validation.open_validation(*files))
    result = validation.open_validation(*files, skip_refused=True)
    assert result.scored["sample"].tolist() == new.X.index[1:].tolist()
    validation.show_answer(Page(), result)
    assert "refused 1 more sample" in " ".join(capsys.readouterr().out.split())
