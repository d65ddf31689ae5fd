import numpy as np
import pytest
from sklearn.feature_selection import RFE
from sklearn.linear_model import ElasticNet, RidgeClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from genesel.selection import baselines
from genesel.selection.baselines import elastic_net_order, svm_rfe_order
from tests.simulated import planted


def arrays(**options):
    data = planted(**options)
    return scale(data.X), np.unique(data.y, return_inverse=True)[1]


@pytest.mark.parametrize("classes", [2, 4])
def test_svm_rfe_equals_scikit_learn_where_it_drops_one_at_a_time(classes):
    Z, codes = arrays(n=43, genes=19, classes=classes, effect=1)
    reference = RFE(SVC(kernel="linear", class_weight="balanced"), n_features_to_select=1)
    assert list(svm_rfe_order(Z, codes)) == list(reference.fit(Z, codes).ranking_.argsort())


def test_svm_rfe_leads_with_the_same_genes_in_single_precision(monkeypatch):
    Z, codes = arrays(n=200, genes=500)
    exact = svm_rfe_order(Z, codes)
    monkeypatch.setattr(baselines, "_LARGE", 0)
    single = baselines.compact_z_scores(3 * Z + 1)[0]
    assert single.dtype == np.float32 and np.allclose(single, Z, atol=1e-6)
    assert list(elastic_net_order(single, codes, 20)) == list(elastic_net_order(Z, codes, 20))
    assert set(svm_rfe_order(single, codes)[:10]) == set(exact[:10])


@pytest.mark.parametrize("classes", [2, 3])
def test_one_gram_matrix_serves_the_ridge_and_svm_rfe(classes):
    Z, codes = arrays(n=43, genes=300, classes=classes)
    y, gram, new = np.array(list("cab"))[codes], Z @ Z.T, Z[::-1] + 0.5
    plain = RidgeClassifier(300, class_weight="balanced").fit(Z, y)
    fast = baselines.wide_ridge(Z, y, gram, 300)
    assert np.allclose(fast.decision_function(new), plain.decision_function(new), atol=1e-10)
    assert list(fast.predict(new)) == list(plain.predict(new))
    assert list(svm_rfe_order(Z, codes, gram)) == list(svm_rfe_order(Z, codes))


def test_svm_rfe_ranks_every_gene():
    order = svm_rfe_order(*arrays(genes=500))
    assert sorted(order) == list(range(500))
    assert set(order[:2]) <= {0, 1, 2, 3}


def test_elastic_net_starts_with_the_genes_that_a_strong_penalty_keeps():
    Z, codes = arrays(genes=1500, effect=1.5)
    kept = np.flatnonzero(ElasticNet(alpha=0.8, l1_ratio=0.5).fit(Z, scale(codes)).coef_)
    assert len(kept) > 2
    assert set(elastic_net_order(Z, codes, len(kept))) == set(kept)


def test_elastic_net_serves_every_class():
    assert set(elastic_net_order(*arrays(n=60, classes=3, effect=4), 6)) == set(range(6))
