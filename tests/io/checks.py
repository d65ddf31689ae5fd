import numpy as np
import pytest

from genesel import GeneselError


def assert_matrix(data, X):
    assert list(data.X.index) == list(X.index)
    assert list(data.X.columns) == list(X.columns)
    np.testing.assert_allclose(data.X, X, rtol=1e-11)


def assert_noted(data, *parts):
    assert any(all(part in note for part in parts) for note in data.notes), data.notes


def refused(pattern):
    return pytest.raises(GeneselError, match=f"(?s){pattern}")
