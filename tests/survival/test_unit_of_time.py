import matplotlib.pyplot as plt

import genesel
from genesel import evaluation, plots
from tests.survival.made_up import dataset, study


def test_figures_take_the_unit_from_their_tables():
    data = dataset(*study("survival"), time_unit="years")
    result = genesel.evaluate(data, ["univariate"], repeats=1, n_jobs=1)
    patients = evaluation.risk_table(result, "univariate", horizon=1)
    assert plots.survival_curves(evaluation.kaplan_meier(patients)).get_xlabel() == "Years"
    ax = plots.horizon_calibration(evaluation.horizon_calibration(patients))
    assert ax.get_xlabel() == "Predicted events by 1 year"
    plt.close("all")
