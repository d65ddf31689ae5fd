"""Runs a shipped notebook's cells in this process, which spares a kernel's start."""

import ast

import matplotlib.pyplot as plt
import nbformat

from genesel.report.notebook import SHIPPED


def cells_run(name, edit=("", ""), **parameters):
    """The notebook's variables after its last cell, with one text in the cells put for another.

    `shown` holds the text of each cell's last value.
    """
    variables = {"shown": []}
    with plt.rc_context():
        for cell in nbformat.read(SHIPPED[name], as_version=4).cells:
            if cell.cell_type == "code":
                code = ast.parse(cell.source.replace(*edit))
                last = code.body.pop().value if isinstance(code.body[-1], ast.Expr) else None
                exec(ast.unparse(code), variables)
                if last:
                    variables["shown"].append(repr(eval(ast.unparse(last), variables)))
            if "parameters" in cell.metadata.get("tags", ()):
                variables |= {"n_jobs": 1} | parameters
    return variables
