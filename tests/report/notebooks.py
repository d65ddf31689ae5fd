"""Small notebooks for testing the machinery."""

import base64
import re

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

PARAMETERS = """\
dataset = ""  # text
classes = []  # a list
seed = 0  # a number
n_genes = None  # a number or nothing
checkpoints = ""  # given by run_notebook
out = ""  # given by run_notebook"""

SCRIPT = "<script>document.title='run'</script>"
GENE = f"{SCRIPT}**bold** $x^2$"
CLASS = '<img src="http://127.0.0.1:9/a" onerror="alert(1)">$\\frac{$'
SAMPLE = "</td><b>patient_7</b> [a](b)"

# Uses every kind of output, on hostile names.
HOSTILE = [
    f"""\
import sys
import pandas as pd
from genesel import Dataset
from genesel.plots.style import axes, plain
from genesel.report import Page

page = Page(out)
gene, label, sample = {GENE!r}, {CLASS!r}, {SAMPLE!r}
X = pd.DataFrame([[1.5, 2], [7654.25, 4]], [sample, "patient_8"], [gene, "G" * 200])
data = Dataset(X, [label, "b"], name=gene)
print("halfway", out, file=sys.stderr)""",
    'page.answer("The gene is **{gene}**, in {label}.", gene=gene, label=label)',
    "## Findings\n\nSee [the genes](tables/genes.csv) and [the calls](predictions.csv).",
    """\
genes = pd.DataFrame({"gene": X.columns, **{f"wide column {n}": n / 7 for n in range(12)}})
page.table(genes, gene, "genes")
page.table(X, "Values", "values", per_sample=True)
page.caution("{sample} is odd.", sample=sample, per_sample=True)
for name, text in (("classes", label), ("samples", sample)):
    ax = axes()
    ax.set_title(plain(text))
    page.figure(ax, text, name, per_sample=name == "samples")
print(sample)
X""",
    "## Findings",
    """\
scores = {"method": ["panel", gene], "balanced_accuracy": [0.9, 0.5], "n_genes": [4, 10]}
scores |= {"balanced_accuracy_low": [0.8, 0.4], "balanced_accuracy_high": [0.95, 0.6]}
page.save(pd.DataFrame(scores), "summary.csv", per_sample=False)
page.save(X, "predictions.csv", index=True)
page.finish("hostile", globals(), data, gene, [label])""",
]


def write_notebook(path, *sources):
    """A notebook with the usual parameters. A source that starts with `## ` is Markdown."""
    cells = [
        new_markdown_cell("# A title"),
        new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]}),
        *((new_markdown_cell if s.startswith("## ") else new_code_cell)(s) for s in sources),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    return path


def contents(folder):
    """Every file under a folder, by name."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def all_text(site):
    """Everything in a site, with the pictures inside its pages decoded."""
    text = b"\n".join(contents(site).values())
    return text + b"".join(map(base64.b64decode, re.findall(rb"svg\+xml;base64,([\w+/=]+)", text)))
