"""A panel knows its unit of time, and brings other cohorts to it."""

from dataclasses import replace

import numpy as np
import pytest

import genesel
from genesel.outcomes.survival import DAYS_IN
from tests.survival.made_up import dataset, study


def cohort(seed, unit):
    data = dataset(*study("survival", seed=seed), time_unit="years")
    return data.in_unit(unit)


@pytest.fixture(scope="module")
def panel(tmp_path_factory):
    path = tmp_path_factory.mktemp("panel") / "panel.json"
    genesel.Panel.fit(cohort(0, "months"), n_genes=4).save(path)
    return genesel.Panel.load(path)


def test_the_sheet_gives_the_unit(panel):
    assert f"no event by {panel.model.horizon:g} months" in panel.handover()._repr_html_()


def test_a_cohort_in_days_is_converted(panel):
    months, days = cohort(1, "months"), cohort(1, "days")
    assert days.time.iloc[0] == pytest.approx(months.time.iloc[0] * DAYS_IN["months"])
    moved = [panel.calibrate(data).model.link.hazards for data in (months, days)]
    np.testing.assert_allclose(*moved)
    np.testing.assert_allclose(genesel.validate(panel, days).risk_table["time"], months.time, 1e-6)


def test_times_of_no_stated_unit_must_be_like_the_panels(panel):
    assert panel.calibrate(replace(cohort(1, "months"), time_unit="")).model.link.unit == "months"
    with pytest.raises(genesel.GeneselError, match="time_unit"):
        genesel.validate(panel, replace(cohort(1, "days"), time_unit=""))
