import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from genesel import GeneselError
from genesel.cohorts.covariates import Encoder


def patients(n=200, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"age": rng.normal(60, 10, n), "stage": rng.choice(["1", "2", "3a"], n, p=[0.2, 0.5, 0.3])}
    )
    return table.mask(rng.random(table.shape) < 0.05)


def test_columns_agree_with_a_plain_encoding():
    table = patients(50)
    plain = pd.get_dummies(table["stage"], dtype=float)[["2", "1"]].mask(table["stage"].isna())
    plain.insert(0, "age", table["age"])
    encoder = Encoder.fit(table)
    assert encoder.names == ["age", "stage is 2", "stage is 1"]
    means, spreads = np.transpose([(term.mean, term.spread) for term in encoder.terms])
    assert (abs(plain.mean() - means) <= spreads / 2).all() and list(means[1:]) == [0.4, 0.2]
    np.testing.assert_allclose(spreads, plain.std(ddof=0), rtol=0.34)
    expected = ((plain - means) / spreads).fillna(0)
    np.testing.assert_allclose(encoder.transform(table), expected)


def test_a_sample_is_encoded_alike_alone_and_after_storage():
    encoder, new = Encoder.fit(patients()), patients(30, seed=1)
    stored = Encoder.from_json(json.loads(json.dumps(asdict(encoder), allow_nan=False)))
    alone = np.vstack([stored.transform(new.iloc[[row], ::-1]) for row in range(30)])
    np.testing.assert_array_equal(alone, encoder.transform(new))


def test_an_effect_may_bend():
    table = patients().dropna()
    design, curve = Encoder.fit(table).transform(table), (table["age"] - 60) ** 2
    fitted = design @ np.linalg.lstsq(design, curve - curve.mean())[0]
    assert np.corrcoef(fitted, curve)[0, 1] > 0.95


def test_gaps_and_new_levels_are_the_average_patient_and_are_told():
    encoder = Encoder.fit(patients())
    new = pd.DataFrame({"age": [np.nan, np.nan], "stage": ["4", None]})
    assert not encoder.transform(new).any()
    assert "none of '2', '3a', '1', in 2 samples" in encoder.notes(new)[1]
    assert encoder.notes(patients().dropna()) == []


def test_levels_match_however_the_sheet_was_read():
    encoder = Encoder.fit(patients())
    text = pd.DataFrame({"age": ["50", "70"], "stage": ["1", " 2"]})
    np.testing.assert_array_equal(encoder.transform(text), encoder.transform(text.astype(float)))


def test_identifiers_and_constants_are_not_stored():
    table = patients().assign(name=[f"patient {i}" for i in range(200)], site=1.0, blank=np.nan)
    encoder = Encoder.fit(table)
    assert encoder.covariates == ["age", "stage"]
    assert "patient" not in json.dumps(asdict(encoder))


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (None, "needs each sample's age and stage"),
        (pd.DataFrame({"age": [">89"], "stage": ["1"]}), "'age' must be a number .* '>89'"),
        (pd.DataFrame({"age": [np.inf], "stage": ["1"]}), "'age' must be a number"),
    ],
)
def test_unusable_new_samples_are_refused(new, message):
    with pytest.raises(GeneselError, match=message):
        Encoder.fit(patients()).transform(new)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (None, "no covariates"),
        (pd.DataFrame({"sex": ["F"] * 9}), "say nothing"),
        (pd.DataFrame({"town": np.repeat(np.arange(101), 5).astype(str)}), "101 levels"),
    ],
)
def test_unusable_covariates_are_refused(table, message):
    with pytest.raises(GeneselError, match=message):
        Encoder.fit(table)
