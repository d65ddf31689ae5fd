import numpy as np
import pandas as pd
import pytest

from genesel import Dataset
from genesel.dataset import distinct_ids, source_id
from tests.io.checks import refused

X = pd.DataFrame(np.arange(6.0).reshape(3, 2), index=["a", "b", "c"], columns=["g", "g"])


def test_labels_are_joined_by_index():
    data = Dataset(X, pd.Series({"c": "z", "a": "x", "b": "y"}))
    assert list(data.y) == ["x", "y", "z"]
    assert data.take([2, 0]).y.to_dict() == {"c": "z", "a": "x"}
    with refused("at least one sample"):
        data.take([])


def test_repeated_gene_ids_are_kept_apart():
    assert list(Dataset(X).X.columns) == ["g", "g#2"]
    assert distinct_ids(["g", "g", "g#2", "g"]) == ["g", "g#3", "g#2", "g#4"]
    assert source_id("g#3") == "g"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, pd.Series(["x", "y", "z"])), "index of the labels does not match"),
        ((X, ["x", "y"]), "3 samples"),
        ((X, ["x", None, "y"]), "missing for 'b'"),
        ((X, ["x", np.nan, "y"]), "missing for 'b'"),
        ((X.replace(3, -np.inf),), "infinite.*'b'"),
        ((X.astype(object).replace(3, "low"),), "numbers only"),
        ((X.set_axis(["a", "a", "b"]),), "repeat: 'a'"),
        ((X[:0],), "shape"),
    ],
)
def test_faults_are_named(arguments, message):
    with refused(message):
        Dataset(*arguments)


def test_one_class():
    with refused("one class, 'x'"):
        _ = Dataset(X, ["x"] * 3).labels


def test_html_shows_text_as_text():
    assert "&lt;script&gt;" in Dataset(X, ["<script>", "y", "y"])._repr_html_()
