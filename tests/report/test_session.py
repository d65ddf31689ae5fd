"""Notebook use in a real kernel: interrupted, repeated and out of order."""

import json
import time

import pytest
from jupyter_client.manager import start_new_kernel

from genesel import Panel
from genesel.io import read_csv
from genesel.report.notebook import SHIPPED, read_cells
from tests.report.notebooks import contents

SETUP = """\
import genesel, time
from genesel import report
from genesel.evaluation import Runner
data = genesel.load(dataset)"""
LONG = """\
first = genesel.evaluate(data, ["random"], folds, 1, runner=Runner(1, progress=True))
print("halfway", flush=True)
time.sleep(pause())
result = first"""
DERIVE = "scores = result.summary.iloc[:, :3]"
SHOW = 'report.table(scores, "Scores", "scores", public=True)'
SAVE = 'report.save(out, "mine", result, public={"summary.csv": result.summary})'


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
    yield manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


class Notebook:
    def __init__(self, kernel, out):
        (self.manager, self.client), self.out = kernel, out
        forget = "import genesel.report.session as s; s.SESSION.__init__()"
        self.run(f"{forget}; get_ipython().reset()")

    def run(self, source, interrupt=False):
        """The cell's outputs, with the text of its error or value as `said`."""
        outputs = []

        def keep(message):
            outputs.append(message["content"])
            if interrupt and "halfway" in message["content"].get("text", ""):
                time.sleep(0.1)
                self.manager.interrupt_kernel()

        self.client.execute_interactive(f"pause = lambda: {60 * interrupt}", store_history=False)
        self.client.execute_interactive(source, output_hook=keep, timeout=600, stop_on_error=False)
        texts = [
            each.get("traceback") or [each.get("data", {}).get("text/plain", "")]
            for each in outputs
        ]
        self.said = "".join(line for lines in texts for line in lines)
        return outputs

    def run_as(self, cell_id, source):
        """Run code in a cell that has an id, as JupyterLab does."""
        content = {"code": source, "silent": False, "store_history": True}
        message = self.client.session.msg("execute_request", content, metadata={"cellId": cell_id})
        self.client.shell_channel.send(message)
        self.client.get_shell_msg(timeout=60)

    @property
    def record(self):
        return json.loads((self.out / "run.json").read_text())

    def parameters(self, dataset="shipp-bundled", folds=2, more=""):
        self.run(f"dataset = {dataset!r}\nfolds = {folds}\n{more}out = {str(self.out)!r}")

    def run_all(self, long=LONG, **parameters):
        self.parameters(**parameters)
        for source in (SETUP, long, DERIVE, SHOW, SAVE):
            self.run(source)
        assert self.said == f"Wrote summary.csv, 1 table and run.json to {self.out}."
        return self.record


@pytest.fixture
def notebook(kernel, tmp_path):
    return Notebook(kernel, tmp_path / "run")


def test_running_on_after_an_interruption_saves_no_mixture(notebook):
    notebook.run_all()
    before = contents(notebook.out)
    notebook.parameters("singh-bundled")
    notebook.run(SETUP)
    notebook.run(LONG, interrupt=True)
    for source in (DERIVE, SHOW, SAVE):
        notebook.run(source)
    assert "would mix two runs" in notebook.said
    assert "`dataset`" in notebook.said
    assert notebook.said.count("\n") == 0  # a message, not a stack
    assert contents(notebook.out) == before
    assert notebook.run_all(dataset="singh-bundled")["dataset"]["name"] == "singh-bundled"


def test_a_parameter_that_no_result_has_seen_is_not_recorded(notebook):
    notebook.run_all()
    notebook.parameters(folds=3)
    notebook.run(SAVE)
    assert "`folds` changed after the notebook made the data, the result" in notebook.said


def test_a_table_of_an_earlier_result_is_not_saved_beside_a_later_one(notebook):
    notebook.run_all()
    for source in (LONG.replace(", 1,", ", 2,"), SHOW, SAVE):
        notebook.run(source)
    assert "the Evaluation changed after the notebook made tables/scores.csv" in notebook.said
    for source in (DERIVE, SHOW, SAVE):
        notebook.run(source)
    assert notebook.said.startswith("Wrote")


def test_the_setup_and_the_last_cell_again_delete_nothing(notebook):
    files = notebook.run_all()["files"]
    notebook.parameters()
    notebook.run(SETUP)
    notebook.run(SAVE)
    assert notebook.said.startswith("Wrote")
    assert json.loads((notebook.out / "run.json").read_text())["files"] == files


def test_parameters_are_recorded_as_the_copy_has_them(notebook):
    recorded = notebook.run_all(more="mine = 0.5\nmax_genes = 3\n")["parameters"]
    assert (recorded["mine"], recorded["max_genes"]) == (0.5, 3)
    record = notebook.run_all(LONG.replace(", 1,", ", 1, n_genes=5,"), more="n_genes = None\n")
    assert record["parameters"]["n_genes"] == 5
    record = notebook.run_all(LONG.replace("folds, 1", "3, 1"))
    assert record["parameters"] == {"dataset": "shipp-bundled", "folds": 3}
    assert record["command"] == "genesel notebook mine.ipynb dataset=shipp-bundled folds=3"


def test_a_step_of_ones_own_and_a_later_out_are_no_mixture(notebook):
    out, notebook.out = notebook.out, ""
    notebook.parameters()
    early = 'report.table(data.y.value_counts(), "Classes", "classes")'
    for source in (SETUP, early, "data = data.take(range(1, 77))", LONG, SAVE):
        notebook.run(source)
    assert notebook.said.startswith("Nothing was written")
    notebook.run(f"out = {str(out)!r}")
    notebook.run(SAVE)
    assert set(contents(out)) == {"run.json", "summary.csv", "tables/classes.csv"}


@pytest.mark.parametrize("between", ["", f"{DERIVE}\nwhole = data\n{SHOW}"])
def test_samples_left_out_after_the_result_are_a_mixture(notebook, between):
    notebook.parameters()
    for source in (SETUP, LONG, between, "data = data.take(range(1, 77))", SAVE):
        notebook.run(source)
    assert "`data` was changed after the result" in notebook.said and not notebook.out.exists()


def test_a_function_reads_its_results_when_it_is_called(notebook):
    helper = 'def show():\n    return report.table(result.summary, "Scores", "scores")'
    for folds in (2, 3):
        notebook.parameters(folds=folds)
        for source in (SETUP, helper, LONG, "show()", SAVE):
            notebook.run(source)
        assert notebook.said.startswith("Wrote")
    notebook.run(LONG.replace(", 1,", ", 2,"))
    notebook.run(SAVE)
    assert "tables/scores.csv" in notebook.said


CLASSES = 'report.table(data.y.value_counts(), "Classes", "classes")'


def test_a_table_of_an_earlier_dataset_is_refused_until_its_cell_runs_again(notebook):
    sometimes = f"if len(data.X) == 77:\n    display({CLASSES})"
    notebook.parameters()
    for source in (SETUP, sometimes, LONG, SAVE):
        notebook.run(source)
    assert "tables/classes.csv" in contents(notebook.out)
    for source in (SETUP.replace("(dataset)", "('khan-bundled')"), LONG, SAVE):
        notebook.run(source)
    assert "the Dataset changed after the notebook made tables/classes.csv" in notebook.said
    notebook.run(sometimes)
    notebook.run(SAVE)
    assert set(contents(notebook.out)) == {"run.json", "summary.csv"}
    assert notebook.record["parameters"]["dataset"] == "khan-bundled"


def test_run_all_saves_after_the_evaluation_was_edited(notebook):
    for long in (LONG, LONG.replace(", 1,", ", 2,")):
        notebook.parameters()
        for source in (SETUP, CLASSES, long, DERIVE, SHOW, SAVE):
            notebook.run(source)
        assert notebook.said.startswith("Wrote summary.csv, 2 tables")


def test_values_that_an_interrupted_cell_left_from_an_earlier_run_are_not_saved(notebook):
    slow = 'print("halfway", flush=True)\ntime.sleep(pause())\nscores = result.summary'
    show = SHOW.replace("(scores", "(scores.round(2)")
    for folds in (2, 3):
        notebook.parameters(folds=folds)
        for source in (SETUP, LONG, slow, show, SAVE):
            notebook.run(source, interrupt=folds == 3 and source == slow)
    assert "was interrupted" in notebook.said
    for source in (slow, show, SAVE):
        notebook.run(source)
    assert notebook.record["parameters"]["folds"] == 3


def test_a_panel_from_before_the_result_is_not_saved_beside_it(notebook):
    save = SAVE.replace("})", "}, private={'panel.json': panel})")
    notebook.parameters()
    for source in (SETUP, LONG, "panel = genesel.Panel.fit(data)", save):
        notebook.run(source)
    for source in (LONG.replace(", 1,", ", 1, n_genes=5,"), save):
        notebook.run(source)
    assert "the Evaluation changed after the notebook made panel.json" in notebook.said


def test_a_figure_that_a_scratch_cell_showed_again_is_still_saved(notebook):
    notebook.parameters()
    draw = 'drawn = report.figure(result.plot(), "Scores", "scores")\ndrawn'
    for source in (SETUP, LONG, draw):
        notebook.run(source)
    for source in ("drawn.ax.set_title('Restyled')\ndrawn", "1 + 1"):
        notebook.run_as("scratch", source)
    notebook.run(SAVE)
    assert b"Restyled" in contents(notebook.out)["figures/scores.svg"]


FEW = {"folds": 2, "repeats": 1, "n_jobs": 1}
QUICK = {
    "select_panel": FEW | {"methods": ["f-test"], "permutations": 0},
    "prognosis": FEW | {"methods": ["univariate"], "permutations": 0},
    "mice": FEW | {"max_genes": 3, "top_variance": 60, "ten_fold_repeats": 2, "shuffles": 1},
    "relieff_ga": FEW
    | {"classifiers": ["3nn"], "population_size": 6, "generations": 2, "runs": 1, "shuffles": 1},
    "tour": {"shuffles": 1},
    "stages": {"repeats": 1, "n_genes": 4},
}


@pytest.mark.parametrize("name", SHIPPED)
def test_an_untouched_notebook_saves_after_each_run_all(notebook, name):
    cells = [cell for cell in read_cells(SHIPPED[name]) if cell["cell_type"] == "code"]
    saved = []
    for seed in (0, 1):
        given = QUICK.get(name, {}) | {"out": str(notebook.out)}
        given |= {} if name in ("compare", "predict") else {"seed": seed}
        lines = "".join(f"\n{key} = {value!r}" for key, value in given.items())
        for cell in cells:
            outputs = notebook.run(cell["source"] + lines * ("parameters" in cell["tags"]))
            assert not any("traceback" in each for each in outputs), notebook.said
        assert notebook.record["seed"] == given.get("seed")
        assert ".ipynb" not in notebook.record["command"]
        saved.append(set(notebook.record["files"]))
    assert saved[0] ^ saved[1] <= {
        "tables/often_wrong.csv",
        "tables/enrichment.csv",
        "figures/enrichment.svg",
    }


def test_the_main_notebook_keeps_nothing_of_the_study_before(notebook):
    cells = read_cells(SHIPPED["select_panel"])
    first, *steps = (cell["source"] for cell in cells if cell["cell_type"] == "code")
    evaluating = next(place for place, step in enumerate(steps) if "genesel.evaluate(" in step)

    def run(sources, **given):
        given |= QUICK["select_panel"] | {"out": str(notebook.out)}
        for source in (first + "".join(f"\n{k} = {v!r}" for k, v in given.items()), *sources):
            notebook.run(source)
        return contents(notebook.out)

    with_cut_off = run(steps, positive="AML", sensitivity=0.8)
    assert "figures/decision_curve.svg" in with_cut_off, notebook.said
    for some in (steps[evaluating:], [*steps[: evaluating + 1], steps[-1]]):
        assert run(some, dataset="shipp-bundled") == with_cut_off
        assert "would mix two runs" in notebook.said
    assert not {"figures/decision_curve.svg", "tables/operating_point.csv"} & set(
        run(steps, dataset="shipp-bundled")
    )
    assert notebook.record["dataset"]["name"] == "shipp-bundled"


@pytest.mark.parametrize(
    ("name", "step", "skipped"),
    [
        ("mice", 'ForwardSelector("lda"', ["grid = {}", "ten_fold = "]),
        ("relieff_ga", '    "1nn", pop', ["held = pd", "searched = [", "results = Results"]),
    ],
)
def test_a_changed_step_is_saved_only_once_the_cells_below_have_run(notebook, name, step, skipped):
    given = QUICK[name] | {"out": str(notebook.out), "per_class": 8}
    cells = [cell["source"] for cell in read_cells(SHIPPED[name]) if cell["cell_type"] == "code"]
    cells[0] += "".join(f"\n{key} = {value!r}" for key, value in given.items())
    at = next(place for place, source in enumerate(cells) if step in source)

    def saves(sources):
        for source in sources:
            notebook.run(source)
        assert notebook.said.startswith("Wrote") or "would mix two runs" in notebook.said
        return notebook.said.startswith("Wrote")

    assert saves(cells)
    assert saves([cells[at], cells[-1]])  # run again, but not changed
    for text, classifier in zip(skipped, ["tree", "naive-bayes", "5nn"], strict=False):
        edited = cells[at].replace(step, step.replace(step.split('"')[1], classifier))
        late = next(source for source in cells if text in source)
        assert not saves([edited, *(source for source in cells[at + 1 :] if source != late)]), text
        if late not in cells[-3:]:  # the cells below it have used what it left
            assert not saves([late, cells[-1]]), text
        assert saves([*cells[:at], edited, *cells[at + 1 :]]), notebook.said


@pytest.mark.parametrize(
    ("name", "old", "new", "resumed"),
    [
        ("transfer", "study, n_genes,", "study, 5,", "report.save("),
        ("transfer", ".head(bridge)", ".head(4)", "sheet = "),
        ("select_panel", 'featured = "panel"', 'featured = "f-test"', "confusion = "),
    ],
)
def test_a_changed_panel_or_subject_is_not_saved_beside_the_last(notebook, name, old, new, resumed):
    given = QUICK.get(name, {}) | {"out": str(notebook.out)}
    cells = [cell["source"] for cell in read_cells(SHIPPED[name]) if cell["cell_type"] == "code"]
    cells[0] += "".join(f"\n{key} = {value!r}" for key, value in given.items())
    at, on = (next(i for i, cell in enumerate(cells) if text in cell) for text in (old, resumed))
    edited = [cells[at].replace(old, new), *cells[at + 1 :]]

    def files_after(sources):
        for source in sources:
            notebook.run(source)
        return notebook.said.startswith("Wrote") and notebook.record["files"]

    first = files_after(cells)
    assert first and files_after([cells[at], cells[-1]])  # run again, but not changed
    assert not files_after([edited[0], *cells[on:]]) and "would mix two runs" in notebook.said
    assert files_after(edited), notebook.said
    assert set(files_after(cells)) == set(first)


def saved_after_edits(notebook, name, *edits):
    """Run a copy of a shipped notebook in which each (old, new) is replaced."""
    given = QUICK[name] | {"out": str(notebook.out)}
    lines = "".join(f"\n{key} = {value!r}" for key, value in given.items())
    for cell in read_cells(SHIPPED[name]):
        source = cell["source"] + lines * ("parameters" in cell["tags"])
        for old, new in edits:
            source = source.replace(old, new)
        outputs = notebook.run(source) if cell["cell_type"] == "code" else []
        assert not any("traceback" in each for each in outputs), notebook.said
    return notebook.record["findings"], read_csv(max(notebook.out.glob("tables/genes_[fp]*")))


@pytest.mark.parametrize("name", ["select_panel", "prognosis"])
def test_a_late_change_of_samples_genes_and_size_reaches_all_that_is_saved(notebook, name):
    late = "from dataclasses import replace\ndata = data.take(list(range(6, len(data.X))))\n"
    late += "data = replace(data, X=data.X.iloc[:, :99:-1], gene_info=None)"
    edits = [("\nrunner = ", f"\n{late}\nrunner = "), ("**controls\n)", "n_genes=5\n)")]
    findings, genes = saved_after_edits(notebook, name, *edits)
    panel, predictions = Panel.load(notebook.out / "panel.json"), notebook.out / "predictions.csv"
    assert len(panel.genes) == 5 and panel.genes == findings["gene_ids"]
    assert list(genes["Gene"]) == findings["genes"]
    assert read_csv(predictions)["sample"].nunique() == notebook.record["dataset"]["samples"]
    assert panel.provenance["fingerprint"] == notebook.record["dataset"]["fingerprint"]


@pytest.mark.parametrize("name", ["select_panel", "prognosis"])
def test_the_cell_that_evaluates_shows_how_to_set_the_size(name):
    cells = (cell["source"] for cell in read_cells(SHIPPED[name]))
    source = next(each for each in cells if "result = genesel.evaluate(" in each)
    assert '# controls["n_genes"] = 6\nresult = ' in source and "**controls" in source


def test_a_rival_can_be_the_subject_of_the_report(notebook):
    edits = [('featured = "panel"', 'featured = "f-test"')]
    findings, genes = saved_after_edits(notebook, "select_panel", *edits)
    assert list(genes["Gene"]) == findings["genes"]
    assert "panel.json" not in notebook.record["files"]


def test_progress_is_a_bar_and_not_standard_error(notebook):
    notebook.parameters()
    notebook.run(SETUP)
    outputs = notebook.run(LONG)
    assert not [each for each in outputs if each.get("name") == "stderr"]
    assert '<progress value="3" max="3">' in str(outputs)


STEPS = """\
%matplotlib inline
from genesel import evaluation, plots
from genesel.evaluation import diagnostics
result = genesel.evaluate(data, ["f-test", "random"], folds, 1, n_jobs=1)"""
BY_CLASS = 'by_class = diagnostics.per_class(result, "f-test")\nby_class'
ROC = 'roc = plots.roc(diagnostics.roc_curves(result, "f-test"), result.classes)\nroc'


def saved_after(notebook, *sources):
    """The text of each table and figure that is saved, and those that may be published."""
    notebook.parameters()
    for source in (SETUP, STEPS, *sources, SAVE):
        assert not any("traceback" in each for each in notebook.run(source)), notebook.said
    files = {name: text.decode() for name, text in contents(notebook.out).items() if "/" in name}
    return files, {name for name in files if not notebook.record["files"][name]["per_sample"]}


def test_a_statistic_shows_its_caption_and_stays_a_data_frame(notebook):
    files, public = saved_after(notebook, BY_CLASS)
    assert files["tables/per_class.csv"].startswith("Class,Samples,Sensitivity,")
    assert public == {"tables/per_class.csv"}
    html = notebook.run("by_class")[-2]["data"]["text/html"]
    assert "F-test: held-out performance" in html and "%</td>" in html
    notebook.run("type(by_class).__name__, by_class.columns[2]")
    assert notebook.said == "('DataFrame', 'sensitivity')"


def test_a_change_to_a_table_is_saved_but_a_passing_look_is_not(notebook):
    edited = BY_CLASS + ".head(1)"
    assert saved_after(notebook, edited)[0]["tables/per_class.csv"].count("\n") == 2
    other = BY_CLASS.replace("by_class", "mine").replace("f-test", "random")
    files, _ = saved_after(notebook, BY_CLASS, "by_class.head(1)", "by_class.describe()", other)
    assert set(files) == {"tables/per_class.csv", "tables/per_class_mine.csv"}
    assert files["tables/per_class.csv"].count("\n") == 3


@pytest.mark.parametrize(
    "cells",
    [
        (ROC, "roc.set_title('Restyled');"),
        (ROC + "\nroc.set_title('Restyled')",),
        (ROC, "roc.get_legend().get_texts()[0].set_text('Restyled')", "roc.figure.canvas.draw()"),
    ],
)
def test_a_restyled_figure_is_saved_restyled(notebook, cells):
    files, public = saved_after(notebook, *cells)
    assert "Restyled" in files["figures/roc.svg"] and public == {"figures/roc.svg"}


@pytest.mark.parametrize(
    "cells",
    [
        (BY_CLASS + ".assign(first=data.X.iloc[:2, 0].to_numpy())",),
        (ROC, "roc.scatter(data.X.iloc[:, 0], data.X.iloc[:, 1]);"),
        (ROC, "roc.set_title(', '.join(data.X.index[:3]));"),
        ("ax = data.X.iloc[:, 0].plot()\n" + ROC.replace("classes)", "classes, ax)"),),
        ('plots.confusion_matrix(diagnostics.confusion(result, "f-test"))',),
    ],
)
def test_what_may_show_patients_is_saved_but_not_published(notebook, cells):
    files, public = saved_after(notebook, *cells)
    assert len(files) == 1 and not public


def test_a_figure_of_an_earlier_result_is_refused_though_it_is_shown_again(notebook):
    saved_after(notebook, ROC)
    for source in (STEPS.replace("folds, 1", "folds, 2"), "roc", SAVE):
        notebook.run(source)
    assert "the Evaluation changed after the notebook made figures/roc.svg" in notebook.said


def test_a_step_that_does_not_apply_shows_nothing(notebook):
    saved_after(notebook)
    for source in (
        "plots.forest(evaluation.by_cohort(result), 0.5)",
        "evaluation.subgroups(result, 'f-test').pipe(plots.score_intervals)",
        "evaluation.left_out_table(data)",
        "display(report.caution([]))",
    ):
        assert not [each for each in notebook.run(source) if "data" in each or "traceback" in each]
