import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from genesel import GeneselError, NetworkSelector, ReliefF
from genesel.selection.network import ColumnNetwork

# Columns 1 and 2 are probes of one gene; columns from 6 on are not in the network.
NETWORK = ColumnNetwork(
    nodes=np.array([0, 1, 1, 2, 3, 4] + [-1] * 34),
    edges=np.array([[0, 2, 1], [1, 0, 4]]),
    evidence=np.array([2, 1, 9]),
    n_nodes=5,
)


@pytest.fixture
def planted():
    X, y = np.random.default_rng(0).standard_normal((40, 40)), np.arange(40) % 2
    X[:, [0, 30]] += 4 * y[:, None]
    return X, y


@pytest.mark.parametrize(("min_evidence", "added"), [(1, {1, 2, 3}), (2, {1, 2}), (3, set())])
def test_first_neighbours_with_enough_evidence_are_added(planted, min_evidence, added):
    selector = NetworkSelector(NETWORK, 2, min_evidence=min_evidence).fit(*planted)
    assert selector.seeds_.tolist() == ReliefF(2).fit(*planted).order_.tolist()
    assert set(selector.order_[:2]) == {0, 30} and set(selector.order_[2:]) == added


def test_control_adds_as_many_random_genes():
    pools = [tuple(NETWORK.widen([0], 1, True, seed)) for seed in (0, 0, 1)]
    assert pools[0] == pools[1] != pools[2]
    assert all(pool[0] == 0 and len(set(pool)) == 4 for pool in pools)


def test_include_and_exclude(planted):
    selector = NetworkSelector(NETWORK, 3, include=[5], exclude=[2]).fit(*planted)
    assert selector.order_[0] == 5 and set(selector.order_) == {5, 0, 30, 1}


@pytest.mark.parametrize("control", [False, True])
def test_column_order_does_not_matter(planted, control):
    X, y = planted
    order = np.random.default_rng(1).permutation(40)
    shuffled = NetworkSelector(NETWORK.take(order), 2, control=control).fit(X[:, order], y)
    straight = NetworkSelector(NETWORK, 2, control=control).fit(X, y)
    assert order[shuffled.order_].tolist() == straight.order_.tolist()


def test_a_network_over_other_columns_is_refused(planted):
    with pytest.raises(GeneselError, match="laid over 40 genes, but X has 10"):
        NetworkSelector(NETWORK).fit(planted[0][:, :10], planted[1])


class AnyWidth(NetworkSelector):
    """scikit-learn's checks bring matrices of many widths."""

    def _network_over(self, n_columns):
        return NETWORK.take(np.arange(n_columns))


def test_estimator_checks():
    check_estimator(AnyWidth(None, 1), on_skip=None)
