"""The notebook that works out our own panel in plain NumPy."""

import pytest

import genesel

from .cells import cells_run


@pytest.mark.parametrize(
    ("dataset", "n_genes"), [("golub-bundled", None), ("khan-bundled", 6), ("breast-unc", 5)]
)
def test_the_cells_give_the_estimators_genes_and_weights(dataset, n_genes):
    run = cells_run("stages", dataset=dataset, n_genes=n_genes, repeats=1)
    X, design = run["X"], run["design"]
    fitted = genesel.PanelClassifier(n_genes, zero_sum=True)
    fitted.fit(X, run["data"].y.to_numpy(), design.patients, ratios=[run["are_ratios"]] * len(X))
    assert list(run["pool"].columns[run["chosen"]]) == list(fitted.order_)
    assert run["weights"] == pytest.approx(fitted.model_.weights)
    assert run["intercepts"] == pytest.approx(fitted.model_.intercepts)
    assert "are the same as those of Panel.fit" in run["answer"]


def test_a_changed_cell_is_said_to_differ():
    run = cells_run("stages", ("delta = pool.shift", "delta = 0.0"), n_genes=4, repeats=1)
    assert "differ from those of Panel.fit" in run["answer"]
