import pytest

from genesel.report.run import run_notebook
from tests.report.notebooks import HOSTILE, write_notebook


@pytest.fixture(scope="session")
def hostile_run(tmp_path_factory):
    """A finished run whose gene, class and sample names are markup. Do not change it."""
    home = tmp_path_factory.mktemp("private_place")
    (home / "counts.tsv").touch()
    notebook = write_notebook(home / "hostile.ipynb", *HOSTILE)
    return run_notebook(notebook, {"dataset": home / "counts.tsv"}, home / "run #1 {x}").parent
