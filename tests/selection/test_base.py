"""The contract of `Selector`, on the filters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from genesel import MRMR, GeneselError, ReliefF

FILTERS = {"relieff": ReliefF(4)} | {name: MRMR(4, name) for name in ("mid", "miq", "fcq")}


@pytest.fixture(params=FILTERS)
def selector(request):
    return clone(FILTERS[request.param])


@pytest.fixture
def data():
    """g5 tells the classes apart."""
    rng = np.random.default_rng(0)
    samples = [f"s{i}" for i in range(30)]
    X = pd.DataFrame(rng.normal(size=(30, 40)), samples, [f"g{i}" for i in range(40)])
    y = pd.Series(["tumour"] * 9 + ["normal"] * 21, samples)
    X.loc[y == "tumour", "g5"] += 6
    return X, y


def test_estimator_checks(selector):
    results = check_estimator(selector, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30


def test_finds_the_planted_gene_and_keeps_names(selector, data):
    X, y = data
    kept = selector.set_output(transform="pandas").fit_transform(X, y)
    assert selector.order_[0] == 5
    assert len(set(selector.order_)) == 4
    pd.testing.assert_frame_equal(kept, X.iloc[:, np.sort(selector.order_)])


def test_labels_are_joined_by_sample_id(selector, data):
    X, y = data
    expected = selector.fit(X, y).order_
    np.testing.assert_array_equal(selector.fit(X, y.iloc[::-1]).order_, expected)


def test_column_order_and_units_do_not_matter(selector, data):
    X, y = data
    expected = X.columns[selector.fit(X, y).order_]
    other = (X * np.geomspace(1e-3, 1e4, 40) + 1e3).iloc[:, ::-1]
    assert list(other.columns[selector.fit(other, y).order_]) == list(expected)


def test_memory_layout_does_not_matter_and_input_is_not_written(selector, data):
    X, y = data
    expected = selector.fit(X, y).order_
    strided = np.repeat(X.to_numpy(), 2, axis=1)[:, ::2]
    for values in (np.array(X, order="C"), np.array(X, order="F"), strided):
        values.flags.writeable = False
        np.testing.assert_array_equal(selector.fit(values, y).order_, expected)


def test_constant_genes_come_last_when_all_are_asked_for(selector, data):
    X, y = data
    X[["g0", "g1"]] = [0.0, 0.1]
    order = selector.set_params(n_features_to_select=99).fit(X, y).order_
    assert sorted(order) == list(range(40))
    assert list(order[-2:]) == [0, 1]


def test_a_class_of_one_sample(selector, data):
    X, y = data
    y.iloc[-1] = "other"
    assert 5 in selector.fit(X, y).order_


@pytest.mark.parametrize("include", [["g9", "g2", "g9"], [9, 2], np.array([9, 2])])
def test_forced_genes_come_first_and_count(selector, data, include):
    order = selector.set_params(include=include).fit(*data).order_
    assert list(order[:2]) == [9, 2]
    assert 5 in order
    assert len(set(order)) == len(order) == 4


def test_forced_genes_may_fill_the_selection(selector, data):
    assert list(selector.set_params(include=[3, 2, 1, 0]).fit(*data).order_) == [3, 2, 1, 0]


def test_banning_a_gene_is_the_same_as_not_measuring_it(selector, data):
    X, y = data
    without = X.drop(columns="g5")
    expected = without.columns[selector.fit(without, y).order_]
    assert list(X.columns[selector.set_params(exclude="g5").fit(X, y).order_]) == list(expected)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"include": ["TP53"]}, "include names genes that X does not have: 'TP53'"),
        ({"exclude": [40]}, "exclude names genes that X does not have: '40'"),
        ({"include": ["g1"], "exclude": [1]}, "both include and exclude: 'g1'"),
        ({"include": range(5)}, "forces 5 genes in, but at most 4"),
        ({"exclude": np.arange(40) == 5}, "not a boolean mask"),
        ({"exclude": range(40)}, "bans every gene"),
        ({"n_features_to_select": 0}, "n_features_to_select must be a whole number"),
        ({"n_features_to_select": 0.1}, "n_features_to_select must be a whole number"),
    ],
)
def test_bad_parameters_are_named(selector, data, parameters, message):
    with pytest.raises(GeneselError, match=message):
        selector.set_params(**parameters).fit(*data)


def test_bad_data_is_named(selector, data):
    X, y = data
    with pytest.raises(GeneselError, match="one class, 'normal'"):
        selector.fit(X.iloc[9:], y.iloc[9:])
    with pytest.raises(GeneselError, match="Only in X: 's0'"):
        selector.fit(X, y.rename({"s0": "S0"}))
    with pytest.raises(GeneselError, match=r"inconsistent numbers of samples: \[30, 29\]"):
        selector.fit(X.to_numpy(), np.arange(29) % 2)
    with pytest.raises(GeneselError, match=r"1 label\(s\) are missing"):
        selector.fit(X, y.mask(y.index == "s3"))
    with pytest.raises(GeneselError, match="continuous"):
        selector.fit(X, X["g0"])
    with pytest.raises(GeneselError, match="could not convert string to float: 'tumour'"):
        selector.fit(X.assign(label=y), y)
    for value, kind in ((np.inf, "infinite"), (np.nan, "missing")):
        X.loc["s2", "g7"] = value
        for table in (X, X.astype("Float64")):
            with pytest.raises(GeneselError, match=f"{kind} values.* sample 's2', gene 'g7'"):
                selector.fit(table, y)


def test_an_unfitted_selector_says_so(selector):
    with pytest.raises(NotFittedError):
        selector.get_support()


def test_a_one_column_table_of_labels_is_joined_by_id(selector, data):
    X, y = data
    assert selector.fit(X, y.sample(frac=1, random_state=0).to_frame()).order_[0] == 5


def test_whole_numbers_held_as_objects_are_classes(selector, data):
    X, y = data
    assert selector.fit(X, (y == "tumour").astype(int).astype(object)).order_[0] == 5


def test_numeric_gene_ids_are_names_and_not_positions(selector, data):
    X, y = data
    X = X.set_axis(range(39, -1, -1), axis=1)
    selector.set_params(n_features_to_select=2, include=[3]).fit(X, y)
    assert selector.order_[0] == 36
    assert list(selector.get_feature_names_out()) == list(
        map(str, X.columns[selector.get_support()])
    )
