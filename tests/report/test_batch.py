import json

import pytest

from genesel import GeneselError
from genesel.report import batch
from genesel.report.batch import run_batch
from genesel.report.notebook import Notebook
from genesel.report.parameters import portable
from tests.report.notebooks import write_notebook


@pytest.fixture
def batch_file(tmp_path):
    write_notebook(tmp_path / "a.ipynb", "print(open(dataset).read())")

    def write(text):
        (tmp_path / "batch.yaml").write_text(text, encoding="utf-8-sig")
        return tmp_path / "batch.yaml"

    return write


@pytest.fixture
def calls(monkeypatch):
    made = {}
    monkeypatch.setattr(batch, "run_notebook", lambda _, given, out, key: made.update({out: given}))
    return made


def test_values_take_the_type_of_the_notebooks_default(batch_file, calls, tmp_path):
    text = """
    out: results
    defaults: {notebook: a.ipynb, seed: 3, n_genes: 5}
    runs:
      - dataset: [007, b.tsv.gz]
        classes: [yes, no, null, 1.10]
      - folder: other
        classes: AML
        n_genes: null
    """
    run_batch(batch_file(text))
    shared = {"seed": 3, "n_genes": 5, "classes": ["yes", "no", "null", "1.10"]}
    assert calls == {
        tmp_path / "results/007-a": {"dataset": "007", **shared},
        tmp_path / "results/b-a": {"dataset": "b.tsv.gz", **shared},
        tmp_path / "results/other": {"seed": 3, "n_genes": None, "classes": ["AML"]},
    }


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("- {notebook: a.ipynb, sed: 1}", "Did you mean 'seed'"),
        ("- {notebook: a.ipynb, seed: one}", "seed must be a number"),
        ("- {notebook: tuor}", "Did you mean 'tour'"),
        ("- {notebook: a.ipynb, seed: 2}", "Two runs would write to 'a'"),
        ("- {notebook: a.ipynb, folder: ./a/}", "Two runs would write to"),
        ("- {notebook: a.ipynb, dataset: []}", "empty list"),
        ("- {notebook: a.ipynb, folder: ../up}", "must lie inside"),
        ("  notebook: tour", "line 3: 'notebook' is repeated"),
        ("- [", "line 3"),
        ("- " + "[" * 5000, "nested more than 20 deep"),
        ("- &loop [*loop]", "too deep"),
        ("- &a0 [x]" + "".join(f"\n- &a{n + 1} [{f'*a{n},' * 9}]" for n in range(12)), "200,000"),
        ("- {<<: khan}", "takes a mapping"),
        ("#" * 1_000_001, "batch.yaml"),
        ("- khan", "Expected `name: value`"),
        ("defaults: {sed: 1}", "Did you mean 'seed'"),
        ("default: {}", "Did you mean 'defaults'"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_anywhere_is_found_before_the_first_run(batch_file, calls, rest, message):
    with pytest.raises(GeneselError, match=message):
        run_batch(batch_file(f"runs:\n- notebook: a.ipynb\n{rest}"))
    assert not calls


def test_a_tilde_in_out_is_the_home_folder(batch_file, calls, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    run_batch(batch_file("out: ~/results\nruns: [notebook: a.ipynb]"))
    assert list(calls) == [tmp_path / "home/results/a"]


def test_runs_may_share_a_base_and_pool_cohorts(batch_file, calls, tmp_path):
    text = """
    base: &base {notebook: a.ipynb, seed: 3, n_genes: 5}
    runs:
      - {<<: *base, seed: 4, dataset: [[x.tsv, y.tsv]]}
      - {<<: *base, dataset: {duke: x.tsv, unc: y.tsv}}
    """
    run_batch(batch_file(text))
    assert {out.name: given for out, given in calls.items()} == {
        "x+y-a": {"seed": 4, "n_genes": 5, "dataset": ["x.tsv", "y.tsv"]},
        "duke+unc-a": {"seed": 3, "n_genes": 5, "dataset": {"duke": "x.tsv", "unc": "y.tsv"}},
    }


@pytest.mark.parametrize("form", ["{}#Counts", ["{}"], {"a": "{}#Counts"}], ids=str)
def test_a_workbook_is_hashed_and_its_folder_is_not_recorded(tmp_path, form):
    book, notebook = tmp_path / "book.xlsx", write_notebook(tmp_path / "a.ipynb")
    given = {"dataset": json.loads(json.dumps(form).replace("{}", book.as_posix()))}
    run = batch.Run(Notebook(notebook), given, "a")
    keys = {book.write_text(text) and run.key() for text in ("1", "2")}
    assert len(keys) == 2
    assert json.dumps(portable(given)["dataset"]) == json.dumps(form).replace("{}", "book.xlsx")


def test_a_failure_spares_the_rest_and_only_changed_runs_are_repeated(
    batch_file, tmp_path, request
):
    path = batch_file("runs: [{notebook: a.ipynb, dataset: [one.txt, two.txt]}]")
    (tmp_path / "two.txt").write_text("second input")
    with pytest.raises(GeneselError, match=r"1 of 2 runs failed.*'one-a'"):
        run_batch(path)
    assert "second input" in (tmp_path / "reports/two-a/report.html").read_text(encoding="utf-8")

    calls = request.getfixturevalue("calls")

    def repeats_second(**options):
        calls.clear()
        run_batch(path, **options)
        return tmp_path / "reports/two-a" in calls

    assert not repeats_second()
    assert repeats_second(again=True)
    (tmp_path / "two.txt").write_text("changed")
    assert repeats_second()
