import ast

import nbformat
import papermill
import pytest

from genesel.io import read_csv
from genesel.report.notebook import SHIPPED, Notebook
from genesel.report.run import run_notebook


@pytest.mark.parametrize("name", SHIPPED)
def test_notebooks_are_committed_clean(name):
    notebook = nbformat.read(SHIPPED[name], as_version=4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "python3"
    assert notebook.cells[0].cell_type == "markdown"
    assert notebook.cells[0].source.startswith("# ")
    for cell in notebook.cells:
        assert not cell.get("outputs")
        assert cell.get("execution_count") is None


@pytest.mark.parametrize("name", SHIPPED)
def test_papermill_has_help_for_every_parameter(name):
    cells = nbformat.read(SHIPPED[name], as_version=4).cells
    assert sum("parameters" in cell.metadata.get("tags", ()) for cell in cells) == 1
    described = papermill.inspect_notebook(SHIPPED[name])
    assert [key for key, parameter in described.items() if not parameter["help"]] == []
    defaults = {key: ast.literal_eval(parameter["default"]) for key, parameter in described.items()}
    assert defaults == Notebook(name).defaults
    assert defaults["out"] == ""


def test_the_tour_shows_selection_bias(tmp_path):
    run_notebook("tour", {"shuffles": 6}, tmp_path)
    scores = read_csv(tmp_path / "tables/shuffles.csv", index_col="Labels")
    shuffled = scores.drop("True labels").mean()
    assert shuffled["Search score (optimistic)"] > 0.8
    assert 0.38 < shuffled["Held-out balanced accuracy"] < 0.62
    assert scores.loc["True labels", "Held-out balanced accuracy"] > 0.8
