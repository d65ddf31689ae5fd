from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import genesel
from benchmarks.counts import counts
from genesel import Dataset, GeneselError, Preprocessor, combine
from genesel.cohorts import open_study
from genesel.genes import tables

GENES = tables.genes().query("type == 'protein-coding' and ensembl != ''").iloc[1000:1100]
LEVELS = np.random.default_rng(0).uniform(6, 12, len(GENES))


def cohort(seed, ids="symbol", n=30, share=0.5, effect=2, **fields):
    rng, y = np.random.default_rng(seed), np.arange(n) < share * n
    logs = LEVELS + rng.normal(0, 1, len(GENES)) + rng.normal(0, 0.5, (n, len(GENES)))
    logs[:, :4] += effect * y[:, None]
    X = pd.DataFrame(logs, [f"S{i}" for i in range(n)], GENES[ids].str[:15])
    return Dataset(X, **{"y": np.where(y, "case", "control"), "scale": "log"} | fields)


def with_values(data, convert, scale=None):
    return replace(data, X=convert(data.X), scale=scale)


@pytest.fixture(scope="module")
def platforms():
    return {
        "array": cohort(1),
        "seq": with_values(cohort(2, "ensembl"), lambda X: np.exp2(X.iloc[:, :90]).round()),
        "card": with_values(cohort(3, "entrez"), lambda X: 38 - X.iloc[:, ::-1], "ct"),
        "spotted": with_values(cohort(4), lambda X: X - X.mean(), "ratio"),
    }


def test_every_scale_and_id_shows_the_same_change(platforms):
    pooled = combine(platforms)
    assert list(pooled.X.columns) == list(GENES["symbol"][:90])
    assert list(pooled.cohort_scales.values()) == ["log", "counts", "ct", "ratio"]
    assert pooled.X.index[[0, 30]].tolist() == ["array:S0", "seq:S0"]
    means = pooled.X.groupby([pooled.y, pooled.cohorts]).mean()
    change = (means.loc["case"] - means.loc["control"]).to_numpy()
    assert (change[:, :4] > 1.2).all() and (np.abs(change[:, 4:]) < 0.8).all()


def test_a_sample_depends_on_no_other_and_on_no_label(platforms):
    fewer = {name: data.take(np.arange(0, 30, 2)).shuffled() for name, data in platforms.items()}
    part = combine(fewer).X
    pd.testing.assert_frame_equal(part, combine(platforms).X.loc[part.index])


def test_a_cohort_cannot_pass_for_a_class():
    cohorts = [
        cohort(seed, n=60, share=share, effect=0) for seed, share in enumerate([0.2, 0.8, 0.3])
    ]
    result = genesel.evaluate(combine(cohorts), ["panel"], n_jobs=1)
    assert result.summary.loc["panel", "balanced_accuracy"] < 0.6


def test_a_blank_is_filled_from_its_own_cohort(platforms):
    spotted, array = (platforms[name].X.copy() for name in ("spotted", "array"))
    spotted.iloc[0, 10] = array.iloc[0, 10] = spotted.iloc[:, 11] = np.nan
    X = combine([Dataset(array, scale="log"), Dataset(spotted, scale="ratio")]).X
    assert abs(X.iloc[30, 10]) < 0.3 and abs(X.iloc[0, 10] - X.iloc[1:30, 10].mean()) < 0.3
    assert GENES["symbol"].iloc[11] not in X


def test_depth_is_judged_within_cohorts():
    (X, y), other = counts(depth=6), np.random.default_rng(0).normal(size=(60, 1500))
    ids = [f"gene{i}" for i in range(1500)]
    pooled = combine([Dataset(pd.DataFrame(values, columns=ids), y) for values in (X, other)])
    kept = Preprocessor("log").fit(pooled.X, pooled.y, pooled.cohorts).support_
    reads = X[y == 0].mean(axis=0)
    assert kept[reads > 300].all() and not kept[reads < 3].any()


def test_probes_of_two_chips_meet_at_their_genes():
    golub, armstrong = genesel.load("golub-bundled"), genesel.load("armstrong-bundled")
    pooled = combine([golub, armstrong])
    assert pooled.X.shape[1] > 400 and not pooled.X.columns.str.contains("_at").any()
    assert "M27891_at" in combine([golub.take(range(40)), golub.take(range(40, 72))]).X


def test_log10_is_brought_to_log2():
    duke = genesel.load("breast-duke")
    tenth = with_values(duke.take(range(50, 100)), lambda X: X * np.log10(2))
    np.testing.assert_allclose(combine([duke.take(range(50)), tenth]).X, duke.X[:100])


def test_patients_batches_classes_and_covariates_are_reconciled():
    facts = pd.DataFrame({"age": np.arange(30.0), "sex": ["F", "M"] * 15}, cohort(1).X.index)
    first = cohort(1, groups=np.arange(30) // 2, covariates=facts.assign(grade=2.0))
    second = cohort(2, groups=np.arange(30) // 3, batches=[1, 2] * 15, y=["Case", "CONTROL"] * 15)
    second = replace(second, covariates=facts.assign(sex=["f", "m"] * 15).rename(columns=str.title))
    pooled = combine({"a": first, "b": second})
    assert pooled.groups.nunique() == 25 and pooled.blocks.max() == 2
    assert set(pooled.y) == {"case", "control"} and set(pooled.covariates["sex"]) == {"F", "M"}
    assert (
        list(pooled.covariates) == ["age", "sex"] and "'grade' was left out" in pooled.cautions[0]
    )


def timed(seed, unit):
    return cohort(seed, y=None, time=np.arange(30) * unit, event=[0, 1] * 15)


def test_survival():
    pooled = combine([timed(1, 1), timed(2, 3)])
    assert pooled.outcome.kind == "survival" and pooled.time.iloc[-1] == 87


def sex(seed, *values):
    return cohort(seed, covariates=pd.DataFrame({"sex": values * 15}, cohort(1).X.index))


@pytest.mark.parametrize(
    ("cohorts", "message"),
    [
        (lambda: [cohort(1)], "two or more"),
        (lambda: [cohort(1), cohort(1)], "same values"),
        (lambda: [cohort(1), cohort(2).X], "not a Dataset"),
        (lambda: [cohort(1), cohort(2, y=["case", "healthy"] * 15)], "classes differently"),
        (lambda: [cohort(1, y=["ill"] * 30), cohort(2, y=["well"] * 30)], "No cohort has two"),
        (lambda: [cohort(1), timed(2, 1)], "same kind of outcome"),
        (lambda: [timed(1, 1), timed(2, 30)], "same unit"),
        (lambda: [sex(1, "F", "M"), sex(2, "female", "male")], "'sex' differently"),
        (lambda: [sex(1, "F", "M"), sex(2, 0.0, 1.0)], "'sex' differently"),
        (
            lambda: [cohort(1), with_values(cohort(2), lambda X: X.add_prefix("x_"), "log")],
            "share no gene",
        ),
        (lambda: [cohort(1), with_values(cohort(2), lambda X: 38 - X)], "cohort 2.*may be Ct"),
    ],
)
def test_what_cannot_be_combined_is_named(cohorts, message):
    with pytest.raises(GeneselError, match=message):
        combine(cohorts())


def test_open_study_gives_each_file_its_own_options(platforms, tmp_path):
    names = ["array", "card"]
    for name in names:
        platforms[name].X.T.to_csv(tmp_path / f"{name}.tsv", sep="\t")
        platforms[name].y.rename(name).to_csv(tmp_path / f"{name}.csv")
    files, sheets = ([tmp_path / f"{name}.{end}" for name in names] for end in ("tsv", "csv"))
    listed = open_study(files, samples=sheets, label=names, scale=["log", "ct"], group="")
    card = {"dataset": files[1], "samples": sheets[1], "label": "card", "scale": "ct"}
    mapped = open_study(
        {"array": files[0], "card": card}, samples=sheets[0], label="array", scale="log"
    )
    assert listed.fingerprint == mapped.fingerprint and len(listed.sources) == 4
    np.testing.assert_allclose(listed.X, combine({name: platforms[name] for name in names}).X)
    assert open_study(files[:1], samples=sheets[:1], label="array").cohorts is None
    with pytest.raises(GeneselError, match="3 values for 2 datasets"):
        open_study(files, samples=[*sheets, sheets[0]])
    with pytest.raises(GeneselError, match="Did you mean 'label'"):
        open_study({"array": files[0], "card": card | {"lable": "x"}})


def test_cohorts_are_brought_to_the_first_unit_of_time():
    months = replace(timed(1, 1), time_unit="months", event_name="death")
    pooled = combine([months, replace(timed(2, 365.25), time_unit="days", event_name="death")])
    assert (pooled.time_unit, pooled.time.iloc[-1]) == ("months", 29 * 12)
    assert pooled.outcome.describe() == "30 deaths among 60 patients"


def test_a_covariate_that_one_cohorts_sheet_lacks_is_left_out():
    facts = pd.DataFrame({"age": np.arange(30), "grade": 2, "size": 1}, cohort(1).X.index)
    sheets = [facts, facts[["age"]].assign(size=np.nan)]
    cohorts = [cohort(seed, sample_info=sheet) for seed, sheet in enumerate(sheets)]
    pooled = open_study(cohorts, covariates="age,grade,size")
    assert list(pooled.covariates) == ["age"]
    assert (
        "'grade' was left out" in pooled.cautions[0] and "'size' was left out" in pooled.cautions[1]
    )
    with pytest.raises(GeneselError, match="no column 'grde'"):
        open_study(cohorts, covariates=["age", "grde"])


def test_categories_that_look_like_numbers_stay_categories():
    grade = pd.DataFrame({"grade": pd.Categorical([1, 2, 3] * 10)}, cohort(1).X.index)
    pooled = combine([cohort(seed, covariates=grade) for seed in (1, 2)])
    assert set(pooled.covariates["grade"]) == {"1", "2", "3"}
