"""The protocols at a size that a test can afford."""

from genesel.evaluation import Runner
from genesel.io import write_csv
from genesel.papers import mice, relieff_ga

SERIAL = Runner(n_jobs=1)


def small_ga(data, network=None, identities=None, **settings):
    small = {"population_size": 8, "generations": 3, "runs": 2, "shuffles": 1, "folds": 3}
    chosen = relieff_ga.Settings(**small | {"classifiers": ("1nn", "svm-linear")} | settings)
    return relieff_ga.run(data, chosen, SERIAL, network, identities)


def small_mice(data, **settings):
    small = {"max_genes": 4, "ten_fold_repeats": 2, "shuffles": 1, "folds": 3}
    return mice.run(data, mice.Settings(**small | settings), SERIAL)


def saved(results, folder):
    for name, table in results.tables.items():
        write_csv(table, folder / "results" / f"{name}.csv")
    return folder
