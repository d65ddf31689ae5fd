import json

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from genesel.io import read_csv
from genesel.report import Page
from genesel.report.papers import compare, published_tables, shared
from genesel.report.run import run_notebook
from tests.papers.small import saved, small_ga
from tests.simulated import planted

SMALL = {"shuffles": 1, "folds": 2, "n_jobs": 1}


def text_of(report):
    page = BeautifulSoup(report.read_text(encoding="utf-8"), "html.parser")
    assert not page.find("script")
    return " ".join(part.get_text(" ") for part in page.select("div.genesel"))


def test_a_file_of_the_ovary_sets_shape_gets_its_published_row(tmp_path):
    """The values are generated, so the accuracies mean nothing."""
    X = np.random.default_rng(0).integers(0, 10, size=(253, 15_154))
    X[:162, 7] += 20
    lines = ["@relation ovary", *(f"@attribute MZ{j} numeric" for j in range(X.shape[1]))]
    lines += ["@attribute Class {Cancer,Normal}", "@data"]
    for i, row in enumerate(X.tolist()):
        lines.append(f"{','.join(map(str, row))},{'Cancer' if i < 162 else 'Normal'}")
    (tmp_path / "ovary.arff").write_text("\n".join(lines) + "\n")

    parameters = {"dataset": tmp_path / "ovary.arff", "max_genes": 2, "ten_fold_repeats": 2}
    report = run_notebook("mice", parameters | SMALL, tmp_path / "run")
    assert "Taken for the ovary set by its shape alone" in text_of(report)
    table = read_csv(tmp_path / "run/tables/table-3.csv").query("method == 'mice'")
    assert table["published_genes"].tolist() == [5, 4, 4, 3]
    assert (table["held_out"] == 1).all()
    summary = read_csv(tmp_path / "run/summary.csv").set_index("method")
    assert 0.9 < summary.loc["MICE, linear SVM", "balanced_accuracy_low"] < 1
    assert read_csv(tmp_path / "run/genes.csv")["gene"].tolist() == ["MZ7"]


def test_relieff_ga_takes_a_file_and_shows_its_names_as_text(tmp_path):
    data, gene, name = planted(n=24, classes=3, effect=5), "<script>x</script>", "**$a$ {b}"
    data.X.rename(columns={"g0": gene}).T.to_csv(tmp_path / "values.tsv", sep="\t")
    data.y.replace("A", name).rename("kind").to_csv(tmp_path / "sheet.csv")
    files = {"dataset": tmp_path / "values.tsv", "samples": tmp_path / "sheet.csv", "label": "kind"}
    budget = {"population_size": 6, "generations": 2, "runs": 1, "classifiers": ["1nn", "bagging"]}
    text = text_of(run_notebook("relieff_ga", files | budget | SMALL, tmp_path / "run"))
    assert gene in text and name in text
    assert "The experiment with the network was skipped" in text
    assert "the paper has" not in text

    record = json.loads((tmp_path / "run/run.json").read_bytes())["files"]
    assert record["predictions.csv"]["per_sample"]
    for file in (file for file, entry in record.items() if not entry["per_sample"]):
        assert "s17" not in (tmp_path / "run" / file).read_text(encoding="utf-8")


def test_compare_shows_the_committed_reproduction_by_default(tmp_path):
    text = text_of(run_notebook("compare", {}, tmp_path))
    assert "Reduced run" not in text and "Bundled copy" not in text
    assert "Ovary (needs your own file)" in text
    drawn, committed = (read_csv(each / "verdicts.csv") for each in (tmp_path, compare.COMMITTED))
    pd.testing.assert_frame_equal(drawn, committed)


@pytest.mark.parametrize("has_run", [False, True])
def test_compare_copes_with_no_run_or_one_without_published_figures(has_run, tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr(
        "genesel.report.page.display", lambda html, **_: shown.append(html["text/html"])
    )
    monkeypatch.setattr(compare, "COMMITTED", tmp_path / "absent")
    folders = [saved(small_ga(planted()), tmp_path)] if has_run else []
    page, results = Page(), compare.read_runs(folders)
    for show in (
        *(compare.show_answer, compare.show_verdicts, compare.show_agreement, compare.show_runs),
        *(compare.show_head_to_head, shared.show_shuffled, published_tables.show_controls),
        *(published_tables.show_tests, published_tables.show_named_genes),
        *(published_tables.show_pools, published_tables.show_literature),
    ):
        show(page, results)
    published_tables.show_averages(page, results, "row")
    published_tables.show_grid(page, results, 1, "ga")
    published_tables.show_mice_table(page, results, 3, "mice")
    html = "".join(shown)
    assert ("There are no runs to compare" in html) != has_run
    assert "99.89" in html and "Colon (not run)" in html
