"""The package's imports run one way, and heavy libraries stay where they belong."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

import pytest

from genesel.storage import PACKAGE

LAYERS = [
    *("__version__", "errors", "storage", "outcomes", "dataset", "plots", "io", "catalogue"),
    *("preprocessing", "_kernels", "scoring", "selection", "genes", "cohorts", "engine", "panel"),
    *("methods", "evaluation"),
    *("papers", "report", "cli", "__main__"),
]
HOMES = {
    "numba": {"_kernels"},
    "joblib": {"engine"},
    **dict.fromkeys(["matplotlib", "seaborn"], frozenset({"plots", "report"})),
    **dict.fromkeys(["IPython", "papermill"], frozenset({"report"})),
}


def imports():
    """Each (layer, file, imported name as its dotted parts) in the package."""
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE).with_suffix("").parts
        package = ".".join(["genesel", *parts[:-1]])
        body = ast.parse(path.read_text(encoding="utf-8")).body
        run = [each for each in body if not ast.unparse(each).startswith("if TYPE_CHECKING")]
        for node in ast.walk(ast.Module(run, [])):
            if isinstance(node, ast.Import):
                yield from ((parts[0], path, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package).split(".")
                yield from ((parts[0], path, [*module, alias.name]) for alias in node.names)


def test_imports_point_one_way():
    own = [(layer, path, name[1]) for layer, path, name in imports() if name[0] == "genesel"]
    assert len(own) > 100
    assert [row for row in own if LAYERS.index(row[2]) > LAYERS.index(row[0])] == []


@pytest.mark.parametrize("library", HOMES)
def test_libraries_stay_in_their_layer(library):
    users = {layer for layer, _, name in imports() if name[0] == library}
    assert users and users <= HOMES[library]


def test_the_library_loads_neither_jupyter_nor_matplotlib():
    script = (
        "import sys, genesel; [getattr(genesel, name) for name in genesel.__all__];"
        "print([name for name in ('IPython', 'matplotlib', 'papermill') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
