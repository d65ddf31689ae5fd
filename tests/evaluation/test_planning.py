import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.dummy import DummyClassifier

import genesel
from genesel import GeneselError, Panel
from genesel.evaluation import learning_curve, validation_plan, validation_size
from tests.panel.cohorts import cohort
from tests.simulated import planted

STUDIES = 1000


def reach(scores):
    """How far a 95% interval must go to either side, from the scores of many studies."""
    return 1.96 * np.std(scores)


def test_sizes_are_those_of_the_published_formulas():
    """Buderer 1996, Acad Emerg Med 3:895; and for the AUC, Riley et al. 2021, Stat Med 40:4230."""
    assert validation_size(sensitivity=0.8, prevalence=0.2) == 1230
    assert validation_size(sensitivity=0.9, specificity=0.8, prevalence=0.9) == 2459
    n = np.arange(2, 20_000)
    for auc, share in ((0.8, 0.018), (0.7, 0.5), (0.9, 0.2)):
        pairs = 1 + (n / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
        errors = np.sqrt(auc * (1 - auc) * pairs / (n**2 * share * (1 - share)))
        needed = n[np.argmax(1.96 * errors <= 0.05)]
        assert validation_size(auc=auc, prevalence=share) == pytest.approx(needed, abs=3)


@pytest.mark.parametrize(("name", "rate"), [("sensitivity", 0.9), ("specificity", 0.7)])
def test_a_study_of_that_size_measures_a_rate_so_closely(name, rate):
    rng, size = np.random.default_rng(0), validation_size(**{name: rate}, prevalence=0.2)
    ill = rng.binomial(size, 0.2, 10 * STUDIES)
    own = ill if name == "sensitivity" else size - ill
    assert reach(rng.binomial(own, rate) / own) == pytest.approx(0.05, rel=0.03)


@pytest.mark.parametrize(("auc", "share"), [(0.65, 0.5), (0.8, 0.1), (0.9, 0.3)])
def test_a_study_of_that_size_measures_an_auc_so_closely(auc, share):
    rng, size = np.random.default_rng(0), validation_size(auc=auc, prevalence=share)
    ill = rng.random((STUDIES, size)) < share
    ranks = stats.rankdata(rng.normal(ill * np.sqrt(2) * special.ndtri(auc)), axis=1)
    cases = ill.sum(axis=1)
    found = ((ranks * ill).sum(axis=1) / cases - (cases + 1) / 2) / (size - cases)
    assert found.mean() == pytest.approx(auc, abs=0.005)
    assert 0.044 < reach(found) < 0.053


@pytest.mark.parametrize(("effect", "share"), [(0.4, 0.3), (0.8, 0.6), (1.4, 1)])
def test_a_study_of_that_size_measures_a_c_index_so_closely(effect, share):
    rng = np.random.default_rng(0)

    def patients(size):
        risk = rng.normal(size=size)
        return risk, rng.exponential(np.exp(-effect * risk)), rng.uniform(size=size)

    _, times, ends = patients(20_000)
    longest = np.inf
    if share < 1:
        longest = optimize.brentq(lambda most: np.mean(times < most * ends) - share, 0, 100)

    def c_index(size):
        risk, times, ends = patients(size)
        event, times = times < longest * ends, np.minimum(times, longest * ends)
        pairs = times[event, None] < times
        return np.sum(pairs & (risk[event, None] > risk)) / pairs.sum()

    size = validation_size(c_index=c_index(3000), prevalence=share)
    assert 0.040 < reach([c_index(size) for _ in range(STUDIES)]) < 0.056


def test_a_study_of_that_size_measures_r2_so_closely():
    rng, size = np.random.default_rng(0), validation_size(r2=0.4)
    known, noise = rng.normal(size=(2, STUDIES, size)) * np.sqrt([0.4, 0.6])[:, None, None]
    found = 1 - np.mean(noise**2, axis=1) / np.var(known + noise, axis=1)
    assert reach(found) == pytest.approx(0.05, rel=0.07)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prevalence": 0.2}, "Give the score"),
        ({"auc": 0.8}, "prevalence"),
        ({"sensitivity": 90, "prevalence": 0.2}, "sensitivity.* between 0 and 1"),
        ({"auc": 0.8, "prevalence": 0.2, "margin": 0}, "margin"),
    ],
)
def test_a_size_needs_a_score_and_a_prevalence(options, message):
    with pytest.raises(GeneselError, match=message):
        validation_size(**options)


def test_the_plan_is_for_the_users_class_and_prevalence():
    checked = genesel.validate(Panel.fit(cohort(), 1), cohort(n=200, seed=1))
    plan, rates = validation_plan(checked, positive="B", prevalence=0.1), checked.classes
    for name, own in (("sensitivity", "B"), ("specificity", "A")):
        rate = {name: rates.loc[own, "sensitivity"]}
        needed = validation_size(**rate, prevalence=0.1)
        assert plan.loc[f"{name.title()} for B", "within_5_points"] == needed


def test_the_curve_rises_to_the_result_where_genes_are_hard_to_find():
    result = genesel.evaluate(planted(200, 400, effect=0.7), ["panel"], repeats=2, n_jobs=1)
    curve = learning_curve(result)
    scores = curve["balanced_accuracy"]
    assert list(curve.index) == [40, 80, 160] and scores.is_monotonic_increasing
    assert scores.iloc[-1] == result.summary.loc["panel", "balanced_accuracy"]
    assert scores.iloc[-1] - scores.iloc[0] > 0.08


def test_noise_is_not_said_to_be_rising():
    result = genesel.evaluate(planted(80, effect=0), ["panel"], repeats=2, n_jobs=1)
    assert "cannot show whether more patients" in learning_curve(result).attrs["caption"]


def test_the_curve_thins_whole_patients_and_never_learns_from_the_fold():
    data, calls = planted(80, groups=np.arange(80) % 40), []
    data.X["g0"] = data.X["g1"] = np.arange(80) % 40 + 1.0  # tells the patient

    class Watcher(DummyClassifier):
        def fit(self, X, y):
            self.met_ = np.asarray(X)[:, 0]
            return super().fit(X, y)

        def predict_proba(self, X):
            calls.append((self.met_, np.asarray(X)[:, 0]))
            return super().predict_proba(X)

    result = genesel.evaluate(data, {"it": Watcher()}, repeats=1, n_jobs=1, normalise=False)
    calls.clear()
    assert list(learning_curve(result, "it").index) == [8, 16, 32]
    assert [len(met) for met, _ in calls] == [16] * 5 + [32] * 5
    for met, unseen in calls:
        assert len(set(met)) == len(met) / 2 and not set(met) & set(unseen)
