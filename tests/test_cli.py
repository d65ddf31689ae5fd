import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import genesel
from genesel.cli import main
from genesel.io import read_csv
from genesel.report.notebook import COMMANDS, SHIPPED, Notebook, repeat_command


@pytest.fixture
def runs(monkeypatch):
    """What the command asks `run_notebook` to do."""
    asked = []
    monkeypatch.setattr("genesel.report.run.run_notebook", lambda *call: asked.append(call))
    monkeypatch.setattr("genesel.cli._say_found", lambda report: None)
    return asked


def test_help_loads_no_heavy_library():
    check = (
        "import sys; from genesel.cli import main; main([]);"
        "sys.exit(sorted({'numpy', 'IPython', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True)
    assert "reproduce" in done.stdout


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"genesel {genesel.__version__}\n"


def test_run_passes_only_what_was_given(runs):
    main(["run"])
    main(["run", "in/GSE1.2.tsv.gz", "--label", "007", "--methods", "mice", "mrmr", "--jobs", "2"])
    given = {
        "dataset": "in/GSE1.2.tsv.gz",
        "label": "007",
        "methods": ["mice", "mrmr"],
        "n_jobs": 2,
    }
    assert runs == [
        ("select_panel", {}, Path("reports/golub-bundled")),
        ("select_panel", given, Path("reports/GSE1.2")),
    ]


def test_run_chooses_the_notebook_by_the_outcome_and_takes_cohorts(runs, capsys):
    main(["run", "--seed", "1", "a.tsv", "b.tsv", "--samples", "a.csv", "b.csv", "--value", "ic50"])
    given = {"dataset": ["a.tsv", "b.tsv"], "samples": ["a.csv", "b.csv"], "value": "ic50"}
    assert runs == [("prognosis", given | {"seed": 1}, Path("reports/a+b-prognosis"))]
    assert main(["run", "--time", "months", "--classes", "A"]) == 1
    assert "--classes does not go with --time" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "given"),
    [
        ("--reference-genes 5", {"reference_genes": 5}),
        ("--reference-genes ACTB", {"reference_genes": ["ACTB"]}),
        ("--folds 3 --no-normalise", {"folds": 3, "normalise": False}),
        ("--classes 1 --classes=-2 --samples 007", {"classes": ["1", "-2"], "samples": "007"}),
    ],
)
def test_options_take_the_types_that_the_notebook_declares(runs, words, given):
    main(["run", *words.split()])
    assert runs[0][1] == given


@pytest.mark.parametrize("notebook", SHIPPED)
@pytest.mark.parametrize("text", ["it's $HOME; [a] é", "-ve"])
def test_the_repeat_command_gives_back_every_parameter(runs, notebook, text):
    def changed(parameter):
        if parameter.types == {"bool"}:
            return not parameter.default
        is_text = "str" in parameter.types
        return (
            [text, "no"]
            if is_text and "list" in parameter.types
            else ([17, 18] if "list" in parameter.types else text if is_text else 17)
        )

    known = Notebook(notebook).parameters
    parameters = {name: changed(each) for name, each in known.items() if name != "out"}
    parameters |= dict.fromkeys({"dataset", "panel"} & set(parameters), "my file.tsv")
    words = shlex.split(repeat_command(notebook, parameters))
    assert words[1] == COMMANDS.get(notebook, ["notebook"])[0]
    assert main(words[1:]) == 0
    assert runs[0][:2] == (notebook, parameters)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["datasets", "golup"], "Did you mean 'golub'"),
        (["notebook", "tour", "seed"], "NAME=VALUE"),
        (["batch", "absent.yaml"], "absent.yaml: No such file"),
        (["predict", "absent.json", "x.tsv"], "absent.json"),
    ],
)
def test_an_expected_failure_is_one_line(arguments, message, capsys):
    assert main(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_notebooks_out_parameter_names_the_run_folder(runs):
    main(["notebook", "tour", "out=mine"])
    assert runs[0][2] == "mine"


def test_a_word_for_a_number_is_a_mistake_in_the_command_line(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", "--seed", "one"])
    assert "--seed: must be a number, not 'one'" in capsys.readouterr().err


def test_an_error_prints_no_control_character_of_a_name(capsys):
    assert main(["batch", "\x1b[2Jabsent.yaml"]) == 1
    assert "\x1b" not in capsys.readouterr().err


def test_datasets_lists_every_name(capsys):
    from genesel.catalogue import DATASETS

    assert main(["datasets"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[1:]] == list(DATASETS)


def test_init_never_overwrites_an_edited_notebook(tmp_path, capsys):
    (tmp_path / "tour.ipynb").write_text("mine")
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "tour.ipynb").read_text() == "mine"
    assert {path.stem for path in tmp_path.iterdir()} == set(SHIPPED)
    assert "Kept" in capsys.readouterr().out


def test_predict_writes_a_row_per_sample(tmp_path, capsys):
    data = genesel.load("golub-bundled")
    panel = genesel.Panel.fit(data, n_genes=3)
    panel.save(tmp_path / "panel.json")
    data.X.iloc[-4:].T.to_csv(tmp_path / "new.csv")
    arguments = ["predict", str(tmp_path / "panel.json"), str(tmp_path / "new.csv")]
    assert main(arguments) == 0
    printed = capsys.readouterr().out
    assert main([*arguments, "--out", str(tmp_path / "calls.csv")]) == 0
    assert printed == (tmp_path / "calls.csv").read_text()
    calls = read_csv(tmp_path / "calls.csv")
    assert calls["sample"].tolist() == data.X.index[-4:].tolist()
    assert calls["predicted"].tolist() == panel.predict(data)["predicted"].tolist()[-4:]


def test_a_path_is_printed_in_whatever_letters_the_terminal_has(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "genesel", "init", tmp_path / "données"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "donn\\xe9es" in done.stdout


def test_runs_help_opens_with_what_a_newcomer_needs(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    first, rest = capsys.readouterr().out.split("What else the sheet says")
    needed = {"samples", "label", "time", "event", "time-unit", "value", "out", "help"}
    assert set(re.findall(r"--([a-z-]+)", first)) == needed
    assert "--permutations" in rest


def test_a_misspelt_column_is_one_plain_message(tmp_path, capsys):
    assert main(["run", "breast-duke", "--covariates", "agee", "--out", str(tmp_path)]) == 1
    assert "genesel: error: There is no column 'agee'" in capsys.readouterr().err
