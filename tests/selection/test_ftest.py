import numpy as np
import pytest
from sklearn.feature_selection import f_classif

from genesel.selection.ftest import f_scores


@pytest.mark.parametrize("sizes", [(5, 9), (1, 4, 30), (300, 0, 200)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_equals_scikit_learn_whatever_the_offset(sizes, order):
    codes = np.random.default_rng(1).permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = np.random.default_rng(0).normal(size=(len(codes), 300)) + 0.2 * codes[:, None]
    X = np.array(X, order=order)
    expected = f_classif(X, codes)[0]
    np.testing.assert_allclose(f_scores(X, codes), expected, atol=1e-10)
    np.testing.assert_allclose(f_scores(X + 1e8, codes), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_constant_genes_score_zero_and_perfect_ones_most():
    codes = np.array([0, 0, 0, 1, 1, 1, 1])
    X = np.column_stack([np.full(7, 0.1), 0.1 + 0.2 * codes, codes + np.arange(7) / 1e3])
    constant, perfect, nearly = f_scores(X, codes)
    assert constant == 0
    assert 1e5 < nearly < perfect < np.inf


@pytest.mark.filterwarnings("error")
def test_one_sample_a_class_gives_finite_scores():
    assert np.isfinite(f_scores(np.eye(3), np.arange(3))).all()
