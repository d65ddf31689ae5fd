import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import genesel
from benchmarks.counts import counts
from genesel import Dataset, GeneselError, Panel, PanelClassifier, Preprocessor
from genesel.genes import resolve
from tests.simulated import planted


def cohorts(name):
    data = genesel.load(name)
    first = (data.sample_info["split"] == "train").to_numpy()
    return data.take(first), data.take(~first)


@pytest.fixture(scope="module")
def golub():
    return cohorts("golub-bundled")


@pytest.fixture(scope="module")
def panel(golub):
    return Panel.fit(golub[0], n_genes=4)


@pytest.fixture(scope="module")
def assay(golub):
    return Panel.fit(golub[0], n_genes=4, reference_genes=5)


@pytest.fixture
def new(golub):
    return golub[1].X.copy()


def measured(assay):
    return [gene.id for gene in assay.markers + assay.references]


def test_it_is_the_procedure_that_evaluate_scores(golub, panel):
    train, test = golub
    options = {"include": ["ZYX"], "exclude": panel.genes[:1], "reference_genes": 4}
    result = genesel.evaluate(train, ["panel"], 2, 1, random_state=3, n_jobs=1, **options)
    chosen = train.X.columns[result.final["panel"].genes].tolist()
    assert Panel.fit(train, random_state=3, **options).genes == chosen

    steps = Preprocessor().fit(train.X, train.y)
    model = PanelClassifier(4).fit(steps.transform(train.X), train.y)
    expected = model.predict_proba(steps.transform(test.X))
    np.testing.assert_allclose(panel.predict(test)[["p_ALL", "p_AML"]], expected)


def deeper_class():
    X, y = counts(depth=4)
    return Dataset(X, y)


@pytest.mark.parametrize("make", [lambda: genesel.load("shipp-bundled"), planted, deeper_class])
def test_a_reloaded_panel_gives_the_same_calls_singly_or_together(make, tmp_path):
    data = make()
    before = Panel.fit(data, n_genes=9)
    before.save(tmp_path / "panel.json")
    after = Panel.load(tmp_path / "panel.json")
    expected = before.predict(data)
    singly = pd.concat([after.predict(data.take([row])) for row in range(12)], ignore_index=True)
    pd.testing.assert_frame_equal(singly, expected[:12], check_exact=True)
    pd.testing.assert_frame_equal(after.predict(data.X.iloc[:, ::-1]), expected, check_exact=True)


def test_a_version_1_file_still_gives_its_calls(new):
    calls = Panel.load(Path(__file__).with_name("panel_v1.json")).predict(new)
    expected = pd.read_csv(Path(__file__).with_name("panel_v1_calls.csv"))
    pd.testing.assert_frame_equal(calls, expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "", "cut short"),
        (lambda text: "[1]", "not a genesel panel"),
        (lambda text: text.replace('"ALL"', '"CLL"'), "edited"),
        (lambda text: text.replace('"floor": 10', '"floor": 11'), "edited"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "newer"),
    ],
)
def test_a_damaged_file_is_refused(panel, tmp_path, change, message):
    path = tmp_path / "panel.json"
    panel.save(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(GeneselError, match=message):
        Panel.load(path)


def test_a_reformatted_file_loads_and_names_no_sample(panel, golub, tmp_path):
    path = tmp_path / "panel.json"
    with pytest.raises(GeneselError, match="Cannot read"):
        Panel.load(path)
    panel.save(path)
    assert not any(f'"{sample}"' in path.read_text() for sample in golub[0].X.index)
    path.write_text(json.dumps(json.loads(path.read_text()), sort_keys=True), encoding="utf-8-sig")
    assert Panel.load(path).genes == panel.genes


def test_reference_genes_are_all_that_an_assay_needs(assay, panel, new):
    few = new[measured(assay)]
    for table in (few, few.T, 12 * few):
        pd.testing.assert_frame_equal(assay.predict(table), assay.predict(new))
    assert "needs only" in assay.needs()
    with pytest.raises(GeneselError, match="needs the whole profile"):
        panel.predict(new[panel.genes])
    with pytest.raises(GeneselError, match="missing"):
        assay.predict(few.iloc[:, :-1])


@pytest.mark.parametrize("kind", ["symbol", "entrez"])
def test_genes_are_found_under_another_type_of_id(panel, new, kind):
    names = resolve(new.columns).set_index("id")[kind].dropna()
    names = pd.concat([names[panel.genes], names]).drop_duplicates()
    renamed = new[names.index].set_axis(names.to_numpy(), axis=1)
    np.testing.assert_allclose(
        panel.predict(renamed)["p_ALL"], panel.predict(new)["p_ALL"], atol=0.05
    )
    twice = pd.concat([renamed, renamed.iloc[:, :1]], axis=1)
    with pytest.raises(GeneselError, match="could be any of"):
        panel.predict(twice)


def test_another_probe_does_not_stand_in_for_a_missing_one(golub, new):
    identities = resolve(golub[0]).dropna(subset="entrez")
    probe = identities[identities["entrez"].duplicated()]["id"].iloc[0]
    with pytest.raises(GeneselError, match=f"missing from data: '{probe}.*--exclude"):
        Panel.fit(golub[0], n_genes=2, include=[probe]).predict(new.drop(columns=probe))


def test_a_dim_scan_is_called_from_fewer_landmarks(golub, panel, new):
    for start in range(3):
        dropped = {gene.id for gene in panel.landmarks[start::8]} - set(panel.genes)
        calls = panel.predict(new.drop(columns=list(dropped)))
        assert (calls["predicted"] == golub[1].y.to_numpy()).mean() > 0.85


def test_a_few_blanks_are_borne_and_many_refused(panel, new):
    whole = panel.predict(new)
    new.loc[new.index[0], panel.genes[3]] = np.nan
    calls = panel.predict(new)
    assert 0 < abs(calls["p_ALL"][0] - whole["p_ALL"][0]) < 0.2
    with pytest.raises(GeneselError, match="has no values for"):
        panel.predict(new.assign(**{panel.genes[0]: np.nan}))
    new.loc[new.index[0], panel.genes[1:]] = np.nan
    with pytest.raises(GeneselError, match=f"no value in '{new.index[0]}'"):
        panel.predict(new)


@pytest.mark.parametrize(
    "change", [np.log2, np.log10, lambda X: (X - X.mean()) / (X.std() + 1), lambda X: 0 * X]
)
def test_values_on_another_scale_are_refused(panel, assay, new, change):
    for model, values in ((panel, change(new)[:1]), (assay, change(new)[measured(assay)])):
        with pytest.raises(GeneselError, match=r"different scale.*trained on linear"):
            model.predict(values)


@pytest.mark.parametrize("change", [np.exp, lambda X: X + 8, lambda X: X / np.log(10)])
def test_a_panel_for_log_ratios_refuses_other_scales(change):
    train, test = cohorts("khan-bundled")
    model = Panel.fit(train)
    assert (model.predict(test.X[model.genes])["predicted"] == test.y.to_numpy()).mean() > 0.7
    with pytest.raises(GeneselError, match="different scale"):
        model.predict(change(test.X))
    with pytest.raises(GeneselError, match="holds read counts"):
        model.predict(replace(test, scale="counts"))


def test_a_panel_for_counts_refuses_tpm():
    X, y = counts()
    per_length = X / np.random.default_rng(0).lognormal(0, 0.8, X.shape[1])
    with pytest.raises(GeneselError, match="do not keep the levels"):
        Panel.fit(Dataset(X, y)).predict(pd.DataFrame(per_length))


@pytest.mark.parametrize("name", ["golub", "singh"])
def test_the_two_demonstrations(downloads, name):
    train, test = cohorts(name) if name == "golub" else map(genesel.load, (name, "singh-test"))
    model = Panel.fit(train)
    right = test.y == model.predict(test)["predicted"].to_numpy()
    assert len(model.genes) <= 10
    assert right.groupby(test.y).mean().mean() >= 0.9


def test_a_few_refused_samples_can_be_skipped(panel, new):
    whole = panel.predict(new)
    new.iloc[1] = np.log2(new.iloc[1])
    new.iloc[4] = np.nan
    with pytest.raises(GeneselError, match="other 32 samples, add --skip-refused"):
        panel.predict(new)
    calls = panel.predict(new, skip_refused=True)
    assert calls["sample"].tolist() == new.index.tolist()
    assert calls.loc[[1, 4], ["predicted", "p_ALL", "p_AML"]].isna().all(axis=None)
    assert "logged" in calls["refused"][1] and "no value" in calls["refused"][4]
    rest = calls[calls["refused"] == ""].drop(columns="refused")
    pd.testing.assert_frame_equal(rest, whole.drop([1, 4]), check_dtype=False)


def test_a_file_that_is_mostly_refused_cannot_be_skipped_through(panel, new):
    new.iloc[2:] = np.log2(new.iloc[2:])
    with pytest.raises(GeneselError, match="too many to skip"):
        panel.predict(new, skip_refused=True)


def test_skipping_keeps_numeric_classes_whole():
    data = planted()
    model = Panel.fit(replace(data, y=(data.y == "B").astype(int)), n_genes=3)
    X = data.X.copy()
    X.iloc[0] = np.nan
    assert set(map(str, model.predict(X, skip_refused=True)["predicted"][1:])) == {"0", "1"}
