from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_t

import genesel
from genesel import Dataset, GeneselError, Panel
from genesel.genes import resolve
from genesel.panel.envelope import Envelope
from tests.panel.cohorts import LEVELS, accuracy, cohort, p

CONVERSIONS = {
    "ct": lambda X: 36 - X,
    "counts": lambda X: np.rint(4 * 2**X),
    "tpm": lambda X: 2**X / 3,
    "linear": lambda X: 2**X / 5000,
}
MISREADINGS = {
    "ct": CONVERSIONS["ct"],
    "z-scores": lambda X: (X - X.mean()) / X.std(),
    "log10": lambda X: X * np.log10(2),
}


def with_bridge(data, size=3):
    first = data.y.groupby(data.y).cumcount() < size
    return data.take(first), data.take(~first)


@pytest.mark.parametrize("scale", CONVERSIONS)
def test_other_scales_are_converted_and_said_to_be(panel, new, scale):
    calls = panel.predict(Dataset(CONVERSIONS[scale](new.X[panel.genes]), scale=scale))
    assert accuracy(calls, new) > 0.95
    assert set(calls["platform"]) == {"another platform"}
    assert "converted" in " ".join(calls.attrs["notes"])
    assert p(calls).max(axis=1).mean() < p(panel.predict(new)).max(axis=1).mean() - 0.02


@pytest.mark.parametrize("scale", CONVERSIONS)
def test_a_panel_from_any_scale_takes_log2_values(new, scale):
    train = cohort()
    frozen = Panel.fit(replace(train, X=CONVERSIONS[scale](train.X), scale=scale), 8)
    assert accuracy(frozen.predict(Dataset(new.X[frozen.genes], scale="log")), new) > 0.95
    assert frozen.handover().genes.set_index("id")["expression"].get("g0", "B").endswith("B")


def test_another_laboratory_shows_in_the_pattern_alone(panel, new):
    shifted = [panel.predict(cohort(n=4, seed=seed, shift=1.5), True) for seed in range(2, 12)]
    assert (pd.concat(shifted)["platform"] == "another platform").mean() > 0.8
    assert (panel.predict(new)["platform"] == "another platform").mean() < 0.1


@pytest.mark.parametrize("scale", [None, "log", "counts", "linear"])
@pytest.mark.parametrize("wrong", MISREADINGS)
def test_a_misread_file_is_refused_whole(panel, leukaemia, golub, new, wrong, scale):
    stored = Panel.load(Path(__file__).with_name("panel_v1.json"))
    logs = np.log2(golub[1].X)
    for frozen, X in ((panel, new.X), (leukaemia, logs), (stored, logs)):
        for values in (X, X[frozen.genes]):
            with pytest.raises(GeneselError, match="different scale"):
                frozen.predict(Dataset(MISREADINGS[wrong](values), scale=scale), skip_refused=True)


def test_one_misread_sample_is_refused_too(panel, new):
    for change in MISREADINGS.values():
        with pytest.raises(GeneselError, match="different scale"):
            panel.predict(Dataset(change(new.X[panel.genes])[:1], scale="log"))


def test_undeclared_delta_ct_of_the_training_size_is_not_called(panel):
    for seed in range(2, 8):
        logs = cohort(n=6, seed=seed, shift=1).X[panel.genes]
        with pytest.raises(GeneselError, match="scale"):
            panel.predict(2 * logs.mean(axis=None) - logs)


def test_a_declared_scale_is_still_checked(panel, new):
    for X, scale in ((new.X, "ct"), (2**new.X, "log"), (new.X, "tpm"), (new.X - 9, "counts")):
        with pytest.raises(GeneselError, match="different scale"):
            panel.predict(Dataset(X, scale=scale))


def test_values_that_cannot_show_their_scale_need_it_declared(leukaemia, golub):
    logs = np.log2(golub[1].X[leukaemia.genes])
    with pytest.raises(GeneselError, match="Say so with `scale`"):
        leukaemia.predict(logs)
    assert accuracy(leukaemia.predict(Dataset(logs, scale="log")), golub[1]) > 0.85


@pytest.mark.parametrize("scale", ["ratio", "log"])
def test_no_call_crosses_to_or_from_z_scores_until_calibration(panel, scale):
    def z_scores(data):
        return replace(data, X=MISREADINGS["z-scores"](data.X), scale=scale)

    other = cohort(seed=2, shift=1)
    for frozen, data in ((panel, z_scores(other)), (Panel.fit(z_scores(cohort()), 8), other)):
        bridge, rest = with_bridge(data)
        with pytest.raises(GeneselError, match="calibrate"):
            frozen.predict(rest, skip_refused=True)
        assert accuracy(frozen.calibrate(bridge).predict(rest), rest) > 0.9


def test_a_panel_for_ratios_calls_its_own_platform():
    data = genesel.load("khan-bundled")
    first = data.sample_info["split"] == "train"
    frozen, test = Panel.fit(data.take(first)), data.take(~first)
    for scale in (None, "log", "ratio"):
        assert accuracy(frozen.predict(Dataset(test.X[frozen.genes], scale=scale)), test) > 0.85


@pytest.mark.parametrize("controls_alone", [False, True])
def test_calibration_mends_a_shift_and_is_recorded(panel, controls_alone, tmp_path):
    data = cohort(seed=2)
    pushed = np.sign(panel.model.effects[1]) * 1.5
    card = Dataset(36 - data.X[panel.genes] - pushed, data.y, name="card", scale="ct")
    bridge, rest = with_bridge(card, 5 if controls_alone else 3)
    bridge = bridge.take(bridge.y == "A") if controls_alone else bridge
    panel.calibrate(bridge).save(tmp_path / "moved.json")
    moved = Panel.load(tmp_path / "moved.json")
    assert accuracy(panel.predict(rest, provisional=True), rest) < 0.7
    calls = moved.predict(rest.X)
    assert accuracy(calls, rest) > 0.9
    assert (calls["platform"] == "as in calibration").mean() > 0.8
    made = moved.provenance["calibration"]
    assert (made["parent"], made["dataset"], made["scale"]) == (panel.checksum, "card", "ct")
    assert "calibration" not in panel.provenance


@pytest.mark.parametrize(("kind", "column"), [("value", "predicted"), ("survival", "risk")])
def test_scores_are_calibrated_too(kind, column):
    frozen, home = Panel.fit(cohort(kind), 6), cohort(kind, n=80, seed=3)
    away = replace(home, X=home.X[frozen.genes] + 2 * np.sign(frozen.model.weights[0]))
    expected, moved = frozen.predict(home)[column], frozen.calibrate(away.take(range(20)))
    before, after = (
        np.abs(each.predict(away)[column] - expected).mean() for each in (frozen, moved)
    )
    assert after < before / 5


@pytest.mark.parametrize("rows", [[0, 2, 4], [0, 1, 2, 3, 4, 5]])
def test_a_failed_well_in_the_bridge_does_not_move_the_cut_off(panel, new, rows):
    card = Dataset(36 - new.X[panel.genes], new.y, scale="ct")
    bridge = card.take(np.array(rows))
    for gene in panel.genes:
        failed = bridge.X.copy()
        failed.loc[failed.index[0], gene] = 40
        assert accuracy(panel.calibrate(replace(bridge, X=failed)).predict(card), new) > 0.9


def test_a_bridge_that_contradicts_training_is_pointed_out(panel, new):
    swapped = replace(new, y=new.y.map({"A": "B", "B": "A"}))
    assert "against their direction" in panel.calibrate(swapped).cautions[-1]
    assert panel.calibrate(new).cautions == panel.cautions


def test_natural_logs_get_no_call_from_a_panel_that_they_would_mislead(new):
    normalising = Panel.fit(cohort(), 4, normalise=True)
    with pytest.raises(GeneselError, match=r"natural logs \(× 1.443"):
        normalising.predict(Dataset(new.X * np.log(2), scale="log"))


def test_ratios_against_another_reference_need_calibration():
    first, second = (replace(d, X=d.X - LEVELS) for d in (cohort(), cohort(seed=1, shift=1.5)))
    frozen = Panel.fit(first, 10)
    with pytest.raises(GeneselError, match="one study's ratios"):
        frozen.predict(second)
    bridge, rest = with_bridge(second)
    assert accuracy(frozen.calibrate(bridge).predict(rest), rest) > 0.9


def test_an_unfit_bridge_is_refused(panel, new):
    for bridge, message in (
        (replace(new, y=None), "named by `label`"),
        (replace(new, y=new.y + "x"), "are not the panel's"),
        (cohort(classes=3), "has no class 'C'"),
        (new.take([0]), "at least two"),
        (replace(new, X=36 - new.X), "Ct values"),
    ):
        with pytest.raises(GeneselError, match=message):
            panel.calibrate(bridge)


def test_a_golub_panel_runs_on_armstrongs_chip():
    frozen = Panel.fit(genesel.load("golub-bundled"))
    other = genesel.load("armstrong-bundled", classes=["ALL", "AML"])
    for data in (other, other.X):
        calls = frozen.predict(data)
        assert accuracy(calls, other) > 0.9
        assert set(calls["platform"]) == {"another platform"}
        assert "This platform lacks" in " ".join(calls.attrs["notes"])
    bridge, rest = with_bridge(other)
    moved = frozen.calibrate(bridge)
    assert accuracy(moved.predict(rest.X[moved.genes]), rest) > 0.9


@pytest.mark.parametrize("kind", ["symbol", "entrez"])
def test_genes_are_found_under_another_type_of_id(golub, kind):
    names = resolve(golub[0]).set_index("id")[kind].dropna().drop_duplicates(keep=False)
    frozen, test = Panel.fit(golub[0], 6, measurable=names.index), golub[1].X
    renamed = test[frozen.genes].rename(columns=names)
    expected = p(frozen.predict(test))
    np.testing.assert_allclose(p(frozen.predict(renamed)), expected)
    with_dim_probes = pd.concat([renamed / 8, renamed], axis=1)
    np.testing.assert_allclose(p(frozen.predict(with_dim_probes)), expected)
    with pytest.raises(GeneselError, match="1 of the 6 genes"):
        frozen.predict(renamed.iloc[:, 1:])


def test_on_the_training_chip_another_probe_does_not_stand_in(golub):
    identities = resolve(golub[0]).dropna(subset="entrez")
    probe = identities[identities["entrez"].duplicated()]["id"].iloc[0]
    with pytest.raises(GeneselError, match=f"missing from data: '{probe}.*measurable"):
        Panel.fit(golub[0], n_genes=2, include=[probe]).predict(golub[1].X.drop(columns=probe))


def test_the_envelopes_likelihood_is_a_multivariate_t():
    logs = cohort().X.to_numpy(copy=True)[:, :7]
    envelope = Envelope.around(logs, 2)
    logs[::2, 3] = np.nan
    covariance = envelope.factors.T @ envelope.factors + np.diag(envelope.variances) + 100**2
    for rows, genes in ((slice(1, None, 2), np.arange(7)), (slice(0, None, 2), [0, 1, 2, 4, 5, 6])):
        # A t with a free level is a t of the differences between the genes.
        steps = np.diff(np.eye(7)[genes], axis=0)
        gaps = np.nan_to_num(logs[rows] - envelope.levels) @ steps.T
        home, away = (
            multivariate_t(shape=steps @ (covariance + shift * np.eye(7)) @ steps.T, df=8).logpdf(
                gaps
            )
            for shift in (0, 1)
        )
        assert np.ptp(envelope.fit(logs[rows]) - np.logaddexp(home, away)) < 1e-3


@pytest.mark.parametrize("each", [3, 5])
def test_swapped_labels_are_named_in_calibration_and_validation(panel, new, each):
    swapped = replace(new, y=new.y.map({"A": "B", "B": "A"}))
    assert "against their direction" in " ".join(
        panel.calibrate(swapped.take(range(2 * each))).cautions
    )
    assert not panel.calibrate(new.take(range(2 * each))).cautions
    said = [" ".join(genesel.validate(panel, data).cautions) for data in (swapped, new)]
    assert "reversed" in said[0] and "reversed" not in said[1]


def test_a_calibrated_panel_is_at_home_on_a_noisier_platform(panel):
    data, rng = cohort(n=306, seed=2, shift=1), np.random.default_rng(0)
    card = replace(data, X=data.X + 0.5 * rng.standard_t(3, data.X.shape))
    calls = panel.calibrate(card.take(range(6))).predict(card.take(range(6, 306)), True)
    assert (calls["platform"] == "another platform").mean() < 0.05


def test_covariates_do_not_make_a_sample_seem_to_come_from_elsewhere():
    data = genesel.load("breast-unc", time="months", event="event", covariates=["age", "grade"])
    frozen = Panel.fit(data, covariates=True)
    alone = pd.concat(frozen.predict(data.take([row]), True) for row in range(0, 120, 6))
    assert (alone["platform"] == "as in training").all()
