import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from genesel.scoring.logistic import Logistic


@pytest.mark.parametrize(
    ("sizes", "genes", "effect"),
    [
        ((20, 20), 1, 1),
        ((40, 2), 10, 8),
        ((9, 1, 14, 5), 3, 2),
        ((3, 3, 3), 20, 30),
        ((8,) * 30, 30, 0.3),
        ((2, 9) * 6, 25, 20),
        ((60, 3), 150, 1),
    ],
)
def test_equals_scikit_learn(sizes, genes, effect):
    rng = np.random.default_rng(0)
    y = np.repeat(2 * np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(y), genes)) + effect * rng.normal(size=(y.max() + 1, genes))[y]
    X, new = (X - X.mean(axis=0)) / X.std(axis=0), rng.normal(size=(10, genes))
    reference = LogisticRegression(class_weight="balanced", solver="newton-cg", tol=1e-10)
    np.testing.assert_allclose(
        Logistic().fit(X, y).predict_proba(new), reference.fit(X, y).predict_proba(new), atol=1e-5
    )


def test_constant_genes_leave_the_classes_level():
    X = np.zeros((9, 2))
    np.testing.assert_allclose(Logistic().fit(X, np.arange(9) < 2).predict_proba(X), 0.5)
