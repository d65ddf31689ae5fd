import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit

from genesel.errors import GeneselError
from genesel.scoring import fold_codes

Y = np.repeat([0, 1, 2], [20, 12, 4])
PATIENTS = np.arange(36) // 2


def test_the_default_leaves_out_one_sample_or_one_patient():
    assert np.array_equal(fold_codes(None, Y), np.arange(36))
    assert np.array_equal(fold_codes(None, Y, [f"p{i}" for i in PATIENTS]), PATIENTS)


@pytest.mark.parametrize("n_folds", [2, 4, 5])
def test_a_number_of_folds_is_stratified(n_folds):
    folds = fold_codes(n_folds, Y)
    counts = np.array([np.bincount(folds[code == Y], minlength=n_folds) for code in range(3)])
    assert np.ptp(counts, axis=1).max() <= 1
    assert np.ptp(counts.sum(axis=0)) <= 1


def test_the_seed_alone_sets_the_folds():
    assert np.array_equal(fold_codes(4, Y, seed=1), fold_codes(4, Y, seed=1))
    assert not np.array_equal(fold_codes(4, Y, seed=1), fold_codes(4, Y, seed=2))


@pytest.mark.parametrize("folds", [3, 100, GroupKFold(3)])
def test_patients_stay_together(folds):
    codes = fold_codes(folds, Y, PATIENTS)
    assert np.array_equal(codes[::2], codes[1::2])
    assert np.bincount(codes).min() > 0


def test_splitters_pairs_and_index_lists_agree():
    splitter = KFold(3, shuffle=True, random_state=0)
    pairs, codes = list(splitter.split(Y)), fold_codes(splitter, Y)
    assert all((codes[test] == fold).all() for fold, (_, test) in enumerate(pairs))
    assert np.array_equal(fold_codes(pairs, Y), codes)
    assert np.array_equal(fold_codes([test for _, test in pairs], Y), codes)
    assert np.array_equal(fold_codes(splitter.split(Y), Y), codes)
    assert np.array_equal(fold_codes(np.array([test for _, test in pairs]), Y), codes)
    assert np.array_equal(fold_codes([[], *(set(test) for _, test in pairs)], Y), codes)
    assert np.array_equal(fold_codes([codes == fold for fold in range(3)], Y), codes)
    assert np.array_equal(fold_codes(2 - codes, Y), 2 - codes)


def test_given_folds_may_not_split_a_patient():
    with pytest.raises(GeneselError, match="one patient in different folds"):
        fold_codes(np.arange(36) % 3, Y, PATIENTS)


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        (1, "at least 2"),
        (np.zeros(36), "at least two folds"),
        (np.arange(35), "each of the 36 samples"),
        (np.where(Y, Y, np.nan), "each of the 36 samples"),
        (ShuffleSplit(3, random_state=0), "exactly once"),
        ([(train[:5], test) for train, test in KFold(3).split(Y)], "train on all"),
        (GroupKFold(3), "cannot make folds.*groups"),
        ("loo", "None .leave one out"),
    ],
)
def test_bad_folds_are_named(folds, message):
    with pytest.raises(GeneselError, match=message):
        fold_codes(folds, Y)
